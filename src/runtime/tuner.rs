//! Live tuning: a background thread rebuilds the running vehicle when its files are saved, or when the tuning
//! panel changes a value.
//!
//! It polls the files' contents, which detects every way in which an editor saves, on any file system.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::VehicleEdit;
use crate::console::Notifier;
use crate::files::{self, Bundle, Document, InputError, Location, Number, Outputs, Override, Replaces};
use crate::math::Curve;
use crate::sim::{Error, Scenario, Selection};
use crate::vehicle::{Figures, VehicleSpec};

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
    /// Writes the changes into the vehicle's file, which must be on disk.
    Save,
    /// Writes the changes to a new setup file, which is the vehicle's file from then on.
    SaveAs(PathBuf),
}

/// A number that the tuning panel can change.
#[cfg_attr(not(feature = "view"), allow(dead_code))]
pub struct Parameter {
    pub number: Number,
    /// Its value in the stock vehicle, if that has the key.
    pub stock: Option<f64>,
    pub description: &'static str,
}

/// What the tuning panel shows of the running vehicle.
#[derive(Default)]
#[cfg_attr(not(feature = "view"), allow(dead_code))]
pub struct PanelData {
    /// The vehicle's file.
    pub file: Option<Location>,
    pub parameters: Vec<Parameter>,
    /// The panel's changes that are in effect on top of the file and the `--set` overrides.
    pub changes: Vec<Number>,
    /// Whether the file lacks any of them.
    pub has_unsaved_changes: bool,
    pub figures: Option<Figures>,
    pub stock_figures: Option<Figures>,
    /// The engine's torque curve: N·m against rpm.
    pub torque: Curve,
    pub limit_rpm: f64,
}

/// The tuner's answer to the panel.
#[derive(Clone, Default)]
#[cfg_attr(not(feature = "view"), allow(dead_code))]
pub struct TunerState {
    pub data: Arc<PanelData>,
    /// The number of requests that have been carried out or refused.
    pub requests_handled: u64,
}

/// The vehicle that changes are measured from: the file at the end of the chain of `extends`, as the drive began.
#[derive(Default)]
struct Stock {
    values: BTreeMap<String, f64>,
    figures: Option<Figures>,
}

impl Stock {
    fn load(file: &Location) -> Result<Self, InputError> {
        let document = VehicleSpec::open(VehicleSpec::open(file, Vec::new())?.base_location(), Vec::new())?;
        let figures = VehicleSpec::read(&document).ok().map(|spec| spec.figures());
        Ok(Self { values: values_of(&document)?, figures })
    }
}

fn values_of(document: &Document) -> Result<BTreeMap<String, f64>, InputError> {
    Ok(document.numbers()?.into_iter().map(|number| (number.key, number.value)).collect())
}

/// The panel's ends of the tuner's channels. The tuner thread ends when they are dropped.
#[cfg_attr(not(feature = "view"), allow(dead_code))]
pub struct TunerHandle {
    pub requests: Sender<Request>,
    pub state: triple_buffer::Output<TunerState>,
}

