//! A chain drive: chains that run round wheels on one base body, as a tank's tracks do on its hull.

use super::{Body, Chain, Limits, Spring};
use crate::math::{Pose, Vec3};
use crate::physics::Id;

/// The chains and the sprung wheel carriers of one base body, which the solver treats as one constraint.
#[derive(Clone, Debug)]
pub struct ChainDrive {
    pub base: Id<Body>,
    pub carriers: Vec<Carrier>,
    pub chains: Vec<Id<Chain>>,
}

/// How a carrier moves on the base.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Freedom {
    /// It swings about the base's y axis, as a suspension arm does. Its coordinate is in radians.
    Pitch,
    /// It slides along the base's x axis, as a tensioner does. Its coordinate is in metres.
    Slide,
}

/// A body that carries a wheel, and has one sprung coordinate relative to the base. Its three principal
/// moments of inertia must be equal. At a coordinate of zero, its axes are the base's.
#[derive(Clone, Debug)]
pub struct Carrier {
    pub body: Id<Body>,
    pub freedom: Freedom,
    /// The pivot, or the origin of the slide, in the base's frame and in the carrier's.
    pub anchors: [Vec3; 2],
    /// Pulls the coordinate towards `target`.
    pub spring: Spring,
    pub target: f64,
    pub limits: Limits,
}

impl Carrier {
    /// The carrier's coordinate, rad or m.
    #[inline(always)]
    pub fn position(&self, base: &Pose, pose: &Pose) -> f64 {
        match self.freedom {
            Freedom::Pitch => libm::atan2(-pose.axis(0).dot(&base.axis(2)), pose.axis(0).dot(&base.axis(0))),
            Freedom::Slide => {
                base.axis(0).dot(&(pose.point(&self.anchors[1]) - base.point(&self.anchors[0])))
            }
        }
    }
}
