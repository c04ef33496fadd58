//! What every part of the interface shares: its theme, its rows, its units and its background jobs.
//!
//! Lengths are in points. The window is at least 480 points each way.

mod form;
mod job;
mod theme;
pub mod units;

use kiss3d::egui::{Rect, Ui, UiBuilder};

pub use self::form::{Cursor, Form, FormInput, RowResponse, is_on_text_row, start_typing};
pub use self::job::Lookup;
pub use self::theme::*;
use crate::runtime::scheduling::thread_cpu_time;

/// A part of `ui` that fills `rect`, and shows nothing beyond it. `name` tells it from its siblings.
pub fn region(ui: &mut Ui, name: &str, rect: Rect) -> Ui {
    let mut child = ui.new_child(UiBuilder::new().id(ui.id().with(name)).max_rect(rect));
    child.shrink_clip_rect(rect.expand(2.0));
    child
}

/// Cuts a strip of this `height` off the top of `rect`, and a gap after it.
pub fn cut_top(rect: &mut Rect, height: f32) -> Rect {
    let (strip, rest) = rect.split_top_bottom_at_y((rect.top() + height).min(rect.bottom()));
    *rect = rest.with_min_y((rest.top() + GAP).min(rest.bottom()));
    strip
}

pub fn cut_bottom(rect: &mut Rect, height: f32) -> Rect {
    let (rest, strip) = rect.split_top_bottom_at_y((rect.bottom() - height).max(rect.top()));
    *rect = rest.with_max_y((rest.bottom() - GAP).max(rest.top()));
    strip
}

pub fn cut_left(rect: &mut Rect, width: f32) -> Rect {
    let (strip, rest) = rect.split_left_right_at_x((rect.left() + width).min(rect.right()));
    *rect = rest.with_min_x((rest.left() + GAP).min(rest.right()));
    strip
}

pub fn cut_right(rect: &mut Rect, width: f32) -> Rect {
    let (rest, strip) = rect.split_left_right_at_x((rect.right() - width).max(rect.left()));
    *rect = rest.with_max_x((rest.right() - GAP).max(rest.left()));
    strip
}

/// Splits `ui` into a list and its details: side by side, or one above the other where there is more height than width.
pub fn list_and_details(ui: &mut Ui) -> (Ui, Ui) {
    let mut rest = ui.max_rect();
    let (width, height) = (rest.width(), rest.height());
    let list =
        if width > height { cut_left(&mut rest, 0.44 * width) } else { cut_top(&mut rest, 0.38 * height) };
    (region(ui, "list", list), region(ui, "details", rest.shrink2([GAP / 2.0, 0.0].into())))
}

/// Runs `work`, and returns the processor time that it took, s, or 0 where that is not known.
pub fn cpu_time_of(work: impl FnOnce()) -> f64 {
    let start = thread_cpu_time();
    work();
    thread_cpu_time().zip(start).map_or(0.0, |(end, start)| (end - start).as_secs_f64())
}

/// Formats a time as `m:ss.hh`. It is rounded first, so that the seconds never show as 60.
pub fn lap_time(seconds: f64) -> String {
    let hundredths = (seconds * 100.0).round() as u64;
    format!("{}:{:02}.{:02}", hundredths / 6000, hundredths / 100 % 60, hundredths % 100)
}

/// A key or an identifier as a label: `anti_roll` becomes `Anti roll`.
pub fn title_of(name: &str) -> String {
    let mut words = if name == "abs" { "ABS".into() } else { name.replace('_', " ") };
    words.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_lap_time_carries_its_rounding_into_the_minutes() {
        assert_eq!([5.07, 59.996, 83.454].map(super::lap_time), ["0:05.07", "1:00.00", "1:23.45"]);
    }
}
