//! Estimates the vehicle's forward speed: it integrates the accelerometer, and corrects the result with whichever
//! wheel slips least.

use super::Readings;
use super::abs::WheelChannel;
use crate::math::approach;
use crate::physics::save_state;

/// The greatest rate of correction towards a wheel that may be slipping, and towards one that rolls freely, m/s².
const SLIPPING_CORRECTION: f64 = 0.3;
const ROLLING_CORRECTION: f64 = 30.0;
/// A brake with less than this fraction of its full torque leaves its wheel rolling freely, even on ice.
const FREE_TORQUE: f64 = 0.01;
/// The estimate rises to the fastest wheel at this rate under braking. It is finite, so that noise does not lift it.
const CATCH_UP: f64 = 20.0;
/// The correction towards the wheels under gentle braking, which must outweigh any slope's gravity, m/s².
const SLOPE_CORRECTION: f64 = 4.0;

#[derive(Clone, Default)]
pub struct SpeedEstimate {
    /// `None` before the first update, m/s.
    speed: Option<f64>,
}

save_state!(SpeedEstimate { speed });

impl SpeedEstimate {
    pub(super) fn update(&mut self, wheels: &[WheelChannel], now: &Readings) -> f64 {
        let by_magnitude = |a: &&WheelChannel, b: &&WheelChannel| a.speed.abs().total_cmp(&b.speed.abs());
        let fastest = |wheels: &mut dyn Iterator<Item = &WheelChannel>| {
            wheels.max_by(by_magnitude).map(|wheel| wheel.speed)
        };
        let predicted = self.speed.map(|speed| speed + now.acceleration[0] * now.dt);
        let (reference, rate) = if now.brake > 0.0 {
            let reference = fastest(&mut wheels.iter()).unwrap_or(0.0);
            let is_modulating = wheels.iter().any(|wheel| wheel.demand.is_some());
            let falling = if is_modulating { SLIPPING_CORRECTION } else { SLOPE_CORRECTION };
            (reference, if reference.abs() > predicted.unwrap_or(0.0).abs() { CATCH_UP } else { falling })
        } else {
            // A wheel that is neither driven nor braked cannot turn too fast, so the fastest survives a dead sensor.
            let is_free = |wheel: &&WheelChannel| wheel.torque < FREE_TORQUE * wheel.axle.max_torque;
            let is_coasting = |wheel: &&WheelChannel| !wheel.axle.is_driven || now.throttle == 0.0;
            match fastest(&mut wheels.iter().filter(is_free).filter(is_coasting)) {
                Some(reference) => (reference, ROLLING_CORRECTION),
                None => {
                    let slowest =
                        wheels.iter().filter(is_free).min_by(by_magnitude).unwrap_or(&wheels[0]).speed;
                    let is_below = slowest.abs() < predicted.unwrap_or(0.0).abs();
                    (slowest, if is_below { ROLLING_CORRECTION } else { SLIPPING_CORRECTION })
                }
            }
        };
        *self.speed.insert(approach(predicted.unwrap_or(reference), reference, rate * now.dt))
    }
}
