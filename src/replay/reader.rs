//! Reads a replay file. Opening it validates and indexes every message; the contents are then read on demand.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use prost::Message;

use super::SharedFile;
use super::inputs::Batch;
use super::messages::{self, Stamp, Topic};
use super::scan::{self, ChunkError, ChunkRecord, Ending};
use super::setup::add_new_channels;
use super::{ENGINE, Event, FORMAT, Setup};
use crate::files::{Contents, InputError, open_input};
use crate::sim::RATES_HZ;

/// The index entry of one message.
#[derive(Clone)]
pub struct Entry {
    pub step: u64,
    /// Simulated time, s.
    pub time: f64,
    /// The byte range of the message's chunk in the file.
    chunk: Range<u64>,
    /// The byte range of the message in the decompressed chunk.
    bytes: Range<usize>,
}

/// What the scan of a file has found.
#[derive(Default)]
struct Index {
    /// The messages of each topic, in order of step and time.
    entries: [Vec<Entry>; Topic::ALL.len()],
    /// The step rate of each input batch.
    rates_hz: Vec<f64>,
    setups: Vec<Arc<Setup>>,
    /// Each event, including edits, with the step that it follows and its time, s.
    events: Vec<(u64, f64, Event)>,
    steps: u64,
    /// The state hash after the last step, or 0 if it was not stored.
    state_hash: u64,
    ending: Ending,
}

/// An open replay file. Clones share the file and its index.
#[derive(Clone)]
pub struct Replay {
    /// The file's name in messages.
    pub name: String,
    file: SharedFile,
    index: Arc<Index>,
    /// A cache of the chunk read last: its byte range in the file, and its decompressed records.
    chunk: (Range<u64>, Vec<u8>),
}

fn cannot_read(name: impl std::fmt::Display, cause: impl std::fmt::Display) -> InputError {
    InputError::new(format!("cannot read {name}: {cause}"))
}

impl Replay {
    /// Whether a file name has the replay extension, `.mcap`.
    pub fn has_replay_extension(name: &str) -> bool {
        Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mcap"))
    }

    pub fn open(path: &Path) -> Result<Self, InputError> {
        let unreadable = |cause: String| cannot_read(path.display(), cause);
        let file = match path.metadata() {
            Ok(found) if found.is_file() => open_input(path).map_err(|error| error.to_string()),
            Ok(_) => Err("it is not a file".into()),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Err("no such file".into()),
            Err(error) => Err(error.to_string()),
        };
        Self::from_file(file.map_err(unreadable)?, path.display().to_string())
    }

    pub fn from_file(file: File, name: String) -> Result<Self, InputError> {
        Self::read(Arc::new(Mutex::new(file)), name)
    }

    /// Scans and indexes the file. A truncated or damaged file still opens if its initial state is intact.
    pub(super) fn read(file: SharedFile, name: String) -> Result<Self, InputError> {
        let (mut index, mut topics, mut files) = (Index::default(), BTreeMap::new(), Contents::new());
        let ending = scan::scan(&file, |chunk, records| {
            let mut at = 0;
            while at < records.len() {
                let item = scan::next_record(records, &mut at);
                match item.ok_or_else(|| ChunkError::Damage("a record has a bad header".into()))? {
                    ChunkRecord::Channel { id, topic } => {
                        topics.insert(
                            id,
                            Topic::ALL.into_iter().find(|known| known.name().as_bytes() == topic),
                        );
                    }
                    ChunkRecord::Message { channel, time, bytes } => {
                        let Some(&Some(topic)) = topics.get(&channel) else { continue };
                        let entry = Entry { step: 0, time, chunk: chunk.clone(), bytes: bytes.clone() };
                        index.add(topic, entry, &records[bytes], &mut files)?;
                    }
                    ChunkRecord::Other => {}
                }
            }
            Ok(())
        });
        index.ending = ending.map_err(|cause| cannot_read(&name, cause))?;
        if [Topic::Setup, Topic::Snapshots, Topic::Poses]
            .iter()
            .any(|&topic| index.entries[topic as usize].is_empty())
        {
            let cause = match index.ending {
                Ending::Complete => "it is not a grouser replay".into(),
                Ending::CutShort => "it is cut short before its first step".into(),
                Ending::Damaged(damage) => format!("it is damaged before its first step: {damage}"),
            };
            return Err(cannot_read(&name, cause));
        }
        Ok(Self { name, file, index: Arc::new(index), chunk: Default::default() })
    }

