//! Input scripts: driver input over time, read from a CSV file in any of the dialects that editors and
//! spreadsheets save.

use csv::StringRecord;

use crate::files::{InputError, Location, Row, Source, Table, unknown};
use crate::math::Curve;
use crate::vehicle::{CONTROLS, DriverInput, Gear, VehicleSpec};

/// The maximum duration of a script or a run, s.
pub const MAX_DURATION: f64 = 1e7;
/// The maximum size of a script file.
pub const SIZE_LIMIT_MIB: u64 = 256;

/// The meaning of one column of a script.
#[derive(Clone, Copy, PartialEq)]
enum Column {
    Time,
    Gear,
    /// An analogue control, by its index in `CONTROLS`.
    Analogue(usize),
    /// A column of notes, or one with no heading, such as the index column of a data frame.
    Ignored,
}

/// Driver input as a function of time. Analogue controls are interpolated linearly between rows, and a gear
/// holds until the next row that sets one.
#[derive(Clone, Default)]
pub struct Script {
    /// Each analogue control's value against time, in the order of `CONTROLS`.
    pub curves: [Curve; CONTROLS.len()],
    /// Each gear selection with its start time, s, in time order.
    pub gears: Vec<(f64, Gear)>,
    /// The time of the last row, s.
    pub end: f64,
}

impl Script {
    /// Reads a script file. If `vehicle` is given, a gear that it does not have is an error.
    pub fn load(location: &Location, vehicle: Option<&VehicleSpec>) -> Result<Self, InputError> {
        Self::parse(&location.read(SIZE_LIMIT_MIB)?, vehicle.map(VehicleSpec::forward_gears))
    }

    /// `forward_gears` is the vehicle's number of forward gears, if it is known.
    fn parse(source: &Source, forward_gears: Option<usize>) -> Result<Self, InputError> {
        let table = Table::find(source, |cell| normalised_heading(cell) == "time").ok_or_else(|| {
            source.error_on_line(
                1,
                "there is no header with a `time` column, as in `time,steering,throttle,brake`",
            )
        })?;
        let columns = parse_header(&table.header).map_err(|cause| table.error(cause))?;
        let needed = columns.iter().rposition(|&column| column != Column::Ignored).unwrap_or(0) + 1;
        let mut script = Self::default();
        table.read_rows(needed, |row| script.add_row(row, &columns, forward_gears)).map(|()| script)
    }

    /// The input at `time`, s. Before the first gear selection the gear is `Drive`.
    pub fn at(&self, time: f64) -> DriverInput {
        let next = self.gears.partition_point(|&(from, _)| from <= time);
        let gear = next.checked_sub(1).map_or(Gear::Drive, |index| self.gears[index].1);
        let mut input = DriverInput { gear, ..DriverInput::default() };
        CONTROLS
            .iter()
            .zip(&self.curves)
            .for_each(|(control, curve)| *(control.field)(&mut input) = curve.at(time));
        input
    }

    /// Appends one row. The error is the cause alone; the caller adds the file and the line.
    fn add_row(&mut self, row: &Row, columns: &[Column], forward_gears: Option<usize>) -> Result<(), String> {
        let time_column =
            columns.iter().position(|&column| column == Column::Time).expect("the header has it");
        let time = row.number(time_column, "time", 0.0, MAX_DURATION)?;
        if time < self.end {
            return Err(format!("times must not decrease, but {time} follows {}", self.end));
        }
        self.end = time;
        // An empty cell adds no point, so its control follows the rows above and below.
        for (position_in_row, cell) in
            row.cells.iter().enumerate().take(columns.len()).filter(|(_, cell)| !cell.is_empty())
        {
            match columns[position_in_row] {
                Column::Gear => self.gears.push((time, parse_gear(cell, forward_gears)?)),
                Column::Analogue(index) => {
                    let control = &CONTROLS[index];
                    self.curves[index]
                        .points
                        .push([time, row.number(position_in_row, control.name, control.min, 1.0)?]);
                }
                Column::Time | Column::Ignored => {}
            }
        }
        Ok(())
    }
}

