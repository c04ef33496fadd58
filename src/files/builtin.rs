//! The files that are embedded in the binary, so that it runs from any folder.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

static FOLDERS: [(&str, Dir); 3] = [
    ("vehicles", include_dir!("$CARGO_MANIFEST_DIR/vehicles")),
    ("terrains", include_dir!("$CARGO_MANIFEST_DIR/terrains")),
    ("config", include_dir!("$CARGO_MANIFEST_DIR/config")),
];

/// The same folders as the first release had them.
static RELEASED_FOLDERS: [(&str, Dir); 3] = [
    ("vehicles", include_dir!("$CARGO_MANIFEST_DIR/tests/compat/35f525a/vehicles")),
    ("terrains", include_dir!("$CARGO_MANIFEST_DIR/tests/compat/35f525a/terrains")),
    ("config", include_dir!("$CARGO_MANIFEST_DIR/tests/compat/35f525a/config")),
];

/// The bytes that a built-in file had in the first release, whose sweeps hold a hash of them.
pub fn as_first_released(path: &std::path::Path) -> Option<&'static [u8]> {
    let file =
        RELEASED_FOLDERS.iter().find_map(|(name, folder)| folder.get_file(path.strip_prefix(name).ok()?));
    file.map(|file| file.contents())
}

/// A kind of file that has built-in examples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Vehicle,
    Terrain,
    Scenario,
    Inputs,
    Controls,
}

impl Kind {
    pub const ALL: [Self; 5] = [Self::Vehicle, Self::Terrain, Self::Scenario, Self::Inputs, Self::Controls];

    /// The name of this kind of file in messages.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Vehicle => "vehicle",
            Self::Terrain => "terrain",
            Self::Scenario => "scenario",
            Self::Inputs => "input script",
            Self::Controls => "control profile",
        }
    }

    fn folder_and_extension(self) -> (&'static str, &'static str) {
        match self {
            Self::Vehicle => ("vehicles", "toml"),
            Self::Terrain => ("terrains", "toml"),
            Self::Scenario => ("config/scenarios", "toml"),
            Self::Inputs => ("config/inputs", "csv"),
            Self::Controls => ("config/controls", "toml"),
        }
    }

    /// The path of the built-in file `name` within the embedded folders.
    pub(super) fn path_of(self, name: &str) -> PathBuf {
        let (folder, extension) = self.folder_and_extension();
        Path::new(folder).join(format!("{name}.{extension}"))
    }

    /// The names of the built-in files of this kind, sorted.
    pub fn names(self) -> Vec<&'static str> {
        let (folder, extension) = self.folder_and_extension();
        let (root, below) = split(Path::new(folder)).expect("every kind is in an embedded folder");
        let files = root.get_dir(below).unwrap_or(root).files().map(|file| file.path());
        let mut names: Vec<_> = files
            .filter(|path| path.extension().is_some_and(|found| found == extension))
            .filter_map(|path| path.file_stem()?.to_str())
            .collect();
        names.sort_unstable();
        names
    }
}

/// Splits a built-in file's path into its embedded top-level folder and the path below that.
fn split(path: &Path) -> Option<(&'static Dir<'static>, &Path)> {
    FOLDERS.iter().find_map(|(name, folder)| Some((folder, path.strip_prefix(name).ok()?)))
}

/// The bytes of the built-in file at `path`, if there is one.
pub(super) fn contents(path: &Path) -> Option<&'static [u8]> {
    let (folder, below) = split(path)?;
    Some(folder.get_file(below)?.contents())
}
