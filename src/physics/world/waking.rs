//! Wakes the sleeping bodies that a contact, a motor or a soft body is about to act on.

use super::World;

impl World {
    /// Wakes islands until no constraint of this step links a sleeping body to a moving one.
    pub(super) fn wake_touched_bodies(&mut self) {
        if self.may_sleep.is_empty() {
            return;
        }
        let (sleep, system) = (&mut self.sleep, &mut self.system);
        for joint in system.joints.iter() {
            let is_driven = joint.motor.is_some_and(|motor| motor.speed != 0.0 && motor.max_force > 0.0)
                || joint.bodies.iter().any(|&body| system.bodies[body].is_moving_kinematic());
            if is_driven {
                joint.bodies.iter().for_each(|&body| sleep.disturb(&mut system.bodies[body]));
            }
        }
        self.soft.coupled_rigid_bodies().for_each(|body| sleep.disturb(&mut system.bodies[body]));
        if sleep.sleeping_count == 0 && !self.has_moving_kinematic_bodies {
            return;
        }
        let touched = system.all_compliant_contacts().map(|contact| contact.bodies[1]);
        for body in touched.chain(system.point_contacts.iter().map(|contact| contact.bodies[1])) {
            sleep.request_wake(&system.bodies[body]);
        }
        // Waking an island activates its pairs, which may touch further islands, so repeat until none wakes.
        loop {
            let (sleep, system) = (&mut self.sleep, &mut self.system);
            for pair in self.pairs.touching() {
                let bodies = [pair.a, pair.b].map(|collider| self.collider_bodies[collider.index()]);
                let is_driven = bodies.iter().any(|&body| system.bodies[body].is_moving_kinematic());
                for body in bodies {
                    if is_driven {
                        sleep.disturb(&mut system.bodies[body])
                    } else {
                        sleep.request_wake(&system.bodies[body])
                    }
                }
            }
            if !sleep.wake(&mut system.bodies) {
                return;
            }
            // The woken bodies have not moved since they fell asleep, so their manifolds are still valid and
            // need no narrow phase.
            for mount in &self.mounts {
                self.colliders[mount.collider].is_moving |=
                    system.bodies[self.collider_bodies[mount.collider.index()]].is_active();
            }
            self.reported_contacts.are_all_contacts = false;
            self.rebuild_active_set();
            self.pairs.rebuild_active_list(&self.colliders);
        }
    }
}
