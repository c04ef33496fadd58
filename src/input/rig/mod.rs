//! A serial steering rig. One thread reads it and reopens it when it is lost; another writes to
//! it, so that a rig which never reads delays nothing.

mod protocol;

use std::io::{ErrorKind, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::Thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use serialport::SerialPort;

use self::protocol::Decoder;
pub use self::protocol::Feedback;
use super::Message;
use super::profile::RigSpec;

const PORT_TIMEOUT: Duration = Duration::from_millis(50);
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

type Port = Box<dyn SerialPort>;

#[derive(Debug, Default, serde::Serialize)]
pub struct Counts {
    pub messages: AtomicU64,
    pub bad_lines: AtomicU64,
    pub reconnects: AtomicU64,
}

/// The physics thread's end of the link.
pub struct Rig {
    feedback: triple_buffer::Input<Feedback>,
    writer: Thread,
    pub counts: Arc<Counts>,
}

impl Rig {
    /// The port must be there at the start. Later it may come and go.
    pub fn open(path: &str, spec: &RigSpec, messages: Sender<Message>) -> serialport::Result<Self> {
        let builder = serialport::new(path, spec.baud).timeout(PORT_TIMEOUT);
        let port = builder.clone().open()?;
        let (ports, new_ports) = crossbeam_channel::unbounded();
        let (feedback, latest) = triple_buffer::triple_buffer(&Feedback::default());
        let writer = std::thread::spawn(move || write(&new_ports, latest)).thread().clone();
        let counts = Arc::new(Counts::default());
        let reader = Reader {
            path: path.into(),
            silence: Duration::from_secs_f64(spec.silence),
            decoder: Decoder::default(),
            heard: Instant::now(),
            messages,
            counts: counts.clone(),
        };
        std::thread::spawn(move || reader.run(port, &builder, &ports));
        Ok(Self { feedback, writer, counts })
    }

    /// Never waits. A reply that has not gone out yet is replaced.
    pub fn reply(&mut self, feedback: Feedback) {
        self.feedback.write(feedback);
        self.writer.unpark();
    }
}

struct Reader {
    path: String,
    silence: Duration,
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
            self.decoder.drop_partial_line();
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
            if received - self.heard >= self.silence {
                self.decoder.state.input.throttle = 0.0;
            }
            // Only the newest state of a burst goes on, so old input never queues up.
            let has_news = self.decoder.feed(&buffer[..count]);
            self.counts.messages.store(self.decoder.accepted, Relaxed);
            self.counts.bad_lines.store(self.decoder.rejected, Relaxed);
            if has_news {
                self.heard = received;
                let state = self.decoder.state;
                self.messages.send(Message::Rig { input: state.input, seq: state.seq, received }).ok()?;
            }
        }
    }
}

fn write(ports: &Receiver<Option<Port>>, mut latest: triple_buffer::Output<Feedback>) {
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
            unsent = latest.output_buffer().line().into_bytes();
        }
        match port.as_mut().filter(|_| !unsent.is_empty()).map(|port| port.write(&unsent)) {
            Some(Ok(count)) if count > 0 => drop(unsent.drain(..count)),
            _ => std::thread::park_timeout(PORT_TIMEOUT),
        }
    }
}
