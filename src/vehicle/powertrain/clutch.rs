//! A dry clutch, either manual or automated. A manual clutch follows the pedal alone, and can stall the
//! engine. An automated clutch handles launches and shifts and prevents stalling; the pedal can still open
//! it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::engine::{ENGINE_RPM, EngineSpec};
use crate::files::{Check, POSITIVE, Validate};
use crate::math::{lerp, ramp};
use crate::physics::dynamics::{Coupling, Shaft};
use crate::physics::{Id, World};
use crate::vehicle::DriverInput;

/// Speed at which an automated clutch starts to engage, as a multiple of the idle speed.
const BITE_IDLE_RATIO: f64 = 1.1;
/// Gearbox input speed that keeps an automated clutch fully engaged, as a multiple of the idle speed.
const ENGAGED_IDLE_RATIO: f64 = 2.0;
/// Speed difference above which the clutch counts as slipping.
const SLIP_THRESHOLD_RPM: f64 = 50.0;
/// Fraction of its torque with which a slipping clutch engages at closed throttle.
const COASTING_ENGAGEMENT: f64 = 0.25;

/// The `[clutch]` table.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ClutchSpec {
    /// Torque capacity when fully engaged.
    #[schemars(extend("x-unit" = "N·m"))]
    pub max_torque: f64,
    /// Automates the clutch. When pulling away, it is fully engaged at this engine speed.
    #[schemars(extend("x-unit" = "rpm", "x-default" = "none: a manual clutch"))]
    pub launch_rpm: Option<f64>,
}

impl Validate for ClutchSpec {
    fn validate(&self, check: &mut Check) {
        check.within("max_torque", self.max_torque, POSITIVE);
        check.within_if_given("launch_rpm", self.launch_rpm, ENGINE_RPM);
    }
}

/// A torque-limited coupling between the flywheel and the gearbox's input shaft.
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

    /// Sets the clutch's torque capacity for this step. In a launch the servo scales it by `traction_factor`: the
    /// throttle alone would act only through the engine's speed, too late to hold a wheel's slip.
    pub fn update(
        &self,
        input: &DriverInput,
        traction_factor: f64,
        [engine_rpm, gearbox_rpm]: [f64; 2],
        gear: i32,
        is_shifting: bool,
        world: &mut World,
    ) {
        let Some(launch_rpm) = self.spec.launch_rpm else {
            world[self.plates].max_torque = self.spec.max_torque * (1.0 - input.clutch);
            return;
        };
        let launch_engagement = ramp(engine_rpm, BITE_IDLE_RATIO * self.idle_rpm, launch_rpm);
        let launch_engagement = launch_engagement * launch_engagement;
        let rolling_engagement = launch_engagement.max(ramp(
            gearbox_rpm,
            BITE_IDLE_RATIO * self.idle_rpm,
            ENGAGED_IDLE_RATIO * self.idle_rpm,
        ));
        let slip_rpm = engine_rpm - gearbox_rpm;
        let engagement = if is_shifting {
            0.0
        } else if gear.abs() == 1 && slip_rpm > SLIP_THRESHOLD_RPM {
            launch_engagement * traction_factor
        } else if slip_rpm.abs() > SLIP_THRESHOLD_RPM {
            rolling_engagement * lerp(COASTING_ENGAGEMENT, 1.0, input.throttle)
        } else {
            rolling_engagement
        };
        world[self.plates].max_torque = self.spec.max_torque * engagement * (1.0 - input.clutch);
    }
}
