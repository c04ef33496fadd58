//! Opens any file. The browser is a page and not the system's dialog, so that a gamepad can work it.

use std::path::{Path, PathBuf};

use kiss3d::egui::{Ui, Vec2, vec2};

use super::page::{Command, Departure, MenuContext, Page};
use crate::files::{Document, InputError, Kind, Location, kind_of};
use crate::user::{DriveChoice, Settings, list_folder};
use crate::view::ui::{Cursor, Form};

/// A folder with more entries shows only its first ones. A path can still be typed.
const MAX_ENTRIES: usize = 2000;

/// What a file would be driven as: `None` for a replay. Any file but TOML is tried as a terrain.
pub fn kind_of_file(path: &Path) -> Result<Option<Kind>, InputError> {
    let location = Location::disk(path);
    match location.extension().as_str() {
        "mcap" => Ok(None),
        "toml" => kind_of(&Document::open(&location, Vec::new())?).map(Some),
        _ => Ok(Some(Kind::Terrain)),
    }
}

/// The command that opens the file at `path` in place of its like in `choice`. The file joins the recent ones.
pub fn open_file(path: &Path, choice: &DriveChoice, settings: &mut Settings) -> Command {
    let path = std::path::absolute(path).unwrap_or(path.into());
    if let Err(cause) = path.metadata() {
        return Command::Notify(Err(format!("cannot open {}: {cause}", path.display())));
    }
    let departure = match kind_of_file(&path) {
        Ok(None) => Departure::Play(path.clone()),
        Ok(Some(Kind::Controls)) => {
            return Command::Notify(Err(format!(
                "{} is a control profile; name it with --controls",
                path.display()
            )));
        }
        Ok(Some(kind)) => Departure::Drive(choice.with(kind, &path.to_string_lossy())),
        Err(error) => return Command::Notify(Err(error.to_string())),
    };
    if path.is_file() {
        settings.add_recent_file(&path);
    }
    Command::Leave(departure)
}

pub struct FileBrowser {
    folder: PathBuf,
    /// The text of the field for a path.
    typed: String,
    /// Each entry, and whether it is a folder. The folders come first.
    entries: Vec<(PathBuf, bool)>,
    cursor: Cursor,
}

impl FileBrowser {
    pub fn new() -> Self {
        Self::at(std::env::current_dir().unwrap_or("/".into()))
    }

    fn at(folder: PathBuf) -> Self {
        let mut entries: Vec<_> = list_folder(&folder)
            .into_iter()
            .take(MAX_ENTRIES)
            .map(|path| (path.clone(), path.is_dir()))
            .collect();
        entries.sort_by_key(|(_, is_folder)| !is_folder);
        Self { typed: folder.to_string_lossy().into(), folder, entries, cursor: Cursor::default() }
    }
}

impl Page for FileBrowser {
    fn title(&self) -> String {
        "Open a file".into()
    }

    fn size(&self) -> Vec2 {
        vec2(720.0, 620.0)
    }

    fn show(&mut self, ui: &mut Ui, context: &mut MenuContext) {
        let chosen = Form::show(ui, &mut self.cursor, context.input, |form| {
            let mut chosen =
                form.text("Path", &mut self.typed).is_pressed().then(|| self.folder.join(self.typed.trim()));
            if form.item("..", "the folder above").is_pressed() {
                chosen = self.folder.parent().map(PathBuf::from);
            }
            for (path, is_folder) in &self.entries {
                if form
                    .item(
                        &path.file_name().unwrap_or_default().to_string_lossy(),
                        if *is_folder { "folder" } else { "" },
                    )
                    .is_pressed()
                {
                    chosen = Some(path.clone());
                }
            }
            chosen
        });
        match chosen {
            Some(folder) if folder.is_dir() => {
                *self = Self { cursor: Cursor::at(1), ..Self::at(folder.canonicalize().unwrap_or(folder)) }
            }
            Some(file) => context.commands.push(open_file(&file, &context.drive.choice, context.settings)),
            None => {}
        }
    }
}
