//! A serial steering rig. One thread reads it and reopens it when it is lost; another writes to
//! it, so that a rig which never reads delays nothing.

mod binary;
mod protocol;
mod spec;
mod text;

use std::io::{ErrorKind, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::Thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use serialport::SerialPort;

pub use self::protocol::Feedback;
use self::protocol::{Decoder, RigState};
use self::spec::Framing;
pub use self::spec::RigSpec;
use super::Message;

/// How long the last replies may take to go out.
const PARTING_TIME: Duration = Duration::from_millis(100);
const PORT_TIMEOUT: Duration = Duration::from_millis(50);
const DRAIN_POLL: Duration = Duration::from_micros(250);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

type Port = Box<dyn SerialPort>;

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
    /// Replies are numbered from 1.
    feedback: triple_buffer::Input<(u64, Feedback)>,
    last: (u64, Feedback),
    writer: Thread,
    pub counts: Arc<Counts>,
}

impl Rig {
    /// The port must be there at the start. Later it may come and go.
    pub fn open(
        path: &str,
        spec: &RigSpec,
        is_lockstep: bool,
        messages: Sender<Message>,
    ) -> serialport::Result<Self> {
        let builder = serialport::new(path, spec.baud).timeout(PORT_TIMEOUT);
        let port = builder.clone().open()?;
        let (ports, new_ports) = crossbeam_channel::unbounded();
        let (feedback, latest) = triple_buffer::triple_buffer(&Default::default());
        let counts = Arc::new(Counts::default());
        let (framing, written) = (spec.framing, counts.clone());
        let writer =
            std::thread::spawn(move || write(&new_ports, latest, framing, &written)).thread().clone();
        let reader = Reader {
            path: path.into(),
            silence: Duration::from_secs_f64(spec.silence),
            is_lockstep,
            decoder: Decoder::new(spec.clone()),
            heard: Instant::now(),
            messages,
            counts: counts.clone(),
        };
        std::thread::spawn(move || reader.run(port, &builder, &ports));
        Ok(Self { feedback, last: Default::default(), writer, counts })
    }

    /// Never waits. A reply that has not gone out yet is replaced.
    pub fn reply(&mut self, feedback: Feedback) {
        self.last = (self.last.0 + 1, feedback);
        self.feedback.write(self.last);
        self.writer.unpark();
    }

    fn flush(&self) {
        let start = Instant::now();
        while self.counts.last_sent.load(Relaxed) < self.last.0 && start.elapsed() < PARTING_TIME {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// However the drive ends, the rig's last word from us is a torque of zero.
impl Drop for Rig {
    fn drop(&mut self) {
        self.flush();
        self.reply(Feedback { torque: 0.0, ..self.last.1 });
        self.flush();
        self.counts.unsent_replies.fetch_add(self.last.0 - self.counts.last_sent.load(Relaxed), Relaxed);
    }
}

struct Reader {
    path: String,
    silence: Duration,
    /// Every message goes on, and time means nothing.
    is_lockstep: bool,
    decoder: Decoder,
    heard: Instant,
    messages: Sender<Message>,
    counts: Arc<Counts>,
}

impl Reader {
    fn run(mut self, mut port: Port, builder: &serialport::SerialPortBuilder, writer: &Sender<Option<Port>>) {
        while writer.send(port.try_clone().ok()).is_ok() {
            let Some(cause) = self.read_until_lost(port) else { return };
            eprintln!("warning: lost the rig on {}: {cause}; waiting for it", self.path);
            self.decoder.restart();
            // The port is exclusive, so the writer must let go of its copy too.
            if writer.send(None).is_err() {
                return;
            }
            port = loop {
                std::thread::sleep(RETRY_INTERVAL);
                if let Ok(port) = builder.clone().open() {
                    break port;
                }
            };
            self.counts.reconnects.fetch_add(1, Relaxed);
            eprintln!("the rig on {} is back", self.path);
        }
    }

    /// `None` once the simulation has ended.
    fn read_until_lost(&mut self, mut port: Port) -> Option<std::io::Error> {
        let mut buffer = [0; 4096];
        loop {
            let count = match port.read(&mut buffer) {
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
        let RigState { input, seq } = self.decoder.state;
        self.heard = received;
        self.counts.messages.store(self.decoder.accepted, Relaxed);
        self.messages.send(Message::Rig { input, seq, received }).ok()
    }
}

fn write(
    ports: &Receiver<Option<Port>>,
    mut latest: triple_buffer::Output<(u64, Feedback)>,
    framing: Framing,
    counts: &Counts,
) {
    let (mut port, mut unsent) = (None, Vec::new());
    loop {
        match ports.try_recv() {
            Ok(new) => (port, unsent) = (new, Vec::new()),
            Err(error) if error.is_disconnected() => return,
            Err(_) => {}
        }
        // A line that has begun is finished first, so the rig never sees two run together. On a
        // slow line, waiting for the queue to drain keeps replies fresh.
        let is_clear = port.as_ref().is_some_and(|port| port.bytes_to_write().unwrap_or(0) == 0);
        if unsent.is_empty() && is_clear && latest.update() {
            unsent = latest.output_buffer().1.encode(framing);
        }
        match port.as_mut().filter(|_| !unsent.is_empty()).map(|port| port.write(&unsent)) {
            Some(Ok(count)) if count == unsent.len() => {
                let number = latest.output_buffer().0;
                counts.unsent_replies.fetch_add(number - counts.last_sent.swap(number, Relaxed) - 1, Relaxed);
                unsent.clear();
            }
            Some(Ok(count)) if count > 0 => drop(unsent.drain(..count)),
            // Nothing wakes this thread when the line's queue drains.
            _ if port.is_some() && !is_clear => std::thread::park_timeout(DRAIN_POLL),
            _ => std::thread::park_timeout(PORT_TIMEOUT),
        }
    }
}
