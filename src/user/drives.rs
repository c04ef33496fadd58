//! The file in the user's data folder to which a drive in the window is recorded.

use std::fs::File;
use std::path::PathBuf;

use super::Folder;
use crate::files::{InputError, Output};

pub struct SavedDrive {
    pub path: PathBuf,
}

impl SavedDrive {
    /// Creates a new file whose name starts with `title`.
    pub fn create(title: &str) -> Result<(Self, File), InputError> {
        let folder = Folder::Drives.create()?;
        let output = Output::numbered(|number| folder.join(format!("{title}-{number}.mcap")))?;
        Ok((Self { path: output.path().into() }, output.into_stream()?))
    }

    /// Removes the file of a drive in which nobody drove.
    pub fn discard(self) {
        std::fs::remove_file(self.path).ok();
    }
}
