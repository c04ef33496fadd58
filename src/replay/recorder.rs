//! Records a replay. The physics thread fills preallocated blocks, and a writer thread encodes them, writes
//! them and hands them back.

use std::fs::File;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, TryRecvError};
use mcap::{McapError, McapResult};
use prost::Message;

use super::SharedFile;
use super::inputs::{StepRecord, WriteRecord};
use super::messages::{self, Topic};
use super::poses::Sample;
use super::sink::Sink;
use super::{Event, Replay, Setup};
use crate::console::Notifier;
use crate::files::{InputError, Output, unwritable};
use crate::math::Ticker;
use crate::sim::Simulation;
use crate::vehicle::DriverInput;

/// The approximate memory budget for all blocks. A large scene gets fewer and smaller blocks.
const QUEUE_BYTES: usize = 256 << 20;
const BLOCKS: RangeInclusive<usize> = 3..=48;
const SAMPLES_IN_BLOCK: RangeInclusive<usize> = 1..=40;
const STEPS_IN_BLOCK: usize = 2000;
/// A block is submitted once it has this many values of written signals, and has room for one step's more.
const WRITES_IN_BLOCK: usize = 16 * STEPS_IN_BLOCK;
/// In a real-time run, the interval at which the recording is flushed to the file.
const FLUSH_INTERVAL: Duration = Duration::from_millis(500);
/// Otherwise, the simulated time in one MCAP chunk, s. Shorter chunks would enlarge the file's index.
const CHUNK_TIME: f64 = 4.0;
/// The writer thread polls, because waking it would make the physics thread take a lock.
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// The number of bodies times the steps between snapshots, which bounds the time that a seek takes.
const WORK_BETWEEN_SNAPSHOTS: u64 = 300_000;
/// The minimum and maximum number of steps between snapshots.
const STEPS_BETWEEN_SNAPSHOTS: [u64; 2] = [250, 5000];

/// What a recording starts with.
enum Preamble {
    /// The setup of a drive that starts at time zero.
    Fresh(Arc<Setup>),
    /// A copy of the replay that the driver has taken over from.
    After(Replay),
}

/// A section of the recording, as passed to the writer thread. Its preamble, steps and samples, snapshot and
/// event happened in that order.
#[derive(Default)]
struct Block {
    preamble: Option<Preamble>,
    /// The step number and time (s) before the block's first step.
    start: (u64, f64),
    /// The step number and time (s) after its last step.
    end: (u64, f64),
    rate_hz: f64,
    steps: Vec<StepRecord>,
    writes: Vec<WriteRecord>,
    /// The names of the signals that `writes` refers to.
    signal_names: Arc<[String]>,
    /// The state hash at `end`, or 0 if the block has no steps.
    state_hash: u64,
    /// Preallocated samples, of which the first `sample_count` are filled.
    samples: Vec<Sample>,
    sample_count: usize,
    /// The saved state at `end`, or empty.
    snapshot: Vec<u64>,
    event: Option<Event>,
    /// Whether to flush the file after this block.
    needs_flush: bool,
    /// Whether to save a copy of the recording up to the end of this block.
    needs_copy: bool,
    /// Whether the recording ends with this block, because the writer fell too far behind.
    is_last_before_gap: bool,
}

/// The physics thread's handle to a recording in progress.
pub struct Recorder {
    /// A stack of free blocks, whose top one is being filled. Empty once the writer has fallen too far
    /// behind.
    blocks: Vec<Block>,
    has_begun: bool,
    empty_blocks: Receiver<Block>,
    full_blocks: Sender<Block>,
    writer: JoinHandle<Result<(), String>>,
    /// Schedules the samples of poses and telemetry.
    sample_ticker: Ticker,
    /// The step number of the latest sample.
    last_sample_step: u64,
    /// The number of steps between snapshots.
    snapshot_interval: u64,
    /// The step number at which the next snapshot is due.
    snapshot_due: u64,
    /// When the next flush is due in a drive.
    flush_deadline: Option<Instant>,
    /// Whether the recorder waits for a writer that has fallen behind. A real-time run must not.
    pub may_wait: bool,
}

