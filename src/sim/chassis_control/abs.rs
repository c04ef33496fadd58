//! Anti-lock braking by slip control.
//!
//! A wheel obeys I·dω/dt = T_road − T_brake. The controller knows T_brake from its model of the actuator, and
//! dω/dt from the sensor, so it can estimate T_road. It then demands that torque, corrected in proportion to the
//! wheel's distance from the target slip.

use super::Readings;
use crate::math::lerp;
use crate::physics::save_state;
use crate::vehicle::{AxleCalibration, BrakeActuatorSpec, Calibration};

/// Below this speed the wheels may lock, so that the vehicle stops, m/s.
const MIN_SPEED: f64 = 1.5;
/// The least target slip speed, since a toothed ring cannot resolve less, m/s.
const MIN_SLIP_SPEED: f64 = 0.5;
/// The time constant of the filters on a wheel's acceleration and on its brake's torque, s.
const FILTER_TIME: f64 = 0.01;
/// The rate at which a wheel's speed error is corrected, 1/s.
const GAIN: f64 = 40.0;
/// How far ahead a wheel's slip is predicted, to make up for the sensor's and the actuator's lag, s.
/// The prediction adds at most half the target slip, since any step of the pedal slows a wheel sharply for a moment.
const PREDICTION_TIME: f64 = 0.025;
/// A wheel leaves slip control once it has needed none for this long, s.
const HOLD_TIME: f64 = 0.3;
/// On split friction, the front wheel with more grip may have this fraction of full torque more than the other at
/// first, and then this much more in each second, so that the yaw moment builds slowly enough to be caught.
const YAW_MOMENT_STEP: f64 = 0.05;
const YAW_MOMENT_RATE: f64 = 0.15;
/// Once no wheel has shown the true speed for the first time, ABS releases one rear wheel until it does, but at most
/// for the second time, s.
const REFRESH_TIMES: [f64; 2] = [0.5, 0.2];
/// A wheel rolls freely if its brake has less than this fraction of full torque, and its rim's acceleration is within
/// `FREE_ACCELERATION` of the vehicle's, m/s². With so little torque, even ice would spin a locked wheel up faster.
const FREE_TORQUE: f64 = 0.01;
const FREE_ACCELERATION: f64 = 4.0;

/// The controller's view of one wheel, and what it wants of that wheel's brake.
#[derive(Clone)]
pub struct WheelChannel {
    pub axle: AxleCalibration,
    /// 1 on the left and -1 on the right.
    pub side: f64,
    /// The forward speed of the vehicle's centre line if this wheel were rolling freely, m/s.
    pub speed: f64,
    /// The sensed spin at the last update, rad/s, or `None` before the first.
    spin: Option<f64>,
    /// The filtered rate of change of the spin, rad/s².
    spin_rate: f64,
    /// The brake's torque by the model of the actuator, and that torque after the same filter, N·m.
    pub torque: f64,
    filtered_torque: f64,
    /// The torque that traction control and stability control ask for in this update, N·m.
    pub extra_torque: f64,
    /// The time for which the wheel stays under slip control, s.
    control_time: f64,
    /// The demand on the brake, or `None` to leave it to the pedal, N·m.
    pub demand: Option<f64>,
}

save_state!(WheelChannel { speed, spin, spin_rate, torque, filtered_torque, extra_torque, control_time, demand; skip: axle, side });

impl WheelChannel {
    pub fn new(axle: AxleCalibration, side: f64) -> Self {
        let (speed, spin, spin_rate, torque, filtered_torque, extra_torque, control_time, demand) =
            Default::default();
        Self {
            axle,
            side,
            speed,
            spin,
            spin_rate,
            torque,
            filtered_torque,
            extra_torque,
            control_time,
            demand,
        }
    }

    /// Takes in the sensed `spin`, rad/s, and advances the model of the actuator.
    pub(super) fn observe(&mut self, spin: f64, now: &Readings, actuator: &BrakeActuatorSpec) {
        let (max_torque, weight) = (self.axle.max_torque, now.dt / (now.dt + FILTER_TIME));
        self.torque = self.demand.map_or(now.brake * max_torque, |demand| {
            actuator.advance(self.torque, demand, max_torque, now.dt)
        });
        self.filtered_torque = lerp(self.filtered_torque, self.torque, weight);
        self.spin_rate =
            lerp(self.spin_rate, (spin - self.spin.replace(spin).unwrap_or(spin)) / now.dt, weight);
        self.speed = spin * self.axle.radius + now.yaw_rate * self.side * self.axle.track / 2.0;
        self.extra_torque = 0.0;
    }

