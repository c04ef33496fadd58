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

/// The solver and its settings. A setting that is left out takes its default.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
#[non_exhaustive]
pub struct SolverSpec {
    /// The solution method.
    pub method: SolverMethod,
    /// Passes over the constraints in each step; for SOR, the maximum number. The default is 4 for sequential
    /// impulses and 200 for SOR.
    pub iterations: Option<u32>,
    /// SOR only: the over-relaxation factor, which scales each change of impulse before it is projected. The
    /// default is 1.
    pub relaxation: Option<f64>,
    /// SOR only: the fraction of each projected change of impulse that is applied. The default is 1.
    pub smoothing: Option<f64>,
    /// SOR only: the residual at which iteration stops, m/s. The default is 10⁻⁶.
    pub tolerance: Option<f64>,
}

impl SolverSpec {
    /// `iterations`, or the method's default.
    pub(crate) fn passes(&self) -> u32 {
        self.iterations.unwrap_or(if self.method == SolverMethod::Sor { 200 } else { 4 })
    }

    /// The SOR settings with their defaults filled in, or `None` for sequential impulses.
    pub(crate) fn sor(&self) -> Option<Sor> {
        (self.method == SolverMethod::Sor).then(|| Sor {
            relaxation: self.relaxation.unwrap_or(1.0),
            smoothing: self.smoothing.unwrap_or(1.0),
            tolerance: self.tolerance.unwrap_or(1e-6),
        })
    }
}

/// The settings of the SOR method, as described in `SolverSpec`.
#[derive(Clone, Copy)]
pub struct Sor {
    pub relaxation: f64,
    pub smoothing: f64,
    pub tolerance: f64,
}

impl Sor {
    /// The fraction of its exact correction that an unbounded row applies in one pass.
    pub fn weight(&self) -> f64 {
        self.relaxation * self.smoothing
    }
}
