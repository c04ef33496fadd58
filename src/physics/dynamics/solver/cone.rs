//! Two friction rows within a round Coulomb cone.

use crate::math::{Vec2, Vec3};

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

    /// The error of speed that this change of impulse answers, at most.
    #[inline(always)]
    pub fn residual(&self, change: &Vec2) -> f64 {
        change.amax() / self.sliding_mass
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

/// The nearest impulse, as two tangents and a normal, within the friction cone.
///
/// Anitescu and Tasora, "An iterative approach for cone complementarity problems for nonsmooth
/// dynamics" (2010).
#[inline(always)]
pub fn project(impulse: Vec3, friction: f64) -> Vec3 {
    let (tangential, normal) = (impulse.xy().norm(), impulse.z);
    if friction * tangential <= -normal {
        return Vec3::zeros();
    }
    if tangential <= friction * normal {
        return impulse;
    }
    let normal = (friction * tangential + normal) / (friction * friction + 1.0);
    (impulse.xy() * (friction * normal / tangential)).push(normal)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::testing::*;

    /// Moreau: a vector splits into its projections on a cone and on its polar, which are at right angles.
    #[test]
    fn what_the_projection_removes_is_in_the_polar_cone_and_at_right_angles() {
        let mut rng = fastrand::Rng::with_seed(9);
        for friction in [0.0, 0.3, 2.0].into_iter().cycle().take(600) {
            let impulse = random_vector(&mut rng, 1.0);
            let (kept, removed) = (project(impulse, friction), impulse - project(impulse, friction));
            assert!(kept.xy().norm() <= friction * kept.z + 1e-12 && kept.z >= 0.0);
            assert!(friction * removed.xy().norm() <= -removed.z + 1e-12);
            assert_near(kept.dot(&removed), 0.0, 1e-12);
        }
    }
}
