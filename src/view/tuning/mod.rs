//! The tuning panel, which edits the vehicle part by part while it is driven, and the live plots beside it.

mod curve_editor;
mod figures;
mod link;
mod number_row;
mod pages;
mod parts;
mod plots;
mod setup_name;

use std::sync::Arc;

use kiss3d::egui::{self, Rect, Ui, vec2};

use self::link::TunerLink;
use self::pages::{PageContext, PanelPage, Step};
use self::parts::Part;
use self::plots::{SLOTS, Slot, Subject};
use super::controls::Controls;
use super::ui::{
    ACCENT, CARD, Cursor, DIM, FormInput, GAP, SMALL_SIZE, TEXT, TROUGH, cut_bottom, cut_right, cut_top,
    fit_text, region,
};
use crate::files::Location;
use crate::input::MenuInput;
use crate::runtime::Frame;
use crate::runtime::tuner::{Request, TunerHandle};
use crate::user::Units;

const WIDTH: f32 = 392.0;
/// In a narrower window the panel lies across the top, and not down the right.
const MIN_WINDOW_WIDTH: f32 = 760.0;
const EXPLANATION_HEIGHT: f32 = 78.0;

pub struct TuningPanel {
    /// `None` if the vehicle cannot be tuned, as in a replay. The plots still work.
    link: Option<TunerLink>,
    parts: Vec<Part>,
    /// The open pages, with the visible one last. The panel is closed while there are none.
    pages: Vec<(PanelPage, Cursor)>,
    /// The pages that were open when the panel closed, to which it opens again.
    parked: Vec<(PanelPage, Cursor)>,
    slots: [Slot; SLOTS],
    /// The index of the number whose row is chosen.
    chosen: Option<usize>,
}

impl TuningPanel {
    pub fn new(tuner: Option<TunerHandle>, frame: &Frame) -> Self {
        let [first, second, third, _] = Subject::ready_made(frame)
            .map(|subject| Slot::new(if frame.dashboard.is_some() { subject } else { Subject::Nothing }));
        let (parts, pages, parked, chosen) = Default::default();
        Self { link: tuner.map(TunerLink::new), parts, pages, parked, slots: [first, second, third], chosen }
    }

    /// Takes over the tune, the pages and the plots of the same vehicle's last drive.
    pub fn continue_from(&mut self, earlier: Self) {
        self.link
            .as_mut()
            .zip(earlier.link)
            .into_iter()
            .for_each(|(link, earlier)| link.continue_from(earlier));
        self.parked = if earlier.pages.is_empty() { earlier.parked } else { earlier.pages };
        self.slots = earlier.slots.map(|slot| Slot::new(slot.subject));
    }

    pub fn is_open(&self) -> bool {
        !self.pages.is_empty()
    }

    pub fn set_open(&mut self, is_open: bool) {
        if is_open != self.is_open() {
            std::mem::swap(&mut self.pages, &mut self.parked);
        }
        if is_open && self.pages.is_empty() {
            self.pages.push((
                if self.link.is_some() { PanelPage::Parts } else { PanelPage::Plots },
                Cursor::default(),
            ));
        }
    }

    /// Exchanges news with the tuner. Call it in each frame, even while the panel is closed.
    pub fn update(&mut self) {
        let Some(link) = &mut self.link else { return };
        let before = link.data.clone();
        link.update();
        if !Arc::ptr_eq(&before, &link.data) {
            self.parts = parts::group(&link.data.parameters);
        }
    }

    /// The vehicle's file, which changes when a setup is saved. `None` until the tuner has started.
    pub fn vehicle_file(&self) -> Option<&Location> {
        self.link.as_ref()?.data.file.as_ref()
    }

    pub fn has_unsaved_changes(&self) -> bool {
        self.link.as_ref().is_some_and(TunerLink::has_unsaved_changes)
    }

    /// Whether every change and every save has been carried out or refused.
    pub fn is_settled(&self) -> bool {
        self.link.as_ref().is_none_or(TunerLink::is_settled)
    }

    /// Saves the changes to the vehicle's file, or for a built-in vehicle as a new setup. The error is a message.
    pub fn save(&mut self) -> Result<(), String> {
        let Some((file, link)) = self.vehicle_file().cloned().zip(self.link.as_mut()) else { return Ok(()) };
        let is_new = file.disk_path().is_none() && link.has_unsaved_changes();
        link.save(if is_new {
            Request::SaveAs(setup_name::path_for(&setup_name::suggest(&file.stem(), 0))?)
        } else {
            Request::Save
        });
        Ok(())
    }

    /// Saves the changes as a new setup whose name says that they were unsaved, and waits for that. The error is a message.
    pub fn rescue(&mut self) -> Result<(), String> {
        let Some((file, link)) = self.vehicle_file().cloned().zip(self.link.as_mut()) else { return Ok(()) };
        link.save(Request::SaveAs(setup_name::path_for(&setup_name::with_ending(
            &file.stem(),
            setup_name::UNSAVED,
        ))?));
        link.wait();
        Ok(())
    }

