//! What the menu last chose, kept among the user's settings.

use std::path::PathBuf;

use serde::Deserialize;

use crate::files::{self, Check, Document, Format, InputError, Kind, Location, Output, Validate};
use crate::view::Choice;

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

pub fn read() -> Result<Option<Choice>, InputError> {
    let Some(path) = path().filter(|path| path.exists()) else { return Ok(None) };
    let ChoiceSpec { scenario, vehicle, terrain, .. } =
        Document::open(&Location::disk(path), Vec::new())?.parse()?;
    Ok(Some(Choice { scenario, vehicle, terrain }))
}

/// Paths are kept whole, so that they hold from any folder.
pub fn write(Choice { scenario, vehicle, terrain }: Choice) -> Result<(), InputError> {
    let Some(path) = path() else { return Ok(()) };
    let mut text = "format = 1\n".to_owned();
    for (kind, name) in [(Kind::Scenario, scenario), (Kind::Vehicle, vehicle), (Kind::Terrain, terrain)] {
        let Some(name) = name else { continue };
        let whole =
            Location::find(kind, &name, None)?.disk_path().and_then(|path| std::path::absolute(path).ok());
        text += &format!(
            "{} = {}\n",
            kind.noun(),
            toml_edit::Value::from(whole.map_or(name, |path| path.display().to_string()))
        );
    }
    Output::to_update(&path)?.write(text)
}
