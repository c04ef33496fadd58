//! A strut: the hub slides along the chassis' z axis on a spring and damper, and steers about it.

use serde::Deserialize;

use crate::files::{Check, NOT_NEGATIVE, POSITIVE, Range, Validate};
use crate::physics::dynamics::{Axis, Body, Freedom, Joint, Limits, Spring};
use crate::physics::{Id, World};

/// A stop's stiffness, in suspension springs, unless the file gives it.
const STOP_TO_SPRING: f64 = 20.0;
/// A rubber stop's damping over its stiffness, s.
const STOP_RELAXATION: f64 = 0.005;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct SuspensionSpec {
    /// At the wheel, N/m.
    pub stiffness: f64,
    /// At the wheel, N·s/m.
    pub damping: f64,
    /// From the design height up to the bump stop, m.
    pub bump_travel: f64,
    /// From the design height down to the droop stop, m.
    pub droop_travel: f64,
    /// Of both stops, N/m.
    pub stop_stiffness: Option<f64>,
    /// Force at each wheel for the difference in travel across the axle, N/m.
    #[serde(default)]
    pub anti_roll: f64,
}

impl Validate for SuspensionSpec {
    fn validate(&self, check: &mut Check) {
        check.within("stiffness", self.stiffness, POSITIVE);
        check.within("damping", self.damping, NOT_NEGATIVE);
        check.within("bump_travel", self.bump_travel, Range(0.0, 10.0));
        check.within("droop_travel", self.droop_travel, Range(0.0, 10.0));
        check.if_given("stop_stiffness", self.stop_stiffness, POSITIVE);
        check.within("anti_roll", self.anti_roll, NOT_NEGATIVE);
    }
}

#[derive(Clone)]
pub struct Suspension {
    joint: Id<Joint>,
    stiffness: f64,
    /// The spring's force at the design height, N.
    preload: f64,
    /// Of the hub in the chassis' frame, m.
    design_height: f64,
}

impl Suspension {
    pub fn build(
        spec: &SuspensionSpec,
        preload: f64,
        [chassis, hub]: [Id<Body>; 2],
        world: &mut World,
    ) -> Self {
        let stop = spec.stop_stiffness.unwrap_or(STOP_TO_SPRING * spec.stiffness);
        let stops = Spring { stiffness: stop, damping: stop * STOP_RELAXATION };
        let mut joint = Joint::locked([chassis, hub], &world.system.bodies, world[hub].pose());
        *joint.freedom(Axis::Z) = Freedom {
            spring: Some(Spring { stiffness: spec.stiffness, damping: spec.damping }),
            target: 0.0,
            limits: Some(Limits { min: -spec.droop_travel, max: spec.bump_travel, spring: stops }),
        };
        let design_height = world[chassis].pose().local_point(&world[hub].pose().position).z;
        Self { joint: world.system.joints.add(joint), stiffness: spec.stiffness, preload, design_height }
    }

    /// Positive in bump, m.
    pub fn travel(&self, world: &World) -> f64 {
        let [chassis, hub] = world[self.joint].bodies.map(|body| world[body].pose());
        chassis.axis(2).dot(&(hub.position - chassis.position)) - self.design_height
    }

    pub fn steering_angle(&self, world: &World) -> f64 {
        world[self.joint].freedoms[Axis::Yaw as usize].target
    }

    /// `bar_force` pushes the wheel down, N.
    pub fn set(&self, steering_angle: f64, bar_force: f64, world: &mut World) {
        world[self.joint].freedom(Axis::Yaw).target = steering_angle;
        world[self.joint].freedom(Axis::Z).target = -(self.preload + bar_force) / self.stiffness;
    }
}
