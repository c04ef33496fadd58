//! The list of the active device's controls.

use kiss3d::egui::{Painter, Rect, Vec2, vec2};

use crate::input::Action;
use crate::view::controls::{Controls, Device};
use crate::view::ui::{ACCENT, SMALL_SIZE, TEXT, fit_text, title_of};

/// The size of one entry.
const CELL: Vec2 = vec2(204.0, 17.0);

/// Each action that the active device has a control for, and that control.
pub fn entries(controls: &Controls) -> Vec<(String, String)> {
    let bound = Action::all()
        .map(|action| (title_of(&action.name()), controls.labels(controls.active, action).join(", ")));
    let mouse = [("Orbit or look", "Drag"), ("Throw a ball", "Click")]
        .map(|(action, control)| (action.into(), control.into()));
    bound
        .filter(|(_, labels)| !labels.is_empty())
        .chain(mouse.into_iter().filter(|_| controls.active == Device::Keyboard))
        .collect()
}

/// The size of `count` entries in as many columns as fit in `width`, and the number of rows.
pub fn layout(count: usize, width: f32) -> (Vec2, usize) {
    let columns = ((width / CELL.x) as usize).clamp(1, 4);
    let rows = count.div_ceil(columns).max(1);
    (vec2(columns as f32 * CELL.x, rows as f32 * CELL.y), rows)
}

/// Draws `entries` in columns from the top of `rect`.
pub fn draw(painter: &Painter, rect: Rect, entries: &[(String, String)]) {
    let (_, rows) = layout(entries.len(), rect.width());
    for (index, (action, labels)) in entries.iter().enumerate() {
        let corner = rect.min + vec2((index / rows) as f32 * CELL.x, (index % rows) as f32 * CELL.y);
        painter.galley(corner, fit_text(painter, action, SMALL_SIZE, TEXT, 106.0, 1), TEXT);
        painter.galley(
            corner + vec2(108.0, 0.0),
            fit_text(painter, labels, SMALL_SIZE, ACCENT, CELL.x - 112.0, 1),
            ACCENT,
        );
    }
}
