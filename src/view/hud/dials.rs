//! The instrument cluster: speedometer, tachometer, gear, indicator lamps, pedal and steering bars, and the
//! name of whatever is driving.

use std::f32::consts::PI;

use kiss3d::egui::{Align2, Color32, Painter, Pos2, Rect, Stroke, Vec2, pos2, vec2};

use crate::runtime::Frame;
use crate::user::Units;
use crate::vehicle::Gear;
use crate::view::ui::units::Unit;
use crate::view::ui::{
    ACCENT, BLUE, CORNER_RADIUS, DIM, GLASS, GREEN, RED, SMALL_SIZE, TEXT, TROUGH, badge, bar, fit_text,
    tick_spacing, write,
};

pub const SIZE: Vec2 =
    vec2(4.0 * RADIUS + 2.0 * SPACING + PEDALS_WIDTH, LAMPS_HEIGHT + 2.0 * RADIUS + SPACING + BAR_HEIGHT);
const RADIUS: f32 = 62.0;
const SPACING: f32 = 4.0;
const PEDALS_WIDTH: f32 = 84.0;
const LAMPS_HEIGHT: f32 = 22.0;
const BAR_HEIGHT: f32 = 18.0;
/// The angle of a dial's zero, clockwise from +x, rad.
const START_ANGLE: f32 = 0.75 * PI;
/// The angle from a dial's zero to the end of its scale, rad.
const SWEEP_ANGLE: f32 = 1.5 * PI;
/// The speedometer's scale ends at this speed at most, m/s.
const MAX_SPEED: f64 = 88.0;

/// Draws a dial with its needle at `value`. The red zone starts just below `max`.
fn dial(painter: &Painter, centre: Pos2, value: f64, max: f64) {
    let step = tick_spacing(max, 8.0);
    let intervals = (max / step).ceil();
    let angle = |value: f64| START_ANGLE + SWEEP_ANGLE * (value / (intervals * step)).clamp(0.0, 1.0) as f32;
    let spoke =
        |value: f64, radii: [f32; 2]| radii.map(|radius| centre + Vec2::angled(angle(value)) * radius);
    let arc = |from: f32, to: f32, width: f32, colour: Color32| {
        let segments = ((to - from) * 7.0).ceil();
        let point =
            |index: u32| centre + Vec2::angled(from + (to - from) * index as f32 / segments) * (RADIUS - 5.0);
        if segments >= 1.0 {
            painter.line((0..=segments as u32).map(point).collect(), Stroke::new(width, colour));
        }
    };
    painter.circle_filled(centre, RADIUS, GLASS);
    arc(START_ANGLE, START_ANGLE + SWEEP_ANGLE, 3.0, TROUGH);
    arc(angle(0.97 * max), START_ANGLE + SWEEP_ANGLE, 3.0, RED);
    arc(START_ANGLE, angle(value), 5.0, ACCENT);
    for tick in (0..=intervals as u32).map(|interval| f64::from(interval) * step) {
        painter.line_segment(spoke(tick, [RADIUS - 10.0, RADIUS - 4.0]), Stroke::new(1.5, TEXT));
        write(painter, spoke(tick, [RADIUS - 21.0; 2])[0], Align2::CENTER_CENTER, tick as f32, 10.0, DIM);
    }
    painter.line_segment(spoke(value, [RADIUS - 16.0, RADIUS - 2.0]), Stroke::new(3.0, ACCENT));
}

/// Draws the instruments with their top left at `corner`, if the scene has a vehicle.
pub fn draw(painter: &Painter, corner: Pos2, frame: &Frame, units: Units) {
    let (Some(dashboard), Some(seat)) = (frame.dashboard, &frame.scene.cockpit_info) else { return };
    let (input, speed_unit) = (&frame.status.input, Unit::of("m/s", units));
    let [left, right] = [RADIUS, 3.0 * RADIUS + SPACING].map(|x| corner + vec2(x, LAMPS_HEIGHT + RADIUS));
    let gear = match dashboard.gear {
        ..0 => "R".into(),
        0 => "N".into(),
        gear => format!("{}{gear}", if input.gear == Gear::Drive { 'D' } else { 'M' }),
    };
    let speed = dashboard.speed.abs() * speed_unit.scale;
    for (centre, value, max, reading, unit) in [
        (
            left,
            speed,
            (seat.top_speed.min(MAX_SPEED) * speed_unit.scale).max(1.0),
            format!("{speed:.0}"),
            speed_unit.symbol,
        ),
        (right, dashboard.engine_rpm.abs() / 1e3, seat.limit_rpm / 1e3, gear, "1000 rpm"),
    ] {
        dial(painter, centre, value, max);
        write(painter, centre, Align2::CENTER_CENTER, reading, 29.0, TEXT);
        write(painter, centre + vec2(0.0, 45.0), Align2::CENTER_CENTER, unit, 11.0, DIM);
    }

    let pedals =
        Rect::from_min_size(right + vec2(RADIUS + SPACING, -RADIUS), vec2(PEDALS_WIDTH, 2.0 * RADIUS));
    painter.rect_filled(pedals, CORNER_RADIUS, GLASS);
    let mut bars = vec![
        ("C", input.clutch, BLUE),
        ("B", input.brake, RED),
        ("T", input.throttle, GREEN),
        ("H", input.handbrake, ACCENT),
    ];
    bars.extend(
        frame.status.force.map(|force| ("F", force.usage, if force.is_clipping() { RED } else { TEXT })),
    );
    let pitch = (PEDALS_WIDTH - 8.0) / bars.len() as f32;
    for (index, (letter, travel, colour)) in bars.into_iter().enumerate() {
        let base = pedals.left_bottom() + vec2(4.0 + pitch * (index as f32 + 0.5), -20.0);
        for (travel, colour) in [(1.0, TROUGH), (travel as f32, colour)] {
            let top = base - vec2(0.35 * pitch, travel * (2.0 * RADIUS - 27.0));
            painter.rect_filled(Rect::from_min_max(top, base + vec2(0.35 * pitch, 0.0)), 1.0, colour);
        }
        write(painter, base + vec2(0.0, 10.0), Align2::CENTER_CENTER, letter, 12.0, DIM);
    }

    let strip = Rect::from_min_max(pos2(corner.x, pedals.bottom() + SPACING), corner + SIZE);
    let (steering, driver) = strip.split_left_right_at_x(pedals.left());
    painter.rect_filled(strip, CORNER_RADIUS, GLASS);
    bar(painter, steering.shrink(5.0), [0.5, 0.5 - input.steering / 2.0], BLUE);
    painter.vline(steering.center().x, steering.y_range().shrink(2.0), Stroke::new(1.5, TEXT));
    write(painter, driver.center(), Align2::CENTER_CENTER, frame.status.driver, SMALL_SIZE, ACCENT);

    let lamps = [
        (dashboard.is_in_low_range, "LOW"),
        (dashboard.is_stabilised, "STAB"),
        (dashboard.assists.abs, "ABS"),
        (dashboard.assists.traction_control, "TC"),
        (dashboard.assists.stability_control, "ESC"),
        (frame.status.is_looking, "LOOK"),
    ];
    lamps.into_iter().filter(|(is_lit, _)| *is_lit).fold(corner, |position, (_, lamp)| {
        let text = fit_text(painter, lamp, SMALL_SIZE, ACCENT, SIZE.x, 1);
        badge(painter, position, Align2::LEFT_TOP, text).right_top() + vec2(SPACING, 0.0)
    });
}
