//! A log column's heading, and the units that loggers write in it.

use crate::files::units;

/// Words that name a column's source, as in `Speed (OBD)`, and not its meaning.
pub const SOURCES: [&str; 9] = ["gps", "gnss", "obd", "can", "canbus", "ecu", "imu", "calc", "calculated"];
/// Brackets that name an axis, as in `G(x)`, hold no unit either.
const AXES: [&str; 3] = ["x", "y", "z"];
/// Loggers' spellings of units, in lower case, each with one that `units` knows.
const SPELLINGS: [(&str, &str); 13] = [
    ("second seconds secs", "s"),
    ("msec millis milliseconds", "ms"),
    ("meter meters metre metres", "m"),
    ("hour hours", "h"),
    ("kmph", "kph"),
    ("mps", "m/s"),
    ("kn kt kts", "knots"),
    ("mps2 mss ms-2 ms2", "m/s2"),
    ("º degs", "deg"),
    ("radians", "rad"),
    ("dps", "deg/s"),
    ("pct perc percent", "%"),
    ("ratio fraction", "1"),
];
/// Units that say only that there is none.
const NO_UNIT: [&str; 6] = ["", "-", "#", "none", "(null)", "n/a"];
/// Headings are cut to this many characters in messages.
const MAX_SHOWN_CHARS: usize = 80;

#[derive(Clone, Debug, Default)]
pub struct Heading {
    /// The heading as the file has it.
    pub text: String,
    /// The heading without its unit.
    pub name: String,
    /// The unit from the heading or from a row of units. It may be empty.
    pub unit: String,
    /// Counts the columns that have this name, from 1.
    pub occurrence: usize,
}

impl Heading {
    /// Takes the unit from the last brackets of `text`, unless a row of units gives one.
    pub fn new(text: &str, listed_unit: &str) -> Self {
        let bracketed = text.rfind([')', ']']).and_then(|end| {
            let start = text[..end].rfind(['(', '['])?;
            let unit = text[start + 1..end].trim();
            (!SOURCES.iter().chain(&AXES).any(|word| word.eq_ignore_ascii_case(unit)))
                .then(|| (format!("{}{}", &text[..start], &text[end + 1..]), unit))
        });
        let (name, unit) = bracketed.unwrap_or((text.into(), ""));
        let is_unit = |unit: &&str| !NO_UNIT.contains(&unit.to_lowercase().as_str());
        let unit = [without_brackets(listed_unit), unit].into_iter().find(is_unit).unwrap_or_default();
        Self { text: text.into(), name: name.trim().into(), unit: unit.into(), occurrence: 1 }
    }

    /// The headings of a table, with their repeats counted. `units` may be shorter than `names`.
    pub fn all(names: &[String], units: &[String]) -> Vec<Self> {
        let mut counts = std::collections::HashMap::new();
        let heading = |(index, name): (usize, &String)| {
            let heading = Self::new(name, units.get(index).map_or("", String::as_str));
            let count = counts.entry(heading.name.to_lowercase()).or_insert(0);
            *count += 1;
            Self { occurrence: *count, ..heading }
        };
        names.iter().enumerate().map(heading).collect()
    }
}

impl std::fmt::Display for Heading {
    /// Writes the heading as `--map` takes it, with no character that a terminal would act on.
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let text = if self.occurrence > 1 { &self.name } else { &self.text };
        write!(out, "{:.MAX_SHOWN_CHARS$}", text.replace(char::is_control, " "))?;
        if self.occurrence > 1 { write!(out, "#{}", self.occurrence) } else { Ok(()) }
    }
}

fn without_brackets(unit: &str) -> &str {
    let inner = unit.strip_prefix(['(', '[']).and_then(|rest| rest.strip_suffix([')', ']']));
    inner.filter(|_| !NO_UNIT.contains(&unit)).unwrap_or(unit).trim()
}

/// The factor that converts a logger's `unit`, in any letter case, to `wanted`. An empty unit is `wanted` itself.
pub fn unit_factor(unit: &str, wanted: &str) -> Result<f64, String> {
    let lower = unit.to_lowercase();
    if unit.is_empty() || (wanted == "rpm" && ["1/min", "u/min", "r/min"].contains(&lower.as_str())) {
        return Ok(1.0);
    }
    let respell = |part: &str| {
        let known =
            SPELLINGS.iter().find(|(spellings, _)| spellings.split(' ').any(|one| one == part.trim()));
        known.map_or(part, |&(_, spelling)| spelling).to_owned()
    };
    let respelt = lower.split('/').map(respell).collect::<Vec<_>>().join("/");
    units::factor(unit, wanted).or_else(|cause| units::factor(&respelt, wanted).map_err(|_| cause))
}
