//! A path on the ground for the driver model to follow: straight lines through a list of points.

use super::driver_model::PathPoint;
use crate::files::{InputError, Location, Table, split_heading, units};
use crate::math::Vec2;
use crate::terrain::{Terrain, WORLD_COORDINATE};

const SIZE_LIMIT_MIB: u64 = 32;
/// Points closer together than this count as one, m.
const MIN_SPACING: f64 = 1e-3;

/// A path whose last point repeats its first is a loop. Any other runs straight on beyond both its ends.
pub struct Path {
    /// Each point, with its distance along the path, m.
    points: Vec<(f64, Vec2)>,
    is_loop: bool,
}

/// Whether a column's `name` is that of `axis`, as a path or as a script writes it.
fn is_axis(name: &str, axis: &str) -> bool {
    name.trim_start_matches("path_") == axis
}

impl Path {
    /// Reads the `x` and `y` columns of a CSV file. Other columns are ignored, so telemetry serves as a path.
    pub fn load(location: &Location) -> Result<Self, InputError> {
        const HEADER: &str = "a path needs a header with one `x` and one `y` column";
        let source = location.read(SIZE_LIMIT_MIB)?;
        let table = Table::find(&source, |cell| is_axis(&split_heading(cell).0, "x"))
            .ok_or_else(|| source.error_on_line(1, HEADER))?;
        let column = |axis: &str| {
            let mut matches = table
                .header
                .iter()
                .map(split_heading)
                .enumerate()
                .filter(|(_, (name, _))| is_axis(name, axis));
            let (index, (_, unit)) =
                matches.next().filter(|_| matches.next().is_none()).ok_or_else(|| table.error(HEADER))?;
            let factor = if unit.is_empty() { Ok(1.0) } else { units::factor(&unit.to_lowercase(), "m") };
            factor.map(|factor| (index, factor)).map_err(|cause| table.error(format!("`{axis}`: {cause}")))
        };
        let (x, y, mut points) = (column("x")?, column("y")?, Vec::new());
        table.read_rows(x.0.max(y.0) + 1, |row| {
            let read = |(index, factor), name| {
                row.quantity(index, name, factor, [WORLD_COORDINATE.0, WORLD_COORDINATE.1], false)
            };
            points.push(Vec2::new(read(x, "x")?, read(y, "y")?));
            Ok(())
        })?;
        Self::through(&points).map_err(|cause| source.error(cause))
    }

    /// The route of `terrain`.
    pub fn along(terrain: &Terrain) -> Result<Self, &'static str> {
        let route = terrain.circuit().ok_or("this terrain has no route: no circuit, road or timed trail")?;
        Self::through(&route.points.iter().map(|point| point.position).collect::<Vec<_>>())
    }

    pub fn through(given: &[Vec2]) -> Result<Self, &'static str> {
        let mut points: Vec<(f64, Vec2)> = given.first().map(|&first| (0.0, first)).into_iter().collect();
        for &point in given {
            let (distance, last) = points[points.len() - 1];
            if (point - last).norm() >= MIN_SPACING {
                points.push((distance + (point - last).norm(), point));
            }
        }
        match points[..] {
            [(_, first), .., (_, last)] => Ok(Self { is_loop: (last - first).norm() < MIN_SPACING, points }),
            _ => Err("a path needs at least two different points"),
        }
    }

    /// The point at `distance` along the path, m.
    fn position_at(&self, distance: f64) -> Vec2 {
        let last = self.points.len() - 1;
        let distance = if self.is_loop { distance.rem_euclid(self.points[last].0) } else { distance };
        let next = self.points.partition_point(|point| point.0 <= distance).clamp(1, last);
        let [(start, from), (end, to)] = [self.points[next - 1], self.points[next]];
        from.lerp(&to, (distance - start) / (end - start))
    }

    /// The distance along the path at which a vehicle at `point` joins it: that of the nearest point, but the
    /// earliest of several that are within a metre of being as near, m.
    pub fn entry_for(&self, point: &Vec2) -> f64 {
        let nearest = self.points.array_windows().map(|&[(start, from), (end, to)]| {
            let fraction = ((point - from).dot(&(to - from)) / (end - start).powi(2)).clamp(0.0, 1.0);
            ((from.lerp(&to, fraction) - point).norm(), start + fraction * (end - start))
        });
        let gap = nearest.clone().map(|(gap, _)| gap).fold(f64::INFINITY, f64::min);
        nearest.clone().find(|candidate| candidate.0 <= gap + 1.0).map_or(0.0, |(_, distance)| distance)
    }

    /// Moves `distance` along the path to stay level with `point`, and returns the path there. The direction
    /// and curvature are means over `span` each way, which rounds corners, and the curvature is read `preview`
    /// ahead. All three are in metres.
    pub fn track(&self, distance: &mut f64, point: &Vec2, span: f64, preview: f64) -> PathPoint {
        let around = |distance: f64| [-span, 0.0, span].map(|step| self.position_at(distance + step));
        let [behind, here, ahead] = around(*distance);
        let tangent = (ahead - behind).try_normalize(1e-9).unwrap_or(Vec2::x());
        // Half the error in each step, which is stable also far outside a tight bend.
        *distance += (0.5 * (point - here).dot(&tangent)).clamp(-span, span);
        let [first, second, third] = around(*distance + preview);
        let [incoming, outgoing] = [second - first, third - second];
        PathPoint {
            offset: tangent.perp(&(here - point)),
            heading: libm::atan2(tangent.y, tangent.x),
            curvature: libm::atan2(incoming.perp(&outgoing), incoming.dot(&outgoing)) / span,
        }
    }
}
