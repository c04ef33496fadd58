//! Traction control: it limits the throttle while an axle spins, and brakes a wheel that spins alone, which sends
//! torque through the differential to the other.

use super::Readings;
use super::abs::WheelChannel;
use crate::math::ramp;
use crate::physics::save_state;
use crate::vehicle::Calibration;

/// The least slip speed that is allowed, so that the vehicle can pull away, m/s.
const MIN_SLIP_SPEED: f64 = 0.6;
/// The fraction of the throttle that is cut per m/s of excess slip speed, at once and in each second.
const PROPORTIONAL_GAIN: f64 = 0.12;
const INTEGRAL_GAIN: f64 = 0.6;
/// The rate at which braking slows a wheel that outruns its partner, 1/s.
const BRAKE_GAIN: f64 = 30.0;
/// Braking of single wheels fades out between these speeds, since it would overheat a brake, m/s.
const BRAKING_SPEEDS: [f64; 2] = [11.0, 17.0];

#[derive(Clone, Default)]
pub struct TractionControl {
    integral_cut: f64,
}

save_state!(TractionControl { integral_cut });

impl TractionControl {
    /// Adds to the wheels' `extra_torque`, and returns the throttle limit.
    pub(super) fn update(
        &mut self,
        is_on: bool,
        wheels: &mut [WheelChannel],
        speed: f64,
        now: &Readings,
        calibration: &Calibration,
    ) -> f64 {
        if !is_on || now.throttle == 0.0 {
            self.integral_cut = 0.0;
            return 1.0;
        }
        let (allowance, mut excess) =
            ((calibration.slip * speed.abs()).max(MIN_SLIP_SPEED), f64::NEG_INFINITY);
        let fade = 1.0 - ramp(speed.abs(), BRAKING_SPEEDS[0], BRAKING_SPEEDS[1]);
        for pair in wheels.as_chunks_mut::<2>().0.iter_mut().filter(|pair| pair[0].axle.is_driven) {
            let speeds = pair.each_ref().map(|wheel| wheel.speed.abs());
            excess = excess.max((speeds[0] + speeds[1]) / 2.0 - speed.abs() - allowance);
            for (side, wheel) in pair.iter_mut().enumerate() {
                let lead = speeds[side] - speeds[1 - side].max(speed.abs()) - allowance;
                wheel.extra_torque +=
                    fade * BRAKE_GAIN * wheel.axle.inertia * lead.max(0.0) / wheel.axle.radius;
            }
        }
        self.integral_cut = (self.integral_cut + INTEGRAL_GAIN * excess * now.dt).clamp(0.0, 1.0);
        let cut = (self.integral_cut + PROPORTIONAL_GAIN * excess).clamp(0.0, 1.0);
        if cut > 0.0 { now.throttle * (1.0 - cut) } else { 1.0 }
    }
}
