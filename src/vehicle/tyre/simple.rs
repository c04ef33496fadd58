//! The simple tyre model, for tyres with no `.tir` file: the Magic Formula `F = D·sin(C·atan(B·s))` with E =
//! 0, applied to the brush model's combined slip (slip speed over tread speed). The pneumatic trail also
//! follows the brush model.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use super::{MIN_REFERENCE_SPEED, OperatingPoint, TyreForces};
use crate::math::Vec2;

/// Lower bound on the factor by which load sensitivity scales the friction and cornering coefficients.
const MIN_LOAD_FACTOR: f64 = 0.3;

/// Parameters of the simple tyre model.
#[derive(Clone, Copy)]
pub struct SimpleModel {
    /// Longitudinal and lateral slip stiffness, divided by load.
    pub stiffness: Vec2,
    /// Peak friction coefficient, as a multiple of the ground's.
    pub peak_grip: f64,
    /// The Magic Formula's shape factor C.
    pub shape: f64,
    /// The slip angle that gives the same side force as one radian of camber.
    pub camber_slip: f64,
    pub nominal_load: f64,
    /// Fraction by which the friction coefficient falls at twice the nominal load.
    pub grip_sensitivity: f64,
    /// Fraction by which the lateral `stiffness` falls at twice the nominal load.
    pub stiffness_sensitivity: f64,
    /// Pneumatic trail at zero slip, m.
    pub trail: f64,
}

impl SimpleModel {
    /// The shape factor C that makes the curve tend to `sliding_grip` at large slip.
    pub fn shape_for(peak_grip: f64, sliding_grip: f64) -> f64 {
        2.0 - FRAC_2_PI * libm::asin(sliding_grip / peak_grip)
    }

    #[inline]
    pub fn steady_state(&self, state: &OperatingPoint) -> TyreForces {
        let load_factor = |sensitivity: f64| {
            (1.0 - sensitivity * (state.load / self.nominal_load - 1.0)).max(MIN_LOAD_FACTOR)
        };
        let peak = self.peak_grip * load_factor(self.grip_sensitivity) * state.ground_friction * state.load;
        let stiffness =
            Vec2::new(self.stiffness.x, self.stiffness.y * load_factor(self.stiffness_sensitivity))
                * state.load;
        let speed = state.tread_speed.abs();
        let drift = Vec2::y() * (self.camber_slip * state.camber * speed);
        let linear_force =
            -(state.slip_velocity + drift).component_mul(&stiffness) / speed.max(MIN_REFERENCE_SPEED);
        let normalised_slip = linear_force.norm() / peak;
        let phase = self.shape * libm::atan(normalised_slip / self.shape);
        let utilisation = libm::sin(phase);
        // The ratio of the linear force to the actual force.
        let softening = if normalised_slip > 1e-6 { normalised_slip / utilisation } else { 1.0 };
        // In the brush model the whole contact patch slides once the linear force is three times the peak.
        let sliding_fraction = (normalised_slip / 3.0).min(1.0);
        let trail = self.trail * (1.0 - sliding_fraction).powi(3)
            / (1.0 - sliding_fraction + sliding_fraction * sliding_fraction / 3.0);
        TyreForces {
            force: linear_force / softening,
            slip_compliance: stiffness.map(|stiffness| speed * softening / stiffness),
            slip_offset: drift,
            force_limit: if phase > FRAC_PI_2 { peak * utilisation } else { peak },
            trail: trail * (state.tread_speed / MIN_REFERENCE_SPEED).clamp(-1.0, 1.0),
            ..TyreForces::default()
        }
    }
}
