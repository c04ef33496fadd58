//! Adjusts keys of a vehicle until it meets target figures, logged drives, or both.

use std::str::FromStr;
use std::sync::atomic::AtomicBool;

use serde::Serialize;

use super::alone;
use super::least_squares::minimise;
use super::log::Log;
use super::measure::{Manoeuvre, Subject};
use super::variation::{Values, Variation};
use crate::files::{InputError, Location, Number, Override, units, unknown};
use crate::math::lerp;
use crate::sim::Error;
use crate::terrain::Terrain;
use crate::vehicle::VehicleSpec;

/// A miss of this share of a target counts as one standard deviation.
const TARGET_PRECISION: f64 = 0.01;
/// A key is not determined if its standard error is above this share of its range, or if the others
/// inflate its variance by more than this.
const VAGUE: f64 = 0.15;
const MAX_INFLATION: f64 = 1000.0;
/// Beyond this many standard deviations a sample's miss counts in proportion, and not squared.
const OUTLIER: f64 = 2.0;

#[derive(Clone)]
pub struct Target {
    manoeuvre: &'static Manoeuvre,
    figure: usize,
    value: f64,
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text
            .split_once('=')
            .ok_or("expected FIGURE=VALUE, as in zero_to_100=7.3 or top_speed=214km/h")?;
        let (manoeuvre, figure) = Manoeuvre::giving(name.trim())?;
        let value = units::quantity(value, manoeuvre.figures[figure].unit)?;
        if value == 0.0 {
            Err("a target cannot be 0, since misses count as shares of it".into())
        } else {
            Ok(Self { manoeuvre, figure, value })
        }
    }
}

pub struct Problem<'a> {
    pub vehicle: &'a Location,
    pub overrides: &'a [Override],
    pub targets: &'a [Target],
    pub logs: &'a [Log],
    pub terrain: &'a Terrain,
    pub rate_hz: f64,
    pub stop: &'a AtomicBool,
}

#[derive(Serialize)]
pub struct FittedKey {
    pub key: String,
    pub unit: String,
    pub start: f64,
    pub bounds: [f64; 2],
    pub value: f64,
    pub standard_error: f64,
    pub determined: bool,
    pub at_bound: bool,
}

#[derive(Serialize)]
pub struct MetTarget {
    figure: &'static str,
    unit: &'static str,
    target: f64,
    before: f64,
    after: f64,
    #[serde(skip)]
    shown: String,
}

/// Root-mean-square errors.
#[derive(Serialize)]
pub struct MetChannel {
    log: String,
    channel: String,
    noise: f64,
    before: f64,
    after: f64,
}

#[derive(Serialize)]
pub struct Fit {
    pub keys: Vec<FittedKey>,
    targets: Vec<MetTarget>,
    channels: Vec<MetChannel>,
    /// The root-mean-square miss, in standard deviations.
    misfit: f64,
    iterations: usize,
}

/// What one vehicle gives: each target's figure, and the errors in each channel of each log.
struct Reading(Vec<f64>, Vec<Vec<f64>>);

