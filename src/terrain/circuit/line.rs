//! A centre line as a list of points, and the operations that turn a file's rough points into a line that can be driven.

use crate::math::{Vec2, lerp, ramp};

/// A line has at most this many points.
pub const MAX_POINTS: usize = 200_000;
/// Points closer together than this count as one, m.
pub const MIN_SPACING: f64 = 1e-3;
/// `[target, max]`: `subdivided` joins points more than `max` apart by a curve with points about `target` apart, m.
pub const SPACING: [f64; 2] = [4.0, 8.0];

/// A point of a centre line. The fields are those of `Waypoint`.
#[derive(Clone, Copy, Debug)]
pub struct LinePoint {
    pub position: Vec2,
    pub height: f64,
    pub widths: Vec2,
    pub bank: f64,
    pub speed_limit: f64,
}

impl LinePoint {
    /// A level point in the middle of a track of the given full `width`, m.
    pub fn new(position: Vec2, width: f64) -> Self {
        Self {
            position,
            height: 0.0,
            widths: Vec2::repeat(width / 2.0),
            bank: 0.0,
            speed_limit: f64::INFINITY,
        }
    }

    fn lerp(&self, other: &Self, fraction: f64) -> Self {
        Self {
            position: self.position.lerp(&other.position, fraction),
            height: lerp(self.height, other.height, fraction),
            widths: self.widths.lerp(&other.widths, fraction),
            bank: lerp(self.bank, other.bank, fraction),
            speed_limit: self.speed_limit,
        }
    }
}

/// At least two points, or three if the line is closed. The last of a closed line does not repeat the first.
#[derive(Clone)]
pub struct CentreLine {
    pub points: Vec<LinePoint>,
    pub is_closed: bool,
}

/// The cubic Hermite curve from 0 to `change`, at `t` from 0 to 1, with the given rates at its ends.
fn hermite<T>(change: T, [leaving, arriving]: [T; 2], t: f64) -> T
where
    T: std::ops::Mul<f64, Output = T> + std::ops::Add<Output = T>,
{
    change * (t * t * (3.0 - 2.0 * t))
        + leaving * (t * (1.0 - t) * (1.0 - t))
        + arriving * (t * t * (t - 1.0))
}

impl CentreLine {
    /// The line through `points`, without those nearer than `min_spacing` to the one before. `None` if too few remain.
    pub fn through(mut points: Vec<LinePoint>, is_closed: bool, min_spacing: f64) -> Option<Self> {
        let is_same = |a: &LinePoint, b: &LinePoint| (a.position - b.position).norm() <= min_spacing;
        points.dedup_by(|point, last| is_same(point, last));
        while is_closed && points.len() > 1 && is_same(&points[0], &points[points.len() - 1]) {
            points.pop();
        }
        (points.len() >= 2 + usize::from(is_closed)).then_some(Self { points, is_closed })
    }

    /// The point at `index`. A closed line repeats, and an open one stops at its ends.
    pub fn at(&self, index: isize) -> &LinePoint {
        let count = self.points.len() as isize;
        &self.points
            [if self.is_closed { index.rem_euclid(count) } else { index.clamp(0, count - 1) } as usize]
    }

    pub fn segment_count(&self) -> usize {
        self.points.len() - usize::from(!self.is_closed)
    }

    /// The vector from the point at `index` to the next.
    fn segment(&self, index: isize) -> Vec2 {
        self.at(index + 1).position - self.at(index).position
    }

    pub fn length(&self) -> f64 {
        (0..self.segment_count() as isize).map(|index| self.segment(index).norm()).sum()
    }

    /// Replaces each segment by the points that `between` gives, which start with the segment's own first point.
    fn refined<I: Iterator<Item = LinePoint>>(&self, between: impl Fn(isize) -> I) -> Self {
        let end = self.points.last().filter(|_| !self.is_closed).copied();
        Self { points: (0..self.segment_count() as isize).flat_map(between).chain(end).collect(), ..*self }
    }

    /// Subdivides each long segment along a cubic Hermite curve whose tangents bisect the corners.
    pub fn subdivided(&self) -> Self {
        let direction = |index: isize| self.segment(index).try_normalize(0.0).unwrap_or_default();
        let tangent =
            |index: isize| (direction(index - 1) + direction(index)).try_normalize(1e-9).unwrap_or_default();
        self.refined(|index| {
            let (from, to) = (*self.at(index), *self.at(index + 1));
            let (length, leaving, arriving) =
                (self.segment(index).norm(), tangent(index), tangent(index + 1));
            let count = if length > SPACING[1] { (length / SPACING[0]).round() } else { 1.0 };
            (0..count as u32).map(move |step| {
                let (t, s) = (f64::from(step) / count, 1.0 - f64::from(step) / count);
                let position = from.position.lerp(&to.position, t * t * (3.0 - 2.0 * t))
                    + (leaving * s - arriving * t) * (length * t * s);
                LinePoint { position, ..from.lerp(&to, t) }
            })
        })
    }

