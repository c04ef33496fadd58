//! Where two replays part, and by how much. It simulates nothing, so their engines may differ.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::{Event, Replay};
use crate::files::InputError;
use crate::math::lerp;

/// Vehicles have visibly parted once they are this far apart, m.
const APART: f64 = 0.01;
/// The text lists this many channels.
const LISTED: usize = 12;

#[derive(Clone, Copy, Serialize)]
pub struct Moment {
    step: u64,
    time: f64,
}

/// The largest difference, and the two values then.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Gap {
    max: f64,
    time: f64,
    a: f64,
    b: f64,
    /// The largest size that the channel has in either.
    #[serde(skip)]
    scale: f64,
}

#[derive(Default, Serialize)]
pub struct Distance {
    max: f64,
    time: f64,
    last: f64,
    /// When it first exceeds a centimetre.
    parted_at: Option<f64>,
}

#[derive(Default, Serialize)]
pub struct Difference {
    identical: bool,
    steps: [u64; 2],
    /// The files and settings that they do not share.
    setup: Vec<String>,
    first_input: Option<Moment>,
    first_event: Option<Moment>,
    first_state: Option<Moment>,
    /// Between their vehicles, m.
    distance: Option<Distance>,
    channels: BTreeMap<String, Gap>,
}

pub fn diff(a: &mut Replay, b: &mut Replay) -> Result<Difference, InputError> {
    let mut found =
        Difference { steps: [a.steps(), b.steps()], setup: setup_differences(a, b), ..Difference::default() };
    compare_steps(a, b, &mut found)?;
    compare_telemetry(a, b, &mut found)?;
    let label = |(step, _, event): &(u64, f64, Event)| {
        (
            *step,
            event.kind(),
            if let Event::Throw { position, velocity } = event { Some([*position, *velocity]) } else { None },
        )
    };
    let shared = a.events().iter().zip(b.events()).take_while(|(a, b)| label(a) == label(b)).count();
    let first =
        [a, b].into_iter().filter_map(|replay| replay.events().get(shared)).min_by_key(|event| event.0);
    found.first_event = first.map(|&(step, time, _)| Moment { step, time });
    found.identical = found.steps[0] == found.steps[1]
        && found.first_input.or(found.first_state).is_none()
        && found.channels.is_empty();
    Ok(found)
}

fn setup_differences(a: &Replay, b: &Replay) -> Vec<String> {
    let (a, b) = (a.setup_at(0), b.setup_at(0));
    let (ours, theirs) = (a.selection.files.contents(), b.selection.files.contents());
    let files = ours.keys().chain(theirs.keys().filter(|name| !ours.contains_key(name)));
    let files =
        files.filter(|name| ours.get(name) != theirs.get(name)).map(|name| name.path.display().to_string());
    let settings = [&a.header.overrides, &b.header.overrides];
    let unshared =
        settings.iter().copied().flatten().filter(|text| !settings.iter().all(|list| list.contains(text)));
    let engines = (a.engine() != b.engine()).then(|| format!("engines {} and {}", a.engine(), b.engine()));
    let rates =
        (a.rate_hz() != b.rate_hz()).then(|| format!("rates of {} and {} Hz", a.rate_hz(), b.rate_hz()));
    files.chain(unshared.map(|text| format!("--set {text}"))).chain(engines).chain(rates).collect()
}

fn compare_steps(a: &mut Replay, b: &mut Replay, found: &mut Difference) -> Result<(), InputError> {
    let mut step = 0;
    while step < a.steps().min(b.steps()) && found.first_input.and(found.first_state).is_none() {
        let ((run_a, ours), (run_b, theirs)) = (a.inputs_after(step)?, b.inputs_after(step)?);
        for (ours, theirs) in
            ours[(step - run_a.step) as usize..].iter().zip(&theirs[(step - run_b.step) as usize..])
        {
            step += 1;
            for (first, differs) in [
                (&mut found.first_input, ours.input != theirs.input),
                (&mut found.first_state, ours.digest != theirs.digest),
            ] {
                if differs && first.is_none() {
                    *first = Some(Moment { step, time: a.time_at(step) });
                }
            }
        }
    }
    Ok(())
}

/// At the times of the first one's rows.
fn compare_telemetry(a: &mut Replay, b: &mut Replay, found: &mut Difference) -> Result<(), InputError> {
    let mut theirs = Follower::new(b)?;
    for index in 0..a.row_count() {
        let ours = a.row(index)?;
        let time = ours["time"];
        if !theirs.move_to(time)? {
            break;
        }
        for (name, &a) in ours.iter().filter(|(name, _)| *name != "time") {
            let Some(b) = theirs.value(name) else { continue };
            let gap = found.channels.entry(name.clone()).or_default();
            gap.scale = gap.scale.max(a.abs()).max(b.abs());
            if (a - b).abs() > gap.max {
                *gap = Gap { max: (a - b).abs(), time, a, b, ..*gap };
            }
        }
        let squares: Option<f64> =
            ["x", "y", "z"].iter().map(|&axis| Some((ours.get(axis)? - theirs.value(axis)?).powi(2))).sum();
        let Some(apart) = squares.map(f64::sqrt) else { continue };
        let distance = found.distance.get_or_insert_default();
        if apart > distance.max {
            (distance.max, distance.time) = (apart, time);
        }
        (distance.last, distance.parted_at) = (apart, distance.parted_at.or((apart > APART).then_some(time)));
    }
    found.channels.retain(|_, gap| gap.max > 0.0);
    Ok(())
}

/// Reads stored telemetry at rising times, between its rows.
struct Follower<'a> {
    replay: &'a mut Replay,
    rows: [BTreeMap<String, f64>; 2],
    next: usize,
    time: f64,
}

impl<'a> Follower<'a> {
    fn new(replay: &'a mut Replay) -> Result<Self, InputError> {
        let first = if replay.row_count() > 0 { replay.row(0)? } else { [("time".into(), -1.0)].into() };
        Ok(Self { replay, rows: [first.clone(), first], next: 1, time: 0.0 })
    }

    /// Returns whether the rows reach so far.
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

impl fmt::Display for Difference {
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
                Some(Moment { step, time }) => write!(out, "\n{what:<10} part at step {step} ({time:.3} s)")?,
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
        // The vehicle's main channels come first, then the rest by their difference over their size.
        let mut channels: Vec<_> = self.channels.iter().collect();
        let rank =
            |(name, gap): &(&String, &Gap)| gap.max / gap.scale + if name.contains('_') { 0.0 } else { 2.0 };
        channels.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        if !channels.is_empty() {
            write!(
                out,
                "\n\n{:<28} {:>12} {:>8} {:>12} {:>12}",
                "channel", "largest gap", "at (s)", "A", "B"
            )?;
        }
        for (name, Gap { max, time, a, b, .. }) in channels.iter().take(LISTED) {
            write!(out, "\n{name:<28} {max:>12.4} {time:>8.2} {a:>12.4} {b:>12.4}")?;
        }
        if channels.len() > LISTED {
            write!(out, "\nand {} more, which --json lists", channels.len() - LISTED)?;
        }
        Ok(())
    }
}
