//! The `[brakes]` and `[controller]` tables, the brake bias, and the ideal ABS and traction control.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Wheeled;
use super::axle::Axle;
use super::axle_spec::AxleSpec;
use super::wheel::Wheel;
use crate::files::{Check, FRACTION, Range, Validate};
use crate::physics::{World, save_state};
use crate::vehicle::DriverInput;
use crate::vehicle::powertrain::WheelIndex;

/// ABS lets the wheels lock below this speed, so that the vehicle stops, m/s.
const ABS_MIN_SPEED: f64 = 1.5;
/// Rate at which ABS corrects a wheel's speed error, 1/s.
const ABS_GAIN: f64 = 80.0;
/// ABS treats an axle as being on split friction if one tyre's friction coefficient is below this fraction of the
/// other's. Load transfer in a bend makes less difference than that.
const SPLIT_FRICTION_RATIO: f64 = 0.7;
/// On split friction, the front wheel with more grip may brake harder than the other by this fraction of its load
/// at first, and by this much more in each second, so that the yaw moment builds slowly enough to be caught.
const YAW_MOMENT_STEP: f64 = 0.05;
const YAW_MOMENT_RATE: f64 = 0.1;
/// The least slip speed that traction control allows, so that the vehicle can pull away, m/s.
const MIN_SLIP_SPEED: f64 = 0.15;
/// Rate at which a wheel motor corrects its wheel's slip, 1/s, and its upper limit as a fraction of the step rate.
const MOTOR_SLIP_GAIN: f64 = 250.0;
const MAX_GAIN_PER_RATE: f64 = 0.25;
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
                .map(|axle| axle.brake_torque * axle.wheels_per_side())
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

    /// The slip speed that traction control aims for at a forward `speed`, m/s.
    fn target_slip_speed(&self, speed: f64) -> f64 {
        (self.slip * speed.abs()).max(MIN_SLIP_SPEED)
    }
}

/// The part of the ideal ABS that keeps a vehicle straight on split friction. Rear axles are select-low, which keeps
/// one tyre's side grip, and front axles build up their yaw moment gradually.
#[derive(Clone)]
pub struct SplitFrictionControl {
    /// The x of the centre of mass, which divides the front axles from the rear, m.
    centre_x: f64,
    /// The brake pedal in this step, or 0 with ABS off.
    pedal: f64,
    /// Whether ABS limited a wheel on split friction in the last step.
    is_active: bool,
    /// How long it has done so in this stop, s.
    active_time: f64,
}

save_state!(SplitFrictionControl { is_active, active_time; skip: centre_x, pedal });

impl SplitFrictionControl {
    pub fn new(centre_x: f64) -> Self {
        Self { centre_x, pedal: 0.0, is_active: false, active_time: 0.0 }
    }

    #[inline]
    pub fn begin_step(&mut self, pedal: f64, dt: f64) {
        let elapsed = if std::mem::take(&mut self.is_active) { dt } else { 0.0 };
        (self.pedal, self.active_time) = (pedal, if pedal > 0.0 { self.active_time + elapsed } else { 0.0 });
    }

    /// The greatest brake torque for either wheel of `axle`, N·m. It is infinite on even ground.
    #[inline]
    pub fn torque_limit(&mut self, spec: &BrakesSpec, axle: &Axle, world: &World) -> f64 {
        let ([left, right], true) = (&axle.wheels[..], self.pedal > 0.0) else { return f64::INFINITY };
        // The friction coefficients are compared cross-multiplied, since a wheel may carry no load.
        let is_slipperier = |wheel: &Wheel, other: &Wheel| {
            wheel.tyre.force_limit * other.tyre.force.z
                < SPLIT_FRICTION_RATIO * other.tyre.force_limit * wheel.tyre.force.z
        };
        let Some((low, high)) =
            [(left, right), (right, left)].into_iter().find(|(low, high)| is_slipperier(low, high))
        else {
            return f64::INFINITY;
        };
        let select_low = spec.abs_torque(f64::INFINITY, low, world);
        self.is_active |= select_low < self.pedal * axle.brake_torque;
        let is_front = axle.spec.position > self.centre_x;
        let lead = if is_front { YAW_MOMENT_STEP + YAW_MOMENT_RATE * self.active_time } else { 0.0 };
        select_low + lead * high.tyre.force.z * high.tyre.rolling_radius
    }
}

impl Wheeled {
    /// The ideal traction control of a wheel with its own motor: the `[min, max]` of the drive torque that keeps it
    /// within the target slip, N·m. Like the ideal ABS, it knows the ground speed and the tyre force.
    #[inline]
    pub fn slip_limits(&self, input: &DriverInput, (axle, side): WheelIndex, world: &World) -> [f64; 2] {
        if !self.assists(input).traction_control || self.controller.is_some() {
            return [f64::NEG_INFINITY, f64::INFINITY];
        }
        let wheel = &self.axles[axle].wheels[side];
        let (spin, radius, speed) = (&world[wheel.spin], wheel.tyre.rolling_radius, wheel.tyre.forward_speed);
        let gain = MOTOR_SLIP_GAIN.min(MAX_GAIN_PER_RATE / world.dt()) / spin.inverse_inertia;
        let torque_for =
            |rim_speed: f64| wheel.tyre.force.x * radius + gain * (rim_speed / radius - spin.speed);
        let slip_speed = self.brakes.target_slip_speed(speed);
        [torque_for(speed - slip_speed).min(0.0), torque_for(speed + slip_speed).max(0.0)]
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
                - wheel.tyre.forward_speed.abs()
                - spec.target_slip_speed(wheel.tyre.forward_speed)
        };
        let excess = driven.map(excess).fold(f64::NEG_INFINITY, f64::max);
        self.integral_cut = (self.integral_cut + INTEGRAL_GAIN * excess * world.dt()).clamp(0.0, 1.0);
        1.0 - (self.integral_cut + PROPORTIONAL_GAIN * excess).clamp(0.0, 1.0)
    }
}
