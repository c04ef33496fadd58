//! Reversing by holding the brake at rest, for drivers with keys or a gamepad.

use crate::vehicle::DriverInput;

/// Below this speed the vehicle is at rest, m/s.
const STANDSTILL_SPEED: f64 = 0.2;
/// How long the brake must be held at rest, s. A stop that ends sooner does not turn into reversing.
const HOLD_TIME: f64 = 0.6;
/// A pedal counts as held from this position.
const HELD_PEDAL: f64 = 0.3;

/// Decides when the brake pedal drives backwards and the throttle brakes.
#[derive(Default)]
pub struct AutoReverse {
    pub is_enabled: bool,
    is_reversing: bool,
    /// How long the brake has been held at rest, s.
    held_time: f64,
}

impl AutoReverse {
    pub fn is_reversing(&self) -> bool {
        self.is_reversing
    }

    pub fn cancel(&mut self) {
        (self.is_reversing, self.held_time) = (false, 0.0);
    }

    /// Advances by `dt`, s. `pedals` are those of the keys and the gamepad, and `speed` is the forward speed, m/s.
    pub fn update(&mut self, pedals: &DriverInput, speed: f64, dt: f64) {
        let is_holding =
            pedals.brake >= HELD_PEDAL && pedals.throttle == 0.0 && speed.abs() < STANDSTILL_SPEED;
        self.held_time = if is_holding { self.held_time + dt } else { 0.0 };
        let wants_forward = pedals.throttle > 0.0 && speed > -STANDSTILL_SPEED;
        self.is_reversing =
            self.is_enabled && !wants_forward && (self.is_reversing || self.held_time >= HOLD_TIME);
    }

    /// `input`, with its pedals exchanged while reversing.
    pub fn apply(&self, input: DriverInput) -> DriverInput {
        if self.is_reversing {
            DriverInput { throttle: input.brake, brake: input.throttle, ..input }
        } else {
            input
        }
    }
}
