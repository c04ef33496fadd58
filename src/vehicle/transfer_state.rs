//! Puts a newly built vehicle in the place and the motion of the one that it replaces.

use super::Vehicle;
use crate::math::{Pose, Vec3};
use crate::physics::dynamics::Twist;
use crate::physics::{World, counterparts};

/// A shoe that was built further than this from where its namesake was is on another track, m.
const SAME_LAYOUT: f64 = 1e-6;

impl Vehicle {
    /// Moves all its bodies as one to above `stand`, and stops all but the engine. It is left to drop onto its springs.
    pub fn stand_again(&mut self, stand: &Pose, world: &mut World) {
        const DROP: f64 = 0.25;
        let upright = stand.then(&Pose::at(Vec3::z() * (self.chassis.centre_of_mass.z + DROP)));
        let (shift, engine) =
            (upright.then(&world[self.chassis.body].pose().inverse()), self.powertrain.power_take_off().0);
        for body in self.assembly.bodies_mut(world) {
            body.place(&shift.then(body.pose()));
            body.velocity = Twist::default();
        }
        let engine_speed = if self.powertrain.battery_energy().is_some() { 0.0 } else { world[engine].speed };
        self.assembly.shafts_mut(world).iter_mut().for_each(|shaft| shaft.speed = 0.0);
        world[engine].speed = engine_speed;
        self.chassis.before_step(world);
    }

    /// Each body moves from its design pose as its namesake has. With other tracks, all move as the chassis has.
    pub fn transfer_state_from(&mut self, old: &Self, before: &World, world: &mut World) {
        let names = |vehicle: &Self, world: &World| -> Vec<_> {
            vehicle.assembly.bodies(world).iter().map(|body| body.name.clone()).collect()
        };
        let (own_names, old_names) = (names(self, world), names(old, before));
        let (matches, first) = (counterparts(&own_names, &old_names), self.bodies().start);
        let own_chains = world.chains().iter().filter(|chain| self.bodies().contains(&chain.bodies.start));
        let shoes: Vec<usize> =
            own_chains.flat_map(|chain| chain.bodies.clone()).map(|body| body - first).collect();
        let has_same_tracks = shoes.iter().all(|&shoe| {
            matches[shoe].is_some_and(|was| {
                (old.design[was].position - self.design[shoe].position).norm() < SAME_LAYOUT
            })
        });

        let (speed, old_bodies) = (old.chassis.velocity(before).x, old.assembly.bodies(before));
        for (index, body) in self.assembly.bodies_mut(world).iter_mut().enumerate() {
            let guide = matches[index].filter(|_| has_same_tracks).unwrap_or(0);
            let was = &old_bodies[guide];
            body.place(&was.pose().then(&old.design[guide].inverse()).then(&self.design[index]));
            body.velocity = Twist { linear: was.velocity_at(&body.pose().position), ..was.velocity };
            if !has_same_tracks && shoes.contains(&index) {
                body.velocity.linear += body.pose().axis(0) * speed;
            }
        }

        let old_shafts = old.assembly.shafts(before);
        for shaft in self.assembly.shafts_mut(world) {
            let Some(was) = old_shafts.iter().find(|was| was.name == shaft.name) else { continue };
            (shaft.speed, shaft.angle) = (was.speed, if has_same_tracks { was.angle } else { shaft.angle });
        }

        (self.input, self.ledger) = (old.input, old.ledger);
        world.copy_state(&old.chassis, &mut self.chassis);
        self.powertrain.transfer_state_from(&old.powertrain, world);
        if let (Some(turret), Some(was), true) = (&mut self.turret, &old.turret, has_same_tracks) {
            turret.transfer_state_from(was, before, world);
        }
        // Tyres and pads keep their deflections.
        if own_names == old_names && has_same_tracks {
            world.copy_state(&old.running_gear, &mut self.running_gear);
            self.trailer
                .iter_mut()
                .zip(&old.trailer)
                .for_each(|(trailer, was)| world.copy_state(was, trailer));
            for chain in
                world.chains_mut().iter_mut().filter(|chain| self.bodies().contains(&chain.bodies.start))
            {
                let start = chain.bodies.start - first + old.bodies().start;
                if let Some(was) = before.chains().iter().find(|was| was.bodies.start == start) {
                    chain.links.clone_from(&was.links);
                }
            }
        }
    }
}
