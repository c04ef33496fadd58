use crate::files::FileError;

/// Why a simulation cannot start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file, a setting or an argument that cannot be used.
    #[error(transparent)]
    Input(#[from] FileError),
    /// The step failed.
    #[error(transparent)]
    Diverged(#[from] Divergence),
}

/// A speed that has run away, or is no number.
#[derive(Debug, thiserror::Error)]
#[error("the simulation diverged {}: the speed of `{body}` ran away", match .step {
    Some(step) => format!("at step {step}"),
    None => "at step 0, while the vehicle settled".into(),
})]
#[non_exhaustive]
pub struct Divergence {
    /// The name of the body or shaft.
    pub body: String,
    /// Counted from 1. None while the vehicles settle.
    pub step: Option<u64>,
}
