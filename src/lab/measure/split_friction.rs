//! Straight-ahead braking with the left wheels on a slippery surface, after ISO 14512.

use super::{Outcome, VehicleUnderTest, sample_trace};
use crate::lab::trial::Trial;
use crate::sim::Error;
use crate::sim::driver_model::PathPoint;
use crate::vehicle::DriverInput;

/// The friction is 0.2 to the left of the x axis and 0.8 to its right.
const GROUND: &str = "ground.plane = {}
[[material]]
name = 'grippy'
friction = 0.8
[[material]]
name = 'slippery'
friction = 0.2
patch = [{ position = [0.0, 500.0], size = [2000.0, 1000.0], edge = 0.01 }]";
/// The speed at which a full-size vehicle starts to brake, m/s. A slower one brakes from `SLOW_FRACTION` of its
/// top speed.
const SPEED: f64 = 80.0 / 3.6;
const SLOW_FRACTION: f64 = 0.7;
/// The time after which the yaw rate is taken with the steering held, s.
const HELD_TIME: f64 = 1.0;
/// The vehicle has stopped below this fraction of its first speed, or failed to after `MAX_TIME`, s.
const STOPPED_FRACTION: f64 = 0.01;
const MAX_TIME: f64 = 60.0;

/// Stops twice at full pedal in neutral with ABS on: with the steering held straight, and with the driver model
/// steering along the line. The trace is the heading in the first stop.
pub fn split_friction(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    let speed = (SPEED * subject.scale().speed).min(SLOW_FRACTION * subject.spec.top_speed_bound());
    let mut trial = Trial::rolling(subject, GROUND, speed)?;
    let (start, pedals) =
        (trial.checkpoint(), DriverInput { handbrake: 0.0, abs: 1.0, ..DriverInput::PARKED });
    let is_moving = |trial: &Trial| {
        trial.motion.velocity.norm() > STOPPED_FRACTION * speed && trial.motion.time < MAX_TIME
    };

    let (mut heading, mut peak_yaw_rate, mut trace) = (0.0, 0.0_f64, Vec::new());
    while is_moving(&trial) {
        sample_trace(&mut trace, trial.motion.time, 0.02, [trial.motion.time, f64::to_degrees(heading)]);
        trial.step(pedals)?;
        heading += trial.motion.heading_rate * trial.dt();
        if trial.motion.time <= HELD_TIME * trial.scale.time {
            peak_yaw_rate = peak_yaw_rate.max(trial.motion.yaw_rate.abs());
        }
    }

    trial.restore(&start)?;
    let (origin, mut deviation) = (trial.motion.position, 0.0_f64);
    while is_moving(&trial) {
        trial.step_along(PathPoint::on_x_axis(&trial.motion), pedals)?;
        deviation = deviation.max(trial.motion.position.y.abs());
    }
    let distance = (trial.motion.time < MAX_TIME).then_some(trial.motion.position.x - origin.x);
    Ok(Outcome {
        values: vec![Some(speed), Some(peak_yaw_rate), Some(heading.abs()), distance, Some(deviation)],
        trace,
    })
}
