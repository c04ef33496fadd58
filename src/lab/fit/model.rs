//! What a fit minimises: the misses of a vehicle's targets and logs, as a function of its keys and its logger's.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rayon::prelude::*;

use super::key::Key;
use super::least_squares::Objective;
use super::logger::LoggerKey;
use super::target::Target;
use crate::files::{Location, Override};
use crate::lab::compare::{self, LoggedDrive, Run, Trace};
use crate::lab::log::Channel;
use crate::lab::measure::VehicleUnderTest;
use crate::lab::run_single_threaded;
use crate::lab::series::{self, Point, values};
use crate::math::lerp;
use crate::sim::Error;
use crate::vehicle::{LoggerSpec, VehicleSpec};

/// Scale of the pseudo-Huber loss on log samples, in standard deviations. The cost of a residual is quadratic well
/// below it, and linear well above it.
const HUBER_SCALE: f64 = 2.0;
/// A filtered error is sampled at no less than this many times the filter's frequency, which loses nothing of it.
const OVERSAMPLING: f64 = 4.0;
/// Before the first fit, a channel's error is taken to be this fraction of its standard deviation, and to be
/// correlated over this time, s.
const FIRST_ERROR: f64 = 0.1;
const FIRST_CORRELATION_TIME: f64 = 0.5;
/// No model is assumed to match a channel more closely than this fraction of its r.m.s., nor than `MIN_ERROR`.
const BEST_ACCURACY: f64 = 0.01;
const MIN_ERROR: f64 = 1e-3;
/// Correlations are summed over at most this time, s.
const MAX_LAG: f64 = 5.0;

/// The vehicle to fit, and the data to fit it to.
pub struct Problem<'a> {
    pub vehicle: &'a Location,
    /// The vehicle's `--set` overrides, which apply before the fitted values.
    pub overrides: &'a [Override],
    pub targets: &'a [Target],
    pub drives: &'a [LoggedDrive<'a>],
    pub rate_hz: f64,
    pub filter_hz: f64,
    pub stop: &'a AtomicBool,
}

/// A channel that is fitted.
pub struct FittedChannel<'a> {
    /// The index of its log.
    pub drive: usize,
    pub channel: &'a Channel,
    /// The standard deviation of its measurement noise, but at least that of the best model.
    pub noise: f64,
    /// The error of the best model.
    floor: f64,
    /// Every `stride`-th of its errors is a residual, and those lie this far apart, s.
    stride: usize,
    interval: f64,
}

impl<'a> FittedChannel<'a> {
    pub fn new(drive: usize, channel: &'a Channel, filter_hz: f64) -> Self {
        let points = &channel.samples.points;
        let spacing = series::usual_interval(points);
        let stride =
            if filter_hz > 0.0 { (1.0 / (OVERSAMPLING * filter_hz * spacing)).max(1.0) as usize } else { 1 };
        let floor = (BEST_ACCURACY * series::rms(values(points))).max(MIN_ERROR);
        Self {
            drive,
            channel,
            noise: series::noise(points).max(floor),
            floor,
            stride,
            interval: spacing * stride as f64,
        }
    }
}

/// How much each channel's errors count.
#[derive(Clone)]
pub struct Weights {
    /// The standard deviation of each fitted channel's error.
    deviations: Vec<f64>,
    /// The time over which the errors are correlated, s. A stretch of that length counts as one measurement.
    pub correlation_time: f64,
}

/// The simulations of one set of values.
pub struct Outcome {
    pub logger: LoggerSpec,
    pub figures: Vec<f64>,
    pub traces: Arc<Vec<Trace>>,
    spec: Arc<VehicleSpec>,
}

/// A problem with its unknowns: the vehicle's keys, and then the logger's. In a point, each runs from 0 at its lower
/// bound to 1 at its upper.
pub struct Model<'a> {
    pub problem: &'a Problem<'a>,
    pub keys: Vec<Key>,
    /// Each with its value before the fit.
    pub logger_keys: Vec<(&'static LoggerKey, f64)>,
    pub channels: Vec<FittedChannel<'a>>,
}

/// One way to run the logs, and to weigh their errors.
pub struct Stage<'a> {
    pub model: &'a Model<'a>,
    pub rate_hz: f64,
    pub window: Option<f64>,
    pub weights: Weights,
}

