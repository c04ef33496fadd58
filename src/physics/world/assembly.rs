//! A handle to the bodies and shafts that were added together, such as one vehicle's.

use std::ops::Range;

use super::World;
use crate::physics::dynamics::{Body, Shaft};

/// A contiguous range of the world's bodies, and one of its shafts.
#[derive(Clone)]
pub struct Assembly {
    bodies: Range<usize>,
    shafts: Range<usize>,
}

impl Assembly {
    /// The indices of the assembly's bodies in `World::bodies`, in the order in which they were added.
    pub fn body_indices(&self) -> Range<usize> {
        self.bodies.clone()
    }

    pub fn bodies<'a>(&self, world: &'a World) -> &'a [Body] {
        &world.bodies()[self.bodies.clone()]
    }

    pub fn bodies_mut<'a>(&self, world: &'a mut World) -> &'a mut [Body] {
        &mut world.bodies_mut()[self.bodies.clone()]
    }

    pub fn shafts<'a>(&self, world: &'a World) -> &'a [Shaft] {
        &world.shafts()[self.shafts.clone()]
    }

    pub fn shafts_mut<'a>(&self, world: &'a mut World) -> &'a mut [Shaft] {
        &mut world.shafts_mut()[self.shafts.clone()]
    }
}

impl World {
    /// Runs `build`, and returns its result with a handle to all the bodies and shafts that it added.
    pub fn assemble<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> (T, Assembly) {
        let (first_body, first_shaft) = (self.bodies().len(), self.shafts().len());
        let built = build(self);
        (
            built,
            Assembly { bodies: first_body..self.bodies().len(), shafts: first_shaft..self.shafts().len() },
        )
    }
}
