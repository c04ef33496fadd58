//! Estimates the vehicle's forward speed: it integrates the accelerometer, and corrects the result with the wheels.
//! A wheel that rolls freely also shows the accelerometer's bias, most of which is the slope's gravity.

use super::Readings;
use super::abs::{WheelChannel, reference_wheel};
use crate::math::approach;
use crate::physics::save_state;

/// The greatest rate of correction towards a wheel that can be trusted, m/s². It is finite, so that one bad sample
/// does little harm.
const TRUSTED_CORRECTION: f64 = 30.0;
/// The rate towards a wheel that is gently braked, and towards one that may be locking or spinning, m/s².
const BRAKED_CORRECTION: f64 = 4.0;
const SLIPPING_CORRECTION: f64 = 0.3;
/// The change of the bias for each m/s of correction from a free wheel, 1/s.
const BIAS_GAIN: f64 = 1.0;
/// The bias of a 60% slope, m/s².
const MAX_BIAS: f64 = 5.0;
/// The most by which the estimate can be wrong just after a correction, m/s.
const MAX_STEADY_ERROR: f64 = 0.5;

#[derive(Clone, Default)]
pub struct SpeedEstimate {
    /// `None` before the first update, m/s.
    speed: Option<f64>,
    /// The accelerometer's forward reading at a steady speed, m/s².
    pub bias: f64,
    /// The time since the last correction from a free wheel, s.
    blind_time: f64,
}

save_state!(SpeedEstimate { speed, bias, blind_time });

fn by_magnitude(a: &f64, b: &f64) -> std::cmp::Ordering {
    a.abs().total_cmp(&b.abs())
}

impl SpeedEstimate {
    pub(super) fn update(&mut self, wheels: &[WheelChannel], now: &Readings) -> f64 {
        let speeds = || wheels.iter().map(|wheel| wheel.speed);
        let [slowest, fastest] =
            [speeds().min_by(by_magnitude), speeds().max_by(by_magnitude)].map(Option::unwrap_or_default);
        let Some(before) = self.speed else {
            // The controller starts with the vehicle parked or cruising.
            self.bias += now.acceleration[0];
            return *self.speed.insert(fastest);
        };
        let predicted = before + now.acceleration[0] * now.dt;
        let wheel = reference_wheel(wheels, now);
        // A locked wheel looks free for a moment after its release, until its next teeth pass. But the estimate cannot
        // have drifted that far.
        let lowest_plausible = predicted.abs() - MAX_STEADY_ERROR - MAX_BIAS * self.blind_time;
        let has_free_wheel =
            wheel.is_some_and(|wheel| wheel.is_rolling_freely(now) && wheel.speed.abs() > lowest_plausible);
        self.blind_time = if has_free_wheel { 0.0 } else { self.blind_time + now.dt };
        let is_modulating = wheels.iter().any(|wheel| wheel.demand.is_some());
        let (reference, rate) = match wheel.map(|wheel| wheel.speed) {
            // ABS frees a wheel only for a moment, so that moment must count in full.
            Some(reference) if has_free_wheel && is_modulating => (reference, f64::INFINITY),
            Some(reference) if has_free_wheel || reference.abs() > predicted.abs() => {
                (reference, TRUSTED_CORRECTION)
            }
            Some(reference) => {
                (reference, if is_modulating { SLIPPING_CORRECTION } else { BRAKED_CORRECTION })
            }
            None if slowest.abs() < predicted.abs() && !is_modulating => (slowest, TRUSTED_CORRECTION),
            None => (slowest, SLIPPING_CORRECTION),
        };
        let speed = approach(predicted, reference, rate * now.dt);
        if has_free_wheel {
            self.bias = (self.bias + BIAS_GAIN * (predicted - speed)).clamp(-MAX_BIAS, MAX_BIAS);
        }
        *self.speed.insert(speed)
    }
}
