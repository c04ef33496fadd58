//! A cache of the files read while loading a scenario, so that a replay can store them and load them again.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The path of a file, on disk or within the embedded folders.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileName {
    pub is_builtin: bool,
    pub path: PathBuf,
}

impl fmt::Display for FileName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", if self.is_builtin { "built-in " } else { "" }, self.path.display())
    }
}

/// The bytes of each file, by name.
pub type Contents = BTreeMap<FileName, Arc<Vec<u8>>>;

/// A set of files that have been read. Clones share their contents.
#[derive(Clone, Default)]
pub struct Bundle {
    contents: Arc<Mutex<Contents>>,
    /// A sealed bundle never reads from disk, so a replay cannot read the files of the user who plays it.
    pub(super) is_sealed: bool,
}

impl Bundle {
    /// A bundle of a replay's files, with no access to the disk.
    pub fn sealed(contents: Contents) -> Self {
        Self { contents: Arc::new(Mutex::new(contents)), is_sealed: true }
    }

    /// Whether the bundle holds a replay's files, and so has no access to the disk.
    pub fn is_sealed(&self) -> bool {
        self.is_sealed
    }

    /// An unsealed copy with the files of `newer` added. They replace any of the same name.
    pub fn updated(&self, newer: &Self) -> Self {
        let contents = self.contents().into_iter().chain(newer.contents()).collect();
        Self { is_sealed: false, ..Self::sealed(contents) }
    }

    pub fn contents(&self) -> Contents {
        self.lock().clone()
    }

    /// The paths of the files that are not built in.
    pub fn disk_paths(&self) -> Vec<PathBuf> {
        self.lock().keys().filter(|name| !name.is_builtin).map(|name| name.path.clone()).collect()
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
