//! The contact points of one pair. All the work is done in the frame of shape B.

use super::closest::Placed;
use super::direct::{self, box_box};
use super::manifold::{ContactPolygon, Manifold, Proximities, Proximity};
use super::reach::Reach;
use super::surfaces::Surfaces;
use super::{Collider, Response, SKIN, clip, mesh_contacts};
use crate::math::{Pose, Vec3};
use crate::physics::geometry::{Compound, Convex, Core, Plane, Shape};

/// A fraction of the skin, so that no point which was left out can come to touch meanwhile, m.
const LEEWAY: f64 = SKIN / 8.0;

/// Returns whether it had to find the points anew.
#[inline]
pub fn collide(a: &Collider, b: &Collider, manifold: &mut Manifold) -> bool {
    if a.response == Response::Watch || (manifold.leeway > 0.0 && manifold.carry(a, b)) {
        return false;
    }
    let mut found = Proximities::new();
    match &a.shape {
        Shape::Convex(shape) => {
            touch_points(shape, &a.pose, &a.travel, SKIN + a.swing, a.response, b, &mut found)
        }
        _ => piece_by_piece(a, b, &mut found),
    }
    manifold.replace(&found, &a.pose.position);
    // A round shape would pivot on a point that is kept, where it should roll.
    let is_polyhedron = |shape: &Shape| {
        matches!(
            shape,
            Shape::Plane
                | Shape::Mesh(_)
                | Shape::Heights(_)
                | Shape::Convex(Convex { core: Core::Box { .. } | Core::Hull(_), .. })
        )
    };
    let may_be_kept =
        found.is_empty() || (is_polyhedron(&a.shape) && is_polyhedron(&b.shape) && !b.has_soil());
    manifold.leeway = if may_be_kept && a.response == Response::Rigid { LEEWAY } else { 0.0 };
    true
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
    // What has sunk into soil is too deep for a search of the triangles, and meets the plane of the nearest.
    if let Some(plane) = b.soft_plane_at(&pose.position) {
        let frame =
            Pose::facing(pose.position - plane.normal * plane.height_of(&pose.position), &plane.normal);
        found.clear();
        on_plane(
            &Placed { shape, pose: frame.local_pose(pose) },
            &Reach { slack, travel: frame.local_vector(travel) },
            response,
            found,
        );
        return found.iter_mut().for_each(|at| *at = at.transformed(&frame));
    }
    let placed = Placed { shape, pose: b.pose.local_pose(pose) };
    let reach = Reach::new(travel, slack, b);
    found.clear();
    match &b.shape {
        Shape::Plane => on_plane(&placed, &reach, response, found),
        Shape::Convex(other) => on_convex(&placed, other, &reach, response, found),
        Shape::Compound(compound) => on_compound(&placed, compound, &reach, response, found),
        Shape::Mesh(mesh) => mesh_contacts::collide(&placed, &**mesh, &reach, response, found),
        Shape::Heights(field) => mesh_contacts::collide(&placed, &**field, &reach, response, found),
    }
    found.iter_mut().for_each(|at| *at = at.transformed(&b.pose));
}

/// A is a compound or a mesh.
fn piece_by_piece(a: &Collider, b: &Collider, found: &mut Proximities) {
    let (pose, reach) = (b.pose.local_pose(&a.pose), Reach::new(&a.travel, SKIN + a.swing, b));
    let mut surfaces = Surfaces::default();
    a.shape.pieces(
        |bounds| b.shape.may_reach(&reach.region(bounds, &pose)),
        |piece, offset| {
            touch_points(piece, &a.pose.then(offset), &a.travel, SKIN + a.swing, a.response, b, found);
            surfaces.add(found);
        },
    );
    surfaces.finish(a.response, found);
}

fn on_compound(a: &Placed, b: &Compound, reach: &Reach, response: Response, found: &mut Proximities) {
    let mut surfaces = Surfaces::default();
    b.tree.search(&reach.region(&a.shape.local_bounds(), &a.pose), |index| {
        let piece = &b.pieces[index];
        let placed = Placed { shape: a.shape, pose: piece.pose.local_pose(&a.pose) };
        let reach = Reach { slack: reach.slack, travel: piece.pose.local_vector(&reach.travel) };
        found.clear();
        on_convex(&placed, &piece.shape, &reach, response, found);
        found.iter_mut().for_each(|at| *at = at.transformed(&piece.pose));
        surfaces.add(found);
    });
    surfaces.finish(response, found);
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
    let mut patch = ContactPolygon::around(deepest);
    for point in a.face_towards(&-Vec3::z()).iter().filter(|point| point.z <= reach) {
        patch.add(Vec3::new(point.x, point.y, 0.0), point.z);
    }
    patch.finish(found);
}

fn on_convex(a: &Placed, b: &Convex, reach: &Reach, response: Response, found: &mut Proximities) {
    let outcome = match (&a.shape.core, &b.core, response) {
        (Core::Box { half_size }, Core::Box { half_size: other }, Response::Rigid) => {
            box_box::collide(half_size, &a.pose, other, a.shape.margin + b.margin, reach)
        }
        _ => box_box::Outcome::Undecided,
    };
    let deepest = match outcome {
        box_box::Outcome::Distant => return,
        box_box::Outcome::Faces(corners) => {
            let corners = corners.iter().map(|at| at.with_margins(a.shape.margin, b.margin));
            return ContactPolygon::of(corners.filter(|at| at.separation <= reach.along(&at.normal)), found);
        }
        box_box::Outcome::Edges(at) => Some(at.with_margins(a.shape.margin, b.margin)),
        box_box::Outcome::Undecided => closest(a, b, reach),
    };
    let Some(deepest) = deepest.filter(|at| at.separation <= reach.along(&at.normal)) else { return };
    if response == Response::Reported || matches!(a.shape.core, Core::Point) || matches!(b.core, Core::Point)
    {
        return found.push(deepest);
    }
    let (mut patch, normal) = (ContactPolygon::around(deepest), deepest.normal);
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
        // The margin rounds the face's border, so the point must lie over the core.
        let just_inside = at.point + at.normal * (at.separation.min(0.0) - b.margin - 1e-9);
        if a.is_shallow(&at) && b.plane_facing(&just_inside) == Some(plane) {
            return Some(at);
        }
    }
    direct::closest(a, b).or_else(|| a.closest_to(b, reach.any_way()))
}
