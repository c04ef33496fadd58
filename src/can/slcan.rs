//! SLCAN, the ASCII protocol of Lawicel's CANUSB, which most serial CAN adapters speak.

use std::io::Write;

use arrayvec::ArrayVec;

use super::frame::{Frame, FrameId, MAX_EXTENDED_ID, MAX_STANDARD_ID};

/// The bit rates of the commands `S0` to `S8`, bit/s.
pub const BITRATES: [u32; 9] =
    [10_000, 20_000, 50_000, 100_000, 125_000, 250_000, 500_000, 800_000, 1_000_000];
/// The longest line: `T`, an identifier, a length, the data and a time stamp.
const MAX_LINE: usize = 1 + 8 + 1 + 16 + 4;
/// An adapter's answer to a command that it could not carry out.
const BELL: u8 = 7;
pub const CLOSE: &[u8] = b"C\r";

/// The commands that put an adapter on a bus of this bit rate, or `None` if SLCAN has no such rate.
pub fn open_commands(bitrate: u32) -> Option<String> {
    BITRATES.iter().position(|&rate| rate == bitrate).map(|code| format!("\rC\rS{code}\rO\r"))
}

pub fn encode(frame: &Frame, out: &mut Vec<u8>) {
    let (letter, digits) = if frame.id.is_extended { ('T', 8) } else { ('t', 3) };
    _ = write!(out, "{letter}{:0digits$X}{}", frame.id.number, frame.length);
    frame.bytes().iter().for_each(|byte| _ = write!(out, "{byte:02X}"));
    out.push(b'\r');
}

/// What has come from a bus.
#[derive(Debug, PartialEq)]
pub enum Arrival {
    Frame(Frame),
    /// A line that is no frame, or an error frame.
    Damage,
    /// The adapter has refused a command or a frame.
    Refusal,
}

fn hex(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |number, &digit| Some(number << 4 | char::from(digit).to_digit(16)?))
}

fn parse_frame(line: &[u8]) -> Option<Frame> {
    let (is_extended, digits, max) =
        if line[0] == b'T' { (true, 8, MAX_EXTENDED_ID) } else { (false, 3, MAX_STANDARD_ID) };
    let (id, rest) = line[1..].split_at_checked(digits)?;
    let (data, stamp) =
        rest.get(1..)?.split_at_checked(2 * hex(&rest[..1]).filter(|&length| length <= 8)? as usize)?;
    hex(stamp).filter(|_| [0, 4].contains(&stamp.len()))?;
    let bytes: ArrayVec<u8, 8> =
        data.chunks(2).map(|digits| hex(digits).map(|byte| byte as u8)).collect::<Option<_>>()?;
    Frame::new(FrameId { number: hex(id).filter(|&number| number <= max)?, is_extended }, &bytes)
}

/// Splits a stream of bytes into frames, in a fixed space.
#[derive(Default)]
pub struct Decoder {
    line: ArrayVec<u8, MAX_LINE>,
    has_overflowed: bool,
}

impl Decoder {
    pub fn push(&mut self, byte: u8) -> Option<Arrival> {
        if byte == BELL {
            return Some(Arrival::Refusal);
        } else if !b"\r\n".contains(&byte) {
            self.has_overflowed |= self.line.try_push(byte).is_err();
            return None;
        }
        let Self { line, has_overflowed } = std::mem::take(self);
        match line[..] {
            _ if has_overflowed => Some(Arrival::Damage),
            [b't' | b'T', ..] => Some(parse_frame(&line).map_or(Arrival::Damage, Arrival::Frame)),
            // Acknowledgements, remote frames, and the commands of a program that takes grouser for an adapter.
            [] | [b'z' | b'Z' | b'O' | b'C' | b'L' | b'V' | b'N' | b'F'] | [b'S' | b'Y', b'0'..=b'9'] => None,
            [b'r' | b'R', ..] if line[1..].iter().all(u8::is_ascii_hexdigit) => None,
            _ => Some(Arrival::Damage),
        }
    }
}
