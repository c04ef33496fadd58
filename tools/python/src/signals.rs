//! The descriptions of signals, and the conversion of the values that Python writes to them.

use grouser::{Direction, SignalId};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyString};

use crate::errors::{InputError, OrRaise};

/// The gear lever's letters, and their values as the `gear` signal.
const GEAR_LETTERS: [(&str, f64); 3] = [("D", 127.0), ("N", 0.0), ("R", -1.0)];

/// Describes one named input or output of a simulation.
#[pyclass(module = "grouser", frozen, get_all)]
pub struct Signal {
    name: String,
    /// An SI unit, or an empty string for a dimensionless signal.
    unit: &'static str,
    /// "input", "output" or "both".
    direction: &'static str,
    /// The least and the greatest value that can be written, or None for an output.
    range: Option<(f64, f64)>,
    description: &'static str,
}

#[pymethods]
impl Signal {
    fn __repr__(&self) -> String {
        format!("Signal({:?}, unit={:?}, direction={:?})", self.name, self.unit, self.direction)
    }
}

pub fn describe(simulation: &grouser::Simulation) -> Vec<Signal> {
    let describe_one = |signal: &grouser::Signal| Signal {
        name: signal.name.clone(),
        unit: signal.unit,
        direction: match signal.direction {
            Direction::Input => "input",
            Direction::Both => "both",
            _ => "output",
        },
        range: signal.range.map(Into::into),
        description: signal.description,
    };
    simulation.signals().iter().map(describe_one).collect()
}

/// The number to write to the input `name`, or `None` to release it.
pub fn input_value(name: &str, value: &Bound<'_, PyAny>) -> PyResult<Option<f64>> {
    if value.is_none() {
        return Ok(None);
    }
    // To these switches 0 means "as in the vehicle's file", which is not what False says.
    if value.is_instance_of::<PyBool>() && (name.ends_with("abs") || name.ends_with("_control")) {
        return Ok(Some(if value.is_truthy()? { 1.0 } else { -1.0 }));
    }
    let gear_letter = || {
        let letter = value.cast::<PyString>().ok().filter(|_| name.ends_with("gear"))?.to_str().ok()?;
        GEAR_LETTERS.iter().find(|gear| gear.0.eq_ignore_ascii_case(letter)).map(|gear| gear.1)
    };
    let number = value.extract().ok().or_else(gear_letter);
    number.map(Some).ok_or_else(|| {
        InputError::new_err(format!("`{name}` must be a number or None, but is {:.60}", format!("{value:?}")))
    })
}

/// The ids of the string objects that were last used as names. A loop passes the same objects each time, and
/// comparing their addresses is much cheaper than decoding and hashing them.
#[derive(Default)]
pub struct IdCache {
    entries: Vec<(Py<PyString>, SignalId)>,
    /// How many entries have been added. Once the cache is full, each replaces the oldest.
    added: usize,
}

impl IdCache {
    const CAPACITY: usize = 32;

    pub fn id_of(
        &mut self,
        name: &Bound<'_, PyString>,
        simulation: &grouser::Simulation,
    ) -> PyResult<SignalId> {
        if let Some(&(_, id)) = self.entries.iter().find(|(known, _)| name.is(known)) {
            return Ok(id);
        }
        let id = simulation.signal_id(name.to_str()?).or_raise()?;
        let entry = (name.clone().unbind(), id);
        match self.entries.get_mut(self.added % Self::CAPACITY) {
            Some(oldest) => *oldest = entry,
            None => self.entries.push(entry),
        }
        self.added += 1;
        Ok(id)
    }
}
