//! Live tuning: a background thread rebuilds the running vehicle when its files are saved, or when the tuning
//! panel changes a value.
//!
//! It polls the files' contents, which detects every way in which an editor saves, on any file system.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::VehicleEdit;
use crate::console::Notifier;
use crate::files::{self, Bundle, InputError, Location, Number, Output, Override};
use crate::math::Curve;
use crate::sim::{Error, Scenario};
use crate::vehicle::VehicleSpec;

/// A change takes effect only once two successive polls agree, since an editor may write a file in parts.
const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// How long a file may be missing or empty, as it can be while an editor saves, before that is an error.
const SAVE_GRACE_PERIOD: Duration = Duration::from_millis(500);
const SIZE_LIMIT_MIB: u64 = 8;

/// A command from the tuning panel.
#[cfg_attr(not(feature = "view"), allow(dead_code))]
pub enum Request {
    /// Overrides one number of the vehicle.
    Set(Number),
    /// Discards the change to this dotted key, which restores the file's value.
    Revert(String),
    /// Writes the changes to disk.
    Save,
}

/// What the tuning panel shows of the running vehicle.
#[derive(Default)]
#[cfg_attr(not(feature = "view"), allow(dead_code))]
pub struct PanelData {
    pub name: String,
    /// Each tunable number, and whether it has an unsaved change.
    pub numbers: Vec<(Number, bool)>,
    /// The engine's torque curve: N·m against rpm.
    pub torque: Curve,
    pub limit_rpm: f64,
}

/// The panel's ends of the tuner's channels. The tuner thread ends when they are dropped.
#[cfg_attr(not(feature = "view"), allow(dead_code))]
pub struct TunerHandle {
    pub requests: Sender<Request>,
    pub panel_data: triple_buffer::Output<std::sync::Arc<PanelData>>,
}

/// The bytes of each watched file, or `None` for one that cannot be read.
type Contents = Vec<Option<std::sync::Arc<Vec<u8>>>>;

/// The state of the tuner thread.
struct Tuner {
    scenario: Scenario,
    /// The vehicle's file.
    file: Location,
    rate_hz: f64,
    /// The columns of the telemetry file, if one is being written. An edit must not change them.
    fixed_channels: Option<Vec<String>>,
    /// The panel's changes that are applied as overrides, by dotted key.
    changes: BTreeMap<String, Number>,
    /// The setup file to which changes to a built-in vehicle have been saved, if any.
    setup: Option<PathBuf>,
    watched: Vec<PathBuf>,
    /// The contents of the `watched` files at the last attempt to load them.
    last_attempt: Contents,
    edits: Sender<VehicleEdit>,
    panel_data: triple_buffer::Input<std::sync::Arc<PanelData>>,
    notify: Notifier,
}

/// Starts the tuner thread. Returns the channel of edits for the physics thread and the handle for the panel,
/// or `None` if the scenario has no vehicle.
pub fn start(
    scenario: &Scenario,
    rate_hz: f64,
    fixed_channels: Option<Vec<String>>,
    notify: Notifier,
) -> Option<(Receiver<VehicleEdit>, TunerHandle)> {
    let ((edits, for_physics), (requests, inbox)) =
        (crossbeam_channel::bounded(1), crossbeam_channel::unbounded());
    let ((panel_data, for_panel), file) =
        (triple_buffer::triple_buffer(&Default::default()), scenario.vehicle_file.clone()?);
    let (changes, setup, watched, last_attempt) = Default::default();
    let mut tuner = Tuner {
        scenario: scenario.clone(),
        file,
        rate_hz,
        fixed_channels,
        changes,
        setup,
        watched,
        last_attempt,
        edits,
        panel_data,
        notify,
    };
    std::thread::spawn(move || {
        // The baseline is what the run has loaded, whatever has been saved since.
        let (loaded, files) = (tuner.scenario.selection.files.clone(), Bundle::default());
        tuner.load_panel_data(&loaded).into_iter().for_each(|data| tuner.panel_data.write(data.into()));
        tuner.load_panel_data(&files).ok();
        tuner.watch(&files, &loaded);
        tuner.run(&inbox);
    });
    Some((for_physics, TunerHandle { requests, panel_data: for_panel }))
}

