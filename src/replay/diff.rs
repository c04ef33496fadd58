//! Compares two replays: where they first differ, and by how much. It uses only stored data, so their engine
//! versions may differ. The field names of the serialised types are the keys of the JSON output.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::{Event, Replay};
use crate::files::InputError;
use crate::math::lerp;

/// The distance beyond which the two vehicles count as separated, m.
const SEPARATION_THRESHOLD: f64 = 0.01;
/// The number of channels that the text output lists.
const MAX_LISTED_CHANNELS: usize = 12;

/// A step number and its simulated time, s.
#[derive(Clone, Copy, Serialize)]
pub struct StepTime {
    step: u64,
    time: f64,
}

/// The largest absolute difference in one channel, its time (s), and the two replays' values at that time.
#[derive(Clone, Copy, Default, Serialize)]
pub struct ChannelDifference {
    max: f64,
    time: f64,
    a: f64,
    b: f64,
    /// The channel's largest magnitude in either replay, for ranking by relative difference.
    #[serde(skip)]
    scale: f64,
}

/// The distance between the two vehicles, m: its maximum, the time of that (s), and its final value.
#[derive(Default, Serialize)]
pub struct Distance {
    max: f64,
    time: f64,
    last: f64,
    /// The time at which the distance first exceeds `SEPARATION_THRESHOLD`, s.
    parted_at: Option<f64>,
}

/// The result of `replay diff`.
#[derive(Default, Serialize)]
pub struct DiffReport {
    identical: bool,
    steps: [u64; 2],
    /// The files and settings that differ between the initial setups.
    setup: Vec<String>,
    /// The first differences in the inputs, the events and the state digests. `None` means no difference.
    first_input: Option<StepTime>,
    first_event: Option<StepTime>,
    first_state: Option<StepTime>,
    /// `None` unless both replays have a vehicle position.
    distance: Option<Distance>,
    /// The telemetry channels that differ, by name.
    channels: BTreeMap<String, ChannelDifference>,
}

pub fn diff(a: &mut Replay, b: &mut Replay) -> Result<DiffReport, InputError> {
    let mut result =
        DiffReport { steps: [a.steps(), b.steps()], setup: setup_differences(a, b), ..DiffReport::default() };
    compare_steps(a, b, &mut result)?;
    compare_telemetry(a, b, &mut result)?;
    let is_same = |(a, b): &(&(u64, f64, Event), &(u64, f64, Event))| a.0 == b.0 && is_same_event(&a.2, &b.2);
    let shared = a.events().iter().zip(b.events()).take_while(is_same).count();
    let first =
        [a, b].into_iter().filter_map(|replay| replay.events().get(shared)).min_by_key(|event| event.0);
    result.first_event = first.map(|&(step, time, _)| StepTime { step, time });
    result.identical = result.steps[0] == result.steps[1]
        && result.first_input.or(result.first_event).or(result.first_state).is_none()
        && result.channels.is_empty();
    Ok(result)
}

/// Two edits count as the same event. What they change shows in the state digests.
fn is_same_event(a: &Event, b: &Event) -> bool {
    match (a, b) {
        (Event::Rate(a), Event::Rate(b)) => a == b,
        (Event::Rewind(a), Event::Rewind(b)) => a == b,
        (
            Event::Throw { position, velocity },
            Event::Throw { position: other_position, velocity: other_velocity },
        ) => (position, velocity) == (other_position, other_velocity),
        _ => a.kind() == b.kind(),
    }
}

fn setup_differences(a: &Replay, b: &Replay) -> Vec<String> {
    let (a, b) = (a.setup_at(0), b.setup_at(0));
    let (in_a, in_b) = (a.selection.files.contents(), b.selection.files.contents());
    let files = in_a.keys().chain(in_b.keys().filter(|name| !in_a.contains_key(name)));
    let files =
        files.filter(|name| in_a.get(name) != in_b.get(name)).map(|name| name.path.display().to_string());
    let settings = [&a.header.overrides, &b.header.overrides];
    let unshared =
        settings.iter().copied().flatten().filter(|text| !settings.iter().all(|list| list.contains(text)));
    let engines = (a.engine() != b.engine()).then(|| format!("engines {} and {}", a.engine(), b.engine()));
    let rates =
        (a.rate_hz() != b.rate_hz()).then(|| format!("rates of {} and {} Hz", a.rate_hz(), b.rate_hz()));
    files.chain(unshared.map(|text| format!("--set {text}"))).chain(engines).chain(rates).collect()
}

/// Finds the first steps at which the inputs and the state digests differ.
fn compare_steps(a: &mut Replay, b: &mut Replay, result: &mut DiffReport) -> Result<(), InputError> {
    let mut step = 0;
    while step < a.steps().min(b.steps()) && result.first_input.and(result.first_state).is_none() {
        let (batch_a, batch_b) = (a.inputs_after(step)?, b.inputs_after(step)?);
        let [from_a, from_b] =
            [&batch_a, &batch_b].map(|batch| (step - batch.start) as usize..batch.steps.len());
        for (index_a, index_b) in from_a.zip(from_b) {
            let (in_a, in_b) = (batch_a.steps[index_a], batch_b.steps[index_b]);
            let writes_differ = batch_a.written_in(index_a).ne(batch_b.written_in(index_b));
            step += 1;
            for (first, differs) in [
                (&mut result.first_input, in_a.input != in_b.input || writes_differ),
                (&mut result.first_state, in_a.digest != in_b.digest),
            ] {
                if differs && first.is_none() {
                    *first = Some(StepTime { step, time: a.time_at(step) });
                }
            }
        }
    }
    Ok(())
}

