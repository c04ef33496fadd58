//! Calibration, force feedback and rumble, for a steering wheel, a separate pedal set and a gamepad on device
//! nodes that umockdev emulates.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use crate::gamepad::{bit_set, hex};
use crate::support::*;

/// A scripted input event: (time in seconds, event type, code, value).
type InputEvent = (f64, u16, u16, i32);
/// `EV_KEY` in linux/input.h.
const KEY: u16 = 1;
/// `EV_ABS` in linux/input.h.
const AXIS: u16 = 3;
/// The arguments for a scripted drive into a wall 12 m ahead.
const CRASH_ARGUMENTS: &str = "drive --headless --inputs in.csv --duration 60 --telemetry out.csv --set terrain.obstacle=[{box={size=[1,80,3]},position=[12,0,1]}]";

/// An emulated device. Its capabilities are listed by their codes in linux/input.h.
#[derive(Clone, Copy)]
pub struct Device {
    /// The USB product id, which also selects the name: 0 for the wheel, 1 for the pedals, 2 for the gamepad.
    product: u8,
    event_types: &'static [usize],
    axes: &'static [usize],
    keys: &'static [usize],
    effects: &'static [usize],
    properties: &'static [usize],
}

/// A wheel with two paddles, steering on axis 0, and on axis 2 a throttle that rests at its maximum. It
/// supports constant force, periodic effects (which the kernel also offers as rumble), gain and autocentre.
pub const WHEEL: Device = Device {
    product: 0,
    event_types: &[1, 3, 0x15],
    axes: &[0, 2],
    keys: &[0x124, 0x125],
    effects: &[0x50, 0x51, 0x52, 0x58, 0x59, 0x5a, 0x60, 0x61],
    properties: &[],
};
/// A pedal set with one axis and no buttons, which gilrs would ignore.
const PEDALS: Device = Device { product: 1, event_types: &[3], axes: &[1], keys: &[], effects: &[], ..WHEEL };
const GAMEPAD: Device = Device {
    product: 2,
    axes: &[0, 1, 5],
    keys: &[0x130, 0x131, 0x133, 0x134],
    effects: &[0x50, 0x51, 0x58, 0x59, 0x5a, 0x60],
    ..WHEEL
};

/// Prepares grouser to run with the wheel, the pedals and the gamepad, which play `scripts` in that order.
fn with_devices(dir: &TestDir, scripts: [&[InputEvent]; 3], arguments: &str) -> Command {
    with_nodes(dir, &[(WHEEL, scripts[0]), (PEDALS, scripts[1]), (GAMEPAD, scripts[2])], arguments)
}

/// Writes umockdev's description of a device (`INDEX.umockdev`) and its replies to queries (`INDEX.ioctl`), and returns
/// the path of its node. gilrs opens only a node that is marked as a joystick.
pub fn describe_node(dir: &TestDir, index: usize, device: Device, is_joystick: bool) -> String {
    let Device { product, event_types, axes, keys, effects, properties } = device;
    let joystick = if is_joystick { "E: ID_INPUT_JOYSTICK=1\n" } else { "" };
    let node = format!("/dev/input/event{index}");
    dir.write(&format!("{index}.umockdev"), format!("P: /devices/virtual/input/input{index}/event{index}\nN: input/event{index}\nE: DEVNAME={node}\nE: SUBSYSTEM=input\nE: ID_INPUT=1\n{joystick}A: dev=13:{}\n", 64 + index));
    let mut replies = format!(
        "@DEV {node}\nEVIOCGVERSION 0 01000100\nEVIOCGID 0 03003412{product:02}000100\nEVIOCGPROP(0) 4 {}\nEVIOCGNAME(0) 7 {}\n\
             EVIOCGBIT(0) 4 {}\nEVIOCGBIT(1) 96 {}\nEVIOCGBIT(3) 8 {}\nEVIOCGBIT(21) 16 {}\nEVIOCGKEY(0) 96 {}\n",
        bit_set(properties, 4),
        hex([*b"Wheel ", *b"Pedals", *b"Pad 01"][usize::from(product)], 256),
        bit_set(event_types, 4),
        bit_set(keys, 96),
        bit_set(axes, 8),
        bit_set(effects, 16),
        bit_set(&[], 96),
    );
    // gilrs queries the name and the effects with shorter buffers, which need replies of their own.
    replies +=
        &format!("EVIOCGNAME(0) 7 {}\nEVIOCGBIT(21) 13 {}\n", hex(*b"Device", 128), bit_set(effects, 13));
    for axis in axes {
        let request = if *axis == 0 { "EVIOCGABS".into() } else { format!("EVIOCGABS({axis})") };
        replies +=
            &format!("{request} 0 {}\n", hex([0_i32, 0, 1000].into_iter().flat_map(i32::to_le_bytes), 24));
    }
    dir.write(&format!("{index}.ioctl"), replies);
    node
}

