//! Calibrated wheels, pedals and shifters, read through evdev.
//!
//! One thread scans for devices. Each device has a reader thread and each motor a command thread, so any
//! number of them work at once.

mod calibration;
mod gesture;
mod motor;
#[cfg_attr(not(target_os = "linux"), path = "no_node.rs")]
pub mod node;
mod spec;
mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use serde::Serialize;

pub use self::calibration::{Calibration, Prompt};
use self::motor::{MotorDemand, MotorLoop};
use self::node::Node;
pub use self::spec::{DeviceSpec, device_id};
use self::state::DeviceState;
use super::Message;
use super::force::{ForceFeedback, ForceSpec, HandWheel};
use crate::console::{Notifier, say};
use crate::vehicle::DriverInput;

/// Advice for a user who lacks permission to open an event device.
pub const ACCESS_HINT: &str = "join the group `input`, or add a udev rule with TAG+=\"uaccess\"";
/// How often to look for newly connected devices.
const SCAN_INTERVAL: Duration = Duration::from_millis(500);
/// The minimum time between two commands to a motor. Logitech's HID++ driver queues commands without limit,
/// so above 200 a second the force, and the zero on pause, would lag more and more.
const COMMAND_INTERVAL: Duration = Duration::from_micros(5050);
/// The duration of an effect. The device stops the effect unless it is played again within this time.
const EFFECT_LIFE: Duration = Duration::from_millis(100);
/// Capacity of the queue of wheel positions from a reader thread to its motor thread.
const READINGS_CAPACITY: usize = 256;
/// How many scans try to open a new device node. The first may fail before udev has granted access.
const MAX_OPEN_ATTEMPTS: u32 = 4;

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

/// The physics thread's handle to the calibrated devices. Dropping it stops the motors, and waits until their
/// centring springs have been restored.
pub struct Wheels {
    pub demand: Arc<MotorDemand>,
    motors: MotorThreads,
}

/// The join handles of the motor threads.
type MotorThreads = Arc<Mutex<Vec<JoinHandle<()>>>>;

impl Wheels {
    /// Starts scanning for the devices in `specs`. If there are none, no thread is started.
    pub fn spawn(
        specs: Vec<DeviceSpec>,
        force: ForceSpec,
        messages: Sender<Message>,
        notifier: Notifier,
    ) -> Self {
        let wheels = Self { demand: Arc::default(), motors: MotorThreads::default() };
        let (demand, motors) = (wheels.demand.clone(), wheels.motors.clone());
        let manager = Arc::new(DeviceManager {
            demand,
            motors,
            force,
            connected: Mutex::default(),
            messages,
            notifier,
        });
        if !specs.is_empty() {
            std::thread::spawn(move || manager.scan(&specs));
        }
        wheels
    }
}

impl Drop for Wheels {
    fn drop(&mut self) {
        self.demand.has_ended.store(true, Relaxed);
        let mut motors = self.motors.lock().unwrap_or_else(PoisonError::into_inner);
        motors.drain(..).for_each(|motor| _ = motor.join());
    }
}

/// The state that the scanner and the reader threads share.
struct DeviceManager {
    demand: Arc<MotorDemand>,
    motors: MotorThreads,
    force: ForceSpec,
    /// The latest input of each connected device, by the path of its node.
    connected: Mutex<BTreeMap<PathBuf, DeviceInput>>,
    messages: Sender<Message>,
    notifier: Notifier,
}

impl DeviceManager {
    /// Polls for device nodes until shutdown, and starts a reader thread for each that matches a spec.
    fn scan(self: Arc<Self>, specs: &[DeviceSpec]) {
        let (mut attempts, mut readers) = (BTreeMap::new(), BTreeMap::new());
        while !self.demand.has_ended.load(Relaxed) {
            let present = BTreeSet::from_iter(node::paths());
            for (path, _) in readers.extract_if(.., |_, reader: &mut JoinHandle<()>| reader.is_finished()) {
                attempts.remove(&path);
            }
            attempts.retain(|path, _| present.contains(path));
            for path in present {
                let attempt_count = attempts.entry(path.clone()).or_insert(0);
                if *attempt_count >= MAX_OPEN_ATTEMPTS {
                    continue;
                }
                *attempt_count += 1;
                let Ok(node) = Node::open(&path) else { continue };
                *attempt_count = MAX_OPEN_ATTEMPTS;
                let spec = node.describe().and_then(|info| DeviceSpec::find(specs, &info.id));
                if let Some(spec) = spec.cloned() {
                    let manager = self.clone();
                    readers.insert(
                        path.clone(),
                        std::thread::spawn(move || manager.listen(node, &path, DeviceState::new(spec))),
                    );
                }
            }
            std::thread::sleep(SCAN_INTERVAL);
        }
    }

