//! The in-window menu. It chooses the scenario, vehicle and terrain, and offers commands that a gamepad may
//! have no button for.

use super::gfx::{Color, Vec2};
use super::painter::{ACCENT_COLOUR, DIM_COLOUR, OUTLINE_COLOUR, Painter, TEXT_COLOUR};
use crate::files::Kind;
use crate::input::{Action, MenuInput};

/// The menu's width, in overlay units, as are the row height and font size below.
const WIDTH: f32 = 520.0;
const ROW_HEIGHT: f32 = 38.0;
const MENU_FONT_SIZE: f32 = 25.0;
/// The rows that cycle through a list of files, in the order of `DriveChoice`'s fields.
const LISTS: [(&str, Kind); 3] =
    [("Scenario", Kind::Scenario), ("Vehicle", Kind::Vehicle), ("Terrain", Kind::Terrain)];
const COMMANDS: [(&str, Action); 3] =
    [("Stand upright", Action::Recover), ("Start again", Action::Reset), ("Quit", Action::Quit)];
/// The number of rows: Resume or Drive first, then the lists, then the commands.
const ROWS: usize = 1 + LISTS.len() + COMMANDS.len();

/// What to drive. Each field is a built-in's name or a path. A vehicle or terrain of `None` means the
/// scenario's own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DriveChoice {
    pub scenario: Option<String>,
    pub vehicle: Option<String>,
    pub terrain: Option<String>,
}

impl DriveChoice {
    /// The field for an index into `LISTS`.
    fn entry(&mut self, list: usize) -> &mut Option<String> {
        [&mut self.scenario, &mut self.vehicle, &mut self.terrain]
            .into_iter()
            .nth(list)
            .expect("there are three lists")
    }
}

/// What the user has asked for in the menu.
#[derive(Debug, PartialEq)]
pub enum MenuOutcome {
    /// Close the menu and continue.
    Resume,
    /// Close the menu and carry out this action.
    Perform(Action),
    /// Start another drive.
    Drive(DriveChoice),
}

