//! The data section of an OpenCRG file: one record for each cross-section, as text or as big-endian floats.

use std::sync::Arc;

use rayon::prelude::*;

use super::header::{Channel, Encoding, Header, LATERAL_OFFSET, parse_number};
use crate::files::{InputError, Source};
use crate::physics::geometry::road::{HEIGHT_BYTES, HeightGrid};

const MAX_SECTIONS: usize = 10_000;
const MAX_ROWS: usize = 20_000_000;
/// The greatest magnitude of any value.
const MAX_VALUE: f64 = 1e5;
/// The number of characters in a full line of text data.
const LINE_LENGTH: usize = 80;

/// The measured road.
pub struct Data {
    /// The lateral offset of each column of `grid`, from right to left, m.
    pub offsets: Vec<f64>,
    pub grid: HeightGrid,
    /// The heading, the slope and the bank of each row. A channel that the file lacks is NaN.
    pub line: Vec<[f64; 3]>,
}

/// The data section: a file's bytes, where in them it starts, and the number of its first line.
pub struct Body {
    pub bytes: Arc<Vec<u8>>,
    pub start: usize,
    pub first_line: usize,
}

/// The lateral offset and the channel index of each long section, from right to left.
fn long_sections(header: &Header, source: &Source) -> Result<Vec<(f64, usize)>, InputError> {
    let is_section = |channel: &Channel| matches!(channel, Channel::Section(_) | Channel::SectionAt(_));
    let count = header.channels.iter().filter(|(channel, _)| is_section(channel)).count();
    if !(2..=MAX_SECTIONS).contains(&count) || header.channels.len() > 2 * MAX_SECTIONS {
        return Err(source.error(format!(
            "$KD_DEFINITION must define 2 to {MAX_SECTIONS} long sections, but has {count}"
        )));
    }
    let [right, left, step] =
        ["right", "left", "increment"].map(|key| header.road.get(&format!("long_section_v_{key}")));
    // As in the reference library, numbered sections start on the reference line if the header does not place them.
    let right = right.unwrap_or(0.0);
    let step = step.filter(|&step| step > 0.0).or(left.map(|left| (left - right) / (count - 1) as f64));
    let mut sections = Vec::new();
    for (index, &(channel, line)) in header.channels.iter().enumerate() {
        let offset = match (channel, step) {
            (Channel::SectionAt(offset), _) => offset,
            (Channel::Section(number), Some(step)) => {
                let offset = right + f64::from(number - 1) * step;
                if offset > left.unwrap_or(LATERAL_OFFSET.1) + step.abs() / 2.0 {
                    let cause =
                        format!("this long section is at v = {offset:.3} m, beyond `long_section_v_left`");
                    return Err(source.error_on_line(line, cause));
                }
                offset
            }
            (Channel::Section(_), None) => {
                let cause = "numbered long sections need `long_section_v_increment` or `long_section_v_left`";
                return Err(source.error_on_line(line, cause));
            }
            _ => continue,
        };
        sections.push((offset, index));
    }
    sections.sort_by(|a, b| a.0.total_cmp(&b.0));
    match sections.array_windows().find(|[right, left]| left.0 - right.0 < 1e-6) {
        Some([_, (offset, index)]) => Err(source
            .error_on_line(header.channels[*index].1, format!("two long sections are at v = {offset} m"))),
        None => Ok(sections),
    }
}

/// The lines of text that are not blank, each with its index and its position in `bytes`.
fn lines(bytes: &[u8]) -> impl Iterator<Item = (usize, usize, &[u8])> {
    let mut position = 0;
    let all = std::iter::from_fn(move || {
        let (start, rest) = (position, bytes.get(position..).filter(|rest| !rest.is_empty())?);
        let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        position += length + 1 + usize::from(rest[length..].starts_with(b"\r\n"));
        // Old DOS tools end a file with Ctrl-Z, and some exporters pad it with zeros.
        let used =
            rest[..length].iter().rposition(|byte| !b" \t\0\x1a".contains(byte)).map_or(0, |last| last + 1);
        Some((start, &rest[..used]))
    });
    all.enumerate()
        .filter(|(_, (_, line))| !line.is_empty())
        .map(|(index, (start, line))| (index, start, line))
}

