//! Safe file output. Every file that grouser writes goes through this module.
//!
//! A command first *claims* every path that it will write. A claim checks the path and locks the file, but
//! leaves its contents alone, so a command that fails before writing has changed nothing. The command then
//! either replaces the file atomically, or streams into it.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use same_file::Handle;

use super::{InputError, read_log};

/// How much of an existing file is read to recognise it. A telemetry header can take megabytes.
const MAX_HEAD_BYTES: u64 = 16 << 20;

/// Which existing files an output may replace without `--overwrite`.
#[derive(Clone, Copy)]
pub enum Replaces {
    /// No file. For a recording or a setup, which running the command again may not reproduce.
    Nothing,
    /// Earlier output of the same kind, which the function recognises by the start of the file.
    OwnKind(fn(&[u8]) -> bool),
}

/// Claims the output files of one command, and rejects a path that is also an input or is claimed twice.
pub struct Outputs {
    overwrite: bool,
    /// The canonical paths claimed so far.
    targets: BTreeSet<PathBuf>,
    new_folders: Vec<Arc<NewFolder>>,
}

/// A claimed file. Dropping it unwritten leaves the disk as it was before the claim.
pub struct Output {
    /// The path as the user gave it, for messages.
    path: PathBuf,
    /// The open file, which holds the lock.
    file: File,
    /// The path with its links resolved. It is `None` for a pipe, a device or this process's stdout or
    /// stderr, which can only be written in place.
    target: Option<PathBuf>,
    /// Whether the claim created the file, and nothing has been written to it since.
    is_placeholder: bool,
    /// Delays the removal of newly created folders until this output is dropped.
    _new_folders: Vec<Arc<NewFolder>>,
}

/// A folder that a claim created. It is removed again if it stays empty.
struct NewFolder {
    path: PathBuf,
    /// The folders created earlier. They are dropped after this one, so that children go before parents.
    _outer: Vec<Arc<Self>>,
}

impl Drop for NewFolder {
    fn drop(&mut self) {
        std::fs::remove_dir(&self.path).ok();
    }
}

/// The error for a path that cannot be written.
pub fn unwritable(path: &Path, cause: impl Display) -> InputError {
    InputError::new(format!("cannot write {}: {cause}", path.display()))
        .of_kind(super::InputErrorKind::Unwritable)
}

/// Opens or creates a file without truncating it.
#[cfg(not(windows))]
fn open_for_update(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

/// Opens or creates a file without truncating it. Windows file locks would block readers too, so the sharing
/// mode excludes other writers instead.
#[cfg(windows)]
fn open_for_update(path: &Path) -> io::Result<File> {
    use std::os::windows::fs::OpenOptionsExt;
    const SHARE_READ_AND_DELETE: u32 = 1 | 4;
    const ERROR_SHARING_VIOLATION: i32 = 32;
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false).share_mode(SHARE_READ_AND_DELETE);
    options.open(path).map_err(|error| match error.raw_os_error() {
        Some(ERROR_SHARING_VIOLATION) => io::ErrorKind::WouldBlock.into(),
        _ => error,
    })
}

/// Takes an exclusive lock, and fails only if it is already held. Other errors are ignored, because some
/// network file systems have no locks, and writing unlocked is better than not writing.
fn lock(file: &File) -> io::Result<()> {
    let is_taken = !cfg!(windows) && matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock));
    if is_taken { Err(io::ErrorKind::WouldBlock.into()) } else { Ok(()) }
}

impl Outputs {
    /// `overwrite` is the command's `--overwrite` flag. Read all inputs before the first claim.
    pub fn new(overwrite: bool) -> Self {
        Self { overwrite, targets: BTreeSet::new(), new_folders: Vec::new() }
    }

    /// Creates the missing parent folders of `path`. Those that stay empty are removed when the outputs are
    /// dropped.
    pub fn create_folders_for(&mut self, path: &Path) -> Result<(), InputError> {
        let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
        let missing: Vec<&Path> = path.ancestors().skip(1).take_while(is_missing).collect();
        for folder in missing.into_iter().rev() {
            match std::fs::create_dir(folder) {
                Ok(()) => {
                    let outer = std::mem::take(&mut self.new_folders);
                    self.new_folders.push(Arc::new(NewFolder { path: folder.into(), _outer: outer }));
                }
                Err(_) if folder.is_dir() => {}
                Err(error) => return Err(unwritable(path, error)),
            }
        }
        Ok(())
    }

    /// Claims a file that will be replaced atomically.
    pub fn claim(&mut self, path: &Path, replaces: Replaces) -> Result<Output, InputError> {
        let output = self.claim_stream(path, replaces)?;
        // Check now that a temporary file can be created in the folder, rather than after a long run.
        let folder = output.target.as_deref().and_then(Path::parent);
        folder.map(tempfile::tempfile_in).transpose().map_err(|error| unwritable(path, error))?;
        Ok(output)
    }

    /// Claims a file that will be written in place while the command runs.
    pub fn claim_stream(&mut self, path: &Path, replaces: Replaces) -> Result<Output, InputError> {
        let reject = |cause: &str| Err(unwritable(path, cause));
        if path.is_file() && read_log::has_read(path) {
            return reject("this run reads that file");
        }
        if path.canonicalize().is_ok_and(|target| self.targets.contains(&target)) {
            return reject("this run writes that file twice");
        }
        let output = self.lock(path)?;
        let Some(target) = &output.target else { return Ok(output) };
        self.targets.insert(target.clone());
        if self.overwrite {
            return Ok(output);
        }
        let mut head = Vec::new();
        (&output.file)
            .take(MAX_HEAD_BYTES)
            .read_to_end(&mut head)
            .map_err(|error| unwritable(path, error))?;
        match replaces {
            _ if head.is_empty() => Ok(output),
            Replaces::OwnKind(is_own_kind) if is_own_kind(&head) => Ok(output),
            Replaces::OwnKind(_) => reject(
                "it exists already, and is not earlier output of this kind; add --overwrite to replace it",
            ),
            Replaces::Nothing => reject("it exists already; add --overwrite to replace it"),
        }
    }

