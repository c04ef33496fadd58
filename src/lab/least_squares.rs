//! Levenberg-Marquardt within the unit box, for residuals that come from simulations.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

/// Of the box. It is wide, since shifts and stick-slip make a simulation rough at a finer scale.
const PROBE: f64 = 0.01;
const MAX_ITERATIONS: usize = 30;
/// Each iteration tries these times its damping, side by side.
const DAMPINGS: [f64; 2] = [0.1, 10.0];
/// It ends when an iteration moves less than this, or gains less than this share.
const MIN_MOVE: f64 = 2e-4;
const MIN_GAIN: f64 = 1e-4;

pub struct Solution {
    pub point: Vec<f64>,
    pub residuals: Vec<f64>,
    /// Of each coordinate. One that the residuals say nothing about has the size of the box.
    pub errors: Vec<f64>,
    /// How much the others inflate each one's variance, by being able to stand in for it.
    pub inflations: Vec<f64>,
    pub iterations: usize,
}

/// `residuals` are in standard deviations, and are missing where the simulation fails.
pub fn minimise(
    start: Vec<f64>,
    first: Vec<f64>,
    residuals: &(impl Fn(&[f64]) -> Option<Vec<f64>> + Sync),
) -> Solution {
    let (mut point, mut present, mut damping, mut iterations) =
        (DVector::from_vec(start), DVector::from_vec(first), 0.01, 0);
    let evaluate = |point: &DVector<f64>| residuals(point.as_slice()).map(DVector::from_vec);
    let slopes = |point: &DVector<f64>, present: &DVector<f64>, probe: f64| {
        let column = |axis: usize| {
            let along = |probe: f64| {
                let mut moved = point.clone();
                moved[axis] += probe;
                (0.0..=1.0)
                    .contains(&moved[axis])
                    .then(|| evaluate(&moved))
                    .flatten()
                    .map(|there| (there - present) / probe)
            };
            along(probe).or_else(|| along(-probe)).unwrap_or_else(|| present * 0.0)
        };
        DMatrix::from_columns(&(0..point.len()).into_par_iter().map(column).collect::<Vec<_>>())
    };
    let (mut jacobian, mut failures) = (slopes(&point, &present, PROBE), 0);
    while iterations < MAX_ITERATIONS && failures < 3 {
        iterations += 1;
        let attempt = |factor: f64| {
            let moved = step(&point, &jacobian, &present, damping * factor)?;
            evaluate(&moved).map(|there| (moved, there, factor))
        };
        let tries: Vec<_> = DAMPINGS.into_par_iter().filter_map(attempt).collect();
        let cost = present.norm_squared();
        let Some((moved, there, factor)) = tries
            .into_iter()
            .filter(|tried| tried.1.norm_squared() < cost)
            .min_by(|a, b| a.1.norm_squared().total_cmp(&b.1.norm_squared()))
        else {
            (damping, failures) = (damping * 100.0, failures + 1);
            continue;
        };
        let is_done = (&moved - &point).amax() < MIN_MOVE
            || there.norm_squared() > (1.0 - MIN_GAIN) * cost
            || there.norm_squared() < 1e-3;
        (point, present, damping, failures) = (moved, there, (damping * factor).max(1e-6), 0);
        jacobian = slopes(&point, &present, PROBE);
        if is_done {
            break;
        }
    }
    let jacobian = (jacobian + slopes(&point, &present, -PROBE)) / 2.0;
    let scatter = (present.norm_squared() / present.len().saturating_sub(point.len()).max(1) as f64).max(1.0);
    // The box itself is weak knowledge of each coordinate, which keeps this invertible.
    let information = jacobian.tr_mul(&jacobian) / scatter + DMatrix::identity(point.len(), point.len());
    let variances =
        information.clone().try_inverse().map_or(point.map(|_| 1.0), |covariance| covariance.diagonal());
    Solution {
        errors: variances.iter().map(|variance| variance.sqrt()).collect(),
        inflations: variances.component_mul(&information.diagonal()).data.into(),
        point: point.data.into(),
        residuals: present.data.into(),
        iterations,
    }
}

/// A coordinate that presses against its bound is held there.
fn step(
    point: &DVector<f64>,
    jacobian: &DMatrix<f64>,
    residuals: &DVector<f64>,
    damping: f64,
) -> Option<DVector<f64>> {
    let (mut normal, mut descent) = (jacobian.tr_mul(jacobian), -jacobian.tr_mul(residuals));
    // Damping alike in all coordinates leaves those that do not matter where they began.
    let ridge = damping * normal.diagonal().mean() + 1e-9;
    for axis in 0..point.len() {
        if (point[axis] <= 0.0 && descent[axis] < 0.0) || (point[axis] >= 1.0 && descent[axis] > 0.0) {
            normal.row_mut(axis).fill(0.0);
            normal.column_mut(axis).fill(0.0);
            descent[axis] = 0.0;
        }
        normal[(axis, axis)] += ridge;
    }
    Some((point + normal.try_inverse()? * descent).map(|along| along.clamp(0.0, 1.0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn solve(start: &[f64], residuals: impl Fn(&[f64]) -> Vec<f64> + Sync) -> Solution {
        minimise(start.to_vec(), residuals(start), &|point| Some(residuals(point)))
    }

    #[test]
    fn it_finds_a_minimum_or_the_bound_before_it() {
        let found =
            solve(&[0.9, 0.1], |at| vec![100.0 * (at[0] * at[0] - 0.25), 100.0 * (at[1] - 1.5)]).point;
        assert!((found[0] - 0.5).abs() < 0.01 && found[1] == 1.0, "{found:?}");
    }

    #[test]
    fn only_what_the_residuals_fix_has_a_small_error() {
        let errors = solve(&[0.5; 4], |at| vec![100.0 * (at[0] - 0.3), 100.0 * (at[1] + at[2] - 0.8)]).errors;
        assert!(
            (errors[0] - 0.01).abs() < 1e-4 && errors[1..].iter().all(|&error| error > 0.7),
            "{errors:?}"
        );
    }
}
