//! The six-degree joint. Every other joint is a choice of which axes are locked, sprung or free.

use std::f64::consts::TAU;

use super::{Body, Spring, Twist, Wrench};
use crate::math::{Pose, Quat, Vec3, each, perpendicular};
use crate::physics::{Id, save_state, save_state_as_word};

/// The axes of the joint's frame on body A.
#[derive(Clone, Copy, Debug, Default)]
pub enum Axis {
    #[default]
    X,
    Y,
    Z,
    Roll,
    Pitch,
    Yaw,
}

save_state_as_word!(Axis, |axis| axis as u64, |from| {
    [Self::X, Self::Y, Self::Z, Self::Roll, Self::Pitch, Self::Yaw][from.below(6)]
});

/// How a joint measures its six axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    /// Along and about the axes of its frame. At most one angle may be large.
    Frame,
    /// Roll is the twist about x, pitch the angle between the two x axes, and yaw the turning across those.
    SwingAndTwist,
    /// X is the distance between the two origins.
    Distance,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub min: f64,
    pub max: f64,
    pub spring: Spring,
}

/// Drives an axis at a speed, in m/s or rad/s, with no more than a force or torque.
#[derive(Clone, Copy, Debug, Default)]
pub struct Motor {
    pub axis: Axis,
    pub speed: f64,
    pub max_force: f64,
    /// On B in the last step.
    pub force: f64,
}

save_state!(Motor { axis, speed, max_force, force });

/// What holds one axis. Positions are of B's frame in A's, in m or rad.
#[derive(Clone, Copy, Debug)]
pub struct Freedom {
    /// Pulls towards `target`. With none, the axis is free.
    pub spring: Option<Spring>,
    pub target: f64,
    pub limits: Option<Limits>,
}

save_state!(Freedom { spring, target; skip: limits });

impl Freedom {
    pub const LOCKED: Self = Self { spring: Some(Spring::RIGID), target: 0.0, limits: None };
    pub const FREE: Self = Self { spring: None, ..Self::LOCKED };

    pub fn is_locked(&self) -> bool {
        self.spring == Some(Spring::RIGID) && self.target == 0.0
    }
}

#[derive(Clone, Debug)]
pub struct Joint {
    pub bodies: [Id<Body>; 2],
    /// The joint's origin and axes, on each body.
    pub anchors: [Vec3; 2],
    frames: [Quat; 2],
    pub measure: Measure,
    pub freedoms: [Freedom; 6],
    pub motor: Option<Motor>,
    /// How far each axis moves with z, as on a cam. Its owner keeps the targets in step.
    pub slopes: Option<[f64; 6]>,
    /// Whether the direct solver takes it in. A suspension converges without.
    pub is_solved_directly: bool,
    /// Of each axis at the start of the last step. An angle counts whole turns.
    pub positions: [f64; 6],
    /// From each axis' spring and from its limits, on B in the last step, N or N·m.
    pub forces: [f64; 6],
    pub limit_forces: [f64; 6],
    /// The sum of all that on B, in world axes and about the joint's origin. Kept only if `is_solved_directly`.
    pub reaction: Wrench,
}

save_state!(Joint {
    anchors, frames, freedoms, motor, slopes, positions, forces, limit_forces, reaction;
    skip: bodies, measure, is_solved_directly
});

/// An axis as it stands now.
#[derive(Clone, Copy)]
pub struct AxisState {
    pub position: f64,
    /// The position's rate is the sum of these, each dotted with its body's velocity.
    pub jacobian: [Twist; 2],
}

impl AxisState {
    #[inline(always)]
    fn turning(position: f64, axis: Vec3) -> Self {
        Self { position, jacobian: [-axis, axis].map(|angular| Twist { linear: Vec3::zeros(), angular }) }
    }

    #[inline(always)]
    pub fn rate(&self, [a, b]: [&Body; 2]) -> f64 {
        self.jacobian[0].dot(&a.velocity) + self.jacobian[1].dot(&b.velocity)
    }
}

impl Joint {
    /// Locks two bodies as they stand, with the joint's frame at `frame` in the world.
    pub fn locked(bodies: [Id<Body>; 2], all: &[Body], frame: &Pose) -> Self {
        let local = bodies.map(|body| all[body.index()].pose().local_pose(frame));
        Self {
            bodies,
            anchors: local.map(|pose| pose.position),
            frames: local.map(|pose| pose.orientation()),
            measure: Measure::Frame,
            freedoms: [Freedom::LOCKED; 6],
            motor: None,
            slopes: None,
            is_solved_directly: false,
            positions: [0.0; 6],
            forces: [0.0; 6],
            limit_forces: [0.0; 6],
            reaction: Wrench::default(),
        }
    }

