//! The joint that carries a hub: it follows the suspension's path, and steers about the kingpin.

use super::geometry::{GeometrySpec, Path};
use crate::math::{Pose, Quat, Vec3};
use crate::physics::dynamics::{Axis, Body, Joint};
use crate::physics::{Id, SaveState, StateReader, World};

#[derive(Clone)]
pub struct Upright {
    pub joint: Id<Joint>,
    path: Path,
    alignment: Quat,
    /// A point of the steering axis, from the unsteered hub, and its direction, in the carrier's axes.
    pivot: Vec3,
    axis: Vec3,
    /// What the steering asks for, rad, and how that turns and moves the hub.
    pub angle: f64,
    turn: Quat,
    shift: Vec3,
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
    /// The hub stands at its alignment. Every axis starts out locked.
    pub fn build(
        spec: &GeometrySpec,
        path: Path,
        radius: f64,
        side: f64,
        [carrier, hub]: [Id<Body>; 2],
        world: &mut World,
    ) -> Self {
        let frame = Pose { position: world[hub].pose().position, ..*world[carrier].pose() };
        let mut joint = world.locked_joint([carrier, hub], &frame);
        joint.slopes = path.slopes();
        let ((pivot, axis), alignment) = (spec.steering_axis(radius, side), spec.alignment(side));
        let mut upright = Self {
            joint: world.add(joint),
            path,
            alignment,
            pivot,
            axis,
            angle: 0.0,
            turn: alignment,
            shift: Vec3::zeros(),
        };
        upright.steer(0.0);
        upright
    }

    /// How far steering has raised the hub on its carrier, m.
    pub fn lift(&self) -> f64 {
        self.shift.z
    }

    #[inline]
    pub fn set(&mut self, angle: f64, travel: f64, world: &mut World) {
        if angle != self.angle {
            self.steer(angle);
        }
        self.path.guide(travel, &self.turn, &self.shift, &mut world[self.joint]);
    }

    #[inline]
    fn steer(&mut self, angle: f64) {
        // A leaning axis has to turn a little further for the same heading.
        let (sin, cos) = libm::sincos(angle / (2.0 * self.axis.z));
        let steered = Quat::new_unchecked(nalgebra::Quaternion::from_parts(cos, self.axis * sin));
        (self.angle, self.turn, self.shift) =
            (angle, steered * self.alignment, self.pivot - steered * self.pivot);
    }

    /// What the wheel put on the steering in the last step, about the kingpin, N·m. Positive turns it left.
    pub fn kingpin_torque(&self, world: &World) -> f64 {
        let joint = &world[self.joint];
        let [x, y, z, roll, pitch, yaw] = joint.forces;
        let by_slopes: f64 =
            joint.slopes.iter().flatten().zip(joint.forces).map(|(slope, force)| slope * force).sum();
        let force = Vec3::new(x, y, z + joint.limit_forces[Axis::Z as usize] - by_slopes);
        -self.axis.dot(&(Vec3::new(roll, pitch, yaw) + (self.shift - self.pivot).cross(&force))) / self.axis.z
    }
}
