//! `grouser._core`, the native part of the Python package. It uses only grouser's public interface.
//! `grouser/_core.pyi` has the types, and the doc comments here are the docstrings.

mod batch;
mod errors;
mod setup;
mod signals;
mod simulation;

use std::collections::BTreeMap;
use std::path::PathBuf;

use numpy::PyArray1;
use pyo3::prelude::*;

use self::errors::{OrRaise, thread_pool};
use self::setup::Setup;

/// Drives the standard manoeuvres of `grouser measure`, or all of them if none is named.
///
/// Returns each figure by its name, in SI units, or None where the vehicle cannot achieve it.
#[pyfunction]
#[pyo3(signature = (vehicle, *manoeuvres, set=None))]
fn measure(
    py: Python<'_>,
    vehicle: PathBuf,
    manoeuvres: Vec<String>,
    set: Option<Bound<'_, PyAny>>,
) -> PyResult<BTreeMap<&'static str, Option<f64>>> {
    let (setup, pool) = (Setup::new(None, [Some(vehicle), None, None], set.as_ref())?, thread_pool(None)?);
    let figures =
        py.detach(|| pool.install(|| grouser::measure(&setup.scenario()?, &manoeuvres))).or_raise()?;
    Ok(figures.into_iter().map(|figure| (figure.name, figure.value)).collect())
}

/// Returns a replay's telemetry: an array for each output signal, with `rate` rows per simulated second.
///
/// The replay is simulated again. One from another engine version may give its stored rows instead, which are
/// rounded and at the rate of the recording.
#[pyfunction]
#[pyo3(signature = (path, rate=100.0))]
fn replay_telemetry(
    py: Python<'_>,
    path: PathBuf,
    rate: f64,
) -> PyResult<BTreeMap<String, Bound<'_, PyArray1<f64>>>> {
    let columns = py.detach(|| grouser::replay_telemetry(&path, rate)).or_raise()?;
    Ok(columns.into_iter().map(|(name, values)| (name, PyArray1::from_vec(py, values))).collect())
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::batch::Batch;
    #[pymodule_export]
    use super::signals::Signal;
    #[pymodule_export]
    use super::simulation::{Simulation, Snapshot};
    #[pymodule_export]
    use super::{measure, replay_telemetry};
}
