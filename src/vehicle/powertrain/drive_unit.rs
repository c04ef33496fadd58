//! The `[[drive_unit]]` tables, and the paths from power sources to wheels that they describe.

use schemars::JsonSchema;
use serde::Deserialize;

use super::WheelIndex;
use super::clutch::ClutchSpec;
use super::converter::ConverterSpec;
use super::engine::EngineSpec;
use super::gearbox_spec::{EFFICIENCY_RANGE, GearboxSpec, RATIO_RANGE};
use super::motor::MotorSpec;
use super::source::SourceSpec;
use crate::files::{Check, Validate};
use crate::math::RPM;

const DEFAULT_EFFICIENCY: f64 = 0.97;

/// Where a drive unit delivers its torque.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Mounting {
    Gearbox,
    Axle,
    Side,
    Wheel,
    Hub,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Side {
    Left,
    Right,
}

/// One `[[drive_unit]]` table.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct DriveUnitSpec {
    /// What the unit drives. `gearbox`: the input shaft of the vehicle's gearbox. `axle`: one unit for each axle,
    /// through its differential. `side`: one for each side, whose wheels are chained together. `wheel`: one for each
    /// wheel, mounted on the chassis. `hub`: one for each wheel, mounted on its upright.
    at: Mounting,
    /// The axles that have such a unit, counted from 0 at the front. Each must be `driven`.
    #[schemars(extend("x-default" = "every driven axle"))]
    axles: Option<Vec<usize>>,
    /// Fits a `side`, `wheel` or `hub` unit to this side alone.
    #[schemars(extend("x-default" = "both"))]
    side: Option<Side>,
    /// Whether the vehicle's gearbox drives the unit's axles as well.
    #[serde(default)]
    parallel: bool,
    /// Fixed reduction of a motor: its speed over that of the shaft or wheel that it drives.
    #[schemars(extend("x-default" = "1"))]
    ratio: Option<f64>,
    /// Mechanical efficiency of a motor's fixed reduction to an axle or a wheel.
    #[schemars(extend("x-default" = "0.97"))]
    efficiency: Option<f64>,
    /// The unit's electric motor.
    motor: Option<MotorSpec>,
    /// The unit's combustion engine, in place of a motor. It drives through a clutch or a converter.
    engine: Option<EngineSpec>,
    /// A dry clutch behind the unit's engine.
    clutch: Option<ClutchSpec>,
    /// A torque converter behind the unit's engine.
    converter: Option<ConverterSpec>,
    /// The unit's own gearbox, in place of `ratio`. An engine needs one, unless it is at the vehicle's gearbox.
    gearbox: Option<GearboxSpec>,
}

/// The shafts at which a `DrivePath` ends.
#[derive(Clone, PartialEq)]
pub enum Output {
    /// The centre differentials of a wheeled vehicle, or the steering unit of a tracked one.
    Main,
    /// The differential of this axle.
    Axle(usize),
    /// These wheels, which are chained together if there are several.
    Wheels(Vec<WheelIndex>),
}

/// Power sources on one shaft, and the gearing from there to an output.
#[derive(Clone)]
pub struct DrivePath<'a> {
    pub sources: Vec<SourceSpec<'a>>,
    pub gearbox: GearboxSpec,
    pub output: Output,
    /// Whether this is one motor in permanent mesh with its wheels, which reverses electrically.
    pub is_wheel_motor: bool,
    /// Whether the reaction torque acts on the wheel's hub, and not on the chassis.
    pub is_in_hub: bool,
}

impl DrivePath<'_> {
    /// The sum of the sources' peak torques, N·m.
    pub fn peak_torque(&self) -> f64 {
        self.sources.iter().map(SourceSpec::peak_torque).sum()
    }

    pub fn limit_rpm(&self) -> f64 {
        self.sources[0].limit_rpm()
    }

    /// The road speed at the rev limit in a gear of this `ratio`, on wheels of this `radius`, m/s.
    pub fn limit_speed(&self, ratio: f64, radius: f64) -> f64 {
        self.limit_rpm() * RPM * radius / (ratio * self.gearbox.final_drive)
    }
}

/// What drives one axle whose `driven` is set.
#[derive(Clone, Copy)]
pub struct AxleDrive {
    /// Whether the vehicle's gearbox drives it.
    pub has_gearbox: bool,
    /// Whether any torque reaches its wheels through a differential.
    pub has_differential: bool,
    /// Whether all its torque comes from wheel motors, which control their own slip.
    pub has_only_wheel_motors: bool,
}

impl AxleDrive {
    pub fn of(axle: usize, units: &[DriveUnitSpec]) -> Self {
        let own = || units.iter().filter(move |unit| unit.drives(axle));
        let has_gearbox = own().all(|unit| unit.parallel);
        Self {
            has_gearbox,
            has_differential: has_gearbox || own().any(|unit| unit.at == Mounting::Axle),
            has_only_wheel_motors: !has_gearbox && own().all(DriveUnitSpec::is_wheel_motor),
        }
    }
}

