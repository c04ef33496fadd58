//! Reads gamepads through gilrs. They may be plugged in or out at any time; the one that moved last drives.

mod rumbler;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use gilrs::ev::filter::{Filter, axis_dpad_to_button};
use gilrs::{EventType, GamepadId, Gilrs, GilrsBuilder};

use self::rumbler::Rumbler;
use super::profile::GamepadSpec;
use super::rumble::RumbleStrength;
use super::wheel::{DeviceSpec, device_id};
use super::{Bindings, MenuInput, Message};
use crate::console::say;
use crate::math::ramp;

/// How often the rumble is updated.
const RUMBLE_INTERVAL: Duration = Duration::from_millis(50);

/// Starts the gamepad thread, which ends when it first fails to send a message.
///
/// A device in `calibrated` is ignored unless it is marked as a gamepad. If it is, only the actions that its
/// calibration leaves out are read here.
pub fn spawn(
    spec: GamepadSpec,
    calibrated: Vec<DeviceSpec>,
    rumble: RumbleStrength,
    messages: Sender<Message>,
) {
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
        Ok(gilrs) => listen(gilrs, &spec, &calibrated, &rumble, &messages),
        Err(error) => say!("warning: gamepads are off: {error}"),
    });
}

/// The thread's loop: turns gilrs events into messages, and updates the rumble of the active gamepad.
fn listen(
    mut gilrs: Gilrs,
    spec: &GamepadSpec,
    calibrated: &[DeviceSpec],
    rumble: &RumbleStrength,
    messages: &Sender<Message>,
) {
    let profile = |pad: gilrs::Gamepad| {
        let id = device_id(pad.vendor_id().unwrap_or(0), pad.product_id().unwrap_or(0));
        DeviceSpec::find(calibrated, &id)
    };
    gilrs
        .gamepads()
        .filter(|&(_, pad)| profile(pad).is_none())
        .for_each(|(_, pad)| say!("gamepad connected: {}", pad.name()));
    let mut pads: HashMap<GamepadId, Bindings> = HashMap::new();
    let (mut rumbler, mut last_rumble, mut active_pad) = (Rumbler::default(), Instant::now(), None);
    loop {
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
        let device = profile(gilrs.gamepad(event.id));
        if device.is_some_and(|device| !device.pad) {
            continue;
        }
        active_pad = Some(event.id);
        let pad = pads.entry(event.id).or_insert_with(|| {
            let mut bindings = spec.bindings.clone();
            bindings.controls.retain(|&action, _| !device.is_some_and(|device| device.overrides(action)));
            bindings
        });
        let before = pad.analogue_input();
        let mut set = |name: String, value: f32| {
            let level = ramp(value.into(), spec.dead_zone, 1.0);
            let menu_input = MenuInput::from_control(&name).filter(|_| pad.would_press(&name, level));
            pad.set(&name, level)
                .into_iter()
                .map(Message::Pressed)
                .chain(menu_input.map(Message::Navigate))
                .collect::<Vec<_>>()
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
