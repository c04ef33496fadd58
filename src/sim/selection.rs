//! The files that a user has asked for, and the changes to them.

use crate::files::{Bundle, InputError, Kind, Location, Override};
use crate::terrain::Terrain;
use crate::vehicle::VehicleSpec;

/// What the user asked for. Each name is that of a built-in, or a path, and overrides the scenario.
#[derive(Clone, Default)]
pub struct Selection {
    pub scenario: Option<String>,
    pub vehicle: Option<String>,
    pub terrain: Option<String>,
    pub inputs: Option<String>,
    pub overrides: Vec<Override>,
    /// Every file is read through this.
    pub files: Bundle,
}

impl Selection {
    /// The overrides for the `vehicle` or the `terrain` file.
    pub fn overrides_of(&self, section: &str) -> Vec<Override> {
        self.overrides.iter().filter_map(|edit| edit.within(section)).collect()
    }

    /// With what `changes` names in place of its own, read afresh, and those overrides on top.
    pub fn changed(&self, changes: &Self) -> Self {
        let Self { vehicle, terrain, overrides, .. } = changes.clone();
        let is_kept = |edit: &&Override| {
            [("vehicle", &vehicle), ("terrain", &terrain)]
                .iter()
                .all(|(section, name)| name.is_none() || edit.within(section).is_none())
        };
        Self {
            overrides: self.overrides.iter().filter(is_kept).cloned().chain(overrides).collect(),
            vehicle: vehicle.or(self.vehicle.clone()),
            terrain: terrain.or(self.terrain.clone()),
            files: self.files.updated(&changes.files),
            ..self.clone()
        }
    }

    /// Puts the vehicle and the terrain that it names in its bundle, where `changed` finds them.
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

    /// Whether it asks for anything but a scenario as it stands.
    pub fn has_changes(&self) -> bool {
        self.vehicle.is_some() || self.terrain.is_some() || !self.overrides.is_empty()
    }
}
