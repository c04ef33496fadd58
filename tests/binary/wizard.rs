//! The window's calibration wizard, with an emulated wheel and a mock serial rig.

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::display::*;
use crate::event_pipe::{AXIS, EventPipe, KEY};
use crate::rig::MockRig;
use crate::support::*;
use crate::wheels::{WHEEL, describe_node};

/// Opens the menu, the settings, and their page for wheels and rigs.
const DEVICES_PAGE: &str = "key Escape Up Up Up Up Up Return Down Return";

/// Waits until the wizard asks for something that `words` are part of, and listens to the keys again.
#[track_caller]
fn wait_for_prompt(dir: &TestDir, words: &str) {
    dir.wait_for_text(MESSAGES, words);
    std::thread::sleep(Duration::from_millis(400));
}

#[test]
#[ignore = "needs Xvfb, xdotool, umockdev and a Vulkan driver; tools/test installs them and runs this"]
fn a_wheel_is_calibrated_in_the_window_tested_and_driven_with() {
    let dir = TestDir::new();
    let (display, wheel) = (Display::start(&dir), EventPipe::new(&dir));
    let node = describe_node(&dir, 0, WHEEL, false);
    let window = Window::start(&dir, &display, wheel.command(&dir, "0", &node, "--terrain flat"));
    window.send(&format!("{DEVICES_PAGE} Return"));
    for (prompt, axis, values) in [
        ("left", 0, [480, 0, 300, 510]),
        ("right", 0, [540, 1000, 700, 490]),
        ("throttle", 2, [950, 200, 600, 1000]),
    ] {
        wait_for_prompt(&dir, prompt);
        wheel.send([AXIS, axis], &values);
    }
    // It has no brake, clutch or handbrake.
    wait_for_prompt(&dir, "brake");
    window.send("key Return Return Return");
    for (prompt, paddle) in [("shift up", 0x124), ("shift down", 0x125)] {
        wait_for_prompt(&dir, prompt);
        wheel.send([KEY, paddle], &[1, 0]);
    }
    wait_for_prompt(&dir, "shifter");
    // It has no shifter or menu button. Its motor gives 2 N·m.
    window.send("key Return Return Down Right Right Right Right Down Down Return");
    let profile = dir.wait_for_text("config/grouser/devices/1234-0000.toml", "peak_torque = 2.0");
    assert!(profile.contains("rotation = 15.7") && profile.contains("shift_up = 292"), "{profile}");

    // Halve the strength, and test it: 0.6 N·m each way is 30% of the motor's torque.
    window.send(&format!("key Down Down {} Down Return", "Left ".repeat(10)));
    wait_for("the test's push to the right", || {
        dir.driver_values("level").into_iter().find(|&level| level < -9000)
    });
    let levels = dir.driver_values("level");
    assert!(
        levels.iter().find(|&&level| level != 0) > Some(&0) && levels.iter().all(|level| level.abs() < 9900),
        "{levels:?}"
    );

    // The downshift paddle goes back through the three pages.
    wheel.send([KEY, 0x125], &[1, 0, 1, 0, 1, 0]);
    wheel.send([AXIS, 0], &[400]);
    wheel.send([AXIS, 2], &[600]);
    let row = dir.wait_for_row("the wheel to drive", |row| row["yaw"] > 0.1);
    assert!(
        row["steering"] >= 0.2 && (row["throttle"] - quantise_live_input(0.47 / 0.97)).abs() < 1e-6,
        "{row:?}"
    );
    window.quit();
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn a_csv_rig_is_calibrated_in_the_window_connected_again_after_a_restart_and_disconnected() {
    let dir = TestDir::new();
    let (display, (wire, _host_end)) = (Display::start(&dir), MockRig::plug_in(&dir).into_wire());
    // The rig's steering and throttle readings, or `None` to switch it off.
    let readings = Arc::new(Mutex::new(Some([512, 20])));
    let (sent, mut wire) = (readings.clone(), std::fs::File::from(wire));
    let mut replies = wire.try_clone().unwrap();
    std::thread::spawn(move || std::io::copy(&mut replies, &mut std::io::sink()));
    std::thread::spawn(move || {
        for count in 0.. {
            let Some([steering, throttle]) = *sent.lock().unwrap() else { return };
            wire.write_all(format!("{count},{steering},{throttle}\r\n").as_bytes()).ok();
            std::thread::sleep(Duration::from_millis(10));
        }
    });
    let hold = |values| {
        *readings.lock().unwrap() = Some(values);
        std::thread::sleep(Duration::from_millis(300));
    };

    let window = Window::open(&dir, &display, "--terrain flat");
    window.send(&format!("{DEVICES_PAGE} Down Return Return type port"));
    window.send("key Return Down Down Return");
    for (prompt, extreme) in [("left", [12, 20]), ("right", [1012, 20]), ("throttle", [512, 820])] {
        wait_for_prompt(&dir, prompt);
        [extreme, [512, 20]].into_iter().for_each(hold);
    }
    wait_for_prompt(&dir, "brake");
    window.send("key Return Return Return Down Return");
    assert!(dir.wait_for_text(SETTINGS, "rig_port = \"port\"").contains("seq_column = 0"));
    dir.wait_for_text(MESSAGES, "is connected");
    window.send("key o");
    hold([412, 820]);
    dir.wait_for_row("the rig to drive", |row| row["steering"] == 0.2 && row["throttle"] == 1.0);
    window.quit();

    let window = Window::open(&dir, &display, "--terrain flat");
    dir.wait_for_row("the rig to drive again", |row| row["steering"] == 0.2);
    window.send(&format!("{DEVICES_PAGE} Down Return o"));
    let freed_at = dir.wait_for_row("the rig to be disconnected", |row| row["steering"] == 0.0)["time"];
    assert_eq!(dir.wait_for_row("a second more", |row| row["time"] > freed_at + 1.0)["brake"], 0.0);
    window.quit();
    *readings.lock().unwrap() = None;
}
