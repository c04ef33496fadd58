//! Low-level reading of an MCAP file's chunks. Every length is checked before use, and every checksum
//! verified.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::PoisonError;

use mcap::records::{Record, op};
use mcap::sans_io::linear_reader::{LinearReadEvent, LinearReader, LinearReaderOptions};
use mcap::{MAGIC, McapError};

use super::SharedFile;

/// The size limit of a chunk, compressed or not, bytes. The largest chunk holds the drive's files.
const MAX_CHUNK_SIZE: usize = 1 << 30;
const READ_SIZE: usize = 1 << 20;
/// The size of a record's header: a 1-byte opcode and an 8-byte length.
const RECORD_HEADER_SIZE: usize = 9;

/// Locks the shared file, seeks to `offset` and calls `read`.
fn read_at(
    file: &SharedFile,
    offset: u64,
    read: impl FnOnce(&mut File) -> std::io::Result<usize>,
) -> Result<usize, String> {
    let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
    file.seek(SeekFrom::Start(offset)).and_then(|_| read(&mut file)).map_err(|error| error.to_string())
}

/// Whether the MCAP magic bytes, which open and close a complete file, are at `at`.
fn has_magic(file: &SharedFile, at: SeekFrom) -> bool {
    let (mut file, mut found) = (file.lock().unwrap_or_else(PoisonError::into_inner), [0; MAGIC.len()]);
    file.seek(at).and_then(|_| file.read_exact(&mut found)).is_ok() && found == MAGIC
}

/// How a file ends.
#[derive(Default, PartialEq)]
pub enum Ending {
    #[default]
    Complete,
    /// Writing stopped early, as at a crash, a full disk or a power cut.
    CutShort,
    /// The file is corrupt. The message gives the position and the cause; nothing after that has been read.
    Damaged(String),
}

/// Why a chunk cannot be used.
pub enum ChunkError {
    /// The chunk is corrupt or does not continue the earlier chunks, so the replay ends before it.
    Damage(String),
    /// The chunk is intact but needs a later release. The whole file is rejected, since playing only the
    /// earlier chunks would misrepresent the drive.
    Unsupported(String),
}

/// Calls `visit` with each chunk's byte range in the file and its decompressed records, up to the first
/// damage.
pub fn scan(
    file: &SharedFile,
    mut visit: impl FnMut(Range<u64>, &[u8]) -> Result<(), ChunkError>,
) -> Result<Ending, String> {
    if !has_magic(file, SeekFrom::Start(0)) {
        return Err("it is not an MCAP file".into());
    }
    let options = LinearReaderOptions::default()
        .with_emit_chunks(true)
        .with_validate_data_section_crc(true)
        .with_validate_summary_section_crc(true)
        .with_record_length_limit(MAX_CHUNK_SIZE);
    let (mut reader, mut read, mut offset) = (LinearReader::new_with_options(options), 0, MAGIC.len() as u64);
    let mut records = Vec::new();
    while let Some(event) = reader.next_event() {
        let (position, is_at_end) = (
            offset,
            matches!(event, Ok(LinearReadEvent::Record { opcode: 0, .. }) | Err(McapError::UnexpectedEof)),
        );
        let damage = match event {
            Ok(LinearReadEvent::ReadRequest(wanted)) => {
                let count = read_at(file, read, |file| file.read(reader.insert(wanted.min(READ_SIZE))))?;
                reader.notify_read(count);
                read += count as u64;
                continue;
            }
            _ if is_at_end => format!("near byte {position}, a record runs past the end"),
            Ok(LinearReadEvent::Record { opcode, data }) => {
                let start = offset + RECORD_HEADER_SIZE as u64;
                offset = start + data.len() as u64;
                if opcode != op::CHUNK {
                    continue;
                }
                let decompressed = decompress(data, &mut records).map_err(ChunkError::Damage);
                match decompressed.and_then(|()| visit(start..offset, &records)) {
                    Ok(()) => continue,
                    Err(ChunkError::Damage(cause)) => format!("near byte {position}, {cause}"),
                    Err(ChunkError::Unsupported(cause)) => return Err(cause),
                }
            }
            Err(McapError::BadDataCrc { .. } | McapError::BadSummaryCrc { .. }) => {
                "the file's checksum is wrong".into()
            }
            Err(error) => format!("near byte {position}, {error}"),
        };
        // A power cut leaves zeros or a part of a record where the data stops. More than that is damage.
        let is_cut = is_at_end || is_zero_from(file, offset.saturating_sub(1))?;
        let has_footer = read > MAGIC.len() as u64 && has_magic(file, SeekFrom::End(-(MAGIC.len() as i64)));
        return Ok(if is_cut && !has_footer { Ending::CutShort } else { Ending::Damaged(damage) });
    }
    Ok(Ending::Complete)
}

