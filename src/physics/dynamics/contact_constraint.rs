//! Where two hard bodies touch: up to four points on one normal, and one friction under them all.
//!
//! Sliding and twisting share one Coulomb limit, as in the ellipsoid of Howe and Cutkosky,
//! "Practical force-motion models for sliding manipulation" (1996).

use super::{Body, Spring};
use crate::math::{Lanes, Vec3};
use crate::physics::Id;

/// Damping over stiffness, s.
const RELAXATION_TIME: f64 = 0.02;
/// Damping also grows with depth (Hunt and Crossley, 1975). Bodies that start out overlapping
/// then part no faster than this, m/s.
const RECOVERY_SPEED: f64 = 1.0;
/// At this depth a contact is twice as stiff, m.
const HARDENING_DEPTH: f64 = 0.002;
/// Warm-started Gauss-Seidel is stable while stiffness < passes × mass / step². This is the share of that which we use.
const HOLD: f64 = 0.4;

#[derive(Clone, Debug)]
pub struct ContactConstraint {
    pub bodies: [Id<Body>; 2],
    /// Where the friction acts: the centre of the last step's pressure.
    pub point: Vec3,
    /// Two tangents, then the normal, which points at the first body.
    pub axes: [Vec3; 3],
    /// How many of the lanes below are points.
    pub count: usize,
    /// Of the points from `point`, along each tangent, m.
    pub offsets: [Lanes; 2],
    /// Negative where the shapes overlap, m.
    pub gaps: Lanes,
    /// An impact is rigid. These are the speeds at which its points must part, where positive, m/s.
    pub rebounds: Option<Lanes>,
    pub friction: f64,
    /// The lever of the friction against twisting, m.
    pub radius: f64,
    /// On the first body: last step's going in, this step's coming out, N·s.
    pub impulses: Lanes,
    /// Along the two tangents, and against twisting at `radius`.
    pub friction_impulse: Vec3,
}

/// A lasting contact between hard bodies is as stiff as the solver can hold in `passes`, where a
/// unit impulse changes its speed by `mobility`. With no passes given, it is rigid.
#[inline(always)]
pub fn hard_spring(passes: Option<f64>, mobility: f64, gap: f64, dt: f64) -> Spring {
    let depth = (-gap).max(0.0);
    let hardening = 1.0 + depth * depth * (1.0 / (HARDENING_DEPTH * HARDENING_DEPTH));
    let held = passes.map_or(f64::INFINITY, |passes| HOLD * passes * hardening / (mobility * dt * dt));
    let stiffness = held.min(Spring::RIGID.stiffness);
    Spring { stiffness, damping: stiffness * (RELAXATION_TIME + depth / RECOVERY_SPEED) }
}
