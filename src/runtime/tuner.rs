//! Changes the running vehicle when its files are saved, or when the tuning panel asks.
//!
//! It polls the files' contents. That sees every way in which an editor saves, on any file system.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::Edit;
use crate::console::Notifier;
use crate::files::{self, Bundle, InputError, Location, Number, Output, Override};
use crate::math::Curve;
use crate::sim::{Error, Scenario};
use crate::vehicle::VehicleSpec;

/// A change counts once two polls agree on it, since an editor may write in parts.
const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// An editor may take a file away, or empty it, for this long while it saves.
const PATIENCE: Duration = Duration::from_millis(500);
const SIZE_LIMIT_MIB: u64 = 8;

#[cfg_attr(not(feature = "view"), allow(dead_code))]
pub enum Request {
    Set(Number),
    /// Back to what the file has.
    Revert(String),
    Save,
}

/// What the panel shows of the running vehicle.
#[derive(Default)]
#[cfg_attr(not(feature = "view"), allow(dead_code))]
pub struct Sheet {
    pub name: String,
    /// Each with whether it is unsaved.
    pub numbers: Vec<(Number, bool)>,
    pub torque: Curve,
    pub limit_rpm: f64,
}

/// The panel's ends of the tuner's channels. The tuner ends when they are dropped.
#[cfg_attr(not(feature = "view"), allow(dead_code))]
pub struct Workbench {
    pub requests: Sender<Request>,
    pub sheets: triple_buffer::Output<std::sync::Arc<Sheet>>,
}

type Contents = Vec<Option<std::sync::Arc<Vec<u8>>>>;

struct Tuner {
    scenario: Scenario,
    file: Location,
    rate_hz: f64,
    /// A telemetry file cannot change its columns.
    fixed_channels: Option<Vec<String>>,
    changes: BTreeMap<String, Number>,
    /// Where the changes to a built-in have been saved.
    setup: Option<PathBuf>,
    watched: Vec<PathBuf>,
    /// Of those files, when they were last tried.
    tried: Contents,
    edits: Sender<Edit>,
    sheets: triple_buffer::Input<std::sync::Arc<Sheet>>,
    tell: Notifier,
}

/// Nothing, if the scenario has no vehicle.
pub fn start(
    scenario: &Scenario,
    rate_hz: f64,
    fixed_channels: Option<Vec<String>>,
    tell: Notifier,
) -> Option<(Receiver<Edit>, Workbench)> {
    let ((edits, for_physics), (requests, inbox)) =
        (crossbeam_channel::bounded(1), crossbeam_channel::unbounded());
    let ((sheets, for_panel), file) =
        (triple_buffer::triple_buffer(&Default::default()), scenario.vehicle_file.clone()?);
    let (changes, setup, watched, tried) = Default::default();
    let mut tuner = Tuner {
        scenario: scenario.clone(),
        file,
        rate_hz,
        fixed_channels,
        changes,
        setup,
        watched,
        tried,
        edits,
        sheets,
        tell,
    };
    std::thread::spawn(move || {
        // The baseline is what the run has loaded, whatever has been saved since.
        let (loaded, files) = (tuner.scenario.selection.files.clone(), Bundle::default());
        tuner.sheet(&loaded).into_iter().for_each(|sheet| tuner.sheets.write(sheet.into()));
        tuner.sheet(&files).ok();
        tuner.watch(&files, &loaded);
        tuner.run(&inbox);
    });
    Some((for_physics, Workbench { requests, sheets: for_panel }))
}

