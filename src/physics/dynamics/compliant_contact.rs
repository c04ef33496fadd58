//! A soft flat contact: up to four sprung corners, and one elastic Coulomb friction under them all.
//! It costs about as much as one `Contact`.

use super::{Body, Shear, Spring};
use crate::math::{Lanes, Vec2, Vec3};
use crate::physics::Id;

#[derive(Clone, Debug)]
pub struct CompliantContact {
    pub bodies: [Id<Body>; 2],
    /// Where the friction acts.
    pub point: Vec3,
    /// Two tangents, then the normal, which points at the first body.
    pub axes: [Vec3; 3],
    /// Of the corners from `point`, along each tangent, m.
    pub offsets: [Lanes; 2],
    /// Negative where a corner is pressed in, m. A corner that is not there has `Pad::NO_CORNER`.
    pub gaps: Lanes,
    /// Of each corner.
    pub spring: Spring,
    pub friction: f64,
    /// What it holds along the surface with no load, N·s.
    pub cohesion: f64,
    pub shear: Shear,
    /// On the first body: last step's going in, this step's coming out, N·s.
    pub corner_impulses: Lanes,
    pub friction_impulse: Vec2,
}

impl CompliantContact {
    pub const NO_CORNER: f64 = 1e6;
}
