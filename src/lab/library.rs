//! `grouser measure` for programs.

use std::sync::atomic::AtomicBool;

use super::measure::{MANOEUVRES, Manoeuvre, VehicleUnderTest, measure_all};
use crate::files::{InputError, InputErrorKind};
use crate::sim::{DEFAULT_RATE_HZ, Error, Scenario};

/// One figure of a standard manoeuvre, from [`measure`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Measurement {
    /// The figure's name, as `grouser measure --json` gives it.
    pub name: &'static str,
    /// The SI unit of the value. It is empty for a dimensionless figure.
    pub unit: &'static str,
    /// The value, or `None` if the vehicle cannot achieve the figure.
    pub value: Option<f64>,
}

/// Drives standard manoeuvres with the scenario's main vehicle, on all cores, and returns their figures.
/// `manoeuvres` are names as `grouser measure` takes them; with none, all are driven. Each brings its own ground.
pub fn measure(scenario: &Scenario, manoeuvres: &[impl AsRef<str>]) -> Result<Vec<Measurement>, Error> {
    let spec =
        scenario.vehicle.as_ref().ok_or_else(|| InputError::new("the scenario has no vehicle to measure"))?;
    let named = manoeuvres.iter().map(|name| Manoeuvre::named(name.as_ref())).collect::<Result<Vec<_>, _>>();
    let named = named.map_err(|cause| InputError::new(cause).of_kind(InputErrorKind::UnknownName))?;
    let chosen = if named.is_empty() { MANOEUVRES.iter().collect() } else { named };
    let subject = VehicleUnderTest { spec, rate_hz: DEFAULT_RATE_HZ, stop: &AtomicBool::new(false) };
    let mut measurements = Vec::new();
    for (manoeuvre, outcome) in chosen.iter().zip(measure_all(&[subject], &chosen).remove(0)) {
        let figures = manoeuvre.figures.iter().zip(outcome?.values);
        measurements.extend(figures.map(|(figure, value)| Measurement {
            name: figure.name,
            unit: figure.unit,
            value,
        }));
    }
    Ok(measurements)
}
