//! The world, and the stages of its step.

mod access;
mod active_set;
mod assembly;
mod contact_forces;
mod contacts;
mod edits;
mod queries;
mod soil_contacts;
mod state;
mod waking;

use std::sync::Arc;

use rayon::prelude::*;

pub use self::assembly::Assembly;
pub use self::contact_forces::ContactForce;
pub use self::contacts::ContactPoint;
use super::collision::{BroadPhase, Collider, Filter, PairCache, Response, Shift, Surface};
use super::dynamics::{Body, Chain, Motion, Sleep, Solver, SolverSpec, System};
use super::geometry::{Convex, Shape};
use super::soft::{SoftBodies, Surroundings};
use super::{Arena, Id, reserve};
use crate::math::{Pose, Vec3, vectorised};

/// Standard gravity, m/s².
pub const GRAVITY: f64 = 9.80665;
/// No sound simulation reaches this, in m/s or rad/s.
const RUNAWAY_SPEED: f64 = 1e5;

/// Why a step failed, with the name of the body or shaft at fault.
#[derive(Debug)]
pub enum Diverged {
    /// Its speed has run away, or is no number.
    Runaway(Arc<str>),
    /// It is in one of more than `MAX_PAIRS` pairs.
    TooManyPairs(Arc<str>),
}

#[derive(Clone, Copy)]
pub enum Stage {
    BroadPhase,
    NarrowPhase,
    /// What the owners of colliders do between the two halves of a step, and after it.
    Owners,
    SoftBodies,
    Contacts,
    Solver,
    Integration,
}

impl Stage {
    /// In the order above.
    pub const NAMES: [&str; Self::Integration as usize + 1] =
        ["broad_phase", "narrow_phase", "vehicles", "soft_bodies", "contacts", "solver", "integration"];
}

/// How a shape is fixed to a body.
pub struct Fixture {
    pub shape: Shape,
    /// In the body's frame.
    pub offset: Pose,
    pub surface: Surface,
    pub response: Response,
    /// It ignores this body's shapes, and all others that name this body. By default its own.
    pub group: Option<Id<Body>>,
    pub filter: Filter,
}

impl Fixture {
    pub fn new(shape: Shape, offset: Pose) -> Self {
        let (surface, filter) = Default::default();
        Self { shape, offset, surface, response: Response::Rigid, group: None, filter }
    }
}

/// A collider that has to follow its body.
#[derive(Clone)]
struct Mount {
    collider: Id<Collider>,
    /// None if its frame is the body's.
    offset: Option<Pose>,
    /// The farthest that turning moves its surface for each radian, m.
    lever: f64,
}

#[derive(Clone)]
pub struct World {
    /// The step, s.
    dt: f64,
    gravity: Vec3,
    system: System,
    soft: SoftBodies,
    ruts: super::ruts::Ruts,
    solver: Solver,
    sleep: Sleep,
    broad_phase: BroadPhase,
    colliders: Arena<Collider>,
    /// The body of each collider.
    owners: Vec<Id<Body>>,
    mounts: Vec<Mount>,
    /// Each `Response::Watch` collider that stands for a chain, with the shape of its links.
    chain_shapes: Vec<(Id<Collider>, Id<Chain>, Convex)>,
    pairs: PairCache,
    reported_contacts: Vec<ContactPoint>,
    /// Each `Response::Watch` collider, with one that is near it.
    neighbours: Vec<[Id<Collider>; 2]>,
    may_sleep: Vec<Id<Body>>,
    active_set: active_set::ActiveSet,
    has_soil: bool,
    /// Whether any kinematic body moves in this step.
    has_driven_bodies: bool,
}

impl World {
    pub fn new(dt: f64, solver: SolverSpec) -> Self {
        Self {
            dt,
            gravity: Vec3::new(0.0, 0.0, -GRAVITY),
            system: System::default(),
            soft: SoftBodies::default(),
            ruts: Default::default(),
            has_soil: false,
            active_set: Default::default(),
            solver: Solver::new(solver),
            sleep: Sleep::default(),
            broad_phase: BroadPhase::default(),
            colliders: Arena::default(),
            owners: Vec::new(),
            mounts: Vec::new(),
            chain_shapes: Vec::new(),
            pairs: PairCache::default(),
            reported_contacts: Vec::new(),
            neighbours: Vec::new(),
            may_sleep: Vec::new(),
            has_driven_bodies: false,
        }
    }

