//! An electric motor: constant torque up to its base speed, then constant power. It brakes as a generator.

use schemars::JsonSchema;
use serde::Deserialize;

use super::engine::{ENGINE_RPM, limiter};
use crate::files::{Check, FRACTION, POSITIVE, Range, Validate};
use crate::math::{RPM, ramp};
use crate::physics::dynamics::{Coupling, Shaft};
use crate::physics::{Id, World, save_state};

/// The first part of the pedal's travel eases the regeneration, and the rest drives.
const COASTING_PEDAL: f64 = 0.1;
/// Regeneration fades out below this share of the limit, where a generator has too little voltage.
const FADING: f64 = 0.03;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct MotorSpec {
    /// Up to its base speed.
    #[schemars(extend("x-unit" = "N·m"))]
    pub max_torque: f64,
    /// Above that.
    #[schemars(extend("x-unit" = "W"))]
    pub max_power: f64,
    /// Its torque fades out just below this.
    #[schemars(extend("x-unit" = "rpm"))]
    pub limit_rpm: f64,
    /// Of the rotor.
    #[schemars(extend("x-unit" = "kg·m²"))]
    pub inertia: f64,
    /// The share of its torque with which it brakes when the pedal is released.
    #[serde(default)]
    regeneration: f64,
    /// Between the battery and the shaft, either way.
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
        check.if_given("efficiency", self.efficiency, Range(0.1, 1.0));
    }
}

#[derive(Clone)]
pub struct Motor {
    pub spec: MotorSpec,
    pub shaft: Id<Shaft>,
    pub generator: Id<Coupling>,
    pub drive: f64,
    /// Drawn so far, less what has gone back, J.
    pub battery_energy: f64,
}

save_state!(Motor { drive, battery_energy; skip: spec, shaft, generator });

impl Motor {
    pub fn build(spec: &MotorSpec, shaft: Id<Shaft>, world: &mut World) -> Self {
        Self {
            spec: *spec,
            shaft,
            generator: world.add(Coupling::new(vec![(shaft, 1.0)])),
            drive: 0.0,
            battery_energy: 0.0,
        }
    }

    fn coasting_pedal(&self) -> f64 {
        if self.spec.regeneration > 0.0 { COASTING_PEDAL } else { 1e-9 }
    }

    /// The torque with which it drives at a shaft speed in rad/s, N·m.
    pub fn drive_torque(&self, throttle: f64, speed: f64) -> f64 {
        let most = self.spec.max_torque.min(self.spec.max_power / speed.abs());
        most * ramp(throttle, self.coasting_pedal(), 1.0) * limiter(speed / RPM, self.spec.limit_rpm)
    }

    pub fn update(&mut self, throttle: f64, world: &mut World) {
        let (spec, speed) = (&self.spec, world[self.shaft].speed);
        let most = spec.max_torque.min(spec.max_power / speed.abs());
        let coasting = self.coasting_pedal();
        self.drive = self.drive_torque(throttle, speed);
        world[self.shaft].torque += self.drive;
        let fading = ramp(speed.abs() / RPM, 0.0, FADING * spec.limit_rpm);
        world[self.generator].max_torque =
            most * spec.regeneration * (1.0 - ramp(throttle, 0.0, coasting)) * fading;
    }

    /// Returns the shaft's work in the last step, J.
    pub fn after_solve(&mut self, world: &World) -> f64 {
        let work = self.drive * world[self.shaft].speed * world.dt() - world.heat_of(self.generator);
        let efficiency = self.spec.efficiency.unwrap_or(0.9);
        self.battery_energy += if work > 0.0 { work / efficiency } else { work * efficiency };
        work
    }
}
