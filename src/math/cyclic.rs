//! Symmetric positive-definite cyclic block-tridiagonal systems, solved exactly in linear time.
//! The blocks are 2 × 2, and four independent systems go through at once, one in each lane.

use super::Lanes;

pub type Pair = [Lanes; 2];
/// By rows.
pub type Block = [Pair; 2];

const ZERO: Block = [[Lanes([0.0; 4]); 2]; 2];

#[inline(always)]
fn times(m: &Block, v: &Pair) -> Pair {
    [m[0][0] * v[0] + m[0][1] * v[1], m[1][0] * v[0] + m[1][1] * v[1]]
}

#[inline(always)]
fn transposed(m: &Block) -> Block {
    [[m[0][0], m[1][0]], [m[0][1], m[1][1]]]
}

/// `a · bᵀ`.
#[inline(always)]
fn outer(a: &Block, b: &Block) -> Block {
    [times(b, &a[0]), times(b, &a[1])]
}

#[inline(always)]
fn minus(a: &Pair, b: &Pair) -> Pair {
    [a[0] - b[0], a[1] - b[1]]
}

#[inline(always)]
fn less(a: &Block, b: &Block) -> Block {
    [minus(&a[0], &b[0]), minus(&a[1], &b[1])]
}

#[inline(always)]
fn symmetric_inverse(m: &Block) -> Block {
    let scale = Lanes([1.0; 4]) / (m[0][0] * m[1][1] - m[1][0] * m[1][0]);
    let across = Lanes::default() - m[1][0] * scale;
    [[m[1][1] * scale, across], [across, m[0][0] * scale]]
}

/// One row of blocks. `factor` overwrites it with its part of L·D·Lᵀ.
#[derive(Clone, Copy, Default)]
pub struct CyclicRow {
    pub diagonal: Block,
    /// The block under the diagonal one. The last row's wraps round to the first row.
    pub below: Block,
    /// What elimination fills in on the last row.
    fill: Block,
}

/// There must be at least three rows.
#[inline(always)]
pub fn factor_cyclic(rows: &mut [CyclicRow]) {
    /// The fill dies away along the chain. Rounding against this makes it zero before it is subnormal and slow.
    const FLUSH: Block = [[Lanes([1e-30; 4]); 2]; 2];
    let (last, inner) = rows.split_last_mut().expect("a cycle has rows");
    let (mut fill, mut carried, count) = (transposed(&last.below), ZERO, inner.len());
    for (index, row) in inner.iter_mut().enumerate() {
        if index + 1 == count {
            fill = less(&fill, &less(&ZERO, &std::mem::take(&mut row.below)));
        }
        let (inverse, below) = (symmetric_inverse(&less(&row.diagonal, &carried)), row.below);
        *row = CyclicRow { diagonal: inverse, below: outer(&below, &inverse), fill: outer(&fill, &inverse) };
        carried = outer(&row.below, &below);
        last.diagonal = less(&last.diagonal, &outer(&row.fill, &fill));
        fill = less(&less(&FLUSH, &outer(&row.fill, &below)), &FLUSH);
    }
    last.diagonal = symmetric_inverse(&last.diagonal);
}

/// Turns the right-hand side `x` into the solution.
#[inline(always)]
pub fn solve_cyclic(rows: &[CyclicRow], x: &mut [Pair]) {
    let (last_row, rows) = rows.split_last().expect("a cycle has rows");
    let (last, x) = x.split_last_mut().expect("a cycle has rows");
    let (mut carried, mut at_end) = (ZERO[0], *last);
    for (row, x) in rows.iter().zip(x.iter_mut()) {
        *x = minus(x, &carried);
        carried = times(&row.below, x);
        at_end = minus(&at_end, &times(&row.fill, x));
    }
    at_end = times(&last_row.diagonal, &at_end);
    *last = at_end;
    let mut next = ZERO[0];
    for (row, x) in rows.iter().zip(x.iter_mut()).rev() {
        let own = minus(&times(&row.diagonal, x), &times(&transposed(&row.fill), &at_end));
        next = minus(&own, &times(&transposed(&row.below), &next));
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
                let across = random(0.0);
                row.diagonal = [[random(3.1), across], [across, random(3.1)]];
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
                let error =
                    terms.iter().fold(right[i], |error, (block, j)| minus(&error, &times(block, &x[*j])));
                assert!(error.iter().flat_map(|lanes| lanes.0).all(|error| error.abs() < 1e-12));
            }
        }
    }
}