    /// A "cannot read" error for this replay.
    pub fn read_error(&self, cause: impl std::fmt::Display) -> InputError {
        cannot_read(&self.name, cause)
    }

    /// Whether the file stops early or is damaged, so that the drive may have been longer.
    pub fn is_cut_short(&self) -> bool {
        self.index.ending != Ending::Complete
    }

    /// The position and cause of the damage at which reading stopped, if there is any.
    pub fn damage(&self) -> Option<&str> {
        if let Ending::Damaged(damage) = &self.index.ending { Some(damage) } else { None }
    }

    /// The stored channels of the first setup, and then those that edits added.
    pub fn all_channels(&self) -> Vec<String> {
        let mut all = Vec::new();
        self.index.setups.iter().for_each(|setup| add_new_channels(&mut all, setup.channels()));
        all
    }

    /// Whether it was recorded with this engine version, so that its snapshots load and a rerun gives the
    /// same bits.
    pub fn has_current_engine(&self) -> bool {
        self.index.setups.iter().all(|setup| setup.engine() == ENGINE)
    }

    pub fn steps(&self) -> u64 {
        self.index.steps
    }

    /// The simulated time at the last step, s.
    pub fn duration(&self) -> f64 {
        self.time_at(self.steps())
    }

    /// The state hash after the last step, if it was stored.
    pub fn state_hash(&self) -> Option<u64> {
        Some(self.index.state_hash).filter(|&hash| hash != 0)
    }

    /// Each event in order, with the step that it follows and its time, s.
    pub fn events(&self) -> &[(u64, f64, Event)] {
        &self.index.events
    }

    pub fn snapshot_count(&self) -> usize {
        self.entries_of(Topic::Snapshots).len()
    }

    pub(super) fn setups(&self) -> Vec<Arc<Setup>> {
        self.index.setups.clone()
    }

    /// The setup that produced the state at `step`. An edit made after step n applies from step n + 1.
    pub fn setup_at(&self, step: u64) -> &Arc<Setup> {
        &self.index.setups
            [self.entries_of(Topic::Setup).partition_point(|entry| entry.step < step).saturating_sub(1)]
    }

    fn entries_of(&self, topic: Topic) -> &[Entry] {
        &self.index.entries[topic as usize]
    }

    /// The entries of all topics, in file order.
    pub(super) fn entries(&self) -> Vec<(Topic, Entry)> {
        let entries_of =
            |topic: Topic| self.entries_of(topic).iter().map(move |entry| (topic, entry.clone()));
        let mut entries: Vec<_> = Topic::ALL.into_iter().flat_map(entries_of).collect();
        entries.sort_by_key(|(_, entry)| (entry.chunk.start, entry.bytes.start));
        entries
    }

    /// The last input batch that satisfies `is_early_enough`, and its step rate, Hz.
    fn last_batch(&self, is_early_enough: impl Fn(&Entry) -> bool) -> Option<(&Entry, f64)> {
        let index = self.entries_of(Topic::Inputs).partition_point(is_early_enough).checked_sub(1)?;
        Some((&self.entries_of(Topic::Inputs)[index], self.index.rates_hz[index]))
    }

    /// The simulated time at `step`, rounded to a nanosecond, s.
    pub fn time_at(&self, step: u64) -> f64 {
        let time = |(batch, rate_hz): (&Entry, f64)| batch.time + (step - batch.step) as f64 / rate_hz;
        (self.last_batch(|batch| batch.step <= step).map_or(0.0, time) * 1e9).round() / 1e9
    }

    /// The recorded step nearest to `time`, s.
    pub fn step_at(&self, time: f64) -> u64 {
        let step = |(batch, rate_hz): (&Entry, f64)| {
            batch.step.saturating_add(((time - batch.time) * rate_hz).round() as u64)
        };
        self.last_batch(|batch| batch.time <= time).map_or(0, step).min(self.steps())
    }

