//! A dry clutch, worked by a servo that launches, shifts and keeps the engine from stalling.
//! The pedal opens it further.

use serde::Deserialize;

use super::engine::{ENGINE_RPM, EngineSpec};
use crate::files::{Check, POSITIVE, Validate};
use crate::math::{lerp, ramp};
use crate::physics::dynamics::Coupling;
use crate::physics::{Id, World};
use crate::vehicle::DriverInput;

/// As multiples of the idle speed: where the clutch starts to bite, and the gearbox speed from
/// which a rolling vehicle keeps it shut.
const BITE: f64 = 1.1;
const ROLLING: f64 = 2.0;
const SLIPPING_RPM: f64 = 50.0;
/// With the throttle shut, a slipping clutch closes with this share of its torque.
const GENTLE: f64 = 0.25;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ClutchSpec {
    /// Fully shut, N·m.
    pub max_torque: f64,
    /// Pulling away, it is fully shut at this engine speed.
    pub launch_rpm: f64,
}

impl Validate for ClutchSpec {
    fn validate(&self, check: &mut Check) {
        check.within("max_torque", self.max_torque, POSITIVE);
        check.within("launch_rpm", self.launch_rpm, ENGINE_RPM);
    }
}

#[derive(Clone)]
pub struct Clutch {
    spec: ClutchSpec,
    idle_rpm: f64,
    coupling: Id<Coupling>,
}

impl Clutch {
    pub fn new(spec: &ClutchSpec, engine: &EngineSpec, coupling: Id<Coupling>) -> Self {
        Self { spec: spec.clone(), idle_rpm: engine.idle_rpm, coupling }
    }

    pub fn update(
        &self,
        input: &DriverInput,
        [engine_rpm, gearbox_rpm]: [f64; 2],
        gear: i32,
        is_shifting: bool,
        world: &mut World,
    ) {
        let by_engine = ramp(engine_rpm, BITE * self.idle_rpm, self.spec.launch_rpm);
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
        world[self.coupling].max_torque = self.spec.max_torque * engagement * (1.0 - input.clutch);
    }
}
