//! The messages at the top of the window: prompts, and notices from other threads.

use std::time::Instant;

use kiss3d::egui::{Align2, Color32, Painter, Rect};

use crate::view::ui::{ACCENT, BODY_SIZE, RED, SMALL_SIZE, TEXT, badge, fit_text};

/// How long a notice stays, s: an ordinary one, and one that reports a failure.
const LIFETIMES: [f64; 2] = [5.0, 20.0];
/// A later success removes a failure that has been shown for this long, s, since it has usually mended it.
const MIN_FAILURE_TIME: f64 = 3.0;
const MAX_NOTICES: usize = 3;
const MAX_WIDTH: f32 = 700.0;
const MAX_ROWS: usize = 5;

/// Draws one message at the top of `free`, in as many rows as fit, and takes its space.
fn draw_message(painter: &Painter, free: &mut Rect, text: &str, size: f32, colour: Color32) {
    let rows = ((free.height() / (1.4 * size)) as usize).min(MAX_ROWS);
    if rows > 0 {
        let text = fit_text(painter, text, size, colour, free.width().min(MAX_WIDTH) - 12.0, rows);
        free.set_top(badge(painter, free.center_top(), Align2::CENTER_TOP, text).bottom() + 3.0);
    }
}

pub fn draw_prompts(painter: &Painter, free: &mut Rect, prompts: &[String]) {
    prompts.iter().for_each(|prompt| draw_message(painter, free, prompt, BODY_SIZE, ACCENT));
}

/// The notices on screen: each with whether it reports a failure, and when it came.
#[derive(Default)]
pub struct Notices(Vec<(String, bool, Instant)>);

impl Notices {
    /// Adds a notice. An empty one only clears the failures.
    pub fn push(&mut self, text: String, is_failure: bool) {
        self.0.retain(|(old, was_failure, since)| {
            let is_outdated =
                text.is_empty() || (!is_failure && since.elapsed().as_secs_f64() > MIN_FAILURE_TIME);
            *old != text && !(*was_failure && is_outdated)
        });
        if !text.is_empty() {
            self.0.push((text, is_failure, Instant::now()));
            self.0.drain(..self.0.len().saturating_sub(MAX_NOTICES));
        }
    }

    /// Draws the notices at the top of `free`, the newest first, and takes their space.
    pub fn draw(&mut self, painter: &Painter, free: &mut Rect) {
        self.0.retain(|(_, is_failure, since)| {
            since.elapsed().as_secs_f64() < LIFETIMES[usize::from(*is_failure)]
        });
        for (text, is_failure, _) in self.0.iter().rev() {
            draw_message(painter, free, text, SMALL_SIZE + 1.0, if *is_failure { RED } else { TEXT });
        }
    }
}