/// The menu's state.
pub struct Menu {
    pub is_open: bool,
    /// The highlighted row.
    row: usize,
    /// The choice that is being driven.
    running: DriveChoice,
    /// The choice as edited in the menu.
    shown: DriveChoice,
    /// The options of each list: `None` for the scenario's own (except in the scenario list), the built-ins,
    /// and then any files that have been driven.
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
            running: DriveChoice::default(),
            shown: DriveChoice::default(),
            lists: LISTS.map(list),
        }
    }

    /// Records what is being driven, adds any new names to the lists, and closes the menu.
    pub fn set_running(&mut self, mut choice: DriveChoice) {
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

    /// Applies an input. Returns `None` if the menu stays open with nothing to carry out.
    pub fn navigate(&mut self, input: MenuInput) -> Option<MenuOutcome> {
        let list = self.row.checked_sub(1).filter(|&list| list < LISTS.len());
        match (input, list) {
            (MenuInput::Up, _) => self.row = (self.row + ROWS - 1) % ROWS,
            (MenuInput::Down, _) => self.row = (self.row + 1) % ROWS,
            (MenuInput::Left | MenuInput::Right, Some(list)) => self.cycle(list, input == MenuInput::Right),
            (MenuInput::Accept, None) if self.row > 0 => {
                return Some(MenuOutcome::Perform(COMMANDS[self.row - 1 - LISTS.len()].1));
            }
            (MenuInput::Accept, _) if self.shown != self.running => {
                return Some(MenuOutcome::Drive(self.shown.clone()));
            }
            (MenuInput::Accept | MenuInput::Back, _) => return Some(MenuOutcome::Resume),
            _ => {}
        }
        None
    }

    /// Selects a list's next or previous option. A new scenario resets the vehicle and terrain to its own.
    fn cycle(&mut self, list: usize, is_forwards: bool) {
        let names = &self.lists[list];
        let index = names.iter().position(|name| name == self.shown.entry(list)).unwrap_or(0);
        if list == 0 {
            self.shown = DriveChoice::default();
        }
        *self.shown.entry(list) =
            names[(index + if is_forwards { 1 } else { names.len() - 1 }) % names.len()].clone();
    }

    /// The menu's top left corner, in overlay units.
    fn corner(painter: &Painter) -> Vec2 {
        (painter.size() - Vec2::new(WIDTH, ROW_HEIGHT * (ROWS + 1) as f32)) / 2.0
    }

    /// Highlights the row under the cursor, and returns the input that a click there means. `None` outside
    /// the rows.
    pub fn click(&mut self, painter: &Painter, cursor: Vec2) -> Option<MenuInput> {
        let position = (cursor - Self::corner(painter)) / Vec2::new(WIDTH, ROW_HEIGHT);
        self.row = ((0.0..1.0).contains(&position.x) && (0.0..ROWS as f32).contains(&position.y))
            .then_some(position.y as usize)?;
        let input = if position.x < 0.65 { MenuInput::Left } else { MenuInput::Right };
        Some(if (1..=LISTS.len()).contains(&self.row) { input } else { MenuInput::Accept })
    }

    pub fn draw(&mut self, painter: &mut Painter) {
        let corner = Self::corner(painter);
        painter.fill_rect(
            corner - 10.0,
            corner + Vec2::new(WIDTH, ROW_HEIGHT * (ROWS + 1) as f32) + 10.0,
            Color { a: 0.88, ..OUTLINE_COLOUR },
        );
        let first = if self.shown == self.running { "Resume" } else { "Drive" };
        for (row, label) in [first]
            .into_iter()
            .chain(LISTS.map(|list| list.0))
            .chain(COMMANDS.map(|command| command.0))
            .enumerate()
        {
            let (position, colour) = (
                corner + Vec2::Y * ROW_HEIGHT * row as f32,
                if row == self.row { ACCENT_COLOUR } else { TEXT_COLOUR },
            );
            if row == self.row {
                painter.fill_rect(
                    position,
                    position + Vec2::new(WIDTH, ROW_HEIGHT),
                    Color { a: 0.2, ..ACCENT_COLOUR },
                );
            }
            painter.write(
                label,
                [position.x + 14.0, position.y + (ROW_HEIGHT - MENU_FONT_SIZE) / 2.0],
                MENU_FONT_SIZE,
                colour,
            );
            if (1..=LISTS.len()).contains(&row) {
                let name = self
                    .shown
                    .entry(row - 1)
                    .as_deref()
                    .map(|name| name.rsplit(['/', '\\']).next().unwrap_or(name));
                let centre = position + Vec2::new(0.65 * WIDTH, ROW_HEIGHT / 2.0);
                painter.write_centred(
                    &format!("{:.24}", name.unwrap_or("the scenario's own")),
                    centre,
                    MENU_FONT_SIZE,
                    colour,
                );
                for side in [-1.0, 1.0] {
                    painter.line(
                        &[(155.0, -7.0), (163.0, 0.0), (155.0, 7.0)]
                            .map(|(x, y)| centre + Vec2::new(side * x, y)),
                        2.5,
                        colour,
                    );
                }
            }
        }
        let hint = "Arrows or D-pad: choose      Enter or A: go      Escape or B: back";
        painter.write_centred(
            hint,
            corner + Vec2::new(WIDTH / 2.0, ROW_HEIGHT * (ROWS as f32 + 0.6)),
            17.0,
            DIM_COLOUR,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_file_stays_listed_and_changing_the_scenario_resets_the_vehicle() {
        let (mut menu, own) = (
            Menu::new(),
            DriveChoice {
                scenario: Some("free-drive".into()),
                vehicle: Some("mine.toml".into()),
                terrain: None,
            },
        );
        menu.set_running(own.clone());
        menu.open();
        let mut press = |inputs: &[MenuInput]| inputs.iter().filter_map(|&input| menu.navigate(input)).last();
        assert_eq!(
            press(&[MenuInput::Down, MenuInput::Down, MenuInput::Right, MenuInput::Accept]),
            Some(MenuOutcome::Drive(DriveChoice { vehicle: None, ..own }))
        );
        assert_eq!(press(&[MenuInput::Left, MenuInput::Accept]), Some(MenuOutcome::Resume));
        assert_eq!(
            press(&[MenuInput::Up, MenuInput::Left, MenuInput::Accept]),
            Some(MenuOutcome::Drive(DriveChoice {
                scenario: Some("curtain".into()),
                ..DriveChoice::default()
            }))
        );
        assert_eq!(
            press(&[MenuInput::Up, MenuInput::Up, MenuInput::Accept]),
            Some(MenuOutcome::Perform(Action::Quit))
        );
    }
}
