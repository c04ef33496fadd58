//! The everyday units in which the interface shows quantities.

use std::sync::LazyLock;

use crate::files::units::{factor, rounded};
use crate::user::Units;

/// Each SI unit that is not shown as it is, with its metric and its imperial counterpart. Where a unit has several rows,
/// the first is the usual one.
const EVERYDAY: [(&str, [&str; 2]); 19] = [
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
    ("m", ["m", "ft"]),
    ("m", ["km", "mi"]),
    ("m/s", ["mm/s", "in/s"]),
    ("N", ["kN", "lbf"]),
];
/// The scales of those units. They are worked out once, since parsing a unit is too slow for every frame.
static SCALES: LazyLock<[[f64; 2]; EVERYDAY.len()]> = LazyLock::new(|| {
    EVERYDAY
        .map(|(si, symbols)| symbols.map(|symbol| factor(si, symbol).expect("the units have one dimension")))
});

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
        let row = EVERYDAY.iter().position(|unit| unit.0 == si);
        row.map_or(Self { symbol: si, scale: 1.0 }, |row| Self::in_row(row, units))
    }

    /// The unit of a distance over the ground, or of a whole vehicle's size.
    pub fn distance(units: Units) -> Self {
        Self::like("m", units)
    }

    /// A `metric` unit of `EVERYDAY`, or its imperial counterpart.
    pub fn like(metric: &str, units: Units) -> Self {
        Self::in_row(EVERYDAY.iter().position(|unit| unit.1[0] == metric).expect("the unit is listed"), units)
    }

    fn in_row(row: usize, units: Units) -> Self {
        let column = usize::from(units == Units::Imperial);
        Self { symbol: EVERYDAY[row].1[column], scale: SCALES[row][column] }
    }

    /// An SI `value` in this unit, to so many significant digits, without the symbol.
    pub fn number(self, value: f64, digits: usize) -> String {
        let value = value * self.scale;
        match value.abs() {
            size if size >= 10_f64.powi(digits as i32 - 1) || !size.is_finite() => format!("{value:.0}"),
            size if size > 0.0 && size < 1e-4 => format!("{:e}", rounded(value, digits)),
            _ => rounded(value, digits).to_string(),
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
