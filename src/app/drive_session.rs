//! One drive in real time. The menu can end it for another, with the same window and devices.

use crossbeam_channel::{Receiver, Sender};

use super::launch::Launch;
use super::{DriveArgs, RunArgs, STOP};
use crate::console::{Notifier, say};
use crate::input::{Bindings, Message};
use crate::replay::{Recorder, Replay};
use crate::runtime::tuner::{self, Workbench};
use crate::runtime::{self, Devices, Edit, Session, scheduling};
use crate::sim::Error;

/// What the window needs beside the drive.
#[cfg_attr(not(feature = "view"), allow(dead_code))]
pub struct Extras {
    pub keys: Bindings,
    pub messages: Sender<Message>,
    pub notices: Receiver<(String, bool)>,
    pub tell: Notifier,
    pub ghost: Option<Replay>,
}

pub struct DriveSession {
    /// What asked for it.
    pub args: RunArgs,
    pub launch: Launch,
    pub session: Session,
    /// The tuner ends when this is dropped.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    pub workbench: Option<Workbench>,
    edits: Receiver<Edit>,
}

impl DriveSession {
    pub fn new(
        args: RunArgs,
        launch: Launch,
        mut session: Session,
        has_window: bool,
        tell: &Notifier,
    ) -> Self {
        if has_window && session.recorder.is_none() {
            // So that a key can save the drive so far. The file has no name, and goes with the process.
            let recorder = |file| {
                Recorder::new(
                    file,
                    "a temporary file".into(),
                    args.record_rate,
                    &session.simulation,
                    tell.clone(),
                )
            };
            match tempfile::tempfile().map(recorder) {
                Ok(recorder) => session.recorder = Some(recorder),
                Err(error) => tell(
                    format!("the drive cannot be saved, since there is no temporary file: {error}"),
                    true,
                ),
            }
        }
        let fixed_channels = args.telemetry.is_some().then(|| session.simulation.output_names().to_vec());
        let tuner = launch.scenario().and_then(|scenario| {
            tuner::start(scenario, session.simulation.rate_hz(), fixed_channels, tell.clone())
        });
        let (edits, workbench) = tuner.unzip();
        Self { args, launch, session, workbench, edits: edits.unwrap_or(crossbeam_channel::never()) }
    }

    /// Until it is over, or the driver quits.
    pub fn simulate(&mut self, devices: &mut Devices, args: &DriveArgs) -> Result<(), Error> {
        let outcome = self.launch.pool.install(|| {
            schedule(args);
            runtime::drive(&mut self.session, devices, &self.edits, &STOP)
        });
        if self.args.record.is_none() && self.session.player().is_some() {
            self.session.recorder = None;
        }
        outcome
    }
}

fn schedule(args: &DriveArgs) {
    if let Some(Err(cause)) = args.priority.then(scheduling::raise_priority) {
        say!(
            "warning: no real-time priority ({cause}); on Linux it needs an `rtprio` limit of 40, or CAP_SYS_NICE"
        );
    }
    if let Some((core, Err(cause))) = args.core.map(|core| (core, scheduling::pin_to_core(core))) {
        say!("warning: cannot keep to core {core}: {cause}");
    }
}
