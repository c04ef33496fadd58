//! Reads a table of numbers from a CSV file, in the dialects that editors and spreadsheets save.

use csv::StringRecord;

use super::{InputError, Source};

/// The header may follow this many lines of titles and notes.
const MAX_TITLE_LINES: usize = 100;
/// The characters that may separate a row's cells.
pub const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// A CSV file whose header row and delimiter have been detected.
pub struct Table<'a> {
    source: &'a Source,
    pub header: StringRecord,
    /// The header's line number, counted from 1.
    header_line: usize,
    delimiter: u8,
}

impl<'a> Table<'a> {
    /// Finds the header: the first line that, split at `,`, `;`, tab or `|`, has a cell that `is_heading`
    /// accepts. `None` if there is no such line near the top.
    pub fn find(source: &'a Source, is_heading: impl Fn(&str) -> bool) -> Option<Self> {
        let mut splitters = DELIMITERS.map(|delimiter| (delimiter, Splitter::new(delimiter)));
        (1..).zip(source.text.lines()).take(MAX_TITLE_LINES).find_map(|(header_line, line)| {
            splitters.iter_mut().find_map(|(delimiter, splitter)| {
                let header = splitter.split(line);
                header.iter().any(&is_heading).then_some(Self {
                    source,
                    header,
                    header_line,
                    delimiter: *delimiter,
                })
            })
        })
    }

    /// A table whose first line is already a row of numbers, one for each of `headings`.
    pub fn without_header(source: &'a Source, headings: &[&str]) -> Option<Self> {
        let line = source.text.lines().find(|line| !line.trim().is_empty() && !is_comment(line))?;
        let fits = |&delimiter: &u8| {
            let cells = Splitter::new(delimiter).split(line);
            cells.len() == headings.len()
                && cells.iter().all(|cell| cell.parse::<f64>().is_ok() || is_comma_number(cell))
        };
        DELIMITERS.into_iter().find(fits).map(|delimiter| Self {
            source,
            header: headings.into(),
            header_line: 0,
            delimiter,
        })
    }

    /// An error placed at the header line.
    pub fn error(&self, cause: impl Into<String>) -> InputError {
        self.source.error_on_line(self.header_line, cause)
    }

    /// Calls `read` on each data row, and skips blank lines and comments. Each row must have at least
    /// `min_cells` cells and no value beyond the last heading. A table with no rows is an error.
    pub fn read_rows(
        &self,
        min_cells: usize,
        mut read: impl FnMut(&Row) -> Result<(), String>,
    ) -> Result<(), InputError> {
        let column_count =
            self.header.len() - self.header.iter().rev().take_while(|cell| cell.is_empty()).count();
        let (mut has_rows, mut splitter) = (false, Splitter::new(self.delimiter));
        let mut rows = self.source.text.lines().skip(self.header_line);
        let marks = DecimalMarks {
            has_commas: rows.any(|line| line.split(char::from(self.delimiter)).any(is_comma_number)),
            are_commas_decimal: self.delimiter == b';',
        };
        for (number, line) in (1..).zip(self.source.text.lines()).skip(self.header_line) {
            let cells = splitter.split(line);
            if cells.iter().all(str::is_empty) || is_comment(&cells[0]) {
                continue;
            }
            let outcome =
                if cells.len() < min_cells || cells.iter().skip(column_count).any(|cell| !cell.is_empty()) {
                    Err(format!("the header has {column_count} columns, but this row has {}", cells.len()))
                } else {
                    read(&Row { cells, line: number, marks })
                };
            outcome.map_err(|cause| self.source.error_on_line(number, cause))?;
            has_rows = true;
        }
        if has_rows { Ok(()) } else { Err(self.error("no row follows the header")) }
    }
}

/// Splits a column heading such as `Target speed (km/h)` into a name in the form of a signal's, and a unit,
/// which may be empty.
pub fn split_heading(cell: &str) -> (String, &str) {
    // A header that is split at the wrong delimiter is one cell, whose later headings must not pass for a unit.
    let parts =
        cell.split_once(['(', '[', '（', '［']).filter(|(_, unit)| !unit.contains([',', ';', '\t', '|']));
    let (name, unit) = parts.unwrap_or((cell, ""));
    (name.trim().to_lowercase().replace(' ', "_"), unit.trim_end_matches([')', ']', '）', '］']).trim())
}

/// One data row, with its cells trimmed of spaces and quotes.
pub struct Row {
    pub cells: StringRecord,
    /// The line number, counted from 1.
    pub line: usize,
    marks: DecimalMarks,
}

