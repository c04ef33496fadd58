//! The driver's display. Each part cuts its space out of a rectangle of what is still free, so no two can overlap.

mod dials;
mod figures;
pub mod help;
mod laps;
mod map;
mod messages;
mod prompts;
mod tank;
mod timeline;

use kiss3d::egui::{Rect, Ui, vec2};

pub use self::figures::FrameStats;
pub use self::messages::Notices;
pub use self::prompts::Prompts;
use super::controls::Controls;
use super::time_trial::TimeTrial;
use super::ui::{GAP, cut_bottom, cut_left, cut_right, cut_top};
use super::{Camera, Overlays};
use crate::input::Message;
use crate::runtime::Frame;
use crate::user::Units;
use crate::visual::CameraMode;

/// Messages go between the two top corners only if at least this width is left there.
const MIN_MESSAGE_WIDTH: f32 = 300.0;

/// The part of the window that the display may use.
pub fn whole_screen(ui: &Ui) -> Rect {
    ui.max_rect().shrink(GAP)
}

/// Draws the dials, and a tank's indicators, along the bottom of `free`. Returns the space that is left beside them.
pub fn draw_instruments(ui: &Ui, free: &mut Rect, frame: &Frame, units: Units, camera: &Camera) -> Rect {
    if camera.mode == CameraMode::Sight && !camera.is_looking_aside() {
        tank::draw_reticle(ui.painter(), ui.max_rect().center());
    }
    if frame.dashboard.is_none() {
        return Rect::NOTHING;
    }
    let mut strip = cut_bottom(free, dials::SIZE.y);
    dials::draw(ui.painter(), cut_left(&mut strip, dials::SIZE.x).min, frame, units);
    if tank::is_needed(frame) && strip.width() >= tank::WIDTH {
        tank::draw(ui.painter(), cut_right(&mut strip, tank::WIDTH), frame, units);
    }
    strip
}

/// Draws a replay's timeline, if one is playing: `beside` the instruments if it fits, and otherwise at the bottom of
/// `free`. Returns what it covers, and what its use asks of the physics thread.
pub fn draw_timeline(
    ui: &mut Ui,
    free: &mut Rect,
    mut beside: Rect,
    frame: &Frame,
    controls: &Controls,
) -> (Rect, Option<Message>) {
    let Some(playback) = frame.status.playback else { return (Rect::NOTHING, None) };
    let rect =
        cut_bottom(if beside.width() >= timeline::MIN_WIDTH { &mut beside } else { free }, timeline::HEIGHT);
    (rect, timeline::draw(ui, rect, frame, playback, controls))
}

/// What the top corners show.
pub struct Corners<'a> {
    pub trial: Option<&'a TimeTrial>,
    pub overlays: Overlays,
    /// The engineering figures, if they are shown.
    pub stats: Option<FrameStats>,
}

impl Corners<'_> {
    /// Draws what there is room for beside the tuning panel, at the top of `free`: the lap in one line, and the figures.
    pub fn draw_briefly(&self, ui: &Ui, free: &mut Rect, frame: &Frame) {
        if let Some(line) = frame.laps.map(|laps| laps::draw_line(ui.painter(), free.min, &laps, self.trial))
        {
            free.set_top(line.bottom() + 2.0);
        }
        free.set_top(figures::draw(ui.painter(), free.min, frame, self.overlays, self.stats).bottom() + 2.0);
    }

    /// Draws the lap times and the figures on the left of `free`, and the map on its right. Leaves `free` as the space
    /// for messages.
    pub fn draw(&self, ui: &Ui, free: &mut Rect, frame: &Frame) {
        let (painter, mut between, mut used) =
            (ui.painter(), *free, Rect::from_min_size(free.min, vec2(0.0, 0.0)));
        let has_map =
            frame.laps.is_some() || (frame.scene.ground.extent.is_some() && frame.dashboard.is_some());
        if has_map {
            let map = cut_top(&mut cut_right(&mut between, laps::MAP_SIDE), laps::MAP_SIDE);
            if frame.laps.is_some() {
                laps::draw_map(painter, map, frame, self.trial)
            } else {
                map::draw(painter, map, frame)
            }
        }
        if frame.laps.is_some() {
            let times = Rect::from_min_size(free.min, laps::TIMES_SIZE);
            laps::draw_times(painter, times, frame, self.trial);
            used = used.union(times.with_max_y(times.bottom() + GAP));
        }
        if let Some(hits) = frame.targets_hit {
            used = used.union(laps::draw_targets(painter, used.left_bottom(), frame, hits));
        }
        used = used.union(figures::draw(painter, used.left_bottom(), frame, self.overlays, self.stats));
        if used.width() > 0.0 {
            cut_left(&mut between, used.width());
        }
        if between.width() >= MIN_MESSAGE_WIDTH {
            *free = between;
        } else {
            cut_top(free, used.height().max(if has_map { laps::MAP_SIDE } else { 0.0 }));
        }
    }
}

/// Draws what a screenshot shows of the display: all that needs no driver.
pub fn draw_for_screenshot(ui: &mut Ui, frame: &Frame, overlays: Overlays, camera: &Camera) {
    let mut free = whole_screen(ui);
    draw_instruments(ui, &mut free, frame, Units::Metric, camera);
    Corners { trial: None, overlays, stats: None }.draw(ui, &mut free, frame);
    let failures = frame.dashboard.iter().flat_map(|dashboard| dashboard.track_failures).flatten();
    messages::draw_prompts(
        ui.painter(),
        &mut free,
        &failures.map(|failure| failure.to_string()).collect::<Vec<_>>(),
    );
}
