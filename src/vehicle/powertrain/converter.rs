//! A torque converter. With speed ratio s, the pump takes `capacity · ω² · (1 - s⁸)`: nearly
//! level up to s = 0.7 and zero at 1, as measured capacity curves are. The stator's reaction adds
//! to the turbine's torque below the coupling point.

use serde::Deserialize;

use super::engine::{ENGINE_RPM, EngineSpec};
use crate::files::{Check, Range, Validate};
use crate::math::{RPM, lerp, ramp};
use crate::physics::dynamics::{Coupling, Shaft};
use crate::physics::{Id, World};

/// The speed ratio at which torque multiplication ends.
const COUPLING_POINT: f64 = 0.85;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ConverterSpec {
    /// Where full throttle holds the engine while the turbine stands still.
    pub stall_rpm: f64,
    /// Turbine torque over pump torque at stall. Above 3 this model would make energy.
    pub stall_ratio: f64,
}

impl Validate for ConverterSpec {
    fn validate(&self, check: &mut Check) {
        check.within("stall_rpm", self.stall_rpm, ENGINE_RPM);
        check.within("stall_ratio", self.stall_ratio, Range(1.0, 3.0));
    }
}

#[derive(Clone)]
pub struct Converter {
    /// Pump torque over the square of its speed, N·m·s².
    capacity: f64,
    stall_ratio: f64,
    fluid: Id<Coupling>,
}

impl Converter {
    pub fn new(spec: &ConverterSpec, engine: &EngineSpec, fluid: Id<Coupling>) -> Self {
        let stall_speed = spec.stall_rpm * RPM;
        Self {
            capacity: engine.torque.at(spec.stall_rpm) / (stall_speed * stall_speed),
            stall_ratio: spec.stall_ratio,
            fluid,
        }
    }

    pub fn update(&self, [pump_rpm, turbine_rpm]: [f64; 2], turbine: Id<Shaft>, world: &mut World) {
        // On the overrun the turbine is the faster wheel, and pumps.
        let (fast, slow) = if pump_rpm.abs() >= turbine_rpm.abs() {
            (pump_rpm, turbine_rpm)
        } else {
            (turbine_rpm, pump_rpm)
        };
        let s = if fast == 0.0 { 0.0 } else { slow / fast };
        // The torque over the slip, so that the solver can treat the fluid as an implicit damper.
        let shape = if s < 0.0 { 1.0 / (1.0 - s) } else { (1.0 + s) * (1.0 + s * s) * (1.0 + s * s * s * s) };
        let damping = self.capacity * fast.abs() * RPM * shape;
        let fluid = &mut world[self.fluid];
        (fluid.max_torque, fluid.fluidity) =
            if damping > 0.0 { (f64::INFINITY, 1.0 / damping) } else { (0.0, 0.0) };

        let pump_torque = -fluid.torque;
        if fast == pump_rpm && pump_torque > 0.0 {
            world[turbine].torque +=
                pump_torque * lerp(self.stall_ratio - 1.0, 0.0, ramp(s, 0.0, COUPLING_POINT));
        }
    }
}
