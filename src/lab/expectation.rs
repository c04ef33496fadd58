//! Checks one `[[expect]]` table of a scenario against every step of a run.

use std::collections::VecDeque;

use crate::files::InputError;
use crate::files::units::rounded;
use crate::math::lerp;
use crate::replay::Replay;
use crate::signals::SignalId;
use crate::sim::{ExpectSpec, Limits, Simulation};

/// The significant digits of a limit in a message. A conversion from another unit would otherwise show 17.
const SHOWN_DIGITS: usize = 10;

/// A value, and the simulated time at which it occurred, s.
#[derive(Clone, Copy)]
struct Sample {
    time: f64,
    value: f64,
}

/// The kind of expectation, with the state that it accumulates during the run.
enum Criterion {
    /// The signal must stay within bounds. Holds the first violation, and the worst one with its excess.
    Bounds { first: Option<Sample>, worst: Option<(f64, Sample)> },
    /// The signal must reach `target` in a bounded time. Holds the previous sample, the sample nearest to the
    /// target, and the time from the start of the window to the first crossing, s.
    TimeToReach { target: f64, last: Option<Sample>, nearest: Option<Sample>, reached: Option<f64> },
    /// The signals must stay near a replay's. Holds the replay's remaining `(time, values)` rows, its
    /// duration, and the first and the largest deviation beyond the tolerance.
    MatchesReplay { rows: VecDeque<(f64, Vec<f64>)>, end: f64, first: Option<Sample>, worst: Option<Sample> },
}

/// The running check of one `[[expect]]` table.
pub struct Expectation<'a> {
    pub spec: &'a ExpectSpec,
    limits: Limits,
    /// The signal's unit with a space before it, or empty.
    unit: String,
    /// The table's channel, or the vehicle's `x`, `y` and `z` if it names none.
    signals: Vec<SignalId>,
    criterion: Criterion,
    /// The time of the last step observed within the table's time window, s.
    last_observed: Option<f64>,
}

/// Describes the table's bounds in words, for a failure message.
pub fn describe_bounds(limits: &Limits, unit: &str) -> String {
    let [min, max] = [limits.min, limits.max].map(|bound| bound.map(|bound| rounded(bound, SHOWN_DIGITS)));
    match (min, max) {
        (Some(min), Some(max)) => format!("between {min} and {max}{unit}"),
        (Some(min), None) => format!("at least {min}{unit}"),
        (None, max) => format!("at most {}{unit}", max.unwrap_or_default()),
    }
}

/// How far `value` lies outside the bounds: negative inside them, and infinite for NaN.
pub fn excess(limits: &Limits, value: f64) -> f64 {
    let beyond =
        (limits.min.unwrap_or(f64::NEG_INFINITY) - value).max(value - limits.max.unwrap_or(f64::INFINITY));
    if value.is_nan() { f64::INFINITY } else { beyond }
}

