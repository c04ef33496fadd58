//! A closed centre line with its widths, from a CSV file.

use crate::files::{InputError, Location, Table};
use crate::math::{Vec2, Vec3, lerp, ramp};
use crate::physics::geometry::{Aabb, Bvh};
use crate::visual::Colour;

const SIZE_LIMIT_MIB: u64 = 32;
const MAX_POINTS: usize = 200_000;
/// Points that are further apart than the second get a curve between them, with points about the first apart, m.
const SPACING: [f64; 2] = [4.0, 8.0];
/// How far beyond its edge a point still counts as near, m.
const VERGE: f64 = 3.0;
/// A bend tighter than this has kerbs, m.
const KERB_RADIUS: f64 = 120.0;

#[derive(Clone, Copy, Debug)]
pub struct Waypoint {
    pub position: Vec2,
    /// To the right and to the left, m.
    widths: Vec2,
    /// From the start, m.
    pub distance: f64,
    tangent: Vec2,
    pub curvature: f64,
}

/// Where a point is, by the nearest place on the centre line.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spot {
    pub segment: usize,
    pub distance: f64,
    /// To the left of the line, and within the nearer edge, m.
    pub offset: f64,
    pub inside: f64,
    pub tangent: Vec2,
    pub curvature: f64,
}

#[derive(Debug)]
pub struct Circuit {
    /// The last is the first again.
    pub points: Vec<Waypoint>,
    tree: Bvh,
}

/// The column that a heading names: x, y, right, left or the whole width.
fn column(cell: &str) -> Option<usize> {
    let name = cell.trim_start_matches('#').to_lowercase();
    let name = name.trim().trim_end_matches("_m").trim_end_matches("(m)").trim_end_matches("[m]").trim();
    let is_side = |side: &str| name.split(['_', ' ']).any(|word| word == side);
    [name == "x", name == "y", is_side("right"), is_side("left"), ["width", "w", "w_tr"].contains(&name)]
        .iter()
        .position(|&is_it| is_it)
}

impl Circuit {
    /// Whether a CSV file has the header of one.
    pub fn is_in(location: &Location) -> bool {
        let is_circuit =
            |table: Table| !table.header.iter().any(|cell| cell.to_lowercase().starts_with("time"));
        location
            .read(SIZE_LIMIT_MIB)
            .is_ok_and(|source| Table::find(&source, |cell| column(cell) == Some(0)).is_some_and(is_circuit))
    }

    pub fn load(location: &Location) -> Result<Self, InputError> {
        const HEADER: &str = "a circuit needs a header with `x` and `y`, and `width` or both `w_right` and `w_left`, each once";
        let source = location.read(SIZE_LIMIT_MIB)?;
        let table = Table::find(&source, |cell| column(cell) == Some(0))
            .ok_or_else(|| source.error_on_line(1, HEADER))?;
        let place = |wanted: usize| {
            let mut places = table
                .header
                .iter()
                .enumerate()
                .filter(|(_, cell)| column(cell) == Some(wanted))
                .map(|(place, _)| place);
            places.next().filter(|_| places.next().is_none())
        };
        let (sides, share) = place(2)
            .zip(place(3))
            .map_or((place(4).map(|whole| (whole, whole)), 0.5), |sides| (Some(sides), 1.0));
        let ((x, y), (right, left)) = place(0).zip(place(1)).zip(sides).ok_or_else(|| table.error(HEADER))?;
        let mut given: Vec<[Vec2; 2]> = Vec::new();
        table.read_rows(x.max(y).max(right).max(left) + 1, |row| {
            let position = Vec2::new(row.number(x, "x", -1e7, 1e7)?, row.number(y, "y", -1e7, 1e7)?);
            let widths =
                Vec2::new(row.number(right, "width", 0.0, 200.0)?, row.number(left, "width", 0.0, 200.0)?)
                    * share;
            if given.last().is_none_or(|last| (last[0] - position).norm() > 1e-3) {
                given.push([position, widths]);
            }
            Ok(())
        })?;
        if given.len() > 1 && (given[0][0] - given[given.len() - 1][0]).norm() <= 1e-3 {
            given.pop();
        }
        let length: f64 =
            given.iter().zip(given.iter().cycle().skip(1)).map(|(from, to)| (to[0] - from[0]).norm()).sum();
        if given.len() < 3 || length < 5.0 {
            return Err(source
                .error("a circuit needs three different points and a length of 5 m; x and y are in metres"));
        }
        if given.len().max((length / SPACING[0]) as usize) > MAX_POINTS {
            return Err(source.error(format!(
                "a circuit has at most {MAX_POINTS} points, and {} km",
                MAX_POINTS as f64 * SPACING[0] / 1e3
            )));
        }
        Ok(Self::through(&rounded(&given)))
    }

