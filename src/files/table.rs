//! A table of numbers in a CSV file, as editors and spreadsheets save it.

use csv::StringRecord;

use super::{InputError, Source};

/// The header may follow this many lines of titles and notes.
const MAX_TITLE_LINES: usize = 100;

pub struct Table<'a> {
    source: &'a Source,
    pub header: StringRecord,
    header_line: usize,
    delimiter: u8,
}

impl<'a> Table<'a> {
    /// The header is the first line with a cell that `is_heading` accepts.
    pub fn find(source: &'a Source, is_heading: impl Fn(&str) -> bool) -> Option<Self> {
        let mut splitters = [b',', b';', b'\t', b'|'].map(|delimiter| (delimiter, Splitter::new(delimiter)));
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

    /// At the header.
    pub fn error(&self, cause: impl Into<String>) -> InputError {
        self.source.error_on_line(self.header_line, cause)
    }

    /// Passes over blank lines and comments. Each row must have the first `needed` cells, and none past the last heading.
    pub fn read_rows(
        &self,
        needed: usize,
        mut read: impl FnMut(&Row) -> Result<(), String>,
    ) -> Result<(), InputError> {
        let named = self.header.len() - self.header.iter().rev().take_while(|cell| cell.is_empty()).count();
        let (mut has_rows, mut splitter) = (false, Splitter::new(self.delimiter));
        for (number, line) in (1..).zip(self.source.text.lines()).skip(self.header_line) {
            let cells = splitter.split(line);
            if cells.iter().all(str::is_empty) || is_comment(&cells[0]) {
                continue;
            }
            let outcome = if cells.len() < needed || cells.iter().skip(named).any(|cell| !cell.is_empty()) {
                Err(format!("the header has {named} columns, but this row has {}", cells.len()))
            } else {
                read(&Row { cells, delimiter: self.delimiter })
            };
            outcome.map_err(|cause| self.source.error_on_line(number, cause))?;
            has_rows = true;
        }
        if has_rows { Ok(()) } else { Err(self.error("no row follows the header")) }
    }
}

pub struct Row {
    pub cells: StringRecord,
    delimiter: u8,
}

impl Row {
    /// `name` is for the message.
    pub fn number(&self, column: usize, name: &str, least: f64, most: f64) -> Result<f64, String> {
        let cell = &self.cells[column];
        let (digits, divisor) =
            cell.strip_suffix('%').map_or((cell, 1.0), |digits| (digits.trim_end(), 100.0));
        let could_be_thousands = digits
            .split_once(',')
            .is_some_and(|(whole, rest)| rest.len() == 3 && whole.trim_start_matches('-') != "0");
        if could_be_thousands && most > 2.0 && self.delimiter != b';' {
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

/// A spreadsheet's `#REF!`, `#NAME?` or `#N/A` is a damaged cell, and must not pass for a comment.
fn is_comment(first_cell: &str) -> bool {
    let is_damaged = !first_cell.contains(' ') && (first_cell.ends_with(['!', '?']) || first_cell == "#N/A");
    first_cell.starts_with('#') && !is_damaged
}
