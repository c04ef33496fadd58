//! A line to drive along, with a width on each side: a race circuit, a stage, or a route through a road network. Points
//! are projected onto it for lap timing, for the lap driver and to lay a material along it.

mod line;

pub use self::line::{CentreLine, LinePoint, MAX_POINTS, MIN_SPACING, SPACING};
use crate::math::{Vec2, Vec3, lerp, ramp};
use crate::physics::geometry::{Aabb, Bvh};
use crate::visual::Colour;

/// `Circuit::project` finds every point within this distance outside the track's edge, m.
const VERGE_WIDTH: f64 = 3.0;
/// A bend with a smaller radius than this has kerbs, m.
pub const KERB_RADIUS: f64 = 120.0;
/// The length of each stripe of a kerb, m.
pub const KERB_STRIPE: f64 = 1.0;
pub const KERB_RED: Colour = [0.8, 0.15, 0.12];
pub const PAINT_WHITE: Colour = [0.93, 0.93, 0.9];
/// The width of the line along each edge, m.
pub const EDGE_LINE_WIDTH: f64 = 0.15;
/// The distances along the track between which the start line is painted, m.
pub const START_LINE: [f64; 2] = [3.0, 3.6];

/// A vertex of the centre line.
#[derive(Clone, Copy, Debug)]
pub struct Waypoint {
    pub position: Vec2,
    pub height: f64,
    /// The distances to the track's right edge and to its left edge, m.
    pub widths: Vec2,
    /// The rise for each metre to the left.
    pub bank: f64,
    /// The speed limit, or infinity, m/s.
    pub speed_limit: f64,
    /// The distance along the centre line from the start, m.
    pub distance: f64,
    pub tangent: Vec2,
    /// Positive in a left turn, 1/m.
    pub curvature: f64,
    /// The curvature of the height profile, positive over a crest, 1/m.
    pub crest: f64,
}

/// A point in track coordinates, from its projection onto the centre line.
#[derive(Clone, Copy, Debug, Default)]
pub struct CircuitPosition {
    /// The index of the waypoint at which the nearest segment starts.
    pub segment: usize,
    /// The distance along the centre line from the start, m.
    pub distance: f64,
    /// The lateral offset from the centre line, positive to the left, m.
    pub offset: f64,
    /// The distance to the nearer edge of the track: positive on the track, and negative off it, m.
    pub edge_distance: f64,
    /// The centre line's direction, interpolated between waypoints and so not exactly of unit length.
    pub tangent: Vec2,
    /// The centre line's curvature, positive in a left turn, 1/m.
    pub curvature: f64,
}

/// A centre line, prepared for projection.
#[derive(Debug)]
pub struct Circuit {
    /// The waypoints in driving order. On a closed line the last repeats the first, with the lap length as its distance.
    pub points: Vec<Waypoint>,
    pub is_closed: bool,
    /// A BVH of the segments, each grown by its track width and `VERGE_WIDTH`.
    tree: Bvh,
}

impl Circuit {
    pub fn new(line: &CentreLine) -> Self {
        let mut distance = 0.0;
        let waypoint = |index: isize| {
            let [before, here, after] = [index - 1, index, index + 1].map(|index| line.at(index));
            let LinePoint { position, height, widths, bank, speed_limit } = *here;
            let (into, out, chord) =
                (position - before.position, after.position - position, after.position - before.position);
            let start = distance;
            distance += out.norm();
            let tangent = chord.try_normalize(1e-9).unwrap_or(Vec2::x());
            // The curvature of the circle through this point and its two neighbours.
            let lengths = (into.norm() * out.norm() * chord.norm()).max(1e-12);
            let curvature = 2.0 * into.perp(&out) / lengths;
            let crest = 2.0 * ((height - before.height) * out.norm() - (after.height - height) * into.norm())
                / lengths;
            Waypoint {
                position,
                height,
                widths,
                bank,
                speed_limit,
                distance: start,
                tangent,
                curvature,
                crest,
            }
        };
        let points: Vec<Waypoint> = (0..=line.segment_count() as isize).map(waypoint).collect();
        let bounds = |[from, to]: &[Waypoint; 2]| {
            Aabb::from_points(&[from, to].map(|end| end.position.push(0.0)))
                .grown(from.widths.max().max(to.widths.max()) + VERGE_WIDTH)
        };
        let tree = Bvh::new(&points.array_windows().map(bounds).collect::<Vec<_>>());
        Self { tree, points, is_closed: line.is_closed }
    }

