//! Axis calibration: maps the raw readings of a rig or a calibrated device to driver controls.

use serde::{Deserialize, Serialize};

use crate::files::{Check, Range, Validate, unknown};
use crate::math::ramp;
use crate::vehicle::{CONTROLS, DriverInput};

/// The names of a tank's twin steering levers, which an axis may drive besides the `CONTROLS`.
const LEVERS: [&str; 2] = ["left_lever", "right_lever"];
/// The allowed range of the raw readings in a calibration.
const RAW_RANGE: Range = Range(-1e10, 1e10);

/// The calibration of one axis. `full` may lie on either side of `rest`, so an axis can be inverted, and two
/// pedals can share one source.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct AxisSpec {
    /// The control that the axis drives: an analogue column of an input script, `left_lever` or
    /// `right_lever`.
    pub control: String,
    /// Where the reading comes from: a rig's CSV column, counted from 0, or a device's evdev axis code.
    pub source: u16,
    /// The raw reading at which the control is 0.
    pub rest: f64,
    /// The raw reading at which the control is 1.
    pub full: f64,
    /// The raw reading at which the control is -1. By default it is as far from `rest` as `full` is.
    pub opposite: Option<f64>,
    /// The fraction of the travel, from `rest`, that has no effect.
    #[serde(default)]
    pub dead_zone: f64,
    /// The exponent of the response curve. The default, 1, is linear; above 1 the control is gentler near
    /// rest.
    pub curve: Option<f64>,
}

impl Validate for AxisSpec {
    fn validate(&self, check: &mut Check) {
        let names: Vec<String> =
            CONTROLS.iter().map(|control| control.name).chain(LEVERS).map(String::from).collect();
        check.require("control", names.contains(&self.control), unknown("control", &self.control, &names));
        check.all_within(&[("rest", self.rest), ("full", self.full)], RAW_RANGE);
        check.require("full", self.full != self.rest, "`full` must differ from `rest`");
        check.within_if_given("opposite", self.opposite, RAW_RANGE);
        let straddles_rest =
            self.opposite.is_none_or(|raw| (raw - self.rest) * (self.full - self.rest) < 0.0);
        check.require("opposite", straddles_rest, "`rest` must lie between `opposite` and `full`");
        check.within("dead_zone", self.dead_zone, Range(0.0, 0.9));
        check.within_if_given("curve", self.curve, Range(0.1, 10.0));
    }
}

/// Converts raw readings to a driver input. `reading` gives a source's raw value, or `None` if it has none
/// yet, in which case the axis counts as released.
///
/// Axes that drive the same control add up. Pulling one tank lever steers to its side, and pulling both
/// brakes.
pub fn read_axes(axes: &[AxisSpec], reading: impl Fn(u16) -> Option<f64>) -> DriverInput {
    let level = |name: &str| -> f64 {
        axes.iter()
            .filter(|axis| axis.control == name)
            .filter_map(|axis| Some(axis.level(reading(axis.source)?)))
            .fold(0.0, |sum, level| sum + level)
    };
    let (mut input, [left, right]) = (DriverInput::default(), LEVERS.map(|name| level(name).max(0.0)));
    CONTROLS.iter().for_each(|control| *(control.field)(&mut input) = level(control.name));
    input
        .combined_with(DriverInput {
            steering: left - right,
            brake: left.min(right),
            ..DriverInput::default()
        })
        .clamped()
}

/// The first axis that drives the steering, if there is one.
pub fn steering_axis(axes: &[AxisSpec]) -> Option<&AxisSpec> {
    axes.iter().find(|axis| axis.control == "steering")
}

impl AxisSpec {
    /// Normalises a raw reading: 0 at `rest`, 1 at `full`, -1 at `opposite`. No dead zone, curve or clamp
    /// applies.
    pub fn position(&self, raw: f64) -> f64 {
        debug_assert!(self.full != self.rest, "a validated axis has a non-zero travel");
        let fraction = (raw - self.rest) / (self.full - self.rest);
        self.opposite
            .filter(|_| fraction < 0.0)
            .map_or(fraction, |opposite| (self.rest - raw) / (opposite - self.rest))
    }

    /// The control's value for a raw reading, from -1 to 1, after the dead zone and the response curve.
    fn level(&self, raw: f64) -> f64 {
        let fraction = self.position(raw);
        let magnitude = ramp(fraction.abs(), self.dead_zone, 1.0);
        libm::pow(magnitude, self.curve.unwrap_or(1.0)).copysign(fraction)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_source_can_drive_two_pedals_or_an_asymmetric_steering_axis() {
        let axis = |control: &str, full| AxisSpec {
            control: control.into(),
            rest: 400.0,
            full,
            ..AxisSpec::default()
        };
        let wheel =
            AxisSpec { opposite: Some(1000.0), dead_zone: 0.2, curve: Some(2.0), ..axis("steering", 0.0) };
        let read = |raw| {
            let input =
                read_axes(&[axis("throttle", 0.0), axis("brake", 800.0), wheel.clone()], |_| Some(raw));
            [input.throttle, input.brake, input.steering].map(|value| (value * 1e6).round() / 1e6)
        };
        let expected = [[1.0, 0.0, 1.0], [0.6, 0.0, 0.25], [0.1, 0.0, 0.0], [0.0, 0.9, -0.25]];
        assert_eq!([-50.0, 160.0, 360.0, 760.0].map(read), expected);

        let levers = read_axes(&[axis("left_lever", 0.0), axis("right_lever", 200.0)], |_| Some(300.0));
        assert_eq!((levers.steering, levers.brake), (-0.25, 0.25));
    }
}
