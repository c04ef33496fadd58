//! Mobility tests: the steepest slope, highest step and widest trench that a vehicle passes, and its tightest
//! turn.

use super::{Outcome, VehicleUnderTest};
use crate::lab::trial::Trial;
use crate::sim::Error;
use crate::vehicle::{DriverInput, Gear};

/// The number of bisection steps in each search for a limit.
const BISECTION_STEPS: u32 = 7;
/// The test speed for a full-size vehicle, m/s.
const CRAWL_SPEED: f64 = 1.5;
/// Time limit of one attempt at the nominal test speed, s.
const MAX_ATTEMPT_TIME: f64 = 40.0;
/// An attempt fails after this long without progress, s.
const STUCK_TIME: f64 = 4.0;

/// The test speed for this vehicle, m/s: scaled to its size, and at most half its top speed.
pub fn crawl_speed(trial: &Trial) -> f64 {
    (CRAWL_SPEED * trial.scale.speed).min(0.5 * trial.subject.spec.top_speed_bound())
}

/// Bisects between 0 and `max` for the largest size that `passes`, and returns it as the outcome's one value.
fn bisect(max: f64, passes: impl Fn(f64) -> Result<bool, Error>) -> Result<Outcome, Error> {
    let (mut passed, mut failed) = (0.0, max);
    for _ in 0..BISECTION_STEPS {
        let size = (passed + failed) / 2.0;
        *(if passes(size)? { &mut passed } else { &mut failed }) = size;
    }
    Ok(Outcome { values: vec![Some(passed)], trace: Vec::new() })
}

/// Whether the vehicle covers `distance` (m) along x on `terrain`, given as TOML text. It tries with traction
/// control off; if that fails, a wheeled vehicle tries again with it on.
fn can_traverse(subject: VehicleUnderTest, terrain: &str, distance: f64) -> Result<bool, Error> {
    let mut trial = Trial::on_terrain_toml(subject, terrain)?;
    let (start, has_wheels) = (trial.checkpoint(), subject.spec.full_lock().is_some());
    if crawl(&mut trial, distance, -1.0)? {
        return Ok(true);
    }
    trial.restore(&start)?;
    Ok(has_wheels && crawl(&mut trial, distance, 1.0)?)
}

/// Makes one attempt in the lowest gear, starting against the brake. Returns whether the vehicle covers
/// `distance` (m) without overturning, sliding sideways, rolling back or getting stuck.
fn crawl(trial: &mut Trial, distance: f64, traction_control: f64) -> Result<bool, Error> {
    let (start, mut farthest, scale) = (trial.motion, trial.motion, trial.scale.length);
    let crawl_speed = crawl_speed(trial);
    // A vehicle that is too slow for the nominal speed gets proportionally more time.
    let time_limit = MAX_ATTEMPT_TIME * CRAWL_SPEED * trial.scale.speed / crawl_speed;
    while trial.motion.time < time_limit.min(farthest.time + STUCK_TIME) {
        let (motion, pedals) = (trial.motion, trial.pedals(crawl_speed));
        if motion.pose.axis(2).dot(&start.pose.axis(2)) < 0.6
            || (motion.position.y - start.position.y).abs() > 1.5 * scale
            || motion.position.x < start.position.x - 3.0 * scale
        {
            break;
        }
        if motion.position.x > start.position.x + distance {
            return Ok(true);
        }
        if motion.position.x > farthest.position.x + 0.05 * scale {
            farthest = motion;
        }
        let is_held = motion.time < 1.0;
        trial.step_straight(DriverInput {
            gear: Gear::Manual(1),
            low_range: 1.0,
            brake: if is_held { 1.0 } else { pedals.brake },
            traction_control,
            ..pedals
        })?;
    }
    Ok(false)
}

/// Finds the steepest grade, as rise over run, that the vehicle climbs from a standstill.
pub fn gradeability(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    bisect(1.28, |grade| {
        can_traverse(subject, &format!("ground.plane.grade = {grade}"), 3.0 * subject.scale().length)
    })
}

/// Finds the steepest side slope, as rise over run, that the vehicle traverses.
pub fn side_slope(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    bisect(1.28, |grade| {
        can_traverse(subject, &format!("ground.plane.cross_grade = {grade}"), 8.0 * subject.scale().length)
    })
}

/// Finds the highest vertical step that the vehicle climbs, m.
pub fn step(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    let (length, scale) = (subject.spec.figures().length, subject.scale().length);
    bisect(0.32 * (length / scale).min(8.0).ceil() * scale, |height| {
        let block =
            format!("box.size = [100, 20, {}], position = [{}, 0, 0]", 2.0 * height, 50.0 + scale + length);
        can_traverse(
            subject,
            &format!("ground.plane = {{}}\nobstacle = [{{ {block} }}]"),
            scale + 1.6 * length,
        )
    })
}

/// Finds the widest trench that the vehicle crosses, m.
pub fn trench(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    let (length, scale) = (subject.spec.figures().length, subject.scale().length);
    bisect(0.64 * (length / scale).ceil() * scale, |width| {
        let bank = |middle: f64| format!("{{ box.size = [100, 20, 20], position = [{middle}, 0, 0] }}");
        let banks = format!(
            "ground.plane = {{}}\nobstacle = [{}, {}]",
            bank(length + scale - 50.0),
            bank(length + scale + 50.0 + width)
        );
        can_traverse(subject, &banks, scale + 1.6 * length + width)
    })
}

/// Measures the pivot rate and the diameter of the outermost wheel's circle, at full lock.
///
/// A tracked vehicle turns on the spot, in neutral at full throttle. A wheeled vehicle, or a tracked one that
/// is not turning after 3 s, drives at crawl speed instead and has no pivot rate.
pub fn pivot(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    let (mut trial, wheels) = (Trial::on_flat(subject)?, subject.spec.footprint());
    let (mut yaw_angle, mut path_lengths, mut is_pivot) =
        (0.0, vec![0.0; wheels.len()], subject.spec.full_lock().is_none());
    let speed = crawl_speed(&trial);
    while trial.motion.time < 15.0 {
        is_pivot &= trial.motion.time < 3.0 || trial.motion.yaw_rate > 0.01;
        let pedals = if is_pivot {
            DriverInput { throttle: 1.0, gear: Gear::Neutral, ..DriverInput::default() }
        } else {
            trial.pedals(speed)
        };
        let before = trial.motion;
        trial.step(DriverInput { steering: 1.0, ..pedals })?;
        if before.time >= 10.0 {
            yaw_angle += trial.motion.yaw_rate * trial.dt();
            for (path_length, wheel) in path_lengths.iter_mut().zip(&wheels) {
                *path_length += (trial.motion.pose.point(&wheel.push(0.0))
                    - before.pose.point(&wheel.push(0.0)))
                .xy()
                .norm();
            }
        }
    }
    let circle = (yaw_angle > 0.01).then(|| 2.0 * path_lengths.into_iter().fold(0.0, f64::max) / yaw_angle);
    Ok(Outcome { values: vec![is_pivot.then_some(yaw_angle / 5.0), circle], trace: Vec::new() })
}
