//! Suspension kinematics from hard points: wishbones, struts, links, trailing arms and rockers.
//!
//! The upright is one rigid body. The parts put five constraints on it, and the wheel centre's height is the
//! sixth. Everything describes the left side, in chassis axes. Travel is the wheel centre's rise from rest,
//! and rack is the displacement of the tie rod's inner end along +y.

mod constraints;
mod mechanism;
mod mounts;
mod rods;
mod solver;
mod spec;
#[cfg(test)]
mod tests;

use mechanism::Mechanism;
pub use rods::{Rod, RodKind};
pub use spec::LinkageSpec;

use crate::files::{Check, Validate};
use crate::physics::dynamics::CornerPose;

impl Validate for LinkageSpec {
    fn validate(&self, check: &mut Check) {
        self.validate_parts(check);
        if check.is_ok()
            && let Err((key, cause)) = Mechanism::new(self)
        {
            check.require(&key, false, cause);
        }
    }
}

/// A spec's parts alone, without assembling them.
struct Parts<'a>(&'a LinkageSpec);

impl Validate for Parts<'_> {
    fn validate(&self, check: &mut Check) {
        self.0.validate_parts(check);
    }
}

impl LinkageSpec {
    fn assemble(&self) -> Result<Mechanism, (String, String)> {
        Check::first_error(&Parts(self)).map_or_else(|| Mechanism::new(self), Err)
    }

    /// The pose at each of the ascending `travels` and `racks`, at `travel_index * racks.len() + rack_index`.
    /// Without a tie rod, the rack moves nothing. The error is a key within the table, and the cause.
    pub fn sweep(&self, travels: &[f64], racks: &[f64]) -> Result<Vec<CornerPose>, (String, String)> {
        self.assemble()?.sweep(travels, racks)
    }

    /// The derivative of the wheel's heading with respect to the rack at rest, rad/m. It is positive if the
    /// tie rod is ahead of the steering axis. `None` without a tie rod that steers, or if the spec is invalid.
    pub fn steer_per_rack(&self) -> Option<f64> {
        let slope = self.tie_rod.as_ref().and_then(|_| Some(self.assemble().ok()?.rest.steer_per_rack()));
        slope.filter(|slope| slope.abs() >= mechanism::MIN_STEER_PER_RACK)
    }

    /// The parts as straight rods, for drawing. Empty if the spec is invalid.
    pub fn rods(&self) -> Vec<Rod> {
        self.assemble().map(|mechanism| rods::rods(self, &mechanism)).unwrap_or_default()
    }
}
