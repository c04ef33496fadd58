//! The fixed-rate loop. It never changes the step to catch up, and but for a replay that it
//! plays, does no I/O and takes no lock.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender};

use super::driver::Driver;
use super::pacer::Pacer;
use super::{Broadcast, Edit, FrameWriter, Session};
use crate::input::rig::Rig;
use crate::input::wheel::Wheels;
use crate::input::{LoadFilter, Message, Mixer, Rumble, Way};
use crate::replay::History;
use crate::sim::Error;

/// The physics thread's ends of its channels.
pub struct Devices {
    pub messages: Receiver<Message>,
    pub mixer: Mixer,
    pub rig: Option<Rig>,
    pub wheels: Wheels,
    pub rumble: Rumble,
    pub broadcast: Option<Broadcast>,
    pub load_filter: LoadFilter,
    /// One step for each of the rig's messages, in place of the clock.
    pub is_lockstep: bool,
    pub frames: Option<FrameWriter>,
    /// To the window's menu.
    pub ways: Option<Sender<Way>>,
}

impl Devices {
    /// Drops every motor's torque at once. It fades in again afterwards.
    pub(super) fn release_motors(&mut self) {
        self.wheels.demand.release();
        self.rig.iter_mut().for_each(|rig| rig.force.release());
    }

    /// Switches force feedback back on after a cut-off.
    pub(super) fn rearm_motors(&mut self) {
        self.wheels.demand.rearm();
        self.rig.iter_mut().for_each(|rig| rig.force.rearm());
    }
}

/// Runs in real time until the session is over, the driver quits or `stop` is set.
pub fn drive(
    session: &mut Session,
    devices: &mut Devices,
    edits: &Receiver<Edit>,
    stop: &AtomicBool,
) -> Result<(), Error> {
    session.history = Some(History::new(&session.simulation));
    session.begin();
    let start = Instant::now();
    let mut pacer = Pacer::new(session.simulation.rate_hz(), start);
    let mut driver = Driver::new(devices, session, start);
    let mut outcome = Ok(());
    while outcome.is_ok() && !session.is_over() && !driver.has_quit && !stop.load(Relaxed) {
        let now = Instant::now();
        edits.try_recv().into_iter().for_each(|edit| session.edit(edit));
        session.recorder.iter_mut().for_each(|recorder| recorder.keep_time(now, &session.simulation));
        if driver.devices.is_lockstep {
            outcome = driver.await_message(session);
            continue;
        }
        session.wake_delays.record(now.saturating_duration_since(pacer.deadline()));
        driver.status.overruns = pacer.overruns;
        outcome = driver.tick(session, now);
        pacer.set_rate(session.simulation.rate_hz() * driver.status.pace());
        std::thread::sleep(pacer.finish_tick(Instant::now()));
    }
    driver.devices.release_motors();
    (session.wall_time, session.overruns) = (start.elapsed(), pacer.overruns);
    outcome
}
