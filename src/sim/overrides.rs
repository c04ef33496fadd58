//! Lets a program override keys of the scenario, vehicle and terrain files, in the syntax of `--set`.

use super::{Scenario, Selection};
use crate::files::{InputError, InputErrorKind, Override};
use crate::terrain::Terrain;
use crate::vehicle::VehicleSpec;

pub fn parse_overrides(overrides: &[impl AsRef<str>]) -> Result<Vec<Override>, InputError> {
    let parse_one = |text: &str| {
        text.parse().map_err(|cause: String| {
            InputError::at(cause, format!("--set {text}")).of_kind(InputErrorKind::Syntax)
        })
    };
    overrides.iter().map(|text| parse_one(text.as_ref())).collect()
}

impl Scenario {
    /// Loads a built-in scenario or a scenario file, and overrides keys as `--set` does. Each override is a
    /// `key=value` string, such as `"vehicle=sports"`, `"vehicle.chassis.mass=1800 kg"` or
    /// `"solver.iterations=8"`.
    pub fn open_with(scenario: &str, overrides: &[impl AsRef<str>]) -> Result<Self, InputError> {
        Self::load(&Selection { overrides: parse_overrides(overrides)?, ..Selection::default() }, scenario)
    }

    /// Overrides keys of the main vehicle's file or the terrain's file, on top of any earlier overrides. Each
    /// is a `key=value` string, such as `"vehicle.axle.*.brake_torque=900"`. The overrides are validated
    /// together, and on an error the scenario is left unchanged.
    ///
    /// To change the scenario's own settings, edit [`scene`](Self::scene) or use
    /// [`open_with`](Self::open_with).
    pub fn set(&mut self, overrides: &[impl AsRef<str>]) -> Result<(), InputError> {
        let added = parse_overrides(overrides)?;
        let first_in = |section: &str| added.iter().find(|edit| edit.for_section(section).is_some());
        let error = |cause: &str, edit: &Override| InputError::at(cause, format!("--set {}", edit.text));
        if let Some(edit) =
            added.iter().find(|edit| edit.for_section("vehicle").or(edit.for_section("terrain")).is_none())
        {
            return Err(error(
                "only keys that start with `vehicle.` or `terrain.` can be set here; give others to `Scenario::open_with`",
                edit,
            ));
        }
        let mut changed = self.clone();
        changed.selection.overrides.extend_from_slice(&added);
        if let Some(edit) = first_in("vehicle") {
            let file = self
                .vehicle_file
                .as_ref()
                .ok_or_else(|| error("the scenario has no vehicle to change", edit))?;
            changed.vehicle = Some(VehicleSpec::load(file, changed.selection.overrides_of("vehicle"))?);
        }
        if let Some((_, file)) = first_in("terrain").zip(self.terrain_file.as_ref()) {
            changed.terrain = Terrain::open(file, changed.selection.overrides_of("terrain"))?;
        }
        *self = changed;
        Ok(())
    }
}
