//! A table of measured heights, read in place from the bytes of its file so that it needs no second copy.

use std::sync::Arc;

/// The bytes of one height: a big-endian IEEE 754 single.
pub const HEIGHT_BYTES: usize = 4;

/// Rows of heights in metres. A NaN marks a point that was not measured.
#[derive(Clone)]
pub struct HeightGrid {
    pub bytes: Arc<Vec<u8>>,
    /// The position in `bytes` of the first row's first height.
    pub start: usize,
    /// The number of bytes from one row to the next.
    pub stride: usize,
    /// The first and the last measured column of each row.
    pub measured: Vec<[u16; 2]>,
    /// Whether a point that was not measured takes the height of a neighbour in its row, rather than 0.
    pub gaps_copy_neighbour: bool,
    /// The height added to such a point, m.
    pub gap_offset: f32,
}

impl HeightGrid {
    #[inline(always)]
    fn stored(&self, row: usize, column: usize) -> f32 {
        let at = self.start + row * self.stride + column * HEIGHT_BYTES;
        f32::from_be_bytes(self.bytes[at..at + HEIGHT_BYTES].try_into().expect("the slice has four bytes"))
    }

    #[inline(always)]
    pub fn height(&self, row: usize, column: usize) -> f64 {
        let stored = self.stored(row, column);
        f64::from(if stored.is_nan() { self.fill_gap(row, column) } else { stored })
    }

    #[cold]
    fn fill_gap(&self, row: usize, column: usize) -> f32 {
        let [first, last] = self.measured[row].map(usize::from);
        let neighbours = (first..=column.clamp(first, last)).rev().map(|column| self.stored(row, column));
        let copied = neighbours.take_while(|_| self.gaps_copy_neighbour).find(|height| !height.is_nan());
        copied.unwrap_or(0.0) + self.gap_offset
    }
}
