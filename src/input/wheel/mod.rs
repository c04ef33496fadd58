//! Calibrated wheels, pedals and shifters. Each has a thread, as has each motor, and all work at once.

pub mod gesture;
#[cfg_attr(not(target_os = "linux"), path = "no_node.rs")]
pub mod node;
mod spec;
mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use crossbeam_channel::Sender;
use serde::Serialize;

use self::node::{Motor, Node};
pub use self::spec::{DeviceSpec, device_id};
use self::state::DeviceState;
use super::Message;
use crate::vehicle::DriverInput;

const SCAN_INTERVAL: Duration = Duration::from_millis(500);
const FORCE_INTERVAL: Duration = Duration::from_millis(2);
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

/// The physics thread's end. The motors stop once it is dropped.
pub struct Wheels(Arc<AtomicU64>);

impl Wheels {
    pub fn spawn(specs: Vec<DeviceSpec>, messages: Sender<Message>) -> Self {
        let torque = Arc::default();
        let hub = Arc::new(Hub { torque: Arc::downgrade(&torque), connected: Mutex::default(), messages });
        if !specs.is_empty() {
            std::thread::spawn(move || hub.scan(&specs));
        }
        Self(torque)
    }

    /// In N·m. A motor takes each value once, so it goes slack if they stop coming.
    pub fn set_torque(&self, torque: f64) {
        self.0.store(torque.to_bits(), Relaxed);
    }
}

struct Hub {
    torque: Weak<AtomicU64>,
    connected: Mutex<BTreeMap<PathBuf, DeviceInput>>,
    messages: Sender<Message>,
}

impl Hub {
    fn scan(self: Arc<Self>, specs: &[DeviceSpec]) {
        let (mut tries, mut readers) = (BTreeMap::new(), BTreeMap::new());
        while self.torque.strong_count() > 0 {
            let present = BTreeSet::from_iter(node::paths());
            for (path, _) in
                readers.extract_if(.., |_, reader: &mut std::thread::JoinHandle<()>| reader.is_finished())
            {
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
        let DeviceSpec { id, name, rotation, peak_torque, pad, .. } = state.spec.clone();
        eprintln!("device connected: {name} ({id})");
        match peak_torque.map(|peak| (peak, node.motor(), self.torque.clone())) {
            Some((peak, Ok(motor), torque)) => drop(std::thread::spawn(move || drive(motor, peak, &torque))),
            Some((_, Err(cause), _)) => eprintln!("warning: no force feedback on {name}: {cause}"),
            None => {}
        }
        while let Ok(events) = node.read() {
            for message in events.into_iter().flat_map(|event| state.take(event)) {
                self.messages.send(message).ok();
            }
            let mut input = state.input();
            let stick = if pad { std::mem::take(&mut input.steering) } else { 0.0 };
            self.publish(path, Some(DeviceInput { input, stick, rotation }));
        }
        eprintln!("device disconnected: {name} ({id})");
        self.publish(path, None);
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

fn drive(mut motor: Motor, peak: f64, torque: &Weak<AtomicU64>) {
    while let Some(fresh) =
        torque.upgrade().map(|torque| f64::from_bits(torque.swap(f64::NAN.to_bits(), Relaxed)))
    {
        if !fresh.is_nan() && motor.push(fresh / peak).is_err() {
            return;
        }
        std::thread::sleep(FORCE_INTERVAL);
    }
    motor.push(0.0).ok();
}
