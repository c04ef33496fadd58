//! The `[ground.track]` table, and how it turns the points of a circuit's file into a centre line.

mod csv;
mod gps;
mod surface;
mod trace;

use schemars::JsonSchema;
use serde::Deserialize;

pub use self::csv::is_circuit_file;
pub use self::gps::GPS_EXTENSIONS;
use self::trace::{SIZE_LIMIT_MIB, Trace};
use crate::files::{Check, InputError, Location, Range, Validate};
use crate::terrain::circuit::{CentreLine, Circuit, LinePoint, MAX_POINTS, MIN_SPACING, SPACING};
use crate::terrain::land::Land;
use crate::terrain::raster::tangent_plane;
use crate::terrain::roads::Network;

/// The greatest length of a circuit that is smoothed or has a surface of its own, m.
const MAX_SURFACE_LENGTH: f64 = 200e3;
/// The distance between the points of such a circuit, m.
const FINE_SPACING: f64 = 2.0;
/// Fixes closer together than this are a receiver's noise at a standstill, m.
const MIN_FIX_SPACING: f64 = 2.0;
/// A trace that passes this near its start, in the same direction, has finished a lap, m.
const LAP_TOLERANCE: f64 = 15.0;
/// The cosine of the angle within which two directions count as the same.
const LAP_COSINE: f64 = 0.75;
/// How many points of a trace are tried as the start of a lap, over its whole length.
const LAP_STARTS: usize = 64;
/// The default smoothing of a line of longitudes and latitudes, m.
const GPS_SMOOTHING: f64 = 20.0;
/// The default smoothing of heights that come from a receiver or from the land, m.
const HEIGHT_SMOOTHING: f64 = 120.0;

/// Where a circuit's heights come from.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Heights {
    File,
    Land,
    Level,
}

/// How a circuit is built from its centre line.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table such as { width = 12.0 }")]
pub struct TrackSpec {
    /// Width of the track, if its file gives none.
    #[schemars(extend("x-unit" = "m", "x-default" = "10"))]
    width: Option<f64>,
    /// Whether the last point joins the first. An open track is a stage, which is timed from end to end.
    #[schemars(extend("x-default" = "true for x and y; for longitude and latitude, whether the line returns to its start"))]
    closed: Option<bool>,
    /// Where the heights come from: the circuit's `file`, the `land` under it, or nowhere, for a `level` track.
    #[schemars(extend("x-default" = "the file; but the land if the file has none, or is a GPS line"))]
    heights: Option<Heights>,
    /// Length over which the line's x and y are smoothed.
    #[schemars(extend("x-unit" = "m", "x-default" = "20 for longitude and latitude, else 0"))]
    smoothing: Option<f64>,
    /// Length over which the heights are smoothed.
    #[schemars(extend("x-unit" = "m", "x-default" = "120 for heights from a GPS line or the land, else 0"))]
    height_smoothing: Option<f64>,
    /// Height of the kerbs, which lie outside both edges in the bends.
    #[schemars(extend("x-unit" = "m"))]
    kerb_height: f64,
    /// Distance from each edge to a barrier. It is less where there is no room.
    #[schemars(extend("x-unit" = "m", "x-default" = "no barriers"))]
    barriers: Option<f64>,
}

impl Validate for TrackSpec {
    fn validate(&self, check: &mut Check) {
        check.within_if_given("width", self.width, Range(0.1, 200.0));
        check.within_if_given("smoothing", self.smoothing, Range(0.0, 1000.0));
        check.within_if_given("height_smoothing", self.height_smoothing, Range(0.0, 5000.0));
        check.within("kerb_height", self.kerb_height, Range(0.0, 0.2));
        check.within_if_given("barriers", self.barriers, Range(2.0, 40.0));
    }
}

/// The index of the point after which a trace first passes its start again, in the same direction.
fn end_of_lap(points: &[LinePoint]) -> Option<usize> {
    let start = points[0].position;
    let clear = points.iter().position(|point| (point.position - start).norm() > 3.0 * LAP_TOLERANCE)?;
    let away = points.iter().map(|point| point.position - start).find(|away| away.norm() > LAP_TOLERANCE)?;
    let passes_start = |[from, to]: &[LinePoint; 2]| {
        let (step, to_start) = (to.position - from.position, start - from.position);
        away.dot(&step) > LAP_COSINE * away.norm() * step.norm()
            && (0.0..=step.norm_squared()).contains(&to_start.dot(&step))
            && step.perp(&to_start).abs() < LAP_TOLERANCE * step.norm()
    };
    points[clear..].array_windows().position(passes_start).map(|last| clear + last)
}

