//! Watches a run for one `[[expect]]` table, at every step.

use std::collections::VecDeque;

use crate::files::InputError;
use crate::math::lerp;
use crate::replay::Replay;
use crate::signals::SignalId;
use crate::sim::{ExpectSpec, Simulation};

/// A value, and when it was.
#[derive(Clone, Copy)]
struct Reading {
    time: f64,
    value: f64,
}

enum Watch {
    /// The first reading out of bounds, and the furthest out.
    Bounds { first: Option<Reading>, worst: Option<(f64, Reading)> },
    /// The last reading, the nearest so far, and when it got there.
    Reaching { target: f64, last: Option<Reading>, nearest: Option<Reading>, reached: Option<f64> },
    /// The replay's rows that are still to come, and the first and the largest gap beyond the tolerance.
    Following { rows: VecDeque<(f64, Vec<f64>)>, end: f64, first: Option<Reading>, worst: Option<Reading> },
}

pub struct Expectation<'a> {
    pub spec: &'a ExpectSpec,
    signals: Vec<SignalId>,
    watch: Watch,
    /// The time of the last step that it looked at.
    seen: Option<f64>,
}

fn bounds(spec: &ExpectSpec, unit: &str) -> String {
    match (spec.min, spec.max) {
        (Some(min), Some(max)) => format!("between {min} and {max}{unit}"),
        (Some(min), None) => format!("at least {min}{unit}"),
        (None, max) => format!("at most {}{unit}", max.unwrap_or_default()),
    }
}

/// How far out of its bounds a value is. What is no number is out of all bounds.
fn excess(spec: &ExpectSpec, value: f64) -> f64 {
    let beyond =
        (spec.min.unwrap_or(f64::NEG_INFINITY) - value).max(value - spec.max.unwrap_or(f64::INFINITY));
    if value.is_nan() { f64::INFINITY } else { beyond }
}

impl<'a> Expectation<'a> {
    /// `replay` is the one that the table names, if it names one.
    pub fn new(
        spec: &'a ExpectSpec,
        simulation: &Simulation,
        replay: Option<&mut Replay>,
    ) -> Result<Self, InputError> {
        let names = spec.channel.as_deref().map_or(vec!["x", "y", "z"], |channel| vec![channel]);
        let signals: Result<_, _> = names.iter().map(|name| simulation.signal_id(name)).collect();
        let signals = signals.map_err(|error| error.located(&spec.place))?;
        let watch = match (replay, spec.reaches) {
            (Some(replay), _) => {
                let (mut rows, (from, to)) = (VecDeque::new(), spec.window());
                if let Some(name) = names
                    .iter()
                    .find(|&&name| !replay.setup_at(0).channels().iter().any(|stored| stored == name))
                {
                    return Err(InputError::at(
                        format!("{} does not store the signal `{name}`", replay.name),
                        &spec.place,
                    ));
                }
                for index in 0..replay.row_count() {
                    let row = replay.row(index)?;
                    if (from..=to.unwrap_or(f64::INFINITY)).contains(&row["time"]) {
                        rows.push_back((
                            row["time"],
                            names.iter().map(|&name| row.get(name).copied().unwrap_or(f64::NAN)).collect(),
                        ));
                    }
                }
                Watch::Following { rows, end: replay.duration(), first: None, worst: None }
            }
            (None, Some(target)) => Watch::Reaching { target, last: None, nearest: None, reached: None },
            (None, None) => Watch::Bounds { first: None, worst: None },
        };
        Ok(Self { spec, signals, watch, seen: None })
    }

    /// Call it at the start, and after every step.
    pub fn look(&mut self, simulation: &Simulation) {
        let (time, dt) = (simulation.time(), simulation.world().dt());
        let (spec, (from, to)) = (self.spec, self.spec.window());
        if time + dt / 2.0 <= from || to.is_some_and(|to| time - dt / 2.0 > to) {
            return;
        }
        let now = Reading { time, value: simulation.value(self.signals[0]) };
        self.seen = Some(time);
        match &mut self.watch {
            Watch::Bounds { first, worst } => {
                let excess = excess(spec, now.value);
                if excess > worst.map_or(0.0, |worst| worst.0) {
                    (*first, *worst) = (first.or(Some(now)), Some((excess, now)));
                }
            }
            Watch::Reaching { target, last, nearest, reached } => {
                let last = last.replace(now).unwrap_or(now);
                if reached.is_none() && (last.value - *target) * (now.value - *target) <= 0.0 {
                    let share = if now.value == last.value {
                        0.0
                    } else {
                        (*target - last.value) / (now.value - last.value)
                    };
                    *reached = Some(lerp(last.time, time, share) - from);
                }
                if nearest.is_none_or(|nearest| (now.value - *target).abs() < (nearest.value - *target).abs())
                {
                    *nearest = Some(now);
                }
            }
            Watch::Following { rows, first, worst, .. } => {
                while let Some((_, values)) = rows.pop_front_if(|row| row.0 < time + dt / 2.0) {
                    let squares = self
                        .signals
                        .iter()
                        .zip(values)
                        .map(|(&id, value)| (simulation.value(id) - value).powi(2));
                    let gap = Reading { time, value: squares.sum::<f64>().sqrt() };
                    if gap.value.is_nan()
                        || gap.value > worst.map_or(spec.tolerance.unwrap_or(0.0), |worst| worst.value)
                    {
                        (*first, *worst) = (first.or(Some(gap)), Some(gap));
                    }
                }
            }
        }
    }

    /// After a run that lasted until `end`: what went wrong, if anything.
    pub fn failure(&self, end: f64, dt: f64) -> Option<String> {
        let (spec, (from, to)) = (self.spec, self.spec.window());
        let subject = spec.channel.as_ref().map_or("the vehicle".into(), |channel| format!("`{channel}`"));
        let is_timed = spec.reaches.is_some();
        if self.seen.is_none() || (!is_timed && to.is_some_and(|to| to > end + dt)) {
            return Some(format!("the run ends at {end:.3} s, before {} s", to.unwrap_or(from)));
        }
        match &self.watch {
            Watch::Bounds { first, worst } => {
                let (first, (_, worst)) = first.zip(*worst)?;
                let since = if first.time < worst.time {
                    format!("; it first left them at {:.3} s", first.time)
                } else {
                    String::new()
                };
                Some(format!(
                    "{subject} should be {}, but is {:.6} at {:.3} s{since}",
                    bounds(spec, ""),
                    worst.value,
                    worst.time
                ))
            }
            Watch::Reaching { target, reached: Some(took), .. } => (excess(spec, *took) > 0.0).then(|| {
                format!(
                    "{subject} should take {} to reach {target}, but takes {took:.3} s",
                    bounds(spec, " s")
                )
            }),
            Watch::Reaching { target, nearest, .. } => nearest.map(|Reading { time, value }| {
                format!("{subject} never reaches {target}; it comes nearest with {value:.6} at {time:.3} s")
            }),
            Watch::Following { rows, end: replay_end, first, worst } => {
                let name = spec.replay.as_deref().unwrap_or_default();
                let parted = first.zip(*worst).map(|(first, Reading { time, value })| {
                    let tolerance = spec.tolerance.unwrap_or_default();
                    format!("{subject} should stay within {tolerance} of {name}, but is {value:.6} from it at {time:.3} s; it first strays at {:.3} s", first.time)
                });
                let is_other_length = !rows.is_empty() || replay_end + dt < to.unwrap_or(end);
                parted.or_else(|| {
                    is_other_length
                        .then(|| format!("the run ends at {end:.3} s, and {name} at {replay_end:.3} s"))
                })
            }
        }
    }
}
