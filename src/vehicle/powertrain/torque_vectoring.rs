//! Torque vectoring: a yaw moment from the steer angle and the yaw-rate error, made by the wheel motors.
//!
//! The reference is the steady yaw rate of the single-track model, v·δ / (L + K·v²). The controller is ideal:
//! it knows the true speed and yaw rate.

use schemars::JsonSchema;
use serde::Deserialize;

use super::wheel_motor::WheelMotor;
use crate::files::{Check, NOT_NEGATIVE, POSITIVE, Range, Validate};
use crate::math::{limit_magnitude, ramp};
use crate::physics::save_state;
use crate::signals::SignalList;

/// The moment fades in between these forward speeds, so that steering does not move a parked vehicle, m/s.
const FADE_SPEEDS: [f64; 2] = [1.0, 3.0];

/// The `[torque_vectoring]` table.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct TorqueVectoringSpec {
    /// Yaw moment into the turn for each radian of road-wheel steer angle.
    #[schemars(extend("x-unit" = "N·m/rad"))]
    steering_gain: f64,
    /// Yaw moment for each unit by which the yaw rate falls short of the reference.
    #[schemars(extend("x-unit" = "N·m·s/rad"))]
    yaw_rate_gain: f64,
    /// Understeer gradient of the single-track model that gives the reference yaw rate. 0 is neutral steer.
    #[schemars(extend("x-unit" = "rad·s²/m"))]
    understeer_gradient: f64,
    /// The greatest lateral acceleration that the reference yaw rate may stand for.
    #[schemars(extend("x-unit" = "m/s²", "x-default" = "no limit"))]
    max_lateral_acceleration: Option<f64>,
    /// The greatest yaw moment that is asked of the motors.
    #[schemars(extend("x-unit" = "N·m", "x-default" = "no limit"))]
    max_moment: Option<f64>,
}

impl Validate for TorqueVectoringSpec {
    fn validate(&self, check: &mut Check) {
        check.within("steering_gain", self.steering_gain, Range(-1e9, 1e9));
        check.within("yaw_rate_gain", self.yaw_rate_gain, NOT_NEGATIVE);
        check.within("understeer_gradient", self.understeer_gradient, Range(0.0, 0.1));
        check.within_if_given("max_lateral_acceleration", self.max_lateral_acceleration, POSITIVE);
        check.within_if_given("max_moment", self.max_moment, NOT_NEGATIVE);
    }
}

#[derive(Clone)]
pub struct TorqueVectoring {
    spec: TorqueVectoringSpec,
    wheelbase: f64,
    /// Each wheel motor's torque per unit of yaw moment.
    shares: Vec<f64>,
    /// The yaw moment that is asked for in this step, positive to the left, N·m.
    moment: f64,
}

save_state!(TorqueVectoring { moment; skip: spec, wheelbase, shares });

impl TorqueVectoring {
    /// Shares the moment among `motors` in proportion to their strength and their lever arms, so that their
    /// forces sum to zero.
    pub fn new(spec: TorqueVectoringSpec, wheelbase: f64, motors: &[WheelMotor]) -> Self {
        let weighted_sum = |of: &dyn Fn(f64) -> f64| {
            motors.iter().map(|motor| motor.peak_force() * of(motor.y())).sum::<f64>()
        };
        let centre = weighted_sum(&|y| y) / weighted_sum(&|_| 1.0);
        let second_moment = weighted_sum(&|y| (y - centre).powi(2));
        let share =
            |motor: &WheelMotor| (centre - motor.y()) * motor.peak_force() * motor.radius() / second_moment;
        Self { spec, wheelbase, shares: motors.iter().map(share).collect(), moment: 0.0 }
    }

    /// Sets the moment from the forward `speed`, m/s, the road wheels' `steer_angle` and the `yaw_rate`.
    pub fn update(&mut self, speed: f64, steer_angle: f64, yaw_rate: f64) {
        let spec = &self.spec;
        let reference = limit_magnitude(
            speed * steer_angle / (self.wheelbase + spec.understeer_gradient * speed * speed),
            spec.max_lateral_acceleration.unwrap_or(f64::INFINITY) / speed.abs(),
        );
        let moment = spec.steering_gain * steer_angle + spec.yaw_rate_gain * (reference - yaw_rate);
        self.moment = limit_magnitude(moment, spec.max_moment.unwrap_or(f64::INFINITY))
            * ramp(speed, FADE_SPEEDS[0], FADE_SPEEDS[1]);
    }

    /// The torque that the wheel motor of this index adds for the moment, N·m.
    pub fn torque(&self, motor: usize) -> f64 {
        self.moment * self.shares[motor]
    }

    pub fn signals() -> SignalList<Self> {
        let description = "Yaw moment that torque vectoring asks of the wheel motors, positive to the left.";
        SignalList::<Self>::new("Powertrain")
            .output("vectoring_moment", "N·m", description, |vectoring, _| vectoring.moment)
            .since(5)
    }
}
