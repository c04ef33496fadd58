//! Finding a file, on disk or built in, and reading it as text.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use super::{Bundle, FileName, InputError, Kind, builtin};

/// Identifies a file, on disk or built in. The file, and every file that it refers to, is read through the
/// location's [`Bundle`].
#[derive(Clone)]
pub struct Location {
    name: FileName,
    bundle: Bundle,
}

impl Location {
    /// A file on disk, with a new, empty bundle.
    pub fn disk(path: impl Into<PathBuf>) -> Self {
        Self { name: FileName { is_builtin: false, path: path.into() }, bundle: Bundle::default() }
    }

    /// The base for paths given on the command line: its siblings are relative to the working folder.
    pub fn working_folder(bundle: &Bundle) -> Self {
        Self { bundle: bundle.clone(), ..Self::disk("") }
    }

    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }

    /// The path on disk, or `None` for a built-in file.
    pub fn disk_path(&self) -> Option<&Path> {
        (!self.name.is_builtin).then_some(&self.name.path)
    }

    /// Resolves `name` to the built-in file of that name, or else to a path. A relative path starts in the
    /// folder of `named_in`, the file that refers to it, or in the working folder if that is `None`.
    pub fn find(kind: Kind, name: &str, named_in: Option<&Self>) -> Result<Self, InputError> {
        let file = named_in.map_or_else(|| Self::disk(name), |file| file.sibling(name));
        let builtin = Self { name: FileName { is_builtin: true, path: kind.path_of(name) }, ..file.clone() };
        // A file stored in a replay takes precedence over the built-in files of this release.
        if builtin.is_bundled() || (kind.names().contains(&name) && !file.is_bundled()) {
            return Ok(builtin);
        }
        let is_bare_word = !name.contains(['.', '/', '\\']);
        if is_bare_word && !file.is_bundled() && !file.disk_path().is_some_and(Path::exists) {
            return Err(InputError::unknown(kind.noun(), name, &kind.names()));
        }
        Ok(file)
    }

    /// Whether the file is in the bundle, built in, or on disk. A sealed bundle hides the disk.
    pub fn exists(&self) -> bool {
        self.is_bundled()
            || match self.disk_path() {
                Some(path) => !self.bundle.is_sealed && path.is_file(),
                None => builtin::contents(&self.name.path).is_some(),
            }
    }

    fn is_bundled(&self) -> bool {
        self.bundle.lock().contains_key(&self.name)
    }

    /// The file at `path`, relative to this file's folder. Windows backslashes count as separators too.
    pub fn sibling(&self, path: &str) -> Self {
        let mut sibling = self.clone();
        sibling.name.path.pop();
        sibling.name.path.push(path.replace('\\', "/"));
        sibling
    }

    /// The same file name, to be read through another bundle.
    pub fn with_bundle(&self, bundle: &Bundle) -> Self {
        Self { name: self.name.clone(), bundle: bundle.clone() }
    }

    pub fn file_name(&self) -> String {
        self.name.path.file_name().unwrap_or_default().to_string_lossy().into()
    }

    pub fn stem(&self) -> String {
        self.name.path.file_stem().unwrap_or_default().to_string_lossy().into()
    }

    /// The name by which a file at `other` refers to this one: a relative path where possible, or the bare
    /// name of a built-in file.
    pub fn name_relative_to(&self, other: &Path) -> String {
        let Some(path) = self.disk_path() else { return self.stem() };
        let folder = |path: &Path| {
            Path::new(".")
                .join(path)
                .parent()
                .and_then(|folder| folder.canonicalize().ok())
                .unwrap_or_default()
        };
        let (to, from) = (folder(path).join(path.file_name().unwrap_or_default()), folder(other));
        pathdiff::diff_paths(&to, from).unwrap_or(to).to_string_lossy().replace('\\', "/")
    }

    /// The file name's extension, in lower case.
    pub fn extension(&self) -> String {
        self.name.path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    /// Reads the file as `read_bytes` does, and decodes it as text.
    pub fn read(&self, limit_mib: u64) -> Result<Source, InputError> {
        self.decode(&self.read_bytes(limit_mib)?)
    }

    /// Returns the bundle's copy of the file, or else reads the file and adds it to the bundle. A file
    /// larger than `limit_mib` is refused, whether it is on disk or inside a replay.
    pub fn read_bytes(&self, limit_mib: u64) -> Result<Arc<Vec<u8>>, InputError> {
        if let Some(bytes) = self.bundle.lock().get(&self.name) {
            if bytes.len() as u64 > limit_mib << 20 {
                return Err(self.unreadable(&too_large(limit_mib)));
            }
            return Ok(bytes.clone());
        }
        let bytes = match self.disk_path() {
            None => {
                builtin::contents(&self.name.path).map(<[u8]>::to_vec).ok_or_else(|| "no such file".into())
            }
            Some(_) if self.bundle.is_sealed => Err("the replay does not contain this file".into()),
            Some(path) => read_bounded(path, limit_mib),
        };
        let bytes = Arc::new(bytes.map_err(|cause| self.unreadable(&cause))?);
        self.bundle.lock().insert(self.name.clone(), bytes.clone());
        Ok(bytes)
    }

    /// Decodes `bytes`, the contents of this file, as text.
    pub fn decode(&self, bytes: &[u8]) -> Result<Source, InputError> {
        Ok(Source { location: self.clone(), text: decode(bytes).map_err(|cause| self.unreadable(&cause))? })
    }

    pub(super) fn unreadable(&self, cause: &str) -> InputError {
        InputError::new(format!("cannot read {self}: {cause}")).of_kind(super::InputErrorKind::Unreadable)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(out)
    }
}

