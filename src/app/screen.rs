//! Connects the window to drive sessions, and starts a new session whenever the user chooses one in the menu.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::drive_session::{DriveSession, WindowContext};
use super::host::{Host, window_failure};
use super::launch::{DEFAULT_VIEW_SCENARIO, Launch};
use super::loader::{Loaded, Loader, apply_choice, choice_of};
use super::recording::{finish_recording, finish_telemetry};
use super::{DriveArgs, Failure, RunArgs, SceneArgs};
use crate::console::{Notifier, say};
use crate::files::{InputError, Location};
use crate::input::Profile;
use crate::replay::{Recorder, Replay};
use crate::runtime::{Devices, FrameWriter, Session, WindowLink};
use crate::sim::Error;
use crate::user::{self, DriveChoice, SavedDrive, Settings, last_choice};
use crate::view::{Canvas, Controls, DriveFeed, Ghost, Viewer, ViewerSetup};

/// Capacity of the queue that carries device button presses to the window.
const BUTTON_QUEUE_CAPACITY: usize = 256;

/// An open window that is not yet showing a drive.
pub struct Screen {
    canvas: Canvas,
    settings: Settings,
    /// Messages about the user's files, to show once the drive has begun.
    warnings: Vec<String>,
    saved_drive: Option<SavedDrive>,
}

impl Screen {
    pub fn open() -> Result<Self, String> {
        let (mut canvas, mut warnings) = (Canvas::window()?, Vec::new());
        let settings = Settings::load(&mut |warning| warnings.push(warning));
        let settings = settings.inspect_err(|error| warnings.push(error.to_string())).unwrap_or_default();
        canvas.apply(&settings);
        Ok(Self { canvas, settings, warnings, saved_drive: None })
    }

    /// Adds the user's calibrated devices to `profile`. A calibration that cannot be read is set aside.
    pub fn add_saved_devices(&mut self, profile: Profile) -> Result<Profile, InputError> {
        profile.with_readable_devices(|path, cause| {
            user::set_aside(path, &cause).map(|message| self.warnings.push(message))
        })
    }

