//! Ackermann steering: every steered wheel points round one centre.

use schemars::JsonSchema;
use serde::Deserialize;

use super::axle::AxleSpec;
use crate::files::{Check, FRACTION, POSITIVE, Validate};
use crate::math::approach;
use crate::physics::save_state;
use crate::signals::SignalList;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct SteeringSpec {
    /// At full lock, of a wheel in the middle of the steered axle that turns most.
    #[schemars(extend("x-unit" = "rad"))]
    pub max_angle: f64,
    /// 1 turns the inner wheel more, as the geometry asks; 0 keeps the two parallel.
    pub ackermann: f64,
    /// The fastest that the wheels can be steered.
    #[schemars(extend("x-unit" = "rad/s"))]
    pub max_rate: f64,
    /// Hand-wheel angle over road-wheel angle.
    pub ratio: f64,
    /// The share of the torque that power steering takes from the hands.
    pub assist: f64,
}

impl Default for SteeringSpec {
    fn default() -> Self {
        Self { max_angle: 0.6, ackermann: 1.0, max_rate: 3.0, ratio: 16.0, assist: 0.0 }
    }
}

impl Validate for SteeringSpec {
    fn validate(&self, check: &mut Check) {
        let cause = format!("`max_angle` is in radians, and at most 1.2, but is {}", self.max_angle);
        check.require("max_angle", self.max_angle <= 1.2, cause);
        check.within("max_angle", self.max_angle, POSITIVE);
        check.within("ackermann", self.ackermann, FRACTION);
        check.within("max_rate", self.max_rate, POSITIVE);
        check.within("ratio", self.ratio, POSITIVE);
        check.within("assist", self.assist, FRACTION);
    }
}

#[derive(Clone)]
pub struct Steering {
    pub spec: SteeringSpec,
    /// The x of the turning centre: between the unsteered axles, or all of them if all steer.
    pivot: f64,
    /// From there to the farthest steered axle, m.
    pub wheelbase: f64,
    angle: f64,
    /// Of the path, 1/m.
    curvature: f64,
}

save_state!(Steering { angle, curvature; skip: spec, pivot, wheelbase });

impl Steering {
    pub fn new(spec: &SteeringSpec, axles: &[AxleSpec]) -> Self {
        let all_steer = axles.iter().all(|axle| axle.steered);
        let fixed: Vec<f64> =
            axles.iter().filter(|axle| all_steer || !axle.steered).map(|axle| axle.position).collect();
        let pivot = fixed.iter().sum::<f64>() / fixed.len() as f64;
        let reaches = axles.iter().filter(|axle| axle.steered).map(|axle| (axle.position - pivot).abs());
        Self { spec: *spec, pivot, wheelbase: reaches.fold(1e-3, f64::max), angle: 0.0, curvature: 0.0 }
    }

    pub fn signals() -> SignalList<Self> {
        SignalList::<Self>::new("Steering").output(
            "steering_wheel",
            "rad",
            "Hand-wheel angle, positive to the left.",
            |steering, _| steering.angle * steering.spec.ratio,
        )
    }

    pub fn update(&mut self, input: f64, dt: f64) {
        let angle = approach(self.angle, input * self.spec.max_angle, self.spec.max_rate * dt);
        if angle != self.angle {
            (self.angle, self.curvature) = (angle, libm::tan(angle) / self.wheelbase);
        }
    }

    /// Of the wheel at (x, y) in the vehicle's frame, rad.
    pub fn angle_at(&self, x: f64, y: f64) -> f64 {
        libm::atan2((x - self.pivot) * self.curvature, 1.0 - y * self.spec.ackermann * self.curvature)
    }

    /// At the hand wheel, by virtual work, from the torque about that wheel's kingpin, N·m.
    pub fn torque(&self, x: f64, y: f64, kingpin_torque: f64) -> f64 {
        let (reach, inwards) = (x - self.pivot, 1.0 - y * self.spec.ackermann * self.curvature);
        let by_curvature = reach / (inwards * inwards + (reach * self.curvature).powi(2));
        let gearing = by_curvature * (1.0 + (self.wheelbase * self.curvature).powi(2)) / self.wheelbase;
        kingpin_torque * gearing * (1.0 - self.spec.assist) / self.spec.ratio
    }
}
