//! Puts the main vehicle into a measured state of motion, from which a comparison with a log starts or restarts.

use std::ops::RangeInclusive;

use super::rolling_start::move_back;
use super::{Clock, Simulation};
use crate::math::{Pose, Vec3};
use crate::vehicle::Gear;

/// If the speed changes by a factor within this range, the shafts' speeds are scaled, which keeps the gear and the
/// tyres' slip. Otherwise the driveline is started afresh.
const SCALED_SPEEDS: RangeInclusive<f64> = 0.75..=1.35;
/// A vehicle that is slower than this has no factor worth scaling by, m/s.
const MIN_SCALED_SPEED: f64 = 1.0;

/// The motion of a chassis in its own ground plane, in SI units.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlanarMotion {
    pub vx: f64,
    pub vy: f64,
    pub yaw_rate: f64,
}

impl Simulation {
    /// The main vehicle's motion. Like the other methods here, it panics if there is no vehicle.
    pub(crate) fn planar_motion(&self) -> PlanarMotion {
        let chassis = &self.world()[self.state.vehicles[0].chassis()];
        let velocity = chassis.pose().local_vector(&chassis.velocity.linear);
        let yaw_rate = chassis.pose().axis(2).dot(&chassis.velocity.angular);
        PlanarMotion { vx: velocity.x, vy: velocity.y, yaw_rate }
    }

    /// Adds the same rigid motion to all the main vehicle's bodies, so that its chassis moves as `wanted`.
    pub(crate) fn impose_motion(&mut self, wanted: PlanarMotion) {
        let (now, vehicle) = (self.planar_motion(), &self.state.vehicles[0]);
        let pose = *self.state.world[vehicle.chassis()].pose();
        let linear = pose.vector(&Vec3::new(wanted.vx - now.vx, wanted.vy - now.vy, 0.0));
        let angular = pose.axis(2) * (wanted.yaw_rate - now.yaw_rate);
        for body in &mut self.state.world.bodies_mut()[vehicle.bodies()] {
            body.velocity.linear += linear + angular.cross(&(body.pose().position - pose.position));
            body.velocity.angular += angular;
        }
    }

    /// Like `impose_motion`, but brings the wheels and the driveline to the new speed too.
    pub(crate) fn restart_in_motion(&mut self, wanted: PlanarMotion, lever: Gear) {
        let (speed, vehicle) = (self.planar_motion().vx, &mut self.state.vehicles[0]);
        if speed.abs() > MIN_SCALED_SPEED && SCALED_SPEEDS.contains(&(wanted.vx / speed)) {
            vehicle.scale_shaft_speeds(wanted.vx / speed, &mut self.state.world);
        } else if speed.abs().max(wanted.vx.abs()) > MIN_SCALED_SPEED {
            // Past the rev limit the engine brakes the vehicle, which is then part of the result.
            vehicle.start_rolling(wanted.vx, lever, &mut self.state.world).ok();
        }
        self.impose_motion(wanted);
    }

    /// Moves and turns the main vehicle back to where its chassis stood at `home`, as on a rolling road.
    pub(crate) fn return_to(&mut self, home: &Pose) {
        move_back(&self.state.vehicles[0], home, &mut self.state.world);
    }

    /// Makes the present moment time zero.
    pub(crate) fn restart_clock(&mut self) {
        let input = self.last_input();
        self.state.vehicles[0].begin_run(&input);
        self.clock = Clock::new(self.rate_hz());
    }

    /// The main vehicle's engaged gear: -1 is reverse, 0 neutral and 1 first.
    pub(crate) fn engaged_gear(&self) -> i32 {
        self.state.vehicles[0].gear()
    }

    /// The sum of the main vehicle's brake torques at full pedal, N·m.
    pub(crate) fn full_brake_torque(&self) -> f64 {
        self.state.vehicles[0].full_brake_torque()
    }
}
