//! What a vehicle can climb and cross, and how tightly it turns.

use super::{Outcome, Subject};
use crate::lab::trial::Trial;
use crate::sim::Error;
use crate::vehicle::{DriverInput, Gear};

/// Each search halves its range this often.
const HALVINGS: u32 = 7;
/// For a full-size vehicle, m/s.
const WALKING_PACE: f64 = 1.5;
/// It is given up after this long, or after this long with no progress, s.
const LONGEST_TRY: f64 = 40.0;
const STUCK: f64 = 4.0;

fn walking_pace(trial: &Trial) -> f64 {
    (WALKING_PACE * trial.scale.speed).min(0.5 * trial.subject.spec.speed_limit())
}

/// The largest size up to `most` that `passes`.
fn largest(most: f64, passes: impl Fn(f64) -> Result<bool, Error>) -> Result<Outcome, Error> {
    let (mut passed, mut failed) = (0.0, most);
    for _ in 0..HALVINGS {
        let size = (passed + failed) / 2.0;
        *(if passes(size)? { &mut passed } else { &mut failed }) = size;
    }
    Ok(Outcome { values: vec![Some(passed)], trace: Vec::new() })
}

/// Whether it gets `distance` along x, upright and on its line: with wheelspin, or failing that without.
fn crawls(subject: Subject, terrain: &str, distance: f64) -> Result<bool, Error> {
    let mut trial = Trial::on(subject, terrain)?;
    let (start, has_wheels) = (trial.mark(), subject.spec.full_lock().is_some());
    if crawl(&mut trial, distance, -1.0)? {
        return Ok(true);
    }
    trial.go_back(&start)?;
    Ok(has_wheels && crawl(&mut trial, distance, 1.0)?)
}

/// A start against the brake, in the lowest gear.
fn crawl(trial: &mut Trial, distance: f64, traction_control: f64) -> Result<bool, Error> {
    let (start, mut farthest, size) = (trial.motion, trial.motion, trial.scale.length);
    let walking_pace = walking_pace(trial);
    // A slow vehicle gets as long as it needs at its own pace.
    let longest_try = LONGEST_TRY * WALKING_PACE * trial.scale.speed / walking_pace;
    while trial.motion.time < longest_try.min(farthest.time + STUCK) {
        let (at, pedals) = (trial.motion, trial.pedals(walking_pace));
        if at.pose.axis(2).dot(&start.pose.axis(2)) < 0.6
            || (at.position.y - start.position.y).abs() > 1.5 * size
            || at.position.x < start.position.x - 3.0 * size
        {
            break;
        }
        if at.position.x > start.position.x + distance {
            return Ok(true);
        }
        if at.position.x > farthest.position.x + 0.05 * size {
            farthest = at;
        }
        let is_held = at.time < 1.0;
        trial.straight(DriverInput {
            gear: Gear::Manual(1),
            low_range: 1.0,
            brake: if is_held { 1.0 } else { pedals.brake },
            traction_control,
            ..pedals
        })?;
    }
    Ok(false)
}

pub fn gradeability(subject: Subject) -> Result<Outcome, Error> {
    largest(1.28, |grade| {
        crawls(subject, &format!("ground.plane.grade = {grade}"), 3.0 * subject.scale().length)
    })
}

pub fn side_slope(subject: Subject) -> Result<Outcome, Error> {
    largest(1.28, |grade| {
        crawls(subject, &format!("ground.plane.cross_grade = {grade}"), 8.0 * subject.scale().length)
    })
}

pub fn step(subject: Subject) -> Result<Outcome, Error> {
    let (length, size) = (subject.spec.figures().length, subject.scale().length);
    largest(0.32 * (length / size).min(8.0).ceil() * size, |height| {
        let block =
            format!("box.size = [100, 20, {}], position = [{}, 0, 0]", 2.0 * height, 50.0 + size + length);
        crawls(subject, &format!("ground.plane = {{}}\nobstacle = [{{ {block} }}]"), size + 1.6 * length)
    })
}

pub fn trench(subject: Subject) -> Result<Outcome, Error> {
    let (length, size) = (subject.spec.figures().length, subject.scale().length);
    largest(0.64 * (length / size).ceil() * size, |width| {
        let bank = |middle: f64| format!("{{ box.size = [100, 20, 20], position = [{middle}, 0, 0] }}");
        let banks = format!(
            "ground.plane = {{}}\nobstacle = [{}, {}]",
            bank(length + size - 50.0),
            bank(length + size + 50.0 + width)
        );
        crawls(subject, &banks, size + 1.6 * length + width)
    })
}

/// Full lock: for tracks on the spot with full throttle, and for wheels at a walking pace.
pub fn pivot(subject: Subject) -> Result<Outcome, Error> {
    let (mut trial, feet) = (Trial::on_flat(subject)?, subject.spec.footprint());
    let (mut turned, mut rolled, mut is_pivot) =
        (0.0, vec![0.0; feet.len()], subject.spec.full_lock().is_none());
    let pace = walking_pace(&trial);
    while trial.motion.time < 15.0 {
        is_pivot &= trial.motion.time < 3.0 || trial.motion.yaw_rate > 0.01;
        let pedals = if is_pivot {
            DriverInput { throttle: 1.0, gear: Gear::Neutral, ..DriverInput::default() }
        } else {
            trial.pedals(pace)
        };
        let before = trial.motion;
        trial.step(DriverInput { steering: 1.0, ..pedals })?;
        if before.time >= 10.0 {
            turned += trial.motion.yaw_rate * trial.dt();
            for (rolled, foot) in rolled.iter_mut().zip(&feet) {
                *rolled += (trial.motion.pose.point(&foot.push(0.0)) - before.pose.point(&foot.push(0.0)))
                    .xy()
                    .norm();
            }
        }
    }
    let circle = (turned > 0.01).then(|| 2.0 * rolled.into_iter().fold(0.0, f64::max) / turned);
    Ok(Outcome { values: vec![is_pivot.then_some(turned / 5.0), circle], trace: Vec::new() })
}
