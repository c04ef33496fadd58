//! Parses and converts quantities with units, such as "450 lb-ft". Factors are those of NIST Special
//! Publication 811.

use std::f64::consts::{PI, TAU};

const GRAVITY: f64 = 9.80665;
const POUND: f64 = 0.453_592_37;
const FOOT: f64 = 0.3048;
const INCH: f64 = 0.0254;
const MILE: f64 = 1609.344;

/// Exponents of mass, length, time and angle. Angle is a dimension here, so that a value in degrees is
/// rejected for a dimensionless key.
type Dimension = [i32; 4];
const NONE: Dimension = [0; 4];
const MASS: Dimension = [1, 0, 0, 0];
const LENGTH: Dimension = [0, 1, 0, 0];
const TIME: Dimension = [0, 0, 1, 0];
const ANGLE: Dimension = [0, 0, 0, 1];
const SPEED: Dimension = [0, 1, -1, 0];
const FORCE: Dimension = [1, 1, -2, 0];
const TORQUE: Dimension = [1, 2, -2, 0];
const POWER: Dimension = [1, 2, -3, 0];
const PRESSURE: Dimension = [1, -1, -2, 0];

/// Each unit as its space-separated spellings, its size in SI, and its dimension. A spelling may occur twice,
/// since data sheets use kilograms and pounds as forces too; the dimension of the key selects one.
const UNITS: &[(&str, f64, Dimension)] = &[
    ("1", 1.0, NONE),
    ("%", 0.01, NONE),
    ("kg", 1.0, MASS),
    ("g", 1e-3, MASS),
    ("t tonne tonnes", 1e3, MASS),
    ("lb lbs lbm", POUND, MASS),
    ("slug", POUND * GRAVITY / FOOT, MASS),
    ("m", 1.0, LENGTH),
    ("mm", 1e-3, LENGTH),
    ("cm", 1e-2, LENGTH),
    ("km", 1e3, LENGTH),
    ("in inch inches", INCH, LENGTH),
    ("ft foot feet", FOOT, LENGTH),
    ("mi", MILE, LENGTH),
    ("s sec", 1.0, TIME),
    ("ms", 1e-3, TIME),
    ("min", 60.0, TIME),
    ("h hr", 3600.0, TIME),
    ("day days", 86_400.0, TIME),
    ("rad", 1.0, ANGLE),
    ("deg ° degree degrees", PI / 180.0, ANGLE),
    ("rev", TAU, ANGLE),
    ("rpm RPM", TAU / 60.0, [0, 0, -1, 1]),
    ("Hz", 1.0, [0, 0, -1, 0]),
    ("kph kmh", 1.0 / 3.6, SPEED),
    ("mph", MILE / 3600.0, SPEED),
    ("knot knots", 1852.0 / 3600.0, SPEED),
    ("g", GRAVITY, [0, 1, -2, 0]),
    ("N", 1.0, FORCE),
    ("kN", 1e3, FORCE),
    ("MN", 1e6, FORCE),
    ("kgf kg", GRAVITY, FORCE),
    ("lbf lb lbs", POUND * GRAVITY, FORCE),
    ("Nm", 1.0, TORQUE),
    ("kNm", 1e3, TORQUE),
    ("kgm", GRAVITY, TORQUE),
    ("lbft ftlb", POUND * GRAVITY * FOOT, TORQUE),
    ("J", 1.0, TORQUE),
    ("kJ", 1e3, TORQUE),
    ("MJ", 1e6, TORQUE),
    ("Wh", 3600.0, TORQUE),
    ("kWh", 3.6e6, TORQUE),
    ("Ns", 1.0, [1, 1, -1, 0]),
    ("Nms", 1.0, [1, 2, -1, 0]),
    ("W", 1.0, POWER),
    ("kW", 1e3, POWER),
    ("hp bhp HP", 550.0 * POUND * GRAVITY * FOOT, POWER),
    ("PS ps", 75.0 * GRAVITY, POWER),
    ("Pa", 1.0, PRESSURE),
    ("kPa", 1e3, PRESSURE),
    ("MPa", 1e6, PRESSURE),
    ("bar", 1e5, PRESSURE),
    ("psi", POUND * GRAVITY / (INCH * INCH), PRESSURE),
];
/// The limit on factors in a compound unit. Each ambiguous factor doubles the number of interpretations.
const MAX_FACTORS: usize = 6;

