//! Ackermann steering: the axes of all steered wheels meet at one turning centre.

use schemars::JsonSchema;
use serde::Deserialize;

use super::axle::AxleSpec;
use crate::files::{Check, FRACTION, POSITIVE, Validate};
use crate::math::approach;
use crate::physics::save_state;
use crate::signals::SignalList;

/// The `[steering]` table.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct SteeringSpec {
    /// Steer angle at full lock, for a notional wheel at the centre of the axle that steers most.
    #[schemars(extend("x-unit" = "rad"))]
    pub max_angle: f64,
    /// Ackermann fraction: 1 gives ideal geometry, in which the inner wheel steers more, and 0 keeps the
    /// wheels parallel.
    pub ackermann: f64,
    /// Maximum rate of change of the steer angle.
    #[schemars(extend("x-unit" = "rad/s"))]
    pub max_rate: f64,
    /// Steering ratio: hand-wheel angle divided by road-wheel angle.
    pub ratio: f64,
    /// Fraction of the steering torque that power steering supplies.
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

/// A rigid, rate-limited steering system.
#[derive(Clone)]
pub struct Steering {
    pub spec: SteeringSpec,
    /// The x of the turning centre: the mean position of the unsteered axles, or of all axles if all steer,
    /// m.
    turning_centre_x: f64,
    /// Longitudinal distance from the turning centre to the farthest steered axle, m.
    pub wheelbase: f64,
    /// Steer angle at the centre of the farthest steered axle, rad.
    angle: f64,
    /// Kinematic path curvature, positive to the left, 1/m.
    curvature: f64,
}

save_state!(Steering { angle, curvature; skip: spec, turning_centre_x, wheelbase });

impl Steering {
    pub fn new(spec: &SteeringSpec, axles: &[AxleSpec]) -> Self {
        let all_steer = axles.iter().all(|axle| axle.steered);
        let reference_positions: Vec<f64> =
            axles.iter().filter(|axle| all_steer || !axle.steered).map(|axle| axle.position).collect();
        let turning_centre_x = reference_positions.iter().sum::<f64>() / reference_positions.len() as f64;
        let distances =
            axles.iter().filter(|axle| axle.steered).map(|axle| (axle.position - turning_centre_x).abs());
        Self {
            spec: *spec,
            turning_centre_x,
            wheelbase: distances.fold(1e-3, f64::max),
            angle: 0.0,
            curvature: 0.0,
        }
    }

    pub fn signals() -> SignalList<Self> {
        SignalList::<Self>::new("Steering").output(
            "steering_wheel",
            "rad",
            "Hand-wheel angle, positive to the left. It follows the `steering` demand within the steering's rate limit.",
            |steering, _| steering.angle * steering.spec.ratio,
        ).since(2)
    }

    pub fn update(&mut self, input: f64, dt: f64) {
        let angle = approach(self.angle, input * self.spec.max_angle, self.spec.max_rate * dt);
        if angle != self.angle {
            (self.angle, self.curvature) = (angle, libm::tan(angle) / self.wheelbase);
        }
    }

    /// Steer angle of the wheel at (x, y) in the vehicle frame, rad.
    pub fn angle_at(&self, x: f64, y: f64) -> f64 {
        libm::atan2(
            (x - self.turning_centre_x) * self.curvature,
            1.0 - y * self.spec.ackermann * self.curvature,
        )
    }

    /// Converts the kingpin torque of the wheel at (x, y) to a hand-wheel torque by virtual work, N·m.
    pub fn torque(&self, x: f64, y: f64, kingpin_torque: f64) -> f64 {
        let (distance, radius_ratio) =
            (x - self.turning_centre_x, 1.0 - y * self.spec.ackermann * self.curvature);
        let angle_per_curvature =
            distance / (radius_ratio * radius_ratio + (distance * self.curvature).powi(2));
        let gearing =
            angle_per_curvature * (1.0 + (self.wheelbase * self.curvature).powi(2)) / self.wheelbase;
        kingpin_torque * gearing * (1.0 - self.spec.assist) / self.spec.ratio
    }
}