impl Model<'_> {
    /// Each unknown's value before the fit, with its bounds.
    pub fn unknowns(&self) -> impl Iterator<Item = (f64, [f64; 2])> {
        let of_logger = self.logger_keys.iter().map(|&(key, start)| (start, key.bounds(start)));
        self.keys.iter().map(|key| (key.start, key.bounds)).chain(of_logger)
    }

    /// The point before the fit.
    pub fn start(&self) -> Vec<f64> {
        self.unknowns().map(|(start, [low, high])| ((start - low) / (high - low)).clamp(0.0, 1.0)).collect()
    }

    pub fn values_at(&self, point: &[f64]) -> Vec<f64> {
        self.unknowns().zip(point).map(|((_, [low, high]), &fraction)| lerp(low, high, fraction)).collect()
    }

    /// The vehicle with its keys at `values`.
    pub fn vehicle(&self, values: &[f64]) -> Result<VehicleSpec, Error> {
        let edits = self.keys.iter().zip(values).flat_map(|(key, &value)| key.overrides(value));
        Ok(VehicleSpec::load(
            self.problem.vehicle,
            self.problem.overrides.iter().cloned().chain(edits).collect(),
        )?)
    }

    fn logger(&self, spec: &VehicleSpec, values: &[f64]) -> LoggerSpec {
        let mut logger = spec.logger.unwrap_or_default();
        self.logger_keys
            .iter()
            .zip(&values[self.keys.len()..])
            .for_each(|((key, _), &value)| *(key.field)(&mut logger) = value);
        logger
    }

    /// Runs every log, each on a thread of its own.
    fn traces(
        &self,
        spec: &VehicleSpec,
        logger: &LoggerSpec,
        rate_hz: f64,
        window: Option<f64>,
    ) -> Result<Arc<Vec<Trace>>, Error> {
        let run =
            Run { subject: VehicleUnderTest { spec, rate_hz, stop: self.problem.stop }, logger, window };
        let traces =
            self.problem.drives.par_iter().map(|drive| run_single_threaded(|| drive.run(run, |_| {})));
        traces.collect::<Vec<_>>().into_iter().collect::<Result<_, _>>().map(Arc::new)
    }

    /// Simulates every target's manoeuvre and every log. The manoeuvres always run at the problem's own rate.
    pub fn simulate(&self, values: &[f64], rate_hz: f64, window: Option<f64>) -> Result<Outcome, Error> {
        let Problem { targets, stop, .. } = *self.problem;
        let spec = self.vehicle(values)?;
        let (logger, subject) = (
            self.logger(&spec, values),
            VehicleUnderTest { spec: &spec, rate_hz: self.problem.rate_hz, stop },
        );
        let figures = run_single_threaded(|| Target::measure_all(targets, subject))?;
        Ok(Outcome {
            traces: self.traces(&spec, &logger, rate_hz, window)?,
            logger,
            figures,
            spec: Arc::new(spec),
        })
    }

    /// The filtered errors of a channel, at the times of its residuals.
    fn errors(&self, fitted: &FittedChannel, outcome: &Outcome) -> Vec<Point> {
        let (drive, trace) = (&self.problem.drives[fitted.drive], &outcome.traces[fitted.drive]);
        let errors = compare::errors(fitted.channel, drive, trace, &outcome.logger, self.problem.filter_hz);
        // While the speed is followed for want of a brake, it says nothing about the vehicle.
        let is_longitudinal = ["vx", "ax", "engine_rpm"].contains(&fitted.channel.name.as_str());
        let masked = |[time, error]: Point| {
            [time, if is_longitudinal && drive.is_braking(time) { 0.0 } else { error }]
        };
        errors.into_iter().step_by(fitted.stride).map(masked).collect()
    }

    /// The greatest normalised error of any fitted channel.
    pub fn worst_error(&self, outcome: &Outcome) -> f64 {
        let normalised = |fitted: &FittedChannel| {
            let deviation = series::standard_deviation(values(&fitted.channel.samples.points));
            series::rms(values(&self.errors(fitted, outcome))) / deviation.max(fitted.noise)
        };
        self.channels.iter().map(normalised).fold(0.0, f64::max)
    }

    /// The weights to start from, when the errors of a fitted model are not yet known.
    pub fn first_weights(&self) -> Weights {
        let deviation = |it: &FittedChannel| {
            (FIRST_ERROR * series::standard_deviation(values(&it.channel.samples.points))).max(it.noise)
        };
        Weights {
            deviations: self.channels.iter().map(deviation).collect(),
            correlation_time: FIRST_CORRELATION_TIME,
        }
    }

    /// The weights that the errors of `outcome` call for. With each channel weighed by its own error, as maximum
    /// likelihood asks, a given percentage of improvement counts the same in all.
    pub fn weights_for(&self, outcome: &Outcome) -> Weights {
        let measure = |fitted: &FittedChannel| {
            let errors: Vec<f64> = values(&self.errors(fitted, outcome)).collect();
            let rms = series::rms(errors.iter().copied());
            let (deviation, length) = (
                rms.max(fitted.floor),
                series::correlation_length(&errors, (MAX_LAG / fitted.interval) as usize),
            );
            (deviation, fitted.interval * (1.0 + (length - 1.0) * (rms / deviation).powi(2)))
        };
        let (deviations, times): (Vec<f64>, Vec<f64>) = self.channels.iter().map(measure).unzip();
        Weights { deviations, correlation_time: series::quantile(times.into_iter(), 0.5) }
    }

    /// The r.m.s. of all the misses of `outcome`, each in its target's precision or its channel's noise.
    pub fn misfit(&self, outcome: &Outcome) -> f64 {
        let of_targets = self
            .problem
            .targets
            .iter()
            .zip(&outcome.figures)
            .map(|(target, &figure)| target.residual(figure));
        let of_channel = |fitted: &FittedChannel| {
            values(&self.errors(fitted, outcome))
                .map(|error| robust(error / fitted.noise))
                .collect::<Vec<_>>()
        };
        series::rms(of_targets.chain(self.channels.iter().flat_map(of_channel)))
    }

    /// The indices of the residuals in each block of time, for blocks of about `duration(log)` seconds.
    pub fn blocks(&self, duration: impl Fn(f64) -> f64) -> Vec<Vec<Range<usize>>> {
        let (mut blocks, mut row) =
            (std::collections::BTreeMap::<_, Vec<Range<usize>>>::new(), self.problem.targets.len());
        for fitted in &self.channels {
            let total = self.problem.drives[fitted.drive].log.duration;
            let count = (total / duration(total)).round().max(1.0);
            let times = fitted.channel.samples.points.iter().step_by(fitted.stride);
            let numbers: Vec<usize> =
                times.map(|point| (point[0] / total * count).min(count - 1.0) as usize).collect();
            for run in numbers.chunk_by(|a, b| a == b) {
                blocks.entry((fitted.drive, run[0])).or_default().push(row..row + run.len());
                row += run.len();
            }
        }
        blocks.into_values().collect()
    }
}