    /// The encoded message of `entry`. Loads its chunk, unless that is the cached one.
    pub(super) fn bytes(&mut self, entry: &Entry) -> Result<&[u8], InputError> {
        if self.chunk.0 != entry.chunk {
            self.chunk.0 = 0..0;
            scan::read_chunk(&self.file, &entry.chunk, &mut self.chunk.1)
                .map_err(|cause| self.read_error(cause))?;
            self.chunk.0 = entry.chunk.clone();
        }
        self.chunk
            .1
            .get(entry.bytes.clone())
            .ok_or_else(|| self.read_error("it has changed since it was opened"))
    }

    fn decode<M: Message + Default>(&mut self, entry: &Entry) -> Result<M, InputError> {
        M::decode(self.bytes(entry)?).map_err(|error| self.read_error(error))
    }

    /// Decodes an input batch, and returns its message and its steps.
    pub(super) fn inputs(&mut self, entry: &Entry) -> Result<(messages::Inputs, Batch), InputError> {
        let inputs: messages::Inputs = self.decode(entry)?;
        inputs.batch().map(|batch| (inputs, batch)).map_err(|cause| self.read_error(cause))
    }

    /// Decodes the input batch that contains the step from `step` to `step + 1`.
    pub(super) fn inputs_after(&mut self, step: u64) -> Result<Batch, InputError> {
        let entry = self
            .last_batch(|batch| batch.step <= step)
            .ok_or_else(|| self.read_error("it has no steps"))?
            .0
            .clone();
        Ok(self.inputs(&entry)?.1)
    }

