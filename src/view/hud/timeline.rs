//! A replay's timeline: a slider that shows and sets the playback position, and the buttons to pause and take over.

use kiss3d::egui::{self, Rect, RichText, Ui, vec2};

use crate::input::{Action, Message};
use crate::runtime::{Frame, Playback};
use crate::view::controls::{Controls, Device};
use crate::view::ui::{CORNER_RADIUS, DIM, GLASS, region};

pub const HEIGHT: f32 = 76.0;
pub const MIN_WIDTH: f32 = 340.0;

/// Draws the timeline in `rect`, and returns what its use asks of the physics thread.
pub fn draw(
    ui: &mut Ui,
    rect: Rect,
    frame: &Frame,
    playback: Playback,
    controls: &Controls,
) -> Option<Message> {
    ui.painter().rect_filled(rect, CORNER_RADIUS, GLASS);
    let (mut ui, mut message) = (region(ui, "timeline", rect.shrink2(vec2(10.0, 6.0))), None);
    ui.horizontal(|ui| {
        if ui
            .add_sized([56.0, 20.0], egui::Button::new(if frame.status.is_paused { "Play" } else { "Pause" }))
            .clicked()
        {
            message = Some(Message::Pressed(Action::Pause));
        }
        if ui.add_enabled(!playback.uses_stored_poses, egui::Button::new("Take over")).clicked() {
            message = Some(Message::Pressed(Action::TakeOver));
        }
        ui.label(format!("{:.1} of {:.1} s", frame.time, playback.duration));
    });
    let mut time = frame.time;
    ui.spacing_mut().slider_width = ui.available_width();
    let slider = egui::Slider::new(&mut time, 0.0..=playback.duration).clamping(egui::SliderClamping::Edits);
    if ui.add(slider.show_value(false).trailing_fill(true).smart_aim(false)).changed() {
        message = Some(Message::Seek(time));
    }
    let label = |action| controls.label(action).unwrap_or_default();
    let skip = match controls.active {
        Device::Keyboard => format!("{} and {}", label(Action::Rewind), label(Action::Forward)),
        _ => format!("{} left, right", controls.menu_labels()[0]),
    };
    let take_over = if playback.uses_stored_poses {
        "poses only: another engine".into()
    } else {
        format!("{}: take over", label(Action::Throttle))
    };
    ui.add(
        egui::Label::new(RichText::new(format!("{skip}: skip   ·   {take_over}")).small().color(DIM))
            .truncate(),
    );
    message
}
