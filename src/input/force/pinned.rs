//! Tells a wheel that a reversed motor holds against the end of its travel from one that a hand holds there.
//!
//! A weak motor, a damped wheel or a short travel brings a reversed wheel to its stop too gently or too soon
//! for its motion to give it away. There both cases look alike, so the torque is turned round for a moment.
//! A reversed motor then pulls the wheel off the stop, and drives it back when the torque points inwards again.

/// A wheel beyond this share of its travel is at the stop.
const AT_STOP: f64 = 0.98;
/// It must have come from at least this far inside its travel, rad.
const MIN_APPROACH: f64 = 0.2;
/// It must rest there this long, against at least this torque, before it is probed: s and N·m.
const REST_TIME: f64 = 0.1;
const MIN_TORQUE: f64 = 0.3;
/// The probe pushes outwards with this torque for at most this long, N·m and s.
const PROBE_TORQUE: f64 = 1.0;
const PROBE_TIME: f64 = 0.25;
/// A wheel that has moved this far has left the stop, and it must be back within this time: rad and s.
const LEFT: f64 = 0.04;
const RETURN_TIME: f64 = 0.5;

#[derive(Clone, Copy, Default)]
enum Phase {
    #[default]
    Unmoved,
    Free,
    Resting,
    Pushing,
    Returning,
    /// A hand was found, so the motor is taken to be wired correctly.
    Cleared,
}

#[derive(Clone, Copy, Default)]
pub struct PinnedCheck {
    phase: Phase,
    /// When the phase began, s.
    since: f64,
    /// Where the wheel came to rest, rad.
    stop: f64,
}

impl PinnedCheck {
    /// The same check after the torque has been off.
    pub fn restarted(&self) -> Self {
        if matches!(self.phase, Phase::Cleared) { *self } else { Self::default() }
    }

    pub fn probe_torque(&self) -> Option<f64> {
        match self.phase {
            Phase::Pushing => Some(PROBE_TORQUE.copysign(self.stop)),
            Phase::Returning => Some(PROBE_TORQUE.copysign(-self.stop)),
            _ => None,
        }
    }

    /// Takes a reading of the wheel, with the commanded torque. `travel` is the angle of the stops.
    pub fn is_reversed(&mut self, time: f64, angle: f64, torque: f64, travel: f64) -> bool {
        let is_pinned = angle.abs() > AT_STOP * travel && -torque * angle.signum() > MIN_TORQUE;
        let (elapsed, inside_stop) = (time - self.since, (self.stop - angle) * self.stop.signum());
        self.phase = match self.phase {
            Phase::Unmoved if angle.abs() < travel - MIN_APPROACH => Phase::Free,
            Phase::Free if is_pinned => {
                self.stop = angle;
                Phase::Resting
            }
            Phase::Resting if !is_pinned || inside_stop.abs() > LEFT / 2.0 => Phase::Free,
            Phase::Resting if elapsed > REST_TIME => Phase::Pushing,
            Phase::Pushing if inside_stop > LEFT => Phase::Returning,
            Phase::Pushing if elapsed > PROBE_TIME || inside_stop < -LEFT => Phase::Cleared,
            Phase::Returning if inside_stop < LEFT / 2.0 => return true,
            // A hand happened to turn back during the probe, which proves nothing.
            Phase::Returning if elapsed > RETURN_TIME => Phase::Free,
            _ => return false,
        };
        self.since = time;
        false
    }
}
