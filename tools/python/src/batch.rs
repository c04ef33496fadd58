//! `grouser.Batch`.

use std::path::PathBuf;

use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyString};
use rayon::prelude::*;

use crate::errors::{InputError, count_within, exception, thread_pool};
use crate::setup::Setup;
use crate::signals::{Signal, describe, input_value};
use crate::simulation::{Core, MAX_STEPS};

const MAX_SIMULATIONS: i64 = 100_000;
/// A long call looks for Ctrl-C after about this many steps in all, but takes at least `MIN_STEPS_IN_TURN` of
/// each simulation in turn, so that the simulation stays in the processor's cache.
const STEPS_BETWEEN_CHECKS: usize = 50_000;
const MIN_STEPS_IN_TURN: usize = 20;

/// Many independent simulations, which step together on all cores without the GIL.
///
/// The arguments are those of `Simulation`, but `set` may also be a list with one mapping for each simulation.
/// `threads` limits the number of cores. `batch["vx"]` gives an array with one value for each simulation.
#[pyclass(module = "grouser", mapping)]
pub struct Batch {
    simulations: Vec<Core>,
    pool: rayon::ThreadPool,
}

/// Raises the error of the simulation of this `index`.
fn raise_for(index: usize, error: impl Into<grouser::Error>) -> PyErr {
    exception(&format!("simulation {index}: "), &error.into())
}

