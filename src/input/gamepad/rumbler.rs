//! Shakes a pad, and never a wheel.
//!
//! On Linux this bypasses gilrs. gilrs takes any device with periodic effects for a pad, and sends each
//! 40 commands a second whether it rumbles or not. A wheel would play that rumble along its steering
//! axis, outside every `[force]` limit.

use gilrs::{GamepadId, Gilrs};

pub const USES_GILRS: bool = !cfg!(target_os = "linux");

#[derive(Default)]
pub struct Rumbler {
    /// The pad that was shaken last, and its effect if it has one.
    pad: Option<(GamepadId, Option<Effect>)>,
}

impl Rumbler {
    /// `strength` is from 0 to 1. Call it again within 100 ms, or the pad may go still.
    pub fn shake(&mut self, gilrs: &mut Gilrs, pad: Option<GamepadId>, strength: f32) {
        // Dropping an effect stops it.
        let Some(pad) = pad.filter(|&pad| strength > 0.0 && gilrs.gamepad(pad).is_ff_supported()) else {
            return self.pad = None;
        };
        if self.pad.as_ref().is_none_or(|(shaken, _)| *shaken != pad) {
            self.pad = Some((pad, start(gilrs, pad, strength)));
        }
        if let Some((_, Some(effect))) = &mut self.pad {
            set_strength(effect, strength);
        }
    }
}

#[cfg(target_os = "linux")]
use crate::input::wheel::node::{Node, RumbleEffect as Effect};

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
    let made = EffectBuilder::new().add_effect(motor).gain(strength).gamepads(&[pad]).finish(gilrs);
    made.ok().filter(|effect| effect.play().is_ok())
}

#[cfg(not(target_os = "linux"))]
fn set_strength(effect: &mut Effect, strength: f32) {
    effect.set_gain(strength).ok();
}
