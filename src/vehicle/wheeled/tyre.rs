//! A tyre's steady-state grip: the Magic Formula `F = D·sin(C·atan(B·s))` of Pacejka, "Tire and
//! Vehicle Dynamics", with E = 0, on the combined slip of the brush model (slip speed over
//! rolling speed).

use std::f64::consts::FRAC_2_PI;

use serde::Deserialize;

use crate::files::{Check, NOT_NEGATIVE, POSITIVE, Range, Validate};
use crate::math::Vec2;

/// Slip is taken against at least this rolling speed, so that it stays finite at rest, m/s.
pub const CRAWL: f64 = 0.5;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct TyreSpec {
    /// Unloaded, m.
    pub radius: f64,
    pub width: f64,
    /// Vertical, N/m.
    pub stiffness: f64,
    /// Peak friction, as a multiple of the ground's.
    #[serde(default = "default_peak_grip")]
    pub peak_grip: f64,
    /// Friction when locked, as a multiple of the ground's.
    #[serde(default = "default_sliding_grip")]
    pub sliding_grip: f64,
    /// Drive force over load, for each unit of slip ratio.
    #[serde(default = "default_slip_stiffness")]
    pub slip_stiffness: f64,
    /// Side force over load, for each radian of slip angle.
    #[serde(default = "default_cornering_stiffness")]
    pub cornering_stiffness: f64,
    /// Rolling drag over load.
    #[serde(default = "default_rolling_resistance")]
    pub rolling_resistance: f64,
}

fn default_peak_grip() -> f64 {
    1.15
}

fn default_sliding_grip() -> f64 {
    1.0
}

fn default_slip_stiffness() -> f64 {
    20.0
}

fn default_cornering_stiffness() -> f64 {
    15.0
}

fn default_rolling_resistance() -> f64 {
    0.012
}

impl Validate for TyreSpec {
    fn validate(&self, check: &mut Check) {
        check.within("radius", self.radius, Range(0.01, 10.0));
        check.within("width", self.width, Range(0.005, 10.0));
        check.within("stiffness", self.stiffness, POSITIVE);
        check.within("peak_grip", self.peak_grip, Range(0.01, 10.0));
        check.within("sliding_grip", self.sliding_grip, Range(0.01, self.peak_grip));
        check.within("slip_stiffness", self.slip_stiffness, POSITIVE);
        check.within("cornering_stiffness", self.cornering_stiffness, POSITIVE);
        check.within("rolling_resistance", self.rolling_resistance, NOT_NEGATIVE);
    }
}

#[derive(Clone, Copy)]
pub struct GripCurve {
    /// Force over load for each unit of slip, along and across.
    stiffness: Vec2,
    peak_grip: f64,
    /// The Magic Formula's C, chosen so that the curve ends at the sliding grip.
    shape: f64,
}

/// The curve at one slip, in the terms of a solver contact.
pub struct Grip {
    /// The radius of the Coulomb cone: the peak, or past it the curve itself.
    pub friction: f64,
    /// Slip speed for each unit of force over load, m/s. Zero at rest, so a parked tyre holds.
    pub creep: Vec2,
}

impl GripCurve {
    pub fn new(spec: &TyreSpec) -> Self {
        Self {
            stiffness: Vec2::new(spec.slip_stiffness, spec.cornering_stiffness),
            peak_grip: spec.peak_grip,
            shape: 2.0 - FRAC_2_PI * libm::asin(spec.sliding_grip / spec.peak_grip),
        }
    }

    pub fn grip(&self, slip_velocity: &Vec2, rolling_speed: f64, ground_friction: f64) -> Grip {
        let peak = self.peak_grip * ground_friction;
        if peak <= 0.0 {
            return Grip { friction: 0.0, creep: Vec2::zeros() };
        }
        // The force that a linear tyre would make, over the peak force.
        let demand = slip_velocity.component_mul(&self.stiffness).norm() / (rolling_speed.max(CRAWL) * peak);
        let phase = self.shape * libm::atan(demand / self.shape);
        let used = libm::sin(phase);
        let softening = if demand > 1e-6 { demand / used } else { 1.0 };
        Grip {
            friction: if phase * FRAC_2_PI > 1.0 { peak * used } else { peak },
            creep: self.stiffness.map(|stiffness| rolling_speed * softening / stiffness),
        }
    }
}
