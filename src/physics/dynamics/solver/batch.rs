//! One thread's share of the rows, with its own copy of the velocities, and the passes over them.

use std::cell::Cell;

use super::axial_rows::AxialRow;
use super::chain_rows::ChainRows;
use super::clusters::{Clusters, Member};
use super::compliant_contact_rows::CompliantContactRows;
use super::contact_solver::ContactSolver;
use super::coupling_rows::CouplingRows;
use super::direct::Direct;
use super::joint_rows::{BoundedRow, JointRows};
use super::point_contact_rows::PointContactRows;
use super::spec::Sor;
use super::{Convergence, SolverSpec, Velocities};
use crate::math::{Vec3, vectorised};
use crate::physics::dynamics::islands::{Islands, Link};
use crate::physics::dynamics::{Body, Joint, System, Twist};
use crate::physics::{Id, reserve};

/// The direct solve counts as no more than this many times the passes.
const MAX_STIFFENING: f64 = 1e4;

/// Picks the constraints of one batch.
pub struct Share<'a> {
    pub system: &'a System,
    pub islands: Option<&'a Islands>,
    pub batch: usize,
}

impl Share<'_> {
    #[inline(always)]
    fn of<'l, L: Link>(&self, links: &'l [L]) -> impl Iterator<Item = (usize, &'l L)> {
        links
            .iter()
            .enumerate()
            .filter(|(_, link)| self.islands.is_none_or(|islands| self.holds(*link, islands)))
    }

    /// Other constraints exist only between bodies that are awake.
    #[inline(always)]
    fn joints(&self) -> impl Iterator<Item = (usize, &Joint)> {
        self.of(&self.system.joints).filter(|(_, joint)| joint.is_live(&self.system.bodies))
    }

    fn count(&self, links: &[impl Link]) -> usize {
        if self.islands.is_some() { self.of(links).count() } else { links.len() }
    }

    fn holds(&self, link: &impl Link, islands: &Islands) -> bool {
        link.nodes(self.system).next().map_or(0, |node| islands.batch_of(node)) == self.batch
    }
}

#[derive(Clone, Default)]
pub struct Batch {
    pub(super) velocities: Velocities,
    /// At which it last copied the velocities of all that is not awake.
    roll_call: u64,
    pub convergence: Convergence,
    patches: ContactSolver,
    /// Its patches, each with how many passes its solve is worth.
    listed: Vec<(usize, f64)>,
    contacts: Vec<PointContactRows>,
    couplings: CouplingRows,
    /// Of the joints' motors and limits.
    bounded: Vec<BoundedRow>,
    joints: Vec<JointRows>,
    props: Vec<AxialRow>,
    pads: Vec<CompliantContactRows>,
    chains: Vec<ChainRows>,
    clusters: Clusters,
    direct: Direct,
}

impl Batch {
    pub fn reserve(&mut self, system: &System) {
        let (bodies, links) =
            (system.bodies.len(), system.contact_constraints.capacity() + system.joints.len());
        reserve(&mut self.velocities.bodies, bodies);
        reserve(&mut self.velocities.shafts, system.shafts.len());
        self.patches.reserve(system);
        reserve(&mut self.listed, system.contact_constraints.capacity());

        reserve(&mut self.contacts, system.point_contacts.capacity());
        reserve(&mut self.bounded, 7 * system.joints.len());
        reserve(&mut self.joints, system.joints.len());
        reserve(&mut self.props, system.axial_constraints.capacity());
        reserve(&mut self.pads, system.compliant_contacts.capacity());
        self.couplings.reserve(&system.couplings);
        self.clusters.reserve(bodies, links);
        self.direct.reserve(bodies, links.min(512 + 4 * system.joints.len()));
        self.chains.resize_with(system.chains.len(), ChainRows::default);
        let longest = system.chains.iter().map(|chain| chain.links.len()).max().unwrap_or(0);
        self.chains.iter_mut().for_each(|rows| rows.reserve(longest));
    }

