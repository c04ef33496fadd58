//! Wakes the sleepers that something is about to push or pull.

use super::World;

impl World {
    /// Afterwards no constraint of this step ties a sleeping body to one that moves.
    pub(super) fn wake_what_is_touched(&mut self) {
        if self.may_sleep.is_empty() {
            return;
        }
        let (sleep, system) = (&mut self.sleep, &mut self.system);
        for joint in system.joints.iter() {
            let is_driven = joint.motor.is_some_and(|motor| motor.speed != 0.0 && motor.max_force > 0.0)
                || joint.bodies.iter().any(|&body| system.bodies[body].is_driven());
            if is_driven {
                joint.bodies.iter().for_each(|&body| sleep.disturb(&mut system.bodies[body]));
            }
        }
        self.soft.rigid_partners().for_each(|body| sleep.disturb(&mut system.bodies[body]));
        if sleep.sleepers == 0 && !self.has_driven_bodies {
            return;
        }
        system.compliant_contacts.iter().for_each(|pad| sleep.touch(&system.bodies[pad.bodies[1]]));
        loop {
            let (sleep, system) = (&mut self.sleep, &mut self.system);
            for pair in self.pairs.touching() {
                let bodies = [pair.a, pair.b].map(|collider| self.owners[collider.index()]);
                let is_driven = bodies.iter().any(|&body| system.bodies[body].is_driven());
                for body in bodies {
                    if is_driven {
                        sleep.disturb(&mut system.bodies[body])
                    } else {
                        sleep.touch(&system.bodies[body])
                    }
                }
            }
            if !sleep.wake(&mut system.bodies) {
                return;
            }
            // Their manifolds are as they left them, so they need no narrow phase.
            for mount in &self.mounts {
                self.colliders[mount.collider].is_moving |=
                    system.bodies[self.owners[mount.collider.index()]].is_active();
            }
            self.rebuild_active_set();
            self.pairs.list_live(&self.colliders);
        }
    }
}
