//! The penetration depth of two overlapping convex cores.
//!
//! This is the expanding polytope algorithm (EPA) of van den Bergen, "Proximity Queries and Penetration Depth
//! Computation on 3D Game Objects" (2001), with fixed-size buffers so that it does not allocate.

use arrayvec::ArrayVec;

use super::gjk::{Simplex, Vertex, project_origin};
use super::manifold::Proximity;
use crate::math::{Vec3, perpendicular};

const MAX_VERTICES: usize = 96;
const MAX_FACETS: usize = 2 * MAX_VERTICES;
/// The search ends when the upper and lower bounds on the depth agree to within this distance, m.
const TOLERANCE: f64 = 1e-7;
/// The threshold of the tests for degenerate and coplanar geometry.
const EPSILON: f64 = 1e-10;

/// A triangle of the polytope, with its outward normal and its plane's distance from the origin.
#[derive(Clone, Copy)]
struct Facet {
    corners: [u8; 3],
    normal: Vec3,
    distance: f64,
}

/// An inner approximation of the Minkowski difference A - B that contains the origin.
struct Polytope {
    vertices: ArrayVec<Vertex, MAX_VERTICES>,
    facets: ArrayVec<Facet, MAX_FACETS>,
}

/// Finds the minimum translation that separates the cores, starting from GJK's final `simplex`. Returns
/// `None` if A - B has no volume, as when a point lies on a triangle.
pub fn penetration(support: &impl Fn(&Vec3) -> Vertex, simplex: Simplex) -> Option<Proximity> {
    let mut polytope = Polytope::new(tetrahedron(support, simplex)?)?;
    // The direction of minimum penetration so far. On a curved shape the last iteration is not always the
    // best.
    let mut best: Option<Proximity> = None;
    loop {
        let nearest = *polytope.facets.iter().min_by(|a, b| a.distance.total_cmp(&b.distance))?;
        let vertex = support(&nearest.normal);
        let depth = vertex.w.dot(&nearest.normal);
        if best.is_none_or(|best| -depth > best.separation) {
            best = Some(Proximity {
                point: polytope.witness(&nearest)?,
                normal: -nearest.normal,
                separation: -depth,
            });
        }
        if depth - nearest.distance < TOLERANCE || polytope.expand(vertex).is_none() {
            return best;
        }
    }
}

/// Grows a simplex that touches the origin into a tetrahedron, by adding support points. Returns `None` if A
/// - B is flat.
fn tetrahedron(support: &impl Fn(&Vec3) -> Vertex, mut simplex: Simplex) -> Option<Simplex> {
    while !simplex.is_full() {
        let first = simplex[0].w;
        let mut directions = ArrayVec::<Vec3, 3>::new();
        match *simplex.as_slice() {
            [_, b] => {
                let along = (b.w - first).try_normalize(0.0)?;
                directions.extend([perpendicular(&along), along.cross(&perpendicular(&along))]);
            }
            [_, b, c] => directions.push((b.w - first).cross(&(c.w - first)).try_normalize(0.0)?),
            _ => directions.extend([Vec3::x(), Vec3::y(), Vec3::z()]),
        }
        let candidates = directions.iter().flat_map(|&axis| [axis, -axis]).map(|axis| {
            let vertex = support(&axis);
            (vertex, (vertex.w - first).dot(&axis))
        });
        simplex.push(candidates.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|best| best.1 > EPSILON)?.0);
    }
    Some(simplex)
}

impl Polytope {
    fn new(mut corners: Simplex) -> Option<Self> {
        let [a, b, c] = [1, 2, 3].map(|index| corners[index].w - corners[0].w);
        if a.cross(&b).dot(&c) > 0.0 {
            corners.swap(1, 2);
        }
        let mut polytope = Self { vertices: corners.into_iter().collect(), facets: ArrayVec::new() };
        for corners in [[0, 1, 2], [0, 3, 1], [0, 2, 3], [1, 3, 2]] {
            polytope.add_facet(corners)?;
        }
        Some(polytope)
    }

    fn add_facet(&mut self, corners: [u8; 3]) -> Option<()> {
        let [a, b, c] = corners.map(|index| self.vertices[index as usize].w);
        let normal = (b - a).cross(&(c - a)).try_normalize(EPSILON * EPSILON)?;
        self.facets.try_push(Facet { corners, normal, distance: normal.dot(&a) }).ok()
    }

    /// Adds `vertex`, replacing the facets that are visible from it with a fan to their horizon. Returns
    /// `None` if a buffer is full or a new facet is degenerate.
    fn expand(&mut self, vertex: Vertex) -> Option<()> {
        let apex = self.vertices.len() as u8;
        self.vertices.try_push(vertex).ok()?;
        let mut horizon = ArrayVec::<[u8; 2], { 3 * MAX_FACETS }>::new();
        self.facets.retain(|facet| {
            let is_visible = facet.normal.dot(&vertex.w) - facet.distance > EPSILON;
            let [a, b, c] = facet.corners;
            for [from, to] in [[a, b], [b, c], [c, a]].into_iter().filter(|_| is_visible) {
                match horizon.iter().position(|&edge| edge == [to, from]) {
                    Some(shared) => drop(horizon.swap_remove(shared)),
                    None => horizon.push([from, to]),
                }
            }
            !is_visible
        });
        horizon.into_iter().try_for_each(|[from, to]| self.add_facet([from, to, apex]))
    }

    /// The witness point on B: the point that corresponds to the origin's projection onto `nearest`. If
    /// several facets are coplanar with `nearest`, it uses the one that contains the projection.
    fn witness(&self, nearest: &Facet) -> Option<Vec3> {
        let coplanar = self.facets.iter().filter(|facet| facet.normal.dot(&nearest.normal) > 1.0 - EPSILON);
        let projections = coplanar
            .filter_map(|facet| project_origin(facet.corners.map(|index| &self.vertices[index as usize])));
        Some(projections.max_by(|a, b| a.1.total_cmp(&b.1))?.0.on_b)
    }
}
