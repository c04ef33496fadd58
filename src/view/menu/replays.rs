//! The replay browser: the saved drives, and what can be done with one.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use kiss3d::egui::{RichText, Ui, Vec2};

use super::compare::ComparePage;
use super::file_browser::FileBrowser;
use super::page::{Command, Departure, MenuContext, Page, WIDE};
use crate::files::{InputError, Location, Output};
use crate::replay::{self, Replay};
use crate::user::{Folder, list_folder};
use crate::view::ui::{Cursor, DIM, Form, GREEN, Lookup, RED, lap_time, list_and_details};

/// The replays in the user's data folder and in the working folder, the newest first.
fn find_replays() -> Vec<(PathBuf, SystemTime)> {
    let folders = Folder::Drives.path().into_iter().chain(std::env::current_dir());
    let paths = folders
        .flat_map(|folder| list_folder(&folder))
        .filter(|path| Replay::has_replay_extension(&path.to_string_lossy()));
    let dated = |path: PathBuf| {
        Some((
            path.clone(),
            path.metadata().ok().filter(|file| file.is_file() && file.len() > 0)?.modified().ok()?,
        ))
    };
    let mut replays: Vec<_> = paths.filter_map(dated).collect();
    replays.sort_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(&b.0)));
    replays.dedup();
    replays
}

