/// Inverts a small symmetric positive-definite matrix by Gauss-Jordan elimination.
///
/// Such a matrix needs no pivoting, so the loops have no branches and unroll fully.
#[inline]
pub fn invert_positive_definite<const N: usize>(mut matrix: [[f64; N]; N]) -> [[f64; N]; N] {
    for pivot in 0..N {
        let scale = 1.0 / matrix[pivot][pivot];
        matrix[pivot][pivot] = 1.0;
        let pivot_row = matrix[pivot].map(|entry| entry * scale);
        for row in &mut matrix {
            let factor = std::mem::take(&mut row[pivot]);
            for (entry, above) in row.iter_mut().zip(pivot_row) {
                *entry -= factor * above;
            }
        }
        matrix[pivot] = pivot_row;
    }
    matrix
}

#[cfg(test)]
mod tests {
    use nalgebra::Matrix6;

    #[test]
    fn a_matrix_times_its_inverse_is_the_identity() {
        let mut rng = fastrand::Rng::with_seed(2);
        let root = Matrix6::from_fn(|_, _| rng.f64() - 0.5);
        let matrix = root * root.transpose() + Matrix6::identity() * 0.01;
        let inverse = Matrix6::from(super::invert_positive_definite(matrix.into()));
        assert!((matrix * inverse - Matrix6::identity()).norm() < 1e-10);
    }
}
