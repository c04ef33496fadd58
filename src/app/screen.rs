//! The window as `drive` sees it: it shows one drive after another, as its menu asks.

use super::drive_session::{DriveSession, Extras};
use super::launch::{DEFAULT_VIEW_SCENARIO, Launch};
use super::recording::{finish_recording, finish_telemetry};
use super::{DriveArgs, Failure, RunArgs, SceneArgs, last_choice};
use crate::console::{Notifier, say};
use crate::input::{Action, Message};
use crate::replay::Replay;
use crate::runtime::{Devices, FrameWriter};
use crate::sim::Error;
use crate::view::{Canvas, Choice, Cockpit, Feed, Ghost, Wiring};

/// How many button presses can wait for the window.
const BUTTON_QUEUE: usize = 64;

pub struct Screen(Canvas);

fn choice_of(scene: &SceneArgs) -> Choice {
    let SceneArgs { scenario, vehicle, terrain, .. } = scene.clone();
    Choice { scenario: scenario.or(Some(DEFAULT_VIEW_SCENARIO.into())), vehicle, terrain }
}

/// A `--set` lasts as long as the file that it changes. A script and laps belong to the first drive.
fn rechosen(scene: &SceneArgs, choice: Choice) -> SceneArgs {
    let (was, mut overrides) = (choice_of(scene), scene.overrides.clone());
    let files = [("vehicle", was.vehicle == choice.vehicle), ("terrain", was.terrain == choice.terrain)];
    overrides.retain(|edit| {
        was.scenario == choice.scenario
            && files.iter().all(|&(file, is_same)| is_same || edit.within(file).is_none())
    });
    let Choice { scenario, vehicle, terrain } = choice;
    SceneArgs { scenario, vehicle, terrain, overrides, inputs: None, laps: None, ..scene.clone() }
}

/// `--record` and `--telemetry` hold one drive, so this has neither.
fn next_outing(after: &RunArgs, choice: Choice, tell: &Notifier) -> Result<DriveSession, Failure> {
    let args =
        RunArgs { scene: rechosen(&after.scene, choice), record: None, telemetry: None, ..after.clone() };
    let mut launch = Launch::load(&args.scene, DEFAULT_VIEW_SCENARIO)?;
    let mut session = launch.seekable_session(0.0, args.duration)?;
    session.outlasts_replay = true;
    Ok(DriveSession::new(args, launch, session, true, tell))
}

fn feed(outing: &mut DriveSession, devices: &mut Devices, ghost: Option<Replay>) -> Result<Feed, Error> {
    let (writer, frames) = FrameWriter::new(&outing.session.simulation);
    devices.frames = Some(writer);
    let ghost = ghost.or(outing.launch.original.clone()).map(Ghost::new).transpose()?;
    Ok(Feed { frames, choice: choice_of(&outing.args.scene), ghost, workbench: outing.workbench.take() })
}

impl Screen {
    pub fn open() -> Result<Self, String> {
        Canvas::window().map(Self)
    }

    /// Shows a first picture while another thread does `work`.
    pub fn while_loading<T: Send>(&mut self, work: impl FnOnce() -> T + Send) -> T {
        std::thread::scope(|scope| {
            let loading = scope.spawn(work);
            // A renderer that fails here fails again at the drive's first picture, and is reported there.
            self.0.show_loading().ok();
            loading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// What the menu last chose, if `scene` asks for nothing.
    pub fn recall(&self, scene: &SceneArgs) -> Option<(SceneArgs, Launch)> {
        if scene.scenario.is_some()
            || scene.inputs.is_some()
            || scene.laps.is_some()
            || scene.selection().has_changes()
        {
            return None;
        }
        let load = |choice| {
            let scene = rechosen(scene, choice?);
            let launch = Launch::load(&scene, DEFAULT_VIEW_SCENARIO)?;
            launch.check_rate().map(|()| (scene, launch)).map_err(Failure::from)
        };
        load(last_choice::read().transpose()?)
            .inspect_err(|cause| say!("warning: the last choice cannot be driven: {cause}"))
            .ok()
    }

    /// The window has this thread, as windowing systems demand, and the physics has another.
    /// `outing` is left as the last one, and the inner result is how that ended.
    pub fn drive(
        self,
        outing: &mut DriveSession,
        devices: &mut Devices,
        args: &DriveArgs,
        extras: Extras,
    ) -> Result<Result<(), Error>, Failure> {
        let (Extras { keys, messages, notices, tell, ghost }, (to_window, buttons)) =
            (extras, crossbeam_channel::bounded(BUTTON_QUEUE));
        devices.to_window = Some(to_window);
        let failed = |cause| Failure::Run(format!("the window has failed: {cause}"));
        let wiring = Wiring { messages, buttons, notices, keys, camera: args.camera, volume: args.volume };
        let mut cockpit = Cockpit::new(self.0, wiring, feed(outing, devices, ghost)?).map_err(failed)?;
        loop {
            let asked = outing.args.clone();
            let (next, outcome) = std::thread::scope(|scope| {
                let physics = scope.spawn(|| outing.simulate(devices, args));
                let next = loop {
                    let chosen = cockpit
                        .run(|| !physics.is_finished())
                        .inspect_err(|cause| say!("warning: {}", failed(cause.clone())));
                    // One that cannot be loaded leaves this drive as it was.
                    match chosen.ok().flatten().map(|choice| next_outing(&asked, choice, &tell)).transpose() {
                        Ok(next) => break next,
                        Err(cause) => tell(cause.to_string(), true),
                    }
                };
                cockpit.send(Message::Pressed(Action::Quit));
                (next, physics.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            });
            let Some(next) = next.filter(|_| outcome.is_ok()) else { return Ok(outcome) };
            let mut ended = std::mem::replace(outing, next).session;
            finish_telemetry(&mut ended, &asked).and(finish_recording(&mut ended, &asked))?;
            cockpit.change(feed(outing, devices, None)?).map_err(failed)?;
            for path in asked.record.iter().chain(&asked.telemetry) {
                tell(format!("{} holds the drive up to this change", path.display()), false);
            }
            if let Err(cause) = last_choice::write(choice_of(&outing.args.scene)) {
                tell(cause.to_string(), true);
            }
        }
    }
}
