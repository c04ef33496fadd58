//! Logged drives: reads a logger's file or a replay into the driver's inputs and the measured channels.

mod assign;
mod cleaning;
mod clock;
mod column;
mod consistency;
mod convert;
mod heading;
mod layout;
mod map;
mod names;
mod replay;
#[cfg(test)]
mod tests;
mod text;
mod usage;
mod wanted;

use std::path::Path;

use self::assign::assign;
use self::cleaning::{clean, cut, resumptions, sign_speed};
use self::convert::Assigned;
pub use self::convert::ColumnUse;
pub use self::map::Map;
pub use self::wanted::POSE;
use self::wanted::{DEFAULT_CHANNELS, GEAR, STEERING_ANGLES, TIME, WantedSignals};
use crate::files::InputError;
use crate::math::Curve;
use crate::signals::Signal;
use crate::sim::{Error, Script};
use crate::terrain::Terrain;
use crate::vehicle::{CONTROLS, Gear, VehicleSpec};

/// The channels that only the steering excites.
const LATERAL: [&str; 7] = ["vy", "side_slip", "ay", "yaw_rate", "roll", "roll_rate", "yaw"];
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
    /// Whether the log has no throttle, and is taken to have it shut.
    pub is_coasting: bool,
    pub channels: Vec<Channel>,
    /// The times at which the log resumes after a gap, s.
    pub resumptions: Vec<f64>,
    /// The terrain of a replay. A logger's file has none.
    pub terrain: Option<Terrain>,
    pub columns: Vec<ColumnUse>,
    /// The headings of the other columns.
    pub unused: Vec<String>,
    pub notes: Vec<String>,
    /// Signs that a column has the wrong sign or unit, or lacks values.
    pub inconsistencies: Vec<String>,
    /// Where the header is, for messages.
    place: String,
}

impl Log {
    pub fn load(path: &Path, request: &Request) -> Result<Self, Error> {
        let sought = WantedSignals::new(request.signals, request.maps, request.channels)?;
        let (mut file, terrain) = if replay::is_replay(path) {
            replay::read(path, &sought).map(|(file, terrain)| (file, Some(terrain)))?
        } else {
            (text::read(path, &sought, request.span[1])?, None)
        };
        let mut signals = assign(
            &mut file,
            &sought,
            request.vehicle.forward_gears(),
            request.vehicle.full_lock().is_some(),
        )?;
        let (start, duration) = cut(&mut signals, request.span).map_err(|cause| file.error(cause))?;
        sign_speed(&mut signals);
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
            is_coasting: false,
            channels: Vec::new(),
            resumptions: resumptions(&signals),
            terrain,
            columns: [time].into_iter().chain(signals.iter().map(|signal| signal.source.clone())).collect(),
            unused: unused.filter(|heading| !heading.is_empty()).collect(),
            inconsistencies: consistency::check(&signals, [start, duration], request.vehicle),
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
        self.inconsistencies.iter().try_for_each(|warning| write!(out, "\n  warning: {warning}"))
    }
}
