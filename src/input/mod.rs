//! Input devices and force feedback: the keyboard, gamepads, calibrated wheels and the serial rig.
//!
//! Each device is read on its own thread, which sends `Message`s to the physics thread. There the `Mixer`
//! combines them into one `DriverInput` for each step.

mod axis;
mod bindings;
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
pub use self::bindings::{Action, Bindings, MenuInput};
pub use self::force::{LoadFilter, SteeringLoad};
pub use self::mixer::Mixer;
pub use self::profile::Profile;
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
    /// A gamepad's menu input, which the physics thread forwards to the window.
    Navigate(MenuInput),
    /// From the window. `true` stops stepping and ignores buttons, as while the menu is open; `false`
    /// resumes.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    Suspend(bool),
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
