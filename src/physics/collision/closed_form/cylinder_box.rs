//! The closest points of a cylinder and a box that do not overlap, in the box's frame.
//!
//! It tries a face of the box, then a cap of the cylinder, then the cylinder's side. A rim against an edge
//! leads to a quartic equation, so that case is left to GJK.

use crate::math::{Pose, Vec2, Vec3};
use crate::physics::collision::Proximity;
use crate::physics::geometry::{Convex, Core};

/// The allowance for rounding errors in the tests of distance, m.
const TOLERANCE: f64 = 1e-9;

/// The proximity of a cylinder (shape A) at `pose` to a box (shape B) at the origin. Returns `None` if they
/// overlap or none of the three cases applies.
pub fn closest(radius: f64, half_length: f64, pose: &Pose, half_size: &Vec3) -> Option<Proximity> {
    let cylinder = Convex { core: Core::Cylinder { radius, half_length }, margin: 0.0 };
    let corner_towards = |direction: &Vec3| half_size.zip_map(direction, f64::copysign);

    // The cylinder against each near face of the box.
    for axis in 0..3 {
        let normal = Vec3::ith(axis, pose.position[axis].signum());
        let lowest = pose.point(&cylinder.core_support(&pose.local_vector(&-normal)));
        let separation = lowest.dot(&normal) - half_size[axis];
        let point = lowest - normal * separation;
        if separation > 0.0 && (point.abs() - half_size).max() <= TOLERANCE {
            return Some(Proximity { point, normal, separation });
        }
    }

    // A corner of the box against a cap.
    let normal = pose.axis(2) * pose.axis(2).dot(&pose.position).signum();
    let point = corner_towards(&normal);
    let separation = (pose.position - point).dot(&normal) - half_length;
    if separation > 0.0 && pose.local_point(&point).xy().norm() <= radius {
        return Some(Proximity { point, normal, separation });
    }

    // An edge of the box against the cylinder's side.
    let on_box = nearest_to_axis(&pose.inverse(), half_size);
    let normal = pose.vector(&-on_box.xy().try_normalize(TOLERANCE)?.push(0.0));
    let (point, separation) = (pose.point(&on_box), on_box.xy().norm() - radius);
    // If the axis runs through the box, a corner protrudes beyond the nearest edge, which is then no contact.
    let is_outermost = (corner_towards(&normal) - point).dot(&normal) <= TOLERANCE;
    (separation > 0.0 && on_box.z.abs() <= half_length && is_outermost).then_some(Proximity {
        point,
        normal,
        separation,
    })
}

/// The point on the edges of a box at `pose` that is nearest to the z axis.
fn nearest_to_axis(pose: &Pose, half_size: &Vec3) -> Vec3 {
    let halves = [0, 1, 2].map(|axis| pose.axis(axis) * half_size[axis]);
    let mut best = (f64::INFINITY, Vec3::zeros());
    for axis in 0..3 {
        for (u, v) in [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)] {
            let middle = pose.position + halves[(axis + 1) % 3] * u + halves[(axis + 2) % 3] * v;
            let along: Vec2 = halves[axis].xy();
            let t = -middle.xy().dot(&along) / along.norm_squared().max(f64::MIN_POSITIVE);
            let point = middle + halves[axis] * t.clamp(-1.0, 1.0);
            if point.xy().norm_squared() < best.0 {
                best = (point.xy().norm_squared(), point);
            }
        }
    }
    best.1
}
