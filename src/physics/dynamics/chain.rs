//! A closed chain of like bodies, each hinged to the next.

use std::ops::Range;

use super::{Body, Spring};
use crate::math::Vec3;
use crate::physics::save_state;

/// Each body's x axis runs along the chain, and its y axis along the pins. Link `i` joins the
/// front of body `i` to the back of the next.
#[derive(Clone, Debug)]
pub struct Chain {
    /// Indices of consecutive dynamic bodies, at least three.
    pub bodies: Range<usize>,
    /// From pin to pin, m.
    pub pitch: f64,
    /// What holds a link against stretch and shear, against twist about x, and against bending about z.
    pub stretch: Spring,
    pub twist: Spring,
    pub bend: Spring,
    /// The torque that it takes to turn a hinge, N·m.
    pub friction: f64,
    pub links: Vec<LinkLoad>,
}

save_state!(Chain { links; skip: bodies, pitch, stretch, twist, bend, friction });

/// On the next body in the last step, in the axes of the body behind the link.
#[derive(Clone, Copy, Debug, Default)]
pub struct LinkLoad {
    pub force: Vec3,
    pub twist: f64,
    pub bend: f64,
}

save_state!(LinkLoad { force, twist, bend });

impl LinkLoad {
    pub fn tension(&self) -> f64 {
        -self.force.x
    }
}

/// With a hinge bent this far out of line, a chain is no longer nearly flat, rad.
const OUT_OF_PLANE_ANGLE: f64 = 0.1;

impl Chain {
    /// As when it strikes a wall with its edge.
    #[inline(always)]
    pub fn is_out_of_plane(&self, all: &[Body]) -> bool {
        let bodies = &all[self.bodies.clone()];
        let mut behind = bodies[bodies.len() - 1].pose().axis(1);

        let mut pins = bodies.iter().map(|body| body.pose().axis(1));
        pins.any(|pin| {
            pin.dot(&std::mem::replace(&mut behind, pin))
                < 1.0 - OUT_OF_PLANE_ANGLE * OUT_OF_PLANE_ANGLE / 2.0
        })
    }

    /// How far apart the two halves of each hinge are, m.
    pub fn openings(&self, bodies: &[Body]) -> impl Iterator<Item = f64> {
        let (bodies, half) = (&bodies[self.bodies.clone()], self.pitch / 2.0);
        let pin = move |body: &Body, end: f64| body.pose().position + body.pose().axis(0) * (end * half);
        bodies
            .iter()
            .zip(bodies.iter().cycle().skip(1))
            .map(move |(a, b)| (pin(b, -1.0) - pin(a, 1.0)).norm())
    }
}