/// Prepares grouser to run with the mock drivers and the emulated devices, each playing its script.
///
/// An emulated node cannot serve two readers. So the nodes are marked as joysticks, which makes gilrs open
/// them, only while there is no configuration folder and hence no calibrated device.
fn with_nodes(dir: &TestDir, nodes: &[(Device, &[InputEvent])], arguments: &str) -> Command {
    let (is_joystick, mut flags) = (!dir.path("config").exists(), String::new());
    for (index, &(device, script)) in nodes.iter().enumerate() {
        let node = describe_node(dir, index, device, is_joystick);
        let events = [(0.0, 4, 4, 0)].iter().chain(script).map(|(time, kind, code, value)| {
            format!("E: {time:.6} {kind:04x} {code:04x} {value}\nE: {time:.6} 0000 0000 0\n")
        });
        dir.write(&format!("{index}.events"), events.collect::<String>());
        flags += &format!("-d {index}.umockdev -i {node}={index}.ioctl -e {node}={index}.events ");
    }
    dir.build_mock_drivers();
    let mut command =
        dir.command("umockdev-run", &(flags + "-- env LD_PRELOAD=./drivers.so:libumockdev-preload.so.0"));
    command.arg(BINARY).args(arguments.split(' '));
    command
}

/// Events that move one axis through `values`, 50 ms apart, starting at `time`.
fn axis_stroke(time: f64, code: u16, values: [i32; 4]) -> Vec<InputEvent> {
    (0..4).map(|index| (time + 0.05 * index as f64, AXIS, code, values[index])).collect()
}

/// Calibrates the wheel, the pedals and the gamepad, as `run_calibration` describes.
fn calibrate(dir: &TestDir, scripts: [&[InputEvent]; 3], skipped: &[&str]) -> usize {
    run_calibration(with_devices(dir, scripts, "calibrate --peak-torque 2 --json"), skipped)
}

/// Runs a `grouser calibrate` command, and presses Enter to skip each prompt that contains one of the words
/// in `skipped`. Returns the number of profiles saved.
fn run_calibration(mut calibrate: Command, skipped: &[&str]) -> usize {
    let mut calibrating = TestProcess::start(calibrate.stdin(Stdio::piped()));
    let child = calibrating.0.as_mut().unwrap();
    let (mut child_stdin, prompts) =
        (child.stdin.take().unwrap(), BufReader::new(child.stderr.take().unwrap()));
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        prompts.lines().map_while(Result::ok).try_for_each(|prompt| sender.send(prompt))
    });
    while let Ok(prompt) = receiver.recv_timeout(std::time::Duration::from_secs(20)) {
        if skipped.iter().any(|word| prompt.contains(word)) {
            writeln!(child_stdin).unwrap();
        }
    }
    json_result(&calibrating.finish())["saved"].as_array().unwrap().len()
}

#[test]
#[ignore = "needs umockdev; tools/test installs it and runs this"]
fn a_calibrated_gamepad_gives_less_lock_at_speed() {
    let dir = TestDir::new();
    let pad = [
        axis_stroke(2.0, 0, [480, 100, 300, 500]),
        axis_stroke(4.0, 0, [540, 900, 700, 500]),
        axis_stroke(6.0, 5, [50, 800, 300, 0]),
    ]
    .concat();
    assert_eq!(calibrate(&dir, [&[], &[], &pad], &["brake", "clutch", "shift"]), 1);

    let pad = [(2.0, AXIS, 0, 100), (2.5, AXIS, 5, 800)];
    let _drive =
        TestProcess::start(&mut with_devices(&dir, [&[], &[], &pad], "drive --headless --telemetry out.csv"));
    dir.wait_for_row("full lock at rest", |row| row["steering"] > 0.999);
    dir.wait_for_row("less lock at speed", |row| {
        row["throttle"] == 1.0 && row["vx"] > 3.0 && (0.1..0.99).contains(&row["steering"])
    });
}

#[test]
#[ignore = "needs umockdev; tools/test installs it and runs this"]
fn a_gamepad_rumbles_in_a_crash() {
    let dir = TestDir::new();
    dir.write("in.csv", "time,throttle\n2,0\n2,1\n");
    let drive =
        TestProcess::start(&mut with_devices(&dir, [&[], &[], &[(2.0, AXIS, 0, 600)]], CRASH_ARGUMENTS));
    wait_for("a rumble", || dir.driver_values("rumble").into_iter().find(|&strength| strength > 0));
    drive.interrupt();
    assert!(
        dir.telemetry("out.csv").pop().unwrap()["x"] > 9.0,
        "the gamepad must not rumble before the car reaches the wall"
    );
}

