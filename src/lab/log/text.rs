//! Reads a log from a text file, row by row, and keeps only the columns that could be of use.

use std::collections::HashMap;
use std::path::Path;

use super::clock::Clock;
use super::column::{Column, Columns};
use super::heading::Heading;
use super::layout::{Layout, MAX_HEAD_LINES, RowSplitter};
use super::wanted::WantedSignals;
use crate::files::{DecimalMarks, InputError, Line, Lines};
use crate::vehicle::Gear;

const SIZE_LIMIT_MIB: u64 = 4096;
const MAX_COLUMNS: usize = 5000;
/// The search for the header stops once it has read this much.
const MAX_HEAD_BYTES: usize = 4 << 20;
const MAX_VALUE: f64 = 1e12;
/// Cells that stand for no value, in lower case.
const MISSING: [&str; 10] = ["", "-", "--", "nan", "-nan", "n/a", "#n/a", "na", "null", "∞"];
/// In a log with one reading to a row, the names of the columns that hold each reading's name, value and unit.
const READING_COLUMNS: [&[&str]; 3] = [&["pid", "channel", "parameter"], &["value"], &["units", "unit"]];

/// How a table's cells are assigned to columns.
enum Shape {
    /// One column under each heading. The list has the indices of those to read.
    Wide(Vec<usize>),
    /// One reading to a row, as Car Scanner saves them.
    Long {
        /// The indices of the cells with the reading's name and value, and with its unit if there is one.
        cells: (usize, usize, Option<usize>),
        /// Each name so far, with the index of its column and whether to read it.
        known: HashMap<String, (usize, bool)>,
    },
}

impl Shape {
    /// The shape of a table, and the columns that its header already shows.
    fn of(layout: &Layout, sought: &WantedSignals) -> (Self, Vec<Column>) {
        let (headings, time) = (&layout.headings, layout.time.0);
        let positions = READING_COLUMNS.map(|names| {
            headings.iter().position(|heading| names.contains(&heading.name.to_lowercase().as_str()))
        });
        if let [Some(name), Some(value), unit] = positions {
            return (Self::Long { cells: (name, value, unit), known: HashMap::new() }, Vec::new());
        }
        let wanted = (0..headings.len()).filter(|&index| index != time && sought.include(&headings[index]));
        let column = |(index, heading): (usize, &Heading)| {
            sought.column(if index == time { Heading::default() } else { heading.clone() })
        };
        (Self::Wide(wanted.collect()), headings.iter().enumerate().map(column).collect())
    }

    /// The number of cells that a row needs for all that is read from it.
    fn min_cells(&self) -> usize {
        match self {
            Self::Wide(wanted) => wanted.last().map_or(0, |last| last + 1),
            &Self::Long { cells: (name, value, unit), .. } => name.max(value).max(unit.unwrap_or(0)) + 1,
        }
    }
}

/// Reads the log at `path` as far as its first row after `end`, s.
pub fn read(path: &Path, sought: &WantedSignals, end: f64) -> Result<Columns, InputError> {
    let (mut lines, mut bytes) = (Lines::open(path, SIZE_LIMIT_MIB)?, 0);
    let mut head = Vec::new();
    while head.len() < MAX_HEAD_LINES && bytes < MAX_HEAD_BYTES {
        let Some(line) = lines.next().transpose()? else { break };
        bytes += line.text.len();
        head.push(line);
    }
    let mut log = Columns { file: path.display().to_string(), header_line: 1, ..Columns::default() };
    let layout = Layout::find(&head, sought).ok_or_else(|| {
        log.error(match sought.time.map {
            Some(map) => format!("there is no header with the column of {map}"),
            None => "there is no header with a `time` column, as in `time,steering,throttle,brake,vx`; \
                     if the time has another name, give it with --map time=COLUMN"
                .into(),
        })
    })?;
    log.header_line = layout.header + 1;
    if layout.headings.len() > MAX_COLUMNS {
        return Err(log.error(format!("a log may have at most {MAX_COLUMNS} columns")));
    }

    let (header_text, mut splitter) = (head[layout.header].text.clone(), RowSplitter::new(layout.delimiter));
    let first_cells: Vec<String> = head[layout.first_row..]
        .iter()
        .flat_map(|line| {
            splitter
                .cells(&line.text)
                .into_iter()
                .filter(|cell| cell.contains(','))
                .map(String::from)
                .collect::<Vec<_>>()
        })
        .collect();
    let marks = DecimalMarks::of(first_cells.iter().map(String::as_str), layout.delimiter);
    let (shape, columns) = Shape::of(&layout, sought);
    log.columns = columns;
    let mut rows = Rows { layout: &layout, sought, shape, marks, clock: None };
    for line in head.into_iter().skip(layout.first_row).map(Ok).chain(lines) {
        let Line { number, text, is_unterminated } = line?;
        let cells = splitter.cells(&text);
        // A logger that restarts writes its header again.
        if cells.is_empty() || text == header_text {
            continue;
        }
        if is_unterminated && cells.len() < layout.headings.len() && rows.clock.is_some() {
            log.notes.push(format!("the last row, on line {number}, is cut short and is left out"));
            break;
        }
        rows.add(&cells, number, &mut log.columns).map_err(|cause| log.error_on_line(number, cause))?;
        if rows.clock.as_ref().is_some_and(|clock| clock.time > end) {
            break;
        }
    }
    let clock = rows.clock.ok_or_else(|| log.error("no row follows the header"))?;
    log.time = (layout.headings[layout.time.0].to_string(), clock.description);
    Ok(log)
}

