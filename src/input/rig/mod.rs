//! The link to a serial steering rig. One thread reads the port, and reopens it when it is lost. Another
//! writes the replies, so that a rig which never reads them cannot block the input or the physics.

mod binary;
mod message;
mod port;
mod protocol;
mod spec;
mod text;

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::Thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

pub use self::message::Feedback;
use self::message::RigState;
use self::port::Port;
use self::protocol::Decoder;
use self::spec::Framing;
pub use self::spec::RigSpec;
use super::force::{ForceFeedback, HandWheel, Runaway};
use super::{Message, Profile};
use crate::console::{Notifier, say};

/// The advice for a user who lacks permission to open a serial port.
pub const PORT_ACCESS_HINT: &str = "join the group that owns it, which is usually `dialout` or `uucp`";
/// How long shutdown waits for each of the final replies to be written.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(100);
/// How often the writer checks whether the port's output queue has drained.
const DRAIN_POLL_INTERVAL: Duration = Duration::from_micros(250);
/// How often the reader tries to reopen a lost port.
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// Statistics of the link, which the drive's result reports.
#[derive(Debug, Default, serde::Serialize)]
pub struct LinkStats {
    /// Valid messages received.
    pub messages: AtomicU64,
    /// Messages dropped as damaged or too long.
    pub bad_lines: AtomicU64,
    pub reconnects: AtomicU64,
    /// Replies that were never written, usually because a newer one replaced them first.
    pub unsent_replies: AtomicU64,
    /// The `Reply::number` of the last reply that was written.
    #[serde(skip)]
    last_sent: AtomicU64,
}

/// The physics thread's end of the link.
pub struct Rig {
    replies: triple_buffer::Input<Reply>,
    /// The last reply that was handed to the writer.
    last: Reply,
    writer: Thread,
    pub force: ForceFeedback,
    /// The time origin of the readings that `force` is given.
    pub epoch: Instant,
    pub counts: Arc<LinkStats>,
}

/// A reply on its way from the physics thread to the writer.
#[derive(Clone, Copy, Default)]
struct Reply {
    /// The reply's serial number, counted from 1.
    number: u64,
    feedback: Feedback,
    /// The current force feedback cut-off. The writer reports it, since the physics thread must do no I/O.
    cut_off: Option<Runaway>,
}

impl Rig {
    /// Opens the port, and starts the reader and writer threads. It fails if the port cannot be opened now; a
    /// port that is lost later is reopened.
    pub fn open(
        path: &str,
        profile: &Profile,
        is_lockstep: bool,
        messages: Sender<Message>,
        notifier: Notifier,
    ) -> serialport::Result<Self> {
        let (spec, epoch) = (&profile.rig, Instant::now());
        let port = port::open(path, spec.baud)?;
        let (ports, new_ports) = crossbeam_channel::unbounded();
        let (replies, latest) = triple_buffer::triple_buffer(&Reply::default());
        let counts = Arc::new(LinkStats::default());
        let (framing, writer_counts) = (spec.framing, counts.clone());
        let writer =
            std::thread::spawn(move || write_replies(&new_ports, latest, framing, &writer_counts, &notifier))
                .thread()
                .clone();
        let reader = Reader {
            path: path.into(),
            baud: spec.baud,
            silence: Duration::from_secs_f64(spec.silence),
            is_lockstep,
            decoder: Decoder::new(spec.clone()),
            last_received: epoch,
            messages,
            ports,
            counts: counts.clone(),
        };
        std::thread::spawn(move || reader.run(port));
        let force = ForceFeedback::new(
            profile.force,
            HandWheel { rotation: spec.rotation, steers_one_to_one: false },
        );
        Ok(Self { replies, last: Reply::default(), writer, force, epoch, counts })
    }

    /// Hands a reply to the writer without blocking, replacing any that is still waiting. It does nothing
    /// until the rig has sent a valid message.
    pub fn reply(&mut self, feedback: Feedback) {
        if self.counts.messages.load(Relaxed) > 0 {
            self.last = Reply { number: self.last.number + 1, feedback, cut_off: self.force.cut_off() };
            self.replies.write(self.last);
            self.writer.unpark();
        }
    }

