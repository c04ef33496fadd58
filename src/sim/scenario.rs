//! The scenario file, and the loading of all that it names.

use serde::Deserialize;

use super::scene::{BodySpec, JointSpec, RopeSpec, Scene, SoftBodySpec};
use super::{ExpectSpec, LONGEST_DURATION, Script, Selection};
use crate::files::{
    ANGLE, Bundle, Check, Document, Format, InputError, Kind, Location, Override, Range, Validate,
    shaped_tables,
};
use crate::physics::collision::PairSearch;
use crate::physics::dynamics::{SleepSpec, SolverSpec};
use crate::terrain::{Place, Terrain};
use crate::vehicle::{TrailerSpec, VehicleSpec};

const DEFAULT_DURATION: f64 = 10.0;
const DEFAULT_TERRAIN: &str = "flat";
const MAX_VEHICLES: usize = 500;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ScenarioSpec {
    #[serde(default, rename = "format")]
    _format: Format,
    #[serde(default)]
    description: String,
    terrain: Option<String>,
    vehicle: Option<String>,
    inputs: Option<String>,
    trailer: Option<TrailerSpec>,
    /// In seconds.
    duration: Option<f64>,
    gravity: Option<[f64; 3]>,
    #[serde(default)]
    solver: SolverSpec,
    #[serde(default)]
    sleep: SleepSpec,
    #[serde(default)]
    broad_phase: PairSearch,
    #[serde(default)]
    other_vehicle: Vec<OtherVehicleSpec>,
    #[serde(default, deserialize_with = "shaped_tables")]
    body: Vec<BodySpec>,
    #[serde(default)]
    joint: Vec<JointSpec>,
    #[serde(default, deserialize_with = "shaped_tables")]
    soft_body: Vec<SoftBodySpec>,
    #[serde(default)]
    rope: Vec<RopeSpec>,
    #[serde(default)]
    expect: Vec<ExpectSpec>,
}

/// A vehicle that nobody drives: an `[[other_vehicle]]` table of a scenario file.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "OtherVehicleTable")]
#[non_exhaustive]
pub struct OtherVehicleSpec {
    /// For joints and ropes, the results and the telemetry.
    pub name: String,
    /// A built-in vehicle, or a path.
    pub vehicle: String,
    /// Of its centre of mass, on the highest surface there, m.
    pub position: [f64; 2],
    /// With this it stands on the surface under that height, as under a bridge, m. In a file it is a third
    /// number of `position`.
    pub height: Option<f64>,
    /// Anticlockwise from +x, rad.
    pub heading: f64,
    /// A built-in input script, or a path. With none it stays parked.
    pub inputs: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct OtherVehicleTable {
    name: String,
    vehicle: String,
    position: Place,
    #[serde(default)]
    heading: f64,
    inputs: Option<String>,
}

impl From<OtherVehicleTable> for OtherVehicleSpec {
    fn from(OtherVehicleTable { name, vehicle, position, heading, inputs }: OtherVehicleTable) -> Self {
        Self { name, vehicle, position: position.point, height: position.height, heading, inputs }
    }
}

impl OtherVehicleSpec {
    /// Parked, and facing along +x.
    pub fn new(name: &str, vehicle: &str, position: [f64; 2]) -> Self {
        Self {
            name: name.into(),
            vehicle: vehicle.into(),
            position,
            height: None,
            heading: 0.0,
            inputs: None,
        }
    }
}

impl Validate for ScenarioSpec {
    fn validate(&self, check: &mut Check) {
        check.if_given("duration", self.duration, Range(0.0, LONGEST_DURATION));
        check.tables("expect", &self.expect);
        let cause = format!("a scenario has at most {MAX_VEHICLES} other vehicles");
        check.require("other_vehicle", self.other_vehicle.len() <= MAX_VEHICLES, cause);
    }
}

#[derive(Clone)]
pub(super) struct OtherVehicle {
    pub place: OtherVehicleSpec,
    pub spec: VehicleSpec,
    pub script: Option<Script>,
}

/// All that a simulation starts from, with every file read.
#[derive(Clone)]
pub struct Scenario {
    /// Its settings, bodies, joints, soft bodies and ropes, to read or to change.
    pub scene: Scene,
    pub(crate) description: String,
    pub(crate) terrain: Terrain,
    pub(crate) vehicle: Option<VehicleSpec>,
    pub(super) trailer: Option<TrailerSpec>,
    pub(crate) script: Option<Script>,
    pub(crate) duration: Option<f64>,
    pub(super) others: Vec<OtherVehicle>,
    pub(crate) expectations: Vec<ExpectSpec>,
    /// What loads it again, unless it was made in code.
    pub(crate) selection: Selection,
    pub(crate) vehicle_file: Option<Location>,
    pub(super) terrain_file: Option<Location>,
}

impl Scenario {
    /// Nothing but a terrain: a built-in one such as `flat`, or a path.
    pub fn new(terrain: &str) -> Result<Self, InputError> {
        let file = Location::find(Kind::Terrain, terrain, None)?;
        let terrain = Terrain::open(&file, Vec::new())?;
        Ok(Self { terrain_file: Some(file), ..Self::on(terrain) })
    }

