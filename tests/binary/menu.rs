//! The window's menu, by keys and by a pad, and its sound.

use serde_json::Value;

use crate::devices::{NODE, describe_pad};
use crate::support::*;
use crate::window::Display;

fn last_choice(desk: &Desk) -> String {
    wait_for("the choice", || std::fs::read_to_string(desk.path("config/grouser/last.toml")).ok())
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn the_menu_changes_the_drive_which_is_remembered_driven_paused_rewound_and_quit() {
    let desk = Desk::new();
    let display = Display::start(&desk);
    let keys = |arguments| display.xdotool(&desk, arguments);
    let start = || {
        let drive = Running::start(
            desk.command(BINARY, "--telemetry out.csv --record a.mcap --overwrite --json")
                .env("DISPLAY", &display.name),
        );
        desk.watch("the window", |row| row["time"] > 0.0);
        keys("search --name grouser windowfocus --sync");
        drive
    };
    let drive = start();
    // The last vehicle is the truck, and the second terrain is `flat`.
    keys("key o Down Down Left Down Right Right Return");
    assert_eq!(
        last_choice(&desk),
        "format = 1\nscenario = \"free-drive\"\nvehicle = \"truck-8x8\"\nterrain = \"flat\"\n"
    );
    keys("key o Up Return");
    let output = drive.finish();
    assert_eq!(
        result_of(&output)["body_count"],
        desk.json("run --vehicle truck-8x8 --duration 0")["body_count"]
    );
    assert!(desk.json("replay verify a.mcap")["verified"] == true, "the first drive's recording is whole");
    assert!(!String::from_utf8_lossy(&output.stderr).contains("ALSA"), "no audio device is no news");

    std::fs::remove_file(desk.path("out.csv")).unwrap();
    let drive = start();
    keys("keydown w");
    let moving = desk.watch("the truck to move", |row| row["x"] > 15.0);
    assert!(moving.contains_key("axle3_left_load"), "it is the truck again");
    keys("keyup w key p sleep 2 key minus key p");
    let rows = wait_for("the rewind", || {
        Some(desk.telemetry("out.csv"))
            .filter(|rows| rows.windows(2).any(|pair| pair[1]["x"] < pair[0]["x"] - 3.0))
    });
    assert!(rows.last().unwrap()["x"] > 0.0);
    keys("key Escape");
    let result = result_of(&drive.finish());
    assert!(
        result["wall_time"].as_f64().unwrap() > result["sim_time"].as_f64().unwrap() + 1.0,
        "the pause held: {result}"
    );
    assert_eq!(desk.json("replay verify a.mcap")["state_hash"], result["state_hash"]);
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn a_choice_that_cannot_be_driven_leaves_the_drive_as_it_was() {
    let desk = Desk::new();
    desk.write("config/grouser/last.toml", "vehicle = 'gone.toml'");
    let display = Display::start(&desk);
    let drive = Running::start(
        desk.command(BINARY, "--rate 250 --telemetry out.csv --json").env("DISPLAY", &display.name),
    );
    desk.watch("the window", |row| row["time"] > 0.0);
    // Tracks need a higher rate.
    display.xdotool(&desk, "search --name grouser windowfocus --sync key o Down Down Right Right Right Right Return sleep 3 key Escape keydown w");
    desk.watch("the car to drive on", |row| row["x"] > 1.0);
    display.xdotool(&desk, "keyup w key Escape");
    let said = String::from_utf8(drive.finish().stderr).unwrap();
    assert!(said.contains("gone.toml") && said.contains("at least 500 Hz"), "{said}");
}

#[test]
#[ignore = "needs Xvfb, umockdev and a Vulkan driver; tools/test installs them and runs this"]
fn a_pad_alone_chooses_a_vehicle_drives_it_and_quits() {
    const START: [i32; 2] = [1, 0x13b];
    const SOUTH: [i32; 2] = [1, 0x130];
    const ACROSS: [i32; 2] = [3, 16];
    const DOWN: [i32; 2] = [3, 17];
    const TRIGGER: [i32; 2] = [3, 5];
    let desk = Desk::new();
    describe_pad(&desk);
    let (mut time, mut events) = (0.0, String::new());
    // Each waits, then holds a control at a value.
    let presses = [
        (0.1, DOWN, 0, 0.1),
        (10.0, START, 1, 0.1),
        (0.3, DOWN, 1, 0.1),
        (0.1, DOWN, 1, 0.1),
        (0.1, ACROSS, 1, 0.1),
        (0.1, SOUTH, 1, 0.1),
        (4.0, TRIGGER, 255, 2.0),
        (0.1, START, 1, 0.1),
        (0.3, DOWN, -1, 0.1),
        (0.1, SOUTH, 1, 0.1),
    ];
    for (wait, [kind, code], value, held) in presses {
        for (pause, value) in [(wait, value), (held, 0)] {
            time += pause;
            events += &format!("E: {time:.6} {kind:04x} {code:04x} {value}\nE: {time:.6} 0000 0000 0\n");
        }
    }
    desk.write("pad.events", events);
    let display = Display::start(&desk);
    let mut command =
        desk.command("umockdev-run", &format!("-d pad.umockdev -i {NODE}=pad.ioctl -e {NODE}=pad.events --"));
    let result: Value =
        result_of(&Running::start(command.arg(BINARY).arg("--json").env("DISPLAY", &display.name)).finish());
    assert!(last_choice(&desk).contains("electric"));
    assert!(result["vehicle"]["position"][0].as_f64().unwrap() > 1.0, "{result}");
}

#[test]
#[ignore = "needs Xvfb, a Vulkan driver and ALSA's library; tools/test installs them and runs this"]
fn an_idling_six_sounds_at_three_times_its_speed() {
    const SECOND: usize = 48_000;
    let desk = Desk::new();
    desk.write(
        "alsa.conf",
        "pcm.default { type file; slave.pcm { type null }; file 'sound.raw'; format raw }",
    );
    let display = Display::start(&desk);
    let _drive = Running::start(
        desk.command(BINARY, "--terrain flat --telemetry out.csv").env("DISPLAY", &display.name),
    );
    let rpm = desk.watch("the window", |row| row["time"] > 1.0)["engine_rpm"];
    let read = || std::fs::read(desk.path("sound.raw")).unwrap_or_default();
    let from = read().len() / 4;
    let bytes =
        wait_for("a second of sound", || Some(read()).filter(|bytes| bytes.len() / 4 > from + SECOND));
    let left: Vec<f64> = bytes
        .chunks_exact(4)
        .skip(from)
        .take(SECOND)
        .map(|both| i16::from_le_bytes([both[0], both[1]]).into())
        .collect();
    let strength = |hertz: u32| {
        let part = |wave: fn(f64) -> f64| {
            left.iter()
                .enumerate()
                .map(|(at, sample)| {
                    sample * wave(std::f64::consts::TAU * f64::from(hertz) * at as f64 / SECOND as f64)
                })
                .sum::<f64>()
        };
        (part(f64::sin).hypot(part(f64::cos)) / SECOND as f64) as u32
    };
    let loudest = (10..200).max_by_key(|&hertz| strength(hertz)).unwrap();
    assert!(
        (f64::from(loudest) - 3.0 * rpm / 60.0).abs() < 1.0 && strength(loudest) > 300,
        "{loudest} Hz at {rpm} rpm"
    );
}
