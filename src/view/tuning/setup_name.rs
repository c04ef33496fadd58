//! The names under which setups are saved.

use std::path::PathBuf;

use crate::user::Folder;

const MAX_LENGTH: usize = 60;
/// The endings that left and right step through, so that a gamepad can name a setup too.
const ENDINGS: [&str; 8] = ["setup", "soft", "stiff", "race", "wet", "drift", "off-road", "laden"];
/// The ending of a setup that was saved because the program had to end.
pub const UNSAVED: &str = "unsaved";

/// The path of a new setup called `name`. The error is a message for the user.
pub fn path_for(name: &str) -> Result<PathBuf, String> {
    let name = name.trim().trim_end_matches(".toml");
    if name.is_empty()
        || name.starts_with('.')
        || name.chars().count() > MAX_LENGTH
        || !name.chars().all(is_allowed)
    {
        return Err(format!(
            r#"A name has 1 to {MAX_LENGTH} characters, none of / \ : * ? " < > |, and no dot first."#
        ));
    }
    let path = Folder::Setups.path().map_err(|error| error.to_string())?.join(format!("{name}.toml"));
    if path.symlink_metadata().is_ok() {
        Err(format!("There is a setup called {name} already."))
    } else {
        Ok(path)
    }
}

/// A name that no setup has yet, for the vehicle whose file has this `stem`. `choice` selects its ending.
pub fn suggest(stem: &str, choice: isize) -> String {
    with_ending(stem, ENDINGS[choice.rem_euclid(ENDINGS.len() as isize) as usize])
}

/// The same with a given `ending`, which replaces any that `stem` got in this way.
pub fn with_ending(stem: &str, ending: &str) -> String {
    let base = ENDINGS
        .iter()
        .chain([&UNSAVED])
        .find_map(|old| stem.rsplit_once(&format!("-{old}-")))
        .map_or(stem, |(base, _)| base);
    let base = base.trim_start_matches('.').replace(|character| !is_allowed(character), "_");
    let name = |number: u32| format!("{base:.40}-{ending}-{number}");
    (1..10_000).map(name).find(|name| path_for(name).is_ok()).unwrap_or_else(|| name(1))
}

/// Whether a character can be in a file's name on every system.
fn is_allowed(character: char) -> bool {
    !character.is_control() && !r#"/\:*?"<>|"#.contains(character)
}
