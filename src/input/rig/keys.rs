//! The keys of a rig's messages, and what a value given to each does. The text framing names them in each message,
//! and the binary framing in the profile's `send` list.

use arrayvec::{ArrayString, ArrayVec};

use super::message::{RigState, SAVE_SLOTS};
use crate::signals::Signal;
use crate::vehicle::demands::{ROAD_WHEEL_ANGLE, STEERING_TORQUE, STEERING_WHEEL};
use crate::vehicle::{CONTROLS, Gear};

/// The limit on the unclamped steering, in multiples of full lock. No real wheel turns further.
pub const MAX_WHEEL_POSITION: f64 = 10.0;
/// The most steps that one message can ask for.
const MAX_STEPS: f64 = 100_000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    /// One of the main vehicle's controls, by its index in `CONTROLS`.
    Control(usize),
    Gear,
    /// Any other input signal, by its index in `Keys::inputs`.
    Input(usize),
    Steps,
    Reset,
    Restore,
    Save,
}

const LOCKSTEP_KEYS: [(&str, Key); 4] =
    [("steps", Key::Steps), ("reset", Key::Reset), ("restore", Key::Restore), ("save", Key::Save)];

/// The keys that a drive accepts.
#[derive(Clone, Default)]
pub struct Keys {
    /// The names of the input signals that `RigState` does not hold, in alphabetical order.
    pub inputs: Vec<String>,
    is_lockstep: bool,
}

impl Keys {
    pub fn new(signals: &[Signal], is_lockstep: bool) -> Self {
        let is_other =
            |signal: &&Signal| signal.range.is_some() && Self::default().find(&signal.name).is_none();
        let mut inputs: Vec<_> = signals.iter().filter(is_other).map(|signal| signal.name.clone()).collect();
        inputs.sort();
        Self { inputs, is_lockstep }
    }

    pub fn find(&self, name: &str) -> Option<Key> {
        (CONTROLS.iter().position(|control| control.name == name).map(Key::Control))
            .or((name == "gear").then_some(Key::Gear))
            .or_else(|| self.inputs.binary_search_by_key(&name, String::as_str).ok().map(Key::Input))
            .or_else(|| LOCKSTEP_KEYS.iter().find(|key| self.is_lockstep && key.0 == name).map(|key| key.1))
    }

    /// Like `find`, but `steps` is accepted in real time too, where it has no effect. A board whose frames have a
    /// fixed layout then works in both modes.
    pub fn find_for_frame(&self, name: &str) -> Option<Key> {
        self.find(name).or((name == "steps").then_some(Key::Steps))
    }

    /// The indices of the inputs that take the place of `steering`.
    pub fn steering_angles(&self) -> impl Iterator<Item = usize> {
        let index_of = |name| if let Some(Key::Input(index)) = self.find(name) { Some(index) } else { None };
        [STEERING_WHEEL.name, ROAD_WHEEL_ANGLE.name, STEERING_TORQUE.name].map(index_of).into_iter().flatten()
    }
}

/// The lockstep keys of one message.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lockstep {
    pub steps: Option<u32>,
    pub resets: bool,
    /// The indices of slots.
    pub restore: Option<usize>,
    pub save: Option<usize>,
}

impl Lockstep {
    /// The number of steps to take: by default one, or none in a message that resets, restores or saves.
    pub fn step_count(&self) -> u32 {
        self.steps.unwrap_or(u32::from(*self == Self::default()))
    }
}

/// One message while it is parsed.
#[derive(Default)]
pub struct Draft {
    pub state: RigState,
    pub lockstep: Lockstep,
    /// The index of each input that the message names, with its value, or `None` to release it.
    pub writes: Vec<(usize, Option<f64>)>,
    /// Whether the message has a `steering` key.
    pub steers_by_fraction: bool,
}

impl Draft {
    /// Gives `key` a number, or releases it if `value` is `None`. Returns `None` if the key cannot take that.
    pub fn set(&mut self, key: Key, value: Option<f64>) -> Option<()> {
        if value.is_some_and(|value| !value.is_finite()) {
            return None;
        }
        let whole = |max: f64| value.filter(|value| value.fract() == 0.0 && (0.0..=max).contains(value));
        let slot = || whole(SAVE_SLOTS as f64).map(|number| (number as usize).checked_sub(1));
        match key {
            Key::Control(index) => {
                let control = &CONTROLS[index];
                // Clamp instead of rejecting, since a potentiometer's end points are never exact.
                *(control.field)(&mut self.state.input) = value?.clamp(control.min, 1.0);
                if control.name == "steering" {
                    self.state.wheel = value?.clamp(-MAX_WHEEL_POSITION, MAX_WHEEL_POSITION);
                    self.steers_by_fraction = true;
                }
            }
            Key::Gear => self.state.input.gear = Gear::from_signal(value?),
            Key::Input(index) => self.writes.push((index, value)),
            Key::Steps => self.lockstep.steps = Some(whole(MAX_STEPS)? as u32),
            Key::Reset => self.lockstep.resets = whole(1.0)? == 1.0,
            Key::Restore => self.lockstep.restore = slot()?,
            Key::Save => self.lockstep.save = slot()?,
        }
        Some(())
    }
}

/// Counts keys by name in a fixed space. Once that is full, new names are counted together.
#[derive(Clone, Default)]
pub struct Tally {
    pub counts: ArrayVec<(ArrayString<64>, u64), 32>,
}

impl Tally {
    pub fn add(&mut self, key: &str) {
        let mut name = ArrayString::new();
        // A name is printed, so it must not carry a terminal's control codes.
        let printable =
            key.chars().map(|character| if character.is_ascii_graphic() { character } else { '?' });
        printable.take(name.capacity()).for_each(|character| name.push(character));
        let position =
            |counts: &[(ArrayString<64>, u64)], name: &str| counts.iter().position(|entry| &entry.0 == name);
        if position(&self.counts, &name).is_none() && self.counts.remaining_capacity() <= 1 {
            name.clear();
            name.push_str("and others");
        }
        match position(&self.counts, &name) {
            Some(index) => self.counts[index].1 += 1,
            None => self.counts.push((name, 1)),
        }
    }
}

/// The keys that were at fault in a rig's messages.
#[derive(Default)]
pub struct KeyFaults {
    pub unknown: Tally,
    /// Known keys whose value was not one that they can take.
    pub bad_values: Tally,
}
