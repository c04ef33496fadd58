//! The lists of what is awake, so that a step costs nothing for what sleeps.

use super::World;
use crate::physics::dynamics::{Activity, Body, Motion};
use crate::physics::{Id, reserve};

#[derive(Clone, Default)]
pub struct ActiveSet {
    /// A body has woken, fallen asleep, come or gone.
    pub is_stale: bool,
    bodies_counted: usize,
    /// Those whose colliders move, or have only just stopped.
    pub mounts: Vec<u32>,
    /// The awake bodies that may sleep.
    pub sleep_candidates: Vec<Id<Body>>,
}

impl World {
    /// Returns whether it had to.
    #[inline]
    pub(super) fn refresh_active_set(&mut self) -> bool {
        let is_stale = self.active_set.is_stale || self.active_set.bodies_counted != self.system.bodies.len();
        if is_stale {
            self.rebuild_active_set();
        }
        is_stale
    }

    pub(super) fn rebuild_active_set(&mut self) {
        let Self { active_set: roster, system, mounts, colliders, owners, may_sleep, .. } = self;
        let (bodies, is_awake) = (&system.bodies, |body: &Body| {
            body.motion() != Motion::Static && body.activity == Activity::Awake
        });
        reserve(&mut system.awake, bodies.len());
        reserve(&mut roster.mounts, mounts.len());
        reserve(&mut roster.sleep_candidates, may_sleep.len());
        system.awake.clear();
        system.awake.extend((0..bodies.len()).map(Id::new).filter(|&body| is_awake(&bodies[body])));
        let moves =
            |collider: Id<_>| colliders[collider].is_moving || is_awake(&bodies[owners[collider.index()]]);
        roster.mounts.clear();
        roster
            .mounts
            .extend((0..).zip(&*mounts).filter(|(_, mount)| moves(mount.collider)).map(|(index, _)| index));
        roster.sleep_candidates.clear();
        roster.sleep_candidates.extend(may_sleep.iter().filter(|&&body| is_awake(&bodies[body])));
        (roster.is_stale, roster.bodies_counted) = (false, bodies.len());
        system.active_set_version += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::{Pose, Vec3};
    use crate::physics::Fixture;
    use crate::physics::geometry::{Convex, MassProperties, Shape};

    #[test]
    fn a_sleeper_is_on_no_list() {
        let (mut world, ball) = (World::new(0.001, Default::default()), Convex::sphere(1.0));
        world.gravity = Vec3::zeros();
        let inertia = MassProperties::of(&ball, 1.0).inertia;
        let body = world.system.bodies.add(Body::dynamic("ball", &Pose::IDENTITY, 1.0, inertia));
        world.attach(body, Fixture::new(Shape::Convex(ball), Pose::IDENTITY));
        world.allow_sleep(body);
        for (steps, listed) in [(100, 1), (500, 0)] {
            for _ in 0..steps {
                world.collide(&mut |_| {});
                world.advance(&mut |_| {}).unwrap();
            }
            let lists = [
                world.system.awake.len(),
                world.active_set.mounts.len(),
                world.active_set.sleep_candidates.len(),
            ];
            assert_eq!(lists, [listed; 3]);
        }
    }
}
