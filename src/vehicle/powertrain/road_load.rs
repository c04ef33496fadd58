//! Estimates what resists the vehicle, so that the automatic does not change up into a gear that cannot pull.
//!
//! The road load is the drive force less the mass times the acceleration. That takes in grade, soil and
//! a towed load alike, and needs no sensor that a real gearbox lacks.

use crate::physics::{AIR_DENSITY, save_state};

/// Time constant of the low-pass filter on both the force and the speed, s.
const FILTER_TIME: f64 = 0.3;

#[derive(Clone)]
pub struct RoadLoad {
    /// Of the vehicle with its trailer, kg.
    pub mass: f64,
    drag_area: f64,
    /// The filtered drive force, N, and road speed, m/s.
    force: f64,
    speed: f64,
    /// The estimate at that speed, N.
    load: f64,
}

save_state!(RoadLoad { force, speed, load; skip: mass, drag_area });

impl RoadLoad {
    pub fn new(mass: f64, drag_area: f64) -> Self {
        Self { mass, drag_area, force: 0.0, speed: 0.0, load: 0.0 }
    }

    pub fn update(&mut self, drive_force: f64, speed: f64, dt: f64) {
        let acceleration = (speed - self.speed) / FILTER_TIME;
        self.force += (drive_force - self.force) * (dt / FILTER_TIME);
        self.speed += acceleration * dt;
        self.load = self.force - self.mass * acceleration;
    }

    /// The load that the same road would give at another speed, N.
    pub fn at(&self, speed: f64) -> f64 {
        self.load + 0.5 * AIR_DENSITY * self.drag_area * (speed * speed - self.speed * self.speed)
    }

    pub fn carry_on_from(&mut self, old: &Self) {
        *self = Self { mass: self.mass, drag_area: self.drag_area, ..*old };
    }
}
