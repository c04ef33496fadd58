//! A combustion engine: a torque curve, friction, an idle governor and a limiter.

use serde::Deserialize;

use crate::files::{Check, NOT_NEGATIVE, POSITIVE, Range, Validate};
use crate::math::{Curve, RPM, lerp, ramp};
use crate::physics::dynamics::{Coupling, Shaft};
use crate::physics::{Id, World};

pub const ENGINE_RPM: Range = Range(10.0, 100_000.0);
/// Fuel fades out over this fraction of the limit, just below it.
const LIMITER_BAND: f64 = 0.015;
/// The governor gives full fuel when the engine is this fraction below its target.
const GOVERNOR_DROOP: f64 = 0.25;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct EngineSpec {
    /// `[rpm, N·m]` at full throttle.
    pub torque: Curve,
    /// `[rpm, N·m]` of drag with the throttle shut.
    pub braking: Curve,
    /// With the flywheel, kg·m².
    pub inertia: f64,
    pub idle_rpm: f64,
    /// No fuel is given at or above this speed.
    pub limit_rpm: f64,
}

impl Validate for EngineSpec {
    fn validate(&self, check: &mut Check) {
        check.curve("torque", &self.torque, "engine speeds", NOT_NEGATIVE);
        check.curve("braking", &self.braking, "engine speeds", NOT_NEGATIVE);
        check.within("inertia", self.inertia, POSITIVE);
        check.within("idle_rpm", self.idle_rpm, ENGINE_RPM);
        check.within("limit_rpm", self.limit_rpm, ENGINE_RPM);
        check.require("limit_rpm", self.limit_rpm > self.idle_rpm, "`limit_rpm` must be above `idle_rpm`");
        check.require("torque", self.torque.at(self.idle_rpm) > 0.0, "the engine needs torque at `idle_rpm`");
    }
}

#[derive(Clone)]
pub struct Engine {
    pub spec: EngineSpec,
    pub shaft: Id<Shaft>,
    friction: Id<Coupling>,
}

impl Engine {
    pub fn build(spec: &EngineSpec, world: &mut World) -> Self {
        let shaft = world
            .system
            .shafts
            .add(Shaft { speed: spec.idle_rpm * RPM, ..Shaft::new("engine", spec.inertia) });
        Self {
            spec: spec.clone(),
            shaft,
            friction: world.system.couplings.add(Coupling::new(vec![(shaft, 1.0)])),
        }
    }

    /// During a shift the governor, not the pedal, takes the engine to `shift_target_rpm`.
    pub fn update(&self, throttle: f64, least_revs: f64, shift_target_rpm: Option<f64>, world: &mut World) {
        let (spec, rpm) = (&self.spec, world[self.shaft].speed / RPM);
        let braking = spec.braking.at(rpm);
        let gross = spec.torque.at(rpm) + braking;
        let (pedal, target) = shift_target_rpm
            .map_or((throttle, lerp(spec.idle_rpm, spec.limit_rpm, least_revs)), |target| {
                (0.0, target.max(spec.idle_rpm))
            });
        let governed = braking + gross * (1.0 - rpm / target) / GOVERNOR_DROOP;
        let limiter = 1.0 - ramp(rpm, spec.limit_rpm * (1.0 - LIMITER_BAND), spec.limit_rpm);
        world[self.shaft].torque += governed.max(pedal * gross).min(gross * limiter);
        world[self.friction].max_torque = braking;
    }
}
