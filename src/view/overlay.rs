//! The text on top of the picture.

use super::Overlays;
use super::gfx::Vec2;
use super::inspection::{FORCES, SIDES, STATES};
use super::pen::{ALERT, INK, MARGIN, Pen, SHADE, SMALL, ink};
use crate::input::{Action, Bindings};
use crate::physics::dynamics::Activity;
use crate::runtime::Frame;

const FINE: f32 = 17.0;

/// A message from a background thread.
pub fn draw_notice(pen: &mut Pen, text: &str, is_failure: bool) {
    const LETTERS: usize = 90;
    let rows = text.lines().flat_map(|line| {
        line.chars().collect::<Vec<_>>().chunks(LETTERS).map(String::from_iter).collect::<Vec<_>>()
    });
    for (row, text) in rows.enumerate() {
        pen.label(&text, [MARGIN, 150.0 + row as f32 * SMALL], SMALL, if is_failure { ALERT } else { INK });
    }
}

/// How the window keeps up.
#[derive(Clone, Copy, Default)]
pub struct Pace {
    pub frames_per_second: f64,
    /// Simulated time over real time.
    pub speed: f64,
}

pub fn draw_figures(pen: &mut Pen, frame: &Frame, overlays: Overlays, pace: Option<Pace>) {
    let status = &frame.status;
    let pace = pace.map_or(String::new(), |pace| {
        format!("    {:.0} frames/s    {:.2} x real time", pace.frames_per_second, pace.speed)
    });
    let asleep =
        frame.activities.iter().filter(|activity| matches!(activity, Activity::Asleep { .. })).count();
    let time = |seconds: Option<f64>| {
        seconds.map_or("-".into(), |seconds| format!("{}:{:05.2}", (seconds / 60.0).floor(), seconds % 60.0))
    };
    let figures = [
        Some(format!("{:.3} s    step {}{pace}", frame.time, frame.steps)),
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
        (overlays.tension && !frame.tensions.is_empty())
            .then(|| format!("track tension: blue 0, red {:.0} kN", super::shoes::full_scale(frame) / 1e3)),
        overlays
            .forces
            .then(|| format!("a force of {:.1} kN is 1 m long", super::inspection::force_scale(frame) / 1e3)),
    ];
    let legend = [(overlays.states, &STATES[..]), (overlays.contacts, &SIDES), (overlays.forces, &FORCES)];
    let legend = legend
        .into_iter()
        .filter(|(is_on, _)| *is_on)
        .flat_map(|(_, rows)| rows)
        .map(|&(label, colour)| (label, FINE, ink(colour)));
    let slow = format!("1/{} speed", 1 << status.halvings);
    let alerts = [
        (status.is_paused, "Paused"),
        (status.halvings > 0, &slow[..]),
        (status.rig_is_silent, "The rig is silent"),
    ];
    let alerts = alerts.into_iter().filter(|(is_on, _)| *is_on).map(|(_, alert)| (alert, 36.0, ALERT));
    let mut y = MARGIN / 2.0;
    for (text, size, colour) in
        figures.iter().flatten().map(|line| (line.as_str(), FINE, INK)).chain(legend).chain(alerts)
    {
        pen.label(text, [MARGIN, y], size, colour);
        y += size;
    }
    super::timeline::draw(pen, frame);
}

/// The keys as the profile binds them. Closed, it shows only those that a newcomer needs.
pub fn draw_help(pen: &mut Pen, keys: &Bindings, is_open: bool) {
    const WIDTH: f32 = 215.0;
    const FIRST: [Action; 6] =
        [Action::Throttle, Action::Brake, Action::Left, Action::Right, Action::Menu, Action::Help];
    let (corner, shown) = (
        pen.size(),
        keys.controls
            .iter()
            .filter(|(action, names)| !names.is_empty() && (is_open || FIRST.contains(action))),
    );
    let spelt = |names: &[String]| {
        names.join(", ").replace("LBracket", "[").replace("RBracket", "]").replace("Return", "Enter")
    };
    let rows = shown.map(|(action, names)| (action.name().replace('_', " "), spelt(names)));
    let rows_that_fit = ((corner.y - 80.0) / FINE).max(1.0) as usize;
    for (row, (action, names)) in
        rows.chain(is_open.then(|| ("throw a ball".into(), "Click".into()))).enumerate()
    {
        let (width, indent) = if is_open { (WIDTH, 125.0) } else { (150.0, 70.0) };
        let at = Vec2::new(
            corner.x - 10.0 - width * (1 + row / rows_that_fit) as f32,
            MARGIN / 2.0 + (row % rows_that_fit) as f32 * FINE,
        );
        pen.fill(at, at + Vec2::new(width, FINE), SHADE);
        pen.write(&action, [at.x + 6.0, at.y], FINE, INK);
        pen.write(&names, [at.x + indent, at.y], FINE, ALERT);
    }
}
