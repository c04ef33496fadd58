//! The rig's text framings: lines of `key=value` pairs, and CSV. A line is accepted or rejected as a whole,
//! since damage to one field casts doubt on the rest.

use std::fmt::Write;

use super::keys::{Draft, Key, KeyFaults, Keys, MAX_WHEEL_POSITION};
use super::message::{Feedback, RigState};
use super::spec::RigSpec;
use crate::files::units::rounded;
use crate::input::axis::{read_axes, steering_axis};
use crate::sim::script::RELEASE;
use crate::vehicle::{DriverInput, Gear};

/// Parses a finite number.
fn parse_finite(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// Updates `draft` with a line of `key=value` pairs. Unknown keys are skipped, and counted in `faults`. Returns
/// `None` if the line is malformed, or has no known key.
pub fn parse_key_values(line: &str, keys: &Keys, draft: &mut Draft, faults: &mut KeyFaults) -> Option<()> {
    let pairs = line.split_ascii_whitespace().map(|pair| pair.split_once('='));
    let mut has_known_key = false;
    pairs.clone().try_for_each(|pair| pair.map(drop))?;
    for (name, text) in pairs.flatten() {
        let outcome = match keys.find(name) {
            Some(Key::Gear) => Gear::parse(text).map(|gear| draft.state.input.gear = gear),
            Some(key) if text.eq_ignore_ascii_case(RELEASE) => draft.set(key, None),
            Some(key) => text.parse().ok().and_then(|value| draft.set(key, Some(value))),
            None if name == "seq" => text.parse().ok().map(|seq| draft.state.seq = Some(seq)),
            None => {
                faults.unknown.add(name);
                continue;
            }
        };
        if outcome.is_none() {
            faults.bad_values.add(name);
            return None;
        }
        has_known_key = true;
    }
    has_known_key.then_some(())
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
pub fn reply(
    &Feedback { seq, torque, speed, engine_rpm, gear, ref signals }: &Feedback,
    spec: &RigSpec,
) -> Vec<u8> {
    // Adding zero turns a rounded -0 into 0.
    let [torque, speed] = [torque, speed].map(|value| (value * 100.0).round() / 100.0 + 0.0);
    let mut line = format!("seq={seq} torque={torque:.2} speed={speed:.2} rpm={engine_rpm:.0} gear={gear}");
    for (name, &value) in spec.reply.iter().zip(signals).filter(|(name, _)| *name != "gear") {
        let value = spec.digits.map_or(value, |digits| rounded(value, digits.into()));
        write!(line, " {name}={value:?}").expect("a string takes any text");
    }
    (line + "\n").into_bytes()
}
