//! A wheel, a separate pedal set and a pad, on device nodes that umockdev emulates.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use crate::devices::{bit_set, hex};
use crate::support::*;

/// Seconds, event type, code and value.
type Report = (f64, u16, u16, i32);
const KEY: u16 = 1;
const AXIS: u16 = 3;
const CRASH: &str = "drive --headless --inputs in.csv --duration 60 --telemetry out.csv --set terrain.obstacle=[{box={size=[1,80,3]},position=[12,0,1]}]";

/// The event types, axes, keys and effects that a node declares, by their codes in linux/input.h.
#[derive(Clone, Copy)]
struct Device {
    product: u8,
    kinds: &'static [usize],
    axes: &'static [usize],
    keys: &'static [usize],
    effects: &'static [usize],
    properties: &'static [usize],
}

/// A constant force, periodic ones (which the kernel offers as rumble too), gain and autocentre. It has
/// paddles, steering on axis 0, and on axis 2 a throttle that rests at its top.
const WHEEL: Device = Device {
    product: 0,
    kinds: &[1, 3, 0x15],
    axes: &[0, 2],
    keys: &[0x124, 0x125],
    effects: &[0x50, 0x51, 0x52, 0x58, 0x59, 0x5a, 0x60, 0x61],
    properties: &[],
};
/// One axis and no button, so gilrs would pass it over.
const PEDALS: Device = Device { product: 1, kinds: &[3], axes: &[1], keys: &[], effects: &[], ..WHEEL };
const PAD: Device = Device {
    product: 2,
    axes: &[0, 1, 5],
    keys: &[0x130, 0x131, 0x133, 0x134],
    effects: &[0x50, 0x51, 0x58, 0x59, 0x5a, 0x60],
    ..WHEEL
};

fn with_devices(desk: &Desk, scripts: [&[Report]; 3], arguments: &str) -> Command {
    with_nodes(desk, &[(WHEEL, scripts[0]), (PEDALS, scripts[1]), (PAD, scripts[2])], arguments)
}

/// An emulated node cannot serve two readers, so gilrs is shown them only when nothing is calibrated.
fn with_nodes(desk: &Desk, nodes: &[(Device, &[Report])], arguments: &str) -> Command {
    let joystick = if desk.path("config").exists() { "" } else { "E: ID_INPUT_JOYSTICK=1\n" };
    let mut flags = String::new();
    for (index, &(Device { product, kinds, axes, keys, effects, properties }, script)) in
        nodes.iter().enumerate()
    {
        let node = format!("/dev/input/event{index}");
        desk.write(&format!("{index}.umockdev"), format!("P: /devices/virtual/input/input{index}/event{index}\nN: input/event{index}\nE: DEVNAME={node}\nE: SUBSYSTEM=input\nE: ID_INPUT=1\n{joystick}A: dev=13:{}\n", 64 + index));
        let mut answers = format!(
            "@DEV {node}\nEVIOCGVERSION 0 01000100\nEVIOCGID 0 03003412{product:02}000100\nEVIOCGPROP(0) 4 {}\nEVIOCGNAME(0) 7 {}\n\
             EVIOCGBIT(0) 4 {}\nEVIOCGBIT(1) 96 {}\nEVIOCGBIT(3) 8 {}\nEVIOCGBIT(21) 16 {}\nEVIOCGKEY(0) 96 {}\n",
            bit_set(properties, 4),
            hex([*b"Wheel ", *b"Pedals", *b"Pad 01"][usize::from(product)], 256),
            bit_set(kinds, 4),
            bit_set(keys, 96),
            bit_set(axes, 8),
            bit_set(effects, 16),
            bit_set(&[], 96),
        );
        // gilrs asks for these two with shorter buffers.
        answers +=
            &format!("EVIOCGNAME(0) 7 {}\nEVIOCGBIT(21) 13 {}\n", hex(*b"Device", 128), bit_set(effects, 13));
        for axis in axes {
            let request = if *axis == 0 { "EVIOCGABS".into() } else { format!("EVIOCGABS({axis})") };
            answers += &format!(
                "{request} 0 {}\n",
                hex([0_i32, 0, 1000].into_iter().flat_map(i32::to_le_bytes), 24)
            );
        }
        desk.write(&format!("{index}.ioctl"), answers);
        let events = [(0.0, 4, 4, 0)].iter().chain(script).map(|(time, kind, code, value)| {
            format!("E: {time:.6} {kind:04x} {code:04x} {value}\nE: {time:.6} 0000 0000 0\n")
        });
        desk.write(&format!("{index}.events"), events.collect::<String>());
        flags += &format!("-d {index}.umockdev -i {node}={index}.ioctl -e {node}={index}.events ");
    }
    desk.build_drivers();
    let mut command =
        desk.command("umockdev-run", &(flags + "-- env LD_PRELOAD=./drivers.so:libumockdev-preload.so.0"));
    command.arg(BINARY).args(arguments.split(' '));
    command
}

