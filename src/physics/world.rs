//! The world, and the stages of its step.

use std::hash::Hasher;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use super::collision::{BroadPhase, Collider, PairCache, Response, Surface};
use super::contacts::{self, Touch};
use super::dynamics::{Body, Chain, Contact, Coupling, Joint, Motion, Pad, Prop, Shaft, Solver, System};
use super::geometry::Shape;
use super::{Arena, Id, reserve};
use crate::math::{Pose, Vec3, vectorised};

/// Standard gravity, m/s².
pub const GRAVITY: f64 = 9.80665;
/// No sound simulation reaches this, in m/s or rad/s.
const RUNAWAY_SPEED: f64 = 1e5;

/// The name of the body or shaft whose speed has run away or is no number.
#[derive(Debug)]
pub struct Diverged(pub Arc<str>);

/// How a shape is fixed to a body.
pub struct Fixture {
    pub shape: Shape,
    /// In the body's frame.
    pub offset: Pose,
    pub surface: Surface,
    pub response: Response,
    /// It ignores this body's shapes, and all others that name this body. By default its own.
    pub group: Option<Id<Body>>,
}

impl Fixture {
    pub fn new(shape: Shape, offset: Pose) -> Self {
        Self { shape, offset, surface: Surface::default(), response: Response::Rigid, group: None }
    }
}

/// A collider that has to follow its body.
#[derive(Clone)]
struct Mount {
    collider: Id<Collider>,
    offset: Pose,
    /// The farthest that the shape reaches from the body's centre of mass, m.
    radius: f64,
}

#[derive(Clone)]
pub struct World {
    /// The step, s.
    pub dt: f64,
    pub gravity: Vec3,
    pub system: System,
    colliders: Arena<Collider>,
    /// The body of each collider.
    owners: Vec<Id<Body>>,
    mounts: Vec<Mount>,
    broad_phase: BroadPhase,
    pairs: PairCache,
    touches: Vec<Touch>,
    /// Each `Response::Watch` collider, with one that is near it.
    neighbours: Vec<[Id<Collider>; 2]>,
    solver: Solver,
}

impl World {
    pub fn new(dt: f64, iterations: u32) -> Self {
        Self {
            dt,
            gravity: Vec3::new(0.0, 0.0, -GRAVITY),
            system: System::default(),
            colliders: Arena::default(),
            owners: Vec::new(),
            mounts: Vec::new(),
            broad_phase: BroadPhase::default(),
            pairs: PairCache::default(),
            touches: Vec::new(),
            neighbours: Vec::new(),
            solver: Solver::new(iterations),
        }
    }

    pub fn attach(&mut self, body: Id<Body>, fixture: Fixture) -> Id<Collider> {
        let Fixture { shape, offset, surface, response, group } = fixture;
        let bounds = shape.bounds(&offset);
        let collider = self.colliders.add(Collider {
            shape,
            surface,
            response,
            group: group.unwrap_or(body).index() as u32,
            is_dynamic: self[body].is_dynamic(),
            pose: self[body].pose().then(&offset),
            travel: Vec3::zeros(),
            swing: 0.0,
        });
        self.broad_phase.add(&self.colliders[collider]);
        self.owners.push(body);
        if self[body].motion() != Motion::Static {
            self.mounts.push(Mount {
                collider,
                offset,
                radius: bounds.min.abs().sup(&bounds.max.abs()).norm(),
            });
        }
        collider
    }

    /// Sizes the working buffers for a crowded moment of this world, so that steps do not allocate.
    pub fn reserve(&mut self) {
        let (pairs, contacts) = (64 + 8 * self.mounts.len(), 64 + 12 * self.mounts.len());
        self.broad_phase.reserve(pairs);
        self.pairs.reserve(pairs);
        reserve(&mut self.touches, pairs);
        self.system.contacts.reserve(contacts);
        reserve(&mut self.neighbours, pairs);
        let links: usize = self.system.chains.iter().map(|chain| chain.links.len()).sum();
        self.system.props.reserve(4 * links);
        self.system.pads.reserve(3 * links);
        self.solver.reserve(&self.system);
    }

    /// The first half of a step. Afterwards the owners of colliders read their `touches`, and add
    /// contacts and loads of their own.
    pub fn collide(&mut self) {
        self.move_colliders();
        if let Some(overlaps) = self.broad_phase.sweep(&self.colliders) {
            self.pairs.update(overlaps, &self.colliders);
            self.neighbours.clear();
            self.pairs.for_each(|pair| {
                let [a, b] = [pair.a, pair.b].map(|collider| self.colliders[collider].response);
                if a == Response::Watch && b != Response::Watch {
                    self.neighbours.push([pair.a, pair.b]);
                }
            });
        }
        self.pairs.collide(&self.colliders);
        contacts::create(
            &mut self.pairs,
            &self.colliders,
            &self.owners,
            &mut self.system,
            &mut self.touches,
            self.dt,
        );
    }

