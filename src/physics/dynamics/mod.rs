//! Rigid-body dynamics: bodies and shafts, the constraints between them, and the solver.

mod axial_constraint;
mod body;
mod chain;
mod compliant_contact;
mod contact_constraint;
mod islands;
mod joint;
mod point_contact;
mod shaft;
mod sleep;
mod solver;
mod spatial;
mod spring;

pub use axial_constraint::AxialConstraint;
pub use body::{Activity, Body, Motion};
pub use chain::{Chain, LinkLoad};
pub use compliant_contact::CompliantContact;
pub use contact_constraint::{ContactConstraint, hard_spring};
pub use joint::{Axis, Dof, Joint, JointCoordinates, Limits, Motor};
pub use point_contact::{PointContact, Rotor, Shear};
pub use shaft::{Coupling, Housing, Shaft};
pub use sleep::{Sleep, SleepSpec};
pub use solver::{Convergence, Solver, SolverMethod, SolverSpec};
pub use spatial::{Twist, Wrench};
pub use spring::Spring;

use super::Arena;
use crate::physics::save_state;

/// The bodies, shafts and constraints that the solver reads and writes.
#[derive(Clone, Default)]
pub struct System {
    pub bodies: Arena<Body>,
    pub shafts: Arena<Shaft>,
    pub joints: Arena<Joint>,
    pub couplings: Arena<Coupling>,
    pub chains: Arena<Chain>,
    /// This arena and the next three are cleared and refilled in every step.
    pub contact_constraints: Arena<ContactConstraint>,
    pub point_contacts: Arena<PointContact>,
    pub axial_constraints: Arena<AxialConstraint>,
    pub compliant_contacts: Arena<CompliantContact>,
    /// The dynamic and kinematic bodies that are awake.
    pub awake: Vec<super::Id<Body>>,
    /// Incremented each time that `awake` is rebuilt.
    pub active_set_version: u64,
}

save_state!(System {
    bodies, shafts, joints, couplings, chains;
    skip: contact_constraints, point_contacts, axial_constraints, compliant_contacts, awake,
        active_set_version
});
