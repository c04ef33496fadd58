//! Saves all that a step changes as 64-bit words, and loads it back in place.
//!
//! Shapes, masses and settings are not saved, so a state loads only into a world that was built
//! from the same files. Once their buffers are sized, neither direction allocates.

use arrayvec::ArrayVec;

use super::Arena;
use crate::math::{Lanes, Pose, Quat};

pub trait SaveState {
    fn save(&self, out: &mut Vec<u64>);
    fn load(&mut self, from: &mut StateReader);
}

/// StateReader on their way back. After a bad one, all read as zero.
pub struct StateReader<'a> {
    rest: &'a [u64],
    is_valid: bool,
    pub(super) counts: HandleCounts,
}

/// How many items of each kind the world has. A loaded handle must be below its count.
#[derive(Clone, Copy)]
pub(super) struct HandleCounts {
    pub bodies: usize,
    pub shafts: usize,
    pub colliders: usize,
}

impl<'a> StateReader<'a> {
    pub(super) fn new(words: &'a [u64], counts: HandleCounts) -> Self {
        Self { rest: words, is_valid: true, counts }
    }

    pub fn next(&mut self) -> u64 {
        let word = self.rest.split_off_first();
        self.require(word.is_some());
        word.copied().unwrap_or(0)
    }

    /// An index or a count.
    pub fn below(&mut self, bound: usize) -> usize {
        let word = self.next();
        if self.require(word < bound as u64) { word as usize } else { 0 }
    }

    /// Returns whether all has been sound so far.
    pub fn require(&mut self, holds: bool) -> bool {
        if !holds {
            (self.is_valid, self.rest) = (false, &[]);
        }
        self.is_valid
    }

    /// Whether all were sound, and none is left over.
    pub fn finish(self) -> bool {
        self.is_valid && self.rest.is_empty()
    }
}

/// Implements `SaveState` for a struct. Every field must be listed, so that a new one cannot be forgotten:
/// as kept; as an `Option` that is kept but never comes or goes; or as fixed or made anew in each step.
macro_rules! save_state {
    ($name:ty { $($kept:ident),* $(; optional: $($optional:ident),*)? $(; skip: $($skipped:ident),*)? }) => {
        impl $crate::physics::SaveState for $name {
            fn save(&self, out: &mut Vec<u64>) {
                let Self { $($kept,)* $($($optional,)*)? $($($skipped: _,)*)? } = self;
                $($crate::physics::SaveState::save($kept, out);)*
                $($($crate::physics::SaveState::save($optional.as_slice(), out);)*)?
            }

            fn load(&mut self, from: &mut $crate::physics::StateReader) {
                $($crate::physics::SaveState::load(&mut self.$kept, from);)*
                $($($crate::physics::SaveState::load(self.$optional.as_mut_slice(), from);)*)?
            }
        }
    };
}
pub(crate) use save_state;

/// Implements `SaveState` for a value that fits one word.
macro_rules! save_state_as_word {
    ($name:ty, |$value:ident| $save:expr, |$from:ident| $load:expr) => {
        impl $crate::physics::SaveState for $name {
            #[inline]
            fn save(&self, out: &mut Vec<u64>) {
                let $value = *self;
                out.push($save);
            }

            #[inline]
            fn load(&mut self, $from: &mut $crate::physics::StateReader) {
                *self = $load;
            }
        }
    };
}
pub(crate) use save_state_as_word;

save_state_as_word!(f64, |number| number.to_bits(), |from| {
    let number = f64::from_bits(from.next());
    if from.require(!number.is_nan()) { number } else { 0.0 }
});
save_state_as_word!(bool, |flag| flag.into(), |from| from.below(2) == 1);
save_state_as_word!(u32, |number| number.into(), |from| from.below(u32::MAX as usize) as u32);
save_state_as_word!(u64, |number| number, |from| from.next());
save_state!(Pose { position, rotation });

/// A slice keeps its length.
impl<T: SaveState> SaveState for [T] {
    fn save(&self, out: &mut Vec<u64>) {
        self.iter().for_each(|item| item.save(out));
    }

    fn load(&mut self, from: &mut StateReader) {
        self.iter_mut().for_each(|item| item.load(from));
    }
}

/// Implements `SaveState` for a type whose items, a fixed number of them, are all that it holds.
macro_rules! save_state_of_items {
    ($([$($generics:tt)*] $name:ty, |$whole:ident| $items:expr;)*) => {$(
        impl<$($generics)*> SaveState for $name {
            fn save(&self, out: &mut Vec<u64>) {
                let $whole = self;
                $items[..].save(out);
            }

            fn load(&mut self, from: &mut StateReader) {
                let $whole = self;
                $items[..].load(from);
            }
        }
    )*};
}

save_state_of_items! {
    [T: SaveState, const N: usize] [T; N], |array| array;
    [T: SaveState] Vec<T>, |list| list;
    [T: SaveState] Arena<T>, |arena| (**arena);
    [] Lanes, |lanes| lanes.0;
    [const R: usize, const C: usize] nalgebra::SMatrix<f64, R, C>, |matrix| matrix.data.0;
}

impl SaveState for Quat {
    fn save(&self, out: &mut Vec<u64>) {
        self.coords.save(out);
    }

    fn load(&mut self, from: &mut StateReader) {
        self.as_mut_unchecked().coords.load(from);
    }
}

impl<A: SaveState, B: SaveState> SaveState for (A, B) {
    fn save(&self, out: &mut Vec<u64>) {
        self.0.save(out);
        self.1.save(out);
    }

    fn load(&mut self, from: &mut StateReader) {
        self.0.load(from);
        self.1.load(from);
    }
}

impl<T: SaveState + Default> SaveState for Option<T> {
    fn save(&self, out: &mut Vec<u64>) {
        self.is_some().save(out);
        self.as_slice().save(out);
    }

    fn load(&mut self, from: &mut StateReader) {
        *self = (from.below(2) == 1).then(T::default);
        self.as_mut_slice().load(from);
    }
}

impl<T: SaveState + Default, const N: usize> SaveState for ArrayVec<T, N> {
    fn save(&self, out: &mut Vec<u64>) {
        out.push(self.len() as u64);
        self[..].save(out);
    }

    fn load(&mut self, from: &mut StateReader) {
        *self = (0..from.below(N + 1)).map(|_| T::default()).collect();
        self[..].load(from);
    }
}
