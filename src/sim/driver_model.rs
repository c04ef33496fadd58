//! The driver model: a PI controller that holds a speed, and a steering controller that follows a path.

use std::f64::consts::{PI, TAU};

use crate::math::rotation::EulerOrder;
use crate::math::{Pose, Vec3, ramp};
use crate::physics::dynamics::Body;
use crate::physics::save_state;
use crate::vehicle::{Dashboard, DriverInput, VehicleSpec};

/// Proportional gain of the speed controller: pedal travel per m/s of speed error.
const SPEED_GAIN: f64 = 0.6;
/// Integral gain of the speed controller: pedal travel per metre of integrated speed error.
const SPEED_INTEGRAL_GAIN: f64 = 0.4;
/// Natural frequency with which the vehicle converges on a path, rad/s.
const PATH_FREQUENCY: f64 = 1.5;
/// Damping ratio of that convergence.
const PATH_DAMPING: f64 = 0.9;
/// Proportional gain on the curvature error, which is the wanted curvature less yaw rate over speed.
const YAW_GAIN: f64 = 0.7;
/// Integral gain on the curvature error, 1/s.
const YAW_INTEGRAL_GAIN: f64 = 2.0;
/// Two speeds, m/s. Below the first the model does not steer, because a tracked vehicle would pivot. Below
/// the second its steering gains stop growing as the speed falls.
const STEERING_SPEEDS: [f64; 2] = [0.5, 3.0];

/// A vehicle with at least this wheelbase counts as full size, m.
const FULL_SIZE_WHEELBASE: f64 = 2.0;

/// The ratios of a vehicle's lengths, speeds and times to those of a full-size one; each is at most 1. By
/// Froude similarity, speeds and times scale with the square root of length, and accelerations stay the same.
#[derive(Clone, Copy)]
pub struct FroudeScale {
    pub length: f64,
    pub speed: f64,
    pub time: f64,
}

impl FroudeScale {
    pub fn of(spec: &VehicleSpec) -> Self {
        let length = (spec.wheelbase() / FULL_SIZE_WHEELBASE).min(1.0);
        Self { length, speed: length.sqrt(), time: length.sqrt() }
    }
}

/// The motion of a vehicle's chassis at one instant, in SI units.
#[derive(Clone, Copy)]
pub struct ChassisMotion {
    pub time: f64,
    pub pose: Pose,
    pub position: Vec3,
    /// Velocity in world axes.
    pub velocity: Vec3,
    /// Velocity along the chassis's forward axis.
    pub speed: f64,
    /// Mean acceleration over the last step, in chassis axes.
    pub acceleration: Vec3,
    /// Angular velocity about the chassis's own z axis.
    pub yaw_rate: f64,
    /// Angular velocity about the world's vertical.
    pub heading_rate: f64,
}

impl ChassisMotion {
    /// Measures a chassis at `time`, s. `velocity_before` is its world velocity one step earlier, which with the
    /// step rate gives the acceleration.
    pub fn of(body: &Body, time: f64, velocity_before: &Vec3, rate_hz: f64) -> Self {
        let (pose, velocity) = (*body.pose(), body.velocity.linear);
        Self {
            time,
            pose,
            position: pose.position,
            velocity,
            speed: pose.axis(0).dot(&velocity),
            acceleration: pose.local_vector(&(velocity - velocity_before)) * rate_hz,
            yaw_rate: pose.axis(2).dot(&body.velocity.angular),
            heading_rate: body.velocity.angular.z,
        }
    }

    pub fn roll(&self) -> f64 {
        EulerOrder::Zyx.decompose(&self.pose.rotation).angles[0]
    }
}

/// The point of a path that is nearest to the vehicle.
#[derive(Clone, Copy, Default)]
pub struct PathPoint {
    /// Lateral distance from the vehicle to the path, positive when the path is to its left, m.
    pub offset: f64,
    /// Direction of the path, anticlockwise from world +x, rad.
    pub heading: f64,
    /// Curvature of the path, positive in a left turn, 1/m.
    pub curvature: f64,
}

impl PathPoint {
    /// The nearest point of the path that runs along the world's x axis.
    pub fn on_x_axis(motion: &ChassisMotion) -> Self {
        Self { offset: -motion.position.y, ..Self::default() }
    }
}

/// The state of the speed and steering controllers. The gains are those for a full-size vehicle, and are
/// Froude-scaled for a smaller one.
#[derive(Clone)]
pub struct DriverModel {
    scale: FroudeScale,
    /// How far ahead of the centre of mass lies the point that is steered along a path, m.
    guide_distance: f64,
    pedal_integral: f64,
    curvature_integral: f64,
}

save_state!(DriverModel { pedal_integral, curvature_integral; skip: scale, guide_distance });

/// The throttle for a positive `pedal`, and the brake for one that is clearly negative.
pub fn pedal_input(pedal: f64) -> DriverInput {
    DriverInput {
        throttle: pedal.clamp(0.0, 1.0),
        brake: (-0.5 * pedal - 0.1).clamp(0.0, 1.0),
        ..DriverInput::default()
    }
}

