//! Repositions a vehicle: back onto its wheels, into steady rolling, or into the pose and motion of the vehicle that it
//! replaces after its file was edited.

use super::powertrain::is_crankshaft;
use super::{Gear, RunningGear, Vehicle};
use crate::math::{Pose, Vec3};
use crate::physics::dynamics::Twist;
use crate::physics::{World, match_by_name};

/// Two tracks have the same layout if the design positions of matching shoes differ by less than this, m.
const LAYOUT_TOLERANCE: f64 = 1e-6;

impl Vehicle {
    /// Sets a vehicle that is at rest rolling straight ahead at `speed`, m/s, with the gear lever at `lever`. If
    /// that is past the rev limit, the error is the speed at that limit.
    pub fn start_rolling(&mut self, speed: f64, lever: Gear, world: &mut World) -> Result<(), f64> {
        let velocity = world[self.chassis.body].pose().axis(0) * speed;
        for body in self.assembly.bodies_mut(world) {
            body.velocity = Twist { linear: velocity, angular: Vec3::zeros() };
        }
        self.trailers.iter().for_each(|trailer| trailer.wheels.start_rolling(speed, world));
        match &self.running_gear {
            RunningGear::Wheeled(wheels) => wheels.start_rolling(speed, world),
            RunningGear::Tracked(tracks) => tracks.start_rolling(speed, world),
        }
        self.propulsion.start_rolling(lever, speed, world)
    }

    /// Multiplies the speed of every wheel and driveline shaft by `factor`.
    pub fn scale_shaft_speeds(&self, factor: f64, world: &mut World) {
        self.assembly.shafts_mut(world).iter_mut().for_each(|shaft| shaft.speed *= factor);
    }

    /// Moves the whole vehicle rigidly to an upright pose just above `ground_pose`, from which it drops onto
    /// its springs. Everything is brought to rest except a combustion engine, tracks are refitted,
    /// and trailers are put in line.
    pub fn reset_upright(&mut self, ground_pose: &Pose, world: &mut World) {
        const DROP_HEIGHT: f64 = 0.25;
        let upright =
            ground_pose.compose(&Pose::at(Vec3::z() * (self.chassis.centre_of_mass.z + DROP_HEIGHT)));
        let transform = upright.compose(&world[self.chassis.body].pose().inverse());
        for body in self.assembly.bodies_mut(world) {
            body.set_pose(&transform.compose(body.pose()));
            body.velocity = Twist::default();
        }
        let (frame, first_body) =
            (upright.compose(&Pose::at(-self.chassis.centre_of_mass)), self.bodies().start);
        for trailer in &self.trailers {
            let bodies = &mut world.bodies_mut()[trailer.bodies.clone()];
            let in_line = frame.compose(&self.design_poses[trailer.bodies.start - first_body]);
            let transform = in_line.compose(&bodies[0].pose().inverse());
            bodies.iter_mut().for_each(|body| body.set_pose(&transform.compose(body.pose())));
        }
        if let RunningGear::Tracked(tracks) = &mut self.running_gear {
            for body in tracks.bodies.clone() {
                world.bodies_mut()[body].set_pose(&frame.compose(&self.design_poses[body - first_body]));
            }
            tracks.refit(world);
        }
        self.turret.iter_mut().for_each(|turret| turret.forget_aim());
        let shafts = self.assembly.shafts_mut(world).iter_mut();
        shafts.filter(|shaft| !is_crankshaft(shaft)).for_each(|shaft| shaft.speed = 0.0);
        self.chassis.before_step(world);
    }

    /// Raises the vehicle until no shoe and no trailer's tyre is below the ground. Its placement considers only its
    /// own wheels, but tracks and trailers reach further. `ground_under` gives the ground's height at a point's
    /// x and y, ignoring what lies wholly above the point.
    pub fn lift_clear(&self, ground_under: impl Fn(&Vec3) -> Option<f64>, world: &mut World) {
        /// A pad may be pressed in by this much, m.
        const TOLERANCE: f64 = 0.002;
        let tracks = if let RunningGear::Tracked(tracks) = &self.running_gear { Some(tracks) } else { None };
        // Anything higher than this is a wall beside the vehicle, and not ground under it.
        let max_lift = self.chassis.centre_of_mass.z;
        let depths = tracks
            .into_iter()
            .flat_map(|tracks| tracks.shoe_edges(world))
            .chain(self.trailers.iter().flat_map(|trailer| trailer.wheels.rest_contact_points(world)))
            .filter_map(|edge| Some(ground_under(&(edge + Vec3::z() * max_lift))? - edge.z));
        let lift = depths.filter(|&depth| depth < max_lift).fold(0.0, f64::max);
        if lift > TOLERANCE {
            self.assembly.bodies_mut(world).iter_mut().for_each(|body| body.translate(&(Vec3::z() * lift)));
        }
    }

