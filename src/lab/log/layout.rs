//! Finds the header, the units and the first row of a log among the titles that loggers put above them.

use super::clock::{PACKED_CLOCK, is_stamp};
use super::heading::Heading;
use super::wanted::{Candidate, WantedSignals};
use crate::files::{DELIMITERS, Line, Splitter, is_comment};

/// The header and the first row must lie within this many lines.
pub const MAX_HEAD_LINES: usize = 1000;
/// At most this many rows, such as one of units, lie between the header and the first row of values.
const MAX_SUBHEADINGS: usize = 3;
/// The delimiter of a table whose cells are separated by any amount of white space.
const SPACE: u8 = b' ';

/// Splits lines into cells.
pub struct RowSplitter(Option<Splitter>);

impl RowSplitter {
    pub fn new(delimiter: u8) -> Self {
        Self((delimiter != SPACE).then(|| Splitter::new(delimiter)))
    }

    /// The cells of `line`. There are none if it is blank or a comment.
    pub fn cells<'a>(&'a mut self, line: &'a str) -> Vec<&'a str> {
        let cells = self.all_cells(line);
        if cells.iter().all(|cell| cell.is_empty()) || is_comment(cells[0]) { Vec::new() } else { cells }
    }

    fn all_cells<'a>(&'a mut self, line: &'a str) -> Vec<&'a str> {
        match &mut self.0 {
            Some(splitter) => splitter.cells(line).collect(),
            None => line.split_whitespace().collect(),
        }
    }

    /// The cells of a header. Between spaces, a unit in brackets belongs to the name before it.
    fn names(&mut self, line: &str) -> Vec<String> {
        let (is_spaced, mut names) = (self.0.is_none(), Vec::<String>::new());
        for cell in self.all_cells(line) {
            match names.last_mut() {
                Some(name) if is_spaced && cell.starts_with(['(', '[']) => *name = format!("{name} {cell}"),
                None if is_spaced && cell == "#" => {}
                _ => names.push(cell.into()),
            }
        }
        names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
        names
    }
}

/// Where a log's table is, and what its columns are called.
pub struct Layout {
    pub delimiter: u8,
    pub headings: Vec<Heading>,
    /// The index of the time's column, and how to read it.
    pub time: (usize, Candidate),
    /// The indices of the header and of the first row of values among the lines.
    pub header: usize,
    pub first_row: usize,
}

impl Layout {
    /// Finds the table in `head`, the first lines of a file. A title such as `Time,10:00` can look like a header,
    /// so the header is the line that names a time and the most other wanted columns.
    pub fn find(head: &[Line], sought: &WantedSignals) -> Option<Self> {
        if let Some(layout) = Self::of_vbo(head, sought) {
            return Some(layout);
        }
        let mut best: Option<((usize, usize), Self)> = None;
        for delimiter in DELIMITERS.into_iter().chain([SPACE]) {
            let mut splitter = RowSplitter::new(delimiter);
            for header in 0..head.len() {
                let Some(layout) = Self::under(head, header, delimiter, &mut splitter, sought) else {
                    continue;
                };
                let merit = (
                    layout.headings.iter().filter(|heading| sought.include(heading)).count(),
                    layout.headings.len(),
                );
                if best.as_ref().is_none_or(|(other, _)| merit > *other) {
                    best = Some((merit, layout));
                }
            }
            // Any sentence splits at its spaces, so those count only if nothing else does.
            if delimiter == DELIMITERS[DELIMITERS.len() - 1] && best.is_some() {
                break;
            }
        }
        best.map(|(_, layout)| layout)
    }

    /// The layout if the line at index `header` is the header.
    fn under(
        head: &[Line],
        header: usize,
        delimiter: u8,
        splitter: &mut RowSplitter,
        sought: &WantedSignals,
    ) -> Option<Self> {
        let names = splitter.names(&head[header].text);
        if names.len() < 2 || is_row_of_values(names.iter().map(String::as_str)) {
            return None;
        }
        let (time, _) = sought.time_among(&Heading::all(&names, &[]))?;
        let (mut subheadings, mut first_row) = (Vec::<Vec<String>>::new(), head.len());
        for (index, line) in head.iter().enumerate().skip(header + 1) {
            let cells = splitter.cells(&line.text);
            if cells.get(time).is_some_and(|cell| is_stamp(cell)) || is_row_of_values(cells.iter().copied()) {
                first_row = index;
                break;
            }
            subheadings.extend((!cells.is_empty()).then(|| cells.into_iter().map(String::from).collect()));
            if subheadings.len() > MAX_SUBHEADINGS {
                return None;
            }
        }
        let headings = Heading::all(&names, subheadings.first().map_or(&[], Vec::as_slice));
        Some(Self { delimiter, time: sought.time_among(&headings)?, headings, header, first_row })
    }

    /// The layout of a Racelogic `.vbo` file. Its `[header]` describes each column, and ends the description with the
    /// unit for the receiver's own. `[channel units]` has those of the others, which come last.
    fn of_vbo(head: &[Line], sought: &WantedSignals) -> Option<Self> {
        let section = |title: &str| {
            let start = 1 + head.iter().position(|line| line.text.trim().eq_ignore_ascii_case(title))?;
            let lines = head[start..].iter().map(|line| line.text.trim());
            Some((start, lines.take_while(|line| !line.starts_with('[')).collect::<Vec<_>>()))
        };
        let ((header, name_lines), (first_row, _)) = (section("[column names]")?, section("[data]")?);
        let names: Vec<String> =
            name_lines.iter().flat_map(|line| line.split_whitespace()).map(String::from).collect();
        let [mut descriptions, mut listed] =
            ["[header]", "[channel units]"].map(|title| section(title).unwrap_or_default().1);
        descriptions.retain(|line| !line.is_empty());
        // A blank line ends the section, but any other stands for a column with no unit.
        listed.pop_if(|line| line.is_empty());
        let unit_of = |(index, name): (usize, &String)| {
            let listed = (index + listed.len()).checked_sub(names.len()).map_or("", |at| listed[at]);
            let description = descriptions.get(index).filter(|_| descriptions.len() == names.len());
            let described = description.and_then(|text| text.rsplit_once(' ')).map(|(_, word)| word);
            let described = described.filter(|word| ["kmh", "knots", "mph", "m/s", "g"].contains(word));
            match name.to_lowercase().as_str() {
                "time" => PACKED_CLOCK,
                "velocity" => described.unwrap_or("km/h"),
                "longacc" | "latacc" | "longacc-calc" | "latacc-calc" => "g",
                _ => described.unwrap_or(listed),
            }
            .to_owned()
        };
        let headings = Heading::all(&names, &names.iter().enumerate().map(unit_of).collect::<Vec<_>>());
        Some(Self { delimiter: SPACE, time: sought.time_among(&headings)?, headings, header, first_row })
    }
}

/// Whether a row holds values, as opposed to names or units: it starts with a time stamp or a number, or at least
/// half of its cells are such.
fn is_row_of_values<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let stamps: Vec<bool> = cells.filter(|cell| !cell.is_empty()).map(is_stamp).collect();
    stamps.first().is_some_and(|&first| {
        first || 2 * stamps.iter().filter(|&&is_stamp| is_stamp).count() >= stamps.len()
    })
}