impl Tuner {
    fn run(&mut self, inbox: &Receiver<Request>) {
        let (mut seen, mut since) = (self.tried.clone(), Instant::now());
        loop {
            match inbox.recv_timeout(POLL_INTERVAL) {
                Ok(request) => self.obey(std::iter::once(request).chain(inbox.try_iter())),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            let now = self.contents(&Bundle::default());
            let is_whole = now.iter().all(|bytes| bytes.as_ref().is_some_and(|bytes| !bytes.is_empty()));
            if now != seen {
                (seen, since) = (now, Instant::now());
            } else if now != self.tried && (is_whole || since.elapsed() > PATIENCE) {
                let outcome = self.reload();
                self.report(outcome.map(|()| format!("reloaded {}", self.file)));
            }
        }
    }

    fn obey(&mut self, requests: impl Iterator<Item = Request>) {
        let (before, mut is_to_be_saved) = (self.changes.clone(), false);
        for request in requests {
            match request {
                Request::Set(number) => _ = self.changes.insert(number.key.clone(), number),
                Request::Revert(key) => _ = self.changes.remove(&key),
                Request::Save => is_to_be_saved = true,
            }
        }
        let outcome = self.reload().inspect_err(|_| self.changes = before);
        let outcome =
            outcome.and_then(|()| if is_to_be_saved { Ok(self.save()?) } else { Ok(String::new()) });
        self.report(outcome);
    }

    fn report(&self, outcome: Result<String, Error>) {
        match outcome {
            Ok(news) => (self.tell)(news, false),
            Err(error) => (self.tell)(format!("the vehicle stays as it was: {error}"), true),
        }
    }

    fn contents(&self, bundle: &Bundle) -> Contents {
        self.watched
            .iter()
            .map(|path| Location::disk(path).through(bundle).read_bytes(SIZE_LIMIT_MIB).ok())
            .collect()
    }

    /// Adds the files that `read` has, and notes their contents as `tried` has them.
    fn watch(&mut self, read: &Bundle, tried: &Bundle) {
        self.watched.extend(read.disk_paths().into_iter().chain(self.file.disk_path().map(PathBuf::from)));
        self.watched.sort();
        self.watched.dedup();
        self.tried = self.contents(tried);
    }

    fn overrides(&self) -> Vec<Override> {
        self.changes
            .values()
            .map(|number| {
                format!("vehicle.{}={:?}", number.key, number.value).parse().expect("a key and a number")
            })
            .collect()
    }

    /// Reads the vehicle through `files`.
    fn sheet(&self, files: &Bundle) -> Result<Sheet, InputError> {
        let own = self.overrides().into_iter().filter_map(|edit| edit.within("vehicle"));
        let document = VehicleSpec::open(
            &self.file.through(files),
            self.scenario.selection.overrides_of("vehicle").into_iter().chain(own).collect(),
        )?;
        let spec = VehicleSpec::read(&document)?;
        let is_bodywork = |key: &str| {
            key.split('.')
                .any(|part| ["shape", "colour", "color", "model", "eye", "cylinders"].contains(&part))
        };
        let numbers = document.numbers()?.into_iter().filter(|number| !is_bodywork(&number.key));
        let numbers = numbers
            .map(|number| (self.changes.contains_key(&number.key), number))
            .map(|(is_unsaved, number)| (number, is_unsaved))
            .collect();
        Ok(Sheet {
            numbers,
            torque: spec.torque_curve(),
            limit_rpm: spec.limit_rpm(),
            name: spec.name.unwrap_or_default(),
        })
    }

    fn reload(&mut self) -> Result<(), Error> {
        let files = Bundle::default();
        let sheet = self.sheet(&files);
        self.watch(&files, &files);
        let (sheet, edit) =
            (sheet?, Edit::new(&self.scenario.reloaded(&files, &self.overrides())?, self.rate_hz)?);
        if self.fixed_channels.as_ref().is_some_and(|fixed| fixed != edit.channels()) {
            return Err(InputError::at(
                "this edit would change the columns of the --telemetry file",
                self.file.to_string(),
            )
            .into());
        }
        self.edits.send(edit).ok();
        self.sheets.write(sheet.into());
        Ok(())
    }

    /// A built-in gets a setup file in the working folder.
    fn save(&mut self) -> Result<String, InputError> {
        if self.changes.is_empty() {
            return Ok("there is no change to save".into());
        }
        let numbers: Vec<Number> = self.changes.values().cloned().collect();
        if let Some(path) = self.file.disk_path() {
            files::write_numbers(path, &numbers)?;
            // A change to what a flag has set stays, since the flag would win again.
            let is_flagged = |key: &str| {
                self.scenario.selection.overrides_of("vehicle").iter().any(|edit| edit.covers(key))
            };
            self.changes =
                std::mem::take(&mut self.changes).into_iter().filter(|(key, _)| is_flagged(key)).collect();
            return Ok(format!("saved {}", self.file));
        }
        let mut output = match &self.setup {
            Some(path) => Output::to_update(path),
            None => Output::numbered(|number| format!("{}-setup-{number}.toml", self.file.stem()).into()),
        }?;
        let overrides = self.scenario.selection.overrides_of("vehicle");
        output.write(files::setup_text(output.path(), &self.file, "", &overrides, &numbers)?)?;
        Ok(format!("saved {}", self.setup.insert(output.path().into()).display()))
    }
}