    /// A reader thread's loop: forwards one device's input until the device is unplugged.
    fn listen(&self, mut node: Node, path: &Path, mut state: DeviceState) {
        let DeviceSpec { id, name, rotation, pad, .. } = state.spec.clone();
        say!("device connected: {name} ({id})");
        let (to_motor, readings) = crossbeam_channel::bounded(READINGS_CAPACITY);
        // A device may have several nodes, such as a separate one for its buttons. Only the node with the
        // steering axis gets force feedback, because damping needs the wheel's position.
        let has_steering = state
            .steering_axis()
            .zip(node.describe())
            .is_some_and(|(steering, info)| info.axes.iter().any(|axis| axis.code == steering.source));
        match state.spec.peak_torque {
            Some(peak_torque) if has_steering => self.start_motor(path, &state.spec, peak_torque, readings),
            Some(_) => say!("warning: no force feedback on {name}: it has no steering axis to damp"),
            None => {}
        }
        while let Ok(events) = node.read() {
            let (now, before) = (Instant::now(), state.wheel_position());
            let messages: Vec<Message> =
                events.into_iter().flat_map(|event| state.handle_event(event)).collect();
            // Forward only changes: a pedal or button report is not a new sample of the wheel's position.
            if let Some(position) = state.wheel_position().filter(|&position| Some(position) != before) {
                to_motor.try_send((position, now)).ok();
            }
            messages.into_iter().for_each(|message| _ = self.messages.send(message));
            let mut input = state.input();
            let stick = if pad { std::mem::take(&mut input.steering) } else { 0.0 };
            self.publish(path, Some(DeviceInput { input, stick, rotation }));
        }
        say!("device disconnected: {name} ({id})");
        self.publish(path, None);
    }

    /// Starts a wheel's motor thread. `readings` gives it the wheel's positions, each with its time.
    fn start_motor(
        &self,
        path: &Path,
        spec: &DeviceSpec,
        peak_torque: f64,
        readings: Receiver<(f64, Instant)>,
    ) {
        let wheel = HandWheel { rotation: spec.rotation, steers_one_to_one: true };
        let (force, demand) = (ForceFeedback::new(self.force, wheel), self.demand.clone());
        let (path, name, autocentre, notifier) = (
            path.to_owned(),
            spec.name.clone(),
            (self.force.autocentre / peak_torque.abs()).min(1.0),
            self.notifier.clone(),
        );
        let run = move || match Node::open(&path).and_then(|node| node.into_motor(autocentre)) {
            Ok(motor) => MotorLoop { motor, peak_torque, force, demand, readings }
                .run(|runaway| notifier(format!("{name}: {runaway}"), true)),
            Err(cause) => notifier(format!("no force feedback on {name}: {cause}"), true),
        };
        // Check under the lock, so that no motor thread starts after `Wheels::drop` has joined the others.
        let mut motors = self.motors.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.demand.has_ended.load(Relaxed) {
            motors.retain(|motor| !motor.is_finished());
            motors.push(std::thread::spawn(run));
        }
    }

    /// Stores a device's input, or removes it if `None`, and sends the combined input of all devices.
    fn publish(&self, path: &Path, input: Option<DeviceInput>) {
        let mut connected = self.connected.lock().unwrap_or_else(PoisonError::into_inner);
        connected.remove(path);
        connected.extend(input.map(|input| (path.into(), input)));
        let combined = connected.values().fold(DeviceInput::default(), |all, one| DeviceInput {
            input: all.input.combined_with(one.input),
            stick: all.stick + one.stick,
            rotation: all.rotation.or(one.rotation),
        });
        self.messages.send(Message::Calibrated(combined)).ok();
    }
}
