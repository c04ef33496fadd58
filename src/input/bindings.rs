//! Bindings from keys, buttons and half axes to actions.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::vehicle::DriverInput;

/// Something that a key or button can be bound to.
///
/// The order matters: the variants before `ShiftUp` are analogue, and follow their control's level. The rest
/// are one-shot, and fire once for each press.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Throttle,
    Brake,
    Left,
    Right,
    Handbrake,
    Clutch,
    /// One of a tank's twin levers. Pulling one steers to its side, and pulling both brakes.
    LeftLever,
    RightLever,
    TurretLeft,
    TurretRight,
    GunUp,
    GunDown,
    Fire,
    ShiftUp,
    ShiftDown,
    Drive,
    Neutral,
    Reverse,
    /// Toggles the low range.
    LowRange,
    /// Toggles the ABS.
    Abs,
    /// Toggles the traction control.
    TractionControl,
    /// Toggles the gun's stabiliser.
    Stabiliser,
    Pause,
    /// Advances by a single step.
    Step,
    Reset,
    /// Stands the vehicle upright where it is, and refits its tracks.
    Recover,
    /// Goes back three seconds, in a drive or a replay.
    Rewind,
    /// Skips forward three seconds in a replay.
    Forward,
    SlowMotion,
    /// Hands control from a replay to the driver.
    TakeOver,
    SaveReplay,
    /// Doubles the time step.
    LongerStep,
    /// Halves the time step.
    ShorterStep,
    /// Switches to the next camera mode.
    Camera,
    /// Toggles whether the turret's controls turn the driver's head instead.
    Look,
    /// Toggles the engineering figures.
    Figures,
    /// Toggles the tuning panel.
    Tuning,
    /// Toggles colouring the tracks by tension.
    Tension,
    /// Toggles colouring bodies as awake, asleep, kinematic or static.
    BodyStates,
    /// Toggles drawing contact points.
    Contacts,
    /// Toggles drawing contact forces.
    Forces,
    Menu,
    Help,
    Quit,
}

impl Action {
    /// Every action, in order.
    #[cfg(feature = "view")]
    pub fn all() -> impl Iterator<Item = Self> {
        use serde::de::value::{Error, U32Deserializer};
        (0..).map_while(|index| Self::deserialize(U32Deserializer::<Error>::new(index)).ok())
    }

    /// The action's key in a control profile, such as `shift_up`.
    pub fn name(self) -> String {
        serde_json::to_value(self).ok().and_then(|name| name.as_str().map(String::from)).unwrap_or_default()
    }

    fn is_analogue(self) -> bool {
        self < Self::ShiftUp
    }

    /// Whether the action only changes what the window shows. The physics thread forwards such actions to it.
    pub fn is_for_window(self) -> bool {
        use Action::{BodyStates, Camera, Contacts, Figures, Forces, Help, Tension, Tuning};
        matches!(self, Camera | Figures | Help | Tuning | Tension | BodyStates | Contacts | Forces)
    }
}

/// One device's bindings, and the current levels of its physical controls.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, serde::Serialize)]
#[serde(transparent)]
pub struct Bindings {
    /// For each action, the names of the keys, buttons or half axes that are bound to it.
    pub controls: BTreeMap<Action, Vec<String>>,
    /// The latest level of each physical control, from 0 to 1, by name.
    #[serde(skip)]
    levels: BTreeMap<String, f64>,
}

impl Bindings {
    /// Sets a control's level, from 0 to 1. If that is a new press, returns the one-shot actions bound to it.
    pub fn set(&mut self, control: &str, level: f64) -> Vec<Action> {
        let is_press = level >= 0.5 && !self.is_down(control);
        self.levels.insert(control.into(), level);
        let bound = self.controls.iter().filter(|(_, names)| names.iter().any(|name| name == control));
        bound.map(|(&action, _)| action).filter(|action| is_press && !action.is_analogue()).collect()
    }

    /// Whether the control's level is at least 0.5.
    pub fn is_down(&self, control: &str) -> bool {
        self.levels.get(control).is_some_and(|&level| level >= 0.5)
    }

    pub fn release_all(&mut self) {
        self.levels.clear();
    }

    /// The driver input from the analogue actions. Each takes the highest level among its controls.
    pub fn analogue_input(&self) -> DriverInput {
        let level = |action| {
            let names = self.controls.get(&action).into_iter().flatten();
            names.filter_map(|name| self.levels.get(name).copied()).fold(0.0, f64::max)
        };
        let levers = [Action::LeftLever, Action::RightLever].map(level);
        DriverInput {
            turret: level(Action::TurretLeft) - level(Action::TurretRight),
            gun: level(Action::GunUp) - level(Action::GunDown),
            steering: level(Action::Left).max(levers[0]) - level(Action::Right).max(levers[1]),
            throttle: level(Action::Throttle),
            brake: level(Action::Brake).max(levers[0].min(levers[1])),
            handbrake: level(Action::Handbrake),
            clutch: level(Action::Clutch),
            fire: level(Action::Fire),
            ..DriverInput::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::input::Profile;

    #[test]
    fn one_lever_steers_to_its_side_and_both_levers_brake() {
        let mut levers = Profile::load("twin-levers").unwrap().gamepad.bindings;
        levers.set("LeftStickY-", 0.75);
        assert_eq!((levers.analogue_input().steering, levers.analogue_input().brake), (0.75, 0.0));
        levers.set("RightStickY-", 1.0);
        assert_eq!((levers.analogue_input().steering, levers.analogue_input().brake), (-0.25, 0.75));
    }
}