#[test]
#[ignore = "needs umockdev; tools/test installs it and runs this"]
fn a_wheel_and_separate_pedals_are_listed_calibrated_and_then_drive_with_force_feedback() {
    let dir = TestDir::new();
    let listed = json_result(&with_devices(&dir, [&[]; 3], "devices --json").output().unwrap());
    assert_eq!(
        (&listed["devices"][0]["has_force"], &listed["devices"][1]["id"]),
        (&true.into(), &"1234:0001".into())
    );

    let paddles = vec![(13.0, KEY, 0x124, 1), (13.1, KEY, 0x124, 0), (13.5, KEY, 0x125, 1)];
    let wheel = [
        axis_stroke(2.0, 0, [480, 0, 300, 510]),
        axis_stroke(4.0, 0, [540, 1000, 700, 490]),
        axis_stroke(6.0, 2, [950, 200, 600, 1000]),
        paddles,
    ]
    .concat();
    let scripts: [&[InputEvent]; 3] = [&wheel, &axis_stroke(8.0, 1, [150, 900, 500, 100]), &[]];
    assert_eq!(calibrate(&dir, scripts, &["clutch", "handbrake", "shifter"]), 2);
    assert_eq!(dir.json("check config/grouser/devices/1234-0000.toml")["kind"], "control profile");

    let wheel = [(2.0, AXIS, 0, 400), (2.5, AXIS, 2, 600), (6.0, KEY, 0x124, 1)];
    let drive = TestProcess::start(&mut with_devices(
        &dir,
        [&wheel, &[(7.0, AXIS, 1, 900)], &[]],
        "drive --headless --telemetry out.csv",
    ));
    let braking = dir.wait_for_row("the brake", |row| row["brake"] == 1.0);
    assert!(
        (braking["steering"] - 0.2).abs() < 1e-6
            && (braking["throttle"] - quantise_live_input(0.47 / 0.97)).abs() < 1e-6,
        "{braking:?}"
    );
    drive.interrupt();
    let rows = dir.telemetry("out.csv");
    let first_turn = rows.iter().find(|row| row["steering"] > 0.0).unwrap();
    assert_eq!(
        first_turn["throttle"], 0.0,
        "the kernel's initial 0 for an unmoved pedal must not read as full throttle"
    );
    // A change of less than 16 is not worth a command, so the level may stop that far short of full strength.
    let levels = dir.driver_values("level");
    let min_torque = rows.iter().map(|row| row["steering_torque"]).fold(0.0, f64::min);
    assert!(
        min_torque < -2.0 && levels.iter().any(|&level| level < -32767 + 16),
        "the wheel must pull back to the right: {min_torque}"
    );
    assert_eq!(levels[0], 0);
}

#[test]
#[ignore = "needs umockdev; tools/test installs it and runs this"]
fn an_uncalibrated_wheel_never_rumbles() {
    let dir = TestDir::new();
    dir.write("in.csv", "time,throttle\n2,0\n2,1\n");
    let drive =
        TestProcess::start(&mut with_nodes(&dir, &[(WHEEL, &[(2.0, AXIS, 0, 600)])], CRASH_ARGUMENTS));
    let crash = dir.wait_for_row("the crash", |row| row["x"] > 9.0 && row["vx"] < 0.5)["time"];
    dir.wait_for_row("a second more", |row| row["time"] > crash + 1.0);
    assert!(String::from_utf8_lossy(&drive.interrupt().stderr).contains("gamepad connected"));
    let commands = dir.driver_requests();
    assert!(
        commands.iter().all(|(_, name, value)| name == "rumble" && *value == 0) && commands.len() < 3,
        "{commands:?}"
    );
}

#[test]
#[ignore = "needs umockdev; tools/test installs it and runs this"]
fn a_wheel_with_a_gamepads_buttons_is_calibrated_as_a_wheel() {
    for (device, flags) in
        [(Device { keys: GAMEPAD.keys, ..WHEEL }, ""), (Device { product: 0, ..GAMEPAD }, " --rotation 900")]
    {
        let (dir, turns) = (
            TestDir::new(),
            [axis_stroke(2.0, 0, [480, 0, 300, 510]), axis_stroke(4.0, 0, [540, 1000, 700, 490])].concat(),
        );
        let calibrating = with_nodes(&dir, &[(device, &turns)], &format!("calibrate --json{flags}"));
        assert_eq!(run_calibration(calibrating, &["Press", "shifter"]), 1);
        let saved = dir.read("config/grouser/devices/1234-0000.toml");
        assert!(saved.contains("pad = false") && saved.contains("dead_zone = 0.0\n"), "{saved}");
    }
}

