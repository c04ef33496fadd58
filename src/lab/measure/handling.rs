//! Transient handling: the step steer, after ISO 7401, and the double lane change, after ISO 3888-1.

use std::f64::consts::PI;

use super::{Outcome, VehicleUnderTest, crossing_time, sample_trace};
use crate::lab::trial::Trial;
use crate::math::{Vec2, Vec3, lerp, ramp};
use crate::sim::Error;
use crate::sim::driver_model::PathPoint;
use crate::vehicle::DriverInput;

/// The speed of the step steer for a full-size vehicle, m/s.
const STEP_SPEED: f64 = 100.0 / 3.6;
/// The steady lateral acceleration that the step aims for, m/s².
const STEP_ACCELERATION: f64 = 4.0;
/// The rise time of the steering input for a full-size vehicle, s.
const STEP_TIME: f64 = 0.1;
/// The limit on the step's no-slip steering input, as a fraction of full lock.
const MAX_STEP_LOCK: f64 = 0.8;
/// The yaw rate has settled once its means over two consecutive half seconds agree within this fraction.
const SETTLING_TOLERANCE: f64 = 0.02;
/// The minimum and maximum time for which the steering is held while the yaw rate settles, s.
const HOLD_TIMES: [f64; 2] = [3.0, 10.0];

/// Measures the response to a step of steering. A first, slow turn finds the steering input; the run is then
/// repeated with that input as a step. A vehicle that cannot hold the turn or settle reports only its speed.
pub fn step_steer(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    let (mut trial, lock) = (Trial::on_flat(subject)?, subject.spec.full_lock());
    let (scale, speed) = (trial.scale, trial.cruise(STEP_SPEED * trial.scale.speed)?);
    let step_time = STEP_TIME * scale.time;
    let (straight, start, held) = (trial.checkpoint(), trial.motion.time, trial.simulation.last_input());

    // The driver model finds the steering input by turning in slowly. A tracked vehicle aims for half the
    // lateral acceleration.
    let curvature = STEP_ACCELERATION / (speed * speed) * if lock.is_some() { 1.0 } else { 0.5 };
    // Reduce the curvature for a slow vehicle, which would otherwise need more than full lock.
    let curvature = curvature * (MAX_STEP_LOCK / trial.steering_at(curvature, speed)).min(1.0);
    while trial.motion.time < start + 10.0 {
        let (pedals, dt) = (trial.pedals(speed), trial.dt());
        let turn = trial.driver.hold_curvature(
            curvature * ramp(trial.motion.time, start, start + 3.0),
            &trial.motion,
            dt,
        );
        trial.step(DriverInput { steering: trial.steering(turn), ..pedals })?;
    }
    let steering = trial.simulation.last_input().steering;
    if (trial.motion.yaw_rate / (curvature * speed) - 1.0).abs() > 0.25 {
        return Ok(Outcome { values: vec![Some(speed)], trace: Vec::new() });
    }

    trial.restore(&straight)?;
    let (mut yaw, mut lateral) = (Vec::new(), Vec::new());
    let window = (0.5 * subject.rate_hz) as usize;
    let steady = |points: &[[f64; 2]]| {
        points.iter().rev().take(window).map(|point| point[1]).sum::<f64>() / window as f64
    };
    loop {
        let time = trial.motion.time - start;
        if time >= HOLD_TIMES[0] && yaw.len() % window == 0 {
            if (steady(&yaw[..yaw.len() - window]) / steady(&yaw) - 1.0).abs() < SETTLING_TOLERANCE {
                break;
            } else if time >= HOLD_TIMES[1] {
                return Ok(Outcome { values: vec![Some(speed)], trace: Vec::new() });
            }
        }
        trial.step(DriverInput { steering: steering * ramp(time, 0.0, step_time), ..held })?;
        yaw.push([time, trial.motion.yaw_rate]);
        lateral.push([time, trial.motion.acceleration.y]);
    }
    // A response time runs from 50% of the steering input to 90% of the steady response.
    let response = |points: &[[f64; 2]]| {
        let level = 0.9 * steady(points);
        points.array_windows().find_map(|&pair| crossing_time(pair, level)).map(|time| time - step_time / 2.0)
    };
    let (rate, peak, mut trace) =
        (steady(&yaw), yaw.iter().map(|point| point[1]).fold(0.0, f64::max), Vec::new());
    yaw.iter().for_each(|&[time, value]| sample_trace(&mut trace, time, 0.01, [time, value / rate]));
    // Track shoes shake the hull too much for its lateral acceleration to have a response time.
    let values = vec![
        Some(speed),
        lock.map(|lock| rate / (steering * lock)),
        response(&yaw),
        Some(peak / rate - 1.0),
        lock.and(response(&lateral)),
    ];
    Ok(Outcome { values, trace })
}

/// The three lanes of the full-size course, each as `[start x, end x, right edge y, left edge y]`, m.
struct Course([[f64; 4]; 3]);

impl Course {
    const LENGTH: f64 = 125.0;

