//! The tables of a vehicle file that drive it, taken together: the paths from its power sources to its wheels,
//! and the rules between those tables.

use super::VehicleSpec;
use super::powertrain::{
    AxleDrive, DrivePath, DriveUnitSpec, Output, PropulsionSpec, SkidLayout, SourceSpec, WheelIndex,
};
use super::tracked::{TrackMotor, TracksSpec};
use super::wheeled::{AxleSpec, Steering, rolling_radius};
use crate::files::{Check, Validate};

const MAX_DRIVE_UNITS: usize = 64;

impl VehicleSpec {
    pub(super) fn propulsion(&self) -> PropulsionSpec<'_> {
        PropulsionSpec {
            paths: self.drive_paths(),
            battery: self.battery,
            torque_vectoring: self.torque_vectoring,
            skid_layout: self.skid_layout(),
            mass: self.figures().mass,
            drag_area: self.chassis.drag_area,
            wheelbase: Steering::new(&self.wheeled().steering, &self.axle).ackermann.wheelbase,
        }
    }

    /// The `[engine]` or `[motor]`, with its clutch or converter. Two track motors count as one with the torque and
    /// power of both. They add their rotors' inertia to their sprockets, so that one has none of its own.
    pub(super) fn own_source(&self) -> SourceSpec<'_> {
        SourceSpec {
            engine: self.engine.as_ref(),
            motor: self.motor.map(|motor| if self.track_motor().is_some() { motor.pair() } else { motor }),
            clutch: self.clutch.as_ref(),
            converter: self.converter.as_ref(),
        }
    }

    /// The motor of each track, if each has its own.
    pub(super) fn track_motor(&self) -> Option<TrackMotor> {
        let motor =
            self.motor.filter(|_| self.tracks.as_ref().is_some_and(TracksSpec::has_motor_per_track))?;
        let gearbox = self.gearbox.as_ref()?;
        Some(TrackMotor { motor, ratio: gearbox.ratios.first()? * gearbox.final_drive })
    }

    /// Each wheel of the driven axles, with its distance to the left of the centre line, m.
    fn driven_wheels(&self) -> Vec<(WheelIndex, f64)> {
        let driven = self.axle.iter().enumerate().filter(|(_, axle)| axle.driven);
        let wheels = |(index, axle): (usize, &AxleSpec)| {
            axle.wheel_offsets().enumerate().map(move |(side, y)| ((index, side), y))
        };
        driven.flat_map(wheels).collect()
    }

    /// Every path from power sources to wheels: the `[gearbox]` first, and wheel motors last. A valid vehicle has
    /// at least one, and its instruments show the first.
    pub(super) fn drive_paths(&self) -> Vec<DrivePath<'_>> {
        let own = Some(self.own_source()).filter(|source| !source.is_absent());
        let main = self.gearbox.clone().map(|gearbox| DrivePath {
            sources: own
                .into_iter()
                .chain(self.drive_unit.iter().filter_map(DriveUnitSpec::source_at_gearbox))
                .collect(),
            gearbox,
            output: Output::Main,
            is_wheel_motor: false,
            is_in_hub: false,
        });
        let wheels = self.driven_wheels();
        let mut paths: Vec<_> =
            main.into_iter().chain(self.drive_unit.iter().flat_map(|unit| unit.paths(&wheels))).collect();
        paths.sort_by_key(|path| path.is_wheel_motor);
        paths
    }

    /// The first source of the first of `drive_paths`, which the instruments show. The driver model asks for it in
    /// every step, so it does not allocate.
    pub(super) fn first_source(&self) -> SourceSpec<'_> {
        let units = || self.drive_unit.iter();
        let own = Some(self.own_source()).filter(|source| !source.is_absent());
        own.or_else(|| units().find_map(DriveUnitSpec::source_at_gearbox))
            .or_else(|| units().min_by_key(|unit| unit.is_wheel_motor()).map(DriveUnitSpec::source))
            .expect("a validated vehicle has a source")
    }

    pub fn forward_gears(&self) -> usize {
        self.drive_paths()[0].gearbox.ratios.len()
    }

    /// Whether the `[gearbox]` drives this axle.
    fn is_on_gearbox(&self, axle: usize) -> bool {
        self.axle[axle].driven && AxleDrive::of(axle, &self.drive_unit).has_gearbox
    }

    /// Mean loaded radius of the tyres at which `path` ends, or the effective radius of the sprockets, m.
    pub(super) fn rolling_radius(&self, path: &DrivePath) -> f64 {
        if let Some(tracks) = &self.tracks {
            return tracks.rolling_radius();
        }
        let is_on_path = |axle: usize| match &path.output {
            Output::Main => self.is_on_gearbox(axle),
            Output::Axle(own) => axle == *own,
            Output::Wheels(wheels) => wheels.iter().any(|wheel| wheel.0 == axle),
        };
        let radius = |(axle, load): (usize, f64)| {
            let (tyre, load) = self.axle[axle].tyre_and_static_load(load, 1.0);
            rolling_radius(&tyre, load)
        };
        let loads = self.static_loads().into_iter().enumerate();
        let radii: Vec<f64> = loads.filter(|&(axle, _)| is_on_path(axle)).map(radius).collect();
        radii.iter().sum::<f64>() / radii.len() as f64
    }

    /// Whether a wheel on each side of the vehicle is among `wheels`.
    fn spans_both_sides(&self, wheels: &[WheelIndex]) -> bool {
        let has_side = |side: f64| {
            self.driven_wheels().iter().any(|(wheel, y)| y * side > 0.0 && wheels.contains(wheel))
        };
        has_side(1.0) && has_side(-1.0)
    }

    /// The wheels that have a wheel motor. One that has two is listed twice.
    fn motor_wheels(&self) -> Vec<WheelIndex> {
        let outputs =
            self.drive_paths().into_iter().filter(|path| path.is_wheel_motor).map(|path| path.output);
        outputs
            .flat_map(|output| if let Output::Wheels(wheels) = output { wheels } else { Vec::new() })
            .collect()
    }

    /// Whether the vehicle has wheels, and steers by driving its two sides at different speeds.
    pub(super) fn is_skid_steered(&self) -> bool {
        let wheels: Vec<_> = self.driven_wheels().into_iter().map(|(wheel, _)| wheel).collect();
        !self.axle.iter().any(|axle| axle.steered) && self.spans_both_sides(&wheels)
    }

    pub(super) fn skid_layout(&self) -> Option<SkidLayout> {
        self.is_skid_steered().then(|| {
            let motor_speed = self.spans_both_sides(&self.motor_wheels()).then(|| {
                let motors = self.drive_paths().into_iter().filter(|path| path.is_wheel_motor);
                motors
                    .map(|path| path.limit_speed(1.0, self.rolling_radius(&path)))
                    .fold(f64::INFINITY, f64::min)
            });
            SkidLayout::new(self.skid_steering.unwrap_or_default(), &self.footprint(), motor_speed)
        })
    }

    /// Checks each source, gearbox and battery by itself.
    pub(super) fn validate_sources(&self, check: &mut Check) {
        let own = SourceSpec { motor: self.motor, ..self.own_source() };
        if !own.is_absent() || self.drive_unit.is_empty() {
            own.validate(check);
        }
        check.table("gearbox", &self.gearbox);
        let cause = format!("a vehicle has at most {MAX_DRIVE_UNITS} drive units");
        check.require("drive_unit", self.drive_unit.len() <= MAX_DRIVE_UNITS, cause);
        check.tables("drive_unit", &self.drive_unit);
        let needs_gearbox = !own.is_absent() || self.drive_unit.iter().any(DriveUnitSpec::is_at_gearbox);
        let cause = "an [engine], a [motor] or a drive unit at the gearbox needs a [gearbox]";
        check.require("gearbox", self.gearbox.is_some() || !needs_gearbox, cause);
        let cause = "the [gearbox] needs an [engine], a [motor] or a drive unit with `at = \"gearbox\"`";
        check.require("gearbox", self.gearbox.is_none() || needs_gearbox, cause);
        check.table("battery", &self.battery);
        let has_motor =
            self.motor.is_some() || self.drive_unit.iter().any(|unit| unit.source().motor.is_some());
        check.require("battery", self.battery.is_none() || has_motor, "a [battery] needs a motor");
        check.table("torque_vectoring", &self.torque_vectoring);
        check.table("skid_steering", &self.skid_steering);

        let Some(tracks) = &self.tracks else { return };
        for (index, unit) in self.drive_unit.iter().enumerate() {
            let cause =
                "on tracks a drive unit is at the `gearbox`, and the steering is not `motor-per-track`";
            check.require(
                &format!("drive_unit.{index}.at"),
                unit.is_at_gearbox() && !tracks.has_motor_per_track(),
                cause,
            );
        }
        if let Some(gearbox) = self.gearbox.as_ref().filter(|_| tracks.has_motor_per_track()) {
            let cause = "`motor-per-track` steering needs a [motor], not an [engine]";
            check.require("tracks.steering.kind", self.motor.is_some(), cause);
            let is_single_speed = gearbox.ratios == [gearbox.reverse] && gearbox.low_range.is_none();
            let cause =
                "with a motor for each track, give one ratio, the same for `reverse`, and no `low_range`";
            check.require("gearbox.ratios", is_single_speed, cause);
        }
    }

    /// Checks the sources against the axles. Every table must have passed its own validation.
    pub(super) fn validate_driven_axles(&self, check: &mut Check) {
        let wheels = self.driven_wheels();
        for (index, unit) in self.drive_unit.iter().enumerate() {
            check.in_table(&format!("drive_unit.{index}"), |check| unit.validate_wheels(&wheels, check));
        }
        let geared: Vec<usize> = (0..self.axle.len()).filter(|&axle| self.is_on_gearbox(axle)).collect();
        if let Some(axle) = geared.first() {
            let cause =
                format!("axle {axle} needs a [gearbox], or a drive unit of its own that is not `parallel`");
            check.require(&format!("axle.{axle}.driven"), self.gearbox.is_some(), cause);
        } else {
            let cause = "every driven axle has a drive unit of its own, so the [gearbox] drives none; \
                         name a unit's `axles`, or make it `parallel`";
            check.require("gearbox", self.gearbox.is_none(), cause);
        }
        for (index, axle) in self.axle.iter().enumerate() {
            let is_split = geared.contains(&index) && geared.last() != Some(&index);
            let cause = "a `centre_differential` lies between two axles that the [gearbox] drives";
            check.require(
                &format!("axle.{index}.centre_differential"),
                axle.centre_differential.is_none() || is_split,
                cause,
            );
            let is_used =
                axle.differential.is_none() || AxleDrive::of(index, &self.drive_unit).has_differential;
            let cause = "this axle's wheels have their own drive units, so it has no `differential`";
            check.require(&format!("axle.{index}.differential"), is_used, cause);
        }
        let motor_wheels = self.motor_wheels();
        for (count, wheel) in motor_wheels.iter().enumerate() {
            let cause = format!(
                "a wheel of axle {} has two wheel motors; check each unit's `axles` and `side`",
                wheel.0
            );
            check.require("drive_unit", !motor_wheels[..count].contains(wheel), cause);
        }
        let can_vector = !self.is_skid_steered() && self.spans_both_sides(&motor_wheels);
        let cause = "[torque_vectoring] needs a steered axle, and wheel motors on both sides";
        check.require("torque_vectoring", self.torque_vectoring.is_none() || can_vector, cause);
        let cause = "[skid_steering] is for a vehicle with driven wheels on both sides and no steered axle";
        check.require("skid_steering", self.skid_steering.is_none() || self.is_skid_steered(), cause);
    }
}
