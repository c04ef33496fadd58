//! The tuning panel: every number of the vehicle, to change while driving.

use kiss3d::event::{Action, Key, Modifiers, MouseButton, WindowEvent};

use super::gfx::Vec2;
use super::pen::{ALERT, INK, Pen, SHADE};
use super::plots::Plots;
use crate::files::{Number, units};
use crate::runtime::Frame;
use crate::runtime::tuner::{Request, Workbench};

/// In the overlay's units.
const WIDTH: f32 = 430.0;
const TEXT: f32 = 17.0;
const FIRST_ROW: f32 = 34.0;
const HELP: [&str; 2] =
    ["Up, Down, Page: choose    Left, Right: 2%, Shift 10%", "Delete: undo    F2: save    Tab: close"];

pub struct Panel {
    /// A replay has none, and shows only the plots.
    workbench: Option<Workbench>,
    chosen: usize,
    top: usize,
    /// The last value asked for, while the key is pressed faster than sheets come back.
    asked: Option<(Number, std::time::Instant)>,
    plots: Plots,
}

fn visible_rows(pen: &Pen) -> usize {
    (((pen.size().y - FIRST_ROW) / TEXT) as usize).saturating_sub(HELP.len() + 1).max(1)
}

/// Moves by a share of the value, and from zero by a step that suits the unit.
fn nudged(number: &Number, share: f64) -> f64 {
    let least = match number.unit.as_str() {
        "N·m" | "N" | "N/m" | "N·s/m" => 10.0,
        "m" | "rad" => 0.001,
        _ => 0.01,
    };
    let step = (number.value * share).abs().max(if number.value.abs() < 10.0 * least { least } else { 0.0 });
    let value = units::rounded(number.value + step.copysign(share), 4);
    if value * number.value < 0.0 { 0.0 } else { value }
}

impl Panel {
    pub fn new(workbench: Option<Workbench>) -> Self {
        Self { workbench, chosen: 0, top: 0, asked: None, plots: Plots::default() }
    }

    /// Returns whether the event was for the panel. A release never is, so no driving key sticks.
    pub fn takes(&mut self, event: &WindowEvent, cursor: Vec2, pen: &Pen) -> bool {
        let Some(Workbench { requests, sheets }) = &mut self.workbench else { return false };
        let (numbers, is_over, page) =
            (&sheets.read().numbers, cursor.x > pen.size().x - WIDTH, visible_rows(pen));
        let Some((number, _)) = numbers.get(self.chosen) else { return false };
        let mut moves = 0;
        match *event {
            WindowEvent::Key(key @ (Key::Left | Key::Right), Action::Press, modifiers) => {
                let share = if modifiers.contains(Modifiers::Shift) { 0.1 } else { 0.02 }
                    * if key == Key::Left { -1.0 } else { 1.0 };
                let recent = self
                    .asked
                    .take()
                    .filter(|(asked, when)| asked.key == number.key && when.elapsed().as_millis() < 200);
                let from = recent.map_or(number.clone(), |(asked, _)| asked);
                let wanted = Number { value: nudged(&from, share), ..from };
                requests.send(Request::Set(wanted.clone())).ok();
                self.asked = Some((wanted, std::time::Instant::now()));
            }
            WindowEvent::Key(Key::Delete, Action::Press, _) => {
                _ = requests.send(Request::Revert(number.key.clone()))
            }
            WindowEvent::Key(Key::F2, Action::Press, _) => _ = requests.send(Request::Save),
            WindowEvent::Key(Key::Up, Action::Press, _) => moves = -1,
            WindowEvent::Key(Key::Down, Action::Press, _) => moves = 1,
            WindowEvent::Key(Key::PageUp, Action::Press, _) => moves = -(page as isize),
            WindowEvent::Key(Key::PageDown, Action::Press, _) => moves = page as isize,
            WindowEvent::Scroll(_, up, _) if is_over => moves = -3 * up.signum() as isize,
            WindowEvent::MouseButton(MouseButton::Button1, Action::Press, _) if is_over => {
                self.chosen = self.top + (((cursor.y - FIRST_ROW) / TEXT) as usize).min(page - 1);
            }
            _ => return false,
        }
        self.chosen = self.chosen.saturating_add_signed(moves).min(numbers.len() - 1);
        true
    }

    pub fn draw(&mut self, pen: &mut Pen, frame: &Frame) {
        let (corner, rows) = (pen.size(), visible_rows(pen));
        let sheet = self.workbench.as_mut().map(|workbench| workbench.sheets.read().clone());
        let left = corner.x - WIDTH;
        self.plots.draw(pen, frame, sheet.as_deref());
        let Some(sheet) = sheet else { return };

        pen.fill(Vec2::new(left, 0.0), corner, SHADE);
        pen.write(&format!("{:.40}", sheet.name), [left + 10.0, 6.0], 22.0, INK);
        self.chosen = self.chosen.min(sheet.numbers.len().saturating_sub(1));
        self.top = self.top.clamp((self.chosen + 1).saturating_sub(rows), self.chosen);
        for (index, (number, is_unsaved)) in sheet.numbers.iter().enumerate().skip(self.top).take(rows) {
            let (y, colour) = (
                FIRST_ROW + (index - self.top) as f32 * TEXT,
                if index == self.chosen { ALERT } else { INK },
            );
            pen.write(&number.key, [left + 10.0, y], TEXT, colour);
            let mark = if *is_unsaved { " *" } else { "" };
            pen.write(
                &format!("{} {}{mark}", units::rounded(number.value, 5), number.unit),
                [left + 295.0, y],
                TEXT,
                colour,
            );
        }
        for (line, text) in HELP.iter().rev().enumerate() {
            pen.write(text, [left + 10.0, corner.y - (line as f32 + 1.3) * TEXT], TEXT, ALERT);
        }
    }
}
