//! Parameter identification: adjusts numeric keys of a vehicle to match target figures, logged drives, or both.
//!
//! Logs are fitted in stages. The first restarts the vehicle from the log every few seconds, so that a first guess that
//! spins or drifts still gives useful slopes, and runs at a low rate. The later ones weigh each channel by its
//! remaining error, drive each log in one piece if the vehicle now holds to it, and end at the full rate. The
//! last keeps only those of the logger's keys that the logs call for.

mod key;
mod least_squares;
mod logger;
mod model;
mod result;
mod target;
mod uncertainty;

use rayon::prelude::*;

use self::key::Key;
use self::least_squares::{Objective, Search};
use self::logger::LoggerKey;
pub use self::model::Problem;
use self::model::{FittedChannel, Model, Outcome, Stage};
pub use self::result::Fit;
use self::result::{ChannelResult, FittedKey, TargetResult};
pub use self::target::Target;
use self::uncertainty::{Uncertainty, eliminate, uncertainties};
use super::compare::{self, Comparison, LoggedDrive, Run};
use super::log::{Log, Pedals};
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
/// A key has no effect to speak of if its error reaches this fraction of its range even with all other keys known.
const NO_EFFECT_ERROR: f64 = 0.95;
/// The default time between restarts, s.
const WINDOW: f64 = 4.0;
/// Logs are driven in one piece if that raises the cost by less than this factor. A vehicle that only drifts from the
/// log stays below it, and one that spins does not.
const MAX_COST_IN_ONE_PIECE: f64 = 3.0;
/// The rate of the early stages, Hz.
const COARSE_RATE_HZ: f64 = 250.0;
/// A stage ends once a step gains less than this much chi-squared. The last is well within the standard errors.
const MIN_GAINS: [f64; 3] = [2.0, 0.1, 0.1];
/// The jackknife's blocks span this many correlation times and at least this many seconds, but a log has at least
/// `MIN_BLOCKS`. A block must hold a whole corner, since the model's errors in one are all alike.
const BLOCK_CORRELATION_TIMES: f64 = 8.0;
const MIN_BLOCK_DURATION: f64 = 8.0;
const MIN_BLOCKS: f64 = 6.0;
/// A logger's key is left as it was unless changing it gains this much chi-squared, which is three standard errors.
const MIN_LOGGER_GAIN: f64 = 9.0;

/// How to fit.
pub struct Options<'a> {
    pub variations: &'a [Variation],
    /// The logs to score but not to fit.
    pub validation: &'a [LoggedDrive<'a>],
    /// The time between restarts in every stage, s, where 0 is none. `None` leaves it to the fit.
    pub window: Option<f64>,
    pub estimates_logger: bool,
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
        let (search, stage) = search(&model, Search::new(start, before), options)?;

        let (residuals, jacobian) = search.linearise(&stage);
        let block = (BLOCK_CORRELATION_TIMES * stage.weights.correlation_time).max(MIN_BLOCK_DURATION);
        let uncertainties =
            uncertainties(&residuals, &jacobian, &model.blocks(|duration| block.min(duration / MIN_BLOCKS)));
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
        let (numbers, mut keys) = (document.numbers()?, Vec::<Key>::new());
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
                channels_to_fit(drive.log)?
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
        match (
            logs().any(|log| log.has("throttle") || log.pedals != Pedals::FollowSpeed),
            logs().any(Log::is_steered),
        ) {
            (false, _) => lacking("throttle", "throttle"),
            (_, false) if logs().any(Log::has_turns) => lacking("steering", "steering_wheel"),
            _ => Ok(()),
        }
    }
}

/// The scored channels of `log`, less those that the vehicle is made to follow.
fn channels_to_fit(log: &Log) -> Result<Vec<&super::log::Channel>, InputError> {
    if let Some(doubt) = log.doubts.iter().find(|doubt| !doubt.is_vouched_for) {
        return Err(log.error(&doubt.message));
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
        Some(channel) => Err(log
            .lacks(&format!("the log has no throttle, which a fit to `{}` needs", channel.name), "throttle")),
        None => Ok(fitted),
    }
}

