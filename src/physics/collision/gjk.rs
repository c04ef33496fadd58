//! The distance between two convex cores.
//!
//! This is the algorithm of Gilbert, Johnson and Keerthi (1988), with the stopping rule of van den Bergen,
//! "Collision Detection in Interactive 3D Environments" (2003). `v` is the point of the Minkowski difference
//! A - B that is closest to the origin so far, and `w` is the support point along `-v`.

use arrayvec::ArrayVec;

use crate::math::Vec3;

const MAX_ITERATIONS: usize = 64;
const RELATIVE_TOLERANCE: f64 = 1e-9;
/// Cores closer than this count as overlapping, since their offset gives no usable normal, m.
const MIN_DISTANCE: f64 = 1e-8;

/// A point `w` of A - B, with the point of B that produced it.
#[derive(Clone, Copy)]
pub struct Vertex {
    pub w: Vec3,
    pub on_b: Vec3,
}

pub type Simplex = ArrayVec<Vertex, 4>;

/// The result of a distance query.
pub enum Outcome {
    /// The cores are more than `max_distance` apart.
    Distant,
    /// The cores are apart. `w` is the vector from the closest point of B to the closest point of A.
    Apart(Vertex),
    /// The cores overlap. The simplex contains or touches the origin.
    Overlapping(Simplex),
}

/// Runs GJK. `support` is the support function of A - B, and `b_to_a` is a first guess at the normal.
pub fn distance(support: &impl Fn(&Vec3) -> Vertex, b_to_a: &Vec3, max_distance: f64) -> Outcome {
    let mut closest = support(&-b_to_a);
    let mut simplex = Simplex::from_iter([closest]);
    for _ in 0..MAX_ITERATIONS {
        let (v, squared) = (closest.w, closest.w.norm_squared());
        if squared < MIN_DISTANCE * MIN_DISTANCE {
            return Outcome::Overlapping(simplex);
        }
        let vertex = support(&-v);
        let progress = v.dot(&vertex.w);
        if progress > 0.0 && progress * progress > squared * max_distance * max_distance {
            return Outcome::Distant;
        }
        if squared - progress <= RELATIVE_TOLERANCE * squared {
            break;
        }
        simplex.push(vertex);
        let Some((next, support_set)) = closest_on(&simplex) else { return Outcome::Overlapping(simplex) };
        if next.w.norm_squared() >= squared {
            break;
        }
        (closest, simplex) = (next, support_set);
    }
    Outcome::Apart(closest)
}

/// The point of the simplex that is closest to the origin, and the sub-simplex that contains that point.
/// Returns `None` if a tetrahedron encloses the origin. The newest vertex comes last and is always part of
/// the result, so features without it are not tested.
fn closest_on(simplex: &[Vertex]) -> Option<(Vertex, Simplex)> {
    match *simplex {
        [a, new] => Some(on_segment(a, new)),
        [a, b, new] => Some(on_triangle(a, b, new)),
        [a, b, c, new] => {
            let faces = [(a, b, c), (b, c, a), (c, a, b)].into_iter();
            let facing_origin = faces.filter(|(p, q, opposite)| {
                let normal = (p.w - new.w).cross(&(q.w - new.w));
                normal.dot(&new.w) * normal.dot(&(opposite.w - new.w)) >= 0.0
            });
            facing_origin.map(|(p, q, _)| on_triangle(p, q, new)).reduce(nearer)
        }
        _ => unreachable!("a simplex has two to four vertices here"),
    }
}

fn nearer(a: (Vertex, Simplex), b: (Vertex, Simplex)) -> (Vertex, Simplex) {
    if b.0.w.norm_squared() < a.0.w.norm_squared() { b } else { a }
}

fn on_segment(a: Vertex, new: Vertex) -> (Vertex, Simplex) {
    let edge = a.w - new.w;
    let along = -new.w.dot(&edge);
    if along <= 0.0 {
        return (new, Simplex::from_iter([new]));
    }
    let t = (along / edge.norm_squared()).min(1.0);
    (Vertex { w: new.w + edge * t, on_b: new.on_b.lerp(&a.on_b, t) }, Simplex::from_iter([a, new]))
}

fn on_triangle(a: Vertex, b: Vertex, new: Vertex) -> (Vertex, Simplex) {
    match project_origin([&a, &b, &new]) {
        Some((inside, min_weight)) if min_weight > 0.0 => (inside, Simplex::from_iter([a, b, new])),
        _ => nearer(on_segment(a, new), on_segment(b, new)),
    }
}

/// The origin's projection onto a triangle's plane, and its minimum barycentric coordinate, which is negative
/// outside the triangle. Returns `None` for a degenerate triangle.
pub fn project_origin([a, b, c]: [&Vertex; 3]) -> Option<(Vertex, f64)> {
    let (ab, ac) = (b.w - a.w, c.w - a.w);
    let normal = ab.cross(&ac);
    let squared = normal.norm_squared();
    if squared <= 1e-24 * ab.norm_squared() * ac.norm_squared() {
        return None;
    }
    let (u, v) = (ac.cross(&a.w).dot(&normal) / squared, a.w.cross(&ab).dot(&normal) / squared);
    // Computing `w` from the normal keeps its direction accurate even when it is tiny relative to the
    // triangle.
    let w = normal * (normal.dot(&a.w) / squared);
    let on_b = a.on_b + (b.on_b - a.on_b) * u + (c.on_b - a.on_b) * v;
    Some((Vertex { w, on_b }, u.min(v).min(1.0 - u - v)))
}
