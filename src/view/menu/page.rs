//! What a page of the menu is given, and what it can ask for.

use std::path::PathBuf;

use kiss3d::egui::{Ui, Vec2, vec2};

use super::previews::Previews;
use crate::files::Location;
use crate::input::rig::RigSpec;
use crate::input::{Action, Message};
use crate::runtime::Frame;
use crate::user::{DriveChoice, Settings};
use crate::view::controls::Controls;
use crate::view::ui::FormInput;

/// The size of a page that is one list, and of one that also has details or plots.
pub const NARROW: Vec2 = vec2(520.0, 440.0);
pub const WIDE: Vec2 = vec2(980.0, 620.0);

/// What the window asks of the program round it.
pub enum WindowRequest {
    /// Load this drive or replay in the background, and then switch to it.
    Load(DriveChoice),
    CancelLoad,
    /// Open a rig on this port, in place of any other.
    ConnectRig(String, Box<RigSpec>),
    DisconnectRig,
}

/// A way of ending the present drive.
#[derive(Clone)]
pub enum Departure {
    Quit,
    Drive(DriveChoice),
    Play(PathBuf),
}

/// What a page asks of the window.
pub enum Command {
    Open(Box<dyn Page>),
    /// Closes the visible page.
    Back,
    /// Closes the menu, and carries out an action if there is one.
    Resume(Option<Action>),
    /// Ends the drive, after asking about a tune that would be lost.
    Leave(Departure),
    /// The answer to that question: whether to save the tune first.
    ConfirmLeaving {
        departure: Departure,
        saves_tune: bool,
    },
    Request(WindowRequest),
    Send(Message),
    /// Shows a message: an error for a failure.
    Notify(Result<String, String>),
}

/// What is being driven.
#[derive(Default)]
pub struct DriveInfo {
    /// The garage's choice. While a replay plays, it is that of the drive before.
    pub choice: DriveChoice,
    pub vehicle_file: Option<Location>,
    pub terrain_file: Option<Location>,
    /// The file in the user's data folder to which the drive is being recorded.
    pub recording: Option<PathBuf>,
}

pub struct MenuContext<'a> {
    pub input: FormInput,
    pub frame: &'a Frame,
    pub drive: &'a DriveInfo,
    pub settings: &'a mut Settings,
    pub controls: &'a mut Controls,
    pub previews: &'a mut Previews,
    pub commands: Vec<Command>,
}

impl MenuContext<'_> {
    pub fn open(&mut self, page: impl Page + 'static) {
        self.commands.push(Command::Open(Box::new(page)));
    }
}

pub trait Page {
    fn title(&self) -> String;

    /// The size that the page would like. It gets less in a small window.
    fn size(&self) -> Vec2 {
        NARROW
    }

    fn show(&mut self, ui: &mut Ui, context: &mut MenuContext);

    /// Prepares the page for a pass, and returns whether keys and buttons may work it in that.
    fn begin_pass(&mut self) -> bool {
        true
    }

    /// Whether the page is waiting for any button of a device, so that no bound action may close it.
    fn is_calibrating(&self) -> bool {
        false
    }

    /// What must happen when the user leaves the page.
    fn on_close(&self) -> Option<Command> {
        None
    }
}
