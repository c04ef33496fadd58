//! Ackermann steering: every steered wheel points round one centre.

use serde::Deserialize;

use super::axle::AxleSpec;
use crate::files::{Check, FRACTION, POSITIVE, Range, Validate};
use crate::math::approach;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct SteeringSpec {
    /// At full lock, of a wheel in the middle of the steered axle that turns most, rad.
    pub max_angle: f64,
    /// 1 turns the inner wheel more, as the geometry asks; 0 keeps the two parallel.
    pub ackermann: f64,
    /// The fastest that the wheels can be steered, rad/s.
    pub max_rate: f64,
    /// Hand-wheel angle over road-wheel angle.
    pub ratio: f64,
    /// How far behind the steering axis the side force acts, m.
    pub trail: f64,
}

impl Default for SteeringSpec {
    fn default() -> Self {
        Self { max_angle: 0.6, ackermann: 1.0, max_rate: 3.0, ratio: 16.0, trail: 0.03 }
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
        check.within("trail", self.trail, Range(-1.0, 1.0));
    }
}

#[derive(Clone)]
pub struct Steering {
    spec: SteeringSpec,
    /// The x of the turning centre: between the unsteered axles, or all of them if all steer.
    pivot: f64,
    /// From there to the farthest steered axle, m.
    wheelbase: f64,
    angle: f64,
    /// Of the path, 1/m.
    curvature: f64,
}

impl Steering {
    pub fn new(spec: &SteeringSpec, axles: &[AxleSpec]) -> Self {
        let all_steer = axles.iter().all(|axle| axle.steered);
        let fixed: Vec<f64> =
            axles.iter().filter(|axle| all_steer || !axle.steered).map(|axle| axle.position).collect();
        let pivot = fixed.iter().sum::<f64>() / fixed.len() as f64;
        let reaches = axles.iter().filter(|axle| axle.steered).map(|axle| (axle.position - pivot).abs());
        Self { spec: *spec, pivot, wheelbase: reaches.fold(1e-3, f64::max), angle: 0.0, curvature: 0.0 }
    }

    pub fn update(&mut self, input: f64, dt: f64) {
        self.angle = approach(self.angle, input * self.spec.max_angle, self.spec.max_rate * dt);
        self.curvature = libm::tan(self.angle) / self.wheelbase;
    }

    /// Of the wheel at (x, y) in the vehicle's frame, rad.
    pub fn angle_at(&self, x: f64, y: f64) -> f64 {
        libm::atan2((x - self.pivot) * self.curvature, 1.0 - y * self.spec.ackermann * self.curvature)
    }

    /// At the hand wheel, from the side force on the axle at `x`, N·m.
    pub fn torque(&self, x: f64, side_force: f64) -> f64 {
        -side_force * self.spec.trail * (x - self.pivot) / (self.wheelbase * self.spec.ratio)
    }
}
