//! The profile's `[rig]` table.

use serde::Deserialize;

use crate::files::{Check, FRACTION, Range, Validate};
use crate::input::axis::AxisSpec;

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Framing {
    #[default]
    Text,
    Csv,
    Binary,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct RigSpec {
    pub baud: u32,
    /// The watchdog's patience, s.
    pub silence: f64,
    /// The brake pedal while the rig is silent.
    pub silence_brake: f64,
    /// How far its wheel turns from a steering of -1 to 1, rad. Force feedback needs it to know the wheel's speed.
    pub rotation: Option<f64>,
    pub framing: Framing,
    /// For bare values: how many each line has, and which are what.
    pub columns: u16,
    pub seq_column: Option<u16>,
    pub gear_column: Option<u16>,
    pub axis: Vec<AxisSpec>,
}

impl Default for RigSpec {
    fn default() -> Self {
        Self {
            baud: 115200,
            silence: 0.1,
            silence_brake: 0.3,
            rotation: None,
            framing: Framing::Text,
            columns: 0,
            seq_column: None,
            gear_column: None,
            axis: Vec::new(),
        }
    }
}

impl Validate for RigSpec {
    fn validate(&self, check: &mut Check) {
        check.within("baud", self.baud.into(), Range(300.0, 12e6));
        check.within("silence", self.silence, Range(0.001, 3600.0));
        check.within("silence_brake", self.silence_brake, FRACTION);
        check.if_given("rotation", self.rotation, Range(0.1, 60.0));
        check.tables("axis", &self.axis);
        let is_csv = self.framing == Framing::Csv;
        check.require(
            "framing",
            is_csv != self.axis.is_empty(),
            "`framing = \"csv\"` and `[[rig.axis]]` go together",
        );
        let named = [("seq_column", self.seq_column), ("gear_column", self.gear_column)]
            .into_iter()
            .filter_map(|(key, column)| Some((key.into(), column?)));
        let axes =
            self.axis.iter().enumerate().map(|(index, axis)| (format!("axis.{index}.source"), axis.source));
        for (key, column) in axes.chain(named) {
            check.require(
                &key,
                column < self.columns,
                format!("`columns` is {}, and they count from 0", self.columns),
            );
        }
    }
}
