//! A suspension's kinematics: how a wheel moves and turns as it travels, and the axis that it steers about.
//!
//! The file gives what a kinematics rig measures, not the links. Travel is positive in bump.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{Check, Range, Validate};
use crate::math::{Quat, Vec3, from_roll_pitch_yaw};
use crate::physics::dynamics::{Axis, Joint};

/// In radians.
const ALIGNMENT: Range = Range(-0.5, 0.5);
/// In rad/m.
const CHANGE: Range = Range(-5.0, 5.0);
/// No link lets a wheel move further sideways or along than this, for each metre of travel.
const STEEPEST: f64 = 1.0;

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct GeometrySpec {
    /// Positive with the top outwards.
    #[schemars(extend("x-unit" = "rad"))]
    camber: f64,
    /// Positive with the front inwards.
    #[schemars(extend("x-unit" = "rad"))]
    toe: f64,
    /// The steering axis leans back by this.
    #[schemars(extend("x-unit" = "rad"))]
    caster: f64,
    /// The steering axis leans inwards by this.
    #[schemars(extend("x-unit" = "rad"))]
    kingpin: f64,
    /// In bump. A beam has none.
    #[schemars(extend("x-unit" = "rad/m"))]
    pub camber_change: f64,
    /// The same.
    #[schemars(extend("x-unit" = "rad/m"))]
    pub toe_change: f64,
    /// In bump.
    #[schemars(extend("x-unit" = "rad/m", "x-default" = "0, or what `anti_dive` and `anti_squat` together give"))]
    caster_change: Option<f64>,
    /// How far ahead of the tyre's middle the steering axis meets the ground.
    #[schemars(extend("x-unit" = "m", "x-default" = "what the caster gives"))]
    trail: Option<f64>,
    /// How far inboard it meets it.
    #[schemars(extend("x-unit" = "m"))]
    scrub_radius: f64,
    /// Its height.
    #[schemars(extend("x-unit" = "m"))]
    pub roll_centre: f64,
    /// The share of the load transfer in braking that the links carry, and the springs do not.
    anti_dive: Option<f64>,
    /// The same when driving.
    anti_squat: Option<f64>,
}

impl Validate for GeometrySpec {
    fn validate(&self, check: &mut Check) {
        check.all_within(
            &[("camber", self.camber), ("toe", self.toe), ("caster", self.caster), ("kingpin", self.kingpin)],
            ALIGNMENT,
        );
        check.all_within(&[("camber_change", self.camber_change), ("toe_change", self.toe_change)], CHANGE);
        check.if_given("caster_change", self.caster_change, CHANGE);
        check.all_within(
            &[("trail", self.trail.unwrap_or(0.0)), ("scrub_radius", self.scrub_radius)],
            Range(-1.0, 1.0),
        );
        check.within("roll_centre", self.roll_centre, Range(-1.0, 3.0));
        check.if_given("anti_dive", self.anti_dive, Range(-1.0, 2.0));
        check.if_given("anti_squat", self.anti_squat, Range(-1.0, 2.0));
        let is_overgiven =
            self.anti_dive.is_some() && self.anti_squat.is_some() && self.caster_change.is_some();
        check.require(
            "caster_change",
            !is_overgiven,
            "`anti_dive` and `anti_squat` together fix the `caster_change`",
        );
    }
}

/// What turns an axle's anti-dive and anti-squat into slopes.
#[derive(Clone, Copy)]
pub struct Leverage {
    /// The load that the axle gains for each newton of braking on the whole vehicle.
    pub transfer: f64,
    /// Its shares of the braking and of the driving.
    pub braking: f64,
    pub driving: f64,
}

/// For each metre of bump: how far a point at the hub's height moves along x and y, and how the hub turns.
#[derive(Clone, Copy, Default)]
pub struct Path {
    pub shift: Vec3,
    pub turn: Vec3,
}

impl Path {
    /// Makes the joint's other axes follow its z, now at `travel`. `turn` and `shift` add to that.
    #[inline]
    pub fn guide(&self, travel: f64, turn: &Quat, shift: &Vec3, joint: &mut Joint) {
        let lean = Quat::new_normalize(nalgebra::Quaternion::from_parts(1.0, self.turn * (travel / 2.0)));
        joint.aim(&(lean * turn));
        joint.freedom(Axis::X).target = self.shift.x * travel + shift.x;
        joint.freedom(Axis::Y).target = self.shift.y * travel + shift.y;
    }

    pub fn slopes(&self) -> Option<[f64; 6]> {
        let slopes = [self.shift.x, self.shift.y, 0.0, self.turn.x, self.turn.y, self.turn.z];
        (slopes != [0.0; 6]).then_some(slopes)
    }
}

impl GeometrySpec {
    pub fn validate_use(&self, leverage: &Leverage, track: f64, is_solid: bool, check: &mut Check) {
        for (key, anti, share, lack) in [
            ("anti_dive", self.anti_dive, leverage.braking, "brakes"),
            ("anti_squat", self.anti_squat, leverage.driving, "drive"),
        ] {
            let Some(anti) = anti else { continue };
            check.require(key, share > 0.0, format!("`{key}` means nothing on an axle with no {lack}"));
            check.require(
                key,
                (anti * leverage.transfer).abs() <= STEEPEST * share,
                format!("this axle has too little of the {lack} for so much `{key}`"),
            );
        }
        check.require(
            "roll_centre",
            is_solid || self.roll_centre.abs() <= STEEPEST * track / 2.0,
            "the roll centre must be lower than half the track",
        );
        for (key, change) in [("camber_change", self.camber_change), ("toe_change", self.toe_change)] {
            check.require(key, change == 0.0 || !is_solid, format!("a wheel on a beam has no `{key}`"));
        }
    }

    /// Brakes act at the ground, since their torque goes into the upright, and drive at the hub.
    /// The difference between those two slopes is a change of caster.
    pub fn side_view(&self, leverage: &Leverage, radius: f64) -> Path {
        let at_ground = self.anti_dive.map(|anti| anti * leverage.transfer / leverage.braking);
        let at_hub = self.anti_squat.map(|anti| anti * leverage.transfer / leverage.driving);
        let pitch = at_hub
            .zip(at_ground)
            .map_or(-self.caster_change.unwrap_or(0.0), |(hub, ground)| (hub - ground) / radius);
        let at_hub = at_hub.or(at_ground.map(|ground| ground + radius * pitch)).unwrap_or(0.0);
        Path { shift: Vec3::x() * at_hub, turn: Vec3::y() * pitch }
    }

    /// Of an independent wheel, whose contact patch moves at right angles to its line to the roll centre.
    pub fn path(&self, leverage: &Leverage, radius: f64, side: f64, track: f64) -> Path {
        let (mut path, roll) = (self.side_view(leverage, radius), -side * self.camber_change);
        path.shift.y = side * self.roll_centre / (track / 2.0) - radius * roll;
        (path.turn.x, path.turn.z) = (roll, -side * self.toe_change);
        path
    }

    /// `side` is 1 on the left and -1 on the right.
    pub fn alignment(&self, side: f64) -> Quat {
        from_roll_pitch_yaw([-side * self.camber, 0.0, -side * self.toe])
    }

    /// A point of the steering axis, from the hub, and its direction upwards.
    pub fn steering_axis(&self, radius: f64, side: f64) -> (Vec3, Vec3) {
        let (back, inwards) = (libm::tan(self.caster), libm::tan(self.kingpin));
        (
            Vec3::new(self.trail.unwrap_or(radius * back), -side * self.scrub_radius, -radius),
            Vec3::new(-back, -side * inwards, 1.0).normalize(),
        )
    }
}
