//! A rigid body and its integration, by the semi-implicit Euler method.

use std::sync::Arc;

use super::Twist;
use crate::math::{Mat3, Pose, Quat, Vec3};

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Motion {
    /// Never moves.
    Static,
    /// Keeps the velocity that it is given, whatever it meets.
    Kinematic,
    /// Moves as forces and contacts make it.
    #[default]
    Dynamic,
}

/// Its origin is its centre of mass, and its axes are its principal axes.
#[derive(Clone, Debug)]
pub struct Body {
    pub name: Arc<str>,
    pub velocity: Twist,
    /// The force and torque for the coming step, which clears them.
    pub load: Twist,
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
            load: Twist::default(),
            motion,
            pose: *pose,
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

    /// Zero for a body that no force moves.
    pub fn mass(&self) -> f64 {
        if self.is_dynamic() { 1.0 / self.inverse_mass } else { 0.0 }
    }

    /// The principal moments, kg·m².
    pub fn inertia(&self) -> &Vec3 {
        &self.inertia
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

    #[inline]
    pub fn velocity_at(&self, point: &Vec3) -> Vec3 {
        self.velocity.linear + self.velocity.angular.cross(&(point - self.pose.position))
    }

    /// The change of velocity that an impulse makes.
    #[inline(always)]
    pub fn response(&self, impulse: &Twist) -> Twist {
        let [x, y, z] = self.inverse_inertia.data.0.map(Vec3::from);
        let angular = x * impulse.angular.x + y * impulse.angular.y + z * impulse.angular.z;
        Twist { linear: impulse.linear * self.inverse_mass, angular }
    }

    #[inline]
    pub fn integrate_velocity(&mut self, gravity: &Vec3, dt: f64) {
        let load = std::mem::take(&mut self.load);
        if self.is_dynamic() {
            self.precess(dt);
            self.velocity.add_scaled(&self.response(&load), dt);
            self.velocity.linear += gravity * dt;
        }
    }

    #[inline]
    pub fn integrate_position(&mut self, dt: f64) {
        if self.motion == Motion::Static {
            return;
        }
        self.pose.position += self.velocity.linear * dt;
        // Normalising (1, v) turns by 2·atan|v|; the series for tan makes that |ω|·dt.
        let half_turn = self.velocity.angular * (dt / 2.0);
        let turn = nalgebra::Quaternion::from_parts(1.0, half_turn * (1.0 + half_turn.norm_squared() / 3.0));
        self.orientation = Quat::new_normalize(turn * self.orientation.into_inner());
        self.orientation_changed();
    }

    #[inline]
    fn orientation_changed(&mut self) {
        self.pose = Pose::new(self.pose.position, &self.orientation);
        let scaled = [0, 1, 2].map(|axis| self.pose.axis(axis) * self.principal_inverse_inertia[axis]);
        let column =
            |row: usize| (0..3).map(|axis| scaled[axis] * self.pose.rotation[(row, axis)]).sum::<Vec3>();
        self.inverse_inertia = Mat3::from_columns(&[0, 1, 2].map(column));
    }

    /// Euler's equations for a free body, by the midpoint rule. The momentum is only ever turned,
    /// never stretched, so even a thin body that spins fast stays stable.
    #[inline]
    fn precess(&mut self, dt: f64) {
        if self.inertia.x == self.inertia.y && self.inertia.y == self.inertia.z {
            return;
        }
        let spin = self.pose.local_vector(&self.velocity.angular);
        let momentum = spin.component_mul(&self.inertia);
        let spin_after = |spin: Vec3, time: f64| {
            let half = spin * (-time / 2.0);
            let change =
                half.cross(&(momentum + half.cross(&momentum))) * (2.0 / (1.0 + half.norm_squared()));
            (momentum + change).component_mul(&self.principal_inverse_inertia)
        };
        self.velocity.angular += self.pose.vector(&(spin_after(spin_after(spin, dt / 2.0), dt) - spin));
    }
}
