//! The reader of ASAM OpenCRG 1.2 files. Where the standard leaves room, it follows the reference library, the C API.

mod borders;
mod data;
mod header;
mod surface;

use std::sync::Arc;

use self::data::Body;
use self::header::{Header, Section};
use super::Network;
use crate::files::{InputError, Location, Source};

const SIZE_LIMIT_MIB: u64 = 4096;
const HEADER_LIMIT_MIB: usize = 16;
/// A chain of files that refer to one another has at most this many.
const MAX_FILES: usize = 8;
/// The start of the line that ends the header.
const SEPARATOR: &[u8] = b"$$$$";

/// The distance between cross-sections, m.
fn increment(road: &Section) -> f64 {
    road.get("reference_line_increment").unwrap_or(0.01)
}

/// The position of the separator, and that of the data after its line.
fn find_data(bytes: &[u8]) -> Option<[usize; 2]> {
    let head = &bytes[..bytes.len().min(HEADER_LIMIT_MIB << 20)];
    let start =
        memchr::memmem::find_iter(head, SEPARATOR).find(|&at| at > 0 && b"\r\n".contains(&head[at - 1]))?;
    let end = start + memchr::memchr2(b'\n', b'\r', &head[start..]).unwrap_or(head.len() - start);
    Some([start, (end + 1 + usize::from(bytes[end..].starts_with(b"\r\n"))).min(bytes.len())])
}

/// The header's text and the data. A file that only refers to another has no data.
fn split(location: &Location) -> Result<(Source, Option<Body>), InputError> {
    let mut bytes = location.read_bytes(SIZE_LIMIT_MIB)?;
    if find_data(&bytes).is_none() {
        if bytes.len() > HEADER_LIMIT_MIB << 20 {
            let cause =
                format!("no line of `$$$$` ends the header within the limit of {HEADER_LIMIT_MIB} MiB");
            return Err(InputError::at(cause, location.to_string()));
        }
        // Without binary data, the whole file is text, in any encoding.
        bytes = Arc::new(location.decode(&bytes)?.text.into_bytes());
    }
    let Some([end, start]) = find_data(&bytes) else { return Ok((location.decode(&bytes)?, None)) };
    let source = location.decode(&bytes[..end])?;
    let first_line = source.text.lines().count() + 2;
    Ok((source, Some(Body { bytes, start, first_line })))
}

pub fn load(location: &Location) -> Result<Network, InputError> {
    let (mut location, mut options, mut modifiers, mut ignored) = (location.clone(), None, None, Vec::new());
    for depth in 1..=MAX_FILES {
        let (source, body) = split(&location)?;
        let mut header = Header::parse(&source)?;
        // The sections of a file replace those of the file that it refers to.
        (options, modifiers) = (options.or(header.options.take()), modifiers.or(header.modifiers.take()));
        ignored.append(&mut header.ignored);
        match (header.reference.take(), body) {
            (Some((path, line)), _) if header.channels.is_empty() => {
                location = location.sibling(&path);
                let cause = match (depth == MAX_FILES, location.exists()) {
                    (true, _) => format!("more than {MAX_FILES} files refer to one another"),
                    (_, false) if path.starts_with('$') => {
                        "write the path out; environment variables are not expanded".into()
                    }
                    (_, false) => format!("cannot read {location}: no such file"),
                    (false, true) => continue,
                };
                return Err(source.error_on_line(line, cause));
            }
            (_, Some(body)) => {
                let data = data::read(&header, &source, &body)?;
                let network =
                    surface::build(data, &header.road, &options.unwrap_or_default(), modifiers.as_ref());
                return Ok(Network { ignored, ..network.map_err(|cause| source.error(cause))? });
            }
            (_, None) => {
                return Err(
                    source.error("this is not a whole OpenCRG file: no line of `$$$$` ends the header")
                );
            }
        }
    }
    unreachable!("the last file of a chain is refused if it refers to another")
}
