//! Force feedback: turns the simulated steering torque into one that is safe for a motor and for the
//! hands on it.
//!
//! The simulated torque is a spring that reaches the motor late, and a late spring feeds any oscillation.
//! A real column has damping and friction to take that energy out, and a direct-drive base has none. So
//! both are added here, from the wheel's own measured speed.

#[cfg(test)]
mod hands_off;
mod pinned;
mod runaway;
mod spec;
#[cfg(test)]
mod tests;

pub use self::runaway::Runaway;
use self::runaway::RunawayMonitor;
pub use self::spec::ForceSpec;
use crate::math::{approach, lerp};
use crate::vehicle::Dashboard;

/// Half the rotation of a wheel that does not state its own, in a vehicle that has no hand wheel, rad.
const DEFAULT_HALF_ROTATION: f64 = 2.5 * std::f64::consts::PI;
/// A sensor reads nothing past the end of its travel, so the end stop begins at least this far before it, rad.
const END_STOP_LEAD: f64 = 0.1;
/// Before it slides, the column's friction is a spring of this stiffness, as in Dahl's model. That lets it hold
/// a wheel still, where a step in the torque would chatter on the sensor's steps, N·m/rad.
const PRESLIDING_STIFFNESS: f64 = 5.0;
/// The tyres may feel this many times stiffer at the rim than in the vehicle. Beyond that the torque is scaled down.
const MAX_GEARING: f64 = 1.25;
/// The extra damping grows with the road speed up to this one, m/s.
const FULL_DAMPING_SPEED: f64 = 40.0;

/// What the simulated vehicle does to its hand wheel.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SteeringLoad {
    /// Positive turns the wheel to the left, N·m.
    pub torque: f64,
    /// How far the hand wheel turns each way, rad. A tracked vehicle has no lock.
    pub lock: Option<f64>,
    /// In m/s.
    pub road_speed: f64,
}

/// Smooths the simulated torque for the motors. It must see every step.
///
/// The inertia of the road wheels turns each step of a wheel's sensor into a spike of torque. Unfiltered, the
/// spikes would use up the slew limit, and a motor that gets 200 commands a second would alias them.
pub struct LoadFilter {
    time_constant: f64,
    stages: [f64; 2],
}

impl LoadFilter {
    pub fn new(spec: &ForceSpec) -> Self {
        Self { time_constant: spec.torque_filter, stages: [0.0; 2] }
    }

    /// Takes the state after a step of `dt` seconds.
    pub fn apply(&mut self, dashboard: &Dashboard, dt: f64) -> SteeringLoad {
        let (weight, mut torque) = (1.0 - libm::exp(-dt / self.time_constant), dashboard.steering_torque);
        for stage in &mut self.stages {
            torque = lerp(*stage, torque, weight);
            *stage = if torque.is_finite() { torque } else { 0.0 };
        }
        SteeringLoad { torque, lock: dashboard.hand_wheel_lock, road_speed: dashboard.speed }
    }
}

/// The physical wheel that a motor turns.
#[derive(Clone, Copy, Debug, Default)]
pub struct HandWheel {
    /// Angle between the positions -1 and 1, rad. Without it, the wheel is taken to turn as the vehicle's does.
    pub rotation: Option<f64>,
    /// Whether a wheel with travel to spare steers one to one, so that the vehicle's lock comes before its own.
    pub steers_one_to_one: bool,
}

/// The torque for one motor.
pub struct ForceFeedback {
    spec: ForceSpec,
    wheel: HandWheel,
    load: SteeringLoad,
    /// The time of the last reading, s, and the wheel's position: 1 is fully left.
    reading: Option<(f64, f64)>,
    /// Filtered rate of change of that position, 1/s.
    rate: f64,
    /// The column's friction, N·m.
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

    /// Positive turns the wheel to the left, N·m.
    pub fn torque(&self) -> f64 {
        self.torque
    }

    /// Why the force is off until `rearm` is called, if it is.
    pub fn cut_off(&self) -> Option<Runaway> {
        self.cut_off
    }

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

    fn half_rotation(&self) -> f64 {
        self.wheel.rotation.map(|rotation| rotation / 2.0).or(self.load.lock).unwrap_or(DEFAULT_HALF_ROTATION)
    }

    /// Takes a reading of the wheel's position, which may lie beyond ±1. `time` is when it was read, s.
    pub fn sense(&mut self, position: f64, time: f64) {
        let Some((then, before)) = self.reading.replace((time, position)) else { return };
        // This is the filter's exact response to a straight line between the readings, so it holds
        // however unevenly they come.
        let interval = (time - then).max(1e-6);
        let weight = 1.0 - libm::exp(-interval / self.spec.speed_filter);
        self.rate = lerp(self.rate, (position - before) / interval, weight);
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

    /// Repeats the last reading if it is older than `patience`. A wheel that stands still reports nothing.
    pub fn sense_standstill(&mut self, now: f64, patience: f64) {
        if let Some((_, position)) = self.reading.filter(|&(time, _)| now - time > patience) {
            self.sense(position, now);
        }
    }

    /// Works out the torque for the next `dt` seconds of real time.
    pub fn update(&mut self, load: SteeringLoad, dt: f64) {
        if load.lock != std::mem::replace(&mut self.load, load).lock {
            self.monitor.restart();
        }
        if !load.torque.is_finite() || self.cut_off.is_some() {
            return self.release();
        }
        let ForceSpec { max_torque, max_slew, ramp_time, .. } = self.spec;
        self.ramp = (self.ramp + dt / ramp_time).min(1.0);
        let wanted = self.monitor.probe_torque().unwrap_or_else(|| self.wanted_torque());
        self.torque = approach(self.torque, wanted.clamp(-max_torque, max_torque) * self.ramp, max_slew * dt);
        self.monitor.note_torque(self.torque, dt);
    }

    fn wanted_torque(&self) -> f64 {
        let ForceSpec { gain, max_torque, damping, high_speed_damping, end_stop, .. } = self.spec;
        let half_rotation = self.half_rotation();
        let angle = self.reading.map_or(0.0, |(_, position)| position) * half_rotation;
        let speed = self.rate * half_rotation;

        let lock = self.load.lock.filter(|_| self.wheel.steers_one_to_one).unwrap_or(f64::INFINITY);
        let stop = lock.min((half_rotation - END_STOP_LEAD).max(half_rotation / 2.0));
        let overtravel = angle - angle.clamp(-stop, stop);
        // A wheel with much less rotation than the vehicle's steers faster, which would make the tyres a stiffer spring.
        let gearing = self.load.lock.map_or(1.0, |lock| lock / half_rotation / MAX_GEARING);
        // The springs are limited first, so that a large one cannot crowd out the damping.
        let springs = (gain * self.load.torque / gearing.max(1.0) - end_stop * overtravel)
            .clamp(-max_torque, max_torque);
        // At speed the car's yaw feeds the wheel's oscillation too. Power steering damps that in the same way.
        let damping =
            damping + high_speed_damping * (self.load.road_speed.abs() / FULL_DAMPING_SPEED).min(1.0);
        springs - damping * speed - self.friction
    }
}
