//! Converts a log's column, or a map's constant, to the values of a signal, and checks their range.

use serde::Serialize;

use super::column::Columns;
use super::wanted::{Candidate, GEAR, WantedSignal};
use crate::files::{InputError, units, unknown};
use crate::lab::series::Point;
use crate::vehicle::demands::Demand;
use crate::vehicle::{CONTROLS, Gear};

/// How far a logged control may read outside its range, where 1 is full travel. Such values are clamped.
const OVERTRAVEL: f64 = 0.1;
/// An input may be out of its range in one of this many rows. More mean that its unit is wrong.
const SAMPLES_PER_STRAY: usize = 200;
/// The text of a map that leaves a signal out.
pub const NONE: &str = "none";
/// Controls that loggers often measure by a pressure, a travel or a voltage, which gives no fraction of full travel.
const PEDALS: [&str; 3] = ["throttle", "brake", "clutch"];

/// What a column was taken for.
#[derive(Clone, Serialize)]
pub struct ColumnUse {
    pub signal: String,
    /// The column's heading, or the constant that a map gives.
    pub column: String,
    /// The column's unit, and any scale and offset, in words.
    pub reading: String,
}

/// A signal that the log has.
pub struct Assigned {
    pub source: ColumnUse,
    pub unit: &'static str,
    pub is_input: bool,
    pub is_mapped: bool,
    /// Whether the log or a map gives the unit, which is otherwise assumed.
    pub has_unit: bool,
    /// The values, in the signal's unit.
    pub points: Vec<Point>,
    /// The index of the column, or `None` for a constant.
    pub column: Option<usize>,
}

/// The values that an input may have, and by how much a log may exceed them.
fn range_of(signal: &str, forward_gears: usize) -> Option<([f64; 2], f64)> {
    let control = CONTROLS
        .iter()
        .find(|control| control.name == signal)
        .map(|control| ([control.min, 1.0], OVERTRAVEL));
    let gear = (signal == GEAR).then_some(([-1.0, forward_gears as f64], 0.0));
    control.or(gear).or(Demand::named(signal).map(|demand| (demand.range, 0.0)))
}

/// The signal that a map gives as a constant, or `None` if the map leaves it out.
pub fn constant(
    log: &Columns,
    wanted: &WantedSignal,
    forward_gears: usize,
) -> Result<Option<Assigned>, InputError> {
    let Some(map) = wanted.map.filter(|map| map.text != NONE) else { return Ok(None) };
    let value = match range_of(&wanted.signal, forward_gears).filter(|_| wanted.is_input) {
        _ if wanted.signal == GEAR && Gear::parse(&map.text) == Some(Gear::Drive) => {
            Some(Gear::Drive.to_signal())
        }
        Some(([min, max], _)) => {
            let gear = Gear::parse(&map.text).filter(|_| wanted.signal == GEAR).map(Gear::to_signal);
            let value = gear.or(units::quantity(&map.text, wanted.unit).ok());
            if value.is_some_and(|value| !(min..=max).contains(&value)) {
                return Err(InputError::at(
                    format!("`{}` must be from {min} to {max}", wanted.signal),
                    map.to_string(),
                ));
            }
            value
        }
        None => None,
    };
    let value = value.ok_or_else(|| {
        let headings: Vec<String> = log
            .columns
            .iter()
            .map(|column| column.heading.to_string())
            .filter(|text| !text.is_empty())
            .collect();
        log.error(format!("{map}: {}", unknown("column", map.bare_column(), &headings)))
    })?;
    let source =
        ColumnUse { signal: wanted.signal.clone(), column: map.text.clone(), reading: "a constant".into() };
    Ok(Some(Assigned {
        source,
        unit: wanted.unit,
        is_input: true,
        is_mapped: true,
        has_unit: true,
        points: vec![[0.0, value]],
        column: None,
    }))
}

