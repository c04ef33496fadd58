//! A serial steering rig. One thread reads it and reopens it when it is lost; another writes to
//! it, so that a rig which never reads delays nothing.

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

/// What to tell a user who may not open a serial port.
pub const PORT_ACCESS: &str = "join the group that owns it, which is usually `dialout` or `uucp`";
/// How long the last replies may take to go out.
const PARTING_TIME: Duration = Duration::from_millis(100);
const DRAIN_POLL: Duration = Duration::from_micros(250);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Debug, Default, serde::Serialize)]
pub struct Counts {
    pub messages: AtomicU64,
    pub bad_lines: AtomicU64,
    pub reconnects: AtomicU64,
    /// Replies that a newer one replaced before they could go out.
    pub unsent_replies: AtomicU64,
    /// The number of the last reply that has.
    #[serde(skip)]
    last_sent: AtomicU64,
}

/// The physics thread's end of the link.
pub struct Rig {
    replies: triple_buffer::Input<Reply>,
    last: Reply,
    writer: Thread,
    pub force: ForceFeedback,
    /// The zero of the times that `force` is given.
    pub epoch: Instant,
    pub counts: Arc<Counts>,
}

#[derive(Clone, Copy, Default)]
struct Reply {
    /// Counted from 1.
    number: u64,
    feedback: Feedback,
    /// The writer announces this, since the physics thread may not print.
    cut_off: Option<Runaway>,
}

impl Rig {
    /// The port must be there at the start. Later it may come and go.
    pub fn open(
        path: &str,
        profile: &Profile,
        is_lockstep: bool,
        messages: Sender<Message>,
        tell: Notifier,
    ) -> serialport::Result<Self> {
        let (spec, epoch) = (&profile.rig, Instant::now());
        let port = port::open(path, spec.baud)?;
        let (ports, new_ports) = crossbeam_channel::unbounded();
        let (replies, latest) = triple_buffer::triple_buffer(&Reply::default());
        let counts = Arc::new(Counts::default());
        let (framing, written) = (spec.framing, counts.clone());
        let writer =
            std::thread::spawn(move || write(&new_ports, latest, framing, &written, &tell)).thread().clone();
        let reader = Reader {
            path: path.into(),
            baud: spec.baud,
            silence: Duration::from_secs_f64(spec.silence),
            is_lockstep,
            decoder: Decoder::new(spec.clone()),
            heard: epoch,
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

    /// Never waits. A reply that has not gone out yet is replaced. A rig that has never spoken gets none.
    pub fn reply(&mut self, feedback: Feedback) {
        if self.counts.messages.load(Relaxed) > 0 {
            self.last = Reply { number: self.last.number + 1, feedback, cut_off: self.force.cut_off() };
            self.replies.write(self.last);
            self.writer.unpark();
        }
    }

    fn flush(&self) {
        let start = Instant::now();
        while self.counts.last_sent.load(Relaxed) < self.last.number && start.elapsed() < PARTING_TIME {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// However the drive ends, the rig's last word from us is a torque of zero.
impl Drop for Rig {
    fn drop(&mut self) {
        self.flush();
        self.reply(Feedback { torque: 0.0, ..self.last.feedback });
        self.flush();
        self.counts.unsent_replies.fetch_add(self.last.number - self.counts.last_sent.load(Relaxed), Relaxed);
    }
}

struct Reader {
    path: String,
    baud: u32,
    silence: Duration,
    /// Every message goes on, and time means nothing.
    is_lockstep: bool,
    decoder: Decoder,
    heard: Instant,
    messages: Sender<Message>,
    /// Gives the writer a copy of the port, or with `None` takes it away.
    ports: Sender<Option<Port>>,
    counts: Arc<Counts>,
}

impl Reader {
    fn run(mut self, mut port: Port) {
        while let Some(cause) = self.read_until_lost(port) {
            say!("warning: lost the rig on {}: {cause}; waiting for it", self.path);
            self.decoder.restart();
            // The port is exclusive, so the writer must let go of its copy too.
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

    /// `None` once the simulation has ended.
    fn read_until_lost(&mut self, mut port: Port) -> Option<std::io::Error> {
        let (mut buffer, mut has_spoken) = ([0; 4096], false);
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
            // A throttle that the watchdog has released stays so until the rig names it again.
            if !self.is_lockstep && received - self.heard >= self.silence {
                self.decoder.state.input.throttle = 0.0;
            }
            let mut has_news = false;
            for &byte in &buffer[..count] {
                let is_whole = self.decoder.take(byte);
                has_news |= is_whole;
                // Opening the port resets an Uno into its bootloader, which would take our text for commands
                // and may erase its flash. A good message shows that the rig's own program is running.
                if is_whole && !std::mem::replace(&mut has_spoken, true) {
                    self.ports.send(port.try_clone().ok()).ok()?;
                }
                if is_whole && self.is_lockstep {
                    self.pass_on(received)?;
                }
            }
            self.counts.bad_lines.store(self.decoder.rejected, Relaxed);
            // Only the newest state of a burst goes on, so old input never queues up.
            if has_news && !self.is_lockstep {
                self.pass_on(received)?;
            }
        }
    }

    fn pass_on(&mut self, received: Instant) -> Option<()> {
        let RigState { input, wheel, seq } = self.decoder.state;
        self.heard = received;
        self.counts.messages.store(self.decoder.accepted, Relaxed);
        self.messages.send(Message::Rig { input, wheel, seq, received }).ok()
    }
}

fn write(
    ports: &Receiver<Option<Port>>,
    mut latest: triple_buffer::Output<Reply>,
    framing: Framing,
    counts: &Counts,
    tell: &Notifier,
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
        // A line that has begun is finished first, so the rig never sees two run together. On a
        // slow line, waiting for the queue to drain keeps replies fresh.
        let is_clear = port.as_ref().is_some_and(|port| port.bytes_to_write().unwrap_or(0) == 0);
        if unsent.is_empty() && is_clear && latest.update() {
            unsent = latest.output_buffer().feedback.encode(framing);
        }
        match port.as_mut().filter(|_| !unsent.is_empty()).map(|port| port.write(&unsent)) {
            Some(Ok(count)) if count == unsent.len() => {
                let number = latest.output_buffer().number;
                counts.unsent_replies.fetch_add(number - counts.last_sent.swap(number, Relaxed) - 1, Relaxed);
                unsent.clear();
                // Only now that the zero torque is on its way, since printing may block.
                let cut_off = latest.output_buffer().cut_off;
                if let (None, Some(runaway)) = (std::mem::replace(&mut announced, cut_off), cut_off) {
                    tell(format!("the rig's {runaway}"), true);
                }
            }
            Some(Ok(count)) if count > 0 => drop(unsent.drain(..count)),
            // Nothing wakes this thread when the line's queue drains.
            _ if port.is_some() && !is_clear => std::thread::park_timeout(DRAIN_POLL),
            _ => std::thread::park_timeout(port::TIMEOUT),
        }
    }
}
