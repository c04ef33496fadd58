//! The control profile: bindings and settings for the keyboard, gamepads, the rig, force feedback and
//! calibrated devices.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Bindings;
use super::force::ForceSpec;
use super::rig::RigSpec;
use super::wheel::DeviceSpec;
use crate::files::{
    Check, Document, Format, InputError, Kind, Location, Output, POSITIVE, Range, Validate, unknown,
    unwritable,
};

/// The key names besides A to Z, 0 to 9 and F1 to F12. A name means the key's physical position on a US
/// keyboard, whatever the layout.
const NAMED_KEYS: &str = "Up Down Left Right Space Return Backspace Tab Escape Insert Delete Home End PageUp PageDown \
    LShift RShift LControl RControl LAlt RAlt Comma Period Slash Backslash Semicolon Apostrophe Minus Equals \
    LBracket RBracket Grave";
/// The gamepad button names, as gilrs spells them.
const BUTTONS: &str = "South East North West C Z LeftTrigger LeftTrigger2 RightTrigger RightTrigger2 Select Start \
    Mode LeftThumb RightThumb DPadUp DPadDown DPadLeft DPadRight";
/// The halves of the gamepad's axes: each axis as gilrs spells it, and a sign.
const HALF_AXES: &str = "LeftStickX+ LeftStickX- LeftStickY+ LeftStickY- LeftZ+ LeftZ- RightStickX+ RightStickX- \
    RightStickY+ RightStickY- RightZ+ RightZ-";

/// Every name that a key binding may have.
pub fn key_names() -> Vec<String> {
    let plain =
        ('A'..='Z').chain('0'..='9').map(String::from).chain((1..=12).map(|number| format!("F{number}")));
    plain.chain(NAMED_KEYS.split(' ').map(String::from)).collect()
}

/// Every name that a gamepad binding may have.
pub fn pad_control_names() -> impl Iterator<Item = &'static str> {
    HALF_AXES.split(' ').chain(BUTTONS.split(' '))
}

/// A loaded control profile, with every table present.
#[derive(Clone, Debug)]
pub struct Profile {
    pub keyboard: KeyboardSpec,
    pub gamepad: GamepadSpec,
    pub rig: RigSpec,
    pub force: ForceSpec,
    /// The calibrated devices. If two have the same id, the first is used.
    pub devices: Vec<DeviceSpec>,
    /// How many of those, at the front, are from the profile's own file.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    pub own_device_count: usize,
}

/// A control profile file. A table that it leaves out is taken from the built-in profile.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ProfileSpec {
    #[serde(default, rename = "format")]
    _format: Format,
    keyboard: Option<KeyboardSpec>,
    gamepad: Option<GamepadSpec>,
    rig: Option<RigSpec>,
    force: Option<ForceSpec>,
    #[serde(default)]
    device: Vec<DeviceSpec>,
}

/// The profile's `[keyboard]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct KeyboardSpec {
    /// The time that a held key takes to steer to full lock, s.
    pub steering_time: f64,
    /// The time that a held key takes to press a pedal fully, s.
    pub pedal_time: f64,
    /// The road speed at which the keys give only half the lock, m/s.
    pub half_lock_speed: f64,
    pub bindings: Bindings,
}

/// The profile's `[gamepad]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct GamepadSpec {
    /// The fraction of a stick's or trigger's travel that has no effect.
    pub dead_zone: f64,
    /// The exponent of the steering response: steering is the stick's travel raised to this power.
    pub steering_exponent: f64,
    /// Rumble strength, from 0 to 1. The default is 1.
    pub rumble: Option<f64>,
    /// The road speed at which the stick gives only half the lock, m/s.
    pub half_lock_speed: f64,
    pub bindings: Bindings,
}

impl Profile {
    pub const BUILT_IN: &str = "default";

    /// Loads a built-in profile by name, or a profile file by path.
    pub fn load(name: &str) -> Result<Self, InputError> {
        let read = |name| {
            let document = Document::open(&Location::find(Kind::Controls, name, None)?, Vec::new())?;
            let mut spec = document.parse::<ProfileSpec>()?;
            spec.rig
                .iter_mut()
                .for_each(|rig| rig.locations = ["rig.reply", "rig.send"].map(|key| document.place(key)));
            Ok::<_, InputError>(spec)
        };
        let (given, base) = (read(name)?, read(Self::BUILT_IN)?);
        let invariant = "the built-in profile has every table";
        Ok(Self {
            keyboard: given.keyboard.or(base.keyboard).expect(invariant),
            gamepad: given.gamepad.or(base.gamepad).expect(invariant),
            rig: given.rig.or(base.rig).expect(invariant),
            force: given.force.or(base.force).expect(invariant),
            own_device_count: given.device.len(),
            devices: given.device,
        })
    }