/// Every interpretation of a compound unit such as `N·m·s/rad`, as its size in SI and its dimension. The list
/// is empty if a factor is unknown.
fn interpretations(unit: &str) -> Vec<(f64, Dimension)> {
    let unit =
        unit.replace('²', "2").replace('³', "3").replace('^', "").replace("**", "").replace("kgm2", "kg m2");
    let factors = unit.split('/').enumerate().flat_map(|(slashes, product)| {
        let factors =
            product.split([' ', '·', '⋅', '*', '-', '.', '(', ')']).filter(|factor| !factor.is_empty());
        factors.map(move |factor| (factor, if slashes == 0 { 1 } else { -1 }))
    });
    let mut all = vec![(1.0, NONE)];
    for (count, (factor, sign)) in factors.enumerate() {
        let power = [("2", 2), ("3", 3)]
            .into_iter()
            .find_map(|(digit, power)| Some((factor.strip_suffix(digit)?, power)));
        let (name, power) = power.unwrap_or((factor, 1));
        let known = UNITS
            .iter()
            .filter(|unit| count < MAX_FACTORS && unit.0.split(' ').any(|spelling| spelling == name));
        let with = |&(_, size, dimension): &(_, f64, Dimension)| {
            let size = (0..power).fold(1.0, |product, _| product * size);
            all.iter().map(move |&(so_far, powers): &(f64, Dimension)| {
                let powers = std::array::from_fn(|base| powers[base] + sign * power * dimension[base]);
                (if sign > 0 { so_far * size } else { so_far / size }, powers)
            })
        };
        all = known.flat_map(with).collect();
    }
    all
}

/// A unit's size in SI units, and its powers of kilograms, metres, seconds and radians.
pub fn in_base_units(unit: &str) -> Option<(f64, [i32; 4])> {
    interpretations(unit).first().copied()
}

pub fn is_unit(text: &str) -> bool {
    !text.is_empty() && !interpretations(text).is_empty()
}

/// The factor that converts a value in `unit` to `wanted`. The empty string means dimensionless.
pub fn factor(unit: &str, wanted: &str) -> Result<f64, String> {
    let (found, targets) = (interpretations(unit), interpretations(wanted));
    let ratio =
        |found: &(f64, Dimension)| Some(found.0 / targets.iter().find(|target| target.1 == found.1)?.0);
    match found.iter().find_map(ratio) {
        Some(ratio) => Ok(ratio),
        None if found.is_empty() => Err(format!("unknown unit `{unit:.40}`")),
        None if wanted.is_empty() => Err(format!("this is a plain number, so it cannot be in {unit}")),
        None => Err(format!("{unit} cannot be converted to {wanted}")),
    }
}

/// Splits a quantity into its number and its unit, which may be empty.
pub fn split(text: &str) -> Result<(f64, &str), String> {
    let text = text.trim();
    let length = text.find(|character: char| !character.is_ascii_digit() && !"+-−.,_eE".contains(character));
    let (digits, unit) = text.split_at(length.unwrap_or(text.len()));
    if digits.contains(',') {
        return Err(format!(
            "the comma in `{text:.40}` could separate thousands or decimals; \
             write the number with a point or with no comma, or if it is a list, in brackets"
        ));
    }
    let number =
        digits.replace('−', "-").replace('_', "").parse().ok().filter(|number: &f64| number.is_finite());
    number
        .map(|number| (number, unit.trim()))
        .ok_or_else(|| format!("expected a number, with or without a unit, but found `{text:.40}`"))
}

/// Parses a quantity and converts it to the unit `wanted`. A bare number is taken to be in that unit.
pub fn quantity(text: &str, wanted: &str) -> Result<f64, String> {
    let (number, unit) = split(text)?;
    if unit.is_empty() { Ok(number) } else { Ok(number * factor(unit, wanted)?) }
}

/// Rounds to `digits` significant digits, and turns -0 into 0.
pub fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse::<f64>().expect("a number reads back") + 0.0
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are from NIST Special Publication 811, appendix B, which gives seven digits.
    #[test]
    fn quantities_convert_by_the_published_factors() {
        for (text, wanted, expected) in [
            ("1 hp", "W", 745.6999),
            ("1 PS", "W", 735.4988),
            ("1 lb-ft", "N·m", 1.355818),
            ("1 ft·lbs", "N·m", 1.355818),
            ("1 lb", "kg", 0.4535924),
            ("1 lb/in", "N/m", 175.1268),
            ("1 lb·ft²", "kg·m²", 0.04214011),
            ("1 kg/mm", "N/m", 9806.65),
            ("1deg", "rad", 0.01745329),
            ("1 rpm", "rad/s", 0.1047198),
            ("1 psi", "Pa", 6894.757),
            ("1 mph", "m/s", 0.44704),
            ("3.6e1 km/h", "m/s", 10.0),
            ("0.25 1/deg", "1/rad", 14.32394),
            ("92 %", "", 0.92),
        ] {
            assert!((quantity(text, wanted).unwrap() / expected - 1.0).abs() < 1e-6, "{text}");
        }
    }

    #[test]
    fn a_wrong_dimension_or_an_ambiguous_quantity_is_rejected() {
        for (text, wanted) in [
            ("30 deg", "m"),
            ("30 deg", ""),
            ("2 ton", "kg"),
            ("1,500 kg", "kg"),
            ("kg", "kg"),
            ("1 500 kg", "kg"),
        ] {
            assert!(quantity(text, wanted).is_err(), "{text}");
        }
    }
}
