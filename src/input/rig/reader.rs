//! The thread that reads a rig's messages and forwards them to the physics thread. It reopens a port that is lost.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;

use super::link::Link;
use super::message::{Command, RigState};
use super::protocol::Decoder;
use super::stats::LinkStats;
use crate::console::say;
use crate::input::Message;

/// How often the reader tries to reopen a lost port.
const RETRY_INTERVAL: Duration = Duration::from_millis(100);
/// Room for the largest UDP datagram, and a terminator.
const BUFFER_BYTES: usize = 1 << 16;

pub struct Reader {
    pub path: String,
    pub baud: u32,
    /// The watchdog timeout.
    pub silence: Duration,
    /// In lockstep every message is forwarded, and there is no watchdog.
    pub is_lockstep: bool,
    pub decoder: Decoder,
    /// When the last message was forwarded.
    pub last_received: Instant,
    pub messages: Sender<Message>,
    /// Sends the writer a clone of the link, or `None` to make it drop its clone.
    pub links: Sender<Option<Link>>,
    pub counts: Arc<LinkStats>,
    /// Set when the rig is disconnected on purpose, to end this thread and free the port.
    pub is_closed: Arc<AtomicBool>,
}

impl Reader {
    pub fn run(mut self, mut link: Link) {
        while let Some(cause) = self.read_until_lost(link) {
            say!("warning: lost the rig on {}: {cause}; waiting for it", self.path);
            // The port is opened exclusively, so the writer must drop its clone before it can be reopened.
            if self.links.send(None).is_err() {
                return;
            }
            link = loop {
                std::thread::sleep(RETRY_INTERVAL);
                if self.is_closed.load(Relaxed) {
                    return;
                }
                if let Ok(link) = Link::open(&self.path, self.baud) {
                    break link;
                }
            };
            self.counts.reconnects.fetch_add(1, Relaxed);
            say!("the rig on {} is back", self.path);
        }
    }

    /// Decodes and forwards messages until the link fails, and returns the error. Returns `None` once the
    /// simulation has ended.
    fn read_until_lost(&mut self, mut link: Link) -> Option<std::io::Error> {
        // Where the writer's replies go, once it has a clone of the link.
        let (mut buffer, mut reply_address) = (vec![0; BUFFER_BYTES], None);
        if matches!(link, Link::Serial(_)) {
            self.decoder.restart();
        }
        loop {
            let count = match link.read(&mut buffer, self.decoder.terminator()) {
                _ if self.is_closed.load(Relaxed) => return None,
                Ok(0) => return Some(ErrorKind::UnexpectedEof.into()),
                Ok(count) => count,
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::TimedOut | ErrorKind::WouldBlock | ErrorKind::Interrupted
                    ) =>
                {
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
                if !self.decoder.push_byte(byte) {
                    continue;
                }
                has_new_state = true;
                // Opening the port resets an Arduino Uno into its bootloader, which would take replies for
                // commands and might erase its flash. So the writer gets the link only after a valid message
                // has shown that the rig's own program is running.
                if reply_address.replace(link.peer()) != Some(link.peer()) {
                    self.links.send(link.try_clone(self.is_lockstep)).ok()?;
                }
                if self.is_lockstep {
                    self.forward(received)?;
                }
            }
            self.update_counts();
            // Forward only the newest state of a burst, so that stale input never queues up.
            if has_new_state && !self.is_lockstep {
                self.forward(received)?;
            }
        }
    }

    fn update_counts(&self) {
        self.counts.bad_lines.store(self.decoder.rejected, Relaxed);
        self.counts.update_keys(&self.decoder.faults).iter().for_each(|warning| say!("warning: {warning}"));
    }

    /// Sends the decoder's state to the physics thread. Returns `None` if that thread has ended.
    fn forward(&mut self, received: Instant) -> Option<()> {
        let (RigState { input, wheel, seq }, lockstep) = (self.decoder.state, self.decoder.lockstep);
        self.last_received = received;
        // The step that this message asks for may end the drive, so the counts must be complete first.
        self.counts.messages.store(self.decoder.accepted, Relaxed);
        self.update_counts();
        let commands = [
            lockstep.resets.then_some(Command::Reset),
            lockstep.restore.map(Command::Restore),
            lockstep.save.map(Command::Save),
        ];
        let writes = self.decoder.writes.drain(..).map(|(input, value)| Message::RigWrite { input, value });
        let last = Message::Rig { input, wheel, seq, steps: lockstep.step_count(), received };
        let mut all = commands.into_iter().flatten().map(Message::RigCommand).chain(writes).chain([last]);
        all.try_for_each(|message| self.messages.send(message).ok())
    }
}
