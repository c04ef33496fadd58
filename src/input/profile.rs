//! The control profile: bindings and settings for the keyboard, gamepads and the rig.

use std::path::PathBuf;

use serde::Deserialize;

use super::Bindings;
use super::force::ForceSpec;
use super::rig::RigSpec;
use super::wheel::DeviceSpec;
use crate::files::{
    Check, Document, Format, InputError, Kind, Location, Output, POSITIVE, Range, Validate, unknown,
    unwritable,
};

/// Besides A to Z, 0 to 9 and F1 to F12.  Each is a place on a US keyboard, whatever the layout.
const NAMED_KEYS: &str = "Up Down Left Right Space Return Backspace Tab Escape Insert Delete Home End PageUp PageDown \
    LShift RShift LControl RControl LAlt RAlt Comma Period Slash Backslash Semicolon Apostrophe Minus Equals \
    LBracket RBracket Grave";
/// The names are gilrs'.
const BUTTONS: &str = "South East North West C Z LeftTrigger LeftTrigger2 RightTrigger RightTrigger2 Select Start \
    Mode LeftThumb RightThumb DPadUp DPadDown DPadLeft DPadRight";
const AXES: &str = "LeftStickX LeftStickY LeftZ RightStickX RightStickY RightZ";

#[derive(Clone, Debug)]
pub struct Profile {
    pub keyboard: KeyboardSpec,
    pub gamepad: GamepadSpec,
    pub rig: RigSpec,
    pub force: ForceSpec,
    /// Of two with one id, the first counts.
    pub devices: Vec<DeviceSpec>,
}

/// A table that is left out is the built-in profile's.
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

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct KeyboardSpec {
    /// For a held key to reach full lock, s.
    pub steering_time: f64,
    /// For a held key to press a pedal fully, s.
    pub pedal_time: f64,
    /// The road speed at which the keys give only half the lock, m/s.
    pub half_lock_speed: f64,
    pub bindings: Bindings,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct GamepadSpec {
    /// Travel of a stick or trigger that does nothing.
    pub dead_zone: f64,
    /// Steering is the stick's travel to this power.
    pub steering_exponent: f64,
    /// From 0 to 1, which is the default.
    pub rumble: Option<f64>,
    /// The road speed at which the stick gives only half the lock, m/s.
    pub half_lock_speed: f64,
    pub bindings: Bindings,
}

impl Profile {
    pub const BUILT_IN: &str = "default";

    pub fn load(name: &str) -> Result<Self, InputError> {
        let read = |name| {
            Document::open(&Location::find(Kind::Controls, name, None)?, Vec::new())?.parse::<ProfileSpec>()
        };
        let (given, base) = (read(name)?, read(Self::BUILT_IN)?);
        let whole = "the built-in profile has every table";
        Ok(Self {
            keyboard: given.keyboard.or(base.keyboard).expect(whole),
            gamepad: given.gamepad.or(base.gamepad).expect(whole),
            rig: given.rig.or(base.rig).expect(whole),
            force: given.force.or(base.force).expect(whole),
            devices: given.device,
        })
    }

    /// Adds those that `grouser calibrate` has saved.
    pub fn with_saved_devices(mut self) -> Result<Self, InputError> {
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
            self.devices
                .extend(Document::open(&Location::disk(file), Vec::new())?.parse::<ProfileSpec>()?.device);
        }
        Ok(self)
    }

    /// An earlier profile of the device is kept beside the new one.
    pub fn save_device(spec: &DeviceSpec) -> Result<PathBuf, InputError> {
        let folder = devices_folder()
            .ok_or_else(|| InputError::new("there is no home folder to save the profile in"))?;
        let path = folder.join(spec.id.replace(':', "-") + ".toml");
        let tables = toml::to_string(&std::collections::BTreeMap::from([("device", [spec])]))
            .expect("a device has only string keys");
        let mut output = Output::to_update(&path)?;
        let earlier = std::fs::read(&path).map_err(|error| unwritable(&path, error))?;
        if !earlier.is_empty() {
            Output::to_update(&path.with_extension("toml.old"))?.write(earlier)?;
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

fn validate_names(bindings: &Bindings, what: &str, known: &[String], check: &mut Check) {
    for (action, names) in &bindings.controls {
        for (index, name) in names.iter().enumerate().filter(|(_, name)| !known.contains(name)) {
            check.require(&format!("bindings.{}.{index}", action.name()), false, unknown(what, name, known));
        }
    }
}

impl Validate for KeyboardSpec {
    fn validate(&self, check: &mut Check) {
        check.within("steering_time", self.steering_time, POSITIVE);
        check.within("pedal_time", self.pedal_time, POSITIVE);
        check.within("half_lock_speed", self.half_lock_speed, POSITIVE);
        let plain =
            ('A'..='Z').chain('0'..='9').map(String::from).chain((1..=12).map(|number| format!("F{number}")));
        validate_names(
            &self.bindings,
            "key name",
            &plain.chain(NAMED_KEYS.split(' ').map(String::from)).collect::<Vec<_>>(),
            check,
        );
    }
}

impl Validate for GamepadSpec {
    fn validate(&self, check: &mut Check) {
        check.within("dead_zone", self.dead_zone, Range(0.0, 0.9));
        check.within("steering_exponent", self.steering_exponent, Range(0.1, 10.0));
        check.within("half_lock_speed", self.half_lock_speed, POSITIVE);
        check.if_given("rumble", self.rumble, Range(0.0, 1.0));
        let halves = AXES.split(' ').flat_map(|axis| ['+', '-'].map(|sign| format!("{axis}{sign}")));
        validate_names(
            &self.bindings,
            "control",
            &halves.chain(BUTTONS.split(' ').map(String::from)).collect::<Vec<_>>(),
            check,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::mutation::assert_no_mistake_is_misread;

    #[test]
    fn no_mistake_in_a_built_in_profile_is_misread() {
        assert_no_mistake_is_misread::<ProfileSpec>(Kind::Controls, None);
    }
}
