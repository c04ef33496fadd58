//! Reads gamepads through gilrs. They may be plugged in or out at any time; the one that moved last drives.

mod rumbler;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use gilrs::ev::filter::{Filter, axis_dpad_to_button};
use gilrs::{EventType, GamepadId, Gilrs, GilrsBuilder};

use self::rumbler::Rumbler;
use super::profile::{GamepadSpec, pad_control_names};
use super::rumble::RumbleStrength;
use super::wheel::{DeviceSpec, device_id};
use super::{Bindings, Control, Message};
use crate::console::say;
use crate::math::ramp;

/// How often the rumble is updated.
const RUMBLE_INTERVAL: Duration = Duration::from_millis(50);

/// New bindings and calibrated devices, which replace those that the gamepad thread has.
pub type Rebinding = (Bindings, Vec<DeviceSpec>);

/// Starts the gamepad thread, which ends when it first fails to send a message.
///
/// A device in `calibrated` is ignored unless it is marked as a gamepad. If it is, only the actions that its
/// calibration leaves out are read here.
pub fn spawn(
    spec: GamepadSpec,
    calibrated: Vec<DeviceSpec>,
    rumble: RumbleStrength,
    messages: Sender<Message>,
) -> Sender<Rebinding> {
    let (rebind, rebindings) = crossbeam_channel::unbounded();
    // gilrs' default filters are off, because they drop small changes and add a dead zone of their own.
    let open = || {
        GilrsBuilder::new()
            .with_default_filters(false)
            .set_update_state(false)
            .with_force_feedback(rumbler::USES_GILRS)
            .build()
            .map_err(|error| error.to_string())
    };
    std::thread::spawn(move || match open() {
        Ok(gilrs) => listen(gilrs, spec, calibrated, &rebindings, &rumble, &messages),
        Err(error) => say!("warning: gamepads are off: {error}"),
    });
    rebind
}

/// The thread's loop: turns gilrs events into messages, and updates the rumble of the active gamepad.
fn listen(
    mut gilrs: Gilrs,
    mut spec: GamepadSpec,
    mut calibrated: Vec<DeviceSpec>,
    rebindings: &Receiver<Rebinding>,
    rumble: &RumbleStrength,
    messages: &Sender<Message>,
) {
    let id_of = |pad: gilrs::Gamepad| device_id(pad.vendor_id().unwrap_or(0), pad.product_id().unwrap_or(0));
    gilrs
        .gamepads()
        .filter(|&(_, pad)| DeviceSpec::find(&calibrated, &id_of(pad)).is_none())
        .for_each(|(_, pad)| say!("gamepad connected: {}", pad.name()));
    let mut pads: HashMap<GamepadId, Bindings> = HashMap::new();
    let (mut rumbler, mut last_rumble, mut active_pad) = (Rumbler::default(), Instant::now(), None);
    loop {
        if let Some(rebinding) = rebindings.try_iter().last() {
            (spec.bindings, calibrated) = rebinding;
            // A newly calibrated device is no longer read here, so its last position must not go on steering.
            let is_any_held = pads.values().any(|pad| pad.analogue_input() != Default::default());
            if is_any_held && messages.send(Message::Gamepad(Default::default())).is_err() {
                return;
            }
            pads.values_mut().for_each(|pad| pad.controls.clear());
        }
        if last_rumble.elapsed() >= RUMBLE_INTERVAL {
            last_rumble = Instant::now();
            rumbler.update(&mut gilrs, active_pad, rumble.take() * spec.rumble.unwrap_or(1.0) as f32);
        }
        let Some(event) =
            gilrs.next_event_blocking(Some(RUMBLE_INTERVAL)).filter_ev(&axis_dpad_to_button, &mut gilrs)
        else {
            continue;
        };
        // Update after filtering: the filter emits a D-pad release only if the state still shows it pressed.
        gilrs.update(&event);
        let device = DeviceSpec::find(&calibrated, &id_of(gilrs.gamepad(event.id)));
        if device.is_some_and(|device| !device.pad) {
            continue;
        }
        active_pad = Some(event.id);
        let pad = pads.entry(event.id).or_default();
        if pad.controls.is_empty() {
            pad.controls.clone_from(&spec.bindings.controls);
            pad.controls.retain(|&action, _| !device.is_some_and(|device| device.overrides(action)));
        }
        let before = pad.analogue_input();
        let mut set = |name: String, value: f32| {
            let Some(name) = pad_control_names().find(|known| *known == name) else { return Vec::new() };
            let (control, was_down) = (Control::Pad(name), pad.is_down(name));
            let actions = pad.set(name, ramp(value.into(), spec.dead_zone, 1.0));
            let change = (pad.is_down(name) != was_down).then_some(Message::Control(control, !was_down));
            actions.into_iter().map(|action| Message::PressedBy(control, action)).chain(change).collect()
        };
        let pressed = match event.event {
            EventType::ButtonChanged(button, value, _) => set(format!("{button:?}"), value),
            EventType::AxisChanged(axis, value, _) => {
                [set(format!("{axis:?}+"), value), set(format!("{axis:?}-"), -value)].concat()
            }
            EventType::Connected | EventType::Disconnected => {
                let change = if event.event == EventType::Connected { "connected" } else { "disconnected" };
                say!("gamepad {change}: {}", gilrs.gamepad(event.id).name());
                pad.release_all();
                Vec::new()
            }
            _ => continue,
        };

        // Send only changes, so that an idle gamepad's noise within its dead zone does not take over.
        let moved = Some(pad.analogue_input()).filter(|now| *now != before).map(|mut input| {
            input.steering = libm::pow(input.steering.abs(), spec.steering_exponent).copysign(input.steering);
            Message::Gamepad(input)
        });
        if pressed.into_iter().chain(moved).any(|message| messages.send(message).is_err()) {
            return;
        }
    }
}