    /// Appends the calibrated devices that are saved in the user's settings folder.
    pub fn with_saved_devices(self) -> Result<Self, InputError> {
        self.with_readable_devices(|_, error| Err(error))
    }

    /// Like `with_saved_devices`, but `on_error` decides whether a file that cannot be read is an error.
    pub fn with_readable_devices(
        mut self,
        mut on_error: impl FnMut(&Path, InputError) -> Result<(), InputError>,
    ) -> Result<Self, InputError> {
        let entries = devices_folder()
            .and_then(|folder| std::fs::read_dir(folder).ok())
            .into_iter()
            .flatten()
            .flatten();
        let mut files: Vec<PathBuf> = entries
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|end| end == "toml"))
            .collect();
        files.sort();
        for file in files {
            match Document::open(&Location::disk(&file), Vec::new())
                .and_then(|saved| saved.parse::<ProfileSpec>())
            {
                Ok(spec) => self.devices.extend(spec.device),
                Err(error) => on_error(&file, error)?,
            }
        }
        Ok(self)
    }

    /// Saves a device's calibration in the user's settings folder, and returns the file's path. The device's
    /// previous file is kept beside it as `.toml.old`.
    pub fn save_device(spec: &DeviceSpec) -> Result<PathBuf, InputError> {
        let folder = devices_folder()
            .ok_or_else(|| InputError::new("there is no home folder to save the profile in"))?;
        let path = folder.join(spec.id.replace(':', "-") + ".toml");
        let tables = toml::to_string(&std::collections::BTreeMap::from([("device", [spec])]))
            .expect("a device has only string keys");
        let mut output = Output::to_update(&path)?;
        let previous = std::fs::read(&path).map_err(|error| unwritable(&path, error))?;
        if !previous.is_empty() {
            Output::to_update(&path.with_extension("toml.old"))?.write(previous)?;
        }
        output.write(format!("format = 1\n\n{tables}"))?;
        Ok(path)
    }
}

fn devices_folder() -> Option<PathBuf> {
    Some(crate::files::settings_folder()?.join("devices"))
}

impl Validate for ProfileSpec {
    fn validate(&self, check: &mut Check) {
        check.table("keyboard", &self.keyboard);
        check.table("gamepad", &self.gamepad);
        check.table("rig", &self.rig);
        check.table("force", &self.force);
        check.tables("device", &self.device);
    }
}

impl Bindings {
    /// Reports each bound name that is not a key's. `table` is the key of these bindings in their file.
    pub fn validate_keys(&self, table: &str, check: &mut Check) {
        self.validate_names(table, "key name", &key_names(), check);
    }

    /// Like `validate_keys`, for a gamepad.
    pub fn validate_pad_controls(&self, table: &str, check: &mut Check) {
        self.validate_names(
            table,
            "control",
            &pad_control_names().map(String::from).collect::<Vec<_>>(),
            check,
        );
    }

    /// Reports each bound name that is not in `known`. `noun` is what the error calls such a name.
    fn validate_names(&self, table: &str, noun: &str, known: &[String], check: &mut Check) {
        for (action, names) in &self.controls {
            for (index, name) in names.iter().enumerate().filter(|(_, name)| !known.contains(name)) {
                check.require(
                    &format!("{table}.{}.{index}", action.name()),
                    false,
                    unknown(noun, name, known),
                );
            }
        }
    }
}

impl Validate for KeyboardSpec {
    fn validate(&self, check: &mut Check) {
        check.within("steering_time", self.steering_time, POSITIVE);
        check.within("pedal_time", self.pedal_time, POSITIVE);
        check.within("half_lock_speed", self.half_lock_speed, POSITIVE);
        self.bindings.validate_keys("bindings", check);
    }
}

impl Validate for GamepadSpec {
    fn validate(&self, check: &mut Check) {
        check.within("dead_zone", self.dead_zone, Range(0.0, 0.9));
        check.within("steering_exponent", self.steering_exponent, Range(0.1, 10.0));
        check.within("half_lock_speed", self.half_lock_speed, POSITIVE);
        check.within_if_given("rumble", self.rumble, Range(0.0, 1.0));
        self.bindings.validate_pad_controls("bindings", check);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::mutation::assert_no_mistake_is_misread;

    #[test]
    fn no_mutation_of_a_built_in_profile_is_misread() {
        assert_no_mistake_is_misread::<ProfileSpec>(Kind::Controls, None);
    }
}