fn stroke(time: f64, code: u16, values: [i32; 4]) -> Vec<Report> {
    (0..4).map(|index| (time + 0.05 * index as f64, AXIS, code, values[index])).collect()
}

/// Skips the requests for what is `absent`, and returns how many profiles were saved.
fn calibrate(desk: &Desk, scripts: [&[Report]; 3], absent: &[&str]) -> usize {
    answer(with_devices(desk, scripts, "calibrate --peak-torque 2 --json"), absent)
}

fn answer(mut calibrate: Command, absent: &[&str]) -> usize {
    let mut calibrating = Running::start(calibrate.stdin(Stdio::piped()));
    let child = calibrating.0.as_mut().unwrap();
    let (mut enter, requests) = (child.stdin.take().unwrap(), BufReader::new(child.stderr.take().unwrap()));
    let (sender, requests_heard) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        requests.lines().map_while(Result::ok).try_for_each(|request| sender.send(request))
    });
    while let Ok(request) = requests_heard.recv_timeout(std::time::Duration::from_secs(20)) {
        if absent.iter().any(|word| request.contains(word)) {
            writeln!(enter).unwrap();
        }
    }
    result_of(&calibrating.finish())["saved"].as_array().unwrap().len()
}

#[test]
#[ignore = "needs umockdev; tools/test installs it and runs this"]
fn a_calibrated_pad_gives_less_lock_at_speed() {
    let desk = Desk::new();
    let pad = [
        stroke(2.0, 0, [480, 100, 300, 500]),
        stroke(4.0, 0, [540, 900, 700, 500]),
        stroke(6.0, 5, [50, 800, 300, 0]),
    ]
    .concat();
    assert_eq!(calibrate(&desk, [&[], &[], &pad], &["brake", "clutch", "shift"]), 1);

    let pad = [(2.0, AXIS, 0, 100), (2.5, AXIS, 5, 800)];
    let _drive =
        Running::start(&mut with_devices(&desk, [&[], &[], &pad], "drive --headless --telemetry out.csv"));
    desk.watch("full lock at rest", |row| row["steering"] > 0.999);
    desk.watch("less at speed", |row| {
        row["throttle"] == 1.0 && row["vx"] > 3.0 && (0.1..0.99).contains(&row["steering"])
    });
}

#[test]
#[ignore = "needs umockdev; tools/test installs it and runs this"]
fn a_pad_rumbles_in_a_crash() {
    let desk = Desk::new();
    desk.write("in.csv", "time,throttle\n2,0\n2,1\n");
    let drive = Running::start(&mut with_devices(&desk, [&[], &[], &[(2.0, AXIS, 0, 600)]], CRASH));
    wait_for("a rumble", || desk.driver_values("rumble").into_iter().find(|&strength| strength > 0));
    drive.interrupt();
    assert!(desk.telemetry("out.csv").pop().unwrap()["x"] > 9.0, "driving alone does not shake it");
}