    /// A built-in scenario, or a path.
    pub fn open(scenario: &str) -> Result<Self, InputError> {
        Self::load(&Selection::default(), scenario)
    }

    /// Puts a built-in vehicle, or the one at a path, at the terrain's spawn point. It is the one that `step` drives.
    pub fn set_vehicle(&mut self, vehicle: &str) -> Result<(), InputError> {
        let file = Location::find(Kind::Vehicle, vehicle, None)?;
        (self.vehicle, self.vehicle_file) = (Some(VehicleSpec::load(&file, Vec::new())?), Some(file));
        self.selection.overrides.retain(|edit| edit.within("vehicle").is_none());
        Ok(())
    }

    /// Adds a vehicle that follows its own script.
    pub fn add_vehicle(&mut self, place: OtherVehicleSpec) -> Result<(), InputError> {
        let spec = VehicleSpec::load(&Location::find(Kind::Vehicle, &place.vehicle, None)?, Vec::new())?;
        let script = place
            .inputs
            .as_ref()
            .map(|name| Script::load(&Location::find(Kind::Inputs, name, None)?, Some(&spec)));
        self.others.push(OtherVehicle { script: script.transpose()?, spec, place });
        Ok(())
    }

    pub(crate) fn on(terrain: Terrain) -> Self {
        let (scene, description, vehicle, trailer, script, duration) = Default::default();
        let (others, expectations, selection, vehicle_file, terrain_file) = Default::default();
        Self {
            scene,
            description,
            terrain,
            vehicle,
            trailer,
            script,
            duration,
            others,
            expectations,
            selection,
            vehicle_file,
            terrain_file,
        }
    }

    /// With no scenario selected, `fallback` is the built-in one to use.
    pub(crate) fn load(selection: &Selection, fallback: &str) -> Result<Self, InputError> {
        Self::load_on(selection, fallback, None)
    }

    /// Reads all again but the terrain, with the contents of `files` in place of those that it had.
    pub(crate) fn reloaded(&self, files: &Bundle, further: &[Override]) -> Result<Self, InputError> {
        let mut selection =
            Selection { files: self.selection.files.updated(files), ..self.selection.clone() };
        selection.overrides.extend_from_slice(further);
        Self::load_on(&selection, "", Some(&self.terrain))
    }

    fn load_on(selection: &Selection, fallback: &str, terrain: Option<&Terrain>) -> Result<Self, InputError> {
        let for_file = |section| selection.overrides_of(section);
        let is_for_scenario = |edit: &&Override| edit.within("vehicle").or(edit.within("terrain")).is_none();
        let (name, flags) =
            (selection.scenario.as_deref().unwrap_or(fallback), Location::working_folder(&selection.files));
        let location = Location::find(Kind::Scenario, name, Some(&flags))?;
        let document =
            Document::open(&location, selection.overrides.iter().filter(is_for_scenario).cloned().collect())?;
        let spec: ScenarioSpec = document.parse()?;

        let named = Named { scenario: &document, flags };
        let terrain_name = spec.terrain.or(Some(DEFAULT_TERRAIN.into()));
        let mut terrain_file = None;
        let terrain =
            named.open("terrain", Kind::Terrain, &selection.terrain, &terrain_name, |location| {
                terrain_file = Some(location.clone());
                terrain.cloned().map_or_else(|| Terrain::open(location, for_file("terrain")), Ok)
            })?;
        let mut scenario = Self { terrain_file, ..Self::on(terrain.expect("there is a default terrain")) };
        scenario.vehicle =
            named.open("vehicle", Kind::Vehicle, &selection.vehicle, &spec.vehicle, |location| {
                scenario.vehicle_file = Some(location.clone());
                VehicleSpec::load(location, for_file("vehicle"))
            })?;
        scenario.script =
            named.open("inputs", Kind::Inputs, &selection.inputs, &spec.inputs, |location| {
                Script::load(location, scenario.vehicle.as_ref())
            })?;
        if scenario.vehicle.is_none() && (scenario.script.is_some() || !for_file("vehicle").is_empty()) {
            return Err(document.error(
                "inputs",
                "the scenario has no vehicle to drive or to change; name one, or add --vehicle",
            ));
        }
        for (index, place) in spec.other_vehicle.into_iter().enumerate() {
            scenario.others.push(named.other_vehicle(&format!("other_vehicle.{index}"), place)?);
        }

        let ScenarioSpec {
            solver,
            sleep,
            broad_phase,
            body: bodies,
            joint: joints,
            soft_body: soft_bodies,
            rope: ropes,
            ..
        } = spec;
        let gravity = spec.gravity.unwrap_or(scenario.scene.gravity);
        scenario.scene = Scene { gravity, solver, sleep, broad_phase, bodies, joints, soft_bodies, ropes };
        scenario.trailer = spec.trailer;
        scenario.trailer.iter_mut().try_for_each(|trailer| trailer.load(&document))?;
        scenario.scene.load(&document)?;
        document.validate(&scenario)?;
        scenario.trailer.iter_mut().try_for_each(|trailer| trailer.load_model(&document))?;
        Ok(Self {
            description: spec.description,
            duration: spec.duration,
            expectations: spec
                .expect
                .into_iter()
                .enumerate()
                .map(|(index, expect)| expect.placed(&document, index))
                .collect(),
            selection: Selection { scenario: Some(name.into()), ..selection.clone() },
            ..scenario
        })
    }

