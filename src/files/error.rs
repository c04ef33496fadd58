use std::fmt;

/// A file or setting that cannot be used: the cause, and where it is.
#[derive(Clone, Debug)]
pub struct FileError {
    pub(super) cause: String,
    /// `file`, `file:line` or `file:line:column`, or the flag that gave the value.
    pub(super) place: Option<String>,
}

impl FileError {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), place: None }
    }

    pub(crate) fn at(cause: impl Into<String>, place: impl Into<String>) -> Self {
        Self { cause: cause.into(), place: Some(place.into()) }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.cause)?;
        self.place.as_ref().map_or(Ok(()), |place| write!(out, "\n  --> {place}"))
    }
}

impl std::error::Error for FileError {}

/// Says that `name` is no known `what`, and offers the nearest name that is.
pub fn unknown(what: &str, name: &str, known: &[impl AsRef<str>]) -> String {
    const LONGEST_QUOTE: usize = 60;
    const CLOSE_ENOUGH: f64 = 0.75;
    let name: String = name.chars().take(LONGEST_QUOTE).collect();
    let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) >= CLOSE_ENOUGH => {
            format!("unknown {what} `{name}`; did you mean `{nearest}`?")
        }
        Some(_) => format!("unknown {what} `{name}`; expected one of: {}", known.join(", ")),
        None => format!("unknown {what} `{name}`"),
    }
}
