//! Rigid-body dynamics: bodies and shafts, the constraints between them, and the solver.

mod articulation;
mod axial_constraint;
mod body;
mod chain;
mod chain_drive;
mod compliant_contact;
mod contact_constraint;
mod islands;
mod joint;
mod kinematics_map;
mod point_contact;
mod shaft;
mod sleep;
mod solver;
mod spatial;
mod spring;

pub use articulation::{Articulation, BeamDef, CornerDef, CornerGroup, Links};
pub use axial_constraint::{AxialConstraint, WheelContact};
pub use body::{Activity, Body, Carried, Motion};
pub use chain::{Chain, Hinge};
pub use chain_drive::{Carrier, ChainDrive, Freedom};
pub use compliant_contact::CompliantContact;
pub use contact_constraint::{ContactConstraint, hard_spring};
pub use joint::{Axis, Dof, Joint, JointCoordinates, Limits, Motor};
pub use kinematics_map::{CornerPose, KinematicsMap, MapAxis};
pub use point_contact::{PointContact, Rotor, Shear};
pub use shaft::{Coupling, Housing, Shaft};
pub use sleep::{Sleep, SleepSpec};
pub use solver::{Convergence, Solver, SolverMethod, SolverSpec};
pub use spatial::{Twist, WideTwist, Wrench};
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
    pub articulations: Arena<Articulation>,
    pub chains: Arena<Chain>,
    pub chain_drives: Arena<ChainDrive>,
    /// This arena and the next two are cleared and refilled in every step.
    pub contact_constraints: Arena<ContactConstraint>,
    pub point_contacts: Arena<PointContact>,
    pub compliant_contacts: Arena<CompliantContact>,
    /// The dynamic and kinematic bodies that are awake, except for the links of chains.
    pub awake: Vec<super::Id<Body>>,
    /// Incremented each time that `awake` is rebuilt.
    pub active_set_version: u64,
}

impl System {
    /// Whether the body with this index is a link of a chain.
    pub fn is_link(&self, body: usize) -> bool {
        self.chains.iter().any(|chain| chain.bodies.contains(&body))
    }

    /// Whether a link is the second body of any of this step's contacts.
    fn are_links_shared(&self) -> bool {
        let of_chains = self.chains.iter().flat_map(|chain| &chain.contacts).map(|contact| contact.bodies[1]);
        let mut others = of_chains.chain(self.point_contacts.iter().map(|contact| contact.bodies[1]));
        others.any(|body| self.bodies[body].is_dynamic() && self.is_link(body.index()))
    }

    /// This step's compliant contacts: those of the chains' links, then the rest.
    pub fn all_compliant_contacts(&self) -> impl Iterator<Item = &CompliantContact> {
        self.chains.iter().flat_map(|chain| &chain.contacts).chain(self.compliant_contacts.iter())
    }
}

save_state!(System {
    bodies, shafts, joints, couplings, articulations, chains;
    skip: chain_drives, contact_constraints, point_contacts, compliant_contacts, awake, active_set_version
});
