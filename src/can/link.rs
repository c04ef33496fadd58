//! The physics thread's end of a bus, and the two threads that read and write it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;

use super::bus::{Address, Bus, is_transient};
use super::frame::Frame;
use super::plan::Plan;
use super::receiver::{Inputs, Receiver};
use super::slcan::Arrival;
use super::stats::BusStats;
use super::transmitter::Transmitter;
use crate::console::say;
use crate::files::InputError;
use crate::input::Mixer;
use crate::sim::Simulation;
use crate::vehicle::demands::Demand;

/// How often a lost bus is tried again, and how long the writer sleeps with nothing to do.
const RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// The baud rate of a serial port whose user gives none. USB adapters ignore it.
const DEFAULT_BAUD: u32 = 115_200;
/// The queue to the writer holds this many frames for each message.
const QUEUED_CYCLES: usize = 4;

/// A frame, and the time after which it is late.
type Queued = (Frame, Instant);

pub struct CanLink {
    transmitter: Transmitter,
    queue: Sender<Queued>,
    inputs: triple_buffer::Output<Inputs>,
    /// The name of each demand, and whether this link holds it in the simulation.
    demands: Vec<(String, bool)>,
    is_silent: bool,
    pub stats: Arc<BusStats>,
    is_closed: Arc<AtomicBool>,
    writer: Option<JoinHandle<()>>,
}

/// The reader thread's state.
struct Reader {
    address: Address,
    receiver: Receiver,
    inputs: triple_buffer::Input<Inputs>,
    /// Sends the writer a handle to the bus, or `None` to make it drop its own.
    buses: Sender<Option<Bus>>,
    stats: Arc<BusStats>,
    is_closed: Arc<AtomicBool>,
}

impl Reader {
    fn read_until_lost(&mut self, mut bus: Bus) -> std::io::Result<()> {
        self.buses.send(Some(bus.try_clone()?)).ok();
        while !self.is_closed.load(Relaxed) {
            let mut has_changed = false;
            let outcome = bus.read(|arrival| match arrival {
                Arrival::Frame(frame) => {
                    has_changed |= self.receiver.accept(&frame, Instant::now(), &self.stats)
                }
                Arrival::Damage => self.stats.bad_frames.add(1),
                Arrival::Refusal => self.stats.refusals.add(1),
            });
            if has_changed {
                self.inputs.write(self.receiver.inputs.clone());
            }
            outcome.or_else(|error| if is_transient(&error) { Ok(()) } else { Err(error) })?;
        }
        Ok(())
    }

    fn run(mut self, mut bus: Bus) -> Option<()> {
        while let Err(cause) = self.read_until_lost(bus) {
            say!("warning: lost the CAN bus on {}: {cause}; waiting for it", self.address.name);
            self.receiver.inputs.deadline.iter_mut().for_each(|deadline| *deadline = Instant::now());
            self.inputs.write(self.receiver.inputs.clone());
            // A port is opened exclusively, so the writer must drop its handle before it can be reopened.
            self.buses.send(None).ok()?;
            let attempts = std::iter::repeat_with(|| std::thread::sleep(RETRY_INTERVAL))
                .take_while(|()| !self.is_closed.load(Relaxed));
            bus = attempts.filter_map(|()| self.address.open().ok()).next()?;
            self.stats.reconnects.add(1);
            say!("the CAN bus on {} is back", self.address.name);
        }
        None
    }
}

/// The writer thread's loop. The physics thread wakes it.
fn write_frames(
    queue: &crossbeam_channel::Receiver<Queued>,
    buses: &crossbeam_channel::Receiver<Option<Bus>>,
    stats: &BusStats,
    is_closed: &AtomicBool,
) {
    let (mut bus, mut unsent) = (buses.recv().ok().flatten(), Vec::new());
    let (mut frames, mut deadlines) = (Vec::new(), Vec::new());
    loop {
        let is_last = is_closed.load(Relaxed);
        buses.try_iter().for_each(|new| (bus, unsent) = (new, Vec::new()));
        for (frame, deadline) in queue.try_iter().take(queue.len()) {
            frames.push(frame);
            deadlines.push(deadline);
        }
        let written =
            bus.as_mut().filter(|_| !frames.is_empty()).map_or(0, |bus| bus.write(&frames, &mut unsent));
        let now = Instant::now();
        stats.sent.add(written as u64);
        stats.unsent.add((frames.len() - written) as u64);
        stats
            .late_cycles
            .add(deadlines.drain(..).take(written).filter(|&deadline| now > deadline).count() as u64);
        frames.clear();
        if is_last {
            return bus.into_iter().for_each(|bus| bus.close(&unsent));
        }
        std::thread::park_timeout(RETRY_INTERVAL);
    }
}

