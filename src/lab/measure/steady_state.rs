//! Steady-state cornering, after ISO 4138: a constant radius for the gradients, and a constant speed for the
//! maximum lateral acceleration.

use std::f64::consts::FRAC_PI_2;

use super::{Outcome, VehicleUnderTest};
use crate::lab::trial::Trial;
use crate::math::{Vec2, Vec3};
use crate::physics::GRAVITY;
use crate::sim::Error;
use crate::sim::driver_model::PathPoint;
use crate::vehicle::{DriverInput, Gear};

/// The circle's radius at full size, m: for a vehicle geared to reach `FAST_SPEED`, and for a slower one.
const RADII: [f64; 2] = [100.0, 40.0];
/// The geared top speed from which a full-size vehicle uses the larger circle, m/s.
const FAST_SPEED: f64 = 40.0;
/// The radius is reduced until 1 g needs no more than this fraction of the top speed.
const MAX_SPEED_FRACTION: f64 = 0.75;
/// The radius is at least this multiple of the turning radius at full lock.
const MIN_RADIUS_RATIO: f64 = 2.5;
/// The rate at which the lateral acceleration rises, m/s³.
const LATERAL_JERK: f64 = 0.1;
/// How far a full-size vehicle may stray from the circle before the run ends, m.
const MAX_PATH_ERROR: f64 = 0.5;
/// The lateral accelerations over which gradients are fitted, m/s².
const LINEAR_RANGE: [f64; 2] = [1.0, 4.0];
/// Beyond this roll angle the vehicle is taken to be tipping over, rad.
const MAX_ROLL: f64 = 0.3;
/// Beyond this side-slip angle the vehicle is taken to be spinning, rad.
const MAX_SIDE_SLIP: f64 = 0.35;
/// The ramp steer runs at the speed that gives this lateral acceleration on the circle, m/s². That is 80 km/h
/// for a radius of 100 m.
const RAMP_ACCELERATION: f64 = 4.94;
/// The ramp steer uses the lowest gear that keeps the engine below this fraction of its speed limit.
const MAX_RPM_FRACTION: f64 = 0.85;
/// The minimum relative growth rate of the commanded curvature, 1/s. Near the limit, much more steering gives
/// little more lateral acceleration, so the ramp changes from linear to exponential.
const RAMP_GROWTH: f64 = 0.015;
/// The relative tolerance for a steady state, in which the body yaws as fast as the path turns, and the
/// lateral acceleration and the speed are constant from one interval to the next.
const STEADY_TOLERANCE: f64 = 0.02;

/// Measures the maximum lateral acceleration, the understeer gradient and the roll gradient.
pub fn constant_radius(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    let radius = radius(subject);
    let [understeer, roll] = gradients(subject, radius)?;
    let trace = ramp_steer(subject, radius)?;
    Ok(Outcome { values: vec![trace.iter().map(|point| point[0]).reduce(f64::max), understeer, roll], trace })
}

/// Chooses the radius of the test circle for this vehicle, m.
fn radius(subject: VehicleUnderTest) -> f64 {
    let (spec, scale) = (subject.spec, subject.scale());
    let is_fast = spec.figures().gear_speeds.iter().any(|&speed| speed >= FAST_SPEED * scale.speed);
    let nominal = RADII[usize::from(!is_fast)] * scale.length;
    let speed_limited = (MAX_SPEED_FRACTION * spec.top_speed_bound()).powi(2) / GRAVITY;
    let turning_radius = spec.full_lock().map_or(spec.wheelbase(), |lock| spec.wheelbase() / libm::tan(lock));
    nominal.min(speed_limited).max(MIN_RADIUS_RATIO * turning_radius)
}

/// The slope of the least-squares line through `[x, y]` points, or `None` for ten points or fewer.
fn slope(points: &[[f64; 2]]) -> Option<f64> {
    let [x, y] = [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64);
    let [sum_xx, sum_xy] = [0, 1]
        .map(|axis| points.iter().map(|point| (point[0] - x) * (point[axis] - [x, y][axis])).sum::<f64>());
    (points.len() > 10).then(|| sum_xy / sum_xx)
}

