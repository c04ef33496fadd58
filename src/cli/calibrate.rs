//! `grouser calibrate`: prompts the user to move each control in turn, and saves a profile for each device
//! used.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;

use super::args::CalibrateArgs;
use super::devices::{ACCESS_HINT, open_all};
use super::{Failure, print_result};
use crate::console::say;
use crate::input::wheel::gesture::{GestureDetector, Stroke};
use crate::input::wheel::{DeviceInfo, DeviceSpec, Event};
use crate::input::{Action, AxisSpec, Profile};

/// A movement is complete once every axis has been still for this long.
const SETTLING_TIME: Duration = Duration::from_millis(700);
/// Dead zones, as fractions of travel, for a pedal or a stick that does not return exactly to rest.
const PEDAL_DEAD_ZONE: f64 = 0.03;
const STICK_DEAD_ZONE: f64 = 0.06;
/// If a wheel rests within this fraction of its half range from the midpoint of its stops, the midpoint is
/// taken as its centre.
const CENTRING_TOLERANCE: f64 = 0.1;

/// The user's response to a prompt.
enum Response {
    /// An event from the device with this index.
    Device(usize, Event),
    /// The user pressed Enter.
    Skip,
}

/// The state of an interactive calibration.
struct Calibration {
    devices: Vec<DeviceInfo>,
    responses: Receiver<Response>,
    /// The profiles built so far, by device ID.
    specs: BTreeMap<String, DeviceSpec>,
}

pub fn calibrate(args: &CalibrateArgs, json: bool) -> Result<(), Failure> {
    let mut calibration = Calibration::begin()?;
    calibration.steering(args);
    for control in ["throttle", "brake", "clutch", "handbrake"] {
        if let Some(Stroke { device, code: source, rest, full }) =
            calibration.stroke(&format!("Press the {control} right down, and let it go"))
        {
            let axis = AxisSpec {
                control: control.into(),
                source,
                rest,
                full,
                dead_zone: PEDAL_DEAD_ZONE,
                ..AxisSpec::default()
            };
            calibration.spec(device).axis.push(axis);
        }
    }
    for action in [Action::ShiftUp, Action::ShiftDown] {
        let Some((device, code)) =
            calibration.button(&format!("Press the button for {}", action.name().replace('_', " ")))
        else {
            break;
        };
        calibration.spec(device).buttons.insert(action, code);
    }
    for gear in ["R", "1", "2", "3", "4", "5", "6", "7", "8"] {
        let Some((device, code)) = calibration.button(&format!("Put the H-pattern shifter into {gear}"))
        else {
            break;
        };
        calibration.spec(device).gears.insert(gear.into(), code);
    }

    if calibration.specs.is_empty() {
        return Err(Failure::Run("no control was moved, so nothing was saved".into()));
    }
    let saved = calibration.specs.values().map(Profile::save_device).collect::<Result<Vec<_>, _>>()?;
    let lines: Vec<String> = saved.iter().map(|path| format!("saved {}", path.display())).collect();
    print_result(json, &serde_json::json!({ "saved": saved }), lines.join("\n"))
}

impl Calibration {
    /// Opens the controllers, and starts a reader thread for each of them and for stdin.
    fn begin() -> Result<Self, Failure> {
        let (found, denied) = open_all();
        if found.is_empty() {
            let hint =
                if denied.is_empty() { "is it plugged in? This works on Linux only" } else { ACCESS_HINT };
            return Err(Failure::Run(format!("found no wheel, pedals or pad that can be read: {hint}")));
        }
        let ((sender, responses), mut devices) = (crossbeam_channel::unbounded(), Vec::new());
        for (index, (_, mut node, description)) in found.into_iter().enumerate() {
            say!("found {} ({})", description.name, description.id);
            devices.push(description);
            let sender = sender.clone();
            std::thread::spawn(move || {
                while let Ok(events) = node.read() {
                    events.into_iter().for_each(|event| _ = sender.send(Response::Device(index, event)));
                }
            });
        }
        std::thread::spawn(move || {
            std::io::stdin().lines().map_while(Result::ok).try_for_each(|_| sender.send(Response::Skip)).ok()
        });
        Ok(Self { devices, responses, specs: BTreeMap::new() })
    }

    /// The profile of the device with index `device`, which is created on first use.
    fn spec(&mut self, device: usize) -> &mut DeviceSpec {
        let DeviceInfo { id, name, is_pad: pad, .. } = self.devices[device].clone();
        self.specs.entry(id.clone()).or_insert(DeviceSpec { id, name, pad, ..DeviceSpec::default() })
    }

    /// Prints `request`, and collects device events until `answer` returns a result. `answer` is given the
    /// gesture so far, and the time since an axis last moved. Returns `None` if the user skips the prompt.
    fn ask<T>(
        &self,
        request: &str,
        mut answer: impl FnMut(&GestureDetector, Duration) -> Option<T>,
    ) -> Option<T> {
        say!("{request}. (Enter skips it.)");
        let (mut gesture, mut moved) = (GestureDetector::default(), Instant::now());
        loop {
            match self.responses.recv_timeout(SETTLING_TIME / 10) {
                Ok(Response::Device(device, event))
                    if gesture.handle_event(device, &self.devices[device], event) =>
                {
                    moved = Instant::now()
                }
                Ok(Response::Device(..)) => {}
                Err(error) if error.is_timeout() => {}
                _ => return None,
            }
            if let Some(found) = answer(&gesture, moved.elapsed()) {
                return Some(found);
            }
        }
    }

    /// Prompts for an axis to be moved to its stop and back.
    fn stroke(&self, request: &str) -> Option<Stroke> {
        self.ask(request, |gesture, still| gesture.stroke().filter(|_| still >= SETTLING_TIME))
    }

    /// Prompts for a button press, and returns the device's index and the button's code.
    fn button(&self, request: &str) -> Option<(usize, u16)> {
        self.ask(request, |gesture, _| gesture.button)
    }

    /// Calibrates the steering axis. Returns `None` if the user skips it.
    fn steering(&mut self, args: &CalibrateArgs) -> Option<()> {
        let left = self.stroke("Turn the wheel fully left, and back to the middle")?;
        let right = loop {
            let right = self.stroke("Turn the wheel fully right, and back to the middle")?;
            if (right.device, right.code) == (left.device, left.code)
                && (right.full - right.rest) * (left.full - right.rest) < 0.0
            {
                break right;
            }
            say!("That was not the same axis, moved the other way.");
        };
        let middle = (left.full + right.full) / 2.0;
        let rest = if (right.rest - middle).abs() < CENTRING_TOLERANCE * (left.full - middle).abs() {
            middle
        } else {
            right.rest
        };
        if self.devices[left.device].has_force && args.peak_torque.is_none() {
            say!("This wheel has a motor. It stays off unless you calibrate with --peak-torque.");
        }
        let spec = self.spec(left.device);
        // A device given a `--rotation` is a wheel, even if it reports gamepad buttons.
        spec.pad &= args.rotation.is_none();
        let dead_zone = if spec.pad { STICK_DEAD_ZONE } else { 0.0 };
        (spec.rotation, spec.peak_torque) = (args.rotation.map(f64::to_radians), args.peak_torque);
        spec.axis.push(AxisSpec {
            control: "steering".into(),
            source: left.code,
            rest,
            full: left.full,
            opposite: Some(right.full),
            dead_zone,
            ..AxisSpec::default()
        });
        Some(())
    }
}
