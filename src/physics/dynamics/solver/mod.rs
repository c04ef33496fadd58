//! Sequential impulses: warm-started block Gauss-Seidel over compliant rows.
//!
//! Islands share no row, and the iteration count is fixed. So they come out the same, bit for bit,
//! whether they are solved together or in batches on several threads.

mod chain_rows;
mod cone;
mod contact_rows;
mod coupling_rows;
mod joint_rows;
mod pad_rows;
mod prop_rows;

use rayon::prelude::*;

use self::chain_rows::ChainRows;
use self::contact_rows::ContactRows;
use self::coupling_rows::CouplingRows;
use self::joint_rows::{JointRows, LimitRow};
use self::pad_rows::PadRows;
use self::prop_rows::PropRow;
use super::islands::{Islands, Link};
use super::{Body, Contact, Joint, System, Twist};
use crate::math::{Vec3, vectorised};
use crate::physics::reserve;

/// With fewer rows, handing islands to other threads costs more than it saves.
const PARALLEL_ROWS: usize = 400;

#[derive(Clone)]
pub struct Solver {
    pub iterations: u32,
    islands: Islands,
    batches: Vec<Batch>,
}

/// The velocities that rows act on, by body and shaft index.
#[derive(Clone, Default)]
struct Velocities {
    bodies: Vec<Twist>,
    shafts: Vec<f64>,
}

/// One thread's share of the rows, with its own copy of the velocities.
#[derive(Clone, Default)]
struct Batch {
    velocities: Velocities,
    contacts: Vec<ContactRows>,
    couplings: CouplingRows,
    limits: Vec<LimitRow>,
    joints: Vec<JointRows>,
    props: Vec<PropRow>,
    pads: Vec<PadRows>,
    chains: Vec<ChainRows>,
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
    pub fn new(iterations: u32) -> Self {
        Self { iterations, islands: Islands::default(), batches: vec![Batch::default()] }
    }

    pub fn reserve(&mut self, system: &System) {
        self.islands.reserve(system.bodies.len() + system.shafts.len());
        for batch in &mut self.batches {
            reserve(&mut batch.contacts, system.contacts.capacity());
            reserve(&mut batch.limits, 6 * system.joints.len());
            reserve(&mut batch.joints, system.joints.len());
            reserve(&mut batch.props, system.props.capacity());
            reserve(&mut batch.pads, system.pads.capacity());
            batch.couplings.reserve(&system.couplings);
        }
    }

    /// Changes the velocities to obey the constraints, and tells each constraint what it carried.
    pub fn solve(&mut self, system: &mut System, dt: f64) {
        let (batches, iterations) = (self.deal(system), self.iterations);
        let (shared, islands) = (&*system, (batches > 1).then_some(&self.islands));
        let solve = |(index, batch): (usize, &mut Batch)| {
            vectorised(
                #[inline(always)]
                || batch.prepare(shared, &Share { system: shared, islands, batch: index }, dt),
            );
            vectorised(
                #[inline(always)]
                || batch.iterate(iterations, shared),
            );
        };
        match &mut self.batches[..batches] {
            [only] => solve((0, only)),
            several => several.par_iter_mut().enumerate().for_each(solve),
        }

        let velocities = |node| &self.batches[islands.map_or(0, |islands| islands.batch_of(node))].velocities;
        for (index, body) in system.bodies.iter_mut().enumerate().filter(|(_, body)| body.is_dynamic()) {
            body.velocity = velocities(index).bodies[index];
        }
        for (index, shaft) in system.shafts.iter_mut().enumerate() {
            shaft.speed = velocities(system.bodies.len() + index).shafts[index];
        }
        self.batches[..batches].iter().for_each(|batch| batch.store(system, dt));
    }

    fn deal(&mut self, system: &System) -> usize {
        let rows =
            system.contacts.len() * Contact::ROWS as usize + system.joints.len() * Joint::ROWS as usize;
        if rows < PARALLEL_ROWS || rayon::current_num_threads() == 1 {
            return 1;
        }
        let threads = rayon::current_num_threads();
        self.batches.resize_with(threads, Batch::default);
        self.islands.deal(system, threads.min(2 * rows / PARALLEL_ROWS))
    }
}

/// Picks the constraints of one batch.
struct Share<'a> {
    system: &'a System,
    islands: Option<&'a Islands>,
    batch: usize,
}