impl Tuner {
    fn run(&mut self, inbox: &Receiver<Request>) {
        let (mut seen, mut since) = (self.last_attempt.clone(), Instant::now());
        loop {
            match inbox.recv_timeout(POLL_INTERVAL) {
                Ok(request) => self.handle_requests(std::iter::once(request).chain(inbox.try_iter())),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            let now = self.contents(&Bundle::default());
            let is_complete = now.iter().all(|bytes| bytes.as_ref().is_some_and(|bytes| !bytes.is_empty()));
            if now != seen {
                (seen, since) = (now, Instant::now());
            } else if now != self.last_attempt && (is_complete || since.elapsed() > SAVE_GRACE_PERIOD) {
                let outcome = self.reload();
                self.report(outcome.map(|()| format!("reloaded {}", self.file)));
            }
        }
    }

    /// Applies a batch of requests with one reload. If the reload fails, the whole batch is undone.
    fn handle_requests(&mut self, requests: impl Iterator<Item = Request>) {
        let (before, mut should_save) = (self.changes.clone(), false);
        for request in requests {
            match request {
                Request::Set(number) => _ = self.changes.insert(number.key.clone(), number),
                Request::Revert(key) => _ = self.changes.remove(&key),
                Request::Save => should_save = true,
            }
        }
        let outcome = self.reload().inspect_err(|_| self.changes = before);
        if outcome.is_err() || !should_save {
            return self.report(outcome.map(|()| String::new()));
        }
        match self.save() {
            Ok(message) => (self.notify)(message, false),
            Err(error) => (self.notify)(format!("the changes are in effect, but not saved: {error}"), true),
        }
    }

    fn report(&self, outcome: Result<String, Error>) {
        match outcome {
            Ok(message) => (self.notify)(message, false),
            Err(error) => (self.notify)(format!("the vehicle stays as it was: {error}"), true),
        }
    }

    /// Reads the watched files through `bundle`. With an empty bundle, that reads them from disk.
    fn contents(&self, bundle: &Bundle) -> Contents {
        self.watched
            .iter()
            .map(|path| Location::disk(path).with_bundle(bundle).read_bytes(SIZE_LIMIT_MIB).ok())
            .collect()
    }

    /// Adds the disk files of `read` to the watch list, and takes the baseline contents from `baseline`.
    fn watch(&mut self, read: &Bundle, baseline: &Bundle) {
        self.watched.extend(read.disk_paths().into_iter().chain(self.file.disk_path().map(PathBuf::from)));
        self.watched.sort();
        self.watched.dedup();
        self.last_attempt = self.contents(baseline);
    }

    /// The panel's changes as `--set` overrides.
    fn overrides(&self) -> Vec<Override> {
        self.changes
            .values()
            .map(|number| {
                format!("vehicle.{}={:?}", number.key, number.value).parse().expect("a key and a number")
            })
            .collect()
    }

    /// Loads the vehicle through `files`, with all overrides, and collects the data for the panel.
    fn load_panel_data(&self, files: &Bundle) -> Result<PanelData, InputError> {
        let own = self.overrides().into_iter().filter_map(|setting| setting.for_section("vehicle"));
        let document = VehicleSpec::open(
            &self.file.with_bundle(files),
            self.scenario.selection.overrides_of("vehicle").into_iter().chain(own).collect(),
        )?;
        let spec = VehicleSpec::read(&document)?;
        let has_no_effect = |key: &str| {
            key.split('.').any(|part| {
                ["shape", "colour", "color", "model", "eye", "cylinders", "logger"].contains(&part)
            })
        };
        let numbers = document.numbers()?.into_iter().filter(|number| !has_no_effect(&number.key));
        let numbers = numbers
            .map(|number| (self.changes.contains_key(&number.key), number))
            .map(|(is_unsaved, number)| (number, is_unsaved))
            .collect();
        Ok(PanelData {
            numbers,
            torque: spec.torque_curve(),
            limit_rpm: spec.limit_rpm(),
            name: spec.name.unwrap_or_default(),
        })
    }

    /// Rebuilds the simulation from the files on disk and the panel's changes, and sends it to the physics
    /// thread.
    fn reload(&mut self) -> Result<(), Error> {
        let files = Bundle::default();
        let data = self.load_panel_data(&files);
        self.watch(&files, &files);
        let (data, edit) =
            (data?, VehicleEdit::new(&self.scenario.reloaded(&files, &self.overrides())?, self.rate_hz)?);
        if self.fixed_channels.as_ref().is_some_and(|fixed| fixed != edit.channels()) {
            return Err(InputError::at(
                "this edit would change the columns of the --telemetry file",
                self.file.to_string(),
            )
            .into());
        }
        self.edits.send(edit).ok();
        self.panel_data.write(data.into());
        Ok(())
    }

    /// Writes the changes into the vehicle's file, or for a built-in vehicle into a setup file in the working
    /// folder. Returns the message for the user.
    fn save(&mut self) -> Result<String, InputError> {
        if self.changes.is_empty() {
            return Ok("there is no change to save".into());
        }
        let numbers: Vec<Number> = self.changes.values().cloned().collect();
        if let Some(path) = self.file.disk_path() {
            files::write_numbers(path, &numbers)?;
            // Keep a change to a key that `--set` also sets, since that flag would override the saved value.
            let is_set_by_flag = |key: &str| {
                self.scenario.selection.overrides_of("vehicle").iter().any(|setting| setting.covers(key))
            };
            self.changes = std::mem::take(&mut self.changes)
                .into_iter()
                .filter(|(key, _)| is_set_by_flag(key))
                .collect();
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
