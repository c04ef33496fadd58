//! The `[brakes]` and `[controller]` tables, the brake bias, and the ideal ABS and traction control.

use schemars::JsonSchema;
use serde::Deserialize;

use super::axle::AxleSpec;
use super::wheel::Wheel;
use crate::files::{Check, FRACTION, Range, Validate};
use crate::physics::{World, save_state};

/// ABS lets the wheels lock below this speed, so that the vehicle stops, m/s.
const ABS_MIN_SPEED: f64 = 1.5;
/// Rate at which ABS corrects a wheel's speed error, 1/s.
const ABS_GAIN: f64 = 80.0;
/// Slip speed that traction control allows beyond its target slip ratio, so that the vehicle can pull away,
/// m/s.
const SPIN_ALLOWANCE: f64 = 0.6;
/// Traction control's proportional gain: the fraction of the throttle cut per m/s of excess slip speed.
const PROPORTIONAL_GAIN: f64 = 0.35;
/// Traction control's integral gain: the fraction of the throttle cut per second per m/s of excess slip
/// speed.
const INTEGRAL_GAIN: f64 = 1.5;

/// Brake bias and driver assists.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct BrakesSpec {
    /// Front brake bias: the fraction of the total brake torque that goes to axles ahead of the centre of
    /// mass.
    #[schemars(extend("x-default" = "from each axle's `brake_torque`"))]
    bias: Option<f64>,
    /// Whether ABS is on by default.
    pub abs: bool,
    /// Whether traction control is on by default.
    pub traction_control: bool,
    /// Target slip ratio of both ABS and traction control.
    pub slip: f64,
}

impl Default for BrakesSpec {
    fn default() -> Self {
        Self { bias: None, abs: false, traction_control: false, slip: 0.12 }
    }
}

impl Validate for BrakesSpec {
    fn validate(&self, check: &mut Check) {
        check.within_if_given("bias", self.bias, FRACTION);
        check.within("slip", self.slip, Range(0.01, 0.9));
    }
}

/// The electronic control unit that works ABS, traction control and stability control from the sensors.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct ControllerSpec {
    /// Time between two runs of the controller.
    #[schemars(extend("x-unit" = "s"))]
    pub period: f64,
    /// Whether stability control is on by default.
    pub stability_control: bool,
    /// Understeer gradient of the single-track model whose yaw rate stability control aims for.
    #[schemars(extend("x-unit" = "rad·s²/m"))]
    pub understeer_gradient: f64,
    /// Yaw-rate error that stability control tolerates.
    #[schemars(extend("x-unit" = "rad/s"))]
    pub yaw_tolerance: f64,
}

impl Default for ControllerSpec {
    fn default() -> Self {
        Self { period: 0.005, stability_control: true, understeer_gradient: 0.002, yaw_tolerance: 0.06 }
    }
}

impl Validate for ControllerSpec {
    fn validate(&self, check: &mut Check) {
        check.within("period", self.period, Range(1e-5, 0.05));
        check.within("understeer_gradient", self.understeer_gradient, Range(0.0, 0.1));
        check.within("yaw_tolerance", self.yaw_tolerance, Range(0.0, 10.0));
    }
}

impl BrakesSpec {
    /// Each axle's brake torque per wheel at full pedal, after the bias, N·m. `centre_x` is the x of the
    /// centre of mass. Returns `None` if a bias is set but the front or the rear has no brakes.
    pub fn torques(&self, axles: &[AxleSpec], centre_x: f64) -> Option<Vec<f64>> {
        let sum = |is_front: bool| {
            axles
                .iter()
                .filter(|axle| (axle.position > centre_x) == is_front)
                .map(|axle| axle.brake_torque)
                .sum::<f64>()
        };
        let (front, rear) = (sum(true), sum(false));
        let scale = |axle: &AxleSpec| match self.bias {
            Some(bias) if axle.position > centre_x => bias * (front + rear) / front,
            Some(bias) => (1.0 - bias) * (front + rear) / rear,
            None => 1.0,
        };
        (self.bias.is_none() || front * rear > 0.0)
            .then(|| axles.iter().map(|axle| axle.brake_torque * scale(axle)).collect())
    }

    /// ABS: limits the brake torque `demand` so that the wheel holds the target slip ratio, N·m. The
    /// controller is ideal: it knows the ground speed and the tyre force, and its valves have no delay.
    #[inline]
    pub fn abs_torque(&self, demand: f64, wheel: &Wheel, world: &World) -> f64 {
        let speed = wheel.tyre.forward_speed;
        if speed.abs() < ABS_MIN_SPEED {
            return demand;
        }
        let (spin, radius) = (&world[wheel.spin], wheel.tyre.rolling_radius);
        let excess = spin.speed - (1.0 - self.slip) * speed / radius;
        let target_torque =
            wheel.drive_torque - wheel.tyre.force.x * radius + ABS_GAIN * excess / spin.inverse_inertia;
        demand.min((target_torque * speed.signum()).max(0.0))
    }
}

/// A PI controller that cuts the throttle when a driven wheel spins. It never applies the brakes.
#[derive(Clone, Default)]
pub struct TractionControl {
    integral_cut: f64,
}

save_state!(TractionControl { integral_cut });

impl TractionControl {
    /// Returns the factor, from 0 to 1, by which to scale the throttle. The wheel with most excess slip
    /// decides.
    pub fn update<'a>(
        &mut self,
        spec: &BrakesSpec,
        driven: impl Iterator<Item = &'a Wheel>,
        world: &World,
    ) -> f64 {
        let excess = |wheel: &Wheel| {
            (world[wheel.spin].speed * wheel.tyre.rolling_radius).abs()
                - (1.0 + spec.slip) * wheel.tyre.forward_speed.abs()
                - SPIN_ALLOWANCE
        };
        let excess = driven.map(excess).fold(f64::NEG_INFINITY, f64::max);
        self.integral_cut = (self.integral_cut + INTEGRAL_GAIN * excess * world.dt()).clamp(0.0, 1.0);
        1.0 - (self.integral_cut + PROPORTIONAL_GAIN * excess).clamp(0.0, 1.0)
    }
}
