//! The page on which a key or a button is bound by pressing it.

use std::time::{Duration, Instant};

use kiss3d::egui::{self, RichText, Ui, Vec2, vec2};

use super::page::{Command, MenuContext, Page};
use crate::input::Action;
use crate::view::controls::Device;
use crate::view::ui::{ACCENT, Cursor, DIM, Form, SMALL_SIZE, TEXT, fit_text, title_of};

/// How long the page waits for a press. A gamepad has no button to cancel with, since any may be bound.
const CAPTURE_TIME: Duration = Duration::from_secs(6);

#[derive(Default)]
pub struct BindingsPage {
    cursor: Cursor,
    /// When the wait for a press began.
    asked_at: Option<Instant>,
    /// Whether restoring the defaults has been asked for once.
    is_confirming: bool,
}

impl Page for BindingsPage {
    fn title(&self) -> String {
        "Keys and buttons".into()
    }

    fn size(&self) -> Vec2 {
        vec2(680.0, 620.0)
    }

    fn show(&mut self, ui: &mut Ui, context: &mut MenuContext) {
        let controls = &mut *context.controls;
        controls.capture.take_if(|_| self.asked_at.is_none_or(|asked_at| asked_at.elapsed() > CAPTURE_TIME));
        let devices =
            &[Device::Keyboard, Device::Gamepad, Device::Wheel][..2 + usize::from(controls.has_wheel())];
        Form::show(ui, &mut self.cursor, context.input, |form| {
            form.note("Choose an action, and press the key or button for it. That replaces only its own device's binding.");
            for action in Action::all() {
                let response = form.row(&title_of(&action.name()), TEXT, |ui, _| {
                    if controls.capture == Some(action) {
                        ui.label(RichText::new("Press a key or a button, or wait").color(ACCENT));
                        return;
                    }
                    let width = 0.66 * ui.available_width() / devices.len() as f32;
                    for &device in devices.iter().rev() {
                        let (rect, _) =
                            ui.allocate_exact_size(vec2(width, SMALL_SIZE + 4.0), egui::Sense::hover());
                        let text = fit_text(
                            ui.painter(),
                            &controls.labels(device, action).join(", "),
                            SMALL_SIZE + 1.0,
                            DIM,
                            width,
                            1,
                        );
                        ui.painter().galley(rect.min, text, DIM);
                    }
                });
                if response.is_pressed() {
                    (controls.capture, self.asked_at) = (Some(action), Some(Instant::now()));
                }
            }
            let response = form.item(
                "Restore the keys' and the gamepad's defaults",
                if self.is_confirming { "again to confirm" } else { "" },
            );
            if response.is_pressed() && self.is_confirming {
                controls.restore_defaults(context.settings);
                context.commands.push(Command::Notify(Ok("the default bindings are back".into())));
            }
            self.is_confirming = response.is_chosen && self.is_confirming != response.is_pressed();
        });
    }
}
