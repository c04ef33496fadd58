//! Loads the drive that the user has chosen in the window, on a thread of its own.

use crossbeam_channel::{Receiver, TryRecvError};

use super::launch::{DEFAULT_VIEW_SCENARIO, Launch};
use super::{Failure, RunArgs, SceneArgs};
use crate::replay::Replay;
use crate::runtime::Session;
use crate::user::DriveChoice;
use crate::view::LoadStage;

/// The garage's choice that corresponds to `scene`.
pub fn choice_of(scene: &SceneArgs) -> DriveChoice {
    let SceneArgs { scenario, vehicle, terrain, .. } = scene.clone();
    DriveChoice { scenario: scenario.or(Some(DEFAULT_VIEW_SCENARIO.into())), vehicle, terrain }
}

/// Returns `scene` with the garage's `choice` applied. A `--set` is kept only while the scenario and the file
/// that it changes stay the same. `--inputs` and `--laps` apply only to the first drive.
pub fn apply_choice(scene: &SceneArgs, choice: DriveChoice) -> SceneArgs {
    let (old, mut overrides) = (choice_of(scene), scene.overrides.clone());
    let files = [("vehicle", old.vehicle == choice.vehicle), ("terrain", old.terrain == choice.terrain)];
    overrides.retain(|edit| {
        old.scenario == choice.scenario
            && files.iter().all(|&(file, is_same)| is_same || edit.for_section(file).is_none())
    });
    let DriveChoice { scenario, vehicle, terrain } = choice;
    let scenario = scenario.or(Some(DEFAULT_VIEW_SCENARIO.into()));
    SceneArgs { scenario, vehicle, terrain, overrides, inputs: None, laps: None, ..scene.clone() }
}

/// A drive that is ready to start.
pub struct Loaded {
    pub args: RunArgs,
    pub launch: Launch,
    pub session: Session,
}

/// A load in progress. If it is dropped, the result is discarded.
pub struct Loader {
    stages: Receiver<LoadStage>,
    stage: LoadStage,
    result: Receiver<Result<Loaded, Failure>>,
}

impl Loader {
    /// Starts to load `choice`, with the other options of `previous`. The files of `--record` and `--telemetry` hold only
    /// the first drive, so this one writes neither.
    pub fn start(previous: &RunArgs, choice: DriveChoice) -> Self {
        let args = RunArgs {
            scene: apply_choice(&previous.scene, choice),
            record: None,
            telemetry: None,
            ..previous.clone()
        };
        let ((report, stages), (finish, result)) =
            (crossbeam_channel::unbounded(), crossbeam_channel::bounded(1));
        let load = move || {
            // A replay has a rate of its own.
            let is_replay = args.scene.scenario.as_deref().is_some_and(Replay::has_replay_extension);
            let scene = SceneArgs { rate: args.scene.rate.filter(|_| !is_replay), ..args.scene.clone() };
            let mut launch = Launch::load(&scene, DEFAULT_VIEW_SCENARIO)?;
            report.send(LoadStage::Building).ok();
            let mut session = launch.seekable_session(0.0, args.duration)?;
            session.stays_open_after_replay = true;
            report.send(LoadStage::Drawing).ok();
            session.simulation.render_scene();
            Ok(Loaded { args, launch, session })
        };
        std::thread::spawn(move || finish.send(load()).ok());
        Self { stages, stage: LoadStage::Reading, result }
    }

    /// The result, whose error is a message for the user, or else the stage that the load has reached.
    pub fn poll(&mut self) -> Result<Result<Loaded, String>, LoadStage> {
        self.stage = self.stages.try_iter().last().unwrap_or(self.stage);
        match self.result.try_recv() {
            Err(TryRecvError::Empty) => Err(self.stage),
            received => Ok(message_of(received.ok())),
        }
    }

    pub fn wait(self) -> Result<Loaded, String> {
        message_of(self.result.recv().ok())
    }
}

/// `result` is `None` if the loading thread has ended without one.
fn message_of(result: Option<Result<Loaded, Failure>>) -> Result<Loaded, String> {
    result.ok_or("loading has failed")?.map_err(|failure| failure.to_string())
}
