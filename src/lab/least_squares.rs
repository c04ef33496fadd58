//! Levenberg-Marquardt least squares with each parameter bounded to `[0, 1]`, for residuals that come from
//! simulations. The Jacobian is found by finite differences, in parallel.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

/// The finite-difference step. It is large because gear shifts and stick-slip make the residuals non-smooth
/// at finer scales.
const DIFFERENCE_STEP: f64 = 0.01;
const MAX_ITERATIONS: usize = 30;
/// Each iteration tries the current damping times each of these factors, in parallel, and keeps the best.
const DAMPING_FACTORS: [f64; 2] = [0.1, 10.0];
/// The search has converged once no parameter changes by this much in an iteration.
const STEP_TOLERANCE: f64 = 2e-4;
/// The search has also converged once an iteration lowers the cost by less than this fraction.
const COST_TOLERANCE: f64 = 1e-4;

/// The best point found, with its residuals and its uncertainty.
pub struct Solution {
    pub point: Vec<f64>,
    pub residuals: Vec<f64>,
    /// The standard error of each parameter. It is 1, the whole range, for one that does not affect the
    /// residuals.
    pub standard_errors: Vec<f64>,
    /// The variance inflation factor of each parameter. It is large if the others can compensate for that
    /// one.
    pub variance_inflations: Vec<f64>,
    pub iterations: usize,
}

/// Minimises the sum of squared residuals from `start`, where they are `start_residuals`.
///
/// `residuals` returns them in standard deviations, or `None` at a point where the simulation fails.
pub fn minimise(
    start: Vec<f64>,
    start_residuals: Vec<f64>,
    residuals: &(impl Fn(&[f64]) -> Option<Vec<f64>> + Sync),
) -> Solution {
    let (mut point, mut current, mut damping, mut iterations) =
        (DVector::from_vec(start), DVector::from_vec(start_residuals), 0.01, 0);
    let evaluate = |point: &DVector<f64>| residuals(point.as_slice()).map(DVector::from_vec);
    let jacobian_at = |point: &DVector<f64>, current: &DVector<f64>, delta: f64| {
        let column = |axis: usize| {
            let difference = |delta: f64| {
                let mut moved = point.clone();
                moved[axis] += delta;
                (0.0..=1.0)
                    .contains(&moved[axis])
                    .then(|| evaluate(&moved))
                    .flatten()
                    .map(|moved_residuals| (moved_residuals - current) / delta)
            };
            // At a bound, or if the simulation fails, difference in the other direction.
            difference(delta).or_else(|| difference(-delta)).unwrap_or_else(|| current * 0.0)
        };
        DMatrix::from_columns(&(0..point.len()).into_par_iter().map(column).collect::<Vec<_>>())
    };
    let (mut jacobian, mut failures) = (jacobian_at(&point, &current, DIFFERENCE_STEP), 0);
    while iterations < MAX_ITERATIONS && failures < 3 {
        iterations += 1;
        let attempt = |factor: f64| {
            let moved = step(&point, &jacobian, &current, damping * factor)?;
            evaluate(&moved).map(|moved_residuals| (moved, moved_residuals, factor))
        };
        let candidates: Vec<_> = DAMPING_FACTORS.into_par_iter().filter_map(attempt).collect();
        let cost = current.norm_squared();
        let Some((moved, moved_residuals, factor)) = candidates
            .into_iter()
            .filter(|candidate| candidate.1.norm_squared() < cost)
            .min_by(|a, b| a.1.norm_squared().total_cmp(&b.1.norm_squared()))
        else {
            (damping, failures) = (damping * 100.0, failures + 1);
            continue;
        };
        let is_done = (&moved - &point).amax() < STEP_TOLERANCE
            || moved_residuals.norm_squared() > (1.0 - COST_TOLERANCE) * cost
            || moved_residuals.norm_squared() < 1e-3;
        (point, current, damping, failures) = (moved, moved_residuals, (damping * factor).max(1e-6), 0);
        jacobian = jacobian_at(&point, &current, DIFFERENCE_STEP);
        if is_done {
            break;
        }
    }
    // Use central differences for the covariance, and scale it by the reduced chi-squared if that exceeds 1.
    let jacobian = (jacobian + jacobian_at(&point, &current, -DIFFERENCE_STEP)) / 2.0;
    let reduced_chi_squared =
        (current.norm_squared() / current.len().saturating_sub(point.len()).max(1) as f64).max(1.0);
    // The identity is a weak prior that stands for the bounds. It keeps the matrix invertible.
    let information =
        jacobian.tr_mul(&jacobian) / reduced_chi_squared + DMatrix::identity(point.len(), point.len());
    let variances =
        information.clone().try_inverse().map_or(point.map(|_| 1.0), |covariance| covariance.diagonal());
    Solution {
        standard_errors: variances.iter().map(|variance| variance.sqrt()).collect(),
        variance_inflations: variances.component_mul(&information.diagonal()).data.into(),
        point: point.data.into(),
        residuals: current.data.into(),
        iterations,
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
    Some((point + normal.try_inverse()? * descent).map(|coordinate| coordinate.clamp(0.0, 1.0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn solve(start: &[f64], residuals: impl Fn(&[f64]) -> Vec<f64> + Sync) -> Solution {
        minimise(start.to_vec(), residuals(start), &|point| Some(residuals(point)))
    }

    #[test]
    fn finds_an_interior_minimum_and_stops_at_a_bound() {
        let found =
            solve(&[0.9, 0.1], |at| vec![100.0 * (at[0] * at[0] - 0.25), 100.0 * (at[1] - 1.5)]).point;
        assert!((found[0] - 0.5).abs() < 0.01 && found[1] == 1.0, "{found:?}");
    }

    #[test]
    fn only_identifiable_parameters_have_a_small_standard_error() {
        let errors =
            solve(&[0.5; 4], |at| vec![100.0 * (at[0] - 0.3), 100.0 * (at[1] + at[2] - 0.8)]).standard_errors;
        assert!(
            (errors[0] - 0.01).abs() < 1e-4 && errors[1..].iter().all(|&error| error > 0.7),
            "{errors:?}"
        );
    }
}