impl CanLink {
    /// Opens the bus called `name`, and starts its threads. `baud` is that of a serial line which limits the traffic, and
    /// `silence` is the watchdog's timeout, s. A bus that is lost later is reopened.
    pub fn open(name: &str, plan: Plan, baud: Option<u32>, silence: f64) -> Result<Self, InputError> {
        let address =
            Address { name: name.into(), bitrate: plan.bitrate, baud: baud.unwrap_or(DEFAULT_BAUD) };
        if let Some(baud) = baud.filter(|&baud| address.is_serial() && plan.serial_baud() > baud.into()) {
            let cause = format!(
                "the messages need a serial line of {:.0} baud; map fewer of them, or lengthen their cycles",
                plan.serial_baud()
            );
            return Err(InputError::at(cause, format!("--can-baud {baud}")));
        }
        let bus = address
            .open()
            .map_err(|cause| InputError::new(format!("cannot open the CAN bus on {name}: {cause}")))?;
        say!("CAN on {name}: {plan}");
        let (receiver, stats, is_closed) = (
            Receiver::new(plan.received, Duration::from_secs_f64(silence)),
            Arc::<BusStats>::default(),
            Arc::<AtomicBool>::default(),
        );
        let (demands, (published, inputs)) = (
            receiver.demands.iter().map(|name| (name.clone(), false)).collect(),
            triple_buffer::triple_buffer(&receiver.inputs),
        );
        let ((queue, queued), (buses, new_buses)) = (
            crossbeam_channel::bounded(QUEUED_CYCLES * (plan.sent.len() + 64)),
            crossbeam_channel::unbounded(),
        );
        let reader = Reader {
            address,
            receiver,
            inputs: published,
            buses,
            stats: stats.clone(),
            is_closed: is_closed.clone(),
        };
        std::thread::spawn(move || reader.run(bus));
        let shared = (stats.clone(), is_closed.clone());
        let writer =
            Some(std::thread::spawn(move || write_frames(&queued, &new_buses, &shared.0, &shared.1)));
        Ok(Self {
            transmitter: Transmitter::new(plan.sent),
            queue,
            inputs,
            demands,
            is_silent: false,
            stats,
            is_closed,
            writer,
        })
    }

    /// Gives the mixer the controls from the bus, and `simulation` its other inputs. A replay that plays takes none.
    pub fn apply(&mut self, mixer: &mut Mixer, simulation: Option<&mut Simulation>, now: Instant) {
        let has_news = self.inputs.update();
        let Inputs { controls, demands, deadline: Some(deadline) } = self.inputs.output_buffer() else {
            return;
        };
        let was_silent = std::mem::replace(&mut self.is_silent, now >= *deadline);
        if self.is_silent && !was_silent {
            self.stats.timeouts.add(1);
        }
        if has_news {
            mixer.receive_from_bus(controls, *deadline);
        }
        let Some(simulation) = simulation.filter(|_| has_news || self.is_silent != was_silent) else {
            return;
        };
        for ((name, is_held), value) in self.demands.iter_mut().zip(demands) {
            // A silent controller must not hold the brakes off or a speed up, but the steering must not snap back.
            let value = value.filter(|_| !self.is_silent || Demand::steers(name));
            match (simulation.find_signal(name), value, std::mem::replace(is_held, value.is_some())) {
                (Some(id), Some(value), _) => simulation.hold(id, value).ok(),
                (Some(id), None, true) => simulation.release(id).ok(),
                _ => None,
            };
        }
    }

    /// Queues the frames that are due after a tick of `dt` seconds, which should have started at `due`.
    pub fn publish(&mut self, simulation: &Simulation, dt: f64, due: Instant) {
        let mut has_queued = false;
        self.transmitter.advance(dt, simulation, &self.stats, |frame, cycle| {
            has_queued = true;
            if self.queue.try_send((frame, due + Duration::from_secs_f64(cycle / 2.0))).is_err() {
                self.stats.unsent.add(1);
            }
        });
        self.writer.iter().filter(|_| has_queued).for_each(|writer| writer.thread().unpark());
    }
}

/// The last frames are written, and an adapter is taken off the bus.
impl Drop for CanLink {
    fn drop(&mut self) {
        self.is_closed.store(true, Relaxed);
        if let Some(writer) = self.writer.take() {
            writer.thread().unpark();
            writer.join().ok();
        }
    }
}
