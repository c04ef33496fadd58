//! Calibrated wheels, pedals and shifters, read through evdev.
//!
//! One thread scans for devices. Each device has a reader thread and each motor a command thread, so any
//! number of them work at once.

mod calibration;
mod gesture;
mod manager;
mod motor;
#[cfg_attr(not(target_os = "linux"), path = "no_node.rs")]
pub mod node;
mod spec;
mod state;

use std::time::Duration;

use serde::Serialize;

pub use self::calibration::{Calibration, Prompt};
pub use self::manager::Wheels;
#[cfg(feature = "view")]
pub use self::manager::{DeviceManager, Watch};
pub use self::spec::{DeviceSpec, device_id};
use crate::vehicle::DriverInput;

/// Advice for a user who lacks permission to open an event device.
pub const ACCESS_HINT: &str = "join the group `input`, or add a udev rule with TAG+=\"uaccess\"";
/// The minimum time between two commands to a motor. Logitech's HID++ driver queues commands without limit,
/// so above 200 a second the force, and the zero on pause, would lag more and more.
const COMMAND_INTERVAL: Duration = Duration::from_micros(5050);
/// The duration of an effect. The device stops the effect unless it is played again within this time.
const EFFECT_LIFE: Duration = Duration::from_millis(100);

/// An input event from a device.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Event {
    /// An axis code and its raw value.
    Axis(u16, i32),
    /// A key code, and whether the button is now down.
    Button(u16, bool),
}

/// An absolute axis of a device: its evdev code, and its current value and range in raw units.
#[derive(Clone, Serialize)]
pub struct AxisInfo {
    pub code: u16,
    pub value: i32,
    pub min: i32,
    pub max: i32,
}

/// A device's identity, capabilities and current state.
#[derive(Clone, Serialize)]
pub struct DeviceInfo {
    /// The vendor and product ids, as `device_id` formats them.
    pub id: String,
    pub name: String,
    pub axes: Vec<AxisInfo>,
    /// The key codes of the buttons that are down.
    pub pressed: Vec<u16>,
    /// Whether the device supports constant-force effects.
    pub has_force: bool,
    /// Whether the device looks like a gamepad.
    pub is_pad: bool,
}

/// The controls of one calibrated device, or of all of them combined.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DeviceInput {
    pub input: DriverInput,
    /// A gamepad's steering. It is kept out of `input` because the mixer reduces it at speed.
    pub stick: f64,
    /// The wheel's rotation from lock to lock, rad, if its calibration gives one.
    pub rotation: Option<f64>,
}
