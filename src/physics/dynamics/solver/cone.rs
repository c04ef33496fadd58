//! Projection of friction impulses onto a circular Coulomb cone.

use crate::math::{Vec2, Vec3};

/// Solves a contact's two friction rows together, within a circular limit.
#[derive(Clone, Copy, Default)]
pub struct FrictionCone {
    /// The rows of the 2 × 2 effective mass matrix of the tangents.
    mass: [Vec2; 2],
    /// A scalar effective mass that gives a stable step along both tangents.
    sliding_mass: f64,
}

impl FrictionCone {
    /// Takes the entries of the tangents' symmetric inverse effective mass matrix, with the softness added.
    #[inline(always)]
    pub fn new(xx: f64, xy: f64, yy: f64) -> Self {
        let scale = 1.0 / (xx * yy - xy * xy);
        Self {
            mass: [Vec2::new(yy, -xy) * scale, Vec2::new(-xy, xx) * scale],
            sliding_mass: 1.0 / (xx.max(yy) + xy.abs()),
        }
    }

    /// An upper bound on the velocity error that this change of impulse corrects, m/s.
    #[inline(always)]
    pub fn residual(&self, change: &Vec2) -> f64 {
        change.amax() / self.sliding_mass
    }

    /// The new friction impulse, of magnitude at most `limit`, given the current `impulse` and the tangential
    /// velocity error `slip` that remains with it.
    #[inline(always)]
    pub fn solve(&self, impulse: &Vec2, slip: &Vec2, limit: f64) -> Vec2 {
        let stuck = impulse - Vec2::new(self.mass[0].dot(slip), self.mass[1].dot(slip));
        if stuck.norm_squared() <= limit * limit {
            return stuck;
        }
        // Sliding. With the same step length on both tangents, the impulse converges to exactly oppose the
        // slip.
        (impulse - slip * self.sliding_mass).cap_magnitude(limit)
    }
}

/// The Euclidean projection of `impulse` (two tangents, then the normal) onto the friction cone.
///
/// Anitescu and Tasora, "An iterative approach for cone complementarity problems for nonsmooth dynamics"
/// (2010).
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

    /// Moreau's decomposition: a vector is the sum of its projections onto a cone and onto the polar cone,
    /// and the two are orthogonal.
    #[test]
    fn the_cone_projection_satisfies_moreaus_decomposition() {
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