    /// Shows a loading screen while another thread runs `work`.
    pub fn while_loading<T: Send>(&mut self, work: impl FnOnce() -> T + Send) -> T {
        std::thread::scope(|scope| {
            let loading = scope.spawn(work);
            // A renderer that fails here fails again on the drive's first frame, and is reported there.
            crate::view::show_loading(&mut self.canvas, || loading.is_finished()).ok();
            loading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Loads the garage's last choice. Returns `None` if `args` select anything themselves, if no choice was
    /// saved, or, with a warning, if the choice cannot be driven.
    pub fn load_last_choice(&mut self, args: &RunArgs) -> Option<(SceneArgs, Launch, Session)> {
        let scene = &args.scene;
        if scene.scenario.is_some()
            || scene.inputs.is_some()
            || scene.laps.is_some()
            || scene.selection().has_changes()
        {
            return None;
        }
        let load = |choice: Result<DriveChoice, InputError>| {
            let scene = apply_choice(scene, choice?);
            let mut launch = Launch::load(&scene, DEFAULT_VIEW_SCENARIO)?;
            // Like any choice from the garage, this one ignores its scenario's duration.
            launch.seekable_session(0.0, args.duration).map(|session| (scene, launch, session))
        };
        let choice = last_choice::read(&mut |warning| self.warnings.push(warning)).transpose()?;
        let loaded = self.while_loading(|| load(choice));
        loaded
            .inspect_err(|cause| self.warnings.push(format!("the last choice cannot be driven: {cause}")))
            .ok()
    }

    /// Records the first drive in the user's data folder, unless `--record` names a file.
    pub fn record(&mut self, drive_session: &mut DriveSession, notifier: &Notifier) {
        self.saved_drive = record(drive_session, notifier);
    }

    /// Runs drives until the user quits. The window stays on the calling thread, as windowing systems
    /// require, and the physics runs on another.
    ///
    /// On return, `drive_session` is the last drive, and the inner result says how its simulation ended. The
    /// outer error is a failure of the window, or of an earlier drive's output files.
    pub fn drive(
        self,
        drive_session: &mut DriveSession,
        devices: &mut Devices,
        args: &DriveArgs,
        context: WindowContext,
    ) -> Result<Result<(), Error>, Failure> {
        let Self { canvas, settings, warnings, mut saved_drive } = self;
        let WindowContext { profile, rebind_gamepads, messages, notices, notifier, ghost } = context;
        warnings.into_iter().for_each(|warning| notifier(warning, true));
        let (buttons_sender, buttons) = crossbeam_channel::bounded(BUTTON_QUEUE_CAPACITY);
        let ((rig_changes, new_rigs), (old_rigs, retired_rigs)) =
            (crossbeam_channel::bounded(2), crossbeam_channel::bounded(2));
        let is_stopped = Arc::<AtomicBool>::default();
        devices.window = Some(WindowLink {
            buttons: buttons_sender,
            new_rigs,
            old_rigs,
            is_stopped: is_stopped.clone(),
            starts_paused: false,
        });
        devices.set_preferences(settings.brake_reverses, settings.force_strength);
        let profile_name = Path::new(&args.controls)
            .canonicalize()
            .map_or(args.controls.clone(), |path| path.to_string_lossy().into());
        let mut controls = Controls::new(
            profile_name,
            profile.clone(),
            &settings,
            rebind_gamepads,
            devices.wheels.manager.clone(),
        );
        let host = Host {
            profile,
            messages: messages.clone(),
            notifier: notifier.clone(),
            rig_changes,
            retired_rigs,
        };
        (controls.rig_port, controls.is_rig_fixed) = (args.rig.clone(), args.rig.is_some());
        if let (None, Some(port), Some(spec)) = (&args.rig, &settings.rig_port, &settings.rig) {
            devices.rig = host.open_rig(port, spec, &drive_session.session.simulation);
            controls.rig_port = devices.rig.as_ref().map(|_| port.clone());
        }
        let setup = ViewerSetup {
            messages,
            buttons,
            notices,
            notifier,
            controls,
            settings,
            camera: args.camera,
            volume: args.volume,
        };
        let feed = connect_feed(drive_session, devices, ghost, &saved_drive)?;
        let mut viewer = Viewer::new(canvas, setup, feed).map_err(window_failure)?;
        loop {
            let (run_args, scenario) = (drive_session.args.clone(), drive_session.launch.scenario().cloned());
            is_stopped.store(false, Relaxed);
            let (next, outcome) = std::thread::scope(|scope| {
                let physics = scope.spawn(|| drive_session.simulate(devices, args));
                let next = host.serve(&mut viewer, &run_args, scenario.as_ref(), || !physics.is_finished());
                is_stopped.store(true, Relaxed);
                (next, physics.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            });
            match saved_drive.take() {
                Some(saved) if drive_session.session.has_been_driven => {
                    say!("the drive is saved as {}", saved.path.display())
                }
                unwanted => unwanted.into_iter().for_each(SavedDrive::discard),
            }
            drive_session.refuse_edits();
            // A divergence ends an unattended drive, but someone who is driving or tuning starts again.
            let is_in_use = drive_session.session.has_been_driven || viewer.has_unsaved_tune();
            let may_restart =
                is_in_use && !viewer.has_quit() && args.rig.is_none() && args.run.duration.is_none();
            let restart = match &outcome {
                Err(error @ Error::Diverged(_)) if may_restart => {
                    Some(format!("{error}; the drive starts again"))
                }
                _ => None,
            };
            let next = match (next, &restart) {
                (None, Some(_)) => Loader::start(&run_args, viewer.choice())
                    .wait()
                    .map_err(|cause| say!("warning: {cause}"))
                    .ok(),
                (next, _) => next.filter(|_| outcome.is_ok() || restart.is_some()),
            };
            let Some(Loaded { args: next_args, launch, session }) = next else {
                viewer.rescue_tune();
                return Ok(outcome);
            };
            devices.window.iter_mut().for_each(|window| window.starts_paused = restart.is_some());
            let next = DriveSession::new(next_args, launch, session, &host.notifier);
            let mut ended = std::mem::replace(drive_session, next).session;
            finish_telemetry(&mut ended, &run_args).and(finish_recording(&mut ended, &run_args))?;
            saved_drive = record(drive_session, &host.notifier);
            let feed = connect_feed(drive_session, devices, None, &saved_drive)?;
            viewer.switch_drive(feed).map_err(window_failure)?;
            restart.into_iter().for_each(|message| (host.notifier)(message, true));
            for path in run_args.record.iter().chain(&run_args.telemetry) {
                (host.notifier)(format!("{} holds the drive up to this change", path.display()), false);
            }
        }
    }
}

/// Records a drive in the user's data folder, unless it is being recorded already.
fn record(drive_session: &mut DriveSession, notifier: &Notifier) -> Option<SavedDrive> {
    let DriveSession { args, launch, session, .. } = drive_session;
    if session.recorder.is_some() {
        return None;
    }
    let title = launch.scenario().map_or("taken-over".into(), |scenario| {
        let stems: Vec<String> =
            scenario.vehicle_file.iter().chain(&scenario.terrain_file).map(Location::stem).collect();
        stems.join("-")
    });
    let created = SavedDrive::create(&title)
        .inspect_err(|error| notifier(format!("the drive is not recorded: {error}"), true));
    let (saved, file) = created.ok()?;
    let name = saved.path.display().to_string();
    session.recorder =
        Some(Recorder::new(file, name, args.record_rate, &session.simulation, notifier.clone()));
    Some(saved)
}

/// Opens a new frame channel from the physics thread, and returns the window's end of it, with the ghost and
/// the tuner link. The default ghost is the original of a modified replay.
fn connect_feed(
    drive_session: &mut DriveSession,
    devices: &mut Devices,
    ghost: Option<Replay>,
    saved_drive: &Option<SavedDrive>,
) -> Result<DriveFeed, Error> {
    let (writer, frames) = FrameWriter::new(&drive_session.session.simulation);
    devices.frames = Some(writer);
    let ghost = ghost.or(drive_session.launch.original.clone()).map(Ghost::new).transpose()?;
    let scenario = drive_session.launch.scenario();
    Ok(DriveFeed {
        frames,
        choice: scenario.map(|_| choice_of(&drive_session.args.scene)),
        vehicle_file: scenario.and_then(|scenario| scenario.vehicle_file.clone()),
        terrain_file: scenario.and_then(|scenario| scenario.terrain_file.clone()),
        recording: saved_drive.as_ref().map(|saved| saved.path.clone()),
        ghost,
        tuner: drive_session.tuner.take(),
    })
}
