//! Estimates the velocity of the surface that a vehicle stands on, such as a moving deck or belt.

use crate::math::Vec3;
use crate::physics::dynamics::{Body, Motion};
use crate::physics::save_state;

/// Accumulates one step's ground contacts into the mean velocity of the supporting surface.
#[derive(Clone, Copy, Default)]
pub struct SupportSurface {
    /// Load-weighted mean velocity of the surface at the contacts, in world axes, m/s. It keeps its last
    /// value while the vehicle is airborne.
    pub velocity: Vec3,
    /// Sum over this step's contacts of surface velocity times normal impulse.
    weighted_velocity: Vec3,
    /// Sum of this step's normal impulses, N·s.
    total_impulse: f64,
}

save_state!(SupportSurface { velocity; skip: weighted_velocity, total_impulse });

impl SupportSurface {
    /// Adds a contact with the supporting `body` at the world position `point`. `impulse` is its normal
    /// impulse, N·s.
    #[inline]
    pub fn add(&mut self, body: &Body, point: &Vec3, impulse: f64) {
        self.total_impulse += impulse;
        if body.motion() != Motion::Static {
            self.weighted_velocity += body.velocity_at(point) * impulse;
        }
    }

    /// Updates `velocity` from this step's contacts, and clears the sums.
    #[inline]
    pub fn finish(&mut self) {
        let velocity = if self.total_impulse > 0.0 {
            self.weighted_velocity / self.total_impulse
        } else {
            self.velocity
        };
        *self = Self { velocity, ..Self::default() };
    }
}
