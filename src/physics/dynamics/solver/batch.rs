//! A batch: the constraint rows of the islands that one thread solves, its own copy of the velocities, and
//! the Gauss-Seidel passes over them.

use std::cell::Cell;

use super::articulation::ArticulationRows;
use super::chain_drive::ChainDriveRows;
use super::clusters::{Clusters, Member};
use super::compliant_contact_rows::CompliantContactRows;
use super::contact_solver::ContactSolver;
use super::coupling_rows::CouplingRows;
use super::direct::DirectSolver;
use super::joint_rows::{BoundedRow, JointRows};
use super::point_contact_rows::PointContactRows;
use super::spec::Sor;
use super::{Convergence, SolverSpec, Velocities};
use crate::math::{Vec3, vectorised};
use crate::physics::dynamics::islands::{Constraint, Islands};
use crate::physics::dynamics::{Body, Joint, System, Twist};
use crate::physics::{Id, reserve};

/// The maximum factor by which the direct solve multiplies a contact's effective passes, and so its
/// stiffness.
const MAX_STIFFENING: f64 = 1e4;

/// Selects the constraints that belong to one batch.
pub struct BatchFilter<'a> {
    pub system: &'a System,
    /// The partition, or `None` if there is only one batch, which then takes every constraint.
    pub islands: Option<&'a Islands>,
    pub batch: usize,
}

impl BatchFilter<'_> {
    /// The constraints that are in this batch, each with its index in `constraints`.
    #[inline(always)]
    fn select<'l, C: Constraint>(&self, constraints: &'l [C]) -> impl Iterator<Item = (usize, &'l C)> {
        constraints
            .iter()
            .enumerate()
            .filter(|(_, constraint)| self.islands.is_none_or(|islands| self.contains(*constraint, islands)))
    }

    /// The active joints in this batch. Only joints need this check: other constraints exist only between
    /// bodies that are awake.
    #[inline(always)]
    fn joints(&self) -> impl Iterator<Item = (usize, &Joint)> {
        self.select(&self.system.joints).filter(|(_, joint)| joint.is_active(&self.system.bodies))
    }

    fn count(&self, constraints: &[impl Constraint]) -> usize {
        if self.islands.is_some() { self.select(constraints).count() } else { constraints.len() }
    }

    /// Whether the constraint is in this batch. One that can move nothing goes to batch 0.
    fn contains(&self, constraint: &impl Constraint, islands: &Islands) -> bool {
        constraint.nodes(self.system).next().map_or(0, |node| islands.batch_of(node)) == self.batch
    }
}

/// The rows and working buffers of one batch, reused from step to step.
#[derive(Clone, Default)]
pub struct Batch {
    pub(super) velocities: Velocities,
    /// The active set's version at the last full copy of velocities. While it is unchanged, only the awake
    /// bodies need to be copied.
    active_set_version: u64,
    pub convergence: Convergence,
    contact_solver: ContactSolver,
    /// For each contact constraint in the batch: its index in the `System`, and its effective passes, the
    /// number of Gauss-Seidel passes that its solve is equivalent to. That number sets its stiffness.
    contact_entries: Vec<(usize, f64)>,
    point_contacts: Vec<PointContactRows>,
    couplings: CouplingRows,
    /// The rows of the joints' motors and limits.
    bounded: Vec<BoundedRow>,
    joints: Vec<JointRows>,
    compliant_contacts: Vec<CompliantContactRows>,
    /// Every batch keeps rows for every chain drive, so that one can move between batches without allocating.
    chain_drives: Vec<ChainDriveRows>,
    /// The same holds for the articulations.
    articulations: Vec<ArticulationRows>,
    clusters: Clusters,
    direct: DirectSolver,
}

impl Batch {
    pub fn reserve(&mut self, system: &System) {
        let (bodies, edges) =
            (system.bodies.len(), system.contact_constraints.capacity() + system.joints.len());
        reserve(&mut self.velocities.bodies, bodies);
        reserve(&mut self.velocities.shafts, system.shafts.len());
        self.contact_solver.reserve(system);
        reserve(&mut self.contact_entries, system.contact_constraints.capacity());

        reserve(&mut self.point_contacts, system.point_contacts.capacity());
        reserve(&mut self.bounded, 7 * system.joints.len());
        reserve(&mut self.joints, system.joints.len());
        reserve(&mut self.compliant_contacts, system.compliant_contacts.capacity());
        self.couplings.reserve(&system.couplings);
        self.clusters.reserve(bodies, edges);
        self.direct.reserve(bodies, edges.min(512 + 4 * system.joints.len()));
        self.chain_drives.clear();
        self.articulations.clear();
        self.add_blocks(system);
    }

    /// Creates the rows of any articulation or chain drive that has none yet.
    fn add_blocks(&mut self, system: &System) {
        let missing = self.articulations.len()..system.articulations.len();
        self.articulations.extend(missing.map(|index| ArticulationRows::new(Id::new(index), system)));
        let missing = self.chain_drives.len()..system.chain_drives.len();
        self.chain_drives.extend(missing.map(|drive| ChainDriveRows::new(drive, system)));
    }

