//! Levenberg-Marquardt least squares with each parameter bounded to `[0, 1]`, for residuals that come from
//! simulations. The Jacobian is found by finite differences, in parallel.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

/// The finite-difference step. It is large because gear shifts and stick-slip make the residuals non-smooth
/// at finer scales.
const DIFFERENCE_STEP: f64 = 0.01;
const MAX_ITERATIONS: usize = 30;
/// The search ends after this many iterations in a row that find nothing better.
const MAX_FAILURES: u32 = 3;
const FIRST_DAMPING: f64 = 0.01;
const MIN_DAMPING: f64 = 1e-7;
/// Each iteration tries the current damping times each of these factors, in parallel, and keeps the best.
const DAMPING_FACTORS: [f64; 2] = [0.1, 10.0];
/// The search has converged once no parameter changes by this much in an iteration.
const STEP_TOLERANCE: f64 = 2e-4;
/// The search has also converged once an iteration lowers the cost by less than this fraction, or below `MIN_COST`.
const COST_TOLERANCE: f64 = 1e-4;
const MIN_COST: f64 = 1e-3;

/// A sum of squares whose terms take a simulation to find.
pub trait Objective: Sync {
    type Outcome: Send + Sync;

    /// The simulation at `point`, or `None` if it fails there.
    fn simulate(&self, point: &[f64]) -> Option<Self::Outcome>;

    /// The simulation at a point that differs from that of `base` only along `axis`. It may reuse parts of `base`.
    fn simulate_near(&self, _base: &Self::Outcome, point: &[f64], _axis: usize) -> Option<Self::Outcome> {
        self.simulate(point)
    }

    /// The residuals, in standard deviations.
    fn residuals(&self, outcome: &Self::Outcome) -> Vec<f64>;
}

/// The state of a search, which can go on under another objective.
pub struct Search<T> {
    pub point: Vec<f64>,
    /// The simulation at `point`.
    pub outcome: T,
    pub iterations: usize,
    damping: f64,
    /// The parameters that the search leaves as they are.
    pub held: Vec<usize>,
}

impl<T: Send + Sync> Search<T> {
    pub fn new(point: Vec<f64>, outcome: T) -> Self {
        Self { point, outcome, iterations: 0, damping: FIRST_DAMPING, held: Vec::new() }
    }

    /// The slopes of the `residuals` at the point, by a step forwards if `sense` is 1 and backwards if it is -1.
    /// Those along the axes in `skipped` are zero.
    fn jacobian(
        &self,
        objective: &impl Objective<Outcome = T>,
        residuals: &DVector<f64>,
        sense: f64,
        skipped: &[usize],
    ) -> DMatrix<f64> {
        let column = |axis: usize| {
            if skipped.contains(&axis) {
                return residuals * 0.0;
            }
            let difference = |delta: f64| {
                let mut moved = self.point.clone();
                moved[axis] += delta;
                let outcome = (0.0..=1.0)
                    .contains(&moved[axis])
                    .then(|| objective.simulate_near(&self.outcome, &moved, axis))??;
                Some((DVector::from_vec(objective.residuals(&outcome)) - residuals) / delta)
            };
            // At a bound, or if the simulation fails, difference in the other direction.
            let delta = sense * DIFFERENCE_STEP;
            difference(delta).or_else(|| difference(-delta)).unwrap_or_else(|| residuals * 0.0)
        };
        DMatrix::from_columns(
            &(0..self.point.len()).into_par_iter().with_max_len(1).map(column).collect::<Vec<_>>(),
        )
    }

    /// The residuals at the point, with their slopes by central differences, those of the held parameters too.
    pub fn linearise(&self, objective: &impl Objective<Outcome = T>) -> (DVector<f64>, DMatrix<f64>) {
        let residuals = DVector::from_vec(objective.residuals(&self.outcome));
        let (forwards, backwards) = rayon::join(
            || self.jacobian(objective, &residuals, 1.0, &[]),
            || self.jacobian(objective, &residuals, -1.0, &[]),
        );
        (residuals, (forwards + backwards) / 2.0)
    }

