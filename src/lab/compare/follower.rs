//! Works the pedals so that a vehicle follows a logged speed.
//!
//! The driver model of `target_speed` reacts to an error, and so lags a racing driver's braking by metres per second.
//! Here the whole speed trace is known. Its slope is fed forward, and a disturbance observer supplies what the drag,
//! the engine and the road add or take.

use crate::lab::series::{self, low_pass};
use crate::math::{Curve, lerp};
use crate::sim::Simulation;
use crate::vehicle::VehicleSpec;

/// The logged speed is smoothed at this frequency, Hz.
const CUTOFF_HZ: f64 = 1.5;
/// Its slope is taken over at least this time to either side, s.
const SLOPE_SPAN: f64 = 0.1;
/// The acceleration that is asked for each m/s of speed error, 1/s.
const SPEED_GAIN: f64 = 1.5;
/// The time constant of the disturbance observer, s.
const OBSERVER_TIME: f64 = 0.3;
/// The observer pauses for this long after a shift, s. It would take the break in the drive for a lack of power, and
/// its answer would make an automatic gearbox shift back.
const SHIFT_TIME: f64 = 0.4;
/// Below this speed, m/s, and this acceleration, m/s², the vehicle is held with this much brake.
const STANDSTILL: [f64; 2] = [0.1, 0.05];
const HOLDING_BRAKE: f64 = 0.3;
/// A log is taken to brake while it slows by more than the first of these, if it ever slows by the second, m/s². No
/// road vehicle coasts down that fast.
const BRAKING: [f64; 2] = [1.0, 3.0];

/// A logged speed, smoothed.
pub struct SpeedTrace {
    speed: Curve,
    span: f64,
}

impl SpeedTrace {
    pub fn new(samples: &Curve) -> Self {
        let mut speed = samples.clone();
        low_pass(&mut speed.points, CUTOFF_HZ);
        Self { span: SLOPE_SPAN.max(series::usual_interval(&speed.points)), speed }
    }

    /// The speed, m/s, and its rate of change, m/s², at `time`.
    pub fn at(&self, time: f64) -> [f64; 2] {
        let (first, last) = (self.speed.points[0][0], self.speed.points[self.speed.points.len() - 1][0]);
        let [from, to] = [time - self.span, time + self.span].map(|end| end.clamp(first, last));
        let slope = if to > from { (self.speed.at(to) - self.speed.at(from)) / (to - from) } else { 0.0 };
        [self.speed.at(time), slope]
    }

    /// The intervals of time in which the log brakes hard.
    pub fn braking_intervals(&self) -> Vec<[f64; 2]> {
        let deceleration = |&[time, speed]: &[f64; 2]| [time, -self.at(time)[1] * speed.signum()];
        let points: Vec<_> = self.speed.points.iter().map(deceleration).collect();
        let slowing = points.split(|point| point[1] < BRAKING[0]);
        let hard = slowing.filter(|run| run.len() > 1 && run.iter().any(|point| point[1] > BRAKING[1]));
        hard.map(|run| [run[0][0], run[run.len() - 1][0]]).collect()
    }
}

/// The state of the pedal controller.
pub struct Follower {
    /// The acceleration of full throttle in each forward gear, and the deceleration of full brake, m/s².
    throttle_gains: Vec<f64>,
    brake_gain: f64,
    /// The acceleration that the pedals were last set for, m/s².
    applied: f64,
    /// The filtered excess of `applied` over the acceleration that followed, m/s².
    disturbance: f64,
    /// The engaged gear, and the time since it was engaged, s.
    gear: (i32, f64),
}

impl Follower {
    pub fn new(spec: &VehicleSpec, simulation: &Simulation) -> Self {
        let figures = spec.figures();
        Self {
            throttle_gains: figures.gear_forces.iter().map(|force| force / figures.mass).collect(),
            brake_gain: (simulation.full_brake_torque() / figures.rolling_radius / figures.mass)
                .max(f64::MIN_POSITIVE),
            applied: 0.0,
            disturbance: 0.0,
            gear: (simulation.engaged_gear(), SHIFT_TIME),
        }
    }

    /// The throttle and the brake for the next step of `dt`, s. `wanted` and `actual` are each a speed and an
    /// acceleration in the direction of travel, and `gear` is the engaged gear.
    pub fn pedals(&mut self, wanted: [f64; 2], actual: [f64; 2], gear: i32, dt: f64) -> [f64; 2] {
        if wanted[0] < STANDSTILL[0] && wanted[1] < STANDSTILL[1] {
            self.rest();
            return [0.0, HOLDING_BRAKE];
        }
        self.gear = (gear, if gear == self.gear.0 { self.gear.1 + dt } else { 0.0 });
        if self.gear.1 >= SHIFT_TIME {
            self.disturbance = lerp(self.disturbance, self.applied - actual[1], dt / (dt + OBSERVER_TIME));
        }
        let throttle_gain = self.throttle_gains[usize::try_from(gear - 1).unwrap_or(0)];
        let demand = wanted[1] + SPEED_GAIN * (wanted[0] - actual[0]) + self.disturbance;
        // The observer sees only what the pedals can give, so it cannot wind up.
        self.applied = demand.clamp(-self.brake_gain, if gear == 0 { 0.0 } else { throttle_gain });
        [self.applied.max(0.0) / throttle_gain, (-self.applied).max(0.0) / self.brake_gain]
    }

    /// Forgets the disturbance, for a time in which something else works the pedals.
    pub fn rest(&mut self) {
        (self.applied, self.disturbance) = (0.0, 0.0);
    }
}
