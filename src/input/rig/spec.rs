//! The control profile's `[rig]` table.

use serde::{Deserialize, Serialize};

use crate::files::{Check, FRACTION, Range, Validate};
use crate::input::axis::AxisSpec;

/// The limit on the length of `reply`, and of `send`.
pub const MAX_SIGNALS: usize = 128;

/// The format of the rig's messages.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Framing {
    /// Lines of `key=value` pairs.
    #[default]
    Text,
    /// Lines of comma-separated raw values, which `[[rig.axis]]` tables map to controls.
    Csv,
    /// COBS frames with a checksum.
    Binary,
}

/// The settings of a serial steering rig.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct RigSpec {
    pub baud: u32,
    /// The watchdog timeout, s. After this long without a valid message, the throttle is released and the
    /// brake applied.
    pub silence: f64,
    /// The brake pedal position after a watchdog timeout, from 0 to 1.
    pub silence_brake: f64,
    /// The angle that the rig's wheel turns from a steering of -1 to 1, rad. Force feedback needs it to
    /// compute the wheel's speed.
    pub rotation: Option<f64>,
    pub framing: Framing,
    /// For CSV framing, the number of values in each line.
    pub columns: u16,
    /// For CSV framing, the column of the sequence number, counted from 0.
    pub seq_column: Option<u16>,
    /// For CSV framing, the column of the gear, counted from 0.
    pub gear_column: Option<u16>,
    /// For CSV framing, the calibration of each column that drives a control.
    pub axis: Vec<AxisSpec>,
    /// The signals that join each reply.
    pub reply: Vec<String>,
    /// The significant digits of those signals in a text reply. By default they are exact.
    pub digits: Option<u8>,
    /// For binary framing, the input signals and lockstep keys whose values follow the controls in each frame.
    pub send: Vec<String>,
    /// Where `reply` and `send` are in their file, for messages.
    #[serde(skip)]
    pub locations: [String; 2],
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
            reply: Vec::new(),
            digits: None,
            send: Vec::new(),
            locations: Default::default(),
        }
    }
}

impl Validate for RigSpec {
    fn validate(&self, check: &mut Check) {
        check.within("baud", self.baud.into(), Range(300.0, 12e6));
        check.within("silence", self.silence, Range(0.001, 3600.0));
        check.within("silence_brake", self.silence_brake, FRACTION);
        check.within_if_given("rotation", self.rotation, Range(0.1, 60.0));
        check.tables("axis", &self.axis);
        for (key, names) in [("reply", &self.reply), ("send", &self.send)] {
            check.require(
                key,
                names.len() <= MAX_SIGNALS,
                format!("`{key}` takes at most {MAX_SIGNALS} signals"),
            );
        }
        check.within_if_given("digits", self.digits.map(f64::from), Range(1.0, 17.0));
        let cause = "`send` is for binary framing; a text message names its own signals";
        check.require("send", self.send.is_empty() || self.framing == Framing::Binary, cause);
        let is_csv = self.framing == Framing::Csv;
        check.require(
            "framing",
            is_csv != self.axis.is_empty(),
            "`framing = \"csv\"` needs `[[rig.axis]]` tables, and no other framing may have them",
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
                format!("the column must be less than `columns`, which is {}; the first is 0", self.columns),
            );
        }
    }
}
