//! Lays out a replay's files in one folder, so that each still finds the others that it names.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use toml_edit::visit_mut::VisitMut;
use toml_edit::{DocumentMut, Formatted};

use super::{Contents, FileName, Location};

/// The files, by their paths inside the folder. None leads out of it.
///
/// Relative paths keep their places towards each other: where some climb with `..`, the working folder
/// of the recording becomes a subfolder that is deep enough. Absolute paths start at the folder itself,
/// and a TOML file that names one is changed to name the copy.
pub fn unpack(contents: &Contents) -> Vec<(PathBuf, Vec<u8>)> {
    let working_folder = working_folder(contents);
    let place = |name: &FileName| match name {
        FileName { is_builtin: true, path } => Path::new("built-in").join(resolved(path).1),
        FileName { path, .. } => resolved(&working_folder.join(path)).1,
    };
    let absolute: BTreeMap<&Path, PathBuf> = contents
        .keys()
        .filter(|name| name.path.has_root())
        .map(|name| (name.path.as_path(), place(name)))
        .collect();
    let mut files = Vec::new();
    for (name, bytes) in contents {
        let path = place(name);
        let repointed = Repoint { absolute: &absolute, from: &path, has_changed: false }.apply(bytes);
        files.push((path, repointed.unwrap_or_else(|| bytes.to_vec())));
    }
    // One file may have been read under two spellings of its path.
    files.sort();
    files.dedup();
    files
}

/// Splits a path into how many folders it first climbs, and the plain names that then follow.
fn resolved(path: &Path) -> (usize, PathBuf) {
    let (mut climbs, mut inside) = (0, PathBuf::new());
    for part in path.components() {
        match part {
            Component::Normal(name) => inside.push(name),
            Component::ParentDir => climbs += usize::from(!inside.pop()),
            _ => {}
        }
    }
    (climbs, inside)
}

/// Stands for the folder in which the drive was recorded. Its name is one that no path uses.
fn working_folder(contents: &Contents) -> PathBuf {
    let paths = || contents.keys().filter(|name| !name.is_builtin).map(|name| &name.path);
    let depth = paths().filter(|path| !path.has_root()).map(|path| resolved(path).0).max().unwrap_or(0);
    let mut name = "work".to_owned();
    while paths().flatten().any(|part| *part == *name) {
        name.push('_');
    }
    std::iter::repeat_n(name, depth).collect()
}

/// Replaces each absolute path in a TOML file by the way to its copy.
struct Repoint<'a> {
    absolute: &'a BTreeMap<&'a Path, PathBuf>,
    /// The place of the file itself.
    from: &'a Path,
    has_changed: bool,
}

impl Repoint<'_> {
    /// Returns `None` if the file is not TOML, or names no absolute path.
    fn apply(mut self, bytes: &[u8]) -> Option<Vec<u8>> {
        let location = Some(Location::disk(self.from)).filter(|file| file.extension() == "toml")?;
        let mut document: DocumentMut = location.decode(bytes).ok()?.text.parse().ok()?;
        self.visit_document_mut(&mut document);
        self.has_changed.then(|| document.to_string().into_bytes())
    }
}

impl VisitMut for Repoint<'_> {
    fn visit_string_mut(&mut self, text: &mut Formatted<String>) {
        let copy = self.absolute.get(Path::new(&text.value().replace('\\', "/")));
        if let Some(way) = copy.and_then(|copy| pathdiff::diff_paths(copy, self.from.parent()?)) {
            let decor = text.decor().clone();
            *text = Formatted::new(way.to_string_lossy().replace('\\', "/"));
            (*text.decor_mut(), self.has_changed) = (decor, true);
        }
    }
}
