//! Force feedback: turns the simulated steering torque into a motor torque that is safe for the hardware and
//! for the driver's hands.
//!
//! The simulated torque acts as a spring that reaches the motor with a delay, and a delayed spring adds
//! energy to any oscillation. A real steering column has damping and friction to dissipate that energy, but a
//! direct-drive base has neither. Both are therefore added here, from the wheel's own measured speed.

#[cfg(test)]
mod hands_off;
mod meter;
mod pinned;
mod runaway;
mod spec;
#[cfg(test)]
mod tests;

pub use self::meter::{ForceMeter, ForceTest};
pub use self::runaway::Runaway;
use self::runaway::RunawayMonitor;
pub use self::spec::ForceSpec;
use crate::math::{approach, lerp, ramp};
use crate::vehicle::Dashboard;

/// The rotation to each side that is assumed when neither the wheel nor the vehicle gives one, rad.
const DEFAULT_HALF_ROTATION: f64 = 2.5 * std::f64::consts::PI;
/// The end stop begins at least this far before the end of the wheel's travel, where the sensor saturates,
/// rad.
const END_STOP_MARGIN: f64 = 0.1;
/// The stiffness of the column's friction before it slides, as in Dahl's model, N·m/rad. It lets friction
/// hold the wheel still, where a discontinuous Coulomb torque would chatter on the sensor's quantisation
/// steps.
const PRESLIDING_STIFFNESS: f64 = 5.0;
/// The largest ratio of the vehicle's steering lock to the wheel's travel that gets the full simulated
/// torque. The tyres feel stiffer at the rim by that ratio, so beyond it the torque is scaled down.
const MAX_GEARING: f64 = 1.25;
/// The fraction of `max_stiffness` that applies at rest, where no slip damps the tyres, and the road speed from which
/// all of it does, m/s.
const PARKED_STIFFNESS_RATIO: f64 = 0.375;
const ROLLING_SPEED: f64 = 2.5;
/// The road speed at which `high_speed_damping` reaches its full value, m/s.
const FULL_DAMPING_SPEED: f64 = 40.0;

/// The simulated load on the vehicle's hand wheel.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SteeringLoad {
    /// The steering torque, N·m. Positive turns the wheel to the left.
    pub torque: f64,
    /// The greatest rate at which that torque opposes the hand wheel's angle, N·m/rad.
    pub stiffness: f64,
    /// How far the vehicle's hand wheel turns each way, rad. `None` for a tracked vehicle.
    pub lock: Option<f64>,
    /// The vehicle's forward speed, m/s.
    pub road_speed: f64,
}

/// Two first-order low-pass filters in series on the simulated torque. It must be applied at every step.
///
/// The inertia of the road wheels turns each quantisation step of a wheel's sensor into a spike of torque.
/// Unfiltered, the spikes would use up the slew limit, and a motor that gets 200 commands a second would
/// alias them.
pub struct LoadFilter {
    /// The driver's setting: a factor from 0 to 1 on the simulated torque.
    pub strength: f64,
    /// The profile's gain, which `ForceFeedback` applies later.
    gain: f64,
    time_constant: f64,
    stages: [f64; 2],
}

impl LoadFilter {
    pub fn new(spec: &ForceSpec) -> Self {
        Self { strength: 1.0, gain: spec.gain, time_constant: spec.torque_filter, stages: [0.0; 2] }
    }

    /// The strength for a `ForceTest`, which no gain may make stronger.
    pub fn test_strength(&self) -> f64 {
        self.strength / self.gain.max(1.0)
    }

    /// Returns the filtered load, given the dashboard after a step of `dt` seconds. A non-finite torque is
    /// passed on, and resets the filter.
    pub fn apply(&mut self, dashboard: &Dashboard, dt: f64) -> SteeringLoad {
        let (weight, mut torque) = (1.0 - libm::exp(-dt / self.time_constant), dashboard.steering_torque);
        for stage in &mut self.stages {
            torque = lerp(*stage, torque, weight);
            *stage = if torque.is_finite() { torque } else { 0.0 };
        }
        SteeringLoad {
            torque: torque * self.strength,
            stiffness: dashboard.steering_stiffness,
            lock: dashboard.hand_wheel_lock,
            road_speed: dashboard.speed,
        }
    }
}

/// The physical wheel that a motor turns.
#[derive(Clone, Copy, Debug, Default)]
pub struct HandWheel {
    /// The angle between positions -1 and 1, rad. If `None`, it is taken to match the vehicle's hand wheel.
    pub rotation: Option<f64>,
    /// Whether a wheel with more travel than the vehicle's steers one to one, and so meets the vehicle's lock
    /// first.
    pub steers_one_to_one: bool,
}

/// Computes one motor's torque: the simulated load, end stop, damping and friction, under the safety limits.
pub struct ForceFeedback {
    spec: ForceSpec,
    wheel: HandWheel,
    load: SteeringLoad,
    /// The last sensor reading: its time, s, and the wheel's normalised position, where 1 is fully left.
    reading: Option<(f64, f64)>,
    /// The filtered rate of change of the normalised position, 1/s.
    rate: f64,
    /// The column's current friction torque, N·m.
    friction: f64,
    /// How far the torque has faded in, from 0 to 1.
    ramp: f64,
    monitor: RunawayMonitor,
    cut_off: Option<Runaway>,
    torque: f64,
}