impl<'a> Expectation<'a> {
    /// `replay` is the reference replay, if the table names one.
    pub fn new(
        spec: &'a ExpectSpec,
        simulation: &Simulation,
        replay: Option<&mut Replay>,
    ) -> Result<Self, InputError> {
        let names = spec.channel.as_deref().map_or(vec!["x", "y", "z"], |channel| vec![channel]);
        let signals =
            names.iter().map(|name| spec.signal_id(name, simulation)).collect::<Result<Vec<_>, _>>()?;
        let unit = simulation.signals()[signals[0].index].unit;
        let limits = spec.limits(unit)?;
        let criterion = match (replay, limits.reaches) {
            (Some(replay), _) => {
                let (mut rows, (from, to)) = (VecDeque::new(), spec.window());
                if let Some(name) = names
                    .iter()
                    .find(|&&name| !replay.setup_at(0).channels().iter().any(|stored| stored == name))
                {
                    return Err(InputError::at(
                        format!("{} does not store the signal `{name}`", replay.name),
                        &spec.source_location,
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
                Criterion::MatchesReplay { rows, end: replay.duration(), first: None, worst: None }
            }
            (None, Some(target)) => {
                Criterion::TimeToReach { target, last: None, nearest: None, reached: None }
            }
            (None, None) => Criterion::Bounds { first: None, worst: None },
        };
        Ok(Self {
            spec,
            limits,
            unit: format!(" {unit}").trim_end().into(),
            signals,
            criterion,
            last_observed: None,
        })
    }

    /// Samples the simulation. Call it once at the start, and then after every step.
    pub fn observe(&mut self, simulation: &Simulation) {
        let (time, dt) = (simulation.time(), simulation.world().dt());
        let (limits, (from, to)) = (&self.limits, self.spec.window());
        if time + dt / 2.0 <= from || to.is_some_and(|to| time - dt / 2.0 > to) {
            return;
        }
        let now = Sample { time, value: simulation.value(self.signals[0]) };
        self.last_observed = Some(time);
        match &mut self.criterion {
            Criterion::Bounds { first, worst } => {
                let excess = excess(limits, now.value);
                if excess > worst.map_or(0.0, |worst| worst.0) {
                    (*first, *worst) = (first.or(Some(now)), Some((excess, now)));
                }
            }
            Criterion::TimeToReach { target, last, nearest, reached } => {
                let last = last.replace(now).unwrap_or(now);
                if reached.is_none() && (last.value - *target) * (now.value - *target) <= 0.0 {
                    let fraction = if now.value == last.value {
                        0.0
                    } else {
                        (*target - last.value) / (now.value - last.value)
                    };
                    *reached = Some(lerp(last.time, time, fraction) - from);
                }
                if nearest.is_none_or(|nearest| (now.value - *target).abs() < (nearest.value - *target).abs())
                {
                    *nearest = Some(now);
                }
            }
            Criterion::MatchesReplay { rows, first, worst, .. } => {
                while let Some((_, values)) = rows.pop_front_if(|row| row.0 < time + dt / 2.0) {
                    let squares = self
                        .signals
                        .iter()
                        .zip(values)
                        .map(|(&id, value)| (simulation.value(id) - value).powi(2));
                    let deviation = Sample { time, value: squares.sum::<f64>().sqrt() };
                    if deviation.value.is_nan()
                        || deviation.value
                            > worst.map_or(limits.tolerance.unwrap_or(0.0), |worst| worst.value)
                    {
                        (*first, *worst) = (first.or(Some(deviation)), Some(deviation));
                    }
                }
            }
        }
    }

    /// The failure message, or `None` if the expectation held. `end` is the run's final time and `dt` its
    /// step, s.
    pub fn failure(&self, end: f64, dt: f64) -> Option<String> {
        let (spec, (from, to)) = (self.spec, self.spec.window());
        let subject = spec.channel.as_ref().map_or("the vehicle".into(), |channel| format!("`{channel}`"));
        let (limits, unit, is_timed) = (&self.limits, &self.unit, self.limits.reaches.is_some());
        if self.last_observed.is_none() || (!is_timed && to.is_some_and(|to| to > end + dt)) {
            return Some(format!("the run ends at {end:.3} s, before {} s", to.unwrap_or(from)));
        }
        match &self.criterion {
            Criterion::Bounds { first, worst } => {
                let (first, (_, worst)) = first.zip(*worst)?;
                let since = if first.time < worst.time {
                    format!("; it was first out of bounds at {:.3} s", first.time)
                } else {
                    String::new()
                };
                Some(format!(
                    "{subject} should be {}, but is {:.6} at {:.3} s{since}",
                    describe_bounds(limits, unit),
                    worst.value,
                    worst.time
                ))
            }
            Criterion::TimeToReach { target, reached: Some(elapsed), .. } => (excess(limits, *elapsed) > 0.0)
                .then(|| {
                    format!(
                        "{subject} should take {} to reach {target}, but takes {elapsed:.3} s",
                        describe_bounds(limits, " s")
                    )
                }),
            Criterion::TimeToReach { target, nearest, .. } => nearest.map(|Sample { time, value }| {
                format!("{subject} never reaches {target}; it comes nearest with {value:.6} at {time:.3} s")
            }),
            Criterion::MatchesReplay { rows, end: replay_end, first, worst } => {
                let name = spec.replay.as_deref().unwrap_or_default();
                let mismatch = first.zip(*worst).map(|(first, Sample { time, value })| {
                    let tolerance = limits.tolerance.unwrap_or_default();
                    format!("{subject} should stay within {tolerance} of {name}, but is {value:.6} from it at {time:.3} s; it first strays at {:.3} s", first.time)
                });
                let is_other_length = !rows.is_empty() || replay_end + dt < to.unwrap_or(end);
                mismatch.or_else(|| {
                    is_other_length
                        .then(|| format!("the run ends at {end:.3} s, and {name} at {replay_end:.3} s"))
                })
            }
        }
    }
}