    /// The line at `distance` from its start, m. A closed line repeats, and an open one stops at its ends.
    pub fn at(&self, distance: f64) -> Waypoint {
        let distance = if self.is_closed { distance.rem_euclid(self.length()) } else { distance };
        let next =
            self.points.partition_point(|point| point.distance <= distance).clamp(1, self.points.len() - 1);
        let (from, to) = (&self.points[next - 1], &self.points[next]);
        let fraction = ramp(distance, from.distance, to.distance);
        Waypoint {
            position: from.position.lerp(&to.position, fraction),
            height: lerp(from.height, to.height, fraction),
            widths: from.widths.lerp(&to.widths, fraction),
            tangent: from.tangent.lerp(&to.tangent, fraction).try_normalize(1e-9).unwrap_or(from.tangent),
            distance,
            ..*from
        }
    }

    /// The length of a lap along the centre line, m.
    pub fn length(&self) -> f64 {
        self.points[self.points.len() - 1].distance
    }

    pub fn bounds(&self) -> Aabb {
        self.tree.bounds()
    }

    /// Finds the point of `segment` nearest to `point`. Returns its fraction of the way along the segment,
    /// and the vector from it to `point`.
    #[inline]
    fn closest_on_segment(&self, segment: usize, point: &Vec2) -> (f64, Vec2) {
        let (from, along) = (
            self.points[segment].position,
            self.points[segment + 1].position - self.points[segment].position,
        );
        let fraction = ((point - from).dot(&along) / along.norm_squared().max(1e-12)).clamp(0.0, 1.0);
        (fraction, point - from - along * fraction)
    }

    fn project_onto_segment(&self, segment: usize, point: &Vec2) -> CircuitPosition {
        let ((fraction, away), from, to) =
            (self.closest_on_segment(segment, point), &self.points[segment], &self.points[segment + 1]);
        let (tangent, widths) =
            (from.tangent.lerp(&to.tangent, fraction), from.widths.lerp(&to.widths, fraction));
        let offset = away.norm().copysign(tangent.perp(&away));
        let (distance, curvature) =
            (lerp(from.distance, to.distance, fraction), lerp(from.curvature, to.curvature, fraction));
        CircuitPosition {
            segment,
            distance,
            offset,
            edge_distance: (widths.x + offset).min(widths.y - offset),
            tangent,
            curvature,
        }
    }

    /// Projects `point` onto the nearest segment, or returns `None` if it is far from the track.
    pub fn project(&self, point: &Vec2) -> Option<CircuitPosition> {
        self.project_within(point, 0.0)
    }

    /// Like `project`, but also finds the track if it is up to `reach` further away, m.
    pub fn project_within(&self, point: &Vec2, reach: f64) -> Option<CircuitPosition> {
        let mut nearest = (f64::INFINITY, None);
        self.tree.search(&Aabb::centred(point.push(0.0), Vec3::zeros()).grown(reach), |segment| {
            let squared = self.closest_on_segment(segment, point).1.norm_squared();
            if squared < nearest.0 {
                nearest = (squared, Some(segment));
            }
        });
        nearest.1.map(|segment| self.project_onto_segment(segment, point))
    }

    /// Projects `point` by stepping from `segment` to a neighbour for as long as that is nearer. Unlike
    /// `project`, it never jumps to another part of the track that passes close by.
    pub fn project_from(&self, mut segment: usize, point: &Vec2) -> CircuitPosition {
        let (count, squared) = (self.points.len() - 1, |segment: usize| {
            self.closest_on_segment(segment, point).1.norm_squared()
        });
        segment %= count;
        while let Some(nearer) = [segment + 1, segment + count - 1]
            .map(|next| next % count)
            .into_iter()
            .filter(|next| self.is_closed || next.abs_diff(segment) == 1)
            .find(|&next| squared(next) < squared(segment))
        {
            segment = nearer;
        }
        self.project_onto_segment(segment, point)
    }

    /// Paints the kerbs, the edge lines and the start line over `colour`. They do not affect the physics.
    pub fn with_markings(&self, colour: Colour, point: &Vec2, blur: f64) -> Colour {
        let Some(CircuitPosition { distance, edge_distance: inside, curvature, .. }) = self.project(point)
        else {
            return colour;
        };
        let band = |at: f64, low: f64, high: f64| {
            ramp(at - low, -blur / 2.0, blur / 2.0) - ramp(at - high, -blur / 2.0, blur / 2.0)
        };
        let kerb = if (distance / (2.0 * KERB_STRIPE)).fract() < 0.5 { PAINT_WHITE } else { KERB_RED };
        let markings = [
            (kerb, band(inside, 0.0, 0.9) * f64::from(curvature.abs() * KERB_RADIUS > 1.0)),
            (PAINT_WHITE, band(inside, 0.0, EDGE_LINE_WIDTH)),
            (PAINT_WHITE, band(distance, START_LINE[0], START_LINE[1]) * f64::from(inside > 0.0)),
        ];
        markings.into_iter().fold(colour, |under, (over, fraction)| {
            [0, 1, 2].map(|channel| lerp(under[channel], over[channel], fraction))
        })
    }
}
