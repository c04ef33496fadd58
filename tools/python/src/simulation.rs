//! `grouser.Simulation`.

use std::path::PathBuf;

use grouser::{Divergence, Recording, SignalId};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyFloat, PyString, PyTuple};

use crate::errors::{InputError, OrRaise, count_within};
use crate::setup::Setup;
use crate::signals::{IdCache, Signal, describe, input_value};

/// The most steps in one call.
pub const MAX_STEPS: i64 = 10_000_000_000;
/// A call of up to this many steps keeps the GIL, since giving it up can cost more than they do.
const STEPS_WITH_GIL: usize = 20;
/// A long call looks for Ctrl-C after this many steps.
const STEPS_BETWEEN_CHECKS: usize = 2000;
/// The most values that `trace` returns, which take 2 GB.
const MAX_TRACE_VALUES: usize = 250_000_000;

/// A simulation, with or without a recording.
pub enum Core {
    Plain(Box<grouser::Simulation>),
    Recorded(Box<Recording>),
}

impl std::ops::Deref for Core {
    type Target = grouser::Simulation;

    fn deref(&self) -> &grouser::Simulation {
        match self {
            Self::Plain(simulation) => simulation,
            Self::Recorded(recording) => recording,
        }
    }
}

impl Core {
    pub fn step(&mut self, count: usize) -> Result<(), Divergence> {
        (0..count).try_for_each(|_| {
            let input = self.scripted_input().unwrap_or_default();
            match self {
                Self::Plain(simulation) => simulation.step(&input),
                Self::Recorded(recording) => recording.step(&input),
            }
        })
    }

    /// Writes `value`, or releases the input if it is `None`.
    pub fn write(&mut self, id: SignalId, value: Option<f64>) -> Result<(), grouser::InputError> {
        match (self, value) {
            (Self::Plain(simulation), Some(value)) => simulation.write(id, value),
            (Self::Plain(simulation), None) => simulation.release(id),
            (Self::Recorded(recording), Some(value)) => recording.write(id, value),
            (Self::Recorded(recording), None) => recording.release(id),
        }
    }

    pub fn value_of(&self, name: &str) -> Result<f64, grouser::InputError> {
        self.read(self.signal_id(name)?)
    }

    pub fn reset(&mut self) {
        match self {
            Self::Plain(simulation) => simulation.reset(),
            Self::Recorded(recording) => recording.reset(),
        }
    }

    pub fn hash_text(&self) -> String {
        format!("{:016x}", self.state_hash())
    }
}

/// The state of a simulation at one step, from `Simulation.snapshot`.
#[pyclass(module = "grouser", frozen)]
pub struct Snapshot(grouser::Snapshot);

#[pymethods]
impl Snapshot {
    /// The simulated time at which the snapshot was taken, s.
    #[getter]
    fn time(&self) -> f64 {
        self.0.time()
    }
}

/// A vehicle on a terrain, which advances in fixed steps. Units are SI, and angles are in radians.
///
/// `vehicle`, `terrain`, `scenario` and `inputs` are built-in names or paths, as on the command line. `set` maps keys
/// to values, as `--set` does. `rate` is the number of steps per simulated second. `record` names a replay file to
/// write, which may exist already only with `overwrite`.
///
/// `sim["yaw_rate"]` reads a signal, and `sim["throttle"] = 0.3` writes one.
#[pyclass(module = "grouser", mapping)]
pub struct Simulation {
    core: Core,
    ids: IdCache,
}

#[pymethods]
impl Simulation {
    #[new]
    #[pyo3(signature = (vehicle=None, terrain=None, *, scenario=None, inputs=None, set=None, rate=1000.0, record=None, overwrite=false))]
    #[allow(clippy::too_many_arguments, reason = "each is a keyword argument in Python")]
    fn new(
        py: Python<'_>,
        vehicle: Option<PathBuf>,
        terrain: Option<PathBuf>,
        scenario: Option<PathBuf>,
        inputs: Option<PathBuf>,
        set: Option<Bound<'_, PyAny>>,
        rate: f64,
        record: Option<PathBuf>,
        overwrite: bool,
    ) -> PyResult<Self> {
        let setup = Setup::new(scenario, [vehicle, terrain, inputs], set.as_ref())?;
        let build = || match &record {
            Some(path) => Recording::start(&setup.scenario, &setup.overrides, rate, path, overwrite)
                .map(Box::new)
                .map(Core::Recorded),
            None => grouser::Simulation::new(&setup.scenario()?, rate).map(Box::new).map(Core::Plain),
        };
        py.detach(build).or_raise().map(|core| Self { core, ids: IdCache::default() })
    }

    /// Writes the given inputs, and then takes `count` steps. An input holds until it is changed; None releases it.
    #[pyo3(signature = (count=1, **inputs))]
    fn step(&mut self, py: Python<'_>, count: i64, inputs: Option<&Bound<'_, PyDict>>) -> PyResult<()> {
        let count = count_within("count", count, 0, MAX_STEPS)?;
        self.write_all(inputs)?;
        if count <= STEPS_WITH_GIL {
            return self.core.step(count).or_raise();
        }
        for done in (0..count).step_by(STEPS_BETWEEN_CHECKS) {
            py.detach(|| self.core.step((count - done).min(STEPS_BETWEEN_CHECKS))).or_raise()?;
            py.check_signals()?;
        }
        Ok(())
    }

