//! NHTSA's two steering-robot tests: the sine with dwell of FMVSS 126 (49 CFR 571.126), and the fishhook of its
//! rollover rating. Both scale their steering by the angle that gives 0.3 g in a slowly increasing steer.

use std::f64::consts::{FRAC_PI_2, TAU};

use super::{Outcome, VehicleUnderTest, crossing_time, sample_trace};
use crate::lab::trial::Trial;
use crate::math::approach;
use crate::physics::GRAVITY;
use crate::sim::Error;
use crate::vehicle::DriverInput;

const FLAT: &str = "ground.plane = {}";
const DEGREE: f64 = TAU / 360.0;
const MPH: f64 = 0.44704;
/// The speed of the slowly increasing steer and of the sine with dwell, m/s.
const TEST_SPEED: f64 = 80.0 / 3.6;
/// A vehicle is tested only if its gearing and drag allow this multiple of the test's speed.
const SPEED_RESERVE: f64 = 1.02;
/// The slowly increasing steer's rate at the hand wheel, rad/s, and its lateral acceleration, m/s².
const RAMP_RATE: f64 = 13.5 * DEGREE;
const REFERENCE_ACCELERATION: f64 = 0.3 * GRAVITY;

const SINE_FREQUENCY_HZ: f64 = 0.7;
const DWELL: f64 = 0.5;
/// The time at which the steering returns to the centre, s.
const COMPLETION_OF_STEER: f64 = 1.0 / SINE_FREQUENCY_HZ + DWELL;
/// The steering counts as begun at this hand-wheel angle, rad.
const BEGINNING_ANGLE: f64 = 5.0 * DEGREE;
/// Each time after the completion of steer, s, with the limit on the yaw rate then, as a fraction of its peak.
const YAW_LIMITS: [[f64; 2]; 2] = [[1.0, 0.35], [1.75, 0.2]];
/// The time after the beginning of steer at which the lateral displacement is taken, s.
const DISPLACEMENT_TIME: f64 = 1.07;
/// The least displacement, m, of a vehicle up to `HEAVY_MASS`, kg, and of a heavier one.
const MIN_DISPLACEMENTS: [f64; 2] = [1.83, 1.52];
const HEAVY_MASS: f64 = 3500.0;

/// The fishhook's entrance speeds, mph.
const ENTRANCE_SPEEDS: [f64; 5] = [35.0, 40.0, 45.0, 47.5, 50.0];
const FISHHOOK_SCALE: f64 = 6.5;
const FISHHOOK_RATE: f64 = 720.0 * DEGREE;
/// The steering reverses once the roll rate has fallen to this, rad/s, or at the latest after `MAX_FIRST_STEER`, s.
const REVERSAL_ROLL_RATE: f64 = 1.5 * DEGREE;
const MAX_FIRST_STEER: f64 = 2.0;
/// How long the countersteer is held, s.
const COUNTERSTEER_TIME: f64 = 3.0;
/// A vehicle has tipped up once every wheel of one side is this far off the ground, m.
const TIP_UP_LIFT: f64 = 0.0508;

/// A trial at the test speed, with the hand wheel's angles at full lock and for 0.3 g, rad.
struct Robot<'a> {
    trial: Trial<'a>,
    lock: f64,
    reference_angle: f64,
}

impl<'a> Robot<'a> {
    /// Drives the slowly increasing steer. `None` for a vehicle that is tracked, too slow, or cannot reach 0.3 g.
    fn characterise(subject: VehicleUnderTest<'a>) -> Result<Option<Self>, Error> {
        if subject.spec.full_lock().is_none() || subject.spec.top_speed_bound() < SPEED_RESERVE * TEST_SPEED {
            return Ok(None);
        }
        let mut trial = Trial::rolling(subject, FLAT, TEST_SPEED)?;
        let lock =
            trial.simulation.dashboard().and_then(|dashboard| dashboard.hand_wheel_lock).unwrap_or(1.0);
        trial.hold_speed(TEST_SPEED, 4.0)?;
        let (straight, start) = (trial.checkpoint(), trial.motion.time);
        while (trial.motion.time - start) * RAMP_RATE < lock {
            let (before, pedals) = (trial.motion, trial.pedals(TEST_SPEED));
            trial.step(DriverInput { steering: (before.time - start) * RAMP_RATE / lock, ..pedals })?;
            let points = [before, trial.motion]
                .map(|motion| [motion.time - start, motion.acceleration.y / libm::cos(motion.roll())]);
            if let Some(time) = crossing_time(points, REFERENCE_ACCELERATION) {
                trial.restore(&straight)?;
                return Ok(Some(Self { trial, lock, reference_angle: time * RAMP_RATE }));
            }
        }
        Ok(None)
    }