/// Compares the stored telemetry at the times of the rows of `a`, between which `b` is interpolated.
fn compare_telemetry(a: &mut Replay, b: &mut Replay, result: &mut DiffReport) -> Result<(), InputError> {
    let mut in_b = TelemetryCursor::new(b)?;
    for index in 0..a.row_count() {
        let in_a = a.row(index)?;
        let time = in_a["time"];
        if !in_b.move_to(time)? {
            break;
        }
        for (name, &a) in in_a.iter().filter(|(name, _)| *name != "time") {
            let Some(b) = in_b.value(name) else { continue };
            let gap = result.channels.entry(name.clone()).or_default();
            gap.scale = gap.scale.max(a.abs()).max(b.abs());
            if (a - b).abs() > gap.max {
                *gap = ChannelDifference { max: (a - b).abs(), time, a, b, ..*gap };
            }
        }
        let squares: Option<f64> =
            ["x", "y", "z"].iter().map(|&axis| Some((in_a.get(axis)? - in_b.value(axis)?).powi(2))).sum();
        let Some(separation) = squares.map(f64::sqrt) else { continue };
        let distance = result.distance.get_or_insert_default();
        if separation > distance.max {
            (distance.max, distance.time) = (separation, time);
        }
        (distance.last, distance.parted_at) =
            (separation, distance.parted_at.or((separation > SEPARATION_THRESHOLD).then_some(time)));
    }
    result.channels.retain(|_, gap| gap.max > 0.0);
    Ok(())
}

/// Interpolates a replay's stored telemetry linearly, at increasing times.
struct TelemetryCursor<'a> {
    replay: &'a mut Replay,
    /// The rows before and after `time`.
    rows: [BTreeMap<String, f64>; 2],
    /// The index of the next row to read.
    next: usize,
    time: f64,
}

impl<'a> TelemetryCursor<'a> {
    fn new(replay: &'a mut Replay) -> Result<Self, InputError> {
        let first = if replay.row_count() > 0 { replay.row(0)? } else { [("time".into(), -1.0)].into() };
        Ok(Self { replay, rows: [first.clone(), first], next: 1, time: 0.0 })
    }

    /// Advances to `time`, and returns whether the telemetry extends that far.
    fn move_to(&mut self, time: f64) -> Result<bool, InputError> {
        while self.rows[1]["time"] < time && self.next < self.replay.row_count() {
            self.rows[0] = std::mem::replace(&mut self.rows[1], self.replay.row(self.next)?);
            self.next += 1;
        }
        self.time = time;
        Ok(self.rows[1]["time"] >= time)
    }

    fn value(&self, channel: &str) -> Option<f64> {
        let [before, after] = &self.rows;
        if after["time"] == self.time {
            return after.get(channel).copied();
        }
        Some(lerp(
            *before.get(channel)?,
            *after.get(channel)?,
            (self.time - before["time"]) / (after["time"] - before["time"]),
        ))
    }
}

impl fmt::Display for DiffReport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.identical {
            return write!(out, "identical in all {} steps", self.steps[0]);
        }
        write!(out, "steps      {} and {}", self.steps[0], self.steps[1])?;
        if !self.setup.is_empty() {
            write!(out, "\nsetups     differ in {}", self.setup.join(", "))?;
        }
        for (what, first) in
            [("inputs", self.first_input), ("events", self.first_event), ("states", self.first_state)]
        {
            match first {
                Some(StepTime { step, time }) => {
                    write!(out, "\n{what:<10} differ from step {step} ({time:.3} s)")?
                }
                None => write!(out, "\n{what:<10} are the same")?,
            }
        }
        if let Some(Distance { max, time, last, parted_at }) = self.distance {
            let parted = parted_at.map_or(String::new(), |time| format!("1 cm apart at {time:.2} s, "));
            write!(
                out,
                "\nvehicles   {parted}at most {max:.4} m apart (at {time:.2} s), and {last:.4} m at the end"
            )?;
        }
        // The vehicle's main channels, whose names have no underscore, come first. Within each group the
        // order is by relative difference.
        let mut channels: Vec<_> = self.channels.iter().collect();
        let rank = |(name, gap): &(&String, &ChannelDifference)| {
            gap.max / gap.scale + if name.contains('_') { 0.0 } else { 2.0 }
        };
        channels.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        if !channels.is_empty() {
            write!(
                out,
                "\n\n{:<28} {:>12} {:>8} {:>12} {:>12}",
                "channel", "largest gap", "at (s)", "A", "B"
            )?;
        }
        for (name, ChannelDifference { max, time, a, b, .. }) in channels.iter().take(MAX_LISTED_CHANNELS) {
            write!(out, "\n{name:<28} {max:>12.4} {time:>8.2} {a:>12.4} {b:>12.4}")?;
        }
        if channels.len() > MAX_LISTED_CHANNELS {
            write!(out, "\nand {} more, which --json lists", channels.len() - MAX_LISTED_CHANNELS)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_of_one_kind_differ_by_their_values() {
        let throw = |z| Event::Throw { position: [0.0; 3], velocity: [0.0, 0.0, z] };
        let events = [
            Event::Reset,
            Event::Rate(500.0),
            Event::Rate(250.0),
            Event::Rewind(1),
            Event::Rewind(2),
            throw(1.0),
            throw(2.0),
        ];
        for (i, a) in events.iter().enumerate() {
            for (j, b) in events.iter().enumerate() {
                assert_eq!(is_same_event(a, b), i == j, "events {i} and {j}");
            }
        }
    }
}
