//! The error type of a command. Its variant determines the exit code.

use crate::files::InputError;
use crate::sim::{self, Divergence};

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Bad arguments or a bad file: exit code 2.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The run itself failed: exit code 1.
    #[error("{0}")]
    Run(String),
}

impl Failure {
    /// Wraps the error of a write that failed after its path was accepted. That gives exit code 1, since the
    /// arguments were valid.
    pub fn from_write_error(error: InputError) -> Self {
        Self::Run(error.to_string())
    }
}

impl From<Divergence> for Failure {
    fn from(divergence: Divergence) -> Self {
        Self::Run(divergence.to_string())
    }
}

impl From<sim::Error> for Failure {
    fn from(error: sim::Error) -> Self {
        match error {
            sim::Error::Input(error) => error.into(),
            sim::Error::Diverged(divergence) => divergence.into(),
        }
    }
}
