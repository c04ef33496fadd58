//! The head-up display's text: notices, the simulation's status, legends and the key help.

use super::Overlays;
use super::debug_draw::{CONTACT_LEGEND, FORCE_LEGEND, STATE_LEGEND};
use super::gfx::Vec2;
use super::painter::{
    ACCENT_COLOUR, LABEL_FONT_SIZE, MARGIN, PANEL_COLOUR, Painter, TEXT_COLOUR, overlay_colour,
};
use crate::input::{Action, Bindings};
use crate::physics::dynamics::Activity;
use crate::runtime::Frame;

/// The font size of the status lines and the key help, in overlay units.
const STATUS_FONT_SIZE: f32 = 17.0;

/// Draws a message from a background thread, wrapped to a fixed number of characters.
pub fn draw_notice(painter: &mut Painter, text: &str, is_failure: bool) {
    const LINE_LENGTH: usize = 90;
    let rows = text.lines().flat_map(|line| {
        line.chars().collect::<Vec<_>>().chunks(LINE_LENGTH).map(String::from_iter).collect::<Vec<_>>()
    });
    for (row, text) in rows.enumerate() {
        painter.label(
            &text,
            [MARGIN, 150.0 + row as f32 * LABEL_FONT_SIZE],
            LABEL_FONT_SIZE,
            if is_failure { ACCENT_COLOUR } else { TEXT_COLOUR },
        );
    }
}

/// The measured frame rate and simulation speed.
#[derive(Clone, Copy, Default)]
pub struct FrameStats {
    pub frames_per_second: f64,
    /// The real-time factor: simulated time over real time.
    pub real_time_factor: f64,
}

/// Draws the status lines, the legends of the enabled overlays, alerts and the replay timeline. `stats` is
/// `None` where there is no frame rate to show, as in a screenshot. `refit_key` is the key that recovers the
/// vehicle, if there is one.
pub fn draw_status(
    painter: &mut Painter,
    frame: &Frame,
    overlays: Overlays,
    stats: Option<FrameStats>,
    refit_key: Option<&String>,
) {
    let status = &frame.status;
    let stats = stats.map_or(String::new(), |stats| {
        format!("    {:.0} frames/s    {:.2} x real time", stats.frames_per_second, stats.real_time_factor)
    });
    let asleep =
        frame.activities.iter().filter(|activity| matches!(activity, Activity::Asleep { .. })).count();
    let time = |seconds: Option<f64>| seconds.map_or("-".into(), lap_time);
    let lines = [
        Some(format!("{:.3} s    step {}{stats}", frame.time, frame.steps)),
        Some(format!(
            "{} Hz    {:.1} µs a step    {} overruns",
            frame.rate_hz, status.step_us, status.overruns
        )),
        Some(format!("residual {:.0e}    {asleep} asleep", frame.residual)),
        frame.laps.map(|laps| {
            format!(
                "lap {}    {}    last {}    best {}",
                laps.completed + 1,
                time(Some(laps.current)),
                time(laps.last),
                time(laps.best)
            )
        }),
        (overlays.tension && !frame.tensions.is_empty()).then(|| {
            format!("track tension: blue 0, red {:.0} kN", super::shoes::tension_scale(frame) / 1e3)
        }),
        overlays
            .forces
            .then(|| format!("a force of {:.1} kN is 1 m long", super::debug_draw::force_scale(frame) / 1e3)),
    ];
    let legend = [
        (overlays.states, &STATE_LEGEND[..]),
        (overlays.contacts, &CONTACT_LEGEND),
        (overlays.forces, &FORCE_LEGEND),
    ];
    let legend = legend
        .into_iter()
        .filter(|(is_on, _)| *is_on)
        .flat_map(|(_, rows)| rows)
        .map(|&(label, colour)| (label, STATUS_FONT_SIZE, overlay_colour(colour)));
    let slow = format!("1/{} speed", 1 << status.slow_motion_level);
    let alerts = [
        (status.is_paused, "Paused"),
        (status.slow_motion_level > 0, &slow[..]),
        (status.rig_is_silent, "No input from the rig"),
    ];
    let failures = frame.dashboard.iter().flat_map(|dashboard| dashboard.track_failures).flatten();
    let hint = refit_key.map_or(String::new(), |key| format!(": {key} refits it"));
    let failures: Vec<String> = failures.map(|failure| format!("{failure}{hint}")).collect();
    let alerts = alerts.into_iter().filter(|(is_on, _)| *is_on).map(|(_, alert)| alert);
    let alerts = alerts.chain(failures.iter().map(String::as_str)).map(|alert| (alert, 36.0, ACCENT_COLOUR));
    let mut y = MARGIN / 2.0;
    for (text, size, colour) in lines
        .iter()
        .flatten()
        .map(|line| (line.as_str(), STATUS_FONT_SIZE, TEXT_COLOUR))
        .chain(legend)
        .chain(alerts)
    {
        painter.label(text, [MARGIN, y], size, colour);
        y += size;
    }
    super::timeline::draw(painter, frame);
}

/// Lists the profile's key bindings. Unless `is_open`, it lists only the few that a newcomer needs.
pub fn draw_help(painter: &mut Painter, keys: &Bindings, is_open: bool) {
    const WIDTH: f32 = 215.0;
    const BASIC_ACTIONS: [Action; 6] =
        [Action::Throttle, Action::Brake, Action::Left, Action::Right, Action::Menu, Action::Help];
    let (corner, shown) = (
        painter.size(),
        keys.controls
            .iter()
            .filter(|(action, names)| !names.is_empty() && (is_open || BASIC_ACTIONS.contains(action))),
    );
    let key_labels = |names: &[String]| {
        names.join(", ").replace("LBracket", "[").replace("RBracket", "]").replace("Return", "Enter")
    };
    let rows = shown.map(|(action, names)| (action.name().replace('_', " "), key_labels(names)));
    let rows_that_fit = ((corner.y - 80.0) / STATUS_FONT_SIZE).max(1.0) as usize;
    for (row, (action, names)) in
        rows.chain(is_open.then(|| ("throw a ball".into(), "Click".into()))).enumerate()
    {
        let (width, indent) = if is_open { (WIDTH, 125.0) } else { (150.0, 70.0) };
        let position = Vec2::new(
            corner.x - 10.0 - width * (1 + row / rows_that_fit) as f32,
            MARGIN / 2.0 + (row % rows_that_fit) as f32 * STATUS_FONT_SIZE,
        );
        painter.fill_rect(position, position + Vec2::new(width, STATUS_FONT_SIZE), PANEL_COLOUR);
        painter.write(&action, [position.x + 6.0, position.y], STATUS_FONT_SIZE, TEXT_COLOUR);
        painter.write(&names, [position.x + indent, position.y], STATUS_FONT_SIZE, ACCENT_COLOUR);
    }
}

/// Formats a time as `m:ss.hh`. It is rounded first, so that the seconds never show as 60.
fn lap_time(seconds: f64) -> String {
    let hundredths = (seconds * 100.0).round() as u64;
    format!("{}:{:02}.{:02}", hundredths / 6000, hundredths / 100 % 60, hundredths % 100)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_lap_time_carries_its_rounding_into_the_minutes() {
        assert_eq!([5.07, 59.996, 83.454].map(super::lap_time), ["0:05.07", "1:00.00", "1:23.45"]);
    }
}
