//! The engineering figures of the simulation and the window, and the legends of the debug overlays.

use kiss3d::egui::{Align2, Painter, Pos2, Rect, vec2};

use crate::physics::dynamics::Activity;
use crate::runtime::Frame;
use crate::view::debug_draw::{CONTACT_LEGEND, FORCE_LEGEND, STATE_LEGEND, force_scale};
use crate::view::ui::{SMALL_SIZE, TEXT, badge, fit_text, from_scene_colour};
use crate::view::{Overlays, shoes};

/// The width that is kept for the figures, so that messages do not move as the digits change.
const WIDTH: f32 = 270.0;

/// What the window has measured of itself.
#[derive(Clone, Copy, Default)]
pub struct FrameStats {
    pub frames_per_second: f64,
    /// Simulated time over real time.
    pub real_time_factor: f64,
    /// The processor time that the interface takes in a frame, s, or 0 where that is not known.
    pub interface_time: f64,
}

/// Draws the figures, if there are `stats`, and the legends from `corner` down. Returns what they cover.
pub fn draw(
    painter: &Painter,
    corner: Pos2,
    frame: &Frame,
    overlays: Overlays,
    stats: Option<FrameStats>,
) -> Rect {
    let figures = stats.map(|FrameStats { frames_per_second, real_time_factor, interface_time }| {
        let asleep =
            frame.activities.iter().filter(|activity| matches!(activity, Activity::Asleep { .. })).count();
        let interface = if interface_time > 0.0 {
            format!(", interface {:.2} ms", interface_time * 1e3)
        } else {
            String::new()
        };
        format!(
            "{:.3} s, step {}, {real_time_factor:.2} × real time\n{} Hz, {:.1} µs a step, {} overruns\n\
             residual {:.0e}, {asleep} asleep\n{frames_per_second:.0} frames/s{interface}",
            frame.time,
            frame.steps,
            frame.rate_hz,
            frame.status.step_us,
            frame.status.overruns,
            frame.residual
        )
    });
    let lines = [
        figures,
        (overlays.tension && !frame.tensions.is_empty())
            .then(|| format!("track tension: blue 0, red {:.0} kN", shoes::tension_scale(frame) / 1e3)),
        overlays.forces.then(|| format!("a force of {:.1} kN is 1 m long", force_scale(frame) / 1e3)),
    ];
    let legends = [
        (overlays.states, &STATE_LEGEND[..]),
        (overlays.contacts, &CONTACT_LEGEND),
        (overlays.forces, &FORCE_LEGEND),
    ];
    let legends = legends.into_iter().filter(|(is_on, _)| *is_on).flat_map(|(_, rows)| rows);
    let rows = lines.into_iter().flatten().map(|line| (line, TEXT));
    let (mut covered, mut next) = (Rect::from_min_max(corner, corner), corner);
    for (text, colour) in
        rows.chain(legends.map(|&(label, colour)| (label.into(), from_scene_colour(colour))))
    {
        let text = fit_text(painter, &text, SMALL_SIZE, colour, WIDTH - 12.0, 8);
        // Short labels share a row.
        if next.x + text.size().x + 12.0 > corner.x + WIDTH || (colour == TEXT && next != corner) {
            next = covered.left_bottom() + vec2(0.0, 2.0);
        }
        let rect = badge(painter, next, Align2::LEFT_TOP, text);
        covered = covered.union(rect).with_max_x(corner.x + WIDTH);
        next = if colour == TEXT {
            covered.left_bottom() + vec2(WIDTH, 0.0)
        } else {
            rect.right_top() + vec2(2.0, 0.0)
        };
    }
    covered
}
