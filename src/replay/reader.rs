//! An open replay: an index of its messages, each of which is read when it is wanted.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use prost::Message;

use super::SharedFile;
use super::inputs::Step;
use super::messages::{self, Stamp, Topic};
use super::scan::{self, ChunkFault, Ending, Item};
use super::setup::add_new_channels;
use super::{ENGINE, Event, FORMAT, Setup};
use crate::files::{Contents, InputError, open_input};
use crate::sim::RATES_HZ;

#[derive(Clone)]
pub struct Entry {
    pub step: u64,
    pub time: f64,
    chunk: Range<u64>,
    bytes: Range<usize>,
}

#[derive(Default)]
struct Index {
    entries: [Vec<Entry>; Topic::ALL.len()],
    /// Of each entry of the inputs.
    rates_hz: Vec<f64>,
    setups: Vec<Arc<Setup>>,
    /// Each with the step that it follows, and the time.
    events: Vec<(u64, f64, Event)>,
    steps: u64,
    state_hash: u64,
    ending: Ending,
}

/// Clones share the file and its index.
#[derive(Clone)]
pub struct Replay {
    pub name: String,
    file: SharedFile,
    index: Arc<Index>,
    /// The place and the records of the chunk that was read last.
    chunk: (Range<u64>, Vec<u8>),
}

fn refusal(name: impl std::fmt::Display, cause: impl std::fmt::Display) -> InputError {
    InputError::new(format!("cannot read {name}: {cause}"))
}

impl Replay {
    pub fn is_named(name: &str) -> bool {
        Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mcap"))
    }

    pub fn open(path: &Path) -> Result<Self, InputError> {
        let unreadable = |cause: String| refusal(path.display(), cause);
        let file = match path.metadata() {
            Ok(found) if found.is_file() => open_input(path).map_err(|error| error.to_string()),
            Ok(_) => Err("it is not a file".into()),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Err("no such file".into()),
            Err(error) => Err(error.to_string()),
        };
        Self::of_file(file.map_err(unreadable)?, path.display().to_string())
    }

    pub fn of_file(file: File, name: String) -> Result<Self, InputError> {
        Self::read(Arc::new(Mutex::new(file)), name)
    }

    pub(super) fn read(file: SharedFile, name: String) -> Result<Self, InputError> {
        let (mut index, mut topics, mut files) = (Index::default(), BTreeMap::new(), Contents::new());
        let ending = scan::scan(&file, |chunk, records| {
            let mut at = 0;
            while at < records.len() {
                let item = scan::next_item(records, &mut at);
                match item.ok_or_else(|| ChunkFault::Damage("a record has a bad header".into()))? {
                    Item::Channel { id, topic } => {
                        topics.insert(
                            id,
                            Topic::ALL.into_iter().find(|known| known.name().as_bytes() == topic),
                        );
                    }
                    Item::Message { channel, time, bytes } => {
                        let Some(&Some(topic)) = topics.get(&channel) else { continue };
                        let entry = Entry { step: 0, time, chunk: chunk.clone(), bytes: bytes.clone() };
                        index.add(topic, entry, &records[bytes], &mut files)?;
                    }
                    Item::Other => {}
                }
            }
            Ok(())
        });
        index.ending = ending.map_err(|cause| refusal(&name, cause))?;
        if [Topic::Setup, Topic::Snapshots, Topic::Poses]
            .iter()
            .any(|&topic| index.entries[topic as usize].is_empty())
        {
            let cause = match index.ending {
                Ending::Whole => "it is no grouser replay".into(),
                Ending::CutShort => "it is cut short before its first step".into(),
                Ending::Damaged(damage) => format!("it is damaged before its first step: {damage}"),
            };
            return Err(refusal(&name, cause));
        }
        Ok(Self { name, file, index: Arc::new(index), chunk: Default::default() })
    }

    pub fn damaged(&self, cause: impl std::fmt::Display) -> InputError {
        refusal(&self.name, cause)
    }

    /// Whether the file stops early or is damaged, so that the drive may have been longer.
    pub fn is_cut_short(&self) -> bool {
        self.index.ending != Ending::Whole
    }

    /// The place and the cause of the damage at which reading stopped, if there is any.
    pub fn damage(&self) -> Option<&str> {
        if let Ending::Damaged(damage) = &self.index.ending { Some(damage) } else { None }
    }

