//! Steady-state cornering, after ISO 4138: a constant radius for the gradients, and a constant speed for the limit.

use std::f64::consts::FRAC_PI_2;

use super::{Outcome, Subject};
use crate::lab::trial::Trial;
use crate::math::{Vec2, Vec3};
use crate::physics::GRAVITY;
use crate::sim::Error;
use crate::sim::driver_model::Line;
use crate::vehicle::{DriverInput, Gear};

/// The circle of a full-size vehicle that is geared for more than `FAST`, and of any other, m and m/s.
const RADII: [f64; 2] = [100.0, 40.0];
const FAST: f64 = 40.0;
/// The circle is small enough for 1 g to take no more than this share of the top speed.
const SPEED_SHARE: f64 = 0.75;
/// But it is at least this many times the tightest circle that the steering allows.
const MIN_LOCKS: f64 = 2.5;
/// How fast the lateral acceleration rises, m/s³, and how far the vehicle may stray from the circle, m.
const RISE: f64 = 0.1;
const LANE: f64 = 0.5;
/// The lateral accelerations over which gradients are fitted, m/s².
const LINEAR_RANGE: [f64; 2] = [1.0, 4.0];
/// A vehicle that leans further than this is tipping over, and one that slips further is spinning, rad.
const MAX_ROLL: f64 = 0.3;
const MAX_SIDE_SLIP: f64 = 0.35;
/// The ramp steer is driven at the speed that gives this on the circle: 80 km/h for 100 m, m/s².
const RAMP_ACCELERATION: f64 = 4.94;
/// It is driven in a gear in which the engine stays under this share of its limit.
const MAX_REVS: f64 = 0.85;
/// Near the limit much more steering gives little more grip, so the ramp then grows by this share, 1/s.
const RAMP_GROWTH: f64 = 0.015;
/// In a steady state the body turns as fast as the path, and neither changes. This is the share by
/// which they may differ within an interval.
const STEADINESS: f64 = 0.02;

pub fn constant_radius(subject: Subject) -> Result<Outcome, Error> {
    let radius = radius(subject);
    let [understeer, roll] = gradients(subject, radius)?;
    let trace = ramp_steer(subject, radius)?;
    Ok(Outcome { values: vec![trace.iter().map(|point| point[0]).reduce(f64::max), understeer, roll], trace })
}

fn radius(subject: Subject) -> f64 {
    let (spec, scale) = (subject.spec, subject.scale());
    let is_fast = spec.figures().gear_speeds.iter().any(|&speed| speed >= FAST * scale.speed);
    let usual = RADII[usize::from(!is_fast)] * scale.length;
    let within_reach = (SPEED_SHARE * spec.speed_limit()).powi(2) / GRAVITY;
    let tightest = spec.full_lock().map_or(spec.wheelbase(), |lock| spec.wheelbase() / libm::tan(lock));
    usual.min(within_reach).max(MIN_LOCKS * tightest)
}

/// The slope of the least-squares line through `[x, y]` points.
fn slope(points: &[[f64; 2]]) -> Option<f64> {
    let [x, y] = [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64);
    let [spread, joint] = [0, 1]
        .map(|axis| points.iter().map(|point| (point[0] - x) * (point[axis] - [x, y][axis])).sum::<f64>());
    (points.len() > 10).then(|| joint / spread)
}

