//! The one kind of constraint row: a spring and damper, integrated implicitly.
//!
//! With error C, rate Ċ after the step, step h and impulse λ, the force λ/h = -k(C + hĊ) - cĊ
//! rearranges to `Ċ + softness·λ + gain·C = 0`. See Catto, "Soft Constraints", GDC 2011.

use crate::physics::save_state;
/// N/m and N·s/m on a linear axis; N·m/rad and N·m·s/rad on an angular one.
#[derive(Clone, Copy, Debug, PartialEq, Default)]
pub struct Spring {
    pub stiffness: f64,
    pub damping: f64,
}

save_state!(Spring { stiffness, damping });

#[derive(Clone, Copy)]
pub struct RowTerms {
    pub softness: f64,
    pub gain: f64,
}

impl Spring {
    /// Yields 1 nm to a kilonewton, and takes up an error within some 4 ms.
    pub const RIGID: Self = Self { stiffness: 1e12, damping: 4e9 };

    #[inline]
    pub fn row_terms(&self, dt: f64) -> RowTerms {
        let mobility = self.mobility(dt);
        RowTerms { softness: mobility * (1.0 / dt), gain: mobility * self.stiffness }
    }

    /// The same spring, less as much of the implicit method's own damping (stiffness × step) as the
    /// step can do without, under `mass`. That damping is numerical, and eats the energy of impacts.
    pub fn resolved(self, mass: f64, dt: f64) -> Self {
        let numerical = self.stiffness * dt;
        let needed = numerical * (numerical * dt / mass).min(1.0);
        Self { damping: self.damping.max(needed) - numerical, ..self }
    }

    pub fn scaled(self, share: f64) -> Self {
        Self { stiffness: self.stiffness * share, damping: self.damping * share }
    }

    /// The rate of deflection for each unit of force that the spring does not carry yet.
    #[inline]
    pub fn mobility(&self, dt: f64) -> f64 {
        1.0 / (dt * self.stiffness + self.damping)
    }
}

impl RowTerms {
    /// The bias of a row that only pushes. While there is a gap, the step may just close it.
    #[inline]
    pub fn one_sided_bias(&self, gap: f64, dt: f64) -> f64 {
        if gap > 0.0 { gap * (1.0 / dt) } else { gap * self.gain }
    }
}
