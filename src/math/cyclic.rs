//! A direct, linear-time solver for the symmetric positive-definite cyclic block-tridiagonal systems that
//! closed chains produce. The blocks are 6 × 6, and the unknowns are laid out in a `Ring`.
//!
//! Block Cholesky elimination reduces the ring's eight segments to their first nodes, all at once, one in
//! each SIMD lane. Parallel cyclic reduction then solves the ring of those eight nodes.

use super::symmetric::unrolled;
use super::{Laned, MulAdd, Octet, Ring};

/// A 6-vector in each lane.
pub type Six = [Octet; 6];
/// A 6 × 6 matrix in each lane.
pub type Block = [Six; 6];
/// The lower triangle of a 6 × 6 matrix in each lane, indexed by `lower`.
pub type Triangle = [Octet; 21];

/// The index in a `Triangle` of an entry on or below the diagonal.
#[inline(always)]
pub const fn lower(row: usize, column: usize) -> usize {
    row * (row + 1) / 2 + column
}

/// Couplings decay along a chain. Adding this keeps them from becoming subnormal, which would make the
/// arithmetic slow.
const UNDERFLOW_GUARD: f64 = 1e-13;
/// A pivot is kept above this fraction of its diagonal entry, below which it is only rounding error.
const MIN_PIVOT: f64 = 1e-6;
/// A coupling below this fraction of the diagonal is dropped. It changes the solution by about that fraction.
const NEGLIGIBLE_COUPLING: f64 = 3e-4;

/// `from` less the dot product of `a` and `b`.
#[inline(always)]
pub fn minus_dot(mut from: Octet, a: &Six, b: &Six) -> Octet {
    unrolled!(k => { from = from.minus_product(a[k], b[k]); });
    from
}

/// Calls `update` with each of `items`, and with the same entry of `source` from `lanes` lanes ahead. `lanes`
/// is a power of two, or 8 less one.
#[inline(always)]
fn update_from(items: &mut [Octet], source: &[Octet], lanes: usize, update: impl Fn(&mut Octet, Octet)) {
    let pairs = items.iter_mut().zip(source);
    macro_rules! for_each_rotated {
        ($by:literal) => {
            for (item, source) in pairs {
                update(item, source.rotated::<$by>());
                // This stops the compiler from vectorising across the items, which is far slower.
                std::hint::black_box(());
            }
        };
    }
    match lanes {
        1 => for_each_rotated!(1),
        2 => for_each_rotated!(2),
        4 => for_each_rotated!(4),
        6 => for_each_rotated!(6),
        _ => for_each_rotated!(7),
    }
}

#[inline(always)]
fn copy_from(items: &mut [Octet], source: &[Octet], lanes: usize) {
    update_from(
        items,
        source,
        lanes,
        #[inline(always)]
        |item, source| *item = source,
    );
}

#[inline(always)]
fn add_from(items: &mut [Octet], source: &[Octet], lanes: usize) {
    update_from(
        items,
        source,
        lanes,
        #[inline(always)]
        |item, source| *item = *item + source,
    );
}

/// The Cholesky factor L of a block, with the inverses of its diagonal entries.
#[derive(Clone, Copy, Default)]
struct Cholesky(Triangle);

impl Cholesky {
    #[inline(always)]
    fn factor(&mut self, matrix: &Triangle) {
        unrolled!(column => { self.factor_column(matrix, column); });
    }

    /// Computes one column of the factor, given those before it.
    #[inline(always)]
    fn factor_column(&mut self, matrix: &Triangle, column: usize) {
        let factor = &mut self.0;
        unrolled!(row => {
            if row >= column {
                let mut value = matrix[lower(row, column)];
                unrolled!(k => {
                    if k < column {
                        value = value.minus_product(factor[lower(row, k)], factor[lower(column, k)]);
                    }
                });
                factor[lower(row, column)] = if row == column {
                    value.at_least(matrix[lower(row, row)] * MIN_PIVOT).sqrt().recip()
                } else {
                    value * factor[lower(column, column)]
                };
            }
        });
    }

    /// L⁻¹·x.
    #[inline(always)]
    fn forward(&self, mut x: Six) -> Six {
        unrolled!(row => {
            unrolled!(k => {
                if k < row {
                    x[row] = x[row].minus_product(self.0[lower(row, k)], x[k]);
                }
            });
            x[row] = x[row] * self.0[lower(row, row)];
        });
        x
    }

    /// L⁻ᵀ·x.
    #[inline(always)]
    fn backward(&self, mut x: Six) -> Six {
        unrolled!(from_end => {
            let row = 5 - from_end;
            unrolled!(k => {
                if k < from_end {
                    x[row] = x[row].minus_product(self.0[lower(5 - k, row)], x[5 - k]);
                }
            });
            x[row] = x[row] * self.0[lower(row, row)];
        });
        x
    }
}

