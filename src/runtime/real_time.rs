//! The fixed-rate real-time loop. It never changes the step size to catch up. It does no I/O and takes no
//! lock, except to read a replay that it plays.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use crossbeam_channel::Receiver;

use super::pacer::Pacer;
use super::tick::TickHandler;
use super::{Devices, Session, VehicleEdit};
use crate::replay::RewindBuffer;
use crate::sim::Error;

/// Runs in real time until the session is over, the driver quits or `stop` is set.
pub fn drive(
    session: &mut Session,
    devices: &mut Devices,
    edits: &Receiver<VehicleEdit>,
    stop: &AtomicBool,
) -> Result<(), Error> {
    session.rewind_buffer = Some(RewindBuffer::new(&session.simulation));
    session.recorder.iter_mut().for_each(|recorder| recorder.may_wait = devices.is_lockstep);
    session.begin();
    let start = Instant::now();
    let mut pacer = Pacer::new(session.simulation.rate_hz(), start);
    let mut handler = TickHandler::new(devices, session, start);
    let mut outcome = Ok(());
    let is_stopped =
        |handler: &TickHandler| handler.has_quit || handler.devices.is_stopped() || stop.load(Relaxed);
    while outcome.is_ok() && !session.is_over() && !is_stopped(&handler) {
        let now = Instant::now();
        edits.try_recv().into_iter().for_each(|edit| session.edit(edit));
        session.recorder.iter_mut().for_each(|recorder| recorder.flush_if_due(now, &session.simulation));
        if handler.devices.is_lockstep {
            outcome = handler.tick_lockstep(session);
            continue;
        }
        session.wake_delays.record(now.saturating_duration_since(pacer.deadline()));
        (handler.status.overruns, handler.due) = (pacer.overruns, Some(pacer.deadline()));
        outcome = handler.tick(session, now);
        pacer.set_rate(session.simulation.rate_hz() * handler.status.time_scale());
        std::thread::sleep(pacer.finish_tick(Instant::now()));
    }
    handler.devices.release_motors();
    (session.wall_time, session.overruns) = (start.elapsed(), pacer.overruns);
    outcome
}
