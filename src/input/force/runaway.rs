//! Runaway detection: distinguishes a wheel that its own motor is driving out of control from one that a hand
//! is turning. It checks for overspeed, oscillation and a motor of reversed polarity.

use std::fmt;

use arrayvec::ArrayVec;

use super::pinned::PinnedCheck;

/// Overspeed must last this long, s, and span this many readings, so that one sensor glitch does not count.
const OVERSPEED_TIME: f64 = 0.03;
const OVERSPEED_READINGS: u32 = 3;

/// This many consecutive fast reversals are an oscillation that no driver could make.
const OSCILLATION_SWINGS: u32 = 8;
/// A reversal counts if it follows the previous one within this time, s.
const SWING_TIME: f64 = 0.2;
/// A reversal counts once the wheel exceeds this fraction of the speed limit in the new direction.
const SWING_SPEED_FRACTION: f64 = 0.3;

/// The polarity check averages speeds over this interval, which hides the sensor's quantisation, s.
const SEGMENT_TIME: f64 = 0.05;
/// The polarity check's window: five samples give four speeds, and so three accelerations.
const WINDOW_SAMPLES: usize = 5;
/// An upper bound on the inertia of any hand wheel, kg·m².
const MAX_INERTIA: f64 = 0.25;
/// The three estimates of the inertia must agree within this factor.
const INERTIA_SPREAD: f64 = 1.6;
/// The smallest acceleration that starts a probe, rad/s². Less is lost in a 12-bit sensor's quantisation.
const MIN_PROBE_ACCELERATION: f64 = 8.0;
/// To suggest a reversed motor, each acceleration must exceed the previous one by this factor.
const MIN_GROWTH: f64 = 1.1;
/// A probe waits this long for the motor's torque to fall before it measures, s.
const PROBE_DELAY: f64 = 0.025;
/// A wheel that keeps less than this fraction of its acceleration at zero torque was driven by its motor.
const MAX_COASTING_FRACTION: f64 = 0.3;
/// Once this many probes have found a hand on the wheel, the motor is taken to be wired correctly.
const MAX_PROBES: u32 = 2;

/// No hand pushes a wheel this far past the end of its travel against the end stop, rad.
const MAX_OVERTRAVEL: f64 = 1.5;

/// The reason for a force feedback cut-off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runaway {
    Overspeed,
    Oscillation,
    /// The motor turns the wheel against the commanded torque.
    Reversed,
}

impl fmt::Display for Runaway {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = match self {
            Self::Overspeed => {
                "the wheel ran away, faster than `force.max_speed`. Its motor may be wired backwards, or its `rotation` be wrong"
            }
            Self::Oscillation => {
                "the wheel ran away in an oscillation. Lower `force.gain`, or check its `rotation`"
            }
            Self::Reversed => {
                "the wheel ran away against the torque, so its motor is wired backwards. Swap its leads, or for a calibrated wheel the sign of `peak_torque`"
            }
        };
        write!(
            out,
            "force feedback is cut off: {cause}. Pause and resume, or start again, to switch it back on"
        )
    }
}

/// One reading of the wheel's sensor: the time, s, and the angle, rad.
#[derive(Clone, Copy, Default)]
struct Sample {
    time: f64,
    angle: f64,
    /// The integral of the commanded torque so far, N·m·s.
    impulse: f64,
}

/// The central-difference acceleration of three samples, rad/s², and the mean torque over them, N·m.
fn acceleration_and_torque([a, b, c]: &[Sample; 3]) -> (f64, f64) {
    let span = c.time - a.time;
    (2.0 * (speed(b, c) - speed(a, b)) / span, (c.impulse - a.impulse) / span)
}

fn speed(from: &Sample, to: &Sample) -> f64 {
    (to.angle - from.angle) / (to.time - from.time)
}

/// A polarity test in progress: the torque is held at zero, to see whether the wheel keeps accelerating.
#[derive(Clone, Copy)]
struct Probe {
    /// The time at which sampling starts, s.
    start_time: f64,
    /// The acceleration just before the torque was removed, rad/s².
    acceleration_before: f64,
}

/// Watches the wheel's motion and the commanded torque for a runaway.
#[derive(Default)]
pub struct RunawayMonitor {
    last: Option<Sample>,
    /// The integral of the commanded torque since the last restart, N·m·s.
    impulse: f64,
    /// While the wheel is too fast: the sample at which that began, and the number of new angles read since.
    overspeed: Option<(Sample, u32)>,
    /// The current swing's direction (±1) and start time, s, and the number of consecutive fast reversals.
    swing: (f64, f64, u32),
    /// The polarity check's latest samples, at least `SEGMENT_TIME` apart, oldest first.
    samples: ArrayVec<Sample, WINDOW_SAMPLES>,
    probe: Option<Probe>,
    /// How many probes have found a hand on the wheel.
    probes_made: u32,
    pinned: PinnedCheck,
    /// The last commanded torque, N·m.
    torque: f64,
}

impl RunawayMonitor {
    /// Clears the motion history, for use when the torque has been off. What the probes have found is kept.
    pub fn restart(&mut self) {
        *self = Self { probes_made: self.probes_made, pinned: self.pinned.restarted(), ..Self::default() };
    }

    /// The torque that replaces the normal one while a probe is running, N·m. `None` at other times.
    pub fn probe_torque(&self) -> Option<f64> {
        self.pinned.probe_torque().or(self.probe.map(|_| 0.0))
    }

