//! Lays painted lines on a ribbon. They are only drawn, and do not change the grip.

use crate::math::ramp;
use crate::physics::geometry::road::Ribbon;
use crate::visual::{Colour, Marking};

pub struct Painter<'a> {
    pub ribbon: &'a Ribbon,
    /// The distance along the road of each row, m.
    pub distances: &'a [f64],
    pub markings: &'a mut Vec<Marking>,
}

impl Painter<'_> {
    /// Paints the road between two distances along it, and between the right and left offsets that `sides` gives for
    /// each row.
    pub fn paint(&mut self, [start, end]: [f64; 2], colour: Colour, sides: impl Fn(usize) -> [f64; 2]) {
        let (distances, last) = (self.distances, self.distances.len() - 1);
        let (start, end) = (start.max(distances[0]), end.min(distances[last]));
        if start >= end {
            return;
        }
        let edge = |row: usize| sides(row).map(|offset| self.ribbon.point_at(row, offset));
        let between = |next: usize, distance: f64| {
            let (from, to) = (edge(next - 1), edge(next));
            [0, 1]
                .map(|side| from[side].lerp(&to[side], ramp(distance, distances[next - 1], distances[next])))
        };
        let inner = distances.partition_point(|&at| at <= start)..distances.partition_point(|&at| at < end);
        let (first, last) = (between(inner.start, start), between(inner.end, end));
        let edges = [first].into_iter().chain(inner.map(edge)).chain([last]).collect();
        self.markings.push(Marking { edges, colour });
    }
}
