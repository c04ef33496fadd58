//! Records from the physics thread into blocks, which a thread of its own encodes and writes.

use std::fs::File;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, TryRecvError};
use mcap::{McapError, McapResult};
use prost::Message;

use super::SharedFile;
use super::inputs::Step;
use super::messages::{self, Topic};
use super::poses::Sample;
use super::sink::Sink;
use super::{Event, Replay, Setup};
use crate::console::Notifier;
use crate::files::{InputError, Output, unwritable};
use crate::math::Ticker;
use crate::sim::Simulation;
use crate::vehicle::DriverInput;

/// The blocks together reserve about this much memory at most. A large scene gets fewer and smaller ones.
const QUEUE_BYTES: usize = 256 << 20;
const BLOCKS: RangeInclusive<usize> = 3..=48;
const SAMPLES_IN_BLOCK: RangeInclusive<usize> = 1..=40;
const STEPS_IN_BLOCK: usize = 2000;
/// In real time, what has happened reaches the file within this.
const LONGEST_WAIT: Duration = Duration::from_millis(500);
/// Otherwise a chunk holds this much simulated time, since the index grows with each, s.
const CHUNK_TIME: f64 = 4.0;
/// The writer polls: waking it would make the physics thread take a lock.
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// Bodies times steps from one snapshot to the next, which bounds the time that a seek takes.
const WORK_BETWEEN_SNAPSHOTS: u64 = 300_000;
const STEPS_BETWEEN_SNAPSHOTS: [u64; 2] = [250, 5000];

enum Opening {
    Fresh(Arc<Setup>),
    /// A drive that goes on from a replay starts with a copy of it.
    After(Replay),
}

/// Its parts happened in this order.
#[derive(Default)]
struct Block {
    opening: Option<Opening>,
    /// The step and the time before its steps, and after them.
    start: (u64, f64),
    end: (u64, f64),
    rate_hz: f64,
    steps: Vec<Step>,
    state_hash: u64,
    samples: Vec<Sample>,
    sample_count: usize,
    snapshot: Vec<u64>,
    event: Option<Event>,
    is_urgent: bool,
    is_to_be_saved: bool,
    /// The writer fell too far behind, so nothing follows.
    is_last_before_gap: bool,
}

pub struct Recorder {
    /// The last is being filled. There is none before the start, or after a gap.
    blocks: Vec<Block>,
    has_begun: bool,
    empty_blocks: Receiver<Block>,
    full_blocks: Sender<Block>,
    writer: JoinHandle<Result<(), String>>,
    samples: Ticker,
    last_sample: u64,
    snapshot_interval: u64,
    snapshot_due: u64,
    /// None when it may wait for the writer, as a run that is not in real time may.
    deadline: Option<Instant>,
}

impl Recorder {
    /// `name` is for messages. `file` must be readable too, if a copy is to be saved.
    pub fn new(
        file: File,
        name: String,
        sample_rate_hz: f64,
        simulation: &Simulation,
        tell: Notifier,
    ) -> Self {
        let (channels, words) = (simulation.output_names().len(), simulation.room_for_snapshot());
        let fitting = |room: usize, size: usize, range: RangeInclusive<usize>| {
            (room / size).clamp(*range.start(), *range.end())
        };
        let sample_bytes = Sample::sized_for(simulation, channels).reserved_bytes();
        let samples_in_block = fitting(QUEUE_BYTES / BLOCKS.end(), sample_bytes, SAMPLES_IN_BLOCK);
        let block_count =
            fitting(QUEUE_BYTES, samples_in_block * sample_bytes + words * size_of::<u64>(), BLOCKS);
        let block = |_| Block {
            steps: Vec::with_capacity(STEPS_IN_BLOCK),
            samples: (0..samples_in_block).map(|_| Sample::sized_for(simulation, channels)).collect(),
            snapshot: Vec::with_capacity(words),
            ..Block::default()
        };
        let (recycle, empty_blocks) = crossbeam_channel::bounded(block_count);
        let (full_blocks, to_write) = crossbeam_channel::bounded(block_count);
        let writer = std::thread::spawn(move || {
            let (mut copies, file) = (Vec::new(), Arc::new(Mutex::new(file)));
            let written = write(&file, &to_write, &recycle, &mut |steps| {
                let (file, tell) = (file.clone(), tell.clone());
                copies.push(std::thread::spawn(move || save_copy(file, steps, &tell)));
            });
            drop((to_write, recycle));
            let written = written.map_err(|error| {
                format!("cannot write {name}: {}; the recording is cut short", cause(&error))
            });
            written.as_ref().err().into_iter().for_each(|error| tell(error.clone(), true));
            copies.into_iter().for_each(|copy| copy.join().expect("saving a copy does not panic"));
            written
        });
        let world = simulation.world();
        let size = (world.bodies().len() + world.soft().particles.len() / 2) as u64;
        Self {
            blocks: (0..block_count).map(block).collect(),
            has_begun: false,
            empty_blocks,
            full_blocks,
            writer,
            samples: Ticker::new(sample_rate_hz),
            last_sample: 0,
            snapshot_interval: (WORK_BETWEEN_SNAPSHOTS / size)
                .clamp(STEPS_BETWEEN_SNAPSHOTS[0], STEPS_BETWEEN_SNAPSHOTS[1]),
            snapshot_due: 0,
            deadline: None,
        }
    }

