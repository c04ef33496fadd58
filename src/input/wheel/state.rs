//! Where a device's controls stand.

use std::collections::BTreeMap;

use super::{DeviceSpec, Event};
use crate::input::axis::{AxisSpec, read_axes, steering_axis};
use crate::input::{Bindings, Message};
use crate::vehicle::{DriverInput, Gear};

pub struct DeviceState {
    pub spec: DeviceSpec,
    /// Only those that have spoken: until then the kernel says 0, which for many a pedal is right down.
    axes: BTreeMap<u16, i32>,
    buttons: Bindings,
    gear_held: Option<u16>,
}

impl DeviceState {
    pub fn new(spec: DeviceSpec) -> Self {
        let mut buttons = Bindings::default();
        buttons.controls =
            spec.buttons.iter().map(|(&action, code)| (action, vec![code.to_string()])).collect();
        Self { spec, axes: BTreeMap::new(), buttons, gear_held: None }
    }

    /// Returns what it sets off, besides a change of `input`.
    pub fn take(&mut self, event: Event) -> Vec<Message> {
        let (code, is_down) = match event {
            Event::Axis(code, value) => {
                self.axes.insert(code, value);
                return Vec::new();
            }
            Event::Button(code, is_down) => (code, is_down),
        };
        let gear = self.spec.gears.iter().find(|gate| *gate.1 == code).and_then(|gate| Gear::parse(gate.0));
        // One report may press the new gate before it lets go of the old.
        let lever = gear.filter(|_| is_down || self.gear_held == Some(code)).map(|gear| {
            self.gear_held = is_down.then_some(code);
            Message::Lever(if is_down { gear } else { Gear::Neutral })
        });
        self.buttons
            .set(&code.to_string(), is_down.into())
            .into_iter()
            .map(Message::Pressed)
            .chain(lever)
            .collect()
    }

    pub fn steering_axis(&self) -> Option<&AxisSpec> {
        steering_axis(&self.spec.axis)
    }

    /// Where the steering axis stands, for force feedback. It is `None` until the axis has reported.
    pub fn wheel_position(&self) -> Option<f64> {
        let axis = self.steering_axis()?;
        Some(axis.position(f64::from(*self.axes.get(&axis.source)?)))
    }

    pub fn input(&self) -> DriverInput {
        read_axes(&self.spec.axis, |code| self.axes.get(&code).map(|&raw| raw.into()))
            .with(self.buttons.analogue())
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
        let said = moves.map(|(code, is_down)| shifter.take(Event::Button(code, is_down))).concat();
        assert_eq!(said, [Gear::Manual(1), Gear::Reverse, Gear::Neutral].map(Message::Lever));
    }
}
