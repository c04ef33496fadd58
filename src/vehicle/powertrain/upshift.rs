//! What the automatic gearbox remembers of its last upshift, so that it neither undoes a good one nor repeats a bad one.

use crate::physics::save_state;

/// Throttles and loads that differ by less than these count as the same: a share of the travel, and of the load.
const SAME_THROTTLE: f64 = 0.05;
const SAME_LOAD: f64 = 0.2;
/// An upshift that is undone within this time has failed, s.
const TRIAL_TIME: f64 = 12.0;
/// A failed upshift is tried again after this long, even if nothing has changed, s.
const RETRY_TIME: f64 = 60.0;

#[derive(Clone, Copy, Default)]
pub struct Upshift {
    throttle: f64,
    /// The road speed, m/s, and the road load, N, just before it.
    pub speed: f64,
    load: f64,
    /// On a hill the break in drive can slow the vehicle below the downshift point. This holds until it is above it.
    pub is_recovering: bool,
    has_failed: bool,
}

save_state!(Upshift { throttle, speed, load, is_recovering, has_failed });

impl Upshift {
    pub fn new(throttle: f64, speed: f64, load: f64) -> Self {
        Self { throttle, speed, load, is_recovering: true, has_failed: false }
    }

    /// Whether the new gear gets time to make up the lost speed. More throttle asks for the lower gear back.
    pub fn may_recover(&self, throttle: f64) -> bool {
        self.is_recovering && throttle < self.throttle + SAME_THROTTLE
    }

    /// `load` is the present road load at the upshift's speed, N.
    pub fn note_downshift(&mut self, throttle: f64, load: f64, time_in_gear: f64) {
        // The estimate of the load is rougher so soon after a shift.
        let has_same_load = load < (1.0 + 2.0 * SAME_LOAD) * self.load;
        self.has_failed = time_in_gear < TRIAL_TIME && self.has_same_throttle(throttle) && has_same_load;
        self.is_recovering = false;
    }

    pub fn would_fail_again(&self, throttle: f64, load: f64, time_in_gear: f64) -> bool {
        self.has_failed
            && time_in_gear < RETRY_TIME
            && self.has_same_throttle(throttle)
            && load > (1.0 - SAME_LOAD) * self.load
    }

    fn has_same_throttle(&self, throttle: f64) -> bool {
        (throttle - self.throttle).abs() < SAME_THROTTLE
    }
}
