//! The serial rig protocol, tested with a mock rig on a pseudo-terminal and with the firmware in an emulator.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd};
use std::time::Duration;

use serialport::{SerialPort, TTYPort};

use crate::support::*;

/// A mock serial rig: the device's end of a pseudo-terminal. The host is grouser.
pub struct MockRig {
    line: BufReader<TTYPort>,
    /// Holds the host's end open. Otherwise the rig's end would read as hung up until the host opens the
    /// port.
    _host_end: std::fs::File,
    /// The sequence number of the last message sent.
    seq: u64,
}

impl MockRig {
    /// Creates the rig, and a link to it called `port` in `dir`, like those under /dev/serial/by-id. Dropping
    /// the rig unplugs it.
    pub fn plug_in(dir: &TestDir) -> Self {
        let (inherited, host_end) = TTYPort::pair().unwrap();
        // A child process would inherit the original descriptor, and so keep an unplugged rig's port open. A
        // clone is closed on exec.
        let mut rig_end = inherited.try_clone_native().unwrap();
        rig_end.set_timeout(Duration::from_secs(30)).unwrap();
        let path = host_end.name().unwrap();
        std::fs::remove_file(dir.path("port")).ok();
        std::os::unix::fs::symlink(&path, dir.path("port")).unwrap();
        Self { line: BufReader::new(rig_end), _host_end: std::fs::File::open(path).unwrap(), seq: 0 }
    }

    /// Sends a message, and returns the fields of the reply that echoes its sequence number.
    pub fn send(&mut self, message: &str) -> Row {
        self.seq += 1;
        write!(self.line.get_mut(), "{message} seq={}\r\n", self.seq).unwrap();
        loop {
            let reply = (&mut self.line).lines().next().unwrap().unwrap();
            let fields: Row = reply
                .split(' ')
                .map(|word| word.split_once('=').unwrap())
                .map(|(key, value)| (key.into(), value.parse().unwrap()))
                .collect();
            if fields["seq"] == self.seq as f64 {
                return fields;
            }
        }
    }

    /// Gives up the rig's end of the line, for an emulated board. The file keeps the host's end open.
    pub fn into_wire(self) -> (OwnedFd, std::fs::File) {
        // SAFETY: the port gives up its descriptor, which nothing else owns.
        (unsafe { OwnedFd::from_raw_fd(self.line.into_inner().into_raw_fd()) }, self._host_end)
    }

    /// Sends `message` repeatedly until a reply satisfies `predicate`, and returns that reply.
    pub fn send_until(&mut self, message: &str, predicate: impl Fn(&Row) -> bool) -> Row {
        wait_for(message, || Some(self.send(message)).filter(&predicate))
    }
}

#[test]
fn a_rig_steers_the_car_trips_the_watchdog_when_silent_and_can_reconnect() {
    let dir = TestDir::new();
    let mut rig = MockRig::plug_in(&dir);
    let drive = TestProcess::start(
        &mut dir.command(BINARY, "drive --headless --rig port --telemetry out.csv --json"),
    );
    rig.line.get_mut().write_all(b"\xff\x00boot v1.2\nthrottle=nan\n").unwrap();

    let reply = rig.send_until("steering=0.25 throttle=0.6", |reply| reply["speed"] > 6.0);
    assert!(
        reply["torque"] < 0.0 && reply["rpm"] > 700.0 && reply["gear"] >= 1.0,
        "the wheel pulls back to the middle: {reply:?}"
    );
    let left = dir.telemetry("out.csv").pop().unwrap();
    assert!(left["yaw_rate"] > 0.1 && left["y"] > 0.0 && left["steering"] == 0.25, "{left:?}");

    let silent = dir.wait_for_row("the watchdog", |row| row["throttle"] == 0.0 && row["vx"].abs() < 0.01);
    assert!(silent["brake"] > 0.0);

    drop(rig);
    let mut rig = MockRig::plug_in(&dir);
    rig.send_until("steering=-0.25 throttle=0.6", |reply| reply["speed"] > 6.0);
    assert!(dir.telemetry("out.csv").pop().unwrap()["yaw_rate"] < -0.1);
    rig.send_until("gear=N", |reply| reply["gear"] == 0.0);

    let counts = &json_result(&drive.interrupt())["rig"];
    assert_eq!((&counts["bad_lines"], &counts["reconnects"]), (&2.into(), &1.into()));
}

