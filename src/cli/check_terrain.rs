//! `grouser check` on a terrain, a road or a circuit, and its `--probe` of the ground's heights.

use serde_json::{Value, json};

use crate::files::{InputError, Kind, Location, Table, split_heading, units};
use crate::math::Vec2;
use crate::terrain::Terrain;

const SIZE_LIMIT_MIB: u64 = 64;

/// The summary of a loaded terrain, as JSON and as text. `kind` says what its file is.
pub fn summary(kind: &str, terrain: &Terrain) -> (Value, String) {
    let mut result =
        json!({ "kind": kind, "description": terrain.description, "ignored": terrain.ignored() });
    let mut parts = Vec::from_iter((!terrain.description.is_empty()).then(|| terrain.description.clone()));
    if let Some(route) = terrain.circuit() {
        (result["length"], result["closed"]) = (route.length().into(), route.is_closed.into());
        let shape = if route.is_closed { "round" } else { "from end to end" };
        parts.push(format!(
            "{}{:.1} m {shape}",
            if kind == "circuit" { "" } else { "its route is " },
            route.length()
        ));
    }
    let text = if parts.is_empty() { kind.into() } else { format!("{kind}: {}", parts.join("; ")) };
    (
        result,
        if terrain.ignored().is_empty() {
            text
        } else {
            format!("{text}\nnot used: {}", terrain.ignored().join(", "))
        },
    )
}

/// Checks a file of roads, or a circuit's centre line.
pub fn check_route(location: &Location) -> Result<(Value, String), InputError> {
    let key = Terrain::ground_key(&location.extension()).unwrap_or("circuit");
    Ok(summary(if key == "circuit" { key } else { "road" }, &Terrain::with_ground(key, location)?))
}

/// Reads the `x` and `y` columns of a CSV file. One with no header has them first.
pub fn read_points(location: &Location) -> Result<Vec<Vec2>, InputError> {
    const HEADER: &str =
        "points need a header with one `x` and one `y` column, or else two numbers in each row";
    let (source, is_x) =
        (location.read(SIZE_LIMIT_MIB)?, |cell: &str| split_heading(cell.trim_start_matches('#')).0 == "x");
    let table = Table::find(&source, is_x).or_else(|| Table::without_header(&source, &["x", "y"]));
    let table = table.ok_or_else(|| source.error_on_line(1, HEADER))?;
    let column = |axis: &str| {
        let headings = table.header.iter().map(|cell| split_heading(cell.trim_start_matches('#')));
        match &headings.enumerate().filter(|(_, (name, _))| name == axis).collect::<Vec<_>>()[..] {
            [(index, (_, "" | "deg"))] => Ok((*index, 1.0)),
            [(index, (_, unit))] => {
                units::factor(unit, "m").map(|factor| (*index, factor)).map_err(|cause| table.error(cause))
            }
            _ => Err(table.error(HEADER)),
        }
    };
    let (x, y, mut points) = (column("x")?, column("y")?, Vec::new());
    table.read_rows(x.0.max(y.0) + 1, |row| {
        let read = |(index, factor), name| row.quantity(index, name, factor, [-1e8, 1e8], false);
        points.push(Vec2::new(read(x, "x")?, read(y, "y")?));
        Ok(())
    })?;
    Ok(points)
}

/// The height of the terrain called `name` at each of `points`, as JSON and as CSV.
pub fn probe(name: &str, points: &[Vec2]) -> Result<(Value, String), InputError> {
    let location = Location::find(Kind::Terrain, name, None)?;
    let (terrain, key) = (Terrain::open(&location, Vec::new())?, Terrain::ground_key(&location.extension()));
    let height = |point: &Vec2| {
        if key == Some("heightmap") { terrain.height_on_map(point) } else { terrain.height(point) }
    };
    let heights: Vec<_> = points.iter().map(height).collect();
    let (mut result, mut text) = (summary("terrain", &terrain).0, String::from("x,y,z"));
    for (point, height) in points.iter().zip(&heights) {
        text += &format!(
            "\n{},{},{}",
            point.x,
            point.y,
            height.map_or(String::new(), |height| format!("{height:.5}"))
        );
    }
    result["heights"] = json!(heights);
    Ok((result, text))
}
