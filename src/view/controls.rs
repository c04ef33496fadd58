//! The bindings of every device as the window knows them. It changes them, and names them in prompts.

use std::sync::Arc;

use crossbeam_channel::Sender;

use crate::files::InputError;
use crate::input::gamepad::Rebinding;
use crate::input::wheel::{DeviceManager, DeviceSpec};
use crate::input::{Action, Bindings, Control, Profile};
use crate::user::Settings;

/// What the controls of a gamepad are called on an Xbox one, where that differs from a profile's name.
const PAD_LABELS: [(&str, &str); 24] = [
    ("South", "A"),
    ("East", "B"),
    ("West", "X"),
    ("North", "Y"),
    ("LeftTrigger", "LB"),
    ("RightTrigger", "RB"),
    ("LeftTrigger2", "LT"),
    ("RightTrigger2", "RT"),
    ("Select", "Back"),
    ("Mode", "Guide"),
    ("LeftThumb", "L stick press"),
    ("RightThumb", "R stick press"),
    ("DPadUp", "D-pad up"),
    ("DPadDown", "D-pad down"),
    ("DPadLeft", "D-pad left"),
    ("DPadRight", "D-pad right"),
    ("LeftStickX-", "L stick left"),
    ("LeftStickX+", "L stick right"),
    ("LeftStickY+", "L stick up"),
    ("LeftStickY-", "L stick down"),
    ("RightStickX-", "R stick left"),
    ("RightStickX+", "R stick right"),
    ("RightStickY+", "R stick up"),
    ("RightStickY-", "R stick down"),
];
/// What keys are called, where that differs from a profile's name.
const KEY_LABELS: [(&str, &str); 12] = [
    ("Return", "Enter"),
    ("Escape", "Esc"),
    ("LBracket", "["),
    ("RBracket", "]"),
    ("Minus", "−"),
    ("Equals", "="),
    ("Slash", "/"),
    ("Period", "Full stop"),
    ("LShift", "Left Shift"),
    ("RShift", "Right Shift"),
    ("LControl", "Left Ctrl"),
    ("RControl", "Right Ctrl"),
];

/// A kind of device that has buttons.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Device {
    #[default]
    Keyboard,
    Gamepad,
    Wheel,
}

pub struct Controls {
    /// The name or path of the control profile, under which the settings hold its changes.
    profile_name: String,
    /// The profile as its file has it.
    pub(super) profile: Profile,
    pub(super) keys: Bindings,
    gamepad: Bindings,
    rebind_gamepads: Sender<Rebinding>,
    pub(super) wheels: Arc<DeviceManager>,
    pub(super) calibrations: Vec<DeviceSpec>,
    /// The kind of device that was used last, whose buttons the prompts name.
    pub(super) active: Device,
    /// The action that the next key or button will be bound to.
    pub(super) capture: Option<Action>,
    /// The port of the rig that is connected.
    pub rig_port: Option<String>,
    /// Whether `--rig` has connected it, so that the window must leave it alone.
    pub is_rig_fixed: bool,
}

impl Controls {
    pub fn new(
        profile_name: String,
        profile: Profile,
        settings: &Settings,
        rebind_gamepads: Sender<Rebinding>,
        wheels: Arc<DeviceManager>,
    ) -> Self {
        let (keys, gamepad, calibrations, active, capture, rig_port, is_rig_fixed) = Default::default();
        let mut controls = Self {
            profile_name,
            profile,
            keys,
            gamepad,
            rebind_gamepads,
            wheels,
            calibrations,
            active,
            capture,
            rig_port,
            is_rig_fixed,
        };
        controls.apply(settings);
        controls
    }

    /// Sets the bindings to the profile's with the settings' changes, and tells the gamepads.
    fn apply(&mut self, settings: &Settings) {
        let changed = settings.bindings.get(&self.profile_name).cloned().unwrap_or_default();
        let merged = |base: &Bindings, changed: Bindings| {
            base.controls.clone().into_iter().chain(changed.controls).collect()
        };
        self.keys.controls = merged(&self.profile.keyboard.bindings, changed.keyboard);
        self.gamepad.controls = merged(&self.profile.gamepad.bindings, changed.gamepad);
        self.calibrations = self.wheels.calibrations().into_iter().map(|(spec, _)| spec).collect();
        self.rebind_gamepads.send((self.gamepad.clone(), self.calibrations.clone())).ok();
    }

    pub(super) fn restore_defaults(&mut self, settings: &mut Settings) {
        settings.bindings.remove(&self.profile_name);
        self.apply(settings);
    }

    /// Saves a calibration, and puts it into effect.
    pub(super) fn calibrate(&mut self, spec: DeviceSpec, settings: &Settings) -> Result<(), InputError> {
        let mut saved = Profile::save_device(&spec);
        if DeviceSpec::find(&self.profile.devices[..self.profile.own_device_count], &spec.id).is_some() {
            let cause =
                format!("it has a [[device]] for {}, so this change lasts only until you quit", spec.id);
            saved = saved.and(Err(InputError::at(cause, &self.profile_name)));
        }
        self.wheels.set_calibration(spec);
        self.apply(settings);
        saved.map(drop)
    }

