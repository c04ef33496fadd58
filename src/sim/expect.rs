//! The `[[expect]]` tables of a scenario: the assertions that `grouser test` checks while it runs.

use serde::Deserialize;

use super::Simulation;
use crate::files::{Check, Document, InputError, NOT_NEGATIVE, Validate};
use crate::signals::SignalId;

/// One assertion about a run: bounds on a signal, bounds on the time that a signal takes to reach a value, or
/// agreement with a replay.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ExpectSpec {
    /// A label for this expectation in the test report.
    pub name: Option<String>,
    /// The name of the signal to check, as in the telemetry's columns.
    pub channel: Option<String>,
    /// The single time at which to check, s. Without it, every step between `from` and `to` is checked.
    pub at: Option<f64>,
    /// The start of the checked interval, s. By default it is the start of the run.
    pub from: Option<f64>,
    /// The end of the checked interval, s. By default it is the end of the run.
    pub to: Option<f64>,
    /// If given, `min` and `max` bound the time, counted from `from`, that the signal takes to reach this
    /// value.
    pub reaches: Option<f64>,
    /// The lowest allowed value of the signal, or with `reaches` the shortest allowed time.
    pub min: Option<f64>,
    /// The highest allowed value of the signal, or with `reaches` the longest allowed time.
    pub max: Option<f64>,
    /// The path of a replay that the signal must stay close to. Without a `channel`, the vehicle's position
    /// is compared.
    pub replay: Option<String>,
    /// The largest allowed difference from the `replay`, in the unit of the signal.
    pub tolerance: Option<f64>,
    /// Where the table is in its file, for messages.
    #[serde(skip)]
    pub source_location: String,
}

impl ExpectSpec {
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
        for (key, value) in
            [("at", self.at), ("from", self.from), ("to", self.to), ("tolerance", self.tolerance)]
        {
            check.within_if_given(key, value, NOT_NEGATIVE);
        }
        let is_span = self.from.or(self.to).or(self.reaches).is_some() || self.replay.is_some();
        check.require(
            "at",
            self.at.is_none() || !is_span,
            "`at` cannot be combined with `from`, `to`, `reaches` or `replay`",
        );
        check.require("to", self.to.is_none() || self.from <= self.to, "`to` comes before `from`");
        check.require("max", self.max.is_none() || self.min <= self.max, "`max` is below `min`");
        let is_bounded = self.min.or(self.max).is_some();
        if self.replay.is_some() {
            check.require("replay", self.tolerance.is_some(), "`replay` needs a `tolerance`");
            check.require(
                "replay",
                !is_bounded && self.reaches.is_none(),
                "`replay` takes no `min`, `max` or `reaches`",
            );
        } else {
            check.require("", self.channel.is_some(), "an expectation needs a `channel` or a `replay`");
            check.require("", is_bounded, "give a `min`, a `max` or both");
            check.require("tolerance", self.tolerance.is_none(), "`tolerance` needs a `replay`");
        }
    }
}