impl ForceFeedback {
    pub fn new(spec: ForceSpec, wheel: HandWheel) -> Self {
        let (load, reading, rate, friction, ramp, monitor, cut_off, torque) = Default::default();
        Self { spec, wheel, load, reading, rate, friction, ramp, monitor, cut_off, torque }
    }

    /// The torque to command, N·m. Positive turns the wheel to the left.
    pub fn torque(&self) -> f64 {
        self.torque
    }

    /// The torque as a fraction of the most that a motor of this `peak_torque`, N·m, is allowed to give.
    pub fn usage(&self, peak_torque: f64) -> f64 {
        (self.torque.abs() / self.spec.max_torque.min(peak_torque)).min(1.0)
    }

    /// The runaway that has cut the force off, if any. The force stays off until `rearm` is called.
    pub fn cut_off(&self) -> Option<Runaway> {
        self.cut_off
    }

    /// Switches the force back on after a cut-off.
    pub fn rearm(&mut self) {
        if self.cut_off.take().is_some() {
            self.monitor = RunawayMonitor::default();
        }
    }

    /// Drops the torque at once. It fades in again afterwards.
    pub fn release(&mut self) {
        (self.ramp, self.torque) = (0.0, 0.0);
        self.monitor.restart();
    }

    /// The physical wheel's angle at position 1, rad.
    fn half_rotation(&self) -> f64 {
        self.wheel.rotation.map(|rotation| rotation / 2.0).or(self.load.lock).unwrap_or(DEFAULT_HALF_ROTATION)
    }

    /// Records the wheel's normalised position, which may lie beyond ±1, as read at `time`, s. Updates the
    /// speed estimate and the friction, and checks for a runaway.
    pub fn record_position(&mut self, position: f64, time: f64) {
        let Some((previous_time, previous_position)) = self.reading.replace((time, position)) else { return };
        // This is the filter's exact response to linear motion between the readings, so it holds for unevenly
        // spaced ones too.
        let interval = (time - previous_time).max(1e-6);
        let weight = 1.0 - libm::exp(-interval / self.spec.speed_filter);
        self.rate = lerp(self.rate, (position - previous_position) / interval, weight);
        let scale = self.half_rotation();
        self.friction = (self.friction + PRESLIDING_STIFFNESS * self.rate * scale * interval)
            .clamp(-self.spec.friction, self.spec.friction);
        if self.spec.cut_off && self.ramp > 0.0 {
            self.cut_off =
                self.monitor.check(time, position * scale, self.rate * scale, self.spec.max_speed, scale);
            if self.cut_off.is_some() {
                self.release();
            }
        }
    }

    /// Repeats the last reading at `now` if it is more than `timeout` seconds old. A stationary wheel sends
    /// no reports, so its speed estimate would otherwise never decay.
    pub fn record_standstill(&mut self, now: f64, timeout: f64) {
        if let Some((_, position)) = self.reading.filter(|&(time, _)| now - time > timeout) {
            self.record_position(position, now);
        }
    }

    /// Computes the torque for the next `dt` seconds of real time. A non-finite load releases the motor.
    pub fn update(&mut self, load: SteeringLoad, dt: f64) {
        if load.lock != std::mem::replace(&mut self.load, load).lock {
            self.monitor.restart();
        }
        if !load.torque.is_finite() || self.cut_off.is_some() {
            return self.release();
        }
        let ForceSpec { max_torque, max_slew, ramp_time, .. } = self.spec;
        self.ramp = (self.ramp + dt / ramp_time).min(1.0);
        let target = self.monitor.probe_torque().unwrap_or_else(|| self.target_torque());
        self.torque = approach(self.torque, target.clamp(-max_torque, max_torque) * self.ramp, max_slew * dt);
        self.monitor.record_torque(self.torque, dt);
    }

    /// The torque before the overall limit, the fade-in and the slew limit, N·m.
    fn target_torque(&self) -> f64 {
        let ForceSpec { gain, max_torque, damping, high_speed_damping, end_stop, .. } = self.spec;
        let half_rotation = self.half_rotation();
        let angle = self.reading.map_or(0.0, |(_, position)| position) * half_rotation;
        let speed = self.rate * half_rotation;

        let lock = self.load.lock.filter(|_| self.wheel.steers_one_to_one).unwrap_or(f64::INFINITY);
        let stop = lock.min((half_rotation - END_STOP_MARGIN).max(half_rotation / 2.0));
        let overtravel = angle - angle.clamp(-stop, stop);
        // A wheel with much less rotation than the vehicle's steers faster, which would make the tyres a
        // stiffer spring. So do direct steering and little assistance.
        let gearing = self.load.lock.map_or(1.0, |lock| lock / half_rotation);
        let at_rim = self.load.stiffness * gearing.max(1.0);
        let limit = self.spec.max_stiffness
            * lerp(PARKED_STIFFNESS_RATIO, 1.0, ramp(self.load.road_speed.abs(), 0.0, ROLLING_SPEED));
        let softening = (gearing / MAX_GEARING).max(at_rim / limit).max(1.0);
        // Clamp the spring torques first, so that they cannot saturate the motor and mask the damping.
        let springs =
            (gain * self.load.torque / softening - end_stop * overtravel).clamp(-max_torque, max_torque);
        // At speed the vehicle's yaw motion also excites the wheel. Power steering adds damping in the same
        // way.
        let damping =
            damping + high_speed_damping * (self.load.road_speed.abs() / FULL_DAMPING_SPEED).min(1.0);
        springs - damping * speed - self.friction
    }
}