impl Problem<'_> {
    /// With no bounds given, a key may go from half its value to twice it.
    fn unknown(&self, variation: &Variation, numbers: &[Number]) -> Result<FittedKey, InputError> {
        let refusal = |cause: String| InputError::at(cause, format!("--vary {}", variation.key));
        let edit = format!("{}=0", variation.key).parse::<Override>().map_err(refusal)?;
        let edit =
            edit.within("vehicle").ok_or_else(|| refusal("a key to fit begins with `vehicle.`".into()))?;
        let depth = |key: &str| key.split('.').count();
        let found = numbers
            .iter()
            .find(|number| edit.covers(&number.key) && depth(&number.key) == depth(&edit.key()));
        let number = found.ok_or_else(|| {
            let hint =
                unknown("number", &edit.key(), &numbers.iter().map(|number| &number.key).collect::<Vec<_>>());
            refusal(format!("{hint}\n  A key that the file leaves out needs a first value from --set"))
        })?;
        let bounds = match &variation.values {
            Values::Range(ends, unit, _) if unit.is_empty() => *ends,
            Values::Range(ends, unit, _) => units::factor(unit, &number.unit)
                .map(|factor| ends.map(|end| end * factor))
                .map_err(refusal)?,
            Values::Free if number.value != 0.0 => {
                [number.value.min(4.0 * number.value) / 2.0, number.value.max(number.value / 4.0) * 2.0]
            }
            _ => return Err(refusal("give its bounds, as in =1200..1800".into())),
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

    fn read(&self, keys: &[FittedKey], values: impl Iterator<Item = f64>) -> Result<Reading, Error> {
        let edits = keys
            .iter()
            .zip(values)
            .map(|(key, value)| format!("{}={value:?}", key.key).parse().expect("a key and a number"));
        let spec = VehicleSpec::load(self.vehicle, self.overrides.iter().cloned().chain(edits).collect())?;
        let (subject, mut outcomes, mut figures) = (
            Subject { spec: &spec, rate_hz: self.rate_hz, stop: self.stop },
            std::collections::BTreeMap::new(),
            Vec::new(),
        );
        for &Target { manoeuvre, figure, .. } in self.targets {
            if !outcomes.contains_key(manoeuvre.name) {
                outcomes.insert(manoeuvre.name, manoeuvre.measure(subject)?.values);
            }
            let lack = || {
                InputError::new(format!(
                    "this vehicle has no `{}` to start from",
                    manoeuvre.figures[figure].name
                ))
            };
            figures.push(outcomes[manoeuvre.name][figure].ok_or_else(lack)?);
        }
        let errors: Result<Vec<_>, _> =
            self.logs.iter().map(|log| log.errors(subject, self.terrain)).collect();
        Ok(Reading(figures, errors?.concat()))
    }

    fn residuals(&self, Reading(figures, errors): &Reading) -> Vec<f64> {
        let misses = self
            .targets
            .iter()
            .zip(figures)
            .map(|(target, figure)| (figure / target.value - 1.0) / TARGET_PRECISION);
        let channels = self.logs.iter().flat_map(|log| &log.channels).zip(errors);
        let softened = |miss: f64| miss * (2.0 / (1.0 + (1.0 + (miss / OUTLIER).powi(2)).sqrt())).sqrt();
        misses
            .chain(channels.flat_map(|(channel, errors)| {
                errors.iter().map(move |error| softened(error / channel.noise))
            }))
            .collect()
    }

    pub fn solve(&self, variations: &[Variation]) -> Result<Fit, Error> {
        let numbers = VehicleSpec::open(self.vehicle, self.overrides.to_vec())?.numbers()?;
        let mut keys = variations
            .iter()
            .map(|variation| self.unknown(variation, &numbers))
            .collect::<Result<Vec<_>, _>>()?;
        if let Some(twice) =
            (0..keys.len()).find(|&index| keys[..index].iter().any(|other| other.key == keys[index].key))
        {
            return Err(InputError::at(
                "this key is varied twice",
                format!("--vary {}", variations[twice].key),
            )
            .into());
        }
        let before = self.read(&keys, keys.iter().map(|key| key.value))?;
        let start = keys
            .iter()
            .map(|FittedKey { value, bounds: [low, high], .. }| (value - low) / (high - low))
            .collect();
        let value_at = |key: &FittedKey, share: f64| lerp(key.bounds[0], key.bounds[1], share);
        let residuals = |point: &[f64]| {
            alone(|| self.read(&keys, keys.iter().zip(point).map(|(key, &share)| value_at(key, share))))
                .ok()
                .map(|reading| self.residuals(&reading))
        };
        let solution = minimise(start, self.residuals(&before), &residuals);
        for (index, key) in keys.iter_mut().enumerate() {
            key.value = units::rounded(value_at(key, solution.point[index]), 5);
            key.standard_error = solution.errors[index] * (key.bounds[1] - key.bounds[0]);
            key.determined = solution.errors[index] < VAGUE && solution.inflations[index] < MAX_INFLATION;
            key.at_bound = solution.point[index] <= 0.0 || solution.point[index] >= 1.0;
        }
        let after = self.read(&keys, keys.iter().map(|key| key.value))?;
        let rms = |errors: &[f64]| {
            (errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt()
        };
        let target = |(index, target): (usize, &Target)| {
            let (figure, before, after) =
                (&target.manoeuvre.figures[target.figure], before.0[index], after.0[index]);
            let [wanted, from, to] = [target.value, before, after].map(|value| figure.show(Some(value)));
            let shown = format!(
                "{from} -> {to} {}, for {wanted} ({:+.1}%)",
                figure.shown_in,
                100.0 * (after / target.value - 1.0)
            );
            MetTarget { figure: figure.name, unit: figure.unit, target: target.value, before, after, shown }
        };
        let channels = self
            .logs
            .iter()
            .flat_map(|log| log.channels.iter().map(move |channel| (log, channel)))
            .enumerate();
        let channels = channels.map(|(index, (log, channel))| MetChannel {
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
        self.targets.iter().try_for_each(|target| writeln!(out, "{:34} {}", target.figure, target.shown))?;
        for MetChannel { log, channel, noise, before, after } in &self.channels {
            let [noise, before, after] = [noise, before, after].map(|&value| units::rounded(value, 3));
            writeln!(
                out,
                "{:34} r.m.s. error {before} -> {after}, with noise of {noise}",
                format!("{channel} in {log}")
            )?;
        }
        write!(
            out,
            "{} iterations; the typical miss is {:.2} standard deviations",
            self.iterations, self.misfit
        )
    }
}
