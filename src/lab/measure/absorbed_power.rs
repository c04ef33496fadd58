//! The ride-limited speed: the speed on a rough road at which a seated driver absorbs 6 W, which is the most
//! that people tolerate for long (Pradko and Lee, "Vibration comfort criteria", 1966).

use super::{Outcome, VehicleUnderTest};
use crate::lab::trial::Trial;
use crate::math::Vec3;
use crate::sim::Error;

const POWER_LIMIT: f64 = 6.0;
/// The number of equal steps of speed up to the greatest test speed.
const SPEED_STEPS: u32 = 10;
/// The greatest test speed for a full-size vehicle, m/s.
const MAX_SPEED: f64 = 100.0 / 3.6;
/// The distance over which the power is averaged, m, and the longest time for which it is, s.
const COURSE_LENGTH: f64 = 300.0;
const MAX_COURSE_TIME: f64 = 40.0;
/// The time for which a speed is held before the measurement, s.
const SETTLING_TIME: f64 = 3.0;
const FEET_PER_METRE: f64 = 1.0 / 0.3048;

/// The weighting of vertical acceleration, in ft/s², whose mean square is the absorbed power in watts:
/// 14.5·s·(s + 44) / ((s + 63)·(s² + 24·s + 750)). The coefficients are those of Project Chrono's
/// `ChAbsorbed_Power_Vertical`.
#[derive(Default)]
struct Weighting {
    /// The state of the first-order factor, and the two of the second-order one.
    lag: f64,
    position: f64,
    rate: f64,
}

impl Weighting {
    /// Takes the acceleration over a step of `dt` seconds, m/s², and returns the power, W. Each factor is
    /// integrated by the trapezoidal rule.
    fn power(&mut self, acceleration: f64, dt: f64) -> f64 {
        let (input, half) = (acceleration * FEET_PER_METRE, dt / 2.0);
        let lag = (self.lag + half * input) / (1.0 + 63.0 * half);
        let led = input + (44.0 - 63.0) * lag;
        let rate = (self.rate + half * (led - 750.0 * self.position)) / (1.0 + half * (24.0 + 750.0 * half));
        *self = Self {
            lag: 2.0 * lag - self.lag,
            position: self.position + dt * rate,
            rate: 2.0 * rate - self.rate,
        };
        (14.5 * rate).powi(2)
    }
}

/// Holds `speed`, m/s, and returns the mean speed and the mean absorbed power at the driver's seat.
fn drive_course(trial: &mut Trial, speed: f64) -> Result<[f64; 2], Error> {
    let seat = trial.subject.spec.seat().eye.xy().push(0.0);
    let seat_velocity = |trial: &Trial| -> Vec3 {
        let chassis = &trial.simulation.world()[trial.simulation.chassis().expect("there is a vehicle")];
        chassis.velocity_at(&chassis.pose().point(&seat))
    };
    trial.accelerate_to(speed, |_| {})?;
    trial.hold_speed(speed, SETTLING_TIME)?;
    let (start, mut weighting, mut energy) = (trial.motion, Weighting::default(), 0.0);
    while trial.motion.time < start.time + (COURSE_LENGTH / speed).min(MAX_COURSE_TIME) {
        let (pedals, before) = (trial.pedals(speed), seat_velocity(trial));
        trial.step_straight(pedals)?;
        let acceleration = (seat_velocity(trial) - before).dot(&trial.motion.pose.axis(2)) / trial.dt();
        energy += weighting.power(acceleration, trial.dt()) * trial.dt();
    }
    let time = trial.motion.time - start.time;
    Ok([(trial.motion.position.x - start.position.x) / time, energy / time])
}

/// Drives an ISO 8608 class F road at rising speeds until the power passes 6 W, and interpolates. The second
/// value is 6 W if it does, and otherwise the power at the greatest speed.
pub fn ride_limit(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    let mut trial =
        Trial::on_terrain_toml(subject, "ground.road = { class = 'F', length = 4000, width = 12 }")?;
    let (start, top_speed) =
        (trial.checkpoint(), (MAX_SPEED * trial.scale.speed).min(0.9 * subject.spec.top_speed_bound()));
    let (mut trace, [mut last_speed, mut last_power]) = (vec![[0.0; 2]], [0.0; 2]);
    for step in 1..=SPEED_STEPS {
        trial.restore(&start)?;
        let wanted = top_speed * f64::from(step) / f64::from(SPEED_STEPS);
        let [speed, power] = drive_course(&mut trial, wanted)?;
        // A vehicle that has left the road, or can go no faster, has nothing more to show.
        if speed <= last_speed || trial.simulation.recoveries() > 0 {
            break;
        }
        trace.push([3.6 * speed, power]);
        if let Some(speed) = super::crossing_time([[last_speed, last_power], [speed, power]], POWER_LIMIT) {
            return Ok(Outcome { values: vec![Some(speed), Some(POWER_LIMIT)], trace });
        }
        [last_speed, last_power] = [speed, power];
    }
    Ok(Outcome { values: vec![None, (last_speed > 0.0).then_some(last_power)], trace })
}

#[cfg(test)]
mod tests {
    use nalgebra::Complex;

    use super::*;
    use crate::math::testing::assert_near;

    #[test]
    fn a_sine_absorbs_the_power_that_the_transfer_function_gives() {
        for hertz in [1.0, 4.5, 12.0] {
            let (frequency, mut weighting) = (std::f64::consts::TAU * hertz, Weighting::default());
            let powers =
                (0..6000).map(|step| weighting.power(2.0 * (frequency * f64::from(step) / 1e3).sin(), 1e-3));
            let s = Complex::new(0.0, frequency);
            let gain = s * (s + 44.0) * 14.5 / ((s + 63.0) * (s * s + s * 24.0 + 750.0));
            let expected = gain.norm_sqr() * (2.0 * FEET_PER_METRE).powi(2) / 2.0;
            assert_near(powers.skip(2000).sum::<f64>() / 4000.0, expected, 0.005 * expected);
        }
    }
}
