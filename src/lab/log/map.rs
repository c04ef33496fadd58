//! Parses `--map`: a signal, and the column that holds it, with its sign, scale, offset and unit.

use std::str::FromStr;

use super::heading::Heading;

/// One `--map SIGNAL=COLUMN`.
#[derive(Clone, Debug)]
pub struct Map {
    pub signal: String,
    /// All that follows the `=`.
    pub text: String,
    /// The ways to read that text, the most literal first, since a column's name may itself hold any character.
    readings: Vec<Reading>,
}

/// One way to read a map: the signal is `scale` times the column, plus `offset`.
#[derive(Clone, Debug)]
pub struct Reading {
    column: String,
    /// Which of several columns of that name is meant, counted from 1.
    occurrence: Option<usize>,
    /// The column's unit, in place of the log's.
    pub unit: Option<String>,
    pub scale: f64,
    pub offset: f64,
}

impl FromStr for Map {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=').map(|(signal, column)| (signal.trim(), column.trim()));
        let (signal, text) = parts
            .filter(|(signal, column)| !signal.is_empty() && !column.is_empty())
            .ok_or("expected SIGNAL=COLUMN, as in throttle=TPS, yaw_rate=-Gyro or brake=BRK/60")?;
        let mut readings =
            vec![Reading { column: text.into(), occurrence: None, unit: None, scale: 1.0, offset: 0.0 }];
        let steps = [
            Reading::take_offset,
            Reading::take_scale,
            Reading::take_sign,
            Reading::take_unit,
            Reading::take_occurrence,
        ];
        for take in steps {
            readings.extend(readings.last().and_then(take));
        }
        Ok(Self { signal: signal.to_lowercase(), text: text.into(), readings })
    }
}

impl Map {
    /// The most literal reading that names `heading`, with its position among the readings.
    pub fn reading_of(&self, heading: &Heading) -> Option<(usize, &Reading)> {
        let fold = |text: &str| text.trim().to_lowercase().replace(' ', "_");
        let (text, name) = (fold(&heading.text), fold(&heading.name));
        self.readings.iter().enumerate().find(|(_, reading)| {
            let column = fold(&reading.column);
            !column.is_empty()
                && (column == text || column == name)
                && reading.occurrence.is_none_or(|number| number == heading.occurrence)
        })
    }

    /// The name of the column, if all else in the text is its sign, scale, offset and unit.
    pub fn bare_column(&self) -> &str {
        self.readings.last().map_or("", |reading| reading.column.trim())
    }
}

impl std::fmt::Display for Map {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "--map {}={}", self.signal, self.text)
    }
}

fn number(text: &str) -> Option<f64> {
    text.replace(' ', "").parse().ok().filter(|number: &f64| number.is_finite())
}

impl Reading {
    fn of_column(&self, column: &str) -> Self {
        Self { column: column.into(), ..self.clone() }
    }

    /// Reads `COLUMN+0.1` and `COLUMN-0.1`. The sign of a factor or of an exponent starts no offset.
    fn take_offset(&self) -> Option<Self> {
        let (column, offset) = self.column.split_at(self.column.rfind(['+', '-'])?);
        let is_exponent = column
            .strip_suffix(['e', 'E'])
            .is_some_and(|rest| rest.ends_with(|it: char| it.is_ascii_digit()));
        let starts_offset = !is_exponent && !column.trim_end().ends_with(['*', '/']);
        Some(Self { offset: number(offset).filter(|_| starts_offset)?, ..self.of_column(column) })
    }

    /// Reads `COLUMN*2` and `COLUMN/2`.
    fn take_scale(&self) -> Option<Self> {
        let (column, rest) = self.column.split_at(self.column.rfind(['*', '/'])?);
        let factor = number(&rest[1..]).filter(|&factor| factor != 0.0)?;
        Some(Self {
            scale: if rest.starts_with('/') { 1.0 / factor } else { factor },
            ..self.of_column(column)
        })
    }

    /// Reads `2*COLUMN` and `-COLUMN`.
    fn take_sign(&self) -> Option<Self> {
        let factored =
            self.column.split_once('*').and_then(|(factor, column)| Some((number(factor)?, column)));
        let (factor, column) = factored.or(self.column.strip_prefix('-').map(|column| (-1.0, column)))?;
        Some(Self { scale: self.scale * factor, ..self.of_column(column) })
    }

    /// Reads `COLUMN (km/h)`.
    fn take_unit(&self) -> Option<Self> {
        let (column, unit) = self.column.trim_end().strip_suffix([')', ']'])?.rsplit_once(['(', '['])?;
        Some(Self { unit: Some(unit.trim().into()), ..self.of_column(column) })
    }

    /// Reads `COLUMN#2`.
    fn take_occurrence(&self) -> Option<Self> {
        let (column, number) = self.column.rsplit_once('#')?;
        Some(Self { occurrence: Some(number.trim().parse().ok()?), ..self.of_column(column) })
    }
}
