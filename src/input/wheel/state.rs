//! Tracks a calibrated device's axes, buttons and shifter, and maps them to driver input.

use std::collections::BTreeMap;

use super::{DeviceSpec, Event};
use crate::input::axis::{AxisSpec, read_axes, steering_axis};
use crate::input::{Action, Bindings, Control, MenuInput, Message};
use crate::vehicle::{DriverInput, Gear};

/// `ABS_HAT0X` and `ABS_HAT0Y` of linux/input-event-codes.h, each with the directions of its negative and positive side.
pub const HAT_AXES: [(u16, [MenuInput; 2]); 2] =
    [(0x10, [MenuInput::Left, MenuInput::Right]), (0x11, [MenuInput::Up, MenuInput::Down])];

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

    /// Takes over the axes' readings from the state that this one replaces.
    pub fn keep_axes_of(&mut self, old: Self) {
        self.axes = old.axes;
    }

    /// Applies an event, and returns the button presses and gear changes that it causes. Analogue changes are
    /// read with `input`.
    pub fn handle_event(&mut self, event: Event) -> Vec<Message> {
        let (code, is_down) = match event {
            Event::Axis(code, value) => {
                let before = self.axes.insert(code, value).unwrap_or(0);
                return self.hat_messages(code, [before, value]);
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
        // In a menu the paddles accept and go back. A gamepad's buttons reach the window through its own thread.
        let paddles = [(Action::ShiftUp, MenuInput::Accept), (Action::ShiftDown, MenuInput::Back)];
        let paddle = paddles.into_iter().find(|(action, _)| self.spec.buttons.get(action) == Some(&code));
        let control =
            Control::Button(self.spec.numeric_id().unwrap_or_default(), code, paddle.map(|paddle| paddle.1));
        let change = (!self.spec.pad && gear.is_none()).then_some(Message::Control(control, is_down));
        let actions = self.buttons.set(&code.to_string(), is_down.into());
        actions
            .into_iter()
            .map(|action| Message::PressedBy(control, action))
            .chain(gear_change)
            .chain(change)
            .collect()
    }

    /// The releases and presses of a wheel's hat switch, when the axis `code` goes from one value to another.
    fn hat_messages(&self, code: u16, values: [i32; 2]) -> Vec<Message> {
        let is_free = !self.spec.pad && self.spec.axis.iter().all(|axis| axis.source != code);
        let Some((_, directions)) = HAT_AXES.iter().find(|hat| hat.0 == code && is_free) else {
            return Vec::new();
        };
        let changes = values.into_iter().zip([false, true]).filter(|&(value, _)| value != 0);
        changes
            .map(|(value, is_down)| {
                Message::Control(Control::Hat(directions[usize::from(value > 0)]), is_down)
            })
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