    /// Copies the velocities, and builds the rows of every constraint that `filter` selects.
    #[inline(always)]
    pub fn prepare(&mut self, filter: &BatchFilter, spec: &SolverSpec, dt: f64) {
        let system = filter.system;
        // Rows add zeros to the velocity of a body that they cannot move, which turns -0.0 into 0.0. Adding
        // zero here does the same for every body, so its bits do not depend on which rows share its batch.
        let canonical = |body: &Body| Twist {
            linear: body.velocity.linear + Vec3::zeros(),
            angular: body.velocity.angular + Vec3::zeros(),
        };
        if std::mem::replace(&mut self.active_set_version, system.active_set_version)
            == system.active_set_version
        {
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

        // With no contacts or joints in this step or the last, there is nothing to build or to clear.
        if !(system.contact_constraints.is_empty()
            && system.joints.is_empty()
            && self.contact_entries.is_empty())
        {
            self.find_clusters(filter, spec);
            self.contact_solver.prepare(&self.contact_entries, system, dt);
        }
        if self.articulations.len() + self.chain_drives.len()
            < system.articulations.len() + system.chain_drives.len()
        {
            self.add_blocks(system);
        }
        self.articulations.iter_mut().for_each(ArticulationRows::begin_step);
        self.point_contacts.clear();
        for (index, contact) in filter.select(&system.point_contacts) {
            if !ArticulationRows::claim(&mut self.articulations, index, contact, system) {
                self.point_contacts.push(PointContactRows::new(index, contact, system, dt));
            }
        }
        self.prepare_articulations(filter, dt);
        self.couplings.prepare(filter.select(&system.couplings), system, dt);
        self.bounded.clear();
        self.joints.resize_with(filter.joints().count(), JointRows::default);
        for (rows, (index, joint)) in self.joints.iter_mut().zip(filter.joints()) {
            rows.prepare(index, joint, &system.bodies, dt, &mut self.bounded);
        }
        self.compliant_contacts
            .resize_with(filter.count(&system.compliant_contacts), CompliantContactRows::default);
        for (rows, (index, contact)) in
            self.compliant_contacts.iter_mut().zip(filter.select(&system.compliant_contacts))
        {
            rows.prepare(index, contact, system, dt);
        }
        self.chain_drives.iter_mut().for_each(|rows| rows.is_used = false);
        let are_links_shared = !system.chains.is_empty() && system.are_links_shared();
        for (index, _) in filter.select(&system.chain_drives) {
            self.chain_drives[index].prepare(system, are_links_shared, dt, &mut self.velocities);
        }
    }

    /// Builds and warm-starts the blocks of the articulations, whose contacts must have been claimed.
    fn prepare_articulations(&mut self, filter: &BatchFilter, dt: f64) {
        let system = filter.system;
        if system.articulations.is_empty() {
            return;
        }
        if !system.chains.is_empty() || !system.compliant_contacts.is_empty() {
            for body in system.all_compliant_contacts().flat_map(|contact| contact.bodies) {
                ArticulationRows::share(&mut self.articulations, &system.bodies[body]);
            }
        }
        for (index, _) in filter.select(&system.articulations) {
            vectorised(
                #[inline(always)]
                || self.articulations[index].prepare(system, dt, &mut self.velocities),
            );
        }
    }

    /// Fills `contact_entries`, and finds the clusters for the direct solver. A contact in a cluster can be
    /// stiffer, so its effective passes are multiplied by the cluster's mass ratio.
    fn find_clusters(&mut self, filter: &BatchFilter, spec: &SolverSpec) {
        self.contact_entries.clear();
        self.contact_entries.extend(
            filter.select(&filter.system.contact_constraints).map(|(index, _)| (index, spec.passes().into())),
        );
        let contacts = self
            .contact_entries
            .iter()
            .map(|&(index, _)| filter.system.contact_constraints[Id::new(index)].bodies.map(Id::index));
        let contacts = contacts.enumerate().map(|(position, bodies)| (Member::Contact(position), bodies));
        let joints = filter
            .joints()
            .enumerate()
            .filter(|(_, (_, joint))| joint.is_solved_directly && spec.sor().is_none());
        let joints =
            joints.map(|(position, (_, joint))| (Member::Joint(position), joint.bodies.map(Id::index)));
        self.clusters.find(contacts.chain(joints), &filter.system.bodies);

        for cluster in &self.clusters.list {
            for member in &self.clusters.members[cluster.members.clone()] {
                if let Member::Contact(position) = *member {
                    self.contact_entries[position].1 *= cluster.mass_ratio.min(MAX_STIFFENING);
                }
            }
        }
    }

    /// Warm-starts the rows, makes the passes and records the convergence. Clusters are solved directly just
    /// before the last pass.
    pub fn iterate(&mut self, spec: &SolverSpec, system: &System, dt: f64) {
        vectorised(
            #[inline(always)]
            || self.warm_start(system, dt),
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
                // Compliant contacts and most tyres are soft, so they need only every second pass. Discarding the residual
                // lets the compiler drop the work of computing it.
                vectorised(
                    #[inline(always)]
                    || _ = self.pass(system, (passes - pass) % 2 == 0, None),
                );
                self.solve_chain_drives(system, passes - pass);
                continue;
            }
            let residual = vectorised(
                #[inline(always)]
                || self.pass(system, true, sor.as_ref()),
            );
            // SOR may stop after any pass, so each is treated as the last but one.
            self.solve_chain_drives(system, sor.is_some().into());
            self.convergence = Convergence { residual, iterations: pass };
            if sor.is_some_and(|sor| residual <= sor.tolerance) {
                break;
            }
        }
    }

