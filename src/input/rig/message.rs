//! The contents of the messages to and from a rig, independent of the framing.

use arrayvec::ArrayVec;

use super::spec::MAX_SIGNALS;
use crate::vehicle::DriverInput;

/// The number of states that a rig can save in lockstep.
pub const SAVE_SLOTS: usize = 16;

/// The rig's state, accumulated from all of its messages. A field that a message omits keeps its value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RigState {
    pub input: DriverInput,
    /// The steering before it was clamped to ±1, which shows how far the wheel is past its lock.
    pub wheel: f64,
    /// The rig's latest sequence number. `None` if it has never sent one.
    pub seq: Option<u64>,
}

/// What a message asks for in lockstep, besides its inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    Reset,
    /// Returns to the state in the slot of this index.
    Restore(usize),
    Save(usize),
}

/// The contents of a reply from the host to the rig.
#[derive(Clone, Debug, Default)]
pub struct Feedback {
    /// The sequence number of the last message that a step has applied.
    pub seq: u64,
    /// The force feedback torque, N·m. Positive turns the wheel to the left.
    pub torque: f64,
    /// The vehicle's forward speed, m/s.
    pub speed: f64,
    pub engine_rpm: f64,
    /// The engaged gear: 0 is neutral, and -1 reverse.
    pub gear: i32,
    /// The values of the profile's `reply` signals.
    pub signals: ArrayVec<f64, MAX_SIGNALS>,
}
