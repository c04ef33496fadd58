//! Writes a replay's messages as MCAP. It writes whole chunks and never seeks back, so a truncated file is
//! readable up to its last complete chunk.

use std::io::{self, Seek, SeekFrom, Write};
use std::sync::{Arc, PoisonError};

use mcap::records::MessageHeader;
use mcap::{McapResult, WriteOptions};
use prost::Message;
use serde_json::json;

use super::messages::{self, Topic};
use super::poses::Sample;
use super::{Event, Replay, Setup, SharedFile};
use crate::files::Contents;
use crate::physics::match_by_name;

/// A chunk is closed automatically at this size, bytes.
const CHUNK_SIZE: u64 = 2 << 20;
const ZSTD_LEVEL: u32 = 5;
/// The precision of stored telemetry. Times and positions have a fixed number of decimals instead.
const SIGNIFICANT_DIGITS: i32 = 4;
const MAX_DECIMALS: i32 = 6;

/// Appends to a file whose cursor a reader on another thread may move.
struct Appender {
    file: SharedFile,
    written: u64,
}

impl Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        // Seeking fails on a pipe, which is harmless: no reader shares its cursor.
        file.seek(SeekFrom::Start(self.written)).ok();
        file.write(bytes).inspect(|&count| self.written += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Appender {
    /// Returns the current position. With seeking disabled, the MCAP writer asks for nothing else.
    fn seek(&mut self, _: SeekFrom) -> io::Result<u64> {
        Ok(self.written)
    }
}

/// For each stored channel, its index in a sample's telemetry, or `None` if the sample lacks it.
type ChannelIndices = Vec<Option<usize>>;

/// Encodes setups, events and samples, and writes them to an MCAP file.
pub struct Sink {
    writer: mcap::Writer<io::BufWriter<Appender>>,
    /// The MCAP channel id of each topic.
    channels: [u16; Topic::ALL.len()],
    /// The files written so far, which later setups do not repeat.
    files: Contents,
    /// The latest setup written.
    setup: Option<Arc<Setup>>,
    /// For each telemetry channel: its JSON key with the surrounding punctuation, and whether it is a time or
    /// a position.
    keys: Vec<(String, bool)>,
    /// The channel indices for samples with these signal names. They are not the identity when a drive is
    /// taken over from a replay: it keeps that replay's channels, though a later release may have more
    /// signals.
    channel_indices: Option<(Arc<[String]>, ChannelIndices)>,
}

impl Sink {
    pub fn new(file: SharedFile) -> McapResult<Self> {
        let options = WriteOptions::new()
            .library(concat!("grouser ", env!("CARGO_PKG_VERSION")))
            .disable_seeking(true)
            .chunk_size(Some(CHUNK_SIZE))
            .compression_level(ZSTD_LEVEL)
            .compression_threads(0);
        let mut writer = options.create(io::BufWriter::new(Appender { file, written: 0 }))?;
        let mut channels = [0; Topic::ALL.len()];
        for topic in Topic::ALL.into_iter().filter(|&topic| topic != Topic::Telemetry) {
            let schema = writer.add_schema(&topic.schema_name(), "protobuf", &messages::descriptors())?;
            channels[topic as usize] =
                writer.add_channel(schema, topic.name(), "protobuf", &Default::default())?;
        }
        Ok(Self {
            writer,
            channels,
            files: Contents::new(),
            setup: None,
            keys: Vec::new(),
            channel_indices: None,
        })
    }

    /// Writes an encoded message at simulated time `time`, s.
    pub fn write_message(&mut self, topic: Topic, time: f64, bytes: &[u8]) -> McapResult<()> {
        let (channel_id, log_time) = (self.channels[topic as usize], (time * 1e9).round() as u64);
        self.writer.write_to_known_channel(
            &MessageHeader { channel_id, sequence: 0, log_time, publish_time: log_time },
            bytes,
        )
    }

    /// Writes a setup, and registers the telemetry channel and JSON Schema for its signals.
    pub fn setup(&mut self, setup: &Arc<Setup>, step: u64, time: f64) -> McapResult<()> {
        let (names, topic) = (setup.channels(), Topic::Telemetry);
        let properties: serde_json::Map<_, _> =
            names.iter().map(|name| (name.clone(), json!({ "type": "number" }))).collect();
        let schema = json!({ "type": "object", "properties": properties }).to_string();
        let schema = self.writer.add_schema(&topic.schema_name(), "jsonschema", schema.as_bytes())?;
        self.channels[topic as usize] =
            self.writer.add_channel(schema, topic.name(), "json", &Default::default())?;
        let key = |(index, name): (usize, &String)| {
            let is_time_or_position = ["time", "x", "y", "z"]
                .contains(&name.rsplit('_').next().unwrap_or_default())
                && !name.starts_with("joint_");
            (format!("{}{}:", if index == 0 { '{' } else { ',' }, json!(name)), is_time_or_position)
        };
        (self.keys, self.setup) = (names.iter().enumerate().map(key).collect(), Some(setup.clone()));
        self.channel_indices = None;
        let message = setup.encode(step, &mut self.files).encode_to_vec();
        self.write_message(Topic::Setup, time, &message)
    }

    /// Writes an event. An edit is stored as a new setup.
    pub fn event(&mut self, event: &Event, step: u64, time: f64) -> McapResult<()> {
        let values = match *event {
            Event::Reset | Event::Recover => Vec::new(),
            Event::Rate(rate_hz) => vec![rate_hz],
            Event::Throw { position, velocity } => [position, velocity].concat(),
            Event::Rewind(to) => vec![to as f64],
            Event::Edit(ref setup) => return self.setup(setup, step, time),
        };
        self.write_message(
            Topic::Events,
            time,
            &messages::Event { step, kind: event.kind().into(), values }.encode_to_vec(),
        )
    }

    /// Writes a sample as a poses message followed by a row of rounded telemetry in JSON.
    pub fn sample(&mut self, sample: &Sample) -> McapResult<()> {
        let setup = self.setup.clone().expect("a setup comes first");
        self.write_message(
            Topic::Poses,
            sample.time,
            &sample.encode(&setup.header.carriers).encode_to_vec(),
        )?;
        self.channel_indices.take_if(|(names, _)| !Arc::ptr_eq(names, &sample.names));
        let (_, channel_indices) = self
            .channel_indices
            .get_or_insert_with(|| (sample.names.clone(), match_by_name(setup.channels(), &sample.names)));
        let mut text = Vec::new();
        for (index, ((key, is_time_or_position), source)) in
            self.keys.iter().zip(&*channel_indices).enumerate()
        {
            let Some(value) = source.map(|source| sample.telemetry[source]) else { continue };
            // Channel 0 is the simulated time, kept to 1 ns. Positions are kept to 0.1 mm.
            let decimals = match (index, is_time_or_position) {
                (0, _) => 9,
                (_, true) => 4,
                _ => (SIGNIFICANT_DIGITS - 1 - value.abs().max(1e-9).log10().floor() as i32)
                    .clamp(0, MAX_DECIMALS),
            };
            let scale = 10_f64.powi(decimals);
            text.extend(key.as_bytes());
            serde_json::to_writer(&mut text, &((value * scale).round() / scale + 0.0))
                .expect("a number can be written");
            text.truncate(text.strip_suffix(b".0").unwrap_or(&text).len());
        }
        text.push(b'}');
        self.write_message(Topic::Telemetry, sample.time, &text)
    }

    /// Copies the messages of `replay` up to the state after step `end`.
    pub fn copy_from(&mut self, replay: &mut Replay, end: u64) -> McapResult<()> {
        let (mut setups, unreadable) =
            (replay.setups().into_iter(), |error| io::Error::other(format!("{error}")));
        for (topic, entry) in replay.entries() {
            // These topics describe what follows their step, so at step `end` they lie beyond the copy.
            let applies_after_step = matches!(topic, Topic::Setup | Topic::Inputs | Topic::Events);
            let is_first = topic == Topic::Setup && self.setup.is_none();
            if entry.step + u64::from(applies_after_step && !is_first) > end {
                continue;
            }
            match topic {
                Topic::Setup => self.setup(
                    &setups.next().expect("every setup entry has a setup"),
                    entry.step,
                    entry.time,
                )?,
                Topic::Inputs => {
                    let (mut inputs, _) = replay.inputs(&entry).map_err(unreadable)?;
                    inputs.truncate(end - entry.step);
                    self.write_message(topic, entry.time, &inputs.encode_to_vec())?;
                }
                _ => self.write_message(topic, entry.time, replay.bytes(&entry).map_err(unreadable)?)?,
            }
        }
        Ok(())
    }

    /// Closes the current chunk, and passes it to the operating system.
    pub fn flush(&mut self) -> McapResult<()> {
        self.writer.flush()
    }

    /// Leaves the file with no index, so that it shows as cut short.
    pub fn abandon(self) {
        drop(self.writer.into_inner().into_parts());
    }

    /// Completes the file with its index, without which it counts as cut short.
    pub fn finish(mut self) -> McapResult<()> {
        self.writer.finish()?;
        Ok(self.writer.into_inner().flush()?)
    }
}
