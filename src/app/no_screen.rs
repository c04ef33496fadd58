//! The stub that replaces `screen.rs` in a build without the `view` feature.

use super::drive_session::{DriveSession, WindowContext};
use super::launch::Launch;
use super::{DriveArgs, Failure, RunArgs, SceneArgs};
use crate::console::Notifier;
use crate::files::InputError;
use crate::input::Profile;
use crate::runtime::{Devices, Session};
use crate::sim::Error;

/// A window that cannot exist: `open` always fails, so the other methods are unreachable.
pub enum Screen {}

impl Screen {
    pub fn open() -> Result<Self, String> {
        Err("no display (this build lacks the `view` feature)".into())
    }

    pub fn while_loading<T>(&mut self, _: impl FnOnce() -> T) -> T {
        match *self {}
    }

    pub fn add_saved_devices(&mut self, _: Profile) -> Result<Profile, InputError> {
        match *self {}
    }

    pub fn record(&mut self, _: &mut DriveSession, _: &Notifier) {
        match *self {}
    }

    pub fn load_last_choice(&mut self, _: &RunArgs) -> Option<(SceneArgs, Launch, Session)> {
        match *self {}
    }

    pub fn drive(
        self,
        _: &mut DriveSession,
        _: &mut Devices,
        _: &DriveArgs,
        _: WindowContext,
    ) -> Result<Result<(), Error>, Failure> {
        match self {}
    }
}
