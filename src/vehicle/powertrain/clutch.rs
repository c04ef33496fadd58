//! A dry clutch. Either the pedal alone works it, and can stall the engine, or a servo launches,
//! shifts and keeps the engine running, and the pedal opens it further.

use schemars::JsonSchema;
use serde::Deserialize;

use super::engine::{ENGINE_RPM, EngineSpec};
use crate::files::{Check, POSITIVE, Validate};
use crate::math::{lerp, ramp};
use crate::physics::dynamics::{Coupling, Shaft};
use crate::physics::{Id, World};
use crate::vehicle::DriverInput;

/// As multiples of the idle speed: where the clutch starts to bite, and the gearbox speed from
/// which a rolling vehicle keeps it shut.
const BITE: f64 = 1.1;
const ROLLING: f64 = 2.0;
const SLIPPING_RPM: f64 = 50.0;
/// With the throttle shut, a slipping clutch closes with this share of its torque.
const GENTLE: f64 = 0.25;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ClutchSpec {
    /// Fully shut.
    #[schemars(extend("x-unit" = "N·m"))]
    pub max_torque: f64,
    /// A servo works the clutch, and pulling away has it fully shut at this engine speed.
    #[schemars(extend("x-unit" = "rpm", "x-default" = "the pedal alone works it"))]
    pub launch_rpm: Option<f64>,
}

impl Validate for ClutchSpec {
    fn validate(&self, check: &mut Check) {
        check.within("max_torque", self.max_torque, POSITIVE);
        check.if_given("launch_rpm", self.launch_rpm, ENGINE_RPM);
    }
}

#[derive(Clone)]
pub struct Clutch {
    spec: ClutchSpec,
    idle_rpm: f64,
    pub plates: Id<Coupling>,
}

impl Clutch {
    pub fn build(
        spec: &ClutchSpec,
        engine: &EngineSpec,
        [flywheel, disc]: [Id<Shaft>; 2],
        world: &mut World,
    ) -> Self {
        let plates = world.add(Coupling::new(vec![(flywheel, 1.0), (disc, -1.0)]));
        Self { spec: spec.clone(), idle_rpm: engine.idle_rpm, plates }
    }

    pub fn is_manual(&self) -> bool {
        self.spec.launch_rpm.is_none()
    }

    pub fn update(
        &self,
        input: &DriverInput,
        [engine_rpm, gearbox_rpm]: [f64; 2],
        gear: i32,
        is_shifting: bool,
        world: &mut World,
    ) {
        let Some(launch_rpm) = self.spec.launch_rpm else {
            world[self.plates].max_torque = self.spec.max_torque * (1.0 - input.clutch);
            return;
        };
        let by_engine = ramp(engine_rpm, BITE * self.idle_rpm, launch_rpm);
        let by_engine = by_engine * by_engine;
        let shut = by_engine.max(ramp(gearbox_rpm, BITE * self.idle_rpm, ROLLING * self.idle_rpm));
        let slip_rpm = engine_rpm - gearbox_rpm;
        let engagement = if is_shifting {
            0.0
        } else if gear.abs() == 1 && slip_rpm > SLIPPING_RPM {
            by_engine
        } else if slip_rpm.abs() > SLIPPING_RPM {
            shut * lerp(GENTLE, 1.0, input.throttle)
        } else {
            shut
        };
        world[self.plates].max_torque = self.spec.max_torque * engagement * (1.0 - input.clutch);
    }
}
