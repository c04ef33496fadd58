//! Tells a wheel that its motor is running away with from one that a hand is turning.

use std::fmt;

use arrayvec::ArrayVec;

use super::pinned::PinnedCheck;

/// A wheel must be too fast over this long, and over this many readings, so that one jump in the
/// readings does not count, s.
const OVERSPEED_TIME: f64 = 0.03;
const OVERSPEED_READINGS: u32 = 3;

/// This many swings in a row, each shorter than `SWING_TIME` and faster than `SWING_SPEED` of the
/// speed limit, are an oscillation that no driver makes.
const SWINGS: u32 = 8;
const SWING_TIME: f64 = 0.2;
const SWING_SPEED: f64 = 0.3;

/// Speeds for the polarity check are means over this long, which hides the sensor's steps, s.
const SEGMENT_TIME: f64 = 0.05;
/// Five marks give four speeds, and so three accelerations.
const MARKS: usize = 5;
/// No hand wheel has more inertia than this, kg·m².
const MAX_INERTIA: f64 = 0.25;
/// The three estimates of the inertia must agree within this factor.
const INERTIA_SPREAD: f64 = 1.6;
/// A smaller acceleration is lost in the steps of a 12-bit sensor, rad/s².
const MIN_PROBE_ACCELERATION: f64 = 8.0;
/// Each acceleration must be this many times the one before it.
const MIN_GROWTH: f64 = 1.1;
/// A probe waits this long for the motor to let go before it measures, s.
const PROBE_DELAY: f64 = 0.025;
/// A wheel that keeps less than this share of its acceleration with no torque was driven by its motor.
const COASTING: f64 = 0.3;
/// After this many probes have found a hand, the motor is taken to be wired correctly.
const MAX_PROBES: u32 = 2;

