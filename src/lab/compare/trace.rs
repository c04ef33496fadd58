//! A simulation's signals over time, and what a logger with a lever arm, offsets and delays would read of them.

use crate::files::InputError;
use crate::lab::log::{Channel, Log, POSE};
use crate::lab::series::{self, Point};
use crate::math::{Vec2, Vec3, lerp};
use crate::physics::GRAVITY;
use crate::signals::SignalId;
use crate::sim::Simulation;
use crate::vehicle::LoggerSpec;

/// The signals from which a logger's velocities and accelerations follow. They are the first columns of a trace.
const MOTION: [&str; 9] = ["vx", "vy", "ax", "ay", "roll_rate", "pitch_rate", "yaw_rate", "roll", "pitch"];
/// Where each group of those starts.
const VELOCITY: usize = 0;
const ACCELERATION: usize = 2;
const RATES: usize = 4;
const ATTITUDE: usize = 7;
/// The signals that a logger's place and offsets change, and that any trace can give.
pub const LOGGER_CHANNELS: [&str; 8] = ["vx", "vy", "side_slip", "ax", "ay", "yaw_rate", "roll", "pitch"];
/// The channels that have the logger's `velocity_delay`.
pub const VELOCITY_CHANNELS: [&str; 5] = ["vx", "vy", "side_slip", "x", "y"];
/// The trace is sampled at least this often, and as often as the log's fastest channel, Hz.
const MIN_RATE_HZ: f64 = 100.0;
/// The lower bound on the forward speed in a side-slip angle, as in the `side_slip` signal, m/s.
const MIN_SLIP_SPEED: f64 = 0.1;

/// Signals at even intervals from time zero.
pub struct Trace {
    /// The steps between two rows, and their duration, s.
    pub steps_per_row: u64,
    interval: f64,
    columns: Vec<(String, SignalId, Vec<f64>)>,
}

impl Trace {
    /// An empty trace, with the signals that the scored channels of `log` need.
    pub fn for_log(log: &Log, simulation: &Simulation) -> Result<Self, InputError> {
        let scored = || log.channels.iter().filter(|channel| channel.is_scored);
        let has_pose = scored().any(|channel| POSE.contains(&channel.name.as_str()));
        let others = scored()
            .map(|channel| channel.name.as_str())
            .filter(|name| !MOTION.contains(name) && !POSE.contains(name));
        let rate = |channel: &Channel| channel.samples.points.len() as f64 / log.duration.max(1.0);
        // The margin keeps a log at 100 Hz, whose count of rows includes both ends, on a trace of 100 Hz.
        let steps_per_row =
            (1.05 * simulation.rate_hz() / scored().map(rate).fold(MIN_RATE_HZ, f64::max)).max(1.0) as u64;
        let interval = steps_per_row as f64 / simulation.rate_hz();
        let column = |name: &str| {
            let id = simulation.signal_id(name).map_err(|error| error.located(&log.name))?;
            Ok((name.into(), id, Vec::with_capacity((log.duration / interval) as usize + 2)))
        };
        let names = MOTION.into_iter().chain(POSE.into_iter().filter(|_| has_pose)).chain(others);
        Ok(Self { steps_per_row, interval, columns: names.map(column).collect::<Result<_, InputError>>()? })
    }

    /// Adds a row.
    pub fn record(&mut self, simulation: &Simulation) {
        for (name, id, values) in &mut self.columns {
            let value = simulation.value(*id);
            let before = values.last().filter(|_| name == "yaw");
            values.push(before.map_or(value, |&before| series::nearest_turn(value, before)));
        }
    }

    /// The value in a column at `time`, which is held before the first row and after the last.
    fn at(&self, column: usize, time: f64) -> f64 {
        let (values, position) = (&self.columns[column].2, (time / self.interval).max(0.0));
        let value = |row: usize| values[row.min(values.len() - 1)];
        lerp(value(position as usize), value(position as usize + 1), position.fract())
    }

