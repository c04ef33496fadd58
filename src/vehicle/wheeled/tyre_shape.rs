//! The shape with which a tyre meets the ground: cylinders with a crowned tread and rounded shoulders.
//!
//! A dual wheel has two cylinders side by side. A tyre that envelops bumps has two cams, one behind the other,
//! each with half of its stiffness: the tandem model of Schmeitz, "A semi-empirical three-dimensional model of the
//! pneumatic tyre rolling over arbitrarily uneven road surfaces" (2004), with circular cams.

use crate::math::{Mat3, Pose, Vec2, Vec3};
use crate::physics::collision::Proximity;
use crate::physics::geometry::{Convex, Shape};
use crate::vehicle::tyre::Tyre;

/// Radius of the tyre's shoulders, as a fraction of its width or of its radius, whichever is smaller.
const SHOULDER_RADIUS_RATIO: f64 = 0.25;
/// Transverse radius of the tread, as a multiple of the width. It lets the contact patch move sideways
/// smoothly with camber.
const CROWN_RADIUS_RATIO: f64 = 2.0;
/// Deflection at which the tyre bottoms on the rim, as a fraction of its radius.
pub const RIM_DEFLECTION_RATIO: f64 = 0.3;
/// The distance between the two cams, as a fraction of the contact patch's length.
const CAM_SPACING_RATIO: f64 = 0.8;

#[inline(always)]
fn shoulder_radius(tyre: &Tyre) -> f64 {
    SHOULDER_RADIUS_RATIO * if tyre.width < tyre.radius { tyre.width } else { tyre.radius }
}

pub fn shape(tyre: &Tyre) -> Shape {
    Shape::Convex(Convex::rounded_cylinder(tyre.radius, tyre.width, shoulder_radius(tyre)))
}

/// The pose in the hub's frame of a cylinder whose centre is at `position`.
pub fn pose_at(position: Vec3) -> Pose {
    Pose { position, rotation: Mat3::from_columns(&[Vec3::x(), Vec3::z(), -Vec3::y()]) }
}

/// Height of the hub above flat ground under a steady `load` in N, m.
pub fn loaded_radius(tyre: &Tyre, load: f64) -> f64 {
    tyre.radius - tyre.static_deflection(load).min(RIM_DEFLECTION_RATIO * tyre.radius)
}

/// The distance rolled per radian at low speed under a steady `load` in N, m.
pub fn rolling_radius(tyre: &Tyre, load: f64) -> f64 {
    tyre.effective_radius(load, 0.0).unwrap_or(loaded_radius(tyre, load))
}

/// The length of the contact patch at a vertical `deflection`, after Rill, "Road Vehicle Dynamics", m.
#[inline(always)]
pub fn contact_length(tyre: &Tyre, deflection: f64) -> f64 {
    2.0 * (tyre.radius * deflection).sqrt()
}

/// The y of each of a wheel's tyres in the hub's frame, m.
pub fn lateral_positions(tyre: &Tyre) -> Vec<f64> {
    tyre.dual_spacing.map_or(vec![0.0], |spacing| vec![spacing / 2.0, -spacing / 2.0])
}

/// The x and y of each of a wheel's cylinders in the hub's frame, m. `load` is each tyre's static load, N.
pub fn cam_positions(tyre: &Tyre, load: f64) -> Vec<Vec2> {
    let reach = CAM_SPACING_RATIO * contact_length(tyre, tyre.radius - loaded_radius(tyre, load)) / 2.0;
    let along = if tyre.enveloping { vec![reach, -reach] } else { vec![0.0] };
    lateral_positions(tyre).into_iter().flat_map(|y| along.iter().map(move |&x| Vec2::new(x, y))).collect()
}

/// Moves a contact from the cylinder at `centre` onto a crowned tread. A cylinder touches at one edge or the
/// other, so the contact point would jump between them as the camber changes sign. Also returns how far the point
/// then lies from the middle of the tread, along `axle`, m.
#[inline(always)]
pub fn crowned_contact(tyre: &Tyre, at: &Proximity, centre: &Vec3, axle: &Vec3) -> (Proximity, f64) {
    let (tilt, crown) = (at.normal.dot(axle), CROWN_RADIUS_RATIO * tyre.width);
    let axial_offset = (at.point - centre).dot(axle) + tilt * (at.separation + shoulder_radius(tyre));
    let (free, edge) = (-crown * tilt, axial_offset.abs());
    let crowned = if free.abs() > edge { edge.copysign(free) } else { free };
    let lift = tilt * (crowned - axial_offset) + crowned * crowned / (2.0 * crown);
    let sideways = (axle - at.normal * tilt) * (crowned - axial_offset);
    (Proximity { point: at.point + sideways, normal: at.normal, separation: at.separation + lift }, crowned)
}
