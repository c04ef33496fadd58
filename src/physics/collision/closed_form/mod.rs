//! Closed-form closest-point queries for the commonest pairs of shapes. The submodules work on the cores, in
//! the frame of shape B.

pub mod box_box;
mod cylinder_box;
mod point;

use super::closest::PosedConvex;
use super::manifold::Proximity;
use crate::physics::geometry::{Convex, Core};

/// The proximity of `a` to `b`, margins included. Returns `None` if there is no closed form for this pair of
/// shapes in this configuration.
#[inline]
pub fn closest(a: &PosedConvex, b: &Convex) -> Option<Proximity> {
    let cores = match (&a.shape.core, &b.core) {
        (Core::Point, core) => point::nearest(core, &a.pose.position)?,
        (core, Core::Point) => unswap(a, point::nearest(core, &a.pose.inverse().position)?),
        (&Core::Cylinder { radius, half_length }, Core::Box { half_size }) => {
            cylinder_box::closest(radius, half_length, &a.pose, half_size)?
        }
        (Core::Box { half_size }, &Core::Cylinder { radius, half_length }) => {
            unswap(a, cylinder_box::closest(radius, half_length, &a.pose.inverse(), half_size)?)
        }
        _ => return None,
    };
    Some(cores.with_margins(a.shape.margin, b.margin))
}

/// Converts a result that was computed with A and B swapped, in A's frame, back to B's frame.
fn unswap(a: &PosedConvex, swapped: Proximity) -> Proximity {
    swapped.flipped().transformed(&a.pose)
}