/// The elimination of a node, which is coupled to one node behind it and one ahead.
#[derive(Clone, Copy, Default)]
struct Elimination {
    pivot: Cholesky,
    /// The columns of L⁻¹ times the node's coupling to the node behind.
    behind: Block,
    /// The same for the node ahead.
    ahead: Block,
}

/// The blocks that an elimination reads and updates.
#[derive(Clone, Default)]
struct Front {
    /// The diagonal blocks of the nodes behind and ahead.
    behind: Triangle,
    ahead: Triangle,
    /// The factor of the next node to be eliminated.
    pivot: Cholesky,
    /// The columns of the coupling to the node ahead: that of the eliminated node before the elimination, and
    /// that of the node behind after it.
    coupling: Block,
}

impl Front {
    /// Whether the couplings between nodes that are `stride` lanes apart have decayed so far that they can be
    /// dropped. `behind` must hold the nodes' diagonal blocks.
    #[inline(always)]
    fn is_decoupled(&self, stride: usize) -> bool {
        let (mut inverses, mut inverses_ahead) = (Six::default(), Six::default());
        unrolled!(k => { inverses[k] = self.behind[lower(k, k)].recip(); });
        copy_from(&mut inverses_ahead, &inverses, stride);
        let mut excess = Octet::splat(-NEGLIGIBLE_COUPLING * NEGLIGIBLE_COUPLING);
        for (column, inverse_ahead) in self.coupling.iter().zip(inverses_ahead) {
            unrolled!(k => { excess = excess.plus_product(column[k] * column[k], inverses[k] * inverse_ahead); });
        }
        std::hint::black_box(excess).negative_lanes() == 0xff
    }
}

/// Subtracts from a 3 × 3 `tile` the dot product of each of three `rows` with each of three `columns`, or only
/// from its lower triangle. Nine sums at once keep the processor's multipliers busy, with few loads.
#[inline(always)]
fn subtract_products(tile: &mut [[Octet; 3]; 3], rows: &[Six], columns: &[Six], is_triangular: bool) {
    for k in 0..6 {
        let column_entries = [columns[0][k], columns[1][k], columns[2][k]];
        unrolled!(i, { unrolled!(j, {
            if j <= i || !is_triangular {
                tile[i][j] = tile[i][j].minus_product(rows[i][k], column_entries[j]);
            }
        }, 0 1 2); }, 0 1 2);
    }
}

/// Sets one 3 × 3 tile of `result` to that of `from` less VᵀV, where V has the `columns`. With no `from`, it
/// updates `result` itself. `top` and `left` give the tile's place.
#[inline(always)]
fn update_tile(result: &mut Triangle, from: Option<&Triangle>, columns: &Block, [top, left]: [usize; 2]) {
    let mut tile = [[Octet::ZERO; 3]; 3];
    unrolled!(i, { unrolled!(j, {
        if left + j <= top + i {
            tile[i][j] = from.unwrap_or(result)[lower(top + i, left + j)];
        }
    }, 0 1 2); }, 0 1 2);
    subtract_products(&mut tile, &columns[top..], &columns[left..], top == left);
    unrolled!(i, { unrolled!(j, {
        if left + j <= top + i {
            result[lower(top + i, left + j)] = tile[i][j];
        }
    }, 0 1 2); }, 0 1 2);
}

