//! Estimates the road load, so that the automatic does not shift up into a gear with too little tractive
//! force.
//!
//! The road load is the drive force minus mass times acceleration. That covers gradient, soil and towing
//! resistance alike, and needs no sensor that a real gearbox lacks.

use crate::physics::{AIR_DENSITY, save_state};

/// Time constant of the low-pass filter on both the force and the speed, s.
const FILTER_TIME: f64 = 0.3;

/// A filtered estimate of the total force that resists the vehicle's motion.
#[derive(Clone)]
pub struct RoadLoad {
    /// Mass of the vehicle and its trailers, kg.
    pub mass: f64,
    drag_area: f64,
    /// Filtered drive force, N.
    force: f64,
    /// Filtered road speed, m/s.
    speed: f64,
    /// Estimated road load at `speed`, N.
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

    /// Starts the estimate at a steady `speed`, m/s, which it would otherwise take for an acceleration.
    pub fn start_at(&mut self, speed: f64) {
        self.speed = speed;
    }

    /// The road load at another speed on the same road, corrected for aerodynamic drag, N.
    pub fn at(&self, speed: f64) -> f64 {
        self.load + 0.5 * AIR_DENSITY * self.drag_area * (speed * speed - self.speed * self.speed)
    }

    /// Copies the filter's state from `old`, keeping this vehicle's mass and drag area.
    pub fn transfer_state_from(&mut self, old: &Self) {
        *self = Self { mass: self.mass, drag_area: self.drag_area, ..*old };
    }
}
