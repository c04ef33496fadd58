//! One point of contact: a compliant normal row and a round Coulomb cone.

use super::{Body, Shaft, Spring};
use crate::math::{Vec2, Vec3};
use crate::physics::Id;

#[derive(Clone, Debug)]
pub struct PointContact {
    pub bodies: [Id<Body>; 2],
    pub point: Vec3,
    /// Two tangents, then the normal, which points at the first body.
    pub axes: [Vec3; 3],
    /// Negative when the shapes overlap, m.
    pub separation: f64,
    pub spring: Spring,
    pub friction: f64,
    /// What it holds along the surface with no load, N·s.
    pub cohesion: f64,
    /// In an impact, the speed at which the bodies must part, m/s.
    pub rebound: Option<f64>,
    /// With none, a contact that sticks does not move at all.
    pub shear: Option<Shear>,
    pub rotor: Option<Rotor>,
    /// On the first body, along `axes`: last step's going in, this step's coming out, N·s.
    pub impulse: Vec3,
}

/// The first body's surface spins with this shaft, which takes the torque about its axis.
#[derive(Clone, Copy, Debug)]
pub struct Rotor {
    pub shaft: Id<Shaft>,
    /// In world axes, through the body's centre of mass.
    pub axis: Vec3,
}

/// An elastic surface. Along each tangent it is a spring and damper, in series with a creep.
#[derive(Clone, Copy, Debug)]
pub struct Shear {
    pub springs: [Spring; 2],
    /// Creep speed for each unit of force, m/(N·s).
    pub creep: Vec2,
    /// It slides at minus this under no force, m/s.
    pub drift: Vec2,
    /// Of the springs, m.
    pub deflection: Vec2,
}

impl Shear {
    #[inline(always)]
    pub(super) fn softness_and_bias(&self, dt: f64) -> (Vec2, Vec2) {
        let (x, y) = (self.springs[0].row_terms(dt), self.springs[1].row_terms(dt));
        (
            Vec2::new(x.softness, y.softness) + self.creep * (1.0 / dt),
            self.drift - Vec2::new(x.gain, y.gain).component_mul(&self.deflection),
        )
    }

    /// The deflection after a step in which the surface carried `force`, stuck or sliding.
    pub fn deflection_after(&self, force: &Vec2, dt: f64) -> Vec2 {
        Vec2::from_fn(|axis, _| {
            let (spring, deflection) = (self.springs[axis], self.deflection[axis]);
            deflection + dt * spring.mobility(dt) * (force[axis] - spring.stiffness * deflection)
        })
    }
}
