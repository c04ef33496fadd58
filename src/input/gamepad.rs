//! Gamepads, through gilrs. They may come and go at any time; the one that moved last drives.

use std::collections::HashMap;

use crossbeam_channel::Sender;
use gilrs::ev::filter::{Filter, axis_dpad_to_button};
use gilrs::{EventType, Gilrs, GilrsBuilder};

use super::profile::GamepadSpec;
use super::{Bindings, Message};
use crate::math::ramp;

/// Starts the thread. It ends at the first event after the channel has closed.
pub fn spawn(spec: GamepadSpec, messages: Sender<Message>) {
    // The default filters drop small changes and add a dead zone of their own.
    let open = || {
        GilrsBuilder::new()
            .with_default_filters(false)
            .with_force_feedback(false)
            .build()
            .map_err(|error| error.to_string())
    };
    std::thread::spawn(move || match open() {
        Ok(gilrs) => listen(gilrs, &spec, &messages),
        Err(error) => eprintln!("warning: gamepads are off: {error}"),
    });
}

fn listen(mut gilrs: Gilrs, spec: &GamepadSpec, messages: &Sender<Message>) {
    gilrs.gamepads().for_each(|(_, pad)| eprintln!("gamepad connected: {}", pad.name()));
    let mut pads: HashMap<gilrs::GamepadId, Bindings> = HashMap::new();
    loop {
        let Some(event) = gilrs.next_event_blocking(None).filter_ev(&axis_dpad_to_button, &mut gilrs) else {
            continue;
        };
        let pad = pads.entry(event.id).or_insert_with(|| spec.bindings.clone());
        let before = pad.analogue();
        let mut set = |name: String, value: f32| pad.set(&name, ramp(value.into(), spec.dead_zone, 1.0));
        let pressed = match event.event {
            EventType::ButtonChanged(button, value, _) => set(format!("{button:?}"), value),
            EventType::AxisChanged(axis, value, _) => {
                [set(format!("{axis:?}+"), value), set(format!("{axis:?}-"), -value)].concat()
            }
            EventType::Connected | EventType::Disconnected => {
                let news = if event.event == EventType::Connected { "connected" } else { "disconnected" };
                eprintln!("gamepad {news}: {}", gilrs.gamepad(event.id).name());
                pad.release_all();
                Vec::new()
            }
            _ => continue,
        };

        // A second pad that only trembles inside its dead zone must not take over.
        let moved = Some(pad.analogue()).filter(|now| *now != before).map(|mut input| {
            input.steering = libm::pow(input.steering.abs(), spec.steering_exponent).copysign(input.steering);
            Message::Gamepad(input)
        });
        if pressed
            .into_iter()
            .map(Message::Pressed)
            .chain(moved)
            .any(|message| messages.send(message).is_err())
        {
            return;
        }
    }
}