/// Reads the record at the start of `bytes`. An error has the index of its line.
fn read_text_record(bytes: &[u8], width: usize, values: &mut [f64]) -> Result<(), (usize, String)> {
    for (values, (index, _, line)) in values.chunks_mut(LINE_LENGTH / width).zip(lines(bytes)) {
        if line.len().div_ceil(width) != values.len() {
            let cause = format!(
                "expected {} values of {width} characters each, but the line has {}",
                values.len(),
                line.len()
            );
            return Err((index, cause + " characters"));
        }
        for (value, field) in values.iter_mut().zip(line.chunks(width)) {
            let field = field.trim_ascii();
            let number = str::from_utf8(field).ok().and_then(parse_number);
            *value = match number {
                _ if field.starts_with(b"*") => f64::NAN,
                Some(number) if number.is_nan() || number.abs() <= MAX_VALUE => number,
                _ => {
                    return Err((
                        index,
                        format!("`{}` is not a number within ±{MAX_VALUE}", String::from_utf8_lossy(field)),
                    ));
                }
            };
        }
    }
    Ok(())
}

fn read_binary_record(bytes: &[u8], width: usize, values: &mut [f64]) -> Result<(), usize> {
    if width == HEIGHT_BYTES {
        values
            .iter_mut()
            .zip(bytes.as_chunks().0)
            .for_each(|(value, bytes)| *value = f32::from_be_bytes(*bytes).into());
    } else {
        values
            .iter_mut()
            .zip(bytes.as_chunks().0)
            .for_each(|(value, bytes)| *value = f64::from_be_bytes(*bytes));
    }
    values.iter().position(|value| value.abs() > MAX_VALUE).map_or(Ok(()), Err)
}

