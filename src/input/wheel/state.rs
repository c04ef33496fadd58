//! Tracks a calibrated device's axes, buttons and shifter, and maps them to driver input.

use std::collections::BTreeMap;

use super::{DeviceSpec, Event};
use crate::input::axis::{AxisSpec, read_axes, steering_axis};
use crate::input::{Bindings, Message};
use crate::vehicle::{DriverInput, Gear};

/// A device's calibration, and the current state of its controls.
pub struct DeviceState {
    pub spec: DeviceSpec,
    /// Raw values by axis code, only for axes that have sent an event. Before that the kernel reports 0,
    /// which for many pedals means fully pressed.
    axes: BTreeMap<u16, i32>,
    buttons: Bindings,
    /// The key code of the H-pattern gate that the shifter is in. `None` between gates.
    gear_held: Option<u16>,
}

impl DeviceState {
    pub fn new(spec: DeviceSpec) -> Self {
        let mut buttons = Bindings::default();
        buttons.controls =
            spec.buttons.iter().map(|(&action, code)| (action, vec![code.to_string()])).collect();
        Self { spec, axes: BTreeMap::new(), buttons, gear_held: None }
    }

    /// Applies an event, and returns the button presses and gear changes that it causes. Analogue changes are
    /// read with `input`.
    pub fn handle_event(&mut self, event: Event) -> Vec<Message> {
        let (code, is_down) = match event {
            Event::Axis(code, value) => {
                self.axes.insert(code, value);
                return Vec::new();
            }
            Event::Button(code, is_down) => (code, is_down),
        };
        let gear = self.spec.gears.iter().find(|gate| *gate.1 == code).and_then(|gate| Gear::parse(gate.0));
        // A report may press the new gate before it releases the old one, so only a release of the current
        // gate selects neutral.
        let gear_change = gear.filter(|_| is_down || self.gear_held == Some(code)).map(|gear| {
            self.gear_held = is_down.then_some(code);
            Message::Shifter(if is_down { gear } else { Gear::Neutral })
        });
        self.buttons
            .set(&code.to_string(), is_down.into())
            .into_iter()
            .map(Message::Pressed)
            .chain(gear_change)
            .collect()
    }

    pub fn steering_axis(&self) -> Option<&AxisSpec> {
        steering_axis(&self.spec.axis)
    }

    /// The steering axis' normalised position, unclamped, for force feedback. `None` if the device has no
    /// steering axis, or it has not reported yet.
    pub fn wheel_position(&self) -> Option<f64> {
        let axis = self.steering_axis()?;
        Some(axis.position(f64::from(*self.axes.get(&axis.source)?)))
    }

    pub fn input(&self) -> DriverInput {
        read_axes(&self.spec.axis, |code| self.axes.get(&code).map(|&raw| raw.into()))
            .combined_with(self.buttons.analogue_input())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_h_pattern_is_in_neutral_between_its_gates() {
        let gears = [("1".into(), 300), ("R".into(), 301)].into();
        let mut shifter = DeviceState::new(DeviceSpec { gears, ..DeviceSpec::default() });
        let moves = [(300, true), (301, true), (300, false), (301, false)];
        let messages =
            moves.map(|(code, is_down)| shifter.handle_event(Event::Button(code, is_down))).concat();
        assert_eq!(messages, [Gear::Manual(1), Gear::Reverse, Gear::Neutral].map(Message::Shifter));
    }
}