    fn lock(&self, path: &Path) -> Result<Output, InputError> {
        let mut output = Output::open_locked(path).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => unwritable(path, "there is no such folder"),
            io::ErrorKind::IsADirectory => unwritable(path, "it is a folder"),
            io::ErrorKind::WouldBlock => {
                unwritable(path, "it is being written already, by this run or another")
            }
            _ => unwritable(path, error),
        })?;
        output._new_folders = self.new_folders.clone();
        Ok(output)
    }
}

impl Output {
    /// Claims a file that the user has asked to update, such as a settings file or a golden replay. Unlike
    /// other outputs it may also be an input. Missing parent folders are created.
    pub fn to_update(path: &Path) -> Result<Self, InputError> {
        let mut outputs = Outputs::new(true);
        outputs.create_folders_for(path)?;
        outputs.lock(path)
    }

    /// Claims the first of `name(1)`, `name(2)`, … that does not exist.
    pub fn numbered(name: impl Fn(u32) -> PathBuf) -> Result<Self, InputError> {
        for path in (1..).map(name).filter(|path| path.symlink_metadata().is_err()) {
            match Self::open_locked(&path) {
                Ok(output) if output.is_placeholder => return Ok(output),
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => {
                    return Err(unwritable(&path, error));
                }
                // Another run took this number first.
                _ => {}
            }
        }
        unreachable!("some number is free")
    }

    /// Opens and locks `path`, and creates the file if need be. Pipes, devices and standard streams are not
    /// locked.
    fn open_locked(path: &Path) -> io::Result<Self> {
        let output = |file, target, is_placeholder| Self {
            path: path.into(),
            file,
            target,
            is_placeholder,
            _new_folders: Vec::new(),
        };
        loop {
            let existing = path.metadata().ok();
            if existing.as_ref().is_some_and(|found| !found.is_file()) {
                return Ok(output(File::options().write(true).open(path)?, None, false));
            }
            let file = open_for_update(path)?;
            let opened = Handle::from_file(file.try_clone()?)?;
            // Reuse the standard stream's own handle, so that `--telemetry /dev/stdout >> log` appends.
            if let Some(stream) =
                [Handle::stdout(), Handle::stderr()].iter().flatten().find(|&own| *own == opened)
            {
                return Ok(output(stream.as_file().try_clone()?, None, false));
            }
            lock(&file)?;
            // Retry if the previous lock holder replaced or removed the file between the open and the lock.
            if Handle::from_path(path).is_ok_and(|current| current == opened) {
                let is_placeholder = existing.is_none() && file.metadata()?.len() == 0;
                return Ok(output(file, Some(path.canonicalize()?), is_placeholder));
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file that will be written, with all links resolved. `None` for a pipe, device or standard stream.
    pub fn target(&self) -> Option<&Path> {
        self.target.as_deref()
    }

    /// Replaces the file's contents atomically.
    pub fn write(&mut self, contents: impl AsRef<[u8]>) -> Result<(), InputError> {
        let path = self.path.clone();
        self.replace_with(|mut file| {
            file.write_all(contents.as_ref()).map_err(|error| unwritable(&path, error))
        })
    }

    /// `fill` writes a temporary file, which then takes the target's name, permissions and lock. So the
    /// target is never seen half written, and stays as it was if `fill` fails.
    pub fn replace_with<E: From<InputError>>(
        &mut self,
        fill: impl FnOnce(File) -> Result<(), E>,
    ) -> Result<(), E> {
        let failed = |error: io::Error| unwritable(&self.path, error);
        let Some(target) = &self.target else { return fill(self.file.try_clone().map_err(failed)?) };
        let temporary = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(target)).map_err(failed)?;
        let file = temporary.as_file();
        fill(file.try_clone().map_err(failed)?)?;
        self.file.metadata().and_then(|old| file.set_permissions(old.permissions())).map_err(failed)?;
        file.sync_all().map_err(failed)?;
        lock(file).map_err(failed)?;
        // On Windows only the standard library's rename replaces a file that is open.
        let (file, name) = temporary.keep().map_err(|error| failed(error.error))?;
        std::fs::rename(&name, target).inspect_err(|_| _ = std::fs::remove_file(&name)).map_err(failed)?;
        self.file = file;
        self.is_placeholder = false;
        Ok(())
    }

    /// A second handle to the file, positioned at the end of the last replacement.
    pub fn appender(&self) -> Result<File, InputError> {
        self.file.try_clone().map_err(|error| unwritable(&self.path, error))
    }

    /// Truncates the file and returns a handle for streaming. The lock lasts until the handle is closed.
    pub fn into_stream(mut self) -> Result<File, InputError> {
        if self.target.is_some() {
            let emptied = self.file.set_len(0).and_then(|()| io::Seek::rewind(&mut self.file));
            emptied.map_err(|error| unwritable(&self.path, error))?;
        }
        self.is_placeholder = false;
        self.appender()
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if let Some(target) = self.target.as_ref().filter(|_| self.is_placeholder) {
            std::fs::remove_file(target).ok();
        }
    }
}
