//! The physics world, which owns all bodies, colliders and constraints, and the stages of its step.
//!
//! A step has two halves, `World::collide` and `World::advance`. Between them, the code that owns colliders,
//! such as a vehicle, reads their contacts and adds its own constraints and loads.

mod access;
mod active_set;
mod assembly;
mod contact_forces;
mod contacts;
mod edits;
mod footings;
mod queries;
mod reported_contacts;
mod scenery_pool;
mod sensors;
mod soil_contacts;
mod state;
mod waking;
mod water;

use std::sync::Arc;

use rayon::prelude::*;

pub use self::assembly::Assembly;
pub use self::contact_forces::ContactForce;
pub use self::reported_contacts::ContactPoint;
use super::collision::{BroadPhase, Collider, Filter, PairCache, PoseDelta, Response, Surface};
use super::dynamics::{Body, Chain, Motion, Sleep, Solver, SolverSpec, System};
use super::geometry::{Convex, Shape};
use super::soft::{RigidScene, SoftBodies};
use super::{Arena, GRAVITY, Id, reserve};
use crate::math::{Pose, Vec3, lesser, vectorised};

/// A speed above this means that the simulation has diverged, m/s or rad/s.
const RUNAWAY_SPEED: f64 = 1e5;

/// Why a step failed, with the name of the body or shaft at fault.
#[derive(Debug)]
pub enum Diverged {
    /// The speed of the body or shaft exceeds `RUNAWAY_SPEED`, or is NaN.
    Runaway(Arc<str>),
    /// The limit of `MAX_PAIRS` collision pairs was exceeded, and this body is among those involved.
    TooManyPairs(Arc<str>),
}

/// A stage of the step, for profiling.
#[derive(Clone, Copy)]
pub enum Stage {
    BroadPhase,
    NarrowPhase,
    /// The work that the owners of colliders do between the two halves of a step, and after it.
    ColliderOwners,
    SoftBodies,
    Contacts,
    Solver,
    Integration,
}

impl Stage {
    /// The name of each stage in reports, indexed by `stage as usize`.
    pub const NAMES: [&str; Self::Integration as usize + 1] =
        ["broad_phase", "narrow_phase", "vehicles", "soft_bodies", "contacts", "solver", "integration"];
}

/// A shape to attach to a body, with its collision settings.
pub struct Fixture {
    pub shape: Shape,
    /// The shape's pose in the body's frame.
    pub offset: Pose,
    pub surface: Surface,
    pub response: Response,
    /// The body that identifies the shape's collider group, or `None` for the body that it is attached to.
    /// Shapes in the same group do not collide.
    pub group: Option<Id<Body>>,
    pub filter: Filter,
}

impl Fixture {
    pub fn new(shape: Shape, offset: Pose) -> Self {
        let (surface, filter) = Default::default();
        Self { shape, offset, surface, response: Response::Rigid, group: None, filter }
    }
}

/// The attachment of a collider to a dynamic or kinematic body, whose pose it must follow.
#[derive(Clone)]
struct Mount {
    collider: Id<Collider>,
    /// The collider's pose in the body's frame, or `None` for the identity.
    offset: Option<Pose>,
    /// An upper bound on how far the shape's surface moves per radian of the body's rotation, m.
    rotation_radius: f64,
}

/// The whole state of the physics engine.
#[derive(Clone)]
pub struct World {
    /// The time step, s.
    dt: f64,
    /// The reciprocal of `dt`, 1/s.
    rate: f64,
    gravity: Vec3,
    wind: Vec3,
    water_level: Option<f64>,
    scenery: Option<Box<scenery_pool::SceneryPool>>,
    system: System,
    soft: SoftBodies,
    ruts: super::ruts::Ruts,
    solver: Solver,
    sleep: Sleep,
    broad_phase: BroadPhase,
    colliders: Arena<Collider>,
    /// The body of each collider.
    collider_bodies: Vec<Id<Body>>,
    /// One entry for each collider of a non-static body, in ascending order of collider index.
    mounts: Vec<Mount>,
    /// For each chain: the `Response::Sensor` collider that encloses it, the chain, and the shape of one
    /// link.
    chain_shapes: Vec<(Id<Collider>, Id<Chain>, Convex)>,
    pairs: PairCache,
    reported_contacts: reported_contacts::ReportedContacts,
    /// Each `Response::Sensor` collider (first) with each collider that the broad phase pairs it with.
    neighbours: Vec<[Id<Collider>; 2]>,
    /// The bodies that are allowed to sleep.
    may_sleep: Vec<Id<Body>>,
    active_set: active_set::ActiveSet,
    /// Whether any collider has deformable soil.
    has_soil: bool,
    /// Whether any kinematic body moves in this step.
    has_moving_kinematic_bodies: bool,
}

