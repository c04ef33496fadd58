//! Bodies and shafts, the constraints between them, and the solver.

mod body;
mod chain;
mod contact;
mod islands;
mod joint;
mod pad;
mod patch;
mod prop;
mod shaft;
mod sleep;
mod solver;
mod spatial;
mod spring;

pub use body::{Activity, Body, Motion};
pub use chain::{Chain, LinkLoad};
pub use contact::{Contact, Rotor, Shear};
pub use joint::{Axis, Freedom, Joint, Limits, Measure, Motor};
pub use pad::Pad;
pub use patch::{Patch, hard_spring};
pub use prop::Prop;
pub use shaft::{Coupling, Housing, Shaft};
pub use sleep::{Sleep, SleepSpec};
pub use solver::{Convergence, Solver, SolverMethod, SolverSpec};
pub use spatial::{Twist, Wrench};
pub use spring::Spring;

use super::Arena;
use crate::physics::keep;

/// All that the solver reads and writes.
#[derive(Clone, Default)]
pub struct System {
    pub bodies: Arena<Body>,
    pub shafts: Arena<Shaft>,
    pub joints: Arena<Joint>,
    pub couplings: Arena<Coupling>,
    pub chains: Arena<Chain>,
    /// These four are made anew in every step.
    pub patches: Arena<Patch>,
    pub contacts: Arena<Contact>,
    pub props: Arena<Prop>,
    pub pads: Arena<Pad>,
    /// The dynamic and kinematic bodies that are awake, and how often that list has been made.
    pub awake: Vec<super::Id<Body>>,
    pub roll_calls: u64,
}

keep!(System { bodies, shafts, joints, couplings, chains; skip: patches, contacts, props, pads, awake, roll_calls });