/// The bytes of each watched file, or `None` for one that cannot be read.
type Contents = Vec<Option<Arc<Vec<u8>>>>;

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
    stock: Stock,
    watched: Vec<PathBuf>,
    /// The contents of the `watched` files at the last attempt to load them.
    last_attempt: Contents,
    edits: Sender<VehicleEdit>,
    state: TunerState,
    to_panel: triple_buffer::Input<TunerState>,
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
    let ((to_panel, for_panel), file) =
        (triple_buffer::triple_buffer(&Default::default()), scenario.vehicle_file.clone()?);
    let (changes, stock, watched, last_attempt, state) = Default::default();
    let mut tuner = Tuner {
        scenario: scenario.clone(),
        file,
        rate_hz,
        fixed_channels,
        changes,
        stock,
        watched,
        last_attempt,
        edits,
        state,
        to_panel,
        notify,
    };
    std::thread::spawn(move || {
        // The baseline is what the run has loaded, whatever has been saved since.
        let (loaded, files) = (tuner.scenario.selection.files.clone(), Bundle::default());
        tuner.stock = Stock::load(&tuner.file.with_bundle(&loaded)).unwrap_or_default();
        tuner.state.data = tuner.load_panel_data(&loaded).unwrap_or_default().into();
        tuner.to_panel.write(tuner.state.clone());
        tuner.load_panel_data(&files).ok();
        tuner.watch(&files, &loaded);
        tuner.run(&inbox);
    });
    Some((for_physics, TunerHandle { requests, state: for_panel }))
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
                let keys: Vec<&str> = self.changes.keys().map(String::as_str).collect();
                let kept = if keys.is_empty() {
                    String::new()
                } else {
                    format!(", but the panel still sets {}", keys.join(", "))
                };
                self.report(outcome.map(|()| format!("reloaded {}{kept}", self.file)));
            }
        }
    }

    /// Applies a batch of requests with one reload. If the reload fails, the whole batch is undone.
    fn handle_requests(&mut self, requests: impl Iterator<Item = Request>) {
        let (before, mut save) = (self.changes.clone(), None);
        for request in requests {
            self.state.requests_handled += 1;
            match request {
                Request::Set(number) => _ = self.changes.insert(number.key.clone(), number),
                Request::Save => save = Some(None),
                Request::SaveAs(path) => save = Some(Some(path)),
            }
        }
        let outcome = self.reload().inspect_err(|_| self.changes = before);
        let saved = match (save, outcome) {
            (None, outcome) => return self.report(outcome.map(|()| String::new())),
            (Some(None), Ok(())) => self.save(),
            (Some(Some(path)), Ok(())) => self.save_as(&path),
            (Some(None), Err(error)) => Err(InputError::new(error.to_string())),
            // The vehicle's file is broken or gone, which must not keep the changes from being written somewhere.
            (Some(Some(path)), Err(error)) => self.write_setup(&path, false).and_then(|()| {
                Err(InputError::new(format!("{} holds them, but cannot be driven: {error}", path.display())))
            }),
        };
        match saved {
            Ok(message) => {
                let outcome = self.reload();
                self.report(outcome.map(|()| message));
            }
            Err(error) => {
                (self.notify)(format!("the changes are in effect, but not saved: {error}"), true);
                self.to_panel.write(self.state.clone());
            }
        }
    }

    /// Tells the panel and the user how a reload went.
    fn report(&mut self, outcome: Result<String, Error>) {
        match outcome {
            Ok(message) => (self.notify)(message, false),
            // The panel's changes are overrides, but the user has not typed the flag that the error would name.
            Err(Error::Input(error)) if error.place().is_some_and(|place| place.starts_with("--set")) => {
                (self.notify)(format!("the vehicle stays as it was: {}", error.message()), true)
            }
            Err(error) => (self.notify)(format!("the vehicle stays as it was: {error}"), true),
        }
        self.to_panel.write(self.state.clone());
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
        let (file, flags) = (self.file.with_bundle(files), self.scenario.selection.overrides_of("vehicle"));
        let (saved, loaded) = (
            values_of(&VehicleSpec::open(&file, Vec::new())?)?,
            values_of(&VehicleSpec::open(&file, flags.clone())?)?,
        );
        let changes: Vec<Number> = self
            .changes
            .values()
            .filter(|number| loaded.get(&number.key) != Some(&number.value))
            .cloned()
            .collect();
        let own = self.overrides().into_iter().filter_map(|setting| setting.for_section("vehicle"));
        let document = VehicleSpec::open(&file, flags.into_iter().chain(own).collect())?;
        let spec = VehicleSpec::read(&document)?;
        let has_no_effect = |key: &str| {
            key.split('.').any(|part| {
                ["shape", "colour", "color", "model", "eye", "cylinders", "logger"].contains(&part)
            })
        };
        let numbers = document.numbers()?.into_iter().filter(|number| !has_no_effect(&number.key));
        let parameter = |number: Number| Parameter {
            stock: self.stock.values.get(&number.key).copied(),
            description: VehicleSpec::schema().root.at(&number.key).map_or("", |key| &key.description),
            number,
        };
        Ok(PanelData {
            file: Some(self.file.clone()),
            parameters: numbers.map(parameter).collect(),
            // A value that is saved with a unit is rounded to six digits.
            has_unsaved_changes: changes.iter().any(|number| {
                !saved
                    .get(&number.key)
                    .is_some_and(|saved| (saved - number.value).abs() <= 1e-5 * saved.abs())
            }),
            changes,
            figures: Some(spec.figures()),
            stock_figures: self.stock.figures.clone(),
            torque: spec.torque_curve(),
            limit_rpm: spec.limit_rpm(),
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
        // A change back to the saved value no longer overrides the file.
        self.changes.retain(|key, _| data.changes.iter().any(|number| number.key == *key));
        self.state.data = data.into();
        Ok(())
    }

    /// Writes the changes into the vehicle's file. Returns the message for the user.
    fn save(&mut self) -> Result<String, InputError> {
        let Some(path) = self.file.disk_path().filter(|_| !self.changes.is_empty()) else {
            return Ok("there is no change to save".into());
        };
        files::write_numbers(path, &self.state.data.changes)?;
        // Keep a change to a key that `--set` also sets, since that flag would override the saved value.
        let flags = self.scenario.selection.overrides_of("vehicle");
        self.changes.retain(|key, _| flags.iter().any(|setting| setting.covers(key)));
        Ok(format!("saved {}", self.file))
    }

    /// Writes the changes and the `--set` overrides to a new file, which extends the vehicle's or is a copy of it.
    fn write_setup(&self, path: &Path, is_copy: bool) -> Result<(), InputError> {
        let (flags, numbers) = (self.scenario.selection.overrides_of("vehicle"), &self.state.data.changes);
        let mut outputs = Outputs::new(false);
        outputs.create_folders_for(path)?;
        outputs.claim(path, Replaces::Nothing)?.write(if is_copy && flags.is_empty() {
            files::text_with_numbers(&self.file.with_bundle(&Bundle::default()), numbers)?
        } else {
            files::setup_text(path, &self.file, "", &flags, numbers)?
        })
    }

    /// Writes a setup at `path`, and makes it the vehicle's file.
    fn save_as(&mut self, path: &Path) -> Result<String, InputError> {
        // A setup in the same folder is copied and not extended, so that the two can be changed apart.
        self.write_setup(path, self.file.disk_path().is_some_and(|own| own.parent() == path.parent()))?;
        let vehicle = Some(path.to_string_lossy().into_owned());
        self.scenario.selection =
            self.scenario.selection.with_changes(&Selection { vehicle, ..Selection::default() });
        (self.file, self.changes) = (Location::disk(path), BTreeMap::new());
        Ok(format!("saved {}", path.display()))
    }
}