impl World {
    pub fn new(dt: f64, solver: SolverSpec) -> Self {
        Self {
            dt,
            rate: 1.0 / dt,
            gravity: Vec3::new(0.0, 0.0, -GRAVITY),
            wind: Vec3::zeros(),
            water_level: None,
            scenery: None,
            system: System::default(),
            soft: SoftBodies::default(),
            ruts: Default::default(),
            has_soil: false,
            active_set: Default::default(),
            solver: Solver::new(solver),
            sleep: Sleep::default(),
            broad_phase: BroadPhase::default(),
            colliders: Arena::default(),
            collider_bodies: Vec::new(),
            mounts: Vec::new(),
            chain_shapes: Vec::new(),
            pairs: PairCache::default(),
            reported_contacts: Default::default(),
            neighbours: Vec::new(),
            may_sleep: Vec::new(),
            has_moving_kinematic_bodies: false,
        }
    }

    /// Sizes the working buffers for a generous estimate of the peak number of contacts, so that steps do not
    /// allocate.
    pub fn reserve(&mut self) {
        self.rebuild_active_set();
        self.active_set.is_stale = true;
        let pairs = 64 + 16 * self.mounts.len();
        self.broad_phase.reserve(pairs + 4 * self.colliders.len());
        self.pairs.reserve(pairs);
        self.reported_contacts.reserve(pairs, self.colliders.len());
        reserve(&mut self.neighbours, pairs);
        let uses_point_contacts = self.solver.spec.sor().is_some();
        let per_mount = if uses_point_contacts { 16 } else { 3 };
        self.system
            .point_contacts
            .reserve(64 * (1 + self.chain_shapes.len()) + per_mount * self.mounts.len());
        self.system.contact_constraints.reserve(if uses_point_contacts { 0 } else { pairs / 2 });
        self.system.chains.iter_mut().for_each(Chain::reserve);
        self.system.compliant_contacts.reserve(if self.has_soil { 8 * self.mounts.len() } else { 0 });
        if self.has_soil {
            self.ruts.reserve();
        }
        self.scenery.iter_mut().for_each(|pool| pool.reserve());
        self.solver.reserve(&self.system);
        self.sleep.reserve(&self.system);
        self.soft.reserve(self.system.bodies.len());
    }

    /// The first half of a step: collision detection. Afterwards the owners of colliders read their
    /// `reported_contacts`, and add their own constraints and loads. `on_stage_end` is called as each stage
    /// ends, so that the caller can time them.
    pub fn collide(&mut self, on_stage_end: &mut dyn FnMut(Stage)) {
        let mut was_rebuilt = self.refresh_active_set();
        if self.scenery.is_some() {
            self.sweep_scenery();
            was_rebuilt |= self.refresh_active_set();
        }
        let has_started_or_stopped = vectorised(
            #[inline(always)]
            || {
                self.follow_chains();
                self.move_colliders()
            },
        );
        // Colliders that have just stopped leave the active set in the next step.
        self.active_set.is_stale |= has_started_or_stopped;
        if self.update_pairs() || was_rebuilt || has_started_or_stopped {
            self.pairs.rebuild_active_list(&self.colliders);
        }
        on_stage_end(Stage::BroadPhase);
        self.pairs.collide(&self.colliders, &self.broad_phase.swept_bounds);
        if self.scenery.is_some() {
            self.break_footings();
        }
        self.system.contact_constraints.clear();
        self.system.point_contacts.clear();
        self.system.compliant_contacts.clear();
        self.reported_contacts.collect(&self.pairs, &self.colliders, &self.collider_bodies);
        on_stage_end(Stage::NarrowPhase);
    }

