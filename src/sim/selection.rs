//! [`Selection`]: the files and overrides that the user chose, from which a scenario is loaded.

use crate::files::{Bundle, InputError, Kind, Location, Override};
use crate::terrain::Terrain;
use crate::vehicle::VehicleSpec;

/// The user's choice of files and overrides. Each name is that of a built-in or a path; `vehicle`, `terrain`
/// and `inputs` take precedence over the scenario file's keys.
#[derive(Clone, Default)]
pub struct Selection {
    pub scenario: Option<String>,
    pub vehicle: Option<String>,
    pub terrain: Option<String>,
    pub inputs: Option<String>,
    pub overrides: Vec<Override>,
    /// The bundle through which every file is read, and which keeps their contents.
    pub files: Bundle,
}

impl Selection {
    /// The overrides that apply to one file. `section` is `vehicle` or `terrain`.
    pub fn overrides_of(&self, section: &str) -> Vec<Override> {
        self.overrides.iter().filter_map(|edit| edit.for_section(section)).collect()
    }

    /// A copy with `changes` applied. A vehicle or terrain named in `changes` replaces the current one and
    /// discards its overrides. The overrides of `changes` go on top, and its files replace those read before.
    pub fn with_changes(&self, changes: &Self) -> Self {
        let Self { vehicle, terrain, overrides, .. } = changes.clone();
        let is_kept = |edit: &&Override| {
            [("vehicle", &vehicle), ("terrain", &terrain)]
                .iter()
                .all(|(section, name)| name.is_none() || edit.for_section(section).is_none())
        };
        Self {
            overrides: self.overrides.iter().filter(is_kept).cloned().chain(overrides).collect(),
            vehicle: vehicle.or(self.vehicle.clone()),
            terrain: terrain.or(self.terrain.clone()),
            files: self.files.updated(&changes.files),
            ..self.clone()
        }
    }

    /// Reads the named vehicle and terrain into `files`, so that `with_changes` can take their current
    /// contents from there.
    pub fn read_changed_files(&self) -> Result<(), InputError> {
        let find = |kind, name| Location::find(kind, name, Some(&Location::working_folder(&self.files)));
        if let Some(name) = &self.vehicle {
            VehicleSpec::load(&find(Kind::Vehicle, name)?, self.overrides_of("vehicle"))?;
        }
        if let Some(name) = &self.terrain {
            Terrain::open(&find(Kind::Terrain, name)?, self.overrides_of("terrain"))?;
        }
        Ok(())
    }

    /// Whether the selection replaces the scenario's vehicle or terrain, or overrides any key.
    pub fn has_changes(&self) -> bool {
        self.vehicle.is_some() || self.terrain.is_some() || !self.overrides.is_empty()
    }
}