    /// Takes one step with the throttle released and the hand wheel at `angle`, rad.
    fn coast(&mut self, angle: f64) -> Result<(), Error> {
        self.trial.step(DriverInput { steering: angle / self.lock, ..DriverInput::default() })
    }
}

/// The steering of a sine with dwell of unit amplitude, `time` after its start.
fn sine_with_dwell_at(time: f64) -> f64 {
    let (rate, second_peak) = (TAU * SINE_FREQUENCY_HZ, 3.0 * FRAC_PI_2 / (TAU * SINE_FREQUENCY_HZ));
    if time < COMPLETION_OF_STEER {
        libm::sin(rate * (time - (time - second_peak).clamp(0.0, DWELL)))
    } else {
        0.0
    }
}

/// One sine with dwell.
struct SineRun {
    /// The yaw rate at each time of `YAW_LIMITS`, as a fraction of its first peak after the steering reverses.
    yaw_ratios: [f64; 2],
    displacement: f64,
    /// The yaw rate against time, in degrees and seconds.
    trace: Vec<[f64; 2]>,
}

/// `amplitude` is the hand-wheel angle of the first peak, rad, positive to the left.
fn drive_sine(robot: &mut Robot, amplitude: f64) -> Result<SineRun, Error> {
    let (start, sense) = (robot.trial.motion, amplitude.signum());
    let beginning = libm::asin((BEGINNING_ANGLE / amplitude.abs()).min(1.0)) / (TAU * SINE_FREQUENCY_HZ);
    let (mut run, mut peak, mut has_peaked) =
        (SineRun { yaw_ratios: [0.0; 2], displacement: 0.0, trace: Vec::new() }, 0.0, false);
    loop {
        let (motion, time) = (robot.trial.motion, robot.trial.motion.time - start.time);
        let reversed_rate = -sense * motion.yaw_rate;
        if time > 0.5 / SINE_FREQUENCY_HZ && !has_peaked {
            (has_peaked, peak) = (reversed_rate < peak && peak > 0.0, reversed_rate.max(peak));
        }
        if time <= beginning + DISPLACEMENT_TIME {
            run.displacement = sense * start.pose.axis(1).dot(&(motion.position - start.position));
        }
        for (ratio, [delay, _]) in run.yaw_ratios.iter_mut().zip(YAW_LIMITS) {
            // A vehicle whose yaw never reverses is spinning in the first direction.
            let now = if peak > 0.0 { reversed_rate / peak } else { 1.0 };
            *ratio = if time <= COMPLETION_OF_STEER + delay { now } else { *ratio };
        }
        sample_trace(&mut run.trace, time, 0.01, [time, sense * motion.yaw_rate / DEGREE]);
        if time > COMPLETION_OF_STEER + YAW_LIMITS[1][0] {
            return Ok(run);
        }
        robot.coast(amplitude * sine_with_dwell_at(time))?;
    }
}

