//! Finds the calibrated devices, reads them and starts their motors. A calibration can be replaced meanwhile.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

use super::motor::{MotorDemand, MotorLoop};
use super::node::{self, Node};
use super::state::{DeviceState, HAT_AXES};
use super::{DeviceInfo, DeviceInput, DeviceSpec, Event};
use crate::console::{Notifier, say};
use crate::input::Message;
use crate::input::force::{ForceFeedback, ForceSpec, HandWheel};

/// How often to look for newly connected devices.
const SCAN_INTERVAL: Duration = Duration::from_millis(500);
/// Capacity of the queue of wheel positions from a reader thread to its motor thread.
const READINGS_CAPACITY: usize = 256;
/// How many scans try to open a new device node. The first may fail before udev has granted access.
const MAX_OPEN_ATTEMPTS: u32 = 4;

/// The physics thread's handle to the calibrated devices. Dropping it stops the motors, and waits until their
/// centring springs have been restored.
pub struct Wheels {
    pub demand: Arc<MotorDemand>,
    pub manager: Arc<DeviceManager>,
}

impl Wheels {
    /// Starts scanning for the devices in `specs`. No thread is started until there is one to look for.
    pub fn spawn(
        specs: Vec<DeviceSpec>,
        force: ForceSpec,
        messages: Sender<Message>,
        notifier: Notifier,
    ) -> Self {
        let (demand, has_specs) = (Arc::<MotorDemand>::default(), !specs.is_empty());
        let manager = Arc::new(DeviceManager {
            demand: demand.clone(),
            force,
            messages,
            notifier,
            scanner: Once::new(),
            attempts: Mutex::default(),
            devices: Mutex::new(DeviceTable { specs, ..DeviceTable::default() }),
            motors: Mutex::default(),
        });
        if has_specs {
            manager.start_scanner();
        }
        Self { demand, manager }
    }
}

