//! The narrow phase: finds the contact points of one pair. It works in the frame of shape B, and returns its
//! results in world space.

use super::closed_form::{self, box_box};
use super::closest::PosedConvex;
use super::manifold::{ContactPolygon, Manifold, Proximities, Proximity};
use super::speculative_margin::SpeculativeMargin;
use super::surfaces::SurfaceGroups;
use super::{Collider, Response, SKIN, clip, mesh_contacts, road_contacts};
use crate::math::{Pose, Vec3};
use crate::physics::geometry::road::Roads;
use crate::physics::geometry::{Compound, Convex, Core, Plane, Shape};

/// The relative motion over which a manifold may be reused, m. It is a fraction of the skin, so that no point
/// that was left out of the manifold can come into contact in the meantime.
const REUSE_MARGIN: f64 = SKIN / 8.0;

/// Updates the pair's manifold. Returns whether the points were recomputed, rather than reused or skipped.
#[inline(always)]
pub fn collide(a: &Collider, b: &Collider, manifold: &mut Manifold) -> bool {
    if let (Response::Reported, Shape::Convex(tyre), Shape::Roads(roads)) = (a.response, &a.shape, &b.shape)
        && matches!(tyre.core, Core::Cylinder { .. })
    {
        collide_tyre_with_road(tyre, a, b, roads, manifold);
        return true;
    }
    if a.response == Response::Sensor || (manifold.reuse_margin > 0.0 && manifold.try_reuse(a, b)) {
        return false;
    }
    if let (Response::Reported, Shape::Convex(shape), Shape::Plane) = (a.response, &a.shape, &b.shape)
        && !b.has_soil()
    {
        manifold.set_single(deepest_on_plane(shape, a, b, &b.pose.position, b.pose.axis(2)));
    } else {
        recompute(a, b, manifold);
    }
    true
}

/// For this pair, the manifold's `reuse_margin` is how far the contact may move in the plane of the last one.
#[inline(always)]
fn collide_tyre_with_road(tyre: &Convex, a: &Collider, b: &Collider, roads: &Roads, manifold: &mut Manifold) {
    if manifold.reuse_margin > 0.0
        && let Some(last) = manifold.points.first_mut().map(|point| &mut point.proximity)
        && let Some(found) = deepest_on_plane(tyre, a, b, &last.point, last.normal)
    {
        manifold.reuse_margin -=
            (found.point - last.point).abs().sum() + (found.separation - last.separation).abs();
        if manifold.reuse_margin > 0.0 {
            *last = found;
            return;
        }
    }
    match road_contacts::tyre_plane(tyre, &a.pose, roads) {
        Some(plane) if b.soil_plane_at(&a.pose.position).is_none() => {
            manifold.set_single(deepest_on_plane(tyre, a, b, &plane.point, plane.normal));
            manifold.reuse_margin = plane.range;
        }
        _ => recompute(a, b, manifold),
    }
}

/// The contact of `shape`, which is that of `a`, with a plane of `b` through `origin`, unless it is beyond the
/// speculative margin. This is a tyre on a road, so it avoids every change of frame.
#[inline(always)]
fn deepest_on_plane(
    shape: &Convex,
    a: &Collider,
    b: &Collider,
    origin: &Vec3,
    normal: Vec3,
) -> Option<Proximity> {
    let support = a.pose.point(&shape.core_support(&a.pose.local_vector(&-normal)));
    let (height, closing) = (normal.dot(&(support - origin)), normal.dot(&(b.travel - a.travel)));
    let margin = SKIN + a.angular_travel + b.angular_travel + if closing > 0.0 { closing } else { 0.0 };
    let separation = height - shape.margin;
    (separation <= margin).then(|| Proximity { point: support - normal * height, normal, separation })
}

