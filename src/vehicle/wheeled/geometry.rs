//! Suspension kinematics: how a wheel translates and rotates with its travel, and where its steering axis is.
//!
//! The vehicle file gives the quantities that a kinematics rig measures, rather than link positions. Travel
//! is positive in bump.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{Check, Range, Validate};
use crate::math::{Quat, Vec3, from_roll_pitch_yaw};
use crate::physics::dynamics::{Axis, Joint};

/// Valid range of camber, toe, caster and kingpin inclination, rad.
const ALIGNMENT_RANGE: Range = Range(-0.5, 0.5);
/// Valid range of the change of an angle with travel, rad/m.
const ANGLE_GRADIENT_RANGE: Range = Range(-5.0, 5.0);
/// Maximum lateral or longitudinal wheel displacement per unit of travel. No real linkage exceeds it.
const MAX_PATH_SLOPE: f64 = 1.0;

/// The `[axle.geometry]` table.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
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

/// The linearised motion of a hub or beam per metre of bump travel, in the carrier's axes.
#[derive(Clone, Copy, Default)]
pub struct TravelPath {
    /// Displacement along x and y of a point at hub height, m/m.
    pub translation: Vec3,
    /// Rotation vector, rad/m.
    pub rotation: Vec3,
}

impl TravelPath {
    /// Sets the targets of the joint's other axes to follow its z axis, which is now at `travel`. The
    /// steering's rotation and offset are added to them.
    #[inline]
    pub fn update_targets(&self, travel: f64, steer_rotation: &Quat, steer_offset: &Vec3, joint: &mut Joint) {
        let travel_rotation =
            Quat::new_normalize(nalgebra::Quaternion::from_parts(1.0, self.rotation * (travel / 2.0)));
        joint.set_rest_rotation(&(travel_rotation * steer_rotation));
        joint.dof_mut(Axis::X).target = self.translation.x * travel + steer_offset.x;
        joint.dof_mut(Axis::Y).target = self.translation.y * travel + steer_offset.y;
    }

    /// The path as a joint's `slopes`, or `None` if the motion is purely vertical.
    pub fn slopes(&self) -> Option<[f64; 6]> {
        let slopes =
            [self.translation.x, self.translation.y, 0.0, self.rotation.x, self.rotation.y, self.rotation.z];
        (slopes != [0.0; 6]).then_some(slopes)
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
            "the roll centre must be lower than half the track",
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

    /// The full path of an independently sprung wheel. In front view, the contact patch moves at right angles
    /// to the line from it to the roll centre.
    pub fn path(&self, load_shares: &LoadShares, radius: f64, side: f64, track: f64) -> TravelPath {
        let (mut path, roll) = (self.side_view_path(load_shares, radius), -side * self.camber_change);
        path.translation.y = side * self.roll_centre / (track / 2.0) - radius * roll;
        (path.rotation.x, path.rotation.z) = (roll, -side * self.toe_change);
        path
    }

    /// The hub's rotation for static camber and toe. `side` is 1 on the left and -1 on the right.
    pub fn alignment(&self, side: f64) -> Quat {
        from_roll_pitch_yaw([-side * self.camber, 0.0, -side * self.toe])
    }

    /// Returns the point where the steering axis meets the ground, relative to the hub, and the axis' upward
    /// unit vector.
    pub fn steering_axis(&self, radius: f64, side: f64) -> (Vec3, Vec3) {
        let (back, inwards) = (libm::tan(self.caster), libm::tan(self.kingpin));
        (
            Vec3::new(self.trail.unwrap_or(radius * back), -side * self.scrub_radius, -radius),
            Vec3::new(-back, -side * inwards, 1.0).normalize(),
        )
    }
}
