//! The scenario file, and the loading of all that it names.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::loose_body::BodySpec;
use crate::files::{Check, Document, FileError, Format, Kind, Location, Override, Range, Source, Validate};
use crate::terrain::Terrain;
use crate::vehicle::VehicleSpec;

/// In seconds.
pub const LONGEST_DURATION: f64 = 1e7;
const DEFAULT_TERRAIN: &str = "flat";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScenarioSpec {
    #[serde(default, rename = "format")]
    _format: Format,
    #[serde(default)]
    description: String,
    terrain: Option<String>,
    vehicle: Option<String>,
    inputs: Option<String>,
    /// In seconds.
    duration: Option<f64>,
    #[serde(default)]
    solver: SolverSpec,
    #[serde(default)]
    body: Vec<BodySpec>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
struct SolverSpec {
    /// Passes over the constraints in each step.
    iterations: u32,
}

impl Default for SolverSpec {
    fn default() -> Self {
        Self { iterations: 4 }
    }
}

impl Validate for ScenarioSpec {
    fn validate(&self, check: &mut Check) {
        check.if_given("duration", self.duration, Range(0.0, LONGEST_DURATION));
        check.within("solver.iterations", self.solver.iterations.into(), Range(1.0, 1000.0));
        check.tables("body", &self.body);
        let mut names = BTreeSet::new();
        for (index, name) in
            self.body.iter().enumerate().filter_map(|(index, body)| Some((index, body.name.as_ref()?)))
        {
            check.require(
                &format!("body.{index}.name"),
                names.insert(name),
                format!("two bodies are named `{name}`"),
            );
        }
    }
}

/// What the user asked for. Each name is that of a built-in, or a path, and overrides the scenario.
#[derive(Clone, Default)]
pub struct Selection {
    pub scenario: Option<String>,
    pub vehicle: Option<String>,
    pub terrain: Option<String>,
    pub inputs: Option<String>,
    pub overrides: Vec<Override>,
}

pub struct Scenario {
    pub description: String,
    pub terrain: Terrain,
    pub vehicle: Option<VehicleSpec>,
    /// The text of the input script.
    pub inputs: Option<Source>,
    pub duration: Option<f64>,
    pub(super) iterations: u32,
    pub(super) bodies: Vec<BodySpec>,
    /// The scenario, terrain, vehicle and script files that were read.
    pub files: Vec<Location>,
}

impl Scenario {
    pub const SCRIPT_LIMIT_MIB: u64 = 256;

    /// With no scenario selected, `fallback` is the built-in one to use.
    pub fn load(selection: &Selection, fallback: &str) -> Result<Self, FileError> {
        let for_file =
            |section| selection.overrides.iter().filter_map(|edit| edit.within(section)).collect::<Vec<_>>();
        let is_for_scenario = |edit: &&Override| edit.within("vehicle").or(edit.within("terrain")).is_none();
        let location =
            Location::find(Kind::Scenario, selection.scenario.as_deref().unwrap_or(fallback), None)?;
        let document =
            Document::open(&location, selection.overrides.iter().filter(is_for_scenario).cloned().collect())?;
        let spec: ScenarioSpec = document.parse()?;

        let mut named = Named { scenario: &document, files: vec![location] };
        let terrain_name = spec.terrain.or(Some(DEFAULT_TERRAIN.into()));
        let terrain =
            named.open("terrain", Kind::Terrain, &selection.terrain, &terrain_name, |location| {
                Terrain::load(&Document::open(location, for_file("terrain"))?)
            })?;
        let vehicle =
            named.open("vehicle", Kind::Vehicle, &selection.vehicle, &spec.vehicle, |location| {
                Document::open(location, for_file("vehicle"))?.parse::<VehicleSpec>()
            })?;
        let inputs = named.open("inputs", Kind::Inputs, &selection.inputs, &spec.inputs, |location| {
            location.read(Self::SCRIPT_LIMIT_MIB)
        })?;
        if vehicle.is_none() && (inputs.is_some() || !for_file("vehicle").is_empty()) {
            return Err(document.error(
                "inputs",
                "the scenario has no vehicle to drive or to change; name one, or add --vehicle",
            ));
        }
        Ok(Self {
            description: spec.description,
            terrain: terrain.expect("there is a default terrain"),
            vehicle,
            inputs,
            duration: spec.duration,
            iterations: spec.solver.iterations,
            bodies: spec.body,
            files: named.files,
        })
    }
}

/// Opens the files that a flag or the scenario names.
struct Named<'a> {
    scenario: &'a Document,
    files: Vec<Location>,
}

impl Named<'_> {
    fn open<T>(
        &mut self,
        key: &str,
        kind: Kind,
        by_flag: &Option<String>,
        by_scenario: &Option<String>,
        read: impl FnOnce(&Location) -> Result<T, FileError>,
    ) -> Result<Option<T>, FileError> {
        let read = |location: &Location| {
            self.files.push(location.clone());
            read(location)
        };
        match (by_flag, by_scenario) {
            (Some(name), _) => read(&Location::find(kind, name, None)?).map(Some),
            (None, Some(name)) => self.scenario.follow(key, Some(kind), name, read).map(Some),
            (None, None) => Ok(None),
        }
    }
}