    pub(super) fn is_rolling_freely(&self, now: &Readings) -> bool {
        self.filtered_torque < FREE_TORQUE * self.axle.max_torque
            && (self.spin_rate * self.axle.radius - now.acceleration[0]).abs() < FREE_ACCELERATION
    }

    /// The most torque that the wheel can take at the target `slip` ratio, N·m. It is infinite while the wheel
    /// shows no tendency to lock under the `wanted` torque.
    fn torque_limit(&mut self, wanted: f64, speed: f64, slip: f64, now: &Readings) -> f64 {
        let (AxleCalibration { radius, inertia, .. }, sense) = (self.axle, speed.signum());
        let target = (slip * speed.abs()).max(MIN_SLIP_SPEED);
        let margin = target - sense * (speed - self.speed);
        let slip_rate = sense * (now.acceleration[0] - self.spin_rate * radius);
        let road_torque =
            self.filtered_torque + sense * inertia * (self.spin_rate - now.acceleration[0] / radius);
        let limit = (road_torque + GAIN * inertia * margin / radius).max(0.0);
        let is_locking = margin < (slip_rate * PREDICTION_TIME).clamp(0.0, target / 2.0)
            || (self.control_time > 0.0 && limit < wanted);
        self.control_time = if is_locking { HOLD_TIME } else { self.control_time - now.dt };
        if wanted == 0.0 || speed.abs() < MIN_SPEED {
            self.control_time = 0.0;
        }
        if self.control_time > 0.0 { limit } else { f64::INFINITY }
    }
}

/// The fastest of the wheels that are not driving. Such a wheel cannot turn too fast, so this one slips least, and is
/// not one whose sensor is dead or that engine braking drags.
pub(super) fn reference_wheel<'a>(wheels: &'a [WheelChannel], now: &Readings) -> Option<&'a WheelChannel> {
    let candidates = wheels.iter().filter(|wheel| !wheel.axle.is_driven || now.throttle == 0.0);
    candidates.max_by(|a, b| a.speed.abs().total_cmp(&b.speed.abs()))
}

#[derive(Clone, Default)]
pub struct AntiLock {
    /// How long ABS has been working in this stop, s.
    active_time: f64,
    /// The time since a wheel last rolled freely in this stop, s.
    blind_time: f64,
    /// Whether the right rear wheel is the next to be released, and not the left.
    refreshes_right: bool,
}

save_state!(AntiLock { active_time, blind_time, refreshes_right });

impl AntiLock {
    /// Sets each wheel's `demand`. With ABS off, only the torques that the other functions add are limited.
    pub(super) fn update(
        &mut self,
        is_on: bool,
        wheels: &mut [WheelChannel],
        speed: f64,
        now: &Readings,
        calibration: &Calibration,
    ) {
        let is_stopping = is_on && now.brake > 0.0;
        self.blind_time += now.dt;
        let has_free_wheel = reference_wheel(wheels, now).is_some_and(|wheel| wheel.is_rolling_freely(now));
        if self.active_time == 0.0 || has_free_wheel || self.blind_time > REFRESH_TIMES[0] + REFRESH_TIMES[1]
        {
            self.refreshes_right ^= self.blind_time > REFRESH_TIMES[0];
            self.blind_time = 0.0;
        }
        let refreshed_side =
            (self.blind_time > REFRESH_TIMES[0]).then_some(usize::from(self.refreshes_right));
        let (mut is_active, last_axle) = (false, wheels.len() / 2 - 1);
        for (index, pair) in wheels.as_chunks_mut::<2>().0.iter_mut().enumerate() {
            let AxleCalibration { is_front, max_torque, .. } = pair[0].axle;
            let share = now.brake * max_torque;
            let limits = pair
                .each_mut()
                .map(|wheel| wheel.torque_limit(share + wheel.extra_torque, speed, calibration.slip, now));
            // A rear axle is select-low, which keeps one tyre's side grip.
            let lead = if is_front {
                max_torque * (YAW_MOMENT_STEP + YAW_MOMENT_RATE * self.active_time)
            } else {
                0.0
            };
            for (side, wheel) in pair.iter_mut().enumerate() {
                let torque = if is_stopping {
                    let relief = if index == last_axle && refreshed_side == Some(side) { 0.0 } else { 1.0 };
                    (share.min(limits[1 - side] + lead) + wheel.extra_torque).min(limits[side]) * relief
                } else {
                    (share + wheel.extra_torque).min(limits[side]).max(share)
                };
                wheel.demand = (torque != share || (is_stopping && limits[side].is_finite()))
                    .then_some(torque.min(max_torque));
            }
            is_active |= is_stopping && limits.iter().any(|limit| limit.is_finite());
        }
        self.active_time = if is_active { self.active_time + now.dt } else { 0.0 };
    }
}
