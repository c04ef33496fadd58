//! Logged drives: reads a logger's file or a replay into the driver's inputs and the measured channels.

mod assign;
mod clock;
mod column;
mod consistency;
mod heading;
mod layout;
mod map;
mod names;
mod replay;
#[cfg(test)]
mod tests;
mod text;
mod wishes;

use std::path::Path;

pub use self::assign::ColumnUse;
use self::assign::{Assigned, assign};
use self::column::Columns;
pub use self::consistency::Doubt;
pub use self::map::Map;
pub use self::wishes::POSE;
use self::wishes::{DEFAULT_CHANNELS, GEAR, STEERING_ANGLES, TIME, Wishes};
use super::series::{self, Point};
use crate::files::InputError;
use crate::math::Curve;
use crate::signals::Signal;
use crate::sim::{Error, Script};
use crate::terrain::Terrain;
use crate::vehicle::{CONTROLS, Gear, VehicleSpec};

/// The channels that only the steering excites.
const LATERAL: [&str; 7] = ["vy", "side_slip", "ay", "yaw_rate", "roll", "roll_rate", "yaw"];
/// A coast-down's speed, smoothed at this frequency in Hz, falls by at least the first of these fractions of its start,
/// and never rises by the second.
const COASTING_CUTOFF_HZ: f64 = 0.5;
const MIN_COASTING_FALL: f64 = 0.1;
const MAX_COASTING_RISE: f64 = 0.02;
/// A channel needs at least this many values.
const MIN_SAMPLES: usize = 3;
/// The description of a log lists at most this many of its unused columns.
const MAX_LISTED_COLUMNS: usize = 12;

/// How to read a log, and for which vehicle.
pub struct Request<'a> {
    pub vehicle: &'a VehicleSpec,
    pub signals: &'a [Signal],
    pub maps: &'a [Map],
    /// The channels to score. If there are none, the usual ones and the mapped ones are scored.
    pub channels: &'a [String],
    /// Whether to follow the log's speed even if it has pedals.
    pub follow_speed: bool,
    /// The part of the log to use, in seconds from its first row.
    pub span: [f64; 2],
}

/// One measured signal of a log.
pub struct Channel {
    pub name: String,
    pub unit: &'static str,
    /// At least three points, at rising times.
    pub samples: Curve,
    pub is_scored: bool,
    /// Whether the user has named it with `--channel`.
    pub is_requested: bool,
}

/// What works the pedals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pedals {
    Logged,
    /// The log has a throttle and a speed, but no brake. Where it brakes hard, its speed is followed.
    LoggedThrottle,
    FollowSpeed,
}

/// A logged drive. Its times count from its start.
pub struct Log {
    pub name: String,
    /// The time from the file's first row to the start, s.
    pub start: f64,
    pub duration: f64,
    /// The controls and the gear lever.
    pub controls: Script,
    /// The signal of the logged steering angle, and its values, if the log steers by one.
    pub steering_angle: Option<(&'static str, Curve)>,
    pub pedals: Pedals,
    pub channels: Vec<Channel>,
    /// The times at which the log resumes after a gap, s.
    pub resumptions: Vec<f64>,
    /// The terrain of a replay. A logger's file has none.
    pub terrain: Option<Terrain>,
    pub columns: Vec<ColumnUse>,
    /// The headings of the other columns.
    pub unused: Vec<String>,
    pub notes: Vec<String>,
    pub doubts: Vec<Doubt>,
    /// Where the header is, for messages.
    place: String,
}

impl Log {
    pub fn load(path: &Path, request: &Request) -> Result<Self, Error> {
        let wishes = Wishes::new(request.signals, request.maps, request.channels)?;
        let (mut file, terrain) = if replay::is_replay(path) {
            replay::read(path, &wishes).map(|(file, terrain)| (file, Some(terrain)))?
        } else {
            (text::read(path, &wishes)?, None)
        };
        let mut signals = assign(
            &mut file,
            &wishes,
            request.vehicle.forward_gears(),
            request.vehicle.full_lock().is_some(),
        )?;
        let (start, duration) = cut(&mut signals, request.span).map_err(|cause| file.error(cause))?;
        clean(&mut signals, start, &mut file)?;

        let is_unused = |index: &usize| signals.iter().all(|signal| signal.column != Some(*index));
        let unused =
            (0..file.columns.len()).filter(is_unused).map(|index| file.columns[index].heading.to_string());
        let time =
            ColumnUse { signal: TIME.into(), column: file.time.0.clone(), reading: file.time.1.clone() };
        let mut log = Self {
            name: file.file.clone(),
            start,
            duration,
            controls: Script::default(),
            steering_angle: None,
            pedals: Pedals::Logged,
            channels: Vec::new(),
            resumptions: resumptions(&signals),
            terrain,
            columns: [time].into_iter().chain(signals.iter().map(|signal| signal.source.clone())).collect(),
            unused: unused.filter(|heading| !heading.is_empty()).collect(),
            doubts: consistency::doubts(&signals, duration),
            place: file.error("").place().unwrap_or_default().into(),
            notes: file.notes,
        };
        if let Some(first) = log.resumptions.first() {
            log.notes.push(format!(
                "the vehicle restarts from the log after each gap; of {}, the first ends at {:.1} s",
                log.resumptions.len(),
                start + first
            ));
        }
        signals.into_iter().for_each(|signal| log.add(signal, request));
        log.choose_pedals(request)?;
        log.choose_channels(request)?;
        Ok(log)
    }

