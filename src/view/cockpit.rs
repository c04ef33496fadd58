//! The window's loop: keys out, the latest frame in.

use std::time::Instant;

use crossbeam_channel::Sender;
use kiss3d::event::{Action as KeyAction, Key, WindowEvent};
use kiss3d::window::Window;

use super::canvas::catch_failure;
use super::{Camera, Canvas, Stage, overlay};
use crate::input::{Bindings, Message};
use crate::runtime::Frame;
use crate::sim::Simulation;

pub struct Cockpit {
    window: Window,
    stage: Stage,
    camera: Camera,
    frames: triple_buffer::Output<Frame>,
    keys: Bindings,
    messages: Sender<Message>,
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
        Self { window, stage, camera, frames, keys, messages }
    }

    /// Until the window is closed, or the physics has ended.
    pub fn run(mut self, is_running: impl Fn() -> bool) -> Result<(), String> {
        catch_failure(move || {
            let (mut drawn, mut camera_presses) = (Instant::now(), 0);
            while is_running() {
                self.send_keys();
                let (frame, now) = (self.frames.read(), Instant::now());
                if std::mem::replace(&mut camera_presses, frame.status.camera_presses) % 2
                    != camera_presses % 2
                {
                    self.camera.switch();
                }
                let blend = (now.duration_since(frame.made).as_secs_f64() * frame.rate_hz).min(1.0);
                self.camera.follow(frame, blend, (now - drawn).as_secs_f64());
                self.stage.show(frame, blend, &self.camera);
                overlay::draw_gauges(&mut self.window, frame);
                overlay::draw_help(&mut self.window, &self.keys, frame.status.help_presses % 2 == 0);
                drawn = now;
                if !pollster::block_on(self.window.render_3d(&mut self.stage.root, &mut self.camera.lens)) {
                    break;
                }
            }
        })
    }

    fn send_keys(&mut self) {
        // kiss3d polls only before it draws, which would leave every key a picture late.
        self.window.canvas_mut().poll_events();
        for event in self.window.events().iter() {
            if let WindowEvent::Key(key, action, _) = event.value {
                let name = if key == Key::Back { "Backspace".into() } else { format!("{key:?}") };
                let pressed = self
                    .keys
                    .set(name.trim_start_matches("Key"), if action == KeyAction::Press { 1.0 } else { 0.0 });
                for message in
                    pressed.into_iter().map(Message::Pressed).chain([Message::Keyboard(self.keys.analogue())])
                {
                    // This fails only once the physics has ended, and then the loop ends too.
                    self.messages.send(message).ok();
                }
            }
        }
    }
}
