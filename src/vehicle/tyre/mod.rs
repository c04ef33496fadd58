//! Steady-state tyre forces, from the Magic Formula of a `.tir` file or from a simple model with a few
//! parameters.
//!
//! The tyre axes are those of ISO 8855: x along the wheel's heading, y to its left, z normal to the ground.

mod coefficients;
mod magic_formula;
mod simple;
mod spec;
mod tir;

use std::sync::Arc;

pub use self::coefficients::Coefficients;
use self::simple::SimpleModel;
pub use self::spec::TyreSpec;
use crate::math::Vec2;

/// Lower bound on the reference speed in slip ratio and slip angle, so that both stay finite at rest, m/s.
pub const MIN_REFERENCE_SPEED: f64 = 0.5;
/// Friction coefficient of the surface on which a `.tir` file is assumed to be measured: dry asphalt.
pub const TEST_TRACK_FRICTION: f64 = 0.9;
/// Camber is clamped to this magnitude, which is beyond the range of tyre measurements, rad.
const MAX_CAMBER: f64 = 0.5;

/// The operating point of a tyre: the inputs of the steady-state models.
#[derive(Clone, Copy)]
pub struct OperatingPoint {
    /// Longitudinal and lateral velocity of the tread relative to the ground, m/s.
    pub slip_velocity: Vec2,
    /// Forward speed of the hub relative to the ground, m/s.
    pub forward_speed: f64,
    /// Circumferential speed of the tread relative to the hub, positive when rolling forwards, m/s.
    pub tread_speed: f64,
    /// Inclination to the ground's normal, positive with the top of the wheel to the right, rad.
    pub camber: f64,
    /// Normal load, N.
    pub load: f64,
    /// Friction coefficient of the ground.
    pub ground_friction: f64,
}

impl OperatingPoint {
    /// The operating point on a tyre test rig. A positive slip ratio drives, and at a positive slip angle the
    /// tyre slides to its left.
    pub fn from_slips(
        speed: f64,
        slip_ratio: f64,
        slip_angle: f64,
        camber: f64,
        load: f64,
        ground_friction: f64,
    ) -> Self {
        let slip_velocity = Vec2::new(-slip_ratio, libm::tan(slip_angle)) * speed;
        Self {
            slip_velocity,
            forward_speed: speed,
            tread_speed: speed * (1.0 + slip_ratio),
            camber,
            load,
            ground_friction,
        }
    }
}

/// A tyre's steady-state forces and moments at one operating point.
///
/// The force is also given in the secant form that the solver enforces on each axis:
/// `slip_velocity + slip_compliance·force + slip_offset = 0`. At zero speed the slip compliance vanishes,
/// which gives static friction, so a parked tyre holds.
#[derive(Clone, Copy, Default)]
pub struct TyreForces {
    /// Longitudinal and lateral force, N.
    pub force: Vec2,
    /// Slip velocity per unit of force, m/(N·s).
    pub slip_compliance: Vec2,
    /// The negated slip velocity at zero force, caused by camber and by the curves' shifts, m/s.
    pub slip_offset: Vec2,
    /// Radius of the friction circle, N: the peak force, or the current force once the slip is past the peak.
    pub force_limit: f64,
    /// Pneumatic trail: how far behind the contact centre the side force acts, m.
    pub trail: f64,
    /// The part of the aligning moment that is not side force times trail, N·m.
    pub residual_moment: f64,
    /// Magnitude of the rolling resistance moment, N·m.
    pub rolling_moment: f64,
}

impl TyreForces {
    /// The moment Mz about the ground's normal for the given side force, N·m.
    pub fn aligning_moment(&self, side_force: f64) -> f64 {
        self.residual_moment - self.trail * side_force
    }
}

/// The source of a tyre's steady-state forces.
#[derive(Clone)]
enum Model {
    Simple(SimpleModel),
    /// The coefficients of a `.tir` file, and 1 if the tyre is mounted on the side that it was measured for,
    /// or -1 if it must be mirrored.
    MagicFormula(Arc<Coefficients>, f64),
}

/// A tyre's dimensions, stiffnesses and force model.
#[derive(Clone)]
pub struct Tyre {
    /// Unloaded radius, m.
    pub radius: f64,
    pub width: f64,
    /// Vertical stiffness, N/m.
    pub vertical_stiffness: f64,
    /// Longitudinal and lateral stiffness of the carcass, N/m.
    pub carcass_stiffness: Vec2,
    /// The load at which the model's nominal parameters apply, N.
    pub nominal_load: f64,
    /// Rolling resistance coefficient. `None` uses the Magic Formula's own rolling resistance moment.
    rolling_resistance: Option<f64>,
    model: Model,
}

impl Tyre {
    /// Evaluates the force model. On frictionless ground every force and moment is zero.
    #[inline]
    pub fn steady_state(&self, state: &OperatingPoint) -> TyreForces {
        if state.ground_friction <= 0.0 {
            return TyreForces::default();
        }
        let state = OperatingPoint { camber: state.camber.clamp(-MAX_CAMBER, MAX_CAMBER), ..*state };
        let forces = match &self.model {
            Model::Simple(simple) => simple.steady_state(&state),
            Model::MagicFormula(coefficients, side) => {
                let mirror = |pair: Vec2| Vec2::new(pair.x, pair.y * side);
                let mirrored = OperatingPoint {
                    slip_velocity: mirror(state.slip_velocity),
                    camber: state.camber * side,
                    ..state
                };
                let forces = magic_formula::steady_state(coefficients, &mirrored);
                TyreForces {
                    force: mirror(forces.force),
                    slip_offset: mirror(forces.slip_offset),
                    residual_moment: forces.residual_moment * side,
                    ..forces
                }
            }
        };
        let loaded_radius = (self.radius - state.load / self.vertical_stiffness).max(self.radius / 2.0);
        TyreForces {
            rolling_moment: self
                .rolling_resistance
                .map_or(forces.rolling_moment, |coefficient| coefficient * state.load * loaded_radius),
            ..forces
        }
    }
}