/// Adds a table's rows to its columns.
struct Rows<'a> {
    layout: &'a Layout,
    sought: &'a WantedSignals<'a>,
    shape: Shape,
    marks: DecimalMarks,
    /// `None` before the first row.
    clock: Option<Clock>,
}

impl Rows<'_> {
    fn add(&mut self, cells: &[&str], line: usize, columns: &mut Vec<Column>) -> Result<(), String> {
        let (count, (time_column, time_reading)) = (self.layout.headings.len(), &self.layout.time);
        if cells.len() < self.shape.min_cells().max(time_column + 1)
            || cells.iter().skip(count).any(|cell| !cell.is_empty())
        {
            return Err(format!("the header has {count} columns, but this row has {}", cells.len()));
        }
        let clock = match &mut self.clock {
            Some(clock) => clock,
            empty => empty.insert(Clock::new(
                &self.layout.headings[*time_column].name,
                time_reading,
                cells[*time_column],
                self.marks,
            )?),
        };
        let time = clock.read(cells[*time_column])?;
        match &mut self.shape {
            Shape::Wide(wanted) => wanted
                .iter()
                .try_for_each(|&index| add_cell(&mut columns[index], cells[index], time, line, self.marks)),
            Shape::Long { cells: (name, value, unit), known } => {
                let (index, is_wanted) = *known.entry(cells[*name].into()).or_insert_with(|| {
                    let heading = Heading::new(cells[*name], unit.map_or("", |unit| cells[unit]));
                    let is_wanted = self.sought.include(&heading);
                    columns.push(self.sought.column(heading));
                    (columns.len() - 1, is_wanted)
                });
                if index == MAX_COLUMNS {
                    return Err(format!("a log may have at most {MAX_COLUMNS} kinds of reading"));
                }
                if is_wanted {
                    add_cell(&mut columns[index], cells[*value], time, line, self.marks)
                } else {
                    Ok(())
                }
            }
        }
    }
}

/// Adds a cell's value to its column, or notes the fault there.
fn add_cell(
    column: &mut Column,
    cell: &str,
    time: f64,
    line: usize,
    marks: DecimalMarks,
) -> Result<(), String> {
    if cell.is_empty() || column.fault.is_some() {
        return Ok(());
    }
    let value = match (marks.number(cell, "it", -MAX_VALUE, MAX_VALUE), Gear::parse(cell)) {
        // The column's unit is applied later, and must not apply twice.
        (Ok(fraction), _) if cell.ends_with('%') && column.has_unit => 100.0 * fraction,
        (Ok(value), _) => value,
        (Err(_), Some(gear)) => {
            column.first_letter.get_or_insert(line);
            gear.to_signal()
        }
        _ if MISSING.contains(&cell.to_lowercase().as_str()) => return Ok(()),
        (Err(cause), None) => {
            let cause = if cause.contains("thousands") {
                cause
            } else {
                format!("`{:.40}` is not a number", cell.escape_debug().to_string())
            };
            column.fault = Some((line, cause));
            return Ok(());
        }
    };
    column.push(time, value, line)
}
