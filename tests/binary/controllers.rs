//! Controllers in the loop with the real program: signals over the rig protocol, lockstep commands, UDP, the Arduino
//! ABS in an emulator, and tests with units and figures.

use std::io::{BufRead, BufReader};
use std::net::UdpSocket;
use std::time::Duration;

use grouser::{DriverInput, Scenario, Simulation};

use crate::rig::MockRig;
use crate::support::*;

/// Starts a drive that listens on a free UDP port of this computer, and connects a socket to it.
fn connect(dir: &TestDir, arguments: &str) -> (TestProcess, UdpSocket) {
    let mut drive = TestProcess::start(
        &mut dir.command(BINARY, &format!("drive --headless --json --rig udp://127.0.0.1:0 {arguments}")),
    );
    let mut lines = BufReader::new(drive.0.as_mut().unwrap().stderr.as_mut().unwrap()).lines();
    let address = lines.find_map(|line| Some(line.unwrap().split_once("udp://")?.1.to_owned())).unwrap();
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(30))).and_then(|()| socket.connect(address)).unwrap();
    (drive, socket)
}

fn exchange(socket: &UdpSocket, message: &[u8]) -> Vec<u8> {
    let mut reply = [0; 1024];
    let length = socket.send(message).and_then(|_| socket.recv(&mut reply)).unwrap();
    reply[..length].to_vec()
}

#[test]
fn a_program_a_script_and_a_rig_on_either_link_give_the_same_state_hash() {
    let dir = TestDir::new();
    let scene = "--vehicle sedan-esc --set initial_speed=20 --duration 1";
    let mut simulation = Simulation::new(
        &Scenario::open_with("test-pad", &["vehicle=sedan-esc", "initial_speed=20"]).unwrap(),
        1000.0,
    )
    .unwrap();
    for inputs in [&[("throttle", 0.3), ("steering_wheel", 0.2)][..], &[("axle0_left_brake_demand", 400.0)]] {
        inputs
            .iter()
            .for_each(|&(name, value)| simulation.write(simulation.signal_id(name).unwrap(), value).unwrap());
        (0..500).for_each(|_| simulation.step(&DriverInput::default()).unwrap());
    }
    let hash = format!("{:016x}", simulation.state_hash());
    let messages = ["throttle=0.3 steering_wheel=0.2 steps=500", "axle0_left_brake_demand=400 steps=500"];

    dir.write("in.csv", "time,throttle,steering_wheel,axle0_left_brake_demand\n0,0.3,0.2,\n0.5,,,400\n");
    assert_eq!(dir.json(&format!("run {scene} --inputs in.csv --record script.mcap"))["state_hash"], hash);
    assert_eq!(dir.json("replay verify script.mcap")["state_hash"], hash);

    dir.write("rig.toml", "[rig]\nreply = ['yaw_rate']");
    let mut rig = MockRig::plug_in(&dir);
    let drive = TestProcess::start(&mut dir.command(
        BINARY,
        &format!(
            "drive --headless --json --rig port --lockstep {scene} --controls rig.toml --record rig.mcap"
        ),
    ));
    let replies = messages.map(|message| rig.send(message));
    assert_eq!(replies[1]["yaw_rate"], simulation.read(simulation.signal_id("yaw_rate").unwrap()).unwrap());
    assert_eq!(json_result(&drive.finish())["state_hash"], hash);
    dir.json("replay export rig.mcap --inputs exported.csv");
    assert_eq!(dir.json(&format!("run {scene} --inputs exported.csv"))["state_hash"], hash);

    let (drive, socket) = connect(&dir, &format!("--lockstep {scene}"));
    messages
        .iter()
        .for_each(|message| assert!(exchange(&socket, message.as_bytes()).starts_with(b"seq=0 torque=")));
    assert_eq!(json_result(&drive.finish())["state_hash"], hash);
}

#[test]
fn lockstep_saves_restores_and_resets_and_its_recording_verifies() {
    let dir = TestDir::new();
    dir.write("rig.toml", "[rig]\nreply = ['time', 'y', 'imu_ay', 'steering_wheel']");
    let mut rig = MockRig::plug_in(&dir);
    let arguments = "drive --headless --json --rig port --lockstep --vehicle sedan-esc --set initial_speed=20 --controls rig.toml --record a.mcap";
    let drive = TestProcess::start(&mut dir.command(BINARY, arguments));
    let state = |reply: Row| ["y", "imu_ay", "steering_wheel"].map(|name| reply[name]);
    let first = state(rig.send("throttle=0.5 steering_wheel=0.3 steps=700"));
    assert_eq!(rig.send("save=1")["time"], 0.7, "saving takes no step");
    let second = state(rig.send("steps=300"));
    assert!(second[0] > first[0] && first[0] > 0.1);
    assert_eq!(rig.send("throttle=0 brake=1 steering=0 steps=200")["steering_wheel"], 0.0);
    assert_eq!(state(rig.send("restore=1")), first);
    rig.send("save=2");
    assert_eq!(state(rig.send("steps=300")), second);
    assert_eq!(state(rig.send("reset=1 throttle=0.5 steering_wheel=0.3 steps=700")), first);
    assert_eq!(state(rig.send("restore=2 steps=300")), second);
    assert_eq!(rig.send("steering_wheel=none steps=100")["steering_wheel"], 0.0);
    let result = json_result(&drive.interrupt());
    let verdict = dir.json("replay verify a.mcap");
    assert!(verdict["verified"] == true && verdict["state_hash"] == result["state_hash"]);
}