impl Elimination {
    /// Eliminates the node whose factor is `front.pivot`. `to_behind` has the columns of its coupling to the
    /// node behind, and `next_diagonal` is that node's diagonal block. If `is_next`, that node is factored too.
    #[inline(always)]
    fn eliminate(&mut self, front: &mut Front, to_behind: &Block, next_diagonal: &Triangle, is_next: bool) {
        unrolled!(row => { unrolled!(column => {
            if column <= row {
                self.pivot.0[lower(row, column)] = front.pivot.0[lower(row, column)];
            }
        }); });
        for (column, to_behind) in to_behind.iter().enumerate() {
            let (mut behind, mut ahead) = (*to_behind, front.coupling[column]);
            unrolled!(k => {
                let inverse = front.pivot.0[lower(k, k)];
                (behind[k], ahead[k]) = (behind[k] * inverse, ahead[k] * inverse);
                unrolled!(row => {
                    if row > k {
                        let factor = front.pivot.0[lower(row, k)];
                        (behind[row], ahead[row]) = (behind[row].minus_product(factor, behind[k]), ahead[row].minus_product(factor, ahead[k]));
                    }
                });
            });
            (self.behind[column], self.ahead[column]) = (behind, ahead);
        }
        update_tile(&mut front.behind, Some(next_diagonal), &self.behind, [0, 0]);
        update_tile(&mut front.behind, Some(next_diagonal), &self.behind, [3, 0]);
        update_tile(&mut front.behind, Some(next_diagonal), &self.behind, [3, 3]);
        // The remaining tiles overlap the slow square roots and divisions of the next factor.
        unrolled!(step => {
            if is_next {
                front.pivot.factor_column(&front.behind, step);
            }
            if step < 4 {
                let (top, left, mut tile) = (3 * (step / 2), 3 * (step % 2), [[Octet::splat(UNDERFLOW_GUARD); 3]; 3]);
                subtract_products(&mut tile, &self.ahead[top..], &self.behind[left..], false);
                unrolled!(i, { unrolled!(j, { front.coupling[(top + i) % 6][(left + j) % 6] = tile[i][j]; }, 0 1 2); }, 0 1 2);
            } else if step == 4 {
                update_tile(&mut front.ahead, None, &self.ahead, [3, 0]);
            } else {
                update_tile(&mut front.ahead, None, &self.ahead, [0, 0]);
                update_tile(&mut front.ahead, None, &self.ahead, [3, 3]);
            }
        });
    }

    /// Replaces the node's right-hand side `x` with L⁻¹ times it, and updates those of the nodes behind and ahead.
    #[inline(always)]
    fn forward(&self, x: &mut Six, behind: &mut Six, ahead: &mut Six) {
        *x = self.pivot.forward(*x);
        unrolled!(column => { behind[column] = minus_dot(behind[column], &self.behind[column], x); });
        unrolled!(column => { ahead[column] = minus_dot(ahead[column], &self.ahead[column], x); });
    }

    /// The node's solution, from the result of `forward` and the solutions of the nodes behind and ahead.
    #[inline(always)]
    fn backward(&self, mut y: Six, behind: &Six, ahead: &Six) -> Six {
        unrolled!(column => {
            unrolled!(row => { y[row] = y[row].minus_product(self.ahead[column][row], ahead[column]); });
        });
        unrolled!(from_end => {
            let column = 5 - from_end;
            unrolled!(row => { y[row] = y[row].minus_product(self.behind[column][row], behind[column]); });
        });
        self.pivot.backward(y)
    }
}

/// The number of times that cyclic reduction doubles its stride, to span eight nodes.
const LEVELS: usize = 3;

/// A factored cyclic system.
#[derive(Clone, Default)]
pub struct CyclicFactors {
    /// The elimination of each row but the first.
    rows: Vec<Elimination>,
    levels: [Elimination; LEVELS],
    /// How many of `levels` were needed.
    level_count: usize,
    /// Its `pivot` ends as the factor of the nodes that no elimination removes.
    front: Front,
    /// Scratch space.
    block: Block,
    triangles: [Triangle; 2],
    sums: [Six; 3],
}

impl CyclicFactors {
    /// Sizes the factors for a ring of `rows` rows.
    pub fn resize(&mut self, rows: usize) {
        self.rows.resize_with(rows - 1, Elimination::default);
    }

    /// Factors the matrix. `couplings` holds, by rows, the block in a node's row and the next node's column.
    /// In the padding, the diagonal blocks must be positive-definite and the couplings zero.
    #[inline(always)]
    pub fn factor(&mut self, ring: &Ring, diagonal: &[Triangle], couplings: &[Block]) {
        let Self { rows, levels, level_count, front, block, triangles: [diagonal_behind, updated], .. } =
            self;
        let (last, long) = (ring.rows() - 1, ring.long_segments());
        front.pivot.factor(&diagonal[last]);
        front.ahead.fill(Octet::ZERO);
        // In a short segment, the last node but one is coupled to the next segment, not to the padding.
        for (i, row) in couplings[last].iter().enumerate() {
            unrolled!(j => { (front.coupling[j][i], block[i][j]) = (row[j], couplings[last - 1][i][j] * long); });
        }
        for row in (1..=last).rev() {
            let to_behind = if row == last { &*block } else { &couplings[row - 1] };
            rows[row - 1].eliminate(front, to_behind, &diagonal[row - 1], true);
            if row == last {
                for (i, row) in couplings[last - 1].iter().enumerate() {
                    unrolled!(j => { front.coupling[j][i] = long.if_positive(front.coupling[j][i], row[j]); });
                }
            }
        }

        add_from(&mut front.behind, &front.ahead, 7);
        *level_count = 0;
        while *level_count < LEVELS && (*level_count + 1 < LEVELS || !front.is_decoupled(1 << *level_count)) {
            let (stride, elimination) = (1 << *level_count, &mut levels[*level_count]);
            *level_count += 1;
            front.pivot.factor(&front.behind);
            copy_from(block.as_flattened_mut(), front.coupling.as_flattened(), 8 - stride);
            unrolled!(i => { unrolled!(j => {
                if j < i {
                    (block[i][j], block[j][i]) = (block[j][i], block[i][j]);
                }
            }); });
            copy_from(diagonal_behind, &front.behind, 8 - stride);
            front.ahead.fill(Octet::ZERO);
            elimination.eliminate(front, block, diagonal_behind, false);
            // Each lane now holds the results for its two neighbours, so they are passed on to them.
            copy_from(updated, &front.behind, stride);
            add_from(updated, &front.ahead, 8 - stride);
            copy_from(block.as_flattened_mut(), front.coupling.as_flattened(), stride);
            front.behind = *updated;
            front.coupling = *block;
        }
        // Once the stride spans the ring, each node is coupled only to itself.
        unrolled!(row => { unrolled!(column => {
            if column <= row && *level_count == LEVELS {
                let entry = &mut front.behind[lower(row, column)];
                *entry = *entry + front.coupling[row][column] + front.coupling[column][row];
            }
        }); });
        front.pivot.factor(&front.behind);
    }

