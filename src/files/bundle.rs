//! The files that a load has read, kept so that a replay can carry them and read them again.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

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

pub type Contents = BTreeMap<FileName, Arc<Vec<u8>>>;

/// Clones share their contents.
#[derive(Clone, Default)]
pub struct Bundle {
    contents: Arc<Mutex<Contents>>,
    /// A sealed bundle never turns to the disk, so a replay cannot read its viewer's files.
    pub(super) is_sealed: bool,
}

impl Bundle {
    pub fn sealed(contents: Contents) -> Self {
        Self { contents: Arc::new(Mutex::new(contents)), is_sealed: true }
    }

    /// Whether these are a replay's files.
    pub fn is_sealed(&self) -> bool {
        self.is_sealed
    }

    /// An unsealed copy in which the files of `newer` replace these.
    pub fn updated(&self, newer: &Self) -> Self {
        let contents = self.contents().into_iter().chain(newer.contents()).collect();
        Self { is_sealed: false, ..Self::sealed(contents) }
    }

    pub fn contents(&self) -> Contents {
        self.lock().clone()
    }

    pub fn disk_paths(&self) -> Vec<PathBuf> {
        self.lock().keys().filter(|name| !name.is_builtin).map(|name| name.path.clone()).collect()
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
