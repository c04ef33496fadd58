//! A compliant flat contact, as of a track shoe on the ground or a rigid shape on soil. It costs about as
//! much to solve as one `PointContact`.

use super::{Body, Shear, Spring};
use crate::math::{Lanes, Vec2, Vec3};
use crate::physics::Id;

/// Up to four corners, each on a normal spring, which share one elastic Coulomb friction constraint.
#[derive(Clone, Debug)]
pub struct CompliantContact {
    pub bodies: [Id<Body>; 2],
    /// The world point at which the friction acts.
    pub point: Vec3,
    /// Two tangents, then the normal, which points towards the first body.
    pub axes: [Vec3; 3],
    /// The corners' offsets from `point` along each tangent, one corner in each lane, m.
    pub offsets: [Lanes; 2],
    /// Each corner's separation, negative when it penetrates, m. An unused lane holds `NO_CORNER`.
    pub gaps: Lanes,
    /// The normal spring of one corner.
    pub spring: Spring,
    /// Coulomb friction coefficient.
    pub friction: f64,
    /// The tangential impulse that the contact can carry under no normal load, N·s.
    pub cohesion: f64,
    pub shear: Shear,
    /// Normal impulses on the first body: the last step's before the solve, for warm starting, and this
    /// step's after it, N·s.
    pub corner_impulses: Lanes,
    /// Impulse on the first body along the two tangents, warm-started like `corner_impulses`, N·s.
    pub friction_impulse: Vec2,
}

impl CompliantContact {
    /// A gap so large that the corner never carries load, m.
    pub const NO_CORNER: f64 = 1e6;
}
