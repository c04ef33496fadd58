//! A combustion engine: a torque curve, friction, an idle governor, a limiter and a starter.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{Check, NOT_NEGATIVE, POSITIVE, Range, Validate};
use crate::math::{Curve, RPM, lerp, ramp};
use crate::physics::dynamics::{Coupling, Shaft};
use crate::physics::{Id, World, save_state};

pub const ENGINE_RPM: Range = Range(10.0, 100_000.0);
/// Fuel fades out over this fraction of the limit, just below it.
const LIMITER_BAND: f64 = 0.015;
/// The governor gives full fuel when the engine is this fraction below its target.
const GOVERNOR_DROOP: f64 = 0.25;
/// It stops firing below this share of its idle speed.
const STALL: f64 = 0.5;

/// The share of the fuel that the limiter leaves.
pub fn limiter(rpm: f64, limit_rpm: f64) -> f64 {
    1.0 - ramp(rpm, limit_rpm * (1.0 - LIMITER_BAND), limit_rpm)
}

#[derive(Clone, Copy)]
pub struct Demand {
    pub throttle: f64,
    /// It runs at least this share of the way from idle to its limit.
    pub min_revs: f64,
    /// During a shift the governor, not the pedal, takes the engine here.
    pub shift_target_rpm: Option<f64>,
    /// If not, the starter keeps it going.
    pub may_stall: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct EngineSpec {
    /// Points at full throttle, by rising speed.
    #[schemars(extend("x-unit" = ["rpm", "N·m"]))]
    pub torque: Curve,
    /// Points of the drag with the throttle shut.
    #[schemars(extend("x-unit" = ["rpm", "N·m"]))]
    pub braking: Curve,
    /// With the flywheel.
    #[schemars(extend("x-unit" = "kg·m²"))]
    pub inertia: f64,
    /// A governor holds it.
    #[schemars(extend("x-unit" = "rpm"))]
    pub idle_rpm: f64,
    /// Fuel fades out over the last 1.5% below this.
    #[schemars(extend("x-unit" = "rpm"))]
    pub limit_rpm: f64,
    /// Only for its sound.
    #[schemars(extend("x-default" = "4"))]
    pub cylinders: Option<u32>,
}

impl Validate for EngineSpec {
    fn validate(&self, check: &mut Check) {
        check.if_given("cylinders", self.cylinders.map(f64::from), Range(1.0, 24.0));
        check.curve("torque", &self.torque, "engine speeds", NOT_NEGATIVE);
        check.curve("braking", &self.braking, "engine speeds", NOT_NEGATIVE);
        check.within("inertia", self.inertia, POSITIVE);
        check.within("idle_rpm", self.idle_rpm, ENGINE_RPM);
        check.within("limit_rpm", self.limit_rpm, ENGINE_RPM);
        check.require("limit_rpm", self.limit_rpm > self.idle_rpm, "`limit_rpm` must be above `idle_rpm`");
        check.require("torque", self.torque.at(self.idle_rpm) > 0.0, "the engine needs torque at `idle_rpm`");
    }
}

impl EngineSpec {
    /// The torque at the flywheel at a steady speed and throttle, N·m.
    pub fn steady_torque(&self, throttle: f64, rpm: f64) -> f64 {
        let braking = self.braking.at(rpm);
        let governed = (braking / (self.torque.at(rpm) + braking)
            + (1.0 - rpm / self.idle_rpm) / GOVERNOR_DROOP)
            .max(throttle);
        (self.torque.at(rpm) + braking) * governed.min(limiter(rpm, self.limit_rpm)) - braking
    }
}

#[derive(Clone)]
pub struct Engine {
    pub spec: EngineSpec,
    pub shaft: Id<Shaft>,
    pub friction: Id<Coupling>,
    /// Of the combustion in this step, N·m.
    pub torque: f64,
}

save_state!(Engine { torque; skip: spec, shaft, friction });

impl Engine {
    pub fn build(spec: &EngineSpec, world: &mut World) -> Self {
        let shaft = world.add(Shaft { speed: spec.idle_rpm * RPM, ..Shaft::new("engine", spec.inertia) });
        Self {
            spec: spec.clone(),
            shaft,
            torque: 0.0,
            friction: world.add(Coupling::new(vec![(shaft, 1.0)])),
        }
    }

    pub fn update(
        &mut self,
        &Demand { throttle, min_revs, shift_target_rpm, may_stall }: &Demand,
        world: &mut World,
    ) {
        let (spec, rpm) = (&self.spec, world[self.shaft].speed / RPM);
        let braking = spec.braking.at(rpm);
        let gross = spec.torque.at(rpm) + braking;
        let (pedal, target) = shift_target_rpm
            .map_or((throttle, lerp(spec.idle_rpm, spec.limit_rpm, min_revs)), |target| {
                (0.0, target.max(spec.idle_rpm))
            });
        let governed = braking + gross * (1.0 - rpm / target) / GOVERNOR_DROOP;
        let has_stalled = may_stall && rpm < STALL * spec.idle_rpm;
        self.torque = if has_stalled {
            0.0
        } else {
            governed.max(pedal * gross).min(gross * limiter(rpm, spec.limit_rpm))
        };
        world[self.shaft].torque += self.torque;
        world[self.friction].max_torque = braking;
    }

    /// In the last step, less its own friction, J.
    pub fn work(&self, world: &World) -> f64 {
        self.torque * world[self.shaft].speed * world.dt() - world.heat_of(self.friction)
    }
}
