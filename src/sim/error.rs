//! The errors of building and stepping a simulation.

use std::fmt;

use crate::files::InputError;
use crate::physics::Diverged;
use crate::physics::collision::MAX_PAIRS;

/// The reason why a simulation could not be built or stepped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file, a setting or an argument is invalid.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A step failed because the simulation diverged.
    #[error(transparent)]
    Diverged(#[from] Divergence),
}

/// A failed step: a speed grew without bound or became NaN, too many shapes overlap, or a controller
/// returned an error.
#[derive(Debug)]
#[non_exhaustive]
pub struct Divergence {
    /// The name of the body or shaft at which the failure was detected, or a failed controller's message.
    pub body: String,
    /// The number of the failed step, counted from 1, or `None` if the vehicles were still settling.
    pub step: Option<u64>,
    /// Why the step failed.
    pub kind: DivergenceKind,
}

/// The cause of a [`Divergence`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DivergenceKind {
    /// The speed of a body or a shaft grew without bound, or became NaN.
    Runaway,
    /// The number of shape pairs close enough to touch exceeds the engine's limit.
    TooManyPairs,
    /// A [`Controller`](crate::Controller) returned an error. The step was not taken.
    Controller,
}

impl Divergence {
    pub(super) fn of_controller(error: &InputError, step: u64) -> Self {
        Self { body: error.to_string(), step: Some(step), kind: DivergenceKind::Controller }
    }

    pub(super) fn new(diverged: Diverged, step: Option<u64>) -> Self {
        let kind = if matches!(diverged, Diverged::TooManyPairs(_)) {
            DivergenceKind::TooManyPairs
        } else {
            DivergenceKind::Runaway
        };
        let (Diverged::Runaway(body) | Diverged::TooManyPairs(body)) = diverged;
        Self { body: body.to_string(), step, kind }
    }
}

/// The message for exceeding `MAX_PAIRS` near `body`, whether at build time or in a step.
pub(super) fn too_many_pairs(body: &str) -> String {
    format!("more than the limit of {MAX_PAIRS} pairs of shapes are close enough to touch, around `{body}`")
}

impl fmt::Display for Divergence {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let when =
            self.step.map_or("at step 0, while the vehicle settled".into(), |step| format!("at step {step}"));
        match self.kind {
            DivergenceKind::TooManyPairs => {
                write!(out, "the simulation stopped {when}: {}", too_many_pairs(&self.body))
            }
            DivergenceKind::Controller => write!(out, "a controller failed {when}: {}", self.body),
            DivergenceKind::Runaway => {
                write!(out, "the simulation diverged {when}: the speed of `{}` ran away", self.body)
            }
        }
    }
}

impl std::error::Error for Divergence {}