/// The value whose square is the pseudo-Huber loss of `residual`, so that outliers cannot dominate the fit.
fn robust(residual: f64) -> f64 {
    residual * (2.0 / (1.0 + (1.0 + (residual / HUBER_SCALE).powi(2)).sqrt())).sqrt()
}

impl Stage<'_> {
    pub fn simulate_at(&self, point: &[f64]) -> Result<Outcome, Error> {
        self.model.simulate(&self.model.values_at(point), self.rate_hz, self.window)
    }
}

impl Objective for Stage<'_> {
    type Outcome = Outcome;

    fn simulate(&self, point: &[f64]) -> Option<Outcome> {
        self.simulate_at(point).ok()
    }

    /// A logger's key leaves the targets as they are, and most leave the runs too. They do move the states from which
    /// a run restarts, but by too little to matter to a slope.
    fn simulate_near(&self, base: &Outcome, point: &[f64], axis: usize) -> Option<Outcome> {
        let model = self.model;
        let Some(index) = axis.checked_sub(model.keys.len()) else { return self.simulate(point) };
        let logger = model.logger(&base.spec, &model.values_at(point));
        let traces = match model.logger_keys[index].0.affects_run {
            true => model.traces(&base.spec, &logger, self.rate_hz, self.window).ok()?,
            false => base.traces.clone(),
        };
        Some(Outcome { logger, traces, figures: base.figures.clone(), spec: base.spec.clone() })
    }

    /// The targets, then each channel's samples, and then the priors of the logger's keys.
    fn residuals(&self, outcome: &Outcome) -> Vec<f64> {
        let (model, mut logger) = (self.model, outcome.logger);
        let mut residuals: Vec<f64> = model
            .problem
            .targets
            .iter()
            .zip(&outcome.figures)
            .map(|(target, &figure)| target.residual(figure))
            .collect();
        for (fitted, deviation) in model.channels.iter().zip(&self.weights.deviations) {
            let share = (fitted.interval / self.weights.correlation_time).min(1.0).sqrt();
            residuals.extend(
                values(&model.errors(fitted, outcome)).map(|error| share * robust(error / deviation)),
            );
        }
        residuals.extend(
            model.logger_keys.iter().map(|(key, start)| (*(key.field)(&mut logger) - start) / key.deviation),
        );
        residuals
    }
}