    /// Sizes the working buffers for a crowded moment of this world, so that steps do not allocate.
    pub fn reserve(&mut self) {
        self.rebuild_active_set();
        self.active_set.is_stale = true;
        let pairs = 64 + 16 * self.mounts.len();
        self.broad_phase.reserve(pairs + 4 * self.colliders.len());
        self.pairs.reserve(pairs);
        reserve(&mut self.reported_contacts, pairs);
        reserve(&mut self.neighbours, pairs);
        let is_by_points = self.solver.spec.sor().is_some();
        self.system.point_contacts.reserve(64 + if is_by_points { 16 } else { 3 } * self.mounts.len());
        self.system.contact_constraints.reserve(if is_by_points { 0 } else { pairs / 2 });
        let links: usize = self.system.chains.iter().map(|chain| chain.links.len()).sum();
        self.system.axial_constraints.reserve(4 * links);
        self.system
            .compliant_contacts
            .reserve(3 * links + if self.has_soil { 2 * self.mounts.len() } else { 0 });
        if self.has_soil {
            self.ruts.reserve();
        }
        self.solver.reserve(&self.system);
        self.sleep.reserve(&self.system);
        self.soft.reserve(self.system.bodies.len());
    }

    /// The first half of a step. Afterwards the owners of colliders read their `touches`, and add
    /// contacts and loads of their own.
    pub fn collide(&mut self, done: &mut dyn FnMut(Stage)) {
        let has_new_roster = self.refresh_active_set();
        let has_started_or_stopped = vectorised(
            #[inline(always)]
            || self.move_colliders(),
        );
        // Those that have stopped leave the roster in the next step.
        self.active_set.is_stale |= has_started_or_stopped;
        if self.update_pairs() || has_new_roster || has_started_or_stopped {
            self.pairs.list_live(&self.colliders);
        }
        done(Stage::BroadPhase);
        self.pairs.collide(&self.colliders, &self.broad_phase.reaches);
        self.report_touches();
        done(Stage::NarrowPhase);
    }

    /// The second half of a step. Each half tells `done` as its stages end, so that they can be timed.
    pub fn advance(&mut self, done: &mut dyn FnMut(Stage)) -> Result<(), Diverged> {
        self.find_soft_contacts();
        if let Some(body) = self.owner_of_overflow(&self.broad_phase).or_else(|| self.soft.crowded_body()) {
            return Err(Diverged::TooManyPairs(body));
        }
        done(Stage::SoftBodies);
        self.wake_what_is_touched();
        let first_pad = self.sink_into_soil();
        let first_contact = vectorised(
            #[inline(always)]
            || self.create_contacts(),
        );
        done(Stage::Contacts);
        self.integrate_velocities();
        done(Stage::Integration);
        self.soft.step(&mut self.system.bodies, &self.gravity, self.dt);
        done(Stage::SoftBodies);
        self.solver.solve(&mut self.system, self.dt);
        done(Stage::Solver);
        self.soft.note_support(&self.system.bodies);
        self.remember_impulses(first_contact);
        self.remember_sinking(first_pad);
        done(Stage::Contacts);
        self.check_speeds()?;
        self.integrate_positions();
        self.active_set.is_stale |=
            self.sleep.update(&mut self.system, &self.active_set.sleep_candidates, self.dt);
        done(Stage::Integration);
        Ok(())
    }

    /// Before the first step: a body that is in one of too many pairs, if the world starts with too many.
    pub fn crowded_body(&self) -> Option<Arc<str>> {
        let mut broad_phase = self.broad_phase.clone();
        broad_phase.sweep(&self.colliders);
        self.owner_of_overflow(&broad_phase)
    }

    fn owner_of_overflow(&self, broad_phase: &BroadPhase) -> Option<Arc<str>> {
        broad_phase.overflow.map(|collider| self[self.owners[collider.index()]].name.clone())
    }

