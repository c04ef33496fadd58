//! Saves and restores the menu's last choice of scenario, vehicle and terrain, in the user's settings folder.

use std::path::PathBuf;

use serde::Deserialize;

use crate::files::{self, Check, Document, Format, InputError, Kind, Location, Output, Validate};
use crate::view::DriveChoice;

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

/// Reads the saved choice, or returns `None` if there is none.
pub fn read() -> Result<Option<DriveChoice>, InputError> {
    let Some(path) = path().filter(|path| path.exists()) else { return Ok(None) };
    let ChoiceSpec { scenario, vehicle, terrain, .. } =
        Document::open(&Location::disk(path), Vec::new())?.parse()?;
    Ok(Some(DriveChoice { scenario, vehicle, terrain }))
}

/// Saves the choice. Paths are made absolute, so that they work from any working folder.
pub fn write(DriveChoice { scenario, vehicle, terrain }: DriveChoice) -> Result<(), InputError> {
    let Some(path) = path() else { return Ok(()) };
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
