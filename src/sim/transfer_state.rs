//! Hands a running world over to a simulation of the same scenario with an edited vehicle.

use super::Simulation;
use crate::physics::dynamics::Activity;
use crate::physics::{Id, World, counterparts};

impl Simulation {
    /// Takes over the clock, and the place and speed of everything. All that slept wakes.
    pub(crate) fn transfer_state_from(&mut self, old: &Self) {
        let (world, before) = (&mut self.state.world, old.world());
        world.set_step(before.dt());
        (self.clock, self.state.balls_thrown) = (old.clock, old.state.balls_thrown);
        (self.state.laps, self.state.recoveries) = (old.state.laps, old.state.recoveries);
        for (vehicle, was) in self.state.vehicles.iter_mut().zip(&old.state.vehicles) {
            vehicle.transfer_state_from(was, before, world);
        }

        let scene_start =
            |simulation: &Self| simulation.state.vehicles.last().map_or(0, |last| last.bodies().end);
        let (first, first_before) = (scene_start(self), scene_start(old));
        let world = &mut self.state.world;
        for (index, was) in (first..).zip(&before.bodies()[first_before..before.bodies().len()]) {
            world.bodies_mut()[index] = was.clone();
            if was.is_present() {
                world.bodies_mut()[index].activity = Activity::Awake;
            }
        }
        world.ruts_mut().clone_from(before.ruts());
        world.particles_mut().clone_from_slice(&before.soft().particles);

        // The solver starts from the forces that the joints carried.
        let ends = |world: &World| -> Vec<_> {
            world.joints().iter().map(|joint| joint.bodies.map(|body| world[body].name.clone())).collect()
        };
        let matches = counterparts(&ends(world), &ends(before));
        for (joint, was) in world.joints_mut().iter_mut().zip(matches) {
            let Some(was) = was.map(|index| &before.joints()[Id::new(index)]) else { continue };
            (joint.positions, joint.forces, joint.limit_forces) =
                (was.positions, was.forces, was.limit_forces);
        }
        self.warm_up();
    }
}
