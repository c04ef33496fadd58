//! The TOML map, which ties the signals of a user's DBC file to those of the simulation.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::checksum::{MAX_EXTRA_BYTES, Method};
use crate::files::{Check, Format, Quantity, Range, Validate};

pub const BITRATES: Range = Range(1e3, 1e6);
/// The range of a cycle time, s.
pub const CYCLES: Range = Range(1e-4, 3600.0);
const MAX_MESSAGES: usize = 2048;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MapSpec {
    #[serde(default, rename = "format")]
    _format: Format,
    pub dbc: String,
    pub bitrate: Option<u32>,
    #[serde(default)]
    pub send: Vec<MessageSpec>,
    #[serde(default)]
    pub receive: Vec<MessageSpec>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct MessageSpec {
    pub message: String,
    /// In place of the DBC file's cycle time, s.
    #[serde(default, deserialize_with = "cycle_time")]
    pub cycle: Option<f64>,
    /// For each signal of the message, the simulation's.
    #[serde(default)]
    pub signals: BTreeMap<String, String>,
    /// Constants: those that are sent, or those that a frame must have for its signals to apply.
    #[serde(default)]
    pub values: BTreeMap<String, f64>,
    /// In place of a conversion of units: the value on the bus is the simulation's times `scale`, plus `offset`.
    #[serde(default)]
    pub scale: BTreeMap<String, f64>,
    #[serde(default)]
    pub offset: BTreeMap<String, f64>,
    pub counter: Option<String>,
    pub checksum: Option<ChecksumSpec>,
}

/// A bare number is in seconds, but a DBC file's cycle times are in milliseconds, so a large one is ambiguous.
fn cycle_time<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    let quantity = Quantity::deserialize(from)?;
    match quantity.in_unit("s").map_err(D::Error::custom)? {
        time if time >= 1.0 && quantity.in_unit("ms") == Ok(time) => {
            Err(D::Error::custom(format!("give this cycle its unit, as in \"{time} ms\"")))
        }
        time => Ok(Some(time)),
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { signal = \"CHECKSUM\", method = \"sum\" }")]
pub struct ChecksumSpec {
    pub signal: String,
    pub method: Method,
    #[serde(default)]
    pub prefix: Vec<u8>,
    #[serde(default)]
    pub suffixes: Vec<u8>,
}

impl Validate for MapSpec {
    fn validate(&self, check: &mut Check) {
        check.within_if_given("bitrate", self.bitrate.map(f64::from), BITRATES);
        let cause = format!("a map needs from 1 to {MAX_MESSAGES} `[[send]]` and `[[receive]]` tables");
        check.require("", (1..=MAX_MESSAGES).contains(&(self.send.len() + self.receive.len())), cause);
        check.tables("send", &self.send);
        check.tables("receive", &self.receive);
    }
}

impl Validate for MessageSpec {
    fn validate(&self, check: &mut Check) {
        check.within_if_given("cycle", self.cycle, CYCLES);
        for (table, numbers) in [("scale", &self.scale), ("offset", &self.offset), ("values", &self.values)] {
            for (name, &number) in numbers {
                let key = format!("{table}.{name}");
                check.within(&key, number, Range(-1e19, 1e19));
                check.require(
                    &key,
                    table != "scale" || number.is_normal(),
                    format!("the scale of `{name}` must not be 0"),
                );
                let is_mapped = self.signals.contains_key(name);
                let cause = format!("`{name}` is {} `signals`", if is_mapped { "also in" } else { "not in" });
                check.require(&key, is_mapped != (table == "values"), cause);
            }
        }
        if let Some(ChecksumSpec { prefix, suffixes, .. }) = &self.checksum {
            let cause = format!("`prefix` and `suffixes` have at most {MAX_EXTRA_BYTES} bytes each");
            check.require("checksum", prefix.len().max(suffixes.len()) <= MAX_EXTRA_BYTES, cause);
        }
    }
}
