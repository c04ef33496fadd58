//! Validation of values that parse but make no sense, such as a negative mass.

use crate::math::Curve;

/// The inclusive minimum and maximum of a key's value.
#[derive(Clone, Copy)]
pub struct Range(pub f64, pub f64);

/// The limit on any number in a file. No quantity needs more, and products of such numbers cannot overflow.
pub(super) const MAX_MAGNITUDE: f64 = 1e12;
/// The minimum is well above zero, so that dividing by the value is safe.
pub const POSITIVE: Range = Range(1e-9, MAX_MAGNITUDE);
pub const NOT_NEGATIVE: Range = Range(0.0, MAX_MAGNITUDE);
pub const ANGLE: Range = Range(-1e6, 1e6);
pub const FRACTION: Range = Range(0.0, 1.0);

/// A spec that can check its own values, and report the key of a wrong one.
pub trait Validate {
    fn validate(&self, check: &mut Check);
}

/// Collects the result of validating a spec. It keeps only the first error.
#[derive(Default)]
pub struct Check {
    /// The dotted path of the table being checked, with a trailing dot. Empty at the top level.
    prefix: String,
    /// The first error, as the key's dotted path and the message.
    error: Option<(String, String)>,
}

impl Check {
    /// Validates `spec`, and returns the first error as the key's dotted path and the message.
    pub fn first_error(spec: &impl Validate) -> Option<(String, String)> {
        let mut check = Self::default();
        spec.validate(&mut check);
        check.error
    }

    /// Records an error at `key` unless `holds` is true. An empty key means the current table itself.
    pub fn require(&mut self, key: &str, holds: bool, cause: impl Into<String>) {
        if !holds && self.error.is_none() {
            self.error = Some((format!("{}{key}", self.prefix), cause.into()));
        }
    }

    /// Requires the value of `key` to be in the range.
    pub fn within(&mut self, key: &str, value: f64, Range(min, max): Range) {
        if (min..=max).contains(&value) {
            return;
        }
        let wanted = match (min, max < MAX_MAGNITUDE) {
            (_, true) => format!("be from {min} to {max}"),
            (0.0, _) => "not be negative".to_owned(),
            _ if min == POSITIVE.0 && value <= 0.0 => "be positive".to_owned(),
            _ => format!("be at least {min}"),
        };
        self.require(key, false, format!("`{}{key}` must {wanted}, but is {value}", self.prefix));
    }

    /// Requires each of several (key, value) pairs to be in the same range.
    pub fn all_within(&mut self, values: &[(&str, f64)], range: Range) {
        values.iter().for_each(|&(key, value)| self.within(key, value, range));
    }

    /// Whether every check so far has passed, so that it is safe to compute with the checked values.
    pub fn is_ok(&self) -> bool {
        self.error.is_none()
    }

    /// Requires the value of an optional key to be in the range, if it is present.
    pub fn within_if_given(&mut self, key: &str, value: Option<f64>, range: Range) {
        if let Some(value) = value {
            self.within(key, value, range);
        }
    }

    /// Requires every item of the list `key` to be in the range.
    pub fn each_within(&mut self, key: &str, values: &[f64], range: Range) {
        for (index, &value) in
            values.iter().enumerate().filter(|(_, value)| !(range.0..=range.1).contains(value))
        {
            self.within(&format!("{key}.{index}"), value, range);
        }
    }

    /// Requires a curve to have at least one point, strictly increasing x values, and y values in `outputs`.
    /// `inputs` names the x values in messages, as in "engine speeds".
    pub fn curve(&mut self, key: &str, curve: &Curve, inputs: &str, outputs: Range) {
        self.require(key, !curve.points.is_empty(), format!("`{key}` needs at least one point"));
        for (index, &[x, y]) in curve.points.iter().enumerate() {
            if let Some([before, _]) = index.checked_sub(1).map(|index| curve.points[index]) {
                let cause = format!("{inputs} must rise, but {x} follows {before}");
                self.require(&format!("{key}.{index}.0"), x > before, cause);
            }
            self.within(&format!("{key}.{index}.1"), y, outputs);
        }
    }

    /// Like `curve`, for one with no negative values that starts at the origin, whether or not it lists that point.
    pub fn curve_from_origin(&mut self, key: &str, curve: &Curve, inputs: &str) {
        self.curve(key, curve, inputs, NOT_NEGATIVE);
        let starts_from_zero = (curve.points.first())
            .is_some_and(|&[x, y]| x > 0.0 || (x == 0.0 && y == 0.0 && curve.points.len() > 1));
        let cause =
            format!("the {inputs} of `{key}` must start above zero, or at `[0, 0]` followed by more points");
        self.require(key, starts_from_zero, cause);
    }

    /// Validates the nested table `key`.
    pub fn table(&mut self, key: &str, spec: &impl Validate) {
        self.in_table(key, |check| spec.validate(check));
    }

    /// Runs `validate` with its keys relative to the nested table `key`.
    pub fn in_table(&mut self, key: &str, validate: impl FnOnce(&mut Self)) {
        let length = self.prefix.len();
        self.prefix = format!("{}{key}.", self.prefix);
        validate(self);
        self.prefix.truncate(length);
    }

    /// Validates each table of the list `key`, and stops at the first error.
    pub fn tables(&mut self, key: &str, specs: &[impl Validate]) {
        for (index, spec) in specs.iter().enumerate() {
            if !self.is_ok() {
                return;
            }
            self.table(&format!("{key}.{index}"), spec);
        }
    }
}

impl<T: Validate> Validate for Option<T> {
    fn validate(&self, check: &mut Check) {
        if let Some(spec) = self {
            spec.validate(check);
        }
    }
}

/// The file format version, which any file may state in its `format` key.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize, schemars::JsonSchema)]
// It holds no value, because `Document` checks the version before it deserializes anything.
#[serde(from = "u32")]
pub struct Format;

impl From<u32> for Format {
    fn from(_: u32) -> Self {
        Self
    }
}
