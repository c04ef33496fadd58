//! The files that this process has read, so that no output can replace one of them.
//!
//! The log is global to the process, so a command cannot forget to declare one of its inputs.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

static PATHS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Opens a user's file for reading, and logs it. Pipes and devices are not logged, since writing to one
/// destroys no data.
pub fn open_input(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    if file.metadata()?.is_file() {
        PATHS.lock().unwrap_or_else(PoisonError::into_inner).insert(std::path::absolute(path)?);
    }
    Ok(file)
}

/// Whether `path` leads to a logged file, by any symbolic or hard link.
pub(super) fn has_read(path: &Path) -> bool {
    let Ok(candidate) = same_file::Handle::from_path(path) else { return false };
    let paths = PATHS.lock().unwrap_or_else(PoisonError::into_inner);
    paths.iter().any(|read| same_file::Handle::from_path(read).is_ok_and(|read| read == candidate))
}
