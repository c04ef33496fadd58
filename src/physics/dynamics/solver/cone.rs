//! Two friction rows within a round Coulomb cone.

use crate::math::Vec2;

#[derive(Clone, Copy, Default)]
pub struct Cone {
    /// The rows of the inverse of the tangents' block.
    mass: [Vec2; 2],
    /// One step length that is safe for both tangents.
    sliding_mass: f64,
}

impl Cone {
    /// From the entries of the block, with the softness added.
    #[inline(always)]
    pub fn new(xx: f64, xy: f64, yy: f64) -> Self {
        let scale = 1.0 / (xx * yy - xy * xy);
        Self {
            mass: [Vec2::new(yy, -xy) * scale, Vec2::new(-xy, xx) * scale],
            sliding_mass: 1.0 / (xx.max(yy) + xy.abs()),
        }
    }

    /// The next impulse, given the present one and what it leaves unsolved.
    #[inline(always)]
    pub fn solve(&self, impulse: &Vec2, slip: &Vec2, limit: f64) -> Vec2 {
        let stuck = impulse - Vec2::new(self.mass[0].dot(slip), self.mass[1].dot(slip));
        if stuck.norm_squared() <= limit * limit {
            return stuck;
        }
        // With one step length for both tangents, the force settles exactly against the sliding.
        (impulse - slip * self.sliding_mass).cap_magnitude(limit)
    }
}
