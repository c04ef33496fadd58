//! Validation of a scenario's `[solver]` table.

use crate::files::{Check, Range, Validate};
use crate::physics::dynamics::{SolverMethod, SolverSpec};

impl Validate for SolverSpec {
    fn validate(&self, check: &mut Check) {
        check.within("iterations", self.passes().into(), Range(1.0, 10_000.0));
        for (key, value, range) in [
            ("relaxation", self.relaxation, Range(0.05, 1.9)),
            ("smoothing", self.smoothing, Range(0.05, 1.0)),
            ("tolerance", self.tolerance, Range(0.0, 1.0)),
        ] {
            let is_used = value.is_none() || self.method == SolverMethod::Sor;
            check.require(key, is_used, format!("`{key}` is a setting of `method = \"sor\"`"));
            check.within_if_given(key, value, range);
        }
    }
}