    /// Gives this newly built vehicle the state of `old`, which lives in `old_world`.
    ///
    /// Each body is displaced from its design pose as the old body of the same name was. A body with no match
    /// moves with the chassis, and so does every body if the track layout has changed.
    pub fn transfer_state_from(&mut self, old: &Self, old_world: &World, world: &mut World) {
        let names = |vehicle: &Self, world: &World| -> Vec<_> {
            vehicle.assembly.bodies(world).iter().map(|body| body.name.clone()).collect()
        };
        let (own_names, old_names) = (names(self, world), names(old, old_world));
        let (matches, first_body) = (match_by_name(&own_names, &old_names), self.bodies().start);
        let own_chains = world.chains().iter().filter(|chain| self.bodies().contains(&chain.bodies.start));
        let shoes: Vec<usize> =
            own_chains.flat_map(|chain| chain.bodies.clone()).map(|body| body - first_body).collect();
        let has_same_tracks = shoes.iter().all(|&shoe| {
            matches[shoe].is_some_and(|old_index| {
                (old.design_poses[old_index].position - self.design_poses[shoe].position).norm()
                    < LAYOUT_TOLERANCE
            })
        });

        let (speed, old_bodies) = (old.chassis.velocity(old_world).x, old.assembly.bodies(old_world));
        for (index, body) in self.assembly.bodies_mut(world).iter_mut().enumerate() {
            let source_index = matches[index].filter(|_| has_same_tracks).unwrap_or(0);
            let source = &old_bodies[source_index];
            body.set_pose(
                &source
                    .pose()
                    .compose(&old.design_poses[source_index].inverse())
                    .compose(&self.design_poses[index]),
            );
            body.velocity = Twist { linear: source.velocity_at(&body.pose().position), ..source.velocity };
            // Start the rebuilt track circulating at the vehicle's speed.
            if !has_same_tracks && shoes.contains(&index) {
                body.velocity.linear += body.pose().axis(0) * speed;
            }
        }

        let old_shafts = old.assembly.shafts(old_world);
        for shaft in self.assembly.shafts_mut(world) {
            let Some(previous) = old_shafts.iter().find(|previous| previous.name == shaft.name) else {
                continue;
            };
            (shaft.speed, shaft.angle) =
                (previous.speed, if has_same_tracks { previous.angle } else { shaft.angle });
        }

        (self.input, self.ledger) = (old.input, old.ledger);
        world.copy_state(&old.chassis, &mut self.chassis);
        world.copy_state(&old.brakes, &mut self.brakes);
        self.propulsion.transfer_state_from(&old.propulsion, world);
        if let (Some(turret), Some(previous), true) = (&mut self.turret, &old.turret, has_same_tracks) {
            turret.transfer_state_from(previous);
        }
        // If the set of bodies is unchanged, tyres and track pads keep their deflections.
        if own_names == old_names && has_same_tracks {
            world.copy_state(&old.running_gear, &mut self.running_gear);
            self.trailers
                .iter_mut()
                .zip(&old.trailers)
                .for_each(|(own, previous)| world.copy_state(previous, own));
        }
        if let (RunningGear::Wheeled(own), RunningGear::Wheeled(previous)) =
            (&mut self.running_gear, &old.running_gear)
        {
            own.transfer_state_from(previous, old_world, world);
        }
        for (trailer, previous) in self.trailers.iter_mut().zip(&old.trailers) {
            trailer.wheels.transfer_state_from(&previous.wheels, old_world, world);
        }
        self.restart_sensors(world);
        // Shoes that stay where they were keep their hinges' state, and a broken pin stays broken.
        for chain in world
            .chains_mut()
            .iter_mut()
            .filter(|chain| has_same_tracks && self.bodies().contains(&chain.bodies.start))
        {
            let start = matches[chain.bodies.start - first_body].map(|shoe| shoe + old.bodies().start);
            if let Some(previous) =
                old_world.chains().iter().find(|previous| Some(previous.bodies.start) == start)
            {
                chain.copy_hinges_from(previous);
            }
        }
    }
}