    fn add(
        &mut self,
        Assigned { source, unit, is_input, is_mapped, points, .. }: Assigned,
        request: &Request,
    ) {
        let (name, curve) = (source.signal, Curve { points });
        let is_requested = request.channels.contains(&name);
        if !is_input {
            let is_usual = is_mapped
                || (DEFAULT_CHANNELS.contains(&name.as_str()) && (name != "side_slip" || !self.has("vy")));
            let is_scored = is_requested || (request.channels.is_empty() && is_usual);
            self.channels.push(Channel { name, unit, samples: curve, is_scored, is_requested });
        } else if let Some(angle) = STEERING_ANGLES.into_iter().find(|angle| *angle == name) {
            self.steering_angle = Some((angle, curve));
        } else if let Some(index) = CONTROLS.iter().position(|control| control.name == name) {
            self.controls.curves[index] = curve;
        } else {
            debug_assert_eq!(name, GEAR, "the gear is the only other input");
            self.controls.gears =
                curve.points.iter().map(|&[time, gear]| (time, Gear::from_signal(gear))).collect();
            self.controls.gears.dedup_by_key(|(_, gear)| *gear);
            // The first gear holds from the start, even if its cell is not in the first row.
            self.controls.gears.first_mut().into_iter().for_each(|first| first.0 = f64::MIN);
        }
    }

    fn choose_pedals(&mut self, request: &Request) -> Result<(), InputError> {
        let is_coasting = !self.has("throttle") && !request.follow_speed && self.only_slows_down();
        if is_coasting {
            let note = "it has no throttle and only slows down, so the throttle stays shut; \
                        --map gear=N coasts in neutral, and --follow-speed follows the speed";
            self.notes.push(note.into());
        }
        let is_throttle_known = is_coasting || (self.has("throttle") && !request.follow_speed);
        self.pedals = match (is_throttle_known, self.has("brake"), self.has("vx")) {
            (true, false, true) => Pedals::LoggedThrottle,
            (true, ..) => Pedals::Logged,
            (false, _, true) => Pedals::FollowSpeed,
            (false, _, false) if request.follow_speed => {
                return Err(self.lacks("--follow-speed needs the log's speed", "vx"));
            }
            (false, _, false) => {
                let cause = "the log has neither a throttle to drive with nor a speed to follow";
                return Err(self.lacks(cause, "throttle=COLUMN or --map vx"));
            }
        };
        if self.pedals == Pedals::FollowSpeed && !request.follow_speed {
            self.notes.push("it has no throttle, so the vehicle follows its speed".into());
        }
        Ok(())
    }

    /// Whether the log is of a coast-down or a stop: it has no steering angle, and its speed falls well, but never
    /// rises.
    fn only_slows_down(&self) -> bool {
        let Some(speed) = self.channel("vx").filter(|_| self.steering_angle.is_none()) else { return false };
        let mut points = speed.samples.points.clone();
        series::low_pass(&mut points, COASTING_CUTOFF_HZ);
        let (first, mut lowest) = (points[0][1], f64::MAX);
        let never_rises = series::values(&points).all(|speed| {
            lowest = lowest.min(speed);
            speed - lowest <= MAX_COASTING_RISE * first
        });
        never_rises && first > 0.0 && lowest < (1.0 - MIN_COASTING_FALL) * first
    }