    /// Makes `name` the keyboard's or the gamepad's only control for `action`, and takes it from any other action.
    /// Returns a message for the user, which is an error if nothing has changed.
    pub(super) fn bind(
        &mut self,
        action: Action,
        device: Device,
        name: &str,
        settings: &mut Settings,
    ) -> Result<String, String> {
        let bindings = if device == Device::Keyboard { &self.keys } else { &self.gamepad };
        let label = label_of(device, name);
        let losers = bindings
            .controls
            .iter()
            .filter(|(other, names)| **other != action && names.iter().any(|bound| bound == name));
        let without =
            |names: &[String]| names.iter().filter(|bound| *bound != name).cloned().collect::<Vec<_>>();
        let losers: Vec<_> = losers.map(|(&other, names)| (other, without(names))).collect();
        if losers.iter().any(|(other, names)| *other == Action::Menu && names.is_empty()) {
            return Err(format!("{label} is the only way to open the menu; give the menu another first"));
        }
        let message = binding_message(&label, action, losers.iter().map(|loser| loser.0));
        let changed = settings.bindings.entry(self.profile_name.clone()).or_default();
        let changed = if device == Device::Keyboard { &mut changed.keyboard } else { &mut changed.gamepad };
        changed.controls.extend(losers.into_iter().chain([(action, vec![name.into()])]));
        self.apply(settings);
        Ok(message)
    }

    /// Like `bind`, for a control of a gamepad or a calibrated device.
    pub(super) fn bind_control(
        &mut self,
        action: Action,
        control: Control,
        settings: &mut Settings,
    ) -> Result<String, String> {
        let (id, code) = match control {
            Control::Pad(name) => return self.bind(action, Device::Gamepad, name, settings),
            Control::Button(id, code, _) => (id, code),
            Control::Hat(_) => return Err("a wheel's hat switch works the menu, and cannot be bound".into()),
        };
        let mut spec = self
            .calibrations
            .iter()
            .find(|spec| spec.numeric_id() == Some(id))
            .cloned()
            .ok_or("that device has no calibration")?;
        let losers: Vec<_> = spec
            .buttons
            .extract_if(.., |other, bound| *other != action && *bound == code)
            .map(|loser| loser.0)
            .collect();
        spec.buttons.insert(action, code);
        self.calibrate(spec, settings).map_err(|error| error.to_string())?;
        Ok(binding_message(&button_label(code), action, losers.into_iter()))
    }

    /// What `device` has bound to `action`, as a person would call it.
    pub(super) fn labels(&self, device: Device, action: Action) -> Vec<String> {
        let bindings = match device {
            Device::Keyboard => &self.keys,
            Device::Gamepad => &self.gamepad,
            Device::Wheel => {
                let on_wheel = |spec: &DeviceSpec| match spec.buttons.get(&action) {
                    Some(&code) => Some(button_label(code)),
                    None if matches!(action, Action::Left | Action::Right) => {
                        spec.overrides(action).then(|| "the wheel".into())
                    }
                    None => {
                        spec.overrides(action).then(|| format!("the {}", action.name().replace('_', " ")))
                    }
                };
                return self
                    .calibrations
                    .iter()
                    .filter(|spec| !spec.pad)
                    .filter_map(on_wheel)
                    .take(1)
                    .collect();
            }
        };
        bindings.controls.get(&action).into_iter().flatten().map(|name| label_of(device, name)).collect()
    }

    /// The active device's control for `action`, or if it has none the keyboard's.
    pub(super) fn label(&self, action: Action) -> Option<String> {
        [self.active, Device::Keyboard]
            .into_iter()
            .find_map(|device| self.labels(device, action).into_iter().next())
    }

    /// The active device's controls that move in a menu, accept and go back.
    pub(super) fn menu_labels(&self) -> [&'static str; 3] {
        match self.active {
            Device::Keyboard => ["Arrows", "Enter", "Esc"],
            Device::Gamepad => ["D-pad", "A", "B"],
            Device::Wheel => ["Hat", "Shift up", "Shift down"],
        }
    }

    pub(super) fn has_wheel(&self) -> bool {
        self.calibrations.iter().any(|spec| !spec.pad)
    }
}

fn label_of(device: Device, name: &str) -> String {
    let labels: &[_] = if device == Device::Keyboard { &KEY_LABELS } else { &PAD_LABELS };
    labels.iter().find(|label| label.0 == name).map_or(name, |label| label.1).into()
}

/// A wheel's buttons are known only by their key codes.
fn button_label(code: u16) -> String {
    format!("button {code}")
}

fn binding_message(label: &str, action: Action, losers: impl Iterator<Item = Action>) -> String {
    let words = |action: Action| action.name().replace('_', " ");
    let lost: String = losers.map(|loser| format!(", and no longer {}", words(loser))).collect();
    format!("{label} is now {}{lost}", words(action))
}
