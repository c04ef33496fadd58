//! Sorts patches into colours, so that no two of one colour share a dynamic body, and packs each
//! colour four at a time.
//!
//! A patch's colour depends only on the patches before it in its own island. So the order in
//! which an island is solved does not depend on what else is in its batch.

use std::ops::Range;

use arrayvec::ArrayVec;

use crate::physics::dynamics::{Body, Patch};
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
    pub fn sort(&mut self, listed: &[(usize, f64)], patches: &[Patch], bodies: &[Body]) {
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
}
