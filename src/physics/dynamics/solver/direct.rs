//! Solves all the rows of a cluster at once, which no ratio of masses slows down.
//!
//! Gauss-Seidel has guessed which rows are at a bound. The others, with Jacobian J, softness R and
//! error r, are then linear: (M + Jᵀ·R⁻¹·J)·Δv = -Jᵀ·R⁻¹·r. A row that this pushes past its bound is
//! held there, and the solve repeats: the subspace minimisation of Morales, Nocedal and
//! Smelyanskiy, "An algorithm for the fast solution of symmetric linear complementarity problems" (2008).

use super::clusters::{Cluster, Clusters};
use crate::math::{Skyline, add_scaled6, dot6};
use crate::physics::dynamics::{Body, Twist};
use crate::physics::reserve;

const MOST_ROUNDS: usize = 5;
/// A row with no softness holds as if it were this many times the cluster's mass.
const WEIGHT: f64 = 1e4;
/// Friction that exceeds its limit by less than this share is left for Gauss-Seidel to trim.
const FRICTION_SLACK: f64 = 0.02;
/// An error below this is not worth a solve, m/s.
const SOLVED: f64 = 1e-9;

#[derive(Clone, Copy)]
pub enum Bound {
    Between(f64, f64),
    /// This row and the next two lie within a ball, of this times the rows from `first_normal` up to here.
    Friction { coefficient: f64, first_normal: usize },
    WithPrevious,
}

#[derive(Clone)]
pub struct OpenRow {
    bodies: [usize; 2],
    jacobian: [[f64; 6]; 2],
    softness: f64,
    error: f64,
    impulse: f64,
    bound: Bound,
    /// Its bodies' rows in the matrix.
    nodes: [Option<usize>; 2],
    weight: f64,
    is_free: bool,
    /// The impulse, and the change of its rate, that this round gives it.
    trial: f64,
    rate_change: f64,
    /// The best sound impulse so far.
    solved: f64,
}

impl OpenRow {
    #[inline(always)]
    pub fn new(bodies: [usize; 2], jacobian: [Twist; 2], softness: f64, error: f64, impulse: f64, bound: Bound) -> Self {
        Self {
            bodies,
            jacobian: [jacobian[0].to_array(), jacobian[1].to_array()],
            softness,
            error,
            impulse,
            bound,
            nodes: [None; 2],
            weight: 0.0,
            is_free: false,
            trial: impulse,
            rate_change: 0.0,
            solved: impulse,
        }
    }
}

#[derive(Clone, Default)]
pub struct Direct {
    pub rows: Vec<OpenRow>,
    matrix: Skyline,
    /// By row of the matrix: first the impulse, then the change of velocity.
    changes: Vec<[f64; 6]>,
}

impl Direct {
    pub fn reserve(&mut self, bodies: usize, links: usize) {
        reserve(&mut self.rows, 8 * links);
        reserve(&mut self.changes, bodies);
        self.matrix.reserve(bodies, 8 * bodies.min(links));
    }

    pub fn impulses(&self) -> impl Iterator<Item = f64> {
        self.rows.iter().map(|row| row.solved)
    }

    /// Solves `rows`, and changes the velocities to match.
    #[inline(always)]
    pub fn solve(&mut self, cluster: &Cluster, clusters: &Clusters, bodies: &[Body], velocities: &mut [Twist]) {
        for row in &mut self.rows {
            row.nodes = row.bodies.map(|body| bodies[body].is_dynamic().then(|| clusters.rows[body] as usize));
            row.weight = if row.softness > 0.0 { 1.0 / row.softness } else { WEIGHT * cluster.mass };
        }
        self.free_those_within_bounds();
        if self.rows.iter().all(|row| !row.is_free || row.error.abs() < SOLVED) {
            return;
        }
        let (order, mut least_energy) = (&clusters.order[cluster.bodies.clone()], 0.0);
        for _ in 0..MOST_ROUNDS {
            self.matrix.clear(&clusters.first_columns[cluster.bodies.clone()]);
            self.solve_free_rows(order, bodies);
            if self.hold_those_past_bounds() {
                continue;
            }
            let energy = self.energy_change();
            if energy < least_energy {
                least_energy = energy;
                self.rows.iter_mut().for_each(|row| row.solved = row.trial);
            }
            if !self.free_those_held_wrongly() {
                break;
            }
        }

        self.changes.fill([0.0; 6]);
        for row in &self.rows {
            add_impulse(&mut self.changes, row, row.solved - row.impulse);
        }
        for (&body, impulse) in order.iter().zip(&self.changes) {
            velocities[body].add_scaled(&bodies[body].response(&Twist::from_array(impulse)), 1.0);
        }
    }