/// No hand takes a wheel this far past the end of its travel against the end stop, rad.
const MAX_OVERTRAVEL: f64 = 1.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Runaway {
    Overspeed,
    Oscillation,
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

/// One reading of the wheel's sensor.
#[derive(Clone, Copy, Default)]
struct Mark {
    time: f64,
    angle: f64,
    /// The integral of the commanded torque so far, N·m·s.
    impulse: f64,
}

/// The mean acceleration about the middle one of three marks, and the mean torque over the same time.
fn acceleration_and_torque([a, b, c]: &[Mark; 3]) -> (f64, f64) {
    let span = c.time - a.time;
    (2.0 * (speed(b, c) - speed(a, b)) / span, (c.impulse - a.impulse) / span)
}

fn speed(from: &Mark, to: &Mark) -> f64 {
    (to.angle - from.angle) / (to.time - from.time)
}

/// The torque is held at zero, to see whether the wheel goes on accelerating.
#[derive(Clone, Copy)]
struct Probe {
    measures_from: f64,
    acceleration_before: f64,
}

#[derive(Default)]
pub struct RunawayMonitor {
    last: Option<Mark>,
    impulse: f64,
    /// The reading from which the wheel has been too fast, and how many have followed it.
    overspeed: Option<(Mark, u32)>,
    /// The direction and the start time of the present swing, and how many quick ones preceded it.
    swing: (f64, f64, u32),
    marks: ArrayVec<Mark, MARKS>,
    probe: Option<Probe>,
    probes_made: u32,
    pinned: PinnedCheck,
    /// The last commanded torque, N·m.
    torque: f64,
}

impl RunawayMonitor {
    /// Forgets the wheel's past motion, for when the torque has been off.
    pub fn restart(&mut self) {
        *self = Self { probes_made: self.probes_made, pinned: self.pinned.restarted(), ..Self::default() };
    }

    /// The torque that a probe needs in place of the usual one, if one is under way, N·m.
    pub fn probe_torque(&self) -> Option<f64> {
        self.pinned.probe_torque().or(self.probe.map(|_| 0.0))
    }

    pub fn note_torque(&mut self, torque: f64, dt: f64) {
        self.torque = torque;
        self.impulse += torque * dt;
    }

    /// Takes a reading of the wheel, with its filtered speed. The sensor may read nothing beyond `travel`.
    pub fn check(
        &mut self,
        time: f64,
        angle: f64,
        speed: f64,
        max_speed: f64,
        travel: f64,
    ) -> Option<Runaway> {
        let mark = Mark { time, angle, impulse: self.impulse };
        let last = self.last.replace(mark)?;
        if self.is_too_fast(&last, &mark, max_speed) {
            Some(Runaway::Overspeed)
        } else if self.oscillates(time, speed, max_speed) {
            Some(Runaway::Oscillation)
        } else {
            // A wheel that coasts to the end of its travel leaves no time for the rest of the probe.
            let has_run_out = self.probe.is_some() && angle.abs() >= 0.995 * travel;
            let has_overrun = angle.abs() > travel + MAX_OVERTRAVEL && angle * self.torque < 0.0;
            let is_pinned = self.pinned.is_reversed(time, angle, self.torque, travel);
            (has_run_out || has_overrun || is_pinned || self.is_reversed(mark)).then_some(Runaway::Reversed)
        }
    }

    /// Readings may arrive in bunches, so the speed is the mean since the wheel first went too fast.
    fn is_too_fast(&mut self, last: &Mark, now: &Mark, max_speed: f64) -> bool {
        let (start, readings) = self.overspeed.unwrap_or((*last, 0));
        let travel = now.angle - start.angle;
        let has_turned_back = (now.angle - last.angle) * travel < 0.0;
        let is_fast = !has_turned_back && travel.abs() > max_speed * (now.time - start.time);
        // A rig may report faster than it samples its sensor, so a repeated angle counts neither way.
        let readings = readings + u32::from(now.angle != last.angle);
        self.overspeed = is_fast.then_some((start, readings));
        is_fast && readings >= OVERSPEED_READINGS && now.time - start.time >= OVERSPEED_TIME
    }

    fn oscillates(&mut self, time: f64, speed: f64, max_speed: f64) -> bool {
        let (direction, start, count) = self.swing;
        if speed.abs() > SWING_SPEED * max_speed && speed.signum() != direction {
            self.swing = (speed.signum(), time, if time - start < SWING_TIME { count + 1 } else { 0 });
        }
        self.swing.2 >= SWINGS
    }

    /// A reversed motor accelerates the wheel against the commanded torque, and in proportion to it. A hand
    /// that starts a smooth turn can look just the same, so a suspicion is put to the test by a probe.
    fn is_reversed(&mut self, mark: Mark) -> bool {
        let next_mark = self.marks.last().map(|last| last.time + SEGMENT_TIME);
        let due = next_mark.or(self.probe.map(|probe| probe.measures_from));
        if self.probes_made >= MAX_PROBES || due.is_some_and(|due| mark.time < due - 1e-9) {
            return false;
        }
        if self.marks.is_full() {
            self.marks.remove(0);
        }
        self.marks.push(mark);
        let motions: ArrayVec<(f64, f64), { MARKS - 2 }> =
            self.marks.array_windows().map(acceleration_and_torque).collect();
        match (self.probe, motions.into_inner()) {
            (None, Ok(motions))
                if looks_reversed(motions) && motions[0].0 * speed(&self.marks[1], &self.marks[2]) > 0.0 =>
            {
                self.probe =
                    Some(Probe { measures_from: mark.time + PROBE_DELAY, acceleration_before: motions[2].0 });
                self.marks.clear();
                false
            }
            (None, _) => false,
            // A hand at the height of its stroke has no acceleration either, but only in passing.
            (Some(probe), _) => {
                let latest = self.marks.last_chunk().map_or(0.0, |marks| acceleration_and_torque(marks).0);
                if (latest / probe.acceleration_before).abs() > COASTING {
                    (self.probe, self.probes_made) = (None, self.probes_made + 1);
                    self.marks.clear();
                }
                self.marks.is_full()
            }
        }
    }
}

/// Takes three successive accelerations, each with its torque.
fn looks_reversed(motions: [(f64, f64); 3]) -> bool {
    let inertias = motions.map(|(acceleration, torque)| -torque / acceleration);
    let (least, greatest) =
        (inertias.into_iter().fold(f64::MAX, f64::min), inertias.into_iter().fold(0.0, f64::max));
    // Reversed damping makes a runaway's acceleration grow and grow. A hand's soon levels off.
    let is_growing = motions.array_windows().all(|[before, after]| after.0 / before.0 > MIN_GROWTH);
    is_growing
        && motions[2].0.abs() > MIN_PROBE_ACCELERATION
        && least > 0.0
        && greatest < MAX_INERTIA.min(INERTIA_SPREAD * least)
}
