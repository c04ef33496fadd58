//! The margin within which the narrow phase makes speculative contacts.

use super::Collider;
use crate::math::{Pose, Vec3};
use crate::physics::geometry::Aabb;

/// How large a gap A could close in this step.
pub struct Reach {
    pub slack: f64,
    pub travel: Vec3,
}

impl Reach {
    #[inline]
    pub fn new(travel: &Vec3, slack: f64, b: &Collider) -> Self {
        Self { slack: slack + b.swing, travel: b.pose.local_vector(&(travel - b.travel)) }
    }

    pub fn along(&self, normal: &Vec3) -> f64 {
        self.slack + (-self.travel.dot(normal)).max(0.0)
    }

    pub fn any_way(&self) -> f64 {
        self.slack + self.travel.norm()
    }

    /// All that something within `bounds` may touch, given the pose of those bounds in B's frame.
    pub fn region(&self, bounds: &Aabb, pose: &Pose) -> Aabb {
        bounds.transformed(pose).swept(&self.travel).grown(self.slack)
    }
}