/// Drives both series of FMVSS 126, which start at 1.5 times the reference angle A and rise by 0.5 A to the greater
/// of 6.5 A and 270°, but not beyond 300°. The figures are the worst of all runs, and the trace is that of the first
/// run that fails, or else of the last.
pub fn sine_with_dwell(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    let Some(mut robot) = Robot::characterise(subject)? else { return Ok(Outcome::default()) };
    let (straight, reference) = (robot.trial.checkpoint(), robot.reference_angle);
    let last = (6.5 * reference).clamp(270.0 * DEGREE, 300.0 * DEGREE).min(robot.lock);
    let min_displacement = MIN_DISPLACEMENTS[usize::from(subject.spec.figures().mass > HEAVY_MASS)];
    let rising =
        (3..).map(|halves| f64::from(halves) / 2.0 * reference).take_while(|&amplitude| amplitude < last);
    let (mut worst_ratios, mut worst_displacement) = ([f64::NEG_INFINITY; 2], f64::INFINITY);
    let (mut has_passed, mut greatest_passed, mut trace) = (true, 0.0, Vec::new());
    for amplitude in rising.chain([last]) {
        for sense in [1.0, -1.0] {
            robot.trial.restore(&straight)?;
            let run = drive_sine(&mut robot, sense * amplitude)?;
            let displacement =
                if amplitude >= (5.0 * reference).min(last) { run.displacement } else { f64::INFINITY };
            worst_ratios = [0, 1].map(|index| worst_ratios[index].max(run.yaw_ratios[index]));
            worst_displacement = worst_displacement.min(displacement);
            trace = if has_passed { run.trace } else { trace };
            has_passed &= (0..2).all(|index| run.yaw_ratios[index] <= YAW_LIMITS[index][1])
                && displacement >= min_displacement;
        }
        greatest_passed = if has_passed { amplitude } else { greatest_passed };
    }
    let values =
        [reference, worst_ratios[0], worst_ratios[1], worst_displacement, greatest_passed, has_passed.into()];
    Ok(Outcome { values: values.map(Some).into(), trace })
}

/// Drives the fishhook both ways at each entrance speed, until the vehicle tips up. The trace is the roll angle of
/// the last run.
pub fn fishhook(subject: VehicleUnderTest) -> Result<Outcome, Error> {
    let Some(mut robot) = Robot::characterise(subject)? else { return Ok(Outcome::default()) };
    let amplitude = (FISHHOOK_SCALE * robot.reference_angle).min(robot.lock);
    let (mut fastest_passed, mut max_roll, mut max_lift, mut trace) = (0.0, 0.0_f64, 0.0_f64, Vec::new());
    'speeds: for speed in ENTRANCE_SPEEDS.map(|speed| speed * MPH) {
        robot.trial = Trial::rolling(subject, FLAT, speed)?;
        let straight = robot.trial.checkpoint();
        for sense in [1.0, -1.0] {
            robot.trial.restore(&straight)?;
            let (mut angle, mut reversed_at, mut peak_roll_rate) = (0.0, None, 0.0_f64);
            trace.clear();
            while reversed_at.is_none_or(|time| {
                robot.trial.motion.time < time + 2.0 * amplitude / FISHHOOK_RATE + COUNTERSTEER_TIME
            }) {
                let before = robot.trial.motion;
                let target = if reversed_at.is_some() { -sense } else { sense } * amplitude;
                angle = approach(angle, target, FISHHOOK_RATE * robot.trial.dt());
                robot.coast(angle)?;
                let (time, roll) = (robot.trial.motion.time, robot.trial.motion.roll());
                let roll_rate = sense * (roll - before.roll()) / robot.trial.dt();
                peak_roll_rate = peak_roll_rate.max(roll_rate);
                let has_rolled =
                    angle == target && roll_rate < REVERSAL_ROLL_RATE && peak_roll_rate > REVERSAL_ROLL_RATE;
                reversed_at = reversed_at.or((has_rolled || time > MAX_FIRST_STEER).then_some(time));
                (max_roll, max_lift) =
                    (max_roll.max(roll.abs()), max_lift.max(robot.trial.simulation.side_lift()));
                sample_trace(&mut trace, time, 0.01, [time, sense * roll / DEGREE]);
                if max_lift >= TIP_UP_LIFT {
                    break 'speeds;
                }
            }
        }
        fastest_passed = speed;
    }
    Ok(Outcome { values: [fastest_passed, max_roll, max_lift].map(Some).into(), trace })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::testing::assert_near;

    #[test]
    fn the_sine_dwells_for_half_a_second_at_its_second_peak() {
        let quarter = 0.25 / 0.7;
        for (time, expected) in [
            (quarter, 1.0),
            (2.0 * quarter, 0.0),
            (3.0 * quarter, -1.0),
            (3.0 * quarter + 0.5, -1.0),
            (3.5 * quarter + 0.5, -0.5_f64.sqrt()),
            (2.0, 0.0),
        ] {
            assert_near(sine_with_dwell_at(time), expected, 1e-12);
        }
    }
}
