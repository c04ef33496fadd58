//! Parameter identification: adjusts numeric keys of a vehicle to match target figures, logged drives, or both.

mod key;
mod least_squares;
mod logger;
mod model;
mod result;
mod stages;
mod target;
mod uncertainty;

use rayon::prelude::*;

use self::key::Key;
use self::least_squares::Search;
use self::logger::LoggerKey;
pub use self::model::Problem;
use self::model::{FittedChannel, Model, Outcome};
pub use self::result::Fit;
use self::result::{ChannelResult, FittedKey, TargetResult};
pub use self::target::Target;
use self::uncertainty::{Uncertainty, uncertainties};
use super::compare::{self, Comparison, LoggedDrive, Run};
use super::log::{Channel, Log, Pedals};
use super::measure::VehicleUnderTest;
use super::run_single_threaded;
use super::variation::Variation;
use crate::files::{InputError, Number, units};
use crate::sim::Error;
use crate::vehicle::VehicleSpec;

/// A key is reported as undetermined if its standard error reaches this fraction of its range.
const MAX_RELATIVE_ERROR: f64 = 0.15;
/// A key is also undetermined if its variance inflation factor reaches this: other keys can compensate for it.
const MAX_INFLATION: f64 = 1000.0;
/// A key at a bound is held there by the data if they would move it beyond by this many standard errors.
const MIN_PULL: f64 = 1.0;
/// With no brake in a log, its speed is not fitted if it brakes hard for more than this share of its time.
const MAX_BRAKING_SHARE: f64 = 0.5;
/// The jackknife's blocks span this many correlation times and at least this many seconds, but a log has at least
/// `MIN_BLOCKS`. A block must hold a whole corner, since the model's errors in one are all alike.
const BLOCK_CORRELATION_TIMES: f64 = 8.0;
const MIN_BLOCK_DURATION: f64 = 8.0;
const MIN_BLOCKS: f64 = 6.0;

/// How to fit.
pub struct Options<'a> {
    pub variations: &'a [Variation],
    /// The logs to score but not to fit.
    pub validation: &'a [LoggedDrive<'a>],
    /// The time between restarts in every stage, s, where 0 is none. `None` leaves it to the fit.
    pub window: Option<f64>,
    pub estimates_logger: bool,
    /// Whether to fit a log whose columns contradict each other.
    pub trusts_columns: bool,
    /// Receives a line of text after each iteration.
    pub progress: &'a (dyn Fn(String) + Sync),
}

impl<'a> Problem<'a> {
    pub fn solve(&'a self, options: &Options<'a>) -> Result<Fit<'a>, Error> {
        let model = self.model(options)?;
        let start = model.start();
        let before = model.simulate(&model.values_at(&start), self.rate_hz, None)?;
        let (figures_before, errors_before) =
            (before.figures.clone(), channel_errors(&model, &self.comparisons(&before)));
        let (mut search, stage) =
            stages::search(&model, Search::new(start, before), options.window, options.progress)?;

        let (residuals, jacobian) = search.linearise(&stage);
        let block = (BLOCK_CORRELATION_TIMES * stage.weights.correlation_time).max(MIN_BLOCK_DURATION);
        let uncertainties =
            uncertainties(&residuals, &jacobian, &model.blocks(|duration| block.min(duration / MIN_BLOCKS)));
        // Some of the logger's keys made up only for the low rate of the early stages.
        stages::prune_logger(&model, &mut search, &jacobian);
        let mut keys = estimates(&model, &search, &uncertainties);
        self.reject_if_uninformed(&keys[..model.keys.len()])?;
        let values: Vec<f64> = keys.iter().map(|key| key.value).collect();
        let (after, logger) =
            (model.simulate(&values, self.rate_hz, None)?, keys.split_off(model.keys.len()));

