//! A convex shape against a triangle mesh, with no bumps at the seams.
//!
//! The deepest contact defines a tangent plane. A triangle whose own closest point lies on or
//! under that plane is part of the same surface, and takes that normal instead of its own. What
//! stands above the plane, such as a kerb, starts another surface. This needs no adjacency, so
//! winding, T-junctions and unwelded vertices make no difference.

use std::cell::RefCell;

use super::closest::Placed;
use super::manifold::{ContactPolygon, Proximities, Proximity};
use super::reach::Reach;
use super::{Response, clip, direct};
use crate::physics::geometry::{Aabb, Convex, HeightField, Plane, Triangle, TriangleMesh};

/// A point this little above a tangent plane is on it, m.
const FLUSH: f64 = 1e-4;

struct Candidate {
    triangle: Triangle,
    at: Proximity,
    /// Whether `at` is the closest point of the triangle, and not only of its plane.
    is_exact: bool,
}

thread_local! {
    static CANDIDATES: RefCell<Vec<Candidate>> = const { RefCell::new(Vec::new()) };
}

/// Gives this thread its working space before the first mesh is met.
pub fn reserve() {
    CANDIDATES.with_borrow_mut(|candidates| crate::physics::reserve(candidates, 512));
}

/// A surface of triangles.
pub trait Triangles {
    /// Otherwise a shape is pushed out on the side that the triangles face.
    const HAS_TWO_SIDES: bool;

    fn margin(&self) -> f64;
    fn near(&self, region: &Aabb, visit: impl FnMut(Triangle));
}

impl Triangles for TriangleMesh {
    const HAS_TWO_SIDES: bool = true;

    fn margin(&self) -> f64 {
        self.margin
    }

    fn near(&self, region: &Aabb, visit: impl FnMut(Triangle)) {
        self.search(region, visit);
    }
}

impl Triangles for HeightField {
    const HAS_TWO_SIDES: bool = false;

    fn margin(&self) -> f64 {
        0.0
    }

    fn near(&self, region: &Aabb, visit: impl FnMut(Triangle)) {
        self.search(region, visit);
    }
}

pub fn collide(
    a: &Placed,
    mesh: &impl Triangles,
    reach: &Reach,
    response: Response,
    found: &mut Proximities,
) {
    // The bare triangles are met by a shape that has their margin too.
    let grown = Convex { margin: a.shape.margin + mesh.margin(), ..a.shape.clone() };
    let a = &Placed { shape: &grown, pose: a.pose };
    CANDIDATES.with_borrow_mut(|candidates| {
        gather(a, mesh, reach, candidates);
        refine(a, reach, candidates);
        while let Some(deepest) = deepest(candidates).filter(|_| !found.is_full()) {
            let tangent = Plane::through(&deepest.point, deepest.normal);
            let same_surface = candidates
                .extract_if(.., |other| !other.is_exact || tangent.height_of(&other.at.point) <= FLUSH);
            if response == Response::Reported {
                same_surface.for_each(drop);
                found.push(deepest);
                continue;
            }
            let (mut patch, face) = (ContactPolygon::around(deepest), a.face_towards(&-deepest.normal));
            for Candidate { triangle, .. } in same_surface {
                clip::overlap(&face, &triangle.0, &deepest.normal, reach.along(&deepest.normal), &mut patch);
            }
            patch.finish(found);
        }
    });
    found.iter_mut().for_each(|at| at.point += at.normal * mesh.margin());
}

fn deepest(candidates: &[Candidate]) -> Option<Proximity> {
    let exact = candidates.iter().filter(|candidate| candidate.is_exact).map(|candidate| candidate.at);
    exact.min_by(|a, b| a.separation.total_cmp(&b.separation))
}

/// The triangles whose planes are within reach.
fn gather<T: Triangles>(a: &Placed, mesh: &T, reach: &Reach, candidates: &mut Vec<Candidate>) {
    candidates.clear();
    let region = reach.region(&a.shape.local_bounds(), &a.pose);
    let centre = a.centre();
    mesh.near(&region, |triangle| {
        let normal = triangle.area_vector().normalize();
        let is_behind = normal.dot(&(centre - triangle.0[0])) < 0.0;
        let normal = if is_behind && T::HAS_TWO_SIDES { -normal } else { normal };
        let at = a.above(&Plane::through(&triangle.0[0], normal));
        if at.separation <= reach.along(&normal) {
            // Beyond a ridge, a plane can cut deep through a shape that its triangle only grazes.
            let is_buried =
                is_behind && !T::HAS_TWO_SIDES && triangle.is_pierced(&centre, &crate::math::Vec3::z());
            let is_exact = is_buried || (a.is_shallow(&at) && triangle.is_pierced(&at.point, &normal));
            candidates.push(Candidate { triangle, at, is_exact });
        }
    });
}

/// Runs GJK on the triangles that need it. Those wholly under the deepest contact's plane do
/// not: they stay inexact, and go with the first surface.
fn refine(a: &Placed, reach: &Reach, candidates: &mut Vec<Candidate>) {
    let tangent_of = |at: Proximity| (at.separation, Plane::through(&at.point, at.normal));
    let mut floor = deepest(candidates).map(tangent_of);
    candidates.retain_mut(|candidate| {
        let is_under = |(_, plane): (f64, Plane)| {
            candidate.triangle.0.iter().all(|corner| plane.height_of(corner) <= FLUSH)
        };
        if candidate.is_exact || floor.is_some_and(is_under) {
            return true;
        }
        let triangle = Convex::triangle(candidate.triangle, 0.0);
        let closest = direct::closest(a, &triangle).or_else(|| a.closest_to(&triangle, reach.any_way()));
        let Some(at) = closest.filter(|at| at.separation <= reach.along(&at.normal)) else { return false };
        (candidate.at, candidate.is_exact) = (at, true);
        if floor.is_none_or(|(separation, _)| at.separation < separation) {
            floor = Some(tangent_of(at));
        }
        true
    });
}
