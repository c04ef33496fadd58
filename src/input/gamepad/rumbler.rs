//! Plays rumble on gamepads, and never on a wheel.
//!
//! On Linux this bypasses gilrs, which treats any device with periodic effects as a gamepad, and sends each
//! one 40 commands a second whether it rumbles or not. A wheel would play that rumble along its steering
//! axis, outside every `[force]` limit.

use gilrs::{GamepadId, Gilrs};

/// Whether rumble goes through gilrs' force feedback. On Linux it goes directly through evdev.
pub const USES_GILRS: bool = !cfg!(target_os = "linux");

/// Owns the rumble effect of the one gamepad that is rumbling.
#[derive(Default)]
pub struct Rumbler {
    /// That gamepad and its effect. The effect is `None` if it could not be created, which avoids retrying.
    pad: Option<(GamepadId, Option<Effect>)>,
}

impl Rumbler {
    /// Rumbles `pad` at a `strength` from 0 to 1. Call it again within 100 ms, or the effect may expire.
    pub fn update(&mut self, gilrs: &mut Gilrs, pad: Option<GamepadId>, strength: f32) {
        // Dropping an effect stops it.
        let Some(pad) = pad.filter(|&pad| strength > 0.0 && gilrs.gamepad(pad).is_ff_supported()) else {
            return self.pad = None;
        };
        if self.pad.as_ref().is_none_or(|(current, _)| *current != pad) {
            self.pad = Some((pad, start(gilrs, pad, strength)));
        }
        if let Some((_, Some(effect))) = &mut self.pad {
            set_strength(effect, strength);
        }
    }
}

#[cfg(target_os = "linux")]
use crate::input::wheel::node::{Node, RumbleEffect as Effect};

/// Creates a rumble effect. `None` on failure, or if the device supports constant force and so is a wheel.
#[cfg(target_os = "linux")]
fn start(gilrs: &mut Gilrs, pad: GamepadId, _: f32) -> Option<Effect> {
    let mut node = Node::open(gilrs::LinuxGamepadExt::devpath(&gilrs.gamepad(pad))).ok()?;
    node.describe().filter(|device| !device.has_force)?;
    node.rumble_effect().ok()
}

#[cfg(target_os = "linux")]
fn set_strength(effect: &mut Effect, strength: f32) {
    effect.play(strength).ok();
}

#[cfg(not(target_os = "linux"))]
use gilrs::ff::{BaseEffect, BaseEffectType, Effect, EffectBuilder};

#[cfg(not(target_os = "linux"))]
fn start(gilrs: &mut Gilrs, pad: GamepadId, strength: f32) -> Option<Effect> {
    let motor = BaseEffect { kind: BaseEffectType::Strong { magnitude: u16::MAX }, ..BaseEffect::default() };
    let created = EffectBuilder::new().add_effect(motor).gain(strength).gamepads(&[pad]).finish(gilrs);
    created.ok().filter(|effect| effect.play().is_ok())
}

#[cfg(not(target_os = "linux"))]
fn set_strength(effect: &mut Effect, strength: f32) {
    effect.set_gain(strength).ok();
}