#[inline(never)]
fn recompute(a: &Collider, b: &Collider, manifold: &mut Manifold) {
    let mut found = Proximities::new();
    let is_clear = matches!(&b.shape, Shape::Roads(roads) if road_contacts::is_clear(a, b, roads, &mut manifold.ceiling));
    match &a.shape {
        _ if is_clear => {}
        Shape::Convex(shape) => find_convex_contacts(
            shape,
            &a.pose,
            &a.travel,
            SKIN + a.angular_travel,
            a.response,
            b,
            &mut found,
        ),
        _ => collide_pieces(a, b, &mut found),
    }
    manifold.replace(&found, &a.pose.position);
    // Only flat-sided shapes may reuse contact points: a round shape would pivot on a cached point instead of
    // rolling.
    let is_polyhedron = |shape: &Shape| {
        matches!(
            shape,
            Shape::Plane
                | Shape::Mesh(_)
                | Shape::HeightField(_)
                | Shape::Roads(_)
                | Shape::Convex(Convex { core: Core::Box { .. } | Core::Hull(_), .. })
        )
    };
    let is_reusable =
        found.is_empty() || (is_polyhedron(&a.shape) && is_polyhedron(&b.shape) && !b.has_soil());
    manifold.reuse_margin = if is_reusable && a.response == Response::Rigid { REUSE_MARGIN } else { 0.0 };
}

/// Replaces the contents of `found` with the world-space contacts of the convex `shape`, at `pose`, with `b`.
/// They include speculative contacts, which prevent tunnelling: gaps of up to `slack` metres, plus what the
/// shapes close as `shape` moves by `travel`.
#[inline]
pub fn find_convex_contacts(
    shape: &Convex,
    pose: &Pose,
    travel: &Vec3,
    slack: f64,
    response: Response,
    b: &Collider,
    found: &mut Proximities,
) {
    // A shape that has sunk into soil is too deep for a triangle query, so it collides with the tangent plane
    // of the ground at its position.
    if let Some(plane) = b.soil_plane_at(&pose.position) {
        let frame =
            Pose::facing(pose.position - plane.normal * plane.signed_distance(&pose.position), &plane.normal);
        found.clear();
        collide_with_plane(
            &PosedConvex { shape, pose: frame.local_pose(pose) },
            &SpeculativeMargin { slack, travel: frame.local_vector(travel) },
            response,
            found,
        );
        return found.iter_mut().for_each(|contact| *contact = contact.transformed(&frame));
    }
    find_hard_contacts(shape, pose, travel, slack, response, b, found);
}

/// Like `find_convex_contacts`, for a shape that is known not to be in the soil of `b`.
#[inline]
pub fn find_hard_contacts(
    shape: &Convex,
    pose: &Pose,
    travel: &Vec3,
    slack: f64,
    response: Response,
    b: &Collider,
    found: &mut Proximities,
) {
    let placed = PosedConvex { shape, pose: b.pose.local_pose(pose) };
    let speculative = SpeculativeMargin::new(travel, slack, b);
    found.clear();
    match &b.shape {
        Shape::Plane => collide_with_plane(&placed, &speculative, response, found),
        Shape::Convex(other) => collide_with_convex(&placed, other, &speculative, response, found),
        Shape::Compound(compound) => collide_with_compound(&placed, compound, &speculative, response, found),
        Shape::Mesh(mesh) => mesh_contacts::collide(&placed, &**mesh, &speculative, response, found),
        Shape::HeightField(field) => mesh_contacts::collide(&placed, &**field, &speculative, response, found),
        Shape::Roads(roads) => mesh_contacts::collide(&placed, &**roads, &speculative, response, found),
    }
    found.iter_mut().for_each(|contact| *contact = contact.transformed(&b.pose));
}

/// Collides each convex piece of A, which is a compound or a mesh, with B, and merges the contacts.
fn collide_pieces(a: &Collider, b: &Collider, found: &mut Proximities) {
    let (pose, speculative) =
        (b.pose.local_pose(&a.pose), SpeculativeMargin::new(&a.travel, SKIN + a.angular_travel, b));
    let mut surfaces = SurfaceGroups::default();
    a.shape.for_each_piece(
        |bounds| b.shape.may_overlap(&speculative.region(bounds, &pose)),
        |piece, offset| {
            find_convex_contacts(
                piece,
                &a.pose.compose(offset),
                &a.travel,
                SKIN + a.angular_travel,
                a.response,
                b,
                found,
            );
            surfaces.add(found);
        },
    );
    surfaces.finish(a.response, found);
}

