//! The rig's binary framing: a payload and its CRC-16, COBS-encoded and ended by a zero byte. docs/rig-protocol.md
//! gives the layout. Frames of eleven bytes each way allow 1 kHz at 115200 baud.

use crc::{CRC_16_IBM_3740, Crc};

use super::keys::{Draft, Key, KeyFaults};
use super::message::Feedback;
use crate::vehicle::Gear;

const CHECKSUM: Crc<u16> = Crc::<u16>::new(&CRC_16_IBM_3740);
/// The value of the gear byte that selects Drive (automatic shifting).
const DRIVE: i8 = i8::MAX;

/// The length of a payload that has all the controls. The values of the `send` keys follow.
const CONTROLS_LENGTH: usize = 8;

/// Decodes a frame, given without its terminating zero, into `draft`. Fields that a short frame omits keep their
/// values. `send` has the name and the key of each value after the controls. Returns `None` if the frame is
/// malformed or fails its checksum.
pub fn parse(
    frame: &mut [u8],
    send: &[(String, Key)],
    draft: &mut Draft,
    faults: &mut KeyFaults,
) -> Option<()> {
    debug_assert!(!frame.contains(&0), "a COBS frame has no zero byte before its terminator");
    let length = cobs::decode_in_place(frame).ok()?;
    let (payload, &checksum) = frame[..length].split_last_chunk()?;
    let (&[seq, low, high], rest) = payload.split_first_chunk()?;
    if CHECKSUM.checksum(payload) != u16::from_le_bytes(checksum) {
        return None;
    }
    let state = &mut draft.state;
    let input = &mut state.input;
    (state.seq, input.steering) =
        (Some(seq.into()), (f64::from(i16::from_le_bytes([low, high])) / 32767.0).max(-1.0));
    state.wheel = input.steering;
    for (index, pedal) in
        [(0, &mut input.throttle), (1, &mut input.brake), (2, &mut input.clutch), (4, &mut input.handbrake)]
    {
        *pedal = rest.get(index).map_or(*pedal, |&byte| f64::from(byte) / 255.0);
    }
    input.gear = match rest.get(3).map(|byte| byte.cast_signed()) {
        None => input.gear,
        Some(DRIVE) => Gear::Drive,
        Some(number) => Gear::from_number(number.into()),
    };
    let (values, surplus) = payload.get(CONTROLS_LENGTH..).unwrap_or_default().as_chunks();
    if !send.is_empty() && (!surplus.is_empty() || values.len() > send.len()) {
        return None;
    }
    for ((name, key), &bytes) in send.iter().zip(values) {
        let value = Some(f32::from_le_bytes(bytes).into()).filter(|&value| value != f64::NEG_INFINITY);
        if draft.set(*key, value).is_none() {
            faults.bad_values.add(name);
            return None;
        }
    }
    Some(())
}

/// Appends the checksum to a payload, COBS-encodes the result, and adds the terminating zero.
pub fn frame(payload: &[u8]) -> Vec<u8> {
    let checked = [payload, &CHECKSUM.checksum(payload).to_le_bytes()].concat();
    let mut frame = vec![0; cobs::max_encoding_length(checked.len()) + 1];
    let length = cobs::encode(&checked, &mut frame);
    frame.truncate(length + 1);
    frame
}

/// Encodes a reply frame. Torque and speed are sent in hundredths, and engine speed in units of 100 rpm.
pub fn reply(&Feedback { seq, torque, speed, engine_rpm, gear, ref signals }: &Feedback) -> Vec<u8> {
    let [torque, speed] = [torque, speed].map(|value| ((value * 100.0).round() as i16).to_le_bytes());
    let fixed =
        [seq as u8, torque[0], torque[1], speed[0], speed[1], (engine_rpm / 100.0).round() as u8, gear as u8];
    let values = signals.iter().flat_map(|&value| (value as f32).to_le_bytes());
    frame(&fixed.into_iter().chain(values).collect::<Vec<_>>())
}
