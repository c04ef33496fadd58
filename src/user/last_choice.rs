//! Saves and restores the garage's last choice of scenario, vehicle and terrain, in the user's settings folder.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::read_or_set_aside;
use crate::files::{self, Check, Document, Format, InputError, Kind, Location, Output, Validate};

/// What to drive. Each field is a built-in's name or a path. A vehicle or terrain of `None` means the
/// scenario's own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DriveChoice {
    pub scenario: Option<String>,
    pub vehicle: Option<String>,
    pub terrain: Option<String>,
}

impl DriveChoice {
    /// This choice with another file of one `kind`. A new scenario brings its own vehicle and terrain.
    pub fn with(&self, kind: Kind, name: &str) -> Self {
        let name = Some(name.into());
        match kind {
            Kind::Vehicle => Self { vehicle: name, ..self.clone() },
            Kind::Terrain => Self { terrain: name, ..self.clone() },
            _ => Self { scenario: name, ..Self::default() },
        }
    }

    pub fn has_same_vehicle(&self, other: &Self) -> bool {
        self.vehicle == other.vehicle && (self.vehicle.is_some() || self.scenario == other.scenario)
    }
}

/// The contents of `last.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ChoiceSpec {
    #[serde(default, rename = "format")]
    _format: Format,
    scenario: Option<String>,
    vehicle: Option<String>,
    terrain: Option<String>,
}

impl Validate for ChoiceSpec {
    fn validate(&self, _: &mut Check) {}
}

fn path() -> Option<PathBuf> {
    Some(files::settings_folder()?.join("last.toml"))
}

/// Reads the saved choice, or returns `None` if there is none. A file that cannot be read is set aside, with a
/// message to `warn`.
pub fn read(warn: &mut dyn FnMut(String)) -> Result<Option<DriveChoice>, InputError> {
    let Some(path) = path() else { return Ok(None) };
    let parse = |path: &Path| Document::open(&Location::disk(path), Vec::new())?.parse();
    let spec = read_or_set_aside(&path, parse, warn)?;
    Ok(spec.map(|ChoiceSpec { scenario, vehicle, terrain, .. }| DriveChoice { scenario, vehicle, terrain }))
}

/// Saves the choice. Paths are made absolute, so that they work from any working folder.
pub fn write(
    DriveChoice { scenario, vehicle, terrain }: DriveChoice,
    warn: &mut dyn FnMut(String),
) -> Result<(), InputError> {
    let Some(path) = path() else { return Ok(()) };
    read(warn)?;
    let mut text = "format = 1\n".to_owned();
    for (kind, name) in [(Kind::Scenario, scenario), (Kind::Vehicle, vehicle), (Kind::Terrain, terrain)] {
        let Some(name) = name else { continue };
        let absolute_path =
            Location::find(kind, &name, None)?.disk_path().and_then(|path| std::path::absolute(path).ok());
        text += &format!(
            "{} = {}\n",
            kind.noun(),
            toml_edit::Value::from(absolute_path.map_or(name, |path| path.display().to_string()))
        );
    }
    Output::to_update(&path)?.write(text)
}
