//! Parameter identification: adjusts numeric keys of a vehicle to match target figures, logged drives, or
//! both.

use std::str::FromStr;
use std::sync::atomic::AtomicBool;

use serde::Serialize;

use super::least_squares::minimise;
use super::log::Log;
use super::measure::{Manoeuvre, VehicleUnderTest};
use super::run_single_threaded;
use super::variation::{Values, Variation};
use crate::files::{InputError, Location, Number, Override, units, unknown};
use crate::math::lerp;
use crate::sim::Error;
use crate::terrain::Terrain;
use crate::vehicle::VehicleSpec;

/// The relative error in a target figure that counts as one standard deviation.
const TARGET_PRECISION: f64 = 0.01;
/// A key is reported as undetermined if its standard error reaches this fraction of its range.
const MAX_RELATIVE_ERROR: f64 = 0.15;
/// A key is also undetermined if its variance inflation factor reaches this: other keys can compensate for
/// it.
const MAX_INFLATION: f64 = 1000.0;
/// Scale of the pseudo-Huber loss on log samples, in standard deviations. The cost of a residual is quadratic
/// well below it, and linear well above it.
const HUBER_SCALE: f64 = 2.0;

/// One `--target`: a figure of a manoeuvre, and its desired value.
#[derive(Clone)]
pub struct Target {
    manoeuvre: &'static Manoeuvre,
    /// Index into the manoeuvre's figures.
    figure: usize,
    /// The desired value, in SI units. It is never zero.
    value: f64,
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text
            .split_once('=')
            .ok_or("expected FIGURE=VALUE, as in zero_to_100=7.3 or top_speed=214km/h")?;
        let (manoeuvre, figure) = Manoeuvre::with_figure(name.trim())?;
        let value = units::quantity(value, manoeuvre.figures[figure].unit)?;
        if value == 0.0 {
            Err("a target cannot be 0, since its error is measured relative to it".into())
        } else {
            Ok(Self { manoeuvre, figure, value })
        }
    }
}

/// The vehicle to fit, and the data to fit it to.
pub struct Problem<'a> {
    pub vehicle: &'a Location,
    /// The vehicle's `--set` overrides, which apply before the fitted values.
    pub overrides: &'a [Override],
    pub targets: &'a [Target],
    pub logs: &'a [Log],
    /// The terrain on which the logs are simulated. Manoeuvres bring their own.
    pub terrain: &'a Terrain,
    pub rate_hz: f64,
    pub stop: &'a AtomicBool,
}

/// A varied key and its estimate. The numbers are in `unit`.
#[derive(Serialize)]
pub struct FittedKey {
    pub key: String,
    pub unit: String,
    /// The value before the fit.
    pub start: f64,
    pub bounds: [f64; 2],
    pub value: f64,
    pub standard_error: f64,
    /// Whether the data constrain the key; see `MAX_RELATIVE_ERROR` and `MAX_INFLATION`.
    pub determined: bool,
    /// Whether the estimate lies on one of its bounds.
    pub at_bound: bool,
}

/// A target figure's value before and after the fit, in SI units.
#[derive(Serialize)]
pub struct TargetResult {
    figure: &'static str,
    unit: &'static str,
    target: f64,
    before: f64,
    after: f64,
    /// The values as a line of text, in display units.
    #[serde(skip)]
    text: String,
}

/// A logged channel's estimated noise, and its root-mean-square error before and after the fit.
#[derive(Serialize)]
pub struct ChannelResult {
    log: String,
    channel: String,
    noise: f64,
    before: f64,
    after: f64,
}

/// The result of a fit, as `grouser fit` prints it.
#[derive(Serialize)]
pub struct Fit {
    pub keys: Vec<FittedKey>,
    targets: Vec<TargetResult>,
    channels: Vec<ChannelResult>,
    /// The root-mean-square residual, in standard deviations.
    misfit: f64,
    iterations: usize,
}

/// The result of simulating one set of values: each target's figure, and then, for each channel of each log,
/// the error at each sample.
struct Evaluation(Vec<f64>, Vec<Vec<f64>>);

