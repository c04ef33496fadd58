//! The rig's text framings: lines of `key=value` pairs, and CSV. A line is accepted or rejected as a whole,
//! since damage to one field casts doubt on the rest.

use super::{Feedback, RigSpec, RigState};
use crate::input::axis::{read_axes, steering_axis};
use crate::vehicle::{CONTROLS, DriverInput, Gear};

/// The limit on the unclamped steering, in multiples of full lock. No real wheel turns further.
const MAX_WHEEL_POSITION: f64 = 10.0;

/// Parses a finite number.
fn parse_finite(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// Returns `state` updated with a line of `key=value` pairs. Unknown keys are skipped. Returns `None` if the
/// line is malformed, or has no known key.
pub fn parse_key_values(line: &str, mut state: RigState) -> Option<RigState> {
    let mut has_known_key = false;
    for pair in line.split_ascii_whitespace() {
        let (key, value) = pair.split_once('=')?;
        if let Some(control) = CONTROLS.iter().find(|control| control.name == key) {
            // Clamp instead of rejecting, since a potentiometer's end points are never exact.
            *(control.field)(&mut state.input) = parse_finite(value)?.clamp(control.min, 1.0);
            if key == "steering" {
                state.wheel = parse_finite(value)?.clamp(-MAX_WHEEL_POSITION, MAX_WHEEL_POSITION);
            }
        } else if key == "gear" {
            state.input.gear = Gear::parse(value)?;
        } else if key == "seq" {
            state.seq = Some(value.parse().ok()?);
        } else {
            continue;
        }
        has_known_key = true;
    }
    has_known_key.then_some(state)
}

/// Returns `state` updated with a CSV line. Returns `None` if the column count is wrong, or a column that is
/// in use does not parse.
pub fn parse_csv(line: &str, spec: &RigSpec, mut state: RigState) -> Option<RigState> {
    // An Arduino sketch's print loop often leaves a trailing comma.
    let values = line.trim().strip_suffix(',').unwrap_or(line).split(',').map(str::trim);
    let value = |column: u16| values.clone().nth(column.into());
    if values.clone().count() != usize::from(spec.columns) {
        return None;
    }
    let reading = |column| parse_finite(value(column)?);
    spec.axis.iter().try_for_each(|axis| reading(axis.source).map(drop))?;
    state.input = DriverInput { gear: state.input.gear, ..read_axes(&spec.axis, reading) };
    if let Some(axis) = steering_axis(&spec.axis) {
        state.wheel = axis.position(reading(axis.source)?).clamp(-MAX_WHEEL_POSITION, MAX_WHEEL_POSITION);
    }
    if let Some(column) = spec.seq_column {
        state.seq = Some(value(column)?.parse().ok()?);
    }
    if let Some(column) = spec.gear_column {
        state.input.gear = Gear::parse(value(column)?)?;
    }
    Some(state)
}

/// Formats a reply line.
pub fn reply(&Feedback { seq, torque, speed, engine_rpm, gear }: &Feedback) -> Vec<u8> {
    // Adding zero turns a rounded -0 into 0.
    let [torque, speed] = [torque, speed].map(|value| (value * 100.0).round() / 100.0 + 0.0);
    format!("seq={seq} torque={torque:.2} speed={speed:.2} rpm={engine_rpm:.0} gear={gear}\n").into_bytes()
}