impl Drop for Wheels {
    fn drop(&mut self) {
        self.demand.has_ended.store(true, Relaxed);
        std::mem::take(&mut *lock(&self.manager.motors)).into_values().for_each(|motor| _ = motor.join());
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A device node that has a reader thread.
struct Connection {
    info: DeviceInfo,
    /// `None` for a device with no calibration, which was opened to be calibrated.
    state: Option<DeviceState>,
    /// Gives the motor thread the wheel's positions, each with its time. Dropping it ends that thread.
    to_motor: Option<Sender<(f64, Instant)>>,
}

#[derive(Default)]
struct DeviceTable {
    specs: Vec<DeviceSpec>,
    connected: BTreeMap<PathBuf, Connection>,
    /// The nodes that the latest calibration has listened to.
    watched: Vec<PathBuf>,
    /// The channel of their events, which is disconnected once that calibration has ended.
    watcher: Option<Sender<(usize, Event)>>,
}

/// The raw events of every game controller, for a calibration. The devices' buttons do nothing else while it lasts.
#[cfg_attr(not(feature = "view"), allow(dead_code))]
pub struct Watch {
    pub devices: Vec<DeviceInfo>,
    /// Each event, with its device's index.
    pub events: Receiver<(usize, Event)>,
}

/// The state that the scanner, the reader threads and the window share.
pub struct DeviceManager {
    demand: Arc<MotorDemand>,
    force: ForceSpec,
    messages: Sender<Message>,
    notifier: Notifier,
    scanner: Once,
    /// How often each node that is present has been tried.
    attempts: Mutex<BTreeMap<PathBuf, u32>>,
    devices: Mutex<DeviceTable>,
    /// The latest motor thread of each node.
    motors: Mutex<BTreeMap<PathBuf, JoinHandle<()>>>,
}

#[cfg_attr(not(feature = "view"), allow(dead_code))]
impl DeviceManager {
    /// Every calibration, with whether its device is connected.
    pub fn calibrations(&self) -> Vec<(DeviceSpec, bool)> {
        let table = lock(&self.devices);
        let is_connected = |spec: &DeviceSpec| {
            table.connected.values().any(|device| device.info.id.eq_ignore_ascii_case(&spec.id))
        };
        table.specs.iter().map(|spec| (spec.clone(), is_connected(spec))).collect()
    }

    /// Replaces or adds a device's calibration, which takes effect at once.
    pub fn set_calibration(self: &Arc<Self>, spec: DeviceSpec) {
        let mut table = lock(&self.devices);
        table.specs.retain(|old| !old.id.eq_ignore_ascii_case(&spec.id));
        for (path, device) in
            table.connected.iter_mut().filter(|(_, device)| device.info.id.eq_ignore_ascii_case(&spec.id))
        {
            self.calibrate(path, device, spec.clone());
        }
        table.specs.push(spec);
        self.publish(&table);
        self.start_scanner();
    }

    /// Opens every game controller, and diverts their events until the result is dropped.
    pub fn watch(self: &Arc<Self>) -> Watch {
        self.scan(true);
        let (mut table, (sender, events)) = (lock(&self.devices), crossbeam_channel::unbounded());
        (table.watched, table.watcher) = (table.connected.keys().cloned().collect(), Some(sender));
        Watch { devices: table.connected.values().map(|device| device.info.clone()).collect(), events }
    }
}

impl DeviceManager {
    fn start_scanner(self: &Arc<Self>) {
        let manager = self.clone();
        let scan_until_shutdown = move || {
            while !manager.demand.has_ended.load(Relaxed) {
                manager.scan(false);
                std::thread::sleep(SCAN_INTERVAL);
            }
        };
        self.scanner.call_once(|| drop(std::thread::spawn(scan_until_shutdown)));
    }

    /// Starts a reader thread for each new node that has a calibration, or with `takes_all` is a game controller.
    fn scan(self: &Arc<Self>, takes_all: bool) {
        let (mut attempts, present) = (lock(&self.attempts), node::paths());
        attempts.retain(|path, _| present.contains(path) && !takes_all);
        for path in present {
            let attempt_count = attempts.entry(path.clone()).or_insert(0);
            if *attempt_count >= MAX_OPEN_ATTEMPTS || lock(&self.devices).connected.contains_key(&path) {
                continue;
            }
            *attempt_count += 1;
            let Ok(node) = Node::open(&path) else { continue };
            *attempt_count = MAX_OPEN_ATTEMPTS;
            let Some(info) = node.describe() else { continue };
            let mut table = lock(&self.devices);
            let spec = DeviceSpec::find(&table.specs, &info.id).cloned();
            if spec.is_some() || takes_all {
                let (mut device, manager) = (Connection { info, state: None, to_motor: None }, self.clone());
                if let Some(spec) = spec {
                    say!("device connected: {} ({})", spec.name, spec.id);
                    self.calibrate(&path, &mut device, spec);
                }
                table.connected.insert(path.clone(), device);
                std::thread::spawn(move || manager.listen(node, &path));
            }
        }
    }

    /// Gives a connected device its calibration, and starts its motor if that asks for one.
    fn calibrate(&self, path: &Path, device: &mut Connection, spec: DeviceSpec) {
        let mut state = DeviceState::new(spec);
        if let Some(old) = device.state.take() {
            state.keep_axes_of(old);
        }
        // A device may have several nodes, such as a separate one for its buttons. Only the node with the
        // steering axis gets force feedback, because damping needs the wheel's position.
        let has_steering = state
            .steering_axis()
            .is_some_and(|steering| device.info.axes.iter().any(|axis| axis.code == steering.source));
        device.to_motor = None;
        match state.spec.peak_torque {
            Some(peak_torque) if has_steering => {
                let (to_motor, readings) = crossbeam_channel::bounded(READINGS_CAPACITY);
                self.start_motor(path, &state.spec, peak_torque, readings);
                device.to_motor = Some(to_motor);
            }
            Some(_) => {
                say!("warning: no force feedback on {}: it has no steering axis to damp", state.spec.name)
            }
            None => {}
        }
        device.state = Some(state);
    }

    /// A reader thread's loop: forwards one device's input until the device is unplugged.
    fn listen(&self, mut node: Node, path: &Path) {
        while let Ok(events) = node.read() {
            let (now, mut table) = (Instant::now(), lock(&self.devices));
            let is_watched = table.divert(path, &events);
            let Some(Connection { state: Some(state), to_motor, .. }) = table.connected.get_mut(path) else {
                continue;
            };
            let before = state.wheel_position();
            let messages: Vec<Message> =
                events.into_iter().flat_map(|event| state.handle_event(event)).collect();
            // Forward only changes: a pedal or button report is not a new sample of the wheel's position.
            if let Some((position, to_motor)) =
                state.wheel_position().filter(|&position| Some(position) != before).zip(to_motor.as_ref())
            {
                to_motor.try_send((position, now)).ok();
            }
            let is_release = |message: &Message| matches!(message, Message::Control(_, false));
            messages
                .into_iter()
                .filter(|message| !is_watched || is_release(message))
                .for_each(|message| _ = self.messages.send(message));
            self.publish(&table);
        }
        let mut table = lock(&self.devices);
        if let Some(DeviceState { spec, .. }) = table.connected.remove(path).and_then(|device| device.state) {
            say!("device disconnected: {} ({})", spec.name, spec.id);
            self.publish(&table);
        }
        drop(table);
        lock(&self.attempts).remove(path);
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
        let (node_path, name, notifier) = (path.to_owned(), spec.name.clone(), self.notifier.clone());
        let autocentre = (self.force.autocentre / peak_torque.abs()).min(1.0);
        let run = move || match Node::open(&node_path).and_then(|node| node.into_motor(autocentre)) {
            Ok(motor) => MotorLoop { motor, peak_torque, force, demand, readings }
                .run(|runaway| notifier(format!("{name}: {runaway}"), true)),
            Err(cause) => notifier(format!("no force feedback on {name}: {cause}"), true),
        };
        // Check under the lock, so that no motor thread starts after `Wheels::drop` has joined the others.
        let mut motors = lock(&self.motors);
        if !self.demand.has_ended.load(Relaxed) {
            // The node's earlier motor thread restores the centring spring as it ends, so it must end first.
            motors.remove(path).into_iter().for_each(|earlier| _ = earlier.join());
            motors.insert(path.into(), std::thread::spawn(run));
        }
    }

    /// Sends the combined input of all calibrated devices.
    fn publish(&self, table: &DeviceTable) {
        let states = table.connected.values().filter_map(|device| device.state.as_ref());
        let combined = states.fold(DeviceInput::default(), |all, state| {
            let mut input = state.input();
            let stick = if state.spec.pad { std::mem::take(&mut input.steering) } else { 0.0 };
            DeviceInput {
                input: all.input.combined_with(input),
                stick: all.stick + stick,
                rotation: all.rotation.or(state.spec.rotation),
            }
        });
        self.messages.send(Message::Calibrated(combined)).ok();
    }
}

impl DeviceTable {
    /// Passes a node's events to the calibration that is watching it, and returns whether there is one. A hat switch
    /// is left out, since it works the menu.
    fn divert(&self, path: &Path, events: &[Event]) -> bool {
        let Some(sender) = &self.watcher else { return false };
        let Some(index) = self.watched.iter().position(|watched| watched == path) else { return false };
        let is_hat = |event: &&Event| matches!(event, Event::Axis(code, _) if HAT_AXES.iter().any(|hat| hat.0 == *code));
        let mut diverted = events.iter().filter(|event| !is_hat(event)).peekable();
        diverted.peek().is_some() && diverted.all(|&event| sender.send((index, event)).is_ok())
    }
}
