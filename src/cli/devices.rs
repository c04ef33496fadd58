//! `grouser devices`: what is plugged in, and what it reads.

use std::fmt;
use std::io::{ErrorKind, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::{Failure, print_result};
use crate::console::say;
use crate::input::Profile;
use crate::input::wheel::node::{self, Node};
use crate::input::wheel::{Description, DeviceSpec};

const REFRESH: Duration = Duration::from_millis(100);
pub const ACCESS: &str = "join the group `input`, or add a udev rule with TAG+=\"uaccess\"";

#[derive(Serialize)]
struct Device {
    path: PathBuf,
    #[serde(flatten)]
    description: Description,
    calibrated: bool,
}

#[derive(Serialize)]
struct Report {
    devices: Vec<Device>,
    /// Event devices that may not be opened. Keyboards and mice are rightly among them.
    denied: Vec<PathBuf>,
    ports: Vec<String>,
}

/// Game controllers, and the nodes that may not be opened.
pub fn open_all() -> (Vec<(PathBuf, Node, Description)>, Vec<PathBuf>) {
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

/// Opening a port would reset the Arduino on it, so they are only named.
fn port_names() -> Vec<String> {
    // serialport panics in a container that lacks this folder.
    if cfg!(target_os = "linux") && !std::path::Path::new("/sys/class/tty").is_dir() {
        return Vec::new();
    }
    serialport::available_ports().unwrap_or_default().into_iter().map(|port| port.port_name).collect()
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
        // Only a screen is redrawn: a pipe gets one report.
        let is_live = watch && std::io::stdout().is_terminal();
        print_result(json, &report, format_args!("{}{report}", if is_live { "\x1b[H\x1b[J" } else { "" }))?;
        if !is_live {
            return Ok(());
        }
        std::thread::sleep(REFRESH);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Device {
            path,
            description: Description { id, name, axes, pressed, has_force, .. },
            calibrated,
        } in &self.devices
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
                "{} input devices may not be opened. If yours is one, {ACCESS}",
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
