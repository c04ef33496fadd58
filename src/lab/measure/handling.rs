//! Manoeuvres after ISO 7401 and ISO 3888-1.

use std::f64::consts::PI;

use super::{Outcome, Subject, crossing, note};
use crate::lab::trial::Trial;
use crate::math::{Vec2, Vec3, lerp, ramp};
use crate::sim::Error;
use crate::sim::driver_model::Line;
use crate::vehicle::DriverInput;

const STEP_SPEED: f64 = 100.0 / 3.6;
/// The steady lateral acceleration of a step, m/s², and the time that the wheel takes to get there, s.
const STEP_ACCELERATION: f64 = 4.0;
const STEP_TIME: f64 = 0.1;
/// The most of its lock that a vehicle is asked for in a step.
const MAX_STEP_LOCK: f64 = 0.8;
/// The yaw rate has settled once its means over two half seconds in a row agree within this share.
const SETTLED: f64 = 0.02;
/// How long the wheel is held: at least the first, and for an unsettled vehicle up to the second, s.
const HOLD_TIMES: [f64; 2] = [3.0, 10.0];

pub fn step_steer(subject: Subject) -> Result<Outcome, Error> {
    let (mut trial, lock) = (Trial::on_flat(subject)?, subject.spec.full_lock());
    let (scale, speed) = (trial.scale, trial.cruise(STEP_SPEED * trial.scale.speed)?);
    let step_time = STEP_TIME * scale.time;
    let (straight, start, held) = (trial.mark(), trial.motion.time, trial.simulation.last_input());

    // The driver finds the angle by turning in slowly. Tracks are asked for half as much.
    let curvature = STEP_ACCELERATION / (speed * speed) * if lock.is_some() { 1.0 } else { 0.5 };
    // A slow vehicle would need more lock than it has.
    let curvature = curvature * (MAX_STEP_LOCK / trial.steering_at(curvature, speed)).min(1.0);
    while trial.motion.time < start + 10.0 {
        let (pedals, dt) = (trial.pedals(speed), trial.dt());
        let turn =
            trial.driver.turn(curvature * ramp(trial.motion.time, start, start + 3.0), &trial.motion, dt);
        trial.step(DriverInput { steering: trial.steering(turn), ..pedals })?;
    }
    let steering = trial.simulation.last_input().steering;
    if (trial.motion.yaw_rate / (curvature * speed) - 1.0).abs() > 0.25 {
        return Ok(Outcome { values: vec![Some(speed)], trace: Vec::new() });
    }

    trial.go_back(&straight)?;
    let (mut yaw, mut lateral) = (Vec::new(), Vec::new());
    let window = (0.5 * subject.rate_hz) as usize;
    let steady = |points: &[[f64; 2]]| {
        points.iter().rev().take(window).map(|point| point[1]).sum::<f64>() / window as f64
    };
    loop {
        let time = trial.motion.time - start;
        if time >= HOLD_TIMES[0] && yaw.len() % window == 0 {
            if (steady(&yaw[..yaw.len() - window]) / steady(&yaw) - 1.0).abs() < SETTLED {
                break;
            } else if time >= HOLD_TIMES[1] {
                return Ok(Outcome { values: vec![Some(speed)], trace: Vec::new() });
            }
        }
        trial.step(DriverInput { steering: steering * ramp(time, 0.0, step_time), ..held })?;
        yaw.push([time, trial.motion.yaw_rate]);
        lateral.push([time, trial.motion.acceleration.y]);
    }
    let response = |points: &[[f64; 2]]| {
        let level = 0.9 * steady(points);
        points.array_windows().find_map(|&pair| crossing(pair, level)).map(|time| time - step_time / 2.0)
    };
    let (rate, peak, mut trace) =
        (steady(&yaw), yaw.iter().map(|point| point[1]).fold(0.0, f64::max), Vec::new());
    yaw.iter().for_each(|&[time, value]| note(&mut trace, time, 0.01, [time, value / rate]));
    // A track's shoes shake the hull too much for its acceleration to have a response time.
    let values = vec![
        Some(speed),
        lock.map(|lock| rate / (steering * lock)),
        response(&yaw),
        Some(peak / rate - 1.0),
        lock.and(response(&lateral)),
    ];
    Ok(Outcome { values, trace })
}

/// The three lanes of the full-size course: where each starts and ends, and its right and left edge, m.
struct Course([[f64; 4]; 3]);

impl Course {
    const LENGTH: f64 = 125.0;

