//! Writes the replies to a rig.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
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

/// The writer's state. Its own thread uses it, and in lockstep the physics thread too, which saves waking that one.
pub struct Writer {
    links: Receiver<Option<Link>>,
    link: Option<Link>,
    latest: triple_buffer::Output<Reply>,
    /// What remains of a reply that is partly written.
    unsent: Vec<u8>,
    spec: RigSpec,
    counts: Arc<LinkStats>,
    /// The cut-off of the last reply that was written.
    cut_off: Option<Runaway>,
}

/// What a call of `Writer::pump` came to.
#[derive(PartialEq)]
pub enum Progress {
    /// It wrote a reply, or the rest of one.
    Complete,
    /// It should be called again after this time at the latest.
    Wait(Duration),
    /// The reader has ended.
    Closed,
}

impl Writer {
    pub fn new(
        links: Receiver<Option<Link>>,
        latest: triple_buffer::Output<Reply>,
        spec: RigSpec,
        counts: Arc<LinkStats>,
    ) -> Self {
        Self { links, link: None, latest, unsent: Vec::new(), spec, counts, cut_off: None }
    }

    /// Writes the latest reply, if there is a new one and the link is idle.
    pub fn pump(&mut self) -> Progress {
        loop {
            match self.links.try_recv() {
                Ok(link) => (self.link, self.unsent) = (link, Vec::new()),
                Err(error) if error.is_disconnected() => return Progress::Closed,
                Err(_) => break,
            }
        }
        let Some(link) = &mut self.link else { return Progress::Wait(TIMEOUT) };
        // Finish a partly written reply first, so that two are never interleaved. On a slow line, waiting for
        // the output queue to drain keeps replies from going stale in it.
        let is_idle = link.is_idle();
        if self.unsent.is_empty() && is_idle && self.latest.update() {
            self.unsent = self.latest.output_buffer().feedback.encode(&self.spec);
        }
        match (!self.unsent.is_empty()).then(|| link.write(&self.unsent)) {
            Some(Ok(count)) if count == self.unsent.len() => {
                let (&Reply { number, cut_off, .. }, counts) = (self.latest.output_buffer(), &self.counts);
                counts.unsent_replies.fetch_add(number - counts.last_sent.swap(number, Relaxed) - 1, Relaxed);
                self.unsent.clear();
                self.cut_off = cut_off;
                Progress::Complete
            }
            Some(Ok(count)) if count > 0 => {
                self.unsent.drain(..count);
                Progress::Wait(Duration::ZERO)
            }
            // Nothing wakes the writer's thread when the output queue drains, so it must poll.
            _ => Progress::Wait(if is_idle { TIMEOUT } else { DRAIN_POLL_INTERVAL }),
        }
    }
}

/// The writer thread's loop, which runs until the reader ends.
pub fn write_replies(writer: &Mutex<Writer>, notifier: &Notifier) {
    let mut announced = None;
    loop {
        let (progress, cut_off) = {
            let mut writer = writer.lock().expect("writing a reply does not panic");
            (writer.pump(), writer.cut_off)
        };
        // Report a cut-off only after its zero torque has been written, since printing may block.
        if let (None, Some(runaway)) = (std::mem::replace(&mut announced, cut_off), cut_off) {
            notifier(format!("the rig's {runaway}"), true);
        }
        match progress {
            Progress::Complete => {}
            Progress::Wait(time) => std::thread::park_timeout(time),
            Progress::Closed => return,
        }
    }
}
