//! Checks the `[[expect]]` tables that bound a figure of `grouser measure`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::atomic::AtomicBool;

use super::expectation::{describe_bounds, excess};
use super::measure::{Manoeuvre, VehicleUnderTest};
use crate::files::InputError;
use crate::sim::{DEFAULT_RATE_HZ, Error, ExpectSpec, Limits, Scenario};

/// One table, with the manoeuvre that measures its figure, and the figure's index in that.
pub struct FigureExpectation<'a> {
    spec: &'a ExpectSpec,
    manoeuvre: &'static Manoeuvre,
    index: usize,
    limits: Limits,
}

/// Finds the scenario's tables that name a figure. It fails for an unknown figure or an unsuitable unit.
pub fn figure_expectations(scenario: &Scenario) -> Result<Vec<FigureExpectation<'_>>, InputError> {
    let named = scenario.expectations.iter().filter_map(|spec| Some((spec, spec.figure.as_ref()?)));
    let resolve = |(spec, name): (_, &String)| {
        let spec: &ExpectSpec = spec;
        let error = |cause: String| InputError::at(cause, &spec.source_location);
        let (manoeuvre, index) = Manoeuvre::with_figure(name).map_err(error)?;
        if scenario.vehicle.is_none() {
            return Err(error("a `figure` needs a vehicle".into()));
        }
        Ok(FigureExpectation { spec, manoeuvre, index, limits: spec.limits(manoeuvre.figures[index].unit)? })
    };
    named.map(resolve).collect()
}

/// Drives each manoeuvre that the tables need once, and returns each unmet table with its failure message.
pub fn check_figures<'a>(
    scenario: &'a Scenario,
    stop: &AtomicBool,
) -> Result<Vec<(&'a ExpectSpec, String)>, Error> {
    let (mut outcomes, mut failures) = (BTreeMap::new(), Vec::new());
    for FigureExpectation { spec, manoeuvre, index, limits } in figure_expectations(scenario)? {
        let vehicle = scenario.vehicle.as_ref().expect("a figure has a vehicle");
        let outcome = match outcomes.entry(manoeuvre.name) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(manoeuvre.measure(VehicleUnderTest {
                spec: vehicle,
                rate_hz: DEFAULT_RATE_HZ,
                stop,
            })?),
        };
        let figure = &manoeuvre.figures[index];
        let found = match outcome.values[index] {
            Some(value) if excess(&limits, value) <= 0.0 => continue,
            Some(value) => format!("is {value:.6}"),
            None => "the vehicle achieves no such figure".into(),
        };
        let bounds = describe_bounds(&limits, format!(" {}", figure.unit).trim_end());
        failures.push((spec, format!("`{}` should be {bounds}, but {found}", figure.name)));
    }
    Ok(failures)
}