    /// The second half of a step.
    pub fn advance(&mut self) -> Result<(), Diverged> {
        self.integrate_velocities();
        self.solver.solve(&mut self.system, self.dt);
        contacts::remember_impulses(&mut self.pairs, &self.colliders, &self.system.contacts);
        self.check_speeds()?;
        self.integrate_positions();
        Ok(())
    }

    /// The surfaces that a `Response::Reported` collider touches or is about to, deepest first.
    pub fn touches(&self, collider: Id<Collider>) -> &[Touch] {
        let first = self.touches.partition_point(|touch| touch.collider.index() < collider.index());
        let count = self.touches[first..].iter().take_while(|touch| touch.collider == collider).count();
        &self.touches[first..first + count]
    }

    /// The colliders whose bounds overlap those of a `Response::Watch` collider, with their bodies.
    pub fn neighbours(&self, watcher: Id<Collider>) -> impl Iterator<Item = (Id<Collider>, Id<Body>)> {
        let near = self.neighbours.iter().filter(move |pair| pair[0] == watcher);
        near.map(|&[_, other]| (other, self.owners[other.index()]))
    }

    pub fn collider(&self, id: Id<Collider>) -> &Collider {
        &self.colliders[id]
    }

    /// Feeds every position and velocity to `hasher`, in the same byte order on every platform.
    pub fn hash_state(&self, hasher: &mut impl Hasher) {
        let mut add = |numbers: &[f64]| numbers.iter().for_each(|number| hasher.write(&number.to_le_bytes()));
        for body in self.system.bodies.iter() {
            add(body.pose().position.as_slice());
            add(body.orientation().coords.as_slice());
            add(body.velocity.linear.as_slice());
            add(body.velocity.angular.as_slice());
        }
        self.system.shafts.iter().for_each(|shaft| add(&[shaft.angle, shaft.speed]));
    }

    fn move_colliders(&mut self) {
        for mount in &self.mounts {
            let body = &self.system.bodies[self.owners[mount.collider.index()]];
            let collider = &mut self.colliders[mount.collider];
            collider.pose = body.pose().then(&mount.offset);
            collider.travel = body.velocity.linear * self.dt;
            collider.swing = (body.velocity.angular.norm() * self.dt).min(1.0) * mount.radius;
            self.broad_phase.moved(mount.collider, collider);
        }
    }

    fn integrate_velocities(&mut self) {
        vectorised(
            #[inline(always)]
            || {
                for body in self.system.bodies.iter_mut() {
                    body.integrate_velocity(&self.gravity, self.dt);
                }
            },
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
        vectorised(
            #[inline(always)]
            || {
                for body in self.system.bodies.iter_mut() {
                    body.integrate_position(self.dt);
                }
            },
        );
        self.system.shafts.iter_mut().for_each(|shaft| shaft.angle += shaft.speed * self.dt);
    }

    fn check_speeds(&self) -> Result<(), Diverged> {
        let bodies = self.system.bodies.iter().map(|body| (&body.name, body.velocity.dot(&body.velocity)));
        let shafts = self.system.shafts.iter().map(|shaft| (&shaft.name, shaft.speed * shaft.speed));
        let runaway = bodies
            .chain(shafts)
            .find(|(_, squared)| squared.is_nan() || *squared > RUNAWAY_SPEED * RUNAWAY_SPEED);
        runaway.map_or(Ok(()), |(name, _)| Err(Diverged(name.clone())))
    }
}

/// `world[id]` for each kind of handle.
macro_rules! index_by_id {
    ($($item:ty => $arena:ident),*) => {$(
        impl Index<Id<$item>> for World {
            type Output = $item;

            fn index(&self, id: Id<$item>) -> &$item {
                &self.system.$arena[id]
            }
        }

        impl IndexMut<Id<$item>> for World {
            fn index_mut(&mut self, id: Id<$item>) -> &mut $item {
                &mut self.system.$arena[id]
            }
        }
    )*};
}

index_by_id!(Body => bodies, Shaft => shafts, Joint => joints, Coupling => couplings, Contact => contacts, Chain => chains, Prop => props, Pad => pads);