    pub fn undo(&mut self) {
        self.link.iter_mut().for_each(TunerLink::undo);
    }

    /// Gives the chosen number its stock value.
    pub fn restore_stock(&mut self) {
        let Some((link, index)) = self.link.as_mut().zip(self.chosen) else { return };
        let data = link.data.clone();
        if let Some((parameter, stock)) =
            data.parameters.get(index).and_then(|parameter| Some((parameter, parameter.stock?)))
        {
            link.set(&[(&parameter.number, stock)]);
        }
    }

    /// Cuts the panel's place out of `free`.
    pub fn place(free: &mut Rect) -> Rect {
        let height = free.height();
        if free.width() >= MIN_WINDOW_WIDTH {
            cut_right(free, WIDTH)
        } else {
            cut_top(free, (0.48 * height).max(290.0))
        }
    }

    /// Shows the panel in `rect`. The error is a message for the user.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        rect: Rect,
        input: FormInput,
        frame: &Frame,
        units: Units,
        controls: &Controls,
    ) -> Result<(), String> {
        ui.painter().rect_filled(rect, GAP, CARD);
        let (mut body, depth) = (rect.shrink2(vec2(GAP, 6.0)), self.pages.len());
        let (mut header, footer) = (cut_top(&mut body, 24.0), cut_bottom(&mut body, 14.0));
        let back = region(ui, "panel back", cut_right(&mut header, 60.0))
            .add_sized([60.0, 22.0], egui::Button::new(if depth > 1 { "Back" } else { "Close" }));
        if let Some(link) = self.link.as_ref().filter(|_| body.height() > 300.0) {
            let strip = cut_bottom(&mut body, figures::HEIGHT);
            ui.painter().hline(strip.x_range(), strip.top() - GAP / 2.0, (1.0, TROUGH));
            figures::draw(ui.painter(), strip.shrink2(vec2(GAP, 0.0)), &link.data, units);
        }
        let explanation = cut_bottom(&mut body, EXPLANATION_HEIGHT).shrink2(vec2(GAP, 0.0));
        ui.painter().hline(body.x_range(), body.bottom() + GAP / 2.0, (1.0, TROUGH));

        let Some((page, cursor)) = self.pages.last_mut() else { return Ok(()) };
        let mut context = PageContext {
            input,
            frame,
            units,
            link: self.link.as_mut(),
            parts: &self.parts,
            slots: &mut self.slots,
            chosen: None,
            explanation: String::new(),
        };
        let title = page.title(&context);
        let step = page.show(
            &mut region(ui, &format!("panel {depth} {}", title.trim_end_matches(" *")), body),
            cursor,
            &mut context,
        );
        self.chosen = context.chosen;
        let [moves, accepts, goes_back] = controls.menu_labels();
        let hint = match (self.chosen, accepts) {
            (Some(_), "Enter") => "Left, right: change  ·  Enter: type  ·  Delete: stock".into(),
            (Some(_), _) => format!("{moves}: change  ·  {accepts} twice: stock  ·  {goes_back}: back"),
            (None, "Enter") if context.link.is_some() => {
                "Enter: open  ·  Esc: back  ·  F2: save  ·  Ctrl+Z: undo".into()
            }
            (None, _) => format!("{moves}: choose  ·  {accepts}: open  ·  {goes_back}: back"),
        };
        for (text, place, size, colour, rows) in [
            (&title, header.shrink2(vec2(GAP, 0.0)), 18.0, ACCENT, 1),
            (&context.explanation, explanation, SMALL_SIZE, TEXT, 5),
            (&hint, footer.shrink2(vec2(GAP, 0.0)), SMALL_SIZE - 1.0, DIM, 1),
        ] {
            ui.painter().galley(
                place.min,
                fit_text(ui.painter(), text, size, colour, place.width(), rows),
                colour,
            );
        }
        match step {
            _ if back.clicked() || input.command == Some(MenuInput::Back) => _ = self.pages.pop(),
            Some(Step::Back) => _ = self.pages.pop(),
            Some(Step::Open(page, row)) => self.pages.push((page, Cursor::at(row))),
            Some(Step::Save) => self.save()?,
            None => {}
        }
        self.link.as_mut().and_then(|link| link.refusal.take()).map_or(Ok(()), Err)
    }

    /// Shows the plots down the left of `free`, and returns what they cover.
    pub fn show_plots(&mut self, ui: &mut Ui, free: Rect, frame: &Frame, units: Units) -> Rect {
        plots::show(ui, free, &mut self.slots, frame, self.link.as_ref().map(|link| &*link.data), units)
    }
}
