//! The physics engine. It knows nothing of vehicles.

mod arena;
pub mod collision;
mod contacts;
pub mod dynamics;
pub mod geometry;
#[cfg(test)]
mod tests;
mod world;

pub use arena::{Arena, Id};
pub use contacts::Touch;
pub use world::{Diverged, Fixture, GRAVITY, World};

/// Makes room for `count` items in all, so that filling the buffer later does not allocate.
pub fn reserve<T>(buffer: &mut Vec<T>, count: usize) {
    buffer.reserve(count.saturating_sub(buffer.len()));
}
