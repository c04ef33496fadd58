//! A compliant flat contact, as of a track shoe on the ground or a rigid shape on soil. It costs about as
//! much to solve as one `PointContact`.

use super::{Body, Shear, Spring, Twist};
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

    /// The sliding velocity along the two tangents and each corner's normal velocity, given the linear
    /// velocity at `point` and the angular velocity `spin`.
    #[inline(always)]
    pub fn rates(&self, at_point: &Vec3, spin: &Vec3) -> (Vec2, Lanes) {
        let [u, w, normal] = &self.axes;
        let corners = self.offsets[1] * spin.dot(u) - self.offsets[0] * spin.dot(w) + at_point.dot(normal);
        (Vec2::new(at_point.dot(u), at_point.dot(w)), corners)
    }

    /// The sum of the impulses `corners` and `friction`, with its moment about a centre from which `point`
    /// lies at `arm`.
    #[inline(always)]
    pub fn impulse_about(&self, arm: &Vec3, corners: Lanes, friction: &Vec2) -> Twist {
        let [u, w, normal] = &self.axes;
        let linear = u * friction.x + w * friction.y + normal * corners.sum();
        let moment = u * (corners * self.offsets[1]).sum() - w * (corners * self.offsets[0]).sum();
        Twist { linear, angular: moment + arm.cross(&linear) }
    }
}