    /// Like `step`, but returns an array for each of the signals `names`, with its value after every `every`th step.
    #[pyo3(signature = (count, names, every=1, **inputs))]
    fn trace<'py>(
        &mut self,
        py: Python<'py>,
        count: i64,
        names: Vec<String>,
        every: i64,
        inputs: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (count, every) =
            (count_within("count", count, 0, MAX_STEPS)?, count_within("every", every, 1, MAX_STEPS)?);
        let ids =
            names.iter().map(|name| self.core.signal_id(name)).collect::<Result<Vec<_>, _>>().or_raise()?;
        if count / every * ids.len() > MAX_TRACE_VALUES {
            return Err(InputError::new_err(format!(
                "a trace holds at most {MAX_TRACE_VALUES} values; raise `every`"
            )));
        }
        self.write_all(inputs)?;
        let mut columns = vec![Vec::new(); ids.len()];
        for done in (0..count).step_by(STEPS_BETWEEN_CHECKS) {
            let run = || {
                for step in done + 1..=count.min(done + STEPS_BETWEEN_CHECKS) {
                    self.core.step(1)?;
                    for (column, &id) in columns.iter_mut().zip(&ids).filter(|_| step % every == 0) {
                        column.push(self.core.read(id)?);
                    }
                }
                Ok::<_, grouser::Error>(())
            };
            py.detach(run).or_raise()?;
            py.check_signals()?;
        }
        names
            .into_iter()
            .zip(columns)
            .map(|(name, values)| (name, PyArray1::from_vec(py, values)))
            .into_py_dict(py)
    }

    /// Returns the values of the signals `names` as one array.
    fn read<'py>(
        &mut self,
        py: Python<'py>,
        names: Vec<Bound<'py, PyString>>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let values = names.iter().map(|name| self.__getitem__(name));
        Ok(PyArray1::from_slice(py, &values.collect::<PyResult<Vec<_>>>()?))
    }

    fn __getitem__(&mut self, name: &Bound<'_, PyString>) -> PyResult<f64> {
        self.core.read(self.ids.id_of(name, &self.core)?).or_raise()
    }

    fn __setitem__(&mut self, name: &Bound<'_, PyString>, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let value = match value.cast_exact::<PyFloat>() {
            Ok(number) => Some(number.value()),
            Err(_) => input_value(name.to_str()?, value)?,
        };
        self.core.write(self.ids.id_of(name, &self.core)?, value).or_raise()
    }

    fn __delitem__(&mut self, name: &str) -> PyResult<()> {
        self.core.write(self.core.signal_id(name).or_raise()?, None).or_raise()
    }

    fn __contains__(&self, name: &str) -> bool {
        self.core.signal_id(name).is_ok()
    }

    /// All the simulation's signals, in telemetry order.
    #[getter]
    fn signals(&self) -> Vec<Signal> {
        describe(&self.core)
    }

    /// The simulated time, s. It runs on through a reset.
    #[getter]
    fn time(&self) -> f64 {
        self.core.time()
    }

    /// The number of steps taken so far.
    #[getter]
    fn steps(&self) -> u64 {
        self.core.steps()
    }

    /// The number of steps per simulated second.
    #[getter]
    fn rate(&self) -> f64 {
        self.core.rate_hz()
    }

    /// A hash of every position and velocity: the text that `grouser run --json` gives as `state_hash`.
    fn state_hash(&self) -> String {
        self.core.hash_text()
    }

    /// Returns to the state at time zero, restarts the script and releases every input.
    fn reset(&mut self) {
        self.core.reset();
    }

    /// Saves the state, the time and the held inputs, for `restore`.
    fn snapshot(&self) -> Snapshot {
        Snapshot(self.core.snapshot())
    }

    /// Returns to a snapshot of this simulation, or of one that was built in the same way. A simulation that
    /// records cannot be restored, since a replay's time only runs forwards.
    fn restore(&mut self, snapshot: &Snapshot) -> PyResult<()> {
        match &mut self.core {
            Core::Plain(simulation) => simulation.restore(&snapshot.0).or_raise(),
            Core::Recorded(_) => {
                Err(InputError::new_err("a simulation that records cannot be restored; it can be reset"))
            }
        }
    }

    /// Completes the replay file, if there is one. Later steps are not recorded. Leaving a `with` block calls it.
    fn close(&mut self, py: Python<'_>) -> PyResult<()> {
        if let Core::Recorded(recording) = &mut self.core {
            py.detach(|| recording.finish()).or_raise()
        } else {
            Ok(())
        }
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&mut self, py: Python<'_>, _exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.close(py)
    }
}

impl Simulation {
    fn write_all(&mut self, inputs: Option<&Bound<'_, PyDict>>) -> PyResult<()> {
        inputs.into_iter().flatten().try_for_each(|(name, value)| self.__setitem__(name.cast()?, &value))
    }
}
