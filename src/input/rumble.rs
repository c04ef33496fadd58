//! Computes the gamepad's rumble strength from the acceleration of the chassis.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::math::{Vec3, ramp};

/// The accelerations at which rumble starts and reaches full strength, m/s². The first is beyond what tyres
/// or a free fall can produce, and the second is a crash.
const ACCELERATION_RANGE: [f64; 2] = [15.0, 60.0];
/// The time that rumble takes to fade from full strength to zero, s.
const FADE_TIME: f64 = 0.25;

/// The peak rumble strength since it was last read, from 0 to 1, stored as the bits of an `f32`. The physics
/// thread raises it, and the gamepad thread reads it.
#[derive(Clone, Default)]
pub struct RumbleStrength(Arc<AtomicU32>);

impl RumbleStrength {
    /// Returns the strength and resets it to 0, so the rumble stops when the simulation stops stepping.
    pub fn take(&self) -> f32 {
        f32::from_bits(self.0.swap(0, Relaxed))
    }
}

/// The physics thread's rumble envelope: an instant attack and a linear decay.
#[derive(Default)]
pub struct Rumble {
    pub strength: RumbleStrength,
    /// The present strength, from 0 to 1.
    pub level: f64,
}

impl Rumble {
    /// Updates the strength from the chassis' velocity change, m/s, over a step of `dt` seconds.
    pub fn update(&mut self, velocity_change: Vec3, dt: f64) {
        self.level = ramp(velocity_change.norm() / dt, ACCELERATION_RANGE[0], ACCELERATION_RANGE[1])
            .max(self.level - dt / FADE_TIME);
        // Non-negative floats have the same order as their bit patterns, so an integer maximum works.
        self.strength.0.fetch_max((self.level as f32).abs().to_bits(), Relaxed);
    }
}