impl DriveUnitSpec {
    pub fn source(&self) -> SourceSpec<'_> {
        SourceSpec {
            engine: self.engine.as_ref(),
            motor: self.motor,
            clutch: self.clutch.as_ref(),
            converter: self.converter.as_ref(),
        }
    }

    pub fn gearbox(&self) -> Option<&GearboxSpec> {
        self.gearbox.as_ref()
    }

    pub fn is_at_gearbox(&self) -> bool {
        self.at == Mounting::Gearbox
    }

    /// The source as the vehicle's gearbox sees it, through its reduction. `None` if the unit is elsewhere.
    pub fn source_at_gearbox(&self) -> Option<SourceSpec<'_>> {
        let motor = self.motor.map(|motor| motor.geared(self.ratio.unwrap_or(1.0)));
        self.is_at_gearbox().then(|| SourceSpec { motor, ..self.source() })
    }

    pub fn is_wheel_motor(&self) -> bool {
        matches!(self.at, Mounting::Side | Mounting::Wheel | Mounting::Hub) && self.gearbox.is_none()
    }

    /// Whether the unit drives `axle`, given that the axle is `driven`.
    fn drives(&self, axle: usize) -> bool {
        !self.is_at_gearbox() && self.axles.as_ref().is_none_or(|axles| axles.contains(&axle))
    }

    /// One path for each copy of the unit. `driven_wheels` lists the wheels of the driven axles, front first, each
    /// with its distance to the left of the centre line.
    pub fn paths(&self, driven_wheels: &[(WheelIndex, f64)]) -> Vec<DrivePath<'_>> {
        let on_side = |side: Option<Side>| {
            let is_on_side =
                move |y: f64| side.is_none_or(|side| if side == Side::Left { y > 0.0 } else { y < 0.0 });
            let wheels =
                driven_wheels.iter().filter(move |&&((axle, _), y)| self.drives(axle) && is_on_side(y));
            wheels.map(|&(wheel, _)| wheel)
        };
        let outputs: Vec<Output> = match self.at {
            Mounting::Gearbox => Vec::new(),
            Mounting::Axle => {
                on_side(None).filter(|&(_, wheel)| wheel == 0).map(|(axle, _)| Output::Axle(axle)).collect()
            }
            Mounting::Side => [Side::Left, Side::Right]
                .into_iter()
                .filter(|&side| self.side.is_none_or(|only| only == side) && on_side(Some(side)).count() > 0)
                .map(|side| Output::Wheels(on_side(Some(side)).collect()))
                .collect(),
            Mounting::Wheel | Mounting::Hub => {
                on_side(self.side).map(|wheel| Output::Wheels(vec![wheel])).collect()
            }
        };
        let reduction = || {
            GearboxSpec::single_speed(
                self.ratio.unwrap_or(1.0),
                self.efficiency.unwrap_or(DEFAULT_EFFICIENCY),
            )
        };
        let path = |output| DrivePath {
            sources: vec![self.source()],
            gearbox: self.gearbox.clone().unwrap_or_else(reduction),
            output,
            is_wheel_motor: self.is_wheel_motor(),
            is_in_hub: self.at == Mounting::Hub,
        };
        outputs.into_iter().map(path).collect()
    }

    /// Checks the unit against the vehicle's driven wheels, which are listed as for `paths`.
    pub fn validate_wheels(&self, driven_wheels: &[(WheelIndex, f64)], check: &mut Check) {
        for (index, &axle) in self.axles.iter().flatten().enumerate() {
            let is_driven = driven_wheels.iter().any(|&((driven, _), _)| driven == axle);
            let cause = format!("there is no axle {axle} with `driven = true`; axles count from 0");
            check.require(&format!("axles.{index}"), is_driven, cause);
        }
        let has_wheels = self.is_at_gearbox() || !self.paths(driven_wheels).is_empty();
        check.require("at", has_wheels, "the vehicle has no driven wheel where this unit is");
    }
}

impl Validate for DriveUnitSpec {
    fn validate(&self, check: &mut Check) {
        self.source().validate(check);
        check.table("gearbox", &self.gearbox);
        check.within_if_given("ratio", self.ratio, RATIO_RANGE);
        check.within_if_given("efficiency", self.efficiency, EFFICIENCY_RANGE);
        for (key, is_given) in [
            ("axles", self.axles.is_some()),
            ("parallel", self.parallel),
            ("efficiency", self.efficiency.is_some()),
            ("gearbox", self.gearbox.is_some()),
        ] {
            let cause = format!("a unit at the vehicle's gearbox has no `{key}`");
            check.require(key, !(is_given && self.is_at_gearbox()), cause);
        }
        for (key, is_given) in [("ratio", self.ratio.is_some()), ("efficiency", self.efficiency.is_some())] {
            let cause = format!("`{key}` is for a motor with no `gearbox` of its own");
            check.require(key, !is_given || (self.motor.is_some() && self.gearbox.is_none()), cause);
        }
        let is_sided = !matches!(self.at, Mounting::Gearbox | Mounting::Axle);
        check.require(
            "side",
            self.side.is_none() || is_sided,
            "only a `side`, `wheel` or `hub` unit has a `side`",
        );
        let cause = "a `hub` unit is a motor with a fixed `ratio`; mount anything else at the `wheel`";
        check.require(
            "at",
            self.at != Mounting::Hub || (self.motor.is_some() && self.gearbox.is_none()),
            cause,
        );
        let has_gears = self.engine.is_none() || self.is_at_gearbox() || self.gearbox.is_some();
        check.require("engine", has_gears, "an engine at an axle or a wheel needs a `gearbox` of its own");
    }
}
