//! Ackermann steering: the axes of all steered wheels meet at one turning centre.

use schemars::JsonSchema;
use serde::Deserialize;

use super::axle::AxleSpec;
use crate::files::{Check, FRACTION, POSITIVE, Validate};
use crate::math::approach;
use crate::physics::{World, save_state};
use crate::signals::{Direction, SignalList};
use crate::vehicle::demands::{ROAD_WHEEL_ANGLE, STEERING_WHEEL};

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
    /// The x and the track of the first steered axle, if there is one, m.
    first_axle: Option<(f64, f64)>,
    /// Steer angle at the centre of the farthest steered axle, rad.
    angle: f64,
    /// Kinematic path curvature, positive to the left, 1/m.
    curvature: f64,
}

save_state!(Steering { angle, curvature; skip: spec, first_axle, turning_centre_x, wheelbase });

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
            first_axle: axles.iter().find(|axle| axle.steered).map(|axle| (axle.position, axle.track)),
            angle: 0.0,
            curvature: 0.0,
        }
    }

    pub fn signals(&self) -> SignalList<Self> {
        let hand_wheel = |steering: &Self, _: &World| steering.hand_wheel_angle();
        let list = STEERING_WHEEL.signal(0, Direction::Both, hand_wheel).since(2);
        if self.first_axle.is_none() {
            return list;
        }
        let road_wheels = |steering: &Self, _: &World| steering.mean_angle(steering.curvature);
        list.append(ROAD_WHEEL_ANGLE.signal(0, Direction::Both, road_wheels).since(4))
    }

    pub fn hand_wheel_angle(&self) -> f64 {
        self.angle * self.spec.ratio
    }

    /// Hand-wheel angle at full lock, rad.
    pub fn hand_wheel_lock(&self) -> f64 {
        self.spec.max_angle * self.spec.ratio
    }

    /// The mean steer angle of the first steered axle's two wheels at a kinematic `curvature`, rad.
    fn mean_angle(&self, curvature: f64) -> f64 {
        let (x, track) = self.first_axle.unwrap_or_default();
        (self.angle_for(curvature, x, track / 2.0) + self.angle_for(curvature, x, -track / 2.0)) / 2.0
    }

    /// The `steering` input that gives the first steered axle's wheels this mean angle. The two are nearly
    /// proportional, so repeated scaling converges quickly.
    pub fn input_for_mean_angle(&self, angle: f64) -> f64 {
        const ITERATIONS: u32 = 8;
        (0..ITERATIONS).fold((angle / self.spec.max_angle).clamp(-1.0, 1.0), |input, _| {
            let reached = self.mean_angle(libm::tan(input * self.spec.max_angle) / self.wheelbase);
            if reached == 0.0 { input } else { (input * angle / reached).clamp(-1.0, 1.0) }
        })
    }

    pub fn update(&mut self, input: f64, dt: f64) {
        let angle = approach(self.angle, input * self.spec.max_angle, self.spec.max_rate * dt);
        if angle != self.angle {
            (self.angle, self.curvature) = (angle, libm::tan(angle) / self.wheelbase);
        }
    }

    /// Steer angle of the wheel at (x, y) in the vehicle frame, rad.
    pub fn angle_at(&self, x: f64, y: f64) -> f64 {
        self.angle_for(self.curvature, x, y)
    }

    fn angle_for(&self, curvature: f64, x: f64, y: f64) -> f64 {
        libm::atan2((x - self.turning_centre_x) * curvature, 1.0 - y * self.spec.ackermann * curvature)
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
