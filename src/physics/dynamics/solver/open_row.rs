//! A row as the direct solve sees it: an impulse that is a function of the row's rate.
//!
//! With impulse λ₀ and error r so far, a change u of its rate asks for y = λ₀ - w·(r + u). The row
//! gives the nearest impulse to y that is within its bounds.

use crate::math::Vec3;
use crate::physics::dynamics::Twist;

#[derive(Clone, Copy, PartialEq)]
pub enum Bound {
    Between(f64, f64),
    /// This row and the next two lie within a ball, of this times the rows from `first_normal` up to here.
    Friction {
        coefficient: f64,
        first_normal: usize,
    },
    WithPrevious,
}

impl Bound {
    pub const NONE: Self = Self::Between(f64::NEG_INFINITY, f64::INFINITY);
}

/// A change of a row's rate, and the change of its impulse that goes with it.
#[derive(Clone, Copy, Default)]
pub struct Change {
    pub rate: f64,
    pub impulse: f64,
}

#[derive(Clone)]
pub struct OpenRow {
    pub bodies: [usize; 2],
    /// Its bodies' rows in the matrix.
    pub nodes: [Option<usize>; 2],
    pub jacobian: [[f64; 6]; 2],
    pub softness: f64,
    pub error: f64,
    pub impulse: f64,
    pub bound: Bound,
    pub weight: f64,
    /// Whether this attempt leaves it as it is.
    pub is_frozen: bool,
    /// The radius of the ball, on the first of three friction rows.
    pub limit: f64,
    /// Near the present point, its impulse is `base - slope·u`. Sliding friction has no slope along `heading`.
    pub base: f64,
    pub slope: f64,
    pub heading: f64,
    /// The present point, and the one that Newton's method leads to from there.
    pub now: Change,
    pub next: Change,
    /// The best sound impulse so far.
    pub solved: f64,
}

impl OpenRow {
    #[inline(always)]
    pub fn new(
        bodies: [usize; 2],
        jacobian: [Twist; 2],
        softness: f64,
        error: f64,
        impulse: f64,
        bound: Bound,
    ) -> Self {
        let (nodes, weight, is_frozen, limit, base, slope, heading, now, next) = Default::default();
        let jacobian = [jacobian[0].to_array(), jacobian[1].to_array()];
        Self {
            bodies,
            nodes,
            jacobian,
            softness,
            error,
            impulse,
            bound,
            weight,
            is_frozen,
            limit,
            base,
            slope,
            heading,
            now,
            next,
            solved: impulse,
        }
    }

    #[inline(always)]
    pub fn asks(&self, rate: f64) -> f64 {
        self.impulse - self.weight * (self.error + rate)
    }

    #[inline(always)]
    pub fn trial(&self) -> f64 {
        self.impulse + self.next.impulse
    }

    /// A share `alpha` of the way to the next point.
    #[inline(always)]
    pub fn between(&self, alpha: f64) -> Change {
        let (now, next) = (self.now, self.next);
        Change {
            rate: now.rate + (next.rate - now.rate) * alpha,
            impulse: now.impulse + (next.impulse - now.impulse) * alpha,
        }
    }

    #[inline(always)]
    pub fn hold_at(&mut self, impulse: f64) {
        (self.base, self.slope, self.heading) = (impulse, 0.0, 0.0);
    }

    #[inline(always)]
    pub fn free(&mut self) {
        (self.base, self.slope, self.heading) = (self.asks(0.0), self.weight, 0.0);
    }
}

/// One number from each of the three friction rows that start `rows`.
#[inline(always)]
pub fn triple(rows: &[OpenRow], each: impl Fn(&OpenRow) -> f64) -> Vec3 {
    Vec3::new(each(&rows[0]), each(&rows[1]), each(&rows[2]))
}
