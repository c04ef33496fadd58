//! Spatial vectors: six-dimensional vectors of motion and of force.

use crate::math::{Lanes, Mat3, Vec3, Wide3};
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

/// Four spatial vectors, one in each SIMD lane.
#[derive(Clone, Copy, Debug, Default)]
pub struct WideTwist {
    pub linear: Wide3,
    pub angular: Wide3,
}

save_state!(Wide3 { x, y, z });
save_state!(WideTwist { linear, angular });

impl WideTwist {
    #[inline(always)]
    pub fn gather([a, b, c, d]: [&Twist; 4]) -> Self {
        Self {
            linear: Wide3::gather([&a.linear, &b.linear, &c.linear, &d.linear]),
            angular: Wide3::gather([&a.angular, &b.angular, &c.angular, &d.angular]),
        }
    }

    #[inline(always)]
    pub fn splat(twist: &Twist) -> Self {
        Self::gather([twist; 4])
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Twist {
        Twist { linear: self.linear.lane(lane), angular: self.angular.lane(lane) }
    }

    #[inline(always)]
    pub fn set_lane(&mut self, lane: usize, twist: &Twist) {
        self.linear.set_lane(lane, &twist.linear);
        self.angular.set_lane(lane, &twist.angular);
    }

    #[inline(always)]
    pub fn to_array(self) -> [Lanes; 6] {
        [self.linear.x, self.linear.y, self.linear.z, self.angular.x, self.angular.y, self.angular.z]
    }

    #[inline(always)]
    pub fn dot(&self, other: &Self) -> Lanes {
        self.linear.dot(other.linear) + self.angular.dot(other.angular)
    }

    #[inline(always)]
    pub fn scaled(&self, scale: Lanes) -> Self {
        Self { linear: self.linear * scale, angular: self.angular * scale }
    }

    #[inline(always)]
    pub fn plus(&self, other: &Self) -> Self {
        Self { linear: self.linear + other.linear, angular: self.angular + other.angular }
    }

    #[inline(always)]
    pub fn minus(&self, other: &Self) -> Self {
        Self { linear: self.linear - other.linear, angular: self.angular - other.angular }
    }

    /// `self + other · scale`.
    #[inline(always)]
    pub fn plus_scaled(&self, other: &Self, scale: Lanes) -> Self {
        self.plus(&other.scaled(scale))
    }

    #[inline(always)]
    pub fn rotated(&self, rotation: &Mat3) -> Self {
        Self { linear: self.linear.rotated(rotation), angular: self.angular.rotated(rotation) }
    }

    /// See `Lanes::swap_pairs`.
    #[inline(always)]
    pub fn swap_pairs(&self) -> Self {
        Self { linear: self.linear.swap_pairs(), angular: self.angular.swap_pairs() }
    }

    /// The sum of the four vectors.
    #[inline(always)]
    pub fn sum(&self) -> Twist {
        Twist { linear: self.linear.sum(), angular: self.angular.sum() }
    }

    /// These wrenches, which act at `arm` from a point, taken about that point.
    #[inline(always)]
    pub fn about_origin(&self, arm: Wide3) -> Self {
        Self { linear: self.linear, angular: self.angular.plus_cross(arm, self.linear) }
    }
}
