//! An emulated input device whose events the test writes while grouser runs, so that it can wait for their effects.

use std::fs::File;
use std::io::Write;
use std::process::Command;

use crate::support::*;

/// `EV_KEY` and `EV_ABS` in linux/input.h.
pub const KEY: u16 = 1;
pub const AXIS: u16 = 3;

/// A named pipe in the place of a device node. umockdev still answers the node's queries.
pub struct EventPipe(File);

impl EventPipe {
    pub fn new(dir: &TestDir) -> Self {
        assert!(dir.command("mkfifo", "events.pipe").status().unwrap().success());
        Self(File::options().read(true).write(true).open(dir.path("events.pipe")).unwrap())
    }

    /// Prepares grouser to run with the mock drivers and this device at `node`, as `NAME.umockdev` and `NAME.ioctl`
    /// describe it.
    pub fn command(&self, dir: &TestDir, name: &str, node: &str, arguments: &str) -> Command {
        dir.build_mock_drivers();
        let script = format!(
            r#"ln -sf "$PWD/events.pipe" "$UMOCKDEV_DIR{node}" && LD_PRELOAD="./drivers.so:$LD_PRELOAD" exec "$@""#
        );
        let mut command =
            dir.command("umockdev-run", &format!("-d {name}.umockdev -i {node}={name}.ioctl -- sh -c"));
        command.args([&script, "sh", BINARY]).args(arguments.split_whitespace());
        command
    }

    /// Reports each of `values` in turn for one axis or button.
    pub fn send(&self, [kind, code]: [u16; 2], values: &[i32]) {
        // A `struct input_event` with no time.
        let event = |kind: u16, code: u16, value: i32| {
            [
                &[0; size_of::<libc::timeval>()][..],
                &kind.to_ne_bytes(),
                &code.to_ne_bytes(),
                &value.to_ne_bytes(),
            ]
            .concat()
        };
        let reports: Vec<u8> =
            values.iter().flat_map(|&value| [event(kind, code, value), event(0, 0, 0)].concat()).collect();
        (&self.0).write_all(&reports).unwrap();
    }
}