/// Cuts a trace down to its first lap, and returns whether it is closed.
fn keep_first_lap(points: &mut Vec<LinePoint>, notes: &mut Vec<String>) -> bool {
    let count = points.len();
    // A recording may start in the pits, so later starts are tried too.
    let mut starts = (0..count / 2).step_by(count / LAP_STARTS + 1);
    if let Some((first, last)) = starts.find_map(|first| Some((first, first + end_of_lap(&points[first..])?)))
    {
        *points = points[first..=last].to_vec();
        notes.extend(
            (count > points.len() + 3)
                .then(|| format!("{} points outside the first lap", count - points.len())),
        );
        return true;
    }
    let length: f64 = points.array_windows().map(|[from, to]| (to.position - from.position).norm()).sum();
    (points[count - 1].position - points[0].position).norm()
        < (0.02 * length).max(2.0 * LAP_TOLERANCE).min(0.2 * length)
}

impl TrackSpec {
    /// Reads a circuit's file. The network has no ribbons if the circuit is only paint on a level plane.
    pub fn load(&self, location: &Location, land: Option<&Land>) -> Result<Network, InputError> {
        let source = location.read(SIZE_LIMIT_MIB)?;
        let read = if GPS_EXTENSIONS.contains(&&*location.extension()) { gps::read } else { csv::read };
        let Trace { mut points, has_heights, is_geographic, mut notes } =
            read(&source, self.width.unwrap_or(10.0))?;
        let mut is_closed = self.closed.unwrap_or(true);
        if is_geographic && !points.is_empty() {
            place(&mut points, land).map_err(|cause| source.error(cause))?;
            is_closed = is_closed && (keep_first_lap(&mut points, &mut notes) || self.closed.is_some());
        }
        let line =
            CentreLine::through(points, is_closed, if is_geographic { MIN_FIX_SPACING } else { MIN_SPACING });
        let line = line.filter(|line| line.length() >= 5.0).ok_or_else(|| {
            let units = if is_geographic { "" } else { "; x and y are in metres" };
            source.error(format!(
                "a circuit needs at least three different points and a length of at least 5 m{units}"
            ))
        })?;
        let heights = match (self.heights, land) {
            (Some(Heights::File), _) if !has_heights => {
                return Err(source.error("`track.heights` is \"file\", but this file has none"));
            }
            (Some(Heights::Land), None) => {
                return Err(InputError::new("`track.heights = \"land\"` needs a `heightmap` or `hills`"));
            }
            (Some(heights), _) => heights,
            (None, Some(_)) if is_geographic || !has_heights => Heights::Land,
            (None, _) if has_heights => Heights::File,
            (None, _) => Heights::Level,
        };
        let is_raised =
            |point: &LinePoint| point.bank != 0.0 || (heights == Heights::File && point.height != 0.0);
        let has_surface = land.is_some()
            || self.kerb_height > 0.0
            || self.barriers.is_some()
            || line.points.iter().any(is_raised);
        let smoothing = self.smoothing.unwrap_or(if is_geographic { GPS_SMOOTHING } else { 0.0 });
        let is_refined = has_surface || is_geographic || smoothing > 0.0;
        let limit = if is_refined { MAX_SURFACE_LENGTH } else { MAX_POINTS as f64 * SPACING[0] };
        if line.length() > limit {
            return Err(source.error(format!("this circuit is longer than the limit of {} km", limit / 1e3)));
        }
        let mut line = if is_refined { line.resampled(FINE_SPACING) } else { line.subdivided() };
        (0..2).for_each(|axis| line.smooth(smoothing, |point| &mut point.position[axis]));
        for point in &mut line.points {
            point.height = match (heights, land) {
                (Heights::Land, Some(land)) => land.field.height_near(&point.position),
                (Heights::File, _) => point.height,
                _ => 0.0,
            };
        }
        let is_rough = is_geographic || heights == Heights::Land;
        let height_smoothing = self.height_smoothing.unwrap_or(if is_rough { HEIGHT_SMOOTHING } else { 0.0 });
        line.smooth(height_smoothing, |point| &mut point.height);
        if is_rough {
            line.level_hairpins();
        }
        let circuit = Circuit::new(&line);
        let network = if has_surface {
            surface::build(&line, &circuit, self.kerb_height, self.barriers)
        } else {
            Network::default()
        };
        Ok(Network { route: Some(circuit), ignored: notes, ..network })
    }
}

/// Converts longitudes, latitudes and elevations to the world's coordinates: those of the land if it has a
/// georeference, or else with the first point at the origin and north along +y.
fn place(points: &mut [LinePoint], land: Option<&Land>) -> Result<(), String> {
    let first = points[0];
    for point in points {
        (point.position, point.height) = match land.and_then(|land| land.frame.as_ref()) {
            Some(frame) if frame.is_on_earth() => {
                let position = frame.world_of_degrees(&point.position).filter(|it| frame.contains(it));
                let cause = || {
                    format!(
                        "this line runs off the height map at longitude {:.4}, latitude {:.4}",
                        point.position.x, point.position.y
                    )
                };
                (position.ok_or_else(cause)?, frame.world_height(point.height))
            }
            _ => (tangent_plane(&first.position, &point.position), point.height - first.height),
        };
    }
    Ok(())
}
