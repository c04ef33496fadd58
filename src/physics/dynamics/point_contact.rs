//! Single-point contacts, which are used for tyres, and for hard bodies under the SOR solver.

use super::{Body, Shaft, Spring};
use crate::math::{Vec2, Vec3};
use crate::physics::Id;

/// One contact point: a compliant normal row, and two friction rows within a circular Coulomb cone.
#[derive(Clone, Debug)]
pub struct PointContact {
    pub bodies: [Id<Body>; 2],
    pub point: Vec3,
    /// Two tangents, then the normal, which points towards the first body.
    pub axes: [Vec3; 3],
    /// Distance between the surfaces, negative when they overlap, m.
    pub separation: f64,
    pub spring: Spring,
    /// Coulomb friction coefficient.
    pub friction: f64,
    /// The tangential impulse that the contact can carry under no normal load, N·s.
    pub cohesion: f64,
    /// In an impact that bounces, the speed at which the bodies must separate, m/s.
    pub rebound: Option<f64>,
    /// Tangential compliance. With `None`, a sticking contact allows no tangential motion at all.
    pub shear: Option<Shear>,
    pub rotor: Option<Rotor>,
    /// Impulse on the first body along `axes`: the last step's before the solve, for warm starting, and this
    /// step's after it, N·s.
    pub impulse: Vec3,
}

/// A shaft that carries the spin of the first body's surface, as a wheel spins on its hub. The contact's
/// torque about `axis` acts on the shaft instead of the body.
#[derive(Clone, Copy, Debug)]
pub struct Rotor {
    pub shaft: Id<Shaft>,
    /// The spin axis in world axes. It passes through the body's centre of mass.
    pub axis: Vec3,
}

/// The tangential compliance of a contact. Along each tangent it is a spring and damper, in series with
/// viscous creep.
#[derive(Clone, Copy, Debug)]
pub struct Shear {
    pub springs: [Spring; 2],
    /// Creep speed per unit force along each tangent, m/(N·s).
    pub creep: Vec2,
    /// Offset of the slip velocity: under zero force, the contact slides at `-drift`, m/s.
    pub drift: Vec2,
    /// The springs' current deflection, which has the sign of the force on the first body, m.
    pub deflection: Vec2,
}

impl Shear {
    /// The softness and the velocity bias of the two tangential rows.
    #[inline(always)]
    pub(super) fn softness_and_bias(&self, dt: f64) -> (Vec2, Vec2) {
        let (x, y) = (self.springs[0].row_terms(dt), self.springs[1].row_terms(dt));
        (
            Vec2::new(x.softness, y.softness) + self.creep * (1.0 / dt),
            self.drift - Vec2::new(x.bias_rate, y.bias_rate).component_mul(&self.deflection),
        )
    }

    /// The springs' deflection after a step in which the contact carried `force`, whether sticking or
    /// sliding.
    pub fn deflection_after(&self, force: &Vec2, dt: f64) -> Vec2 {
        Vec2::from_fn(|axis, _| {
            let (spring, deflection) = (self.springs[axis], self.deflection[axis]);
            deflection + dt * spring.rate_per_force(dt) * (force[axis] - spring.stiffness * deflection)
        })
    }
}