    /// Records the commanded torque, N·m, which holds for `dt` seconds.
    pub fn record_torque(&mut self, torque: f64, dt: f64) {
        self.torque = torque;
        self.impulse += torque * dt;
    }

    /// Records a reading, and returns the runaway that it reveals, if any. `speed` is the filtered speed, and
    /// `travel` is the angle to each side at which the sensor may saturate. Units are s, rad and rad/s.
    pub fn check(
        &mut self,
        time: f64,
        angle: f64,
        speed: f64,
        max_speed: f64,
        travel: f64,
    ) -> Option<Runaway> {
        let sample = Sample { time, angle, impulse: self.impulse };
        let last = self.last.replace(sample)?;
        if self.is_too_fast(&last, &sample, max_speed) {
            Some(Runaway::Overspeed)
        } else if self.oscillates(time, speed, max_speed) {
            Some(Runaway::Oscillation)
        } else {
            // If the wheel coasts to the end of its travel the probe cannot finish, so that counts as
            // reversed.
            let has_reached_stop = self.probe.is_some() && angle.abs() >= 0.995 * travel;
            let has_overrun = angle.abs() > travel + MAX_OVERTRAVEL && angle * self.torque < 0.0;
            let is_pinned = self.pinned.is_reversed(time, angle, self.torque, travel);
            (has_reached_stop || has_overrun || is_pinned || self.is_reversed(sample))
                .then_some(Runaway::Reversed)
        }
    }

    /// Whether the wheel has sustained an overspeed. Readings may arrive in bursts, so the speed is averaged
    /// from the moment that it first exceeded the limit.
    fn is_too_fast(&mut self, last: &Sample, now: &Sample, max_speed: f64) -> bool {
        let (start, readings) = self.overspeed.unwrap_or((*last, 0));
        let travel = now.angle - start.angle;
        let has_turned_back = (now.angle - last.angle) * travel < 0.0;
        let is_fast = !has_turned_back && travel.abs() > max_speed * (now.time - start.time);
        // A rig may report faster than it samples its sensor, so a repeated angle is not a new reading.
        let readings = readings + u32::from(now.angle != last.angle);
        self.overspeed = is_fast.then_some((start, readings));
        is_fast && readings >= OVERSPEED_READINGS && now.time - start.time >= OVERSPEED_TIME
    }

    fn oscillates(&mut self, time: f64, speed: f64, max_speed: f64) -> bool {
        let (direction, start, count) = self.swing;
        if speed.abs() > SWING_SPEED_FRACTION * max_speed && speed.signum() != direction {
            self.swing = (speed.signum(), time, if time - start < SWING_TIME { count + 1 } else { 0 });
        }
        self.swing.2 >= OSCILLATION_SWINGS
    }

    /// Runs the polarity check, and returns whether it has confirmed a reversed motor.
    ///
    /// A reversed motor accelerates the wheel against the commanded torque, and in proportion to it. A hand
    /// that starts a smooth turn can look the same, so a suspicion is confirmed with a zero-torque probe.
    fn is_reversed(&mut self, sample: Sample) -> bool {
        let next_sample_time = self.samples.last().map(|last| last.time + SEGMENT_TIME);
        let due = next_sample_time.or(self.probe.map(|probe| probe.start_time));
        if self.probes_made >= MAX_PROBES || due.is_some_and(|due| sample.time < due - 1e-9) {
            return false;
        }
        if self.samples.is_full() {
            self.samples.remove(0);
        }
        self.samples.push(sample);
        let motions: ArrayVec<(f64, f64), { WINDOW_SAMPLES - 2 }> =
            self.samples.array_windows().map(acceleration_and_torque).collect();
        match (self.probe, motions.into_inner()) {
            (None, Ok(motions))
                if looks_reversed(motions)
                    && motions[0].0 * speed(&self.samples[1], &self.samples[2]) > 0.0 =>
            {
                self.probe =
                    Some(Probe { start_time: sample.time + PROBE_DELAY, acceleration_before: motions[2].0 });
                self.samples.clear();
                false
            }
            (None, _) => false,
            // A hand at its peak speed has no acceleration either, but only briefly. The acceleration must
            // therefore stay low for a whole window of samples.
            (Some(probe), _) => {
                let latest =
                    self.samples.last_chunk().map_or(0.0, |samples| acceleration_and_torque(samples).0);
                if (latest / probe.acceleration_before).abs() > MAX_COASTING_FRACTION {
                    (self.probe, self.probes_made) = (None, self.probes_made + 1);
                    self.samples.clear();
                }
                self.samples.is_full()
            }
        }
    }
}

/// Whether three successive (acceleration, torque) pairs fit a free inertia driven by the opposite torque.
fn looks_reversed(motions: [(f64, f64); 3]) -> bool {
    let inertias = motions.map(|(acceleration, torque)| -torque / acceleration);
    let (min_inertia, max_inertia) =
        (inertias.into_iter().fold(f64::MAX, f64::min), inertias.into_iter().fold(0.0, f64::max));
    // Reversed damping makes the acceleration keep growing, whereas a hand's soon levels off.
    let is_growing = motions.array_windows().all(|[before, after]| after.0 / before.0 > MIN_GROWTH);
    is_growing
        && motions[2].0.abs() > MIN_PROBE_ACCELERATION
        && min_inertia > 0.0
        && max_inertia < MAX_INERTIA.min(INERTIA_SPREAD * min_inertia)
}
