//! Solves a batch's contact constraints, colour by colour.
//!
//! Constraints of one colour share no dynamic body. So a large colour, as in one big heap, is split among
//! several threads, and the order within it cannot change the result by a bit.

use std::cell::Cell;

use rayon::prelude::*;

use super::colouring::Colouring;
use super::wide_contact_rows::WideContactRows;
use crate::math::vectorised;
use crate::physics::dynamics::{System, Twist};
use crate::physics::reserve;

/// The number of SIMD groups in one parallel task. With fewer, scheduling costs more than solving.
const GROUPS_PER_TASK: usize = 48;

/// The contact rows of one batch.
#[derive(Clone, Default)]
pub struct ContactSolver {
    /// The rows of each of `colouring.groups`.
    pub rows: Vec<WideContactRows>,
    pub colouring: Colouring,
}

/// The bodies' velocities, shared between the threads that solve one colour.
struct SharedVelocities<'a>(&'a [Cell<Twist>]);

// SAFETY: a group writes only its dynamic bodies, and no other group of its colour reads or writes those.
// `Colouring::assert_disjoint` checks this in every build, before a colour is solved in parallel.
unsafe impl Sync for SharedVelocities<'_> {}

impl SharedVelocities<'_> {
    fn cells(&self) -> &[Cell<Twist>] {
        self.0
    }
}

fn is_worth_parallelising(groups: usize) -> bool {
    groups >= 2 * GROUPS_PER_TASK && rayon::current_num_threads() > 1
}

impl ContactSolver {
    pub fn reserve(&mut self, system: &System) {
        reserve(&mut self.rows, system.contact_constraints.capacity() / 2);
        self.colouring.reserve(system.bodies.len(), system.contact_constraints.capacity());
    }

    /// Colours the constraints and builds their rows. Each of `entries` is a contact constraint's index and
    /// its effective passes (see `hard_spring`).
    #[inline(always)]
    pub fn prepare(&mut self, entries: &[(usize, f64)], system: &System, dt: f64) {
        self.colouring.build(entries, &system.contact_constraints, &system.bodies);
        // These are the colours that `for_each_group` solves in parallel.
        let parallel_colours = self
            .colouring
            .colour_ranges
            .iter()
            .take_while(|colour| is_worth_parallelising(colour.len()))
            .count();
        if parallel_colours > 0 {
            self.colouring.assert_disjoint(parallel_colours, &system.contact_constraints, &system.bodies);
        }
        let Colouring { groups, members, .. } = &self.colouring;
        self.rows.resize_with(groups.len(), WideContactRows::default);
        let prepare = |(rows, groups): (&mut [WideContactRows], &[std::ops::Range<usize>])| {
            vectorised(
                #[inline(always)]
                || {
                    for (rows, group) in rows.iter_mut().zip(groups) {
                        rows.prepare(
                            &members[group.clone()],
                            &system.contact_constraints,
                            &system.bodies,
                            dt,
                        );
                    }
                },
            );
        };
        if is_worth_parallelising(groups.len()) {
            self.rows
                .par_chunks_mut(GROUPS_PER_TASK)
                .zip(groups.par_chunks(GROUPS_PER_TASK))
                .for_each(prepare);
        } else if !groups.is_empty() {
            prepare((&mut self.rows, groups));
        }
    }

    #[inline(always)]
    pub fn warm_start(&mut self, velocities: &mut [Twist]) {
        self.for_each_group(
            velocities,
            #[inline(always)]
            |rows, velocities| {
                rows.warm_start(velocities);
                0.0
            },
        );
    }

    /// Makes one pass, and returns its residual.
    #[inline(always)]
    pub fn solve(&mut self, velocities: &mut [Twist]) -> f64 {
        self.for_each_group(
            velocities,
            #[inline(always)]
            |rows, velocities| rows.solve(velocities),
        )
    }

    /// Calls `work` on every group, one colour after another, and returns the maximum of its results. The
    /// leading colours that are large enough run in parallel, and the rest on this thread.
    #[inline(always)]
    fn for_each_group(
        &mut self,
        velocities: &mut [Twist],
        work: impl Fn(&mut WideContactRows, &[Cell<Twist>]) -> f64 + Sync,
    ) -> f64 {
        if self.rows.is_empty() {
            return 0.0;
        }
        debug_assert_eq!(self.rows.len(), self.colouring.groups.len(), "the rows must match the colouring");
        let shared = SharedVelocities(Cell::from_mut(velocities).as_slice_of_cells());
        let run_serially = |rows: &mut [WideContactRows]| {
            vectorised(
                #[inline(always)]
                || {
                    let mut max = 0.0;
                    for rows in rows {
                        let result = work(rows, shared.cells());
                        max = if result > max { result } else { max };
                    }
                    max
                },
            )
        };
        let (mut max, mut done) = (0.0, 0);
        for colour in
            self.colouring.colour_ranges.iter().take_while(|colour| is_worth_parallelising(colour.len()))
        {
            max = self.rows[colour.clone()]
                .par_chunks_mut(GROUPS_PER_TASK)
                .map(run_serially)
                .reduce(|| max, f64::max);
            done = colour.end;
        }
        run_serially(&mut self.rows[done..]).max(max)
    }
}