    /// Sets `x` to the solution for the right-hand side `right`.
    #[inline(always)]
    pub fn solve(&mut self, right: &[Six], x: &mut [Six]) {
        let (last, [to_behind, to_ahead, own]) = (x.len() - 1, &mut self.sums);
        (x[last], *to_ahead) = (right[last], Six::default());
        for row in (1..=last).rev() {
            let (before, rest) = x.split_at_mut(row);
            before[row - 1] = right[row - 1];
            self.rows[row - 1].forward(&mut rest[0], &mut before[row - 1], to_ahead);
        }
        add_from(&mut x[0], to_ahead, 7);
        for (level, elimination) in self.levels.iter().enumerate().take(self.level_count) {
            (*to_behind, *to_ahead, *own) = (Six::default(), Six::default(), x[0]);
            elimination.forward(own, to_behind, to_ahead);
            add_from(&mut x[0], to_behind, 1 << level);
            add_from(&mut x[0], to_ahead, 8 - (1 << level));
        }
        x[0] = self.front.pivot.backward(self.front.pivot.forward(x[0]));
        copy_from(to_ahead, &x[0], 1);
        for row in 1..x.len() {
            x[row] = self.rows[row - 1].backward(x[row], &x[row - 1], to_ahead);
        }
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector};

    use super::*;

    #[test]
    fn a_solution_satisfies_every_row_of_the_cycle() {
        let mut rng = fastrand::Rng::with_seed(9);
        for count in [9, 12, 16, 17, 63] {
            let (ring, size) = (Ring::new(count), 6 * count);
            // A sum of squares of rows that each join two neighbouring nodes.
            let mut matrix = DMatrix::<f64>::identity(size, size);
            for node in (0..count).flat_map(|node| [node; 6]) {
                let mut row = DVector::zeros(size);
                (0..12).for_each(|column| row[(6 * node + column) % size] = 8.0 * (rng.f64() - 0.5));
                matrix += &row * row.transpose();
            }
            let right = DVector::from_fn(size, |_, _| rng.f64() - 0.5);

            let mut diagonal = vec![Triangle::default(); ring.rows()];
            (0..6).for_each(|k| diagonal[ring.rows() - 1][lower(k, k)] = Octet::splat(1.0));
            let (mut couplings, mut x) =
                (vec![Block::default(); ring.rows()], vec![Six::default(); ring.rows()]);
            for (node, slot) in ring.slots().iter().enumerate() {
                for (i, j) in (0..36).map(|entry| (entry / 6, entry % 6)) {
                    let entry = |column: usize| matrix[(6 * node + i, (6 * node + column) % size)] as f32;
                    diagonal[slot.row][lower(i.max(j), i.min(j))].0[slot.lane] = entry(j);
                    couplings[slot.row][i][j].0[slot.lane] = entry(6 + j);
                    x[slot.row][i].0[slot.lane] = right[6 * node + i] as f32;
                }
            }
            let mut factors = CyclicFactors::default();
            factors.resize(ring.rows());
            factors.factor(&ring, &diagonal, &couplings);
            factors.solve(&x.clone(), &mut x);
            let solution = DVector::from_fn(size, |at, _| {
                let slot = ring.slots()[at / 6];
                x[slot.row][at % 6].lane(slot.lane)
            });
            assert!((matrix * solution - right).amax() < 1e-3, "{count} nodes");
        }
    }
}
