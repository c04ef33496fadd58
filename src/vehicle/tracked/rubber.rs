//! The contact law that pads, tyres and sprockets share under a heavy load.

use crate::physics::dynamics::Spring;
use crate::vehicle::RUBBER_DISSIPATION;

/// The gap below which a contact gets a constraint even if it is not closing, m.
pub const CONTACT_MARGIN: f64 = 0.001;
/// The speed at which a contact takes up an overlap that no motion has caused, m/s.
pub const RECOVERY_SPEED: f64 = 1.0;

/// A contact spring that hardens with depth, so that an impact cannot push through it. Its force at a depth x
/// is k·x·(1 + x / `hardening_depth`), and beyond that depth the second term dissipates energy.
#[derive(Clone, Copy)]
pub struct HardeningSpring {
    pub linear: Spring,
    /// The depth at which the force is twice that of `linear`, m.
    pub hardening_depth: f64,
    /// The linear stiffness divided by `hardening_depth`, N/m².
    stiffness_per_depth: f64,
}

impl HardeningSpring {
    /// `relaxation` is the ratio of damping to stiffness, s.
    pub fn new(stiffness: f64, relaxation: f64, hardening_depth: f64) -> Self {
        Self {
            linear: Spring { stiffness, damping: stiffness * relaxation },
            hardening_depth,
            stiffness_per_depth: stiffness / hardening_depth,
        }
    }

    /// See `Spring::reduce_numerical_damping`.
    #[inline(always)]
    pub fn reduce_numerical_damping(self, mass: f64, dt: f64) -> Self {
        Self { linear: self.linear.reduce_numerical_damping(mass, dt), ..self }
    }

    /// The secant spring for a step that starts at `gap` and would close it by `travel`, both in metres.
    ///
    /// It is taken at the deeper end of the step. A softer one would let the step store more energy than it
    /// takes from the bodies.
    #[inline(always)]
    pub fn secant(&self, gap: f64, travel: f64) -> Spring {
        let depth = if travel > 0.0 { travel - gap } else { -gap };
        let stiffness = self.stiffness_per_depth * if depth > 0.0 { depth } else { 0.0 };
        let hardening = Spring { stiffness, damping: 0.0 }
            .with_dissipation(RUBBER_DISSIPATION, depth - self.hardening_depth);
        Spring {
            stiffness: self.linear.stiffness + stiffness,
            damping: self.linear.damping + hardening.damping,
        }
    }
}