impl Share<'_> {
    #[inline(always)]
    fn of<'l, L: Link>(&self, links: &'l [L]) -> impl Iterator<Item = (usize, &'l L)> {
        links
            .iter()
            .enumerate()
            .filter(|(_, link)| self.islands.is_none_or(|islands| self.holds(*link, islands)))
    }

    fn count(&self, links: &[impl Link]) -> usize {
        if self.islands.is_some() { self.of(links).count() } else { links.len() }
    }

    fn holds(&self, link: &impl Link, islands: &Islands) -> bool {
        link.nodes(self.system).next().map_or(0, |node| islands.batch_of(node)) == self.batch
    }
}

impl Batch {
    #[inline(always)]
    fn prepare(&mut self, system: &System, share: &Share, dt: f64) {
        // Rows add zeros to a body that they cannot move. Adding one here clears any negative zero,
        // so it does not matter which rows share its batch.
        let canonical = |body: &Body| Twist {
            linear: body.velocity.linear + Vec3::zeros(),
            angular: body.velocity.angular + Vec3::zeros(),
        };
        self.velocities.bodies.clear();
        self.velocities.bodies.extend(system.bodies.iter().map(canonical));
        self.velocities.shafts.clear();
        self.velocities.shafts.extend(system.shafts.iter().map(|shaft| shaft.speed));

        self.contacts.clear();
        for (index, contact) in share.of(&system.contacts) {
            self.contacts.push(ContactRows::new(index, contact, system, dt));
        }
        self.couplings.prepare(share.of(&system.couplings), system, dt);
        self.limits.clear();
        self.joints.resize_with(share.count(&system.joints), JointRows::default);
        for (rows, (index, joint)) in self.joints.iter_mut().zip(share.of(&system.joints)) {
            rows.prepare(index, joint, &system.bodies, dt, &mut self.limits);
        }
        self.props.resize_with(share.count(&system.props), PropRow::default);
        for (row, (index, prop)) in self.props.iter_mut().zip(share.of(&system.props)) {
            row.prepare(index, prop, system, dt);
        }
        self.pads.resize_with(share.count(&system.pads), PadRows::default);
        for (rows, (index, pad)) in self.pads.iter_mut().zip(share.of(&system.pads)) {
            rows.prepare(index, pad, system, dt);
        }
        self.chains.resize_with(share.count(&system.chains), ChainRows::default);
        for (rows, (index, chain)) in self.chains.iter_mut().zip(share.of(&system.chains)) {
            vectorised(
                #[inline(always)]
                || rows.prepare(index, chain, &system.bodies, &mut self.velocities.bodies, dt),
            );
        }
    }

    /// The stiffest rows come last, so that they are the ones left exact.
    #[inline(always)]
    fn iterate(&mut self, iterations: u32, system: &System) {
        let velocities = &mut self.velocities;
        for rows in &self.contacts {
            rows.warm_start(velocities);
        }
        self.couplings.warm_start(velocities);
        self.limits.iter().for_each(|row| row.warm_start(velocities));
        for rows in &self.joints {
            rows.warm_start(velocities);
        }
        for row in &self.props {
            row.warm_start(velocities);
        }
        for rows in &self.pads {
            rows.warm_start(system, velocities);
        }
        for rows in &mut self.chains {
            rows.warm_start(&mut velocities.bodies);
        }
        for left in (0..iterations).rev() {
            // Props and pads are soft, and chains are solved directly, so every second pass is enough.
            let is_full_pass = left % 2 == 0;
            if is_full_pass {
                for row in &mut self.props {
                    row.solve(velocities);
                }
                for rows in &mut self.pads {
                    rows.solve(system, velocities);
                }
            }
            for rows in &mut self.contacts {
                rows.solve(velocities);
            }
            self.couplings.solve(velocities);
            self.limits.iter_mut().for_each(|row| row.solve(velocities));
            for rows in &mut self.joints {
                rows.solve(velocities);
            }
            if is_full_pass {
                for rows in &mut self.chains {
                    rows.solve(&mut velocities.bodies);
                }
            }
        }
    }

    fn store(&self, system: &mut System, dt: f64) {
        self.contacts.iter().for_each(|rows| rows.store(&mut system.contacts));
        self.props.iter().for_each(|row| row.store(&mut system.props));
        self.pads.iter().for_each(|rows| rows.store(&mut system.pads));
        self.chains.iter().for_each(|rows| rows.store(&mut system.chains, dt));
        self.couplings.store(&mut system.couplings, dt);
        self.joints.iter().for_each(|rows| rows.store(&mut system.joints, dt));
        self.limits.iter().for_each(|row| row.store(&mut system.joints, dt));
    }
}
