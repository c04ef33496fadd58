//! An electric motor: constant torque up to its base speed, then constant power, with regenerative braking.

use schemars::JsonSchema;
use serde::Deserialize;

use super::battery::{Derating, PowerDemand};
use super::engine::{ENGINE_RPM, limiter};
use crate::files::{Check, FRACTION, POSITIVE, Range, Validate};
use crate::math::{RPM, ramp};
use crate::physics::dynamics::{Coupling, Shaft};
use crate::physics::{Id, World, save_state};

/// Pedal position at which a motor with regeneration coasts. Below it the motor brakes, and above it drives.
const COASTING_PEDAL: f64 = 0.1;
/// Regeneration fades out below this fraction of the speed limit, where a generator has too little voltage.
const REGENERATION_FADE_FRACTION: f64 = 0.03;
/// The speed error at which the governor gives full torque, as a fraction of the speed limit.
const GOVERNOR_BAND: f64 = 0.1;

/// The `[motor]` table.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct MotorSpec {
    /// Maximum torque, available up to the base speed.
    #[schemars(extend("x-unit" = "N·m"))]
    pub max_torque: f64,
    /// Maximum power, which limits the torque above the base speed.
    #[schemars(extend("x-unit" = "W"))]
    pub max_power: f64,
    /// Maximum speed. The torque fades out over the last 1.5% below it.
    #[schemars(extend("x-unit" = "rpm"))]
    pub limit_rpm: f64,
    /// Moment of inertia of the rotor.
    #[schemars(extend("x-unit" = "kg·m²"))]
    pub inertia: f64,
    /// Regenerative braking torque with the accelerator released, as a fraction of the available torque.
    #[serde(default)]
    regeneration: f64,
    /// Efficiency between the battery and the shaft, for both driving and regeneration.
    #[schemars(extend("x-default" = "0.9"))]
    efficiency: Option<f64>,
}

impl Validate for MotorSpec {
    fn validate(&self, check: &mut Check) {
        check.all_within(
            &[("max_torque", self.max_torque), ("max_power", self.max_power), ("inertia", self.inertia)],
            POSITIVE,
        );
        check.within("limit_rpm", self.limit_rpm, ENGINE_RPM);
        check.within("regeneration", self.regeneration, FRACTION);
        check.within_if_given("efficiency", self.efficiency, Range(0.1, 1.0));
    }
}

impl MotorSpec {
    /// The torque available at a shaft speed in rad/s, N·m.
    pub fn available_torque(&self, speed: f64) -> f64 {
        self.max_torque.min(self.max_power / speed.abs())
    }

    /// The fraction of that torque which the speed limit leaves for driving.
    pub fn limiter(&self, speed: f64) -> f64 {
        limiter(speed / RPM, self.limit_rpm)
    }

    /// The pedal position for zero torque. It is never exactly 0, because `ramp` divides by it.
    fn coasting_pedal(&self) -> f64 {
        if self.regeneration > 0.0 { COASTING_PEDAL } else { 1e-9 }
    }

    /// The fraction of the available torque with which the motor drives at this pedal position.
    pub fn drive_fraction(&self, throttle: f64) -> f64 {
        ramp(throttle, self.coasting_pedal(), 1.0)
    }

    /// The magnitude of the braking torque at this pedal position and a shaft speed in rad/s, N·m.
    pub fn regenerative_torque(&self, throttle: f64, speed: f64) -> f64 {
        let fade = ramp(speed.abs() / RPM, 0.0, REGENERATION_FADE_FRACTION * self.limit_rpm);
        self.available_torque(speed)
            * self.regeneration
            * (1.0 - ramp(throttle, 0.0, self.coasting_pedal()))
            * fade
    }

    /// Whether a shaft speed in rad/s is high enough for regeneration at full torque.
    pub fn can_regenerate(&self, speed: f64) -> bool {
        speed.abs() / RPM > REGENERATION_FADE_FRACTION * self.limit_rpm
    }

    /// Refers a power or work at the shaft, positive when driving, to the battery.
    pub fn electrical(&self, work: f64) -> f64 {
        let efficiency = self.efficiency.unwrap_or(0.9);
        if work > 0.0 { work / efficiency } else { work * efficiency }
    }

