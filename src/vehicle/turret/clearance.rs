//! The least elevation at which a gun clears the hull, for each bearing of its turret. It is found from the
//! shapes when the vehicle is built.

use std::f64::consts::{FRAC_PI_2, TAU};

use crate::math::{Pose, Vec3, from_roll_pitch_yaw, lerp};
use crate::physics::collision::{Collider, Proximities, Response, find_convex_contacts};
use crate::physics::geometry::Aabb;

/// The number of bearings at which the limit is found.
const BEARINGS: usize = 120;
/// The gap kept between the gun and the hull, as a fraction of the gun's size.
const GAP: f64 = 0.005;
/// The step of the search for the limit, rad.
const ELEVATION_STEP: f64 = 0.02;
/// The number of bearings ahead for which a traversing gun starts to rise.
const LOOK_AHEAD: i32 = 6;
/// The limit at a bearing where no elevation clears the hull, rad.
const BLOCKED: f64 = 100.0;

/// The shapes of a gun and its hull as built, and the points that the gun turns about. All are in the vehicle's
/// frame.
pub struct GunGeometry {
    pub hull: Vec<Collider>,
    pub gun: Vec<Collider>,
    /// A point on the turret's axis, and one on the gun's.
    pub pivots: [Vec3; 2],
}

/// The least elevation at each of `BEARINGS` equally spaced bearings, rad.
#[derive(Clone)]
pub struct HullClearance(Vec<f64>);

impl GunGeometry {
    /// Whether a shape of the gun is within the gap of a shape of the hull.
    fn fouls(&self, gun: &Collider, hull: &Collider, traverse: f64, elevation: f64) -> bool {
        let turn = |pivot: Vec3, angles: [f64; 3]| {
            Pose::new(pivot, &from_roll_pitch_yaw(angles)).compose(&Pose::at(-pivot))
        };
        let pose = turn(self.pivots[0], [0.0, 0.0, traverse])
            .compose(&turn(self.pivots[1], [0.0, -elevation, 0.0]))
            .compose(&gun.pose);
        let (gap, hull_bounds) =
            (GAP * gun.shape.bounds(&Pose::IDENTITY).size().max(), hull.shape.bounds(&hull.pose));
        let is_near = |bounds: &Aabb| bounds.transformed(&pose).grown(gap).overlaps(&hull_bounds);
        let (mut found, mut fouls) = (Proximities::new(), false);
        gun.shape.for_each_piece(is_near, |piece, offset| {
            if !fouls {
                find_convex_contacts(
                    piece,
                    &pose.compose(offset),
                    &Vec3::zeros(),
                    gap,
                    Response::Reported,
                    hull,
                    &mut found,
                );
                fouls = !found.is_empty();
            }
        });
        fouls
    }
}

impl HullClearance {
    /// The array is the gun's least and greatest elevation.
    pub fn new(geometry: &GunGeometry, [min, max]: [f64; 2]) -> Self {
        // Shapes that overlap as built, such as a breech inside the hull, are meant to.
        let pairs = geometry.gun.iter().flat_map(|gun| geometry.hull.iter().map(move |hull| (gun, hull)));
        let pairs: Vec<_> = pairs.filter(|(gun, hull)| !geometry.fouls(gun, hull, 0.0, 0.0)).collect();
        let spacing = TAU / BEARINGS as f64;
        let limit = |bearing: usize| {
            let is_clear = |elevation: f64| {
                !pairs
                    .iter()
                    .any(|(gun, hull)| geometry.fouls(gun, hull, bearing as f64 * spacing, elevation))
            };
            let steps = |from: f64, direction: f64| {
                std::iter::successors(Some(from), move |angle| Some(angle + direction * ELEVATION_STEP))
            };
            let Some(clear) =
                steps(0.0, 1.0).take_while(|&angle| angle <= max).find(|&angle| is_clear(angle))
            else {
                return BLOCKED;
            };
            let lower = steps(clear, -1.0).take_while(|&angle| angle > min - ELEVATION_STEP);
            let Some(mut fouling) = lower.into_iter().find(|&angle| !is_clear(angle)) else { return min };
            let mut clear = fouling + ELEVATION_STEP;
            for _ in 0..4 {
                let middle = (clear + fouling) / 2.0;
                *(if is_clear(middle) { &mut clear } else { &mut fouling }) = middle;
            }
            clear.max(min)
        };
        let limits: Vec<f64> = (0..BEARINGS).map(limit).collect();
        // A limit also holds for the next bearing on each side, since the hull between them was not sampled.
        let widened = |bearing: usize| {
            [BEARINGS - 1, 0, 1]
                .map(|offset| limits[(bearing + offset) % BEARINGS])
                .into_iter()
                .fold(min, f64::max)
        };
        let mut limits: Vec<f64> = (0..BEARINGS).map(widened).collect();
        // The gun is clear as it is built.
        limits[0] = limits[0].min(0.0);
        Self(limits)
    }

    /// The least elevation that will let the turret go on from `traverse`, in the sense of `direction`, rad.
    pub fn ahead(&self, traverse: f64, direction: f64) -> f64 {
        let reach = if direction == 0.0 { 0 } else { LOOK_AHEAD };
        let limits = (0..=reach)
            .map(|step| self.at(traverse + (TAU / BEARINGS as f64 * f64::from(step)).copysign(direction)));
        limits.take_while(|&limit| limit < FRAC_PI_2).fold(f64::NEG_INFINITY, f64::max)
    }

    /// The least elevation at a `traverse` of any number of turns, rad.
    pub fn at(&self, traverse: f64) -> f64 {
        let place = (traverse / TAU).rem_euclid(1.0) * BEARINGS as f64;
        lerp(self.0[place as usize % BEARINGS], self.0[(place as usize + 1) % BEARINGS], place.fract())
    }
}
