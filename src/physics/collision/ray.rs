//! Rays against shapes.

use super::closest::Placed;
use super::direct;
use crate::math::{Pose, Vec3};
use crate::physics::geometry::{Aabb, Convex, Core, Plane, Shape};

#[derive(Clone, Copy, Debug)]
pub struct Hit {
    /// 0 for a ray that starts inside a solid, m.
    pub distance: f64,
    pub normal: Vec3,
}

/// Where a ray along the unit `direction` first meets the shape.
pub fn cast_ray(shape: &Shape, pose: &Pose, origin: &Vec3, direction: &Vec3, length: f64) -> Option<Hit> {
    let (origin, direction) = (pose.local_point(origin), pose.local_vector(direction));
    let ground = Plane { normal: Vec3::z(), offset: 0.0 };
    let mut nearest = matches!(shape, Shape::Plane).then(|| to_plane(&ground, &origin, &direction)).flatten();
    shape.pieces(
        |bounds| crosses(bounds, &origin, &direction, length),
        |piece, offset| {
            if let Some(hit) =
                to_convex(piece, &offset.local_point(&origin), &offset.local_vector(&direction), length)
                && nearest.is_none_or(|nearest| hit.distance < nearest.distance)
            {
                nearest = Some(Hit { normal: offset.vector(&hit.normal), ..hit });
            }
        },
    );
    nearest.filter(|hit| hit.distance <= length).map(|hit| Hit { normal: pose.vector(&hit.normal), ..hit })
}

fn crosses(bounds: &Aabb, origin: &Vec3, direction: &Vec3, length: f64) -> bool {
    let (bounds, mut enters, mut leaves) = (bounds.grown(1e-9), 0.0_f64, length);
    for axis in 0..3 {
        let [low, high] = [bounds.min, bounds.max].map(|side| (side[axis] - origin[axis]) / direction[axis]);
        (enters, leaves) = (enters.max(low.min(high)), leaves.min(low.max(high)));
    }
    enters <= leaves
}

fn to_plane(plane: &Plane, origin: &Vec3, direction: &Vec3) -> Option<Hit> {
    let approach = -plane.normal.dot(direction);
    let hit = Hit { distance: plane.height_of(origin) / approach, normal: plane.normal * approach.signum() };
    (0.0..f64::INFINITY).contains(&hit.distance).then_some(hit)
}

/// Advances to the tangent plane at the closest point, which can never be past the surface.
fn to_convex(convex: &Convex, origin: &Vec3, direction: &Vec3, length: f64) -> Option<Hit> {
    const ARRIVED: f64 = 1e-7;
    if let (Core::Triangle(triangle), 0.0) = (&convex.core, convex.margin) {
        return to_plane(&triangle.plane(), origin, direction)
            .filter(|_| triangle.is_pierced(origin, direction));
    }
    let (tip, mut hit) = (Convex::sphere(0.0), Hit { distance: 0.0, normal: -direction });
    for _ in 0..64 {
        let placed = Placed { shape: &tip, pose: Pose::at(origin + direction * hit.distance) };
        let at = direct::closest(&placed, convex).or_else(|| placed.closest_to(convex, length))?;
        if at.separation < ARRIVED {
            return Some(hit);
        }
        let next = to_plane(&Plane::through(&at.point, at.normal), &placed.pose.position, direction)?;
        hit = Hit { distance: hit.distance + next.distance, ..next };
    }
    None
}
