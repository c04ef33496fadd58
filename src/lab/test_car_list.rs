//! Finds a car's road-load coefficients in the US EPA's Test Car List, saved as CSV.

use serde::Serialize;

use crate::files::{InputError, Location, Table, split_heading, units};

const SIZE_LIMIT_MIB: u64 = 64;
/// The headings of each coefficient, as `split_heading` gives them, with its SI unit and the EPA's.
const COEFFICIENTS: [([&str; 2], &str, &str); 3] = [
    (["target_coef_a", "a"], "N", "lbf"),
    (["target_coef_b", "b"], "N·s/m", "lbf/mph"),
    (["target_coef_c", "c"], "N·s²/m²", "lbf/mph2"),
];
/// The headings of the columns that name a car, in the order in which they are shown.
const NAME_COLUMNS: [&str; 10] = [
    "model_year",
    "represented_test_veh_make",
    "make",
    "represented_test_veh_model",
    "model",
    "test_vehicle_id",
    "test_vehicle",
    "tested_transmission_type",
    "transmission",
    "drive_system_description",
];
const WEIGHT_COLUMNS: [&str; 2] = ["equivalent_test_weight", "test_weight"];

/// One row of the list, in SI units.
#[derive(Clone, Serialize)]
pub struct TestCar {
    pub line: usize,
    pub name: String,
    pub a: f64,
    pub b: f64,
    pub c: f64,
    /// The mass class in which the car was tested, with its load, if the list has it.
    pub test_mass: Option<f64>,
}

impl TestCar {
    /// Each coefficient's key, with its value as the EPA publishes it.
    pub fn published(&self) -> [(&'static str, String); 3] {
        [("a", self.a, 0), ("b", self.b, 1), ("c", self.c, 2)].map(|(key, value, index)| {
            let (_, si, unit) = COEFFICIENTS[index];
            (
                key,
                format!(
                    "{} {unit}",
                    units::rounded(value / units::factor(unit, si).expect("the units agree"), 6)
                ),
            )
        })
    }
}

/// The rows on `line` if that is given, and whose names contain all of `words`. Of rows that repeat a name and its
/// coefficients, as the list does for each test of one car, only the first is kept.
pub fn search(list: &Location, words: &[String], line: Option<usize>) -> Result<Vec<TestCar>, InputError> {
    let source = list.read(SIZE_LIMIT_MIB)?;
    let missing = "there is no header with the columns `Target Coef A`, `B` and `C`, or `A`, `B` and `C`";
    let table = Table::find(&source, |cell| COEFFICIENTS[2].0.contains(&split_heading(cell).0.as_str()));
    let table = table.ok_or_else(|| source.error_on_line(1, missing))?;
    let position = |names: &[&str]| {
        names.iter().find_map(|name| table.header.iter().position(|cell| split_heading(cell).0 == *name))
    };
    let with_factor = |column: usize, si: &str, usual: &str| {
        let unit =
            Some(split_heading(&table.header[column]).1).filter(|unit| !unit.is_empty()).unwrap_or(usual);
        let factor = units::factor(unit, si).or_else(|_| units::factor(&unit.to_lowercase(), si));
        factor
            .map(|factor| (column, factor))
            .map_err(|cause| table.error(format!("`{:.60}`: {cause}", &table.header[column])))
    };
    let mut coefficients = Vec::new();
    for (names, si, usual) in COEFFICIENTS {
        coefficients.push(with_factor(position(&names).ok_or_else(|| table.error(missing))?, si, usual)?);
    }
    let weight = position(&WEIGHT_COLUMNS).map(|column| with_factor(column, "kg", "lb")).transpose()?;
    let name_columns: Vec<usize> = NAME_COLUMNS.into_iter().filter_map(|name| position(&[name])).collect();
    let needed = coefficients
        .iter()
        .chain(&weight)
        .map(|(column, _)| column)
        .chain(&name_columns)
        .max()
        .map_or(0, |last| last + 1);

    let (words, mut cars, mut seen) =
        (words.join(" ").to_lowercase(), Vec::new(), std::collections::HashSet::new());
    table.read_rows(needed, |row| {
        let name = name_columns
            .iter()
            .map(|&column| &row.cells[column])
            .collect::<Vec<_>>()
            .join(" ")
            .replace(char::is_control, " ");
        let lower = name.to_lowercase();
        if line.is_some_and(|line| line != row.line)
            || !words.split_whitespace().all(|word| lower.contains(word))
        {
            return Ok(());
        }
        let value = |(column, factor): (usize, f64)| {
            Ok::<_, String>(row.number(column, &table.header[column], -1e6, 1e6)? * factor)
        };
        let (a, b, c) = (value(coefficients[0])?, value(coefficients[1])?, value(coefficients[2])?);
        if seen.insert((lower, [a, b, c].map(f64::to_bits))) {
            cars.push(TestCar {
                line: row.line,
                name,
                a,
                b,
                c,
                test_mass: weight.and_then(|weight| value(weight).ok()),
            });
        }
        Ok(())
    })?;
    Ok(cars)
}
