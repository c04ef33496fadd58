//! Turns a log's time stamps into seconds from its first row.

use super::column::MAX_DURATION;
use super::heading::unit_factor;
use super::wanted::Candidate;
use crate::files::DecimalMarks;

const HOUR: f64 = 3600.0;
const DAY: f64 = 86_400.0;
/// Unix times from 2001 to 2286 lie between this many seconds and ten times as many.
const UNIX_TIME: f64 = 1e9;
/// The unit under which a VBOX's time of day is read. It has no colons, as in `162235.40`.
pub const PACKED_CLOCK: &str = "hhmmss";

/// The seconds since midnight of a cell that holds a clock time, such as `16:22:35.4` or `2:05.1`. A date may come
/// before or after it, and is ignored, as is a time zone.
fn time_of_day(cell: &str) -> Option<f64> {
    let is_of_clock = |character: char| character.is_ascii_digit() || ":.,".contains(character);
    let clock = cell.split(|character| !is_of_clock(character)).find(|word| word.contains(':'))?;
    let parts: Vec<f64> =
        clock.split(':').map(|part| part.replace(',', ".").parse().ok()).collect::<Option<_>>()?;
    let seconds = parts.iter().fold(0.0, |sum, part| 60.0 * sum + part);
    let lower = cell.to_lowercase();
    let has_word =
        |word: &str| lower.split(|character: char| !character.is_alphabetic()).any(|it| it == word);
    let half_days = [("am", 0.0), ("pm", 1.0)].into_iter().find(|(word, _)| has_word(word));
    let is_valid = parts.len() <= 3 && parts[1..].iter().all(|&part| part < 61.0);
    is_valid.then(|| half_days.map_or(seconds, |(_, halves)| seconds % (DAY / 2.0) + halves * DAY / 2.0))
}

/// The seconds since midnight of a time that is written as the number hhmmss, or `None` if it cannot be one.
fn unpack(stamp: f64) -> Option<f64> {
    let parts = [(stamp / 1e4).floor(), (stamp / 100.0 % 100.0).floor(), stamp % 100.0];
    (stamp >= 0.0 && parts[0] < 24.0 && parts[1] < 60.0 && parts[2] < 61.0)
        .then(|| parts[0] * HOUR + parts[1] * 60.0 + parts[2])
}

/// Whether two stamps lie 40 or more apart as numbers, but within a second or so as times in hhmmss.
fn skips_like_a_packed_clock(last: f64, stamp: f64) -> bool {
    last >= 1000.0
        && stamp - last >= 40.0
        && unpack(last).zip(unpack(stamp)).is_some_and(|(last, stamp)| stamp - last < 1.5)
}

/// Whether `cell` could be a time stamp.
pub fn is_stamp(cell: &str) -> bool {
    cell.replacen(',', ".", 1).parse::<f64>().is_ok_and(f64::is_finite) || time_of_day(cell).is_some()
}

/// Reads the stamps of one log, in order.
pub struct Clock {
    kind: Kind,
    marks: DecimalMarks,
    is_unit_assumed: bool,
    /// How the stamps are read, in words.
    pub description: String,
    /// The first stamp, in the log's own unit.
    first: Option<f64>,
    /// The time of the last stamp, s.
    pub time: f64,
    /// The last stamp, and the whole turns that a clock has made before it, s.
    last: f64,
    wrapped: f64,
}

#[derive(Clone, Copy)]
enum Kind {
    /// A number, with the seconds in its unit.
    Count(f64),
    TimeOfDay,
    PackedClock,
}