/// The understeer and roll gradients. The driver model holds the circle while the speed rises.
fn gradients(subject: Subject, radius: f64) -> Result<[Option<f64>; 2], Error> {
    const INTERVAL: f64 = 0.25;
    const SETTLING: f64 = 20.0;
    let mut trial = Trial::on_flat(subject)?;
    // Means over each interval: lateral acceleration, steering and roll.
    let (mut means, mut sum, mut count) = (Vec::<Vec3>::new(), Vec3::zeros(), 0.0);
    while means.last().is_none_or(|mean| mean.x < LINEAR_RANGE[1]) {
        let (at, time) = (trial.motion, trial.motion.time - SETTLING);
        let (outwards, wanted) = (at.position.xy() - Vec2::y() * radius, 0.5 + RISE * time.max(0.0));
        let line = Line {
            offset: outwards.norm() - radius,
            heading: libm::atan2(outwards.y, outwards.x) + FRAC_PI_2,
            curvature: 1.0 / radius,
        };
        let lateral = at.velocity.xy().norm_squared() / outwards.norm();
        let has_strayed = line.offset.abs() > LANE * trial.scale.length;
        if time > 0.0 && (has_strayed || lateral < wanted - 1.5 || at.roll().abs() > MAX_ROLL) {
            break;
        }
        let pedals = trial.pedals((wanted * radius).sqrt());
        trial.along(line, pedals)?;
        if time > 0.0 {
            (sum, count) =
                (sum + Vec3::new(lateral, trial.simulation.last_input().steering, at.roll()), count + 1.0);
        }
        if time > (means.len() + 1) as f64 * INTERVAL {
            means.push(std::mem::take(&mut sum) / std::mem::take(&mut count));
        }
    }
    let linear = means.iter().filter(|mean| (LINEAR_RANGE[0]..LINEAR_RANGE[1]).contains(&mean.x));
    let gradient = |axis: usize| slope(&linear.clone().map(|mean| [mean.x, mean[axis]]).collect::<Vec<_>>());
    Ok([gradient(1).zip(subject.spec.full_lock()).map(|(share, lock)| share * lock), gradient(2)])
}

/// Turns the wheel slowly at a constant speed. Returns each steady lateral acceleration, with its steering
/// in percent. No driver corrects the path, since near the limit that sets off an oscillation whose peaks
/// would pass for grip.
fn ramp_steer(subject: Subject, radius: f64) -> Result<Vec<[f64; 2]>, Error> {
    const INTERVAL: f64 = 1.0;
    let mut trial = Trial::on_flat(subject)?;
    let speed = trial.cruise((RAMP_ACCELERATION * radius).sqrt())?;
    // A shift, or the driver model's answer to one, would upset the steady state. The lowest gear has most in hand.
    let gear_speeds = subject.spec.figures().gear_speeds;
    let gear = Gear::Manual(
        gear_speeds.iter().position(|&top| speed < MAX_REVS * top).unwrap_or(gear_speeds.len() - 1) as u8 + 1,
    );
    let (mut curvature, mut points) = (0.0_f64, Vec::<[f64; 2]>::new());
    let (mut last_lateral, mut last_speed) = (0.0, speed);
    let curvature_rate = RISE / (RAMP_ACCELERATION * radius);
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
            let (at, velocity) = (trial.motion, trial.motion.velocity.xy());
            let lateral = before.perp(&velocity) / (velocity.norm().max(1e-9) * trial.dt());
            (sum, count) =
                (sum + Vec3::new(lateral, at.heading_rate * velocity.norm(), velocity.norm()), count + 1.0);
        }
        let ([lateral, by_yaw, mean_speed], at) = (<[f64; 3]>::from(sum / count), trial.motion);
        let steering = trial.simulation.last_input().steering;
        let side_slip = libm::atan2(at.pose.axis(1).dot(&at.velocity), at.speed);
        if at.roll().abs() > MAX_ROLL || side_slip.abs() > MAX_SIDE_SLIP || mean_speed < 0.7 * speed {
            return Ok(points);
        }
        let allowed = STEADINESS * lateral + 2.0 * RISE * INTERVAL;
        let holds_speed = (mean_speed / last_speed - 1.0).abs() < STEADINESS / 10.0;
        if holds_speed && (by_yaw - lateral).abs() < allowed / 2.0 && (lateral - last_lateral).abs() < allowed
        {
            points.push([lateral, 100.0 * steering]);
        }
        (last_lateral, last_speed) = (lateral, mean_speed);
        // A vehicle with no steered axle never reaches its lock.
        if steering >= 1.0
            || curvature * radius > 1e3
            || points.iter().any(|point| lateral < 0.9 * point[0] - allowed)
        {
            return Ok(points);
        }
    }
}
