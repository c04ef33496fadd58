//! A rigid body and its integration, by the semi-implicit Euler method.

use std::sync::Arc;

use super::{Twist, Wrench};
use crate::math::{Mat3, Pose, Quat, Vec3};
use crate::physics::{Id, SaveState, StateReader, save_state_as_word};

/// While the gyroscopic term changes the angular velocity by less than this fraction in a step, explicit
/// Euler is used for it: the error is of the order of the square of the fraction, which is negligible.
const MAX_EXPLICIT_PRECESSION: f64 = 2e-4;

/// A body's motion type.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Motion {
    /// Never moves.
    Static,
    /// Keeps the velocity that it is given, unaffected by forces and contacts.
    Kinematic,
    /// Moves under forces and contacts.
    #[default]
    Dynamic,
}

/// Whether a body takes part in the step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity {
    Awake,
    /// Sleeping. All bodies with the same `island` wake together.
    Asleep {
        island: u32,
    },
    /// Not in the world: removed, or not yet spawned.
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

/// A rigid body. Its origin is its centre of mass, and its axes are its principal axes of inertia.
#[derive(Clone, Debug)]
pub struct Body {
    pub name: Arc<str>,
    pub velocity: Twist,
    /// The external force and torque about the centre of mass for the next step, which clears them.
    pub load: Wrench,
    pub activity: Activity,
    /// How long the body has been below the sleep speed, s. It runs only for a body that may sleep.
    pub sleep_timer: f64,
    /// Bounding radius of the body's shapes about its centre of mass, m.
    pub radius: f64,
    motion: Motion,
    pose: Pose,
    /// The integrated orientation, from which the rotation matrix in `pose` is derived.
    orientation: Quat,
    inverse_mass: f64,
    inertia: Vec3,
    principal_inverse_inertia: Vec3,
    /// The inverse inertia tensor in world axes.
    inverse_inertia: Mat3,
}

impl Body {
    /// A dynamic body of `mass` kg, with principal moments of `inertia` in kg·m².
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
            sleep_timer: 0.0,
            radius: 0.0,
            motion,
            // A snapshot stores only the quaternion. A body that can move derives its matrix from that from
            // the start, so that loading a snapshot reproduces the same bits.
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

    /// Whether the body is dynamic and awake, so that forces move it in this step.
    #[inline(always)]
    pub fn is_active(&self) -> bool {
        self.is_dynamic() && self.activity == Activity::Awake
    }

    pub fn is_present(&self) -> bool {
        self.activity != Activity::Absent
    }

    /// Whether the body is kinematic and has a non-zero velocity. Nothing that touches such a body may sleep.
    pub fn is_moving_kinematic(&self) -> bool {
        self.motion == Motion::Kinematic && self.is_present() && self.velocity != Twist::default()
    }

    /// The mass, kg; zero for a static or kinematic body.
    pub fn mass(&self) -> f64 {
        if self.is_dynamic() { 1.0 / self.inverse_mass } else { 0.0 }
    }

    pub fn inverse_mass(&self) -> f64 {
        self.inverse_mass
    }

    /// The principal moments of inertia, kg·m².
    pub fn inertia(&self) -> &Vec3 {
        &self.inertia
    }

    /// The inverse inertia tensor in world axes.
    pub fn inverse_inertia(&self) -> &Mat3 {
        &self.inverse_inertia
    }

    #[inline(always)]
    pub fn world_inertia(&self) -> Mat3 {
        self.in_world_axes(&self.inertia)
    }

    /// The change in the speed of the world point `point` along the unit vector `direction`, per unit impulse
    /// applied there in that direction, 1/kg.
    #[inline]
    pub fn inverse_effective_mass(&self, point: &Vec3, direction: &Vec3) -> f64 {
        let jacobian = Twist { linear: *direction, angular: (point - self.pose.position).cross(direction) };
        jacobian.dot(&self.response(&jacobian))
    }

    /// Teleports the body to `pose`, leaving its velocity unchanged.
    pub fn set_pose(&mut self, pose: &Pose) {
        self.set_position_and_orientation(pose.position, pose.orientation());
    }

    /// Like `set_pose`, but stores the quaternion exactly as given.
    pub fn set_position_and_orientation(&mut self, position: Vec3, orientation: Quat) {
        (self.pose.position, self.orientation) = (position, orientation);
        self.orientation_changed();
    }

    /// Teleports the body by `offset`, leaving its velocity unchanged.
    pub fn translate(&mut self, offset: &Vec3) {
        self.pose.position += offset;
    }

    pub fn pose(&self) -> &Pose {
        &self.pose
    }

    pub fn orientation(&self) -> &Quat {
        &self.orientation
    }

    /// The velocity of the body at the world point `point`.
    #[inline(always)]
    pub fn velocity_at(&self, point: &Vec3) -> Vec3 {
        self.velocity.linear + self.velocity.angular.cross(&(point - self.pose.position))
    }

