//! The standard errors of a least-squares estimate whose residuals are correlated in time.
//!
//! They come from the delete-one-block jackknife, which MacKinnon, Nielsen and Webb (2022, arXiv:2205.03288) call
//! CRV3: with G blocks, the covariance is (G - 1)/G times the sum of the squared changes in the estimate when one block
//! is left out. Each change is found from the linearised problem, so it takes no further simulation.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};

/// With fewer blocks than this, their scatter says too little.
const MIN_BLOCKS: usize = 3;

/// How well the data determine one parameter, whose range is 1.
pub struct Uncertainty {
    /// It is 1, the whole range, for a parameter that does not affect the residuals.
    pub standard_error: f64,
    /// How far the data would move the parameter if no bound held it, in standard errors. It is near 0 within the
    /// bounds.
    pub pull: f64,
    /// The variance inflation factor, which is large if the others can compensate for this one.
    pub inflation: f64,
}

/// The uncertainty of each parameter. `blocks` lists the residuals of each stretch of time; others are never left out.
///
/// An error is never less than the one for independent residuals, which is scaled by the reduced chi-squared if that
/// exceeds 1.
pub fn uncertainties(
    residuals: &DVector<f64>,
    jacobian: &DMatrix<f64>,
    blocks: &[Vec<Range<usize>>],
) -> Vec<Uncertainty> {
    let count = jacobian.ncols();
    let reduced_chi_squared =
        (residuals.norm_squared() / residuals.len().saturating_sub(count).max(1) as f64).max(1.0);
    // The identity is a weak prior that stands for the bounds. It keeps each matrix invertible.
    let (normal, prior) = (jacobian.tr_mul(jacobian), DMatrix::identity(count, count));
    let information = &normal / reduced_chi_squared + &prior;
    let independent = information
        .clone()
        .try_inverse()
        .map_or(DVector::repeat(count, 1.0), |covariance| covariance.diagonal());

    let change_without = |block: &Vec<Range<usize>>| {
        let (mut rest, mut gradient) = (&normal + &prior, DVector::zeros(count));
        for range in block {
            let rows = jacobian.rows_range(range.clone());
            rest -= rows.tr_mul(&rows);
            gradient += rows.tr_mul(&residuals.rows_range(range.clone()));
        }
        rest.lu().solve(&gradient)
    };
    let changes: Vec<DVector<f64>> =
        blocks.iter().filter(|_| blocks.len() >= MIN_BLOCKS).filter_map(change_without).collect();
    let uncertainty = |axis: usize| {
        let (along, size) = (changes.iter().map(|change| change[axis]), changes.len() as f64);
        // The changes are centred, since at a bound they share a pull towards it.
        let jackknife = (size - 1.0).max(0.0) * crate::lab::series::standard_deviation(along).powi(2);
        Uncertainty {
            standard_error: independent[axis].max(jackknife).sqrt().min(1.0),
            pull: (jacobian.column(axis).dot(residuals) / reduced_chi_squared).abs()
                * independent[axis].sqrt(),
            inflation: independent[axis] * information[(axis, axis)],
        }
    };
    (0..count).map(uncertainty).collect()
}

/// Backward elimination. Of the `candidates`, each an axis with its default, it puts that parameter of `point` back to
/// its default which the data need least, adjusts the others to that, and repeats while doing so raises chi-squared by
/// less than `min_gain`. Returns the axes that it has put back.
///
/// One at a time matters: two parameters that can stand in for each other may both look needless.
pub fn eliminate(
    point: &mut [f64],
    jacobian: &DMatrix<f64>,
    mut candidates: Vec<(usize, f64)>,
    min_gain: f64,
) -> Vec<usize> {
    let information = jacobian.tr_mul(jacobian) + DMatrix::identity(point.len(), point.len());
    let (Some(mut covariance), mut eliminated) = (information.try_inverse(), Vec::new()) else {
        return Vec::new();
    };
    loop {
        let gain =
            |&(axis, default): &(usize, f64)| (point[axis] - default).powi(2) / covariance[(axis, axis)];
        candidates.sort_by(|a, b| gain(b).total_cmp(&gain(a)));
        let Some((axis, default)) = candidates.pop_if(|least| gain(least) < min_gain) else {
            return eliminated;
        };
        let (response, change) = (covariance.column(axis) / covariance[(axis, axis)], default - point[axis]);
        for other in (0..point.len()).filter(|other| !eliminated.contains(other)) {
            point[other] = if other == axis {
                default
            } else {
                (point[other] + response[other] * change).clamp(0.0, 1.0)
            };
        }
        covariance -= &response * covariance.row(axis).into_owned();
        eliminated.push(axis);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lab::series;
    use crate::math::testing::assert_near;

    #[test]
    fn only_identifiable_parameters_have_a_small_standard_error() {
        let jacobian = DMatrix::from_row_slice(2, 4, &[100.0, 0.0, 0.0, 0.0, 0.0, 100.0, 100.0, 0.0]);
        let errors: Vec<f64> =
            uncertainties(&DVector::zeros(2), &jacobian, &[]).iter().map(|it| it.standard_error).collect();
        assert!(
            (errors[0] - 0.01).abs() < 1e-4 && errors[1..].iter().all(|&error| error > 0.7),
            "{errors:?}"
        );
    }

    #[test]
    fn of_two_parameters_that_stand_in_for_each_other_one_is_kept_and_takes_over() {
        // The data give the sum of the first two, and say that the third is within its error of the default.
        let jacobian = DMatrix::from_row_slice(2, 3, &[100.0, 100.0, 0.0, 0.0, 0.0, 100.0]);
        let mut point = [0.6, 0.7, 0.51];
        let eliminated = eliminate(&mut point, &jacobian, vec![(0, 0.5), (1, 0.5), (2, 0.5)], 9.0);
        assert_eq!((eliminated, point[0], point[2]), (vec![0, 2], 0.5, 0.5));
        assert_near(point[1], 0.8, 1e-4);
    }

    /// The mean of n values of a first-order process with coefficient φ has a variance (1 + φ)/(1 - φ) times that of
    /// n independent ones.
    #[test]
    fn the_error_of_a_mean_of_correlated_values_is_that_of_their_effective_number() {
        let (mut rng, mut state, count, phi) = (fastrand::Rng::with_seed(3), 0.0, 200_000, 0.9);
        let values = DVector::from_fn(count, |_, _| {
            state = phi * state + rng.f64() - 0.5;
            state
        });
        let (residuals, deviation) =
            (values.add_scalar(-values.mean()), series::standard_deviation(values.iter().copied()));
        let blocks: Vec<_> =
            (0..400).map(|block| Vec::from_iter(Some(500 * block..500 * (block + 1)))).collect();
        let error = uncertainties(&residuals, &DMatrix::repeat(count, 1, 1.0), &blocks)[0].standard_error;
        let expected = deviation * ((1.0 + phi) / (1.0 - phi) / count as f64).sqrt();
        assert_near(error, expected, 0.1 * expected);
    }
}
