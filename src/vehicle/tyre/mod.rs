//! A tyre's steady state, from a `.tir` file or from a few plain numbers.
//!
//! Axes are those of ISO 8855: x along the tread, y to its left, z out of the ground.

mod coefficients;
mod magic_formula;
mod plain;
mod spec;
mod tir;

use std::sync::Arc;

pub use self::coefficients::Coefficients;
use self::plain::Plain;
pub use self::spec::TyreSpec;
use crate::math::Vec2;

/// Slip is taken against at least this speed, so that it stays finite at rest, m/s.
pub const CRAWL: f64 = 0.5;
/// The friction of the ground on which a file's curves are taken to have been measured: dry asphalt.
pub const TEST_TRACK_FRICTION: f64 = 0.9;
/// No tyre is measured further over than this, rad.
const MAX_CAMBER: f64 = 0.5;

/// How a tyre meets the ground.
#[derive(Clone, Copy)]
pub struct Rolling {
    /// Of the tread over the ground, m/s.
    pub slip_velocity: Vec2,
    /// Of the hub over the ground, and of the tread round the hub, m/s.
    pub forward_speed: f64,
    pub tread_speed: f64,
    /// Positive with its top to the right, rad.
    pub camber: f64,
    /// In N.
    pub load: f64,
    pub ground_friction: f64,
}

impl Rolling {
    /// As on a test rig. A positive slip ratio drives, and at a positive angle it slides to its left.
    pub fn on_a_rig(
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

/// The steady state at one slip, also as the line `slip velocity + creep·force + drift = 0` that
/// the solver can hold. That line stands upright at rest, so a parked tyre holds.
#[derive(Clone, Copy, Default)]
pub struct Grip {
    pub force: Vec2,
    /// In m/(N·s) and m/s.
    pub creep: Vec2,
    pub drift: Vec2,
    /// The radius of the Coulomb cone: the peak, or past it the force itself, N.
    pub limit: f64,
    /// How far behind the middle the side force acts, m, and what else turns the tyre about z, N·m.
    pub trail: f64,
    pub residual_moment: f64,
    /// Against its spin, N·m.
    pub rolling_moment: f64,
}

impl Grip {
    pub fn aligning_moment(&self, side_force: f64) -> f64 {
        self.residual_moment - self.trail * side_force
    }
}

#[derive(Clone)]
enum Model {
    Plain(Plain),
    /// With 1 if it runs on the side that it was measured for, and -1 if not.
    File(Arc<Coefficients>, f64),
}

#[derive(Clone)]
pub struct Tyre {
    /// Unloaded, m.
    pub radius: f64,
    pub width: f64,
    /// In N/m: vertical, and of the carcass along and across.
    pub stiffness: f64,
    pub carcass: Vec2,
    /// In N.
    pub nominal_load: f64,
    /// Drag over load, where the model has none of its own.
    rolling_resistance: Option<f64>,
    model: Model,
}

impl Tyre {
    #[inline]
    pub fn grip(&self, rolling: &Rolling) -> Grip {
        if rolling.ground_friction <= 0.0 {
            return Grip::default();
        }
        let rolling = Rolling { camber: rolling.camber.clamp(-MAX_CAMBER, MAX_CAMBER), ..*rolling };
        let grip = match &self.model {
            Model::Plain(plain) => plain.grip(&rolling),
            Model::File(coefficients, side) => {
                let mirror = |pair: Vec2| Vec2::new(pair.x, pair.y * side);
                let seen = Rolling {
                    slip_velocity: mirror(rolling.slip_velocity),
                    camber: rolling.camber * side,
                    ..rolling
                };
                let grip = magic_formula::grip(coefficients, &seen);
                Grip {
                    force: mirror(grip.force),
                    drift: mirror(grip.drift),
                    residual_moment: grip.residual_moment * side,
                    ..grip
                }
            }
        };
        let loaded_radius = (self.radius - rolling.load / self.stiffness).max(self.radius / 2.0);
        Grip {
            rolling_moment: self
                .rolling_resistance
                .map_or(grip.rolling_moment, |drag| drag * rolling.load * loaded_radius),
            ..grip
        }
    }
}