    fn through(given: &[[Vec2; 2]]) -> Self {
        let (at, mut distance) = (|index: usize| given[index % given.len()], 0.0);
        let waypoint = |index: usize| {
            let ([position, widths], before, after) =
                (at(index), at(index + given.len() - 1)[0], at(index + 1)[0]);
            let (into, out, start) = (position - before, after - position, distance);
            distance += out.norm();
            let tangent = (after - before).try_normalize(1e-9).unwrap_or(Vec2::x());
            let curvature =
                2.0 * into.perp(&out) / (into.norm() * out.norm() * (after - before).norm()).max(1e-12);
            Waypoint { position, widths, distance: start, tangent, curvature }
        };
        let points: Vec<Waypoint> = (0..=given.len()).map(waypoint).collect();
        let bounds = |[from, to]: &[Waypoint; 2]| {
            Aabb::around(&[from, to].map(|end| end.position.push(0.0)))
                .grown(from.widths.max().max(to.widths.max()) + VERGE)
        };
        Self { tree: Bvh::new(&points.array_windows().map(bounds).collect::<Vec<_>>()), points }
    }

    pub fn length(&self) -> f64 {
        self.points[self.points.len() - 1].distance
    }

    pub fn bounds(&self) -> Aabb {
        self.tree.bounds()
    }

    /// The share of the way along a segment that is nearest, and the way from there to the point.
    #[inline]
    fn foot(&self, segment: usize, point: &Vec2) -> (f64, Vec2) {
        let (from, along) = (
            self.points[segment].position,
            self.points[segment + 1].position - self.points[segment].position,
        );
        let share = ((point - from).dot(&along) / along.norm_squared().max(1e-12)).clamp(0.0, 1.0);
        (share, point - from - along * share)
    }

    fn spot(&self, segment: usize, point: &Vec2) -> Spot {
        let ((share, away), from, to) =
            (self.foot(segment, point), &self.points[segment], &self.points[segment + 1]);
        let (tangent, widths) = (from.tangent.lerp(&to.tangent, share), from.widths.lerp(&to.widths, share));
        let offset = away.norm().copysign(tangent.perp(&away));
        let (distance, curvature) =
            (lerp(from.distance, to.distance, share), lerp(from.curvature, to.curvature, share));
        Spot {
            segment,
            distance,
            offset,
            inside: (widths.x + offset).min(widths.y - offset),
            tangent,
            curvature,
        }
    }

    /// None, far from the track.
    pub fn near(&self, point: &Vec2) -> Option<Spot> {
        let mut nearest = (f64::INFINITY, None);
        self.tree.search(&Aabb::centred(point.push(0.0), Vec3::zeros()), |segment| {
            let squared = self.foot(segment, point).1.norm_squared();
            if squared < nearest.0 {
                nearest = (squared, Some(segment));
            }
        });
        nearest.1.map(|segment| self.spot(segment, point))
    }

    /// Walks from `segment` for as long as that comes nearer, so it never jumps to another part of the track.
    pub fn follow(&self, mut segment: usize, point: &Vec2) -> Spot {
        let (count, squared) =
            (self.points.len() - 1, |segment: usize| self.foot(segment, point).1.norm_squared());
        segment %= count;
        while let Some(nearer) = [segment + 1, segment + count - 1]
            .map(|next| next % count)
            .into_iter()
            .find(|&next| squared(next) < squared(segment))
        {
            segment = nearer;
        }
        self.spot(segment, point)
    }

    /// With the edge lines, the kerbs and the start line, which are only paint.
    pub fn marked(&self, colour: Colour, point: &Vec2, blur: f64) -> Colour {
        const WHITE: Colour = [0.93, 0.93, 0.9];
        let Some(Spot { distance, inside, curvature, .. }) = self.near(point) else { return colour };
        let band = |at: f64, low: f64, high: f64| {
            ramp(at - low, -blur / 2.0, blur / 2.0) - ramp(at - high, -blur / 2.0, blur / 2.0)
        };
        let kerb = if (distance / 2.0).fract() < 0.5 { WHITE } else { [0.8, 0.15, 0.12] };
        let coats = [
            (kerb, band(inside, 0.0, 0.9) * f64::from(curvature.abs() * KERB_RADIUS > 1.0)),
            (WHITE, band(inside, 0.0, 0.15)),
            (WHITE, band(distance, 3.0, 3.6) * f64::from(inside > 0.0)),
        ];
        coats.into_iter().fold(colour, |under, (over, share)| {
            [0, 1, 2].map(|channel| lerp(under[channel], over[channel], share))
        })
    }
}

/// A cubic through the points, wherever they are far apart.
fn rounded(given: &[[Vec2; 2]]) -> Vec<[Vec2; 2]> {
    let at = |index: usize| given[index % given.len()];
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
    (given.len()..2 * given.len()).flat_map(between).collect()
}