/// Runs the stages from `search`, whose outcome is that of the full rate with no restarts. Returns the search at its
/// end, with the last stage.
fn search<'a>(
    model: &'a Model,
    mut search: Search<Outcome>,
    options: &Options,
) -> Result<(Search<Outcome>, Stage<'a>), Error> {
    let full_rate_hz = model.problem.rate_hz;
    let mut stage = Stage { model, rate_hz: full_rate_hz, window: None, weights: model.first_weights() };
    let minimise = |search: &mut Search<Outcome>, stage: &Stage, min_gain: f64, name: &str| {
        search.minimise(stage, min_gain, |search| {
            (options.progress)(format!(
                "iteration {}{name}: r.m.s. residual {:.3}",
                search.iterations,
                model.misfit(&search.outcome)
            ));
        });
    };
    if model.channels.is_empty() {
        minimise(&mut search, &stage, 0.0, "");
        return Ok((search, stage));
    }
    stage.rate_hz =
        COARSE_RATE_HZ.max(model.vehicle(&model.values_at(&search.point))?.min_rate_hz()).min(full_rate_hz);
    stage.window = Some(options.window.unwrap_or(WINDOW)).filter(|&window| window > 0.0);
    search.outcome = stage.simulate_at(&search.point)?;
    minimise(&mut search, &stage, MIN_GAINS[0], ", stage 1 of 3");

    stage.weights = model.weights_for(&search.outcome);
    if options.window.is_none() {
        let whole = Stage { window: None, weights: stage.weights.clone(), ..stage };
        let cost = |outcome: &Outcome| {
            stage.residuals(outcome).iter().map(|residual| residual * residual).sum::<f64>()
        };
        let limit = MAX_COST_IN_ONE_PIECE * cost(&search.outcome).max(1.0);
        if let Some(outcome) = whole.simulate(&search.point).filter(|outcome| cost(outcome) < limit) {
            (stage, search.outcome) = (whole, outcome);
        }
    }
    minimise(&mut search, &stage, MIN_GAINS[1], ", stage 2 of 3");

    let unpruned = search.point.clone();
    if !model.logger_keys.is_empty() {
        stage.weights = model.weights_for(&search.outcome);
        let (jacobian, starts) = (search.linearise(&stage).1, model.start().into_iter().enumerate());
        search.held =
            eliminate(&mut search.point, &jacobian, starts.skip(model.keys.len()).collect(), MIN_LOGGER_GAIN);
    }
    stage.rate_hz = full_rate_hz;
    search.outcome = stage.simulate_at(&search.point).or_else(|_| {
        // The adjustment to the eliminated keys has led to a vehicle that is not valid.
        search.point[..model.keys.len()].copy_from_slice(&unpruned[..model.keys.len()]);
        stage.simulate_at(&search.point)
    })?;
    stage.weights = model.weights_for(&search.outcome);
    minimise(&mut search, &stage, MIN_GAINS[2], ", stage 3 of 3");
    stage.weights = model.weights_for(&search.outcome);
    Ok((search, stage))
}

/// The estimate of each key at the end of `search`: the vehicle's, and then the logger's.
fn estimates(model: &Model, search: &Search<Outcome>, uncertainties: &[Uncertainty]) -> Vec<FittedKey> {
    let of_vehicle = model.keys.iter().map(|key| (key.key.as_str(), key.unit.as_str(), 5));
    let of_logger = model.logger_keys.iter().map(|(key, _)| (key.key, key.unit, 3));
    let (point, values, mut estimates) = (&search.point, model.values_at(&search.point), Vec::new());
    for (axis, ((key, unit, digits), (start, bounds))) in
        of_vehicle.chain(of_logger).zip(model.unknowns()).enumerate()
    {
        let (Uncertainty { standard_error, conditional_error, inflation }, at_bound) =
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
                || (at_bound && *conditional_error < NO_EFFECT_ERROR),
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
