//! The names under which setups are saved.

use std::path::PathBuf;

use crate::user::Folder;

const MAX_LENGTH: usize = 60;
/// The endings that left and right step through, so that a gamepad can name a setup too.
const ENDINGS: [&str; 8] = ["setup", "soft", "stiff", "race", "wet", "drift", "off-road", "laden"];

/// The path of a new setup called `name`. The error is a message for the user.
pub fn path_for(name: &str) -> Result<PathBuf, String> {
    let name = name.trim().trim_end_matches(".toml");
    let is_allowed = |character: char| !character.is_control() && !r#"/\:*?"<>|"#.contains(character);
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
    let base = ENDINGS
        .iter()
        .find_map(|ending| stem.rsplit_once(&format!("-{ending}-")))
        .map_or(stem, |(base, _)| base);
    let name = |number: u32| {
        format!("{base:.40}-{}-{number}", ENDINGS[choice.rem_euclid(ENDINGS.len() as isize) as usize])
    };
    (1..10_000).map(name).find(|name| path_for(name).is_ok()).unwrap_or_else(|| name(1))
}
