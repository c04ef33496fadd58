//! SIMD arithmetic on four 3-vectors at once.

use std::ops::{Add, Mul, Sub};

use super::{Lanes, Vec3};

/// Four 3-vectors in structure-of-arrays form, one in each SIMD lane.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wide3 {
    pub x: Lanes,
    pub y: Lanes,
    pub z: Lanes,
}

impl Wide3 {
    #[inline(always)]
    pub fn new(x: Lanes, y: Lanes, z: Lanes) -> Self {
        Self { x, y, z }
    }

    #[inline(always)]
    pub fn gather([a, b, c, d]: [&Vec3; 4]) -> Self {
        Self::new(Lanes([a.x, b.x, c.x, d.x]), Lanes([a.y, b.y, c.y, d.y]), Lanes([a.z, b.z, c.z, d.z]))
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Vec3 {
        Vec3::new(self.x.0[lane], self.y.0[lane], self.z.0[lane])
    }

    #[inline(always)]
    pub fn set_lane(&mut self, lane: usize, value: &Vec3) {
        (self.x.0[lane], self.y.0[lane], self.z.0[lane]) = (value.x, value.y, value.z);
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Lanes {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self::new(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self::new(self.x.map(f64::abs), self.y.map(f64::abs), self.z.map(f64::abs))
    }

    /// The matrix-vector product `M · self`, where M has the given `columns`.
    #[inline(always)]
    pub fn transformed_by(self, columns: &[Self; 3]) -> Self {
        columns[0] * self.x + columns[1] * self.y + columns[2] * self.z
    }

    /// The components of this vector along each of `axes`.
    #[inline(always)]
    pub fn components_along(self, axes: &[Self; 3]) -> Self {
        Self::new(self.dot(axes[0]), self.dot(axes[1]), self.dot(axes[2]))
    }
}

impl Add for Wide3 {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y, self.z + other.z)
    }
}

impl Sub for Wide3 {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y, self.z - other.z)
    }
}

impl Mul<Lanes> for Wide3 {
    type Output = Self;

    #[inline(always)]
    fn mul(self, scale: Lanes) -> Self {
        Self::new(self.x * scale, self.y * scale, self.z * scale)
    }
}
