//! The window's input handling: the mouse, and the buttons that other devices send by way of the physics thread.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use kiss3d::egui::{self, Pos2};
use kiss3d::event::{Action as KeyAction, Key, MouseButton, WindowEvent};

use super::Viewer;
use crate::input::{Action, Control, Focus, MenuInput, Message};
use crate::math::Vec2;
use crate::view::controls::Device;
use crate::view::menu::{Command, Departure, open_file};
use crate::view::ui::FormInput;

/// A press that moves further than this before its release is a drag and not a click, in points.
const CLICK_SLOP: f32 = 4.0;
/// The points that a list scrolls for each unit of kiss3d's scroll event, which has ten to a notch.
const SCROLL_SCALE: f32 = 5.0;
/// A held direction on a gamepad or a wheel repeats after the first of these times, and then at the second.
const REPEAT_TIMES: [Duration; 2] = [Duration::from_millis(450), Duration::from_millis(80)];
/// A thrown ball starts this far in front of the camera, m.
const THROW_DISTANCE: f64 = 1.0;
/// A thrown ball's initial speed, m/s.
const THROW_SPEED: f64 = 25.0;

/// What a mouse button that went down over the scene is doing.
#[derive(Clone, Copy)]
enum Drag {
    /// Nothing yet. If it is released near this position, it is a click.
    Click(Pos2),
    /// Orbiting the camera, or turning the head.
    View,
    /// Panning the free camera.
    Pan,
}

#[derive(Default)]
pub struct InputState {
    /// The events for the interface's next pass.
    pub events: Vec<egui::Event>,
    pub held_keys: BTreeSet<Key>,
    cursor: Pos2,
    drag: Option<Drag>,
    /// The direction that is held on a gamepad or a wheel, and when it repeats next.
    held_control: Option<(Control, Instant)>,
    /// The device that the physics thread last saw moving.
    moving_device: &'static str,
}

impl Viewer {
    /// Handles all pending device buttons and window events.
    pub(super) fn handle_events(&mut self) {
        let moving = self.drive.frames.read().status.device;
        if std::mem::replace(&mut self.input.moving_device, moving) != moving {
            match moving {
                "wheel" if self.setup.controls.has_wheel() => self.setup.controls.active = Device::Wheel,
                "wheel" | "gamepad" => self.setup.controls.active = Device::Gamepad,
                _ => {}
            }
        }
        // Whether a button has opened or closed something by its binding. Its press, which follows, must not also work that.
        let mut is_press_spent = false;
        while let Ok(message) = self.setup.buttons.try_recv() {
            match message {
                Message::Control(control, true) if !std::mem::take(&mut is_press_spent) => {
                    self.press_control(control)
                }
                Message::Control(_, true) => {}
                Message::Control(control, false) => {
                    _ = self.input.held_control.take_if(|held| held.0 == control)
                }
                Message::Pressed(action)
                    if self.setup.controls.capture.is_none() && !self.menu.is_calibrating() =>
                {
                    let focus = self.focus();
                    self.handle_action(action);
                    is_press_spent = self.focus() != focus;
                }
                _ => {}
            }
        }
        if let Some((control, _)) = self.input.held_control.take_if(|(_, due)| Instant::now() >= *due) {
            self.use_control(control, REPEAT_TIMES[1]);
        }
        for event in self.canvas.poll_events() {
            match event {
                WindowEvent::Close => self.leave(Departure::Quit),
                WindowEvent::Key(key, KeyAction::Press, modifiers) => self.press_key(key, modifiers),
                WindowEvent::Key(key, ..) => self.release_key(key),
                WindowEvent::Char(character)
                    if !character.is_control() && self.canvas.context().text_edit_focused() =>
                {
                    self.input.events.push(egui::Event::Text(character.into()))
                }
                WindowEvent::CursorPos(x, y, _) => {
                    self.move_cursor(Pos2::new(x as f32, y as f32) / self.canvas.pixels_per_point())
                }
                WindowEvent::Scroll(_, up, _) if up != 0.0 => self.scroll(up),
                WindowEvent::MouseButton(button, action, _) => {
                    self.use_mouse_button(button, action == KeyAction::Press)
                }
                _ => {}
            }
        }
        if let Some(path) = self.canvas.take_dropped_files().pop() {
            match open_file(&path, &self.drive.info.choice, &mut self.setup.settings) {
                Command::Leave(departure) => self.leave(departure),
                refusal => self.carry_out(refusal),
            }
        }
    }

