//! Closed forms for the commonest pairs. Each answers in the frame of shape B, for the cores.

pub mod box_box;
mod cylinder_box;
mod point;

use super::closest::Placed;
use super::manifold::Proximity;
use crate::physics::geometry::{Convex, Core};

/// `None` if the pair has no closed form, or none in this position.
#[inline]
pub fn closest(a: &Placed, b: &Convex) -> Option<Proximity> {
    let cores = match (&a.shape.core, &b.core) {
        (Core::Point, core) => point::nearest(core, &a.pose.position)?,
        (core, Core::Point) => seen_from_b(a, point::nearest(core, &a.pose.inverse().position)?),
        (&Core::Cylinder { radius, half_length }, Core::Box { half_size }) => {
            cylinder_box::closest(radius, half_length, &a.pose, half_size)?
        }
        (Core::Box { half_size }, &Core::Cylinder { radius, half_length }) => {
            seen_from_b(a, cylinder_box::closest(radius, half_length, &a.pose.inverse(), half_size)?)
        }
        _ => return None,
    };
    Some(cores.with_margins(a.shape.margin, b.margin))
}

/// From an answer with the shapes' parts swapped.
fn seen_from_b(a: &Placed, swapped: Proximity) -> Proximity {
    swapped.flipped().transformed(&a.pose)
}
