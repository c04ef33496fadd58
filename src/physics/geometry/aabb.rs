//! Axis-aligned bounding boxes.

use crate::math::{Pose, Vec3};
use crate::physics::save_state;

/// An axis-aligned bounding box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Aabb {
    pub min: Vec3,
    pub max: Vec3,
}

save_state!(Aabb { min, max });

impl Aabb {
    /// A finite stand-in for infinity, so that centres and sizes never become NaN, m.
    const FAR: f64 = 1e30;
    pub const EVERYTHING: Self = Self::cube(Self::FAR);
    /// An inverted box: it overlaps nothing, and is the identity of `union`.
    pub const EMPTY: Self = Self::cube(-2.0 * Self::FAR);

    const fn cube(half: f64) -> Self {
        Self { min: Vec3::new(-half, -half, -half), max: Vec3::new(half, half, half) }
    }

    pub fn centred(centre: Vec3, half_size: Vec3) -> Self {
        Self { min: centre - half_size, max: centre + half_size }
    }

    pub fn from_points<'a>(points: impl IntoIterator<Item = &'a Vec3>) -> Self {
        points.into_iter().fold(Self::EMPTY, |bounds, &point| bounds.union(&Self { min: point, max: point }))
    }

    pub fn centre(&self) -> Vec3 {
        (self.min + self.max) * 0.5
    }

    pub fn size(&self) -> Vec3 {
        self.max - self.min
    }

    pub fn union(&self, other: &Self) -> Self {
        Self { min: self.min.inf(&other.min), max: self.max.sup(&other.max) }
    }

    pub fn grown(&self, margin: f64) -> Self {
        Self { min: self.min.add_scalar(-margin), max: self.max.add_scalar(margin) }
    }

    /// The bounds of the volume that the box sweeps as it moves by `travel`.
    pub fn swept(&self, travel: &Vec3) -> Self {
        self.union(&Self { min: self.min + travel, max: self.max + travel })
    }

    /// The axis-aligned bounds of this box after `pose` has rotated and moved it.
    #[inline]
    pub fn transformed(&self, pose: &Pose) -> Self {
        let half = self.size() * 0.5;
        let half_size =
            pose.axis(0).abs() * half.x + pose.axis(1).abs() * half.y + pose.axis(2).abs() * half.z;
        Self::centred(pose.point(&self.centre()), half_size)
    }

    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        // Non-short-circuit `&` avoids branches: the separating axis is hard to predict.
        (0..3).fold(true, |all, axis| {
            all & (self.min[axis] <= other.max[axis]) & (other.min[axis] <= self.max[axis])
        })
    }

    #[inline]
    pub fn contains(&self, other: &Self) -> bool {
        (0..3).all(|axis| self.min[axis] <= other.min[axis] && other.max[axis] <= self.max[axis])
    }
}
