//! A closed chain of identical bodies, each hinged to the next, such as a track.

use std::ops::Range;

use super::{Body, Spring};
use crate::math::Vec3;
use crate::physics::save_state;

/// The hinges of a closed chain. Each body's x axis runs along the chain, and its y axis along the hinge
/// pins. Link `i` is the hinge that joins the front of body `i` to the back of the next.
#[derive(Clone, Debug)]
pub struct Chain {
    /// Indices of the chain's bodies: at least three, consecutive and all dynamic.
    pub bodies: Range<usize>,
    /// Distance between neighbouring pins, m.
    pub pitch: f64,
    /// The spring of a hinge against stretch and shear.
    pub stretch: Spring,
    /// The spring of a hinge against twisting about x.
    pub twist: Spring,
    /// The spring of a hinge against bending about z.
    pub bend: Spring,
    /// Coulomb friction torque of a hinge, N·m.
    pub friction: f64,
    /// The load in each hinge, which also warm-starts the next step. There is one for each body.
    pub links: Vec<LinkLoad>,
}

save_state!(Chain { links; skip: bodies, pitch, stretch, twist, bend, friction });

/// The load that a hinge applied to the body ahead of it in the last step, in the axes of the body behind it.
#[derive(Clone, Copy, Debug, Default)]
pub struct LinkLoad {
    /// Force at the pin, N.
    pub force: Vec3,
    /// Torque about x, N·m.
    pub twist: f64,
    /// Torque about z, N·m.
    pub bend: f64,
}

save_state!(LinkLoad { force, twist, bend });

impl LinkLoad {
    pub fn tension(&self) -> f64 {
        -self.force.x
    }
}

/// A chain no longer counts as planar once neighbouring pins are misaligned by more than this, rad.
const OUT_OF_PLANE_ANGLE: f64 = 0.1;

impl Chain {
    /// Whether any hinge is twisted or bent by more than `OUT_OF_PLANE_ANGLE`, as when the edge of a track
    /// strikes a wall.
    #[inline(always)]
    pub fn is_out_of_plane(&self, all_bodies: &[Body]) -> bool {
        let bodies = &all_bodies[self.bodies.clone()];
        let mut previous_pin = bodies[bodies.len() - 1].pose().axis(1);

        let mut pins = bodies.iter().map(|body| body.pose().axis(1));
        pins.any(|pin| {
            pin.dot(&std::mem::replace(&mut previous_pin, pin))
                < 1.0 - OUT_OF_PLANE_ANGLE * OUT_OF_PLANE_ANGLE / 2.0
        })
    }

    /// The distance between the two halves of each hinge, m.
    pub fn hinge_gaps(&self, bodies: &[Body]) -> impl Iterator<Item = f64> {
        let (bodies, half) = (&bodies[self.bodies.clone()], self.pitch / 2.0);
        let pin = move |body: &Body, end: f64| body.pose().position + body.pose().axis(0) * (end * half);
        bodies
            .iter()
            .zip(bodies.iter().cycle().skip(1))
            .map(move |(a, b)| (pin(b, -1.0) - pin(a, 1.0)).norm())
    }
}
