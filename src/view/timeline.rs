//! The bar that shows where a replay is, and scrubs through it.

use super::gfx::Vec2;
use super::pen::{ALERT, INK, OUTLINE, Pen, SMALL};
use crate::runtime::Frame;

/// From the left, the right and the bottom, in the overlay's units.
const MARGINS: [f32; 3] = [400.0, 30.0, 28.0];
/// A press this near takes hold of it.
const REACH: f32 = 20.0;

fn ends(pen: &Pen) -> [Vec2; 2] {
    let size = pen.size();
    [MARGINS[0], size.x - MARGINS[1]].map(|x| Vec2::new(x, size.y - MARGINS[2]))
}

pub fn draw(pen: &mut Pen, frame: &Frame) {
    let Some(playback) = frame.status.playback else { return };
    let [start, end] = ends(pen);
    let now = start.lerp(end, (frame.time / playback.duration.max(1e-9)) as f32);
    pen.line(&[start, end], 8.0, OUTLINE);
    pen.line(&[start, now], 4.0, ALERT);
    pen.line(&[now - Vec2::Y * 9.0, now + Vec2::Y * 9.0], 4.0, INK);
    let hint = if playback.is_posed { "stored poses, from another engine" } else { "a pedal takes over" };
    let label = format!("replay  {:.1} of {:.1} s    {hint}", frame.time, playback.duration);
    pen.label(&label, [start.x, start.y - 12.0 - SMALL], SMALL, INK);
}

/// `cursor` is in the overlay's units.
pub fn is_under(pen: &Pen, cursor: Vec2) -> bool {
    let [start, end] = ends(pen);
    cursor.distance(cursor.clamp(start, end.max(start))) < REACH
}

/// From 0 to 1.
pub fn share_at(pen: &Pen, cursor: Vec2) -> f64 {
    let [start, end] = ends(pen);
    ((cursor.x - start.x) / (end.x - start.x).max(1.0)).clamp(0.0, 1.0).into()
}
