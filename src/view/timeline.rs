//! The replay timeline: a bar that shows the playback position, and can be dragged to seek.

use super::gfx::Vec2;
use super::painter::{ACCENT_COLOUR, LABEL_FONT_SIZE, OUTLINE_COLOUR, Painter, TEXT_COLOUR};
use crate::runtime::Frame;

/// The bar's distances from the window's left, right and bottom edges, in overlay units.
const MARGINS: [f32; 3] = [400.0, 30.0, 28.0];
/// A mouse press within this distance grabs the bar, in overlay units.
const GRAB_DISTANCE: f32 = 20.0;

fn ends(painter: &Painter) -> [Vec2; 2] {
    let size = painter.size();
    [MARGINS[0], size.x - MARGINS[1]].map(|x| Vec2::new(x, size.y - MARGINS[2]))
}

/// Draws the timeline, if a replay is playing.
pub fn draw(painter: &mut Painter, frame: &Frame) {
    let Some(playback) = frame.status.playback else { return };
    let [start, end] = ends(painter);
    let now = start.lerp(end, (frame.time / playback.duration.max(1e-9)) as f32);
    painter.line(&[start, end], 8.0, OUTLINE_COLOUR);
    painter.line(&[start, now], 4.0, ACCENT_COLOUR);
    painter.line(&[now - Vec2::Y * 9.0, now + Vec2::Y * 9.0], 4.0, TEXT_COLOUR);
    let hint = if playback.uses_stored_poses {
        "poses only: other engine version"
    } else {
        "press a pedal to take over"
    };
    let label = format!("replay  {:.1} of {:.1} s    {hint}", frame.time, playback.duration);
    painter.label(&label, [start.x, start.y - 12.0 - LABEL_FONT_SIZE], LABEL_FONT_SIZE, TEXT_COLOUR);
}

/// Whether `cursor`, in overlay units, is close enough to grab the bar.
pub fn is_hovered(painter: &Painter, cursor: Vec2) -> bool {
    let [start, end] = ends(painter);
    cursor.distance(cursor.clamp(start, end.max(start))) < GRAB_DISTANCE
}

/// The cursor's position along the bar, from 0 to 1.
pub fn fraction_at(painter: &Painter, cursor: Vec2) -> f64 {
    let [start, end] = ends(painter);
    ((cursor.x - start.x) / (end.x - start.x).max(1.0)).clamp(0.0, 1.0).into()
}
