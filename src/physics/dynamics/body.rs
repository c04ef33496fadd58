//! A rigid body and its integration, by the semi-implicit Euler method.

use std::sync::Arc;

use super::{Twist, Wrench};
use crate::math::{Mat3, Pose, Quat, Vec3};
use crate::physics::{Id, SaveState, StateReader, save_state_as_word};

/// A relative change of spin in one step whose square, the error of Euler's method, does not matter.
const SLIGHT_PRECESSION: f64 = 2e-4;

/// What moves a body.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Motion {
    /// Never moves.
    Static,
    /// Keeps the velocity that it is given, whatever it meets.
    Kinematic,
    /// Moves as forces and contacts make it.
    #[default]
    Dynamic,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity {
    Awake,
    /// It wakes with the other bodies of this island.
    Asleep {
        island: u32,
    },
    /// Out of the world: taken away, or not yet thrown in.
    Absent,
}

save_state_as_word!(
    Activity,
    |activity| match activity {
        Self::Awake => 0,
        Self::Absent => 1,
        Self::Asleep { island } => 2 + u64::from(island),
    },
    |from| match from.next() {
        0 => Self::Awake,
        1 => Self::Absent,
        word => Self::Asleep { island: (word - 2) as u32 },
    }
);

/// Its origin is its centre of mass, and its axes are its principal axes.
#[derive(Clone, Debug)]
pub struct Body {
    pub name: Arc<str>,
    pub velocity: Twist,
    /// The force and torque for the coming step, which clears them.
    pub load: Wrench,
    pub activity: Activity,
    /// Counts only for a body that may sleep, s.
    pub still_for: f64,
    /// The farthest that its shapes reach from its centre of mass, m.
    pub radius: f64,
    motion: Motion,
    pose: Pose,
    orientation: Quat,
    inverse_mass: f64,
    inertia: Vec3,
    principal_inverse_inertia: Vec3,
    /// In world axes.
    inverse_inertia: Mat3,
}

impl Body {
    pub fn dynamic(name: &str, pose: &Pose, mass: f64, inertia: Vec3) -> Self {
        let mut body = Self::immovable(name, pose, Motion::Dynamic);
        (body.inverse_mass, body.inertia, body.principal_inverse_inertia) =
            (1.0 / mass, inertia, inertia.map(f64::recip));
        body.orientation_changed();
        body
    }

    /// A body that no force moves: a static or a kinematic one.
    pub fn immovable(name: &str, pose: &Pose, motion: Motion) -> Self {
        Self {
            name: name.into(),
            velocity: Twist::default(),
            load: Wrench::default(),
            activity: Activity::Awake,
            still_for: 0.0,
            radius: 0.0,
            motion,
            // What moves takes its axes from its quaternion, which is all that a snapshot keeps.
            pose: if motion == Motion::Static {
                *pose
            } else {
                Pose::new(pose.position, &pose.orientation())
            },
            orientation: pose.orientation(),
            inverse_mass: 0.0,
            inertia: Vec3::zeros(),
            principal_inverse_inertia: Vec3::zeros(),
            inverse_inertia: Mat3::zeros(),
        }
    }

    pub fn motion(&self) -> Motion {
        self.motion
    }

    pub fn is_dynamic(&self) -> bool {
        self.motion == Motion::Dynamic
    }

    /// Whether forces move it in this step.
    #[inline(always)]
    pub fn is_active(&self) -> bool {
        self.is_dynamic() && self.activity == Activity::Awake
    }

    pub fn is_present(&self) -> bool {
        self.activity != Activity::Absent
    }

    /// Whether it is kinematic and on the move, so that nothing it touches may sleep.
    pub fn is_driven(&self) -> bool {
        self.motion == Motion::Kinematic && self.is_present() && self.velocity != Twist::default()
    }

    /// Zero for a body that no force moves.
    pub fn mass(&self) -> f64 {
        if self.is_dynamic() { 1.0 / self.inverse_mass } else { 0.0 }
    }

    pub fn inverse_mass(&self) -> f64 {
        self.inverse_mass
    }

    /// The principal moments, kg·m².
    pub fn inertia(&self) -> &Vec3 {
        &self.inertia
    }

    /// In world axes.
    pub fn inverse_inertia(&self) -> &Mat3 {
        &self.inverse_inertia
    }

    #[inline(always)]
    pub fn world_inertia(&self) -> Mat3 {
        self.in_world_axes(&self.inertia)
    }

    /// The change of speed along the unit `direction` at `point`, for a unit impulse there.
    #[inline]
    pub fn inverse_effective_mass(&self, point: &Vec3, direction: &Vec3) -> f64 {
        let push = Twist { linear: *direction, angular: (point - self.pose.position).cross(direction) };
        push.dot(&self.response(&push))
    }

    /// Puts it there at once, with no effect on its velocity.
    pub fn place(&mut self, pose: &Pose) {
        self.put(pose.position, pose.orientation());
    }

    pub fn put(&mut self, position: Vec3, orientation: Quat) {
        (self.pose.position, self.orientation) = (position, orientation);
        self.orientation_changed();
    }

