//! Reads a line of longitudes and latitudes from a GPX 1.0 or 1.1 file, or from a GeoJSON file (RFC 7946).

use serde_json::Value;

use super::trace::Trace;
use crate::files::{Element, InputError, Range, Source};
use crate::math::Vec2;
use crate::terrain::circuit::LinePoint;

pub const GPS_EXTENSIONS: [&str; 3] = ["gpx", "geojson", "json"];
const LONGITUDE: Range = Range(-180.0, 180.0);
const LATITUDE: Range = Range(-90.0, 90.0);
const ELEVATION: Range = Range(-1e5, 1e5);

/// A longitude and a latitude in degrees, and an elevation in metres.
type Fix = (Vec2, Option<f64>);

/// Reads the file's longest line. `width` is the track's, m.
pub fn read(source: &Source, width: f64) -> Result<Trace, InputError> {
    let lines =
        if source.location.extension() == "gpx" { gpx_lines(source)? } else { geojson_lines(source)? };
    let length = |line: &Vec<Fix>| {
        let step = |[from, to]: &[Fix; 2]| {
            (to.0 - from.0).component_mul(&Vec2::new(libm::cos(from.0.y.to_radians()), 1.0)).norm()
        };
        line.array_windows().map(step).sum::<f64>()
    };
    let mut notes =
        Vec::from_iter((lines.len() > 1).then(|| format!("all but the longest of {} lines", lines.len())));
    let longest = lines.iter().map(|line| (length(line), line)).max_by(|a, b| a.0.total_cmp(&b.0));
    let (_, line) = longest.ok_or_else(|| source.error("this file has no track, route, line or polygon"))?;
    let has_heights = line.iter().all(|fix| fix.1.is_some());
    if !has_heights && line.iter().any(|fix| fix.1.is_some()) {
        notes.push("the elevations, which some points lack".into());
    }
    let point = |&(position, height): &Fix| LinePoint {
        height: height.filter(|_| has_heights).unwrap_or(0.0),
        ..LinePoint::new(position, width)
    };
    Ok(Trace { points: line.iter().map(point).collect(), has_heights, is_geographic: true, notes })
}

/// Each track, with its segments joined, and each route.
fn gpx_lines(source: &Source) -> Result<Vec<Vec<Fix>>, InputError> {
    let root = Element::parse(source, "gpx")?;
    let fix = |point: &Element| {
        let elevation = point.all("ele").find(|element| !element.text.is_empty());
        let position = Vec2::new(point.number("lon", LONGITUDE)?, point.number("lat", LATITUDE)?);
        Ok((position, elevation.map(|element| element.content(ELEVATION)).transpose()?))
    };
    let tracks = root.all("trk").map(|track| track.all_in("trkseg", "trkpt").map(fix).collect());
    tracks.chain(root.all("rte").map(|route| route.all("rtept").map(fix).collect())).collect()
}

fn geojson_lines(source: &Source) -> Result<Vec<Vec<Fix>>, InputError> {
    let root: Value = serde_json::from_str(&source.text)
        .map_err(|error| source.error_on_line(error.line(), format!("this is not valid JSON: {error}")))?;
    let mut lines = Vec::new();
    collect_lines(&root, "", &mut lines).map_err(|cause| source.error(cause))?;
    Ok(lines)
}

/// Adds the lines in a GeoJSON object, whose JSON pointer is `path`.
fn collect_lines(object: &Value, path: &str, lines: &mut Vec<Vec<Fix>>) -> Result<(), String> {
    let list = |key: &str| object[key].as_array().ok_or_else(|| format!("`{path}/{key}` must be a list"));
    let mut members = |key: &str| {
        let mut members = list(key)?.iter().enumerate();
        members.try_for_each(|(index, member)| collect_lines(member, &format!("{path}/{key}/{index}"), lines))
    };
    let coordinates = &object["coordinates"];
    match object["type"].as_str() {
        Some("FeatureCollection") => members("features")?,
        Some("GeometryCollection") => members("geometries")?,
        Some("Feature") if object["geometry"].is_null() => {}
        Some("Feature") => collect_lines(&object["geometry"], &format!("{path}/geometry"), lines)?,
        Some("Point" | "MultiPoint") => {}
        Some("LineString") => add_line(coordinates, &format!("{path}/coordinates"), lines)?,
        // The first ring of a polygon is its outline.
        Some("Polygon") => add_line(&coordinates[0], &format!("{path}/coordinates/0"), lines)?,
        Some(kind @ ("MultiLineString" | "MultiPolygon")) => {
            for (index, part) in list("coordinates")?.iter().enumerate() {
                let (part, ring) = if kind == "MultiPolygon" { (&part[0], "/0") } else { (part, "") };
                add_line(part, &format!("{path}/coordinates/{index}{ring}"), lines)?;
            }
        }
        _ => return Err(format!("`{path}/type` is not a type of GeoJSON object")),
    }
    Ok(())
}

/// Adds a line, or lengthens the last one if it ends where this one starts.
fn add_line(positions: &Value, path: &str, lines: &mut Vec<Vec<Fix>>) -> Result<(), String> {
    let fix = |(index, position): (usize, &Value)| {
        let number =
            |axis: usize, Range(min, max)| position[axis].as_f64().filter(|it| (min..=max).contains(it));
        match (number(0, LONGITUDE), number(1, LATITUDE), number(2, ELEVATION)) {
            (Some(x), Some(y), z) if z.is_some() || position[2].is_null() => Ok((Vec2::new(x, y), z)),
            _ => Err(format!(
                "`{path}/{index}` must be [longitude, latitude] in degrees, with an optional elevation"
            )),
        }
    };
    let positions = positions.as_array().ok_or_else(|| format!("`{path}` must be a list of positions"))?;
    let line: Vec<Fix> = positions.iter().enumerate().map(fix).collect::<Result<_, _>>()?;
    match lines.last_mut() {
        Some(last) if last.last() == line.first() && last.last() != last.first() => last.extend(line),
        _ => lines.push(line),
    }
    Ok(())
}
