//! A number that a file may write with a unit, for keys whose own unit no schema gives.

use serde::de::{Deserialize, Deserializer, Error, Visitor};

use super::check::MAX_MAGNITUDE;
use super::units;

/// A bare number, or a string such as `"100 km/h"`.
#[derive(Clone, Debug)]
pub struct Quantity {
    number: f64,
    /// Empty for a bare number.
    unit: String,
}

impl Quantity {
    /// The value in `wanted`. A bare number is taken to be in that unit already.
    pub fn in_unit(&self, wanted: &str) -> Result<f64, String> {
        if self.unit.is_empty() {
            Ok(self.number)
        } else {
            Ok(self.number * units::factor(&self.unit, wanted)?)
        }
    }

    /// For `deserialize_with` on an optional key in seconds.
    pub fn seconds<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
        Self::deserialize(from)?.in_unit("s").map(Some).map_err(Error::custom)
    }

    /// For `deserialize_with` on a key in metres per second.
    pub fn speed<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
        Self::deserialize(from)?.in_unit("m/s").map_err(Error::custom)
    }
}

struct QuantityVisitor;

impl Visitor<'_> for QuantityVisitor {
    type Value = Quantity;

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "a number, or a number and its unit in quotes")
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Quantity, E> {
        Ok(Quantity { number, unit: String::new() })
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Quantity, E> {
        self.visit_f64(number as f64)
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Quantity, E> {
        self.visit_f64(number as f64)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Quantity, E> {
        match units::split(text).map_err(E::custom)? {
            (number, _) if number.abs() > MAX_MAGNITUDE => {
                Err(E::custom(format!("`{text:.40}` is too large")))
            }
            (_, unit) if !unit.is_empty() && !units::is_unit(unit) => {
                Err(E::custom(format!("unknown unit `{unit:.40}`")))
            }
            (number, unit) => Ok(Quantity { number, unit: unit.into() }),
        }
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(QuantityVisitor)
    }
}