/// Whether every byte from `offset` to the end of the file is zero.
fn is_zero_from(file: &SharedFile, offset: u64) -> Result<bool, String> {
    let is_zero = |byte: &std::io::Result<u8>| matches!(byte, Ok(0));
    read_at(file, offset, |file| Ok(BufReader::new(file).bytes().skip_while(is_zero).take(1).count()))
        .map(|others| others == 0)
}

/// Reads and decompresses into `records` the chunk that `scan` found at `range`.
pub fn read_chunk(file: &SharedFile, range: &Range<u64>, records: &mut Vec<u8>) -> Result<(), String> {
    let mut compressed = Vec::new();
    read_at(file, range.start, |file| file.take(range.end - range.start).read_to_end(&mut compressed))?;
    decompress(&compressed, records)
}

/// Decompresses the body of a chunk record into `records`, and verifies its size and checksum.
fn decompress(chunk: &[u8], records: &mut Vec<u8>) -> Result<(), String> {
    // The upper three bytes of the length of the compression's name must be zero. The parser would otherwise
    // allocate whatever length a corrupt file claims.
    const NAME_LENGTH: Range<usize> = 29..32;
    let parsed = (chunk.get(NAME_LENGTH) == Some(&[0; 3])).then(|| mcap::parse_record(op::CHUNK, chunk));
    let Some(Ok(Record::Chunk { header, data })) = parsed else {
        return Err("a chunk has a bad header".into());
    };
    if header.uncompressed_size > MAX_CHUNK_SIZE as u64 {
        return Err(format!("a chunk is larger than the limit of {} MiB", MAX_CHUNK_SIZE >> 20));
    }
    records.clear();
    match header.compression.as_str() {
        "" => records.extend_from_slice(&data),
        "zstd" => {
            let decoder = zstd::Decoder::with_buffer(&data[..]);
            let read =
                decoder.and_then(|decoder| decoder.take(header.uncompressed_size).read_to_end(records));
            read.map_err(|_| "a chunk cannot be decompressed")?;
        }
        other => return Err(format!("a chunk is compressed with `{}`, not zstd", other.escape_debug())),
    }
    let is_valid = header.uncompressed_crc == 0 || header.uncompressed_crc == crc32fast::hash(records);
    if is_valid && records.len() as u64 == header.uncompressed_size {
        Ok(())
    } else {
        Err("a chunk's checksum is wrong".into())
    }
}

/// A record within a chunk. A message has its time in seconds, and its payload's byte range in the chunk.
pub enum ChunkRecord<'a> {
    Channel { id: u16, topic: &'a [u8] },
    Message { channel: u16, time: f64, bytes: Range<usize> },
    Other,
}

/// Parses the record at offset `*at` of a decompressed chunk, and advances `at` past it. `None` if the record
/// is malformed.
pub fn next_record<'a>(records: &'a [u8], at: &mut usize) -> Option<ChunkRecord<'a>> {
    let ([opcode, length @ ..], rest) = records.get(*at..)?.split_first_chunk::<RECORD_HEADER_SIZE>()?;
    let body = rest.get(..usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
    *at += RECORD_HEADER_SIZE + body.len();
    Some(match *opcode {
        op::CHANNEL => {
            let (&[low, high, _, _, length @ ..], rest) = body.split_first_chunk::<8>()?;
            ChunkRecord::Channel {
                id: u16::from_le_bytes([low, high]),
                topic: rest.get(..u32::from_le_bytes(length) as usize)?,
            }
        }
        op::MESSAGE => {
            let Record::Message { header, data } = mcap::parse_record(op::MESSAGE, body).ok()? else {
                return None;
            };
            ChunkRecord::Message {
                channel: header.channel_id,
                time: header.log_time as f64 / 1e9,
                bytes: *at - data.len()..*at,
            }
        }
        _ => ChunkRecord::Other,
    })
}
