//! Spatial vectors: six-dimensional vectors of motion and of force.

use crate::math::Vec3;
use crate::physics::save_state;

/// A linear and an angular velocity.
pub type Twist = SpatialVector;
/// A force and a torque.
pub type Wrench = SpatialVector;

/// A linear and an angular part, in world axes: a twist, a wrench, or one side of a Jacobian row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct SpatialVector {
    pub linear: Vec3,
    pub angular: Vec3,
}

save_state!(SpatialVector { linear, angular });

impl SpatialVector {
    #[inline(always)]
    pub fn to_array(self) -> [f64; 6] {
        [self.linear.x, self.linear.y, self.linear.z, self.angular.x, self.angular.y, self.angular.z]
    }

    #[inline(always)]
    pub fn from_array(&[x, y, z, roll, pitch, yaw]: &[f64; 6]) -> Self {
        Self { linear: Vec3::new(x, y, z), angular: Vec3::new(roll, pitch, yaw) }
    }

    #[inline(always)]
    pub fn dot(&self, other: &Self) -> f64 {
        // The terms are summed in pairs, matching how the six components lie in SIMD registers.
        let (l, a) = (self.linear.component_mul(&other.linear), self.angular.component_mul(&other.angular));
        (l.x + l.z + a.y) + (l.y + a.x + a.z)
    }

    #[inline(always)]
    pub fn add_scaled(&mut self, other: &Self, scale: f64) {
        self.linear += other.linear * scale;
        self.angular += other.angular * scale;
    }
}
