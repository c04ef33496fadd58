//! The window, worked by an emulated gamepad alone.

use crate::display::*;
use crate::event_pipe::{AXIS, EventPipe, KEY};
use crate::gamepad::{NODE, write_gamepad_description};
use crate::support::*;

const LEFT_TRIGGER: [u16; 2] = [AXIS, 2];
const RIGHT_TRIGGER: [u16; 2] = [AXIS, 5];
/// `BTN_X`, which an Xbox pad has on the left.
const WEST: [u16; 2] = [KEY, 0x133];

struct Pad(EventPipe);

impl Pad {
    fn plug_in(dir: &TestDir) -> Self {
        write_gamepad_description(dir);
        Self(EventPipe::new(dir))
    }

    fn open<'a>(&self, dir: &'a TestDir, display: &'a Display, arguments: &str) -> Window<'a> {
        let window = Window::start(dir, display, self.0.command(dir, "pad", NODE, arguments));
        dir.wait_for_text(MESSAGES, "gamepad connected");
        window
    }

    /// Presses and releases each of the named buttons in turn.
    fn press(&self, buttons: &str) {
        for button in buttons.split_whitespace() {
            let (control, value) = match button {
                "A" => ([KEY, 0x130], 1),
                "B" => ([KEY, 0x131], 1),
                "start" => ([KEY, 0x13b], 1),
                "left" => ([AXIS, 16], -1),
                "right" => ([AXIS, 16], 1),
                "up" => ([AXIS, 17], -1),
                "down" => ([AXIS, 17], 1),
                other => panic!("no button {other}"),
            };
            self.0.send(control, &[value, 0]);
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }
}

#[test]
#[ignore = "needs Xvfb, xdotool, umockdev and a Vulkan driver; tools/test installs them and runs this"]
fn a_gamepad_alone_chooses_a_vehicle_and_a_terrain_drives_and_quits() {
    let dir = TestDir::new();
    let (display, pad) = (Display::start(&dir), Pad::plug_in(&dir));
    let window = pad.open(&dir, &display, "");
    pad.press("start down A up A");
    dir.wait_for_text(LAST_CHOICE, "vehicle = \"mbt\"");
    pad.press("start down down A up up up A");
    dir.wait_for_text(LAST_CHOICE, "vehicle = \"mbt\"\nterrain = \"flat\"");
    pad.press("start up A");
    assert_eq!(window.finish()["body_count"], dir.json("run --vehicle mbt --duration 0")["body_count"]);

    let window = pad.open(&dir, &display, "");
    pad.0.send(RIGHT_TRIGGER, &[255]);
    assert!(dir.wait_for_row("the tank to move", |row| row["x"] > 0.5).contains_key("turret_angle"));
    pad.press("start up A");
    window.finish();
}

#[test]
#[ignore = "needs Xvfb, xdotool, umockdev and a Vulkan driver; tools/test installs them and runs this"]
fn a_gamepad_alone_rebinds_a_control_which_lasts_and_holding_the_brake_reverses() {
    let dir = TestDir::new();
    let (display, pad) = (Display::start(&dir), Pad::plug_in(&dir));
    let window = pad.open(&dir, &display, "--terrain flat");
    pad.press("start down down down down down down A A A");
    pad.0.send(WEST, &[1, 0]);
    assert!(
        dir.wait_for_text(SETTINGS, "throttle = [\"West\"]").contains("drive = []"),
        "the button has one action"
    );
    pad.press("start");
    pad.0.send(WEST, &[1]);
    dir.wait_for_row("the button to open the throttle", |row| row["throttle"] == 1.0);
    pad.0.send(WEST, &[0]);
    pad.press("start up A");
    window.finish();

    let window = pad.open(&dir, &display, "--terrain flat");
    pad.0.send(RIGHT_TRIGGER, &[255]);
    pad.0.send(LEFT_TRIGGER, &[255]);
    dir.wait_for_row("reversing, which the old throttle would prevent", |row| {
        row["vx"] < -1.0 && row["brake"] == 0.0
    });
    pad.0.send(LEFT_TRIGGER, &[0]);
    pad.0.send(WEST, &[1]);
    dir.wait_for_row("driving forwards again", |row| row["vx"] > 1.0);
    pad.press("start up A");
    window.finish();
}

#[test]
#[ignore = "needs Xvfb, xdotool, umockdev and a Vulkan driver; tools/test installs them and runs this"]
fn a_gamepad_alone_changes_a_spring_saves_the_setup_and_finds_it_after_a_restart() {
    let dir = TestDir::new();
    let (display, pad) = (Display::start(&dir), Pad::plug_in(&dir));
    let window = pad.open(&dir, &display, "--terrain flat");
    // Open the rear suspension, stiffen it twice by 2%, and save under the second name that is offered.
    pad.press("start down down down down A up up up A right right B down down down down A right A");
    let setup = dir.wait_for_text("data/grouser/setups/sedan-soft-1.toml", "stiffness");
    assert_eq!(setup, "format = 1\nextends = \"sedan\"\n\n[axle.1.suspension]\nstiffness = 32250.0\n");
    dir.wait_for_text(LAST_CHOICE, "sedan-soft-1.toml");
    pad.press("start up A");
    window.finish();

    std::fs::remove_file(dir.path(LAST_CHOICE)).unwrap();
    let window = pad.open(&dir, &display, "--vehicle electric");
    pad.press("start down A up A");
    dir.wait_for_text(LAST_CHOICE, "setups/sedan-soft-1.toml");
    pad.press("start up A");
    window.finish();
}

#[test]
#[ignore = "needs Xvfb, xdotool, umockdev and a Vulkan driver; tools/test installs them and runs this"]
fn a_gamepad_alone_plays_a_saved_replay_skips_ahead_and_takes_over() {
    let dir = TestDir::new();
    dir.json("run --inputs steady --duration 200 --record a.mcap");
    let (display, pad) = (Display::start(&dir), Pad::plug_in(&dir));
    let window = pad.open(&dir, &display, "");
    pad.press("start down down down down down A A A");
    dir.wait_for_text(MESSAGES, "holds the drive up to this change");
    pad.press(&"right ".repeat(20));
    // The window passes the skips on with its next frames.
    std::thread::sleep(std::time::Duration::from_secs(4));
    pad.0.send(LEFT_TRIGGER, &[255]);
    wait_for_take_over(&dir);
    std::thread::sleep(std::time::Duration::from_millis(300));
    pad.press("start up A");
    window.finish();
    assert_taken_over(&dir, 50.0);
}