        let logs = self.comparisons(&after);
        let channel = |((fitted, before), after): ((&FittedChannel, (f64, _)), (f64, _))| ChannelResult {
            log: self.drives[fitted.drive].log.name.clone(),
            channel: fitted.channel.name.clone(),
            noise: fitted.noise,
            before: before.0,
            after: after.0,
            normalised: after.1,
        };
        let figures = self.targets.iter().zip(figures_before).zip(&after.figures);
        let (factors, plain): (Vec<_>, Vec<_>) =
            model.keys.iter().zip(&keys).partition(|(key, _)| key.is_factor());
        let changed = plain
            .into_iter()
            .map(|(_, fitted)| fitted)
            .chain(logger.iter().filter(|key| key.value != key.start));
        Ok(Fit {
            targets: figures
                .map(|((target, before), &after)| TargetResult::new(target, before, after))
                .collect(),
            channels: model
                .channels
                .iter()
                .zip(errors_before)
                .zip(channel_errors(&model, &logs))
                .map(channel)
                .collect(),
            misfit: model.misfit(&after),
            iterations: search.iterations,
            window: stage.window,
            validation: self.validate(options.validation, &model.vehicle(&values)?, &after)?,
            logs,
            curves: factors.into_iter().flat_map(|(key, fitted)| key.overrides(fitted.value)).collect(),
            numbers: changed
                .map(|key| Number { key: key.key.clone(), value: key.value, unit: key.unit.clone() })
                .collect(),
            keys,
            logger,
        })
    }

    /// Finds the keys to vary, the channels to fit, and the logger's keys that show in those.
    fn model(&'a self, options: &Options) -> Result<Model<'a>, InputError> {
        let document = VehicleSpec::open(self.vehicle, self.overrides.to_vec())?;
        let (mut numbers, mut keys) = (document.numbers()?, Vec::<Key>::new());
        // A key that the file does give comes first, and so is the one that is found.
        numbers.extend(LoggerKey::defaults());
        for variation in options.variations {
            let key = Key::resolve(variation, &numbers)?;
            if keys.iter().any(|other| other.overlaps(&key)) {
                return Err(InputError::at("this key is varied twice", format!("--vary {}", variation.key)));
            }
            keys.push(key);
        }
        let mut channels = Vec::new();
        for (index, drive) in self.drives.iter().enumerate() {
            channels.extend(
                channels_to_fit(drive, options)?
                    .into_iter()
                    .map(|channel| FittedChannel::new(index, channel, self.filter_hz)),
            );
        }
        let named: Vec<_> =
            channels.iter().map(|it| (it.channel.name.as_str(), self.drives[it.drive].log)).collect();
        let mut logger = VehicleSpec::read(&document)?.logger.unwrap_or_default();
        let is_free =
            |key: &&LoggerKey| options.estimates_logger && keys.iter().all(|varied| varied.key != key.key);
        let logger_keys = LoggerKey::shown_by(&named)
            .into_iter()
            .filter(is_free)
            .map(|key| (key, *(key.field)(&mut logger)))
            .collect();
        Ok(Model { problem: self, keys, logger_keys, channels })
    }

    fn comparisons(&self, outcome: &Outcome) -> Vec<Comparison<'a>> {
        let runs = self.drives.iter().zip(outcome.traces.iter());
        runs.map(|(drive, trace)| Comparison::new(drive, trace, &outcome.logger, self.filter_hz)).collect()
    }

    /// Scores the fitted vehicle on logs that the fit has not seen.
    fn validate(
        &self,
        drives: &[LoggedDrive<'a>],
        spec: &VehicleSpec,
        fitted: &Outcome,
    ) -> Result<Vec<Comparison<'a>>, Error> {
        let run = Run {
            subject: VehicleUnderTest { spec, rate_hz: self.rate_hz, stop: self.stop },
            logger: &fitted.logger,
            window: None,
        };
        let compare = |drive: &LoggedDrive<'a>| {
            let trace = run_single_threaded(|| drive.run(run, |_| {}))?;
            Ok(Comparison::new(drive, &trace, &fitted.logger, self.filter_hz))
        };
        drives.par_iter().map(compare).collect::<Vec<_>>().into_iter().collect()
    }

    /// Refuses a fit that determined none of its keys, if the logs lack an input that may be the reason.
    fn reject_if_uninformed(&self, keys: &[FittedKey]) -> Result<(), InputError> {
        let logs = || self.drives.iter().map(|drive| drive.log);
        let Some(log) =
            logs().next().filter(|_| self.targets.is_empty() && keys.iter().all(|key| !key.determined))
        else {
            return Ok(());
        };
        let names = keys.iter().map(|key| format!("`{}`", key.key)).collect::<Vec<_>>().join(", ");
        let lacking = |input: &str, signal| {
            Err(log.lacks(&format!("the log says nothing about {names}, and it has no {input}"), signal))
        };
        if logs().all(|log| log.pedals == Pedals::FollowSpeed && !log.has("throttle"))
            && keys.iter().any(|key| is_longitudinal(&key.key))
        {
            lacking("throttle", "throttle")
        } else if !logs().any(Log::is_steered) && logs().any(Log::has_turns) {
            lacking("steering", "steering_wheel")
        } else if !logs().any(|log| log.has("vx")) {
            lacking("speed to start from", "vx")
        } else {
            Ok(())
        }
    }
}

