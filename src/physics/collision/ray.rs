//! Rays against shapes.

use super::closest::Placed;
use crate::math::{Pose, Vec3};
use crate::physics::geometry::{Aabb, Convex, Plane, Shape, TriangleMesh};

/// The distance along the unit `direction` at which a ray first meets the shape.
pub fn cast_ray(shape: &Shape, pose: &Pose, origin: &Vec3, direction: &Vec3, length: f64) -> Option<f64> {
    let (origin, direction) = (pose.local_point(origin), pose.local_vector(direction));
    let distance = match shape {
        Shape::Plane => to_plane(&Plane { normal: Vec3::z(), offset: 0.0 }, &origin, &direction),
        Shape::Convex(convex) => to_convex(convex, &origin, &direction, length),
        Shape::Mesh(mesh) => to_mesh(mesh, &origin, &direction, length),
    };
    distance.filter(|&distance| distance <= length)
}

fn to_plane(plane: &Plane, origin: &Vec3, direction: &Vec3) -> Option<f64> {
    Some(-plane.height_of(origin) / plane.normal.dot(direction))
        .filter(|distance| (0.0..f64::INFINITY).contains(distance))
}

/// Advances to the tangent plane at the closest point, which can never be past the surface.
fn to_convex(convex: &Convex, origin: &Vec3, direction: &Vec3, length: f64) -> Option<f64> {
    const ARRIVED: f64 = 1e-6;
    let (tip, mut distance) = (Convex::sphere(0.0), 0.0);
    for _ in 0..64 {
        let position = origin + direction * distance;
        let at = Placed { shape: &tip, pose: Pose::at(position) }.closest_to(convex, length)?;
        if at.separation < ARRIVED {
            return Some(distance);
        }
        distance += to_plane(&Plane::through(&at.point, at.normal), &position, direction)?;
    }
    None
}

fn to_mesh(mesh: &TriangleMesh, origin: &Vec3, direction: &Vec3, length: f64) -> Option<f64> {
    let mut nearest = f64::INFINITY;
    mesh.search(&Aabb::around(&[*origin, origin + direction * length]), |triangle| {
        if triangle.is_pierced(origin, direction) {
            let plane = Plane::through(&triangle.0[0], triangle.area_vector());
            nearest = nearest.min(to_plane(&plane, origin, direction).unwrap_or(f64::INFINITY));
        }
    });
    nearest.is_finite().then_some(nearest)
}
