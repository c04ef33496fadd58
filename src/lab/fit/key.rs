//! A key that a fit varies: one number of the vehicle file, or a factor on a whole curve or list.

use crate::files::{InputError, Number, Override, units, unknown};
use crate::lab::variation::{Values, Variation};

/// The unit in which a factor is reported.
const FACTOR_UNIT: &str = "×";

pub struct Key {
    pub key: String,
    pub unit: String,
    /// The value before the fit.
    pub start: f64,
    pub bounds: [f64; 2],
    /// The curves or lists that the key scales. There are none if it is a single number.
    scaled: Vec<List>,
}

/// A list of numbers, or of points whose last number is scaled.
struct List {
    key: String,
    items: Vec<Vec<f64>>,
    has_points: bool,
}

impl Key {
    /// Finds the key of `variation` among the vehicle's `numbers`. The default bounds are half and twice its value.
    pub fn resolve(variation: &Variation, numbers: &[Number]) -> Result<Self, InputError> {
        let error = |cause: String| InputError::at(cause, format!("--vary {}", variation.key));
        let edit = format!("{}=0", variation.key).parse::<Override>().map_err(error)?;
        let edit =
            edit.for_section("vehicle").ok_or_else(|| error("a key to fit begins with `vehicle.`".into()))?;
        let depth = edit.key().split('.').count();
        let covered = || numbers.iter().filter(|number| edit.covers(&number.key));
        let scaled = lists(covered(), depth);
        let (start, unit) = match covered().find(|number| number.key.split('.').count() == depth) {
            Some(number) => (number.value, number.unit.as_str()),
            None if !scaled.is_empty() => (1.0, ""),
            None => {
                let hint = unknown(
                    "number",
                    &edit.key(),
                    &numbers.iter().map(|number| &number.key).collect::<Vec<_>>(),
                );
                return Err(error(format!(
                    "{hint}\n  A key that the file leaves out needs a starting value from --set"
                )));
            }
        };
        let bounds = match &variation.values {
            Values::Range(ends, given, _) if given.is_empty() => *ends,
            Values::Range(ends, given, _) => {
                units::factor(given, unit).map(|factor| ends.map(|end| end * factor)).map_err(error)?
            }
            Values::Free if start != 0.0 => [start.min(4.0 * start) / 2.0, start.max(start / 4.0) * 2.0],
            _ => return Err(error("give its bounds, as in =1200..1800".into())),
        };
        let unit = if scaled.is_empty() { unit } else { FACTOR_UNIT }.into();
        Ok(Self { key: edit.key(), unit, start, bounds, scaled })
    }

    /// The settings that give the key this value.
    pub fn overrides(&self, value: f64) -> Vec<Override> {
        let mut settings: Vec<String> =
            self.scaled.iter().map(|list| format!("{}={}", list.key, list.scaled_by(value))).collect();
        if settings.is_empty() {
            settings.push(format!("{}={value:?}", self.key));
        }
        settings.iter().map(|setting| setting.parse().expect("a key and a value")).collect()
    }

    /// Whether the two keys set any of the same numbers.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.key
            .split('.')
            .zip(other.key.split('.'))
            .all(|(a, b)| a == b || (self.is_factor() && other.is_factor() && (a == "*" || b == "*")))
    }

    pub fn is_factor(&self) -> bool {
        !self.scaled.is_empty()
    }
}

impl List {
    /// The list as TOML, with `factor` applied.
    fn scaled_by(&self, factor: f64) -> String {
        let mut items = self.items.clone();
        items
            .iter_mut()
            .filter_map(|item| item.last_mut())
            .for_each(|last| *last = units::rounded(*last * factor, 7));
        if self.has_points { format!("{items:?}") } else { format!("{:?}", items.concat()) }
    }
}

/// The curves and the lists of numbers whose keys have `depth` parts, among `numbers` in the order of their file.
fn lists<'a>(numbers: impl Iterator<Item = &'a Number>, depth: usize) -> Vec<List> {
    let mut lists = Vec::<List>::new();
    for number in numbers {
        let parts: Vec<&str> = number.key.split('.').collect();
        let Some((key, indices)) = parts.split_at_checked(depth) else { continue };
        if !(1..=2).contains(&indices.len()) || indices.iter().any(|index| index.parse::<usize>().is_err()) {
            continue;
        }
        let (key, has_points) = (key.join("."), indices.len() == 2);
        if lists.last().is_none_or(|list| list.key != key) {
            lists.push(List { key, items: Vec::new(), has_points });
        }
        let items = &mut lists.last_mut().expect("there is one now").items;
        match items.last_mut().filter(|_| has_points && indices[1] != "0") {
            Some(point) => point.push(number.value),
            None => items.push(vec![number.value]),
        }
    }
    // A longer item is a point of a hull or a row of a map, which has no one value to scale.
    lists.retain(|list| list.items.iter().all(|item| item.len() <= 2));
    lists
}
