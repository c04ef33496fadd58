//! The window's input handling: keys, the mouse, forwarded device buttons and the menu's commands.

use std::time::Instant;

use kiss3d::event::{Action as KeyAction, Key, MouseButton, WindowEvent};

use super::Viewer;
use crate::input::{Action, MenuInput, Message};
use crate::math::Vec2;
use crate::view::menu::MenuOutcome;
use crate::view::{gfx, timeline};
use crate::visual::CaptureOptions;

/// A press that moves further than this before its release is a drag and not a click, in overlay units.
const CLICK_SLOP: f32 = 4.0;
/// A thrown ball starts this far in front of the camera, m.
const THROW_DISTANCE: f64 = 1.0;
/// A thrown ball's initial speed, m/s.
const THROW_SPEED: f64 = 25.0;

/// What the held mouse button is doing.
pub enum Drag {
    /// Orbiting the camera, since a press at this position. A release near that position is a click.
    View(gfx::Vec2),
    /// Panning the free camera.
    Pan,
    /// Seeking in a replay of this duration, s.
    Timeline(f64),
}

impl Viewer {
    /// Handles all pending device buttons and window events. An open tuning panel gets each event first.
    pub(super) fn handle_events(&mut self) {
        while let Ok(message) = self.setup.buttons.try_recv() {
            match message {
                Message::Navigate(input) => self.navigate(input),
                Message::Pressed(action) => self.handle_action(action),
                _ => {}
            }
        }
        for event in self.canvas.poll_events() {
            if self.drive.is_tuning
                && !self.menu.is_open
                && self.drive.panel.handle_event(&event, self.cursor, &self.canvas.painter)
            {
                continue;
            }
            match event {
                WindowEvent::Close => self.send(Message::Pressed(Action::Quit)),
                WindowEvent::Key(key, action, _) => self.handle_key(key, action == KeyAction::Press),
                WindowEvent::CursorPos(x, y, _) => {
                    self.move_cursor(gfx::Vec2::new(x as f32, y as f32) / self.canvas.painter.scale())
                }
                WindowEvent::Scroll(_, up, _) if up != 0.0 => {
                    self.drive.scene.camera.orbit_by(Vec2::zeros(), up.signum())
                }
                WindowEvent::MouseButton(button, KeyAction::Press, _) => self.handle_mouse_press(button),
                WindowEvent::MouseButton(..) => self.throw_if_clicked(),
                _ => {}
            }
        }
    }

    /// Carries out a window action, or sends any other to the physics thread. While the menu is open, every
    /// action but `Menu` is ignored.
    fn handle_action(&mut self, action: Action) {
        let drive = &mut self.drive;
        let toggle = match action {
            Action::Menu => return self.navigate(MenuInput::Menu),
            _ if self.menu.is_open => return,
            Action::Camera => return drive.scene.camera.next_mode(),
            Action::Help => &mut drive.shows_help,
            Action::Tuning => &mut drive.is_tuning,
            Action::Tension => &mut drive.scene.overlays.tension,
            Action::BodyStates => &mut drive.scene.overlays.states,
            Action::Contacts => &mut drive.scene.overlays.contacts,
            Action::Forces => &mut drive.scene.overlays.forces,
            _ => return self.send(Message::Pressed(action)),
        };
        *toggle = !*toggle;
        let capture = CaptureOptions { signals: drive.is_tuning, ..drive.scene.overlays.capture() };
        self.send(Message::Capture(capture));
    }

    /// Applies a menu input. The simulation is suspended while the menu is open.
    fn navigate(&mut self, input: MenuInput) {
        let outcome = match input {
            MenuInput::Menu if self.menu.is_open => Some(MenuOutcome::Resume),
            MenuInput::Menu => {
                self.menu.open();
                return self.send(Message::Suspend(true));
            }
            _ if self.menu.is_open => self.menu.navigate(input),
            _ => None,
        };
        match outcome {
            Some(MenuOutcome::Drive(choice)) => {
                (self.notice, self.chosen) = (Some(("loading".into(), false, Instant::now())), Some(choice));
            }
            Some(outcome) => {
                self.menu.is_open = false;
                self.send(Message::Suspend(false));
                if let MenuOutcome::Perform(action) = outcome {
                    self.handle_action(action);
                }
            }
            None => {}
        }
    }

    fn handle_key(&mut self, key: Key, is_down: bool) {
        let input = match key {
            Key::Up => Some(MenuInput::Up),
            Key::Down => Some(MenuInput::Down),
            Key::Left => Some(MenuInput::Left),
            Key::Right => Some(MenuInput::Right),
            Key::Return | Key::NumpadEnter => Some(MenuInput::Accept),
            Key::Escape => Some(MenuInput::Back),
            _ => None,
        };
        let name = if key == Key::Back { "Backspace".into() } else { format!("{key:?}") };
        // Update the bindings even if the menu consumes the key. Its auto-repeat would otherwise count as a
        // new press once the menu has closed.
        let actions = self.setup.keys.set(name.trim_start_matches("Key"), if is_down { 1.0 } else { 0.0 });
        if let Some(input) = input.filter(|_| is_down && self.menu.is_open) {
            return self.navigate(input);
        }
        actions.into_iter().for_each(|action| self.handle_action(action));
        self.send(Message::Keyboard(self.setup.keys.analogue_input()));
    }

    fn handle_mouse_press(&mut self, button: MouseButton) {
        if self.menu.is_open {
            return self
                .menu
                .click(&self.canvas.painter, self.cursor)
                .into_iter()
                .for_each(|input| self.navigate(input));
        }
        let playback = self
            .drive
            .frames
            .read()
            .status
            .playback
            .filter(|_| timeline::is_hovered(&self.canvas.painter, self.cursor));
        self.drag = Some(match (button, playback) {
            (MouseButton::Button1, Some(playback)) => Drag::Timeline(playback.duration),
            (MouseButton::Button1, None) => Drag::View(self.cursor),
            _ => Drag::Pan,
        });
        self.move_cursor(self.cursor);
    }

    /// Converts an offset from overlay units to the camera's screen units, which are half the window's
    /// height.
    fn to_screen_units(&self, offset: gfx::Vec2) -> Vec2 {
        Vec2::new(offset.x.into(), offset.y.into()) * 2.0 / f64::from(self.canvas.painter.size().y)
    }

    fn move_cursor(&mut self, to: gfx::Vec2) {
        let moved = self.to_screen_units(to - self.cursor);
        self.cursor = to;
        match self.drag {
            Some(Drag::Timeline(duration)) => {
                self.send(Message::Seek(duration * timeline::fraction_at(&self.canvas.painter, to)))
            }
            Some(Drag::View(from)) if from.distance(to) > CLICK_SLOP => {
                self.drive.scene.camera.orbit_by(moved, 0.0)
            }
            Some(Drag::Pan) => self.drive.scene.camera.pan(moved, self.drive.frames.read()),
            _ => {}
        }
    }

    /// Ends the drag. If it was a left click, throws a ball towards the cursor.
    fn throw_if_clicked(&mut self) {
        if matches!(self.drag.take(), Some(Drag::View(from)) if from.distance(self.cursor) <= CLICK_SLOP) {
            let camera = &self.drive.scene.camera;
            let aim =
                camera.ray_direction(self.to_screen_units(self.cursor - self.canvas.painter.size() / 2.0));
            self.send(Message::Throw {
                position: (camera.eye() + aim * THROW_DISTANCE).into(),
                velocity: (aim * THROW_SPEED).into(),
            });
        }
    }
}