    #[inline(always)]
    fn solve_chain_drives(&mut self, system: &System, passes_left: u32) {
        for rows in self.chain_drives.iter_mut().filter(|rows| rows.is_used) {
            rows.solve(system, passes_left, &mut self.velocities);
        }
    }

    #[inline(always)]
    fn warm_start(&mut self, system: &System, dt: f64) {
        let velocities = &mut self.velocities;
        self.contact_solver.warm_start(&mut velocities.bodies);
        for rows in &self.point_contacts {
            rows.warm_start(velocities);
        }
        self.couplings.warm_start(velocities);
        self.bounded.iter().for_each(|row| row.warm_start(velocities));
        for rows in &self.joints {
            rows.warm_start(velocities);
        }
        for rows in &self.compliant_contacts {
            rows.warm_start(system, velocities);
        }
        for rows in self.chain_drives.iter_mut().filter(|rows| rows.is_used) {
            rows.warm_start(system, dt, velocities);
        }
        for rows in &mut self.articulations {
            if rows.is_used {
                rows.finish_warm_start(velocities);
            }
        }
    }

    /// Makes one Gauss-Seidel pass, and returns its residual. Soft rows take part only if `is_full`.
    /// The stiffest rows come last, so that they end the pass satisfied exactly.
    #[inline(always)]
    fn pass(&mut self, system: &System, is_full: bool, sor: Option<&Sor>) -> f64 {
        let (velocities, weight, mut max_residual) =
            (&mut self.velocities, sor.map_or(1.0, Sor::weight), 0.0);
        let mut record =
            |residual: f64| max_residual = if residual > max_residual { residual } else { max_residual };
        if is_full {
            for rows in &mut self.compliant_contacts {
                record(rows.solve(system, velocities));
            }
        }
        record(self.contact_solver.solve(&mut velocities.bodies));
        for rows in &mut self.point_contacts {
            record(rows.solve(velocities, sor));
        }
        for rows in &mut self.articulations {
            if rows.is_used && (is_full || !rows.is_soft) {
                record(rows.solve(velocities));
            }
        }
        record(self.couplings.solve(velocities));
        self.bounded.iter_mut().for_each(|row| record(row.solve(velocities, sor)));
        for rows in &mut self.joints {
            record(rows.solve(velocities, weight));
        }
        max_residual
    }

    /// Hands each cluster's rows to the direct solver, and copies the resulting impulses back.
    #[inline(always)]
    fn solve_clusters(&mut self, system: &System) {
        for cluster in &self.clusters.list {
            let members = &self.clusters.members[cluster.members.clone()];
            self.direct.rows.clear();
            for &member in members {
                match member {
                    Member::Contact(position) => {
                        let (group, lane) = self.contact_solver.colouring.slots[position];
                        let velocities = Cell::from_mut(&mut self.velocities.bodies[..]).as_slice_of_cells();
                        self.contact_solver.rows[group].export_rows(lane, velocities, &mut self.direct.rows);
                    }
                    Member::Joint(position) => self.joints[position].export_rows(
                        &self.bounded,
                        &self.velocities,
                        &mut self.direct.rows,
                    ),
                }
            }
            self.direct.solve(cluster, &self.clusters, &system.bodies, &mut self.velocities.bodies);
            let mut impulses = self.direct.impulses();
            for &member in members {
                match member {
                    Member::Contact(position) => {
                        let (group, lane) = self.contact_solver.colouring.slots[position];
                        self.contact_solver.rows[group].import_impulses(lane, &mut impulses);
                    }
                    Member::Joint(position) => {
                        self.joints[position].import_impulses(&mut self.bounded, &mut impulses)
                    }
                }
            }
        }
    }

    /// Writes the solved impulses and forces back to the constraints.
    pub fn store(&mut self, system: &mut System, dt: f64) {
        self.contact_solver.rows.iter().for_each(|rows| rows.store(&mut system.contact_constraints));
        self.point_contacts.iter().for_each(|rows| rows.store(&mut system.point_contacts));
        self.compliant_contacts.iter().for_each(|rows| rows.store(&mut system.compliant_contacts));
        self.chain_drives
            .iter_mut()
            .filter(|rows| rows.is_used)
            .for_each(|rows| rows.store(system, &self.velocities));
        for rows in self.articulations.iter_mut().filter(|rows| rows.is_used) {
            vectorised(
                #[inline(always)]
                || rows.store(system, &self.velocities, dt),
            );
        }
        self.couplings.store(&mut system.couplings, dt);
        self.joints.iter().for_each(|rows| rows.store(&self.bounded, &mut system.joints, &system.bodies, dt));
    }
}
