//! Spreads a contact over the overlap of two faces, by Sutherland-Hodgman clipping.

use arrayvec::ArrayVec;

use super::manifold::ContactPolygon;
use crate::math::Vec3;
use crate::physics::geometry::Plane;

type Polygon = ArrayVec<Vec3, 32>;

/// A face seen more nearly edge-on than this cosine is no base for depths.
const MIN_ALIGNMENT: f64 = 0.3;
const PARALLEL: f64 = 0.999;

/// Adds the corners of the overlap, seen along `normal` (from B to A), that are within `reach`.
pub fn overlap(a: &[Vec3], b: &[Vec3], normal: &Vec3, reach: f64, patch: &mut ContactPolygon) {
    let (plane_a, plane_b) = (plane_of(a, normal), plane_of(b, normal));
    let alignment = |plane: Option<Plane>| plane.map_or(0.0, |plane| plane.normal.dot(normal).abs());
    let a_is_base = alignment(plane_a) > alignment(plane_b) + 1e-3;
    let (base, other) = if a_is_base { (a, b) } else { (b, a) };
    let mut polygon: Polygon = other.iter().copied().collect();

    let plane = if let Some(plane) = if a_is_base { plane_a } else { plane_b } {
        let outwards = normal * plane.normal.dot(normal).signum();
        for (corner, next) in base.iter().zip(base.iter().cycle().skip(1)) {
            polygon = clip(&polygon, &Plane::through(corner, (next - corner).cross(&outwards)));
        }
        plane
    } else if let (&[a0, a1], &[b0, b1]) = (a, b)
        && (a1 - a0).normalize().dot(&(b1 - b0).normalize()).abs() > PARALLEL
    {
        polygon = clip(&clip(&polygon, &Plane::through(&b0, b0 - b1)), &Plane::through(&b1, b1 - b0));
        Plane::through(&b0, *normal)
    } else {
        return;
    };

    for point in polygon {
        let above_base = plane.height_of(&point) / plane.normal.dot(normal);
        let (on_b, separation) =
            if a_is_base { (point, -above_base) } else { (point - normal * above_base, above_base) };
        if separation <= reach {
            patch.add(on_b, separation);
        }
    }
}

fn plane_of(face: &[Vec3], view: &Vec3) -> Option<Plane> {
    let (first, rest) = face.split_first()?;
    let area: Vec3 = rest.windows(2).map(|pair| (pair[0] - first).cross(&(pair[1] - first))).sum();
    let normal = area.try_normalize(0.0).filter(|normal| normal.dot(view).abs() >= MIN_ALIGNMENT)?;
    Some(Plane::through(first, normal))
}

fn clip(polygon: &[Vec3], plane: &Plane) -> Polygon {
    below(polygon, |point| plane.height_of(point))
}

/// The part of a polygon, segment or point whose height is not positive.
#[inline]
pub fn below<const MOST: usize>(polygon: &[Vec3], height_of: impl Fn(&Vec3) -> f64) -> ArrayVec<Vec3, MOST> {
    let mut kept = ArrayVec::new();
    let Some(mut previous) = polygon.last() else { return kept };
    let mut before = height_of(previous);
    for (index, point) in polygon.iter().enumerate() {
        let height = height_of(point);
        // A segment has one edge, not two.
        if (before > 0.0) != (height > 0.0) && (index > 0 || polygon.len() > 2) {
            kept.try_push(previous.lerp(point, before / (before - height))).ok();
        }
        if height <= 0.0 {
            kept.try_push(*point).ok();
        }
        (previous, before) = (point, height);
    }
    kept
}
