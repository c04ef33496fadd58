//! The depth of the ruts that wheels and tracks leave in soil, on a sparse grid of square cells. A heap of
//! displaced soil has a negative depth.
//!
//! The number of cells is bounded. Beyond the bound, the oldest cell is reused and its rut disappears.

use fnv::FnvHashMap;

use super::{SaveState, StateReader};
use crate::math::Vec2;

/// The side length of a cell, m.
pub const CELL_SIZE: f64 = 0.2;
const MAX_CELLS: usize = 1 << 17;
/// The resolution of a stored depth, m.
const DEPTH_STEP: f64 = 0.001;
/// The greatest stored depth or height, in units of `DEPTH_STEP`.
const MAX_STEPS: i64 = 0x7ff;
/// The number of recent changes that the journal holds.
const JOURNAL_LENGTH: usize = 1024;

/// One cell, packed into a word. From the top bit: 26 bits each for the x and y cell coordinates, which wrap
/// only after 13,000 km, then 12 bits for the signed depth in units of `DEPTH_STEP`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Rut(u64);

/// Packs cell coordinates into the 52 bits that identify a cell.
fn key(cell: [i64; 2]) -> u64 {
    cell.iter().fold(0, |key, &coordinate| key << 26 | (coordinate as u64 & 0x3ff_ffff))
}

/// The coordinates of the cell that contains `point`.
fn cell_at(point: &Vec2) -> [i64; 2] {
    [point.x, point.y].map(|coordinate| (coordinate / CELL_SIZE).round() as i64)
}

impl Rut {
    /// The x and y of the cell's centre, in cells from the origin.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    pub fn cell(self) -> [i64; 2] {
        [0, 26].map(|shift| (self.0 << shift) as i64 >> 38)
    }

    /// The depth of the rut, m.
    pub fn depth(self) -> f64 {
        self.steps() as f64 * DEPTH_STEP
    }

    fn steps(self) -> i64 {
        (self.0 << 52) as i64 >> 52
    }
}

/// A copy of the cells for rendering, kept current by `Ruts::update_copy`.
#[derive(Clone, Default)]
pub struct RutCopy {
    /// A cell of zero depth is unused.
    pub cells: Vec<Rut>,
    /// The value of `Ruts::changes` at the last update.
    changes: u64,
}

/// All the ruts in the world. It stays empty, with no buffers, in a world without soil.
#[derive(Clone, Default)]
pub struct Ruts {
    /// A ring buffer of `MAX_CELLS` slots.
    cells: Vec<Rut>,
    /// The number of cells ever allocated. Modulo `MAX_CELLS`, it is the next slot to use.
    allocated: u64,
    /// Maps a cell's key to its slot in `cells`.
    slots: FnvHashMap<u64, u32>,
    /// A ring buffer of the slots that changed most recently, so that a copy can be updated incrementally.
    journal: Vec<u32>,
    /// The number of changes ever made.
    changes: u64,
}

impl Ruts {
    /// Allocates the buffers. The hash table gets twice the capacity that it needs, so that it can purge
    /// removed entries in place and never reallocates.
    pub fn reserve(&mut self) {
        self.cells.resize(MAX_CELLS, Rut(0));
        self.journal.resize(JOURNAL_LENGTH, 0);
        self.slots.reserve(2 * MAX_CELLS + 2 - self.slots.len());
    }

    /// The depth of the rut at a world x and y, m; 0 where there is none.
    pub fn depth_at(&self, point: &Vec2) -> f64 {
        self.slots.get(&key(cell_at(point))).map_or(0.0, |&slot| self.cells[slot as usize].depth())
    }

    /// Deepens to at least `depth`, in metres, the cells on the line from `centre - half_width` to
    /// `centre + half_width`. Returns the sum of their changes of depth, m.
    pub fn deepen(&mut self, centre: &Vec2, half_width: &Vec2, depth: f64) -> f64 {
        let (steps, count) = (
            ((depth / DEPTH_STEP) as i64).min(MAX_STEPS),
            (4.0 * half_width.norm() / CELL_SIZE).ceil().clamp(1.0, 64.0) as u32,
        );
        let places =
            (0..count).filter(|_| steps > 0).map(|index| f64::from(2 * index + 1) / f64::from(count) - 1.0);
        places.map(|along| self.change(&(centre + half_width * along), |old| old.max(steps))).sum()
    }

