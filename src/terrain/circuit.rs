//! A race circuit: a closed centre line with track widths, read from a CSV file, and the projection of points
//! onto it.

use crate::files::{InputError, Location, Table};
use crate::math::{Vec2, Vec3, lerp, ramp};
use crate::physics::geometry::{Aabb, Bvh};
use crate::visual::Colour;

const SIZE_LIMIT_MIB: u64 = 32;
const MAX_POINTS: usize = 200_000;
/// `[target, max]`: points more than `max` apart are joined by a curve with points about `target` apart, m.
const SPACING: [f64; 2] = [4.0, 8.0];
/// `Circuit::project` finds every point within this distance outside the track's edge, m.
const VERGE_WIDTH: f64 = 3.0;
/// A bend with a smaller radius than this is painted with kerbs, m.
const KERB_RADIUS: f64 = 120.0;

/// A vertex of the centre line.
#[derive(Clone, Copy, Debug)]
pub struct Waypoint {
    pub position: Vec2,
    /// The distances to the track's right edge and to its left edge, m.
    widths: Vec2,
    /// The distance along the centre line from the start, m.
    pub distance: f64,
    tangent: Vec2,
    /// Positive in a left turn, 1/m.
    pub curvature: f64,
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

/// A closed, level centre line with a width on each side.
#[derive(Debug)]
pub struct Circuit {
    /// The waypoints in driving order. The last repeats the first, with the lap length as its distance.
    pub points: Vec<Waypoint>,
    /// A BVH of the segments, each grown by its track width and `VERGE_WIDTH`.
    tree: Bvh,
}

/// Classifies a header cell: 0 is x, 1 is y, 2 the right width, 3 the left width and 4 the full width.
fn column_kind(cell: &str) -> Option<usize> {
    let name = cell.trim_start_matches('#').to_lowercase();
    let name = name.trim().trim_end_matches("_m").trim_end_matches("(m)").trim_end_matches("[m]").trim();
    let is_side = |side: &str| name.split(['_', ' ']).any(|word| word == side);
    [name == "x", name == "y", is_side("right"), is_side("left"), ["width", "w", "w_tr"].contains(&name)]
        .iter()
        .position(|&is_match| is_match)
}

impl Circuit {
    /// Whether a CSV file has a circuit's header: an `x` column, and no `time` column as in a log or a
    /// script.
    pub fn is_circuit_file(location: &Location) -> bool {
        let is_circuit =
            |table: Table| !table.header.iter().any(|cell| cell.to_lowercase().starts_with("time"));
        location.read(SIZE_LIMIT_MIB).is_ok_and(|source| {
            Table::find(&source, |cell| column_kind(cell) == Some(0)).is_some_and(is_circuit)
        })
    }

    pub fn load(location: &Location) -> Result<Self, InputError> {
        const HEADER: &str = "a circuit needs a header with `x` and `y`, and `width` or both `w_right` and `w_left`, each once";
        let source = location.read(SIZE_LIMIT_MIB)?;
        let table = Table::find(&source, |cell| column_kind(cell) == Some(0))
            .ok_or_else(|| source.error_on_line(1, HEADER))?;
        // A column counts only if it appears exactly once.
        let find_column = |wanted: usize| {
            let mut matches = table
                .header
                .iter()
                .enumerate()
                .filter(|(_, cell)| column_kind(cell) == Some(wanted))
                .map(|(index, _)| index);
            matches.next().filter(|_| matches.next().is_none())
        };
        let (sides, width_scale) = find_column(2)
            .zip(find_column(3))
            .map_or((find_column(4).map(|whole| (whole, whole)), 0.5), |sides| (Some(sides), 1.0));
        let ((x, y), (right, left)) =
            find_column(0).zip(find_column(1)).zip(sides).ok_or_else(|| table.error(HEADER))?;
        let mut vertices: Vec<[Vec2; 2]> = Vec::new();
        table.read_rows(x.max(y).max(right).max(left) + 1, |row| {
            let position = Vec2::new(row.number(x, "x", -1e7, 1e7)?, row.number(y, "y", -1e7, 1e7)?);
            let widths =
                Vec2::new(row.number(right, "width", 0.0, 200.0)?, row.number(left, "width", 0.0, 200.0)?)
                    * width_scale;
            if vertices.last().is_none_or(|last| (last[0] - position).norm() > 1e-3) {
                vertices.push([position, widths]);
            }
            Ok(())
        })?;
        if vertices.len() > 1 && (vertices[0][0] - vertices[vertices.len() - 1][0]).norm() <= 1e-3 {
            vertices.pop();
        }
        let length: f64 = vertices
            .iter()
            .zip(vertices.iter().cycle().skip(1))
            .map(|(from, to)| (to[0] - from[0]).norm())
            .sum();
        if vertices.len() < 3 || length < 5.0 {
            return Err(source
                .error("a circuit needs at least three different points and a length of at least 5 m; x and y are in metres"));
        }
        if vertices.len().max((length / SPACING[0]) as usize) > MAX_POINTS {
            return Err(source.error(format!(
                "a circuit has at most {MAX_POINTS} points, and {} km",
                MAX_POINTS as f64 * SPACING[0] / 1e3
            )));
        }
        Ok(Self::from_loop(&subdivide(&vertices)))
    }

