//! The choice of solver, and its settings.

use serde::Deserialize;

/// How constraints are solved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SolverMethod {
    /// Sequential impulses, with a direct solve of stacks, linkages and ropes.
    #[default]
    Impulses,
    /// Projected successive over-relaxation, with the friction cone of Anitescu and Tasora.
    #[serde(alias = "psor")]
    Sor,
}

/// The solver and its settings. One that is left out has its default.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
#[non_exhaustive]
pub struct SolverSpec {
    /// Which solver.
    pub method: SolverMethod,
    /// Passes over the constraints in each step: 4 for impulses, and at most 200 for SOR.
    pub iterations: Option<u32>,
    /// SOR: scales each change before it is projected; 1.
    pub relaxation: Option<f64>,
    /// SOR: the share of each projected change that is kept; 1.
    pub smoothing: Option<f64>,
    /// SOR: it stops once the residual is below this, m/s; 10⁻⁶.
    pub tolerance: Option<f64>,
}

impl SolverSpec {
    pub(crate) fn passes(&self) -> u32 {
        self.iterations.unwrap_or(if self.method == SolverMethod::Sor { 200 } else { 4 })
    }

    pub(crate) fn sor(&self) -> Option<Sor> {
        (self.method == SolverMethod::Sor).then(|| Sor {
            relaxation: self.relaxation.unwrap_or(1.0),
            smoothing: self.smoothing.unwrap_or(1.0),
            tolerance: self.tolerance.unwrap_or(1e-6),
        })
    }
}

#[derive(Clone, Copy)]
pub struct Sor {
    pub relaxation: f64,
    pub smoothing: f64,
    pub tolerance: f64,
}

impl Sor {
    /// The share of its own solution that a row with no bounds takes in one pass.
    pub fn weight(&self) -> f64 {
        self.relaxation * self.smoothing
    }
}
