//! A serial rig on a pseudo-terminal.

use std::io::{BufRead, BufReader, Write};
use std::time::Duration;

use serialport::{SerialPort, TTYPort};

use crate::support::*;

struct Rig {
    line: BufReader<TTYPort>,
    /// Until the host has opened its end, ours would read as hung up without this.
    _host_end: std::fs::File,
    seq: u64,
}

impl Rig {
    /// Appears as `port` in the desk, as a device does under /dev/serial/by-id.
    fn plug_in(desk: &Desk) -> Self {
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
    fn say(&mut self, message: &str) -> Row {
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

    fn say_until(&mut self, message: &str, test: impl Fn(&Row) -> bool) -> Row {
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