    /// The stored channels of the first setup, and then those that edits added.
    pub fn all_channels(&self) -> Vec<String> {
        let mut all = Vec::new();
        self.index.setups.iter().for_each(|setup| add_new_channels(&mut all, setup.channels()));
        all
    }

    /// Whether this engine can read its snapshots, and promises the same bits.
    pub fn has_our_engine(&self) -> bool {
        self.index.setups.iter().all(|setup| setup.engine() == ENGINE)
    }

    pub fn steps(&self) -> u64 {
        self.index.steps
    }

    pub fn duration(&self) -> f64 {
        self.time_at(self.steps())
    }

    /// At its end, if that was stored.
    pub fn state_hash(&self) -> Option<u64> {
        Some(self.index.state_hash).filter(|&hash| hash != 0)
    }

    pub fn events(&self) -> &[(u64, f64, Event)] {
        &self.index.events
    }

    pub fn snapshot_count(&self) -> usize {
        self.of(Topic::Snapshots).len()
    }

    pub(super) fn setups(&self) -> Vec<Arc<Setup>> {
        self.index.setups.clone()
    }

    /// The one that made this step.
    pub fn setup_at(&self, step: u64) -> &Arc<Setup> {
        &self.index.setups[self.of(Topic::Setup).partition_point(|entry| entry.step < step).saturating_sub(1)]
    }

    fn of(&self, topic: Topic) -> &[Entry] {
        &self.index.entries[topic as usize]
    }

    /// All of them, in the file's order.
    pub(super) fn entries(&self) -> Vec<(Topic, Entry)> {
        let of = |topic: Topic| self.of(topic).iter().map(move |entry| (topic, entry.clone()));
        let mut entries: Vec<_> = Topic::ALL.into_iter().flat_map(of).collect();
        entries.sort_by_key(|(_, entry)| (entry.chunk.start, entry.bytes.start));
        entries
    }

    /// The last entry of the inputs that starts early enough, and its rate.
    fn run(&self, is_early_enough: impl Fn(&Entry) -> bool) -> Option<(&Entry, f64)> {
        let index = self.of(Topic::Inputs).partition_point(is_early_enough).checked_sub(1)?;
        Some((&self.of(Topic::Inputs)[index], self.index.rates_hz[index]))
    }

    pub fn time_at(&self, step: u64) -> f64 {
        let time = |(run, rate_hz): (&Entry, f64)| run.time + (step - run.step) as f64 / rate_hz;
        (self.run(|run| run.step <= step).map_or(0.0, time) * 1e9).round() / 1e9
    }

    /// The nearest one that it has.
    pub fn step_at(&self, time: f64) -> u64 {
        let step = |(run, rate_hz): (&Entry, f64)| {
            run.step.saturating_add(((time - run.time) * rate_hz).round() as u64)
        };
        self.run(|run| run.time <= time).map_or(0, step).min(self.steps())
    }

    pub(super) fn bytes(&mut self, entry: &Entry) -> Result<&[u8], InputError> {
        if self.chunk.0 != entry.chunk {
            self.chunk.0 = 0..0;
            scan::read_chunk(&self.file, &entry.chunk, &mut self.chunk.1)
                .map_err(|cause| self.damaged(cause))?;
            self.chunk.0 = entry.chunk.clone();
        }
        self.chunk
            .1
            .get(entry.bytes.clone())
            .ok_or_else(|| self.damaged("it has changed since it was opened"))
    }

    fn decode<M: Message + Default>(&mut self, entry: &Entry) -> Result<M, InputError> {
        M::decode(self.bytes(entry)?).map_err(|error| self.damaged(error))
    }

    pub(super) fn inputs(&mut self, entry: &Entry) -> Result<(messages::Inputs, Vec<Step>), InputError> {
        let inputs: messages::Inputs = self.decode(entry)?;
        inputs.steps().map(|steps| (inputs, steps)).map_err(|cause| self.damaged(cause))
    }

    /// The run of steps that has the one after `step`.
    pub(super) fn inputs_after(&mut self, step: u64) -> Result<(messages::Inputs, Vec<Step>), InputError> {
        let entry =
            self.run(|run| run.step <= step).ok_or_else(|| self.damaged("it has no steps"))?.0.clone();
        self.inputs(&entry)
    }

