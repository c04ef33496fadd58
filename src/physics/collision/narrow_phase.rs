//! The contact points of one pair. All the work is done in the frame of shape B.

use super::closest::Placed;
use super::manifold::{Manifold, Patch, Proximities, Proximity};
use super::{Collider, Response, SKIN, clip, mesh_contacts};
use crate::math::{Pose, Vec3};
use crate::physics::geometry::{Convex, Plane, Shape};

pub fn collide(a: &Collider, b: &Collider, manifold: &mut Manifold) {
    if let (Shape::Convex(shape), Response::Rigid | Response::Reported) = (&a.shape, a.response) {
        let mut found = Proximities::new();
        touch_points(shape, &a.pose, &a.travel, SKIN + a.swing, a.response, b, &mut found);
        manifold.replace(&found, &a.pose.position);
    }
}

/// Fills `found` with the points of `b` that a shape touches, comes within `slack` of, or meets
/// as it moves by `travel`. Points that the step could close are contacts already, so nothing tunnels.
#[inline]
pub fn touch_points(
    shape: &Convex,
    pose: &Pose,
    travel: &Vec3,
    slack: f64,
    response: Response,
    b: &Collider,
    found: &mut Proximities,
) {
    let placed = Placed { shape, pose: b.pose.local_pose(pose) };
    let reach = Reach { slack: slack + b.swing, travel: b.pose.local_vector(&(travel - b.travel)) };
    found.clear();
    match &b.shape {
        Shape::Plane => on_plane(&placed, &reach, response, found),
        Shape::Convex(other) => on_convex(&placed, other, &reach, response, found),
        Shape::Mesh(mesh) => mesh_contacts::collide(&placed, mesh, &reach, response, found),
    }
    for at in found {
        (at.point, at.normal) = (b.pose.point(&at.point), b.pose.vector(&at.normal));
    }
}

/// How large a gap A could close in this step.
pub struct Reach {
    pub slack: f64,
    pub travel: Vec3,
}

impl Reach {
    pub fn along(&self, normal: &Vec3) -> f64 {
        self.slack + (-self.travel.dot(normal)).max(0.0)
    }

    pub fn any_way(&self) -> f64 {
        self.slack + self.travel.norm()
    }
}

fn on_plane(a: &Placed, reach: &Reach, response: Response, found: &mut Proximities) {
    let deepest = a.above(&Plane { normal: Vec3::z(), offset: 0.0 });
    let reach = reach.along(&Vec3::z());
    if deepest.separation > reach {
        return;
    }
    if response == Response::Reported {
        return found.push(deepest);
    }
    let mut patch = Patch::around(deepest);
    for point in a.face_towards(&-Vec3::z()).iter().filter(|point| point.z <= reach) {
        patch.add(Vec3::new(point.x, point.y, 0.0), point.z);
    }
    patch.finish(found);
}

fn on_convex(a: &Placed, b: &Convex, reach: &Reach, response: Response, found: &mut Proximities) {
    let Some(deepest) = closest(a, b, reach) else { return };
    if response == Response::Reported {
        return found.push(deepest);
    }
    let (mut patch, normal) = (Patch::around(deepest), deepest.normal);
    clip::overlap(
        &a.face_towards(&-normal),
        &b.face_towards(&normal),
        &normal,
        reach.along(&normal),
        &mut patch,
    );
    patch.finish(found);
}

fn closest(a: &Placed, b: &Convex, reach: &Reach) -> Option<Proximity> {
    // Mostly A lies over one face of B, and then that face's plane gives the exact answer.
    if let Some(plane) = b.plane_facing(&a.centre()) {
        let at = a.above(&plane);
        if at.separation > reach.along(&at.normal) {
            return None;
        }
        let just_inside = at.point + at.normal * at.separation.min(-1e-9);
        if a.is_shallow(&at) && b.plane_facing(&just_inside) == Some(plane) {
            return Some(at);
        }
    }
    a.closest_to(b, reach.any_way()).filter(|at| at.separation <= reach.along(&at.normal))
}
