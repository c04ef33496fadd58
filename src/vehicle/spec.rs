//! The vehicle file. Each part's own table is defined beside the part.

use serde::Deserialize;

use super::chassis::ChassisSpec;
use super::powertrain::{ClutchSpec, ConverterSpec, DifferentialSpec, EngineSpec, GearboxSpec};
use super::wheeled::{self, AxleSpec, SteeringSpec};
use crate::files::{Check, Format, Validate};
use crate::math::Vec2;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VehicleSpec {
    #[serde(default, rename = "format")]
    _format: Format,
    #[serde(default)]
    pub description: String,
    pub(super) chassis: ChassisSpec,
    pub(super) engine: EngineSpec,
    pub(super) clutch: Option<ClutchSpec>,
    pub(super) converter: Option<ConverterSpec>,
    pub(super) gearbox: GearboxSpec,
    #[serde(default)]
    pub(super) differential: DifferentialSpec,
    #[serde(default)]
    pub(super) steering: SteeringSpec,
    pub(super) axle: Vec<AxleSpec>,
}

impl VehicleSpec {
    pub fn forward_gears(&self) -> usize {
        self.gearbox.ratios.len()
    }

    /// Where it touches the ground, from its centre of mass.
    pub fn footprint(&self) -> Vec<Vec2> {
        let [x, y, _] = self.chassis.centre_of_mass;
        let sides =
            |axle: &AxleSpec| [0.5, -0.5].map(|side| Vec2::new(axle.position - x, side * axle.track - y));
        self.axle.iter().flat_map(sides).collect()
    }
}

impl Validate for VehicleSpec {
    fn validate(&self, check: &mut Check) {
        check.table("chassis", &self.chassis);
        check.table("engine", &self.engine);
        let cause = "the engine drives through either a [clutch] or a [converter]: give one of them";
        check.require("converter", self.clutch.is_some() != self.converter.is_some(), cause);
        check.table("clutch", &self.clutch);
        check.table("converter", &self.converter);
        if let Some(clutch) = &self.clutch {
            let cause = "`launch_rpm` must be at least 20% above the engine's `idle_rpm`";
            check.require("clutch.launch_rpm", clutch.launch_rpm >= 1.2 * self.engine.idle_rpm, cause);
        }
        check.table("gearbox", &self.gearbox);
        check.table("differential", &self.differential);
        check.table("steering", &self.steering);
        wheeled::validate_axles(&self.axle, &self.chassis, check);
    }
}