/// The signal in the column at `index`. It is `None`, with a note, if the column was recognised but cannot be used, and a
/// run can do without it.
pub fn convert(
    log: &mut Columns,
    index: usize,
    wanted: &WantedSignal,
    candidate: &Candidate,
    forward_gears: usize,
) -> Result<Option<Assigned>, InputError> {
    let (signal, column) = (wanted.signal.as_str(), &log.columns[index]);
    let (heading, name) = (column.heading.to_string(), &column.heading.name);
    // A column that only its name suggested must not stop a run that can do without it.
    let is_guess = wanted.map.is_none() && candidate.rank > 0;
    let is_dispensable = wanted.map.is_none()
        && (PEDALS.contains(&signal) || !(wanted.is_input || wanted.is_requested || signal == "vx"));
    let scaling =
        format!("to use it, divide it by its value at full pedal, as in --map '{signal}={heading}/60'");
    let factor = match wanted.factor(candidate) {
        Ok(factor) => factor * candidate.scale,
        Err(cause) if is_dispensable => {
            let remedy = if PEDALS.contains(&signal) {
                scaling
            } else {
                format!("--map {signal}=COLUMN can give it a unit or a scale")
            };
            log.notes.push(format!(
                "`{heading}` is not used, since {}; {remedy}",
                cause.replace(char::is_control, " ")
            ));
            return Ok(None);
        }
        Err(cause) => {
            let remedy =
                format!("give its unit or its scale with --map, or leave it out with --map {signal}={NONE}");
            return Err(log.error(format!("`{heading}`, for `{signal}`: {cause}; {remedy}")));
        }
    };
    let letter =
        column.first_letter.filter(|_| signal != GEAR).map(|line| (line, "a letter is not a number".into()));
    if let Some((line, cause)) = letter.or(column.fault.clone()) {
        return Err(log.error_on_line(line, format!("`{heading}`: {cause}")));
    }
    let Some(extremes) = column.extremes else { return Err(log.error(format!("`{heading}` has no values"))) };
    let to_signal = |value: f64| value * factor + candidate.offset;
    let ([min, max], slack) = range_of(signal, forward_gears).unwrap_or(([f64::MIN, f64::MAX], 0.0));
    let is_allowed = |value: f64| (min - slack..=max + slack).contains(&to_signal(value));
    if signal == GEAR {
        let gears = column.points.iter().map(|point| to_signal(point[1]));
        if let Some(gear) = gears
            .filter(|&gear| gear != Gear::Drive.to_signal())
            .find(|gear| !(min..=max).contains(&gear.round()))
        {
            let cause = format!("`{heading}` has gear {gear}, but the vehicle has {forward_gears}");
            if wanted.map.is_some() || candidate.rank == 0 {
                return Err(log.error(format!("{cause}; --map gear=D lets it shift by itself")));
            }
            log.notes.push(format!("{cause}, so it shifts by itself"));
            return Ok(None);
        }
    } else if let Some((value, line)) = extremes.into_iter().find(|&(value, _)| !is_allowed(value)) {
        let outside = column.points.iter().filter(|point| !is_allowed(point[1])).count();
        if outside * SAMPLES_PER_STRAY <= column.points.len() {
            log.notes.push(format!("`{heading}` is out of its range in {outside} of its rows, such as line {line}, which are left out"));
        } else if is_guess && is_dispensable && signal != "throttle" {
            log.notes.push(format!("`{heading}` is not used, since it reaches {value}; {scaling}"));
            return Ok(None);
        } else {
            let example = match signal {
                _ if !candidate.unit.is_empty() || wanted.map.is_some() => {
                    "give its unit, scale and offset with --map".into()
                }
                "steering" => format!("give its unit, as in --map 'steering_wheel={name} (deg)'"),
                _ => format!(
                    "give its unit, as in --map '{signal}={name} ({})'",
                    if wanted.unit.is_empty() { "%" } else { "deg" }
                ),
            };
            let range = format!("from {min} to {max} {}", wanted.unit);
            let cause = format!(
                "`{heading}` makes `{signal}` {} here, but that must be {}",
                units::rounded(to_signal(value), 5),
                range.trim_end()
            );
            return Err(log.error_on_line(line, format!("{cause}; {example}")));
        }
    }
    if is_guess
        && signal == "brake"
        && column.points.iter().all(|point| point[1] == 0.0 || to_signal(point[1]) == 1.0)
        && extremes[1].0 > 0.0
    {
        log.notes.push(format!("`{heading}` is not used, since it is only on or off"));
        return Ok(None);
    }
    let mut points = if wanted.map.is_some() {
        column.points.clone()
    } else {
        std::mem::take(&mut log.columns[index].points)
    };
    points.retain(|point| signal == GEAR || is_allowed(point[1]));
    let limits = if signal == GEAR { Gear::SIGNAL_RANGE } else { [min, max] };
    points.iter_mut().for_each(|point| point[1] = to_signal(point[1]).clamp(limits[0], limits[1]));
    points.shrink_to_fit();
    let source = ColumnUse { signal: signal.into(), column: heading, reading: describe(wanted, candidate) };
    Ok(Some(Assigned {
        source,
        unit: wanted.unit,
        is_input: wanted.is_input,
        is_mapped: wanted.map.is_some(),
        has_unit: !candidate.unit.is_empty(),
        points,
        column: Some(index),
    }))
}

fn describe(wanted: &WantedSignal, candidate: &Candidate) -> String {
    let unit = match candidate.unit.as_str() {
        _ if wanted.signal == GEAR => String::new(),
        "" if !wanted.unit.is_empty() => format!("no unit, so {}", wanted.unit),
        unit => format!("{:.20}", unit.replace(char::is_control, " ")),
    };
    let scale = (candidate.scale != 1.0).then(|| format!("× {}", units::rounded(candidate.scale, 5)));
    let offset = (candidate.offset != 0.0).then(|| format!("{:+}", candidate.offset));
    let parts: Vec<String> =
        [(!unit.is_empty()).then_some(unit), scale, offset].into_iter().flatten().collect();
    parts.join(", ")
}
