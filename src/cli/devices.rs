//! `grouser devices`: lists the connected game controllers with their current values, and the serial ports.

use std::fmt;
use std::io::{ErrorKind, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::{Failure, print_result};
use crate::console::say;
use crate::input::Profile;
use crate::input::rig::port_names;
use crate::input::wheel::node::{self, Node};
use crate::input::wheel::{ACCESS_HINT, DeviceInfo, DeviceSpec};

/// The redraw interval of `--watch`.
const REFRESH_INTERVAL: Duration = Duration::from_millis(100);

/// A connected game controller.
#[derive(Serialize)]
struct Device {
    path: PathBuf,
    #[serde(flatten)]
    description: DeviceInfo,
    /// Whether the device has a profile.
    calibrated: bool,
}

#[derive(Serialize)]
struct Report {
    devices: Vec<Device>,
    /// Event devices that the user lacks permission to open. Keyboards and mice are normally among them.
    denied: Vec<PathBuf>,
    /// The names of the serial ports.
    ports: Vec<String>,
}

/// Opens every event device. Returns the game controllers, and the paths for which permission was denied.
pub fn open_all() -> (Vec<(PathBuf, Node, DeviceInfo)>, Vec<PathBuf>) {
    let (mut found, mut denied) = (Vec::new(), Vec::new());
    for path in node::paths() {
        match Node::open(&path) {
            Ok(node) => found.extend(node.describe().map(|description| (path, node, description))),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => denied.push(path),
            Err(error) => say!("warning: cannot open {}: {error}", path.display()),
        }
    }
    (found, denied)
}

pub fn devices(watch: bool, json: bool) -> Result<(), Failure> {
    let known = Profile::load(Profile::BUILT_IN)?.with_saved_devices()?.devices;
    let (found, denied) = open_all();
    let mut report = Report { devices: Vec::new(), denied, ports: port_names() };
    loop {
        let device = |(path, node, _): &(PathBuf, Node, _)| {
            let description = node.describe()?;
            let calibrated = DeviceSpec::find(&known, &description.id).is_some();
            Some(Device { path: path.clone(), description, calibrated })
        };
        report.devices = found.iter().filter_map(device).collect();
        // Only a terminal is redrawn. A pipe gets one report, even with `--watch`.
        let is_live = watch && std::io::stdout().is_terminal();
        print_result(json, &report, format_args!("{}{report}", if is_live { "\x1b[H\x1b[J" } else { "" }))?;
        if !is_live {
            return Ok(());
        }
        std::thread::sleep(REFRESH_INTERVAL);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Device { path, description: DeviceInfo { id, name, axes, pressed, has_force, .. }, calibrated } in
            &self.devices
        {
            let force = if *has_force { ", force feedback" } else { "" };
            writeln!(
                out,
                "{name} ({id}) on {}: {}calibrated{force}",
                path.display(),
                if *calibrated { "" } else { "not " }
            )?;
            for axis in axes {
                writeln!(out, "  axis {:<2} {:>7}   of {} to {}", axis.code, axis.value, axis.min, axis.max)?;
            }
            writeln!(out, "  buttons down: {pressed:?}")?;
        }
        if self.devices.is_empty() {
            writeln!(out, "no pad, wheel or pedals found (they are listed on Linux only)")?;
        }
        if !self.denied.is_empty() {
            writeln!(
                out,
                "{} input devices may not be opened. If yours is one, {ACCESS_HINT}",
                self.denied.len()
            )?;
        }
        if self.ports.is_empty() {
            write!(out, "no serial ports")
        } else {
            write!(out, "serial ports: {}", self.ports.join(" "))
        }
    }
}
