//! The constraint solver. Both of its methods, sequential impulses and projected SOR, are warm-started
//! Gauss-Seidel over compliant rows.
//!
//! A row is one scalar constraint, and a pass is one Gauss-Seidel iteration over the rows. Each `…_rows`
//! module handles one kind of constraint in the same stages: `prepare` builds the rows, `warm_start` applies
//! the last step's impulses, `solve` makes one pass, and `store` writes the impulses back. `solve` returns
//! the residual: the largest velocity error that it had to correct, in m/s or rad/s.
//!
//! Islands share no row, and sequential impulses makes a fixed number of passes. So the result is
//! bit-identical whether islands are solved together or in batches on several threads. SOR stops on the
//! residual of the whole world, so it always runs as one batch.

mod articulation;
mod batch;
mod chain_drive;
mod clusters;
mod colouring;
mod compliant_contact_rows;
mod cone;
mod contact_solver;
mod coupling_rows;
mod direct;
mod direct_row;
mod joint_rows;
mod point_contact_rows;
mod spec;
mod wide_contact_rows;

use rayon::prelude::*;

use self::batch::{Batch, BatchFilter};
pub use self::spec::{SolverMethod, SolverSpec};
use super::islands::{Constraint, Islands};
use super::{Articulation, Body, ChainDrive, ContactConstraint, Joint, PointContact, System, Twist};
use crate::math::vectorised;
use crate::physics::save_state;

/// Below this many rows, handing islands to other threads costs more than it saves.
const MIN_PARALLEL_ROWS: usize = 1000;
/// After a partition that gave only one batch, the next is not tried for this many steps, since a world that
/// is one island usually stays so.
const PARTITION_RETRY_STEPS: u32 = 50;

/// How well the last step was solved.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Convergence {
    /// The largest velocity error that any constraint row had to correct in the last pass, m/s or rad/s.
    pub residual: f64,
    /// The number of passes made over the constraints.
    pub iterations: u32,
}

save_state!(Convergence { residual, iterations });

/// The solver's settings, its last result and its working buffers.
#[derive(Clone)]
pub struct Solver {
    pub spec: SolverSpec,
    pub convergence: Convergence,
    islands: Islands,
    batches: Vec<Batch>,
    /// Steps left until the islands are partitioned again.
    steps_until_partition: u32,
    /// The number of batches solved in the last step.
    batches_used: usize,
}

save_state!(Solver { convergence; skip: spec, islands, batches, steps_until_partition, batches_used });

/// The velocities that rows act on, by body and shaft index.
#[derive(Clone, Default)]
struct Velocities {
    bodies: Vec<Twist>,
    shafts: Vec<f64>,
}

/// The part of a row that belongs to one of its two bodies.
#[derive(Clone, Copy, Default)]
struct Side {
    jacobian: Twist,
    /// The change in the body's velocity per unit impulse of the row: M⁻¹·Jᵀ.
    response: Twist,
}

impl Side {
    #[inline(always)]
    fn new(body: &Body, jacobian: Twist) -> Self {
        Self { jacobian, response: body.response(&jacobian) }
    }
}

impl Solver {
    pub fn new(spec: SolverSpec) -> Self {
        Self {
            spec,
            convergence: Convergence::default(),
            islands: Islands::default(),
            batches: vec![Batch::default()],
            steps_until_partition: 0,
            batches_used: 1,
        }
    }

    pub fn reserve(&mut self, system: &System) {
        self.islands.reserve(system.bodies.len() + system.shafts.len());
        self.batches.resize_with(rayon::current_num_threads(), Batch::default);
        self.batches.iter_mut().for_each(|batch| batch.reserve(system));
    }

    /// Whether the last step solved more than one batch of islands in parallel.
    pub fn is_parallel(&self) -> bool {
        self.batches_used > 1
    }

    /// Changes the velocities to satisfy the constraints, and stores in each constraint the impulse or force
    /// that it applied.
    pub fn solve(&mut self, system: &mut System, dt: f64) {
        self.batches_used = self.choose_batches(system);
        let (batches, spec) = (self.batches_used, &self.spec);
        let (shared, islands) = (&*system, (batches > 1).then_some(&self.islands));
        let solve = |(index, batch): (usize, &mut Batch)| {
            vectorised(
                #[inline(always)]
                || batch.prepare(&BatchFilter { system: shared, islands, batch: index }, spec, dt),
            );
            batch.iterate(spec, shared, dt);
        };
        match &mut self.batches[..batches] {
            [only] => solve((0, only)),
            several => several.par_iter_mut().enumerate().for_each(solve),
        }

        let velocities = |node| &self.batches[islands.map_or(0, |islands| islands.batch_of(node))].velocities;
        for &id in &system.awake {
            let body = &mut system.bodies[id];
            if body.is_dynamic() && body.carried().is_none() {
                body.velocity = velocities(id.index()).bodies[id.index()];
            }
        }
        for (index, shaft) in system.shafts.iter_mut().enumerate() {
            shaft.speed = velocities(system.bodies.len() + index).shafts[index];
        }
        self.convergence = self.batches[0].convergence;
        for batch in &mut self.batches[..batches] {
            batch.store(system, dt);
            self.convergence.residual = self.convergence.residual.max(batch.convergence.residual);
        }
    }

    /// Partitions the islands into batches if there is enough work for several threads. Returns the number of
    /// batches.
    fn choose_batches(&mut self, system: &System) -> usize {
        // The first chain drive does not count, because it cannot be split.
        let rows = system.point_contacts.len() * PointContact::ROWS as usize
            + system.contact_constraints.len() * ContactConstraint::ROWS as usize
            + system.joints.len() * Joint::ROWS as usize
            + system.articulations.len() * Articulation::ROWS as usize
            + system.chain_drives.len().saturating_sub(1) * ChainDrive::ROWS as usize;
        self.steps_until_partition = self.steps_until_partition.saturating_sub(1);
        if rows < MIN_PARALLEL_ROWS
            || self.steps_until_partition > 0
            || rayon::current_num_threads() == 1
            || self.spec.sor().is_some()
        {
            return 1;
        }
        let threads = rayon::current_num_threads();
        self.batches.resize_with(threads, Batch::default);
        let batches = self.islands.partition(system, threads.min(2 * rows / MIN_PARALLEL_ROWS));
        self.steps_until_partition = if batches == 1 { PARTITION_RETRY_STEPS } else { 0 };
        batches
    }
}
