//! The six-degree joint. Every other joint is a choice of which axes are locked, sprung or free.

use super::{Body, Spring, Twist};
use crate::math::{Pose, Quat, Vec3};
use crate::physics::Id;

/// The axes of the joint's frame on body A.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "all six are named, whichever a joint uses")]
pub enum Axis {
    X,
    Y,
    Z,
    Roll,
    Pitch,
    Yaw,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub min: f64,
    pub max: f64,
    pub spring: Spring,
}

/// What holds one axis. Positions are of B's frame in A's, in m or rad.
#[derive(Clone, Copy, Debug)]
pub struct Freedom {
    /// Pulls towards `target`. With none, the axis is free.
    pub spring: Option<Spring>,
    pub target: f64,
    pub limits: Option<Limits>,
}

impl Freedom {
    pub const LOCKED: Self = Self { spring: Some(Spring::RIGID), target: 0.0, limits: None };
}

#[derive(Clone, Debug)]
pub struct Joint {
    pub bodies: [Id<Body>; 2],
    /// The joint's origin and axes, on each body.
    anchors: [Vec3; 2],
    frames: [Quat; 2],
    pub freedoms: [Freedom; 6],
    /// From each axis' spring and from its limits, on B in the last step, N or N·m.
    pub forces: [f64; 6],
    pub limit_forces: [f64; 6],
}

/// An axis as it stands now.
#[derive(Clone, Copy)]
pub struct AxisState {
    pub position: f64,
    /// The position's rate is the sum of these, each dotted with its body's velocity.
    pub jacobian: [Twist; 2],
}

impl Joint {
    /// Locks two bodies as they stand, with the joint's frame at `frame` in the world.
    pub fn locked(bodies: [Id<Body>; 2], all: &[Body], frame: &Pose) -> Self {
        let local = bodies.map(|body| all[body.index()].pose().local_pose(frame));
        Self {
            bodies,
            anchors: local.map(|pose| pose.position),
            frames: local.map(|pose| pose.orientation()),
            freedoms: [Freedom::LOCKED; 6],
            forces: [0.0; 6],
            limit_forces: [0.0; 6],
        }
    }

    pub fn freedom(&mut self, axis: Axis) -> &mut Freedom {
        &mut self.freedoms[axis as usize]
    }

    #[inline(always)]
    pub fn axes(&self, bodies: &[Body]) -> [AxisState; 6] {
        let [a, b] = self.bodies.map(|body| &bodies[body.index()]);
        let orientation = a.orientation() * self.frames[0];
        let frame = Pose::new(a.pose().point(&self.anchors[0]), &orientation);
        let arm_b = b.pose().vector(&self.anchors[1]);
        let anchor_b = b.pose().position + arm_b;
        let (arm_a, offset) = (anchor_b - a.pose().position, anchor_b - frame.position);
        let linear = |index: usize| {
            let axis = frame.axis(index);
            let jacobian = [
                Twist { linear: -axis, angular: axis.cross(&arm_a) },
                Twist { linear: axis, angular: arm_b.cross(&axis) },
            ];
            AxisState { position: offset.dot(&axis), jacobian }
        };

        let turn = (orientation.inverse() * b.orientation() * self.frames[1]).into_inner();
        let (w, v) = (turn.w.abs(), turn.imag() * turn.w.signum());
        let angular = |index: usize| {
            let (position, gradient) = angle_about(&self.freedoms[3 + index], index, w, &v);
            let axis = frame.vector(&gradient);
            AxisState {
                position,
                jacobian: [-axis, axis].map(|angular| Twist { linear: Vec3::zeros(), angular }),
            }
        };
        [linear(0), linear(1), linear(2), angular(0), angular(1), angular(2)]
    }
}

/// An angle of the relative rotation `(w, v)`, and its gradient in relative angular velocity.
#[inline(always)]
fn angle_about(freedom: &Freedom, index: usize, w: f64, v: &Vec3) -> (f64, Vec3) {
    let unit = Vec3::ith(index, 1.0);
    let gradient = unit * w + v.cross(&unit);
    let squared = w * w + v[index] * v[index];
    // An axis that is held at zero uses 2·sin(θ/2), which is sound however far another has turned.
    if (freedom.target == 0.0 && freedom.limits.is_none()) || squared < 1e-12 {
        return (2.0 * v[index], gradient);
    }
    (2.0 * libm::atan2(v[index], w), (gradient * w + v * v[index]) / squared)
}