impl Problem<'_> {
    /// Finds the key of `variation` among the vehicle's `numbers`, and sets its bounds and initial value. The
    /// default bounds are half and twice the key's value.
    fn resolve_key(&self, variation: &Variation, numbers: &[Number]) -> Result<FittedKey, InputError> {
        let error = |cause: String| InputError::at(cause, format!("--vary {}", variation.key));
        let edit = format!("{}=0", variation.key).parse::<Override>().map_err(error)?;
        let edit =
            edit.for_section("vehicle").ok_or_else(|| error("a key to fit begins with `vehicle.`".into()))?;
        let depth = |key: &str| key.split('.').count();
        let found = numbers
            .iter()
            .find(|number| edit.covers(&number.key) && depth(&number.key) == depth(&edit.key()));
        let number = found.ok_or_else(|| {
            let hint =
                unknown("number", &edit.key(), &numbers.iter().map(|number| &number.key).collect::<Vec<_>>());
            error(format!("{hint}\n  A key that the file leaves out needs a starting value from --set"))
        })?;
        let bounds = match &variation.values {
            Values::Range(ends, unit, _) if unit.is_empty() => *ends,
            Values::Range(ends, unit, _) => {
                units::factor(unit, &number.unit).map(|factor| ends.map(|end| end * factor)).map_err(error)?
            }
            Values::Free if number.value != 0.0 => {
                [number.value.min(4.0 * number.value) / 2.0, number.value.max(number.value / 4.0) * 2.0]
            }
            _ => return Err(error("give its bounds, as in =1200..1800".into())),
        };
        let (key, unit, value) = (edit.key(), number.unit.clone(), number.value.clamp(bounds[0], bounds[1]));
        Ok(FittedKey {
            key,
            unit,
            start: number.value,
            bounds,
            value,
            standard_error: 0.0,
            determined: false,
            at_bound: false,
        })
    }

    /// Simulates every target's manoeuvre and every log, with `keys` set to `values`.
    fn evaluate(&self, keys: &[FittedKey], values: impl Iterator<Item = f64>) -> Result<Evaluation, Error> {
        let edits = keys
            .iter()
            .zip(values)
            .map(|(key, value)| format!("{}={value:?}", key.key).parse().expect("a key and a number"));
        let spec = VehicleSpec::load(self.vehicle, self.overrides.iter().cloned().chain(edits).collect())?;
        let (subject, mut outcomes, mut figures) = (
            VehicleUnderTest { spec: &spec, rate_hz: self.rate_hz, stop: self.stop },
            std::collections::BTreeMap::new(),
            Vec::new(),
        );
        for &Target { manoeuvre, figure, .. } in self.targets {
            if !outcomes.contains_key(manoeuvre.name) {
                outcomes.insert(manoeuvre.name, manoeuvre.measure(subject)?.values);
            }
            let missing = || {
                InputError::new(format!(
                    "this vehicle has no `{}` to start from",
                    manoeuvre.figures[figure].name
                ))
            };
            figures.push(outcomes[manoeuvre.name][figure].ok_or_else(missing)?);
        }
        let errors: Result<Vec<_>, _> =
            self.logs.iter().map(|log| log.errors(subject, self.terrain)).collect();
        Ok(Evaluation(figures, errors?.concat()))
    }

    /// The residual vector, in standard deviations: the targets, followed by the log samples.
    fn residuals(&self, Evaluation(figures, errors): &Evaluation) -> Vec<f64> {
        let target_residuals = self
            .targets
            .iter()
            .zip(figures)
            .map(|(target, figure)| (figure / target.value - 1.0) / TARGET_PRECISION);
        let channels = self.logs.iter().flat_map(|log| &log.channels).zip(errors);
        // The square of the result is the pseudo-Huber loss, so outliers cannot dominate the fit.
        let robust =
            |residual: f64| residual * (2.0 / (1.0 + (1.0 + (residual / HUBER_SCALE).powi(2)).sqrt())).sqrt();
        target_residuals
            .chain(
                channels.flat_map(|(channel, errors)| {
                    errors.iter().map(move |error| robust(error / channel.noise))
                }),
            )
            .collect()
    }

    /// Fits the keys of `variations`. The optimiser sees each key's bounds mapped to the interval from 0 to
    /// 1.
    pub fn solve(&self, variations: &[Variation]) -> Result<Fit, Error> {
        let numbers = VehicleSpec::open(self.vehicle, self.overrides.to_vec())?.numbers()?;
        let mut keys = variations
            .iter()
            .map(|variation| self.resolve_key(variation, &numbers))
            .collect::<Result<Vec<_>, _>>()?;
        if let Some(duplicate) =
            (0..keys.len()).find(|&index| keys[..index].iter().any(|other| other.key == keys[index].key))
        {
            return Err(InputError::at(
                "this key is varied twice",
                format!("--vary {}", variations[duplicate].key),
            )
            .into());
        }
        let before = self.evaluate(&keys, keys.iter().map(|key| key.value))?;
        let start = keys
            .iter()
            .map(|FittedKey { value, bounds: [low, high], .. }| (value - low) / (high - low))
            .collect();
        let value_at = |key: &FittedKey, fraction: f64| lerp(key.bounds[0], key.bounds[1], fraction);
        let residuals = |point: &[f64]| {
            run_single_threaded(|| {
                self.evaluate(&keys, keys.iter().zip(point).map(|(key, &fraction)| value_at(key, fraction)))
            })
            .ok()
            .map(|evaluation| self.residuals(&evaluation))
        };
        let solution = minimise(start, self.residuals(&before), &residuals);
        for (index, key) in keys.iter_mut().enumerate() {
            key.value = units::rounded(value_at(key, solution.point[index]), 5);
            key.standard_error = solution.standard_errors[index] * (key.bounds[1] - key.bounds[0]);
            key.determined = solution.standard_errors[index] < MAX_RELATIVE_ERROR
                && solution.variance_inflations[index] < MAX_INFLATION;
            key.at_bound = solution.point[index] <= 0.0 || solution.point[index] >= 1.0;
        }
        let after = self.evaluate(&keys, keys.iter().map(|key| key.value))?;
        let rms = |errors: &[f64]| {
            (errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt()
        };
        let target = |(index, target): (usize, &Target)| {
            let (figure, before, after) =
                (&target.manoeuvre.figures[target.figure], before.0[index], after.0[index]);
            let [wanted, from, to] =
                [target.value, before, after].map(|value| figure.format_value(Some(value)));
            let text = format!(
                "{from} -> {to} {}, for {wanted} ({:+.1}%)",
                figure.display_unit,
                100.0 * (after / target.value - 1.0)
            );
            TargetResult { figure: figure.name, unit: figure.unit, target: target.value, before, after, text }
        };
        let channels = self
            .logs
            .iter()
            .flat_map(|log| log.channels.iter().map(move |channel| (log, channel)))
            .enumerate();
        let channels = channels.map(|(index, (log, channel))| ChannelResult {
            log: log.name.clone(),
            channel: channel.name.clone(),
            noise: channel.noise,
            before: rms(&before.1[index]),
            after: rms(&after.1[index]),
        });
        Ok(Fit {
            keys,
            targets: self.targets.iter().enumerate().map(target).collect(),
            channels: channels.collect(),
            misfit: rms(&solution.residuals),
            iterations: solution.iterations,
        })
    }
}

impl std::fmt::Display for Fit {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for FittedKey { key, unit, start, value, standard_error, determined, at_bound, .. } in &self.keys {
            let verdict = if *determined {
                format!("± {}", units::rounded(*standard_error, 2))
            } else {
                "(the data cannot determine this)".into()
            };
            let line = format!("{} -> {value} {unit}", units::rounded(*start, 5));
            writeln!(
                out,
                "{key:34} {} {verdict}{}",
                line.trim_end(),
                if *at_bound { ", at its bound" } else { "" }
            )?;
        }
        self.targets.iter().try_for_each(|target| writeln!(out, "{:34} {}", target.figure, target.text))?;
        for ChannelResult { log, channel, noise, before, after } in &self.channels {
            let [noise, before, after] = [noise, before, after].map(|&value| units::rounded(value, 3));
            writeln!(
                out,
                "{:34} r.m.s. error {before} -> {after}, with noise of {noise}",
                format!("{channel} in {log}")
            )?;
        }
        write!(
            out,
            "{} iterations; the r.m.s. residual is {:.2} standard deviations",
            self.iterations, self.misfit
        )
    }
}
