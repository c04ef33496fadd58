//! The menu: another scenario, vehicle or terrain, and what a pad has no button for.

use super::gfx::{Color, Vec2};
use super::pen::{ALERT, FAINT, INK, OUTLINE, Pen};
use crate::files::Kind;
use crate::input::{Action, MenuInput};

const WIDTH: f32 = 520.0;
const ROW: f32 = 38.0;
const TEXT: f32 = 25.0;
const LISTS: [(&str, Kind); 3] =
    [("Scenario", Kind::Scenario), ("Vehicle", Kind::Vehicle), ("Terrain", Kind::Terrain)];
const COMMANDS: [(&str, Action); 3] =
    [("Stand upright", Action::Recover), ("Start again", Action::Reset), ("Quit", Action::Quit)];
/// The first row drives, and the lists and the commands follow.
const ROWS: usize = 1 + LISTS.len() + COMMANDS.len();

/// Each is a built-in or a path. With no vehicle or terrain, it is the scenario's own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choice {
    pub scenario: Option<String>,
    pub vehicle: Option<String>,
    pub terrain: Option<String>,
}

impl Choice {
    fn entry(&mut self, list: usize) -> &mut Option<String> {
        [&mut self.scenario, &mut self.vehicle, &mut self.terrain]
            .into_iter()
            .nth(list)
            .expect("there are three lists")
    }
}

#[derive(Debug, PartialEq)]
pub enum Wish {
    Resume,
    Do(Action),
    Drive(Choice),
}

pub struct Menu {
    pub is_open: bool,
    row: usize,
    running: Choice,
    shown: Choice,
    /// The built-ins, after what the command line has named.
    lists: [Vec<Option<String>>; 3],
}

impl Menu {
    pub fn new() -> Self {
        let list = |(_, kind): (_, Kind)| {
            (kind != Kind::Scenario)
                .then_some(None)
                .into_iter()
                .chain(kind.names().into_iter().map(|name| Some(name.into())))
                .collect()
        };
        Self {
            is_open: false,
            row: 0,
            running: Choice::default(),
            shown: Choice::default(),
            lists: LISTS.map(list),
        }
    }

    /// Closes it.
    pub fn set_running(&mut self, mut choice: Choice) {
        for (index, list) in self.lists.iter_mut().enumerate() {
            if !list.contains(choice.entry(index)) {
                list.push(choice.entry(index).clone());
            }
        }
        (self.running, self.is_open) = (choice, false);
    }

    pub fn open(&mut self) {
        (self.is_open, self.row, self.shown) = (true, 0, self.running.clone());
    }

    pub fn navigate(&mut self, way: MenuInput) -> Option<Wish> {
        let list = self.row.checked_sub(1).filter(|&list| list < LISTS.len());
        match (way, list) {
            (MenuInput::Up, _) => self.row = (self.row + ROWS - 1) % ROWS,
            (MenuInput::Down, _) => self.row = (self.row + 1) % ROWS,
            (MenuInput::Left | MenuInput::Right, Some(list)) => self.turn(list, way == MenuInput::Right),
            (MenuInput::Accept, None) if self.row > 0 => {
                return Some(Wish::Do(COMMANDS[self.row - 1 - LISTS.len()].1));
            }
            (MenuInput::Accept, _) if self.shown != self.running => {
                return Some(Wish::Drive(self.shown.clone()));
            }
            (MenuInput::Accept | MenuInput::Back, _) => return Some(Wish::Resume),
            _ => {}
        }
        None
    }

    /// A scenario comes with its own vehicle and terrain.
    fn turn(&mut self, list: usize, is_forwards: bool) {
        let names = &self.lists[list];
        let place = names.iter().position(|name| name == self.shown.entry(list)).unwrap_or(0);
        if list == 0 {
            self.shown = Choice::default();
        }
        *self.shown.entry(list) =
            names[(place + if is_forwards { 1 } else { names.len() - 1 }) % names.len()].clone();
    }

