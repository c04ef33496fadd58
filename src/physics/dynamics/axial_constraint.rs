//! The contacts of a chain's links with its wheels, as single rows whose geometry the caller supplies: for a
//! tyre, a sprocket's tooth or a guide horn.

use std::ops::Range;

use super::{Shaft, Spring};
use crate::math::Vec3;
use crate::physics::Id;

/// One wheel's contacts with a chain in this step.
#[derive(Clone, Debug)]
pub struct WheelContact {
    /// The index in `ChainDrive::carriers` of the body that carries the axle, or `None` for the drive's base.
    pub carrier: Option<usize>,
    /// The wheel's centre in world coordinates.
    pub centre: Vec3,
    /// The wheel's spin.
    pub shaft: Id<Shaft>,
    /// The wheel's range in `Chain::wheel_rows`.
    pub rows: Range<usize>,
}

/// A spring and damper between a link and a wheel along one direction, with bounds on its force.
#[derive(Clone, Debug)]
pub struct AxialConstraint {
    /// The index of the link in its chain.
    pub link: usize,
    /// From the link's centre of mass to the point of application on it, in world axes.
    pub arm: Vec3,
    /// The point of application on the wheel's carrier, in world coordinates.
    pub point_on_wheel: Vec3,
    /// The world direction in which a positive force pushes the link.
    pub direction: Vec3,
    /// The torque on the wheel's shaft per unit force, m.
    pub shaft_arm: f64,
    /// The position error, which grows as the link moves along `direction`, m.
    pub gap: f64,
    pub spring: Spring,
    /// With `None`, the constraint is unilateral: it only pushes. With `Some`, it is a damper that pushes and
    /// pulls up to this force, N.
    pub limit: Option<f64>,
    /// The solved impulse, N·s.
    pub impulse: f64,
}