fn collide_with_compound(
    a: &PosedConvex,
    b: &Compound,
    speculative: &SpeculativeMargin,
    response: Response,
    found: &mut Proximities,
) {
    let mut surfaces = SurfaceGroups::default();
    b.tree.search(&speculative.region(&a.shape.local_bounds(), &a.pose), |index| {
        let piece = &b.pieces[index];
        let placed = PosedConvex { shape: a.shape, pose: piece.pose.local_pose(&a.pose) };
        let speculative = SpeculativeMargin {
            slack: speculative.slack,
            travel: piece.pose.local_vector(&speculative.travel),
        };
        found.clear();
        collide_with_convex(&placed, &piece.shape, &speculative, response, found);
        found.iter_mut().for_each(|contact| *contact = contact.transformed(&piece.pose));
        surfaces.add(found);
    });
    surfaces.finish(response, found);
}

/// Collides A with the half-space below the x-y plane.
fn collide_with_plane(
    a: &PosedConvex,
    speculative: &SpeculativeMargin,
    response: Response,
    found: &mut Proximities,
) {
    let deepest = a.proximity_to_plane(&Plane { normal: Vec3::z(), offset: 0.0 });
    let max_separation = speculative.along(&Vec3::z());
    if deepest.separation > max_separation {
        return;
    }
    if response == Response::Reported {
        return found.push(deepest);
    }
    let mut polygon = ContactPolygon::new(deepest);
    for point in a.support_face(&-Vec3::z()).iter().filter(|point| point.z <= max_separation) {
        polygon.add(Vec3::new(point.x, point.y, 0.0), point.z);
    }
    polygon.finish(found);
}

fn collide_with_convex(
    a: &PosedConvex,
    b: &Convex,
    speculative: &SpeculativeMargin,
    response: Response,
    found: &mut Proximities,
) {
    let outcome = match (&a.shape.core, &b.core, response) {
        (Core::Box { half_size }, Core::Box { half_size: other }, Response::Rigid) => {
            box_box::collide(half_size, &a.pose, other, a.shape.margin + b.margin, speculative)
        }
        _ => box_box::Outcome::Undecided,
    };
    let deepest = match outcome {
        box_box::Outcome::Distant => return,
        box_box::Outcome::Faces(corners) => {
            let corners = corners.iter().map(|contact| contact.with_margins(a.shape.margin, b.margin));
            return ContactPolygon::reduce_into(
                corners.filter(|contact| contact.separation <= speculative.along(&contact.normal)),
                found,
            );
        }
        box_box::Outcome::Edges(contact) => Some(contact.with_margins(a.shape.margin, b.margin)),
        box_box::Outcome::Undecided => closest(a, b, speculative),
    };
    let Some(deepest) = deepest.filter(|contact| contact.separation <= speculative.along(&contact.normal))
    else {
        return;
    };
    if response == Response::Reported || matches!(a.shape.core, Core::Point) || matches!(b.core, Core::Point)
    {
        return found.push(deepest);
    }
    let (mut polygon, normal) = (ContactPolygon::new(deepest), deepest.normal);
    clip::clip_faces(
        &a.support_face(&-normal),
        &b.support_face(&normal),
        &normal,
        speculative.along(&normal),
        &mut polygon,
    );
    polygon.finish(found);
}

/// The proximity of two convex shapes, by the cheapest method that is exact. `None` means that they are
/// beyond the speculative margin.
fn closest(a: &PosedConvex, b: &Convex, speculative: &SpeculativeMargin) -> Option<Proximity> {
    // Fast path: usually A lies over one face of B, and that face's plane gives the exact answer.
    if let Some(plane) = b.max_separation_plane(&a.centre()) {
        let contact = a.proximity_to_plane(&plane);
        if contact.separation > speculative.along(&contact.normal) {
            return None;
        }
        // The margin rounds the face's border, so the plane is exact only if the point lies over the core.
        let just_inside = contact.point + contact.normal * (contact.separation.min(0.0) - b.margin - 1e-9);
        if a.is_shallow(&contact) && b.max_separation_plane(&just_inside) == Some(plane) {
            return Some(contact);
        }
    }
    closed_form::closest(a, b).or_else(|| a.proximity_to(b, speculative.in_any_direction()))
}
