//! The menu: a stack of pages, from the garage to the settings. The drive is suspended while it is open.

mod bindings;
mod compare;
mod devices;
mod file_browser;
mod garage;
mod loading;
mod main_page;
mod page;
mod previews;
mod replays;
mod rig_port;
mod settings;
mod wizard;

use kiss3d::egui::{self, Align2, Rect, Ui, vec2};

pub use self::file_browser::open_file;
pub use self::loading::{LoadStage, LoadingPage, show_loading};
pub use self::main_page::{MainPage, UnsavedPage};
pub use self::page::{Command, Departure, DriveInfo, MenuContext, Page, WindowRequest};
pub use self::previews::Previews;
use super::ui::{
    ACCENT, CARD, DIM, GAP, HEADING_SIZE, SMALL_SIZE, cut_bottom, cut_right, cut_top, fit_text, region, write,
};
use crate::input::MenuInput;

#[derive(Default)]
pub struct Menu {
    /// The open pages, with the visible one last. The menu is closed while there are none.
    pages: Vec<Box<dyn Page>>,
}

impl Menu {
    pub fn is_open(&self) -> bool {
        !self.pages.is_empty()
    }

    pub fn is_calibrating(&self) -> bool {
        self.pages.last().is_some_and(|page| page.is_calibrating())
    }

    pub fn open(&mut self, page: Box<dyn Page>) {
        self.pages.push(page);
    }

    /// Closes the visible page, and returns what that asks for.
    pub fn go_back(&mut self) -> Option<Command> {
        self.pages.pop()?.on_close()
    }

    /// Closes the visible page, with no more to be done about it.
    pub fn dismiss_page(&mut self) {
        self.pages.pop();
    }

    /// Draws the visible page in the middle of `free`.
    pub fn show(&mut self, ui: &mut Ui, free: Rect, context: &mut MenuContext) {
        let depth = self.pages.len();
        let Some(page) = self.pages.last_mut() else { return };
        if !page.begin_pass() {
            context.input.command = None;
        }
        // The card stays still as messages come and go above it, unless they need its space.
        let size = page.size().min(free.size());
        let top = (ui.max_rect().center().y - size.y / 2.0).max(free.top());
        let card = Rect::from_min_size([free.center().x - size.x / 2.0, top].into(), size);
        ui.painter().rect_filled(card, GAP, CARD);

        let mut body = card.shrink2(vec2(12.0, GAP));
        let (mut header, footer) = (cut_top(&mut body, 26.0), cut_bottom(&mut body, 15.0));
        let back = region(ui, "back", cut_right(&mut header, 60.0))
            .add_sized([60.0, 24.0], egui::Button::new(if depth > 1 { "Back" } else { "Close" }));
        let title = fit_text(ui.painter(), &page.title(), HEADING_SIZE, ACCENT, header.width() - GAP, 1);
        ui.painter().galley(header.min + vec2(GAP, 0.0), title, ACCENT);
        let [moves, accepts, goes_back] = context.controls.menu_labels();
        let hint = format!("{moves}: choose   ·   {accepts}: accept   ·   {goes_back}: back");
        write(ui.painter(), footer.center(), Align2::CENTER_CENTER, hint, SMALL_SIZE, DIM);
        page.show(&mut region(ui, &format!("page {depth} {}", page.title()), body), context);
        if back.clicked() || context.input.command == Some(MenuInput::Back) {
            context.commands.push(Command::Back);
        }
    }
}