    /// This motor as seen from the output of a lossless reduction of this `ratio`.
    pub fn geared(self, ratio: f64) -> Self {
        Self {
            max_torque: self.max_torque * ratio,
            limit_rpm: self.limit_rpm / ratio,
            inertia: self.inertia * ratio * ratio,
            ..self
        }
    }

    /// One motor with the torque and power of two of these, and no inertia.
    pub fn pair(self) -> Self {
        Self { max_torque: 2.0 * self.max_torque, max_power: 2.0 * self.max_power, inertia: 0.0, ..self }
    }
}

/// A motor that acts directly on the gearbox's input shaft.
#[derive(Clone)]
pub struct Motor {
    pub spec: MotorSpec,
    pub shaft: Id<Shaft>,
    /// Regenerative braking, modelled as friction so that it cannot reverse the shaft.
    pub generator: Id<Coupling>,
    /// Drive torque in this step, N·m.
    pub torque: f64,
    /// Energy drawn from the battery so far, less that recovered, J.
    pub battery_energy: f64,
    /// Work in this step that does not pass through `shaft`, as in steering, J.
    pub extra_work: f64,
}

save_state!(Motor { torque, battery_energy, extra_work; skip: spec, shaft, generator });

impl Motor {
    pub fn build(spec: &MotorSpec, shaft: Id<Shaft>, world: &mut World) -> Self {
        Self {
            spec: *spec,
            shaft,
            generator: world.add(Coupling::new(vec![(shaft, 1.0)])),
            torque: 0.0,
            battery_energy: 0.0,
            extra_work: 0.0,
        }
    }

    /// The drive torque at a shaft speed in rad/s, N·m.
    pub fn drive_torque(&self, throttle: f64, speed: f64) -> f64 {
        self.spec.available_torque(speed) * self.spec.drive_fraction(throttle) * self.spec.limiter(speed)
    }

    /// The pedal position that holds a motor in neutral at a fraction of its speed limit, to drive the steering:
    /// `min_fraction`, or `throttle` if that is more. It is zero if `min_fraction` is.
    pub fn governed_throttle(&self, min_fraction: f64, throttle: f64, world: &World) -> f64 {
        let shortfall = min_fraction.max(throttle) - world[self.shaft].speed / (self.spec.limit_rpm * RPM);
        if min_fraction > 0.0 { ramp(shortfall, -GOVERNOR_BAND, GOVERNOR_BAND) } else { 0.0 }
    }

    /// The drive torque is at most `torque_fraction` of that available.
    pub fn update(&mut self, throttle: f64, torque_fraction: f64, world: &mut World) {
        let (spec, speed) = (&self.spec, world[self.shaft].speed);
        self.torque = self.drive_torque(throttle, speed).min(torque_fraction * spec.available_torque(speed));
        world[self.shaft].torque += self.torque;
        world[self.generator].max_torque = spec.regenerative_torque(throttle, speed);
    }

    /// Adds the electrical power of the torques that `update` has set.
    pub fn add_power_demand(&self, demand: &mut PowerDemand, world: &World) {
        let speed = world[self.shaft].speed;
        demand.drive += self.spec.electrical(self.torque * speed).max(0.0);
        demand.regeneration -= self.spec.electrical(-world[self.generator].max_torque * speed.abs());
        demand.reserved += self.spec.electrical(self.extra_work / world.dt()).max(0.0);
    }

    /// Scales the torques that `update` has set.
    pub fn derate(&mut self, derating: &Derating, world: &mut World) {
        world[self.shaft].torque -= self.torque * (1.0 - derating.drive);
        self.torque *= derating.drive;
        world[self.generator].max_torque *= derating.regeneration;
    }

    /// Updates the battery's energy, and returns the net work at the shaft in the last step, J.
    pub fn after_solve(&mut self, world: &World) -> f64 {
        let work =
            self.torque * world[self.shaft].speed * world.dt() - world.dissipated_energy(self.generator);
        self.battery_energy += self.spec.electrical(work + self.extra_work);
        work
    }
}
