//! The driver model: it holds a speed, and follows a path.

use std::f64::consts::{PI, TAU};

use super::Simulation;
use crate::math::rotation::EulerOrder;
use crate::math::{Pose, Vec3, ramp};
use crate::vehicle::{DriverInput, VehicleSpec};

/// Pedal for each m/s of error, and for each metre that it has added up to.
const SPEED_GAIN: f64 = 0.6;
const SPEED_MEMORY: f64 = 0.4;
/// The frequency, rad/s, and the damping ratio with which it closes on a path.
const PATH_FREQUENCY: f64 = 1.5;
const PATH_DAMPING: f64 = 0.9;
/// How much of a lack of yaw rate it steers for at once, and in each second.
const YAW_GAIN: f64 = 0.7;
const YAW_MEMORY: f64 = 2.0;
/// It does not steer below the first speed, where tracks would pivot, nor more sharply than at the second, m/s.
const STEERING_SPEEDS: [f64; 2] = [0.5, 3.0];

/// A vehicle with at least this wheelbase is full size, m.
const FULL_SIZE: f64 = 2.0;

/// How much smaller than full size a vehicle is. By Froude's similarity, speeds and times shrink with the
/// square root of lengths, and accelerations stay the same.
#[derive(Clone, Copy)]
pub struct Scale {
    pub length: f64,
    pub speed: f64,
    pub time: f64,
}

impl Scale {
    pub fn of(spec: &VehicleSpec) -> Self {
        let length = (spec.wheelbase() / FULL_SIZE).min(1.0);
        Self { length, speed: length.sqrt(), time: length.sqrt() }
    }
}

/// Of the chassis. Speed and acceleration are in its own axes.
#[derive(Clone, Copy)]
pub struct Motion {
    pub time: f64,
    pub pose: Pose,
    pub position: Vec3,
    pub velocity: Vec3,
    pub speed: f64,
    pub acceleration: Vec3,
    pub yaw_rate: f64,
    /// The rate of turn about the world's vertical, rad/s.
    pub heading_rate: f64,
}

impl Motion {
    pub fn of(simulation: &Simulation, velocity_before: &Vec3) -> Self {
        let body = &simulation.world()[simulation.chassis().expect("there is a vehicle")];
        let (pose, velocity) = (*body.pose(), body.velocity.linear);
        Self {
            time: simulation.time(),
            pose,
            position: pose.position,
            velocity,
            speed: pose.axis(0).dot(&velocity),
            acceleration: pose.local_vector(&(velocity - velocity_before)) * simulation.rate_hz(),
            yaw_rate: pose.axis(2).dot(&body.velocity.angular),
            heading_rate: body.velocity.angular.z,
        }
    }

    pub fn roll(&self) -> f64 {
        EulerOrder::Zyx.decompose(&self.pose.rotation).angles[0]
    }
}

/// The nearest point of a path.
#[derive(Clone, Copy, Default)]
pub struct Line {
    /// How far to the left of the vehicle it is, m.
    pub offset: f64,
    pub heading: f64,
    /// Positive to the left, 1/m.
    pub curvature: f64,
}

impl Line {
    pub fn x_axis(motion: &Motion) -> Self {
        Self { offset: -motion.position.y, ..Self::default() }
    }
}

/// Its gains are for a full-size vehicle, and are scaled for a smaller one.
#[derive(Clone)]
pub struct DriverModel {
    scale: Scale,
    pedal_trim: f64,
    curvature_trim: f64,
}

impl DriverModel {
    pub fn new(scale: Scale) -> Self {
        Self { scale, pedal_trim: 0.0, curvature_trim: 0.0 }
    }

    pub fn pedals(&mut self, speed: f64, motion: &Motion, dt: f64) -> DriverInput {
        let (error, dt) = ((speed - motion.speed) / self.scale.speed, dt / self.scale.time);
        if (SPEED_GAIN * error + self.pedal_trim).abs() < 1.0 {
            self.pedal_trim += SPEED_MEMORY * error * dt;
        }
        // A faster pedal would make the automatic hunt, and so does one that overshoots from a start.
        let pedal = SPEED_GAIN * error + self.pedal_trim + if motion.speed < 0.3 * speed { 1.0 } else { 0.0 };
        DriverInput {
            throttle: pedal.clamp(0.0, 1.0),
            brake: (-0.5 * pedal - 0.1).clamp(0.0, 1.0),
            ..DriverInput::default()
        }
    }

    /// The curvature to steer for, to get onto `line`.
    pub fn follow(&mut self, line: Line, motion: &Motion, dt: f64) -> f64 {
        let (speed, course) = (
            motion.speed.max(STEERING_SPEEDS[1] * self.scale.speed),
            libm::atan2(motion.velocity.y, motion.velocity.x),
        );
        let (astray, frequency) =
            ((line.heading - course + PI).rem_euclid(TAU) - PI, PATH_FREQUENCY / self.scale.time / speed);
        self.turn(
            line.curvature + frequency * (frequency * line.offset + 2.0 * PATH_DAMPING * astray),
            motion,
            dt,
        )
    }

    /// The curvature to steer for, so that the vehicle yaws as it would on a path of `curvature`.
    pub fn turn(&mut self, curvature: f64, motion: &Motion, dt: f64) -> f64 {
        let (full_size_speed, max_trim) = (motion.speed / self.scale.speed, 0.1 / self.scale.length);
        if full_size_speed < STEERING_SPEEDS[0] {
            return 0.0;
        }
        let lack =
            (curvature - motion.yaw_rate / motion.speed) * ramp(full_size_speed, 0.0, STEERING_SPEEDS[1]);
        self.curvature_trim =
            (self.curvature_trim + YAW_MEMORY * lack * dt / self.scale.time).clamp(-max_trim, max_trim);
        curvature + YAW_GAIN * lack + self.curvature_trim
    }
}

/// Released, unless only the pedal works the clutch.
pub fn clutch_pedal(spec: &VehicleSpec, simulation: &Simulation) -> f64 {
    let Some(idle) = spec.stalls_below_rpm() else { return 0.0 };
    let dashboard = simulation.dashboard().unwrap_or_default();
    let shut_at = if dashboard.gear <= 1 && dashboard.speed < 4.0 { 0.5 * spec.limit_rpm() } else { 0.0 };
    1.0 - ramp(dashboard.engine_rpm, 1.1 * idle, shut_at.max(1.4 * idle)).powi(2)
}
