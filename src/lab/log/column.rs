//! The columns of a log as they were read, before each is given a meaning.

use super::heading::Heading;
use crate::files::InputError;
use crate::lab::series::Point;

/// The longest log that is read, s.
pub const MAX_DURATION: f64 = 4.0 * 3600.0;
/// The most values that are read from one column.
pub const MAX_SAMPLES: usize = 4_000_000;

/// One column, in the log's own unit.
#[derive(Clone, Default)]
pub struct Column {
    pub heading: Heading,
    /// Whether the heading or a map gives the values a unit.
    pub has_unit: bool,
    /// The values, at times from the log's first row. A column that can hold no wanted signal has none.
    pub points: Vec<Point>,
    /// The least and the greatest value, each with its line.
    pub extremes: Option<[(f64, usize); 2]>,
    /// The first cell that could not be read, as its line and the cause. It matters only if the column is used.
    pub fault: Option<(usize, String)>,
    /// The line of the first cell that is a gear's letter. Such cells hold their value of the `gear` signal.
    pub first_letter: Option<usize>,
}

impl Column {
    pub fn new(heading: Heading) -> Self {
        Self { heading, ..Self::default() }
    }

    pub fn push(&mut self, time: f64, value: f64, line: usize) -> Result<(), String> {
        if self.points.len() == MAX_SAMPLES {
            return Err(format!("a log may have at most {MAX_SAMPLES} rows"));
        }
        self.points.push([time, value]);
        let [least, greatest] = self.extremes.get_or_insert([(value, line); 2]);
        if value < least.0 {
            *least = (value, line);
        } else if value > greatest.0 {
            *greatest = (value, line);
        }
        Ok(())
    }
}

/// All that a reader finds in a log.
#[derive(Default)]
pub struct Columns {
    pub file: String,
    /// The line of the header, or 0 in a file that has no lines.
    pub header_line: usize,
    /// The heading of the time, with how it was read.
    pub time: (String, String),
    pub columns: Vec<Column>,
    /// What the user should know about how the file was read.
    pub notes: Vec<String>,
}

impl Columns {
    pub fn error(&self, cause: impl Into<String>) -> InputError {
        self.error_on_line(self.header_line, cause)
    }

    pub fn error_on_line(&self, line: usize, cause: impl Into<String>) -> InputError {
        InputError::at(cause, if line == 0 { self.file.clone() } else { format!("{}:{line}", self.file) })
    }
}
