//! Tells the driver what to press when that is not obvious, in the terms of the device in their hands.

use kiss3d::egui::{Painter, Rect};

use super::messages::draw_prompts;
use crate::input::Action;
use crate::runtime::Frame;
use crate::vehicle::Gear;
use crate::view::controls::{Controls, Device};
use crate::view::ui::title_of;

/// Below this speed the vehicle has stopped, m/s.
const STOPPED_SPEED: f64 = 0.3;
/// How long it must stand with the throttle open, or on its side, to count as stuck, s.
const STUCK_TIME: f64 = 2.5;
/// It is on its side once its own z axis has less than this much of the world's.
const UPRIGHT: f64 = 0.5;

#[derive(Default)]
pub struct Prompts {
    /// Whether the driver has moved off. Until then the basic controls are shown.
    has_driven: bool,
    /// The simulated time at which the vehicle was last not stuck, s.
    free_at: f64,
    lines: Vec<String>,
}

impl Prompts {
    /// Works out the prompts for a frame. `brake_reverses` is that setting. The basic controls are shown only if
    /// `is_uncluttered`.
    pub fn update(&mut self, frame: &Frame, controls: &Controls, brake_reverses: bool, is_uncluttered: bool) {
        let (status, speed) = (&frame.status, frame.dashboard.map_or(0.0, |dashboard| dashboard.speed.abs()));
        // `action`'s control, as in "press U to recover". Where none is bound the menu has a row for it.
        let press = |verb: &str, action, effect: &str| {
            controls
                .label(action)
                .map_or(format!("open the menu to {effect}"), |label| format!("{verb} {label} to {effect}"))
        };
        let is_on_side = frame.chassis_pose().is_some_and(|pose| pose.axis(2).z < UPRIGHT);
        let is_pushing = status.input.throttle > 0.5
            && status.input.gear != Gear::Neutral
            && status.input.handbrake == 0.0;
        if speed > STOPPED_SPEED || !(is_on_side || is_pushing) || frame.time < self.free_at {
            self.free_at = frame.time;
        }
        self.has_driven |= !status.is_automatic && speed > 1.0;
        let is_stuck = frame.time - self.free_at > STUCK_TIME && !status.is_automatic;
        let has_easy_reverse =
            brake_reverses && controls.active != Device::Wheel && status.input.gear == Gear::Drive;
        let reverse = if has_easy_reverse {
            press("hold", Action::Brake, "reverse")
        } else {
            press("press", Action::Reverse, "reverse")
        };

        self.lines.clear();
        let mut add =
            |is_due: bool, line: &dyn Fn() -> String| self.lines.extend(is_due.then(|| title_of(&line())));
        add(status.is_paused, &|| format!("paused: {}", press("press", Action::Pause, "go on")));
        add(status.slow_motion_level > 0, &|| format!("1/{} speed", 1 << status.slow_motion_level));
        add(status.rig_is_silent, &|| "no input from the rig".into());
        add(status.bus_is_silent, &|| "no input from the CAN bus".into());
        add(status.driver == "script", &|| {
            format!("a script is driving: {}", press("press", Action::Throttle, "take over"))
        });
        for failure in frame.dashboard.iter().flat_map(|dashboard| dashboard.track_failures).flatten() {
            add(true, &|| format!("{failure}: {}", press("press", Action::Recover, "refit it")));
        }
        add(is_stuck && is_on_side, &|| press("press", Action::Recover, "recover"));
        add(is_stuck && !is_on_side && status.input.gear != Gear::Reverse, &|| {
            format!("{reverse}, or {}", press("press", Action::Recover, "recover"))
        });
        add(status.is_auto_reversing && speed < STOPPED_SPEED && status.input.throttle == 0.0, &|| {
            press("press", Action::Throttle, "drive forwards")
        });
        add(is_uncluttered && !self.has_driven && !status.is_automatic, &|| {
            let all = [
                (Action::Throttle, "go"),
                (Action::Brake, if has_easy_reverse { "brake, hold to reverse" } else { "brake" }),
                (Action::Menu, "menu"),
            ];
            let shown = all.iter().filter(|(action, _)| frame.dashboard.is_some() || *action == Action::Menu);
            let help = controls
                .labels(controls.active, Action::Help)
                .into_iter()
                .take(1)
                .map(|label| format!("{label}: help"));
            let parts =
                shown.filter_map(|(action, effect)| Some(format!("{}: {effect}", controls.label(*action)?)));
            parts.chain(help).collect::<Vec<_>>().join("   ·   ")
        });
    }

    /// Draws the prompts at the top of `free`, and takes their space.
    pub fn draw(&self, painter: &Painter, free: &mut Rect) {
        draw_prompts(painter, free, &self.lines);
    }
}
