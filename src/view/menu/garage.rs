//! The garage: a list of the vehicles, terrains or scenarios, beside a picture and the figures of the chosen one.

use std::path::{Path, PathBuf};

use kiss3d::egui::{self, RichText, Ui, Vec2, vec2};

use super::file_browser::{FileBrowser, kind_of_file};
use super::page::{Command, Departure, MenuContext, Page, WIDE};
use super::previews::{PICTURE_SIZE, Preview};
use crate::files::{Kind, Location};
use crate::user::{Folder, Settings, Units, list_folder};
use crate::view::ui::{CORNER_RADIUS, Cursor, DIM, Form, RED, TROUGH, list_and_details, title_of};

/// Of the working folder, at most this many TOML files are looked into, and none larger than `MAX_SCANNED_BYTES`.
const MAX_SCANNED_FILES: usize = 300;
const MAX_SCANNED_BYTES: u64 = 1 << 18;

struct Entry {
    /// A built-in's name, or an absolute path.
    name: String,
    label: String,
    /// The heading under which it is listed.
    group: &'static str,
}

pub struct Garage {
    kind: Kind,
    entries: Vec<Entry>,
    /// The index of the entry that is being driven.
    running: Option<usize>,
    cursor: Cursor,
}

fn is_toml(path: &Path) -> bool {
    Location::disk(path).extension() == "toml"
}

impl Garage {
    /// Lists the files of one `kind`. `running` is the one that is being driven.
    pub fn new(kind: Kind, running: Option<&Location>, settings: &Settings) -> Self {
        let built_in = |name: &str| Entry { name: name.into(), label: name.into(), group: "Built in" };
        let mut entries: Vec<Entry> = Vec::new();
        let setups = Folder::Setups
            .path()
            .ok()
            .filter(|_| kind == Kind::Vehicle)
            .map_or(Vec::new(), |folder| list_folder(&folder));
        let is_small = |path: &PathBuf| {
            path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_SCANNED_BYTES)
        };
        let nearby = list_folder(Path::new("."))
            .into_iter()
            .filter(|path| is_toml(path))
            .take(MAX_SCANNED_FILES)
            .filter(is_small);
        let own = settings
            .recent_files
            .iter()
            .map(PathBuf::from)
            .chain(nearby)
            .filter(|path| kind_of_file(path).is_ok_and(|found| found == Some(kind)));
        let running_path = running
            .and_then(Location::disk_path)
            .and_then(|path| path.canonicalize().ok())
            .filter(|path| path.is_file());
        let setups = setups.into_iter().filter(|path| is_toml(path)).map(|path| (path, "Your setups"));
        for (path, group) in setups.chain(own.chain(running_path.clone()).map(|path| (path, "Your files"))) {
            let Ok(name) = path.canonicalize().map(|path| path.to_string_lossy().into_owned()) else {
                continue;
            };
            if entries.iter().all(|entry| entry.name != name) {
                let file = Location::disk(path);
                entries.push(Entry {
                    name,
                    label: if group == "Your files" { file.file_name() } else { file.stem() },
                    group,
                });
            }
        }
        entries.extend(kind.names().into_iter().map(built_in));
        let running =
            running_path.map(|path| path.to_string_lossy().into_owned()).or(running.map(Location::stem));
        let running = entries.iter().position(|entry| Some(&entry.name) == running.as_ref());
        Self { kind, entries, running, cursor: Cursor::at(running.unwrap_or(0)) }
    }
}

impl Page for Garage {
    fn title(&self) -> String {
        format!("{}s", title_of(self.kind.noun()))
    }

    fn size(&self) -> Vec2 {
        WIDE
    }

    fn show(&mut self, ui: &mut Ui, context: &mut MenuContext) {
        let (mut list, mut details) = list_and_details(ui);
        Form::show(&mut list, &mut self.cursor, context.input, |form| {
            for (index, entry) in self.entries.iter().enumerate() {
                if index == 0 || self.entries[index - 1].group != entry.group {
                    form.heading(entry.group);
                }
                if form.item(&entry.label, if self.running == Some(index) { "now" } else { "" }).is_pressed()
                {
                    context.commands.push(Command::Leave(Departure::Drive(
                        context.drive.choice.with(self.kind, &entry.name),
                    )));
                }
            }
            form.heading("Elsewhere");
            if form.button("Open a file…") {
                context.open(FileBrowser::new());
            }
        });
        let Some(entry) = self.entries.get(self.cursor.row) else {
            details.label("Open a vehicle, a terrain, a scenario, a road, a circuit, a mesh, a height map or a replay. You can also drop a file on the window.");
            return;
        };
        egui::ScrollArea::vertical().auto_shrink(false).show(&mut details, |ui| {
            match context.previews.get(self.kind, &entry.name) {
                Some(Err(error)) => _ = ui.label(RichText::new(error).color(RED)),
                preview => show_preview(
                    ui,
                    preview.and_then(|preview| preview.as_ref().ok()),
                    context.settings.units,
                ),
            }
            if entry.name != entry.label {
                ui.label(RichText::new(&entry.name).small().color(DIM));
            }
        });
    }
}

/// Shows a preview, or while it is `None` the place for its picture.
fn show_preview(ui: &mut Ui, preview: Option<&Preview>, units: Units) {
    let aspect = PICTURE_SIZE[0] as f32 / PICTURE_SIZE[1] as f32;
    let width = ui.available_width().min(0.5 * ui.available_height() * aspect);
    let (rect, _) = ui.allocate_exact_size(vec2(width, width / aspect), egui::Sense::hover());
    match preview.and_then(|preview| preview.picture) {
        Some(picture) => {
            egui::Image::new((picture, rect.size())).corner_radius(CORNER_RADIUS).paint_at(ui, rect)
        }
        None => {
            ui.painter().rect_filled(rect, CORNER_RADIUS, TROUGH);
            egui::Spinner::new().paint_at(ui, egui::Rect::from_center_size(rect.center(), Vec2::splat(28.0)));
        }
    }
    let Some(preview) = preview else { return };
    ui.add_space(4.0);
    if !preview.description.is_empty() {
        ui.label(&preview.description);
    }
    egui::Grid::new("figures").min_col_width(90.0).show(ui, |ui| {
        for (name, value) in preview.figures(units) {
            ui.label(RichText::new(name).color(DIM));
            ui.label(value);
            ui.end_row();
        }
    });
}