    /// The second half of a step: creates the contact constraints, solves and integrates. `on_stage_end` is
    /// called as each stage ends, more than once for some stages.
    pub fn advance(&mut self, on_stage_end: &mut dyn FnMut(Stage)) -> Result<(), Diverged> {
        self.find_soft_contacts();
        if let Some(body) =
            self.overflow_body_name(&self.broad_phase).or_else(|| self.soft.overflowing_body())
        {
            return Err(Diverged::TooManyPairs(body));
        }
        on_stage_end(Stage::SoftBodies);
        self.wake_touched_bodies();
        self.hold_by_roots();
        if let Some(level) = self.water_level {
            self.apply_water_drag(level);
        }
        let first_soil_contact = self.create_soil_contacts();
        let first_contact = (!self.reported_contacts.are_all_contacts).then(|| {
            vectorised(
                #[inline(always)]
                || self.create_contacts(),
            )
        });
        on_stage_end(Stage::Contacts);
        self.integrate_velocities();
        on_stage_end(Stage::Integration);
        self.soft.step(&mut self.system.bodies, &self.gravity, self.dt);
        on_stage_end(Stage::SoftBodies);
        self.solver.solve(&mut self.system, self.dt);
        on_stage_end(Stage::Solver);
        self.soft.record_solver_response(&self.system.bodies);
        if let Some(first_contact) = first_contact {
            self.store_impulses(first_contact);
        }
        self.store_soil_impulses(first_soil_contact);
        self.load_footings();
        on_stage_end(Stage::Contacts);
        self.check_speeds()?;
        self.integrate_positions();
        self.integrate_links()?;
        self.active_set.is_stale |=
            self.sleep.update(&mut self.system, &self.active_set.sleep_candidates, self.dt);
        on_stage_end(Stage::Integration);
        Ok(())
    }

    /// Checks the initial state: if it has more than `MAX_PAIRS` pairs, returns the name of a body in one of
    /// them.
    pub fn overflowing_body(&self) -> Option<Arc<str>> {
        let mut broad_phase = self.broad_phase.clone();
        broad_phase.update_pairs(&self.colliders);
        self.overflow_body_name(&broad_phase)
    }

    fn overflow_body_name(&self, broad_phase: &BroadPhase) -> Option<Arc<str>> {
        broad_phase.overflow.map(|collider| self[self.collider_bodies[collider.index()]].name.clone())
    }

    /// Updates the pose, predicted motion and bounds of the colliders in the active set. Returns whether any
    /// collider has started or stopped moving.
    #[inline(always)]
    fn move_colliders(&mut self) -> bool {
        let (mut has_changed, mut has_escaped) = (false, false);
        self.has_moving_kinematic_bodies = false;
        for &index in &self.active_set.mounts {
            let mount = &self.mounts[index as usize];
            let body = &self.system.bodies[self.collider_bodies[mount.collider.index()]];
            let (collider, is_moving) =
                (&mut self.colliders[mount.collider], body.is_active() || body.is_moving_kinematic());
            has_changed |= collider.is_moving != is_moving;
            // A collider that has just stopped is updated once more, to reach its body's final pose.
            if std::mem::replace(&mut collider.is_moving, is_moving) || is_moving {
                let pose = match &mount.offset {
                    Some(offset) => body.pose().compose(offset),
                    None => *body.pose(),
                };
                if collider.response == Response::Rigid {
                    collider.pose_delta = PoseDelta::between(&collider.pose, &pose, mount.rotation_radius);
                }
                collider.pose = pose;
                collider.travel = body.velocity.linear * self.dt;
                collider.angular_travel =
                    lesser(body.velocity.angular.norm() * self.dt, 1.0) * mount.rotation_radius;
                if self.broad_phase.update_swept_bounds(mount.collider, collider) {
                    has_escaped = true;
                    if !is_moving {
                        self.broad_phase.refresh_fat_bounds(mount.collider, collider);
                    }
                }
                self.has_moving_kinematic_bodies |= body.motion() == Motion::Kinematic;
            }
        }
        if has_escaped {
            let colliders = self.active_set.mounts.iter().map(|&index| self.mounts[index as usize].collider);
            colliders
                .filter(|&id| self.colliders[id].is_moving)
                .for_each(|id| self.broad_phase.refresh_fat_bounds(id, &self.colliders[id]));
        }
        has_changed
    }

