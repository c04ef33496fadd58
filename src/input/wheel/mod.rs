//! Calibrated wheels, pedals and shifters. Each has a thread, as has each motor, and all work at once.

pub mod gesture;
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

use self::motor::{Demand, MotorLoop};
use self::node::Node;
pub use self::spec::{DeviceSpec, device_id};
use self::state::DeviceState;
use super::Message;
use super::force::{ForceFeedback, ForceSpec, HandWheel};
use crate::console::{Notifier, say};
use crate::vehicle::DriverInput;

const SCAN_INTERVAL: Duration = Duration::from_millis(500);
/// The least time between two commands to a motor. Logitech's HID++ driver queues commands without limit,
/// so at more than 200 a second the force, and the zero on pause, would come ever later.
const COMMAND_INTERVAL: Duration = Duration::from_micros(5050);
/// A device drops an effect by itself unless it is played again within this time.
const EFFECT_LIFE: Duration = Duration::from_millis(100);
const READINGS_QUEUE: usize = 256;
/// Scans that may fail on a new node, while udev has yet to grant access to it.
const PATIENCE: u32 = 4;

#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Event {
    Axis(u16, i32),
    Button(u16, bool),
}

#[derive(Clone, Serialize)]
pub struct Reading {
    pub code: u16,
    pub value: i32,
    pub min: i32,
    pub max: i32,
}

#[derive(Clone, Serialize)]
pub struct Description {
    pub id: String,
    pub name: String,
    pub axes: Vec<Reading>,
    pub pressed: Vec<u16>,
    pub has_force: bool,
    pub is_pad: bool,
}

/// Of one calibrated device, or of all together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DeviceInput {
    pub input: DriverInput,
    /// A pad's steering, kept out of `input` because it fades with speed.
    pub stick: f64,
    /// A wheel's, from lock to lock, rad.
    pub rotation: Option<f64>,
}

/// The physics thread's end. Dropping it stops the motors, and waits until they have been given back.
pub struct Wheels {
    pub demand: Arc<Demand>,
    motors: Motors,
}

type Motors = Arc<Mutex<Vec<JoinHandle<()>>>>;

impl Wheels {
    pub fn spawn(
        specs: Vec<DeviceSpec>,
        force: ForceSpec,
        messages: Sender<Message>,
        tell: Notifier,
    ) -> Self {
        let wheels = Self { demand: Arc::default(), motors: Motors::default() };
        let (demand, motors) = (wheels.demand.clone(), wheels.motors.clone());
        let hub = Arc::new(Hub { demand, motors, force, connected: Mutex::default(), messages, tell });
        if !specs.is_empty() {
            std::thread::spawn(move || hub.scan(&specs));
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

struct Hub {
    demand: Arc<Demand>,
    motors: Motors,
    force: ForceSpec,
    connected: Mutex<BTreeMap<PathBuf, DeviceInput>>,
    messages: Sender<Message>,
    tell: Notifier,
}

impl Hub {
    fn scan(self: Arc<Self>, specs: &[DeviceSpec]) {
        let (mut tries, mut readers) = (BTreeMap::new(), BTreeMap::new());
        while !self.demand.has_ended.load(Relaxed) {
            let present = BTreeSet::from_iter(node::paths());
            for (path, _) in readers.extract_if(.., |_, reader: &mut JoinHandle<()>| reader.is_finished()) {
                tries.remove(&path);
            }
            tries.retain(|path, _| present.contains(path));
            for path in present {
                let tried = tries.entry(path.clone()).or_insert(0);
                if *tried >= PATIENCE {
                    continue;
                }
                *tried += 1;
                let Ok(node) = Node::open(&path) else { continue };
                *tried = PATIENCE;
                let spec = node.describe().and_then(|found| DeviceSpec::find(specs, &found.id));
                if let Some(spec) = spec.cloned() {
                    let hub = self.clone();
                    readers.insert(
                        path.clone(),
                        std::thread::spawn(move || hub.listen(node, &path, DeviceState::new(spec))),
                    );
                }
            }
            std::thread::sleep(SCAN_INTERVAL);
        }
    }

    fn listen(&self, mut node: Node, path: &Path, mut state: DeviceState) {
        let DeviceSpec { id, name, rotation, pad, .. } = state.spec.clone();
        say!("device connected: {name} ({id})");
        let (to_motor, readings) = crossbeam_channel::bounded(READINGS_QUEUE);
        // A device may have further nodes, such as one for its buttons. Only that with the axis is damped.
        let has_steering = state
            .steering_axis()
            .zip(node.describe())
            .is_some_and(|(steering, found)| found.axes.iter().any(|axis| axis.code == steering.source));
        match state.spec.peak_torque {
            Some(peak_torque) if has_steering => self.start_motor(path, &state.spec, peak_torque, readings),
            Some(_) => say!("warning: no force feedback on {name}: it has no steering axis to damp"),
            None => {}
        }
        while let Ok(events) = node.read() {
            let (now, before) = (Instant::now(), state.wheel_position());
            let messages: Vec<Message> = events.into_iter().flat_map(|event| state.take(event)).collect();
            // A report of a pedal or a button says nothing new of the wheel.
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

    fn start_motor(
        &self,
        path: &Path,
        spec: &DeviceSpec,
        peak_torque: f64,
        readings: Receiver<(f64, Instant)>,
    ) {
        let wheel = HandWheel { rotation: spec.rotation, steers_one_to_one: true };
        let (force, demand) = (ForceFeedback::new(self.force, wheel), self.demand.clone());
        let (path, name, autocentre, tell) = (
            path.to_owned(),
            spec.name.clone(),
            (self.force.autocentre / peak_torque.abs()).min(1.0),
            self.tell.clone(),
        );
        let run = move || match Node::open(&path).and_then(|node| node.into_motor(autocentre)) {
            Ok(motor) => MotorLoop { motor, peak_torque, force, demand, readings }
                .run(|runaway| tell(format!("{name}: {runaway}"), true)),
            Err(cause) => tell(format!("no force feedback on {name}: {cause}"), true),
        };
        // Under the lock, so that no motor is taken over after the others have been given back.
        let mut motors = self.motors.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.demand.has_ended.load(Relaxed) {
            motors.retain(|motor| !motor.is_finished());
            motors.push(std::thread::spawn(run));
        }
    }

    fn publish(&self, path: &Path, now: Option<DeviceInput>) {
        let mut connected = self.connected.lock().unwrap_or_else(PoisonError::into_inner);
        connected.remove(path);
        connected.extend(now.map(|now| (path.into(), now)));
        let together = connected.values().fold(DeviceInput::default(), |all, one| DeviceInput {
            input: all.input.with(one.input),
            stick: all.stick + one.stick,
            rotation: all.rotation.or(one.rotation),
        });
        self.messages.send(Message::Calibrated(together)).ok();
    }
}