#[test]
fn unknown_keys_and_bad_values_are_counted_and_named() {
    let dir = TestDir::new();
    let (drive, socket) = connect(&dir, "--lockstep --duration 0.002");
    for dropped in ["target_speed=nan", "restore=3", "steps=-1", "vx=3"] {
        socket.send(dropped.as_bytes()).unwrap();
    }
    (0..2).for_each(|_| drop(exchange(&socket, b"throtle=1 brake=0 axle0_left_drive_demand=5")));
    let expected = serde_json::json!({
        "messages": 2, "bad_lines": 4, "reconnects": 0, "unsent_replies": 0,
        "unknown_keys": { "throtle": 2, "vx": 1, "axle0_left_drive_demand": 2 },
        "bad_values": { "target_speed": 1, "restore": 1, "steps": 1 },
    });
    assert_eq!(json_result(&drive.finish())["rig"], expected);

    for (keys, cause) in [
        ("reply = ['yaw_rte']", "did you mean `yaw_rate`"),
        ("send = ['vx']\nframing = 'binary'", "`vx` is an output"),
        ("send = ['reset']\nframing = 'binary'", "needs --lockstep"),
    ] {
        dir.write("rig.toml", format!("[rig]\n{keys}"));
        dir.assert_exit(
            "drive --headless --rig udp://127.0.0.1:0 --controls rig.toml",
            2,
            &[cause, "rig.toml:2"],
        );
    }
    dir.assert_exit("drive --headless --rig udp://9000", 2, &["give an IP address"]);
}

#[test]
fn a_binary_frame_carries_signals_both_ways() {
    let checksum = crc::Crc::<u16>::new(&crc::CRC_16_IBM_3740);
    let dir = TestDir::new();
    dir.write(
        "rig.toml",
        "[rig]\nframing = 'binary'\nsend = ['steering_wheel', 'steps']\nreply = ['time', 'steering_wheel']",
    );
    let (_drive, socket) = connect(&dir, "--lockstep --controls rig.toml");
    for (angle, expected) in [(0.25, [0.25, 0.25]), (f32::NEG_INFINITY, [0.5, 0.0])] {
        let payload =
            [&[9, 0, 0, 0, 0, 0, 127, 0][..], &angle.to_le_bytes(), &250_f32.to_le_bytes()].concat();
        let (checked, mut frame) =
            ([&payload[..], &checksum.checksum(&payload).to_le_bytes()].concat(), [0; 64]);
        let length = cobs::encode(&checked, &mut frame);
        let mut reply = exchange(&socket, &frame[..=length]);
        assert_eq!(
            (reply.pop(), cobs::decode_in_place(&mut reply).unwrap(), reply[0]),
            (Some(0), 7 + 8 + 2, 9)
        );
        assert_eq!(reply[7..15], expected.map(f32::to_le_bytes).concat());
    }
}

#[test]
fn the_watchdog_releases_the_demands_of_a_silent_controller() {
    let dir = TestDir::new();
    let (_drive, socket) = connect(&dir, "--set initial_speed=30 --telemetry out.csv");
    wait_for("the demand to act", || {
        exchange(&socket, b"axle0_left_brake_demand=0 brake=0.1");
        dir.telemetry("out.csv")
            .pop()
            .filter(|row| row["brake"] == 0.1 && row["axle0_left_brake_torque"] == 0.0)
    });
    // The watchdog's pedal is 0.3, and the sedan's front brakes have 2500 N·m.
    dir.wait_for_row("the pedal to act", |row| (row["axle0_left_brake_torque"] + 0.3 * 2500.0).abs() < 1e-6);
}