#[test]
#[ignore = "needs umockdev; tools/test installs it and runs this"]
fn a_wheel_and_separate_pedals_are_listed_calibrated_and_then_drive_with_force_feedback() {
    let desk = Desk::new();
    let listed = result_of(&with_devices(&desk, [&[]; 3], "devices --json").output().unwrap());
    assert_eq!(
        (&listed["devices"][0]["has_force"], &listed["devices"][1]["id"]),
        (&true.into(), &"1234:0001".into())
    );

    let paddles = vec![(13.0, KEY, 0x124, 1), (13.1, KEY, 0x124, 0), (13.5, KEY, 0x125, 1)];
    let wheel = [
        stroke(2.0, 0, [480, 0, 300, 510]),
        stroke(4.0, 0, [540, 1000, 700, 490]),
        stroke(6.0, 2, [950, 200, 600, 1000]),
        paddles,
    ]
    .concat();
    let scripts: [&[Report]; 3] = [&wheel, &stroke(8.0, 1, [150, 900, 500, 100]), &[]];
    assert_eq!(calibrate(&desk, scripts, &["clutch", "handbrake", "shifter"]), 2);
    assert_eq!(desk.json("check config/grouser/devices/1234-0000.toml")["kind"], "control profile");

    let wheel = [(2.0, AXIS, 0, 400), (2.5, AXIS, 2, 600), (6.0, KEY, 0x124, 1)];
    let drive = Running::start(&mut with_devices(
        &desk,
        [&wheel, &[(7.0, AXIS, 1, 900)], &[]],
        "drive --headless --telemetry out.csv",
    ));
    let braking = desk.watch("the brake", |row| row["brake"] == 1.0);
    assert!(
        (braking["steering"] - 0.2).abs() < 1e-6
            && (braking["throttle"] - as_read_live(0.47 / 0.97)).abs() < 1e-6,
        "{braking:?}"
    );
    drive.interrupt();
    let rows = desk.telemetry("out.csv");
    let first_turn = rows.iter().find(|row| row["steering"] > 0.0).unwrap();
    assert_eq!(first_turn["throttle"], 0.0, "the kernel's 0 for a silent pedal is not full throttle");
    let levels = desk.driver_values("level");
    let hardest = rows.iter().map(|row| row["steering_torque"]).fold(0.0, f64::min);
    assert!(hardest < -2.0 && levels.iter().min() == Some(&-32767), "it pulls back to the right: {hardest}");
    assert_eq!(levels[0], 0);
}

#[test]
#[ignore = "needs umockdev; tools/test installs it and runs this"]
fn an_uncalibrated_wheel_never_rumbles() {
    let desk = Desk::new();
    desk.write("in.csv", "time,throttle\n2,0\n2,1\n");
    let drive = Running::start(&mut with_nodes(&desk, &[(WHEEL, &[(2.0, AXIS, 0, 600)])], CRASH));
    let crash = desk.watch("the crash", |row| row["x"] > 9.0 && row["vx"] < 0.5)["time"];
    desk.watch("a second more", |row| row["time"] > crash + 1.0);
    assert!(String::from_utf8_lossy(&drive.interrupt().stderr).contains("gamepad connected"));
    let commands = desk.driver_commands();
    assert!(
        commands.iter().all(|(_, name, value)| name == "rumble" && *value == 0) && commands.len() < 3,
        "{commands:?}"
    );
}

#[test]
#[ignore = "needs umockdev; tools/test installs it and runs this"]
fn a_wheel_with_a_gamepads_buttons_is_calibrated_as_a_wheel() {
    for (device, flags) in
        [(Device { keys: PAD.keys, ..WHEEL }, ""), (Device { product: 0, ..PAD }, " --rotation 900")]
    {
        let (desk, turns) = (
            Desk::new(),
            [stroke(2.0, 0, [480, 0, 300, 510]), stroke(4.0, 0, [540, 1000, 700, 490])].concat(),
        );
        let calibrating = with_nodes(&desk, &[(device, &turns)], &format!("calibrate --json{flags}"));
        assert_eq!(answer(calibrating, &["Press", "shifter"]), 1);
        let saved = desk.read("config/grouser/devices/1234-0000.toml");
        assert!(saved.contains("pad = false") && saved.contains("dead_zone = 0.0\n"), "{saved}");
    }
}