/// `source` is the header's text, which places the errors.
pub fn read(header: &Header, source: &Source, body: &Body) -> Result<Data, InputError> {
    let (sections, bytes, count) =
        (long_sections(header, source)?, &body.bytes[body.start..], header.channels.len());
    let road = &header.road;
    let length = road.get("reference_line_end_u").map(|end| end - road.or_zero("reference_line_start_u"));
    let stated = length.map(|length| (length / super::increment(road)).round() as usize + 1);
    // For text, the line index and the position at which each record starts.
    let mut records = Vec::new();
    let (found, rows) = match header.encoding {
        Encoding::Text(width) => {
            let (lines_each, mut total) = (count.div_ceil(LINE_LENGTH / width), 0);
            let starts = lines(bytes).inspect(|_| total += 1).step_by(lines_each).take(MAX_ROWS + 1);
            records.extend(starts.map(|(index, start, _)| (index, start)));
            if let (Some(&(index, _)), true) =
                (records.last(), total % lines_each > 0 && records.len() <= MAX_ROWS)
            {
                return Err(source.error_on_line(body.first_line + index, "the file ends within this record"));
            }
            // Each value takes nearly its width, so this bounds the memory that a damaged header can claim.
            (records.len().min(bytes.len() / count), records.len())
        }
        Encoding::Binary(width) => {
            // The last 80 bytes are padded with NaN.
            let is_padding = |value: &&[u8]| {
                let mut number = [0.0];
                read_binary_record(value, width, &mut number).is_ok() && number[0].is_nan()
            };
            let padding =
                bytes.chunks_exact(width).rev().take(LINE_LENGTH / width - 1).take_while(is_padding).count();
            let (values, found) = (bytes.len() / width, bytes.len() / width / count);
            if let Some(stated) = stated.filter(|stated| {
                values > stated.saturating_add(1).saturating_mul(count).saturating_add(LINE_LENGTH / width)
            }) {
                let cause = format!(
                    "the header calls for {stated} records of {count} values, but the data hold {values} values"
                );
                return Err(source.error_on_line(body.first_line, cause));
            }
            (found, stated.unwrap_or((values - padding).div_ceil(count)))
        }
    };
    let needed = rows.max(stated.unwrap_or(0)).max(2);
    if needed > MAX_ROWS {
        return Err(source.error(format!("this road has more than the limit of {MAX_ROWS} cross-sections")));
    } else if found < needed {
        let cause = format!(
            "the header calls for {needed} records, but the data hold {found}; the file may have been cut short"
        );
        return Err(source.error_on_line(body.first_line, cause));
    } else if rows < 2 {
        return Err(source
            .error_on_line(body.first_line, "a road needs two records, but this one ends where it starts"));
    }

    let first = sections[0].1;
    let is_in_place = header.encoding == Encoding::Binary(HEIGHT_BYTES)
        && sections.iter().map(|it| it.1).eq(first..first + sections.len());
    // Heights that are read in place need no copy, but each row still takes a byte, to keep the chunks in step.
    let stride = if is_in_place { 1 } else { sections.len() * HEIGHT_BYTES };
    let (mut copy, mut line, mut measured) =
        (vec![0; rows * stride], vec![[0.0; 3]; rows], vec![[0; 2]; rows]);
    let find = |wanted: Channel| header.channels.iter().position(|(channel, _)| *channel == wanted);
    let line_channels = [Channel::Heading, Channel::Slope, Channel::Bank].map(find);
    let error_in = |row: usize, line: usize, cause: String| match header.encoding {
        Encoding::Text(_) => source.error_on_line(body.first_line + records[row].0 + line, cause),
        Encoding::Binary(width) => InputError::at(
            cause,
            format!("{}, record {} at byte {}", source.location, row + 1, body.start + row * count * width),
        ),
    };
    let failure =
        (copy.par_chunks_mut(stride), &mut line, &mut measured).into_par_iter().enumerate().map_init(
            || vec![0.0; count],
            |values, (row, (copy, line, measured))| {
                match header.encoding {
                    Encoding::Text(width) => read_text_record(&bytes[records[row].1..], width, values)
                        .map_err(|(line, cause)| error_in(row, line, cause))?,
                    Encoding::Binary(width) => {
                        read_binary_record(&bytes[row * count * width..], width, values).map_err(|index| {
                            error_in(row, 0, format!("value {} is not within ±{MAX_VALUE}", index + 1))
                        })?
                    }
                }
                *line = line_channels.map(|channel| channel.map_or(f64::NAN, |index| values[index]));
                if row > 0 && line_channels.iter().flatten().any(|&index| values[index].is_nan()) {
                    return Err(error_in(row, 0, "this record lacks its heading, slope or bank".into()));
                }
                let (heights, is_measured) =
                    (sections.iter().map(|it| values[it.1]), |height: f64| !height.is_nan());
                *measured = [heights.clone().position(is_measured), heights.clone().rposition(is_measured)]
                    .map(|column| column.unwrap_or(0) as u16);
                copy.as_chunks_mut()
                    .0
                    .iter_mut()
                    .zip(heights)
                    .for_each(|(bytes, height)| *bytes = (height as f32).to_be_bytes());
                Ok(())
            },
        );
    failure.find_map_first(Result::err).map_or(Ok(()), Err)?;
    let (bytes, start, stride) = match is_in_place {
        true => (body.bytes.clone(), body.start + first * HEIGHT_BYTES, count * HEIGHT_BYTES),
        false => (Arc::new(copy), 0, stride),
    };
    let grid = HeightGrid { bytes, start, stride, measured, gaps_copy_neighbour: true, gap_offset: 0.0 };
    Ok(Data { offsets: sections.iter().map(|section| section.0).collect(), grid, line })
}
