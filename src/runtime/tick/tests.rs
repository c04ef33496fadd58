use super::*;
use crate::allocations::count_allocations;
use crate::input::rig::Rig;
use crate::input::wheel::Wheels;
use crate::input::{Control, Mixer, Profile, Rumble};
use crate::replay::{Recorder, RewindBuffer};
use crate::runtime::devices::WindowLink;
use crate::runtime::{FrameWriter, Telemetry};
use crate::sim::{Scenario, Selection};
use crate::visual::CaptureOptions;

fn session_with_devices() -> (Session, TickHandler<'static>, crossbeam_channel::Sender<Message>) {
    let scenario = Scenario::load(&Selection::default(), "free-drive").unwrap();
    let mut session = Session::start(&scenario, 1000.0, None).unwrap();
    session.rewind_buffer = Some(RewindBuffer::new(&session.simulation));
    let (sender, messages) = crossbeam_channel::bounded(16);
    let profile = Profile::load(Profile::BUILT_IN).unwrap();
    let (force, mixer) = (profile.force, Mixer::new(profile));
    let devices = Devices {
        messages,
        window: None,
        mixer,
        load_filter: crate::input::LoadFilter::new(&force),
        is_lockstep: false,
        wheels: Wheels::spawn(Vec::new(), force, sender.clone(), crate::console::silent()),
        broadcast: None,
        rumble: Rumble::default(),
        rig: None,
        is_rig_named: false,
        can: None,
        frames: Some(FrameWriter::new(&session.simulation).0),
    };
    let handler = TickHandler::new(Box::leak(Box::new(devices)), &session, Instant::now());
    (session, handler, sender)
}

/// Gives the handler a window. Returns the buttons that it is sent, and its channel for new rigs.
fn open_window(
    handler: &mut TickHandler,
) -> (crossbeam_channel::Receiver<Message>, crossbeam_channel::Sender<Option<Rig>>) {
    let ((buttons, forwarded), (connect, new_rigs)) =
        (crossbeam_channel::bounded(4), crossbeam_channel::bounded(1));
    let (old_rigs, is_stopped) = (crossbeam_channel::bounded(1).0, Default::default());
    handler.devices.window =
        Some(WindowLink { buttons, new_rigs, old_rigs, is_stopped, starts_paused: false });
    (forwarded, connect)
}

#[test]
#[cfg(unix)]
fn a_rig_that_the_window_connects_feels_no_script_takes_over_and_leaves_nothing_behind() {
    let ((_, mut handler, sender), received) = (session_with_devices(), Instant::now());
    let (_, connect) = open_window(&mut handler);
    let mut session =
        Session::start(&Scenario::open_with("test-pad", &["inputs=demo"]).unwrap(), 1000.0, None).unwrap();
    let (_far_end, port) = serialport::TTYPort::pair().unwrap();
    let (path, profile) = (serialport::SerialPort::name(&port).unwrap(), Profile::load("default").unwrap());
    let rig =
        Rig::open(&path, &profile, &session.simulation, false, sender.clone(), crate::console::silent());
    connect.send(Some(rig.unwrap())).unwrap();
    handler.tick(&mut session, received).unwrap();
    // Sends the rig's pedal with its wheel beyond the end stop, and ticks at a time `late` after that.
    let mut after = |throttle, late| {
        let input = DriverInput { throttle, steering: 1.0, ..DriverInput::default() };
        sender.send(Message::Rig { input, wheel: 1.1, seq: None, steps: 1, received }).unwrap();
        (0..300).for_each(|_| handler.tick(&mut session, received + Duration::from_secs(late)).unwrap());
        (handler.status, handler.devices.rig.as_ref().map(|rig| rig.force.torque() != 0.0))
    };
    let [(scripted, is_forced), (driven, is_forced_now)] = [after(0.0, 0), after(0.5, 0)];
    assert_eq!(
        [(scripted.driver, is_forced), (driven.driver, is_forced_now)],
        [("script", Some(false)), ("rig", Some(true))]
    );
    connect.send(None).unwrap();
    after(0.5, 0);
    let (status, _) = after(0.5, 5);
    assert_eq!((status.input.steering, status.input.brake, status.rig_is_silent), (0.0, 0.0, false));
}

#[test]
fn ticks_with_telemetry_frames_recording_reset_and_rewind_do_not_allocate() {
    let (mut session, mut handler, sender) = session_with_devices();
    session.telemetry = Some(Telemetry::start(
        tempfile::tempfile().unwrap(),
        session.simulation.output_names().to_vec(),
        100.0,
        |_| {},
    ));
    let file = tempfile::tempfile().unwrap();
    session.recorder =
        Some(Recorder::new(file, "".into(), 20.0, &session.simulation, std::sync::Arc::new(|_, _| {})));
    session.begin();
    // Ask for all that the window's panels and overlays can, and forward buttons to it.
    let (forwarded, _) = open_window(&mut handler);
    let everything = CaptureOptions { signals: true, contact_points: true, contact_forces: true };
    let preferences = Message::Preferences { brake_reverses: true, force_strength: 0.5 };
    [Message::Capture(everything), Message::Focus(Focus::Panel), preferences]
        .into_iter()
        .for_each(|message| sender.send(message).unwrap());
    handler.tick(&mut session, Instant::now()).unwrap();
    let allocations = count_allocations(|| {
        for tick in 0..9000 {
            let press =
                [(1000, Action::Reset), (4000, Action::Rewind)].into_iter().find(|press| press.0 == tick);
            press.into_iter().for_each(|(_, action)| sender.send(Message::Pressed(action)).unwrap());
            sender
                .send(Message::Keyboard(DriverInput {
                    throttle: 1.0,
                    steering: 0.3,
                    ..DriverInput::default()
                }))
                .unwrap();
            sender.send(Message::Control(Control::Pad("DPadUp"), true)).unwrap();
            handler.tick(&mut session, Instant::now()).unwrap();
        }
    });
    assert_eq!((allocations, forwarded.is_full()), (0, true), "a window that has stalled holds nothing up");
    assert!(session.simulation.dashboard().unwrap().speed > 5.0);
}

