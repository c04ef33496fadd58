//! Wheel alignment, and suspension kinematics given as slopes: how a wheel translates and rotates with its
//! travel, and where its steering axis is. Travel is positive in bump.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{Check, Range, Validate};
use crate::math::{Quat, Vec3, from_roll_pitch_yaw};
use crate::physics::dynamics::CornerPose;

/// Valid range of camber, toe, caster and kingpin inclination, rad.
const ALIGNMENT_RANGE: Range = Range(-0.5, 0.5);
/// Valid range of the change of an angle with travel, rad/m.
const ANGLE_GRADIENT_RANGE: Range = Range(-5.0, 5.0);
/// Maximum lateral or longitudinal wheel displacement per unit of travel. No real linkage exceeds it.
const MAX_PATH_SLOPE: f64 = 1.0;

/// The `[axle.geometry]` table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct GeometrySpec {
    /// Static camber, positive with the top of the wheel outwards.
    #[schemars(extend("x-unit" = "rad"))]
    camber: f64,
    /// Static toe of each wheel, positive for toe-in.
    #[schemars(extend("x-unit" = "rad"))]
    toe: f64,
    /// Caster angle, positive with the top of the steering axis rearwards.
    #[schemars(extend("x-unit" = "rad"))]
    caster: f64,
    /// Kingpin inclination, positive with the top of the steering axis inwards.
    #[schemars(extend("x-unit" = "rad"))]
    kingpin: f64,
    /// Change of camber per unit of bump travel. Not for a solid axle.
    #[schemars(extend("x-unit" = "rad/m"))]
    pub camber_change: f64,
    /// Change of toe per unit of bump travel (bump steer). Not for a solid axle.
    #[schemars(extend("x-unit" = "rad/m"))]
    pub toe_change: f64,
    /// Change of caster per unit of bump travel.
    #[schemars(extend("x-unit" = "rad/m", "x-default" = "derived from `anti_dive` and `anti_squat` if both are given, else 0"))]
    caster_change: Option<f64>,
    /// Mechanical trail: how far ahead of the contact centre the steering axis meets the ground.
    #[schemars(extend("x-unit" = "m", "x-default" = "derived from the caster angle"))]
    trail: Option<f64>,
    /// How far inboard of the contact centre the steering axis meets the ground.
    #[schemars(extend("x-unit" = "m"))]
    scrub_radius: f64,
    /// Height of the roll centre above the ground.
    #[schemars(extend("x-unit" = "m"))]
    pub roll_centre: f64,
    /// Fraction of the load transfer under braking that the links carry instead of the springs.
    anti_dive: Option<f64>,
    /// Fraction of the load transfer under acceleration that the links carry instead of the springs.
    anti_squat: Option<f64>,
}

impl Validate for GeometrySpec {
    fn validate(&self, check: &mut Check) {
        check.all_within(
            &[("camber", self.camber), ("toe", self.toe), ("caster", self.caster), ("kingpin", self.kingpin)],
            ALIGNMENT_RANGE,
        );
        check.all_within(
            &[("camber_change", self.camber_change), ("toe_change", self.toe_change)],
            ANGLE_GRADIENT_RANGE,
        );
        check.within_if_given("caster_change", self.caster_change, ANGLE_GRADIENT_RANGE);
        check.all_within(
            &[("trail", self.trail.unwrap_or(0.0)), ("scrub_radius", self.scrub_radius)],
            Range(-1.0, 1.0),
        );
        check.within("roll_centre", self.roll_centre, Range(-1.0, 3.0));
        check.within_if_given("anti_dive", self.anti_dive, Range(-1.0, 2.0));
        check.within_if_given("anti_squat", self.anti_squat, Range(-1.0, 2.0));
        let is_overconstrained =
            self.anti_dive.is_some() && self.anti_squat.is_some() && self.caster_change.is_some();
        check.require(
            "caster_change",
            !is_overconstrained,
            "`anti_dive` and `anti_squat` together determine `caster_change`, so give at most two of the three",
        );
    }
}

/// An axle's shares of the vehicle's longitudinal forces and load transfer. They convert anti-dive and
/// anti-squat into slopes of the wheel's path.
#[derive(Clone, Copy)]
pub struct LoadShares {
    /// Load that the axle gains per unit of total braking force. It is negative for a rear axle.
    pub load_transfer: f64,
    /// The axle's fraction of the total brake torque.
    pub braking: f64,
    /// The axle's fraction of the total drive torque.
    pub driving: f64,
}

/// The linearised motion of a hub or beam per metre of bump travel, in the chassis' axes.
#[derive(Clone, Copy, Default)]
pub struct TravelPath {
    /// Displacement along x and y of a point at hub height, m/m.
    pub translation: Vec3,
    /// Rotation vector, rad/m.
    pub rotation: Vec3,
}

