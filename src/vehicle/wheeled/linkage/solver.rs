//! Follows a linkage through travel and rack by predictor-corrector continuation, so that it stays on the
//! branch on which its hard points assemble it.

use super::constraints::{Constraints, TRAVEL_ROW, UprightPose, Vec6, angular, linear};
use super::spec::{LinkageSpec, Refusal};
use crate::math::Vec3;

/// The error at which the constraints count as closed, m.
const TOLERANCE: f64 = 1e-11;
const MAX_NEWTON_ITERATIONS: usize = 8;
/// The most that one step moves the upright, as a fraction of the shortest part, or in radians.
const MAX_MOTION: f64 = 0.1;
/// A linkage that cannot advance by this much travel or rack has locked, m.
const MIN_STEP: f64 = 1e-8;
const MAX_STEPS: usize = 10_000;

/// An assembled position of the linkage.
#[derive(Clone, Copy)]
pub(super) struct Assembly {
    /// The wheel centre's rise from rest, m.
    pub travel: f64,
    pub rack: f64,
    pub pose: UprightPose,
    /// The upright's velocity per unit of travel.
    pub per_travel: Vec6,
    /// The upright's velocity per unit of rack, at constant travel.
    pub per_rack: Vec6,
    /// The sign of the Jacobian's determinant, which changes only at a dead centre.
    is_positive: bool,
}

impl Assembly {
    /// The derivative of the wheel's heading in plan view with respect to the rack, rad/m.
    pub fn steer_per_rack(&self) -> f64 {
        let axis = self.pose.rotation * Vec3::y();
        axis.cross(&angular(&self.per_rack).cross(&axis)).z / axis.xy().norm_squared()
    }

    /// The travel and the rack in words, for errors.
    pub fn place(&self) -> String {
        let rack =
            if self.rack == 0.0 { String::new() } else { format!(" and a rack of {:.4} m", self.rack) };
        format!("at a travel of {:.4} m{rack}", self.travel)
    }
}

pub(super) struct Solver {
    constraints: Constraints,
    length_scale: f64,
    ride_travel: f64,
}

impl Solver {
    /// The solver of a spec whose parts are valid.
    pub fn new(spec: &LinkageSpec) -> Self {
        let constraints = Constraints::new(spec);
        Self { length_scale: constraints.length_scale(), constraints, ride_travel: spec.ride_travel }
    }

    /// Assembles the linkage at its hard points, and moves it to where the vehicle rests.
    pub fn rest(&self) -> Result<Assembly, Refusal> {
        let dependent = self.constraints.dependent_row();
        let start = self.correct(UprightPose::default(), -self.ride_travel, 0.0);
        let Some(start) = start.filter(|_| dependent.is_none()) else {
            let row = dependent.unwrap_or(TRAVEL_ROW);
            let part = self.constraints.part_of(row);
            let cause = match row {
                TRAVEL_ROW => format!("`{}` and the other parts do not let the wheel centre rise", part.name),
                _ => format!(
                    "`{}` only repeats what other parts hold, and leaves the upright loose",
                    part.name
                ),
            };
            return Err((part.key.clone(), format!("the linkage is singular at its hard points: {cause}")));
        };
        let last = self.trace(&start, 0.0, 0.0);
        if last.travel == 0.0 {
            return Ok(last);
        }
        let cause = format!(
            "the linkage cannot assemble at a `ride_travel` of {} m: `{}` locks at a travel of {:.4} m \
             from the hard points",
            self.ride_travel,
            self.constraints.fastest_part(&last.pose, &last.per_travel).name,
            last.pose.centre.z
        );
        Err(("ride_travel".into(), cause))
    }

    /// Moves the linkage along a straight line in travel and rack.
    pub fn advance(&self, from: &Assembly, travel: f64, rack: f64) -> Result<Assembly, Refusal> {
        let last = self.trace(from, travel, rack);
        if (last.travel, last.rack) == (travel, rack) {
            return Ok(last);
        }
        let (part, goal) = match rack == from.rack {
            true => (self.constraints.fastest_part(&last.pose, &last.per_travel), format!("{travel:.4}")),
            // The tie rod is the last constraint, and only its row depends on the rack.
            false => (self.constraints.part_of(TRAVEL_ROW - 1), format!("a rack of {rack:.4}")),
        };
        let cause = format!("`{}` locks or goes over centre {}, short of {goal} m", part.name, last.place());
        Err((part.key.clone(), cause))
    }

    /// Moves towards a travel and a rack, and returns the last assembly that it reaches.
    fn trace(&self, from: &Assembly, travel: f64, rack: f64) -> Assembly {
        let (mut now, mut max_motion) = (*from, MAX_MOTION);
        for _ in 0..MAX_STEPS {
            let (to_travel, to_rack) = (travel - now.travel, rack - now.rack);
            if to_travel == 0.0 && to_rack == 0.0 {
                break;
            }
            let whole = now.per_travel * to_travel + now.per_rack * to_rack;
            let distance = to_travel.abs() + to_rack.abs();
            let motion = self.size(&whole).max(distance / self.length_scale);
            let fraction = (max_motion / motion).min(1.0);
            let (next_travel, next_rack) = match fraction < 1.0 {
                true if fraction * distance < MIN_STEP => break,
                true => (now.travel + to_travel * fraction, now.rack + to_rack * fraction),
                false => (travel, rack),
            };
            let guess = now.pose.moved(&(whole * fraction));
            // A correction as large as the step, or a flipped determinant, belongs to another branch.
            let next = self.correct(guess, next_travel, next_rack).filter(|next| {
                let turn = 2.0 * (next.pose.rotation * guess.rotation.inverse()).imag().norm();
                let correction = turn + (next.pose.centre - guess.centre).norm() / self.length_scale;
                next.is_positive == now.is_positive && correction <= motion * fraction / 2.0 + 1e-7
            });
            match next {
                Some(next) => (now, max_motion) = (next, (2.0 * max_motion).min(MAX_MOTION)),
                None if fraction * distance >= MIN_STEP => max_motion = motion * fraction / 2.0,
                None => break,
            }
        }
        now
    }

    /// A motion's dimensionless size.
    fn size(&self, motion: &Vec6) -> f64 {
        linear(motion).norm() / self.length_scale + angular(motion).norm()
    }

    /// Closes the constraints by Newton's method, starting from `pose`.
    fn correct(&self, mut pose: UprightPose, travel: f64, rack: f64) -> Option<Assembly> {
        for _ in 0..MAX_NEWTON_ITERATIONS {
            let system = self.constraints.linearise(&pose, self.ride_travel + travel, rack);
            let factors = system.jacobian.lu();
            if system.error.norm() < TOLERANCE {
                return Some(Assembly {
                    travel,
                    rack,
                    pose,
                    per_travel: factors.solve(&Vec6::ith(TRAVEL_ROW, 1.0))?,
                    per_rack: factors.solve(&-system.per_rack)?,
                    is_positive: factors.determinant() > 0.0,
                });
            }
            pose = pose.moved(&factors.solve(&-system.error)?);
        }
        None
    }
}
