//! Prepares a log's signals for a run: cuts out the part to use, removes spikes, and finds gaps.

use super::column::Columns;
use super::convert::Assigned;
use super::wanted::{GEAR, STEERING_ANGLES};
use crate::files::InputError;
use crate::lab::series::{self, Point};

/// A channel needs at least this many values, and a log this much time, s.
const MIN_SAMPLES: usize = 3;
const MIN_DURATION: f64 = 0.02;
/// A speed that leaves its neighbours and returns faster than this is a spike at any sample rate, m/s².
const MAX_ACCELERATION: f64 = 12.0;
/// A speed that is never below this has no sign, m/s.
const MIN_UNSIGNED_SPEED: f64 = -0.2;

/// Keeps the part of the signals within `span`, and makes its start time zero. Returns that start and the duration, s.
pub fn cut(signals: &mut [Assigned], [from, to]: [f64; 2]) -> Result<(f64, f64), String> {
    let end =
        signals.iter().filter_map(|signal| signal.points.last()).map(|last| last[0]).fold(0.0, f64::max);
    if from >= to {
        return Err("--to must be later than --from".into());
    }
    if end > 0.0
        && end - from < MIN_DURATION
        && signals.iter().any(|signal| signal.points.len() >= MIN_SAMPLES)
    {
        return Err(match from {
            0.0 => format!(
                "the log lasts only {end} s; if its time is in another unit, give it as in --map 'time=COLUMN (days)'"
            ),
            _ => format!("nothing is left after --from {from}: the log ends at {end} s"),
        });
    }
    for signal in signals.iter_mut() {
        let (first, last) = (
            signal.points.partition_point(|point| point[0] < from),
            signal.points.partition_point(|point| point[0] <= to),
        );
        // An input also needs its points on either side, between which it is interpolated.
        let margin = usize::from(signal.is_input);
        signal.points.truncate(last + margin);
        signal.points.drain(..first.saturating_sub(margin));
        signal.points.iter_mut().for_each(|point| point[0] -= from);
    }
    Ok((from, end.min(to) - from))
}

/// Removes spikes from the measured channels and the steering, repeated times from the channels, and the channels that
/// have too few values. `start` is the time in the file of the signals' time zero, s.
pub fn clean(signals: &mut Vec<Assigned>, start: f64, file: &mut Columns) -> Result<(), InputError> {
    for signal in signals.iter_mut() {
        let (count, column) = (signal.points.len(), &signal.source.column);
        if !signal.is_input {
            signal.points.dedup_by_key(|point| point[0]);
            if 3 * signal.points.len() < count {
                return Err(file.error(format!(
                    "the {count} values of `{column}` share {} times, so `{}` is too coarse; name a finer one with --map time=COLUMN",
                    signal.points.len(),
                    file.time.0
                )));
            }
        }
        if signal.source.signal == "yaw" {
            series::unwrap_angles(&mut signal.points);
        }
        if !signal.is_input || STEERING_ANGLES.contains(&signal.source.signal.as_str()) {
            let max_slope = if signal.source.signal == "vx" { MAX_ACCELERATION } else { f64::INFINITY };
            let spikes = series::remove_spikes(&mut signal.points, max_slope);
            file.notes.extend(spikes.first().map(|first| match spikes.len() {
                1 => format!("a spike in `{column}` at {:.2} s is left out", start + first),
                count => format!(
                    "{count} spikes in `{column}` are left out; the first is at {:.2} s",
                    start + first
                ),
            }));
        }
    }
    for short in signals.extract_if(.., |signal| !signal.is_input && signal.points.len() < MIN_SAMPLES) {
        file.notes
            .push(format!("`{}` has fewer than {MIN_SAMPLES} values, and is not used", short.source.column));
    }
    Ok(())
}

/// The times at which the densest measured channel resumes after a gap in which no input was logged either.
pub fn resumptions(signals: &[Assigned]) -> Vec<f64> {
    let densest = signals.iter().filter(|signal| !signal.is_input).max_by_key(|signal| signal.points.len());
    let points: &[Point] = densest.map_or(&[], |signal| &signal.points);
    let is_silent = |[from, to]: &[f64; 2]| {
        let (early, late) = (from + 0.25 * (to - from), to - 0.25 * (to - from));
        let count_before =
            |signal: &Assigned, time: f64| signal.points.partition_point(|point| point[0] < time);
        signals.iter().all(|signal| count_before(signal, early) == count_before(signal, late))
    };
    let gaps =
        series::runs(points).into_iter().skip(1).map(|run| [points[run.start - 1][0], points[run.start][0]]);
    gaps.filter(is_silent).map(|[_, end]| end).collect()
}

/// Makes the speed negative while the gear is reverse, if the log gives it with no sign, as most loggers do.
pub fn sign_speed(signals: &mut [Assigned]) {
    let position = |name: &str| signals.iter().position(|signal| signal.source.signal == name);
    let Some((speed, gear)) = position("vx").zip(position(GEAR)) else { return };
    let Ok([speed, gear]) = signals.get_disjoint_mut([speed, gear]) else { return };
    if series::values(&speed.points).all(|speed| speed > MIN_UNSIGNED_SPEED) {
        for [time, speed] in &mut speed.points {
            let last = gear.points.partition_point(|point| point[0] <= *time).saturating_sub(1);
            *speed *= if gear.points.get(last).is_some_and(|point| point[1] < -0.5) { -1.0 } else { 1.0 };
        }
    }
}