    /// Lays out the lanes for a vehicle `width` metres wide.
    fn new(width: f64) -> Self {
        let [first, second, third] = [1.1, 1.2, 1.3].map(|factor| factor * width + 0.25);
        let right = -first / 2.0;
        Self([
            [0.0, 15.0, right, right + first],
            [45.0, 70.0, right + 3.5, right + 3.5 + second],
            [95.0, Self::LENGTH, right, right + third],
        ])
    }

    /// The target path at `x`, as `[y, dy/dx, d²y/dx²]`. Half cosines join the lanes' centre lines, and
    /// extend `overlap` metres into each lane.
    fn path(&self, x: f64, overlap: f64) -> [f64; 3] {
        let [from, to] = if x < 57.5 { [self.0[0], self.0[1]] } else { [self.0[1], self.0[2]] };
        let (start, end, [low, high]) =
            (from[1] - overlap, to[0] + overlap, [from, to].map(|lane| (lane[2] + lane[3]) / 2.0));
        let (phase, rate) =
            (PI * ramp(x, start, end), if (start..end).contains(&x) { PI / (end - start) } else { 0.0 });
        let (sin, cos, half) = (libm::sin(phase), libm::cos(phase), (high - low) / 2.0);
        [lerp(low, high, (1.0 - cos) / 2.0), half * rate * sin, half * rate * rate * cos]
    }

    /// Whether `point` is alongside a lane but outside its cones.
    fn hits_cones(&self, point: Vec2) -> bool {
        self.0.iter().any(|&[start, end, right, left]| {
            (start..end).contains(&point.x) && !(right..left).contains(&point.y)
        })
    }
}

/// Finds the highest speed, to within 2.5 km/h, at which the driver model keeps every wheel inside the cones.
pub fn lane_change(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    let (mut trial, mut best) = (Trial::on_flat(subject)?, Outcome::default());
    let (mut kmh, mut increment, mut passed) = (20.0, 10.0, trial.checkpoint());
    // Converts nominal km/h to m/s. Speeds scale with the course, and are reduced further for a vehicle that
    // could not reach the first one.
    let speed_per_kmh = (trial.scale.speed / 3.6).min(0.5 * subject.spec.top_speed_bound() / kmh);
    loop {
        let speed = kmh * speed_per_kmh;
        trial.accelerate_to(speed, |_| {})?;
        let is_reached = trial.motion.speed >= speed;
        trial.hold_speed(speed, 4.0)?;
        let (entry, mut trace) = (trial.checkpoint(), None);
        // Try several driving styles: the path's overlap with the lanes, m, and the preview time, s.
        for style in [(4.0, 0.15), (7.0, 0.15), (4.0, 0.05), (7.0, 0.25), (1.0, 0.3), (7.0, 0.05)]
            .into_iter()
            .filter(|_| is_reached)
        {
            trace = drive_course(&mut trial, speed, style)?;
            trial.restore(&entry)?;
            if trace.is_some() {
                break;
            }
        }
        match trace {
            Some(trace) => (best, passed) = (Outcome { values: vec![Some(speed)], trace }, entry),
            None if increment > 2.5 && !best.values.is_empty() => {
                trial.restore(&passed)?;
                (kmh, increment) = (kmh - increment, increment / 2.0);
            }
            None => return Ok(best),
        }
        kmh += increment;
    }
}

/// Drives the course once at `speed` (m/s). Returns the path driven, or `None` if the vehicle hits a cone or
/// runs out of time.
fn drive_course(
    trial: &mut Trial,
    speed: f64,
    (overlap, preview): (f64, f64),
) -> Result<Option<Vec<[f64; 2]>>, Error> {
    let (width, wheels, length_scale) =
        (trial.subject.spec.figures().width, trial.subject.spec.footprint(), trial.scale.length);
    let (course, origin, end) = (
        Course::new(width / length_scale),
        trial.motion.position.xy() + Vec2::x() * (10.0 * length_scale),
        trial.motion.time + 2.0 * Course::LENGTH * length_scale / speed,
    );
    let on_course = |point: Vec3| (point.xy() - origin) / length_scale;
    let mut trace = Vec::new();
    while trial.motion.time < end {
        let (motion, here) = (trial.motion, on_course(trial.motion.position));
        if wheels.iter().any(|wheel| {
            course.hits_cones(on_course(motion.pose.point(&Vec3::new(
                wheel.x,
                (width / 2.0).copysign(wheel.y),
                0.0,
            ))))
        }) {
            break;
        }
        if here.x > Course::LENGTH {
            return Ok(Some(trace));
        }
        sample_trace(&mut trace, here.x, 0.5, (here * length_scale).into());
        let ([y, slope, _], [_, _, curvature]) = (
            course.path(here.x, overlap),
            course.path(here.x + preview * speed / trial.scale.speed, overlap),
        );
        let pedals = trial.pedals(speed);
        trial.step_along(
            PathPoint {
                offset: (y - here.y) * length_scale,
                heading: libm::atan(slope),
                curvature: curvature / length_scale,
            },
            pedals,
        )?;
    }
    Ok(None)
}
