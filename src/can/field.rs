//! Where a DBC signal lies in a frame, and how its raw value stands for a physical one.

use std::ops::RangeInclusive;

use super::frame::MAX_LENGTH;

type Data = [u8; MAX_LENGTH];

/// A run of bits in a frame's data, read as one 64-bit number of either byte order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bits {
    is_big_endian: bool,
    shift: u32,
    pub length: u32,
}

impl Bits {
    /// `start` is as a DBC file gives it: the least significant bit of a little-endian signal, and the most significant
    /// of a big-endian one. `None` unless the bits lie within `bytes` bytes.
    pub fn new(start: u64, length: u64, is_big_endian: bool, bytes: usize) -> Option<Self> {
        let first = if is_big_endian { start ^ 7 } else { start };
        let end =
            first.checked_add(length).filter(|&end| length > 0 && end <= 8 * bytes.min(MAX_LENGTH) as u64)?;
        Some(Self {
            is_big_endian,
            shift: if is_big_endian { 64 - end } else { first } as u32,
            length: length as u32,
        })
    }

    /// The greatest raw value.
    pub fn max(&self) -> u64 {
        u64::MAX >> (64 - self.length)
    }

    fn word(&self, data: &Data) -> u64 {
        if self.is_big_endian { u64::from_be_bytes(*data) } else { u64::from_le_bytes(*data) }
    }

    pub fn get(&self, data: &Data) -> u64 {
        self.word(data) >> self.shift & self.max()
    }

    pub fn set(&self, data: &mut Data, raw: u64) {
        let word = self.word(data) & !(self.max() << self.shift) | (raw & self.max()) << self.shift;
        *data = if self.is_big_endian { word.to_be_bytes() } else { word.to_le_bytes() };
    }

    /// Data in which exactly these bits are set.
    pub fn mask(&self) -> Data {
        let mut data = Data::default();
        self.set(&mut data, u64::MAX);
        data
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Unsigned,
    Signed,
    /// IEEE 754, of 32 or 64 bits.
    Float,
}

/// A shorter field has no codes to spare.
const MIN_CODED_BITS: u32 = 4;

/// A multiplexer, and the raw values of it for which a signal is in the frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    pub bits: Bits,
    pub values: Vec<RangeInclusive<u64>>,
}

/// A physical value is the raw one times `factor`, plus `offset`.
#[derive(Clone, Debug)]
pub struct Field {
    pub bits: Bits,
    pub encoding: Encoding,
    pub factor: f64,
    pub offset: f64,
    /// The raw values that the DBC file allows.
    pub limits: RangeInclusive<f64>,
    /// From the outermost multiplexer inwards.
    pub selectors: Vec<Selector>,
}

impl Field {
    pub fn is_in(&self, data: &Data) -> bool {
        self.selectors
            .iter()
            .all(|selector| selector.values.iter().any(|values| values.contains(&selector.bits.get(data))))
    }

    /// Whether the raw value is one of the highest or lowest codes and beyond the limits, which means "not available" or
    /// "error". Other values beyond them are trusted, since many published files have wrong limits.
    pub fn is_unavailable(&self, data: &Data) -> bool {
        let (raw, max) = (self.bits.get(data), self.bits.max());
        let (is_extreme, number) = match self.encoding {
            Encoding::Unsigned => (raw >= max - 1, raw as f64),
            Encoding::Signed if raw == max / 2 + 1 => (true, -(raw as f64)),
            Encoding::Signed => (raw == max / 2, raw as f64),
            Encoding::Float => return false,
        };
        is_extreme && self.bits.length >= MIN_CODED_BITS && !self.limits.contains(&number)
    }

    pub fn decode(&self, data: &Data) -> f64 {
        let (raw, spare) = (self.bits.get(data), 64 - self.bits.length);
        let number = match self.encoding {
            Encoding::Unsigned => raw as f64,
            Encoding::Signed => ((raw << spare) as i64 >> spare) as f64,
            Encoding::Float if spare > 0 => f32::from_bits(raw as u32).into(),
            Encoding::Float => f64::from_bits(raw),
        };
        number * self.factor + self.offset
    }

    /// Writes the raw value that is nearest to `value`. Returns `false` if that is beyond what the bits can hold, in which
    /// case they saturate, or if it is NaN, which leaves them as they are.
    pub fn encode(&self, data: &mut Data, value: f64) -> bool {
        let (number, max) = ((value - self.offset) / self.factor, i128::from(self.bits.max()));
        let [least, greatest] = match self.encoding {
            Encoding::Unsigned => [0, max],
            Encoding::Signed => [-1 - max / 2, max / 2],
            Encoding::Float => {
                self.bits.set(
                    data,
                    if self.bits.length == 32 { (number as f32).to_bits().into() } else { number.to_bits() },
                );
                return true;
            }
        };
        if number.is_nan() {
            return false;
        }
        let whole = number.round() as i128;
        self.bits.set(data, whole.clamp(least, greatest) as u64);
        (least..=greatest).contains(&whole)
    }
}