    /// Runs the broad phase and updates the pair cache. Returns whether the set of pairs may have changed.
    fn update_pairs(&mut self) -> bool {
        let Some(overlaps) = self.broad_phase.update_pairs(&self.colliders) else { return false };
        self.pairs.update(overlaps, &self.colliders);
        self.rebuild_neighbours();
        true
    }

    fn find_soft_contacts(&mut self) {
        let Self { broad_phase, colliders, collider_bodies, chain_shapes, system, .. } = self;
        self.soft.find_contacts(
            &RigidScene { broad_phase, colliders, collider_bodies, chain_shapes, system },
            self.dt,
        );
    }

    /// Applies `work` to each body in `System::awake`. The parallel path passes it every body, so `work` must
    /// leave static, sleeping and removed bodies unchanged.
    #[inline(always)]
    fn for_each_awake(system: &mut System, work: impl Fn(&mut Body) + Sync) {
        /// The number of bodies in one parallel task.
        const CHUNK_SIZE: usize = 256;
        if system.awake.len() >= 2 * CHUNK_SIZE
            && 2 * system.awake.len() > system.bodies.len()
            && system.chains.is_empty()
            && rayon::current_num_threads() > 1
        {
            system.bodies.par_chunks_mut(CHUNK_SIZE).for_each(|bodies| {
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
        // The solver skips couplings with no torque capacity, so they would otherwise keep a stale torque.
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
        vectorised(
            #[inline(always)]
            || {
                for articulation in self.system.articulations.iter_mut() {
                    articulation.integrate(&mut self.system.bodies, self.dt);
                }
            },
        );
        self.system.shafts.iter_mut().for_each(|shaft| shaft.angle += shaft.speed * self.dt);
    }

    /// Moves the links of every chain. Fails if their speeds have run away.
    fn integrate_links(&mut self) -> Result<(), Diverged> {
        for chain in self.system.chains.iter() {
            let links = &mut (*self.system.bodies)[chain.bodies.clone()];
            let squared_speeds = vectorised(
                #[inline(always)]
                || Body::integrate_links(links, self.dt),
            );
            if squared_speeds.is_nan() || squared_speeds > RUNAWAY_SPEED * RUNAWAY_SPEED * links.len() as f64
            {
                return Err(Diverged::Runaway(links[0].name.clone()));
            }
        }
        Ok(())
    }

    /// Fails if the speed of a rigid body or a shaft, or the RMS particle speed of a soft body, is NaN or
    /// exceeds `RUNAWAY_SPEED`.
    fn check_speeds(&self) -> Result<(), Diverged> {
        let check = |name: &Arc<str>, squared_speed: f64| {
            if squared_speed <= RUNAWAY_SPEED * RUNAWAY_SPEED {
                Ok(())
            } else {
                Err(Diverged::Runaway(name.clone()))
            }
        };
        for body in self.soft.bodies.iter() {
            let particles = self.soft.particles_of(body);
            let sum: f64 = particles.iter().map(|particle| particle.velocity.norm_squared()).sum();
            check(&body.name, sum / particles.len() as f64)?;
        }
        for body in self.system.awake.iter().map(|&body| &self[body]) {
            check(&body.name, body.velocity.dot(&body.velocity))?;
        }
        self.system.shafts.iter().try_for_each(|shaft| check(&shaft.name, shaft.speed * shaft.speed))
    }
}