    /// Evenly spaced points, about `spacing` apart, on a smooth curve through these. The tangent at a point is parallel
    /// to the chord between its neighbours, so a long straight stays straight beside the short segments of a corner.
    pub fn resampled(&self, spacing: f64) -> Self {
        let rate = |index: isize| {
            let (before, after) = (self.at(index - 1), self.at(index + 1));
            let length = self.segment(index - 1).norm() + self.segment(index).norm();
            let tangent = (after.position - before.position).try_normalize(1e-9).unwrap_or_default();
            (tangent, Vec2::new(after.height - before.height, after.bank - before.bank) / length)
        };
        let curve = self.refined(|index| {
            let (from, to, length) = (*self.at(index), *self.at(index + 1), self.segment(index).norm());
            let (rates, count) = ([rate(index), rate(index + 1)], (2.0 * length / spacing).ceil().max(1.0));
            (0..count as u32).map(move |step| {
                let t = f64::from(step) / count;
                let moved = hermite(to.position - from.position, rates.map(|rate| rate.0 * length), t);
                let change = Vec2::new(to.height - from.height, to.bank - from.bank);
                let change = hermite(change, rates.map(|rate| rate.1 * length), t);
                let (height, bank) = (from.height + change.x, from.bank + change.y);
                LinePoint { position: from.position + moved, height, bank, ..from.lerp(&to, t) }
            })
        });
        let length = curve.length();
        let count = (length / spacing).round().max(3.0);
        let (mut index, mut start) = (0, 0.0);
        let points = (0..count as usize + usize::from(!self.is_closed)).map(|step| {
            let distance = length * step as f64 / count;
            while start + curve.segment(index).norm() < distance && index + 1 < curve.segment_count() as isize
            {
                (start, index) = (start + curve.segment(index).norm(), index + 1);
            }
            curve
                .at(index)
                .lerp(curve.at(index + 1), (distance - start) / curve.segment(index).norm().max(1e-12))
        });
        Self { points: points.collect(), ..*self }
    }

    /// Smooths one value for each point with a bell-shaped window that is `length` long, m. The points must be evenly
    /// spaced.
    pub fn smoothed(&self, mut values: Vec<f64>, length: f64) -> Vec<f64> {
        let count = values.len() as isize;
        let reach = (length / 6.0 * self.segment_count() as f64 / self.length()).round() as isize;
        let reach = reach.min((count - 1) / 6);
        // Three moving averages in turn come within 3% of a Gaussian.
        for _ in 0..if reach > 0 { 3 } else { 0 } {
            // An open line is continued by turning it about its end, which keeps the end and the slope there.
            let at = |index: isize| match index.clamp(0, count - 1) {
                _ if self.is_closed => values[index.rem_euclid(count) as usize],
                end => 2.0 * values[end as usize] - values[(2 * end - index) as usize],
            };
            let mut sum: f64 = (-reach - 1..reach).map(at).sum();
            let averages = (0..count).map(|index| {
                sum += at(index + reach) - at(index - reach - 1);
                sum / (2 * reach + 1) as f64
            });
            values = averages.collect();
        }
        values
    }

    /// Moves the climb out of bends that are hardly wider than the track, and onto the stretches round them. The inner edge
    /// of such a bend has almost no length, so any climb would make a step there. The points must be evenly spaced.
    pub fn level_hairpins(&mut self) {
        /// A bend keeps none and all of its climb if its inner edge is this fraction of its centre line's length.
        const FRACTIONS: [f64; 2] = [0.3, 0.7];
        /// The length over which the climb is spread, m, and how often what lands in a bend is spread again.
        const SPREAD: f64 = 100.0;
        const ROUNDS: usize = 12;
        let (count, spacing) = (self.points.len() as isize, self.length() / self.segment_count() as f64);
        let mut shares = vec![1.0_f64; count as usize];
        for index in 0..count {
            let (before, after, width) =
                (self.segment(index - 1), self.segment(index), self.at(index).widths.max());
            let curvature = libm::atan2(before.perp(&after), before.dot(&after)).abs() / spacing;
            let (share, reach) =
                (ramp(1.0 - curvature * width, FRACTIONS[0], FRACTIONS[1]), (2.0 * width / spacing) as isize);
            for near in (index - reach..=index + reach)
                .filter(|near| share < 1.0 && (self.is_closed || (0..count).contains(near)))
            {
                let own = &mut shares[near.rem_euclid(count) as usize];
                *own = own.min(share);
            }
        }
        if shares.iter().all(|&share| share == 1.0) {
            return;
        }
        let mut pending: Vec<f64> =
            (0..count).map(|index| self.at(index + 1).height - self.at(index).height).collect();
        let mut rises = vec![0.0; pending.len()];
        for _ in 0..ROUNDS {
            for ((rise, pending), share) in rises.iter_mut().zip(&mut pending).zip(&shares) {
                (*rise, *pending) = (*rise + *pending * share, *pending * (1.0 - share));
            }
            pending = self.smoothed(pending, SPREAD);
        }
        let mut height = self.points[0].height;
        for (point, (rise, rest)) in self.points.iter_mut().zip(rises.into_iter().zip(pending)) {
            (point.height, height) = (height, height + rise + rest);
        }
    }

    /// Smooths one quantity of every point in place; see `smoothed`.
    pub fn smooth(&mut self, length: f64, quantity: impl Fn(&mut LinePoint) -> &mut f64) {
        let values = self.points.iter_mut().map(|point| *quantity(point)).collect();
        let values = self.smoothed(values, length);
        self.points.iter_mut().zip(values).for_each(|(point, value)| *quantity(point) = value);
    }
}
