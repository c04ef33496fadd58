//! The solver rows of the `Coupling`s between shafts.

use std::ops::Range;

use super::Velocities;
use crate::math::Vec3;
use crate::physics::dynamics::{Coupling, System, Twist};
use crate::physics::reserve;

/// One row for each coupling in a batch that can transmit torque.
#[derive(Clone, Default)]
pub struct CouplingRows {
    rows: Vec<Row>,
    terms: Vec<Term>,
}

/// One shaft's part of a row.
#[derive(Clone)]
struct Term {
    shaft: usize,
    weight: f64,
    /// The change in the shaft's speed per unit impulse of the row.
    response: f64,
}

/// The housing body's part of a row.
#[derive(Clone)]
struct HousingTerm {
    body: usize,
    /// The angular Jacobian, in world axes.
    axis: Vec3,
    /// The change in the body's angular velocity per unit impulse of the row.
    response: Vec3,
}

#[derive(Clone)]
struct Row {
    /// Index of the coupling in `System::couplings`.
    index: usize,
    /// The row's range in `CouplingRows::terms`.
    terms: Range<usize>,
    housing: Option<HousingTerm>,
    /// The change in slip per unit impulse.
    inverse_effective_mass: f64,
    /// The effective mass, including the coupling's viscous slip.
    mass: f64,
    free_slip: f64,
    max_impulse: f64,
    impulse: f64,
}

impl CouplingRows {
    pub fn reserve(&mut self, couplings: &[Coupling]) {
        reserve(&mut self.rows, couplings.len());
        reserve(&mut self.terms, couplings.iter().map(|coupling| coupling.shafts.len()).sum());
    }

    #[inline(always)]
    pub fn prepare<'a>(
        &mut self,
        couplings: impl Iterator<Item = (usize, &'a Coupling)>,
        system: &System,
        dt: f64,
    ) {
        self.rows.clear();
        self.terms.clear();
        for (index, coupling) in couplings.filter(|(_, coupling)| coupling.max_torque > 0.0) {
            let (first, mut inverse_effective_mass) = (self.terms.len(), 0.0);
            for &(shaft, weight) in &coupling.shafts {
                let response = weight * system.shafts[shaft].inverse_inertia;
                inverse_effective_mass += weight * response;
                self.terms.push(Term { shaft: shaft.index(), weight, response });
            }
            let housing = coupling.housing.map(|housing| {
                let body = &system.bodies[housing.body];
                let axis = -body.pose().vector(&housing.axis);
                let response = body.response(&Twist { linear: Vec3::zeros(), angular: axis }).angular;
                inverse_effective_mass += axis.dot(&response);
                HousingTerm { body: housing.body.index(), axis, response }
            });
            let max_impulse = coupling.max_torque * dt;
            self.rows.push(Row {
                index,
                terms: first..self.terms.len(),
                housing,
                inverse_effective_mass,
                mass: 1.0 / (inverse_effective_mass + coupling.slip_per_torque / dt),
                free_slip: coupling.free_slip,
                max_impulse,
                impulse: clamp_symmetric(coupling.torque * dt, max_impulse),
            });
        }
    }

    #[inline(always)]
    pub fn warm_start(&self, velocities: &mut Velocities) {
        for row in &self.rows {
            row.apply(&self.terms, row.impulse, velocities);
        }
    }

    #[inline(always)]
    pub fn solve(&mut self, velocities: &mut Velocities) -> f64 {
        let mut residual: f64 = 0.0;
        for row in &mut self.rows {
            let mut slip = -row.inverse_effective_mass * row.impulse;
            for term in &self.terms[row.terms.clone()] {
                slip += term.weight * velocities.shafts[term.shaft];
            }
            if let Some(housing) = &row.housing {
                slip += housing.axis.dot(&velocities.bodies[housing.body].angular);
            }
            // `slip` now excludes this row's own impulse. Only the part outside the dead band is opposed.
            let impulse =
                clamp_symmetric((clamp_symmetric(slip, row.free_slip) - slip) * row.mass, row.max_impulse);
            row.apply(&self.terms, impulse - row.impulse, velocities);
            residual = residual.max((impulse - row.impulse).abs() * row.inverse_effective_mass);
            row.impulse = impulse;
        }
        residual
    }

    pub fn store(&self, couplings: &mut [Coupling], dt: f64) {
        self.rows.iter().for_each(|row| couplings[row.index].torque = row.impulse / dt);
    }
}

/// Clamps `value` to ±`limit`. Unlike `f64::clamp` it does not panic on a NaN limit, so a NaN reaches the
/// check for divergence.
#[inline(always)]
fn clamp_symmetric(value: f64, limit: f64) -> f64 {
    let value = if value > limit { limit } else { value };
    if value < -limit { -limit } else { value }
}

impl Row {
    #[inline(always)]
    fn apply(&self, terms: &[Term], impulse: f64, velocities: &mut Velocities) {
        for term in &terms[self.terms.clone()] {
            velocities.shafts[term.shaft] += term.response * impulse;
        }
        if let Some(housing) = &self.housing {
            velocities.bodies[housing.body].angular += housing.response * impulse;
        }
    }
}
