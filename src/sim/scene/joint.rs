//! [`JointSpec`]: the five kinds of joint that a scene can use. Each is built by freeing some axes of the
//! engine's six-degree-of-freedom joint.

use std::f64::consts::PI;

use serde::Deserialize;

use super::{BodyIds, SPEED_RANGE};
use crate::files::{Check, NOT_NEGATIVE, Range, Validate};
use crate::math::rotation::basis_along;
use crate::math::{Pose, Vec3};
use crate::physics::dynamics::{Axis, Dof, Joint, JointCoordinates, Limits, Motor, Spring};
use crate::physics::{Id, World};
use crate::terrain::WORLD_COORDINATE;

/// The kind of a joint, which sets the relative motion that it allows and its joint coordinate.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum JointKind {
    /// Allows no relative motion, and has no joint coordinate.
    Fixed,
    /// Allows any rotation about the anchor. The joint coordinate is the twist about `axis`, rad.
    Ball,
    /// Allows rotation about `axis` only. The joint coordinate is the angle, rad.
    Hinge,
    /// Allows translation along `axis` only. The joint coordinate is the travel, m.
    Slider,
    /// Holds only the distance from `position` to `end`, which is the joint coordinate, m. It acts as a rigid
    /// rod unless it has limits, a spring or a motor.
    Distance,
}

/// A joint between two bodies: a `[[joint]]` table of a scenario file.
///
/// The limits, the spring and the motor act on the joint coordinate, in m or rad, which [`JointKind`]
/// defines. The coordinate measures the second body relative to the first. It starts at 0, or for a distance
/// joint at the initial distance.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
#[non_exhaustive]
pub struct JointSpec {
    /// The joint's name, which puts it in the results and the telemetry.
    pub name: Option<String>,
    /// The kind of joint. In a file this key is `type`.
    #[serde(rename = "type")]
    pub kind: JointKind,
    /// The names of the two bodies. Each is a body, a named vehicle, `ground`, or `vehicle` for the main
    /// vehicle's chassis. At least one must be dynamic.
    pub bodies: [String; 2],
    /// The initial world position of the anchor, m. By default it is the second body's centre of mass, or for
    /// a distance joint the first body's.
    pub position: Option<[f64; 3]>,
    /// The initial direction of the joint's axis, in world axes. By default it is z, or for a ball joint the
    /// direction from the anchor to the second body's centre of mass.
    pub axis: Option<[f64; 3]>,
    /// The initial world position of a distance joint's anchor on the second body, m. By default it is that
    /// body's centre of mass.
    pub end: Option<[f64; 3]>,
    /// The `[min, max]` of the joint coordinate, m or rad. By default there are no limits.
    pub limits: Option<[f64; 2]>,
    /// The maximum angle by which a ball joint's axis may swing from its initial direction, rad.
    pub swing: Option<f64>,
    /// A spring and damper on the joint coordinate. On a ball joint it also resists the swing.
    pub spring: Option<SpringSpec>,
    /// A motor on the joint coordinate. With a speed of 0 it acts as a friction brake.
    pub motor: Option<MotorSpec>,
    /// Whether the two bodies collide with each other. By default they do only if one of them is the ground.
    pub collide: Option<bool>,
}

/// A spring and damper on a joint's coordinate.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table such as { stiffness = 1000.0, damping = 50.0 }")]
#[non_exhaustive]
pub struct SpringSpec {
    /// The spring's stiffness: N/m for a length, or N·m/rad for an angle.
    pub stiffness: f64,
    /// The damping coefficient: N·s/m for a length, or N·m·s/rad for an angle.
    pub damping: f64,
    /// The joint coordinate at which the spring exerts no force, m or rad. By default it is the initial one.
    pub rest: Option<f64>,
}

/// A velocity motor on a joint's coordinate.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { speed = 1.0, max_force = 100.0 }")]
#[non_exhaustive]
pub struct MotorSpec {
    /// The target speed of the joint coordinate: m/s for a length, or rad/s for an angle.
    pub speed: f64,
    /// The maximum force, N, or torque, N·m, that the motor can apply. A file may also call it `max_torque`.
    #[serde(alias = "max_torque")]
    pub max_force: f64,
}

