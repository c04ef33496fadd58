//! The two solvers. Both are warm-started Gauss-Seidel over compliant rows.
//!
//! Islands share no row, and sequential impulses makes a fixed number of passes. So islands come
//! out the same, bit for bit, whether they are solved together or in batches on several threads.
//! SOR stops on the residual of the whole world, so it is one batch.

mod axial_rows;
mod batch;
mod chain_rows;
mod clusters;
mod colouring;
mod compliant_contact_rows;
mod cone;
mod contact_solver;
mod coupling_rows;
mod direct;
mod joint_rows;
mod open_row;
mod point_contact_rows;
mod spec;
mod wide_contact_rows;

use rayon::prelude::*;

use self::batch::{Batch, Share};
pub use self::spec::{SolverMethod, SolverSpec};
use super::islands::{Islands, Link};
use super::{Body, Chain, ContactConstraint, Joint, PointContact, System, Twist};
use crate::math::vectorised;
use crate::physics::save_state;

/// With fewer rows, handing islands to other threads costs more than it saves.
const PARALLEL_ROWS: usize = 1000;
/// A world that is one island mostly stays so for this many steps.
const PATIENCE: u32 = 50;

/// How well the last step was solved.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Convergence {
    /// The largest error of speed that any row had to correct in the last pass, m/s or rad/s.
    pub residual: f64,
    /// How many passes were made.
    pub iterations: u32,
}

save_state!(Convergence { residual, iterations });

#[derive(Clone)]
pub struct Solver {
    pub spec: SolverSpec,
    pub convergence: Convergence,
    islands: Islands,
    batches: Vec<Batch>,
    /// Steps until it looks again for islands to share out.
    patience: u32,
    batches_used: usize,
}

save_state!(Solver { convergence; skip: spec, islands, batches, patience, batches_used });

/// The velocities that rows act on, by body and shaft index.
#[derive(Clone, Default)]
struct Velocities {
    bodies: Vec<Twist>,
    shafts: Vec<f64>,
}

/// One body's side of a row.
#[derive(Clone, Copy, Default)]
struct Side {
    jacobian: Twist,
    /// The change of the body's velocity for a unit impulse.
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
            patience: 0,
            batches_used: 1,
        }
    }

    pub fn reserve(&mut self, system: &System) {
        self.islands.reserve(system.bodies.len() + system.shafts.len());
        self.batches.resize_with(rayon::current_num_threads(), Batch::default);
        self.batches.iter_mut().for_each(|batch| batch.reserve(system));
    }

    /// Whether several threads had islands in the last step.
    pub fn is_shared_out(&self) -> bool {
        self.batches_used > 1
    }

    /// Changes the velocities to obey the constraints, and tells each constraint what it carried.
    pub fn solve(&mut self, system: &mut System, dt: f64) {
        self.batches_used = self.deal(system);
        let (batches, spec) = (self.batches_used, &self.spec);
        let (shared, islands) = (&*system, (batches > 1).then_some(&self.islands));
        let solve = |(index, batch): (usize, &mut Batch)| {
            vectorised(
                #[inline(always)]
                || batch.prepare(&Share { system: shared, islands, batch: index }, spec, dt),
            );
            batch.iterate(spec, shared);
        };
        match &mut self.batches[..batches] {
            [only] => solve((0, only)),
            several => several.par_iter_mut().enumerate().for_each(solve),
        }

        let velocities = |node| &self.batches[islands.map_or(0, |islands| islands.batch_of(node))].velocities;
        for &id in &system.awake {
            let body = &mut system.bodies[id];
            if body.is_dynamic() {
                body.velocity = velocities(id.index()).bodies[id.index()];
            }
        }
        for (index, shaft) in system.shafts.iter_mut().enumerate() {
            shaft.speed = velocities(system.bodies.len() + index).shafts[index];
        }
        self.convergence = self.batches[0].convergence;
        for batch in &self.batches[..batches] {
            batch.store(system, dt);
            self.convergence.residual = self.convergence.residual.max(batch.convergence.residual);
        }
    }

    fn deal(&mut self, system: &System) -> usize {
        // The two tracks of one vehicle are one island.
        let rows = system.point_contacts.len() * PointContact::ROWS as usize
            + system.contact_constraints.len() * ContactConstraint::ROWS as usize
            + system.joints.len() * Joint::ROWS as usize
            + system.chains.len().saturating_sub(2) * Chain::ROWS as usize;
        self.patience = self.patience.saturating_sub(1);
        if rows < PARALLEL_ROWS
            || self.patience > 0
            || rayon::current_num_threads() == 1
            || self.spec.sor().is_some()
        {
            return 1;
        }
        let threads = rayon::current_num_threads();
        self.batches.resize_with(threads, Batch::default);
        let batches = self.islands.deal(system, threads.min(2 * rows / PARALLEL_ROWS));
        self.patience = if batches == 1 { PATIENCE } else { 0 };
        batches
    }
}