#[pymethods]
impl Batch {
    #[new]
    #[pyo3(signature = (size, vehicle=None, terrain=None, *, scenario=None, inputs=None, set=None, rate=1000.0, threads=None))]
    #[allow(clippy::too_many_arguments, reason = "each is a keyword argument in Python")]
    fn new(
        py: Python<'_>,
        size: i64,
        vehicle: Option<PathBuf>,
        terrain: Option<PathBuf>,
        scenario: Option<PathBuf>,
        inputs: Option<PathBuf>,
        set: Option<Bound<'_, PyAny>>,
        rate: f64,
        threads: Option<i64>,
    ) -> PyResult<Self> {
        let (size, pool) = (count_within("size", size, 1, MAX_SIMULATIONS)?, thread_pool(threads)?);
        let setup = |set: Option<&Bound<'_, PyAny>>| {
            Setup::new(scenario.clone(), [&vehicle, &terrain, &inputs].map(Clone::clone), set)
        };
        let setups = match set.as_ref().filter(|set| set.cast::<PyMapping>().is_err()) {
            Some(list) => one_for_each("set", list, size)?
                .iter()
                .map(|set| setup(Some(set)))
                .collect::<PyResult<_>>()?,
            None => vec![setup(set.as_ref())?],
        };
        let build_all = || {
            let load =
                |(index, setup): (usize, &Setup)| setup.scenario().map_err(|error| raise_for(index, error));
            let scenarios: Vec<_> = setups.par_iter().enumerate().map(load).collect::<PyResult<_>>()?;
            let build = |index: usize| {
                let simulation = grouser::Simulation::new(&scenarios[index % scenarios.len()], rate);
                simulation.map(Box::new).map(Core::Plain).map_err(|error| raise_for(index, error))
            };
            (0..size).into_par_iter().map(build).collect::<PyResult<_>>()
        };
        Ok(Self { simulations: py.detach(|| pool.install(build_all))?, pool })
    }

    /// Writes the given inputs, and then takes `count` steps of every simulation. Each input is one value for all
    /// of them, or a sequence with a value for each.
    ///
    /// If one diverges, the others still take their steps, and the error names the first that did.
    #[pyo3(signature = (count=1, **inputs))]
    fn step(&mut self, py: Python<'_>, count: i64, inputs: Option<&Bound<'_, PyDict>>) -> PyResult<()> {
        let count = count_within("count", count, 0, MAX_STEPS)?;
        inputs
            .into_iter()
            .flatten()
            .try_for_each(|(name, value)| self.__setitem__(name.cast::<PyString>()?.to_str()?, &value))?;
        let turn = (STEPS_BETWEEN_CHECKS / self.simulations.len()).max(MIN_STEPS_IN_TURN);
        let mut failures: Vec<_> = self.simulations.iter().map(|_| None).collect();
        for done in (0..count).step_by(turn) {
            let step_all = || {
                let running = self
                    .simulations
                    .par_iter_mut()
                    .zip(&mut failures)
                    .with_max_len(1)
                    .filter(|(_, failure)| failure.is_none());
                running.for_each(|(simulation, failure)| {
                    *failure = simulation.step((count - done).min(turn)).err()
                });
            };
            py.detach(|| self.pool.install(step_all));
            py.check_signals()?;
        }
        failures
            .into_iter()
            .enumerate()
            .find_map(|(index, failure)| Some(raise_for(index, failure?)))
            .map_or(Ok(()), Err)
    }

    /// Returns the values of the signals `names`, with a row for each simulation.
    fn read<'py>(&self, py: Python<'py>, names: Vec<String>) -> PyResult<Bound<'py, PyArray2<f64>>> {
        PyArray1::from_vec(py, self.values_of(&names)?).reshape([self.simulations.len(), names.len()])
    }

    fn __getitem__<'py>(&self, py: Python<'py>, name: String) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(PyArray1::from_vec(py, self.values_of(&[name])?))
    }

    fn __setitem__(&mut self, name: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let (size, is_sequence) =
            (self.simulations.len(), !value.is_instance_of::<PyString>() && value.len().is_ok());
        let values = if is_sequence {
            // Python's own floats convert much faster than NumPy's.
            let list = if value.hasattr("tolist")? { value.call_method0("tolist")? } else { value.clone() };
            one_for_each(name, &list, size)?
                .iter()
                .map(|item| input_value(name, item))
                .collect::<PyResult<_>>()?
        } else {
            vec![input_value(name, value)?; size]
        };
        for (index, (simulation, value)) in self.simulations.iter_mut().zip(values).enumerate() {
            simulation
                .signal_id(name)
                .and_then(|id| simulation.write(id, value))
                .map_err(|error| raise_for(index, error))?;
        }
        Ok(())
    }

    fn __delitem__(&mut self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.__setitem__(name, py.None().bind(py))
    }

    fn __len__(&self) -> usize {
        self.simulations.len()
    }

    /// The signals of the first simulation, in telemetry order.
    #[getter]
    fn signals(&self) -> Vec<Signal> {
        describe(&self.simulations[0])
    }

    /// The `state_hash` of each simulation.
    fn state_hashes(&self) -> Vec<String> {
        self.simulations.iter().map(Core::hash_text).collect()
    }

    /// Resets each simulation whose item of `mask` is true, or all of them.
    #[pyo3(signature = (mask=None))]
    fn reset(&mut self, mask: Option<Bound<'_, PyAny>>) -> PyResult<()> {
        let size = self.simulations.len();
        let mask: Vec<bool> = match mask {
            Some(mask) => one_for_each("mask", &mask, size)?
                .iter()
                .map(|item| item.extract())
                .collect::<PyResult<_>>()?,
            None => vec![true; size],
        };
        self.simulations
            .iter_mut()
            .zip(mask)
            .filter(|(_, is_chosen)| *is_chosen)
            .for_each(|(simulation, _)| simulation.reset());
        Ok(())
    }
}

impl Batch {
    /// The values of `names`, simulation by simulation.
    fn values_of(&self, names: &[String]) -> PyResult<Vec<f64>> {
        let rows = self.simulations.iter().enumerate();
        rows.flat_map(|(index, simulation)| {
            names.iter().map(move |name| simulation.value_of(name).map_err(|error| raise_for(index, error)))
        })
        .collect()
    }
}

/// The items of the argument `name`, which must have one for each of `size` simulations.
fn one_for_each<'py>(
    name: &str,
    sequence: &Bound<'py, PyAny>,
    size: usize,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    match sequence.len()? {
        length if length == size => sequence.try_iter()?.collect(),
        length => Err(InputError::new_err(format!(
            "`{name}` has {length} items, but the batch has {size} simulations"
        ))),
    }
}
