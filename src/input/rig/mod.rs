//! The link to a rig, over a serial port or UDP. One thread reads its messages. Another writes the replies, so
//! that a rig which never reads them cannot block the input or the physics.

mod binary;
mod keys;
mod link;
mod message;
pub mod port;
#[cfg(feature = "view")]
mod probe;
mod protocol;
mod reader;
mod spec;
mod stats;
mod text;
mod writer;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::Thread;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;

use self::keys::Keys;
use self::link::Link;
use self::message::Feedback;
pub use self::message::{Command, SAVE_SLOTS};
pub use self::port::port_names;
#[cfg(feature = "view")]
pub use self::probe::{Finding, Probe, RigLayout};
use self::protocol::Decoder;
use self::reader::Reader;
pub use self::spec::RigSpec;
pub use self::stats::LinkStats;
use self::writer::{Progress, Reply, Writer, write_replies};
use super::force::{ForceFeedback, HandWheel};
use super::{Message, Profile};
use crate::console::{Notifier, say};
use crate::files::InputError;
use crate::sim::Simulation;
use crate::vehicle::Dashboard;

/// How long shutdown waits for each of the final replies to be written.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(100);

/// The physics thread's end of the link.
pub struct Rig {
    replies: triple_buffer::Input<Reply>,
    /// The last reply that was handed to the writer.
    last: Reply,
    writer_thread: Thread,
    /// The writer, if this thread may write a reply itself: in lockstep, on a link whose writes never wait.
    direct_writer: Option<Arc<Mutex<Writer>>>,
    /// The names of the inputs that `Message::RigWrite` refers to, and of the signals in each reply. They are
    /// looked up each time, since an edit or the menu may replace the simulation.
    inputs: Vec<String>,
    reply_signals: Vec<String>,
    pub force: ForceFeedback,
    /// The time origin of the readings that `force` is given.
    pub epoch: Instant,
    pub counts: Arc<LinkStats>,
    /// Tells the reader to end.
    is_closed: Arc<AtomicBool>,
}

impl Rig {
    /// Opens the port or socket, and starts the reader and writer threads. It fails if that cannot be opened now,
    /// or if the profile names a signal that `simulation` lacks. A port that is lost later is reopened.
    pub fn open(
        path: &str,
        profile: &Profile,
        simulation: &Simulation,
        is_lockstep: bool,
        messages: Sender<Message>,
        notifier: Notifier,
    ) -> Result<Self, InputError> {
        let (spec, epoch, keys) =
            (profile.rig.clone(), Instant::now(), Keys::new(simulation.signals(), is_lockstep));
        let [reply_location, send_location] = &spec.locations;
        spec.reply
            .iter()
            .try_for_each(|name| simulation.signal_id(name).map(drop))
            .map_err(|error| error.located(reply_location))?;
        let decoder = Decoder::new(spec.clone(), keys.clone()).map_err(|name| {
            let error = match simulation.signal_id(&name) {
                _ if Keys::new(&[], true).find(&name).is_some() => {
                    InputError::new(format!("`{name}` needs --lockstep"))
                }
                Ok(_) => InputError::new(format!("`{name}` is an output, and cannot be written")),
                Err(error) => error,
            };
            error.located(send_location)
        })?;
        let link = Link::open(path, spec.baud)
            .map_err(|cause| InputError::new(format!("cannot open the rig on {path}: {cause}")))?;
        link.local_address().into_iter().for_each(|address| say!("listening for the rig on udp://{address}"));

        let (links, new_links) = crossbeam_channel::unbounded();
        let (replies, latest) = triple_buffer::triple_buffer(&Reply::default());
        let counts = Arc::new(LinkStats::default());
        let writer = Arc::new(Mutex::new(Writer::new(new_links, latest, spec.clone(), counts.clone())));
        let direct_writer = (is_lockstep && link.can_write_at_once()).then(|| writer.clone());
        let writer_thread = std::thread::spawn(move || write_replies(&writer, &notifier)).thread().clone();
        let is_closed = Arc::<AtomicBool>::default();
        let reader = Reader {
            is_closed: is_closed.clone(),
            path: path.into(),
            baud: spec.baud,
            silence: Duration::from_secs_f64(spec.silence),
            is_lockstep,
            decoder,
            last_received: epoch,
            messages,
            links,
            counts: counts.clone(),
        };
        std::thread::spawn(move || reader.run(link));
        Ok(Self {
            replies,
            last: Reply::default(),
            writer_thread,
            direct_writer,
            inputs: keys.inputs,
            reply_signals: spec.reply,
            force: ForceFeedback::new(
                profile.force,
                HandWheel { rotation: spec.rotation, steers_one_to_one: false },
            ),
            epoch,
            counts,
            is_closed,
        })
    }

    /// Carries out a `Message::RigWrite`. An input that the simulation no longer has is ignored.
    pub fn write(&self, input: usize, value: Option<f64>, simulation: &mut Simulation) {
        let Some(id) = simulation.find_signal(&self.inputs[input]) else { return };
        match value {
            Some(value) => simulation.hold(id, value).ok(),
            None => simulation.release(id).ok(),
        };
    }

    /// Hands a reply to the writer without blocking, replacing any that is still waiting. It does nothing
    /// until the rig has sent a valid message. A signal that the simulation no longer has is NaN.
    pub fn reply(&mut self, seq: u64, simulation: &Simulation) {
        let Dashboard { speed, engine_rpm, gear, .. } = simulation.dashboard().unwrap_or_default();
        let value_of =
            |name: &String| simulation.find_signal(name).map_or(f64::NAN, |id| simulation.value(id));
        let signals = self.reply_signals.iter().map(value_of).collect();
        self.send(Feedback { seq, torque: self.force.torque(), speed, engine_rpm, gear, signals });
    }

    fn send(&mut self, feedback: Feedback) {
        if self.counts.messages.load(Relaxed) > 0 {
            self.last = Reply { number: self.last.number + 1, feedback, cut_off: self.force.cut_off() };
            self.replies.write(self.last.clone());
            let writer = self.direct_writer.as_ref().and_then(|writer| writer.try_lock().ok());
            let is_sent = writer.is_some_and(|mut writer| writer.pump() == Progress::Complete);
            // Only the writer's thread reports a cut-off.
            if !is_sent || self.last.cut_off.is_some() {
                self.writer_thread.unpark();
            }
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
        self.send(Feedback { torque: 0.0, ..self.last.feedback.clone() });
        self.flush();
        self.counts.unsent_replies.fetch_add(self.last.number - self.counts.last_sent.load(Relaxed), Relaxed);
        self.is_closed.store(true, Relaxed);
    }
}
