//! A batch's patches. Those of one colour share no dynamic body, so where there are many, as in
//! one large heap, several threads take a colour together. Their order then changes no bit.

use std::cell::Cell;

use rayon::prelude::*;

use super::colouring::Colouring;
use super::wide_contact_rows::WideContactRows;
use crate::math::vectorised;
use crate::physics::dynamics::{System, Twist};
use crate::physics::reserve;

/// A thread takes this many groups at a time. Fewer cost more to hand over than to solve.
const SHARE: usize = 48;

#[derive(Clone, Default)]
pub struct ContactSolver {
    pub rows: Vec<WideContactRows>,
    pub colouring: Colouring,
}

/// The velocities, while the groups of one colour work on them.
struct OneColour<'a>(&'a [Cell<Twist>]);

// SAFETY: a group writes only its dynamic bodies, and no other group of its colour reads or writes those.
// `Colouring::assert_disjoint` checks that in every build, before a colour is shared.
unsafe impl Sync for OneColour<'_> {}

impl OneColour<'_> {
    fn cells(&self) -> &[Cell<Twist>] {
        self.0
    }
}

fn is_worth_sharing(groups: usize) -> bool {
    groups >= 2 * SHARE && rayon::current_num_threads() > 1
}

impl ContactSolver {
    pub fn reserve(&mut self, system: &System) {
        reserve(&mut self.rows, system.contact_constraints.capacity() / 2);
        self.colouring.reserve(system.bodies.len(), system.contact_constraints.capacity());
    }

    /// Each of `listed` is a patch's index, and how many passes its solve is worth.
    #[inline(always)]
    pub fn prepare(&mut self, listed: &[(usize, f64)], system: &System, dt: f64) {
        self.colouring.sort(listed, &system.contact_constraints, &system.bodies);
        // These are the runs that `by_colour` shares among threads.
        let shared_runs = self.colouring.runs.iter().take_while(|run| is_worth_sharing(run.len())).count();
        if shared_runs > 0 {
            self.colouring.assert_disjoint(shared_runs, &system.contact_constraints, &system.bodies);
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
        if is_worth_sharing(groups.len()) {
            self.rows.par_chunks_mut(SHARE).zip(groups.par_chunks(SHARE)).for_each(prepare);
        } else if !groups.is_empty() {
            prepare((&mut self.rows, groups));
        }
    }

    #[inline(always)]
    pub fn warm_start(&mut self, velocities: &mut [Twist]) {
        self.by_colour(
            velocities,
            #[inline(always)]
            |rows, velocities| {
                rows.warm_start(velocities);
                0.0
            },
        );
    }

    /// Returns the residual that it met.
    #[inline(always)]
    pub fn solve(&mut self, velocities: &mut [Twist]) -> f64 {
        self.by_colour(
            velocities,
            #[inline(always)]
            |rows, velocities| rows.solve(velocities),
        )
    }

    /// Returns the most that `work` gave.
    #[inline(always)]
    fn by_colour(
        &mut self,
        velocities: &mut [Twist],
        work: impl Fn(&mut WideContactRows, &[Cell<Twist>]) -> f64 + Sync,
    ) -> f64 {
        if self.rows.is_empty() {
            return 0.0;
        }
        let shared = OneColour(Cell::from_mut(velocities).as_slice_of_cells());
        let in_order = |rows: &mut [WideContactRows]| {
            vectorised(
                #[inline(always)]
                || {
                    let mut most = 0.0;
                    for rows in rows {
                        let given = work(rows, shared.cells());
                        most = if given > most { given } else { most };
                    }
                    most
                },
            )
        };
        let (mut most, mut done) = (0.0, 0);
        for run in self.colouring.runs.iter().take_while(|run| is_worth_sharing(run.len())) {
            most = self.rows[run.clone()].par_chunks_mut(SHARE).map(in_order).reduce(|| most, f64::max);
            done = run.end;
        }
        in_order(&mut self.rows[done..]).max(most)
    }
}