impl TravelPath {
    pub fn pose(&self, travel: f64) -> CornerPose {
        CornerPose {
            position: (self.translation + Vec3::z()) * travel,
            rotation: Quat::new_normalize(nalgebra::Quaternion::from_parts(
                1.0,
                self.rotation * (travel / 2.0),
            )),
            spring: travel,
            damper: travel,
        }
    }
}

impl GeometrySpec {
    /// Checks the rules that depend on the axle's track, its type and its shares of braking and drive.
    pub fn validate_on_axle(&self, load_shares: &LoadShares, track: f64, is_solid: bool, check: &mut Check) {
        for (key, anti, share, system) in [
            ("anti_dive", self.anti_dive, load_shares.braking, "brakes"),
            ("anti_squat", self.anti_squat, load_shares.driving, "drive"),
        ] {
            let Some(anti) = anti else { continue };
            check.require(key, share > 0.0, format!("`{key}` has no effect on an axle with no {system}"));
            check.require(
                key,
                (anti * load_shares.load_transfer).abs() <= MAX_PATH_SLOPE * share,
                format!("`{key}` is too large for this axle's share of the {system}"),
            );
        }
        check.require(
            "roll_centre",
            is_solid || self.roll_centre.abs() <= MAX_PATH_SLOPE * track / 2.0,
            "the roll centre must be lower than half the track, and a single wheel has none",
        );
        for (key, change) in [("camber_change", self.camber_change), ("toe_change", self.toe_change)] {
            check.require(
                key,
                change == 0.0 || !is_solid,
                format!("a solid axle (one with a `beam`) cannot have a `{key}`"),
            );
        }
    }

    /// The path in side view, from anti-dive, anti-squat and caster change.
    ///
    /// Braking force acts at the ground, because the brake's torque reacts on the upright, whereas drive
    /// force acts at the hub. A difference between the path's slopes at those two heights is a change of
    /// caster.
    pub fn side_view_path(&self, load_shares: &LoadShares, radius: f64) -> TravelPath {
        let ground_slope = self.anti_dive.map(|anti| anti * load_shares.load_transfer / load_shares.braking);
        let hub_slope = self.anti_squat.map(|anti| anti * load_shares.load_transfer / load_shares.driving);
        let pitch = hub_slope
            .zip(ground_slope)
            .map_or(-self.caster_change.unwrap_or(0.0), |(hub, ground)| (hub - ground) / radius);
        let hub_slope = hub_slope.or(ground_slope.map(|ground| ground + radius * pitch)).unwrap_or(0.0);
        TravelPath { translation: Vec3::x() * hub_slope, rotation: Vec3::y() * pitch }
    }

    /// The full path of an independently sprung left wheel. In front view, the contact patch moves at right
    /// angles to the line from it to the roll centre.
    pub fn path(&self, load_shares: &LoadShares, radius: f64, track: f64) -> TravelPath {
        let (mut path, roll) = (self.side_view_path(load_shares, radius), -self.camber_change);
        let scrub = if track > 0.0 { self.roll_centre / (track / 2.0) } else { 0.0 };
        path.translation.y = scrub - radius * roll;
        (path.rotation.x, path.rotation.z) = (roll, -self.toe_change);
        path
    }

    /// The left hub's rotation for static camber and toe.
    pub fn alignment(&self) -> Quat {
        from_roll_pitch_yaw([-self.camber, 0.0, -self.toe])
    }

    /// Whether any key other than the static camber and toe is set.
    pub fn is_more_than_alignment(&self) -> bool {
        *self != Self { camber: self.camber, toe: self.toe, ..Self::default() }
    }

    /// Whether any key is set that describes the wheel's path over its travel.
    pub fn has_slopes(&self) -> bool {
        let antis = [self.caster_change, self.anti_dive, self.anti_squat];
        [self.camber_change, self.toe_change, self.roll_centre] != [0.0; 3] || antis != [None; 3]
    }

    /// The displacement and the rotation of a left hub that is steered about its kingpin to a heading of `angle`.
    pub fn steered(&self, radius: f64, angle: f64) -> (Vec3, Quat) {
        let (back, inwards) = (libm::tan(self.caster), libm::tan(self.kingpin));
        let pivot = Vec3::new(self.trail.unwrap_or(radius * back), -self.scrub_radius, -radius);
        let axis = Vec3::new(-back, -inwards, 1.0).normalize();
        // An inclined axis must turn slightly further to give the same heading.
        let (sin, cos) = libm::sincos(angle / (2.0 * axis.z));
        let rotation = Quat::new_unchecked(nalgebra::Quaternion::from_parts(cos, axis * sin));
        (pivot - rotation * pivot, rotation)
    }
}
