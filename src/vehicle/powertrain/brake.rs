//! A friction brake: a torque-limited constraint that holds a shaft still relative to its housing.

use crate::math::Vec3;
use crate::physics::dynamics::{Body, Coupling, Housing, Shaft};
use crate::physics::{Id, World};

#[derive(Clone)]
pub struct Brake {
    /// The body that takes the reaction torque.
    housing: Id<Body>,
    pub friction: Id<Coupling>,
}

impl Brake {
    pub fn build(shaft: Id<Shaft>, housing: Id<Body>, world: &mut World) -> Self {
        Self { housing, friction: world.add(Coupling::new(vec![(shaft, 1.0)])) }
    }

    /// Sets the maximum brake torque for this step, N·m. `axis` is the shaft's axis in the housing's frame.
    pub fn apply(&self, torque: f64, axis: Vec3, world: &mut World) {
        let friction = &mut world[self.friction];
        (friction.max_torque, friction.housing) = (torque, Some(Housing { body: self.housing, axis }));
    }
}
