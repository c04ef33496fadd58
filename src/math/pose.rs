use super::{Mat3, Quat, Vec3};

/// A position and an orientation. The matrix form is the cheapest to apply many times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    pub position: Vec3,
    pub rotation: Mat3,
}

impl Pose {
    /// With its z axis along the unit vector `normal`.
    pub fn facing(position: Vec3, normal: &Vec3) -> Self {
        Self { position, rotation: Mat3::from_columns(&super::axes_of(*normal)) }
    }

    pub const IDENTITY: Self = Self::at(Vec3::new(0.0, 0.0, 0.0));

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

    #[inline(always)]
    pub fn vector(&self, local: &Vec3) -> Vec3 {
        self.axis(0) * local.x + self.axis(1) * local.y + self.axis(2) * local.z
    }

    #[inline(always)]
    pub fn point(&self, local: &Vec3) -> Vec3 {
        self.position + self.vector(local)
    }

    #[inline(always)]
    pub fn local_vector(&self, vector: &Vec3) -> Vec3 {
        Vec3::new(self.axis(0).dot(vector), self.axis(1).dot(vector), self.axis(2).dot(vector))
    }

    #[inline(always)]
    pub fn local_point(&self, point: &Vec3) -> Vec3 {
        self.local_vector(&(point - self.position))
    }

    /// `child`, given in this frame, in the parent frame.
    #[inline(always)]
    pub fn then(&self, child: &Self) -> Self {
        let axes = [0, 1, 2].map(|index| self.vector(&child.axis(index)));
        Self { position: self.point(&child.position), rotation: Mat3::from_columns(&axes) }
    }

    /// The parent frame, in this frame.
    pub fn inverse(&self) -> Self {
        Self { position: -self.local_vector(&self.position), rotation: self.rotation.transpose() }
    }

    /// `other`, given in the parent frame, in this frame.
    #[inline(always)]
    pub fn local_pose(&self, other: &Self) -> Self {
        let axes = [0, 1, 2].map(|index| self.local_vector(&other.axis(index)));
        Self { position: self.local_point(&other.position), rotation: Mat3::from_columns(&axes) }
    }
}
