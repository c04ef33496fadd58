//! Sorts patches into colours, so that no two of one colour share a dynamic body, and packs each
//! colour four at a time.
//!
//! A patch's colour depends only on the patches before it in its own island. So the order in
//! which an island is solved does not depend on what else is in its batch.

use std::ops::Range;

use arrayvec::ArrayVec;

use crate::physics::dynamics::{Body, ContactConstraint};
use crate::physics::reserve;

/// A patch that finds all of these taken is solved on its own.
const COLOURS: usize = 32;

#[derive(Clone, Default)]
pub struct Colouring {
    /// Each patch's index, and how many passes its solve is worth, in the order of solving.
    pub members: Vec<(usize, f64)>,
    /// Runs of up to four `members`.
    pub groups: Vec<Range<usize>>,
    /// The runs of `groups` that are of one colour. The groups after the last have none.
    pub runs: ArrayVec<Range<usize>, COLOURS>,
    /// By place in the batch: the patch's group and lane.
    pub seats: Vec<(usize, usize)>,
    colours: Vec<u8>,
    /// By body: a bit for each colour that it is in.
    taken: Vec<u32>,
}

impl Colouring {
    pub fn reserve(&mut self, bodies: usize, patches: usize) {
        reserve(&mut self.members, patches);
        reserve(&mut self.groups, patches);
        reserve(&mut self.seats, patches);
        reserve(&mut self.colours, patches);
        reserve(&mut self.taken, bodies);
    }

    /// `listed` are the batch's patches, as `members` has them.
    pub fn sort(&mut self, listed: &[(usize, f64)], patches: &[ContactConstraint], bodies: &[Body]) {
        self.groups.clear();
        self.runs.clear();
        if listed.is_empty() {
            return;
        }
        self.taken.clear();
        self.taken.resize(bodies.len(), 0);
        self.colours.clear();
        let mut counts = [0; COLOURS + 1];
        for &(index, _) in listed {
            let [a, b] = patches[index].bodies.map(|body| body.index());
            let colour = (self.taken[a] | self.taken[b]).trailing_ones();
            for body in [a, b].into_iter().filter(|&body| bodies[body].is_dynamic()) {
                self.taken[body] |= 1_u32.checked_shl(colour).unwrap_or(0);
            }
            self.colours.push(colour as u8);
            counts[colour as usize] += 1;
        }

        // For each colour: where its members start, its first group, and how many it has placed.
        let (mut places, mut start) = ([(0, 0, 0); COLOURS + 1], 0);
        let width = |colour: usize| if colour < COLOURS { 4 } else { 1 };
        for (colour, count) in counts.into_iter().enumerate() {
            places[colour] = (start, self.groups.len(), 0);
            let end = start + count;
            self.groups.extend(
                (start..end).step_by(width(colour)).map(|first| first..end.min(first + width(colour))),
            );
            if colour < COLOURS && count > 0 {
                self.runs.push(places[colour].1..self.groups.len());
            }
            start = end;
        }
        self.members.resize(listed.len(), (0, 0.0));
        self.seats.clear();
        for (&member, &colour) in listed.iter().zip(&self.colours) {
            let ((start, group, placed), width) = (&mut places[colour as usize], width(colour as usize));
            self.members[*start + *placed] = member;
            self.seats.push((*group + *placed / width, *placed % width));
            *placed += 1;
        }
    }

    /// Panics if two patches within one of the first `count` runs share a dynamic body.
    pub fn assert_disjoint(&mut self, count: usize, patches: &[ContactConstraint], bodies: &[Body]) {
        self.taken.fill(0);
        for (colour, run) in self.runs[..count].iter().enumerate() {
            for &(index, _) in &self.members[self.groups[run.start].start..self.groups[run.end - 1].end] {
                for body in patches[index].bodies.map(|body| body.index()) {
                    assert!(
                        self.taken[body] & (1 << colour) == 0,
                        "two patches of one colour share a dynamic body"
                    );
                    self.taken[body] |= u32::from(bodies[body].is_dynamic()) << colour;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::{Pose, Vec3};
    use crate::physics::Id;
    use crate::physics::dynamics::Motion;

    /// Colours three patches on the ground, of bodies 1, 2 and 3, and then gives the last one to `last_body`.
    fn check_with(last_body: usize) {
        let mut bodies = vec![Body::dynamic("", &Pose::IDENTITY, 1.0, Vec3::repeat(1.0)); 4];
        bodies[0] = Body::immovable("ground", &Pose::IDENTITY, Motion::Static);
        let patch = |body| {
            let (point, axes, count, offsets, gaps, rebounds, friction, radius, impulses, friction_impulse) =
                Default::default();
            ContactConstraint {
                bodies: [body, 0].map(Id::new),
                point,
                axes,
                count,
                offsets,
                gaps,
                rebounds,
                friction,
                radius,
                impulses,
                friction_impulse,
            }
        };
        let mut colouring = Colouring::default();
        colouring.sort(&[(0, 4.0), (1, 4.0), (2, 4.0)], &[1, 2, 3].map(patch), &bodies);
        colouring.assert_disjoint(1, &[1, 2, last_body].map(patch), &bodies);
    }

    #[test]
    fn patches_of_one_colour_may_share_a_static_body() {
        check_with(3);
    }

    #[test]
    #[should_panic(expected = "share a dynamic body")]
    fn a_shared_dynamic_body_is_caught() {
        check_with(1);
    }
}
