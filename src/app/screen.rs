//! Connects the window to drive sessions, and starts a new session whenever the user chooses one in the menu.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_channel::Sender;

use super::drive_session::{DriveSession, WindowContext};
use super::launch::{DEFAULT_VIEW_SCENARIO, Launch};
use super::loader::{Loaded, Loader, apply_choice, choice_of};
use super::recording::{finish_recording, finish_telemetry};
use super::{DriveArgs, Failure, RunArgs, SceneArgs};
use crate::console::{Notifier, say};
use crate::files::{InputError, Location};
use crate::input::rig::{Rig, RigSpec};
use crate::input::{Message, Profile};
use crate::replay::{Recorder, Replay};
use crate::runtime::{Devices, FrameWriter};
use crate::sim::{Error, Scenario, Simulation};
use crate::user::{self, DriveChoice, SavedDrive, Settings, last_choice};
use crate::view::{Canvas, Controls, DriveFeed, Ghost, Viewer, ViewerSetup, WindowRequest};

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

    /// Loads the garage's last choice. Returns `None` if `scene` selects anything itself, if no choice was
    /// saved, or, with a warning, if the choice cannot be loaded.
    pub fn load_last_choice(&mut self, scene: &SceneArgs) -> Option<(SceneArgs, Launch)> {
        if scene.scenario.is_some()
            || scene.inputs.is_some()
            || scene.laps.is_some()
            || scene.selection().has_changes()
        {
            return None;
        }
        let load = |choice: Result<DriveChoice, InputError>| {
            let scene = apply_choice(scene, choice?);
            let launch = Launch::load(&scene, DEFAULT_VIEW_SCENARIO)?;
            launch.check_rate().map(|()| (scene, launch)).map_err(Failure::from)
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
        let ((to_window, buttons), (rig_changes, new_rigs)) =
            (crossbeam_channel::bounded(BUTTON_QUEUE_CAPACITY), crossbeam_channel::bounded(2));
        (devices.to_window, devices.rig_changes) = (Some(to_window), new_rigs);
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
        let host = Host { profile, messages: messages.clone(), notifier: notifier.clone(), rig_changes };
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
            devices.is_stopped = Default::default();
            let is_stopped = devices.is_stopped.clone();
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
            // A divergence ends an unattended drive, but someone who is driving starts again, and keeps their tune.
            let is_attended =
                drive_session.session.has_been_driven && args.rig.is_none() && args.run.duration.is_none();
            let restart = match &outcome {
                Err(error @ Error::Diverged(_)) if is_attended && !viewer.has_quit() => {
                    Some(format!("{error}; the drive starts again"))
                }
                _ => None,
            };
            let next = match (next, &restart) {
                (None, Some(_)) => Loader::start(&run_args, viewer.choice()).wait().ok(),
                (next, _) => next.filter(|_| outcome.is_ok() || restart.is_some()),
            };
            let Some(Loaded { args: next_args, launch, session }) = next else { return Ok(outcome) };
            let next = DriveSession::new(next_args, launch, session, &host.notifier);
            let mut ended = std::mem::replace(drive_session, next).session;
            finish_telemetry(&mut ended, &run_args).and(finish_recording(&mut ended, &run_args))?;
            saved_drive = record(drive_session, &host.notifier);
            let feed = connect_feed(drive_session, devices, None, &saved_drive)?;
            viewer.switch_drive(feed, restart.is_some()).map_err(window_failure)?;
            restart.into_iter().for_each(|message| (host.notifier)(message, true));
            for path in run_args.record.iter().chain(&run_args.telemetry) {
                (host.notifier)(format!("{} holds the drive up to this change", path.display()), false);
            }
        }
    }
}

fn window_failure(cause: String) -> Failure {
    Failure::Run(format!("the window has failed: {cause}"))
}

/// What carries out the window's requests.
struct Host {
    profile: Profile,
    messages: Sender<Message>,
    notifier: Notifier,
    rig_changes: Sender<Option<Rig>>,
}

impl Host {
    /// Draws frames while `is_running`. Returns the next drive once one has been chosen and loaded, or `None` to quit.
    /// While a choice loads, and if it cannot be loaded, the present drive remains.
    fn serve(
        &self,
        viewer: &mut Viewer,
        args: &RunArgs,
        scenario: Option<&Scenario>,
        is_running: impl Fn() -> bool,
    ) -> Option<Loaded> {
        let mut loader = None;
        while is_running() && !viewer.has_quit() {
            for request in
                viewer.next_frame().map_err(|cause| say!("warning: {}", window_failure(cause))).ok()?
            {
                match request {
                    WindowRequest::Load(choice) => loader = Some(Loader::start(args, choice)),
                    WindowRequest::CancelLoad => loader = None,
                    WindowRequest::DisconnectRig => _ = self.rig_changes.try_send(None),
                    WindowRequest::ConnectRig(port, spec) => {
                        // The rig needs the names of the signals, and the running simulation is out of reach.
                        let scenario =
                            scenario.cloned().map_or_else(|| Scenario::open(DEFAULT_VIEW_SCENARIO), Ok);
                        let simulation = scenario.map_err(Error::from).and_then(|scenario| {
                            Simulation::unsettled(
                                &scenario,
                                args.scene.rate.unwrap_or(crate::sim::DEFAULT_RATE_HZ),
                            )
                        });
                        let simulation =
                            simulation.inspect_err(|error| (self.notifier)(error.to_string(), true));
                        let rig =
                            simulation.ok().and_then(|simulation| self.open_rig(&port, &spec, &simulation));
                        viewer.set_rig_port(rig.as_ref().map(|_| port));
                        self.rig_changes.try_send(rig).ok();
                    }
                }
            }
            match loader.as_mut().map(Loader::poll) {
                Some(Ok(Ok(loaded))) => return Some(loaded),
                Some(Ok(Err(cause))) => {
                    loader = None;
                    viewer.end_loading();
                    (self.notifier)(cause, true);
                }
                Some(Err(stage)) => viewer.set_progress(stage),
                None => {}
            }
        }
        None
    }

    /// Opens a rig that was set up in the window. A failure is only a warning.
    fn open_rig(&self, port: &str, spec: &RigSpec, simulation: &Simulation) -> Option<Rig> {
        let profile = Profile { rig: spec.clone(), ..self.profile.clone() };
        let rig = Rig::open(port, &profile, simulation, false, self.messages.clone(), self.notifier.clone());
        rig.inspect_err(|error| (self.notifier)(error.to_string(), true)).ok()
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
