//! Reads a text file line by line, for files that are too large to hold in memory.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::source::{decode, describe_io_error, too_large};
use super::{InputError, Location};

const MAX_LINE_MIB: usize = 1;

/// One line, without its ending.
pub struct Line {
    /// The line's number, counted from 1.
    pub number: usize,
    pub text: String,
    /// Whether the file ends within the line, as it does when a logger loses power.
    pub is_unterminated: bool,
}

/// An iterator over the lines of a file, in the encodings and with the line endings that `Location::read` accepts.
pub struct Lines {
    location: Location,
    reader: BufReader<DecodeReaderBytes<File, Vec<u8>>>,
    limit_mib: u64,
    bytes_read: u64,
    count: usize,
    /// Whether the last line ended in a carriage return, so that a line feed after it ends no further line.
    follows_return: bool,
}

impl Lines {
    /// Opens the file at `path`. One that is larger than `limit_mib` is an error.
    pub fn open(path: &Path, limit_mib: u64) -> Result<Self, InputError> {
        let location = Location::disk(path);
        let file = super::open_input(path).map_err(|error| location.unreadable(&describe_io_error(error)))?;
        if file.metadata().is_ok_and(|metadata| metadata.len() > limit_mib << 20) {
            return Err(location.unreadable(&too_large(limit_mib)));
        }
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        let reader = BufReader::with_capacity(1 << 16, decoded);
        Ok(Self { location, reader, limit_mib, bytes_read: 0, count: 0, follows_return: false })
    }

    fn read_line(&mut self) -> Result<Option<Line>, String> {
        let mut bytes = Vec::new();
        let is_unterminated = loop {
            let buffer = self.reader.fill_buf().map_err(describe_io_error)?;
            let start = usize::from(std::mem::take(&mut self.follows_return) && buffer.starts_with(b"\n"));
            let end = buffer[start..].iter().position(|byte| b"\r\n".contains(byte)).map(|at| start + at);
            bytes.extend_from_slice(&buffer[start..end.unwrap_or(buffer.len())]);
            self.follows_return = end.is_some_and(|end| buffer[end] == b'\r');
            let used = end.map_or(buffer.len(), |end| end + 1);
            self.reader.consume(used);
            self.bytes_read += used as u64;
            // A pipe or a device has no length to check beforehand.
            if self.bytes_read > self.limit_mib << 20 {
                return Err(too_large(self.limit_mib));
            }
            if bytes.len() > MAX_LINE_MIB << 20 {
                return Err(format!("line {} is longer than {MAX_LINE_MIB} MiB", self.count + 1));
            }
            if end.is_some() || used == 0 {
                break end.is_none();
            }
        };
        // Some loggers pad a file with zeros.
        if is_unterminated && bytes.iter().all(|&byte| byte == 0) {
            return Ok(None);
        }
        self.count += 1;
        Ok(Some(Line { number: self.count, text: decode(&bytes)?, is_unterminated }))
    }
}

impl Iterator for Lines {
    type Item = Result<Line, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_line().map_err(|cause| self.location.unreadable(&cause)).transpose()
    }
}
