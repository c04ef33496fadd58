//! The text on top of the picture.

use kiss3d::text::Font;
use kiss3d::window::Window;

use super::gfx::{Color, Vec2};
use crate::input::{Action, Bindings};
use crate::runtime::Frame;
use crate::vehicle::Gear;

/// Positions and sizes are for a window of this height, and scale with it.
const DESIGN_HEIGHT: f32 = 720.0;
const SMALLEST_SCALE: f32 = 0.75;
const MARGIN: f32 = 20.0;
const SMALL: f32 = 20.0;
const INK: Color = Color::new(1.0, 1.0, 1.0, 1.0);
const ALERT: Color = Color::new(1.0, 0.8, 0.2, 1.0);
const OUTLINE: Color = Color::new(0.05, 0.07, 0.1, 1.0);

fn scale(window: &Window) -> f32 {
    (window.height() as f32 / DESIGN_HEIGHT).max(SMALLEST_SCALE)
}

/// Outlined, to be read against both sky and ground.
fn write(window: &mut Window, text: &str, [x, y]: [f32; 2], size: f32, colour: Color) {
    let (font, scale) = (Font::default(), scale(window));
    let at = (Vec2::new(x, y) * scale).round();
    for offset in [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y, Vec2::ONE] {
        window.draw_text(text, at + offset, size * scale, &font, OUTLINE);
    }
    window.draw_text(text, at, size * scale, &font, colour);
}

pub fn draw_gauges(window: &mut Window, frame: &Frame) {
    let (status, bottom) = (&frame.status, window.height() as f32 / scale(window) - MARGIN);
    let timing = format!(
        "{:.3} s    step {:.1} µs at {} Hz    {} overruns",
        frame.time, status.step_us, frame.rate_hz, status.overruns
    );
    write(window, &timing, [MARGIN, MARGIN / 2.0], SMALL, INK);
    let alerts = [(status.is_paused, "Paused"), (status.rig_is_silent, "The rig is silent")];
    for (row, (_, alert)) in alerts.iter().filter(|(is_on, _)| *is_on).enumerate() {
        write(window, alert, [MARGIN, 40.0 * (1 + row) as f32], 36.0, ALERT);
    }

    if status.shows_tension && !frame.tensions.is_empty() {
        let legend = format!("track tension: blue 0, red {:.0} kN", super::shoes::full_scale(frame) / 1e3);
        write(window, &legend, [MARGIN, bottom - 145.0], SMALL, INK);
    }

    let Some(dashboard) = frame.dashboard else { return };
    let gear = match dashboard.gear {
        ..0 => "R".into(),
        0 => "N".into(),
        gear if status.input.gear == Gear::Drive => format!("D{gear}"),
        gear => format!("M{gear}"),
    };
    write(window, &format!("{:.0} km/h", dashboard.speed.abs() * 3.6), [MARGIN, bottom - 120.0], 60.0, INK);
    write(window, &gear, [MARGIN, bottom - 60.0], 34.0, ALERT);
    write(
        window,
        &format!("{:.0} rpm", (dashboard.engine_rpm / 10.0).round() * 10.0),
        [MARGIN + 64.0, bottom - 60.0],
        34.0,
        INK,
    );
    let input = &status.input;
    let pedals =
        format!("steer {:+.2}   throttle {:.2}   brake {:.2}", input.steering, input.throttle, input.brake);
    write(window, &pedals, [MARGIN, bottom - SMALL], SMALL, INK);
}

/// The keys as the profile binds them. Closed, it shows only the key that opens it.
pub fn draw_help(window: &mut Window, keys: &Bindings, is_open: bool) {
    let left = window.width() as f32 / scale(window) - 230.0;
    let shown = keys
        .controls
        .iter()
        .filter(|(action, names)| !names.is_empty() && (is_open || **action == Action::Help));
    for (row, (action, names)) in shown.enumerate() {
        let y = MARGIN / 2.0 + row as f32 * SMALL;
        write(window, &action.name().replace('_', " "), [left, y], SMALL, INK);
        write(window, &names.join(", "), [left + 110.0, y], SMALL, ALERT);
    }
}
