//! The convex hull of a set of points, with coplanar triangles merged into faces.

use arrayvec::ArrayVec;

use super::{Aabb, Plane};
use crate::math::{Vec3, perpendicular};

/// The corners of a support feature: a flat convex polygon, an edge or a single point.
pub type Face = ArrayVec<Vec3, 16>;

/// A flat polygonal face of a hull. Its normal points outwards.
#[derive(Debug)]
pub struct HullFace {
    pub plane: Plane,
    /// The corners in anticlockwise order, seen from outside.
    pub corners: Vec<Vec3>,
}

/// A convex polyhedron.
#[derive(Debug)]
pub struct Hull {
    vertices: Vec<Vec3>,
    pub faces: Vec<HullFace>,
    pub bounds: Aabb,
    /// The mean of the vertices.
    pub centre: Vec3,
}

impl Hull {
    /// Builds the convex hull of `points`. Returns `None` if they enclose no volume.
    pub fn new(points: &[Vec3]) -> Option<Self> {
        let bounds = Aabb::from_points(points);
        let tolerance = 1e-8 * bounds.size().max();
        let triangles = triangulate(points, tolerance)?;
        let mut used: Vec<usize> = triangles.iter().flatten().copied().collect();
        used.sort_unstable();
        used.dedup();
        let vertices: Vec<Vec3> = used.iter().map(|&index| points[index]).collect();

        let mut faces: Vec<HullFace> = Vec::new();
        for triangle in &triangles {
            let is_on_plane = |plane: &Plane, point: &Vec3| plane.signed_distance(point).abs() <= tolerance;
            if !faces
                .iter()
                .any(|face| triangle.iter().all(|&index| is_on_plane(&face.plane, &points[index])))
            {
                let plane = plane_of(points, triangle);
                let corners = vertices.iter().filter(|point| is_on_plane(&plane, point)).copied().collect();
                faces.push(HullFace { plane, corners: sort_anticlockwise(corners, &plane.normal) });
            }
        }
        Some(Self { centre: mean(&vertices), vertices, faces, bounds })
    }

    /// The farthest vertex along `direction`.
    #[inline]
    pub fn support(&self, direction: &Vec3) -> Vec3 {
        *max_by_score(&self.vertices, |vertex| vertex.dot(direction))
    }

    /// The face whose plane has the highest `score`.
    pub fn best_face(&self, score: impl Fn(&Plane) -> f64) -> &HullFace {
        max_by_score(&self.faces, |face| score(&face.plane))
    }

    /// The face whose normal is closest to `direction`. If it has more corners than a `Face` holds, they are
    /// subsampled.
    pub fn support_face(&self, direction: &Vec3) -> Face {
        let corners = &self.best_face(|plane| plane.normal.dot(direction)).corners;
        corners.iter().step_by(corners.len().div_ceil(Face::new().capacity())).copied().collect()
    }
}

/// The first item with the highest score. `items` must not be empty.
#[inline]
fn max_by_score<T>(items: &[T], score: impl Fn(&T) -> f64) -> &T {
    let mut best = (&items[0], f64::NEG_INFINITY);
    for item in items {
        let value = score(item);
        if value > best.1 {
            best = (item, value);
        }
    }
    best.0
}

fn mean(points: &[Vec3]) -> Vec3 {
    points.iter().sum::<Vec3>() / points.len() as f64
}

fn plane_of(points: &[Vec3], triangle: &[usize; 3]) -> Plane {
    let [a, b, c] = triangle.map(|index| points[index]);
    Plane::through(&a, (b - a).cross(&(c - a)).normalize())
}

fn sort_anticlockwise(mut corners: Vec<Vec3>, normal: &Vec3) -> Vec<Vec3> {
    let (centre, u) = (mean(&corners), perpendicular(normal));
    let angle =
        |corner: &Vec3| libm::atan2((corner - centre).dot(&normal.cross(&u)), (corner - centre).dot(&u));
    corners.sort_by(|a, b| angle(a).total_cmp(&angle(b)));
    corners
}

/// Returns the hull's triangles as indices into `points`, or `None` if the points are coplanar. It starts
/// from two triangles back to back, and repeatedly adds the point that lies farthest outside.
fn triangulate(points: &[Vec3], tolerance: f64) -> Option<Vec<[usize; 3]>> {
    let indices: Vec<usize> = (0..points.len()).collect();
    let farthest = |score: &dyn Fn(&Vec3) -> f64| {
        let index = *max_by_score(&indices, |&index| score(&points[index]));
        (score(&points[index]) > tolerance).then_some(index)
    };
    let first = points.first()?;
    let a = farthest(&|point| (point - first).norm())?;
    let b = farthest(&|point| (point - points[a]).norm())?;
    let edge = (points[b] - points[a]).normalize();
    let c = farthest(&|point| (point - points[a]).cross(&edge).norm())?;

    let mut triangles = vec![[a, b, c], [a, c, b]];
    for _ in points {
        let planes: Vec<Plane> = triangles.iter().map(|triangle| plane_of(points, triangle)).collect();
        let height =
            |point: &Vec3| planes.iter().map(|plane| plane.signed_distance(point)).fold(0.0, f64::max);
        let Some(apex) = farthest(&height) else { break };
        let (visible, hidden): (Vec<_>, Vec<_>) = triangles
            .iter()
            .zip(&planes)
            .partition(|(_, plane)| plane.signed_distance(&points[apex]) > tolerance);
        let edges: Vec<[usize; 2]> =
            visible.iter().flat_map(|&(&[a, b, c], _)| [[a, b], [b, c], [c, a]]).collect();
        let horizon = edges.iter().filter(|&&[from, to]| !edges.contains(&[to, from]));
        triangles = hidden
            .iter()
            .map(|&(&kept, _)| kept)
            .chain(horizon.map(|&[from, to]| [from, to, apex]))
            .collect();
    }
    (triangles.len() >= 4).then_some(triangles)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::testing::random_vector;

    #[test]
    fn the_hull_of_a_lattice_has_six_faces() {
        let lattice: Vec<_> =
            (0..27).map(|i| Vec3::new((i % 3) as f64, (i / 3 % 3) as f64, (i / 9) as f64)).collect();
        assert_eq!(Hull::new(&lattice).unwrap().faces.len(), 6);
        assert!(Hull::new(&lattice[..9]).is_none(), "a flat set has no hull");
    }

    #[test]
    fn a_hull_contains_all_its_points_and_satisfies_eulers_formula() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..20 {
            let points: Vec<_> = (0..60).map(|_| random_vector(&mut rng, 1.0)).collect();
            let hull = Hull::new(&points).unwrap();
            assert!(
                hull.faces
                    .iter()
                    .all(|face| points.iter().all(|point| face.plane.signed_distance(point) < 1e-9))
            );
            let edges = hull.faces.iter().map(|face| face.corners.len()).sum::<usize>() / 2;
            assert_eq!(hull.vertices.len() + hull.faces.len(), edges + 2);
        }
    }
}
