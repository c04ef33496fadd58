//! A serial rig on a pseudo-terminal.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd};
use std::time::Duration;

use serialport::{SerialPort, TTYPort};

use crate::support::*;

pub struct Rig {
    line: BufReader<TTYPort>,
    /// Until the host has opened its end, ours would read as hung up without this.
    _host_end: std::fs::File,
    seq: u64,
}

impl Rig {
    /// Appears as `port` in the desk, as a device does under /dev/serial/by-id.
    pub fn plug_in(desk: &Desk) -> Self {
        let (inherited, host_end) = TTYPort::pair().unwrap();
        // The pair stays open across exec, where it would keep an unplugged rig alive. A clone does not.
        let mut ours = inherited.try_clone_native().unwrap();
        ours.set_timeout(Duration::from_secs(30)).unwrap();
        let path = host_end.name().unwrap();
        std::fs::remove_file(desk.path("port")).ok();
        std::os::unix::fs::symlink(&path, desk.path("port")).unwrap();
        Self { line: BufReader::new(ours), _host_end: std::fs::File::open(path).unwrap(), seq: 0 }
    }

    /// Sends a message, and returns the fields of the reply that echoes it.
    pub fn say(&mut self, message: &str) -> Row {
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

    pub fn say_until(&mut self, message: &str, test: impl Fn(&Row) -> bool) -> Row {
        wait_for(message, || Some(self.say(message)).filter(&test))
    }
}

#[test]
fn a_rig_steers_the_car_is_watched_for_silence_and_may_be_plugged_in_again() {
    let desk = Desk::new();
    let mut rig = Rig::plug_in(&desk);
    let drive =
        Running::start(&mut desk.command(BINARY, "drive --headless --rig port --telemetry out.csv --json"));
    rig.line.get_mut().write_all(b"\xff\x00boot v1.2\nthrottle=nan\n").unwrap();

    let reply = rig.say_until("steering=0.25 throttle=0.6", |reply| reply["speed"] > 6.0);
    assert!(
        reply["torque"] < 0.0 && reply["rpm"] > 700.0 && reply["gear"] >= 1.0,
        "the wheel pulls back to the middle: {reply:?}"
    );
    let left = desk.telemetry("out.csv").pop().unwrap();
    assert!(left["yaw_rate"] > 0.1 && left["y"] > 0.0 && left["steering"] == 0.25, "{left:?}");

    let silent = desk.watch("the watchdog", |row| row["throttle"] == 0.0 && row["vx"].abs() < 0.01);
    assert!(silent["brake"] > 0.0);

    drop(rig);
    let mut rig = Rig::plug_in(&desk);
    rig.say_until("steering=-0.25 throttle=0.6", |reply| reply["speed"] > 6.0);
    assert!(desk.telemetry("out.csv").pop().unwrap()["yaw_rate"] < -0.1);
    rig.say_until("gear=N", |reply| reply["gear"] == 0.0);

    let counts = &result_of(&drive.interrupt())["rig"];
    assert_eq!((&counts["bad_lines"], &counts["reconnects"]), (&2.into(), &1.into()));
}

#[test]
fn in_lockstep_the_same_messages_give_the_same_bits_however_they_are_timed() {
    let hashes = [false, true].map(|is_burst| {
        let desk = Desk::new();
        let mut rig = Rig::plug_in(&desk);
        let drive = Running::start(
            &mut desk.command(BINARY, "drive --headless --rig port --lockstep --duration 1.5 --json"),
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
                rig.say(&message);
                // Longer than the watchdog would wait.
                std::thread::sleep(Duration::from_millis(if step == 700 { 250 } else { 0 }));
            }
        }
        let result = result_of(&drive.finish());
        assert!(result["steps"] == 1500 && result["vehicle"]["speed"].as_f64() > Some(3.0), "{result}");
        result["state_hash"].clone()
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn bare_values_drive_through_a_profile_and_the_torque_is_limited_and_ends_at_zero() {
    let desk = Desk::new();
    desk.write(
        "rig.toml",
        "force.max_torque = 0.5\n[rig]\nframing = 'csv'\ncolumns = 2\naxis = [{ control = 'steering', source = 0, rest = 512, full = 0 },\n\
         { control = 'throttle', source = 1, rest = 1000, full = 0 }]",
    );
    let mut rig = Rig::plug_in(&desk);
    let drive = Running::start(
        &mut desk.command(BINARY, "drive --headless --rig port --controls rig.toml --telemetry out.csv"),
    );
    wait_for("a hard bend", || {
        rig.line.get_mut().write_all(b"384,400\r\n").unwrap();
        desk.telemetry("out.csv")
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
fn a_rig_that_never_reads_holds_up_nothing() {
    let desk = Desk::new();
    let mut rig = Rig::plug_in(&desk);
    let drive = Running::start(
        &mut desk.command(BINARY, "drive --headless --rig port --lockstep --duration 20 --json"),
    );
    for _ in 0..20_000 {
        rig.line.get_mut().write_all(b"throttle=0.3\n").unwrap();
    }
    let result = result_of(&drive.finish());
    assert!(result["steps"] == 20_000 && result["rig"]["unsent_replies"].as_u64() > Some(0), "{result}");
}

#[test]
#[ignore = "needs an AVR compiler and simavr; tools/test installs them and runs this"]
fn the_firmware_steers_feels_the_torque_and_lets_go_when_the_host_falls_silent() {
    // A quarter of full lock: 3.125 V of 5, or 25 counts of 100.
    for (flags, inputs) in [("", "3125 3000 0 0"), ("-DENCODER_LOCK=100", "0 3000 0 25")] {
        let desk = Desk::new();
        let built = desk
            .command(concat!(env!("CARGO_MANIFEST_DIR"), "/tools/firmware/build"), &format!(". {flags}"))
            .output()
            .unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        let Rig { line, _host_end, .. } = Rig::plug_in(&desk);
        // SAFETY: the port gives up its descriptor, which nothing else owns.
        let wire = unsafe { OwnedFd::from_raw_fd(line.into_inner().into_raw_fd()) };
        let drive =
            Running::start(&mut desk.command(BINARY, "drive --headless --rig port --telemetry out.csv"));
        let mut board = desk.command(desk.path("board").to_str().unwrap(), &format!("rig.elf {inputs}"));
        let _board =
            Running::start(board.stdin(wire).stdout(std::fs::File::create(desk.path("motor")).unwrap()));
        let duty = || {
            std::fs::read_to_string(desk.path("motor"))
                .unwrap()
                .lines()
                .last()?
                .strip_prefix("motor ")?
                .parse::<i32>()
                .ok()
        };

        let turning = desk.watch("a left turn", |row| row["yaw"] > 0.3);
        assert!((turning["steering"] - 0.25).abs() < 0.005, "{turning:?}");
        wait_for("a pull to the right", || duty().filter(|&duty| duty < -50));
        drive.signal("KILL");
        wait_for("the board's watchdog", || duty().filter(|&duty| duty == 0));
    }
}

#[test]
fn nothing_is_sent_before_the_rig_has_spoken_even_after_it_returns() {
    let desk = Desk::new();
    desk.build_drivers();
    let mut rig = Rig::plug_in(&desk);
    let mut command = desk.command(BINARY, "drive --headless --rig port --telemetry out.csv");
    let drive = Running::start(command.env("LD_PRELOAD", "./drivers.so"));
    for opened in 1..=3 {
        wait_for("the port to be opened", || {
            (desk.driver_values("low_latency").len() == opened).then_some(())
        });
        // A bootloader's noise is no message.
        rig.line.get_mut().write_all(b"\x14\x10\n").unwrap();
        let now = desk.watch("a step", |_| true)["time"];
        desk.watch("many heartbeats' time", |row| row["time"] > now + 0.5);
        assert_eq!(rig.line.get_ref().bytes_to_read().unwrap(), 0);
        if opened < 3 {
            rig.say("brake=1");
            drop(rig);
            rig = Rig::plug_in(&desk);
        }
    }
    drive.interrupt();
    assert_eq!(rig.line.get_ref().bytes_to_read().unwrap(), 0, "not even the last zero torque");
    assert_eq!([desk.driver_values("dtr"), desk.driver_values("low_latency")], [[1; 3]; 2]);
}

#[test]
fn a_rig_feels_the_end_stop_past_its_lock() {
    let desk = Desk::new();
    desk.write("rig.toml", "force = { gain = 0, friction = 0, end_stop = 10 }\nrig.rotation = 6");
    let mut rig = Rig::plug_in(&desk);
    let _drive = Running::start(
        &mut desk.command(BINARY, "drive --headless --rig port --lockstep --controls rig.toml"),
    );
    // The stop begins 0.1 rad before the end of the rig's travel.
    for (steering, torque) in [(0.95, 0.0), (1.0, -1.0), (1.1, -4.0), (-1.05, 2.5)] {
        let replies: Vec<Row> = (0..1100).map(|_| rig.say(&format!("steering={steering}"))).collect();
        assert_eq!(replies[1099]["torque"], torque);
    }
}