#[test]
#[ignore = "needs the AVR compiler and simavr, which tools/test installs"]
fn the_arduino_abs_stops_the_sedan_within_a_tenth_of_the_ideal_one_and_locks_no_wheel() {
    let dir = TestDir::new();
    let built = dir.command(repo_path("tools/firmware/build").to_str().unwrap(), ".").output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    for file in ["car.toml", "controls.toml", "stop.toml", "stop.csv"] {
        std::fs::copy(repo_path(&format!("tools/firmware/abs/{file}")), dir.path(file)).unwrap();
    }
    let telemetry = "--telemetry out.csv --telemetry-rate 1000";
    let distance_and_worst_slip = || {
        let rows: Vec<_> = dir.telemetry("out.csv").into_iter().filter(|row| row["time"] >= 1.0).collect();
        let slips = rows
            .iter()
            .filter(|row| row["vx"] > 3.0)
            .flatten()
            .filter(|(name, _)| name.ends_with("slip_ratio"));
        assert!(rows[rows.len() - 1]["vx"].abs() < 0.2);
        (rows[rows.len() - 1]["x"] - rows[0]["x"], slips.map(|(_, &slip)| slip).fold(0.0, f64::min))
    };
    dir.json(&format!("run stop.toml {telemetry}"));
    assert!(distance_and_worst_slip().1 < -0.99, "without ABS the wheels lock");
    dir.json(&format!("run stop.toml --set vehicle.brakes.abs=true {telemetry}"));
    let (ideal, _) = distance_and_worst_slip();

    let (wire, _host_end) = MockRig::plug_in(&dir).into_wire();
    let arguments = format!(
        "drive stop.toml --headless --json --rig port --lockstep --controls controls.toml {telemetry}"
    );
    let drive = TestProcess::start(&mut dir.command(BINARY, &arguments));
    let _board =
        TestProcess::start(dir.command(dir.path("board").to_str().unwrap(), "abs.elf 0 0 0 0").stdin(wire));
    json_result(&drive.finish());
    let (distance, slip) = distance_and_worst_slip();
    assert!(distance < 1.1 * ideal && slip > -0.8, "{distance} m against {ideal} m, with a slip of {slip}");
}

#[test]
fn expectations_take_units_and_figures_and_test_takes_overrides() {
    let dir = TestDir::new();
    let scenario = "vehicle = 'sedan'\ninitial_speed = '72 km/h'\nduration = '500 ms'\n\
                    [[expect]]\nchannel = 'vx'\nto = '100 ms'\nmin = '71 km/h'\nmax = '45 mph'\n\
                    [[expect]]\nchannel = 'x'\nreaches = '200 cm'\nmin = '99 ms'\nmax = '101 ms'\n\
                    [[expect]]\nfigure = 'braking_distance'\nmax = '150 ft'\n";
    dir.write("a.toml", scenario);
    dir.assert_exit("test a.toml", 0, &["1 passed"]);
    dir.assert_exit("test a.toml --set initial_speed=21", 1, &["and 20.1168 m/s", "a.toml:4", "a.toml:9"]);
    dir.assert_exit(
        "test a.toml --set vehicle.axle.*.tyre.peak_grip=0.6",
        1,
        &["`braking_distance` should be at most 45.72 m", "a.toml:14"],
    );
    for (right, wrong, cause) in [
        ("'45 mph'", "'45 deg'", "deg cannot be converted to m/s"),
        ("'150 ft'", "'150 s'", "s cannot be converted to m"),
        ("braking_distance", "braking_distanse", "did you mean"),
    ] {
        dir.write("b.toml", scenario.replace(right, wrong));
        ["test", "check"]
            .iter()
            .for_each(|command| drop(dir.assert_exit(&format!("{command} b.toml"), 2, &[cause, "b.toml:"])));
    }
}

#[test]
fn a_script_or_a_fault_that_names_what_the_vehicle_lacks_is_refused_at_its_place() {
    let dir = TestDir::new();
    for (vehicle, column, value, cause) in [
        ("sedan", "axle2_left_brake_demand", "1", "no wheel or track `axle2_left`"),
        ("sedan", "axle0_left_drive_demand", "1", "`axle0_left_drive_demand`"),
        ("m113", "steering_wheel", "1", "`steering_wheel`"),
        ("sedan", "steering (deg)", "1", "an angle goes in `steering_wheel`"),
        ("sedan", "target_speed", "NaN", "`target_speed` must be a number"),
        ("sedan", "target_speed", "50%", "cannot be a percentage"),
    ] {
        dir.write("in.csv", format!("time,{column}\n0,{value}\n"));
        dir.assert_exit(&format!("run --vehicle {vehicle} --inputs in.csv"), 2, &[cause, "in.csv:"]);
    }
    dir.write("s.toml", "vehicle = 'sedan'\n[[fault]]\nsignal = 'imu_ax'\nkind = 'dead'\n");
    dir.assert_exit("check s.toml", 2, &["unknown sensor or actuator `imu_ax`", "s.toml:2"]);
}
