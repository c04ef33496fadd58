//! The layout of a closed ring of items in SIMD lanes. The ring is cut into eight consecutive segments, one
//! for each lane, and a row holds one item of every segment.
//!
//! Unless the count is a multiple of eight, some segments are one item short, and their last row is padding.

use arrayvec::ArrayVec;

use super::{Laned, Octet};

/// The greatest number of items in a ring.
pub const MAX_ITEMS: usize = 400;
const MAX_ROWS: usize = MAX_ITEMS / 8;

/// A set of a ring's items, as one bit for each slot.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection {
    pub bits: [u64; MAX_ROWS.div_ceil(8)],
}

impl Selection {
    #[inline(always)]
    pub fn contains(&self, slot: Slot) -> bool {
        self.bits[slot.row / 8] >> (8 * (slot.row % 8) + slot.lane) & 1 == 1
    }

    pub fn remove(&mut self, slot: Slot) {
        self.bits[slot.row / 8] &= !(1 << (8 * (slot.row % 8) + slot.lane));
    }

    /// Combines the bits of two sets with `operation`.
    #[inline(always)]
    pub fn combined(mut self, other: &Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        self.bits.iter_mut().zip(other.bits).for_each(|(bits, other)| *bits = operation(*bits, other));
        self
    }
}

/// An item's place in the layout.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    pub row: usize,
    pub lane: usize,
}

/// The mapping between a ring's items and their slots.
#[derive(Clone, Debug, Default)]
pub struct Ring {
    slots: Vec<Slot>,
    /// The index of each segment's first item.
    starts: [usize; 8],
    /// For each row: 1 in the lanes that hold an item, and 0 in the padding.
    occupied: Vec<Octet>,
}

impl Ring {
    pub fn new(count: usize) -> Self {
        assert!((9..=MAX_ITEMS).contains(&count), "the layout needs from 2 to MAX_ROWS rows");
        let (rows, long_segments) = (count.div_ceil(8), (count - 1) % 8 + 1);
        let length = |lane: usize| rows - usize::from(lane >= long_segments);
        Self {
            slots: (0..8).flat_map(|lane| (0..length(lane)).map(move |row| Slot { row, lane })).collect(),
            starts: std::array::from_fn(|lane| (0..lane).map(length).sum()),
            occupied: (0..rows).map(|row| Octet::from_fn(|lane| f32::from(row < length(lane)))).collect(),
        }
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.occupied.len()
    }

    /// The slot of each item, in the ring's order.
    #[inline(always)]
    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// The index of the item in `slot`, which must not be padding.
    #[inline(always)]
    pub fn index(&self, slot: Slot) -> usize {
        self.starts[slot.lane] + slot.row
    }

    /// 1 in the lanes of `row` that hold an item, and 0 in the padding.
    #[inline(always)]
    pub fn occupied(&self, row: usize) -> Octet {
        self.occupied[row]
    }

    /// 1 in the lanes whose segments have no padding, and 0 in the rest.
    #[inline(always)]
    pub fn long_segments(&self) -> Octet {
        self.occupied[self.rows() - 1]
    }

    /// The items that follow those of `row` round the ring.
    #[inline(always)]
    pub fn next<T: Laned>(&self, items: &[T], row: usize) -> T {
        match self.rows() - row {
            1 => items[0].rotated::<1>(),
            2 => items[row + 1].where_positive(self.long_segments(), &items[0].rotated::<1>()),
            _ => items[row + 1],
        }
    }

    /// The items that precede those of `row` round the ring.
    #[inline(always)]
    pub fn previous<T: Laned>(&self, items: &[T], row: usize) -> T {
        if row > 0 {
            return items[row - 1];
        }
        let last = self.rows() - 1;
        items[last].where_positive(self.long_segments(), &items[last - 1]).rotated::<7>()
    }

    /// The items for which `excess`, which is given each row, is negative.
    #[inline(always)]
    pub fn select(&self, mut excess: impl FnMut(usize) -> Octet) -> Selection {
        // Storing every row before reading any sign is what makes the compiler vectorise `excess`.
        let (mut values, mut selection) = (ArrayVec::<Octet, MAX_ROWS>::new(), Selection::default());
        for row in 0..self.rows() {
            values.push(excess(row));
        }
        for (row, (values, occupied)) in values.iter().zip(&self.occupied).enumerate() {
            let lanes = values.negative_lanes() & (*occupied * -1.0 + 0.5).negative_lanes();
            selection.bits[row / 8] |= u64::from(lanes) << (8 * (row % 8));
        }
        selection
    }

    /// Calls `visit` with the index of each selected item, row by row. A bit that is set for no item, as in a
    /// damaged saved state, is skipped.
    #[inline(always)]
    pub fn for_each(&self, selection: &Selection, mut visit: impl FnMut(usize)) {
        for (word, &bits) in selection.bits.iter().enumerate().take(self.rows().div_ceil(8)) {
            let mut bits = bits;
            while bits != 0 {
                let bit = bits.trailing_zeros() as usize;
                let index = self.index(Slot { row: 8 * word + bit / 8, lane: bit % 8 });
                if index < self.slots.len() {
                    visit(index);
                }
                bits &= bits - 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_item_lies_between_its_neighbours_for_any_count() {
        for count in 9..42 {
            let ring = Ring::new(count);
            let mut items = vec![Octet::ZERO; ring.rows()];
            (0_u8..).zip(ring.slots()).for_each(|(index, slot)| items[slot.row].0[slot.lane] = index.into());
            for (index, &slot) in ring.slots().iter().enumerate() {
                assert_eq!(ring.index(slot), index);
                assert_eq!(ring.next(&items, slot.row).lane(slot.lane) as usize, (index + 1) % count);
                assert_eq!(
                    ring.previous(&items, slot.row).lane(slot.lane) as usize,
                    (index + count - 1) % count
                );
            }
        }
    }
}
