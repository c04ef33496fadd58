//! Transfers a running simulation's state to a rebuilt one of the same scenario, so that a vehicle can be
//! edited while it drives.

use super::Simulation;
use crate::physics::dynamics::Activity;
use crate::physics::{Id, World, match_by_name};

impl Simulation {
    /// Copies the clock, and the pose and velocity of everything, from `old`. Sleeping bodies wake up.
    pub(crate) fn transfer_state_from(&mut self, old: &Self) {
        let (world, old_world) = (&mut self.state.world, old.world());
        world.set_dt(old_world.dt());
        (self.clock, self.state.balls_thrown) = (old.clock, old.state.balls_thrown);
        (self.state.laps, self.state.recoveries) = (old.state.laps, old.state.recoveries);
        for (vehicle, old_vehicle) in self.state.vehicles.iter_mut().zip(&old.state.vehicles) {
            vehicle.transfer_state_from(old_vehicle, old_world, world);
        }

        for (automation, previous) in self.state.automation.iter_mut().zip(&old.state.automation) {
            world.copy_state(&previous.autopilot, &mut automation.autopilot);
        }
        for (index, (driver, previous)) in self.drivers.iter_mut().zip(&old.drivers).enumerate() {
            driver.written.overlay(&previous.written);
            if !self.state.vehicles[index].has_same_actuators_as(&old.state.vehicles[index]) {
                driver.written.release_actuators();
            }
        }

        // The scene's bodies follow the vehicles' bodies, whose number the edit may have changed.
        let scene_start =
            |simulation: &Self| simulation.state.vehicles.last().map_or(0, |last| last.bodies().end);
        let (first, old_first) = (scene_start(self), scene_start(old));
        let world = &mut self.state.world;
        for (index, old_body) in (first..).zip(&old_world.bodies()[old_first..old_world.own_body_count()]) {
            world.bodies_mut()[index] = old_body.clone();
            if old_body.is_present() {
                world.bodies_mut()[index].activity = Activity::Awake;
            }
        }
        world.copy_scenery(old_world);
        world.ruts_mut().clone_from(old_world.ruts());
        world.particles_mut().clone_from_slice(&old_world.soft().particles);

        // Warm-start the solver with the old joint forces. Joints are matched by the names of their bodies.
        let body_names = |world: &World| -> Vec<_> {
            world.joints().iter().map(|joint| joint.bodies.map(|body| world[body].name.clone())).collect()
        };
        let matches = match_by_name(&body_names(world), &body_names(old_world));
        for (joint, old_index) in world.joints_mut().iter_mut().zip(matches) {
            let Some(old_joint) = old_index.map(|index| &old_world.joints()[Id::new(index)]) else {
                continue;
            };
            (joint.positions, joint.forces, joint.limit_forces) =
                (old_joint.positions, old_joint.forces, old_joint.limit_forces);
        }
        self.reserve_buffers();
    }
}