    /// At time zero.
    pub fn begin(&mut self, setup: Arc<Setup>, simulation: &Simulation) {
        self.open(Opening::Fresh(setup), simulation);
        self.look(simulation);
    }

    /// `simulation` has played `replay` so far.
    pub fn begin_after(&mut self, replay: Replay, simulation: &Simulation) {
        self.open(Opening::After(replay), simulation);
        self.samples.is_due(simulation.time(), simulation.rate_hz());
        (self.last_sample, self.snapshot_due) = (simulation.steps(), simulation.steps() + 1);
    }

    fn open(&mut self, opening: Opening, simulation: &Simulation) {
        let block = self.blocks.last_mut().expect("it begins once");
        (block.opening, block.start, block.is_urgent) =
            (Some(opening), (simulation.steps(), simulation.time()), true);
        self.has_begun = true;
    }

    /// Call it in every tick of a real-time run, which then never waits for the writer.
    pub fn keep_time(&mut self, now: Instant, simulation: &Simulation) {
        if self.deadline.is_none_or(|deadline| now >= deadline) {
            self.deadline = Some(now + LONGEST_WAIT);
            self.close_with(simulation, |block| block.is_urgent = true);
        }
    }

    #[inline]
    pub fn after_step(&mut self, input: &DriverInput, simulation: &Simulation) {
        let Some(block) = self.blocks.last_mut().filter(|_| self.has_begun) else { return };
        block.rate_hz = simulation.rate_hz();
        block.steps.push(Step { input: *input, digest: (simulation.world().digest() >> 48) as u16 });
        self.look(simulation);
    }

    /// Takes a sample and a snapshot, if they are due.
    fn look(&mut self, simulation: &Simulation) {
        if self.samples.is_due(simulation.time(), simulation.rate_hz()) {
            self.sample(simulation);
        }
        let Some(block) = self.blocks.last_mut() else { return };
        if simulation.steps() >= self.snapshot_due {
            simulation.save(&mut block.snapshot);
            self.snapshot_due = simulation.steps() + self.snapshot_interval;
        }
        if !block.snapshot.is_empty()
            || block.steps.len() == STEPS_IN_BLOCK
            || block.sample_count == block.samples.len()
        {
            self.close_with(simulation, |_| {});
        }
    }

    fn sample(&mut self, simulation: &Simulation) {
        let Some(block) = self.blocks.last_mut() else { return };
        block.samples[block.sample_count].capture(simulation);
        (block.sample_count, self.last_sample) = (block.sample_count + 1, simulation.steps());
    }

    /// Before the event has been applied.
    pub fn before_event(&mut self, event: &Event, simulation: &Simulation) {
        if matches!(event, Event::Rewind(_) | Event::Edit(_)) {
            // So that no seek has to simulate through it.
            self.snapshot_due = 0;
        }
        self.close_with(simulation, |block| block.event = Some(event.clone()));
    }

    /// Has the drive so far copied to a new file in the working folder.
    pub fn save_copy(&mut self, simulation: &Simulation) {
        self.sample_the_end(simulation);
        self.close_with(simulation, |block| (block.is_urgent, block.is_to_be_saved) = (true, true));
    }

    fn sample_the_end(&mut self, simulation: &Simulation) {
        let has_steps = self.blocks.last().is_some_and(|block| !block.steps.is_empty());
        if has_steps && self.last_sample != simulation.steps() {
            self.sample(simulation);
        }
    }

