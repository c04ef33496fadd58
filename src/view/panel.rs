//! The tuning panel, which lists every numeric parameter of the vehicle and edits it while driving.

use kiss3d::event::{Action, Key, Modifiers, MouseButton, WindowEvent};

use super::gfx::Vec2;
use super::painter::{ACCENT_COLOUR, PANEL_COLOUR, Painter, TEXT_COLOUR};
use super::plots::Plots;
use crate::files::{Number, units};
use crate::runtime::Frame;
use crate::runtime::tuner::{Request, TunerHandle};

/// The panel's width, in overlay units, as are the font size and the first row's y below.
const WIDTH: f32 = 430.0;
const ROW_FONT_SIZE: f32 = 17.0;
const FIRST_ROW_Y: f32 = 34.0;
const HELP: [&str; 2] =
    ["Up, Down, Page: choose    Left, Right: 2%, Shift 10%", "Delete: undo    F2: save    Tab: close"];

/// The panel's selection and scroll state, and its plots.
pub struct TuningPanel {
    /// The channels to the tuner. In a replay it is `None`, and only the plots are shown.
    tuner: Option<TunerHandle>,
    /// The index of the selected parameter.
    selected: usize,
    /// The index of the first visible parameter.
    top: usize,
    /// The last value requested, and when. Fast key repeats build on it, since the tuner's reply may lag.
    pending: Option<(Number, std::time::Instant)>,
    plots: Plots,
}

fn visible_rows(painter: &Painter) -> usize {
    (((painter.size().y - FIRST_ROW_Y) / ROW_FONT_SIZE) as usize).saturating_sub(HELP.len() + 1).max(1)
}

/// The value changed by `fraction` of its magnitude, to four significant digits. Near zero it moves by at
/// least a step that suits its unit, and it stops at zero before changing sign.
fn nudged(number: &Number, fraction: f64) -> f64 {
    let min_step = match number.unit.as_str() {
        "N·m" | "N" | "N/m" | "N·s/m" => 10.0,
        "m" | "rad" => 0.001,
        _ => 0.01,
    };
    let step = (number.value * fraction).abs().max(if number.value.abs() < 10.0 * min_step {
        min_step
    } else {
        0.0
    });
    let value = units::rounded(number.value + step.copysign(fraction), 4);
    if value * number.value < 0.0 { 0.0 } else { value }
}

impl TuningPanel {
    pub fn new(tuner: Option<TunerHandle>) -> Self {
        Self { tuner, selected: 0, top: 0, pending: None, plots: Plots::default() }
    }

    /// Handles an event, and returns whether the panel consumed it. Key releases are never consumed, so that
    /// no driving key sticks.
    pub fn handle_event(&mut self, event: &WindowEvent, cursor: Vec2, painter: &Painter) -> bool {
        let Some(TunerHandle { requests, panel_data }) = &mut self.tuner else { return false };
        let (numbers, is_hovered, page) =
            (&panel_data.read().numbers, cursor.x > painter.size().x - WIDTH, visible_rows(painter));
        let Some((number, _)) = numbers.get(self.selected) else { return false };
        let mut row_delta = 0;
        match *event {
            WindowEvent::Key(key @ (Key::Left | Key::Right), Action::Press, modifiers) => {
                let fraction = if modifiers.contains(Modifiers::Shift) { 0.1 } else { 0.02 }
                    * if key == Key::Left { -1.0 } else { 1.0 };
                let recent = self
                    .pending
                    .take()
                    .filter(|(pending, when)| pending.key == number.key && when.elapsed().as_millis() < 200);
                let from = recent.map_or(number.clone(), |(pending, _)| pending);
                let requested = Number { value: nudged(&from, fraction), ..from };
                requests.send(Request::Set(requested.clone())).ok();
                self.pending = Some((requested, std::time::Instant::now()));
            }
            WindowEvent::Key(Key::Delete, Action::Press, _) => {
                _ = requests.send(Request::Revert(number.key.clone()))
            }
            WindowEvent::Key(Key::F2, Action::Press, _) => _ = requests.send(Request::Save),
            WindowEvent::Key(Key::Up, Action::Press, _) => row_delta = -1,
            WindowEvent::Key(Key::Down, Action::Press, _) => row_delta = 1,
            WindowEvent::Key(Key::PageUp, Action::Press, _) => row_delta = -(page as isize),
            WindowEvent::Key(Key::PageDown, Action::Press, _) => row_delta = page as isize,
            WindowEvent::Scroll(_, up, _) if is_hovered => row_delta = -3 * up.signum() as isize,
            WindowEvent::MouseButton(MouseButton::Button1, Action::Press, _) if is_hovered => {
                self.selected =
                    self.top + (((cursor.y - FIRST_ROW_Y) / ROW_FONT_SIZE) as usize).min(page - 1);
            }
            _ => return false,
        }
        self.selected = self.selected.saturating_add_signed(row_delta).min(numbers.len() - 1);
        true
    }

    pub fn draw(&mut self, painter: &mut Painter, frame: &Frame) {
        let (corner, rows) = (painter.size(), visible_rows(painter));
        let data = self.tuner.as_mut().map(|tuner| tuner.panel_data.read().clone());
        let left = corner.x - WIDTH;
        self.plots.draw(painter, frame, data.as_deref());
        let Some(data) = data else { return };

        painter.fill_rect(Vec2::new(left, 0.0), corner, PANEL_COLOUR);
        painter.write(&format!("{:.40}", data.name), [left + 10.0, 6.0], 22.0, TEXT_COLOUR);
        self.selected = self.selected.min(data.numbers.len().saturating_sub(1));
        self.top = self.top.clamp((self.selected + 1).saturating_sub(rows), self.selected);
        for (index, (number, is_unsaved)) in data.numbers.iter().enumerate().skip(self.top).take(rows) {
            let (y, colour) = (
                FIRST_ROW_Y + (index - self.top) as f32 * ROW_FONT_SIZE,
                if index == self.selected { ACCENT_COLOUR } else { TEXT_COLOUR },
            );
            painter.write(&number.key, [left + 10.0, y], ROW_FONT_SIZE, colour);
            let mark = if *is_unsaved { " *" } else { "" };
            painter.write(
                &format!("{} {}{mark}", units::rounded(number.value, 5), number.unit),
                [left + 295.0, y],
                ROW_FONT_SIZE,
                colour,
            );
        }
        for (line, text) in HELP.iter().rev().enumerate() {
            painter.write(
                text,
                [left + 10.0, corner.y - (line as f32 + 1.3) * ROW_FONT_SIZE],
                ROW_FONT_SIZE,
                ACCENT_COLOUR,
            );
        }
    }
}
