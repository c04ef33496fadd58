//! What the commands that take `--plot` require of its file.

use std::path::Path;

use crate::files::{InputError, unwritable};

pub fn require_svg_name(path: &Path) -> Result<(), InputError> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) {
        Ok(())
    } else {
        Err(unwritable(path, "a plot's name must end in .svg"))
    }
}

/// Whether `head`, the start of a file, is that of a plot with `count` charts of this size and an axis `label`.
pub fn is_plot(head: &[u8], count: u32, (width, height): (u32, u32), label: &str) -> bool {
    let text = String::from_utf8_lossy(head);
    text.starts_with(&format!("<svg width=\"{}\" height=\"{height}\"", count * width)) && text.contains(label)
}