#[test]
#[ignore = "needs umockdev; tools/test installs it and runs this"]
fn a_gamepads_motion_sensors_are_not_read_as_controls() {
    let dir = TestDir::new();
    let axes = "[{ control = 'steering', source = 0, rest = 500, full = 0 }, { control = 'throttle', source = 5, rest = 0, full = 1000 }]";
    dir.write(
        "config/grouser/devices/pad.toml",
        format!("[[device]]\nid = '1234:0002'\npad = true\naxis = {axes}"),
    );
    let sensors = Device { event_types: &[3], keys: &[], effects: &[], properties: &[6], ..GAMEPAD };
    let nodes: [(_, &[InputEvent]); 2] =
        [(GAMEPAD, &[(3.0, AXIS, 5, 250)]), (sensors, &[(1.5, AXIS, 0, 3), (1.5, AXIS, 5, 8192)])];
    let _drive = TestProcess::start(&mut with_nodes(&dir, &nodes, "drive --headless --telemetry out.csv"));
    let row = dir.wait_for_row("the throttle", |row| row["throttle"] > 0.0);
    assert_eq!((row["throttle"], row["steering"]), (0.25, 0.0));
}

#[test]
#[ignore = "needs umockdev; tools/test installs it and runs this"]
fn a_wheel_motor_runs_at_full_gain_with_rate_limited_commands_and_autocentre_is_restored() {
    let dir = TestDir::new();
    let axis = "[{ control = 'steering', source = 0, rest = 500, full = 0 }]";
    dir.write(
        "config/grouser/devices/a.toml",
        format!("[[device]]\nid = '1234:0000'\nrotation = 30\npeak_torque = 10\naxis = {axis}"),
    );
    dir.write("force.toml", "force = { gain = 0, friction = 0, autocentre = 5 }");
    // The wheel turns slowly for two seconds, and is then held past the sedan's lock, against the end stop.
    let turn: Vec<InputEvent> =
        (0..500).map(|step| (1.5 + 0.004 * f64::from(step), AXIS, 0, 500 - step * 320 / 499)).collect();
    let drive = TestProcess::start(&mut with_nodes(
        &dir,
        &[(WHEEL, &turn)],
        "drive --headless --controls force.toml --telemetry out.csv",
    ));
    let held = dir.wait_for_row("the lock", |row| row["steering"] == 1.0)["time"];
    dir.wait_for_row("a steady level", |row| row["time"] > held + 3.0);
    drive.interrupt();

    let commands = dir.driver_requests();
    assert_eq!((dir.driver_values("gain"), dir.driver_values("autocentre")), (vec![65535], vec![0, 32767]));
    assert!(commands.len() > 200 && commands.windows(201).all(|run| run[200].0 - run[0].0 >= 1.0));
    let levels = dir.driver_values("level");
    let end_stop = -15.0 * (0.64 * 15.0 - 0.58 * 16.0) / 10.0 * 32767.0;
    assert!(
        (f64::from(levels[levels.len() - 2]) / end_stop - 1.0).abs() < 0.01 && levels.ends_with(&[0]),
        "{levels:?}"
    );
    let end = commands[commands.len() - 1].0;
    let steady: Vec<_> =
        commands.iter().filter(|command| (end - 1.5..end - 0.5).contains(&command.0)).collect();
    assert!(
        (5..=21).contains(&steady.len()) && steady.iter().all(|command| command.1 == "play"),
        "{steady:?}"
    );
}

#[test]
#[ignore = "needs umockdev; tools/test installs it and runs this"]
fn a_runaway_wheel_has_its_force_cut_off_with_a_warning() {
    let dir = TestDir::new();
    let axis = "[{ control = 'steering', source = 0, rest = 500, full = 0 }]";
    dir.write(
        "config/grouser/devices/a.toml",
        format!("[[device]]\nid = '1234:0000'\nrotation = 60\npeak_torque = 10\naxis = {axis}"),
    );
    let spin: Vec<InputEvent> =
        (0..100).map(|step| (2.5 + 0.004 * f64::from(step), AXIS, 0, 500 - 5 * step)).collect();
    let drive =
        TestProcess::start(&mut with_nodes(&dir, &[(WHEEL, &spin)], "drive --headless --telemetry out.csv"));
    let spun = dir.wait_for_row("the lock", |row| row["steering"] == 1.0)["time"];
    dir.wait_for_row("the end of the spin", |row| row["time"] > spun + 2.0);
    assert_eq!(dir.driver_values("level").last(), Some(&0), "the end stop would push, if the force were on");
    assert!(String::from_utf8_lossy(&drive.interrupt().stderr).contains("force feedback is cut off"));
}