/// Returns the understeer and roll gradients, rad·s²/m. The driver model follows the circle while the speed
/// rises. A tracked vehicle has no steering angle, and so no understeer gradient.
fn gradients(subject: VehicleUnderTest, radius: f64) -> Result<[Option<f64>; 2], Error> {
    /// The averaging interval, s.
    const INTERVAL: f64 = 0.25;
    /// Time to settle on the circle before the speed starts to rise, s.
    const SETTLING_TIME: f64 = 20.0;
    let mut trial = Trial::on_flat(subject)?;
    // Each mean is over one interval: x is the lateral acceleration, y the steering input and z the roll.
    let (mut means, mut sum, mut count) = (Vec::<Vec3>::new(), Vec3::zeros(), 0.0);
    while means.last().is_none_or(|mean| mean.x < LINEAR_RANGE[1]) {
        let (motion, time) = (trial.motion, trial.motion.time - SETTLING_TIME);
        let (outwards, target_lateral) =
            (motion.position.xy() - Vec2::y() * radius, 0.5 + LATERAL_JERK * time.max(0.0));
        let line = PathPoint {
            offset: outwards.norm() - radius,
            heading: libm::atan2(outwards.y, outwards.x) + FRAC_PI_2,
            curvature: 1.0 / radius,
        };
        let lateral = motion.velocity.xy().norm_squared() / outwards.norm();
        let has_strayed = line.offset.abs() > MAX_PATH_ERROR * trial.scale.length;
        if time > 0.0 && (has_strayed || lateral < target_lateral - 1.5 || motion.roll().abs() > MAX_ROLL) {
            break;
        }
        let pedals = trial.pedals((target_lateral * radius).sqrt());
        trial.step_along(line, pedals)?;
        if time > 0.0 {
            (sum, count) = (
                sum + Vec3::new(lateral, trial.simulation.last_input().steering, motion.roll()),
                count + 1.0,
            );
        }
        if time > (means.len() + 1) as f64 * INTERVAL {
            means.push(std::mem::take(&mut sum) / std::mem::take(&mut count));
        }
    }
    let linear = means.iter().filter(|mean| (LINEAR_RANGE[0]..LINEAR_RANGE[1]).contains(&mean.x));
    let gradient = |axis: usize| slope(&linear.clone().map(|mean| [mean.x, mean[axis]]).collect::<Vec<_>>());
    Ok([
        gradient(1).zip(subject.spec.full_lock()).map(|(input_gradient, lock)| input_gradient * lock),
        gradient(2),
    ])
}

/// Increases the steering slowly at constant speed. Returns
/// `[lateral acceleration in m/s², steering in %]` for each interval in which the state was steady.
///
/// The steering is open-loop: near the limit, path corrections excite an oscillation whose peaks would be
/// mistaken for steady grip.
fn ramp_steer(subject: VehicleUnderTest, radius: f64) -> Result<Vec<[f64; 2]>, Error> {
    /// The averaging interval, s.
    const INTERVAL: f64 = 1.0;
    let mut trial = Trial::on_flat(subject)?;
    let speed = trial.cruise((RAMP_ACCELERATION * radius).sqrt())?;
    // Hold one gear, since a shift or the driver model's reaction to it would disturb the steady state. The
    // lowest usable gear has the most torque in reserve.
    let gear_speeds = subject.spec.figures().gear_speeds;
    let gear = Gear::Manual(
        gear_speeds.iter().position(|&top| speed < MAX_RPM_FRACTION * top).unwrap_or(gear_speeds.len() - 1)
            as u8
            + 1,
    );
    let (mut curvature, mut points) = (0.0_f64, Vec::<[f64; 2]>::new());
    let (mut last_lateral, mut last_speed) = (0.0, speed);
    let curvature_rate = LATERAL_JERK / (RAMP_ACCELERATION * radius);
    loop {
        let (start, mut sum, mut count) = (trial.motion.time, Vec3::zeros(), 0.0);
        while trial.motion.time < start + INTERVAL {
            curvature += curvature_rate.max(RAMP_GROWTH * curvature) * trial.dt();
            let (before, pedals) = (trial.motion.velocity.xy(), trial.pedals(speed));
            trial.step(DriverInput {
                steering: trial.steering_at(curvature, speed).min(1.0),
                gear,
                ..pedals
            })?;
            let (motion, velocity) = (trial.motion, trial.motion.velocity.xy());
            let lateral = before.perp(&velocity) / (velocity.norm().max(1e-9) * trial.dt());
            (sum, count) = (
                sum + Vec3::new(lateral, motion.heading_rate * velocity.norm(), velocity.norm()),
                count + 1.0,
            );
        }
        let ([lateral, lateral_from_yaw, mean_speed], motion) = (<[f64; 3]>::from(sum / count), trial.motion);
        let steering = trial.simulation.last_input().steering;
        let side_slip = libm::atan2(motion.pose.axis(1).dot(&motion.velocity), motion.speed);
        if motion.roll().abs() > MAX_ROLL || side_slip.abs() > MAX_SIDE_SLIP || mean_speed < 0.7 * speed {
            return Ok(points);
        }
        let tolerance = STEADY_TOLERANCE * lateral + 2.0 * LATERAL_JERK * INTERVAL;
        let holds_speed = (mean_speed / last_speed - 1.0).abs() < STEADY_TOLERANCE / 10.0;
        if holds_speed
            && (lateral_from_yaw - lateral).abs() < tolerance / 2.0
            && (lateral - last_lateral).abs() < tolerance
        {
            points.push([lateral, 100.0 * steering]);
        }
        (last_lateral, last_speed) = (lateral, mean_speed);
        // Stop at full lock, or once the lateral acceleration has fallen from its peak. The curvature limit
        // is for a vehicle with no steered axle, which never reaches full lock.
        if steering >= 1.0
            || curvature * radius > 1e3
            || points.iter().any(|point| lateral < 0.9 * point[0] - tolerance)
        {
            return Ok(points);
        }
    }
}
