//! The error for any file, setting or argument that cannot be used.

use std::fmt;

/// The category of an [`InputError`], for a program that handles some errors and reports the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputErrorKind {
    /// A file is missing or too large, or cannot be read as text.
    Unreadable,
    /// A file cannot be written.
    Unwritable,
    /// A TOML file or an override is not well formed.
    Syntax,
    /// There is no built-in, key, signal, body or joint of that name.
    UnknownName,
    /// Any other error, such as a value that is missing, of the wrong type or out of range.
    Invalid,
}

/// An error in a file, setting or argument, with its kind, its cause and its place.
#[derive(Clone, Debug)]
pub struct InputError {
    kind: InputErrorKind,
    cause: String,
    place: Option<String>,
}

impl InputError {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self { kind: InputErrorKind::Invalid, cause: cause.into(), place: None }
    }

    /// An error with a place, such as `file:line`.
    pub(crate) fn at(cause: impl Into<String>, place: impl Into<String>) -> Self {
        Self::new(cause).located(place)
    }

    /// The error for a `name` that is not among the `known` names. `what` is a noun, such as "vehicle".
    pub(crate) fn unknown(what: &str, name: &str, known: &[impl AsRef<str>]) -> Self {
        Self::new(unknown(what, name, known)).of_kind(InputErrorKind::UnknownName)
    }

    pub(crate) fn of_kind(self, kind: InputErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub(crate) fn located(self, place: impl Into<String>) -> Self {
        Self { place: Some(place.into()), ..self }
    }

    /// The category of the error.
    pub fn kind(&self) -> InputErrorKind {
        self.kind
    }

    /// What is wrong, in words for the user. The wording may change between releases.
    pub fn message(&self) -> &str {
        &self.cause
    }

    /// Where the error is: `file`, `file:line`, `file:line:column`, or the flag or key that gave the value.
    pub fn place(&self) -> Option<&str> {
        self.place.as_deref()
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.cause)?;
        self.place.as_ref().map_or(Ok(()), |place| write!(out, "\n  --> {place}"))
    }
}

impl std::error::Error for InputError {}

/// The message for a `name` that is not among the `known` names. `what` is a noun, such as "key". It suggests
/// the most similar known name, or lists them all if none is similar.
pub fn unknown(what: &str, name: &str, known: &[impl AsRef<str>]) -> String {
    const MAX_QUOTED_CHARS: usize = 60;
    const MIN_SIMILARITY: f64 = 0.75;
    let name: String = name.chars().take(MAX_QUOTED_CHARS).collect();
    let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    let similarity = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    match known.iter().max_by(|a, b| similarity(a).total_cmp(&similarity(b))) {
        Some(nearest) if similarity(nearest) >= MIN_SIMILARITY => {
            format!("unknown {what} `{name}`; did you mean `{nearest}`?")
        }
        Some(_) => format!("unknown {what} `{name}`; expected one of: {}", known.join(", ")),
        None => format!("unknown {what} `{name}`"),
    }
}