    fn new(width: f64) -> Self {
        let [first, second, third] = [1.1, 1.2, 1.3].map(|share| share * width + 0.25);
        let right = -first / 2.0;
        Self([
            [0.0, 15.0, right, right + first],
            [45.0, 70.0, right + 3.5, right + 3.5 + second],
            [95.0, Self::LENGTH, right, right + third],
        ])
    }

    /// Half cosines between the lanes' middles, which reach `overlap` into the lanes. Gives y and its two derivatives.
    fn path(&self, x: f64, overlap: f64) -> [f64; 3] {
        let [from, to] = if x < 57.5 { [self.0[0], self.0[1]] } else { [self.0[1], self.0[2]] };
        let (start, end, [low, high]) =
            (from[1] - overlap, to[0] + overlap, [from, to].map(|lane| (lane[2] + lane[3]) / 2.0));
        let (phase, rate) =
            (PI * ramp(x, start, end), if (start..end).contains(&x) { PI / (end - start) } else { 0.0 });
        let (sin, cos, half) = (libm::sin(phase), libm::cos(phase), (high - low) / 2.0);
        [lerp(low, high, (1.0 - cos) / 2.0), half * rate * sin, half * rate * rate * cos]
    }

    fn is_struck(&self, point: Vec2) -> bool {
        self.0.iter().any(|&[start, end, right, left]| {
            (start..end).contains(&point.x) && !(right..left).contains(&point.y)
        })
    }
}

/// The fastest run, to 2.5 km/h, in which the driver keeps every wheel within the cones.
pub fn lane_change(subject: Subject) -> Result<Outcome, Error> {
    let (mut trial, mut best) = (Trial::on_flat(subject)?, Outcome::default());
    let (mut kmh, mut stride, mut passed) = (20.0, 10.0, trial.mark());
    // The speeds shrink with the course, and further for a vehicle that could not reach the first.
    let unit = (trial.scale.speed / 3.6).min(0.5 * subject.spec.speed_limit() / kmh);
    loop {
        let speed = kmh * unit;
        trial.run_up(speed, |_| {})?;
        let is_reached = trial.motion.speed >= speed;
        trial.hold(speed, 4.0)?;
        let (entry, mut trace) = (trial.mark(), None);
        // The driver's tries: how far the path reaches into the lanes, m, and how far ahead it looks, s.
        for style in [(4.0, 0.15), (7.0, 0.15), (4.0, 0.05), (7.0, 0.25), (1.0, 0.3), (7.0, 0.05)]
            .into_iter()
            .filter(|_| is_reached)
        {
            trace = through_lanes(&mut trial, speed, style)?;
            trial.go_back(&entry)?;
            if trace.is_some() {
                break;
            }
        }
        match trace {
            Some(trace) => (best, passed) = (Outcome { values: vec![Some(speed)], trace }, entry),
            None if stride > 2.5 && !best.values.is_empty() => {
                trial.go_back(&passed)?;
                (kmh, stride) = (kmh - stride, stride / 2.0);
            }
            None => return Ok(best),
        }
        kmh += stride;
    }
}

fn through_lanes(
    trial: &mut Trial,
    speed: f64,
    (overlap, preview): (f64, f64),
) -> Result<Option<Vec<[f64; 2]>>, Error> {
    let (width, feet, size) =
        (trial.subject.spec.figures().width, trial.subject.spec.footprint(), trial.scale.length);
    let (course, origin, end) = (
        Course::new(width / size),
        trial.motion.position.xy() + Vec2::x() * (10.0 * size),
        trial.motion.time + 2.0 * Course::LENGTH * size / speed,
    );
    let on_course = |point: Vec3| (point.xy() - origin) / size;
    let mut trace = Vec::new();
    while trial.motion.time < end {
        let (at, here) = (trial.motion, on_course(trial.motion.position));
        if feet.iter().any(|foot| {
            course.is_struck(on_course(at.pose.point(&Vec3::new(
                foot.x,
                (width / 2.0).copysign(foot.y),
                0.0,
            ))))
        }) {
            break;
        }
        if here.x > Course::LENGTH {
            return Ok(Some(trace));
        }
        note(&mut trace, here.x, 0.5, (here * size).into());
        let ([y, rise, _], [_, _, curvature]) = (
            course.path(here.x, overlap),
            course.path(here.x + preview * speed / trial.scale.speed, overlap),
        );
        let pedals = trial.pedals(speed);
        trial.along(
            Line { offset: (y - here.y) * size, heading: libm::atan(rise), curvature: curvature / size },
            pedals,
        )?;
    }
    Ok(None)
}
