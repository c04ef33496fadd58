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

impl PointContact {
    /// A constraint with no normal force, which resists sliding along the first two of `axes` with up to
    /// `max_impulse`, N·s. Below that it acts as `damper`. `impulse` is the last step's, in world axes.
    pub fn resistance(
        bodies: [Id<Body>; 2],
        point: Vec3,
        axes: [Vec3; 3],
        max_impulse: f64,
        damper: Spring,
        impulse: &Vec3,
    ) -> Self {
        let zero = Vec2::zeros();
        Self {
            bodies,
            point,
            axes,
            // No step can close this gap, so the normal row never pushes.
            separation: 1e3,
            spring: Spring::RIGID,
            friction: 0.0,
            cohesion: max_impulse,
            rebound: None,
            shear: Some(Shear { springs: [damper; 2], creep: zero, drift: zero, deflection: zero }),
            rotor: None,
            impulse: Vec3::new(axes[0].dot(impulse), axes[1].dot(impulse), 0.0),
        }
    }
}

/// A shaft that carries the spin of the first body's surface, as a wheel spins on its hub. The contact's
/// torque about `axis` acts on the shaft instead of the body.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rotor {
    pub shaft: Id<Shaft>,
    /// The spin axis in world axes.
    pub axis: Vec3,
    /// From the body's centre of mass to a point on the axis, in world axes.
    pub offset: Vec3,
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
    #[inline(always)]
    pub fn deflection_after(&self, force: &Vec2, dt: f64) -> Vec2 {
        let [x, y] = self.springs;
        let (stiffness, damping) = (Vec2::new(x.stiffness, y.stiffness), Vec2::new(x.damping, y.damping));
        self.deflection
            + ((force - stiffness.component_mul(&self.deflection)) * dt)
                .component_div(&(stiffness * dt + damping))
    }
}