    /// Lowers the sum of squared residuals until it converges, or until a step gains less than `min_gain` and no
    /// further one is predicted to gain more. `report` is called after each step.
    pub fn minimise(
        &mut self,
        objective: &impl Objective<Outcome = T>,
        min_gain: f64,
        report: impl Fn(&Self),
    ) {
        let mut residuals = DVector::from_vec(objective.residuals(&self.outcome));
        let (mut jacobian, mut failures, mut damping) =
            (self.jacobian(objective, &residuals, 1.0, &self.held), 0, self.damping);
        for _ in 0..MAX_ITERATIONS {
            let (point, cost) = (DVector::from_column_slice(&self.point), residuals.norm_squared());
            let predicted_gain = |damping: f64| {
                let moved = step(&point, &jacobian, &residuals, damping)?;
                Some(cost - (&residuals + &jacobian * (moved - &point)).norm_squared())
            };
            if [MIN_DAMPING, damping]
                .map(predicted_gain)
                .iter()
                .all(|gain| gain.is_some_and(|gain| gain.abs() < min_gain))
            {
                return;
            }
            self.iterations += 1;
            let attempt = |factor: f64| {
                let moved = step(&point, &jacobian, &residuals, damping * factor)?;
                let outcome = objective.simulate(moved.as_slice())?;
                Some((moved, DVector::from_vec(objective.residuals(&outcome)), outcome, factor))
            };
            let candidates: Vec<_> = DAMPING_FACTORS.into_par_iter().filter_map(attempt).collect();
            let better = candidates.into_iter().filter(|candidate| candidate.1.norm_squared() < cost);
            let Some((moved, moved_residuals, outcome, factor)) =
                better.min_by(|a, b| a.1.norm_squared().total_cmp(&b.1.norm_squared()))
            else {
                (damping, failures) = (damping * 100.0, failures + 1);
                if failures == MAX_FAILURES {
                    return;
                }
                continue;
            };
            let (left, is_damped) =
                (moved_residuals.norm_squared(), factor < 1.0 && damping > 10.0 * MIN_DAMPING);
            // A small gain says nothing while the damping is still falling.
            let is_done = (&moved - &point).amax() < STEP_TOLERANCE
                || left < MIN_COST
                || cost - left < (COST_TOLERANCE * cost).max(if is_damped { 0.0 } else { min_gain });
            (damping, failures, residuals) = ((damping * factor).max(MIN_DAMPING), 0, moved_residuals);
            (self.point, self.outcome, self.damping) =
                (moved.data.into(), outcome, damping.min(FIRST_DAMPING));
            report(self);
            if is_done {
                return;
            }
            jacobian = self.jacobian(objective, &residuals, 1.0, &self.held);
        }
    }
}

/// Solves the damped normal equations, and returns the next point, or `None` if they are singular. A
/// parameter at a bound is held there if its descent direction points outwards.
fn step(
    point: &DVector<f64>,
    jacobian: &DMatrix<f64>,
    residuals: &DVector<f64>,
    damping: f64,
) -> Option<DVector<f64>> {
    let (mut normal, mut descent) = (jacobian.tr_mul(jacobian), -jacobian.tr_mul(residuals));
    // Equal damping for all parameters leaves those that do not affect the residuals at their start values.
    let ridge = damping * normal.diagonal().mean() + 1e-9;
    for axis in 0..point.len() {
        if (point[axis] <= 0.0 && descent[axis] < 0.0) || (point[axis] >= 1.0 && descent[axis] > 0.0) {
            normal.row_mut(axis).fill(0.0);
            normal.column_mut(axis).fill(0.0);
            descent[axis] = 0.0;
        }
        normal[(axis, axis)] += ridge;
    }
    // A step that crosses a bound stops on it, and the other parameters are solved again for that.
    let mut change = DVector::zeros(point.len());
    for _ in 0..=point.len() {
        change = normal.clone().lu().solve(&descent)?;
        let excess = |axis: &usize| (point[*axis] + change[*axis] - 0.5).abs() - 0.5;
        let Some(axis) = (0..point.len())
            .filter(|axis| excess(axis) > 1e-9)
            .max_by(|a, b| excess(a).total_cmp(&excess(b)))
        else {
            break;
        };
        normal.row_mut(axis).fill(0.0);
        (normal[(axis, axis)], descent[axis]) =
            (1.0, (point[axis] + change[axis]).clamp(0.0, 1.0) - point[axis]);
    }
    let snapped = |it: f64| {
        if it < 1e-9 {
            0.0
        } else if it > 1.0 - 1e-9 {
            1.0
        } else {
            it
        }
    };
    Some((point + change).map(snapped))
}

#[cfg(test)]
mod tests {
    use super::*;

    impl<F: Fn(&[f64]) -> Vec<f64> + Sync> Objective for F {
        type Outcome = Vec<f64>;

        fn simulate(&self, point: &[f64]) -> Option<Vec<f64>> {
            Some(self(point))
        }

        fn residuals(&self, outcome: &Vec<f64>) -> Vec<f64> {
            outcome.clone()
        }
    }

    #[test]
    fn finds_an_interior_minimum_and_stops_at_a_bound() {
        let residuals = |at: &[f64]| vec![100.0 * (at[0] * at[0] - 0.25), 100.0 * (at[1] - 1.5)];
        let mut search = Search::new(vec![0.9, 0.1], residuals(&[0.9, 0.1]));
        search.minimise(&residuals, 0.0, |_| {});
        assert!((search.point[0] - 0.5).abs() < 0.01 && search.point[1] == 1.0, "{:?}", search.point);
    }
}