    /// The change in velocity caused by a linear and angular impulse about the centre of mass: M⁻¹·impulse.
    #[inline(always)]
    pub fn response(&self, impulse: &Twist) -> Twist {
        let [x, y, z] = self.inverse_inertia.data.0;
        let angular = Vec3::from(x) * impulse.angular.x
            + Vec3::from(y) * impulse.angular.y
            + Vec3::from(z) * impulse.angular.z;
        Twist { linear: impulse.linear * self.inverse_mass, angular }
    }

    /// Applies the gyroscopic term, gravity and `load` over a step of `dt` seconds, and clears `load`.
    #[inline(always)]
    pub fn integrate_velocity(&mut self, gravity: &Vec3, dt: f64) {
        if !self.is_active() {
            return;
        }
        self.apply_gyroscopic_term(dt);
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
        // The normalised quaternion (1, v) rotates by 2·atan|v|. Taking |v| from the series for tan(|ω|·dt/2)
        // makes that angle |ω|·dt.
        let half_angle = self.velocity.angular * (dt / 2.0);
        let rotation =
            nalgebra::Quaternion::from_parts(1.0, half_angle * (1.0 + half_angle.norm_squared() / 3.0));
        let rotated = rotation * self.orientation.into_inner();
        self.orientation = Quat::new_unchecked(rotated * (1.0 / rotated.norm()));
        self.orientation_changed();
    }

    /// Recomputes the rotation matrix and the world inverse inertia from `orientation`.
    #[inline(always)]
    fn orientation_changed(&mut self) {
        self.pose = Pose::new(self.pose.position, &self.orientation);
        self.inverse_inertia = self.in_world_axes(&self.principal_inverse_inertia);
    }

    /// The tensor in world axes whose principal values along the body's axes are `scales`: R·diag(scales)·Rᵀ.
    #[inline(always)]
    fn in_world_axes(&self, scales: &Vec3) -> Mat3 {
        let (x, y, z) = (self.pose.axis(0), self.pose.axis(1), self.pose.axis(2));
        let (sx, sy, sz) = (x * scales.x, y * scales.y, z * scales.z);
        let entry =
            |row: usize, column: usize| sx[row] * x[column] + sy[row] * y[column] + sz[row] * z[column];
        let (xy, xz, yz) = (entry(0, 1), entry(0, 2), entry(1, 2));
        Mat3::new(entry(0, 0), xy, xz, xy, entry(1, 1), yz, xz, yz, entry(2, 2))
    }

    /// Integrates Euler's equations for a torque-free body by the midpoint rule. The angular momentum is only
    /// rotated, never scaled, so even a thin body that spins fast stays stable.
    #[inline(always)]
    fn apply_gyroscopic_term(&mut self, dt: f64) {
        if self.inertia.x == self.inertia.y && self.inertia.y == self.inertia.z {
            return;
        }
        let spin = self.pose.local_vector(&self.velocity.angular);
        let momentum = spin.component_mul(&self.inertia);
        // Most bodies rotate slowly or about a principal axis, and then explicit Euler is accurate enough.
        let change = (momentum.cross(&spin) * dt).component_mul(&self.principal_inverse_inertia);
        if change.norm_squared() <= MAX_EXPLICIT_PRECESSION * MAX_EXPLICIT_PRECESSION * spin.norm_squared() {
            self.velocity.angular += self.pose.vector(&change);
            return;
        }
        // The angular velocity after the body has rotated at `spin` for `time`, which rotates the momentum
        // the opposite way in body axes.
        let spin_after = |spin: Vec3, time: f64| {
            let half = spin * (-time / 2.0);
            let change =
                half.cross(&(momentum + half.cross(&momentum))) * (2.0 / (1.0 + half.norm_squared()));
            (momentum + change).component_mul(&self.principal_inverse_inertia)
        };
        self.velocity.angular += self.pose.vector(&(spin_after(spin_after(spin, dt / 2.0), dt) - spin));
    }
}

save_state_as_word!(Id<Body>, |id| id.index() as u64, |from| Id::new(from.next_below(from.counts.bodies)));

impl SaveState for Body {
    fn save(&self, out: &mut Vec<u64>) {
        self.activity.save(out);
        if self.motion != Motion::Static {
            ((self.pose.position, self.orientation), ([self.velocity, self.load], self.sleep_timer))
                .save(out);
        }
    }

    fn load(&mut self, from: &mut StateReader) {
        self.activity.load(from);
        if self.motion != Motion::Static {
            let mut saved: ((Vec3, Quat), ([Twist; 2], f64)) = Default::default();
            saved.load(from);
            ((self.pose.position, self.orientation), ([self.velocity, self.load], self.sleep_timer)) = saved;
            self.orientation_changed();
        }
    }
}