    /// Each step's input in turn, with the time at which it starts.
    pub fn for_each_input<E: From<InputError>>(
        &mut self,
        mut visit: impl FnMut(f64, &crate::vehicle::DriverInput) -> Result<(), E>,
    ) -> Result<(), E> {
        // Times are worked out as the simulation does, so that a script made of them gives the same inputs.
        let (mut since, mut rate_hz) = ((0, 0.0), self.setup_at(0).rate_hz());
        for entry in self.of(Topic::Inputs).to_vec() {
            let (run, steps) = self.inputs(&entry)?;
            if run.rate_hz != rate_hz {
                (since, rate_hz) = ((run.step, since.1 + (run.step - since.0) as f64 / rate_hz), run.rate_hz);
            }
            for (number, step) in (run.step - since.0..).zip(&steps) {
                visit(since.1 + number as f64 / rate_hz, &step.input)?;
            }
        }
        Ok(())
    }

    /// The step of the last snapshot that is no later than `step`.
    pub(super) fn snapshot_before(&self, step: u64) -> u64 {
        self.last_before(Topic::Snapshots, step).step
    }

    fn last_before(&self, topic: Topic, step: u64) -> &Entry {
        &self.of(topic)[self.of(topic).partition_point(|entry| entry.step <= step).saturating_sub(1)]
    }

    pub(super) fn snapshot_at(&mut self, step: u64) -> Result<Option<Vec<u64>>, InputError> {
        let words = |snapshot: messages::Snapshot| {
            snapshot.words.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect()
        };
        Ok(self.message_at(Topic::Snapshots, step)?.map(words))
    }

    pub(super) fn message_at<M: Message + Default>(
        &mut self,
        topic: Topic,
        step: u64,
    ) -> Result<Option<M>, InputError> {
        let entry = Some(self.last_before(topic, step)).filter(|entry| entry.step == step).cloned();
        entry.map(|entry| self.decode(&entry)).transpose()
    }

    /// The index of the last poses that are no later than `time`.
    pub(super) fn poses_before(&self, time: f64) -> usize {
        self.of(Topic::Poses).partition_point(|entry| entry.time <= time).saturating_sub(1)
    }

    pub(super) fn poses(&mut self, index: usize) -> Result<(f64, messages::Poses), InputError> {
        let entry =
            self.of(Topic::Poses).get(index).ok_or_else(|| self.damaged("it has no more poses"))?.clone();
        Ok((entry.time, self.decode(&entry)?))
    }

    pub fn row_count(&self) -> usize {
        self.of(Topic::Telemetry).len()
    }

    /// A row of the stored telemetry, by channel.
    pub fn row(&mut self, index: usize) -> Result<BTreeMap<String, f64>, InputError> {
        let entry = self.of(Topic::Telemetry)[index].clone();
        let row: BTreeMap<String, Option<f64>> =
            serde_json::from_slice(self.bytes(&entry)?).map_err(|error| self.damaged(error))?;
        let row = row.into_iter().map(|(name, value)| (name, value.unwrap_or(f64::NAN)));
        Ok(row.chain([("time".into(), entry.time)]).collect())
    }
}

impl Index {
    fn add(
        &mut self,
        topic: Topic,
        mut entry: Entry,
        bytes: &[u8],
        files: &mut Contents,
    ) -> Result<(), ChunkFault> {
        use ChunkFault::{Damage, Unsupported};
        let unreadable =
            |error: prost::DecodeError| Damage(format!("a message of {} is not ours: {error}", topic.name()));
        entry.step = match topic {
            // A row follows the poses of its step.
            Topic::Telemetry => self.entries[Topic::Poses as usize].last().map_or(0, |poses| poses.step),
            _ => Stamp::decode(bytes).map_err(unreadable)?.step,
        };
        let earlier = self.entries[topic as usize].last();
        let is_in_order = earlier.map_or(entry.step == 0 || topic == Topic::Events, |last| {
            last.step <= entry.step && last.time <= entry.time
        });
        let is_at_the_end = matches!(topic, Topic::Setup | Topic::Inputs | Topic::Events);
        if !is_in_order || entry.step > self.steps || (is_at_the_end && entry.step != self.steps) {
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
                    return Err(Damage(format!("the steps after {} do not add up", entry.step)));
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