impl Clock {
    /// Chooses how to read the column from its name, its unit and its first cell.
    pub fn new(
        name: &str,
        column: &Candidate,
        first_cell: &str,
        marks: DecimalMarks,
    ) -> Result<Self, String> {
        let (unit, first) = (column.unit.to_lowercase(), first_cell.replacen(',', ".", 1).parse::<f64>());
        let unix = [(1.0, "s"), (1e3, "ms"), (1e6, "µs"), (1e9, "ns")].into_iter().find(|(per_second, _)| {
            first.as_ref().is_ok_and(|stamp| (UNIX_TIME..10.0 * UNIX_TIME).contains(&(stamp / per_second)))
        });
        let (kind, description) = match (unit_factor(&column.unit, "s"), unix) {
            _ if first.is_err() => (Kind::TimeOfDay, "clock time".into()),
            _ if unit.starts_with(PACKED_CLOCK) => (Kind::PackedClock, "clock time".into()),
            (_, None) if unit.is_empty() && column.scale == 1.0 && name.to_lowercase().contains("utc") => {
                (Kind::PackedClock, format!("no unit, so {PACKED_CLOCK}"))
            }
            _ if column.scale != 1.0 => (Kind::Count(column.scale), format!("× {} s", column.scale)),
            (Ok(factor), _) if !unit.is_empty() => (Kind::Count(factor), column.unit.clone()),
            (_, Some((per_second, unit))) => (Kind::Count(1.0 / per_second), format!("Unix time, {unit}")),
            (Ok(_), None) => (Kind::Count(1.0), "no unit, so s".into()),
            (Err(cause), None) => return Err(format!("the time: {cause}")),
        };
        Ok(Self {
            kind,
            marks,
            is_unit_assumed: unit.is_empty() && unix.is_none(),
            description,
            first: None,
            time: 0.0,
            last: f64::NAN,
            wrapped: 0.0,
        })
    }

    /// The time of the next row, s.
    pub fn read(&mut self, cell: &str) -> Result<f64, String> {
        let number = || {
            self.marks
                .number(cell, "time", -1e19, 1e19)
                .map_err(|cause| if is_stamp(cell) { cause } else { not_a_time(cell) })
        };
        let stamp = match self.kind {
            Kind::Count(_) => number()?,
            Kind::TimeOfDay => time_of_day(cell).ok_or_else(|| not_a_time(cell))?,
            Kind::PackedClock => unpack(number()?).ok_or_else(|| {
                format!("`{cell:.40}` is not a time in {PACKED_CLOCK}; if it counts seconds, give --map 'time=COLUMN (s)'")
            })?,
        };
        let (elapsed, last) =
            (stamp - *self.first.get_or_insert(stamp), std::mem::replace(&mut self.last, stamp));
        let time = match self.kind {
            Kind::Count(_) if self.is_unit_assumed && skips_like_a_packed_clock(last, stamp) => {
                return Err(format!(
                    "the time jumps from {last} to {stamp}, as a clock with no colons does; \
                     give --map 'time=COLUMN ({PACKED_CLOCK})', or (s) if it is a gap"
                ));
            }
            Kind::Count(seconds) => elapsed * seconds,
            _ => {
                // A clock starts again at midnight, or at the hour if it shows only minutes and seconds.
                let period = if cell.matches(':').count() == 1 { HOUR } else { DAY };
                self.wrapped += if last - stamp > 0.9 * period && last < period { period } else { 0.0 };
                elapsed + self.wrapped
            }
        };
        // A Unix time has only about a microsecond of precision, and the rest of its difference is rounding.
        let time = (time * 1e6).round() / 1e6;
        if time < self.time {
            return Err(format!("times must not decrease, but {time} s follows {} s", self.time));
        }
        if time > MAX_DURATION {
            return Err(format!(
                "a log is at most {MAX_DURATION} s long, but this row is at {time} s; \
                 if the time is in another unit, give it as in --map 'time=COLUMN (ms)'"
            ));
        }
        self.time = time;
        Ok(time)
    }
}

fn not_a_time(cell: &str) -> String {
    format!(
        "the time must be a number or a clock time like the first row's, but is `{:.40}`",
        cell.escape_debug().to_string()
    )
}