    /// Waits until the last reply has been written, for at most `FLUSH_TIMEOUT`.
    fn flush(&self) {
        let start = Instant::now();
        while self.counts.last_sent.load(Relaxed) < self.last.number && start.elapsed() < FLUSH_TIMEOUT {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// However the drive ends, the last reply to the rig commands zero torque.
impl Drop for Rig {
    fn drop(&mut self) {
        self.flush();
        self.reply(Feedback { torque: 0.0, ..self.last.feedback });
        self.flush();
        self.counts.unsent_replies.fetch_add(self.last.number - self.counts.last_sent.load(Relaxed), Relaxed);
    }
}

/// The state of the reader thread.
struct Reader {
    path: String,
    baud: u32,
    /// The watchdog timeout.
    silence: Duration,
    /// In lockstep every message is forwarded, and there is no watchdog.
    is_lockstep: bool,
    decoder: Decoder,
    /// When the last message was forwarded.
    last_received: Instant,
    messages: Sender<Message>,
    /// Sends the writer a clone of the port, or `None` to make it drop its clone.
    ports: Sender<Option<Port>>,
    counts: Arc<LinkStats>,
}

impl Reader {
    fn run(mut self, mut port: Port) {
        while let Some(cause) = self.read_until_lost(port) {
            say!("warning: lost the rig on {}: {cause}; waiting for it", self.path);
            self.decoder.restart();
            // The port is opened exclusively, so the writer must drop its clone before it can be reopened.
            if self.ports.send(None).is_err() {
                return;
            }
            port = loop {
                std::thread::sleep(RETRY_INTERVAL);
                if let Ok(port) = port::open(&self.path, self.baud) {
                    break port;
                }
            };
            self.counts.reconnects.fetch_add(1, Relaxed);
            say!("the rig on {} is back", self.path);
        }
    }

    /// Decodes and forwards messages until the port fails, and returns the error. Returns `None` once the
    /// simulation has ended.
    fn read_until_lost(&mut self, mut port: Port) -> Option<std::io::Error> {
        let (mut buffer, mut has_valid_message) = ([0; 4096], false);
        loop {
            let count = match port::read(&mut *port, &mut buffer) {
                Ok(0) => return Some(ErrorKind::UnexpectedEof.into()),
                Ok(count) => count,
                Err(error) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::Interrupted) => {
                    continue;
                }
                Err(error) => return Some(error),
            };
            let received = Instant::now();
            // After a watchdog timeout the throttle stays released until a message sets it again.
            if !self.is_lockstep && received - self.last_received >= self.silence {
                self.decoder.state.input.throttle = 0.0;
            }
            let mut has_new_state = false;
            for &byte in &buffer[..count] {
                let is_complete = self.decoder.push_byte(byte);
                has_new_state |= is_complete;
                // Opening the port resets an Arduino Uno into its bootloader, which would take replies for
                // commands and might erase its flash. So the writer gets the port only after a valid message
                // has shown that the rig's own program is running.
                if is_complete && !std::mem::replace(&mut has_valid_message, true) {
                    self.ports.send(port.try_clone().ok()).ok()?;
                }
                if is_complete && self.is_lockstep {
                    self.forward(received)?;
                }
            }
            self.counts.bad_lines.store(self.decoder.rejected, Relaxed);
            // Forward only the newest state of a burst, so that stale input never queues up.
            if has_new_state && !self.is_lockstep {
                self.forward(received)?;
            }
        }
    }

    /// Sends the decoder's state to the physics thread. Returns `None` if that thread has ended.
    fn forward(&mut self, received: Instant) -> Option<()> {
        let RigState { input, wheel, seq } = self.decoder.state;
        self.last_received = received;
        self.counts.messages.store(self.decoder.accepted, Relaxed);
        self.messages.send(Message::Rig { input, wheel, seq, received }).ok()
    }
}

/// The writer thread's loop: sends the latest reply whenever the port is idle, until the reader ends.
fn write_replies(
    ports: &Receiver<Option<Port>>,
    mut latest: triple_buffer::Output<Reply>,
    framing: Framing,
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
        let is_idle = port.as_ref().is_some_and(|port| port.bytes_to_write().unwrap_or(0) == 0);
        if unsent.is_empty() && is_idle && latest.update() {
            unsent = latest.output_buffer().feedback.encode(framing);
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
            _ => std::thread::park_timeout(port::TIMEOUT),
        }
    }
}
