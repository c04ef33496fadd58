//! The lap times with their sectors and delta, and the map of the circuit.

use kiss3d::egui::{Align2, Color32, Painter, Pos2, Rect, Stroke, Vec2, vec2};

use crate::math;
use crate::runtime::Frame;
use crate::sim::Laps;
use crate::view::time_trial::{SECTORS, TimeTrial};
use crate::view::ui::{
    ACCENT, BLUE, BODY_SIZE, CORNER_RADIUS, DIM, GLASS, GREEN, RED, SMALL_SIZE, TEXT, badge, fit_text,
    lap_time, write,
};

pub const TIMES_SIZE: Vec2 = vec2(204.0, 122.0);
pub const MAP_SIDE: f32 = 130.0;
/// The map leaves out points of the centre line, so as to draw about this many.
const MAP_POINTS: usize = 200;

/// Green for time gained, and red for time lost.
fn delta_colour(delta: f64) -> Color32 {
    if delta <= 0.0 { GREEN } else { RED }
}

fn strike_out(painter: &Painter, text: Rect) {
    painter.hline(text.x_range(), text.center().y, Stroke::new(1.5, RED));
}

pub fn draw_times(painter: &Painter, rect: Rect, frame: &Frame, trial: Option<&TimeTrial>) {
    let Some(laps) = frame.laps else { return };
    painter.rect_filled(rect, CORNER_RADIUS, GLASS);
    let inner = rect.shrink2(vec2(9.0, 6.0));
    let left = |y: f32, text: &str, size, colour| {
        write(painter, inner.left_top() + vec2(0.0, y), Align2::LEFT_TOP, text, size, colour)
    };
    let right = |y: f32, text: &str, size, colour| {
        write(painter, inner.right_top() + vec2(0.0, y), Align2::RIGHT_TOP, text, size, colour)
    };

    // A replay is shown as it was timed: seeking in it is no fault of its driver.
    let is_judged = frame.status.playback.is_none();
    let strike = trial.and_then(|trial| trial.lap.strike).filter(|_| is_judged);
    left(0.0, &format!("Lap {}", laps.completed + 1), SMALL_SIZE, DIM);
    let time = left(16.0, &lap_time(laps.current), 26.0, if strike.is_some() { DIM } else { TEXT });
    if let Some(reason) = strike {
        strike_out(painter, time);
        right(0.0, reason, SMALL_SIZE, RED);
    } else if let Some(delta) = trial.and_then(|trial| trial.delta(&laps)) {
        right(22.0, &format!("{delta:+.2}"), 19.0, delta_colour(delta));
    }

    // The last lap's sectors stay until the first of this one is done.
    let sectors = trial.map(|trial| {
        &trial.last.as_ref().filter(|_| trial.lap.sectors.is_empty()).unwrap_or(&trial.lap).sectors
    });
    for index in 0..SECTORS {
        let sector = sectors.and_then(|sectors| sectors.get(index));
        let text = sector.map_or(format!("S{}", index + 1), |(time, _)| format!("{time:.2}"));
        let colour = sector.map_or(DIM, |(_, delta)| delta.map_or(TEXT, delta_colour));
        let position = inner.left_top() + vec2(inner.width() * index as f32 / SECTORS as f32, 51.0);
        write(painter, position, Align2::LEFT_TOP, text, SMALL_SIZE, colour);
    }

    let last = trial.and_then(|trial| trial.last.as_ref());
    let best = trial
        .and_then(|trial| Some(trial.best.as_ref()?.time))
        .or(laps.best.filter(|_| frame.status.is_automatic));
    for (y, name, time) in [(72.0, "Last", laps.last), (91.0, "Best", best)] {
        left(y, name, BODY_SIZE, DIM);
        let time = right(
            y,
            &time.map_or("–".into(), lap_time),
            BODY_SIZE,
            if name == "Best" { ACCENT } else { TEXT },
        );
        if name == "Last" && is_judged && laps.last.is_some() && last.is_some_and(|lap| lap.strike.is_some())
        {
            strike_out(painter, time);
        }
    }
}

/// Draws the lap, its delta and the last lap in one line from `corner`, and returns what that covers.
pub fn draw_line(painter: &Painter, corner: Pos2, laps: &Laps, trial: Option<&TimeTrial>) -> Rect {
    let delta = trial.and_then(|trial| {
        trial.lap.strike.map(String::from).or(trial.delta(laps).map(|delta| format!("{delta:+.2}")))
    });
    let last = laps.last.map(|time| format!("last {}", lap_time(time)));
    let parts: Vec<String> =
        [Some(format!("Lap {}: {}", laps.completed + 1, lap_time(laps.current))), delta, last]
            .into_iter()
            .flatten()
            .collect();
    badge(
        painter,
        corner,
        Align2::LEFT_TOP,
        fit_text(painter, &parts.join("   "), BODY_SIZE, TEXT, f32::INFINITY, 1),
    )
}

/// Draws how many of the terrain's targets have been hit, and returns the space that it takes.
pub fn draw_targets(painter: &Painter, corner: Pos2, frame: &Frame, hits: u32) -> Rect {
    let text = format!("Targets {hits} of {}", frame.scene.ground.target_count);
    let rect =
        badge(painter, corner, Align2::LEFT_TOP, fit_text(painter, &text, BODY_SIZE, TEXT, f32::INFINITY, 1));
    rect.with_max_y(rect.bottom() + super::GAP)
}

/// Draws the circuit with north up, its start line, the vehicle and the ghost of the best lap.
pub fn draw_map(painter: &Painter, rect: Rect, frame: &Frame, trial: Option<&TimeTrial>) {
    let (line, Some(laps), Some(chassis)) = (&frame.scene.centre_line, frame.laps, frame.chassis_pose())
    else {
        return;
    };
    let points = || line.iter().step_by(line.len().div_ceil(MAP_POINTS)).chain(line.last());
    let (min, max) = points().fold((line[0], line[0]), |(min, max), point| (min.inf(point), max.sup(point)));
    let scale = f64::from(rect.width() - 22.0) / (max - min).max().max(1.0);
    let on_map = |point: &math::Vec2| {
        let offset = (point - (min + max) / 2.0) * scale;
        rect.shrink(5.0).clamp(rect.center() + vec2(offset.x as f32, -offset.y as f32))
    };
    painter.rect_filled(rect, CORNER_RADIUS, GLASS);
    painter.line(points().map(on_map).collect(), Stroke::new(2.5, DIM));
    let (start, along) = (on_map(&line[0]), (line[1] - line[0]).normalize());
    let across = vec2(along.y as f32, along.x as f32) * 6.0;
    painter.line_segment([start - across, start + across], Stroke::new(2.0, TEXT));
    if let Some(ghost) = trial.and_then(|trial| trial.ghost_pose(&laps)) {
        painter.circle_filled(on_map(&ghost.position.xy()), 3.5, BLUE);
    }
    painter.circle_filled(on_map(&chassis.position.xy()), 4.5, ACCENT);
}
