//! The window's loop: keys out, the latest frame in.

use std::time::Instant;

use crossbeam_channel::Sender;
use kiss3d::event::{Action as KeyAction, Key, MouseButton, WindowEvent};
use kiss3d::window::Window;

use super::canvas::catch_failure;
use super::overlay::{self, Pace};
use super::{Camera, Canvas, Stage, gfx, inspection};
use crate::input::{Bindings, Message};
use crate::runtime::Frame;
use crate::sim::Simulation;

/// A press that moves further than this before its release is a drag, and orbits, pixels.
const CLICK_SLOP: f32 = 4.0;
/// A ball leaves this far in front of the eye, m, at this speed, m/s.
const THROW_DISTANCE: f64 = 1.0;
const THROW_SPEED: f64 = 25.0;
/// The pace on screen is the mean over this long, s.
const PACE_INTERVAL: f64 = 0.5;

pub struct Cockpit {
    window: Window,
    stage: Stage,
    camera: Camera,
    frames: triple_buffer::Output<Frame>,
    keys: Bindings,
    messages: Sender<Message>,
    cursor: gfx::Vec2,
    pressed_at: Option<gfx::Vec2>,
}

impl Cockpit {
    /// Draws a first picture, which compiles the shaders, so the clock can start with the window up.
    pub fn new(
        Canvas(mut window): Canvas,
        simulation: &Simulation,
        mut frames: triple_buffer::Output<Frame>,
        keys: Bindings,
        messages: Sender<Message>,
    ) -> Self {
        window.rebind_close_key(None);
        let (mut stage, mut camera) = (Stage::new(simulation, &mut window), Camera::new(simulation));
        stage.show(frames.read(), 1.0, &camera);
        pollster::block_on(window.render_3d(&mut stage.root, &mut camera.lens));
        Self { window, stage, camera, frames, keys, messages, cursor: gfx::Vec2::ZERO, pressed_at: None }
    }

    /// Until the window is closed, or the physics has ended.
    pub fn run(mut self, is_running: impl Fn() -> bool) -> Result<(), String> {
        catch_failure(move || {
            let (mut drawn, mut camera_presses) = (Instant::now(), 0);
            let (mut pace, mut counted_from, mut pictures) = (Pace::default(), (drawn, 0.0), 0.0);
            while is_running() {
                self.send_events();
                let (frame, now) = (self.frames.read(), Instant::now());
                if std::mem::replace(&mut camera_presses, frame.status.camera_presses) % 2
                    != camera_presses % 2
                {
                    self.camera.switch();
                }
                let blend = (now.duration_since(frame.made).as_secs_f64() * frame.rate_hz).min(1.0);
                self.camera.follow(frame, blend, (now - drawn).as_secs_f64());
                self.stage.show(frame, blend, &self.camera);
                let elapsed = (now - counted_from.0).as_secs_f64();
                if elapsed > PACE_INTERVAL {
                    pace = Pace {
                        frames_per_second: pictures / elapsed,
                        speed: (frame.time - counted_from.1) / elapsed,
                    };
                    (counted_from, pictures) = ((now, frame.time), 0.0);
                }
                pictures += 1.0;
                inspection::draw_contacts(&mut self.window, frame, &self.camera);
                overlay::draw_gauges(&mut self.window, frame, Some(pace));
                overlay::draw_help(&mut self.window, &self.keys, frame.status.help_presses % 2 == 0);
                drawn = now;
                if !pollster::block_on(self.window.render_3d(&mut self.stage.root, &mut self.camera.lens)) {
                    break;
                }
            }
        })
    }

    fn send_events(&mut self) {
        // kiss3d polls only before it draws, which would leave every key a picture late.
        self.window.canvas_mut().poll_events();
        for event in self.window.events().iter() {
            match event.value {
                WindowEvent::Key(key, action, _) => self.send_key(key, action == KeyAction::Press),
                WindowEvent::CursorPos(x, y, _) => self.cursor = gfx::Vec2::new(x as f32, y as f32),
                WindowEvent::MouseButton(MouseButton::Button1, KeyAction::Press, _) => {
                    self.pressed_at = Some(self.cursor)
                }
                WindowEvent::MouseButton(MouseButton::Button1, ..) => self.throw_if_clicked(),
                _ => {}
            }
        }
    }

    fn send_key(&mut self, key: Key, is_down: bool) {
        let name = if key == Key::Back { "Backspace".into() } else { format!("{key:?}") };
        for action in self.keys.set(name.trim_start_matches("Key"), if is_down { 1.0 } else { 0.0 }) {
            self.send(Message::Pressed(action));
        }
        self.send(Message::Keyboard(self.keys.analogue()));
    }

    fn throw_if_clicked(&mut self) {
        if self.pressed_at.take().is_some_and(|pressed_at| pressed_at.distance(self.cursor) <= CLICK_SLOP) {
            let size = gfx::Vec2::new(self.window.width() as f32, self.window.height() as f32);
            let aim = self.camera.sight_line(self.cursor, size);
            self.send(Message::Throw {
                position: (self.camera.eye() + aim * THROW_DISTANCE).into(),
                velocity: (aim * THROW_SPEED).into(),
            });
        }
    }

    fn send(&self, message: Message) {
        // This fails only once the physics has ended, and then the loop ends too.
        self.messages.send(message).ok();
    }
}
