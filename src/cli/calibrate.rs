//! `grouser calibrate`: prompts the user to move each control in turn, and saves a profile for each device
//! used.

use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;

use super::args::CalibrateArgs;
use super::devices::open_all;
use super::{Failure, print_result};
use crate::console::say;
use crate::input::Profile;
use crate::input::wheel::{ACCESS_HINT, Calibration, DeviceInfo, Event, Prompt};

/// How often a prompt is checked for its answer while no device reports.
const POLL_INTERVAL: Duration = Duration::from_millis(70);

/// The user's response to a prompt.
enum Response {
    /// An event from the device with this index.
    Device(usize, Event),
    /// The user pressed Enter.
    Skip,
}

pub fn calibrate(args: &CalibrateArgs, json: bool) -> Result<(), Failure> {
    let (devices, responses) = listen()?;
    let mut calibration = Calibration::new(devices, Prompt::all());
    while let Some(prompt) = calibration.prompt() {
        say!("{prompt}. (Enter skips it.)");
        if let Err(mistake) = wait_for_answer(&mut calibration, &responses) {
            say!("{mistake}");
        }
        let has_motor = calibration.steering_device().is_some_and(|device| device.has_force);
        if prompt == Prompt::SteerRight && has_motor && args.peak_torque.is_none() {
            say!("This wheel has a motor. It stays off unless you calibrate with --peak-torque.");
        }
    }

    let profiles = calibration.profiles(args.rotation.map(f64::to_radians), args.peak_torque);
    if profiles.is_empty() {
        return Err(Failure::Run("no control was moved, so nothing was saved".into()));
    }
    let saved = profiles.iter().map(Profile::save_device).collect::<Result<Vec<_>, _>>()?;
    let lines: Vec<String> = saved.iter().map(|path| format!("saved {}", path.display())).collect();
    print_result(json, &serde_json::json!({ "saved": saved }), lines.join("\n"))
}

/// Opens the controllers, and starts a reader thread for each of them and for stdin.
fn listen() -> Result<(Vec<DeviceInfo>, Receiver<Response>), Failure> {
    let (found, denied) = open_all();
    if found.is_empty() {
        let hint = if denied.is_empty() { "is it plugged in? This works on Linux only" } else { ACCESS_HINT };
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
    Ok((devices, responses))
}

/// Passes device events to `calibration` until its prompt is answered or skipped.
fn wait_for_answer(
    calibration: &mut Calibration,
    responses: &Receiver<Response>,
) -> Result<(), &'static str> {
    loop {
        match responses.recv_timeout(POLL_INTERVAL) {
            Ok(Response::Device(device, event)) => calibration.handle_event(device, event, Instant::now()),
            Err(error) if error.is_timeout() => {}
            _ => {
                calibration.skip();
                return Ok(());
            }
        }
        if let Some(outcome) = calibration.poll(Instant::now()) {
            return outcome;
        }
    }
}
