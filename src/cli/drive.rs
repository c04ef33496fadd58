//! `grouser drive`: connects the devices, the physics thread and the window.

use crossbeam_channel::Sender;

use super::Failure;
use super::args::DriveArgs;
use super::launch::{self, Launch, STOP, TO_LOOK_AT, TO_MEASURE};
use crate::files::FileError;
use crate::input::rig::Rig;
use crate::input::{Message, Mixer, Profile, gamepad};
use crate::runtime::{self, Devices, Session};
use crate::sim::Divergence;

const MESSAGE_QUEUE: usize = 1024;
/// The built-in script that runs when there is no display.
const DEMONSTRATION: &str = "demo";

pub fn drive(args: &DriveArgs, json: bool) -> Result<(), Failure> {
    let profile = Profile::load(&args.controls)?;
    let mut launch = Launch::load(&args.run.scene, if args.headless { TO_MEASURE } else { TO_LOOK_AT })?;
    let screen = match (!args.headless).then(Screen::open).transpose() {
        Ok(screen) => screen,
        Err(cause) if args.rig.is_some() => {
            eprintln!("no display ({cause}): driving with no window");
            None
        }
        Err(cause) => {
            eprintln!("no display ({cause}): running a short scripted drive instead");
            launch.script_unless_given(DEMONSTRATION)?;
            return launch::run(&launch, &args.run, json);
        }
    };

    let duration = launch.given_duration(&args.run).or(launch.script_end().filter(|_| screen.is_none()));
    let mut session = launch.session(duration)?;
    let (sender, messages) = crossbeam_channel::bounded(MESSAGE_QUEUE);
    let rig = args.rig.as_ref().map(|port| {
        let opened = Rig::open(port, &profile.rig, sender.clone());
        opened.map_err(|error| FileError::new(format!("cannot open the rig on {port}: {error}")))
    });
    let rig = rig.transpose()?;
    let rig_counts = rig.as_ref().map(|rig| rig.counts.clone());
    launch.start_recording(&mut session, &args.run)?;
    gamepad::spawn(profile.gamepad.clone(), sender.clone());

    let devices = Devices { messages, mixer: Mixer::new(profile.clone()), rig, frames: None };
    let outcome = match screen {
        Some(screen) => screen.drive(&launch, &mut session, devices, profile, sender),
        None => {
            if duration.is_none() {
                eprintln!("driving with no window; Ctrl-C ends it");
            }
            launch.pool.install(|| runtime::drive(&mut session, devices, &STOP))
        }
    };
    launch::finish(session, outcome, rig_counts, &args.run, json)
}

#[cfg(feature = "view")]
struct Screen(crate::view::Canvas);

#[cfg(feature = "view")]
impl Screen {
    fn open() -> Result<Self, String> {
        crate::view::Canvas::window().map(Self)
    }

    /// The window has this thread, as windowing systems demand, and the physics has another.
    fn drive(
        self,
        launch: &Launch,
        session: &mut Session,
        mut devices: Devices,
        profile: Profile,
        keys: Sender<Message>,
    ) -> Result<(), Divergence> {
        let (writer, frames) = runtime::FrameWriter::new(&session.simulation);
        devices.frames = Some(writer);
        let cockpit =
            crate::view::Cockpit::new(self.0, &session.simulation, frames, profile.keyboard.bindings, keys);
        std::thread::scope(|scope| {
            let physics = scope.spawn(|| launch.pool.install(|| runtime::drive(session, devices, &STOP)));
            if let Err(cause) = cockpit.run(|| !physics.is_finished()) {
                eprintln!("warning: the window has failed: {cause}");
            }
            STOP.store(true, std::sync::atomic::Ordering::Relaxed);
            physics.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

#[cfg(not(feature = "view"))]
enum Screen {}

#[cfg(not(feature = "view"))]
impl Screen {
    fn open() -> Result<Self, String> {
        Err("this build lacks the `view` feature".into())
    }

    fn drive(
        self,
        _: &Launch,
        _: &mut Session,
        _: Devices,
        _: Profile,
        _: Sender<Message>,
    ) -> Result<(), Divergence> {
        match self {}
    }
}
