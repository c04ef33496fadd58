//! The window's settings, which are kept in `settings.toml` in the user's settings folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::read_or_set_aside;
use crate::files::{self, Check, Document, FRACTION, Format, InputError, Location, Output, Range, Validate};
use crate::input::Bindings;
use crate::input::rig::RigSpec;

/// How many of the files that were opened by hand stay listed.
const MAX_RECENT_FILES: usize = 30;

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Units {
    #[default]
    Metric,
    Imperial,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Graphics {
    /// Low on a software renderer, and otherwise high.
    #[default]
    Automatic,
    Low,
    High,
}

/// The actions whose bindings differ from a control profile's.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct ChangedBindings {
    pub keyboard: Bindings,
    pub gamepad: Bindings,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(rename = "format", skip_serializing)]
    _format: Format,
    pub units: Units,
    /// From 0 to 1.
    pub volume: f64,
    /// The vertical field of view from a seat, degrees.
    pub field_of_view: f64,
    /// How far the driver's seat is moved forwards, m.
    pub seat_forward: f64,
    /// How far it is raised, m.
    pub seat_up: f64,
    pub graphics: Graphics,
    pub full_screen: bool,
    /// Whether holding the brake at rest reverses, with keys or a gamepad.
    pub brake_reverses: bool,
    /// Whether the best lap is shown as a ghost.
    pub ghost: bool,
    /// The factor on the simulated steering torque, from 0 to 1.
    pub force_strength: f64,
    /// The files that were opened by hand, newest first.
    pub recent_files: Vec<String>,
    /// The port of a rig that the window connects to.
    pub rig_port: Option<String>,
    /// That rig's settings, in place of the control profile's.
    pub rig: Option<RigSpec>,
    /// The changed bindings, by the name or path of the control profile that they change.
    pub bindings: BTreeMap<String, ChangedBindings>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            _format: Format,
            units: Units::Metric,
            volume: 0.5,
            field_of_view: 62.0,
            seat_forward: 0.0,
            seat_up: 0.0,
            graphics: Graphics::Automatic,
            full_screen: false,
            brake_reverses: true,
            ghost: true,
            force_strength: 1.0,
            recent_files: Vec::new(),
            rig_port: None,
            rig: None,
            bindings: BTreeMap::new(),
        }
    }
}

impl Validate for Settings {
    fn validate(&self, check: &mut Check) {
        check.all_within(&[("volume", self.volume), ("force_strength", self.force_strength)], FRACTION);
        check.within("field_of_view", self.field_of_view, Self::FIELDS_OF_VIEW);
        check
            .all_within(&[("seat_forward", self.seat_forward), ("seat_up", self.seat_up)], Self::SEAT_TRAVEL);
        check.table("rig", &self.rig);
        for (profile, changed) in &self.bindings {
            changed.keyboard.validate_keys(&format!("bindings.{profile}.keyboard"), check);
            changed.gamepad.validate_pad_controls(&format!("bindings.{profile}.gamepad"), check);
        }
    }
}

fn path() -> Option<PathBuf> {
    Some(files::settings_folder()?.join("settings.toml"))
}

impl Settings {
    pub const FIELDS_OF_VIEW: Range = Range(20.0, 100.0);
    pub const SEAT_TRAVEL: Range = Range(-0.15, 0.15);

    /// Reads the saved settings, or else gives the defaults. A file that cannot be read is set aside, with a message
    /// to `warn`.
    pub fn load(warn: &mut dyn FnMut(String)) -> Result<Self, InputError> {
        let Some(path) = path() else { return Ok(Self::default()) };
        let read = |path: &Path| Document::open(&Location::disk(path), Vec::new())?.parse();
        Ok(read_or_set_aside(&path, read, warn)?.unwrap_or_default())
    }

    /// Saves the settings. A file that has become unreadable meanwhile is set aside first.
    pub fn save(&self, warn: &mut dyn FnMut(String)) -> Result<(), InputError> {
        let path =
            path().ok_or_else(|| InputError::new("there is no home folder to save the settings in"))?;
        Self::load(warn)?;
        let tables = toml::to_string(self).expect("the settings have only string keys");
        Output::to_update(&path)?.write(format!("format = 1\n{tables}"))
    }

    pub fn add_recent_file(&mut self, path: &Path) {
        let name = std::path::absolute(path).unwrap_or(path.into()).to_string_lossy().into_owned();
        self.recent_files.retain(|recent| *recent != name);
        self.recent_files.insert(0, name);
        self.recent_files.truncate(MAX_RECENT_FILES);
    }
}
