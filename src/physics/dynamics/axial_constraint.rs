//! A single constraint row whose geometry is supplied by the caller, as for a road wheel, sprocket tooth or
//! guide horn on a track shoe.

use super::{Body, Shaft, Spring};
use crate::math::Vec3;
use crate::physics::Id;

/// A spring and damper between two bodies along one direction, with bounds on its force.
#[derive(Clone, Debug)]
pub struct AxialConstraint {
    pub bodies: [Id<Body>; 2],
    /// The point of application on each body, in world coordinates.
    pub points: [Vec3; 2],
    /// The world direction in which a positive force pushes the first body.
    pub direction: Vec3,
    /// A shaft that the force also turns, and its lever arm (torque per unit force), m.
    pub shaft: Option<(Id<Shaft>, f64)>,
    /// The position error, which grows as the first body moves along `direction`, m.
    pub gap: f64,
    pub spring: Spring,
    /// With `None`, the constraint is unilateral: it only pushes. With `Some`, it pushes and pulls up to this
    /// force, N.
    pub limit: Option<f64>,
    /// The last step's impulse before the solve, for warm starting, and this step's after it, N·s.
    pub impulse: f64,
}
