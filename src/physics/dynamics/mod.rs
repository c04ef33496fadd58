//! Bodies and shafts, the constraints between them, and the solver.

mod body;
mod chain;
mod contact;
mod islands;
mod joint;
mod pad;
mod prop;
mod shaft;
mod solver;
mod spring;
mod twist;

pub use body::{Body, Motion};
pub use chain::{Chain, LinkLoad};
pub use contact::{Contact, Rotor, Shear};
pub use joint::{Axis, Freedom, Joint, Limits};
pub use pad::Pad;
pub use prop::Prop;
pub use shaft::{Coupling, Housing, Shaft};
pub use solver::Solver;
pub use spring::Spring;
pub use twist::Twist;

use super::Arena;

/// All that the solver reads and writes.
#[derive(Clone, Default)]
pub struct System {
    pub bodies: Arena<Body>,
    pub shafts: Arena<Shaft>,
    pub joints: Arena<Joint>,
    pub couplings: Arena<Coupling>,
    pub chains: Arena<Chain>,
    /// These three are made anew in every step.
    pub contacts: Arena<Contact>,
    pub props: Arena<Prop>,
    pub pads: Arena<Pad>,
}
