//! The instruments: speed, engine speed, gear and lamps, the driver's controls, and who has them.

use std::f32::consts::PI;

use super::gfx::{Color, Vec2};
use super::pen::{ALERT, FAINT, INK, MARGIN, Pen, SHADE};
use crate::runtime::Frame;
use crate::vehicle::Gear;

const RADIUS: f32 = 68.0;
/// Of a dial's zero, and from there to its end, rad.
const START: f32 = 0.75 * PI;
const SWEEP: f32 = 1.5 * PI;
const RED: Color = Color::new(0.95, 0.25, 0.2, 1.0);
const GREEN: Color = Color::new(0.35, 0.85, 0.45, 1.0);
const BLUE: Color = Color::new(0.35, 0.7, 1.0, 1.0);

/// The least of 1, 2, 4, 5, 10 … that divides `most` into no more than eight parts.
fn division(most: f64) -> f64 {
    let decade = 10.0_f64.powf((most / 8.0).log10().floor());
    [1.0, 2.0, 4.0, 5.0].into_iter().find(|step| 8.0 * step * decade >= most).unwrap_or(10.0) * decade
}

/// What is beyond `most` is red.
fn dial(pen: &mut Pen, centre: Vec2, value: f64, most: f64) {
    let (step, parts) = (division(most), (most / division(most)).ceil());
    let angle = |value: f64| START + SWEEP * (value / (parts * step)).clamp(0.0, 1.0) as f32;
    let spoke =
        |value: f64, reach: [f32; 2]| reach.map(|reach| centre + Vec2::from_angle(angle(value)) * reach);
    pen.ring(centre, RADIUS / 2.0, RADIUS, SHADE);
    pen.arc(centre, RADIUS - 5.0, [START, START + SWEEP], 3.0, FAINT);
    pen.arc(centre, RADIUS - 5.0, [angle(0.97 * most), START + SWEEP], 3.0, RED);
    pen.arc(centre, RADIUS - 5.0, [START, angle(value)], 5.0, ALERT);
    for mark in (0..=parts as u32).map(|part| f64::from(part) * step) {
        let [inner, outer] = spoke(mark, [RADIUS - 12.0, RADIUS - 4.0]);
        pen.line(&[inner, outer], 1.5, INK);
        pen.write_centred(&(mark as f32).to_string(), inner.move_towards(centre, 11.0), 13.0, INK);
    }
    pen.line(&spoke(value, [28.0, RADIUS - 3.0]), 3.0, ALERT);
}

pub fn draw(pen: &mut Pen, frame: &Frame) {
    let (Some(dashboard), Some(seat)) = (frame.dashboard, &frame.scene.seat) else { return };
    let (input, bottom) = (&frame.status.input, pen.size().y - MARGIN / 2.0);
    let [left, right] =
        [RADIUS, 3.0 * RADIUS + 6.0].map(|x| Vec2::new(MARGIN - 6.0 + x, bottom - 26.0 - RADIUS));
    let gear = match dashboard.gear {
        ..0 => "R".into(),
        0 => "N".into(),
        gear => format!("{}{gear}", if input.gear == Gear::Drive { 'D' } else { 'M' }),
    };
    let speed = dashboard.speed.abs() * 3.6;
    for (centre, value, most, reading, unit) in [
        (left, speed, (seat.top_speed * 3.6).clamp(1.0, 320.0), format!("{speed:.0}"), "km/h"),
        (right, dashboard.engine_rpm.abs() / 1e3, seat.limit_rpm / 1e3, gear, "1000 rpm"),
    ] {
        dial(pen, centre, value, most);
        pen.write_centred(&reading, centre, 32.0, INK);
        pen.write_centred(unit, centre + Vec2::Y * 50.0, 14.0, INK);
    }

    let corner = Vec2::new(right.x + RADIUS + 6.0, right.y - RADIUS);
    pen.fill(corner, corner + Vec2::new(84.0, 2.0 * RADIUS), SHADE);
    let pedals = [
        ("C", input.clutch, BLUE),
        ("B", input.brake, RED),
        ("T", input.throttle, GREEN),
        ("H", input.handbrake, ALERT),
    ];
    for (place, (letter, travel, colour)) in pedals.into_iter().enumerate() {
        let foot = corner + Vec2::new(7.0 + 19.0 * place as f32, 2.0 * RADIUS - 20.0);
        for (travel, colour) in [(1.0, Color { a: 0.3, ..FAINT }), (travel as f32, colour)] {
            pen.fill(foot, foot + Vec2::new(13.0, -travel * (2.0 * RADIUS - 27.0)), colour);
        }
        pen.write_centred(letter, foot + Vec2::new(6.5, 10.0), 14.0, INK);
    }

    let middle = Vec2::new((left.x + right.x) / 2.0, bottom - 10.0);
    let reach = Vec2::new(right.x + RADIUS - middle.x, 10.0);
    pen.fill(middle - reach, Vec2::new(corner.x + 84.0, bottom), SHADE);
    for (ends, colour) in [([1.0, -1.0], Color { a: 0.3, ..FAINT }), ([0.0, input.steering as f32], BLUE)] {
        pen.line(&ends.map(|lock| middle - Vec2::X * lock * (reach.x - 7.0)), 8.0, colour);
    }
    pen.line(&[middle - Vec2::Y * 7.0, middle + Vec2::Y * 7.0], 1.5, INK);
    pen.write_centred(frame.status.driver, Vec2::new(corner.x + 40.0, middle.y), 15.0, ALERT);

    let lamps = [
        (dashboard.is_in_low_range, "LOW"),
        (dashboard.assists.abs, "ABS"),
        (dashboard.assists.traction_control, "TC"),
    ];
    for (place, (_, lamp)) in lamps.into_iter().filter(|(is_lit, _)| *is_lit).enumerate() {
        pen.label(lamp, [MARGIN + 50.0 * place as f32, corner.y - 20.0], 16.0, ALERT);
    }
}
