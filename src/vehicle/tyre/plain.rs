//! A tyre of a few numbers: the Magic Formula `F = D·sin(C·atan(B·s))` with E = 0, on the combined
//! slip of the brush model (slip speed over tread speed). Its trail is the brush model's too.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use super::{CRAWL, Grip, Rolling};
use crate::math::Vec2;

/// However heavy the load, this share of the grip and of the stiffness for each newton is left.
const MIN_SHARE: f64 = 0.3;

#[derive(Clone, Copy)]
pub struct Plain {
    /// Force over load for each unit of slip, along and across.
    pub stiffness: Vec2,
    pub peak_grip: f64,
    /// The Magic Formula's C.
    pub shape: f64,
    /// The slip angle that one radian of camber is worth.
    pub camber_slip: f64,
    pub nominal_load: f64,
    /// The shares of the grip and of the cornering stiffness that a doubled load costs.
    pub grip_sensitivity: f64,
    pub stiffness_sensitivity: f64,
    pub trail: f64,
}

impl Plain {
    /// The C with which the curve ends at the sliding grip.
    pub fn shape_for(peak_grip: f64, sliding_grip: f64) -> f64 {
        2.0 - FRAC_2_PI * libm::asin(sliding_grip / peak_grip)
    }

    #[inline]
    pub fn grip(&self, rolling: &Rolling) -> Grip {
        let share =
            |sensitivity: f64| (1.0 - sensitivity * (rolling.load / self.nominal_load - 1.0)).max(MIN_SHARE);
        let peak = self.peak_grip * share(self.grip_sensitivity) * rolling.ground_friction * rolling.load;
        let stiffness =
            Vec2::new(self.stiffness.x, self.stiffness.y * share(self.stiffness_sensitivity)) * rolling.load;
        let speed = rolling.tread_speed.abs();
        let drift = Vec2::y() * (self.camber_slip * rolling.camber * speed);
        let linear_force = -(rolling.slip_velocity + drift).component_mul(&stiffness) / speed.max(CRAWL);
        let demand = linear_force.norm() / peak;
        let phase = self.shape * libm::atan(demand / self.shape);
        let used = libm::sin(phase);
        let softening = if demand > 1e-6 { demand / used } else { 1.0 };
        let sliding = (demand / 3.0).min(1.0);
        let trail = self.trail * (1.0 - sliding).powi(3) / (1.0 - sliding + sliding * sliding / 3.0);
        Grip {
            force: linear_force / softening,
            creep: stiffness.map(|stiffness| speed * softening / stiffness),
            drift,
            limit: if phase > FRAC_PI_2 { peak * used } else { peak },
            trail: trail * (rolling.tread_speed / CRAWL).clamp(-1.0, 1.0),
            ..Grip::default()
        }
    }
}
