//! Soft constraints: every constraint row is a spring and damper, integrated implicitly.
//!
//! With position error C, its rate Ċ after the step, time step h and impulse λ, the force λ/h = -k(C + hĊ) -
//! cĊ rearranges to `Ċ + softness·λ + bias_rate·C = 0`. See Catto, "Soft Constraints", GDC 2011.

use crate::physics::save_state;

/// A stiffness and a damping: N/m and N·s/m on a linear axis; N·m/rad and N·m·s/rad on an angular one.
#[derive(Clone, Copy, Debug, PartialEq, Default)]
pub struct Spring {
    pub stiffness: f64,
    pub damping: f64,
}

save_state!(Spring { stiffness, damping });

/// A spring's coefficients in the row equation `Ċ + softness·λ + bias_rate·C = 0`.
#[derive(Clone, Copy)]
pub struct RowTerms {
    /// Constraint velocity allowed per unit impulse: 1 / (h·(h·k + c)).
    pub softness: f64,
    /// Velocity bias per unit position error: k / (h·k + c), 1/s.
    pub bias_rate: f64,
}

impl Spring {
    /// The stiff limit. It deflects 1 nm under a kilonewton, and corrects an error with a time constant of
    /// about 4 ms.
    pub const RIGID: Self = Self { stiffness: 1e12, damping: 4e9 };

    #[inline]
    pub fn row_terms(&self, dt: f64) -> RowTerms {
        let rate_per_force = self.rate_per_force(dt);
        RowTerms { softness: rate_per_force * (1.0 / dt), bias_rate: rate_per_force * self.stiffness }
    }

    /// This spring with the implicit method's numerical damping (stiffness × step) subtracted from its own,
    /// as far as stability with `mass` allows. Left in, that damping would dissipate the energy of impacts.
    /// The resulting `damping` can be negative.
    #[inline(always)]
    pub fn reduce_numerical_damping(self, mass: f64, dt: f64) -> Self {
        let numerical = self.stiffness * dt;
        let needed = numerical * (numerical * dt / mass).min(1.0);
        Self { damping: self.damping.max(needed) - numerical, ..self }
    }

    /// This spring with the damping of Hunt and Crossley (1975) added, which multiplies its force at `depth` by
    /// 1 plus `dissipation` times the rate of compression. A rebound is never faster than 1 / `dissipation`.
    #[inline(always)]
    pub fn with_dissipation(self, dissipation: f64, depth: f64) -> Self {
        let depth = if depth > 0.0 { depth } else { 0.0 };
        Self { damping: self.damping + dissipation * self.stiffness * depth, ..self }
    }

    /// The impulse in one step per unit rate of deflection: the inverse of `RowTerms::softness`.
    #[inline(always)]
    pub fn weight(&self, dt: f64) -> f64 {
        dt * (dt * self.stiffness + self.damping)
    }

    /// This spring, softened if its `weight` exceeds `max_weight`.
    #[inline(always)]
    pub fn with_weight_at_most(self, max_weight: f64, dt: f64) -> Self {
        if self.weight(dt) > max_weight { self.scaled(max_weight / self.weight(dt)) } else { self }
    }

    /// The impulse of a unilateral spring in a step at a rate of zero, before it is bounded. For a positive
    /// `gap` it is negative, so that the spring pushes only if the step closes the gap.
    #[inline(always)]
    pub fn impulse_at_rest(&self, gap: f64, dt: f64) -> f64 {
        -gap * (dt * self.stiffness + if gap > 0.0 { self.damping } else { 0.0 })
    }

    #[inline(always)]
    pub fn scaled(self, factor: f64) -> Self {
        Self { stiffness: self.stiffness * factor, damping: self.damping * factor }
    }

    /// The rate of deflection per unit of force in excess of the spring's current elastic force: 1 / (h·k +
    /// c).
    #[inline]
    pub fn rate_per_force(&self, dt: f64) -> f64 {
        1.0 / (dt * self.stiffness + self.damping)
    }
}

impl RowTerms {
    /// The velocity bias of a unilateral row. A positive `gap` makes the row speculative: the step may close
    /// the gap but not overshoot it.
    #[inline]
    pub fn one_sided_bias(&self, gap: f64, dt: f64) -> f64 {
        if gap > 0.0 { gap * (1.0 / dt) } else { gap * self.bias_rate }
    }
}