    /// Calls `visit` with the start time (s), the input and the written signals of each step, in order.
    pub fn for_each_input<E: From<InputError>>(
        &mut self,
        mut visit: impl FnMut(f64, &crate::vehicle::DriverInput, &[(&str, f64)]) -> Result<(), E>,
    ) -> Result<(), E> {
        // Times are computed as the simulation computes them, from the step and time of the last rate change,
        // so that an input script exported with them reproduces the same inputs.
        let (mut rate_change, mut rate_hz) = ((0, 0.0), self.setup_at(0).rate_hz());
        for entry in self.entries_of(Topic::Inputs).to_vec() {
            let (batch, decoded) = self.inputs(&entry)?;
            if batch.rate_hz != rate_hz {
                (rate_change, rate_hz) = (
                    (batch.step, rate_change.1 + (batch.step - rate_change.0) as f64 / rate_hz),
                    batch.rate_hz,
                );
            }
            for (index, step) in decoded.steps.iter().enumerate() {
                let time = rate_change.1 + (batch.step - rate_change.0 + index as u64) as f64 / rate_hz;
                visit(time, &step.input, &decoded.written_in(index).collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }

    /// The step of the last snapshot that is no later than `step`.
    pub(super) fn snapshot_before(&self, step: u64) -> u64 {
        self.last_before(Topic::Snapshots, step).step
    }

    /// The last entry of `topic` at or before `step`. The topic must have at least one entry.
    fn last_before(&self, topic: Topic, step: u64) -> &Entry {
        &self.entries_of(topic)
            [self.entries_of(topic).partition_point(|entry| entry.step <= step).saturating_sub(1)]
    }

    /// The saved state at exactly `step`, if there is one.
    pub(super) fn snapshot_at(&mut self, step: u64) -> Result<Option<Vec<u64>>, InputError> {
        let words = |snapshot: messages::Snapshot| {
            snapshot.words.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect()
        };
        Ok(self.message_at(Topic::Snapshots, step)?.map(words))
    }

    /// Decodes the message of `topic` at exactly `step`, if there is one.
    pub(super) fn message_at<M: Message + Default>(
        &mut self,
        topic: Topic,
        step: u64,
    ) -> Result<Option<M>, InputError> {
        let entry = Some(self.last_before(topic, step)).filter(|entry| entry.step == step).cloned();
        entry.map(|entry| self.decode(&entry)).transpose()
    }

    /// The index of the last poses message at or before `time`.
    pub(super) fn poses_before(&self, time: f64) -> usize {
        self.entries_of(Topic::Poses).partition_point(|entry| entry.time <= time).saturating_sub(1)
    }

    /// Decodes the poses message at `index`, and returns it with its time, s.
    pub(super) fn poses(&mut self, index: usize) -> Result<(f64, messages::Poses), InputError> {
        let entry = self
            .entries_of(Topic::Poses)
            .get(index)
            .ok_or_else(|| self.read_error("it has no more poses"))?
            .clone();
        Ok((entry.time, self.decode(&entry)?))
    }

    /// The number of stored telemetry rows.
    pub fn row_count(&self) -> usize {
        self.entries_of(Topic::Telemetry).len()
    }

    /// A row of the stored telemetry, by channel name. A JSON null reads as NaN.
    pub fn row(&mut self, index: usize) -> Result<BTreeMap<String, f64>, InputError> {
        let entry = self.entries_of(Topic::Telemetry)[index].clone();
        let row: BTreeMap<String, Option<f64>> =
            serde_json::from_slice(self.bytes(&entry)?).map_err(|error| self.read_error(error))?;
        let row = row.into_iter().map(|(name, value)| (name, value.unwrap_or(f64::NAN)));
        Ok(row.chain([("time".into(), entry.time)]).collect())
    }
}

impl Index {
    /// Checks that a message continues the recording in order and without a gap, and indexes it. `files`
    /// accumulates the files of the setups.
    fn add(
        &mut self,
        topic: Topic,
        mut entry: Entry,
        bytes: &[u8],
        files: &mut Contents,
    ) -> Result<(), ChunkError> {
        use ChunkError::{Damage, Unsupported};
        let unreadable = |error: prost::DecodeError| {
            Damage(format!("a message of {} cannot be decoded: {error}", topic.name()))
        };
        entry.step = match topic {
            // A telemetry row has no step number, but follows the poses message of its step.
            Topic::Telemetry => self.entries[Topic::Poses as usize].last().map_or(0, |poses| poses.step),
            _ => Stamp::decode(bytes).map_err(unreadable)?.step,
        };
        let earlier = self.entries[topic as usize].last();
        let is_in_order = earlier.map_or(entry.step == 0 || topic == Topic::Events, |last| {
            last.step <= entry.step && last.time <= entry.time
        });
        let must_be_at_end = matches!(topic, Topic::Setup | Topic::Inputs | Topic::Events);
        if !is_in_order || entry.step > self.steps || (must_be_at_end && entry.step != self.steps) {
            return Err(Damage(format!(
                "{} is out of order or has a gap at step {}",
                topic.name(),
                entry.step
            )));
        }
        match topic {
            Topic::Setup => {
                let header = messages::Setup::decode(bytes).map_err(unreadable)?;
                if header.format != FORMAT {
                    let messages::Setup { format, version, .. } = header;
                    return Err(Unsupported(format!(
                        "its format is {format}, from grouser {version:.20}; this grouser reads only format {FORMAT}"
                    )));
                }
                let setup = Arc::new(Setup::decode(header, files).map_err(Damage)?);
                self.events.extend(
                    (!self.setups.is_empty()).then(|| (entry.step, entry.time, Event::Edit(setup.clone()))),
                );
                self.setups.push(setup);
            }
            Topic::Inputs => {
                let inputs = messages::Inputs::decode(bytes).map_err(unreadable)?;
                if !RATES_HZ.contains(&inputs.rate_hz) || inputs.digests.len() != 2 * inputs.count as usize {
                    return Err(Damage(format!(
                        "the inputs after step {} have an invalid rate or length",
                        entry.step
                    )));
                }
                (self.steps, self.state_hash) = (self.steps + u64::from(inputs.count), inputs.state_hash);
                self.rates_hz.push(inputs.rate_hz);
            }
            Topic::Events => {
                let messages::Event { kind, values, .. } =
                    messages::Event::decode(bytes).map_err(unreadable)?;
                let event = match (kind.as_str(), &values[..]) {
                    ("reset", []) => Event::Reset,
                    ("recover", []) => Event::Recover,
                    ("rate", &[rate_hz]) => Event::Rate(rate_hz),
                    ("throw", &[x, y, z, vx, vy, vz]) => {
                        Event::Throw { position: [x, y, z], velocity: [vx, vy, vz] }
                    }
                    ("rewind", &[to]) if to as u64 <= entry.step => Event::Rewind(to as u64),
                    _ => return Err(Unsupported(format!("there is an unknown event, `{kind:.40}`"))),
                };
                self.events.push((entry.step, entry.time, event));
            }
            Topic::Snapshots | Topic::Poses | Topic::Telemetry => {}
        }
        self.entries[topic as usize].push(entry);
        Ok(())
    }
}
