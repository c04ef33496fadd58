//! Which key, button or half of an axis does what.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::vehicle::DriverInput;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Throttle,
    Brake,
    Left,
    Right,
    Handbrake,
    Clutch,
    /// Twin tank levers: pulling one steers that way, and pulling both brakes.
    LeftLever,
    RightLever,
    TurretLeft,
    TurretRight,
    GunUp,
    GunDown,
    ShiftUp,
    ShiftDown,
    Drive,
    Neutral,
    Reverse,
    /// These three switch on and off.
    LowRange,
    Abs,
    TractionControl,
    Pause,
    Step,
    Reset,
    /// Stands the vehicle upright where it is.
    Recover,
    /// Three seconds back, in a drive or a replay; and as far forwards in a replay.
    Rewind,
    Forward,
    SlowMotion,
    TakeOver,
    SaveReplay,
    /// These two double and halve the step.
    LongerStep,
    ShorterStep,
    Camera,
    Tuning,
    Tension,
    BodyStates,
    Contacts,
    Forces,
    Menu,
    Help,
    Quit,
}

impl Action {
    /// As a profile spells it.
    pub fn name(self) -> String {
        serde_json::to_value(self).ok().and_then(|name| name.as_str().map(String::from)).unwrap_or_default()
    }

    fn is_analogue(self) -> bool {
        self < Self::ShiftUp
    }
}

impl Action {
    /// Whether it changes only what the window shows, so that the physics thread passes it on.
    pub fn is_for_window(self) -> bool {
        use Action::{BodyStates, Camera, Contacts, Forces, Help, Tension, Tuning};
        matches!(self, Camera | Help | Tuning | Tension | BodyStates | Contacts | Forces)
    }
}

/// A move in the menu. These cannot be bound, so no profile can leave a pad without them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MenuInput {
    /// Opens or closes the menu.
    Menu,
    Up,
    Down,
    Left,
    Right,
    Accept,
    Back,
}

impl MenuInput {
    /// Of a pad's button or half axis.
    pub fn of(control: &str) -> Option<Self> {
        Some(match control {
            "DPadUp" | "LeftStickY+" => Self::Up,
            "DPadDown" | "LeftStickY-" => Self::Down,
            "DPadLeft" | "LeftStickX-" => Self::Left,
            "DPadRight" | "LeftStickX+" => Self::Right,
            "South" => Self::Accept,
            "East" => Self::Back,
            _ => return None,
        })
    }
}

/// One device's bindings, and where its controls stand.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Bindings {
    pub controls: BTreeMap<Action, Vec<String>>,
    #[serde(skip)]
    levels: BTreeMap<String, f64>,
}

impl Bindings {
    /// Moves a control to `level`, from 0 to 1. Returns the one-off actions that this presses.
    pub fn set(&mut self, control: &str, level: f64) -> Vec<Action> {
        let is_press = self.would_press(control, level);
        self.levels.insert(control.into(), level);
        let bound = self.controls.iter().filter(|(_, names)| names.iter().any(|name| name == control));
        bound.map(|(&action, _)| action).filter(|action| is_press && !action.is_analogue()).collect()
    }

    pub fn would_press(&self, control: &str, level: f64) -> bool {
        level >= 0.5 && self.levels.get(control).is_none_or(|&before| before < 0.5)
    }

    pub fn release_all(&mut self) {
        self.levels.clear();
    }

    pub fn analogue(&self) -> DriverInput {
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
            ..DriverInput::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::input::Profile;

    #[test]
    fn one_lever_steers_its_way_and_both_brake() {
        let mut levers = Profile::load("twin-levers").unwrap().gamepad.bindings;
        levers.set("LeftStickY-", 0.75);
        assert_eq!((levers.analogue().steering, levers.analogue().brake), (0.75, 0.0));
        levers.set("RightStickY-", 1.0);
        assert_eq!((levers.analogue().steering, levers.analogue().brake), (-0.25, 0.75));
    }
}