/// Normalises a header cell: lower case, trimmed, and without a trailing `(s)` or `[s]`.
fn normalised_heading(cell: &str) -> String {
    cell.to_lowercase().trim_end_matches("(s)").trim_end_matches("[s]").trim().into()
}

/// Identifies each column of `header`. An unknown or repeated column is an error.
fn parse_header(header: &StringRecord) -> Result<Vec<Column>, String> {
    let names: Vec<&str> = CONTROLS.iter().map(|control| control.name).chain(["time", "gear"]).collect();
    let mut columns = Vec::new();
    for cell in header {
        let column = match normalised_heading(cell).as_str() {
            "" | "note" | "notes" | "comment" | "comments" | "remark" | "remarks" | "description" => {
                Column::Ignored
            }
            "time" => Column::Time,
            "gear" => Column::Gear,
            name => Column::Analogue(
                CONTROLS
                    .iter()
                    .position(|control| control.name == name)
                    .ok_or_else(|| unknown("column", cell, &names))?,
            ),
        };
        if column != Column::Ignored && columns.contains(&column) {
            return Err(format!("there are two `{cell}` columns"));
        }
        columns.push(column);
    }
    Ok(columns)
}

/// Parses a cell of the `gear` column, and checks it against the number of forward gears if that is known.
pub fn parse_gear(cell: &str, forward_gears: Option<usize>) -> Result<Gear, String> {
    match (Gear::parse(cell), forward_gears) {
        (Some(Gear::Manual(gear)), Some(count)) if usize::from(gear) > count => {
            Err(format!("there is no gear {gear}: the vehicle has {count}"))
        }
        (Some(gear), _) => Ok(gear),
        (None, _) => Err(format!("`gear` must be D, N, R or a whole number, but is `{cell:.40}`")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Script, String> {
        Script::parse(&Source::from_text("s.csv", text), Some(6)).map_err(|error| error.to_string())
    }

    #[test]
    fn a_script_parses_the_same_in_every_csv_dialect() {
        for text in [
            "time,throttle,gear\n0,0,N\n2,0.5,2\n",
            "My drive\n\nTime (s); Throttle ;Gear;\n0;0;n;\n;;;\n2,0;0,5;2;\n",
            "\"time\"\t\"throttle\"\t\"gear\"\n# note\n0\t0%\t0\n1\t\t\n2\t50%\t2.0",
            ",time,throttle,gear\n0,0,0,N\n1,2,\"0,5\",2\n",
        ] {
            let script = read(text).unwrap();
            assert_eq!(
                script.at(1.0),
                DriverInput { throttle: 0.25, gear: Gear::Neutral, ..DriverInput::default() },
                "{text}"
            );
            assert_eq!(
                script.at(9.0),
                DriverInput { throttle: 0.5, gear: Gear::Manual(2), ..DriverInput::default() }
            );
        }
    }

    #[test]
    fn an_error_names_its_line_and_cause() {
        for (row, cause) in [
            ("0.5,0,D", "must not decrease"),
            ("2,NaN,D", "from 0 to 1"),
            ("2,1.5,D", "from 0 to 1"),
            ("2,0,5,D", "3 columns"),
            ("2,0", "3 columns"),
            ("2,0,7", "no gear 7"),
            ("#REF!,0,D", "`time` must be a number"),
            ("\"1,500\",0,D", "thousands"),
        ] {
            let error = read(&format!("time,brake,gear\n1,0,D\n\n{row}\n")).err().unwrap();
            assert!(error.contains(cause) && error.ends_with("s.csv:4"), "{error}");
        }
        assert!(read("time,throtle\n0,1").err().unwrap().contains("did you mean `throttle`"));
    }
}