impl Row {
    /// Like `number`, for a column whose heading gives a unit that is `factor` times that of `range` and of the
    /// result. A cell may be a percentage only if `is_fraction`, and its heading's unit then does not apply.
    pub fn quantity(
        &self,
        column: usize,
        name: &str,
        factor: f64,
        [min, max]: [f64; 2],
        is_fraction: bool,
    ) -> Result<f64, String> {
        match (self.cells[column].ends_with('%'), is_fraction) {
            (true, false) => Err(format!("`{name}` cannot be a percentage")),
            (true, true) => self.number(column, name, min, max),
            (false, _) => {
                Ok((self.number(column, name, min / factor, max / factor)? * factor).clamp(min, max))
            }
        }
    }

    /// Parses the cell in `column` as a number from `min` to `max`. Errors call the column `name`. It accepts
    /// a percentage and a decimal comma, unless the comma could also be a thousands separator.
    pub fn number(&self, column: usize, name: &str, min: f64, max: f64) -> Result<f64, String> {
        self.marks.number(&self.cells[column], name, min, max)
    }
}

/// What a table's numbers show of its decimal mark.
#[derive(Clone, Copy, Default)]
pub struct DecimalMarks {
    /// Whether any number has a comma.
    has_commas: bool,
    /// Whether those commas are known not to separate thousands.
    are_commas_decimal: bool,
}

impl DecimalMarks {
    /// Judges by some `cells` of a table. One comma that cannot separate thousands settles it for all.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>, delimiter: u8) -> Self {
        cells.filter(|cell| is_comma_number(cell)).fold(Self::default(), |marks, cell| Self {
            has_commas: true,
            are_commas_decimal: marks.are_commas_decimal
                || delimiter == b';'
                || !could_group_thousands(cell, ','),
        })
    }

    /// See `Row::number`.
    pub fn number(self, cell: &str, name: &str, min: f64, max: f64) -> Result<f64, String> {
        let (digits, divisor) =
            cell.strip_suffix('%').map_or((cell, 1.0), |digits| (digits.trim_end(), 100.0));
        let groups_thousands = |mark: char| max > 2.0 && could_group_thousands(digits, mark);
        if !self.are_commas_decimal && groups_thousands(',') {
            return Err(format!(
                "the comma in `{cell:.40}` could separate thousands or decimals; \
                 write the number with a point, or with no comma"
            ));
        }
        if self.has_commas && groups_thousands('.') {
            return Err(format!(
                "the point in `{cell:.40}` could separate thousands, since other numbers have a decimal comma; \
                 write the number with no point"
            ));
        }
        let parsed =
            digits.parse().or_else(|_| digits.replacen(',', ".", 1).replacen('\u{2212}', "-", 1).parse());
        match parsed.map(|number: f64| number / divisor) {
            Ok(number) if (min..=max).contains(&number) => Ok(number),
            _ => Err(format!("`{name}` must be a number from {min} to {max}, but is `{cell:.40}`")),
        }
    }
}

fn is_comma_number(cell: &str) -> bool {
    cell.contains(',') && cell.trim_matches([' ', '"']).replacen(',', ".", 1).parse::<f64>().is_ok()
}

fn could_group_thousands(digits: &str, mark: char) -> bool {
    digits
        .split_once(mark)
        .is_some_and(|(whole, rest)| rest.len() == 3 && whole.trim_start_matches('-') != "0")
}

/// Splits one line at a time into cells, so that an unclosed quote cannot swallow the rows below it.
pub struct Splitter {
    reader: csv::Reader<std::io::Cursor<Vec<u8>>>,
    untrimmed: StringRecord,
}

impl Splitter {
    pub fn new(delimiter: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(delimiter).has_headers(false).flexible(true);
        Self { reader: builder.from_reader(Default::default()), untrimmed: StringRecord::new() }
    }

    /// The cells of `line`, trimmed of spaces and quotes.
    pub fn cells(&mut self, line: &str) -> impl Iterator<Item = &str> {
        *self.reader.get_mut() = std::io::Cursor::new(line.into());
        let rewound = self.reader.seek_raw(std::io::SeekFrom::Start(0), csv::Position::new());
        rewound
            .and_then(|()| self.reader.read_record(&mut self.untrimmed))
            .expect("text in memory always reads");
        self.untrimmed.iter().map(|cell| cell.trim().trim_matches('"').trim())
    }

    fn split(&mut self, line: &str) -> StringRecord {
        self.cells(line).collect()
    }
}

/// Whether a row is a `#` comment. A spreadsheet's error values (`#REF!`, `#NAME?`, `#N/A`) are not, so that
/// such a row is reported rather than skipped.
pub fn is_comment(first_cell: &str) -> bool {
    let is_error_value =
        !first_cell.contains(' ') && (first_cell.ends_with(['!', '?']) || first_cell == "#N/A");
    first_cell.starts_with('#') && !is_error_value
}
