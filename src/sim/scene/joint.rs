//! The five joints that a scenario can name, each a choice of freedoms on the six-degree joint.

use std::f64::consts::PI;

use serde::Deserialize;

use super::{Names, SPEED};
use crate::files::{Check, NOT_NEGATIVE, Range, Validate};
use crate::math::rotation::basis_along;
use crate::math::{Pose, Vec3};
use crate::physics::dynamics::{Axis, Freedom, Joint, Limits, Measure, Motor, Spring};
use crate::physics::{Id, World};
use crate::terrain::PLACE;

/// What a joint leaves free.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum JointKind {
    /// Nothing.
    Fixed,
    /// All turning. Its own coordinate is the twist about `axis`.
    Ball,
    /// Turning about `axis`.
    Hinge,
    /// Sliding along `axis`.
    Slider,
    /// All but the distance from `position` to `end`. A limit, a spring or a motor frees that too.
    Distance,
}

/// A joint: a `[[joint]]` table of a scenario file.
///
/// Limits, spring and motor act on its own coordinate, in m or rad. That is of the second body
/// against the first, and starts at 0, or at the distance.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
#[non_exhaustive]
pub struct JointSpec {
    /// A joint with a name is in the results and the telemetry.
    pub name: Option<String>,
    /// `type` in a file.
    #[serde(rename = "type")]
    pub kind: JointKind,
    /// Names of bodies or other vehicles, or `ground` or `vehicle`.
    pub bodies: [String; 2],
    /// In the world at the start, m. By default the second body's centre; for a distance, the first's.
    pub position: Option<[f64; 3]>,
    /// In the world at the start. By default z; for a ball, towards the second body's centre.
    pub axis: Option<[f64; 3]>,
    /// The point of a distance joint on the second body; by default its centre.
    pub end: Option<[f64; 3]>,
    /// The least and the greatest coordinate.
    pub limits: Option<[f64; 2]>,
    /// How far a ball's axis may swing from where it starts, rad.
    pub swing: Option<f64>,
    /// On a ball it acts against the swing too.
    pub spring: Option<SpringSpec>,
    /// With a speed of 0 it is a brake.
    pub motor: Option<MotorSpec>,
    /// Whether the two bodies still collide. By default only the ground does.
    pub collide: Option<bool>,
}

/// A spring and damper on a joint's coordinate.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table such as { stiffness = 1000.0, damping = 50.0 }")]
#[non_exhaustive]
pub struct SpringSpec {
    /// N/m, or N·m/rad.
    pub stiffness: f64,
    /// N·s/m, or N·m·s/rad.
    pub damping: f64,
    /// The coordinate at which it is slack; by default where it starts.
    pub rest: Option<f64>,
}

/// A motor on a joint's coordinate.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { speed = 1.0, max_force = 100.0 }")]
#[non_exhaustive]
pub struct MotorSpec {
    /// m/s, or rad/s.
    pub speed: f64,
    /// N, or N·m.
    #[serde(alias = "max_torque")]
    pub max_force: f64,
}

impl SpringSpec {
    /// Slack where the joint starts.
    pub fn new(stiffness: f64, damping: f64) -> Self {
        Self { stiffness, damping, rest: None }
    }
}

impl MotorSpec {
    /// It keeps to `speed` as far as `max_force` allows.
    pub fn new(speed: f64, max_force: f64) -> Self {
        Self { speed, max_force }
    }
}

impl Validate for MotorSpec {
    fn validate(&self, check: &mut Check) {
        check.within("speed", self.speed, SPEED);
        check.within("max_force", self.max_force, NOT_NEGATIVE);
    }
}