    /// Gives the menu or the panel an input. A second pass lays out what that has led to, ready for the next input.
    pub(super) fn navigate(&mut self, input: FormInput) {
        self.run_pass(input);
        self.tell_physics();
        self.run_pass(FormInput::default());
    }

    fn press_control(&mut self, control: Control) {
        let controls = &mut self.setup.controls;
        controls.active = if matches!(control, Control::Pad(_)) { Device::Gamepad } else { Device::Wheel };
        match controls.capture.take() {
            Some(action) => {
                let outcome = controls.bind_control(action, control, &mut self.setup.settings);
                self.carry_out(Command::Notify(outcome));
            }
            None => self.use_control(control, REPEAT_TIMES[0]),
        }
    }

    /// Works the menu, the panel or a replay's timeline with a control. A direction repeats after `delay`.
    fn use_control(&mut self, control: Control, delay: Duration) {
        let (focus, is_replay) = (self.focus(), self.drive.frames.read().status.playback.is_some());
        let command =
            control.menu_input(if focus == Focus::Driving && is_replay { Focus::Panel } else { focus });
        match (focus, command) {
            (Focus::Driving, Some(MenuInput::Left)) => self.handle_action(Action::Rewind),
            (Focus::Driving, Some(MenuInput::Right)) => self.handle_action(Action::Forward),
            (Focus::Driving, _) | (_, None) => return,
            _ => {
                self.canvas.context().memory_mut(|memory| memory.stop_text_input());
                self.navigate(FormInput { command, ..FormInput::default() });
            }
        }
        let repeats = !matches!(command, Some(MenuInput::Accept | MenuInput::Back));
        self.input.held_control = repeats.then(|| (control, Instant::now() + delay));
    }

    fn is_over_interface(&self) -> bool {
        self.covered.iter().any(|rect| rect.contains(self.input.cursor))
    }

    fn scroll(&mut self, up: f64) {
        if self.is_over_interface() {
            let (unit, delta) = (egui::MouseWheelUnit::Point, egui::vec2(0.0, SCROLL_SCALE * up as f32));
            self.input.events.push(egui::Event::MouseWheel {
                unit,
                delta,
                phase: egui::TouchPhase::Move,
                modifiers: Default::default(),
            });
        } else {
            self.drive.scene.camera.orbit_by(Vec2::zeros(), up.signum());
        }
    }

    fn use_mouse_button(&mut self, button: MouseButton, pressed: bool) {
        let (pos, is_primary) = (self.input.cursor, button == MouseButton::Button1);
        self.setup.controls.active = Device::Keyboard;
        // Lay out first what earlier events have opened, and where the cursor now is.
        self.run_pass(FormInput::default());
        match self.input.drag.take() {
            Some(Drag::Click(_)) if !pressed => self.throw_ball(),
            Some(_) => self.drive.scene.camera.end_drag(),
            None if pressed && !self.is_over_interface() => {
                self.canvas.context().memory_mut(|memory| memory.stop_text_input());
                self.input.drag = Some(if is_primary { Drag::Click(pos) } else { Drag::Pan });
            }
            None if is_primary => {
                self.input.events.push(egui::Event::PointerButton {
                    pos,
                    button: egui::PointerButton::Primary,
                    pressed,
                    modifiers: Default::default(),
                });
                self.navigate(FormInput::default());
            }
            None => {}
        }
    }

    /// Converts an offset from points to the camera's screen units, which are half the window's height.
    fn to_screen_units(&self, offset: egui::Vec2) -> Vec2 {
        Vec2::new(offset.x.into(), offset.y.into()) * 2.0 / f64::from(self.canvas.rect().height())
    }

    fn move_cursor(&mut self, to: Pos2) {
        let moved = self.to_screen_units(to - self.input.cursor);
        self.input.cursor = to;
        self.input.events.push(egui::Event::PointerMoved(to));
        match self.input.drag {
            Some(Drag::Click(from)) if from.distance(to) <= CLICK_SLOP => {}
            Some(Drag::Click(_) | Drag::View) => {
                self.input.drag = Some(Drag::View);
                self.drive.scene.camera.orbit_by(moved, 0.0);
            }
            Some(Drag::Pan) => self.drive.scene.camera.pan(moved, self.drive.frames.read()),
            None => {}
        }
    }

    /// Throws a ball towards the cursor.
    fn throw_ball(&self) {
        let camera = &self.drive.scene.camera;
        let aim = camera.ray_direction(self.to_screen_units(self.input.cursor - self.canvas.rect().center()));
        self.send(Message::Throw {
            position: (camera.eye() + aim * THROW_DISTANCE).into(),
            velocity: (aim * THROW_SPEED).into(),
        });
    }
}
