//! The brake bias, ABS and traction control.

use schemars::JsonSchema;
use serde::Deserialize;

use super::axle::AxleSpec;
use super::wheel::Wheel;
use crate::files::{Check, FRACTION, Range, Validate};
use crate::physics::{World, save_state};

/// ABS lets the wheels lock below this speed, so that the vehicle stops, m/s.
const ABS_LEAST_SPEED: f64 = 1.5;
/// How fast ABS brings a wheel to its target speed, 1/s.
const ABS_GAIN: f64 = 80.0;
/// Traction control allows this much spin beyond its slip ratio, so that the vehicle can pull away, m/s.
const FREE_SPIN: f64 = 0.6;
/// The share of the throttle that it cuts for each m/s of excess spin, at once and in each second.
const CUT_GAIN: f64 = 0.35;
const CUT_RATE: f64 = 1.5;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct BrakesSpec {
    /// The share of the axles' summed torque that goes ahead of the centre of mass.
    #[schemars(extend("x-default" = "as the axles have it"))]
    bias: Option<f64>,
    /// Whether it starts switched on.
    pub abs: bool,
    /// The same.
    pub traction_control: bool,
    /// The slip ratio that both of them hold.
    slip: f64,
}

impl Default for BrakesSpec {
    fn default() -> Self {
        Self { bias: None, abs: false, traction_control: false, slip: 0.12 }
    }
}

impl Validate for BrakesSpec {
    fn validate(&self, check: &mut Check) {
        check.if_given("bias", self.bias, FRACTION);
        check.within("slip", self.slip, Range(0.01, 0.9));
    }
}

impl BrakesSpec {
    /// On each wheel of each axle at full pedal. `None` if the bias asks for brakes where there are none.
    pub fn torques(&self, axles: &[AxleSpec], centre: f64) -> Option<Vec<f64>> {
        let sum = |is_front: bool| {
            axles
                .iter()
                .filter(|axle| (axle.position > centre) == is_front)
                .map(|axle| axle.brake_torque)
                .sum::<f64>()
        };
        let (front, rear) = (sum(true), sum(false));
        let scale = |axle: &AxleSpec| match self.bias {
            Some(bias) if axle.position > centre => bias * (front + rear) / front,
            Some(bias) => (1.0 - bias) * (front + rear) / rear,
            None => 1.0,
        };
        (self.bias.is_none() || front * rear > 0.0)
            .then(|| axles.iter().map(|axle| axle.brake_torque * scale(axle)).collect())
    }

    /// The most of `asked` that keeps the wheel at the slip. It is an ideal controller: it knows the
    /// speed over the ground and the tyre's force, and its valves have no delay.
    #[inline]
    pub fn without_locking(&self, asked: f64, wheel: &Wheel, world: &World) -> f64 {
        let speed = wheel.tyre.forward_speed;
        if speed.abs() < ABS_LEAST_SPEED {
            return asked;
        }
        let (spin, radius) = (&world[wheel.spin], wheel.tyre.rolling_radius);
        let excess = spin.speed - (1.0 - self.slip) * speed / radius;
        let holding =
            wheel.drive_torque - wheel.tyre.force.x * radius + ABS_GAIN * excess / spin.inverse_inertia;
        asked.min((holding * speed.signum()).max(0.0))
    }
}

/// It only closes the throttle.
#[derive(Clone, Default)]
pub struct TractionControl {
    lasting_cut: f64,
}

save_state!(TractionControl { lasting_cut });

impl TractionControl {
    /// Returns the share of the throttle that is left.
    pub fn update<'a>(
        &mut self,
        spec: &BrakesSpec,
        driven: impl Iterator<Item = &'a Wheel>,
        world: &World,
    ) -> f64 {
        let excess = |wheel: &Wheel| {
            (world[wheel.spin].speed * wheel.tyre.rolling_radius).abs()
                - (1.0 + spec.slip) * wheel.tyre.forward_speed.abs()
                - FREE_SPIN
        };
        let excess = driven.map(excess).fold(f64::NEG_INFINITY, f64::max);
        self.lasting_cut = (self.lasting_cut + CUT_RATE * excess * world.dt()).clamp(0.0, 1.0);
        1.0 - (self.lasting_cut + CUT_GAIN * excess).clamp(0.0, 1.0)
    }
}
