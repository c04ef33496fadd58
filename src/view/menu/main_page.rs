//! The menu's first page, the list of controls, and the question about an unsaved tune.

use kiss3d::egui::{Ui, Vec2, vec2};

use super::garage::Garage;
use super::page::{Command, Departure, MenuContext, Page};
use super::replays::ReplayList;
use super::settings::SettingsPage;
use crate::files::{Kind, Location};
use crate::input::Action;
use crate::view::hud::help;
use crate::view::seats::vehicle_body;
use crate::view::ui::{Cursor, Form, title_of};

#[derive(Default)]
pub struct MainPage(Cursor);

impl Page for MainPage {
    fn title(&self) -> String {
        "grouser".into()
    }

    fn size(&self) -> Vec2 {
        vec2(400.0, 400.0)
    }

    fn show(&mut self, ui: &mut Ui, context: &mut MenuContext) {
        Form::show(ui, &mut self.0, context.input, |form| {
            let (drive, frame) = (context.drive, context.frame);
            let perform = |form: &mut Form, context: &mut MenuContext, label, action| {
                if form.button(label) {
                    context.commands.push(Command::Resume(action));
                }
            };
            perform(form, context, "Resume", None);
            let scenario =
                drive.choice.scenario.as_ref().filter(|_| drive.terrain_file.is_some()).map(Location::disk);
            for (kind, file) in [
                (Kind::Vehicle, &drive.vehicle_file),
                (Kind::Terrain, &drive.terrain_file),
                (Kind::Scenario, &scenario),
            ] {
                if form
                    .item(&title_of(kind.noun()), &file.as_ref().map(Location::stem).unwrap_or_default())
                    .is_pressed()
                {
                    context.open(Garage::new(kind, file.as_ref(), context.settings));
                }
            }
            perform(
                form,
                context,
                if drive.vehicle_file.is_some() { "Tune" } else { "Plots" },
                Some(Action::Tuning),
            );
            if form.button("Replays") {
                context.open(ReplayList::new(drive.recording.clone()));
            }
            if form.button("Settings") {
                context.open(SettingsPage::default());
            }
            if form.button("Help") {
                context.open(HelpPage::default());
            }
            if vehicle_body(&frame.scene, "turret").is_some() {
                let label = if frame.status.is_looking {
                    "Turn the turret again"
                } else {
                    "Look around with the turret's controls"
                };
                perform(form, context, label, Some(Action::Look));
            }
            if frame.dashboard.is_some() {
                perform(form, context, "Stand upright", Some(Action::Recover));
            }
            perform(form, context, "Start again", Some(Action::Reset));
            if form.button("Quit") {
                context.commands.push(Command::Leave(Departure::Quit));
            }
        });
    }
}

/// The controls of the device that was used last.
#[derive(Default)]
struct HelpPage(Cursor);

impl Page for HelpPage {
    fn title(&self) -> String {
        "Help".into()
    }

    fn show(&mut self, ui: &mut Ui, context: &mut MenuContext) {
        Form::show(ui, &mut self.0, context.input, |form| {
            help::entries(context.controls).iter().for_each(|(action, labels)| _ = form.item(action, labels));
        });
    }
}

/// Asks what to do with a tune that a departure would lose.
pub struct UnsavedPage(Departure, Cursor);

impl UnsavedPage {
    pub fn new(departure: Departure) -> Self {
        Self(departure, Cursor::default())
    }
}

impl Page for UnsavedPage {
    fn title(&self) -> String {
        "Your tune is not saved".into()
    }

    fn size(&self) -> Vec2 {
        vec2(400.0, 165.0)
    }

    fn show(&mut self, ui: &mut Ui, context: &mut MenuContext) {
        let then = if matches!(self.0, Departure::Quit) { "quit" } else { "go on" };
        Form::show(ui, &mut self.1, context.input, |form| {
            for (verb, saves_tune) in [("Save", true), ("Discard", false)] {
                if form.button(&format!("{verb} it, and {then}")) {
                    context.commands.push(Command::ConfirmLeaving { departure: self.0.clone(), saves_tune });
                }
            }
            if form.button("Cancel") {
                context.commands.push(Command::Back);
            }
        });
    }
}