    /// Builds the circuit through a closed loop of `[position, widths]` pairs.
    fn from_loop(vertices: &[[Vec2; 2]]) -> Self {
        debug_assert!(vertices.len() >= 3, "a closed loop needs at least three points");
        let (at, mut distance) = (|index: usize| vertices[index % vertices.len()], 0.0);
        let waypoint = |index: usize| {
            let ([position, widths], before, after) =
                (at(index), at(index + vertices.len() - 1)[0], at(index + 1)[0]);
            let (into, out, start) = (position - before, after - position, distance);
            distance += out.norm();
            let tangent = (after - before).try_normalize(1e-9).unwrap_or(Vec2::x());
            // The curvature of the circle through this point and its two neighbours.
            let curvature =
                2.0 * into.perp(&out) / (into.norm() * out.norm() * (after - before).norm()).max(1e-12);
            Waypoint { position, widths, distance: start, tangent, curvature }
        };
        let points: Vec<Waypoint> = (0..=vertices.len()).map(waypoint).collect();
        let bounds = |[from, to]: &[Waypoint; 2]| {
            Aabb::from_points(&[from, to].map(|end| end.position.push(0.0)))
                .grown(from.widths.max().max(to.widths.max()) + VERGE_WIDTH)
        };
        Self { tree: Bvh::new(&points.array_windows().map(bounds).collect::<Vec<_>>()), points }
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
        let mut nearest = (f64::INFINITY, None);
        self.tree.search(&Aabb::centred(point.push(0.0), Vec3::zeros()), |segment| {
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
            .find(|&next| squared(next) < squared(segment))
        {
            segment = nearer;
        }
        self.project_onto_segment(segment, point)
    }

    /// Paints the kerbs, the edge lines and the start line over `colour`. They do not affect the physics.
    pub fn with_markings(&self, colour: Colour, point: &Vec2, blur: f64) -> Colour {
        const WHITE: Colour = [0.93, 0.93, 0.9];
        let Some(CircuitPosition { distance, edge_distance: inside, curvature, .. }) = self.project(point)
        else {
            return colour;
        };
        let band = |at: f64, low: f64, high: f64| {
            ramp(at - low, -blur / 2.0, blur / 2.0) - ramp(at - high, -blur / 2.0, blur / 2.0)
        };
        let kerb = if (distance / 2.0).fract() < 0.5 { WHITE } else { [0.8, 0.15, 0.12] };
        let markings = [
            (kerb, band(inside, 0.0, 0.9) * f64::from(curvature.abs() * KERB_RADIUS > 1.0)),
            (WHITE, band(inside, 0.0, 0.15)),
            (WHITE, band(distance, 3.0, 3.6) * f64::from(inside > 0.0)),
        ];
        markings.into_iter().fold(colour, |under, (over, fraction)| {
            [0, 1, 2].map(|channel| lerp(under[channel], over[channel], fraction))
        })
    }
}

/// Subdivides each long segment of a loop of `[position, widths]` pairs along a cubic Hermite curve.
fn subdivide(vertices: &[[Vec2; 2]]) -> Vec<[Vec2; 2]> {
    let at = |index: usize| vertices[index % vertices.len()];
    let tangent = |index: usize| {
        ((at(index)[0] - at(index - 1)[0]).normalize() + (at(index + 1)[0] - at(index)[0]).normalize())
            .try_normalize(1e-9)
            .unwrap_or_default()
    };
    let between = |index: usize| {
        let ([from, first], [to, last]) = (at(index), at(index + 1));
        let (length, leaving, arriving) = ((to - from).norm(), tangent(index), tangent(index + 1));
        let count = if length > SPACING[1] { (length / SPACING[0]).round() } else { 1.0 };
        (0..count as u32).map(move |step| {
            let (t, s) = (f64::from(step) / count, 1.0 - f64::from(step) / count);
            [
                from.lerp(&to, t * t * (3.0 - 2.0 * t)) + (leaving * s - arriving * t) * (length * t * s),
                first.lerp(&last, t),
            ]
        })
    };
    (vertices.len()..2 * vertices.len()).flat_map(between).collect()
}
