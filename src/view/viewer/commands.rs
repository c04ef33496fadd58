//! Carries out what the menu and the bound actions ask of the window.

use super::Viewer;
use crate::input::{Action, Message};
use crate::user::DriveChoice;
use crate::view::menu::{Command, Departure, LoadStage, LoadingPage, MainPage, UnsavedPage, WindowRequest};

impl Viewer {
    pub(super) fn carry_out(&mut self, command: Command) {
        match command {
            Command::Open(page) => self.menu.open(page),
            Command::Back => self.go_back(),
            Command::Resume(Some(Action::Tuning)) => {
                self.drive.panel.set_open(true);
                self.close_menu();
            }
            Command::Resume(action) => {
                self.close_menu();
                action.into_iter().for_each(|action| self.handle_action(action));
            }
            Command::Leave(departure) => {
                let keeps_tune = matches!(&departure, Departure::Drive(choice) if self.keeps_tune(choice));
                if self.drive.panel.has_unsaved_changes() && !keeps_tune {
                    self.menu.open(Box::new(UnsavedPage::new(departure)));
                } else {
                    self.depart(departure);
                }
            }
            Command::ConfirmLeaving { departure, saves_tune: true } => {
                self.after_saving = Some(departure);
                self.drive.panel.save().unwrap_or_else(|cause| (self.setup.notifier)(cause, true));
                self.menu.dismiss_page();
            }
            Command::ConfirmLeaving { departure, saves_tune: false } => {
                self.menu.dismiss_page();
                self.depart(departure);
            }
            Command::Request(request) => self.requests.push(request),
            Command::Send(message) => self.send(message),
            Command::Notify(Ok(message)) => (self.setup.notifier)(message, false),
            Command::Notify(Err(cause)) => (self.setup.notifier)(cause, true),
        }
    }

    /// Carries out a window action, or sends any other to the physics thread. While the menu is open, only Menu and Quit
    /// have an effect.
    pub(super) fn handle_action(&mut self, action: Action) {
        let (overlays, panel) = (&mut self.drive.scene.overlays, &mut self.drive.panel);
        match action {
            Action::Menu if self.menu.is_open() => self.close_menu(),
            Action::Menu => self.menu.open(Box::new(MainPage::default())),
            Action::Quit => self.leave(Departure::Quit),
            _ if self.menu.is_open() => {}
            Action::Camera => self.drive.scene.camera.next_mode(),
            Action::Help => {
                self.shows_help = !self.shows_help || panel.is_open();
                panel.set_open(false);
            }
            Action::Figures => self.shows_figures ^= true,
            Action::Tuning => panel.set_open(!panel.is_open()),
            Action::Tension => overlays.tension ^= true,
            Action::BodyStates => overlays.states ^= true,
            Action::Contacts => overlays.contacts ^= true,
            Action::Forces => overlays.forces ^= true,
            _ => self.send(Message::Pressed(action)),
        }
        self.shows_help &= !self.menu.is_open() && !self.drive.panel.is_open();
        self.tell_physics();
    }

    /// Ends the drive from outside the menu, after asking about a tune that would be lost.
    pub(super) fn leave(&mut self, departure: Departure) {
        self.close_pages();
        self.carry_out(Command::Leave(departure));
        self.tell_physics();
    }

    /// Whether the tune would carry over to a drive of this `choice`.
    pub(super) fn keeps_tune(&self, choice: &DriveChoice) -> bool {
        self.drive.info.vehicle_file.is_some() && choice.has_same_vehicle(&self.drive.info.choice)
    }

    /// Ends the drive without asking.
    pub(super) fn depart(&mut self, departure: Departure) {
        let choice = match departure {
            Departure::Quit => return self.has_quit = true,
            Departure::Drive(choice) => choice,
            Departure::Play(path) => {
                DriveChoice { scenario: Some(path.to_string_lossy().into()), ..DriveChoice::default() }
            }
        };
        self.load_stage.set(LoadStage::default());
        self.menu.open(Box::new(LoadingPage::new(self.load_stage.clone())));
        self.requests.push(WindowRequest::Load(choice));
    }

    fn go_back(&mut self) {
        self.setup.controls.capture = None;
        self.menu.go_back().into_iter().for_each(|command| self.carry_out(command));
    }

    fn close_pages(&mut self) {
        while self.menu.is_open() {
            self.go_back();
        }
    }

    fn close_menu(&mut self) {
        self.close_pages();
        // The drive must have resumed before an action reaches it.
        self.tell_physics();
    }
}
