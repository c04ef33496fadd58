//! The signals that a comparison looks for in a log, and the columns that could hold each.

use super::column::Column;
use super::heading::{Heading, unit_factor};
use super::map::Map;
use super::names::Name;
use crate::files::{InputError, unknown};
use crate::signals::Signal;
use crate::vehicle::CONTROLS;

/// The measured signals that are scored by default. Positions are left out, since their errors accumulate over a
/// drive. `side_slip` counts only in a log that lacks `vy`.
pub const DEFAULT_CHANNELS: [&str; 9] =
    ["vx", "vy", "side_slip", "ax", "ay", "yaw_rate", "roll", "pitch", "engine_rpm"];
/// The signals that give a log's place and heading at its start, which a comparison of any one of them needs.
pub const POSE: [&str; 3] = ["x", "y", "yaw"];
/// The inputs that steer by an angle, the preferred one first.
pub const STEERING_ANGLES: [&str; 2] = ["steering_wheel", "road_wheel_angle"];
pub const TIME: &str = "time";
pub const GEAR: &str = "gear";

/// A signal to look for.
pub struct WantedSignal<'a> {
    pub signal: String,
    pub unit: &'static str,
    pub map: Option<&'a Map>,
    /// Whether the signal drives the vehicle, as opposed to being measured.
    pub is_input: bool,
    /// Whether the user has named it with `--channel`.
    pub is_requested: bool,
}

/// A column that could hold a signal: the signal is the column, converted from `unit`, times `scale`, plus `offset`.
pub struct Candidate {
    /// The candidate with the lowest rank is taken.
    pub rank: usize,
    pub unit: String,
    pub scale: f64,
    pub offset: f64,
}

impl WantedSignal<'_> {
    pub fn candidate(&self, heading: &Heading, name: &Name) -> Option<Candidate> {
        let Some(map) = self.map else {
            let found = name.as_signal(&self.signal, self.unit)?;
            return Some(Candidate { rank: found.rank, unit: found.unit, scale: 1.0, offset: 0.0 });
        };
        let (rank, reading) = map.reading_of(heading)?;
        let in_name = || name.as_signal(&self.signal, self.unit).map(|found| found.unit);
        let unit = reading.unit.clone().or_else(in_name).unwrap_or(heading.unit.clone());
        Some(Candidate { rank, unit, scale: reading.scale, offset: reading.offset })
    }

    /// The factor from a candidate's unit to the signal's. A unit that cannot be converted is an error, unless the
    /// candidate has a scale to take its place.
    pub fn factor(&self, candidate: &Candidate) -> Result<f64, String> {
        let is_exempt = self.signal == GEAR || candidate.scale.abs() != 1.0;
        unit_factor(&candidate.unit, self.unit).or_else(|cause| if is_exempt { Ok(1.0) } else { Err(cause) })
    }
}

/// All the signals to look for: the time, the inputs, and the measured channels.
pub struct WantedSignals<'a> {
    pub time: WantedSignal<'a>,
    pub signals: Vec<WantedSignal<'a>>,
}

impl<'a> WantedSignals<'a> {
    /// `signals` are those of the vehicle, and `channels` those that the user asks to have scored.
    pub fn new(signals: &[Signal], maps: &'a [Map], channels: &[String]) -> Result<Self, InputError> {
        let inputs: Vec<&str> = STEERING_ANGLES
            .into_iter()
            .chain(CONTROLS.iter().map(|control| control.name))
            .chain([GEAR])
            .collect();
        let named = maps.iter().map(|map| (&map.signal, map.to_string()));
        let named = named.chain(channels.iter().map(|channel| (channel, format!("--channel {channel}"))));
        let mut names: Vec<&str> = inputs.iter().copied().chain(DEFAULT_CHANNELS).collect();
        for (name, flag) in named.filter(|(name, _)| *name != TIME) {
            if !signals.iter().any(|signal| signal.name == *name) {
                let known: Vec<_> = signals.iter().map(|signal| &signal.name).collect();
                return Err(InputError::at(unknown("signal", name, &known), flag));
            }
            let pose = POSE.into_iter().filter(|_| POSE.contains(&name.as_str()));
            for name in pose.chain([name.as_str()]) {
                if !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        for (index, map) in maps.iter().enumerate() {
            if maps[..index].iter().any(|earlier| earlier.signal == map.signal) {
                return Err(InputError::at("this signal is mapped twice", map.to_string()));
            }
        }
        let wanted = |name: &str, unit| {
            let map = maps.iter().find(|map| map.signal == name);
            // A log may steer by `steering`, and have the angle that results as a measurement.
            let is_requested = channels.iter().any(|channel| channel == name);
            WantedSignal {
                signal: name.into(),
                unit,
                map,
                is_input: inputs.contains(&name) && !(is_requested && STEERING_ANGLES.contains(&name)),
                is_requested,
            }
        };
        let of_vehicle =
            |name: &&str| Some(wanted(name, signals.iter().find(|signal| signal.name == *name)?.unit));
        Ok(Self { time: wanted(TIME, "s"), signals: names.iter().filter_map(of_vehicle).collect() })
    }

    /// Whether the column under `heading` could hold a wanted signal, and so must be read.
    pub fn include(&self, heading: &Heading) -> bool {
        let name = Name::of(heading);
        self.signals.iter().any(|wanted| wanted.candidate(heading, &name).is_some())
    }

    /// A column for the values under `heading`.
    pub fn column(&self, heading: Heading) -> Column {
        let name = Name::of(&heading);
        let has_unit = self
            .signals
            .iter()
            .filter_map(|wanted| wanted.candidate(&heading, &name))
            .any(|it| !it.unit.is_empty());
        Column { has_unit, ..Column::new(heading) }
    }

    /// The position of the time among `headings`, with the way to read it.
    pub fn time_among(&self, headings: &[Heading]) -> Option<(usize, Candidate)> {
        let candidate = |(index, heading)| Some((index, self.time.candidate(heading, &Name::of(heading))?));
        headings.iter().enumerate().filter_map(candidate).min_by_key(|(_, candidate)| candidate.rank)
    }
}
