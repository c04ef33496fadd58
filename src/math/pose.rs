//! Rigid transforms between a local frame and its parent frame.

use super::{Mat3, Quat, Vec3};

/// The position and orientation of a local frame in its parent frame. The rotation is stored as a matrix,
/// which is cheaper than a quaternion to apply many times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    pub position: Vec3,
    pub rotation: Mat3,
}

impl Default for Pose {
    fn default() -> Self {
        Self::IDENTITY
    }
}

impl Pose {
    /// A pose at `position` whose z axis is the unit vector `normal`.
    pub fn facing(position: Vec3, normal: &Vec3) -> Self {
        Self { position, rotation: Mat3::from_columns(&super::tangent_basis(*normal)) }
    }

    pub const IDENTITY: Self = Self::at(Vec3::new(0.0, 0.0, 0.0));

    /// A pose at `position` with no rotation.
    pub const fn at(position: Vec3) -> Self {
        Self { position, rotation: Mat3::new(1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0) }
    }

    #[inline(always)]
    pub fn new(position: Vec3, orientation: &Quat) -> Self {
        Self { position, rotation: orientation.to_rotation_matrix().into_inner() }
    }

    pub fn orientation(&self) -> Quat {
        Quat::from_rotation_matrix(&nalgebra::Rotation3::from_matrix_unchecked(self.rotation))
    }

    /// The local x, y or z axis, in the parent frame.
    #[inline(always)]
    pub fn axis(&self, index: usize) -> Vec3 {
        Vec3::from(self.rotation.data.0[index])
    }

    /// Rotates a vector from the local frame into the parent frame.
    #[inline(always)]
    pub fn vector(&self, local: &Vec3) -> Vec3 {
        self.axis(0) * local.x + self.axis(1) * local.y + self.axis(2) * local.z
    }

    /// Transforms a point from the local frame into the parent frame.
    #[inline(always)]
    pub fn point(&self, local: &Vec3) -> Vec3 {
        self.position + self.vector(local)
    }

    /// Rotates a vector from the parent frame into the local frame.
    #[inline(always)]
    pub fn local_vector(&self, vector: &Vec3) -> Vec3 {
        Vec3::new(self.axis(0).dot(vector), self.axis(1).dot(vector), self.axis(2).dot(vector))
    }

    /// Transforms a point from the parent frame into the local frame.
    #[inline(always)]
    pub fn local_point(&self, point: &Vec3) -> Vec3 {
        self.local_vector(&(point - self.position))
    }

    /// Transforms the pose `child` from the local frame into the parent frame: `self · child`.
    #[inline(always)]
    pub fn compose(&self, child: &Self) -> Self {
        let axes = [self.vector(&child.axis(0)), self.vector(&child.axis(1)), self.vector(&child.axis(2))];
        Self { position: self.point(&child.position), rotation: Mat3::from_columns(&axes) }
    }

    /// The inverse transform: the pose of the parent frame in the local frame.
    pub fn inverse(&self) -> Self {
        Self { position: -self.local_vector(&self.position), rotation: self.rotation.transpose() }
    }

    /// Transforms the pose `other` from the parent frame into the local frame: `self⁻¹ · other`.
    #[inline(always)]
    pub fn local_pose(&self, other: &Self) -> Self {
        let axes = [
            self.local_vector(&other.axis(0)),
            self.local_vector(&other.axis(1)),
            self.local_vector(&other.axis(2)),
        ];
        Self { position: self.local_point(&other.position), rotation: Mat3::from_columns(&axes) }
    }
}
