//! Graph colouring of contact constraints: no two of one colour share a dynamic body. Each colour is packed
//! into groups of four, one constraint for each SIMD lane.
//!
//! A constraint's colour depends only on the constraints before it in its own island. So the order in which
//! an island is solved does not depend on what else is in its batch.

use std::ops::Range;

use arrayvec::ArrayVec;

use crate::physics::dynamics::{Body, ContactConstraint};
use crate::physics::reserve;

/// The number of colours. A constraint for which none is free overflows into a group of its own.
const COLOURS: usize = 32;

/// The colours and SIMD groups of one batch's contact constraints.
#[derive(Clone, Default)]
pub struct Colouring {
    /// Each constraint's index and its effective passes (see `hard_spring`), in the order of solving.
    pub members: Vec<(usize, f64)>,
    /// The SIMD groups, as ranges of up to four `members`.
    pub groups: Vec<Range<usize>>,
    /// The range of `groups` that each colour occupies. The groups after the last range are the overflow.
    pub colour_ranges: ArrayVec<Range<usize>, COLOURS>,
    /// Indexed by position in the batch: the constraint's group and lane.
    pub slots: Vec<(usize, usize)>,
    /// Indexed by position in the batch: the constraint's colour, or `COLOURS` if it overflowed.
    colours: Vec<u8>,
    /// Indexed by body: a bit for each colour that one of its constraints has.
    used_colours: Vec<u32>,
}

impl Colouring {
    pub fn reserve(&mut self, bodies: usize, contacts: usize) {
        reserve(&mut self.members, contacts);
        reserve(&mut self.groups, contacts);
        reserve(&mut self.slots, contacts);
        reserve(&mut self.colours, contacts);
        reserve(&mut self.used_colours, bodies);
    }

    /// Colours and groups the batch's constraints greedily. Each of `entries` is an index into `contacts` and
    /// that constraint's effective passes.
    pub fn build(&mut self, entries: &[(usize, f64)], contacts: &[ContactConstraint], bodies: &[Body]) {
        self.groups.clear();
        self.colour_ranges.clear();
        if entries.is_empty() {
            return;
        }
        self.used_colours.clear();
        self.used_colours.resize(bodies.len(), 0);
        self.colours.clear();
        let mut counts = [0; COLOURS + 1];
        for &(index, _) in entries {
            let [a, b] = contacts[index].bodies.map(|body| body.index());
            let colour = (self.used_colours[a] | self.used_colours[b]).trailing_ones();
            for body in [a, b].into_iter().filter(|&body| bodies[body].is_dynamic()) {
                self.used_colours[body] |= 1_u32.checked_shl(colour).unwrap_or(0);
            }
            self.colours.push(colour as u8);
            counts[colour as usize] += 1;
        }

        // For each colour: its first index in `members`, its first group, and the number of members placed so
        // far.
        let (mut cursors, mut start) = ([(0, 0, 0); COLOURS + 1], 0);
        let width = |colour: usize| if colour < COLOURS { 4 } else { 1 };
        for (colour, count) in counts.into_iter().enumerate() {
            cursors[colour] = (start, self.groups.len(), 0);
            let end = start + count;
            self.groups.extend(
                (start..end).step_by(width(colour)).map(|first| first..end.min(first + width(colour))),
            );
            if colour < COLOURS && count > 0 {
                self.colour_ranges.push(cursors[colour].1..self.groups.len());
            }
            start = end;
        }
        self.members.resize(entries.len(), (0, 0.0));
        self.slots.clear();
        for (&member, &colour) in entries.iter().zip(&self.colours) {
            let ((start, group, placed), width) = (&mut cursors[colour as usize], width(colour as usize));
            self.members[*start + *placed] = member;
            self.slots.push((*group + *placed / width, *placed % width));
            *placed += 1;
        }
    }

    /// Panics if two constraints within one of the first `count` colours share a dynamic body. The parallel
    /// solve would be a data race if they did.
    pub fn assert_disjoint(&mut self, count: usize, contacts: &[ContactConstraint], bodies: &[Body]) {
        self.used_colours.fill(0);
        for (colour, run) in self.colour_ranges[..count].iter().enumerate() {
            for &(index, _) in &self.members[self.groups[run.start].start..self.groups[run.end - 1].end] {
                for body in contacts[index].bodies.map(|body| body.index()) {
                    assert!(
                        self.used_colours[body] & (1 << colour) == 0,
                        "two contact constraints of one colour share a dynamic body"
                    );
                    self.used_colours[body] |= u32::from(bodies[body].is_dynamic()) << colour;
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

    /// Colours the ground contacts of bodies 1, 2 and 3, then moves the last contact to `last_body` and
    /// checks the colouring.
    fn check_with(last_body: usize) {
        let mut bodies = vec![Body::dynamic("", &Pose::IDENTITY, 1.0, Vec3::repeat(1.0)); 4];
        bodies[0] = Body::immovable("ground", &Pose::IDENTITY, Motion::Static);
        let contact = |body| {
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
        colouring.build(&[(0, 4.0), (1, 4.0), (2, 4.0)], &[1, 2, 3].map(contact), &bodies);
        colouring.assert_disjoint(1, &[1, 2, last_body].map(contact), &bodies);
    }

    #[test]
    fn contacts_of_one_colour_may_share_a_static_body() {
        check_with(3);
    }

    #[test]
    #[should_panic(expected = "share a dynamic body")]
    fn a_shared_dynamic_body_is_caught() {
        check_with(1);
    }
}
