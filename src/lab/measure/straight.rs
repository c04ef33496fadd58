//! Manoeuvres in a straight line.

use super::{Outcome, Subject, crossing, note};
use crate::lab::trial::Trial;
use crate::sim::Error;
use crate::vehicle::DriverInput;

/// In m/s and m.
const MARKS: [f64; 4] = [30.0 / 3.6, 50.0 / 3.6, 26.8224, 100.0 / 3.6];
const QUARTER_MILE: f64 = 402.336;
const LONGEST_SPRINT: f64 = 90.0;
const BRAKING_SPEED: f64 = 100.0 / 3.6;
const RIDE_SPEED: f64 = 50.0 / 3.6;
/// Of the rough road, and of the part of it that is measured, m.
const ROAD_LENGTH: f64 = 2000.0;
const RIDE_LENGTH: f64 = 400.0;

/// The better of a start with wheelspin and one without.
pub fn acceleration(subject: Subject) -> Result<Outcome, Error> {
    let mut trial = Trial::on_flat(subject)?;
    let start = trial.mark();
    let mut best = sprint(&mut trial, 1.0)?;
    if subject.spec.full_lock().is_some() {
        trial.go_back(&start)?;
        let spinning = sprint(&mut trial, -1.0)?;
        for (best, other) in best.values.iter_mut().zip(&spinning.values) {
            *best = best.iter().chain(other).copied().reduce(f64::min);
        }
        if best.values[4] == spinning.values[4] {
            best.trace = spinning.trace;
        }
    }
    Ok(best)
}

fn sprint(trial: &mut Trial, traction_control: f64) -> Result<Outcome, Error> {
    let (mut outcome, start) =
        (Outcome { values: vec![None; MARKS.len() + 1], trace: Vec::new() }, trial.motion);
    let top = trial.subject.spec.figures().gear_speeds.into_iter().fold(0.0, f64::max);
    let last_mark = MARKS.iter().rposition(|&mark| mark < top).unwrap_or(MARKS.len());
    while (outcome.values[last_mark].is_none() || outcome.values[MARKS.len()].is_none())
        && trial.motion.time < LONGEST_SPRINT
    {
        let before = trial.motion;
        note(&mut outcome.trace, before.time, 0.05, [before.time, before.speed * 3.6]);
        trial.straight(DriverInput { throttle: 1.0, traction_control, ..DriverInput::default() })?;
        let speeds = MARKS.map(|mark| crossing([before, trial.motion].map(|at| [at.time, at.speed]), mark));
        let distance = crossing(
            [before, trial.motion].map(|at| [at.time, at.position.x - start.position.x]),
            QUARTER_MILE,
        );
        outcome
            .values
            .iter_mut()
            .zip(speeds.into_iter().chain([distance]))
            .for_each(|(first, now)| *first = first.or(now));
    }
    Ok(outcome)
}

pub fn top_speed(subject: Subject) -> Result<Outcome, Error> {
    let (mut trial, mut trace, mut places) = (Trial::on_flat(subject)?, Vec::new(), Vec::new());
    trial.run_up(f64::INFINITY, |at| {
        note(&mut trace, at.time, 0.25, [at.time, at.speed * 3.6]);
        note(&mut places, at.time, 1.0, [at.time, at.position.x]);
    })?;
    let fastest_second =
        places.array_windows().map(|[from, to]| (to[1] - from[1]) / (to[0] - from[0])).reduce(f64::max);
    Ok(Outcome { values: vec![fastest_second], trace })
}

/// Full pedal in neutral. The ABS stands for a driver who keeps the wheels from locking.
pub fn braking(subject: Subject) -> Result<Outcome, Error> {
    let (mut trial, mut trace) = (Trial::on_flat(subject)?, Vec::new());
    let speed = trial.cruise(BRAKING_SPEED)?;
    let start = trial.motion;
    while trial.motion.speed > 0.0 {
        let (time, distance) = (trial.motion.time - start.time, trial.motion.position.x - start.position.x);
        if time > LONGEST_SPRINT {
            return Ok(Outcome { values: vec![Some(speed)], trace });
        }
        note(&mut trace, time, 0.02, [distance, trial.motion.speed * 3.6]);
        trial.straight(DriverInput { handbrake: 0.0, abs: 1.0, ..DriverInput::PARKED })?;
    }
    let deceleration = start.speed.powi(2) / (2.0 * (trial.motion.position.x - start.position.x));
    Ok(Outcome {
        values: vec![Some(speed), Some(speed * speed / (2.0 * deceleration)), Some(deceleration)],
        trace,
    })
}

/// The unweighted r.m.s. at the centre of mass, on a road of ISO 8608's class C.
pub fn ride(subject: Subject) -> Result<Outcome, Error> {
    let road = format!("ground.road = {{ class = 'C', length = {ROAD_LENGTH}, width = 8 }}");
    let (mut trial, mut trace) = (Trial::on(subject, &road)?, Vec::new());
    let speed = trial.cruise(RIDE_SPEED * trial.scale.speed)?;
    let (start, mut squares) = (trial.motion, 0.0);
    while trial.motion.time < start.time + (RIDE_LENGTH / speed).min(LONGEST_SPRINT) {
        let pedals = trial.pedals(speed);
        trial.straight(pedals)?;
        let (time, heave) = (trial.motion.time - start.time, trial.motion.acceleration.z);
        squares += heave * heave * trial.dt();
        if time < 5.0 {
            note(&mut trace, time, 0.01, [time, heave]);
        }
    }
    Ok(Outcome {
        values: vec![Some(speed), Some((squares / (trial.motion.time - start.time)).sqrt())],
        trace,
    })
}
