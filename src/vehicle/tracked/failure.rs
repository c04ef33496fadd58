//! The report of a thrown or broken track.

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FailureCause {
    /// The track has come off a wheel, and stayed off.
    Thrown,
    /// A pin has broken.
    Broken,
}

/// What has happened to a track.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TrackFailure {
    /// "left" or "right".
    pub side: &'static str,
    pub cause: FailureCause,
    /// How long ago the track left its wheels or broke, s.
    pub age: f64,
}

impl TrackFailure {
    /// "broken" or "thrown".
    pub fn state(&self) -> &'static str {
        if self.cause == FailureCause::Broken { "broken" } else { "thrown" }
    }
}

impl std::fmt::Display for TrackFailure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} track {}", self.side, self.state())
    }
}
