//! The automatic gearbox's memory of its last upshift. It prevents hunting: a successful upshift is not
//! undone too early, and a failed one is not repeated under the same conditions.

use crate::physics::save_state;

/// Throttle positions that differ by less than this count as equal.
const THROTTLE_TOLERANCE: f64 = 0.05;
/// Road loads that differ by less than this fraction count as equal.
const LOAD_TOLERANCE: f64 = 0.2;
/// An upshift that is undone within this time has failed, s.
const TRIAL_TIME: f64 = 12.0;
/// A failed upshift is tried again after this long, even if nothing has changed, s.
const RETRY_TIME: f64 = 60.0;

/// The conditions and the outcome of the last upshift.
#[derive(Clone, Copy, Default)]
pub struct LastUpshift {
    throttle: f64,
    /// Road speed just before the upshift, m/s.
    pub speed: f64,
    /// Road load just before the upshift, N.
    load: f64,
    /// True from the upshift until the vehicle is above the downshift point. On a hill, the torque
    /// interruption can slow it below that point.
    pub is_recovering: bool,
    /// Whether a downshift soon undid the upshift, at a similar throttle and load.
    has_failed: bool,
}

save_state!(LastUpshift { throttle, speed, load, is_recovering, has_failed });

impl LastUpshift {
    pub fn new(throttle: f64, speed: f64, load: f64) -> Self {
        Self { throttle, speed, load, is_recovering: true, has_failed: false }
    }

    /// Whether to hold the new gear while the vehicle regains speed. Opening the throttle further ends the
    /// hold.
    pub fn may_recover(&self, throttle: f64) -> bool {
        self.is_recovering && throttle < self.throttle + THROTTLE_TOLERANCE
    }

    /// Records a downshift, and whether it shows that the upshift failed. `load` is the current road load,
    /// evaluated at the speed of the upshift, N.
    pub fn record_downshift(&mut self, throttle: f64, load: f64, time_in_gear: f64) {
        // The tolerance is doubled because the load estimate is less accurate soon after a shift.
        let has_same_load = load < (1.0 + 2.0 * LOAD_TOLERANCE) * self.load;
        self.has_failed = time_in_gear < TRIAL_TIME && self.has_same_throttle(throttle) && has_same_load;
        self.is_recovering = false;
    }

    /// Whether the last upshift failed recently, and throttle and load have changed too little to try again.
    pub fn would_fail_again(&self, throttle: f64, load: f64, time_in_gear: f64) -> bool {
        self.has_failed
            && time_in_gear < RETRY_TIME
            && self.has_same_throttle(throttle)
            && load > (1.0 - LOAD_TOLERANCE) * self.load
    }

    fn has_same_throttle(&self, throttle: f64) -> bool {
        (throttle - self.throttle).abs() < THROTTLE_TOLERANCE
    }
}
