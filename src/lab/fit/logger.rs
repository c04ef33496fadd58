//! The keys of the `[logger]` table that a fit estimates along with the vehicle's.

use crate::files::Number;
use crate::lab::compare::VELOCITY_CHANNELS;
use crate::lab::log::Log;
use crate::vehicle::LoggerSpec;

/// An estimate may move this many of its prior's standard deviations from where it starts.
const BOUND_DEVIATIONS: f64 = 5.0;

/// One key of the `[logger]` table.
pub struct LoggerKey {
    pub key: &'static str,
    pub unit: &'static str,
    /// The standard deviation of the prior, which keeps the estimate near its start unless the logs say otherwise.
    /// Each is an estimate of how far off a carelessly mounted logger is.
    pub deviation: f64,
    /// The values that the table allows.
    range: [f64; 2],
    pub field: fn(&mut LoggerSpec) -> &mut f64,
    /// Whether the key changes how the vehicle is driven, and not only how it is seen.
    pub affects_run: bool,
    /// Whether the key shows in this fitted channel of this log.
    shows_in: fn(&str, &Log) -> bool,
}

macro_rules! key {
    ($($field:ident).+, $unit:expr, $deviation:expr, $range:expr, $affects_run:expr, $shows_in:expr) => {
        LoggerKey {
            key: concat!("logger", $(".", stringify!($field)),+),
            unit: $unit,
            deviation: $deviation,
            range: $range,
            field: |logger| &mut logger.$($field).+,
            affects_run: $affects_run,
            shows_in: $shows_in,
        }
    };
}

const ANY: [f64; 2] = [-20.0, 20.0];
const DELAYS: [f64; 2] = [-LoggerSpec::MAX_DELAY, LoggerSpec::MAX_DELAY];

fn is_sideways(channel: &str) -> bool {
    ["vy", "side_slip", "ay"].contains(&channel)
}

fn steers_by(angle: &str, channel: &str, log: &Log) -> bool {
    (is_sideways(channel) || channel == "yaw_rate")
        && log.steering_angle.as_ref().is_some_and(|(name, _)| *name == angle)
}

static KEYS: [LoggerKey; 15] = [
    key!(lever_arm.x, "m", 1.0, ANY, false, |channel, _| is_sideways(channel)),
    key!(lever_arm.y, "m", 0.4, ANY, false, |channel, log| ["vx", "ax"].contains(&channel)
        && log.is_steered()),
    key!(lever_arm.z, "m", 0.4, ANY, false, |channel, _| is_sideways(channel)),
    key!(heading, "rad", 0.02, [-0.5, 0.5], false, |channel, _| ["vy", "side_slip"].contains(&channel)),
    key!(delay, "s", 0.1, DELAYS, true, |channel, _| !VELOCITY_CHANNELS.contains(&channel)),
    key!(velocity_delay, "s", 0.1, DELAYS, true, |channel, _| VELOCITY_CHANNELS.contains(&channel)),
    key!(gravity, "", 1.0, [0.0, 1.0], false, |channel, _| ["ax", "ay"].contains(&channel)),
    key!(offset.steering_wheel, "rad", 0.1, ANY, true, |channel, log| steers_by(
        "steering_wheel",
        channel,
        log
    )),
    key!(offset.road_wheel_angle, "rad", 0.006, ANY, true, |channel, log| steers_by(
        "road_wheel_angle",
        channel,
        log
    )),
    key!(offset.vy, "m/s", 0.05, ANY, false, |channel, _| channel == "vy"),
    key!(offset.ax, "m/s²", 0.5, ANY, false, |channel, _| channel == "ax"),
    key!(offset.ay, "m/s²", 0.5, ANY, false, |channel, _| channel == "ay"),
    key!(offset.yaw_rate, "rad/s", 0.02, ANY, false, |channel, _| channel == "yaw_rate"),
    key!(offset.roll, "rad", 0.03, ANY, false, |channel, _| channel == "roll"),
    key!(offset.pitch, "rad", 0.03, ANY, false, |channel, _| channel == "pitch"),
];

impl LoggerKey {
    /// The keys that show in any of the fitted `channels`, each given by its name and its log.
    pub fn shown_by(channels: &[(&str, &Log)]) -> Vec<&'static Self> {
        let measured = || channels.iter().filter(|(_, log)| log.terrain.is_none());
        KEYS.iter().filter(|key| measured().any(|(channel, log)| (key.shows_in)(channel, log))).collect()
    }

    /// Every key with its value in a file that has no `[logger]` table.
    pub fn defaults() -> impl Iterator<Item = Number> {
        KEYS.iter().map(|key| Number { key: key.key.into(), value: 0.0, unit: key.unit.into() })
    }

    pub fn bounds(&self, start: f64) -> [f64; 2] {
        [-1.0, 1.0].map(|side| {
            (start + side * BOUND_DEVIATIONS * self.deviation).clamp(self.range[0], self.range[1])
        })
    }
}
