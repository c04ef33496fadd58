//! `grouser check`: detects each file's kind, validates it by loading it as a run would, and summarises it.

use serde_json::{Value, json};

use super::{Failure, check_terrain, print_result};
use crate::console::say;
use crate::files::{Document, InputError, Kind, Location, kind_of};
use crate::input::Profile;
use crate::shapes::{MESH_EXTENSIONS, load_mesh};
use crate::sim::{Scenario, Script, Simulation};
use crate::terrain::{Raster, Terrain, is_circuit_file};
use crate::vehicle::VehicleSpec;
use crate::vehicle::tyre::{Coefficients, SlipMode};

/// Checks every file, continuing after a bad one, so that one call reports the first error in each.
pub fn check(files: &[String], probe: Option<&str>, json: bool) -> Result<(), Failure> {
    let points = probe.map(|file| check_terrain::read_points(&Location::disk(file))).transpose()?;
    let (mut results, mut lines, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    for file in files {
        let mut result = match points
            .as_ref()
            .map_or_else(|| check_file(file), |points| check_terrain::probe(file, points))
        {
            Ok((result, text)) => {
                lines.push(if points.is_some() { text } else { format!("{file}: ok, {text}") });
                result
            }
            Err(error) => {
                errors.push(error.to_string());
                json!({ "error": error.to_string() })
            }
        };
        result["file"] = file.as_str().into();
        results.push(result);
    }
    if json || !lines.is_empty() {
        let result = if files.len() == 1 { results.remove(0) } else { json!({ "files": results }) };
        print_result(json, &result, lines.join("\n"))?;
    }
    if errors.is_empty() { Ok(()) } else { Err(InputError::new(errors.join("\nerror: ")).into()) }
}

/// Checks one file or built-in, and returns its summary as JSON and as text.
fn check_file(name: &str) -> Result<(Value, String), InputError> {
    let built_in = Kind::ALL.into_iter().find(|kind| kind.names().contains(&name));
    let location = built_in.map_or(Ok(Location::disk(name)), |kind| Location::find(kind, name, None))?;
    let kind = match location.extension().as_str() {
        "toml" => kind_of(&Document::open(&location, Vec::new())?)?,
        "csv" | "tsv" | "txt" if is_circuit_file(&location) => return check_terrain::check_route(&location),
        "csv" | "tsv" | "txt" => Kind::Inputs,
        "mcap" => {
            let replay = crate::app::open_replay(std::path::Path::new(name))?;
            let result = json!({ "kind": "replay", "sim_time": replay.duration(), "cut_short": replay.is_cut_short() });
            return Ok((result, format!("replay: {:.3} s long", replay.duration())));
        }
        "crg" | "xodr" | "gpx" | "geojson" | "json" => return check_terrain::check_route(&location),
        "dbc" => {
            let count = crate::can::Database::load(&location)?.messages().count();
            return Ok((json!({ "kind": "dbc", "messages": count }), format!("DBC file: {count} messages")));
        }
        "tir" => return check_tyre(&location),
        other if MESH_EXTENSIONS.contains(&other) => return check_mesh(&location),
        other if Raster::EXTENSIONS.contains(&other) => return check_height_map(&location),
        _ if !std::path::Path::new(name).exists() => {
            return Err(InputError::new(format!("cannot read {name}: no such file")));
        }
        _ => {
            return Err(InputError::at(
                "cannot tell what this is: expected a .toml, .csv, .mcap, .dbc or .tir file, a road, a circuit, a mesh or a height map",
                name,
            ));
        }
    };
    if kind == Kind::Vehicle {
        return check_vehicle(&location);
    }
    if kind == Kind::Terrain {
        return Ok(check_terrain::summary("terrain", &Terrain::open(&location, Vec::new())?));
    }
    let description = describe(kind, name)?;
    if kind == Kind::Scenario {
        let scenario = Scenario::open(name)?;
        Simulation::check(&scenario)?;
        crate::lab::figure_expectation::figure_expectations(&scenario)?;
    }
    let text =
        if description.is_empty() { kind.noun().into() } else { format!("{}: {description}", kind.noun()) };
    Ok((json!({ "kind": kind.noun(), "description": description }), text))
}

/// Loads the file in full, and returns a one-line description of it.
pub fn describe(kind: Kind, name: &str) -> Result<String, InputError> {
    let location = Location::find(kind, name, None)?;
    Ok(match kind {
        Kind::Vehicle => VehicleSpec::load(&location, Vec::new())?.description,
        Kind::Terrain => Terrain::open(&location, Vec::new())?.description,
        Kind::Inputs => format!("{} s long", Script::load(&location, None)?.end),
        Kind::Controls => Profile::load(name).map(|_| String::new())?,
        Kind::Scenario => Scenario::open(name)?.description,
    })
}

fn check_mesh(location: &Location) -> Result<(Value, String), InputError> {
    let mesh = load_mesh(location)?;
    let (triangles, area, size) = (mesh.indices.len(), mesh.area(), <[f64; 3]>::from(mesh.bounds().size()));
    let result = json!({ "kind": "mesh", "triangles": triangles, "area": area, "size": size });
    Ok((result, format!("mesh: {triangles} triangles, area {area:.4}, size {size:.4?}")))
}

fn check_tyre(location: &Location) -> Result<(Value, String), InputError> {
    let tyre = Coefficients::load(location)?;
    let (version, radius, load) =
        (if tyre.is_61 { "6.1" } else { "5.2" }, tyre.unloaded_radius, tyre.nominal_load());
    let result = json!({ "kind": "tyre", "version": version, "radius": radius, "nominal_load": load, "unused_keys": tyre.unused_keys });
    let slip = match tyre.slip_mode {
        SlipMode::Weighted => "",
        SlipMode::Similarity => "; it has no combined slip coefficients, so the similarity method is used",
        SlipMode::FrictionEllipse => "; its FE_METHOD combines slips by the friction ellipse",
        SlipMode::Uncombined { longitudinal, lateral } => match (longitudinal, lateral) {
            (true, true) => "; its USE_MODE leaves the two slips uncombined",
            (true, false) => "; its USE_MODE gives no side force",
            (false, true) => "; its USE_MODE gives no longitudinal force",
            (false, false) => "; its USE_MODE gives no force but the vertical one",
        },
    };
    let unused = unused_keys_line("unused keys", &tyre.unused_keys);
    Ok((
        result,
        format!(
            "tyre: Magic Formula {version}, radius {radius:.3} m, nominal load {load:.0} N{slip}{unused}"
        ),
    ))
}

/// A further line of the summary, which lists a tyre file's unused `keys`. It is empty if there are none.
fn unused_keys_line(heading: &str, keys: &[String]) -> String {
    if keys.is_empty() { String::new() } else { format!("\n{heading}: {}", keys.join(", ")) }
}

fn check_vehicle(location: &Location) -> Result<(Value, String), InputError> {
    let document = VehicleSpec::open(location, Vec::new())?;
    let spec = VehicleSpec::read(&document)?;
    let figures = spec.figures();
    let warnings: Vec<String> = spec
        .warnings(&figures)
        .into_iter()
        .map(|(key, cause)| document.error(&key, cause).to_string())
        .collect();
    warnings.iter().for_each(|warning| say!("warning: {warning}"));
    let unused: Vec<Vec<String>> =
        (0..).map_while(|axle| spec.tyre(axle)).map(|tyre| tyre.unused_keys().to_vec()).collect();
    let unused_lines: String = (0..)
        .zip(&unused)
        .map(|(axle, keys)| unused_keys_line(&format!("unused keys in the tyre file of axle {axle}"), keys))
        .collect();
    let result = json!({ "kind": "vehicle", "name": spec.name, "description": spec.description, "figures": figures, "warnings": warnings, "unused_tyre_keys": unused });
    Ok((
        result,
        format!(
            "{}\n{figures}{unused_lines}",
            format!("vehicle: {}", spec.description).trim_end_matches([':', ' '])
        ),
    ))
}

fn check_height_map(location: &Location) -> Result<(Value, String), InputError> {
    let map = Raster::load(location)?;
    let ([across, down], [low, high], pitch) =
        (map.dimensions, map.range(), map.cell_size.map(<[f64; 2]>::from));
    let result = json!({ "kind": "heightmap", "pixels": map.dimensions, "range": [low, high], "white": map.white, "cell_size": pitch, "no_data": map.filled_cells, "doubt": map.scale_ambiguity });
    let scale = map.white.map_or("m".into(), |white| format!("of {white}"));
    let gaps = if map.filled_cells > 0 {
        format!("; {} cells with no data take the value of the nearest cell", map.filled_cells)
    } else {
        String::new()
    };
    let cells =
        pitch.map_or(String::new(), |[across, down]| format!(", in cells of {across:.3} by {down:.3} m"));
    let doubt = map
        .scale_ambiguity
        .map_or(String::new(), |doubt| format!("; it needs a `ground.size`, since {doubt}"));
    Ok((result, format!("height map: {across} by {down}, from {low} to {high} {scale}{cells}{gaps}{doubt}")))
}