impl Recorder {
    /// Starts the writer thread. `name` is the file's name in messages. `save_copy` needs `file` to be
    /// readable too.
    pub fn new(
        file: File,
        name: String,
        sample_rate_hz: f64,
        simulation: &Simulation,
        notify: Notifier,
    ) -> Self {
        let (channels, words) = (simulation.output_names().len(), simulation.snapshot_capacity());
        let count_that_fits = |budget: usize, size: usize, range: RangeInclusive<usize>| {
            (budget / size).clamp(*range.start(), *range.end())
        };
        let sample_bytes = Sample::sized_for(simulation, channels).reserved_bytes();
        let samples_in_block = count_that_fits(QUEUE_BYTES / BLOCKS.end(), sample_bytes, SAMPLES_IN_BLOCK);
        let block_count =
            count_that_fits(QUEUE_BYTES, samples_in_block * sample_bytes + words * size_of::<u64>(), BLOCKS);
        let block = |_| Block {
            steps: Vec::with_capacity(STEPS_IN_BLOCK),
            writes: Vec::with_capacity(WRITES_IN_BLOCK + simulation.signals().len()),
            signal_names: simulation.signal_names().clone(),
            samples: (0..samples_in_block).map(|_| Sample::sized_for(simulation, channels)).collect(),
            snapshot: Vec::with_capacity(words),
            ..Block::default()
        };
        let (recycle, empty_blocks) = crossbeam_channel::bounded(block_count);
        let (full_blocks, to_write) = crossbeam_channel::bounded(block_count);
        let writer = std::thread::spawn(move || {
            let (mut copies, file) = (Vec::new(), Arc::new(Mutex::new(file)));
            let written = write(&file, &to_write, &recycle, &mut |steps| {
                let (file, notify) = (file.clone(), notify.clone());
                copies.push(std::thread::spawn(move || save_copy(file, steps, &notify)));
            });
            drop((to_write, recycle));
            let written = written.map_err(|error| {
                format!("cannot write {name}: {}; the recording is cut short", cause(&error))
            });
            written.as_ref().err().into_iter().for_each(|error| notify(error.clone(), true));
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
            sample_ticker: Ticker::new(sample_rate_hz),
            last_sample_step: 0,
            snapshot_interval: (WORK_BETWEEN_SNAPSHOTS / size)
                .clamp(STEPS_BETWEEN_SNAPSHOTS[0], STEPS_BETWEEN_SNAPSHOTS[1]),
            snapshot_due: 0,
            flush_deadline: None,
            may_wait: true,
        }
    }

    /// Starts recording a drive at time zero.
    pub fn begin(&mut self, setup: Arc<Setup>, simulation: &Simulation) {
        self.open(Preamble::Fresh(setup), simulation);
        self.capture_if_due(simulation);
    }

    /// Starts recording a drive that takes over from `replay`, which `simulation` has played up to its
    /// current step.
    pub fn begin_after(&mut self, replay: Replay, simulation: &Simulation) {
        self.open(Preamble::After(replay), simulation);
        self.sample_ticker.is_due(simulation.time(), simulation.rate_hz());
        (self.last_sample_step, self.snapshot_due) = (simulation.steps(), simulation.steps() + 1);
    }

    fn open(&mut self, preamble: Preamble, simulation: &Simulation) {
        let block = self.blocks.last_mut().expect("a recording begins only once");
        (block.preamble, block.start, block.needs_flush) =
            (Some(preamble), (simulation.steps(), simulation.time()), true);
        self.has_begun = true;
    }

    /// Has the recording flushed every `FLUSH_INTERVAL`. Call it in every tick of a drive.
    pub fn flush_if_due(&mut self, now: Instant, simulation: &Simulation) {
        if self.flush_deadline.is_none_or(|flush_deadline| now >= flush_deadline) {
            self.flush_deadline = Some(now + FLUSH_INTERVAL);
            self.submit_block(simulation, |block| block.needs_flush = true);
        }
    }

    /// Records the step that `simulation` has just taken with `input`.
    #[inline]
    pub fn after_step(&mut self, input: &DriverInput, simulation: &Simulation) {
        let Some(block) = self.blocks.last_mut().filter(|_| self.has_begun) else { return };
        debug_assert!(block.steps.len() < STEPS_IN_BLOCK, "a full block must have been submitted");
        block.rate_hz = simulation.rate_hz();
        let step = block.steps.len() as u32;
        simulation.for_each_written(|signal, value| {
            block.writes.push(WriteRecord { step, signal: signal as u32, value })
        });
        if step == 0 {
            block.signal_names = simulation.signal_names().clone();
        }
        block.steps.push(StepRecord { input: *input, digest: (simulation.world().digest() >> 48) as u16 });
        self.capture_if_due(simulation);
    }

    /// Takes a sample and a snapshot if they are due, and submits the block if it is full or has a snapshot.
    fn capture_if_due(&mut self, simulation: &Simulation) {
        if self.sample_ticker.is_due(simulation.time(), simulation.rate_hz()) {
            self.sample(simulation);
        }
        let Some(block) = self.blocks.last_mut() else { return };
        if simulation.steps() >= self.snapshot_due {
            simulation.save(&mut block.snapshot);
            self.snapshot_due = simulation.steps() + self.snapshot_interval;
        }
        if !block.snapshot.is_empty()
            || block.steps.len() == STEPS_IN_BLOCK
            || block.writes.len() >= WRITES_IN_BLOCK
            || block.sample_count == block.samples.len()
        {
            self.submit_block(simulation, |_| {});
        }
    }

    fn sample(&mut self, simulation: &Simulation) {
        let Some(block) = self.blocks.last_mut() else { return };
        block.samples[block.sample_count].capture(simulation);
        (block.sample_count, self.last_sample_step) = (block.sample_count + 1, simulation.steps());
    }

    /// Records an event. Call it before applying the event.
    pub fn before_event(&mut self, event: &Event, simulation: &Simulation) {
        if matches!(event, Event::Rewind(_) | Event::Edit(_)) {
            // Take a snapshot after the next step, so that no seek has to simulate through this event.
            self.snapshot_due = 0;
        }
        self.submit_block(simulation, |block| block.event = Some(event.clone()));
    }

    /// Asks for the drive so far to be copied, in the background, to a new file in the working folder.
    pub fn save_copy(&mut self, simulation: &Simulation) {
        self.sample_last_step(simulation);
        self.submit_block(simulation, |block| (block.needs_flush, block.needs_copy) = (true, true));
    }

    /// Samples the latest step if it has no sample yet, so that the stored poses reach the end of the file.
    fn sample_last_step(&mut self, simulation: &Simulation) {
        let has_steps = self.blocks.last().is_some_and(|block| !block.steps.is_empty());
        if has_steps && self.last_sample_step != simulation.steps() {
            self.sample(simulation);
        }
    }

    /// Applies `finalise` to the current block, sends it to the writer, and starts the next block.
    fn submit_block(&mut self, simulation: &Simulation, finalise: impl FnOnce(&mut Block)) {
        let Some(mut block) = self.blocks.pop_if(|_| self.has_begun) else { return };
        finalise(&mut block);
        let now = (simulation.steps(), simulation.time());
        (block.end, block.state_hash) =
            (now, if block.steps.is_empty() { 0 } else { simulation.state_hash() });
        // Recycled blocks go on top of the stack, so that the memory of most blocks is never touched.
        self.blocks.extend(self.empty_blocks.try_iter());
        if self.blocks.is_empty() && self.may_wait {
            self.blocks.extend(self.empty_blocks.recv());
        }
        block.is_last_before_gap = self.blocks.is_empty();
        if self.full_blocks.try_send(block).is_err() {
            self.has_begun = false;
        }
        self.blocks.last_mut().into_iter().for_each(|next| next.start = now);
    }

    /// Whether the writer has stopped with an error, which `finish` then returns.
    pub fn has_failed(&self) -> bool {
        self.writer.is_finished()
    }

    /// Ends the recording, and waits until the file is complete.
    pub fn finish(mut self, simulation: &Simulation) -> Result<(), String> {
        self.may_wait = true;
        self.sample_last_step(simulation);
        self.submit_block(simulation, |_| {});
        drop(self.full_blocks);
        self.writer.join().expect("the replay writer does not panic")
    }
}

/// The message of the underlying error, such as an I/O error, if there is one.
fn cause(error: &McapError) -> String {
    std::error::Error::source(error).map_or(error.to_string(), ToString::to_string)
}

/// The writer thread's loop: writes and recycles blocks until the recorder disconnects. `save` is called with
/// the step count when a block asks for a copy.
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
        let is_due = block.needs_flush || block.is_last_before_gap || block.end.1 >= flushed_at + CHUNK_TIME;
        if let Err(error) = block.write(&mut sink).and_then(|()| if is_due { sink.flush() } else { Ok(()) }) {
            break error;
        }
        if block.is_last_before_gap {
            break std::io::Error::other("writing could not keep up").into();
        }
        if std::mem::take(&mut block.needs_copy) {
            save(block.end.0);
        }
        (flushed_at, block.needs_flush) = (if is_due { block.end.1 } else { flushed_at }, false);
        recycle.try_send(block).ok();
    };
    sink.abandon();
    Err(outcome)
}

