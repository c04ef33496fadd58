//! A tank's indicators: where its turret points and the state of each track; and the reticle of the gunner's sight.

use kiss3d::egui::{Align2, Color32, Painter, Pos2, Rect, Stroke, StrokeKind, vec2};

use crate::math::Vec3;
use crate::runtime::Frame;
use crate::user::Units;
use crate::view::seats::{own_tracks, vehicle_body};
use crate::view::ui::units::Unit;
use crate::view::ui::{ACCENT, CORNER_RADIUS, DIM, GLASS, GREEN, RED, TEXT, write};

pub const WIDTH: f32 = 112.0;
const HEIGHT: f32 = 146.0;

pub fn is_needed(frame: &Frame) -> bool {
    own_tracks(&frame.scene).next().is_some() || vehicle_body(&frame.scene, "turret").is_some()
}

/// Draws the vehicle from above, at the bottom of `space`.
pub fn draw(painter: &Painter, space: Rect, frame: &Frame, units: Units) {
    let (Some(dashboard), Some(chassis)) = (frame.dashboard, frame.chassis_pose()) else { return };
    let rect = space.with_min_y(space.bottom() - HEIGHT);
    let centre = rect.center() - vec2(0.0, 6.0);
    painter.rect_filled(rect, CORNER_RADIUS, GLASS);
    painter.rect_stroke(
        Rect::from_center_size(centre, vec2(30.0, 62.0)),
        3.0,
        Stroke::new(1.5, DIM),
        StrokeKind::Middle,
    );
    let unit = Unit::like("kN", units);
    for (((chain, _), failure), side) in
        own_tracks(&frame.scene).zip(dashboard.track_failures).zip([-1.0, 1.0])
    {
        let (tensions, colour) = (&frame.tensions[chain], if failure.is_some() { RED } else { GREEN });
        painter.rect_filled(
            Rect::from_center_size(centre + vec2(side * 23.0, 0.0), vec2(9.0, 68.0)),
            3.0,
            colour,
        );
        let mean = tensions.iter().sum::<f64>() / tensions.len() as f64;
        let state = failure.map_or(unit.number(mean.max(0.0), 2), |failure| failure.state().into());
        write(
            painter,
            rect.center_bottom() + vec2(side * 26.0, -18.0),
            Align2::CENTER_BOTTOM,
            state,
            12.0,
            colour,
        );
    }
    if own_tracks(&frame.scene).next().is_some() {
        write(
            painter,
            rect.center_bottom() - vec2(0.0, 4.0),
            Align2::CENTER_BOTTOM,
            format!("mean tension, {}", unit.symbol),
            11.0,
            DIM,
        );
    }
    let Some(body) = vehicle_body(&frame.scene, "gun").or(vehicle_body(&frame.scene, "turret")) else {
        return;
    };
    let aim = chassis.local_vector(&(frame.body_pose(body, 1.0).1 * Vec3::x()));
    let (traverse, elevation) = (aim.y.atan2(aim.x), aim.z.clamp(-1.0, 1.0).asin());
    painter.circle_filled(centre, 11.0, ACCENT);
    painter.line_segment(
        [centre, centre - vec2(traverse.sin() as f32, traverse.cos() as f32) * 44.0],
        Stroke::new(4.0, ACCENT),
    );
    let side = if traverse > 0.0 { 'L' } else { 'R' };
    let angles =
        format!("{:.0}° {side}   {:+.0}°", traverse.to_degrees().abs(), elevation.to_degrees().round() + 0.0);
    write(painter, rect.center_top() + vec2(0.0, 4.0), Align2::CENTER_TOP, angles, 12.0, TEXT);
}

pub fn draw_reticle(painter: &Painter, centre: Pos2) {
    for (width, colour) in [(3.0, Color32::from_white_alpha(90)), (1.2, Color32::BLACK)] {
        for arm in [vec2(1.0, 0.0), vec2(-1.0, 0.0), vec2(0.0, 1.0), vec2(0.0, -0.4)] {
            painter.line_segment(
                [centre + arm.normalized() * 7.0, centre + arm * 60.0],
                Stroke::new(width, colour),
            );
        }
    }
    painter.circle_filled(centre, 1.5, RED);
}