    /// Returns whether any has started or stopped.
    #[inline(always)]
    fn move_colliders(&mut self) -> bool {
        let (mut has_changed, mut has_escaped) = (false, false);
        self.has_driven_bodies = false;
        for &index in &self.active_set.mounts {
            let mount = &self.mounts[index as usize];
            let body = &self.system.bodies[self.owners[mount.collider.index()]];
            let (collider, is_moving) =
                (&mut self.colliders[mount.collider], body.is_active() || body.is_driven());
            has_changed |= collider.is_moving != is_moving;
            // One that has just stopped is moved once more.
            if std::mem::replace(&mut collider.is_moving, is_moving) || is_moving {
                let pose = mount.offset.as_ref().map_or(*body.pose(), |offset| body.pose().then(offset));
                if collider.response == Response::Rigid {
                    collider.shift = Shift::between(&collider.pose, &pose, mount.lever);
                }
                collider.pose = pose;
                collider.travel = body.velocity.linear * self.dt;
                collider.swing = (body.velocity.angular.norm() * self.dt).min(1.0) * mount.lever;
                if self.broad_phase.moved(mount.collider, collider) {
                    has_escaped = true;
                    if !is_moving {
                        self.broad_phase.loosen(mount.collider, collider);
                    }
                }
                self.has_driven_bodies |= body.motion() == Motion::Kinematic;
            }
        }
        if has_escaped {
            let colliders = self.active_set.mounts.iter().map(|&index| self.mounts[index as usize].collider);
            colliders
                .filter(|&id| self.colliders[id].is_moving)
                .for_each(|id| self.broad_phase.loosen(id, &self.colliders[id]));
        }
        has_changed
    }

    /// Returns whether they have changed.
    fn update_pairs(&mut self) -> bool {
        let Some(overlaps) = self.broad_phase.sweep(&self.colliders) else { return false };
        self.pairs.update(overlaps, &self.colliders);
        self.list_neighbours();
        true
    }

    fn list_neighbours(&mut self) {
        self.neighbours.clear();
        if !self.chain_shapes.is_empty() {
            let is_watch = |collider: Id<Collider>| self.colliders[collider].response == Response::Watch;
            let watched = self.pairs.iter().filter(|pair| is_watch(pair.a) && !is_watch(pair.b));
            self.neighbours.extend(watched.map(|pair| [pair.a, pair.b]));
        }
    }

    fn find_soft_contacts(&mut self) {
        let Self { broad_phase, colliders, owners, chain_shapes, system, .. } = self;
        self.soft
            .find_contacts(&Surroundings { broad_phase, colliders, owners, chain_shapes, system }, self.dt);
    }

    /// Those that are not awake must be left as they are.
    #[inline(always)]
    fn for_each_awake(system: &mut System, work: impl Fn(&mut Body) + Sync) {
        /// Bodies for one thread at a time.
        const SHARE: usize = 256;
        if system.awake.len() >= 2 * SHARE
            && 2 * system.awake.len() > system.bodies.len()
            && rayon::current_num_threads() > 1
        {
            system.bodies.par_chunks_mut(SHARE).for_each(|bodies| {
                vectorised(
                    #[inline(always)]
                    || {
                        for body in bodies {
                            work(body);
                        }
                    },
                )
            });
        } else {
            vectorised(
                #[inline(always)]
                || {
                    for &body in &system.awake {
                        work(&mut system.bodies[body]);
                    }
                },
            );
        }
    }

    fn integrate_velocities(&mut self) {
        Self::for_each_awake(
            &mut self.system,
            #[inline(always)]
            |body| body.integrate_velocity(&self.gravity, self.dt),
        );
        for shaft in self.system.shafts.iter_mut() {
            shaft.speed += std::mem::take(&mut shaft.torque) * shaft.inverse_inertia * self.dt;
        }
        // The solver passes over these, so they would keep a torque that they no longer carry.
        for coupling in self.system.couplings.iter_mut().filter(|coupling| coupling.max_torque <= 0.0) {
            coupling.torque = 0.0;
        }
    }

    fn integrate_positions(&mut self) {
        Self::for_each_awake(
            &mut self.system,
            #[inline(always)]
            |body| body.integrate_position(self.dt),
        );
        self.system.shafts.iter_mut().for_each(|shaft| shaft.angle += shaft.speed * self.dt);
    }

    fn check_speeds(&self) -> Result<(), Diverged> {
        let bodies = self
            .system
            .awake
            .iter()
            .map(|&body| &self[body])
            .map(|body| (&body.name, body.velocity.dot(&body.velocity)));
        let shafts = self.system.shafts.iter().map(|shaft| (&shaft.name, shaft.speed * shaft.speed));
        let soft = self.soft.bodies.iter().map(|body| {
            (
                &body.name,
                self.soft
                    .particles_of(body)
                    .iter()
                    .map(|particle| particle.velocity.norm_squared())
                    .sum::<f64>()
                    / body.range().len() as f64,
            )
        });
        let runaway = soft
            .chain(bodies)
            .chain(shafts)
            .find(|(_, squared)| squared.is_nan() || *squared > RUNAWAY_SPEED * RUNAWAY_SPEED);
        runaway.map_or(Ok(()), |(name, _)| Err(Diverged::Runaway(name.clone())))
    }
}