    /// A script of one row holds for ever, so it has no end to go by.
    pub(crate) fn script_end(&self) -> Option<f64> {
        self.script.as_ref().map(|script| script.end).filter(|&end| end > 0.0)
    }

    /// Of a run that nobody drives, s.
    pub(crate) fn end(&self) -> f64 {
        self.duration.or(self.script_end()).unwrap_or(DEFAULT_DURATION)
    }

    /// Below this its tracks would not hold together, Hz.
    pub(crate) fn min_rate_hz(&self) -> f64 {
        let vehicles = self.vehicle.iter().chain(self.others.iter().map(|other| &other.spec));
        vehicles.map(VehicleSpec::min_rate_hz).fold(0.0, f64::max)
    }
}

impl Validate for Scenario {
    fn validate(&self, check: &mut Check) {
        check.table("trailer", &self.trailer);
        let can_pull = self.trailer.is_none() || self.vehicle.as_ref().is_some_and(VehicleSpec::has_hitch);
        check.require("trailer", can_pull, "a trailer needs a vehicle that has a `chassis.hitch`");
        let mut names: Vec<&str> = Vec::new();
        for (index, OtherVehicle { place, .. }) in self.others.iter().enumerate() {
            let key = |key: &str| format!("other_vehicle.{index}.{key}");
            let is_new = !names.contains(&place.name.as_str())
                && !["ground", "vehicle"].contains(&place.name.as_str());
            check.require(&key("name"), is_new, format!("the name `{}` is taken", place.name));
            check.table(&key("position"), &Place { point: place.position, height: place.height });
            check.within(&key("heading"), place.heading, ANGLE);
            let has_ground = check.is_clean() && self.terrain.height(&place.position.into()).is_some();
            check.require(&key("position"), has_ground, "there is no ground under this vehicle");
            names.push(&place.name);
        }
        names.extend(self.vehicle.is_some().then_some("vehicle"));
        self.scene.validate(&names, check);
    }
}

/// Opens the files that a flag or the scenario names.
struct Named<'a> {
    scenario: &'a Document,
    flags: Location,
}

impl Named<'_> {
    fn open<T>(
        &self,
        key: &str,
        kind: Kind,
        by_flag: &Option<String>,
        by_scenario: &Option<String>,
        read: impl FnOnce(&Location) -> Result<T, InputError>,
    ) -> Result<Option<T>, InputError> {
        match (by_flag, by_scenario) {
            (Some(name), _) => read(&Location::find(kind, name, Some(&self.flags))?).map(Some),
            (None, Some(name)) => self.scenario.follow(key, Some(kind), name, read).map(Some),
            (None, None) => Ok(None),
        }
    }

    fn other_vehicle(&self, table: &str, place: OtherVehicleSpec) -> Result<OtherVehicle, InputError> {
        let read = |location: &Location| VehicleSpec::load(location, Vec::new());
        let spec =
            self.open(&format!("{table}.vehicle"), Kind::Vehicle, &None, &Some(place.vehicle.clone()), read)?;
        let spec = spec.expect("it has a name");
        let read = |location: &Location| Script::load(location, Some(&spec));
        let script = self.open(&format!("{table}.inputs"), Kind::Inputs, &None, &place.inputs, read)?;
        Ok(OtherVehicle { place, spec, script })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::mutation::assert_no_mistake_is_misread;

    #[test]
    fn no_mistake_in_a_built_in_scenario_is_misread() {
        assert_no_mistake_is_misread::<ScenarioSpec>(Kind::Scenario, None);
    }
}
