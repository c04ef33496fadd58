//! The everyday units in which the interface shows quantities.

use crate::files::units::{factor, rounded};
use crate::user::Units;

/// Each SI unit that is not shown as it is, with its metric and its imperial counterpart.
const EVERYDAY: [(&str, [&str; 2]); 15] = [
    ("rad", ["°", "°"]),
    ("rad/s", ["°/s", "°/s"]),
    ("rad/m", ["°/m", "°/in"]),
    ("m", ["mm", "in"]),
    ("m/s", ["km/h", "mph"]),
    ("kg", ["kg", "lb"]),
    ("N", ["N", "lbf"]),
    ("N/m", ["N/mm", "lbf/in"]),
    ("N·s/m", ["N·s/m", "lbf·s/in"]),
    ("N·m", ["N·m", "lbf·ft"]),
    ("N·m/rad", ["N·m/°", "lbf·ft/°"]),
    ("W", ["kW", "hp"]),
    ("Pa", ["kPa", "psi"]),
    ("m²", ["m²", "ft²"]),
    ("kg·m²", ["kg·m²", "lb·ft²"]),
];

/// A unit to show a quantity in.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub symbol: &'a str,
    /// The number of these in the SI unit.
    pub scale: f64,
}

impl<'a> Unit<'a> {
    /// The everyday unit for a quantity in the unit `si`. Lengths are those of parts, in millimetres or inches.
    pub fn of(si: &'a str, units: Units) -> Self {
        Self::between(si, EVERYDAY.iter().find(|unit| unit.0 == si).map_or([si; 2], |unit| unit.1), units)
    }

    /// The unit of a distance over the ground, or of a whole vehicle's size.
    pub fn distance(units: Units) -> Self {
        Self::between("m", ["m", "ft"], units)
    }

    /// One of a metric and an imperial unit, for a quantity in the unit `si`.
    pub fn between(si: &str, symbols: [&'a str; 2], units: Units) -> Self {
        let symbol = symbols[usize::from(units == Units::Imperial)];
        Self {
            symbol,
            scale: if symbol == si { 1.0 } else { factor(si, symbol).expect("the units have one dimension") },
        }
    }

    /// An SI `value` in this unit, to so many significant digits, without the symbol.
    pub fn number(self, value: f64, digits: usize) -> String {
        let value = value * self.scale;
        if value.abs() >= 10_f64.powi(digits as i32 - 1) || !value.is_finite() {
            format!("{value:.0}")
        } else {
            rounded(value, digits).to_string()
        }
    }

    /// The same with the symbol.
    pub fn show(self, value: f64, digits: usize) -> String {
        self.number(value, digits) + &self.suffix()
    }

    /// What follows a number in this unit.
    pub fn suffix(self) -> String {
        if matches!(self.symbol, "" | "°") { self.symbol.into() } else { format!(" {}", self.symbol) }
    }

    /// Several SI `values` as a list, with the symbol once.
    pub fn list(self, values: impl Iterator<Item = f64>, digits: usize) -> String {
        values.map(|value| self.number(value, digits)).collect::<Vec<_>>().join(", ") + &self.suffix()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_converts_and_the_factors_are_those_of_nist_811() {
        for (si, _) in EVERYDAY {
            assert!([Units::Metric, Units::Imperial].iter().all(|&units| Unit::of(si, units).scale > 0.0));
        }
        let imperial = [("N/m", 175.1268), ("m/s", 0.44704), ("W", 745.6999)]
            .map(|(si, one)| Unit::of(si, Units::Imperial).show(one, 4));
        assert_eq!(imperial, ["1 lbf/in", "1 mph", "1 hp"]);
        assert_eq!(Unit::of("rad", Units::Metric).show(0.5, 3), "28.6°");
    }
}
