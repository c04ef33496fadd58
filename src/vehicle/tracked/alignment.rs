//! Measures whether a track is still on its wheels, from the shoes' positions alone.

use super::mounts::Axle;
use crate::math::{Octet, Octet3, Vec3};
use crate::physics::World;
use crate::physics::dynamics::Chain;

/// A place at which a wheel should meet its track.
#[derive(Clone, Copy)]
pub struct Station {
    pub axle: Axle,
    /// From the wheel's centre to where its track should be, along the hull's z axis, m. It is zero for a wheel
    /// that the track wraps.
    pub height: f64,
    /// If no shoe is within this distance of that place, the wheel has lost its track, m.
    pub range: f64,
}

/// How well a track follows its wheels.
#[derive(Clone, Copy, Default)]
pub struct Alignment {
    /// The greatest distance from a wheel's plane to the shoe nearest to that wheel, m.
    pub offset: f64,
    /// Whether a wheel has no shoe within its range, or is on the outer side of the nearest.
    pub is_lost: bool,
}

impl Alignment {
    /// Measures at the start of the last step. `up` is the hull's z axis.
    #[inline(always)]
    pub fn measure(stations: &[Station], chain: &Chain, up: &Vec3, world: &World) -> Self {
        let mut alignment = Self::default();
        for Station { axle, height, range } in stations {
            let place = Octet3::splat(&(axle.centre(world) + up * *height - chain.frames.origin));
            let axis = Octet3::splat(&world[axle.body].pose().axis(1));
            let wheel = Octet3::splat(&(axle.centre(world) - chain.frames.origin));
            let (mut nearest, mut offset, mut outside) = (Octet::splat(1e30), Octet::ZERO, Octet::ZERO);
            for (row, &centre) in chain.frames.centres.iter().enumerate() {
                let squared =
                    chain.ring.occupied(row).if_positive((centre - place).dot(centre - place), nearest);
                offset = (nearest - squared).if_positive((centre - place).dot(axis).abs(), offset);
                outside =
                    (nearest - squared).if_positive((wheel - centre).dot(chain.frames.axes[row][2]), outside);
                nearest = nearest.at_most(squared);
            }
            let lane = (0..8).min_by(|&a, &b| nearest.0[a].total_cmp(&nearest.0[b])).unwrap_or(0);
            alignment.offset = alignment.offset.max(offset.lane(lane));
            alignment.is_lost |= nearest.lane(lane) > range * range || outside.lane(lane) > 0.0;
        }
        alignment
    }
}