    #[inline(always)]
    pub fn prepare(&mut self, share: &Share, spec: &SolverSpec, dt: f64) {
        let system = share.system;
        // Rows add zeros to a body that they cannot move. Adding one here clears any negative zero,
        // so it does not matter which rows share its batch.
        let canonical = |body: &Body| Twist {
            linear: body.velocity.linear + Vec3::zeros(),
            angular: body.velocity.angular + Vec3::zeros(),
        };
        if std::mem::replace(&mut self.roll_call, system.active_set_version) == system.active_set_version {
            system
                .awake
                .iter()
                .for_each(|&body| self.velocities.bodies[body.index()] = canonical(&system.bodies[body]));
        } else {
            self.velocities.bodies.clear();
            self.velocities.bodies.extend(system.bodies.iter().map(canonical));
        }
        self.velocities.shafts.clear();
        self.velocities.shafts.extend(system.shafts.iter().map(|shaft| shaft.speed));

        self.find_clusters(share, spec);
        self.patches.prepare(&self.listed, system, dt);
        self.contacts.clear();
        for (index, contact) in share.of(&system.point_contacts) {
            self.contacts.push(PointContactRows::new(index, contact, system, dt));
        }
        self.couplings.prepare(share.of(&system.couplings), system, dt);
        self.bounded.clear();
        self.joints.resize_with(share.joints().count(), JointRows::default);
        for (rows, (index, joint)) in self.joints.iter_mut().zip(share.joints()) {
            rows.prepare(index, joint, &system.bodies, dt, &mut self.bounded);
        }
        self.props.resize_with(share.count(&system.axial_constraints), AxialRow::default);
        for (row, (index, prop)) in self.props.iter_mut().zip(share.of(&system.axial_constraints)) {
            row.prepare(index, prop, system, dt);
        }
        self.pads.resize_with(share.count(&system.compliant_contacts), CompliantContactRows::default);
        for (rows, (index, pad)) in self.pads.iter_mut().zip(share.of(&system.compliant_contacts)) {
            rows.prepare(index, pad, system, dt);
        }
        // A chain's rows keep their buffers while another batch has the chain.
        self.chains.resize_with(system.chains.len(), ChainRows::default);
        self.chains.iter_mut().for_each(|rows| rows.is_used = false);
        for (index, chain) in share.of(&system.chains) {
            vectorised(
                #[inline(always)]
                || self.chains[index].prepare(index, chain, &system.bodies, &mut self.velocities.bodies, dt),
            );
        }
    }

    fn find_clusters(&mut self, share: &Share, spec: &SolverSpec) {
        self.listed.clear();
        self.listed.extend(
            share.of(&share.system.contact_constraints).map(|(index, _)| (index, spec.passes().into())),
        );
        let patches = self
            .listed
            .iter()
            .map(|&(index, _)| share.system.contact_constraints[Id::new(index)].bodies.map(Id::index));
        let patches = patches.enumerate().map(|(place, bodies)| (Member::Patch(place), bodies));
        let joints = share
            .joints()
            .enumerate()
            .filter(|(_, (_, joint))| joint.is_solved_directly && spec.sor().is_none());
        let joints = joints.map(|(place, (_, joint))| (Member::Joint(place), joint.bodies.map(Id::index)));
        self.clusters.find(patches.chain(joints), &share.system.bodies);

        for cluster in &self.clusters.list {
            for member in &self.clusters.members[cluster.members.clone()] {
                if let Member::Patch(place) = *member {
                    self.listed[place].1 *= cluster.spread.min(MAX_STIFFENING);
                }
            }
        }
    }

    pub fn iterate(&mut self, spec: &SolverSpec, system: &System) {
        vectorised(
            #[inline(always)]
            || self.warm_start(system),
        );
        let (passes, sor) = (spec.passes(), spec.sor());
        for pass in 1..=passes {
            if pass == passes && !self.clusters.list.is_empty() {
                vectorised(
                    #[inline(always)]
                    || self.solve_clusters(system),
                );
            }
            if sor.is_none() && pass < passes {
                // Props and pads are soft, and chains are solved directly, so every second pass is enough.
                // Dropping the residual here also drops the work of measuring it.
                vectorised(
                    #[inline(always)]
                    || _ = self.pass(system, (passes - pass) % 2 == 0, None),
                );
                continue;
            }
            let residual = vectorised(
                #[inline(always)]
                || self.pass(system, true, sor.as_ref()),
            );
            self.convergence = Convergence { residual, iterations: pass };
            if sor.is_some_and(|sor| residual <= sor.tolerance) {
                break;
            }
        }
    }