    /// Whether it acts in this step.
    #[inline(always)]
    pub fn is_live(&self, bodies: &[Body]) -> bool {
        let [a, b] = self.bodies.map(|body| &bodies[body.index()]);
        (a.is_active() || b.is_active()) && a.is_present() && b.is_present()
    }

    /// B is at rest when it is turned by `turn` from the joint's frame on A.
    pub fn aim(&mut self, turn: &Quat) {
        self.frames[1] = turn.inverse();
    }

    /// The position of the z axis now, if the joint's frame has the axes of A.
    #[inline]
    pub fn rise(&self, bodies: &[Body]) -> f64 {
        let [a, b] = self.bodies.map(|body| bodies[body.index()].pose());
        a.axis(2).dot(&(b.point(&self.anchors[1]) - a.position)) - self.anchors[0].z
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
        let linear = |axis: Vec3| {
            let jacobian = [
                Twist { linear: -axis, angular: axis.cross(&arm_a) },
                Twist { linear: axis, angular: arm_b.cross(&axis) },
            ];
            AxisState { position: offset.dot(&axis), jacobian }
        };
        let along = match self.measure {
            Measure::Distance => offset.try_normalize(1e-12).unwrap_or(frame.axis(0)),
            _ => frame.axis(0),
        };

        let turn = (orientation.inverse() * b.orientation() * self.frames[1]).into_inner();
        let (w, v) = (turn.w.abs(), turn.imag() * turn.w.signum());
        let [roll, pitch, yaw] = match self.measure {
            Measure::SwingAndTwist => {
                let twist = self.unwound(0, 2.0 * libm::atan2(v.x, w));
                swing_and_twist(&along, &(b.orientation() * (self.frames[1] * Vec3::x())), twist)
            }
            _ => each(
                #[inline(always)]
                |index| {
                    let (position, gradient) = self.angle_about(index, w, &v);
                    AxisState::turning(position, frame.vector(&gradient))
                },
            ),
        };
        let mut axes = [linear(along), linear(frame.axis(1)), linear(frame.axis(2)), roll, pitch, yaw];
        if let Some(slopes) = &self.slopes {
            let rising = axes[Axis::Z as usize].jacobian;
            for (axis, &slope) in axes.iter_mut().zip(slopes) {
                axis.jacobian[0].add_scaled(&rising[0], -slope);
                axis.jacobian[1].add_scaled(&rising[1], -slope);
            }
        }
        axes
    }

    /// An angle of the relative rotation `(w, v)`, and its gradient in relative angular velocity.
    #[inline(always)]
    fn angle_about(&self, index: usize, w: f64, v: &Vec3) -> (f64, Vec3) {
        let unit = Vec3::ith(index, 1.0);
        let gradient = unit * w + v.cross(&unit);
        let squared = w * w + v[index] * v[index];
        // An axis that is held at zero uses 2·sin(θ/2), which is sound however far another has turned.
        if self.freedoms[3 + index].is_locked() || squared < 1e-12 {
            return (2.0 * v[index], gradient);
        }
        (self.unwound(index, 2.0 * libm::atan2(v[index], w)), (gradient * w + v * v[index]) / squared)
    }

    /// Adds the whole turns that bring an angle nearest to where it last was.
    #[inline(always)]
    fn unwound(&self, index: usize, angle: f64) -> f64 {
        let behind = self.positions[3 + index] - angle;
        if behind.abs() < TAU / 2.0 { angle } else { angle + TAU * (behind / TAU).round() }
    }
}

/// Given the two bodies' x axes.
fn swing_and_twist(a: &Vec3, b: &Vec3, twist: f64) -> [AxisState; 3] {
    let middle = (a + b).try_normalize(1e-6).unwrap_or_else(|| perpendicular(a));
    let hinge = a.cross(b).try_normalize(1e-9).unwrap_or_else(|| perpendicular(&middle));
    // Folded right back, the twist has no meaning, and its gradient no bound.
    let twist = AxisState::turning(twist, middle / middle.dot(a).max(0.1));
    let swing = libm::atan2(a.cross(b).norm(), a.dot(b));
    [twist, AxisState::turning(swing, hinge), AxisState::turning(0.0, middle.cross(&hinge))]
}
