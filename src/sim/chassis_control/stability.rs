//! Stability control. It compares the yaw rate with that of a single-track model, limited to what the road allows,
//! and corrects the difference by braking one side: the outer front wheel against oversteer, and the inner rear
//! wheel against understeer.

use super::Readings;
use super::abs::WheelChannel;
use crate::math::{lerp, ramp};
use crate::physics::save_state;
use crate::vehicle::Calibration;

/// It fades in between these forward speeds, m/s.
const SPEEDS: [f64; 2] = [4.0, 5.5];
/// The time constant with which the model's yaw rate follows the steering, s.
const RESPONSE_TIME: f64 = 0.1;
/// The road is taken to allow this much more lateral acceleration than has been measured lately, m/s².
const GRIP_MARGIN: f64 = 1.0;
/// The rate at which a measured peak of lateral acceleration is forgotten, m/s³.
const GRIP_DECAY: f64 = 3.0;
/// The side-slip estimate integrates the accelerometer, and forgets its errors with this time constant, s.
const SIDE_SLIP_MEMORY: f64 = 1.0;
/// This much of the accelerometer's reading may be the gravity of a banked road, and not sliding, m/s².
const BANK_ALLOWANCE: f64 = 1.5;
/// The side slip that is tolerated, rad, and the yaw-rate error that each further radian counts as, 1/s.
const SIDE_SLIP_TOLERANCE: f64 = 0.07;
const SIDE_SLIP_WEIGHT: f64 = 2.0;
/// The rate at which a yaw-rate error is corrected in oversteer and in understeer, 1/s.
const OVERSTEER_GAIN: f64 = 10.0;
const UNDERSTEER_GAIN: f64 = 3.0;
/// The yaw-rate error, beyond the tolerance, at which the throttle is fully cut, rad/s.
const FULL_CUT_ERROR: f64 = 0.1;

#[derive(Clone, Default)]
pub struct StabilityControl {
    /// The model's yaw rate, rad/s.
    reference: f64,
    /// The recent peak of lateral acceleration, m/s².
    grip: f64,
    /// The estimated side-slip angle, rad.
    side_slip: f64,
}

save_state!(StabilityControl { reference, grip, side_slip });

/// The part of `value` that lies beyond `±tolerance`.
fn beyond(value: f64, tolerance: f64) -> f64 {
    value - value.clamp(-tolerance, tolerance)
}

impl StabilityControl {
    /// Adds to the wheels' `extra_torque`, and returns the throttle limit.
    pub(super) fn update(
        &mut self,
        is_on: bool,
        wheels: &mut [WheelChannel],
        speed: f64,
        now: &Readings,
        calibration: &Calibration,
    ) -> f64 {
        if speed < SPEEDS[0] {
            *self = Self { reference: now.yaw_rate, ..Self::default() };
            return 1.0;
        }
        let (spec, lateral) = (&calibration.controller, now.acceleration[1]);
        self.grip = lateral.abs().max(self.grip - GRIP_DECAY * now.dt);
        let max_yaw_rate = (self.grip + GRIP_MARGIN) / speed;
        let steady = now.steering_wheel * calibration.curvature_per_angle * speed
            / (1.0 + spec.understeer_gradient * speed * speed / calibration.wheelbase);
        self.reference = lerp(self.reference, steady, now.dt / (now.dt + RESPONSE_TIME));
        let is_turning = now.yaw_rate.abs() > spec.yaw_tolerance;
        let sliding = if is_turning { beyond(lateral - speed * now.yaw_rate, BANK_ALLOWANCE) } else { 0.0 };
        self.side_slip += (sliding / speed - self.side_slip / SIDE_SLIP_MEMORY) * now.dt;
        if !is_on {
            return 1.0;
        }
        // Positive when the vehicle turns too much to the left.
        let error = ramp(speed, SPEEDS[0], SPEEDS[1])
            * (beyond(now.yaw_rate - self.reference.clamp(-max_yaw_rate, max_yaw_rate), spec.yaw_tolerance)
                - SIDE_SLIP_WEIGHT * beyond(self.side_slip, SIDE_SLIP_TOLERANCE));
        let is_oversteer = error * now.yaw_rate > 0.0;
        let (gain, axle) =
            if is_oversteer { (OVERSTEER_GAIN, 0) } else { (UNDERSTEER_GAIN, wheels.len() / 2 - 1) };
        // Braking a wheel on the right turns the vehicle to the right.
        let wheel = &mut wheels[2 * axle + usize::from(error > 0.0)];
        wheel.extra_torque +=
            calibration.yaw_inertia * gain * error.abs() / (wheel.axle.track / 2.0) * wheel.axle.radius;
        1.0 - ramp(error.abs(), 0.0, FULL_CUT_ERROR)
    }
}
