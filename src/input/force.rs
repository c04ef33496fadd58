//! Makes the hand wheel's torque safe for a motor and for the hands on it.

use serde::Deserialize;

use crate::files::{Check, Range, Validate};
use crate::math::approach;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct ForceSpec {
    /// Times the simulated torque.
    gain: f64,
    /// In N·m, and N·m/s.
    pub max_torque: f64,
    max_slew: f64,
    /// From nothing to the full gain, s.
    ramp_time: f64,
}

impl Default for ForceSpec {
    fn default() -> Self {
        Self { gain: 1.0, max_torque: 8.0, max_slew: 200.0, ramp_time: 1.0 }
    }
}

impl Validate for ForceSpec {
    fn validate(&self, check: &mut Check) {
        check.within("gain", self.gain, Range(0.0, 100.0));
        check.within("max_torque", self.max_torque, Range(0.01, 300.0));
        check.within("max_slew", self.max_slew, Range(0.01, 1e6));
        check.within("ramp_time", self.ramp_time, Range(0.001, 60.0));
    }
}

pub struct ForceLimiter {
    spec: ForceSpec,
    ramp: f64,
    pub torque: f64,
}

impl ForceLimiter {
    pub fn new(spec: ForceSpec) -> Self {
        Self { spec, ramp: 0.0, torque: 0.0 }
    }

    /// Drops the torque at once. It ramps in again afterwards.
    pub fn release(&mut self) {
        (self.ramp, self.torque) = (0.0, 0.0);
    }

    pub fn follow(&mut self, simulated: f64, dt: f64) {
        if !simulated.is_finite() {
            return self.release();
        }
        let ForceSpec { gain, max_torque, max_slew, ramp_time } = self.spec;
        self.ramp = (self.ramp + dt / ramp_time).min(1.0);
        let wanted = (gain * simulated).clamp(-max_torque, max_torque) * self.ramp;
        self.torque = approach(self.torque, wanted, max_slew * dt);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::testing::assert_near;

    #[test]
    fn torque_ramps_in_stops_at_its_limit_slews_and_drops_at_once() {
        let mut limiter = ForceLimiter::new(ForceSpec::default());
        let steps = [
            (100.0, 250, 2.0),
            (100.0, 1000, 8.0),
            (-100.0, 10, 6.0),
            (3.0, 50, 3.0),
            (f64::NAN, 1, 0.0),
            (3.0, 500, 1.5),
        ];
        for (simulated, milliseconds, expected) in steps {
            (0..milliseconds).for_each(|_| limiter.follow(simulated, 0.001));
            assert_near(limiter.torque, expected, 1e-9);
        }
    }
}
