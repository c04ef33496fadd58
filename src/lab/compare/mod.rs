//! Compares a simulation with a logged drive, and scores each channel.

mod drive;
mod follower;
pub mod page;
mod trace;

use serde::Serialize;
use serde::ser::Serializer;

pub use self::drive::{LoggedDrive, Run};
pub use self::trace::{LOGGER_CHANNELS, Trace, VELOCITY_CHANNELS};
use super::log::{Channel, ColumnUse, Log, Pedals};
use super::series::{self, Point, low_pass, values};
use crate::files::units;
use crate::vehicle::LoggerSpec;

/// The default frequency at which both sides are filtered before they are scored, Hz. A body's motion lies below it,
/// and the vibration that a log picks up from the road and the engine above.
pub const DEFAULT_FILTER_HZ: f64 = 3.0;
/// A vehicle that follows a speed and misses it by more than this r.m.s. error gets a warning, m/s. So does
/// one that misses it by this share.
const MAX_FOLLOWING_ERROR: f64 = 1.0;
const MAX_FOLLOWING_SHARE: f64 = 0.2;

/// How well one channel is matched. Both sides are filtered, and all but `normalised` is in the channel's unit.
#[derive(Serialize)]
pub struct Score {
    #[serde(skip)]
    pub name: String,
    pub unit: &'static str,
    /// The root-mean-square error.
    pub rms: f64,
    /// That over the logged channel's standard deviation, or `None` if the channel is constant.
    pub normalised: Option<f64>,
    /// The mean error, which is positive if the simulation reads higher.
    pub bias: f64,
    /// The greatest magnitude of the error.
    pub peak: f64,
    /// Whether the vehicle is made to follow this channel, so that its score says little about the model.
    pub followed: bool,
    #[serde(skip)]
    logged: Vec<Point>,
    /// The simulated minus the logged value, at the times of `logged`.
    #[serde(skip)]
    errors: Vec<f64>,
}

/// The result of driving one log.
#[derive(Serialize)]
pub struct Comparison<'a> {
    #[serde(skip)]
    pub source: &'a Log,
    log: &'a str,
    duration: f64,
    /// `logged` or `follow-speed`.
    pedals: &'static str,
    filter_hz: f64,
    #[serde(serialize_with = "by_name")]
    pub channels: Vec<Score>,
    columns: &'a [ColumnUse],
    unused_columns: &'a [String],
    /// What the reader of the log has noted.
    notes: &'a [String],
    warnings: Vec<String>,
    /// How many of the last `warnings` are about the run, and not about the log.
    #[serde(skip)]
    run_warnings: usize,
}

fn by_name<S: Serializer>(scores: &[Score], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(scores.iter().map(|score| (&score.name, score)))
}

/// The simulated minus the logged value of `channel` at each of its times, filtered at `filter_hz`.
pub fn errors(
    channel: &Channel,
    drive: &LoggedDrive,
    trace: &Trace,
    logger: &LoggerSpec,
    filter_hz: f64,
) -> Vec<Point> {
    let mut errors = trace.readings(channel, drive.log, &drive.logger(logger));
    errors.iter_mut().zip(&channel.samples.points).for_each(|(error, logged)| error[1] -= logged[1]);
    low_pass(&mut errors, filter_hz);
    errors
}

/// Whether the vehicle is made to match `channel` by following the log's speed.
pub fn is_followed(channel: &Channel, log: &Log) -> bool {
    log.pedals == Pedals::FollowSpeed && ["vx", "ax"].contains(&channel.name.as_str())
}

impl<'a> Comparison<'a> {
    pub fn new(drive: &LoggedDrive<'a>, trace: &Trace, logger: &LoggerSpec, filter_hz: f64) -> Self {
        let log = drive.log;
        let score = |channel: &Channel| {
            let errors: Vec<f64> = values(&errors(channel, drive, trace, logger, filter_hz)).collect();
            let mut logged = channel.samples.points.clone();
            low_pass(&mut logged, filter_hz);
            let (rms, deviation) =
                (series::rms(errors.iter().copied()), series::standard_deviation(values(&logged)));
            Score {
                name: channel.name.clone(),
                unit: channel.unit,
                rms,
                normalised: (deviation > 1e-9 * series::rms(values(&logged))).then(|| rms / deviation),
                bias: series::mean(errors.iter().copied()),
                peak: errors.iter().fold(0.0, |peak, error| error.abs().max(peak)),
                followed: is_followed(channel, log),
                logged,
                errors,
            }
        };
        let channels: Vec<Score> =
            log.channels.iter().filter(|channel| channel.is_scored).map(score).collect();
        let mut warnings: Vec<String> = log.inconsistencies.clone();
        if !drive.braking.is_empty() {
            let seconds = drive.braking_time();
            warnings.push(format!("the log has no brake, so its speed is followed for the {seconds:.1} s in which it brakes hard; --map brake=COLUMN gives one, and --map brake=0 none"));
        }
        if let Some(speed) = log.channel("vx").filter(|speed| is_followed(speed, log)) {
            let error = series::rms(values(&errors(speed, drive, trace, logger, filter_hz)));
            if error
                > MAX_FOLLOWING_ERROR
                    .min(MAX_FOLLOWING_SHARE * series::rms(values(&speed.samples.points)))
                    .max(0.05)
            {
                warnings.push(format!("the vehicle misses the log's speed by {error:.2} m/s r.m.s.: it spins, or lacks the power or the brakes"));
            }
        }
        Self {
            source: log,
            log: &log.name,
            duration: log.duration,
            pedals: if log.pedals == Pedals::FollowSpeed { "follow-speed" } else { "logged" },
            filter_hz,
            channels,
            columns: &log.columns,
            unused_columns: &log.unused,
            notes: &log.notes,
            run_warnings: warnings.len() - log.inconsistencies.len(),
            warnings,
        }
    }

    /// The warnings about the run. Those about the log are part of its description.
    pub fn run_warnings(&self) -> &[String] {
        &self.warnings[self.warnings.len() - self.run_warnings..]
    }
}

impl Score {
    /// The normalised error as a percentage, or a dash.
    pub fn percentage(&self) -> String {
        self.normalised.map_or("-".into(), |fraction| format!("{:.1}%", 100.0 * fraction))
    }

    /// The r.m.s., the mean and the greatest error, to three digits.
    fn figures(&self) -> [f64; 3] {
        [self.rms, self.bias, self.peak].map(|value| units::rounded((value * 1e6).round() / 1e6, 3))
    }
}

impl std::fmt::Display for Comparison<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "{:20}{:>11}{:>14}{:>11}{:>11}",
            "channel", "normalised", "r.m.s. error", "mean", "greatest"
        )?;
        self.channels.iter().try_for_each(|score| {
            let ([rms, bias, peak], remark) =
                (score.figures(), if score.followed { ", followed" } else { "" });
            write!(
                out,
                "\n{:20}{:>11}{rms:>14}{bias:>11}{peak:>11} {}{remark}",
                score.name,
                score.percentage(),
                score.unit
            )
        })
    }
}
