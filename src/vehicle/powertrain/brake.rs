//! A friction brake: it holds its shaft still, up to a torque.

use crate::math::Vec3;
use crate::physics::dynamics::{Body, Coupling, Housing, Shaft};
use crate::physics::{Id, World};

#[derive(Clone)]
pub struct Brake {
    housing: Id<Body>,
    pub pads: Id<Coupling>,
}

impl Brake {
    pub fn build(shaft: Id<Shaft>, housing: Id<Body>, world: &mut World) -> Self {
        Self { housing, pads: world.add(Coupling::new(vec![(shaft, 1.0)])) }
    }

    /// `axis` is the shaft's, in the housing's frame.
    pub fn apply(&self, torque: f64, axis: Vec3, world: &mut World) {
        let pads = &mut world[self.pads];
        (pads.max_torque, pads.housing) = (torque, Some(Housing { body: self.housing, axis }));
    }
}
