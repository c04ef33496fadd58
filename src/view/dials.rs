//! The instrument cluster: speedometer, tachometer, gear, indicator lamps, pedal and steering bars, and the
//! name of whatever is driving.

use std::f32::consts::PI;

use super::gfx::{Color, Vec2};
use super::painter::{ACCENT_COLOUR, DIM_COLOUR, MARGIN, PANEL_COLOUR, Painter, TEXT_COLOUR};
use crate::runtime::Frame;
use crate::vehicle::Gear;

/// The radius of a dial, in overlay units.
const RADIUS: f32 = 68.0;
/// The angle of a dial's zero, clockwise from +x, rad.
const START_ANGLE: f32 = 0.75 * PI;
/// The angle from a dial's zero to the end of its scale, rad.
const SWEEP_ANGLE: f32 = 1.5 * PI;
const RED: Color = Color::new(0.95, 0.25, 0.2, 1.0);
const GREEN: Color = Color::new(0.35, 0.85, 0.45, 1.0);
const BLUE: Color = Color::new(0.35, 0.7, 1.0, 1.0);

/// The tick spacing: the smallest of 1, 2, 4 or 5 times a power of ten that covers `max` in at most eight
/// steps.
fn tick_spacing(max: f64) -> f64 {
    let decade = 10.0_f64.powf((max / 8.0).log10().floor());
    [1.0, 2.0, 4.0, 5.0].into_iter().find(|step| 8.0 * step * decade >= max).unwrap_or(10.0) * decade
}

/// Draws a dial with its needle at `value`. The red zone starts just below `max`.
fn dial(painter: &mut Painter, centre: Vec2, value: f64, max: f64) {
    let (step, intervals) = (tick_spacing(max), (max / tick_spacing(max)).ceil());
    let angle = |value: f64| START_ANGLE + SWEEP_ANGLE * (value / (intervals * step)).clamp(0.0, 1.0) as f32;
    let spoke =
        |value: f64, radii: [f32; 2]| radii.map(|radius| centre + Vec2::from_angle(angle(value)) * radius);
    painter.ring(centre, RADIUS / 2.0, RADIUS, PANEL_COLOUR);
    painter.arc(centre, RADIUS - 5.0, [START_ANGLE, START_ANGLE + SWEEP_ANGLE], 3.0, DIM_COLOUR);
    painter.arc(centre, RADIUS - 5.0, [angle(0.97 * max), START_ANGLE + SWEEP_ANGLE], 3.0, RED);
    painter.arc(centre, RADIUS - 5.0, [START_ANGLE, angle(value)], 5.0, ACCENT_COLOUR);
    for tick in (0..=intervals as u32).map(|interval| f64::from(interval) * step) {
        let [inner, outer] = spoke(tick, [RADIUS - 12.0, RADIUS - 4.0]);
        painter.line(&[inner, outer], 1.5, TEXT_COLOUR);
        painter.write_centred(
            &(tick as f32).to_string(),
            inner.move_towards(centre, 11.0),
            13.0,
            TEXT_COLOUR,
        );
    }
    painter.line(&spoke(value, [28.0, RADIUS - 3.0]), 3.0, ACCENT_COLOUR);
}

/// Draws the instruments, if the scene has a vehicle.
pub fn draw(painter: &mut Painter, frame: &Frame) {
    let (Some(dashboard), Some(seat)) = (frame.dashboard, &frame.scene.cockpit_info) else { return };
    let (input, bottom) = (&frame.status.input, painter.size().y - MARGIN / 2.0);
    let [left, right] =
        [RADIUS, 3.0 * RADIUS + 6.0].map(|x| Vec2::new(MARGIN - 6.0 + x, bottom - 26.0 - RADIUS));
    let gear = match dashboard.gear {
        ..0 => "R".into(),
        0 => "N".into(),
        gear => format!("{}{gear}", if input.gear == Gear::Drive { 'D' } else { 'M' }),
    };
    let speed = dashboard.speed.abs() * 3.6;
    for (centre, value, max, reading, unit) in [
        (left, speed, (seat.top_speed * 3.6).clamp(1.0, 320.0), format!("{speed:.0}"), "km/h"),
        (right, dashboard.engine_rpm.abs() / 1e3, seat.limit_rpm / 1e3, gear, "1000 rpm"),
    ] {
        dial(painter, centre, value, max);
        painter.write_centred(&reading, centre, 32.0, TEXT_COLOUR);
        painter.write_centred(unit, centre + Vec2::Y * 50.0, 14.0, TEXT_COLOUR);
    }

    let corner = Vec2::new(right.x + RADIUS + 6.0, right.y - RADIUS);
    painter.fill_rect(corner, corner + Vec2::new(84.0, 2.0 * RADIUS), PANEL_COLOUR);
    let pedals = [
        ("C", input.clutch, BLUE),
        ("B", input.brake, RED),
        ("T", input.throttle, GREEN),
        ("H", input.handbrake, ACCENT_COLOUR),
    ];
    for (index, (letter, travel, colour)) in pedals.into_iter().enumerate() {
        let bar_base = corner + Vec2::new(7.0 + 19.0 * index as f32, 2.0 * RADIUS - 20.0);
        for (travel, colour) in [(1.0, Color { a: 0.3, ..DIM_COLOUR }), (travel as f32, colour)] {
            painter.fill_rect(bar_base, bar_base + Vec2::new(13.0, -travel * (2.0 * RADIUS - 27.0)), colour);
        }
        painter.write_centred(letter, bar_base + Vec2::new(6.5, 10.0), 14.0, TEXT_COLOUR);
    }

    let bar_centre = Vec2::new((left.x + right.x) / 2.0, bottom - 10.0);
    let half_size = Vec2::new(right.x + RADIUS - bar_centre.x, 10.0);
    painter.fill_rect(bar_centre - half_size, Vec2::new(corner.x + 84.0, bottom), PANEL_COLOUR);
    for (ends, colour) in
        [([1.0, -1.0], Color { a: 0.3, ..DIM_COLOUR }), ([0.0, input.steering as f32], BLUE)]
    {
        painter.line(&ends.map(|lock| bar_centre - Vec2::X * lock * (half_size.x - 7.0)), 8.0, colour);
    }
    painter.line(&[bar_centre - Vec2::Y * 7.0, bar_centre + Vec2::Y * 7.0], 1.5, TEXT_COLOUR);
    painter.write_centred(frame.status.driver, Vec2::new(corner.x + 40.0, bar_centre.y), 15.0, ACCENT_COLOUR);

    let lamps = [
        (dashboard.is_in_low_range, "LOW"),
        (dashboard.is_stabilised, "STAB"),
        (dashboard.assists.abs, "ABS"),
        (dashboard.assists.traction_control, "TC"),
        (dashboard.assists.stability_control, "ESC"),
    ];
    for (index, (_, lamp)) in lamps.into_iter().filter(|(is_lit, _)| *is_lit).enumerate() {
        painter.label(lamp, [MARGIN + 50.0 * index as f32, corner.y - 20.0], 16.0, ACCENT_COLOUR);
    }
}
