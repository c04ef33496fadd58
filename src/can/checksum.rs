//! The checksums that protect a frame. Those named after a maker are as commaai/opendbc computes them.

use arrayvec::ArrayVec;
use crc::{CRC_8_AUTOSAR, CRC_8_GSM_A, CRC_8_SAE_J1850, Crc};
use serde::Deserialize;

use super::field::Bits;
use super::frame::{Frame, MAX_LENGTH};

/// The most bytes that may be added to the data before or after.
pub const MAX_EXTRA_BYTES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Sum,
    Xor,
    Crc8SaeJ1850,
    Crc8SaeJ1850Zero,
    Crc8Autosar,
    Toyota,
    Honda,
}

#[derive(Clone, Debug)]
pub struct Checksum {
    pub bits: Bits,
    pub method: Method,
    /// Bytes that are covered before the data, such as an AUTOSAR data ID.
    pub prefix: Vec<u8>,
    /// Bytes of which one is covered after the data, chosen by the frame's counter.
    pub suffixes: Vec<u8>,
}

impl Checksum {
    /// The checksum of a frame, which leaves out the checksum's own bits. `count` is the value of its rolling counter.
    pub fn of(&self, frame: &Frame, count: u64) -> u64 {
        const J1850: Crc<u8> = Crc::<u8>::new(&CRC_8_SAE_J1850);
        const J1850_ZERO: Crc<u8> = Crc::<u8>::new(&CRC_8_GSM_A);
        const AUTOSAR: Crc<u8> = Crc::<u8>::new(&CRC_8_AUTOSAR);
        let data = frame
            .bytes()
            .iter()
            .zip(self.bits.mask())
            .filter(|(_, mask)| *mask != 0xff)
            .map(|(byte, mask)| byte & !mask);
        let suffix = self.suffixes.get(count as usize % self.suffixes.len().max(1));
        let bytes: ArrayVec<u8, { MAX_LENGTH + MAX_EXTRA_BYTES + 1 }> =
            self.prefix.iter().copied().chain(data).chain(suffix.copied()).collect();
        let with_id = || bytes.iter().copied().chain(frame.id.number.to_le_bytes()).map(u64::from);
        let value = match self.method {
            Method::Sum => bytes.iter().map(|&byte| u64::from(byte)).sum(),
            Method::Xor => bytes.iter().fold(0, |all, &byte| all ^ u64::from(byte)),
            Method::Crc8SaeJ1850 => J1850.checksum(&bytes).into(),
            Method::Crc8SaeJ1850Zero => J1850_ZERO.checksum(&bytes).into(),
            Method::Crc8Autosar => AUTOSAR.checksum(&bytes).into(),
            Method::Toyota => with_id().sum::<u64>() + frame.length as u64,
            Method::Honda => (8 + 3 * u64::from(frame.id.is_extended))
                .wrapping_sub(with_id().map(|byte| (byte >> 4) + (byte & 0xf)).sum()),
        };
        value & self.bits.max()
    }
}