/// The scored channels of `log`, less those that the vehicle is made to follow.
fn channels_to_fit<'a>(drive: &LoggedDrive<'a>, options: &Options) -> Result<Vec<&'a Channel>, InputError> {
    let log = drive.log;
    if let Some(inconsistency) = log.inconsistencies.first().filter(|_| !options.trusts_columns) {
        return Err(
            log.error(format!("{inconsistency}\n  If the log is right as it is, give --trust-columns"))
        );
    }
    if log.is_coasting && !log.has("gear") && !log.has("brake") {
        return Err(log.error(
            "the log coasts, but does not say in which gear; give --map gear=N for neutral, or --map gear=D",
        ));
    }
    if drive.braking_time() > MAX_BRAKING_SHARE * log.duration {
        let cause = "the log slows down hard for most of its time, but has no brake";
        return Err(log.lacks(&format!("{cause} (--map brake=0 says that it never brakes)"), "brake"));
    }
    // Where the speed is followed, the engine's speed says only which gear the driver chose.
    let follows_gear = |name: &str, is_requested: bool| {
        log.pedals == Pedals::FollowSpeed && name == "engine_rpm" && !is_requested
    };
    let scored = log.channels.iter().filter(|channel| channel.is_scored);
    let (followed, fitted): (Vec<_>, Vec<_>) =
        scored.partition(|it| compare::is_followed(it, log) || follows_gear(&it.name, it.is_requested));
    match followed.iter().find(|channel| channel.is_requested || fitted.is_empty()) {
        Some(channel) if log.has("throttle") => {
            Err(log
                .error(format!("with --follow-speed, `{}` is an input and cannot be fitted", channel.name)))
        }
        Some(channel) => Err(log.lacks(
            &format!(
                "the log has no throttle, which a fit to `{}` needs (--map throttle=0 says that it was shut)",
                channel.name
            ),
            "throttle",
        )),
        None => Ok(fitted),
    }
}

/// The estimate of each key at the end of `search`: the vehicle's, and then the logger's.
fn estimates(model: &Model, search: &Search<Outcome>, uncertainties: &[Uncertainty]) -> Vec<FittedKey> {
    let of_vehicle = model.keys.iter().map(|key| (key.key.as_str(), key.unit.as_str(), 5));
    let of_logger = model.logger_keys.iter().map(|(key, _)| (key.key, key.unit, 3));
    let (point, values, mut estimates) = (&search.point, model.values_at(&search.point), Vec::new());
    for (axis, ((key, unit, digits), (start, bounds))) in
        of_vehicle.chain(of_logger).zip(model.unknowns()).enumerate()
    {
        let (Uncertainty { standard_error, pull, inflation }, at_bound) =
            (&uncertainties[axis], point[axis] <= 0.0 || point[axis] >= 1.0);
        estimates.push(FittedKey {
            key: key.into(),
            unit: unit.into(),
            start,
            bounds,
            value: if search.held.contains(&axis) { start } else { units::rounded(values[axis], digits) },
            standard_error: standard_error * (bounds[1] - bounds[0]),
            // A key that the data hold against a bound is known to lie there or beyond, however wide its error.
            determined: (*standard_error < MAX_RELATIVE_ERROR && *inflation < MAX_INFLATION)
                || (at_bound && *pull > MIN_PULL),
            at_bound,
        });
    }
    estimates
}

/// The r.m.s. and the normalised error of each fitted channel.
fn channel_errors(model: &Model, logs: &[Comparison]) -> Vec<(f64, Option<f64>)> {
    let error = |fitted: &FittedChannel| {
        let score = logs[fitted.drive].channels.iter().find(|score| score.name == fitted.channel.name);
        score.map(|score| (score.rms, score.normalised)).expect("a fitted channel is scored")
    };
    model.channels.iter().map(error).collect()
}

/// Whether a key bears mainly on how the vehicle speeds up and slows down.
fn is_longitudinal(key: &str) -> bool {
    let parts = [
        "mass",
        "drag",
        "road_load",
        "rolling",
        "engine",
        "motor",
        "drive_unit",
        "gearbox",
        "clutch",
        "converter",
        "brake",
    ];
    parts.iter().any(|part| key.replace("centre_of_mass", "").contains(part))
}
