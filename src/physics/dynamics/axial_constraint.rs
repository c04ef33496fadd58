//! A single row, for code that knows its own geometry.

use super::{Body, Shaft, Spring};
use crate::math::Vec3;
use crate::physics::Id;

/// A spring along one direction, with bounds on its force.
#[derive(Clone, Debug)]
pub struct AxialConstraint {
    pub bodies: [Id<Body>; 2],
    /// Where it acts on each body.
    pub points: [Vec3; 2],
    /// A positive force pushes the first body this way.
    pub direction: Vec3,
    /// A shaft that it also turns, and the torque on it for a unit force, m.
    pub shaft: Option<(Id<Shaft>, f64)>,
    /// Grows as the first body moves along `direction`, m.
    pub gap: f64,
    pub spring: Spring,
    /// With none it only pushes. With one, it pushes and pulls up to this force, N.
    pub limit: Option<f64>,
    /// Last step's going in, this step's coming out, N·s.
    pub impulse: f64,
}