    #[inline(always)]
    fn warm_start(&mut self, system: &System) {
        let velocities = &mut self.velocities;
        self.patches.warm_start(&mut velocities.bodies);
        for rows in &self.contacts {
            rows.warm_start(velocities);
        }
        self.couplings.warm_start(velocities);
        self.bounded.iter().for_each(|row| row.warm_start(velocities));
        for rows in &self.joints {
            rows.warm_start(velocities);
        }
        for row in &self.props {
            row.warm_start(velocities);
        }
        for rows in &self.pads {
            rows.warm_start(system, velocities);
        }
        for rows in self.chains.iter_mut().filter(|rows| rows.is_used) {
            rows.warm_start(&mut velocities.bodies);
        }
    }

    /// Returns the residual. The stiffest rows come last, so that they are the ones left exact.
    #[inline(always)]
    fn pass(&mut self, system: &System, is_full: bool, sor: Option<&Sor>) -> f64 {
        let (velocities, weight, mut worst) = (&mut self.velocities, sor.map_or(1.0, Sor::weight), 0.0);
        let mut note = |residual: f64| worst = if residual > worst { residual } else { worst };
        if is_full {
            for row in &mut self.props {
                note(row.solve(velocities));
            }
            for rows in &mut self.pads {
                note(rows.solve(system, velocities));
            }
        }
        note(self.patches.solve(&mut velocities.bodies));
        for rows in &mut self.contacts {
            note(rows.solve(velocities, sor));
        }
        note(self.couplings.solve(velocities));
        self.bounded.iter_mut().for_each(|row| note(row.solve(velocities, sor)));
        for rows in &mut self.joints {
            note(rows.solve(velocities, weight));
        }
        if is_full {
            for rows in self.chains.iter_mut().filter(|rows| rows.is_used) {
                note(rows.solve(&mut velocities.bodies));
            }
        }
        worst
    }

    #[inline(always)]
    fn solve_clusters(&mut self, system: &System) {
        for cluster in &self.clusters.list {
            let members = &self.clusters.members[cluster.members.clone()];
            self.direct.rows.clear();
            for &member in members {
                match member {
                    Member::Patch(place) => {
                        let (group, lane) = self.patches.colouring.seats[place];
                        let velocities = Cell::from_mut(&mut self.velocities.bodies[..]).as_slice_of_cells();
                        self.patches.rows[group].open(lane, velocities, &mut self.direct.rows);
                    }
                    Member::Joint(place) => {
                        self.joints[place].open(&self.bounded, &self.velocities, &mut self.direct.rows)
                    }
                }
            }
            self.direct.solve(cluster, &self.clusters, &system.bodies, &mut self.velocities.bodies);
            let mut impulses = self.direct.impulses();
            for &member in members {
                match member {
                    Member::Patch(place) => {
                        let (group, lane) = self.patches.colouring.seats[place];
                        self.patches.rows[group].close(lane, &mut impulses);
                    }
                    Member::Joint(place) => self.joints[place].close(&mut self.bounded, &mut impulses),
                }
            }
        }
    }

    pub fn store(&self, system: &mut System, dt: f64) {
        self.patches.rows.iter().for_each(|rows| rows.store(&mut system.contact_constraints));
        self.contacts.iter().for_each(|rows| rows.store(&mut system.point_contacts));
        self.props.iter().for_each(|row| row.store(&mut system.axial_constraints));
        self.pads.iter().for_each(|rows| rows.store(&mut system.compliant_contacts));
        self.chains.iter().filter(|rows| rows.is_used).for_each(|rows| rows.store(&mut system.chains, dt));
        self.couplings.store(&mut system.couplings, dt);
        self.joints.iter().for_each(|rows| rows.store(&self.bounded, &mut system.joints, &system.bodies, dt));
    }
}
