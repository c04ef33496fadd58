//! The thread that writes the replies to a rig.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crossbeam_channel::Receiver;

use super::link::Link;
use super::message::Feedback;
use super::port::TIMEOUT;
use super::spec::RigSpec;
use super::stats::LinkStats;
use crate::console::Notifier;
use crate::input::force::Runaway;

/// How often the writer checks whether the port's output queue has drained.
const DRAIN_POLL_INTERVAL: Duration = Duration::from_micros(250);

/// A reply on its way from the physics thread to the writer.
#[derive(Clone, Default)]
pub struct Reply {
    /// The reply's serial number, counted from 1.
    pub number: u64,
    pub feedback: Feedback,
    /// The current force feedback cut-off. The writer reports it, since the physics thread must do no I/O.
    pub cut_off: Option<Runaway>,
}

/// The writer thread's loop: sends the latest reply whenever the port is idle, until the reader ends.
pub fn write_replies(
    ports: &Receiver<Option<Link>>,
    mut latest: triple_buffer::Output<Reply>,
    spec: &RigSpec,
    counts: &LinkStats,
    notifier: &Notifier,
) {
    let (mut port, mut unsent, mut announced) = (None, Vec::new(), None);
    loop {
        match ports.try_recv() {
            Ok(new) => {
                (port, unsent) = (new, Vec::new());
                continue;
            }
            Err(error) if error.is_disconnected() => return,
            Err(_) => {}
        }
        // Finish a partly written reply first, so that two are never interleaved. On a slow line, waiting for
        // the output queue to drain keeps replies from going stale in it.
        let is_idle = port.as_ref().is_some_and(Link::is_idle);
        if unsent.is_empty() && is_idle && latest.update() {
            unsent = latest.output_buffer().feedback.encode(spec);
        }
        match port.as_mut().filter(|_| !unsent.is_empty()).map(|port| port.write(&unsent)) {
            Some(Ok(count)) if count == unsent.len() => {
                let number = latest.output_buffer().number;
                counts.unsent_replies.fetch_add(number - counts.last_sent.swap(number, Relaxed) - 1, Relaxed);
                unsent.clear();
                // Report a cut-off only after its zero torque has been written, since printing may block.
                let cut_off = latest.output_buffer().cut_off;
                if let (None, Some(runaway)) = (std::mem::replace(&mut announced, cut_off), cut_off) {
                    notifier(format!("the rig's {runaway}"), true);
                }
            }
            Some(Ok(count)) if count > 0 => drop(unsent.drain(..count)),
            // Nothing wakes this thread when the output queue drains, so it must poll.
            _ if port.is_some() && !is_idle => std::thread::park_timeout(DRAIN_POLL_INTERVAL),
            _ => std::thread::park_timeout(TIMEOUT),
        }
    }
}
