//! A rig's lines: `key=value` words, or bare values. A line counts whole or not at all, since damage
//! to one word casts doubt on the rest.

use super::{Feedback, RigSpec, RigState};
use crate::input::axis::{read_axes, steering_axis};
use crate::vehicle::{CONTROLS, DriverInput, Gear};

/// Steering beyond this many locks is no position of a wheel.
const MAX_WHEEL: f64 = 10.0;

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

pub fn parse_words(line: &str, mut state: RigState) -> Option<RigState> {
    let mut knows_a_key = false;
    for word in line.split_ascii_whitespace() {
        let (key, value) = word.split_once('=')?;
        if let Some(control) = CONTROLS.iter().find(|control| control.name == key) {
            // A potentiometer's ends are never exact.
            *(control.field)(&mut state.input) = number(value)?.clamp(control.min, 1.0);
            if key == "steering" {
                state.wheel = number(value)?.clamp(-MAX_WHEEL, MAX_WHEEL);
            }
        } else if key == "gear" {
            state.input.gear = Gear::parse(value)?;
        } else if key == "seq" {
            state.seq = Some(value.parse().ok()?);
        } else {
            continue;
        }
        knows_a_key = true;
    }
    knows_a_key.then_some(state)
}

pub fn parse_values(line: &str, spec: &RigSpec, mut state: RigState) -> Option<RigState> {
    // A sketch's loop often prints a comma after the last value too.
    let values = line.trim().strip_suffix(',').unwrap_or(line).split(',').map(str::trim);
    let value = |column: u16| values.clone().nth(column.into());
    if values.clone().count() != usize::from(spec.columns) {
        return None;
    }
    let reading = |column| number(value(column)?);
    spec.axis.iter().try_for_each(|axis| reading(axis.source).map(drop))?;
    state.input = DriverInput { gear: state.input.gear, ..read_axes(&spec.axis, reading) };
    if let Some(axis) = steering_axis(&spec.axis) {
        state.wheel = axis.position(reading(axis.source)?).clamp(-MAX_WHEEL, MAX_WHEEL);
    }
    if let Some(column) = spec.seq_column {
        state.seq = Some(value(column)?.parse().ok()?);
    }
    if let Some(column) = spec.gear_column {
        state.input.gear = Gear::parse(value(column)?)?;
    }
    Some(state)
}

pub fn reply(&Feedback { seq, torque, speed, engine_rpm, gear }: &Feedback) -> Vec<u8> {
    // Adding zero turns a rounded -0 into 0.
    let [torque, speed] = [torque, speed].map(|value| (value * 100.0).round() / 100.0 + 0.0);
    format!("seq={seq} torque={torque:.2} speed={speed:.2} rpm={engine_rpm:.0} gear={gear}\n").into_bytes()
}