#[test]
#[ignore = "needs umockdev; tools/test installs it and runs this"]
fn a_pads_motion_sensors_do_not_drive() {
    let desk = Desk::new();
    let axes = "[{ control = 'steering', source = 0, rest = 500, full = 0 }, { control = 'throttle', source = 5, rest = 0, full = 1000 }]";
    desk.write(
        "config/grouser/devices/pad.toml",
        format!("[[device]]\nid = '1234:0002'\npad = true\naxis = {axes}"),
    );
    let sensors = Device { kinds: &[3], keys: &[], effects: &[], properties: &[6], ..PAD };
    let nodes: [(_, &[Report]); 2] =
        [(PAD, &[(3.0, AXIS, 5, 250)]), (sensors, &[(1.5, AXIS, 0, 3), (1.5, AXIS, 5, 8192)])];
    let _drive = Running::start(&mut with_nodes(&desk, &nodes, "drive --headless --telemetry out.csv"));
    let row = desk.watch("the throttle", |row| row["throttle"] > 0.0);
    assert_eq!((row["throttle"], row["steering"]), (0.25, 0.0));
}

#[test]
#[ignore = "needs umockdev; tools/test installs it and runs this"]
fn a_motor_is_taken_at_full_gain_gets_few_commands_and_is_given_back_with_its_centring() {
    let desk = Desk::new();
    let axis = "[{ control = 'steering', source = 0, rest = 500, full = 0 }]";
    desk.write(
        "config/grouser/devices/a.toml",
        format!("[[device]]\nid = '1234:0000'\nrotation = 30\npeak_torque = 10\naxis = {axis}"),
    );
    desk.write("force.toml", "force = { gain = 0, friction = 0, autocentre = 5 }");
    // It turns slowly for two seconds, and is then held past the sedan's lock, against the end stop.
    let turn: Vec<Report> =
        (0..500).map(|step| (1.5 + 0.004 * f64::from(step), AXIS, 0, 500 - step * 320 / 499)).collect();
    let drive = Running::start(&mut with_nodes(
        &desk,
        &[(WHEEL, &turn)],
        "drive --headless --controls force.toml --telemetry out.csv",
    ));
    let held = desk.watch("the lock", |row| row["steering"] == 1.0)["time"];
    desk.watch("a steady level", |row| row["time"] > held + 3.0);
    drive.interrupt();

    let commands = desk.driver_commands();
    assert_eq!((desk.driver_values("gain"), desk.driver_values("autocentre")), (vec![65535], vec![0, 32767]));
    assert!(commands.len() > 200 && commands.windows(201).all(|run| run[200].0 - run[0].0 >= 1.0));
    let levels = desk.driver_values("level");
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
fn a_wheel_that_spins_loses_its_force_and_the_user_is_told() {
    let desk = Desk::new();
    let axis = "[{ control = 'steering', source = 0, rest = 500, full = 0 }]";
    desk.write(
        "config/grouser/devices/a.toml",
        format!("[[device]]\nid = '1234:0000'\nrotation = 60\npeak_torque = 10\naxis = {axis}"),
    );
    let spin: Vec<Report> =
        (0..100).map(|step| (2.5 + 0.004 * f64::from(step), AXIS, 0, 500 - 5 * step)).collect();
    let drive =
        Running::start(&mut with_nodes(&desk, &[(WHEEL, &spin)], "drive --headless --telemetry out.csv"));
    let spun = desk.watch("the lock", |row| row["steering"] == 1.0)["time"];
    desk.watch("the end of the spin", |row| row["time"] > spun + 2.0);
    assert_eq!(desk.driver_values("level").last(), Some(&0), "the end stop would push, if the force were on");
    assert!(String::from_utf8_lossy(&drive.interrupt().stderr).contains("force feedback is cut off"));
}
