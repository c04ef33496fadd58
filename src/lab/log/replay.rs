//! Reads one of grouser's own replays as a log.

use std::path::Path;

use super::column::{Column, Columns, MAX_DURATION};
use super::heading::Heading;
use super::wanted::{GEAR, WantedSignals};
use crate::files::InputError;
use crate::math::Ticker;
use crate::replay::{NextStep, Player, Replay};
use crate::sim::{Error, Scenario, Selection};
use crate::terrain::Terrain;

/// The rate at which a replay that can be simulated again is sampled, Hz.
const SAMPLE_RATE_HZ: f64 = 100.0;

pub fn is_replay(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mcap"))
}

/// The replay's signals, and its terrain. They come from simulating it again if this engine can, and otherwise from
/// its stored rows.
pub fn read(path: &Path, sought: &WantedSignals) -> Result<(Columns, Terrain), Error> {
    let mut replay = Replay::open(path)?;
    let time = ("time".into(), "s".into());
    let mut log = Columns { file: path.display().to_string(), time, ..Columns::default() };
    if let Some(damage) = replay.damage() {
        return Err(log.error(format!("it is damaged after {:.3} s: {damage}", replay.duration())).into());
    }
    if replay.duration() > MAX_DURATION {
        return Err(log.error(format!("a log is at most {MAX_DURATION} s long")).into());
    }
    if let Some((_, time, _)) = replay.events().first() {
        log.notes.push(format!("its resets, edits and other events, from {time:.2} s on, are not repeated"));
    }
    let Scenario { terrain, vehicle, .. } = replay.setup_at(0).scenario(&Selection::default())?;
    let name = vehicle.and_then(|vehicle| vehicle.name).ok_or_else(|| log.error("it has no vehicle"))?;
    log.notes.push(format!("it was recorded with `{:.80}`", name.replace(char::is_control, " ")));
    if replay.is_reproducible() {
        simulate(replay, sought, &mut log)?;
    } else {
        let headings = replay.all_channels().into_iter().map(|name| Heading::new(&name, ""));
        log.columns = headings.filter(|heading| sought.include(heading)).map(Column::new).collect();
        for index in 0..replay.row_count() {
            let row = replay.row(index)?;
            add_row(&mut log, row.get("time").copied().unwrap_or(0.0), |name| row.get(name).copied())?;
        }
    }
    Ok((log, terrain))
}

fn simulate(replay: Replay, sought: &WantedSignals, log: &mut Columns) -> Result<(), Error> {
    let (mut player, mut simulation) = Player::rerun(replay, &Selection::default())?;
    let headings = simulation.signals().iter().map(|signal| Heading::new(&signal.name, signal.unit));
    log.columns = headings.filter(|heading| sought.include(heading)).map(Column::new).collect();
    let mut ticker = Ticker::new(SAMPLE_RATE_HZ);
    loop {
        if ticker.is_due(simulation.time(), simulation.rate_hz()) {
            add_row(log, simulation.time(), |name| match name {
                // The signal gives the engaged gear, but the input to repeat is the lever.
                GEAR => Some(simulation.last_input().gear.to_signal()),
                _ => simulation.find_signal(name).map(|id| simulation.value(id)),
            })?;
        }
        let NextStep::Simulate(input) = player.next(&mut simulation, |_, _| {})? else { return Ok(()) };
        simulation.step(&input)?;
    }
}

fn add_row(log: &mut Columns, time: f64, value_of: impl Fn(&str) -> Option<f64>) -> Result<(), InputError> {
    let outcome = log.columns.iter_mut().try_for_each(|column| {
        let is_in_order = column.points.last().is_none_or(|last| last[0] <= time);
        let value = value_of(&column.heading.text).filter(|value| value.is_finite() && is_in_order);
        value.map_or(Ok(()), |value| column.push(time, value, 0))
    });
    outcome.map_err(|cause| log.error(cause))
}
