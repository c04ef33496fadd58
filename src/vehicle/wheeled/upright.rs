//! The upright: the joint that carries a hub. It follows the suspension's travel path and steers about the
//! kingpin axis. Its carrier is the chassis, or the beam of a solid axle.

use super::geometry::{GeometrySpec, TravelPath};
use crate::math::{Pose, Quat, Vec3};
use crate::physics::dynamics::{Axis, Body, Joint};
use crate::physics::{Id, SaveState, StateReader, World};

/// A hub's joint, with the kinematics that set its targets.
#[derive(Clone)]
pub struct Upright {
    pub joint: Id<Joint>,
    path: TravelPath,
    /// Static camber and toe.
    alignment: Quat,
    /// A point on the steering axis, relative to the unsteered hub, in the carrier's axes, m.
    pivot: Vec3,
    /// Upward unit vector along the steering axis, in the carrier's axes.
    axis: Vec3,
    /// Commanded steer angle, rad.
    pub angle: f64,
    /// The hub's rotation at that steer angle, including `alignment`.
    steer_rotation: Quat,
    /// The hub's displacement as it swings about the steering axis, m.
    steer_offset: Vec3,
}

impl SaveState for Upright {
    fn save(&self, out: &mut Vec<u64>) {
        self.angle.save(out);
    }

    fn load(&mut self, from: &mut StateReader) {
        self.angle.load(from);
        self.steer(self.angle);
    }
}

impl Upright {
    /// Joins `hub` to `carrier` with every axis locked. The hub must already be at its static camber and toe.
    pub fn build(
        spec: &GeometrySpec,
        path: TravelPath,
        radius: f64,
        side: f64,
        [carrier, hub]: [Id<Body>; 2],
        world: &mut World,
    ) -> Self {
        let frame = Pose { position: world[hub].pose().position, ..*world[carrier].pose() };
        let mut joint = world.locked_joint([carrier, hub], &frame);
        joint.slopes = path.slopes();
        let ((pivot, axis), alignment) = (spec.steering_axis(radius, side), spec.alignment(side));
        debug_assert!(axis.z > 0.0, "the steering axis must point upwards");
        let mut upright = Self {
            joint: world.add(joint),
            path,
            alignment,
            pivot,
            axis,
            angle: 0.0,
            steer_rotation: alignment,
            steer_offset: Vec3::zeros(),
        };
        upright.steer(0.0);
        upright
    }

    /// How far steering has raised the hub relative to its carrier, m.
    pub fn lift(&self) -> f64 {
        self.steer_offset.z
    }

    /// Sets the joint's targets for a steer angle in rad and a suspension travel in m.
    #[inline]
    pub fn update_targets(&mut self, angle: f64, travel: f64, world: &mut World) {
        if angle != self.angle {
            self.steer(angle);
        }
        self.path.update_targets(travel, &self.steer_rotation, &self.steer_offset, &mut world[self.joint]);
    }

    #[inline]
    fn steer(&mut self, angle: f64) {
        // An inclined axis must turn slightly further to give the same heading.
        let (sin, cos) = libm::sincos(angle / (2.0 * self.axis.z));
        let steered = Quat::new_unchecked(nalgebra::Quaternion::from_parts(cos, self.axis * sin));
        (self.angle, self.steer_rotation, self.steer_offset) =
            (angle, steered * self.alignment, self.pivot - steered * self.pivot);
    }

    /// The wheel's torque about the steering axis in the last step, positive to the left, N·m.
    pub fn kingpin_torque(&self, world: &World) -> f64 {
        let joint = &world[self.joint];
        let [x, y, z, roll, pitch, yaw] = joint.forces;
        // The axes that are slaved to the travel also exert a vertical (jacking) force.
        let link_force: f64 =
            joint.slopes.iter().flatten().zip(joint.forces).map(|(slope, force)| slope * force).sum();
        let force = Vec3::new(x, y, z + joint.limit_forces[Axis::Z as usize] - link_force);
        -self.axis.dot(&(Vec3::new(roll, pitch, yaw) + (self.steer_offset - self.pivot).cross(&force)))
            / self.axis.z
    }
}
