//! `grouser drive`: a real-time simulation, connected to the input devices, the outputs and the window.

use std::sync::Arc;

use super::drive_session::{DriveSession, WindowContext};
use super::launch::{DEFAULT_RUN_SCENARIO, DEFAULT_VIEW_SCENARIO, Launch, open_replay};
use super::recording::start_recording;
use super::run::{Report, run_launched, run_session};
use super::screen::Screen;
use super::{DriveArgs, Failure};
use crate::can::{CanLink, Plan};
use crate::console::{Notifier, say};
use crate::files::{InputError, Location};
use crate::input::rig::Rig;
use crate::input::wheel::Wheels;
use crate::input::{LoadFilter, Mixer, Profile, Rumble, gamepad};
use crate::runtime::{Broadcast, Devices, UdpTarget};

/// Capacity of the queue of device messages, and of the queue of on-screen notices.
const QUEUE_CAPACITY: usize = 1024;
/// The built-in script that runs when there is no display.
const DEMO_SCRIPT: &str = "demo";

/// Drives in real time until the session ends or the user quits.
///
/// If the window cannot open, a rig, a CAN bus or a take-over drives without it. Otherwise a replay, or a scripted
/// drive, is simulated as fast as possible.
pub fn drive(args: &DriveArgs) -> Result<Report, Failure> {
    let profile = Profile::load(&args.controls)?;
    let mut launch = Launch::load(
        &args.run.scene,
        if args.headless { DEFAULT_RUN_SCENARIO } else { DEFAULT_VIEW_SCENARIO },
    )?;
    if launch.scenario().is_some() && (args.from.is_some() || args.take_over) {
        return Err(InputError::new("--from and --take-over are for a replay (.mcap)").into());
    }
    let ghost = args.ghost.as_deref().map(open_replay).transpose()?;
    let (from, takes_over) = (args.from.unwrap_or(0.0), args.take_over || args.lockstep);
    let end_time = |launch: &Launch| {
        args.run
            .duration
            .map(|duration| from + duration)
            .or(launch.scenario().and_then(|scenario| scenario.duration))
    };
    let mut screen = match (!args.headless).then(Screen::open).transpose() {
        Ok(screen) => screen,
        Err(cause) if args.rig.is_some() || args.can.is_some() || takes_over => {
            say!("{cause}: driving with no window");
            None
        }
        Err(cause) if launch.scenario().is_none() => {
            say!("{cause}: simulating the replay as fast as possible");
            let session = launch.seekable_session(from, end_time(&launch))?;
            return run_session(&launch, session, &args.run);
        }
        Err(cause) => {
            say!("{cause}: running a short scripted drive instead");
            launch.set_default_script(DEMO_SCRIPT)?;
            return run_launched(&launch, &args.run);
        }
    };

    let profile = match &mut screen {
        Some(screen) => screen.add_saved_devices(profile),
        None => profile.with_saved_devices(),
    }?;
    let mut run = args.run.clone();
    let script_end =
        launch.scenario().and_then(|scenario| scenario.script_end()).filter(|_| screen.is_none());
    let end = end_time(&launch).or(script_end);
    let mut session;
    if let Some(restored) = screen.as_mut().and_then(|screen| screen.load_last_choice(&run)) {
        (run.scene, launch, session) = restored;
    } else {
        let mut load = || launch.seekable_session(from, end);
        session = if let Some(screen) = &mut screen { screen.while_loading(load) } else { load() }?;
    }
    if takes_over && session.player().is_some_and(|player| player.uses_stored_poses()) {
        return Err(InputError::new("this replay is from another engine, so it cannot be taken over; `grouser run --record` makes a new one of it").into());
    }
    session.stays_open_after_replay = screen.is_some() || args.rig.is_some();
    let (sender, messages) = crossbeam_channel::bounded(QUEUE_CAPACITY);
    let (to_screen, notices) = crossbeam_channel::bounded(QUEUE_CAPACITY);
    let notifier: Notifier = Arc::new(move |text, is_failure| {
        // An empty notice only clears the one on screen, so it is not printed.
        if !text.is_empty() {
            say!("{}{text}", if is_failure { "warning: " } else { "" });
        }
        to_screen.try_send((text, is_failure)).ok();
    });
    let open_rig = |port: &str| {
        Rig::open(port, &profile, &session.simulation, args.lockstep, sender.clone(), notifier.clone())
    };
    let rig = args.rig.as_deref().map(open_rig).transpose()?;
    if rig.is_some() && profile.rig.rotation.is_none() && !args.lockstep {
        say!(
            "note: if the rig has a motor, give its `rotation` under [rig]; a wheel that turns much less than the vehicle's is unstable without it"
        );
    }
    let open_bus = |name: &str| {
        let plan = Plan::new(
            args.can_map.as_ref().map(Location::disk).as_ref(),
            args.can_bitrate,
            &session.simulation,
        )?;
        CanLink::open(name, plan, args.can_baud, profile.rig.silence)
    };
    let can = args.can.as_deref().map(open_bus).transpose()?;
    if can.is_some() && session.simulation.scripted_input().is_some() {
        say!(
            "note: while the input script drives, the bus's pedals and steering do nothing; its demands still apply"
        );
    }
    let can_counts = can.as_ref().map(|can| can.stats.clone());
    let rig_counts = rig.as_ref().map(|rig| rig.counts.clone());
    let [outgauge, outsim] = [(args.outgauge, args.outgauge_id), (args.outsim, args.outsim_id)]
        .map(|(address, id)| Some(UdpTarget { address: address?, id }));
    let broadcast = outgauge.or(outsim).map(|_| Broadcast::start(outgauge, outsim)).transpose();
    let broadcast = broadcast.map_err(|error| Failure::Run(format!("cannot open a UDP socket: {error}")))?;
    start_recording(&mut session, &args.run, notifier.clone())?;
    let mut drive_session = DriveSession::new(run, launch, session, &notifier);
    screen.iter_mut().for_each(|screen| screen.record(&mut drive_session, &notifier));
    if takes_over {
        drive_session.session.take_over();
    }
    let rumble = Rumble::default();
    let rebind_gamepads = gamepad::spawn(
        profile.gamepad.clone(),
        profile.devices.clone(),
        rumble.strength.clone(),
        sender.clone(),
    );
    let wheels = Wheels::spawn(profile.devices.clone(), profile.force, sender.clone(), notifier.clone());

    let mut devices = Devices {
        messages,
        mixer: Mixer::new(profile.clone()),
        rig,
        is_rig_named: args.rig.is_some(),
        can,
        wheels,
        rumble,
        broadcast,
        load_filter: LoadFilter::new(&profile.force),
        is_lockstep: args.lockstep,
        frames: None,
        window: None,
    };
    let outcome = if let Some(screen) = screen {
        screen.drive(
            &mut drive_session,
            &mut devices,
            args,
            WindowContext { profile, rebind_gamepads, messages: sender, notices, notifier, ghost },
        )?
    } else {
        if end.is_none()
            && (drive_session.session.player().is_none() || drive_session.session.stays_open_after_replay)
        {
            say!("driving with no window; Ctrl-C ends it");
        }
        drive_session.simulate(&mut devices, args)
    };
    drop(devices);
    let mut report = Report::finish(drive_session.session, outcome, &drive_session.args)?;
    (report.summary.rig, report.summary.can) = (rig_counts, can_counts);
    Ok(report)
}
