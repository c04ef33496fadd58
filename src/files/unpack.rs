//! Extracts a replay's files into one folder, laid out so that the references between them still resolve.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use toml_edit::visit_mut::VisitMut;
use toml_edit::{DocumentMut, Formatted};

use super::{Contents, FileName, Location};

/// Returns each file's path relative to the output folder, and its contents. No path escapes that folder.
///
/// Relative paths keep their layout: if some start with `..`, the recording's working folder becomes a
/// subfolder that is nested deeply enough. Absolute paths are rooted at the output folder, and a TOML file
/// that contains one is rewritten to refer to the copy.
pub fn unpack(contents: &Contents) -> Vec<(PathBuf, Vec<u8>)> {
    let working_folder = working_folder(contents);
    let destination = |name: &FileName| match name {
        FileName { is_builtin: true, path } => Path::new("built-in").join(normalise(path).1),
        FileName { path, .. } => normalise(&working_folder.join(path)).1,
    };
    let absolute: BTreeMap<&Path, PathBuf> = contents
        .keys()
        .filter(|name| name.path.has_root())
        .map(|name| (name.path.as_path(), destination(name)))
        .collect();
    let mut files = Vec::new();
    for (name, bytes) in contents {
        let path = destination(name);
        let rewritten = PathRewriter { absolute: &absolute, from: &path, has_changed: false }.apply(bytes);
        files.push((path, rewritten.unwrap_or_else(|| bytes.to_vec())));
    }
    // One file may have been read under two spellings of its path.
    files.sort();
    files.dedup();
    files
}

/// Normalises a path into the number of leading `..` components, and the relative path after them.
fn normalise(path: &Path) -> (usize, PathBuf) {
    let (mut levels_up, mut rest) = (0, PathBuf::new());
    for part in path.components() {
        match part {
            Component::Normal(name) => rest.push(name),
            Component::ParentDir => levels_up += usize::from(!rest.pop()),
            _ => {}
        }
    }
    (levels_up, rest)
}

/// The subfolder that represents the recording's working folder. It is as deep as the longest run of leading
/// `..` components, and its name occurs in none of the paths.
fn working_folder(contents: &Contents) -> PathBuf {
    let paths = || contents.keys().filter(|name| !name.is_builtin).map(|name| &name.path);
    let depth = paths().filter(|path| !path.has_root()).map(|path| normalise(path).0).max().unwrap_or(0);
    let mut name = "work".to_owned();
    while paths().flatten().any(|part| *part == *name) {
        name.push('_');
    }
    std::iter::repeat_n(name, depth).collect()
}

/// Replaces each absolute path in a TOML file by the relative path to the extracted copy.
struct PathRewriter<'a> {
    /// Maps each original absolute path to the path of its copy.
    absolute: &'a BTreeMap<&'a Path, PathBuf>,
    /// The path of the file being rewritten, relative to the output folder.
    from: &'a Path,
    has_changed: bool,
}

impl PathRewriter<'_> {
    /// Returns the rewritten file, or `None` if it is not TOML or contains no absolute path to replace.
    fn apply(mut self, bytes: &[u8]) -> Option<Vec<u8>> {
        let location = Some(Location::disk(self.from)).filter(|file| file.extension() == "toml")?;
        let mut document: DocumentMut = location.decode(bytes).ok()?.text.parse().ok()?;
        self.visit_document_mut(&mut document);
        self.has_changed.then(|| document.to_string().into_bytes())
    }
}

impl VisitMut for PathRewriter<'_> {
    fn visit_string_mut(&mut self, text: &mut Formatted<String>) {
        let copy = self.absolute.get(Path::new(&text.value().replace('\\', "/")));
        if let Some(relative) = copy.and_then(|copy| pathdiff::diff_paths(copy, self.from.parent()?)) {
            let decor = text.decor().clone();
            *text = Formatted::new(relative.to_string_lossy().replace('\\', "/"));
            (*text.decor_mut(), self.has_changed) = (decor, true);
        }
    }
}
