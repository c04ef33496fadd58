//! `grouser drive`: connects the devices, the physics thread and the window.

use crossbeam_channel::Sender;

use super::Failure;
use super::args::DriveArgs;
use super::launch::{self, Launch, STOP, TO_LOOK_AT, TO_MEASURE};
use crate::files::FileError;
use crate::input::rig::Rig;
use crate::input::wheel::Wheels;
use crate::input::{ForceLimiter, Message, Mixer, Profile, Rumble, gamepad};
use crate::runtime::{self, Broadcast, Devices, Session, scheduling};
use crate::sim::Divergence;

const MESSAGE_QUEUE: usize = 1024;
/// The built-in script that runs when there is no display.
const DEMONSTRATION: &str = "demo";

pub fn drive(args: &DriveArgs, json: bool) -> Result<(), Failure> {
    let profile = Profile::load(&args.controls)?.with_saved_devices()?;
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
        let opened = Rig::open(port, &profile.rig, args.lockstep, sender.clone());
        opened.map_err(|error| {
            let is_denied = error.kind == serialport::ErrorKind::Io(std::io::ErrorKind::PermissionDenied);
            let hint =
                if is_denied { super::devices::PORT_ACCESS } else { "`grouser devices` lists the ports" };
            FileError::new(format!("cannot open the rig on {port}: {error}; {hint}"))
        })
    });
    let rig = rig.transpose()?;
    let rig_counts = rig.as_ref().map(|rig| rig.counts.clone());
    launch.start_recording(&mut session, &args.run)?;
    let rumble = Rumble::default();
    gamepad::spawn(profile.gamepad.clone(), profile.devices.clone(), rumble.strength.clone(), sender.clone());
    let wheels = Wheels::spawn(profile.devices.clone(), sender.clone());
    let broadcast =
        args.outgauge.or(args.outsim).map(|_| Broadcast::start(args.outgauge, args.outsim)).transpose();
    let broadcast = broadcast.map_err(|error| Failure::Run(format!("cannot open a UDP socket: {error}")))?;

    let (mixer, force) = (Mixer::new(profile.clone()), ForceLimiter::new(profile.force));
    let devices = Devices {
        messages,
        mixer,
        rig,
        wheels,
        rumble,
        broadcast,
        force,
        is_lockstep: args.lockstep,
        frames: None,
    };
    let simulate = |session: &mut Session, devices| {
        launch.pool.install(|| {
            schedule(args);
            runtime::drive(session, devices, &STOP)
        })
    };
    let outcome = match screen {
        Some(screen) => screen.drive(simulate, &mut session, devices, profile, sender),
        None => {
            if duration.is_none() {
                eprintln!("driving with no window; Ctrl-C ends it");
            }
            simulate(&mut session, devices)
        }
    };
    launch::finish(session, outcome, rig_counts, &args.run, json)
}

fn schedule(args: &DriveArgs) {
    if let Some(Err(cause)) = args.priority.then(scheduling::raise_priority) {
        eprintln!(
            "warning: no real-time priority ({cause}); on Linux it needs an `rtprio` limit of 40, or CAP_SYS_NICE"
        );
    }
    if let Some((core, Err(cause))) = args.core.map(|core| (core, scheduling::pin_to_core(core))) {
        eprintln!("warning: cannot keep to core {core}: {cause}");
    }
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
        simulate: impl FnOnce(&mut Session, Devices) -> Result<(), Divergence> + Send,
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
            let physics = scope.spawn(|| simulate(session, devices));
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
        _: impl FnOnce(&mut Session, Devices) -> Result<(), Divergence> + Send,
        _: &mut Session,
        _: Devices,
        _: Profile,
        _: Sender<Message>,
    ) -> Result<(), Divergence> {
        match self {}
    }
}
