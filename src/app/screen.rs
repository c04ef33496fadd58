//! Connects the window to drive sessions, and starts a new session whenever the user chooses one in the menu.

use super::drive_session::{DriveSession, WindowContext};
use super::launch::{DEFAULT_VIEW_SCENARIO, Launch};
use super::recording::{finish_recording, finish_telemetry};
use super::{DriveArgs, Failure, RunArgs, SceneArgs, last_choice};
use crate::console::{Notifier, say};
use crate::input::{Action, Message};
use crate::replay::Replay;
use crate::runtime::{Devices, FrameWriter};
use crate::sim::Error;
use crate::view::{Canvas, DriveChoice, DriveFeed, Ghost, Viewer, ViewerSetup};

/// Capacity of the queue that carries device button presses to the window.
const BUTTON_QUEUE_CAPACITY: usize = 64;

/// An open window that is not yet showing a drive.
pub struct Screen(Canvas);

/// The menu choice that corresponds to `scene`.
fn choice_of(scene: &SceneArgs) -> DriveChoice {
    let SceneArgs { scenario, vehicle, terrain, .. } = scene.clone();
    DriveChoice { scenario: scenario.or(Some(DEFAULT_VIEW_SCENARIO.into())), vehicle, terrain }
}

/// Returns `scene` with the menu's `choice` applied. A `--set` is kept only while the scenario and the file
/// that it changes stay the same. `--inputs` and `--laps` apply only to the first drive.
fn apply_choice(scene: &SceneArgs, choice: DriveChoice) -> SceneArgs {
    let (old, mut overrides) = (choice_of(scene), scene.overrides.clone());
    let files = [("vehicle", old.vehicle == choice.vehicle), ("terrain", old.terrain == choice.terrain)];
    overrides.retain(|edit| {
        old.scenario == choice.scenario
            && files.iter().all(|&(file, is_same)| is_same || edit.for_section(file).is_none())
    });
    let DriveChoice { scenario, vehicle, terrain } = choice;
    SceneArgs { scenario, vehicle, terrain, overrides, inputs: None, laps: None, ..scene.clone() }
}

/// Loads the drive that the menu chose. The files of `--record` and `--telemetry` hold only the first drive,
/// so this one writes neither.
fn next_drive_session(
    previous: &RunArgs,
    choice: DriveChoice,
    notifier: &Notifier,
) -> Result<DriveSession, Failure> {
    let args = RunArgs {
        scene: apply_choice(&previous.scene, choice),
        record: None,
        telemetry: None,
        ..previous.clone()
    };
    let mut launch = Launch::load(&args.scene, DEFAULT_VIEW_SCENARIO)?;
    let mut session = launch.seekable_session(0.0, args.duration)?;
    session.stays_open_after_replay = true;
    Ok(DriveSession::new(args, launch, session, true, notifier))
}

/// Opens a new frame channel from the physics thread, and returns the window's end of it, with the ghost and
/// the tuner link. The default ghost is the original of a modified replay.
fn connect_feed(
    drive_session: &mut DriveSession,
    devices: &mut Devices,
    ghost: Option<Replay>,
) -> Result<DriveFeed, Error> {
    let (writer, frames) = FrameWriter::new(&drive_session.session.simulation);
    devices.frames = Some(writer);
    let ghost = ghost.or(drive_session.launch.original.clone()).map(Ghost::new).transpose()?;
    Ok(DriveFeed {
        frames,
        choice: choice_of(&drive_session.args.scene),
        ghost,
        tuner: drive_session.tuner.take(),
    })
}

impl Screen {
    pub fn open() -> Result<Self, String> {
        Canvas::window().map(Self)
    }

    /// Shows a loading screen while another thread runs `work`.
    pub fn while_loading<T: Send>(&mut self, work: impl FnOnce() -> T + Send) -> T {
        std::thread::scope(|scope| {
            let loading = scope.spawn(work);
            // A renderer that fails here fails again on the drive's first frame, and is reported there.
            self.0.show_loading().ok();
            loading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Loads the menu's last choice. Returns `None` if `scene` selects anything itself, if no choice was
    /// saved, or, with a warning, if the choice cannot be loaded.
    pub fn load_last_choice(&self, scene: &SceneArgs) -> Option<(SceneArgs, Launch)> {
        if scene.scenario.is_some()
            || scene.inputs.is_some()
            || scene.laps.is_some()
            || scene.selection().has_changes()
        {
            return None;
        }
        let load = |choice| {
            let scene = apply_choice(scene, choice?);
            let launch = Launch::load(&scene, DEFAULT_VIEW_SCENARIO)?;
            launch.check_rate().map(|()| (scene, launch)).map_err(Failure::from)
        };
        load(last_choice::read().transpose()?)
            .inspect_err(|cause| say!("warning: the last choice cannot be driven: {cause}"))
            .ok()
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
        extras: WindowContext,
    ) -> Result<Result<(), Error>, Failure> {
        let (WindowContext { keys, messages, notices, notifier, ghost }, (to_window, buttons)) =
            (extras, crossbeam_channel::bounded(BUTTON_QUEUE_CAPACITY));
        devices.to_window = Some(to_window);
        let failed = |cause| Failure::Run(format!("the window has failed: {cause}"));
        let setup =
            ViewerSetup { messages, buttons, notices, keys, camera: args.camera, volume: args.volume };
        let mut viewer =
            Viewer::new(self.0, setup, connect_feed(drive_session, devices, ghost)?).map_err(failed)?;
        loop {
            let run_args = drive_session.args.clone();
            let (next, outcome) = std::thread::scope(|scope| {
                let physics = scope.spawn(|| drive_session.simulate(devices, args));
                let next = loop {
                    let chosen = viewer
                        .run(|| !physics.is_finished())
                        .inspect_err(|cause| say!("warning: {}", failed(cause.clone())));
                    // If the choice cannot be loaded, the current drive continues.
                    match chosen
                        .ok()
                        .flatten()
                        .map(|choice| next_drive_session(&run_args, choice, &notifier))
                        .transpose()
                    {
                        Ok(next) => break next,
                        Err(cause) => notifier(cause.to_string(), true),
                    }
                };
                viewer.send(Message::Pressed(Action::Quit));
                (next, physics.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            });
            let Some(next) = next.filter(|_| outcome.is_ok()) else { return Ok(outcome) };
            let mut ended = std::mem::replace(drive_session, next).session;
            finish_telemetry(&mut ended, &run_args).and(finish_recording(&mut ended, &run_args))?;
            viewer.switch_drive(connect_feed(drive_session, devices, None)?).map_err(failed)?;
            for path in run_args.record.iter().chain(&run_args.telemetry) {
                notifier(format!("{} holds the drive up to this change", path.display()), false);
            }
            if let Err(cause) = last_choice::write(choice_of(&drive_session.args.scene)) {
                notifier(cause.to_string(), true);
            }
        }
    }
}
