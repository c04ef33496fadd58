//! Turns a constructor's arguments into a scenario's name and overrides in the syntax of `--set`.

use std::path::PathBuf;

use grouser::Scenario;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyMapping, PyString};

use crate::errors::InputError;

/// The scenario that `grouser run` uses when it is given none.
const DEFAULT_SCENARIO: &str = "test-pad";
const MAX_NESTING: u32 = 16;

pub struct Setup {
    pub scenario: String,
    pub overrides: Vec<String>,
}

impl Setup {
    /// `files` are the vehicle, the terrain and the input script. `set` maps keys to their values.
    pub fn new(
        scenario: Option<PathBuf>,
        files: [Option<PathBuf>; 3],
        set: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let named = ["vehicle", "terrain", "inputs"].into_iter().zip(files);
        let mut overrides: Vec<_> = named
            .filter_map(|(key, file)| Some(format!("{key}={}", quoted(&file?.to_string_lossy()))))
            .collect();
        if let Some(set) = set {
            for (key, value) in items(set.cast()?)? {
                overrides.push(format!("{key}={}", toml_text(&key, &value, 0)?));
            }
        }
        Ok(Self {
            scenario: scenario.map_or(DEFAULT_SCENARIO.into(), |path| path.to_string_lossy().into()),
            overrides,
        })
    }

    pub fn scenario(&self) -> Result<Scenario, grouser::InputError> {
        Scenario::open_with(&self.scenario, &self.overrides)
    }
}

fn items<'py>(mapping: &Bound<'py, PyMapping>) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
    mapping.items()?.extract()
}

/// A JSON string is also a TOML one.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Writes the Python `value` of `key` as TOML.
fn toml_text(key: &str, value: &Bound<'_, PyAny>, depth: u32) -> PyResult<String> {
    let unusable = || {
        InputError::new_err(format!(
            "`{key}` must be set to a number, a string, a boolean, or a list or a dict of those"
        ))
    };
    if depth > MAX_NESTING || value.is_instance_of::<PyBytes>() {
        return Err(unusable());
    }
    if value.hasattr("tolist")? {
        // A NumPy array or scalar.
        toml_text(key, &value.call_method0("tolist")?, depth + 1)
    } else if value.is_instance_of::<PyBool>() {
        Ok(value.is_truthy()?.to_string())
    } else if value.is_instance_of::<PyString>() || value.hasattr("__fspath__")? {
        Ok(quoted(&value.extract::<PathBuf>()?.to_string_lossy()))
    } else if let Ok(whole) = value.extract::<i64>() {
        Ok(whole.to_string())
    } else if let Ok(number) = value.extract::<f64>() {
        Ok(format!("{number:?}").to_lowercase())
    } else if let Ok(table) = value.cast::<PyMapping>() {
        let pair = |(name, item): (String, _)| {
            Ok(format!("{} = {}", quoted(&name), toml_text(key, &item, depth + 1)?))
        };
        Ok(format!("{{ {} }}", items(table)?.into_iter().map(pair).collect::<PyResult<Vec<_>>>()?.join(", ")))
    } else {
        let list: Vec<Bound<'_, PyAny>> = value.extract().map_err(|_| unusable())?;
        Ok(format!(
            "[{}]",
            list.iter().map(|item| toml_text(key, item, depth + 1)).collect::<PyResult<Vec<_>>>()?.join(", ")
        ))
    }
}
