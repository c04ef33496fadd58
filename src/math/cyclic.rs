//! A direct, linear-time solver for symmetric positive-definite cyclic block-tridiagonal systems, which
//! closed chains produce. The blocks are 2 × 2. Four independent systems are solved at once, one in each SIMD
//! lane.

use super::Lanes;

/// A 2-vector in each lane.
pub type Pair = [Lanes; 2];
/// A 2 × 2 matrix in each lane, stored by rows.
pub type Block = [Pair; 2];

const ZERO: Block = [[Lanes([0.0; 4]); 2]; 2];

#[inline(always)]
fn mul_vector(m: &Block, v: &Pair) -> Pair {
    [m[0][0] * v[0] + m[0][1] * v[1], m[1][0] * v[0] + m[1][1] * v[1]]
}

#[inline(always)]
fn transposed(m: &Block) -> Block {
    [[m[0][0], m[1][0]], [m[0][1], m[1][1]]]
}

/// The matrix product `a · bᵀ`.
#[inline(always)]
fn mul_transposed(a: &Block, b: &Block) -> Block {
    [mul_vector(b, &a[0]), mul_vector(b, &a[1])]
}

#[inline(always)]
fn sub_vectors(a: &Pair, b: &Pair) -> Pair {
    [a[0] - b[0], a[1] - b[1]]
}

#[inline(always)]
fn sub_blocks(a: &Block, b: &Block) -> Block {
    [sub_vectors(&a[0], &b[0]), sub_vectors(&a[1], &b[1])]
}

/// The inverse of a symmetric block. Only its lower triangle is read.
#[inline(always)]
fn symmetric_inverse(m: &Block) -> Block {
    let scale = Lanes([1.0; 4]) / (m[0][0] * m[1][1] - m[1][0] * m[1][0]);
    let off_diagonal = Lanes::default() - m[1][0] * scale;
    [[m[1][1] * scale, off_diagonal], [off_diagonal, m[0][0] * scale]]
}

/// One block row of the matrix. `factor_cyclic` overwrites it with its part of L·D·Lᵀ.
#[derive(Clone, Copy, Default)]
pub struct CyclicRow {
    /// The block on the diagonal. After factoring, the inverse of this row's block of D.
    pub diagonal: Block,
    /// The block under the diagonal one, which couples this row to the next. The last row's wraps round to
    /// the first row.
    pub below: Block,
    /// The fill-in that elimination creates in this column of the last row.
    fill: Block,
}

/// Factors the matrix in place into L·D·Lᵀ. There must be at least three rows.
#[inline(always)]
pub fn factor_cyclic(rows: &mut [CyclicRow]) {
    /// The fill-in decays along the chain. Adding and subtracting this rounds it to zero before it becomes
    /// subnormal, which would make the arithmetic slow.
    const FLUSH: Block = [[Lanes([1e-30; 4]); 2]; 2];
    let (last, inner) = rows.split_last_mut().expect("a cycle has rows");
    let (mut fill, mut carried, count) = (transposed(&last.below), ZERO, inner.len());
    for (index, row) in inner.iter_mut().enumerate() {
        // The block under the last inner row lies in the last row, so it is merged with the fill-in.
        if index + 1 == count {
            fill = sub_blocks(&fill, &sub_blocks(&ZERO, &std::mem::take(&mut row.below)));
        }
        let (inverse, below) = (symmetric_inverse(&sub_blocks(&row.diagonal, &carried)), row.below);
        *row = CyclicRow {
            diagonal: inverse,
            below: mul_transposed(&below, &inverse),
            fill: mul_transposed(&fill, &inverse),
        };
        carried = mul_transposed(&row.below, &below);
        last.diagonal = sub_blocks(&last.diagonal, &mul_transposed(&row.fill, &fill));
        fill = sub_blocks(&sub_blocks(&FLUSH, &mul_transposed(&row.fill, &below)), &FLUSH);
    }
    last.diagonal = symmetric_inverse(&last.diagonal);
}

/// Replaces the right-hand side `x` with the solution. `rows` must have been factored by `factor_cyclic`.
#[inline(always)]
pub fn solve_cyclic(rows: &[CyclicRow], x: &mut [Pair]) {
    debug_assert_eq!(rows.len(), x.len(), "the right-hand side needs one entry for each row");
    let (last_row, rows) = rows.split_last().expect("a cycle has rows");
    let (last, x) = x.split_last_mut().expect("a cycle has rows");
    // Forward substitution.
    let (mut carried, mut x_last) = (ZERO[0], *last);
    for (row, x) in rows.iter().zip(x.iter_mut()) {
        *x = sub_vectors(x, &carried);
        carried = mul_vector(&row.below, x);
        x_last = sub_vectors(&x_last, &mul_vector(&row.fill, x));
    }
    x_last = mul_vector(&last_row.diagonal, &x_last);
    *last = x_last;
    // Back substitution.
    let mut next = ZERO[0];
    for (row, x) in rows.iter().zip(x.iter_mut()).rev() {
        let partial =
            sub_vectors(&mul_vector(&row.diagonal, x), &mul_vector(&transposed(&row.fill), &x_last));
        next = sub_vectors(&partial, &mul_vector(&transposed(&row.below), &next));
        *x = next;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_solution_satisfies_every_row_of_the_cycle() {
        let mut rng = fastrand::Rng::with_seed(9);
        let mut random = |centre: f64| Lanes([(); 4].map(|()| centre + rng.f64() - 0.5));
        for count in [3, 4, 63] {
            let (mut rows, mut right) = (vec![CyclicRow::default(); count], Vec::new());
            for row in &mut rows {
                let off_diagonal = random(0.0);
                row.diagonal = [[random(3.1), off_diagonal], [off_diagonal, random(3.1)]];
                row.below = [[random(0.0), random(0.0)], [random(0.0), random(0.0)]];
                right.push([random(0.0), random(0.0)]);
            }
            let (mut factors, mut x) = (rows.clone(), right.clone());
            factor_cyclic(&mut factors);
            solve_cyclic(&factors, &mut x);
            for i in 0..count {
                let (before, after) = ((i + count - 1) % count, (i + 1) % count);
                let terms = [
                    (rows[i].diagonal, i),
                    (rows[before].below, before),
                    (transposed(&rows[i].below), after),
                ];
                let error = terms
                    .iter()
                    .fold(right[i], |error, (block, j)| sub_vectors(&error, &mul_vector(block, &x[*j])));
                assert!(error.iter().flat_map(|lanes| lanes.0).all(|error| error.abs() < 1e-12));
            }
        }
    }
}