    /// Moves it at once, with no effect on its velocity.
    pub fn translate(&mut self, offset: &Vec3) {
        self.pose.position += offset;
    }

    pub fn pose(&self) -> &Pose {
        &self.pose
    }

    pub fn orientation(&self) -> &Quat {
        &self.orientation
    }

    #[inline(always)]
    pub fn velocity_at(&self, point: &Vec3) -> Vec3 {
        self.velocity.linear + self.velocity.angular.cross(&(point - self.pose.position))
    }

    /// The change of velocity that an impulse makes.
    #[inline(always)]
    pub fn response(&self, impulse: &Twist) -> Twist {
        let [x, y, z] = self.inverse_inertia.data.0;
        let angular = Vec3::from(x) * impulse.angular.x
            + Vec3::from(y) * impulse.angular.y
            + Vec3::from(z) * impulse.angular.z;
        Twist { linear: impulse.linear * self.inverse_mass, angular }
    }

    #[inline(always)]
    pub fn integrate_velocity(&mut self, gravity: &Vec3, dt: f64) {
        if !self.is_active() {
            return;
        }
        self.precess(dt);
        self.velocity.linear += gravity * dt;
        if self.load.dot(&self.load) != 0.0 {
            self.velocity.add_scaled(&self.response(&self.load), dt);
            self.load = Wrench::default();
        }
    }

    #[inline(always)]
    pub fn integrate_position(&mut self, dt: f64) {
        if self.motion == Motion::Static || self.activity != Activity::Awake {
            return;
        }
        self.pose.position += self.velocity.linear * dt;
        // Normalising (1, v) turns by 2·atan|v|; the series for tan makes that |ω|·dt.
        let half_turn = self.velocity.angular * (dt / 2.0);
        let turn = nalgebra::Quaternion::from_parts(1.0, half_turn * (1.0 + half_turn.norm_squared() / 3.0));
        let turned = turn * self.orientation.into_inner();
        self.orientation = Quat::new_unchecked(turned * (1.0 / turned.norm()));
        self.orientation_changed();
    }

    #[inline(always)]
    fn orientation_changed(&mut self) {
        self.pose = Pose::new(self.pose.position, &self.orientation);
        self.inverse_inertia = self.in_world_axes(&self.principal_inverse_inertia);
    }

    /// The tensor with these principal values.
    #[inline(always)]
    fn in_world_axes(&self, scales: &Vec3) -> Mat3 {
        let (x, y, z) = (self.pose.axis(0), self.pose.axis(1), self.pose.axis(2));
        let (sx, sy, sz) = (x * scales.x, y * scales.y, z * scales.z);
        let entry =
            |row: usize, column: usize| sx[row] * x[column] + sy[row] * y[column] + sz[row] * z[column];
        let (xy, xz, yz) = (entry(0, 1), entry(0, 2), entry(1, 2));
        Mat3::new(entry(0, 0), xy, xz, xy, entry(1, 1), yz, xz, yz, entry(2, 2))
    }

    /// Euler's equations for a free body, by the midpoint rule. The momentum is only ever turned,
    /// never stretched, so even a thin body that spins fast stays stable.
    #[inline(always)]
    fn precess(&mut self, dt: f64) {
        if self.inertia.x == self.inertia.y && self.inertia.y == self.inertia.z {
            return;
        }
        let spin = self.pose.local_vector(&self.velocity.angular);
        let momentum = spin.component_mul(&self.inertia);
        // Mostly a body turns about a principal axis, or slowly, and Euler's method is as good.
        let change = (momentum.cross(&spin) * dt).component_mul(&self.principal_inverse_inertia);
        if change.norm_squared() <= SLIGHT_PRECESSION * SLIGHT_PRECESSION * spin.norm_squared() {
            self.velocity.angular += self.pose.vector(&change);
            return;
        }
        let spin_after = |spin: Vec3, time: f64| {
            let half = spin * (-time / 2.0);
            let change =
                half.cross(&(momentum + half.cross(&momentum))) * (2.0 / (1.0 + half.norm_squared()));
            (momentum + change).component_mul(&self.principal_inverse_inertia)
        };
        self.velocity.angular += self.pose.vector(&(spin_after(spin_after(spin, dt / 2.0), dt) - spin));
    }
}

save_state_as_word!(Id<Body>, |id| id.index() as u64, |from| Id::new(from.below(from.counts.bodies)));

impl SaveState for Body {
    fn save(&self, out: &mut Vec<u64>) {
        self.activity.save(out);
        if self.motion != Motion::Static {
            ((self.pose.position, self.orientation), ([self.velocity, self.load], self.still_for)).save(out);
        }
    }

    fn load(&mut self, from: &mut StateReader) {
        self.activity.load(from);
        if self.motion != Motion::Static {
            let mut kept: ((Vec3, Quat), ([Twist; 2], f64)) = Default::default();
            kept.load(from);
            ((self.pose.position, self.orientation), ([self.velocity, self.load], self.still_for)) = kept;
            self.orientation_changed();
        }
    }
}
