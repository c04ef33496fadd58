//! Carries out the window's requests during a drive: it loads the next drive, and connects rigs.

use crossbeam_channel::{Receiver, Sender};

use super::launch::DEFAULT_VIEW_SCENARIO;
use super::loader::{Loaded, Loader};
use super::{Failure, RunArgs};
use crate::console::{Notifier, say};
use crate::input::rig::{Rig, RigSpec};
use crate::input::{Message, Profile};
use crate::sim::{DEFAULT_RATE_HZ, Error, Scenario, Simulation};
use crate::view::{Viewer, WindowRequest};

pub fn window_failure(cause: String) -> Failure {
    Failure::Run(format!("the window has failed: {cause}"))
}

pub struct Host {
    pub profile: Profile,
    pub messages: Sender<Message>,
    pub notifier: Notifier,
    pub rig_changes: Sender<Option<Rig>>,
    /// The rigs that the physics thread has given up, to be closed here.
    pub retired_rigs: Receiver<Rig>,
}

impl Host {
    /// Draws frames while `is_running`. Returns the next drive once one has been chosen and loaded, or `None` to quit.
    /// While a choice loads, and if it cannot be loaded, the present drive remains.
    pub fn serve(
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
                            Simulation::unsettled(&scenario, args.scene.rate.unwrap_or(DEFAULT_RATE_HZ))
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
            self.retired_rigs.try_iter().for_each(drop);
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
    pub fn open_rig(&self, port: &str, spec: &RigSpec, simulation: &Simulation) -> Option<Rig> {
        let profile = Profile { rig: spec.clone(), ..self.profile.clone() };
        let rig = Rig::open(port, &profile, simulation, false, self.messages.clone(), self.notifier.clone());
        rig.inspect_err(|error| (self.notifier)(error.to_string(), true)).ok()
    }
}
