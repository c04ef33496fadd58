//! The `[[expect]]` tables of a scenario: the assertions that `grouser test` checks while it runs.

use serde::Deserialize;

use super::Simulation;
use crate::files::{Check, Document, InputError, NOT_NEGATIVE, Quantity, Validate};
use crate::signals::SignalId;

/// One assertion about a run: bounds on a signal, bounds on the time that a signal takes to reach a value,
/// agreement with a replay, or bounds on a figure of `grouser measure`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ExpectSpec {
    /// A label for this expectation in the test report.
    pub name: Option<String>,
    /// The name of the signal to check, as in the telemetry's columns.
    pub channel: Option<String>,
    /// The name of a figure of `grouser measure`, to check in place of a signal.
    pub figure: Option<String>,
    /// The single time at which to check, s. Without it, every step between `from` and `to` is checked.
    #[serde(default, deserialize_with = "Quantity::seconds")]
    pub at: Option<f64>,
    /// The start of the checked interval, s. By default it is the start of the run.
    #[serde(default, deserialize_with = "Quantity::seconds")]
    pub from: Option<f64>,
    /// The end of the checked interval, s. By default it is the end of the run.
    #[serde(default, deserialize_with = "Quantity::seconds")]
    pub to: Option<f64>,
    /// If given, `min` and `max` bound the time, counted from `from`, that the signal takes to reach this
    /// value.
    reaches: Option<Quantity>,
    /// The lowest allowed value of the signal, or with `reaches` the shortest allowed time.
    min: Option<Quantity>,
    /// The highest allowed value of the signal, or with `reaches` the longest allowed time.
    max: Option<Quantity>,
    /// The path of a replay that the signal must stay close to. Without a `channel`, the vehicle's position
    /// is compared.
    pub replay: Option<String>,
    /// The largest allowed difference from the `replay`, in the unit of the signal.
    tolerance: Option<Quantity>,
    /// Where the table is in its file, for messages.
    #[serde(skip)]
    pub source_location: String,
}

/// An expectation's numbers, in the units of what it checks.
#[derive(Clone, Copy)]
pub struct Limits {
    pub reaches: Option<f64>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub tolerance: Option<f64>,
}

impl ExpectSpec {
    /// Converts the table's numbers for a signal or a figure in `unit`.
    pub fn limits(&self, unit: &str) -> Result<Limits, InputError> {
        let error = |cause: String| InputError::at(cause, &self.source_location);
        let convert = |key: &str, value: &Option<Quantity>, unit: &str| {
            value
                .as_ref()
                .map(|value| value.in_unit(unit))
                .transpose()
                .map_err(|cause| error(format!("`{key}`: {cause}")))
        };
        let bound_unit = if self.reaches.is_some() { "s" } else { unit };
        let limits = Limits {
            reaches: convert("reaches", &self.reaches, unit)?,
            min: convert("min", &self.min, bound_unit)?,
            max: convert("max", &self.max, bound_unit)?,
            tolerance: convert("tolerance", &self.tolerance, unit)?,
        };
        match limits {
            Limits { min: Some(min), max: Some(max), .. } if max < min => {
                Err(error("`max` is below `min`".into()))
            }
            Limits { tolerance: Some(..0.0), .. } => Err(error("`tolerance` must not be negative".into())),
            _ => Ok(limits),
        }
    }

    /// Checks that `simulation` has the table's signal, and that the table's units suit it.
    pub(super) fn check_channel(&self, simulation: &Simulation) -> Result<(), InputError> {
        if self.figure.is_some() {
            return Ok(());
        }
        let id = self.signal_id(self.channel.as_deref().unwrap_or("x"), simulation)?;
        self.limits(simulation.signals()[id.index].unit).map(drop)
    }

    /// Records the location of this table, which is the `index`th `[[expect]]` of `document`.
    pub(super) fn with_source_location(self, document: &Document, index: usize) -> Self {
        Self { source_location: document.place(&format!("expect.{index}")), ..self }
    }

    /// Looks up a signal that this expectation reads. An error points to this table in its file.
    pub(crate) fn signal_id(&self, name: &str, simulation: &Simulation) -> Result<SignalId, InputError> {
        simulation.signal_id(name).map_err(|error| error.located(&self.source_location))
    }

    /// The first and the last time to check, s. `None` means the end of the run.
    pub fn window(&self) -> (f64, Option<f64>) {
        (self.at.or(self.from).unwrap_or(0.0), self.at.or(self.to))
    }
}

impl Validate for ExpectSpec {
    fn validate(&self, check: &mut Check) {
        for (key, value) in [("at", self.at), ("from", self.from), ("to", self.to)] {
            check.within_if_given(key, value, NOT_NEGATIVE);
        }
        let is_span = self.from.or(self.to).is_some() || self.reaches.is_some() || self.replay.is_some();
        check.require(
            "at",
            self.at.is_none() || !is_span,
            "`at` cannot be combined with `from`, `to`, `reaches` or `replay`",
        );
        check.require("to", self.to.is_none() || self.from <= self.to, "`to` comes before `from`");
        let is_bounded = self.min.is_some() || self.max.is_some();
        let is_alone = !is_span && self.at.is_none() && self.channel.is_none();
        check.require(
            "figure",
            self.figure.is_none() || is_alone,
            "a `figure` takes only a `name`, a `min` and a `max`",
        );
        if self.replay.is_some() {
            check.require("replay", self.tolerance.is_some(), "`replay` needs a `tolerance`");
            check.require(
                "replay",
                !is_bounded && self.reaches.is_none(),
                "`replay` takes no `min`, `max` or `reaches`",
            );
        } else {
            let has_subject = self.channel.is_some() || self.figure.is_some();
            check.require("", has_subject, "an expectation needs a `channel`, a `figure` or a `replay`");
            check.require("", is_bounded, "give a `min`, a `max` or both");
            check.require("tolerance", self.tolerance.is_none(), "`tolerance` needs a `replay`");
        }
    }
}