    fn column_of(&self, name: &str) -> usize {
        self.columns
            .iter()
            .position(|column| column.0 == name)
            .expect("the trace has the log's scored signals")
    }

    /// The roll, pitch and yaw rates at `time`.
    fn rates(&self, time: f64) -> Vec3 {
        Vec3::from_fn(|axis, _| self.at(RATES + axis, time))
    }

    /// The velocity of the logger, in the chassis' axes.
    fn velocity(&self, arm: &Vec3, time: f64) -> Vec2 {
        Vec2::new(self.at(VELOCITY, time), self.at(VELOCITY + 1, time)) + self.rates(time).cross(arm).xy()
    }

    /// What accelerometers at the logger read, in the chassis' axes, if they feel the share `gravity` of gravity.
    fn acceleration(&self, arm: &Vec3, gravity: f64, time: f64) -> Vec2 {
        let rates = self.rates(time);
        let spin_up =
            (self.rates(time + self.interval) - self.rates(time - self.interval)) / (2.0 * self.interval);
        let (roll, pitch) = (self.at(ATTITUDE, time), self.at(ATTITUDE + 1, time));
        let up = Vec2::new(-libm::sin(pitch), libm::sin(roll) * libm::cos(pitch));
        Vec2::new(self.at(ACCELERATION, time), self.at(ACCELERATION + 1, time))
            + (spin_up.cross(arm) + rates.cross(&rates.cross(arm))).xy()
            + up * (gravity * GRAVITY)
    }

    /// What `logger` reads of the signal `name` at `time`. The trace must have that signal, unless it is one of
    /// `LOGGER_CHANNELS`.
    pub fn reading(&self, name: &str, logger: &LoggerSpec, time: f64) -> f64 {
        let (arm, time) = (
            Vec3::new(logger.lever_arm.x, logger.lever_arm.y, logger.lever_arm.z),
            time - delay_of(name, logger),
        );
        let (velocity, axis) =
            (|| turned(self.velocity(&arm, time), -logger.heading), usize::from(name.ends_with('y')));
        let value = match name {
            "vx" | "vy" => velocity()[axis],
            "ax" | "ay" => turned(self.acceleration(&arm, logger.gravity, time), -logger.heading)[axis],
            "side_slip" => libm::atan2(velocity().y, velocity().x.abs().max(MIN_SLIP_SPEED)),
            _ => self.at(self.column_of(name), time),
        };
        value + logger.offset.of(name)
    }

    /// What `logger` would have read of a channel of `log`, at that channel's own times. A position or a heading
    /// starts from the log's.
    pub fn readings(&self, channel: &Channel, log: &Log, logger: &LoggerSpec) -> Vec<Point> {
        let (name, [start, origin]) = (channel.name.as_str(), channel.samples.points[0]);
        let change =
            |name: &str, time: f64| self.reading(name, logger, time) - self.reading(name, logger, start);
        let turn = |yaw: &Channel| yaw.samples.at(start) - self.reading("yaw", logger, start);
        let read = |time: f64| match name {
            "yaw" => origin + change(name, time),
            "x" | "y" => {
                let moved = Vec2::new(change("x", time), change("y", time));
                origin + turned(moved, log.channel("yaw").map_or(0.0, turn))[usize::from(name == "y")]
            }
            _ => self.reading(name, logger, time),
        };
        channel.samples.points.iter().map(|&[time, _]| [time, read(time)]).collect()
    }
}

/// The time by which `logger` reads a channel late, s.
pub fn delay_of(channel: &str, logger: &LoggerSpec) -> f64 {
    if VELOCITY_CHANNELS.contains(&channel) { logger.velocity_delay } else { logger.delay }
}

/// `vector` turned anticlockwise by `angle`.
pub fn turned(vector: Vec2, angle: f64) -> Vec2 {
    let (sine, cosine) = libm::sincos(angle);
    Vec2::new(cosine * vector.x - sine * vector.y, sine * vector.x + cosine * vector.y)
}
