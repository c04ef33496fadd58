//! Why a simulation cannot start or go on.

use std::fmt;

use crate::files::InputError;
use crate::physics::Diverged;
use crate::physics::collision::MAX_PAIRS;

/// Why a simulation cannot start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file, a setting or an argument that cannot be used.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The step failed.
    #[error(transparent)]
    Diverged(#[from] Divergence),
}

/// A step that failed: a speed has run away or is no number, or too many shapes overlap.
#[derive(Debug)]
#[non_exhaustive]
pub struct Divergence {
    /// The name of the body or shaft.
    pub body: String,
    /// Counted from 1. None while the vehicles settle.
    pub step: Option<u64>,
    /// Why the step failed.
    pub kind: DivergenceKind,
}

/// Why a step failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DivergenceKind {
    /// The speed of a body or a shaft has run away, or is not a number.
    Runaway,
    /// More pairs of shapes are close enough to touch than the engine's limit.
    TooManyPairs,
}

impl Divergence {
    pub(super) fn new(fault: Diverged, step: Option<u64>) -> Self {
        let kind = if matches!(fault, Diverged::TooManyPairs(_)) {
            DivergenceKind::TooManyPairs
        } else {
            DivergenceKind::Runaway
        };
        let (Diverged::Runaway(body) | Diverged::TooManyPairs(body)) = fault;
        Self { body: body.to_string(), step, kind }
    }
}

pub(super) fn too_many_pairs(body: &str) -> String {
    format!("more than the limit of {MAX_PAIRS} pairs of shapes are close enough to touch, around `{body}`")
}

impl fmt::Display for Divergence {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let when =
            self.step.map_or("at step 0, while the vehicle settled".into(), |step| format!("at step {step}"));
        if self.kind == DivergenceKind::TooManyPairs {
            write!(out, "the simulation stopped {when}: {}", too_many_pairs(&self.body))
        } else {
            write!(out, "the simulation diverged {when}: the speed of `{}` ran away", self.body)
        }
    }
}

impl std::error::Error for Divergence {}
