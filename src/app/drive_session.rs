//! One real-time drive. The menu can replace it with another, which reuses the window and the devices.

use crossbeam_channel::{Receiver, Sender};

use super::launch::Launch;
use super::{DriveArgs, RunArgs, STOP};
use crate::console::{Notifier, say};
use crate::input::gamepad::Rebinding;
use crate::input::{Message, Profile};
use crate::replay::Replay;
use crate::runtime::tuner::{self, TunerHandle};
use crate::runtime::{self, Devices, Session, VehicleEdit, scheduling};
use crate::sim::Error;

/// What the window needs in addition to the drive session.
#[cfg_attr(not(feature = "view"), allow(dead_code))]
pub struct WindowContext {
    pub profile: Profile,
    pub rebind_gamepads: Sender<Rebinding>,
    /// Sends keyboard input and commands to the physics thread.
    pub messages: Sender<Message>,
    /// Texts to show on screen, each with whether it reports a failure.
    pub notices: Receiver<(String, bool)>,
    pub notifier: Notifier,
    /// The replay that `--ghost` names.
    pub ghost: Option<Replay>,
}

/// A running session, with the options and files that it came from, and its link to the tuner.
pub struct DriveSession {
    /// The options that started this drive.
    pub args: RunArgs,
    pub launch: Launch,
    pub session: Session,
    /// The tuning panel's link to the tuner thread, which ends when this is dropped.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    pub tuner: Option<TunerHandle>,
    /// Edited vehicles from the tuner, for the physics thread to swap in.
    edits: Receiver<VehicleEdit>,
}

impl DriveSession {
    pub fn new(args: RunArgs, launch: Launch, session: Session, notifier: &Notifier) -> Self {
        let fixed_channels = args.telemetry.is_some().then(|| session.simulation.output_names().to_vec());
        let tuner = launch.scenario().and_then(|scenario| {
            tuner::start(scenario, session.simulation.rate_hz(), fixed_channels, notifier.clone())
        });
        let (edits, tuner) = tuner.unzip();
        Self { args, launch, session, tuner, edits: edits.unwrap_or(crossbeam_channel::never()) }
    }

    /// Keeps the tuner from waiting for a physics thread that has ended.
    #[cfg(feature = "view")]
    pub fn refuse_edits(&mut self) {
        self.edits = crossbeam_channel::never();
    }

    /// Runs the real-time loop on the physics pool, until the session ends or the user quits.
    pub fn simulate(&mut self, devices: &mut Devices, args: &DriveArgs) -> Result<(), Error> {
        let outcome = self.launch.pool.install(|| {
            apply_scheduling(args);
            runtime::drive(&mut self.session, devices, &self.edits, &STOP)
        });
        if self.args.record.is_none() && self.session.player().is_some() {
            self.session.recorder = None;
        }
        outcome
    }
}

/// Applies `--priority` and `--core` to the calling thread. A failure is only a warning.
fn apply_scheduling(args: &DriveArgs) {
    if let Some(Err(cause)) = args.priority.then(scheduling::raise_priority) {
        say!(
            "warning: no real-time priority ({cause}); on Linux it needs an `rtprio` limit of 40, or CAP_SYS_NICE"
        );
    }
    if let Some((core, Err(cause))) = args.core.map(|core| (core, scheduling::pin_to_core(core))) {
        say!("warning: cannot pin the physics thread to core {core}: {cause}");
    }
}
