//! A data frame of classic CAN.

/// The most data bytes that a frame holds.
pub const MAX_LENGTH: usize = 8;
pub const MAX_STANDARD_ID: u32 = 0x7ff;
pub const MAX_EXTENDED_ID: u32 = 0x1fff_ffff;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FrameId {
    pub number: u32,
    /// Whether the identifier has 29 bits, rather than 11.
    pub is_extended: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Frame {
    pub id: FrameId,
    pub length: usize,
    /// The bytes beyond `length` are zero.
    pub data: [u8; MAX_LENGTH],
}

impl Frame {
    pub fn new(id: FrameId, bytes: &[u8]) -> Option<Self> {
        let mut data = [0; MAX_LENGTH];
        data.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(Self { id, length: bytes.len(), data })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.data[..self.length]
    }

    /// The most bits that the frame can take on the bus, with its stuff bits and the gap after it. See Davis and others,
    /// "Controller Area Network (CAN) schedulability analysis: refuted, revisited and revised", 2007.
    pub fn worst_case_bits(&self) -> usize {
        10 * self.length + if self.id.is_extended { 80 } else { 55 }
    }
}
