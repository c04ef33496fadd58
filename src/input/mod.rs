//! Input devices and force feedback: the keyboard, gamepads, calibrated wheels and the serial rig.
//!
//! Each device is read on its own thread, which sends `Message`s to the physics thread. There the `Mixer`
//! combines them into one `DriverInput` for each step.

mod auto_reverse;
mod axis;
mod bindings;
mod control;
#[cfg(test)]
mod drivability;
mod force;
pub mod gamepad;
mod mixer;
mod profile;
pub mod rig;
mod rumble;
pub mod wheel;

use std::time::Instant;

pub use self::axis::AxisSpec;
pub use self::bindings::{Action, Bindings};
pub use self::control::{Control, Focus, MenuInput};
pub use self::force::{ForceMeter, ForceTest, LoadFilter, SteeringLoad};
pub use self::mixer::Mixer;
pub use self::profile::Profile;
#[cfg(feature = "view")]
pub use self::profile::key_names;
pub use self::rumble::Rumble;
use crate::vehicle::{DriverInput, Gear};

/// An event that a device thread or the window sends to the physics thread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Message {
    /// The analogue controls as the held keys set them, before ramping. Gear changes arrive as `Pressed`.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    Keyboard(DriverInput),
    /// The analogue controls of the gamepad that moved last.
    Gamepad(DriverInput),
    /// The combined controls of all calibrated devices.
    Calibrated(wheel::DeviceInput),
    /// An H-pattern shifter has moved into this gear.
    Shifter(Gear),
    /// The serial rig's state after a valid message.
    Rig {
        input: DriverInput,
        /// The steering before it was clamped to ±1. Force feedback uses it for the end stop.
        wheel: f64,
        /// The rig's latest sequence number, which replies echo. `None` if it has never sent one.
        seq: Option<u64>,
        /// In lockstep, the number of steps to take.
        steps: u32,
        /// When the message was read from the port.
        received: Instant,
    },
    /// A value from the rig for any other input signal, or `None` to release it. Its `Rig` message follows.
    RigWrite { input: usize, value: Option<f64> },
    /// A command from a rig in lockstep. Its `Rig` message follows.
    RigCommand(rig::Command),
    /// A key or button was pressed that is bound to a one-shot action.
    Pressed(Action),
    /// The same from a gamepad or a wheel, whose button may have another meaning in the window.
    PressedBy(Control, Action),
    /// A gamepad's or a wheel's button has gone down, or with `false` up. The physics thread forwards it to the window.
    Control(Control, bool),
    /// From the window: what the keys and buttons are working.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    Focus(Focus),
    /// From the window: whether holding the brake at rest reverses, and the factor on the simulated steering torque.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    Preferences { brake_reverses: bool, force_strength: f64 },
    /// From the window: start a `ForceTest`, or with `false` end it.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    TestForce(bool),
    /// From the window: the optional data to copy into each frame from now on.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    Capture(crate::visual::CaptureOptions),
    /// From the window: jump to this time in a replay, s.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    Seek(f64),
    /// From a mouse click: throw a ball from this position, m, at this velocity, m/s, both in world axes.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    Throw { position: [f64; 3], velocity: [f64; 3] },
}