impl Validate for JointSpec {
    fn validate(&self, check: &mut Check) {
        use JointKind::{Ball, Distance, Fixed};
        let (kind, is_free) = (self.kind, self.kind != Fixed);
        for (key, is_given, applies) in [
            ("axis", self.axis.is_some(), is_free && kind != Distance),
            ("end", self.end.is_some(), kind == Distance),
            ("swing", self.swing.is_some(), kind == Ball),
            ("limits", self.limits.is_some(), is_free),
            ("spring", self.spring.is_some(), is_free),
            ("motor", self.motor.is_some(), is_free),
        ] {
            check.require(
                key,
                applies || !is_given,
                format!("a {} joint has no `{key}`", format!("{kind:?}").to_lowercase()),
            );
        }
        check.require("bodies", self.bodies[0] != self.bodies[1], "a joint needs two different bodies");
        for (key, point) in [("position", self.position), ("end", self.end), ("axis", self.axis)] {
            check.each_within(key, &point.unwrap_or_default(), PLACE);
        }
        check.require(
            "axis",
            self.axis.is_none_or(|axis| Vec3::from(axis).norm() > 1e-9),
            "`axis` must not be zero",
        );
        if let Some([least, greatest]) = self.limits {
            check.each_within(
                "limits",
                &[least, greatest],
                if kind == Distance { Range(0.0, PLACE.1) } else { PLACE },
            );
            check.require(
                "limits",
                least < greatest,
                format!("limits must rise, but {greatest} follows {least}"),
            );
        }
        check.if_given("swing", self.swing, Range(0.01, PI - 0.01));
        if let Some(spring) = self.spring {
            check.all_within(
                &[("spring.stiffness", spring.stiffness), ("spring.damping", spring.damping)],
                NOT_NEGATIVE,
            );
            check.require(
                "spring",
                spring.stiffness + spring.damping >= 1e-9,
                "a spring needs a `stiffness` or a `damping`",
            );
            check.if_given("spring.rest", spring.rest, PLACE);
        }
        check.table("motor", &self.motor);
    }
}

impl JointSpec {
    /// With every default.
    pub fn new(name: &str, kind: JointKind, bodies: [&str; 2]) -> Self {
        let (position, axis, end, limits, swing, spring, motor, collide) = Default::default();
        Self {
            name: Some(name.into()),
            kind,
            bodies: bodies.map(String::from),
            position,
            axis,
            end,
            limits,
            swing,
            spring,
            motor,
            collide,
        }
    }

    /// The axis of its own coordinate. A fixed joint has none.
    pub(crate) fn coordinate(&self) -> Option<Axis> {
        match self.kind {
            JointKind::Fixed => None,
            JointKind::Ball | JointKind::Hinge => Some(Axis::Roll),
            JointKind::Slider | JointKind::Distance => Some(Axis::X),
        }
    }

    pub(super) fn add_to(&self, world: &mut World, names: &Names) -> Id<Joint> {
        let bodies = self.bodies.each_ref().map(|name| names[name]);
        let centres = bodies.map(|body| world[body].pose().position);
        let position =
            self.position.map_or(centres[usize::from(self.kind != JointKind::Distance)], Vec3::from);
        let end = self.end.map_or(centres[1], Vec3::from);
        let towards_end = (end - position)
            .try_normalize(1e-9)
            .filter(|_| matches!(self.kind, JointKind::Ball | JointKind::Distance));
        let axis = self.axis.map(|axis| Vec3::from(axis).normalize()).or(towards_end).unwrap_or(Vec3::z());
        let frame = Pose { position, rotation: basis_along(&axis) };
        let mut joint = world.locked_joint(bodies, &frame);
        joint.is_solved_directly = true;

        let spring = self.spring.map(|SpringSpec { stiffness, damping, .. }| Spring { stiffness, damping });
        let between = |[min, max]: [f64; 2]| Limits { min, max, spring: Spring::RIGID };
        let mut own = Freedom { spring, target: 0.0, limits: self.limits.map(between) };
        if self.kind == JointKind::Ball {
            joint.measure = Measure::SwingAndTwist;
            *joint.freedom(Axis::Pitch) =
                Freedom { spring, target: 0.0, limits: self.swing.map(|most| between([-PI, most])) };
            let damper = spring
                .filter(|spring| spring.damping > 0.0)
                .map(|spring| Spring { stiffness: 0.0, ..spring });
            *joint.freedom(Axis::Yaw) = Freedom { spring: damper, ..Freedom::FREE };
        } else if self.kind == JointKind::Distance {
            (joint.measure, joint.freedoms) = (Measure::Distance, [Freedom::FREE; 6]);
            (joint.anchors[1], own.target) =
                (world[bodies[1]].pose().local_point(&end), (end - position).norm());
            joint.positions[Axis::X as usize] = own.target;
            own.spring = spring.or((self.limits.is_none() && self.motor.is_none()).then_some(Spring::RIGID));
        }
        if let Some(axis) = self.coordinate() {
            *joint.freedom(axis) =
                Freedom { target: self.spring.and_then(|spring| spring.rest).unwrap_or(own.target), ..own };
            joint.motor =
                self.motor.map(|MotorSpec { speed, max_force }| Motor { axis, speed, max_force, force: 0.0 });
        }
        if !self.collide.unwrap_or(bodies.contains(&super::GROUND)) {
            world.ignore(bodies);
        }
        world.add(joint)
    }
}