    fn choose_channels(&mut self, request: &Request) -> Result<(), InputError> {
        if let Some(name) = request.channels.iter().find(|name| self.channel(name).is_none()) {
            let is_input = self.has(name);
            let cause = format!("`{name}` drives the vehicle, so it cannot be scored");
            return Err(if is_input {
                self.error(cause)
            } else {
                self.lacks(&format!("the log has no `{name}`"), name)
            });
        }
        let is_steered = self.is_steered();
        let mut unexplained = Vec::new();
        for channel in self
            .channels
            .iter_mut()
            .filter(|it| !is_steered && it.is_scored && LATERAL.contains(&it.name.as_str()))
        {
            channel.is_scored = false;
            unexplained.push((format!("`{}`", channel.name), channel.is_requested));
        }
        let names = unexplained.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        let has_none = self.channels.iter().all(|channel| !channel.is_scored);
        if unexplained.iter().any(|&(_, is_requested)| is_requested || has_none) {
            return Err(
                self.lacks(&format!("the log has no steering, which {names} needs"), STEERING_ANGLES[0])
            );
        }
        if has_none {
            let cause =
                format!("there is nothing to score: a log needs one of {}", DEFAULT_CHANNELS.join(", "));
            return Err(self.lacks(&cause, "SIGNAL"));
        }
        if !unexplained.is_empty() {
            self.notes.push(format!("it has no steering, so the vehicle drives straight and {names} is not scored; --map steering_wheel=COLUMN gives one"));
        }
        Ok(())
    }

    /// Whether the log has a column or a constant for `signal`.
    pub fn has(&self, signal: &str) -> bool {
        self.columns.iter().any(|column| column.signal == signal)
    }

    pub fn is_steered(&self) -> bool {
        self.steering_angle.is_some() || self.has("steering")
    }

    /// Whether the log has a channel that shows cornering.
    pub fn has_turns(&self) -> bool {
        LATERAL.iter().any(|name| self.has(name))
    }

    pub fn channel(&self, name: &str) -> Option<&Channel> {
        self.channels.iter().find(|channel| channel.name == name)
    }

    pub fn error(&self, cause: impl Into<String>) -> InputError {
        InputError::at(cause, &self.place)
    }

    /// The error for a log that lacks a column for `signal`, with the way to give one.
    pub fn lacks(&self, cause: &str, signal: &str) -> InputError {
        let unused =
            self.unused_list().map_or(String::new(), |list| format!("\n  The unused columns are {list}"));
        self.error(format!("{cause}; name the column with --map {signal}=COLUMN{unused}"))
    }

    fn unused_list(&self) -> Option<String> {
        let (listed, rest) = self.unused.split_at(self.unused.len().min(MAX_LISTED_COLUMNS));
        let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        (!listed.is_empty()).then(|| listed.join(", ") + &more)
    }
}

impl std::fmt::Display for Log {
    /// Says what each column was taken for.
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}: {:.1} s", self.name, self.duration)?;
        if self.terrain.is_none() {
            for ColumnUse { signal, column, reading } in &self.columns {
                let is_plain = reading.is_empty() || column.ends_with(&format!("({reading})"));
                write!(
                    out,
                    "\n  {signal:17} <- {column}{}",
                    if is_plain { String::new() } else { format!("  [{reading}]") }
                )?;
            }
            self.unused_list().map_or(Ok(()), |list| write!(out, "\n  not using the columns {list}"))?;
        }
        self.notes.iter().try_for_each(|note| write!(out, "\n  note: {note}"))?;
        self.doubts.iter().try_for_each(|doubt| write!(out, "\n  warning: {}", doubt.message))
    }
}

/// Keeps the part of the signals within `span`, and makes its start time zero. Returns that start and the duration, s.
fn cut(signals: &mut [Assigned], [from, to]: [f64; 2]) -> Result<(f64, f64), String> {
    let end =
        signals.iter().filter_map(|signal| signal.points.last()).map(|last| last[0]).fold(0.0, f64::max);
    if from > 0.0 && from >= end.min(to) {
        return Err(format!("nothing lies between --from and --to: the log ends at {end} s"));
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
fn clean(signals: &mut Vec<Assigned>, start: f64, file: &mut Columns) -> Result<(), InputError> {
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
            let spikes = series::remove_spikes(&mut signal.points);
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
fn resumptions(signals: &[Assigned]) -> Vec<f64> {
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