#[test]
fn lockstep_results_do_not_depend_on_message_timing() {
    let hashes = [false, true].map(|is_burst| {
        let dir = TestDir::new();
        let mut rig = MockRig::plug_in(&dir);
        let drive = TestProcess::start(
            &mut dir.command(BINARY, "drive --headless --rig port --lockstep --duration 1.5 --json"),
        );
        for step in 0..1500 {
            let message = format!(
                "steering={} {}",
                f64::from(step) / 5000.0,
                if step == 0 { "throttle=1" } else { "" }
            );
            if is_burst && step > 0 {
                writeln!(rig.line.get_mut(), "{message}").unwrap();
            } else {
                rig.send(&message);
                // Pause once for longer than the watchdog's timeout, which must not apply in lockstep.
                std::thread::sleep(Duration::from_millis(if step == 700 { 250 } else { 0 }));
            }
        }
        let result = json_result(&drive.finish());
        assert!(result["steps"] == 1500 && result["vehicle"]["speed"].as_f64() > Some(3.0), "{result}");
        result["state_hash"].clone()
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn csv_values_are_mapped_by_a_profile_and_the_torque_is_limited_and_ends_at_zero() {
    let dir = TestDir::new();
    dir.write(
        "rig.toml",
        "force.max_torque = 0.5\n[rig]\nframing = 'csv'\ncolumns = 2\naxis = [{ control = 'steering', source = 0, rest = 512, full = 0 },\n\
         { control = 'throttle', source = 1, rest = 1000, full = 0 }]",
    );
    let mut rig = MockRig::plug_in(&dir);
    let drive = TestProcess::start(
        &mut dir.command(BINARY, "drive --headless --rig port --controls rig.toml --telemetry out.csv"),
    );
    wait_for("a hard bend", || {
        rig.line.get_mut().write_all(b"384,400\r\n").unwrap();
        dir.telemetry("out.csv")
            .pop()
            .filter(|row| row["time"] > 1.5 && row["steering_torque"] < -1.0 && row["steering"] == 0.25)
    });
    drive.interrupt();
    rig.line.get_mut().set_timeout(Duration::from_millis(200)).unwrap();
    let torques: Vec<String> =
        rig.line.lines().map_while(Result::ok).map(|line| line.split(' ').nth(1).unwrap().into()).collect();
    assert!(
        torques.contains(&"torque=-0.50".into()) && torques.last().unwrap() == "torque=0.00",
        "{torques:?}"
    );
}

#[test]
fn a_rig_that_never_reads_does_not_block_the_simulation() {
    let dir = TestDir::new();
    let mut rig = MockRig::plug_in(&dir);
    let drive = TestProcess::start(
        &mut dir.command(BINARY, "drive --headless --rig port --lockstep --duration 20 --json"),
    );
    for _ in 0..20_000 {
        rig.line.get_mut().write_all(b"throttle=0.3\n").unwrap();
    }
    let result = json_result(&drive.finish());
    assert!(result["steps"] == 20_000 && result["rig"]["unsent_replies"].as_u64() > Some(0), "{result}");
}

#[test]
#[ignore = "needs an AVR compiler and simavr; tools/test installs them and runs this"]
fn the_firmware_steers_applies_the_torque_and_stops_the_motor_when_the_host_falls_silent() {
    // Both boards steer to a quarter of full lock: the potentiometer at 3.125 V of 5, and the encoder at 25
    // counts of 100.
    for (flags, inputs) in [("", "3125 3000 0 0"), ("-DENCODER_LOCK=100", "0 3000 0 25")] {
        let dir = TestDir::new();
        let built = dir
            .command(concat!(env!("CARGO_MANIFEST_DIR"), "/tools/firmware/build"), &format!(". {flags}"))
            .output()
            .unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        let (wire, _host_end) = MockRig::plug_in(&dir).into_wire();
        let drive =
            TestProcess::start(&mut dir.command(BINARY, "drive --headless --rig port --telemetry out.csv"));
        let mut board = dir.command(dir.path("board").to_str().unwrap(), &format!("rig.elf {inputs}"));
        let _board =
            TestProcess::start(board.stdin(wire).stdout(std::fs::File::create(dir.path("motor")).unwrap()));
        let duty = || {
            std::fs::read_to_string(dir.path("motor"))
                .unwrap()
                .lines()
                .last()?
                .strip_prefix("motor ")?
                .parse::<i32>()
                .ok()
        };

        let turning = dir.wait_for_row("a left turn", |row| row["yaw"] > 0.3);
        assert!((turning["steering"] - 0.25).abs() < 0.005, "{turning:?}");
        wait_for("a torque to the right", || duty().filter(|&duty| duty < -50));
        drive.signal("KILL");
        wait_for("the board's watchdog", || duty().filter(|&duty| duty == 0));
    }
}

#[test]
fn nothing_is_sent_before_the_rigs_first_message_even_after_a_reconnect() {
    let dir = TestDir::new();
    dir.build_mock_drivers();
    let mut rig = MockRig::plug_in(&dir);
    let mut command = dir.command(BINARY, "drive --headless --rig port --telemetry out.csv");
    let drive = TestProcess::start(command.env("LD_PRELOAD", "./drivers.so"));
    for opened in 1..=3 {
        wait_for("the port to be opened", || {
            (dir.driver_values("low_latency").len() == opened).then_some(())
        });
        // Stray bytes, such as a bootloader sends, do not count as a first message.
        rig.line.get_mut().write_all(b"\x14\x10\n").unwrap();
        let now = dir.wait_for_row("a step", |_| true)["time"];
        dir.wait_for_row("several heartbeat intervals", |row| row["time"] > now + 0.5);
        assert_eq!(rig.line.get_ref().bytes_to_read().unwrap(), 0);
        if opened < 3 {
            rig.send("brake=1");
            drop(rig);
            rig = MockRig::plug_in(&dir);
        }
    }
    drive.interrupt();
    assert_eq!(rig.line.get_ref().bytes_to_read().unwrap(), 0, "not even the final zero torque may be sent");
    assert_eq!([dir.driver_values("dtr"), dir.driver_values("low_latency")], [[1; 3]; 2]);
}

#[test]
fn a_rig_gets_end_stop_torque_past_its_lock() {
    let dir = TestDir::new();
    dir.write("rig.toml", "force = { gain = 0, friction = 0, end_stop = 10 }\nrig.rotation = 6");
    let mut rig = MockRig::plug_in(&dir);
    let _drive = TestProcess::start(
        &mut dir.command(BINARY, "drive --headless --rig port --lockstep --controls rig.toml"),
    );
    // The end stop begins 0.1 rad before the end of the rig's travel, and here has a stiffness of 10 N·m/rad.
    for (steering, torque) in [(0.95, 0.0), (1.0, -1.0), (1.1, -4.0), (-1.05, 2.5)] {
        let replies: Vec<Row> = (0..1100).map(|_| rig.send(&format!("steering={steering}"))).collect();
        assert_eq!(replies[1099]["torque"], torque);
    }
}
