//! Chooses the column for each wished signal, and converts its values to the signal's unit.

use serde::Serialize;

use super::column::{Column, Columns};
use super::names::Name;
use super::wishes::{Candidate, GEAR, STEERING_ANGLES, Wish, Wishes};
use crate::files::{InputError, units, unknown};
use crate::lab::series::Point;
use crate::vehicle::demands::Demand;
use crate::vehicle::{CONTROLS, Gear};

/// How far a logged control may read outside its range, where 1 is full travel. Such values are clamped.
const OVERTRAVEL: f64 = 0.1;
/// The text of a map that leaves a signal out.
const NONE: &str = "none";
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
    /// The values, in the signal's unit.
    pub points: Vec<Point>,
    /// The index of the column, or `None` for a constant.
    pub column: Option<usize>,
}

/// The signals that `log` has, in the order of the wishes. Of the ways to steer it gives only one: a mapped one, or
/// else an angle if `steers_by_angle`, or else `steering`. The values are moved out of the columns.
pub fn assign(
    log: &mut Columns,
    wishes: &Wishes,
    forward_gears: usize,
    steers_by_angle: bool,
) -> Result<Vec<Assigned>, InputError> {
    let names: Vec<Name> = log.columns.iter().map(|column| Name::of(&column.heading)).collect();
    let is_steering =
        |wish: &Wish| wish.signal == "steering" || STEERING_ANGLES.contains(&wish.signal.as_str());
    let mut order: Vec<&Wish> = wishes.signals.iter().collect();
    order.sort_by_key(|wish| wish.map.is_none());
    let (mut found, mut is_steered) = (Vec::<Assigned>::new(), false);
    for wish in order {
        let is_unfit = wish.map.is_none() && !steers_by_angle && wish.signal != "steering";
        if is_steering(wish) && (is_steered || is_unfit) {
            if let Some(map) = wish.map.filter(|map| map.text != NONE) {
                return Err(InputError::at("the steering is mapped twice", map.to_string()));
            }
            continue;
        }
        // A column that a map has taken is not recognised for another signal too.
        let is_free =
            |index: usize| wish.map.is_some() || found.iter().all(|other| other.column != Some(index));
        let candidate = |(index, column): (usize, &Column)| {
            Some((index, wish.candidate(&column.heading, &names[index])?))
        };
        let mut candidates: Vec<_> = log
            .columns
            .iter()
            .enumerate()
            .filter(|(index, _)| is_free(*index))
            .filter_map(candidate)
            .collect();
        candidates.retain(|(index, _)| {
            wish.map.is_some()
                || log.columns[*index].fault.is_some()
                || !log.columns[*index].points.is_empty()
        });
        let is_flat =
            |index: usize| log.columns[index].extremes.is_none_or(|[least, greatest]| least.0 == greatest.0);
        // A sensor that is not connected logs a constant, so a recognised column that varies is preferred.
        candidates.sort_by_key(|(index, candidate)| match wish.map {
            Some(_) => (false, false, candidate.rank),
            None => (wish.factor(candidate).is_err(), candidate.rank > 0 && is_flat(*index), candidate.rank),
        });
        let assigned = match (candidates.first(), wish.map) {
            (Some((index, candidate)), _) => convert(log, *index, wish, candidate, forward_gears)?,
            (None, Some(_)) => constant(log, wish, forward_gears)?,
            (None, None) => None,
        };
        is_steered |= is_steering(wish) && assigned.is_some();
        found.extend(assigned);
    }
    found
        .sort_by_key(|assigned| wishes.signals.iter().position(|wish| wish.signal == assigned.source.signal));
    reject_misspelt_controls(log, wishes, &found)?;
    Ok(found)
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
fn constant(log: &Columns, wish: &Wish, forward_gears: usize) -> Result<Option<Assigned>, InputError> {
    let Some(map) = wish.map.filter(|map| map.text != NONE) else { return Ok(None) };
    let value = match range_of(&wish.signal, forward_gears).filter(|_| wish.is_input) {
        _ if wish.signal == GEAR && Gear::parse(&map.text) == Some(Gear::Drive) => {
            Some(Gear::Drive.to_signal())
        }
        Some(([min, max], _)) => {
            let gear = Gear::parse(&map.text).filter(|_| wish.signal == GEAR).map(Gear::to_signal);
            let value = gear.or(units::quantity(&map.text, wish.unit).ok());
            if value.is_some_and(|value| !(min..=max).contains(&value)) {
                return Err(InputError::at(
                    format!("`{}` must be from {min} to {max}", wish.signal),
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
        ColumnUse { signal: wish.signal.clone(), column: map.text.clone(), reading: "a constant".into() };
    Ok(Some(Assigned {
        source,
        unit: wish.unit,
        is_input: true,
        is_mapped: true,
        points: vec![[0.0, value]],
        column: None,
    }))
}

/// The signal in the column at `index`. It is `None`, with a note, if the column was recognised but does not suit the
/// vehicle.
fn convert(
    log: &mut Columns,
    index: usize,
    wish: &Wish,
    candidate: &Candidate,
    forward_gears: usize,
) -> Result<Option<Assigned>, InputError> {
    let (signal, column) = (wish.signal.as_str(), &log.columns[index]);
    let (heading, name) = (column.heading.to_string(), &column.heading.name);
    let factor = match wish.factor(candidate) {
        Ok(factor) => factor * candidate.scale,
        Err(_) if PEDALS.contains(&signal) && wish.map.is_none() => {
            let cause = format!(
                "`{heading}` is in {:.20}, and is not used",
                candidate.unit.escape_debug().to_string()
            );
            log.notes.push(format!("{cause}; to use it, divide it by its value at full pedal, as in --map '{signal}={heading}/60'"));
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
    if signal == GEAR {
        let gears = column.points.iter().map(|point| to_signal(point[1]));
        if let Some(gear) = gears
            .filter(|&gear| gear != Gear::Drive.to_signal())
            .find(|gear| !(min..=max).contains(&gear.round()))
        {
            let cause = format!("`{heading}` has gear {gear}, but the vehicle has {forward_gears}");
            if wish.map.is_some() || candidate.rank == 0 {
                return Err(log.error(format!("{cause}; --map gear=D lets it shift by itself")));
            }
            log.notes.push(format!("{cause}, so it shifts by itself"));
            return Ok(None);
        }
    } else if let Some((value, line)) =
        extremes.into_iter().find(|&(value, _)| !(min - slack..=max + slack).contains(&to_signal(value)))
    {
        // A lone spike in an angle is removed later, so only a wrong unit is refused.
        let is_within = |point: &&Point| (min..=max).contains(&to_signal(point[1]));
        let is_spike = STEERING_ANGLES.contains(&signal)
            && column.points.iter().filter(is_within).count() * 1000 >= column.points.len() * 999;
        if !is_spike {
            let example = match signal {
                "steering" => format!("--map 'steering_wheel={name} (deg)'"),
                _ => format!("--map '{signal}={name} ({})'", if wish.unit.is_empty() { "%" } else { "deg" }),
            };
            let cause = format!(
                "`{heading}` is {value} here, but `{signal}` must be from {min} to {max} {}",
                wish.unit
            );
            return Err(log.error_on_line(
                line,
                format!("{}; give the column's unit, as in {example}", cause.trim_end()),
            ));
        }
    }
    let mut points = if wish.map.is_some() {
        column.points.clone()
    } else {
        std::mem::take(&mut log.columns[index].points)
    };
    let limits = if signal == GEAR { Gear::SIGNAL_RANGE } else { [min, max] };
    points.iter_mut().for_each(|point| point[1] = to_signal(point[1]).clamp(limits[0], limits[1]));
    points.shrink_to_fit();
    let source = ColumnUse { signal: signal.into(), column: heading, reading: describe(wish, candidate) };
    Ok(Some(Assigned {
        source,
        unit: wish.unit,
        is_input: wish.is_input,
        is_mapped: wish.map.is_some(),
        points,
        column: Some(index),
    }))
}

fn describe(wish: &Wish, candidate: &Candidate) -> String {
    let unit = match candidate.unit.as_str() {
        _ if wish.signal == GEAR => String::new(),
        "" if !wish.unit.is_empty() => format!("no unit, so {}", wish.unit),
        unit => format!("{:.20}", unit.replace(char::is_control, " ")),
    };
    let scale = (candidate.scale != 1.0).then(|| format!("× {}", units::rounded(candidate.scale, 5)));
    let offset = (candidate.offset != 0.0).then(|| format!("{:+}", candidate.offset));
    let parts: Vec<String> =
        [(!unit.is_empty()).then_some(unit), scale, offset].into_iter().flatten().collect();
    parts.join(", ")
}

/// Refuses a name that is one typo away from a main control that the log otherwise lacks, instead of driving without
/// that input.
fn reject_misspelt_controls(log: &Columns, wishes: &Wishes, found: &[Assigned]) -> Result<(), InputError> {
    let is_given = |name: &str| {
        found.iter().any(|assigned| assigned.source.signal.starts_with(name))
            || wishes.signals.iter().any(|wish| wish.signal == name && wish.map.is_some())
    };
    let lacking: Vec<&str> =
        CONTROLS[..5].iter().map(|control| control.name).filter(|name| !is_given(name)).collect();
    for (index, column) in
        log.columns.iter().enumerate().filter(|(_, column)| !wishes.include(&column.heading))
    {
        let name = column.heading.name.to_lowercase();
        let is_near = |control: &&&str| {
            name.len() <= control.len() + 1 && strsim::damerau_levenshtein(control, &name) == 1
        };
        if let Some(control) =
            lacking.iter().find(is_near).filter(|_| found.iter().all(|it| it.column != Some(index)))
        {
            let remedy = format!("Give --map '{control}={}', or --map {control}={NONE}", column.heading);
            return Err(log.error(format!("{} {remedy}", unknown("column", &name, &[control]))));
        }
    }
    Ok(())
}