#[test]
#[cfg(unix)]
fn pause_and_reset_drop_the_torque_at_once() {
    let ((mut session, mut handler, sender), received) = (session_with_devices(), Instant::now());
    let (_far_end, port) = serialport::TTYPort::pair().unwrap();
    let (path, profile) = (serialport::SerialPort::name(&port).unwrap(), Profile::load("default").unwrap());
    let rig =
        Rig::open(&path, &profile, &session.simulation, false, sender.clone(), crate::console::silent());
    handler.devices.rig = Some(rig.unwrap());
    let mut after = |message, ticks| {
        sender.send(message).unwrap();
        (0..ticks).for_each(|_| handler.tick(&mut session, received).unwrap());
        handler.devices.rig.as_ref().unwrap().force.torque()
    };
    let input = DriverInput { throttle: 0.6, steering: 0.3, ..DriverInput::default() };
    assert!(after(Message::Rig { input, wheel: 0.3, seq: None, steps: 1, received }, 3000) < -0.3);
    assert_eq!(after(Message::Pressed(Action::Pause), 1), 0.0);
    assert!(after(Message::Pressed(Action::Pause), 1000) < -0.3);
    assert!(after(Message::Pressed(Action::Reset), 1).abs() < 0.01);
}

#[test]
fn steering_takes_over_from_a_script_but_only_in_a_window() {
    let (_, mut handler, sender) = session_with_devices();
    let mut session = Session::start(&Scenario::open("bridge").unwrap(), 1000.0, None).unwrap();
    sender.send(Message::Gamepad(DriverInput { steering: 0.5, ..DriverInput::default() })).unwrap();
    handler.tick(&mut session, Instant::now()).unwrap();
    assert_eq!((handler.status.driver, handler.status.input.steering), ("script", 0.0));
    open_window(&mut handler);
    handler.tick(&mut session, Instant::now()).unwrap();
    assert_eq!((handler.status.driver, handler.status.input.throttle), ("gamepad", 0.0));
    assert!(handler.status.input.steering > 0.49);
}

#[test]
fn a_button_that_works_the_panel_does_nothing_else_while_it_is_open() {
    let (mut session, mut handler, sender) = session_with_devices();
    let is_paused_with = |focus| {
        sender.send(Message::Focus(focus)).unwrap();
        sender.send(Message::PressedBy(Control::Pad("DPadDown"), Action::Pause)).unwrap();
        handler.tick(&mut session, Instant::now()).unwrap();
        handler.status.is_paused
    };
    assert_eq!([Focus::Panel, Focus::Menu, Focus::Driving].map(is_paused_with), [false, false, true]);
}

#[test]
fn the_step_halves_and_doubles_within_its_range_and_a_click_throws_a_ball() {
    let (mut session, mut handler, sender) = session_with_devices();
    let mut send = |message| {
        sender.send(message).unwrap();
        handler.tick(&mut session, Instant::now()).unwrap();
        (
            session.simulation.rate_hz(),
            session.simulation.cast_ray([0.0, 0.0, 20.0], [0.0, 0.0, -1.0], 12.0).is_some(),
        )
    };
    assert_eq!(send(Message::Pressed(Action::ShorterStep)), (2000.0, false));
    assert_eq!(
        [Message::Pressed(Action::LongerStep); 6].map(&mut send).map(|sent| sent.0),
        [1000.0, 500.0, 250.0, 125.0, 62.5, 62.5]
    );
    assert!(send(Message::Throw { position: [0.0, 0.0, 10.0], velocity: [0.0; 3] }).1);
}

#[test]
fn pause_stops_stepping_single_step_advances_once_and_reset_restores_the_start() {
    let (mut session, mut handler, sender) = session_with_devices();
    let start = session.simulation.state_hash();
    let mut press = |action| {
        sender.send(Message::Pressed(action)).unwrap();
        (0..10).for_each(|_| handler.tick(&mut session, Instant::now()).unwrap());
        (session.simulation.steps(), session.simulation.state_hash() == start)
    };
    let presses = [Action::Drive, Action::Pause, Action::Step, Action::Reset, Action::Pause];
    assert_eq!(presses.map(&mut press), [(10, false), (10, false), (11, false), (11, true), (21, false)]);
}
