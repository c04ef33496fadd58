//! The torque with which a tyre resists turning about the ground's normal: its parking torque at rest, and its
//! turn-slip moment when it rolls.
//!
//! As in Rill, "Road Vehicle Dynamics", the contact patch is taken as a ring at the bore radius. Along that ring
//! the tread has the tyre's longitudinal stiffness and slip.

use super::tyre_shape::contact_length;
use crate::physics::save_state;
use crate::vehicle::tyre::Tyre;

/// The state of one contact patch that sets its bore torque.
pub struct BoreConditions {
    /// The tyre's vertical deflection, m.
    pub deflection: f64,
    /// The wheel's angular velocity about the normal, relative to the ground, rad/s.
    pub turn_rate: f64,
    /// The carcass' longitudinal stiffness, N/m.
    pub stiffness: f64,
    /// The tread's longitudinal slip velocity per unit of force, m/(N·s).
    pub slip_compliance: f64,
    /// The square of the friction force that the longitudinal and lateral forces leave unused, N².
    pub spare_grip_squared: f64,
}

/// Two thirds of the radius of a round patch of the size that the tyre has at a vertical `deflection`, m.
#[inline(always)]
pub fn bore_radius(tyre: &Tyre, deflection: f64) -> f64 {
    (contact_length(tyre, deflection) + tyre.width) * (1.0 / 6.0)
}

#[derive(Clone, Copy, Default)]
pub struct BoreTorque {
    /// The carcass' elastic twist, with the sign of the torque on the wheel, rad.
    twist: f64,
}

save_state!(BoreTorque { twist });

impl BoreTorque {
    /// Advances the twist by a step, and returns the torque, N·m.
    #[inline(always)]
    pub fn update(&mut self, tyre: &Tyre, patch: &BoreConditions, dt: f64) -> f64 {
        if patch.deflection <= 0.0 || patch.spare_grip_squared <= 0.0 {
            self.twist = 0.0;
            return 0.0;
        }
        let radius = bore_radius(tyre, patch.deflection);
        self.twist =
            (self.twist - patch.turn_rate * dt) / (1.0 + dt * patch.stiffness * patch.slip_compliance);
        let mut force = patch.stiffness * radius * self.twist;
        if force * force > patch.spare_grip_squared {
            let scale = patch.spare_grip_squared.sqrt() / force.abs();
            (self.twist, force) = (self.twist * scale, force * scale);
        }
        force * radius
    }
}
