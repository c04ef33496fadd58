//! Four rotations at once, as quaternions in SIMD lanes.

use super::{Lanes, Quat, Wide3};

/// Four quaternions, which need not have unit length.
#[derive(Clone, Copy, Debug, Default)]
pub struct WideQuat {
    pub scalar: Lanes,
    pub vector: Wide3,
}

impl WideQuat {
    /// The rotations of Gibbs vectors. A Gibbs vector is the axis times the tangent of half the angle.
    #[inline(always)]
    pub fn from_gibbs(vector: Wide3) -> Self {
        Self { scalar: Lanes::splat(1.0), vector }
    }

    #[inline(always)]
    pub fn splat(rotation: &Quat) -> Self {
        Self { scalar: Lanes::splat(rotation.w), vector: Wide3::repeat(&rotation.imag()) }
    }

    /// The rotation `first`, followed by this one.
    #[inline(always)]
    pub fn after(self, first: Self) -> Self {
        Self {
            scalar: self.scalar * first.scalar - self.vector.dot(first.vector),
            vector: (first.vector * self.scalar)
                .plus_scaled(self.vector, first.scalar)
                .plus_cross(self.vector, first.vector),
        }
    }

    #[inline(always)]
    pub fn normalised(self) -> Self {
        let scale = (self.vector.dot(self.vector) + self.scalar * self.scalar).sqrt().recip();
        Self { scalar: self.scalar * scale, vector: self.vector * scale }
    }
}

/// Four rotations as Gibbs vectors, prepared for turning vectors and for differentiation.
#[derive(Clone, Copy)]
pub struct Gibbs {
    vector: Wide3,
    /// 2 / (1 + |vector|²).
    scale: Lanes,
}

impl Gibbs {
    #[inline(always)]
    pub fn new(vector: Wide3) -> Self {
        Self { vector, scale: Lanes::splat(2.0) / (vector.dot(vector) + 1.0) }
    }

    /// The angular velocity at which the Gibbs vector changes by `rate`.
    #[inline(always)]
    pub fn angular_velocity(&self, rate: Wide3) -> Wide3 {
        rate.plus_cross(self.vector, rate) * self.scale
    }

    #[inline(always)]
    pub fn rotate(&self, point: Wide3) -> Wide3 {
        point + self.vector.cross(point.plus_cross(self.vector, point)) * self.scale
    }
}
