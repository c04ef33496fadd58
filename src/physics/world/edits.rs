//! Changes to the world between steps.

use super::{Fixture, Mount, World};
use crate::math::Pose;
use crate::physics::Id;
use crate::physics::collision::{Collider, MaterialMap, Response};
use crate::physics::dynamics::{Activity, Body, Chain, Motion, Twist};
use crate::physics::geometry::{Convex, Core, Shape};

impl World {
    pub fn attach(&mut self, body: Id<Body>, fixture: Fixture) -> Id<Collider> {
        let Fixture { shape, offset, surface, response, group, filter } = fixture;
        let (bounds, pose) = (shape.bounds(&offset), self[body].pose().then(&offset));
        let radius = bounds.min.abs().sup(&bounds.max.abs()).norm();
        // A ball that spins about its centre stays where it is.
        let is_ball = matches!(shape, Shape::Convex(Convex { core: Core::Point, .. }));
        let lever = if is_ball { offset.position.norm() } else { radius };
        let plain = Collider::new(shape, pose, group.unwrap_or(body).index() as u32, self[body].is_dynamic());
        let collider = self.colliders.add(Collider { surface, response, filter, ..plain });
        self.broad_phase.add(&self.colliders[collider]);
        self.owners.push(body);
        self.active_set.is_stale = true;
        if self[body].motion() != Motion::Static {
            self[body].radius = self[body].radius.max(radius);
            self.mounts.push(Mount {
                collider,
                offset: (offset.position != Pose::IDENTITY.position
                    || offset.rotation != Pose::IDENTITY.rotation)
                    .then_some(offset),
                lever,
            });
        }
        collider
    }

    /// Makes a static collider ground.
    pub fn set_material_map(&mut self, collider: Id<Collider>, cover: std::sync::Arc<dyn MaterialMap>) {
        if cover.has_soil() {
            self.has_soil = true;
            self.ruts.reserve();
        }
        self.colliders[collider].material_map = Some(cover);
        if self.broad_phase.moved(collider, &self.colliders[collider]) {
            self.broad_phase.loosen(collider, &self.colliders[collider]);
        }
    }

    /// Tells soft bodies what lies within a `Response::Watch` collider.
    pub fn shape_chain(&mut self, watcher: Id<Collider>, chain: Id<Chain>, link: Convex) {
        debug_assert!(self.colliders[watcher].response == Response::Watch);
        self.chain_shapes.push((watcher, chain, link));
    }

    /// The groups of these two bodies pass through each other.
    pub fn ignore(&mut self, bodies: [Id<Body>; 2]) {
        self.broad_phase.ignore(bodies.map(|body| body.index() as u32));
    }

    /// Any other body keeps its whole island awake.
    pub fn allow_sleep(&mut self, body: Id<Body>) {
        self.may_sleep.push(body);
        self.active_set.is_stale = true;
    }

    /// Wakes the body, and all that touches it or is joined to it.
    pub fn wake(&mut self, body: Id<Body>) {
        let touching = self.pairs.iter().filter(|pair| !pair.manifold.points.is_empty());
        let touching = touching.map(|pair| [pair.a, pair.b].map(|collider| self.owners[collider.index()]));
        let joined = self.system.joints.iter().map(|joint| joint.bodies);
        for other in touching.chain(joined).filter(|ends| ends.contains(&body)).flatten().chain([body]) {
            self.sleep.disturb(&mut self.system.bodies[other]);
        }
        self.sleep.wake(&mut self.system.bodies);
        self.active_set.is_stale = true;
    }

    /// Takes it out of the world, with its joints and anchors, until it is placed again.
    pub fn remove(&mut self, body: Id<Body>) {
        self.wake(body);
        (self[body].activity, self[body].velocity) = (Activity::Absent, Twist::default());
        for index in (0..self.owners.len()).filter(|&index| self.owners[index] == body) {
            self.colliders[Id::new(index)].is_moving = false;
            self.broad_phase.remove(Id::new(index));
        }
    }

    /// The body must be dynamic.
    pub fn place(&mut self, body: Id<Body>, pose: &Pose, velocity: Twist) {
        self.wake(body);
        (self[body].activity, self[body].velocity) = (Activity::Awake, velocity);
        self[body].place(pose);
    }

    /// Keeps the forces that contacts start from.
    pub fn set_step(&mut self, dt: f64) {
        let scale = dt / std::mem::replace(&mut self.dt, dt);
        self.pairs.for_each(|pair| {
            for point in &mut pair.manifold.points {
                (point.impulse, point.twist) = (point.impulse * scale, point.twist * scale);
            }
        });
    }
}
