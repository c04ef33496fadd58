//! Mass properties of solids of uniform density.
//!
//! Boxes and cylinders count as sharp-edged at their outer size. The margin of a hull or a mesh is ignored.

use std::f64::consts::PI;

use super::{Convex, Core, Mesh, Shape, Triangle};
use crate::math::{Mat3, Pose, Quat, Vec3};

/// The inertia of a shape of a given mass, about its centre of mass.
#[derive(Clone, Copy, Debug)]
pub struct MassProperties {
    /// Principal moments of inertia, kg·m².
    pub inertia: Vec3,
    /// The centre of mass and the principal axes, in the shape's frame.
    pub frame: Pose,
}

impl MassProperties {
    pub fn of(shape: &Convex, mass: f64) -> Self {
        Moments::of(shape).principal(mass)
    }

    /// A closed mesh is treated as a solid, and any other mesh as a thin shell. Returns `None` for a plane or
    /// a height field.
    pub fn of_shape(shape: &Shape, mass: f64) -> Option<Self> {
        let moments = match shape {
            Shape::Convex(convex) => Moments::of(convex),
            Shape::Compound(compound) => Moments::sum(compound.pieces.iter().map(|piece| {
                let Moments { weight, centre, covariance } = Moments::of(&piece.shape);
                let covariance = piece.pose.rotation * covariance * piece.pose.rotation.transpose();
                Moments { weight: weight * piece.density, centre: piece.pose.point(&centre), covariance }
            })),
            Shape::Mesh(mesh) => Moments::of_mesh(&mesh.mesh),
            Shape::Plane | Shape::HeightField(_) | Shape::Roads(_) => return None,
        };
        Some(moments.principal(mass))
    }
}

/// The zeroth, first and second geometric moments of a volume or an area.
#[derive(Clone, Copy)]
struct Moments {
    /// The weight of this part in a sum: its volume or area, times any relative density.
    weight: f64,
    centre: Vec3,
    /// The mean of r·rᵀ, where r is measured from `centre`, m².
    covariance: Mat3,
}

impl Moments {
    fn of(shape: &Convex) -> Self {
        let half = shape.local_bounds().size() / 2.0;
        let (squares, disc_area) = (half.component_mul(&half), PI * half.x * half.y);
        let centred = |weight, variances: Vec3| Self {
            weight,
            centre: Vec3::zeros(),
            covariance: Mat3::from_diagonal(&variances),
        };
        match &shape.core {
            Core::Point => centred(disc_area * half.z * 4.0 / 3.0, squares / 5.0),
            Core::Box { .. } => centred(8.0 * half.product(), squares / 3.0),
            Core::Cylinder { .. } => {
                centred(2.0 * disc_area * half.z, squares.component_div(&Vec3::new(4.0, 4.0, 3.0)))
            }
            &Core::Segment { half_length } => {
                let (radius, sphere) = (shape.margin, Self::of(&Convex::sphere(shape.margin)));
                // The centroid of each hemispherical cap lies 3r/8 beyond an end of the segment.
                let shift = half_length * half_length + 0.75 * half_length * radius;
                let caps = Self {
                    covariance: sphere.covariance + Mat3::from_diagonal(&(Vec3::z() * shift)),
                    ..sphere
                };
                let barrel = Vec3::new(squares.x / 4.0, squares.y / 4.0, half_length * half_length / 3.0);
                Self::sum([caps, centred(2.0 * disc_area * half_length, barrel)].into_iter())
            }
            Core::Triangle(triangle) => {
                let plate = Self::simplex(&triangle.0, triangle.area_vector().norm() / 2.0);
                Self { weight: plate.weight * 2.0 * shape.margin, ..plate }
            }
            Core::Hull(hull) => Self::sum(hull.faces.iter().flat_map(|face| {
                let fan =
                    face.corners[1..].windows(2).map(|pair| Triangle([face.corners[0], pair[0], pair[1]]));
                fan.map(|triangle| Self::tetrahedron(&triangle, hull.centre))
            })),
        }
    }

    fn of_mesh(mesh: &Mesh) -> Self {
        let (mut solid, apex) = (mesh.welded().0, mesh.bounds().centre());
        match solid.wind_outwards() {
            Ok(()) => Self::sum(solid.triangles().map(|triangle| Self::tetrahedron(&triangle, apex))),
            Err(_) => Self::sum(
                mesh.triangles().map(|triangle| Self::simplex(&triangle.0, triangle.area_vector().norm())),
            ),
        }
    }

    /// The tetrahedron between `base` and `apex`. Its volume is negative if the normal of `base` points
    /// towards the apex.
    fn tetrahedron(base: &Triangle, apex: Vec3) -> Self {
        let [a, b, c] = base.0;
        Self::simplex(&[a, b, c, apex], (a - apex).dot(&base.area_vector()) / 6.0)
    }

    /// The moments of a triangle or a tetrahedron, with the given weight.
    fn simplex(corners: &[Vec3], weight: f64) -> Self {
        let count = corners.len() as f64;
        let centre = corners.iter().sum::<Vec3>() / count;
        let squares: Mat3 =
            corners.iter().map(|corner| (corner - centre) * (corner - centre).transpose()).sum();
        Self { weight, centre, covariance: squares / (count * (count + 1.0)) }
    }

    /// Combines parts by the parallel-axis theorem.
    fn sum(parts: impl Iterator<Item = Self>) -> Self {
        let parts: Vec<Self> = parts.collect();
        let weight: f64 = parts.iter().map(|part| part.weight).sum();
        let centre = parts.iter().map(|part| part.centre * part.weight).sum::<Vec3>() / weight;
        let shifted = |part: &Self| {
            (part.covariance + (part.centre - centre) * (part.centre - centre).transpose()) * part.weight
        };
        Self { weight, centre, covariance: parts.iter().map(shifted).sum::<Mat3>() / weight }
    }

    /// Diagonalises the covariance to find the principal axes, and scales the inertia to `mass`.
    fn principal(&self, mass: f64) -> MassProperties {
        let mut variances = self.covariance.diagonal();
        let mut frame = Pose::at(self.centre);
        if (self.covariance - Mat3::from_diagonal(&variances)).norm() > 1e-12 * variances.sum() {
            let eigen = self.covariance.symmetric_eigen();
            let [x, y] = [0, 1].map(|index| eigen.eigenvectors.column(index).into_owned());
            (variances, frame) = (
                eigen.eigenvalues,
                Pose::new(self.centre, &Quat::from_basis_unchecked(&[x, y, x.cross(&y)])),
            );
        }
        MassProperties {
            inertia: Vec3::new(
                variances.y + variances.z,
                variances.x + variances.z,
                variances.x + variances.y,
            ) * mass,
            frame,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::testing::*;
    use crate::physics::geometry::Hull;

    #[test]
    fn primitives_have_their_textbook_inertia() {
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
