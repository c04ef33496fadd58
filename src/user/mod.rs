//! What the window keeps for its user between runs: settings, the last choice, setups, drives and lap records.

mod drives;
pub mod last_choice;
mod record;
mod settings;

use std::path::{Path, PathBuf};

pub use self::drives::SavedDrive;
pub use self::last_choice::DriveChoice;
pub use self::record::{LapRecord, LapSample};
pub use self::settings::{Graphics, Settings, Units};
use crate::files::{self, InputError};

/// A folder in the user's data folder.
#[derive(Clone, Copy)]
pub enum Folder {
    Drives,
    Records,
    Setups,
    Tests,
}

impl Folder {
    /// The folder's path. It need not exist yet.
    pub fn path(self) -> Result<PathBuf, InputError> {
        let name = match self {
            Self::Drives => "drives",
            Self::Records => "records",
            Self::Setups => "setups",
            Self::Tests => "tests",
        };
        Ok(files::data_folder()
            .ok_or_else(|| InputError::new("there is no home folder to save in"))?
            .join(name))
    }

    /// The folder's path, after creating it if need be.
    pub fn create(self) -> Result<PathBuf, InputError> {
        let path = self.path()?;
        std::fs::create_dir_all(&path).map_err(|error| files::unwritable(&path, error))?;
        Ok(path)
    }
}

/// The entries of `folder` that are not hidden, sorted. It is empty if the folder cannot be read.
pub fn list_folder(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut paths: Vec<PathBuf> = visible.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Renames a file that could not be read, so that nothing overwrites it. Returns the message for the user, which is an
/// error if the file is still in its place.
pub fn set_aside(path: &Path, cause: &InputError) -> Result<String, InputError> {
    let mut names = (1..).map(|number| path.with_added_extension(format!("unreadable-{number}")));
    let aside = names.find(|name| name.symlink_metadata().is_err()).expect("some number is free");
    match std::fs::rename(path, &aside) {
        Ok(()) => Ok(format!("{cause}\nThe file is set aside as {}", aside.display())),
        Err(error) => Err(InputError::new(format!("{cause}\nThe file cannot be set aside: {error}"))),
    }
}

/// Reads the file at `path`, if there is one. A file that cannot be read is set aside, with a message to `warn`.
fn read_or_set_aside<T>(
    path: &Path,
    read: impl FnOnce(&Path) -> Result<T, InputError>,
    warn: &mut dyn FnMut(String),
) -> Result<Option<T>, InputError> {
    // A file is empty for a moment while it is first written.
    if !path.metadata().is_ok_and(|found| found.len() > 0) {
        return Ok(None);
    }
    read(path).map(Some).or_else(|cause| set_aside(path, &cause).map(warn).map(|()| None))
}
