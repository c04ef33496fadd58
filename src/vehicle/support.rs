//! The motion of whatever a vehicle stands on.

use crate::math::Vec3;
use crate::physics::dynamics::{Body, Motion};
use crate::physics::save_state;

#[derive(Clone, Copy, Default)]
pub struct Support {
    /// The mean velocity under the contacts, weighted by their loads, m/s. In the air it keeps its last value.
    pub velocity: Vec3,
    momentum: Vec3,
    impulse: f64,
}

save_state!(Support { velocity; skip: momentum, impulse });

impl Support {
    /// Counts a contact that pressed on `body` at `point` with this normal impulse.
    #[inline]
    pub fn add(&mut self, body: &Body, point: &Vec3, impulse: f64) {
        self.impulse += impulse;
        if body.motion() != Motion::Static {
            self.momentum += body.velocity_at(point) * impulse;
        }
    }

    /// Ends a step's count.
    #[inline]
    pub fn finish(&mut self) {
        let velocity = if self.impulse > 0.0 { self.momentum / self.impulse } else { self.velocity };
        *self = Self { velocity, ..Self::default() };
    }
}
