//! A figure of a standard manoeuvre that a fit is to match.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::files::{InputError, units};
use crate::lab::measure::{Figure, Manoeuvre, VehicleUnderTest};
use crate::sim::Error;

/// The relative error in a target figure that counts as one standard deviation.
const PRECISION: f64 = 0.01;

/// One `--target`: a figure of a manoeuvre, and its desired value.
#[derive(Clone)]
pub struct Target {
    manoeuvre: &'static Manoeuvre,
    /// Index into the manoeuvre's figures.
    figure: usize,
    /// The desired value, in SI units. It is never zero.
    pub value: f64,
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

impl Target {
    pub fn figure(&self) -> &'static Figure {
        &self.manoeuvre.figures[self.figure]
    }

    /// The miss of a `measured` value, in standard deviations.
    pub fn residual(&self, measured: f64) -> f64 {
        (measured / self.value - 1.0) / PRECISION
    }

    /// Each target's figure. A manoeuvre that several of them share is driven once.
    pub fn measure_all(targets: &[Self], subject: VehicleUnderTest) -> Result<Vec<f64>, Error> {
        let (mut outcomes, mut figures) = (BTreeMap::new(), Vec::new());
        for target in targets {
            let name = target.manoeuvre.name;
            if !outcomes.contains_key(name) {
                outcomes.insert(name, target.manoeuvre.measure(subject)?.values);
            }
            let missing =
                || InputError::new(format!("this vehicle has no `{}` to start from", target.figure().name));
            figures.push(outcomes[name][target.figure].ok_or_else(missing)?);
        }
        Ok(figures)
    }
}
