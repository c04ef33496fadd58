//! Straight-line manoeuvres: acceleration, top speed, braking and ride.

use super::{Outcome, VehicleUnderTest, crossing_time, sample_trace};
use crate::lab::trial::Trial;
use crate::sim::Error;
use crate::vehicle::DriverInput;

/// The speeds to which acceleration is timed, m/s: 30 km/h, 50 km/h, 60 mph and 100 km/h.
const TIMED_SPEEDS: [f64; 4] = [30.0 / 3.6, 50.0 / 3.6, 26.8224, 100.0 / 3.6];
/// A quarter of a mile, m.
const QUARTER_MILE: f64 = 402.336;
/// Time limit of an acceleration, braking or ride run, s.
const MAX_RUN_TIME: f64 = 90.0;
/// The speed at which braking starts, m/s.
const BRAKING_SPEED: f64 = 100.0 / 3.6;
/// The speed of the ride test for a full-size vehicle, m/s.
const RIDE_SPEED: f64 = 50.0 / 3.6;
/// Length of the rough road, m.
const ROAD_LENGTH: f64 = 2000.0;
/// The distance over which the ride is measured, m.
const RIDE_LENGTH: f64 = 400.0;

/// Times standing starts with traction control on and, for a wheeled vehicle, off. Each figure is the better
/// of the two, and the trace is that of the quicker quarter mile.
pub fn acceleration(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    let mut trial = Trial::on_flat(subject)?;
    let start = trial.checkpoint();
    let mut best = sprint(&mut trial, 1.0)?;
    if subject.spec.full_lock().is_some() {
        trial.restore(&start)?;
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

/// Drives one standing start at full throttle. Its values are the times to each of `TIMED_SPEEDS`, and then
/// to the quarter mile, s. `traction_control` is 1 for on and -1 for off.
fn sprint(trial: &mut Trial, traction_control: f64) -> Result<Outcome, Error> {
    let (mut outcome, start) =
        (Outcome { values: vec![None; TIMED_SPEEDS.len() + 1], trace: Vec::new() }, trial.motion);
    let top = trial.subject.spec.figures().gear_speeds.into_iter().fold(0.0, f64::max);
    let last_reachable = TIMED_SPEEDS.iter().rposition(|&speed| speed < top).unwrap_or(TIMED_SPEEDS.len());
    while (outcome.values[last_reachable].is_none() || outcome.values[TIMED_SPEEDS.len()].is_none())
        && trial.motion.time < MAX_RUN_TIME
    {
        let before = trial.motion;
        sample_trace(&mut outcome.trace, before.time, 0.05, [before.time, before.speed * 3.6]);
        trial.step_straight(DriverInput { throttle: 1.0, traction_control, ..DriverInput::default() })?;
        let speeds = TIMED_SPEEDS.map(|speed| {
            crossing_time([before, trial.motion].map(|motion| [motion.time, motion.speed]), speed)
        });
        let distance = crossing_time(
            [before, trial.motion].map(|motion| [motion.time, motion.position.x - start.position.x]),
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

/// Measures the highest mean speed over one second, at full throttle until the speed levels off.
pub fn top_speed(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    let (mut trial, mut trace, mut positions) = (Trial::on_flat(subject)?, Vec::new(), Vec::new());
    trial.accelerate_to(f64::INFINITY, |motion| {
        sample_trace(&mut trace, motion.time, 0.25, [motion.time, motion.speed * 3.6]);
        sample_trace(&mut positions, motion.time, 1.0, [motion.time, motion.position.x]);
    })?;
    let fastest_second =
        positions.array_windows().map(|[from, to]| (to[1] - from[1]) / (to[0] - from[0])).reduce(f64::max);
    Ok(Outcome { values: vec![fastest_second], trace })
}

/// Brakes to a stop at full pedal in neutral. ABS is on, to represent a driver who avoids locking the wheels.
/// The distance is corrected to the nominal initial speed, by way of the mean deceleration.
pub fn braking(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    let (mut trial, mut trace) = (Trial::on_flat(subject)?, Vec::new());
    let speed = trial.cruise(BRAKING_SPEED)?;
    let start = trial.motion;
    while trial.motion.speed > 0.0 {
        let (time, distance) = (trial.motion.time - start.time, trial.motion.position.x - start.position.x);
        if time > MAX_RUN_TIME {
            return Ok(Outcome { values: vec![Some(speed)], trace });
        }
        sample_trace(&mut trace, time, 0.02, [distance, trial.motion.speed * 3.6]);
        trial.step_straight(DriverInput { handbrake: 0.0, abs: 1.0, ..DriverInput::PARKED })?;
    }
    let deceleration = start.speed.powi(2) / (2.0 * (trial.motion.position.x - start.position.x));
    Ok(Outcome {
        values: vec![Some(speed), Some(speed * speed / (2.0 * deceleration)), Some(deceleration)],
        trace,
    })
}

/// Measures the unweighted r.m.s. vertical acceleration at the centre of mass, on an ISO 8608 class C road.
pub fn ride(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    let road = format!("ground.road = {{ class = 'C', length = {ROAD_LENGTH}, width = 8 }}");
    let (mut trial, mut trace) = (Trial::on_terrain_toml(subject, &road)?, Vec::new());
    let speed = trial.cruise(RIDE_SPEED * trial.scale.speed)?;
    let (start, mut squares) = (trial.motion, 0.0);
    while trial.motion.time < start.time + (RIDE_LENGTH / speed).min(MAX_RUN_TIME) {
        let pedals = trial.pedals(speed);
        trial.step_straight(pedals)?;
        let (time, heave) = (trial.motion.time - start.time, trial.motion.acceleration.z);
        squares += heave * heave * trial.dt();
        if time < 5.0 {
            sample_trace(&mut trace, time, 0.01, [time, heave]);
        }
    }
    Ok(Outcome {
        values: vec![Some(speed), Some((squares / (trial.motion.time - start.time)).sqrt())],
        trace,
    })
}
