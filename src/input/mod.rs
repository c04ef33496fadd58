//! From a driver's hand to a `DriverInput`.
//!
//! Each device has its own thread and sends `Message`s. The `Mixer`, on the physics thread, makes
//! one input of them for each step.

mod axis;
mod bindings;
#[cfg(test)]
mod feel;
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Message {
    /// Where the keys hold the analogue controls. Gears come as actions.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    Keyboard(DriverInput),
    Gamepad(DriverInput),
    Calibrated(wheel::DeviceInput),
    /// An H-pattern shifter has moved.
    Lever(Gear),
    Rig {
        input: DriverInput,
        /// The steering before it was clamped, for force feedback.
        wheel: f64,
        seq: Option<u64>,
        received: Instant,
    },
    /// A key or button for something that happens once.
    Pressed(Action),
    Navigate(MenuInput),
    /// From the window: stop stepping and ignore the buttons, as while a menu is open, or go on.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    Suspend(bool),
    /// From the window: what to copy into each frame from now on.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    Capture(crate::visual::Capture),
    /// To this time in a replay, s.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    Seek(f64),
    /// A ball, from a click.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    Throw {
        position: [f64; 3],
        velocity: [f64; 3],
    },
}
