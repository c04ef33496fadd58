//! Parses `--vary`: a key, and the values that it takes in a sweep or a fit.

use std::str::FromStr;

use crate::files::{Override, units};
use crate::math::lerp;

/// The number of grid points in a range that gives no count.
const DEFAULT_COUNT: usize = 5;

/// The values of a varied key.
#[derive(Clone, Debug)]
pub enum Values {
    /// No values were given. Only `fit` accepts this, and it then uses default bounds.
    Free,
    /// The low and high ends, their unit (empty if none was given), and the number of grid points.
    Range([f64; 2], String, usize),
    /// Explicit values, each in the syntax of `--set`.
    List(Vec<String>),
}

/// One `--vary` argument.
///
/// Its `Debug` output is hashed into `Sweep::fingerprint`, so renaming this type, its fields or the variants
/// of `Values` would invalidate users' results files.
#[derive(Clone, Debug)]
pub struct Variation {
    pub key: String,
    pub values: Values,
}

impl FromStr for Variation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || "expected KEY=LOW..HIGH, KEY=LOW..HIGH:COUNT or KEY=A,B,C".to_owned();
        let (key, values) =
            text.split_once('=').map_or((text, None), |(key, values)| (key, Some(values.trim())));
        let key = format!("{key}=0").parse::<Override>().map_err(|_| malformed())?.key();
        let Some(values) = values else { return Ok(Self { key, values: Values::Free }) };
        // A path may contain `..` too, so a range must start with a number. A number with a decimal comma
        // counts here, so that it gets the error for a bad number instead of being read as a list.
        let is_number =
            |text: &str| !text.ends_with(',') && units::split(&text.replacen(',', ".", 1)).is_ok();
        let values = match values.split_once("..").filter(|(low, _)| is_number(low)) {
            Some((low, rest)) => {
                let (high, count) = rest
                    .split_once(':')
                    .map_or((rest, Ok(DEFAULT_COUNT)), |(high, count)| (high, count.trim().parse()));
                let ((low, low_unit), (high, unit)) = (units::split(low)?, units::split(high)?);
                if low >= high || ![unit, ""].contains(&low_unit) {
                    return Err("a range must rise, and have one unit".into());
                }
                Values::Range(
                    [low, high],
                    unit.into(),
                    count.ok().filter(|&count| count >= 2).ok_or("a range has a count of 2 or more")?,
                )
            }
            None => {
                let listed = format!("[{values}]").parse::<toml_edit::Value>().ok();
                let items = listed.as_ref().and_then(|list| list.as_array()).map(|items| {
                    items.iter().map(|item| item.as_str().map_or(item.to_string(), String::from)).collect()
                });
                let items: Vec<String> =
                    items.unwrap_or_else(|| values.split(',').map(String::from).collect());
                if items.is_empty() || items.iter().any(|item| item.trim().is_empty()) {
                    return Err(malformed());
                }
                Values::List(items.iter().map(|item| item.trim().into()).collect())
            }
        };
        Ok(Self { key, values })
    }
}

impl Variation {
    /// The number of values that this key takes in a grid.
    pub fn count(&self) -> usize {
        match &self.values {
            Values::Free => 0,
            Values::Range(.., count) => *count,
            Values::List(items) => items.len(),
        }
    }

    /// The value at grid point `index`, in the syntax of `--set`.
    pub fn grid_value(&self, index: usize) -> String {
        debug_assert!(index < self.count(), "the grid index must be in range");
        match &self.values {
            Values::List(items) => items[index].clone(),
            _ => self.sample(index as f64 / (self.count() - 1) as f64),
        }
    }

    /// The value at `fraction` (0 to 1) of the way through the range or the list, in the syntax of `--set`.
    pub fn sample(&self, fraction: f64) -> String {
        match &self.values {
            Values::Range([low, high], unit, _) => {
                format!("{} {unit}", units::rounded(lerp(*low, *high, fraction), 9)).trim_end().into()
            }
            _ => self.grid_value(((fraction * self.count() as f64) as usize).min(self.count() - 1)),
        }
    }
}