impl Block {
    /// Writes the block's messages, and empties the block for reuse.
    fn write(&mut self, sink: &mut Sink) -> McapResult<()> {
        let ((first, start), (last, end)) = (self.start, self.end);
        match self.preamble.take() {
            Some(Preamble::Fresh(setup)) => sink.setup(&setup, first, start)?,
            Some(Preamble::After(mut replay)) => sink.copy_from(&mut replay, first)?,
            None => {}
        }
        if !self.steps.is_empty() {
            let mut inputs = messages::Inputs::new(first, self.rate_hz, &self.steps, self.state_hash);
            inputs.add_writes(&self.writes, &self.signal_names);
            self.writes.clear();
            sink.write_message(Topic::Inputs, start, &inputs.encode_to_vec())?;
            self.steps.clear();
        }
        self.samples[..std::mem::take(&mut self.sample_count)]
            .iter()
            .try_for_each(|sample| sink.sample(sample))?;
        if !self.snapshot.is_empty() {
            let words = self.snapshot.drain(..).flat_map(u64::to_le_bytes).collect();
            sink.write_message(
                Topic::Snapshots,
                end,
                &messages::Snapshot { step: last, words }.encode_to_vec(),
            )?;
        }
        self.event.take().map_or(Ok(()), |event| sink.event(&event, last, end))
    }
}

/// Writes the first `steps` steps of `replay` as a complete replay.
pub fn write_copy(replay: &mut Replay, steps: u64, output: &mut Output) -> Result<(), InputError> {
    let path = output.path().to_owned();
    let mut copy = |file| {
        let mut sink = Sink::new(Arc::new(Mutex::new(file)))?;
        sink.copy_from(replay, steps)?;
        sink.finish()
    };
    output.replace_with(|file| copy(file).map_err(|error| unwritable(&path, cause(&error))))
}

/// Copies the first `steps` steps of the recording to a new `drive-N.mcap`, and reports the outcome.
fn save_copy(source: SharedFile, steps: u64, notify: &Notifier) {
    let save = || {
        let mut replay = Replay::read(source, "the drive so far".into())?;
        let mut output = Output::numbered(|number| format!("drive-{number}.mcap").into())?;
        write_copy(&mut replay, steps, &mut output).map(|()| output.path().to_owned())
    };
    match save() {
        Ok(path) => notify(format!("saved {}", path.display()), false),
        Err(error) => notify(error.to_string(), true),
    }
}
