//! How hard a pad shakes: with the jolts that the chassis takes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::math::{Vec3, ramp};

/// From beyond what tyres or a free fall can give, to a crash, m/s².
const JOLTS: [f64; 2] = [15.0, 60.0];
/// A jolt of full strength fades in this time, s.
const FADE_TIME: f64 = 0.25;

/// From 0 to 1. Taking it leaves 0, so a pad goes still once the steps stop.
#[derive(Clone, Default)]
pub struct Strength(Arc<AtomicU32>);

impl Strength {
    pub fn take(&self) -> f32 {
        f32::from_bits(self.0.swap(0, Relaxed))
    }
}

#[derive(Default)]
pub struct Rumble {
    pub strength: Strength,
    level: f64,
}

impl Rumble {
    pub fn feel(&mut self, velocity_change: Vec3, dt: f64) {
        self.level = ramp(velocity_change.norm() / dt, JOLTS[0], JOLTS[1]).max(self.level - dt / FADE_TIME);
        // Positive floats order as their bits do.
        self.strength.0.fetch_max((self.level as f32).abs().to_bits(), Relaxed);
    }
}
