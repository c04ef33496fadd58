//! Two boxes, by the separating-axis test (Gottschalk, Lin and Manocha, "OBBTree", 1996).
//!
//! The best of the fifteen axes bounds the distance from below, and any pair of points from above.
//! Where the two do not meet, as between two corners, the pair is left to GJK.

use arrayvec::ArrayVec;

use crate::math::{Pose, Vec3};
use crate::physics::collision::Proximity;
use crate::physics::collision::reach::Reach;

/// A face is preferred to a better axis by this much, so that noise does not switch between them, m.
const TOLERANCE: f64 = 1e-5;

/// Between the cores, in the frame of B.
#[expect(clippy::large_enum_variant, reason = "it is only ever returned")]
pub enum Outcome {
    Distant,
    /// The corners of the overlap of two faces.
    Faces(ArrayVec<Proximity, 8>),
    Edges(Proximity),
    Undecided,
}

/// `margins` is the sum of the two, and `pose` is that of A.
#[inline]
pub fn collide(a: &Vec3, pose: &Pose, b: &Vec3, margins: f64, reach: &Reach) -> Outcome {
    let (inverse, spread) = (pose.inverse(), pose.rotation.abs());
    let (axis_b, gap_b) = (pose.position.abs() - b - spread * a).argmax();
    let (axis_a, gap_a) = (inverse.position.abs() - a - spread.tr_mul(b)).argmax();
    let is_on_a = gap_a > gap_b + TOLERANCE;
    let (gap, normal) = if is_on_a {
        (gap_a, pose.axis(axis_a) * -inverse.position[axis_a].signum())
    } else {
        (gap_b, Vec3::ith(axis_b, pose.position[axis_b].signum()))
    };
    if gap - margins > reach.along(&normal) {
        return Outcome::Distant;
    }

    let mut corners = if is_on_a { over_face(b, &inverse, a, axis_a) } else { over_face(a, pose, b, axis_b) };
    if is_on_a {
        corners.iter_mut().for_each(|at| *at = Proximity { normal, ..at.flipped().transformed(pose) });
    }
    let deepest = corners.iter().map(|at| at.separation).fold(f64::INFINITY, f64::min);
    if gap > 0.0 && deepest <= gap + TOLERANCE {
        return Outcome::Faces(corners);
    }
    match across_edges(a, pose, b) {
        Some((edges, _)) if edges.separation - margins > reach.along(&edges.normal) => Outcome::Distant,
        Some((edges, true)) if edges.separation > gap + TOLERANCE => Outcome::Edges(edges),
        Some((edges, false)) if edges.separation > gap + TOLERANCE => Outcome::Undecided,
        _ if deepest <= gap + TOLERANCE => Outcome::Faces(corners),
        _ => Outcome::Undecided,
    }
}

/// The nearest face of A, clipped to the outline of the face of B along `axis`.
#[inline]
fn over_face(a: &Vec3, pose: &Pose, b: &Vec3, axis: usize) -> ArrayVec<Proximity, 8> {
    let sign = pose.position[axis].signum();
    let facing = pose.rotation.row(axis).transpose() * sign;
    let face = facing.iamax();
    let centre = pose.position - pose.axis(face) * a[face].copysign(facing[face]);
    let [u, v] = [1, 2].map(|next| pose.axis((face + next) % 3) * a[(face + next) % 3]);
    let mut polygon =
        ArrayVec::<Vec3, 8>::from_iter([centre + u + v, centre - u + v, centre - u - v, centre + u - v]);
    for side in [(axis + 1) % 3, (axis + 2) % 3] {
        for way in [1.0, -1.0] {
            let beyond = |point: &Vec3| way * point[side] - b[side];
            // Faces of one size, lying flush, must not be cut by rounding errors.
            if polygon.iter().any(|point| beyond(point) > TOLERANCE) {
                polygon = crate::physics::collision::clip::below(&polygon, beyond);
            }
        }
    }
    let normal = Vec3::ith(axis, sign);
    let on_face = |point: &Vec3| {
        let separation = sign * point[axis] - b[axis];
        Proximity { point: point - normal * separation, normal, separation }
    };
    polygon.iter().map(on_face).collect()
}

/// The best axis across an edge of each, and whether those two edges cross within their lengths.
fn across_edges(a: &Vec3, pose: &Pose, b: &Vec3) -> Option<(Proximity, bool)> {
    let axes = (0..9).filter_map(|index| {
        let (i, j) = (index / 3, index % 3);
        let normal = pose.axis(i).cross(&Vec3::ith(j, 1.0)).try_normalize(1e-6)?;
        let normal = normal * normal.dot(&pose.position).signum();
        let gap = normal.dot(&pose.position) - normal.abs().dot(b) - pose.local_vector(&normal).abs().dot(a);
        Some((gap, normal, i, j))
    });
    let (separation, normal, i, j) = axes.max_by(|x, y| x.0.total_cmp(&y.0))?;
    let (mut on_a, mut on_b) =
        (a.zip_map(&pose.local_vector(&-normal), f64::copysign), b.zip_map(&normal, f64::copysign));
    (on_a[i], on_b[j]) = (0.0, 0.0);
    let (offset, along_a) = (pose.point(&on_a) - on_b, pose.axis(i));
    let cos = along_a[j];
    let s = (cos * offset[j] - offset.dot(&along_a)) / (1.0 - cos * cos);
    on_b[j] = offset[j] + s * cos;
    Some((Proximity { point: on_b, normal, separation }, s.abs() <= a[i] && on_b[j].abs() <= b[j]))
}
