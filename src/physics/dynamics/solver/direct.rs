//! Solves all the rows of a cluster at once, which no ratio of masses slows down.
//!
//! It is Newton's method with an exact line search on the velocities, as in Castro, Permenter and
//! Han, "An unconstrained convex formulation of compliant contact" (2022). Each round solves
//! (M + Jᵀ·W·J)·Δv = Jᵀ·(base - λ₀). Friction takes its limit from the round before, so it does not
//! lift. Gauss-Seidel has guessed which rows are at a bound, and mostly one round is enough.

use super::clusters::{Cluster, Clusters};
use super::open_row::{Bound, Change, OpenRow, triple};
use crate::math::{Skyline, add_scaled6, dot6};
use crate::physics::dynamics::{Body, Twist};
use crate::physics::reserve;

/// A motor holds as if it were this many times the cluster's mass.
const MOTOR_WEIGHT: f64 = 1e4;
/// Friction that sticks gives by this much under its whole limit, m/s. That spreads a load along
/// a rope. It only slows the approach to the solution, and is not part of it.
const FRICTION_GIVE: f64 = 1e-4;
/// Friction that is off by less than this share of its limit is left for Gauss-Seidel to trim.
const FRICTION_SLACK: f64 = 0.02;
/// An error below the first is not worth a solve, nor one below the second another round, m/s.
const SOLVED: f64 = 1e-9;
const NEARLY_SOLVED: f64 = 1e-5;
const BISECTIONS: usize = 18;