impl SpringSpec {
    /// Creates a spring and damper that is at rest in the joint's initial position.
    pub fn new(stiffness: f64, damping: f64) -> Self {
        Self { stiffness, damping, rest: None }
    }
}

impl MotorSpec {
    /// Creates a motor that drives the joint at `speed`, with a force or torque of at most `max_force`.
    pub fn new(speed: f64, max_force: f64) -> Self {
        Self { speed, max_force }
    }
}

impl Validate for MotorSpec {
    fn validate(&self, check: &mut Check) {
        check.within("speed", self.speed, SPEED_RANGE);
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
            check.each_within(key, &point.unwrap_or_default(), WORLD_COORDINATE);
        }
        check.require(
            "axis",
            self.axis.is_none_or(|axis| Vec3::from(axis).norm() > 1e-9),
            "`axis` must not be zero",
        );
        if let Some([min, max]) = self.limits {
            check.each_within(
                "limits",
                &[min, max],
                if kind == Distance { Range(0.0, WORLD_COORDINATE.1) } else { WORLD_COORDINATE },
            );
            check.require(
                "limits",
                min < max,
                format!("`limits` must be [min, max] with min below max, but is [{min}, {max}]"),
            );
        }
        check.within_if_given("swing", self.swing, Range(0.01, PI - 0.01));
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
            check.within_if_given("spring.rest", spring.rest, WORLD_COORDINATE);
        }
        check.table("motor", &self.motor);
    }
}

impl JointSpec {
    /// Creates a joint between the two named bodies, with the default anchor and axis, and with no limits,
    /// spring or motor.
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

    /// The axis of the joint frame that carries the joint coordinate, or `None` for a fixed joint. The
    /// frame's x axis lies along `axis`.
    pub(crate) fn coordinate(&self) -> Option<Axis> {
        match self.kind {
            JointKind::Fixed => None,
            JointKind::Ball | JointKind::Hinge => Some(Axis::Roll),
            JointKind::Slider | JointKind::Distance => Some(Axis::X),
        }
    }

    /// Adds the joint to `world`. It starts with all six axes locked, and those that its kind allows are
    /// freed.
    pub(super) fn add_to(&self, world: &mut World, names: &BodyIds) -> Id<Joint> {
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
        let rigid_limits =
            |[min, max]: [f64; 2]| Limits { min, max, spring: Spring::RIGID, dissipation: 0.0 };
        let mut main_axis = Dof { spring, target: 0.0, limits: self.limits.map(rigid_limits) };
        if self.kind == JointKind::Ball {
            joint.coordinates = JointCoordinates::SwingAndTwist;
            *joint.dof_mut(Axis::Pitch) = Dof {
                spring,
                target: 0.0,
                limits: self.swing.map(|max_swing| rigid_limits([-PI, max_swing])),
            };
            let damper = spring
                .filter(|spring| spring.damping > 0.0)
                .map(|spring| Spring { stiffness: 0.0, ..spring });
            *joint.dof_mut(Axis::Yaw) = Dof { spring: damper, ..Dof::FREE };
        } else if self.kind == JointKind::Distance {
            (joint.coordinates, joint.dofs) = (JointCoordinates::Distance, [Dof::FREE; 6]);
            (joint.anchors[1], main_axis.target) =
                (world[bodies[1]].pose().local_point(&end), (end - position).norm());
            joint.positions[Axis::X as usize] = main_axis.target;
            main_axis.spring =
                spring.or((self.limits.is_none() && self.motor.is_none()).then_some(Spring::RIGID));
        }
        if let Some(axis) = self.coordinate() {
            *joint.dof_mut(axis) = Dof {
                target: self.spring.and_then(|spring| spring.rest).unwrap_or(main_axis.target),
                ..main_axis
            };
            joint.motor =
                self.motor.map(|MotorSpec { speed, max_force }| Motor { axis, speed, max_force, force: 0.0 });
        }
        if !self.collide.unwrap_or(bodies.contains(&super::GROUND)) {
            world.disable_collision(bodies);
        }
        world.add(joint)
    }
}