    #[inline(always)]
    fn free_those_within_bounds(&mut self) {
        for index in 0..self.rows.len() {
            self.rows[index].is_free = match self.rows[index].bound {
                Bound::Between(low, high) => low < self.rows[index].trial && self.rows[index].trial < high,
                Bound::Friction { coefficient, first_normal } => {
                    let (size, limit) = self.friction_and_limit(index, coefficient, first_normal);
                    size < 0.999 * limit
                }
                Bound::WithPrevious => self.rows[index - 1].is_free,
            };
        }
    }

    #[inline(always)]
    fn friction_and_limit(&self, index: usize, coefficient: f64, first_normal: usize) -> (f64, f64) {
        let squares: f64 = self.rows[index..index + 3].iter().map(|row| row.trial * row.trial).sum();
        (squares.sqrt(), coefficient * self.rows[first_normal..index].iter().map(|row| row.trial).sum::<f64>())
    }

    #[inline(always)]
    fn solve_free_rows(&mut self, order: &[usize], bodies: &[Body]) {
        for (node, &body) in order.iter().enumerate() {
            let (block, mass, inertia) = (self.matrix.block(node, node), bodies[body].mass(), bodies[body].world_inertia());
            for axis in 0..3 {
                block[axis][axis] = mass;
                block[3 + axis][3..].copy_from_slice(&inertia.data.0[axis]);
            }
        }
        self.changes.clear();
        self.changes.resize(order.len(), [0.0; 6]);
        for row in &self.rows {
            add_impulse(&mut self.changes, row, if row.is_free { -row.error * row.weight } else { row.trial - row.impulse });
            if !row.is_free {
                continue;
            }
            let lower = usize::from(row.nodes[1] > row.nodes[0]);
            for (left, right) in [(0, 0), (1, 1), (lower, 1 - lower)] {
                if let (Some(i), Some(j)) = (row.nodes[left], row.nodes[right]) {
                    let block = self.matrix.block(i, j);
                    (0..6).for_each(|k| add_scaled6(&mut block[k], &row.jacobian[right], row.weight * row.jacobian[left][k]));
                }
            }
        }
        self.matrix.factor();
        self.matrix.solve(&mut self.changes);
        for row in &mut self.rows {
            let rate = |side: usize| row.nodes[side].map_or(0.0, |node| dot6(&row.jacobian[side], &self.changes[node]));
            row.rate_change = rate(0) + rate(1);
            if row.is_free {
                row.trial = row.impulse - (row.error + row.rate_change) * row.weight;
            }
        }
    }

    /// Returns whether there were any.
    #[inline(always)]
    fn hold_those_past_bounds(&mut self) -> bool {
        let mut has_held = false;
        for row in &mut self.rows {
            if let Bound::Between(low, high) = row.bound
                && !(low..=high).contains(&row.trial)
            {
                (row.trial, row.is_free, has_held) = (if row.trial > high { high } else { low }, false, true);
            }
        }
        for index in 0..self.rows.len() {
            let Bound::Friction { coefficient, first_normal } = self.rows[index].bound else { continue };
            let (size, limit) = self.friction_and_limit(index, coefficient, first_normal);
            if size > (1.0 + FRICTION_SLACK) * limit {
                self.rows[index..index + 3].iter_mut().for_each(|row| (row.trial, row.is_free) = (row.trial * limit / size, false));
                has_held = true;
            }
        }
        has_held
    }

    /// Returns whether there were any.
    #[inline(always)]
    fn free_those_held_wrongly(&mut self) -> bool {
        let mut has_freed = false;
        for row in self.rows.iter_mut().filter(|row| !row.is_free) {
            let error = row.error + row.rate_change + row.softness * (row.trial - row.impulse);
            if let Bound::Between(low, high) = row.bound
                && ((error < -1e3 * SOLVED && row.trial < high) || (error > 1e3 * SOLVED && row.trial > low))
            {
                (row.is_free, has_freed) = (true, true);
            }
        }
        has_freed
    }

    /// Of the quadratic that Gauss-Seidel also descends. A trial that does not lower it is dropped.
    #[inline(always)]
    fn energy_change(&self) -> f64 {
        let of_row = |row: &OpenRow| {
            let change = row.trial - row.impulse;
            change * (row.error + 0.5 * (row.rate_change + row.softness * change))
        };
        self.rows.iter().map(of_row).sum()
    }
}

#[inline(always)]
fn add_impulse(sums: &mut [[f64; 6]], row: &OpenRow, impulse: f64) {
    for (node, jacobian) in row.nodes.iter().zip(&row.jacobian) {
        if let Some(node) = *node {
            add_scaled6(&mut sums[node], jacobian, impulse);
        }
    }
}