    fn corner(pen: &Pen) -> Vec2 {
        (pen.size() - Vec2::new(WIDTH, ROW * (ROWS + 1) as f32)) / 2.0
    }

    /// Goes to the row under a click, and says what the click does there.
    pub fn click(&mut self, pen: &Pen, cursor: Vec2) -> Option<MenuInput> {
        let at = (cursor - Self::corner(pen)) / Vec2::new(WIDTH, ROW);
        self.row =
            ((0.0..1.0).contains(&at.x) && (0.0..ROWS as f32).contains(&at.y)).then_some(at.y as usize)?;
        let way = if at.x < 0.65 { MenuInput::Left } else { MenuInput::Right };
        Some(if (1..=LISTS.len()).contains(&self.row) { way } else { MenuInput::Accept })
    }

    pub fn draw(&mut self, pen: &mut Pen) {
        let corner = Self::corner(pen);
        pen.fill(
            corner - 10.0,
            corner + Vec2::new(WIDTH, ROW * (ROWS + 1) as f32) + 10.0,
            Color { a: 0.88, ..OUTLINE },
        );
        let first = if self.shown == self.running { "Resume" } else { "Drive" };
        for (row, label) in [first]
            .into_iter()
            .chain(LISTS.map(|list| list.0))
            .chain(COMMANDS.map(|command| command.0))
            .enumerate()
        {
            let (at, colour) =
                (corner + Vec2::Y * ROW * row as f32, if row == self.row { ALERT } else { INK });
            if row == self.row {
                pen.fill(at, at + Vec2::new(WIDTH, ROW), Color { a: 0.2, ..ALERT });
            }
            pen.write(label, [at.x + 14.0, at.y + (ROW - TEXT) / 2.0], TEXT, colour);
            if (1..=LISTS.len()).contains(&row) {
                let name = self
                    .shown
                    .entry(row - 1)
                    .as_deref()
                    .map(|name| name.rsplit(['/', '\\']).next().unwrap_or(name));
                let middle = at + Vec2::new(0.65 * WIDTH, ROW / 2.0);
                pen.write_centred(
                    &format!("{:.24}", name.unwrap_or("the scenario's own")),
                    middle,
                    TEXT,
                    colour,
                );
                for side in [-1.0, 1.0] {
                    pen.line(
                        &[(155.0, -7.0), (163.0, 0.0), (155.0, 7.0)]
                            .map(|(x, y)| middle + Vec2::new(side * x, y)),
                        2.5,
                        colour,
                    );
                }
            }
        }
        let hint = "Arrows or D-pad: choose      Enter or A: go      Escape or B: back";
        pen.write_centred(hint, corner + Vec2::new(WIDTH / 2.0, ROW * (ROWS as f32 + 0.6)), 17.0, FAINT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_own_file_stays_on_offer_and_a_scenario_brings_its_own_vehicle() {
        let (mut menu, own) = (
            Menu::new(),
            Choice { scenario: Some("free-drive".into()), vehicle: Some("mine.toml".into()), terrain: None },
        );
        menu.set_running(own.clone());
        menu.open();
        let mut go = |ways: &[MenuInput]| ways.iter().filter_map(|&way| menu.navigate(way)).last();
        assert_eq!(
            go(&[MenuInput::Down, MenuInput::Down, MenuInput::Right, MenuInput::Accept]),
            Some(Wish::Drive(Choice { vehicle: None, ..own }))
        );
        assert_eq!(go(&[MenuInput::Left, MenuInput::Accept]), Some(Wish::Resume));
        assert_eq!(
            go(&[MenuInput::Up, MenuInput::Left, MenuInput::Accept]),
            Some(Wish::Drive(Choice { scenario: Some("curtain".into()), ..Choice::default() }))
        );
        assert_eq!(go(&[MenuInput::Up, MenuInput::Up, MenuInput::Accept]), Some(Wish::Do(Action::Quit)));
    }
}