    fn close_with(&mut self, simulation: &Simulation, last_touch: impl FnOnce(&mut Block)) {
        let Some(mut block) = self.blocks.pop_if(|_| self.has_begun) else { return };
        last_touch(&mut block);
        let now = (simulation.steps(), simulation.time());
        (block.end, block.state_hash) =
            (now, if block.steps.is_empty() { 0 } else { simulation.state_hash() });
        // The most recent come back first, so that most blocks' memory is never touched.
        self.blocks.extend(self.empty_blocks.try_iter());
        if self.blocks.is_empty() && self.deadline.is_none() {
            self.blocks.extend(self.empty_blocks.recv());
        }
        block.is_last_before_gap = self.blocks.is_empty();
        if self.full_blocks.try_send(block).is_err() {
            self.has_begun = false;
        }
        self.blocks.last_mut().into_iter().for_each(|next| next.start = now);
    }

    /// Whether the writer has given up. `finish` then says why.
    pub fn has_failed(&self) -> bool {
        self.writer.is_finished()
    }

    /// Waits for the file to be complete.
    pub fn finish(mut self, simulation: &Simulation) -> Result<(), String> {
        self.deadline = None;
        self.sample_the_end(simulation);
        self.close_with(simulation, |_| {});
        drop(self.full_blocks);
        self.writer.join().expect("the replay writer does not panic")
    }
}

fn cause(error: &McapError) -> String {
    std::error::Error::source(error).map_or(error.to_string(), ToString::to_string)
}

fn write(
    file: &SharedFile,
    blocks: &Receiver<Block>,
    recycle: &Sender<Block>,
    save: &mut dyn FnMut(u64),
) -> McapResult<()> {
    let (mut sink, mut flushed_at) = (Sink::new(file.clone())?, 0.0);
    let outcome = loop {
        let mut block = match blocks.try_recv() {
            Ok(block) => block,
            Err(TryRecvError::Disconnected) => return sink.finish(),
            Err(TryRecvError::Empty) => {
                std::thread::sleep(POLL_INTERVAL);
                continue;
            }
        };
        let is_due = block.is_urgent || block.is_last_before_gap || block.end.1 >= flushed_at + CHUNK_TIME;
        if let Err(error) = block.write(&mut sink).and_then(|()| if is_due { sink.flush() } else { Ok(()) }) {
            break error;
        }
        if block.is_last_before_gap {
            break std::io::Error::other("writing could not keep up").into();
        }
        if std::mem::take(&mut block.is_to_be_saved) {
            save(block.end.0);
        }
        (flushed_at, block.is_urgent) = (if is_due { block.end.1 } else { flushed_at }, false);
        recycle.try_send(block).ok();
    };
    sink.abandon();
    Err(outcome)
}

impl Block {
    /// Leaves it empty.
    fn write(&mut self, sink: &mut Sink) -> McapResult<()> {
        let ((first, start), (last, end)) = (self.start, self.end);
        match self.opening.take() {
            Some(Opening::Fresh(setup)) => sink.setup(&setup, first, start)?,
            Some(Opening::After(mut replay)) => sink.copy(&mut replay, first)?,
            None => {}
        }
        if !self.steps.is_empty() {
            let inputs = messages::Inputs::new(first, self.rate_hz, &self.steps, self.state_hash);
            sink.put(Topic::Inputs, start, &inputs.encode_to_vec())?;
            self.steps.clear();
        }
        self.samples[..std::mem::take(&mut self.sample_count)]
            .iter()
            .try_for_each(|sample| sink.sample(sample))?;
        if !self.snapshot.is_empty() {
            let words = self.snapshot.drain(..).flat_map(u64::to_le_bytes).collect();
            sink.put(Topic::Snapshots, end, &messages::Snapshot { step: last, words }.encode_to_vec())?;
        }
        self.event.take().map_or(Ok(()), |event| sink.event(&event, last, end))
    }
}

fn save_copy(source: SharedFile, steps: u64, tell: &Notifier) {
    let save = || {
        let mut replay = Replay::read(source, "the drive so far".into())?;
        let mut output = Output::numbered(|number| format!("drive-{number}.mcap").into())?;
        let path = output.path().to_owned();
        let mut copy = |file| {
            let mut sink = Sink::new(Arc::new(Mutex::new(file)))?;
            sink.copy(&mut replay, steps)?;
            sink.finish()
        };
        output.replace_with(|file| copy(file).map_err(|error| unwritable(&path, cause(&error))))?;
        Ok::<_, InputError>(path)
    };
    match save() {
        Ok(path) => tell(format!("saved {}", path.display()), false),
        Err(error) => tell(error.to_string(), true),
    }
}