impl DriverModel {
    pub fn new(spec: &VehicleSpec) -> Self {
        // A point behind the turning centre first swings out of a turn, as a forklift's centre of mass does. Its
        // course answers the steering with the wrong sign, and feeding that back makes the vehicle weave.
        let guide_distance = spec.turning_centre_ahead().max(0.0);
        Self { scale: FroudeScale::of(spec), guide_distance, pedal_integral: 0.0, curvature_integral: 0.0 }
    }

    /// The throttle and brake that bring the vehicle to `speed`, m/s.
    pub fn pedals(&mut self, speed: f64, motion: &ChassisMotion, dt: f64) -> DriverInput {
        let (error, dt) = ((speed - motion.speed) / self.scale.speed, dt / self.scale.time);
        // Anti-windup: integrate only while the pedal is not saturated.
        if (SPEED_GAIN * error + self.pedal_integral).abs() < 1.0 {
            self.pedal_integral += SPEED_INTEGRAL_GAIN * error * dt;
        }
        // The gains are low because a faster pedal makes an automatic gearbox hunt, as does an overshoot from
        // a standing start. Below 30% of the target speed, full throttle is added.
        let pedal =
            SPEED_GAIN * error + self.pedal_integral + if motion.speed < 0.3 * speed { 1.0 } else { 0.0 };
        pedal_input(pedal)
    }

    /// Starts the speed controller from the `pedal` that holds the present speed; see `pedal_input`.
    pub fn trim(&mut self, pedal: f64) {
        self.pedal_integral = pedal;
    }

    /// The curvature to steer for, 1/m, so that the vehicle converges on the path through `target` as a
    /// damped second-order system.
    pub fn follow_path(&mut self, target: PathPoint, motion: &ChassisMotion, dt: f64) -> f64 {
        let (target, velocity) = self.at_guide_point(target, motion);
        let (speed, course) =
            (motion.speed.max(STEERING_SPEEDS[1] * self.scale.speed), libm::atan2(velocity.y, velocity.x));
        let (heading_error, frequency) =
            ((target.heading - course + PI).rem_euclid(TAU) - PI, PATH_FREQUENCY / self.scale.time / speed);
        // The guide point's course already feeds the yaw rate back. More would make stiff tyres shake the steering.
        let yaw_gain = (YAW_GAIN - 2.0 * PATH_DAMPING * frequency * self.guide_distance).max(0.0);
        self.correct_curvature(
            target.curvature + frequency * (frequency * target.offset + 2.0 * PATH_DAMPING * heading_error),
            yaw_gain,
            motion,
            dt,
        )
    }

    /// Moves `target` from the centre of mass to the guide point, and returns it with that point's velocity. In a
    /// steady turn the centre of mass stays on the path.
    fn at_guide_point(&self, target: PathPoint, motion: &ChassisMotion) -> (PathPoint, Vec3) {
        if self.guide_distance == 0.0 {
            return (target, motion.velocity);
        }
        let (distance, forward) = (self.guide_distance, motion.pose.axis(0));
        let heading = target.heading + target.curvature * distance;
        let offset = target.offset + distance * libm::sin(heading - libm::atan2(forward.y, forward.x));
        (
            PathPoint { offset, heading, ..target },
            motion.velocity + motion.pose.axis(1) * (motion.yaw_rate * distance),
        )
    }

    /// The curvature to steer for, 1/m, so that the yaw rate matches that of a path of `curvature`. The PI
    /// correction makes up for understeer and for track slip.
    pub fn hold_curvature(&mut self, curvature: f64, motion: &ChassisMotion, dt: f64) -> f64 {
        self.correct_curvature(curvature, YAW_GAIN, motion, dt)
    }

    fn correct_curvature(&mut self, curvature: f64, yaw_gain: f64, motion: &ChassisMotion, dt: f64) -> f64 {
        let (full_size_speed, max_integral) = (motion.speed / self.scale.speed, 0.1 / self.scale.length);
        if full_size_speed < STEERING_SPEEDS[0] {
            return 0.0;
        }
        let curvature_error =
            (curvature - motion.yaw_rate / motion.speed) * ramp(full_size_speed, 0.0, STEERING_SPEEDS[1]);
        self.curvature_integral = (self.curvature_integral
            + YAW_INTEGRAL_GAIN * curvature_error * dt / self.scale.time)
            .clamp(-max_integral, max_integral);
        curvature + yaw_gain * curvature_error + self.curvature_integral
    }
}

/// The clutch pedal position, from 0 (released) to 1. It is 0 unless the clutch is worked by the pedal alone.
/// Such a clutch is opened as the engine nears idle, so that it does not stall, and slipped up to half the
/// rev limit when pulling away.
pub fn clutch_pedal(spec: &VehicleSpec, dashboard: impl FnOnce() -> Dashboard) -> f64 {
    let Some(idle_rpm) = spec.manual_clutch_idle_rpm() else { return 0.0 };
    let dashboard = dashboard();
    let engaged_rpm = if dashboard.gear <= 1 && dashboard.speed < 4.0 { 0.5 * spec.limit_rpm() } else { 0.0 };
    1.0 - ramp(dashboard.engine_rpm, 1.1 * idle_rpm, engaged_rpm.max(1.4 * idle_rpm)).powi(2)
}
