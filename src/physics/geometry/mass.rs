//! Mass properties of solids of uniform density.

use super::{Convex, Core, Hull};
use crate::math::{Mat3, Pose, Quat, Vec3};

#[derive(Clone, Copy, Debug)]
pub struct MassProperties {
    pub mass: f64,
    /// Principal moments of inertia, kg·m².
    pub inertia: Vec3,
    /// The centre of mass and the principal axes, in the shape's frame.
    pub frame: Pose,
}

impl MassProperties {
    /// The slight rounding of a box's or a cylinder's edges is left out.
    pub fn of(shape: &Convex, mass: f64) -> Self {
        let half = shape.local_bounds().size() / 2.0;
        let squares = half.component_mul(&half);
        // The mean of x², y² and z² over the solid.
        let (spread, frame) = match &shape.core {
            Core::Point => (squares / 5.0, Pose::IDENTITY),
            Core::Box { .. } => (squares / 3.0, Pose::IDENTITY),
            Core::Cylinder { .. } => (squares.component_div(&Vec3::new(4.0, 4.0, 3.0)), Pose::IDENTITY),
            Core::Hull(hull) => principal_spread(hull),
        };
        Self { mass, inertia: (Vec3::repeat(spread.sum()) - spread) * mass, frame }
    }
}

/// Sums the covariance of tetrahedra, after Blow and Binstock, "How to find the inertia tensor
/// (or other mass properties) of a 3D solid body represented by a triangle mesh", 2004.
fn principal_spread(hull: &Hull) -> (Vec3, Pose) {
    let (mut volume, mut moment, mut covariance) = (0.0, Vec3::zeros(), Mat3::zeros());
    for face in &hull.faces {
        for pair in face.corners[1..].windows(2) {
            let [a, b, c] = [face.corners[0], pair[0], pair[1]].map(|corner| corner - hull.centre);
            let (part, sum) = (a.dot(&b.cross(&c)) / 6.0, a + b + c);
            volume += part;
            moment += sum * (part / 4.0);
            covariance += [a, b, c, sum].iter().map(|v| v * v.transpose()).sum::<Mat3>() * (part / 20.0);
        }
    }
    let centre = moment / volume;
    let eigen = (covariance / volume - centre * centre.transpose()).symmetric_eigen();
    let [x, y] = [0, 1].map(|index| eigen.eigenvectors.column(index).into_owned());
    (eigen.eigenvalues, Pose::new(hull.centre + centre, &Quat::from_basis_unchecked(&[x, y, x.cross(&y)])))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::testing::*;

    #[test]
    fn plain_solids_have_their_textbook_inertia() {
        let inertia = |shape| MassProperties::of(&shape, 12.0).inertia;
        assert!(
            (inertia(Convex::cuboid(Vec3::new(1.0, 2.0, 3.0))) - Vec3::new(13.0, 10.0, 5.0)).norm() < 1e-12
        );
        assert_near(inertia(Convex::sphere(0.5)).x, 0.4 * 12.0 * 0.25, 1e-12);
        assert!((inertia(Convex::cylinder(1.0, 2.0)) - Vec3::new(7.0, 7.0, 6.0)).norm() < 1e-12);
    }

    #[test]
    fn a_tilted_pyramid_has_its_textbook_centre_and_inertia() {
        let (side, height, mass) = (2.0, 4.0, 10.0);
        let pose = random_pose(&mut fastrand::Rng::with_seed(5), 3.0);
        let corners =
            [[1.0, 1.0, 0.0], [-1.0, 1.0, 0.0], [-1.0, -1.0, 0.0], [1.0, -1.0, 0.0], [0.0, 0.0, height]];
        let hull = Hull::new(&corners.map(|corner| pose.point(&corner.into()))).unwrap();
        let found = MassProperties::of(&Convex::hull(hull), mass);
        assert!((found.frame.position - pose.point(&Vec3::new(0.0, 0.0, height / 4.0))).norm() < 1e-9);
        assert_near(found.inertia.min(), mass * side * side / 10.0, 1e-9);
        assert_near(found.inertia.max(), mass * (side * side / 20.0 + 3.0 * height * height / 80.0), 1e-9);
        assert_near(found.frame.axis(found.inertia.imin()).dot(&pose.axis(2)).abs(), 1.0, 1e-9);
    }
}
