//! Box-box contact by the separating-axis test (Gottschalk, Lin and Manocha, "OBBTree", 1996).
//!
//! The best of the fifteen axes gives a lower bound on the distance, and any pair of points gives an upper
//! bound. Where the two bounds differ, as between two corners, the pair is left to GJK.

use arrayvec::ArrayVec;

use crate::math::{Pose, Vec3};
use crate::physics::collision::Proximity;
use crate::physics::collision::speculative_margin::SpeculativeMargin;

/// Another axis must beat a face axis by this much, so that noise does not switch between them, m.
const TOLERANCE: f64 = 1e-5;

/// The result of the test. Contacts are between the cores, in the frame of B.
#[expect(clippy::large_enum_variant, reason = "it is only ever returned")]
pub enum Outcome {
    /// The boxes are beyond the speculative margin.
    Distant,
    /// A face contact, given as the corners of the overlap of the two faces.
    Faces(ArrayVec<Proximity, 8>),
    /// A contact between two crossing edges.
    Edges(Proximity),
    /// The test found no exact answer, and the caller must use a general method.
    Undecided,
}

/// Tests two cores with the half sizes `a` and `b`. `pose` is that of A in B's frame, and `margins` is the
/// sum of the two collision margins.
#[inline]
pub fn collide(a: &Vec3, pose: &Pose, b: &Vec3, margins: f64, speculative: &SpeculativeMargin) -> Outcome {
    let (inverse, abs_rotation) = (pose.inverse(), pose.rotation.abs());
    let (axis_b, gap_b) = (pose.position.abs() - b - abs_rotation * a).argmax();
    let (axis_a, gap_a) = (inverse.position.abs() - a - abs_rotation.tr_mul(b)).argmax();
    let a_is_reference = gap_a > gap_b + TOLERANCE;
    let (gap, normal) = if a_is_reference {
        (gap_a, pose.axis(axis_a) * -inverse.position[axis_a].signum())
    } else {
        (gap_b, Vec3::ith(axis_b, pose.position[axis_b].signum()))
    };
    if gap - margins > speculative.along(&normal) {
        return Outcome::Distant;
    }

    let mut corners = if a_is_reference {
        clip_incident_face(b, &inverse, a, axis_a)
    } else {
        clip_incident_face(a, pose, b, axis_b)
    };
    if a_is_reference {
        corners
            .iter_mut()
            .for_each(|contact| *contact = Proximity { normal, ..contact.flipped().transformed(pose) });
    }
    let deepest = corners.iter().map(|contact| contact.separation).fold(f64::INFINITY, f64::min);
    if gap > 0.0 && deepest <= gap + TOLERANCE {
        return Outcome::Faces(corners);
    }
    match best_edge_axis(a, pose, b) {
        Some((edges, _)) if edges.separation - margins > speculative.along(&edges.normal) => Outcome::Distant,
        Some((edges, true)) if edges.separation > gap + TOLERANCE => Outcome::Edges(edges),
        Some((edges, false)) if edges.separation > gap + TOLERANCE => Outcome::Undecided,
        _ if deepest <= gap + TOLERANCE => Outcome::Faces(corners),
        _ => Outcome::Undecided,
    }
}

/// Clips the incident face of A to the outline of B's reference face along `axis`, and returns the corners.
#[inline]
fn clip_incident_face(a: &Vec3, pose: &Pose, b: &Vec3, axis: usize) -> ArrayVec<Proximity, 8> {
    let sign = pose.position[axis].signum();
    let facing = pose.rotation.row(axis).transpose() * sign;
    let face = facing.iamax();
    let centre = pose.position - pose.axis(face) * a[face].copysign(facing[face]);
    let [u, v] = [1, 2].map(|next| pose.axis((face + next) % 3) * a[(face + next) % 3]);
    let mut polygon =
        ArrayVec::<Vec3, 8>::from_iter([centre + u + v, centre - u + v, centre - u - v, centre + u - v]);
    for side in [(axis + 1) % 3, (axis + 2) % 3] {
        for side_sign in [1.0, -1.0] {
            let beyond = |point: &Vec3| side_sign * point[side] - b[side];
            // The tolerance stops rounding errors from clipping equal faces that lie flush.
            if polygon.iter().any(|point| beyond(point) > TOLERANCE) {
                polygon = crate::physics::collision::clip::clip_polygon(&polygon, beyond);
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

/// The edge-edge axis of greatest separation, and whether the closest points lie within both edges. Returns
/// `None` if no pair of edges gives an axis.
fn best_edge_axis(a: &Vec3, pose: &Pose, b: &Vec3) -> Option<(Proximity, bool)> {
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
