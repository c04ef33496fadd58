//! From a raw reading to a control.

use serde::{Deserialize, Serialize};

use crate::files::{Check, Range, Validate, unknown};
use crate::math::ramp;
use crate::vehicle::{CONTROLS, DriverInput};

const LEVERS: [&str; 2] = ["left_lever", "right_lever"];
const RAW: Range = Range(-1e10, 1e10);

/// `full` may lie on either side of `rest`, which inverts an axis, or puts two pedals on one.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct AxisSpec {
    pub control: String,
    /// A rig's column, from 0, or a device's axis code.
    pub source: u16,
    /// The readings for 0 and for 1.
    pub rest: f64,
    pub full: f64,
    /// The reading for -1. By default it is as far from `rest` as `full` is.
    pub opposite: Option<f64>,
    /// The share of the travel that does nothing.
    #[serde(default)]
    pub dead_zone: f64,
    /// The exponent; above 1 it is gentler near rest.
    pub curve: Option<f64>,
}

impl Validate for AxisSpec {
    fn validate(&self, check: &mut Check) {
        let names: Vec<String> =
            CONTROLS.iter().map(|control| control.name).chain(LEVERS).map(String::from).collect();
        check.require("control", names.contains(&self.control), unknown("control", &self.control, &names));
        check.all_within(&[("rest", self.rest), ("full", self.full)], RAW);
        check.require("full", self.full != self.rest, "`full` must differ from `rest`");
        check.if_given("opposite", self.opposite, RAW);
        let is_across = self.opposite.is_none_or(|raw| (raw - self.rest) * (self.full - self.rest) < 0.0);
        check.require("opposite", is_across, "`rest` must lie between `opposite` and `full`");
        check.within("dead_zone", self.dead_zone, Range(0.0, 0.9));
        check.if_given("curve", self.curve, Range(0.1, 10.0));
    }
}

/// An axis with no reading is released. Pulling a lever steers its way, and pulling both brakes.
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
        .with(DriverInput { steering: left - right, brake: left.min(right), ..DriverInput::default() })
        .bounded()
}

pub fn steering_axis(axes: &[AxisSpec]) -> Option<&AxisSpec> {
    axes.iter().find(|axis| axis.control == "steering")
}

impl AxisSpec {
    /// The share of its travel that a reading stands for, with no dead zone, curve or limit.
    pub fn position(&self, raw: f64) -> f64 {
        let share = (raw - self.rest) / (self.full - self.rest);
        self.opposite
            .filter(|_| share < 0.0)
            .map_or(share, |opposite| (self.rest - raw) / (opposite - self.rest))
    }

    fn level(&self, raw: f64) -> f64 {
        let share = self.position(raw);
        let size = ramp(share.abs(), self.dead_zone, 1.0);
        libm::pow(size, self.curve.unwrap_or(1.0)).copysign(share)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_axis_can_be_two_pedals_or_a_wheel_with_its_middle_off_centre() {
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
