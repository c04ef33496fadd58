//! The `[[fault]]` tables of a scenario, which make a sensor or an actuator fail at a given time.

use serde::Deserialize;

use crate::files::{Check, InputError, InputErrorKind, NOT_NEGATIVE, Quantity, Validate, unknown};
use crate::vehicle::{FaultEffect, FaultSite};

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum FaultKind {
    /// The signal is zero.
    Dead,
    /// It stays at `value`, or without one at its last value.
    Stuck,
    /// `value` is added to it.
    Offset,
    /// It is multiplied by `value`.
    Scale,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct FaultSpec {
    /// A sensor's output, a brake's demand, or `steering_wheel`.
    signal: String,
    kind: FaultKind,
    value: Option<Quantity>,
    /// When the fault begins and ends, s. By default it lasts the whole run.
    #[serde(default, deserialize_with = "Quantity::seconds")]
    at: Option<f64>,
    #[serde(default, deserialize_with = "Quantity::seconds")]
    until: Option<f64>,
    /// Where the table is in its file, for messages.
    #[serde(skip)]
    pub source_location: String,
}

impl Validate for FaultSpec {
    fn validate(&self, check: &mut Check) {
        check.within_if_given("at", self.at, NOT_NEGATIVE);
        let is_in_order = self.until.is_none_or(|until| until > self.at.unwrap_or(0.0));
        check.require("until", is_in_order, "`until` must come after `at`");
        let needs_value = matches!(self.kind, FaultKind::Offset | FaultKind::Scale);
        check.require("kind", self.value.is_some() || !needs_value, "this `kind` of fault needs a `value`");
        check.require(
            "value",
            self.value.is_none() || self.kind != FaultKind::Dead,
            "a `dead` part has no `value`",
        );
    }
}

/// A part that can fail: its signal's name and unit, its vehicle's index, and its site in that vehicle.
pub type Candidate = (String, &'static str, usize, FaultSite);

impl FaultSpec {
    /// Finds the part among `candidates`, and returns its vehicle's index with the fault.
    pub fn resolve(&self, candidates: &[Candidate]) -> Result<(usize, Fault), InputError> {
        let error = |cause: String| InputError::at(cause, &self.source_location);
        let Some(&(_, unit, vehicle, site)) = candidates.iter().find(|candidate| candidate.0 == self.signal)
        else {
            let names: Vec<_> = candidates.iter().map(|candidate| &candidate.0).collect();
            return Err(error(unknown("sensor or actuator", &self.signal, &names))
                .of_kind(InputErrorKind::UnknownName));
        };
        let unit = if self.kind == FaultKind::Scale { "" } else { unit };
        let value = self.value.as_ref().map(|value| value.in_unit(unit)).transpose();
        let value = value.map_err(|cause| error(format!("`value`: {cause}")))?;
        let effect = match self.kind {
            FaultKind::Dead => FaultEffect::Stuck(Some(0.0)),
            FaultKind::Stuck => FaultEffect::Stuck(value),
            FaultKind::Offset => FaultEffect::Offset(value.unwrap_or(0.0)),
            FaultKind::Scale => FaultEffect::Scale(value.unwrap_or(1.0)),
        };
        let times = [self.at.unwrap_or(0.0), self.until.unwrap_or(f64::INFINITY)];
        Ok((vehicle, Fault { site, effect, times }))
    }
}

/// A fault in a known part. Of two that are active in one part, the later in the file applies.
pub struct Fault {
    pub site: FaultSite,
    pub effect: FaultEffect,
    times: [f64; 2],
}

impl Fault {
    /// Whether the fault acts in the step of length `dt` that starts at `time`, s.
    pub fn is_active(&self, time: f64, dt: f64) -> bool {
        (self.times[0]..self.times[1]).contains(&(time + dt / 2.0))
    }
}