    /// Raises the cell at `point` by `height` metres, unless it is in a rut.
    pub fn heap(&mut self, point: &Vec2, height: f64) {
        let steps = (height / DEPTH_STEP + 0.5) as i64;
        if steps > 0 {
            self.change(point, |old| if old > 0 { old } else { (old - steps).max(-MAX_STEPS) });
        }
    }

    /// Replaces the depth of the cell at `point`, in units of `DEPTH_STEP`. Returns the change, m.
    fn change(&mut self, point: &Vec2, new_steps: impl Fn(i64) -> i64) -> f64 {
        let key = key(cell_at(point));
        let slot = self.slots.get(&key).copied().unwrap_or_else(|| self.allocate(key));
        let old = self.cells[slot as usize].steps();
        let new = new_steps(old);
        if new != old {
            self.cells[slot as usize] = Rut(key << 12 | (new & 0xfff) as u64);
            self.journal[self.changes as usize % JOURNAL_LENGTH] = slot;
            self.changes += 1;
        }
        (new - old) as f64 * DEPTH_STEP
    }

    /// Allocates a slot for the cell `key`, evicting the oldest cell if the ring is full.
    fn allocate(&mut self, key: u64) -> u32 {
        debug_assert_eq!(self.cells.len(), MAX_CELLS, "`reserve` must be called before a rut is made");
        let slot = self.allocated as usize % MAX_CELLS;
        let oldest = std::mem::take(&mut self.cells[slot]);
        if self.allocated >= MAX_CELLS as u64 {
            self.slots.remove(&(oldest.0 >> 12));
        }
        self.allocated += 1;
        self.slots.insert(key, slot as u32);
        slot as u32
    }

    /// Brings `copy` up to date: from the journal if that reaches back far enough, and otherwise in full.
    pub fn update_copy(&self, copy: &mut RutCopy) {
        if copy.cells.len() == self.cells.len()
            && self.changes.wrapping_sub(copy.changes) < JOURNAL_LENGTH as u64
        {
            let slots = (copy.changes..self.changes)
                .map(|change| self.journal[change as usize % JOURNAL_LENGTH] as usize);
            slots.for_each(|slot| copy.cells[slot] = self.cells[slot]);
        } else {
            copy.cells.clone_from(&self.cells);
        }
        copy.changes = self.changes;
    }

    /// The maximum number of words that the cells add to a saved state.
    pub fn max_words(&self) -> usize {
        self.cells.len()
    }

    /// The number of slots in use.
    fn used(&self) -> usize {
        self.allocated.min(MAX_CELLS as u64) as usize
    }
}

/// Each cell is saved as its difference from the previous one, which compresses far better.
impl SaveState for Ruts {
    fn save(&self, out: &mut Vec<u64>) {
        out.push(self.allocated);
        out.extend(
            self.cells[..self.used()]
                .iter()
                .scan(0, |last, rut| Some(rut.0.wrapping_sub(std::mem::replace(last, rut.0)))),
        );
    }

    fn load(&mut self, from: &mut StateReader) {
        let (previously_used, mut last) = (self.used(), 0_u64);
        self.cells[..previously_used].fill(Rut(0));
        self.slots.clear();
        self.allocated = from.next_below(if self.cells.is_empty() { 1 } else { usize::MAX / 2 }) as u64;
        for slot in 0..self.used() {
            last = last.wrapping_add(from.next());
            self.cells[slot] = Rut(last);
            self.slots.insert(last >> 12, slot as u32);
        }
        // Overrun the journal, so that every copy is refreshed in full.
        self.changes += JOURNAL_LENGTH as u64;
    }
}
