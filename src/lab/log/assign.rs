//! Chooses the column for each wanted signal.

use super::column::{Column, Columns};
use super::convert::{Assigned, NONE, constant, convert};
use super::names::Name;
use super::wanted::{STEERING_ANGLES, WantedSignal, WantedSignals};
use crate::files::{InputError, unknown};
use crate::vehicle::CONTROLS;

/// The signals that `log` has, in the order of `sought`. Of the ways to steer it gives only one: a mapped one, or
/// else an angle if `steers_by_angle`, or else `steering`. The values are moved out of the columns.
pub fn assign(
    log: &mut Columns,
    sought: &WantedSignals,
    forward_gears: usize,
    steers_by_angle: bool,
) -> Result<Vec<Assigned>, InputError> {
    let names: Vec<Name> = log.columns.iter().map(|column| Name::of(&column.heading)).collect();
    let is_steering = |wanted: &WantedSignal| {
        wanted.signal == "steering" || (wanted.is_input && STEERING_ANGLES.contains(&wanted.signal.as_str()))
    };
    let mut order: Vec<&WantedSignal> = sought.signals.iter().collect();
    order.sort_by_key(|wanted| wanted.map.is_none());
    let (mut found, mut is_steered) = (Vec::<Assigned>::new(), false);
    for wanted in order {
        let is_unfit = wanted.map.is_none() && !steers_by_angle && wanted.signal != "steering";
        if is_steering(wanted) && (is_steered || is_unfit) {
            if let Some(map) = wanted.map.filter(|map| map.text != NONE) {
                return Err(InputError::at("the steering is mapped twice", map.to_string()));
            }
            continue;
        }
        // A column that a map has taken is not recognised for another signal too.
        let is_free =
            |index: usize| wanted.map.is_some() || found.iter().all(|other| other.column != Some(index));
        let candidate = |(index, column): (usize, &Column)| {
            Some((index, wanted.candidate(&column.heading, &names[index])?))
        };
        let mut candidates: Vec<_> = log
            .columns
            .iter()
            .enumerate()
            .filter(|(index, _)| is_free(*index))
            .filter_map(candidate)
            .collect();
        candidates.retain(|(index, _)| {
            wanted.map.is_some()
                || log.columns[*index].fault.is_some()
                || !log.columns[*index].points.is_empty()
        });
        let is_flat =
            |index: usize| log.columns[index].extremes.is_none_or(|[least, greatest]| least.0 == greatest.0);
        // A sensor that is not connected logs a constant, so a recognised column that varies is preferred.
        candidates.sort_by_key(|(index, candidate)| match wanted.map {
            Some(_) => (false, false, candidate.rank),
            None => {
                (wanted.factor(candidate).is_err(), candidate.rank > 0 && is_flat(*index), candidate.rank)
            }
        });
        let assigned = match (candidates.first(), wanted.map) {
            (Some((index, candidate)), _) => convert(log, *index, wanted, candidate, forward_gears)?,
            (None, Some(_)) => constant(log, wanted, forward_gears)?,
            (None, None) => None,
        };
        is_steered |= is_steering(wanted) && assigned.is_some();
        found.extend(assigned);
    }
    found.sort_by_key(|assigned| {
        sought.signals.iter().position(|wanted| wanted.signal == assigned.source.signal)
    });
    reject_misspelt_controls(log, sought, &found)?;
    Ok(found)
}

/// Refuses a name that is one typo away from a main control that the log otherwise lacks, instead of driving without
/// that input.
fn reject_misspelt_controls(
    log: &Columns,
    sought: &WantedSignals,
    found: &[Assigned],
) -> Result<(), InputError> {
    let is_given = |name: &str| {
        found.iter().any(|assigned| assigned.source.signal.starts_with(name))
            || sought.signals.iter().any(|wanted| wanted.signal == name && wanted.map.is_some())
    };
    let lacking: Vec<&str> =
        CONTROLS[..5].iter().map(|control| control.name).filter(|name| !is_given(name)).collect();
    for (index, column) in
        log.columns.iter().enumerate().filter(|(_, column)| !sought.include(&column.heading))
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