fn age(time: SystemTime) -> String {
    match time.elapsed().unwrap_or_default().as_secs() / 60 {
        0 => "just now".into(),
        minutes @ ..120 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}

/// What the list shows of the replay at `path`.
fn summarise(path: &str) -> Result<String, InputError> {
    let mut replay = Replay::open(Path::new(path))?;
    let megabytes = Path::new(path).metadata().map_or(0.0, |file| file.len() as f64 / 1e6);
    let mut lines = vec![format!("{} long, {megabytes:.1} MB", lap_time(replay.duration()))];
    let times: Vec<f64> =
        replay::lap_trace::read(&mut replay)?.iter().filter_map(|lap| lap.lap_time).collect();
    lines.extend(
        times
            .iter()
            .copied()
            .reduce(f64::min)
            .map(|best| format!("Laps: {}, the fastest in {}", times.len(), lap_time(best))),
    );
    lines.extend(replay.damage().map(|damage| format!("It is damaged after that: {damage}")));
    lines.extend(
        (!replay.has_current_engine())
            .then(|| "It is from another release's engine, so it cannot be taken over.".into()),
    );
    Ok(lines.join("\n"))
}

/// Copies the replay at `path` into the folder of tests, and verifies the copy.
fn save_as_test(path: &str) -> Result<String, crate::sim::Error> {
    let (mut replay, folder) = (Replay::open(Path::new(path))?, Folder::Tests.create()?);
    let verdict = replay::verify(&replay)?;
    if !verdict.verified {
        return Err(InputError::new(format!("this would not pass as a test: {verdict}")).into());
    }
    let stem = Location::disk(path).stem();
    let mut output = Output::numbered(|number| {
        folder.join(if number == 1 { format!("{stem}.mcap") } else { format!("{stem}-{number}.mcap") })
    })?;
    let steps = replay.steps();
    replay::write_copy(&mut replay, steps, &mut output)?;
    Ok(format!(
        "It reproduces bit for bit, and is saved as {}. `grouser test` with that file or its folder checks it again.",
        output.path().display()
    ))
}

pub struct ReplayList {
    replays: Vec<(PathBuf, SystemTime)>,
    /// The file of the drive that is in progress.
    recording: Option<PathBuf>,
    summaries: Lookup<String>,
    /// Whether a replay's own page has been open since the list was read. It may have deleted its file.
    is_stale: bool,
    cursor: Cursor,
}

impl ReplayList {
    pub fn new(recording: Option<PathBuf>) -> Self {
        Self {
            replays: Vec::new(),
            recording,
            summaries: Lookup::default(),
            is_stale: true,
            cursor: Cursor::default(),
        }
    }
}

impl Page for ReplayList {
    fn title(&self) -> String {
        "Replays".into()
    }

    fn size(&self) -> Vec2 {
        WIDE
    }

    fn show(&mut self, ui: &mut Ui, context: &mut MenuContext) {
        if std::mem::take(&mut self.is_stale) {
            // The drive in progress is listed only once it is sure to be kept.
            self.replays = find_replays();
            self.replays.retain(|(path, _)| {
                Some(path) != self.recording.as_ref() || context.frame.status.has_been_driven
            });
        }
        let (mut list, mut details) = list_and_details(ui);
        Form::show(&mut list, &mut self.cursor, context.input, |form| {
            for (path, modified) in &self.replays {
                let is_in_progress = Some(path) == self.recording.as_ref();
                if form
                    .item(
                        &Location::disk(path).stem(),
                        &if is_in_progress { "this drive".into() } else { age(*modified) },
                    )
                    .is_pressed()
                {
                    let others = self.replays.iter().map(|replay| replay.0.clone()).collect();
                    let (test, is_confirming, cursor) = Default::default();
                    context.open(ReplayPage {
                        path: path.clone(),
                        others,
                        is_in_progress,
                        test,
                        is_confirming,
                        cursor,
                    });
                    self.is_stale = true;
                }
            }
            if form.button("Open a file…") {
                context.open(FileBrowser::new());
            }
        });
        let Some((path, _)) = self.replays.get(self.cursor.row) else {
            details.label("Every drive in which you press a pedal is saved, and is listed here.");
            return;
        };
        match self
            .summaries
            .get(&path.to_string_lossy(), |path| summarise(path).map_err(|error| error.to_string()))
        {
            Some(Ok(summary)) => details.label(summary),
            Some(Err(error)) => details.label(RichText::new(error).color(RED)),
            None => details.spinner(),
        };
        details.label(RichText::new(path.to_string_lossy()).small().color(DIM));
    }
}

struct ReplayPage {
    path: PathBuf,
    /// Every listed replay, to compare with.
    others: Vec<PathBuf>,
    is_in_progress: bool,
    /// The saving of a test, once that has been asked for.
    test: Option<Lookup<String>>,
    /// Whether deleting has been asked for once.
    is_confirming: bool,
    cursor: Cursor,
}

impl Page for ReplayPage {
    fn title(&self) -> String {
        Location::disk(&self.path).stem()
    }

    fn size(&self) -> Vec2 {
        [520.0, 290.0].into()
    }

    fn show(&mut self, ui: &mut Ui, context: &mut MenuContext) {
        Form::show(ui, &mut self.cursor, context.input, |form| {
            if form.item("Play", "a pedal takes over").is_pressed() {
                context.commands.push(Command::Leave(Departure::Play(self.path.clone())));
            }
            if form.button("Compare with another lap…") {
                context.open(ComparePage::new(self.others.clone(), &self.path));
            }
            if form.button("Save as a regression test") {
                self.test.get_or_insert_default();
            }
            if !self.is_in_progress {
                let response =
                    form.item("Delete", if self.is_confirming { "again to delete it for good" } else { "" });
                if response.is_pressed() && self.is_confirming {
                    let (name, removed) = (self.path.display(), std::fs::remove_file(&self.path));
                    let outcome = removed
                        .map(|()| format!("deleted {name}"))
                        .map_err(|error| format!("cannot delete {name}: {error}"));
                    context.commands.extend([Command::Notify(outcome), Command::Back]);
                }
                self.is_confirming = response.is_chosen && self.is_confirming != response.is_pressed();
            }
            let work = |path: &str| save_as_test(path).map_err(|error| error.to_string());
            match self.test.as_mut().map(|test| test.get(&self.path.to_string_lossy(), work)) {
                Some(Some(Ok(message))) => form.paragraph(RichText::new(message).small().color(GREEN), 4),
                Some(Some(Err(error))) => form.paragraph(RichText::new(error).small().color(RED), 4),
                Some(None) => form.note("Simulating the drive again, to check that it reproduces…"),
                None => {}
            }
        });
    }
}
