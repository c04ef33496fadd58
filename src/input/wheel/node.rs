//! Linux's event devices, through the `evdev` crate.

use std::io;
use std::path::{Path, PathBuf};

use evdev::{
    EventSummary, FFEffect, FFEffectCode, FFEffectData, FFEffectKind, FFEnvelope, FFReplay, FFTrigger,
    KeyCode,
};

use super::{Description, Event, Reading, device_id};

/// The direction that linux/input.h calls left.
const LEFT: u16 = 0x4000;
/// The device drops a force by itself unless it is played again within this, ms.
const FORCE_LIFE: u16 = 100;

pub fn paths() -> Vec<PathBuf> {
    let entries = std::fs::read_dir("/dev/input").into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("event"))
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

pub struct Node(evdev::Device);

impl Node {
    pub fn open(path: &Path) -> io::Result<Self> {
        evdev::Device::open(path).map(Self)
    }

    /// `None` for a keyboard, a mouse, a touchpad and the like.
    pub fn describe(&self) -> Option<Description> {
        let keys: Vec<KeyCode> = self.0.supported_keys().into_iter().flatten().collect();
        let axes: Vec<Reading> = self
            .0
            .get_absinfo()
            .ok()?
            .map(|(code, axis)| Reading {
                code: code.0,
                value: axis.value(),
                min: axis.minimum(),
                max: axis.maximum(),
            })
            .collect();
        let has_game_buttons =
            keys.iter().any(|key| (KeyCode::BTN_TRIGGER..=KeyCode::BTN_THUMBR).contains(key));
        let is_pointer = keys.contains(&KeyCode::BTN_TOUCH) || keys.contains(&KeyCode::BTN_LEFT);
        (has_game_buttons || !(axes.is_empty() || is_pointer)).then(|| Description {
            id: device_id(self.0.input_id().vendor(), self.0.input_id().product()),
            name: self.0.name().unwrap_or_default().into(),
            axes,
            is_pad: keys.contains(&KeyCode::BTN_SOUTH),
            pressed: self
                .0
                .get_key_state()
                .map(|down| down.iter().map(|key| key.0).collect())
                .unwrap_or_default(),
            has_force: self.0.supported_ff().is_some_and(|kinds| kinds.contains(FFEffectCode::FF_CONSTANT)),
        })
    }

    /// Waits for the next report. It fails once the device is unplugged.
    pub fn read(&mut self) -> io::Result<Vec<Event>> {
        let events = match self.0.fetch_events() {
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

    pub fn motor(&mut self) -> io::Result<Motor> {
        let effect = self.0.upload_ff_effect(constant(0.0))?;
        // Not every wheel has a centring spring to switch off.
        self.0.set_ff_autocenter(0).ok();
        Ok(Motor(effect))
    }
}

pub struct Motor(FFEffect);

impl Motor {
    /// From -1 to 1 of its strength; positive is left.
    pub fn push(&mut self, share: f64) -> io::Result<()> {
        self.0.update(constant(share))?;
        self.0.play(1)
    }
}

fn constant(share: f64) -> FFEffectData {
    let envelope = FFEnvelope { attack_length: 0, attack_level: 0, fade_length: 0, fade_level: 0 };
    FFEffectData {
        direction: LEFT,
        trigger: FFTrigger::default(),
        replay: FFReplay { length: FORCE_LIFE, delay: 0 },
        kind: FFEffectKind::Constant {
            level: (share.clamp(-1.0, 1.0) * f64::from(i16::MAX)) as i16,
            envelope,
        },
    }
}
