//! How deep wheels and tracks have pressed the soil, in square cells. Past a limit, the oldest heal.

use fnv::FnvHashMap;

use super::{SaveState, StateReader};
use crate::math::Vec2;

/// The side of a cell, m.
pub const CELL: f64 = 0.2;
const MAX_CELLS: usize = 1 << 17;
/// Depths count in these, m.
const DEPTH_STEP: f64 = 0.001;
const JOURNAL: usize = 1024;

/// x and y in 26 bits each, which repeat only after 13,000 km, and the depth in 12.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Rut(u64);

fn key(place: [i64; 2]) -> u64 {
    place.iter().fold(0, |key, &along| key << 26 | (along as u64 & 0x3ff_ffff))
}

fn place_of(point: &Vec2) -> [i64; 2] {
    [point.x, point.y].map(|along| (along / CELL).round() as i64)
}

impl Rut {
    /// Its middle is this many cells from the origin.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    pub fn place(self) -> [i64; 2] {
        [0, 26].map(|shift| (self.0 << shift) as i64 >> 38)
    }

    pub fn depth(self) -> f64 {
        (self.0 & 0xfff) as f64 * DEPTH_STEP
    }
}

/// The cells alone, for a picture.
#[derive(Clone, Default)]
pub struct RutCopy {
    /// One with no depth is unused.
    pub cells: Vec<Rut>,
    changes: u64,
}

/// It is empty where there is no soil.
#[derive(Clone, Default)]
pub struct Ruts {
    /// A ring, of which `made` have been used so far.
    cells: Vec<Rut>,
    made: u64,
    slots: FnvHashMap<u64, u32>,
    /// The slots of the last changes, so that a copy can follow cheaply.
    journal: Vec<u32>,
    changes: u64,
}

impl Ruts {
    /// Twice the room, so that the table clears out what has healed without growing.
    pub fn reserve(&mut self) {
        self.cells.resize(MAX_CELLS, Rut(0));
        self.journal.resize(JOURNAL, 0);
        self.slots.reserve(2 * MAX_CELLS + 2 - self.slots.len());
    }

    pub fn depth_at(&self, point: &Vec2) -> f64 {
        self.slots.get(&key(place_of(point))).map_or(0.0, |&slot| self.cells[slot as usize].depth())
    }

    /// Presses the cells along a line that reaches `half_width` each way from `middle`.
    pub fn press(&mut self, middle: &Vec2, half_width: &Vec2, depth: f64) {
        let (steps, count) = (
            ((depth / DEPTH_STEP) as u64).min(0xfff),
            (4.0 * half_width.norm() / CELL).ceil().clamp(1.0, 64.0) as u32,
        );
        for along in
            (0..count).filter(|_| steps > 0).map(|index| f64::from(2 * index + 1) / f64::from(count) - 1.0)
        {
            let key = key(place_of(&(middle + half_width * along)));
            let slot = self.slots.get(&key).copied().unwrap_or_else(|| self.claim(key));
            if self.cells[slot as usize].0 & 0xfff < steps {
                self.cells[slot as usize] = Rut(key << 12 | steps);
                self.journal[self.changes as usize % JOURNAL] = slot;
                self.changes += 1;
            }
        }
    }

    fn claim(&mut self, key: u64) -> u32 {
        let slot = self.made as usize % MAX_CELLS;
        let oldest = std::mem::take(&mut self.cells[slot]);
        if self.made >= MAX_CELLS as u64 {
            self.slots.remove(&(oldest.0 >> 12));
        }
        self.made += 1;
        self.slots.insert(key, slot as u32);
        slot as u32
    }

    pub fn update(&self, copy: &mut RutCopy) {
        if copy.cells.len() == self.cells.len() && self.changes.wrapping_sub(copy.changes) < JOURNAL as u64 {
            let slots =
                (copy.changes..self.changes).map(|change| self.journal[change as usize % JOURNAL] as usize);
            slots.for_each(|slot| copy.cells[slot] = self.cells[slot]);
        } else {
            copy.cells.clone_from(&self.cells);
        }
        copy.changes = self.changes;
    }

    pub fn max_words(&self) -> usize {
        self.cells.len()
    }

    fn used(&self) -> usize {
        self.made.min(MAX_CELLS as u64) as usize
    }
}

/// Each is saved less the one before it, which packs far better.
impl SaveState for Ruts {
    fn save(&self, out: &mut Vec<u64>) {
        out.push(self.made);
        out.extend(
            self.cells[..self.used()]
                .iter()
                .scan(0, |last, rut| Some(rut.0.wrapping_sub(std::mem::replace(last, rut.0)))),
        );
    }

    fn load(&mut self, from: &mut StateReader) {
        let (before, mut last) = (self.used(), 0_u64);
        self.cells[..before].fill(Rut(0));
        self.slots.clear();
        self.made = from.below(if self.cells.is_empty() { 1 } else { usize::MAX / 2 }) as u64;
        for slot in 0..self.used() {
            last = last.wrapping_add(from.next());
            self.cells[slot] = Rut(last);
            self.slots.insert(last >> 12, slot as u32);
        }
        self.changes += JOURNAL as u64;
    }
}
