//! The window's menu, operated by keyboard and by gamepad, and the engine sound.

use serde_json::Value;

use crate::gamepad::{NODE, write_gamepad_description};
use crate::support::*;
use crate::window::Display;

/// Waits for the menu to save its selection, and returns the text of that file.
/// The file is created empty, to be locked, a moment before it is written.
fn saved_selection(dir: &TestDir) -> String {
    wait_for("the choice", || {
        std::fs::read_to_string(dir.path("config/grouser/last.toml")).ok().filter(|text| !text.is_empty())
    })
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn a_menu_selection_is_remembered_and_can_be_driven_paused_rewound_and_quit() {
    let dir = TestDir::new();
    let display = Display::start(&dir);
    let keys = |arguments| display.xdotool(&dir, arguments);
    let start = || {
        let drive = TestProcess::start(
            dir.command(BINARY, "--telemetry out.csv --record a.mcap --overwrite --json")
                .env("DISPLAY", &display.name),
        );
        dir.wait_for_row("the window", |row| row["time"] > 0.0);
        keys("search --name grouser windowfocus --sync");
        drive
    };
    let drive = start();
    // The last vehicle is the truck, and the second terrain is `flat`.
    keys("key o Down Down Left Down Right Right Return");
    assert_eq!(
        saved_selection(&dir),
        "format = 1\nscenario = \"free-drive\"\nvehicle = \"truck-8x8\"\nterrain = \"flat\"\n"
    );
    keys("key o Up Return");
    let output = drive.finish();
    assert_eq!(
        json_result(&output)["body_count"],
        dir.json("run --vehicle truck-8x8 --duration 0")["body_count"]
    );
    assert!(dir.json("replay verify a.mcap")["verified"] == true, "the first drive's recording is complete");
    assert!(
        !String::from_utf8_lossy(&output.stderr).contains("ALSA"),
        "a missing audio device must not be reported"
    );

    std::fs::remove_file(dir.path("out.csv")).unwrap();
    let drive = start();
    keys("keydown w");
    let moving = dir.wait_for_row("the truck to move", |row| row["x"] > 15.0);
    assert!(moving.contains_key("axle3_left_load"), "it is the truck again");
    keys("keyup w key p sleep 2 key minus key p");
    let rows = wait_for("the rewind", || {
        Some(dir.telemetry("out.csv"))
            .filter(|rows| rows.windows(2).any(|pair| pair[1]["x"] < pair[0]["x"] - 3.0))
    });
    assert!(rows.last().unwrap()["x"] > 0.0);
    keys("key Escape");
    let result = json_result(&drive.finish());
    assert!(
        result["wall_time"].as_f64().unwrap() > result["sim_time"].as_f64().unwrap() + 1.0,
        "the pause must stop simulated time: {result}"
    );
    assert_eq!(dir.json("replay verify a.mcap")["state_hash"], result["state_hash"]);
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn an_invalid_menu_selection_leaves_the_current_drive_running() {
    let dir = TestDir::new();
    dir.write("config/grouser/last.toml", "vehicle = 'gone.toml'");
    let display = Display::start(&dir);
    let drive = TestProcess::start(
        dir.command(BINARY, "--rate 250 --telemetry out.csv --json").env("DISPLAY", &display.name),
    );
    dir.wait_for_row("the window", |row| row["time"] > 0.0);
    // Select a tracked vehicle, which needs a higher rate than 250 Hz.
    display.xdotool(&dir, "search --name grouser windowfocus --sync key o Down Down Right Right Right Right Right Return sleep 3 key Escape keydown w");
    dir.wait_for_row("the car to drive on", |row| row["x"] > 1.0);
    display.xdotool(&dir, "keyup w key Escape");
    let stderr = String::from_utf8(drive.finish().stderr).unwrap();
    assert!(stderr.contains("gone.toml") && stderr.contains("at least 500 Hz"), "{stderr}");
}

#[test]
#[ignore = "needs Xvfb, umockdev and a Vulkan driver; tools/test installs them and runs this"]
fn a_gamepad_alone_selects_a_vehicle_drives_it_and_quits() {
    // Each control is an evdev [event type, code].
    const START: [i32; 2] = [1, 0x13b];
    const SOUTH: [i32; 2] = [1, 0x130];
    const DPAD_X: [i32; 2] = [3, 16];
    const DPAD_Y: [i32; 2] = [3, 17];
    const TRIGGER: [i32; 2] = [3, 5];
    let dir = TestDir::new();
    write_gamepad_description(&dir);
    let (mut time, mut events) = (0.0, String::new());
    // Each entry is (seconds to wait, control, value, seconds to hold it).
    let presses = [
        (0.1, DPAD_Y, 0, 0.1),
        (10.0, START, 1, 0.1),
        (0.3, DPAD_Y, 1, 0.1),
        (0.1, DPAD_Y, 1, 0.1),
        (0.1, DPAD_X, 1, 0.1),
        (0.1, SOUTH, 1, 0.1),
        (4.0, TRIGGER, 255, 2.0),
        (0.1, START, 1, 0.1),
        (0.3, DPAD_Y, -1, 0.1),
        (0.1, SOUTH, 1, 0.1),
    ];
    for (wait, [kind, code], value, held) in presses {
        for (pause, value) in [(wait, value), (held, 0)] {
            time += pause;
            events += &format!("E: {time:.6} {kind:04x} {code:04x} {value}\nE: {time:.6} 0000 0000 0\n");
        }
    }
    dir.write("pad.events", events);
    let display = Display::start(&dir);
    let mut command =
        dir.command("umockdev-run", &format!("-d pad.umockdev -i {NODE}=pad.ioctl -e {NODE}=pad.events --"));
    let result: Value = json_result(
        &TestProcess::start(command.arg(BINARY).arg("--json").env("DISPLAY", &display.name)).finish(),
    );
    assert!(saved_selection(&dir).contains("electric"));
    assert!(result["vehicle"]["position"][0].as_f64().unwrap() > 1.0, "{result}");
}

#[test]
#[ignore = "needs Xvfb, a Vulkan driver and ALSA's library; tools/test installs them and runs this"]
fn an_idling_six_cylinder_engine_is_loudest_at_three_times_its_crank_frequency() {
    /// One second of sound, in samples.
    const SAMPLES_PER_SECOND: usize = 48_000;
    let dir = TestDir::new();
    dir.write(
        "alsa.conf",
        "pcm.default { type file; slave.pcm { type null }; file 'sound.raw'; format raw }",
    );
    let display = Display::start(&dir);
    let _drive = TestProcess::start(
        dir.command(BINARY, "--terrain flat --telemetry out.csv").env("DISPLAY", &display.name),
    );
    let rpm = dir.wait_for_row("the window", |row| row["time"] > 1.0)["engine_rpm"];
    let read = || std::fs::read(dir.path("sound.raw")).unwrap_or_default();
    let start = read().len() / 4;
    let bytes = wait_for("a second of sound", || {
        Some(read()).filter(|bytes| bytes.len() / 4 > start + SAMPLES_PER_SECOND)
    });
    let left: Vec<f64> = bytes
        .chunks_exact(4)
        .skip(start)
        .take(SAMPLES_PER_SECOND)
        .map(|frame| i16::from_le_bytes([frame[0], frame[1]]).into())
        .collect();
    // The magnitude of the discrete Fourier transform at one frequency.
    let magnitude = |hertz: u32| {
        let correlation = |wave: fn(f64) -> f64| {
            left.iter()
                .enumerate()
                .map(|(index, sample)| {
                    sample
                        * wave(
                            std::f64::consts::TAU * f64::from(hertz) * index as f64
                                / SAMPLES_PER_SECOND as f64,
                        )
                })
                .sum::<f64>()
        };
        (correlation(f64::sin).hypot(correlation(f64::cos)) / SAMPLES_PER_SECOND as f64) as u32
    };
    let loudest = (10..200).max_by_key(|&hertz| magnitude(hertz)).unwrap();
    assert!(
        (f64::from(loudest) - 3.0 * rpm / 60.0).abs() < 1.0 && magnitude(loudest) > 300,
        "{loudest} Hz at {rpm} rpm"
    );
}
