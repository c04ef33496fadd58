//! Detects a reversed motor that pins the wheel against the end of its travel, as opposed to a hand holding
//! it there.
//!
//! With a weak motor, a damped wheel or a short travel, a reversed wheel reaches its stop too gently or too
//! soon for the motion-based checks. At the stop both cases look alike, so the torque is briefly commanded
//! outwards. A reversed motor then pulls the wheel off the stop, and drives it back when the command points
//! inwards again.

/// A wheel beyond this fraction of its travel is at the stop.
const STOP_FRACTION: f64 = 0.98;
/// The check is armed only once the wheel has been at least this far inside its travel, rad.
const MIN_APPROACH: f64 = 0.2;
/// The wheel must rest at the stop for this long before it is probed, s.
const REST_TIME: f64 = 0.1;
/// The commanded inward torque must exceed this for the wheel to count as pinned, N·m.
const MIN_TORQUE: f64 = 0.3;
/// The magnitude of the probe's torque, N·m.
const PROBE_TORQUE: f64 = 1.0;
/// The longest that the probe pushes outwards, s.
const PROBE_TIME: f64 = 0.25;
/// A wheel that has moved this far from its resting angle has left the stop, rad.
const DEPARTURE_ANGLE: f64 = 0.04;
/// A reversed motor drives the wheel back to the stop within this time, s.
const RETURN_TIME: f64 = 0.5;

#[derive(Clone, Copy, Default)]
enum Phase {
    /// The wheel has not yet been `MIN_APPROACH` away from its stops.
    #[default]
    Unarmed,
    /// The check is armed, and the wheel is not pinned.
    Free,
    /// The wheel is at a stop, against the commanded torque.
    Resting,
    /// The probe commands an outward torque.
    Pushing,
    /// The wheel has left the stop, and the probe commands an inward torque.
    Returning,
    /// A hand was found, so the motor is taken to be wired correctly.
    Cleared,
}

/// The state machine of the probe at the stop.
#[derive(Clone, Copy, Default)]
pub struct PinnedCheck {
    phase: Phase,
    /// When the phase began, s.
    since: f64,
    /// Where the wheel came to rest, rad.
    stop: f64,
}

impl PinnedCheck {
    /// The state to resume with after the torque has been off. Only a verdict of `Cleared` is kept.
    pub fn restarted(&self) -> Self {
        if matches!(self.phase, Phase::Cleared) { *self } else { Self::default() }
    }

    /// The torque that replaces the normal one while the probe is running, N·m. `None` at other times.
    pub fn probe_torque(&self) -> Option<f64> {
        match self.phase {
            Phase::Pushing => Some(PROBE_TORQUE.copysign(self.stop)),
            Phase::Returning => Some(PROBE_TORQUE.copysign(-self.stop)),
            _ => None,
        }
    }

    /// Records a reading and the commanded torque, and returns whether the motor has proved to be reversed.
    /// `travel` is the angle of the stops to each side. Units are s, rad and N·m.
    pub fn is_reversed(&mut self, time: f64, angle: f64, torque: f64, travel: f64) -> bool {
        let is_pinned = angle.abs() > STOP_FRACTION * travel && -torque * angle.signum() > MIN_TORQUE;
        let (elapsed, inside_stop) = (time - self.since, (self.stop - angle) * self.stop.signum());
        self.phase = match self.phase {
            Phase::Unarmed if angle.abs() < travel - MIN_APPROACH => Phase::Free,
            Phase::Free if is_pinned => {
                self.stop = angle;
                Phase::Resting
            }
            Phase::Resting if !is_pinned || inside_stop.abs() > DEPARTURE_ANGLE / 2.0 => Phase::Free,
            Phase::Resting if elapsed > REST_TIME => Phase::Pushing,
            Phase::Pushing if inside_stop > DEPARTURE_ANGLE => Phase::Returning,
            Phase::Pushing if elapsed > PROBE_TIME || inside_stop < -DEPARTURE_ANGLE => Phase::Cleared,
            Phase::Returning if inside_stop < DEPARTURE_ANGLE / 2.0 => return true,
            // A hand happened to turn back during the probe, which proves nothing.
            Phase::Returning if elapsed > RETURN_TIME => Phase::Free,
            _ => return false,
        };
        self.since = time;
        false
    }
}