pub(super) fn too_large(limit_mib: u64) -> String {
    format!("it is larger than the limit of {limit_mib} MiB")
}

pub(super) fn describe_io_error(error: std::io::Error) -> String {
    match error.kind() {
        std::io::ErrorKind::NotFound => "no such file".to_owned(),
        _ => error.to_string(),
    }
}

/// Reads a whole file, and fails if it is larger than `limit_mib`.
fn read_bounded(path: &Path, limit_mib: u64) -> Result<Vec<u8>, String> {
    let limit = limit_mib << 20;
    let file = super::open_input(path).map_err(describe_io_error)?;
    let length = file.metadata().map_err(describe_io_error)?.len();
    if length > limit {
        return Err(too_large(limit_mib));
    }
    // A pipe or a device has no length to check beforehand.
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length as usize + 1).map_err(|_| "there is not enough memory for it")?;
    file.take(limit + 1).read_to_end(&mut bytes).map_err(describe_io_error)?;
    if bytes.len() as u64 > limit { Err(too_large(limit_mib)) } else { Ok(bytes) }
}

/// Decodes UTF-8, UTF-16 with a byte-order mark, or Windows-1252, and converts line endings to `\n`.
pub(super) fn decode(bytes: &[u8]) -> Result<String, String> {
    let fallback = if std::str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    let (encoding, bom_length) = Encoding::for_bom(bytes).unwrap_or((fallback, 0));
    let (text, _) = encoding.decode_without_bom_handling(&bytes[bom_length..]);
    // Old DOS tools end a file with Ctrl-Z, and some exporters pad it with zeros.
    let text = text.trim_end_matches(['\u{1a}', '\0']);
    if text.contains('\0') || (text.is_empty() && bytes.contains(&0)) {
        return Err("it is not text in UTF-8, UTF-16 with a byte-order mark, or Windows-1252".into());
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into() })
}

/// A file's decoded text, with `\n` line endings, and its location for error messages.
#[derive(Clone)]
pub struct Source {
    pub location: Location,
    pub text: String,
}

impl Source {
    pub fn error(&self, cause: impl Into<String>) -> InputError {
        InputError::at(cause, self.location.to_string())
    }

    pub fn error_on_line(&self, line: usize, cause: impl Into<String>) -> InputError {
        InputError::at(cause, format!("{}:{line}", self.location))
    }

    /// Formats a byte offset into the text as `file:line:column`.
    pub(super) fn place(&self, offset: usize) -> String {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
        format!("{}:{line}:{column}", self.location)
    }

    /// Wraps text that is already in memory. Errors give `name` as the file name.
    pub fn from_text(name: &str, text: &str) -> Self {
        Self { location: Location::disk(name), text: text.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_limit_applies_to_a_file_inside_a_replay() {
        let file = Location::disk("large.toml");
        let bundle = Bundle::sealed([(file.name.clone(), Arc::new(vec![b' '; (1 << 20) + 1]))].into());
        assert!(file.with_bundle(&bundle).read_bytes(1).unwrap_err().message().contains("limit of 1 MiB"));
        assert!(file.with_bundle(&bundle).read_bytes(2).is_ok());
    }

    #[test]
    fn common_encodings_and_line_endings_decode_to_the_same_text() {
        let utf16: Vec<u8> = "\u{feff}a°\r\nb".encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in ["a°\nb".as_bytes(), "\u{feff}a°\r\nb".as_bytes(), b"a\xb0\rb\x1a", &utf16] {
            assert_eq!(decode(bytes).unwrap(), "a°\nb");
        }
        assert!(decode(b"\x89PNG\0\0\0x").is_err());
    }
}
