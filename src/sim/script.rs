//! Driver input from a CSV file, as editors and spreadsheets save it.

use csv::StringRecord;

use super::LONGEST_DURATION;
use crate::files::{FileError, Location, Source, unknown};
use crate::math::Curve;
use crate::vehicle::{CONTROLS, DriverInput, Gear, VehicleSpec};

const SIZE_LIMIT_MIB: u64 = 256;
/// The header may follow this many lines of titles and notes.
const MOST_TITLE_LINES: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Time,
    Gear,
    /// An index into `CONTROLS`.
    Analogue(usize),
    /// Notes, or a column with no heading, as a data frame's index has none.
    Ignored,
}

#[derive(Clone, Default)]
pub struct Script {
    curves: [Curve; CONTROLS.len()],
    gears: Vec<(f64, Gear)>,
    /// The time of the last row, s.
    pub end: f64,
}

impl Script {
    pub fn load(location: &Location, vehicle: Option<&VehicleSpec>) -> Result<Self, FileError> {
        Self::parse(&location.read(SIZE_LIMIT_MIB)?, vehicle.map(VehicleSpec::forward_gears))
    }

    /// `forward_gears` is how many the vehicle has, if it is known.
    fn parse(source: &Source, forward_gears: Option<usize>) -> Result<Self, FileError> {
        let mut lines = source.text.lines().enumerate().map(|(index, line)| (index + 1, line));
        let (header_line, delimiter, header) = find_header(&mut lines).ok_or_else(|| {
            source.error_on_line(
                1,
                "there is no header with a `time` column, as in `time,steering,throttle,brake`",
            )
        })?;
        let columns = columns(&header).map_err(|cause| source.error_on_line(header_line, cause))?;

        let headings = header.len() - header.iter().rev().take_while(|cell| cell.is_empty()).count();
        let (mut script, mut rows, mut splitter) = (Self::default(), 0, Splitter::new(delimiter));
        for (number, line) in lines {
            let cells = splitter.split(line);
            if cells.iter().any(|cell| !cell.is_empty()) && !is_comment(&cells[0]) {
                let row = Row { columns: &columns, cells: &cells, headings, delimiter };
                script.add(&row, forward_gears).map_err(|cause| source.error_on_line(number, cause))?;
                rows += 1;
            }
        }
        if rows == 0 {
            Err(source.error_on_line(header_line, "no row follows the header"))
        } else {
            Ok(script)
        }
    }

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

    fn add(&mut self, row: &Row, forward_gears: Option<usize>) -> Result<(), String> {
        let time = row.time()?;
        if time < self.end {
            return Err(format!("times must not fall, but {time} follows {}", self.end));
        }
        self.end = time;
        // An empty cell sets nothing: the rows above and below it decide.
        for (&column, cell) in row.columns.iter().zip(row.cells).filter(|(_, cell)| !cell.is_empty()) {
            match column {
                Column::Gear => self.gears.push((time, gear(cell, forward_gears)?)),
                Column::Analogue(index) => {
                    let control = &CONTROLS[index];
                    self.curves[index]
                        .points
                        .push([time, row.number(cell, control.name, control.least, 1.0)?]);
                }
                Column::Time | Column::Ignored => {}
            }
        }
        Ok(())
    }
}

/// Splits one line at a time, so that an open quote cannot swallow the rows below it.
struct Splitter {
    reader: csv::Reader<std::io::Cursor<Vec<u8>>>,
}

impl Splitter {
    fn new(delimiter: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(delimiter).has_headers(false).flexible(true);
        Self { reader: builder.from_reader(Default::default()) }
    }

    fn split(&mut self, line: &str) -> StringRecord {
        *self.reader.get_mut() = std::io::Cursor::new(line.into());
        let mut cells = StringRecord::new();
        let rewound = self.reader.seek_raw(std::io::SeekFrom::Start(0), csv::Position::new());
        rewound.and_then(|()| self.reader.read_record(&mut cells)).expect("text in memory always reads");
        cells.iter().map(|cell| cell.trim().trim_matches('"').trim()).collect()
    }
}

fn find_header<'a>(lines: &mut impl Iterator<Item = (usize, &'a str)>) -> Option<(usize, u8, StringRecord)> {
    let mut splitters = [b',', b';', b'\t', b'|'].map(|delimiter| (delimiter, Splitter::new(delimiter)));
    lines.take(MOST_TITLE_LINES).find_map(|(number, line)| {
        splitters.iter_mut().find_map(|(delimiter, splitter)| {
            let cells = splitter.split(line);
            cells.iter().any(|cell| heading(cell) == "time").then_some((number, *delimiter, cells))
        })
    })
}

/// A spreadsheet's `#REF!`, `#NAME?` or `#N/A` is a damaged cell, and must not pass for a comment.
fn is_comment(first_cell: &str) -> bool {
    let is_damaged = !first_cell.contains(' ') && (first_cell.ends_with(['!', '?']) || first_cell == "#N/A");
    first_cell.starts_with('#') && !is_damaged
}

fn heading(cell: &str) -> String {
    cell.to_lowercase().trim_end_matches("(s)").trim_end_matches("[s]").trim().into()
}

fn columns(header: &StringRecord) -> Result<Vec<Column>, String> {
    let names: Vec<&str> = CONTROLS.iter().map(|control| control.name).chain(["time", "gear"]).collect();
    let mut columns = Vec::new();
    for cell in header {
        let column = match heading(cell).as_str() {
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

struct Row<'a> {
    columns: &'a [Column],
    cells: &'a StringRecord,
    /// Up to the last column that has one.
    headings: usize,
    delimiter: u8,
}

impl Row<'_> {
    /// Also checks that the cells line up with the header.
    fn time(&self) -> Result<f64, String> {
        let needed = self.columns.iter().rposition(|&column| column != Column::Ignored).unwrap_or(0) + 1;
        let named = self.headings;
        if self.cells.len() < needed || self.cells.iter().skip(named).any(|cell| !cell.is_empty()) {
            return Err(format!("the header has {named} columns, but this row has {}", self.cells.len()));
        }
        let cell = self.columns.iter().zip(self.cells).find(|(column, _)| **column == Column::Time);
        self.number(cell.map_or("", |(_, cell)| cell), "time", 0.0, LONGEST_DURATION)
    }

    fn number(&self, cell: &str, name: &str, least: f64, most: f64) -> Result<f64, String> {
        let (digits, divisor) =
            cell.strip_suffix('%').map_or((cell, 1.0), |digits| (digits.trim_end(), 100.0));
        let could_be_thousands =
            digits.split_once(',').is_some_and(|(whole, rest)| rest.len() == 3 && whole != "0");
        if could_be_thousands && most > 1.0 && self.delimiter != b';' {
            return Err(format!(
                "`{cell:.40}` could be thousands or a decimal; write it with a point, or with no comma"
            ));
        }
        match digits
            .replacen(',', ".", 1)
            .replacen('\u{2212}', "-", 1)
            .parse::<f64>()
            .map(|number| number / divisor)
        {
            Ok(number) if (least..=most).contains(&number) => Ok(number),
            _ => Err(format!("`{name}` must be a number from {least} to {most}, but is `{cell:.40}`")),
        }
    }
}

fn gear(cell: &str, forward_gears: Option<usize>) -> Result<Gear, String> {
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
    fn a_script_reads_alike_however_it_was_saved() {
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
    fn a_fault_names_its_line_and_cause() {
        for (row, cause) in [
            ("0.5,0,D", "must not fall"),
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
