//! Linux input device nodes (`/dev/input/event*`) and their force feedback, through the `evdev` crate.

use std::io;
use std::path::{Path, PathBuf};

use evdev::{
    EventSummary, FFEffect, FFEffectCode, FFEffectData, FFEffectKind, FFEnvelope, FFReplay, FFTrigger,
    KeyCode, PropType,
};

use super::{AxisInfo, COMMAND_INTERVAL, DeviceInfo, EFFECT_LIFE, Event, device_id};

/// The force-feedback direction that linux/input.h calls left.
const LEFT: u16 = 0x4000;

/// The paths of all event device nodes, sorted.
pub fn paths() -> Vec<PathBuf> {
    let entries = std::fs::read_dir("/dev/input").into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("event"))
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

/// An open event device node.
pub struct Node {
    device: evdev::Device,
    path: PathBuf,
}

impl Node {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { device: evdev::Device::open(path)?, path: path.into() })
    }

    /// Describes the device if it is a game controller. Returns `None` for a keyboard, a mouse, a touchpad, a
    /// gamepad's motion sensors and the like.
    pub fn describe(&self) -> Option<DeviceInfo> {
        // A PlayStation gamepad has a second node for its motion sensors, with the same id and axis codes.
        if self.device.properties().contains(PropType::ACCELEROMETER) {
            return None;
        }
        let has_force =
            self.device.supported_ff().is_some_and(|kinds| kinds.contains(FFEffectCode::FF_CONSTANT));
        let keys: Vec<KeyCode> = self.device.supported_keys().into_iter().flatten().collect();
        let axes: Vec<AxisInfo> = self
            .device
            .get_absinfo()
            .ok()?
            .map(|(code, axis)| AxisInfo {
                code: code.0,
                value: axis.value(),
                min: axis.minimum(),
                max: axis.maximum(),
            })
            .collect();
        let has_game_buttons =
            keys.iter().any(|key| (KeyCode::BTN_TRIGGER..=KeyCode::BTN_THUMBR).contains(key));
        let is_pointer = keys.contains(&KeyCode::BTN_TOUCH) || keys.contains(&KeyCode::BTN_LEFT);
        (has_game_buttons || !(axes.is_empty() || is_pointer)).then(|| DeviceInfo {
            id: device_id(self.device.input_id().vendor(), self.device.input_id().product()),
            name: self.device.name().unwrap_or_default().into(),
            axes,
            // Some wheels declare a gamepad's buttons, but no gamepad supports constant force.
            is_pad: keys.contains(&KeyCode::BTN_SOUTH) && !has_force,
            pressed: self
                .device
                .get_key_state()
                .map(|down| down.iter().map(|key| key.0).collect())
                .unwrap_or_default(),
            has_force,
        })
    }

    /// Blocks until the next report, and returns its events. Fails once the device is unplugged.
    pub fn read(&mut self) -> io::Result<Vec<Event>> {
        let events = match self.device.fetch_events() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(Vec::new()),
            other => other?,
        };
        Ok(events
            .filter_map(|event| match event.destructure() {
                EventSummary::AbsoluteAxis(_, code, value) => Some(Event::Axis(code.0, value)),
                EventSummary::Key(_, code, value) => Some(Event::Button(code.0, value != 0)),
                _ => None,
            })
            .collect())
    }

    /// Takes control of the wheel's motor, at full gain and with its centring spring off.
    ///
    /// Dropping the `Motor` restores the spring's previous strength, or sets it to `autocentre` (0 to 1) if
    /// the driver does not report that.
    pub fn into_motor(mut self, autocentre: f64) -> io::Result<Motor> {
        let effect = self.device.upload_ff_effect(constant(0))?;
        let autocentre = self.autocentre().unwrap_or((autocentre * f64::from(u16::MAX)) as u16);
        // The gain persists after the program that set it exits, and hid-tmff2 starts at 61%. Errors are
        // ignored, because not every wheel supports gain or autocentre.
        std::thread::sleep(COMMAND_INTERVAL);
        self.device.set_ff_gain(u16::MAX).ok();
        std::thread::sleep(COMMAND_INTERVAL);
        self.device.set_ff_autocenter(0).ok();
        std::thread::sleep(COMMAND_INTERVAL);
        Ok(Motor { effect, device: self.device, autocentre, is_slack: true })
    }

    /// The current strength of the centring spring. evdev cannot read it, but the new-lg4ff driver exposes it
    /// in the HID device's sysfs folder.
    fn autocentre(&self) -> Option<u16> {
        let file =
            Path::new("/sys/class/input").join(self.path.file_name()?).join("device/device/autocenter");
        std::fs::read_to_string(file).ok()?.trim().parse().ok()
    }

    /// Uploads a rumble effect of zero strength.
    pub fn rumble_effect(&mut self) -> io::Result<RumbleEffect> {
        self.device.upload_ff_effect(rumble(0.0)).map(RumbleEffect)
    }
}

/// A wheel's motor, driven by one constant-force effect.
pub struct Motor {
    effect: FFEffect,
    device: evdev::Device,
    /// The strength of the centring spring to restore on drop.
    autocentre: u16,
    /// Whether the device has accepted a level of zero, and been sent no other since.
    is_slack: bool,
}

impl Motor {
    /// Sets the force level; positive turns the wheel to the left. A playing effect changes at once.
    pub fn set_level(&mut self, level: i16) -> io::Result<()> {
        let sent = self.effect.update(constant(level));
        self.is_slack = level == 0 && sent.is_ok();
        sent
    }

    /// Plays the force for another `EFFECT_LIFE`.
    pub fn play(&mut self) -> io::Result<()> {
        self.effect.play(1)
    }
}

impl Drop for Motor {
    fn drop(&mut self) {
        if !self.is_slack {
            self.set_level(0).ok();
        }
        std::thread::sleep(COMMAND_INTERVAL);
        self.device.set_ff_autocenter(self.autocentre).ok();
        std::thread::sleep(COMMAND_INTERVAL);
    }
}

/// A gamepad's rumble effect. Dropping it stops the rumble.
pub struct RumbleEffect(FFEffect);

impl RumbleEffect {
    /// Rumbles the gamepad for `EFFECT_LIFE`, at a `strength` from 0 to 1.
    pub fn play(&mut self, strength: f32) -> io::Result<()> {
        self.0.update(rumble(strength))?;
        self.0.play(1)
    }
}

fn constant(level: i16) -> FFEffectData {
    let envelope = FFEnvelope { attack_length: 0, attack_level: 0, fade_length: 0, fade_level: 0 };
    effect(FFEffectKind::Constant { level, envelope })
}

fn rumble(strength: f32) -> FFEffectData {
    effect(FFEffectKind::Rumble {
        strong_magnitude: (strength * f32::from(u16::MAX)) as u16,
        weak_magnitude: 0,
    })
}

fn effect(kind: FFEffectKind) -> FFEffectData {
    let replay = FFReplay { length: EFFECT_LIFE.as_millis() as u16, delay: 0 };
    FFEffectData { direction: LEFT, trigger: FFTrigger::default(), replay, kind }
}
