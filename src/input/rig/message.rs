//! What a rig sends and what it is sent, whatever the framing.

use crate::vehicle::DriverInput;

/// All that the rig has said so far. What a message leaves out keeps its value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RigState {
    pub input: DriverInput,
    /// The steering before it was clamped, which shows how far the wheel is past its lock.
    pub wheel: f64,
    pub seq: Option<u64>,
}

/// What the host tells the rig.
#[derive(Clone, Copy, Debug, Default)]
pub struct Feedback {
    /// The last that a step has applied.
    pub seq: u64,
    /// In N·m and m/s.
    pub torque: f64,
    pub speed: f64,
    pub engine_rpm: f64,
    pub gear: i32,
}