/// Which rows an attempt may change. Each is tried only if those before it have failed.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    All,
    NoFriction,
    /// This succeeds in one round.
    Unbounded,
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

    /// Solves `rows`, and changes the velocities to match. If it fails, it changes nothing.
    #[inline(always)]
    pub fn solve(
        &mut self,
        cluster: &Cluster,
        clusters: &Clusters,
        bodies: &[Body],
        velocities: &mut [Twist],
    ) {
        for row in &mut self.rows {
            row.nodes =
                row.bodies.map(|body| bodies[body].is_dynamic().then(|| clusters.rows[body] as usize));
        }
        let (order, mut least_energy) = (&clusters.order[cluster.bodies.clone()], f64::INFINITY);
        for (scope, rounds) in
            [(Scope::All, cluster.rounds), (Scope::NoFriction, cluster.rounds / 2), (Scope::Unbounded, 1)]
        {
            self.start(scope, cluster.mass);
            if self.rows.iter().all(|row| row.slope != row.weight || row.error.abs() < SOLVED) {
                return;
            }
            for round in 0..rounds {
                if round > 0 {
                    self.advance(if round == 1 { 1.0 } else { self.line_search() });
                }
                self.matrix.clear(&clusters.first_columns[cluster.bodies.clone()]);
                self.newton_step(order, bodies);
                let (is_valid, is_exact) = self.judge();
                // Friction that grows with its load can raise the energy, even at the true solution.
                let energy = if is_exact { f64::NEG_INFINITY } else { self.energy_change() };
                if is_valid && energy < least_energy.min(0.0) {
                    least_energy = energy;
                    self.rows.iter_mut().for_each(|row| row.solved = row.trial());
                }
                if is_exact {
                    break;
                }
            }
            if least_energy < 0.0 {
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

    /// Frees the rows that Gauss-Seidel has left within their bounds.
    #[inline(always)]
    fn start(&mut self, scope: Scope, mass: f64) {
        for index in 0..self.rows.len() {
            let (before, rows) = self.rows.split_at_mut(index);
            (rows[0].now, rows[0].next) = (Change::default(), Change::default());
            match rows[0].bound {
                Bound::Between(low, high) => {
                    let row = &mut rows[0];
                    row.weight = if row.softness > 0.0 { 1.0 / row.softness } else { MOTOR_WEIGHT * mass };
                    row.is_frozen = scope == Scope::Unbounded && row.bound != Bound::NONE;
                    if low < row.impulse && row.impulse < high && !row.is_frozen {
                        row.free()
                    } else {
                        row.hold_at(row.impulse)
                    }
                }
                Bound::Friction { coefficient, first_normal } => {
                    let limit =
                        coefficient * before[first_normal..].iter().map(|row| row.impulse).sum::<f64>();
                    for row in &mut rows[..3] {
                        (row.weight, row.limit, row.is_frozen) =
                            ((limit / FRICTION_GIVE).max(mass), limit, scope != Scope::All);
                        if row.is_frozen { row.hold_at(row.impulse) } else { row.free() }
                    }
                    if scope == Scope::All && triple(rows, |row| row.impulse).norm() >= 0.999 * limit {
                        linearise_friction(rows, 0.0);
                    }
                }
                Bound::WithPrevious => {}
            }
        }
    }

    /// Goes a share `alpha` of the way to the next point, and makes each row linear there.
    #[inline(always)]
    fn advance(&mut self, alpha: f64) {
        for index in 0..self.rows.len() {
            let rows = &mut self.rows[index..];
            match rows[0].bound {
                Bound::Between(low, high) if !rows[0].is_frozen => {
                    let asked = rows[0].asks(rows[0].between(alpha).rate);
                    if low < asked && asked < high {
                        rows[0].free()
                    } else {
                        rows[0].hold_at(asked.max(low).min(high))
                    }
                }
                Bound::Friction { .. } if !rows[0].is_frozen => linearise_friction(rows, alpha),
                _ => {}
            }
            rows[0].now = rows[0].between(alpha);
        }
    }

    #[inline(always)]
    fn newton_step(&mut self, order: &[usize], bodies: &[Body]) {
        for (node, &body) in order.iter().enumerate() {
            let (block, mass, inertia) =
                (self.matrix.block(node, node), bodies[body].mass(), bodies[body].world_inertia());
            for axis in 0..3 {
                block[axis][axis] = mass;
                block[3 + axis][3..].copy_from_slice(&inertia.data.0[axis]);
            }
        }
        self.changes.clear();
        self.changes.resize(order.len(), [0.0; 6]);
        for (index, row) in self.rows.iter().enumerate() {
            add_impulse(&mut self.changes, row, row.base - row.impulse);
            if row.slope > 0.0 {
                add_stiffness(&mut self.matrix, row.nodes, &row.jacobian, row.slope);
            }
            if matches!(row.bound, Bound::Friction { .. }) && row.slope > 0.0 && row.slope < row.weight {
                let mut along = [[0.0; 6]; 2];
                for part in &self.rows[index..index + 3] {
                    (0..2).for_each(|side| add_scaled6(&mut along[side], &part.jacobian[side], part.heading));
                }
                add_stiffness(&mut self.matrix, row.nodes, &along, -row.slope);
            }
        }
        self.matrix.factor();
        self.matrix.solve(&mut self.changes);

        for row in &mut self.rows {
            let rate = |side: usize| {
                row.nodes[side].map_or(0.0, |node| dot6(&row.jacobian[side], &self.changes[node]))
            };
            row.next.rate = rate(0) + rate(1);
        }
        let mut along = 0.0;
        for index in 0..self.rows.len() {
            if matches!(self.rows[index].bound, Bound::Friction { .. }) {
                along = triple(&self.rows[index..], |row| row.heading * row.next.rate).sum();
            }
            let row = &mut self.rows[index];
            row.next.impulse = row.base - row.slope * (row.next.rate - row.heading * along) - row.impulse;
        }
    }

    /// Whether the next point keeps every bound, and whether it also solves every row. Friction gets its new limits.
    #[inline(always)]
    fn judge(&mut self) -> (bool, bool) {
        let (mut is_valid, mut is_exact) = (true, true);
        for index in 0..self.rows.len() {
            let (before, rows) = self.rows.split_at_mut(index);
            match rows[0].bound {
                _ if rows[0].is_frozen => {}
                Bound::Between(low, high) => {
                    let row = &rows[0];
                    is_valid &= row.slope == 0.0 || (low..=high).contains(&row.trial());
                    is_exact &= (row.asks(row.next.rate).max(low).min(high) - row.trial()).abs()
                        <= row.weight * NEARLY_SOLVED;
                }
                Bound::Friction { coefficient, first_normal } => {
                    let limit =
                        coefficient * before[first_normal..].iter().map(OpenRow::trial).sum::<f64>().max(0.0);
                    let (trial, asked) =
                        (triple(rows, OpenRow::trial), triple(rows, |row| row.asks(row.next.rate)));
                    let slack = FRICTION_SLACK * limit + rows[0].weight * SOLVED;
                    is_valid &= trial.norm() <= limit + slack;
                    is_exact &= (asked.cap_magnitude(limit) - trial).norm() <= slack;
                    rows[0].limit = limit;
                }
                Bound::WithPrevious => {}
            }
        }
        (is_valid, is_valid && is_exact)
    }

    /// The share of the way to the next point at which the cost is least.
    #[inline(always)]
    fn line_search(&self) -> f64 {
        let (mut low, mut high) = (0.0, 1.0);
        for attempt in 0..=BISECTIONS {
            let alpha = if attempt == 0 { 1.0 } else { (low + high) / 2.0 };
            if self.cost_slope(alpha) > 0.0 {
                high = alpha
            } else {
                low = alpha
            }
            if low == high {
                break;
            }
        }
        high
    }

    /// What the momentum needs of each row beyond what the row gives, along the step.
    #[inline(always)]
    fn cost_slope(&self, alpha: f64) -> f64 {
        let mut slope = 0.0;
        for (index, row) in self.rows.iter().enumerate() {
            let (step, at) = (row.next.rate - row.now.rate, row.between(alpha));
            slope += step * (row.impulse + at.impulse);
            slope -= match row.bound {
                _ if row.is_frozen => step * row.impulse,
                Bound::Between(low, high) => step * row.asks(at.rate).max(low).min(high),
                Bound::Friction { .. } => {
                    let given = triple(&self.rows[index..], |row| row.asks(row.between(alpha).rate))
                        .cap_magnitude(row.limit);
                    given.dot(&triple(&self.rows[index..], |row| row.next.rate - row.now.rate))
                }
                Bound::WithPrevious => 0.0,
            };
        }
        slope
    }

    /// At the next point, of the quadratic that Gauss-Seidel descends.
    #[inline(always)]
    fn energy_change(&self) -> f64 {
        let of_row = |row: &OpenRow| {
            row.next.impulse * (row.error + 0.5 * (row.next.rate + row.softness * row.next.impulse))
        };
        self.rows.iter().map(of_row).sum()
    }
}

/// For the three rows that start `rows`, a share `alpha` of the way to the next point.
#[inline(always)]
fn linearise_friction(rows: &mut [OpenRow], alpha: f64) {
    let rates = triple(rows, |row| row.between(alpha).rate);
    let (asked, limit) = (triple(rows, |row| row.asks(row.between(alpha).rate)), rows[0].limit);
    let size = asked.norm();
    if size < limit {
        return rows[..3].iter_mut().for_each(OpenRow::free);
    }
    let heading = asked / size.max(f64::MIN_POSITIVE);
    let (slope, across) =
        (0.999 * rows[0].weight * limit / size.max(f64::MIN_POSITIVE), rates - heading * heading.dot(&rates));
    for (axis, row) in rows[..3].iter_mut().enumerate() {
        (row.base, row.slope, row.heading) =
            (limit * heading[axis] + slope * across[axis], slope, heading[axis]);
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

#[inline(always)]
fn add_stiffness(matrix: &mut Skyline, nodes: [Option<usize>; 2], jacobian: &[[f64; 6]; 2], weight: f64) {
    let lower = usize::from(nodes[1] > nodes[0]);
    for (left, right) in [(0, 0), (1, 1), (lower, 1 - lower)] {
        if let (Some(i), Some(j)) = (nodes[left], nodes[right]) {
            let block = matrix.block(i, j);
            (0..6).for_each(|k| add_scaled6(&mut block[k], &jacobian[right], weight * jacobian[left][k]));
        }
    }
}
