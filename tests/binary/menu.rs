//! The window's menu, worked by keys and mouse, and the engine sound.

use crate::display::*;
use crate::support::*;

/// The pixels of rows of the menu's first page.
const VEHICLE: [u32; 2] = [300, 91];
const REPLAYS: [u32; 2] = [300, 172];
const SETTINGS_ROW: [u32; 2] = [300, 192];

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn a_choice_by_mouse_and_keys_is_remembered_and_can_be_driven_paused_rewound_and_quit() {
    let dir = TestDir::new();
    let display = Display::start(&dir);
    let window = Window::open(&dir, &display, "--record a.mcap");
    window.send("key Escape");
    // The last of the thirteen vehicles is the truck.
    window.click(&[VEHICLE, [100, 309]]);
    dir.wait_for_text(LAST_CHOICE, "truck-8x8");
    window.send("key Escape Down Down Return Up Up Up Return");
    assert_eq!(
        dir.wait_for_text(LAST_CHOICE, "flat"),
        "format = 1\nscenario = \"free-drive\"\nvehicle = \"truck-8x8\"\nterrain = \"flat\"\n"
    );
    window.send("key o Up Return");
    assert_eq!(window.finish()["body_count"], dir.json("run --vehicle truck-8x8 --duration 0")["body_count"]);
    assert!(dir.json("replay verify a.mcap")["verified"] == true, "the first drive's recording is complete");
    assert!(!dir.read(MESSAGES).contains("ALSA"), "a missing audio device must not be reported");
    assert_eq!(
        dir.path("data/grouser/drives").read_dir().unwrap().count(),
        0,
        "nobody drove, so no drive is kept"
    );

    let window = Window::open(&dir, &display, "");
    window.send("keydown w");
    assert!(dir.wait_for_row("the truck to move", |row| row["x"] > 15.0).contains_key("axle3_left_load"));
    window.send("keyup w key p sleep 2 key minus key p");
    let has_rewound = |rows: &Vec<Row>| rows.windows(2).any(|pair| pair[1]["x"] < pair[0]["x"] - 3.0);
    assert!(
        wait_for("the rewind", || Some(dir.telemetry("out.csv")).filter(has_rewound)).last().unwrap()["x"]
            > 0.0
    );
    let result = window.quit();
    assert!(
        result["wall_time"].as_f64().unwrap() > result["sim_time"].as_f64().unwrap() + 1.0,
        "the pause must stop simulated time: {result}"
    );
    assert_eq!(
        dir.json("replay verify data/grouser/drives/truck-8x8-flat-1.mcap")["state_hash"],
        result["state_hash"]
    );
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn a_choice_or_a_file_that_cannot_be_loaded_leaves_the_drive_running() {
    let dir = TestDir::new();
    dir.write(LAST_CHOICE, "vehicle = 'gone.toml'");
    dir.write("cars/bad.toml", "extends = 'sedan'\nchassis.mass = -1");
    let display = Display::start(&dir);
    let window = Window::open(&dir, &display, "--rate 250");
    dir.wait_for_text(MESSAGES, "gone.toml");
    // A tracked vehicle needs a higher rate than 250 Hz.
    window.send("key Escape Down Return Up Return");
    dir.wait_for_text(MESSAGES, "at least 500 Hz");
    window.send("key Next Next Return Return type cars/bad.toml");
    window.send("key Return");
    dir.wait_for_text(MESSAGES, "bad.toml:2");
    window.send("key Down o keydown w");
    dir.wait_for_row("the car to drive on", |row| row["x"] > 1.0);
    window.send("keyup w");
    window.quit();

    // A last choice that loads, but cannot be simulated, gives way to the default too.
    dir.write("heavy.toml", "extends = 'sedan'\nchassis.mass = 1e11");
    dir.write(LAST_CHOICE, "vehicle = 'heavy.toml'");
    Window::open(&dir, &display, "").quit();
    assert!(dir.read(MESSAGES).contains("the last choice cannot be driven: the simulation diverged"));
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn a_key_is_rebound_by_pressing_it_and_unreadable_settings_are_set_aside() {
    let dir = TestDir::new();
    let broken = [
        (SETTINGS, "volume = 7"),
        (LAST_CHOICE, "vehicle = "),
        ("config/grouser/devices/a.toml", "[[device]]"),
    ];
    broken.iter().for_each(|(name, text)| dir.write(name, text));
    let display = Display::start(&dir);
    let window = Window::open(&dir, &display, "");
    for (name, text) in broken {
        dir.wait_for_text(MESSAGES, &format!("{name}.unreadable-1"));
        assert_eq!(dir.read(&format!("{name}.unreadable-1")), text);
    }
    window.send("key Escape Up Up Up Up Up Return Return Return 7");
    dir.wait_for_text(SETTINGS, "throttle = [\"7\"]");
    window.quit();

    let window = Window::open(&dir, &display, "");
    window.send("key Escape");
    // The second binding is the brake's.
    window.click(&[SETTINGS_ROW, [300, 55], [300, 83]]);
    window.send("key w");
    assert!(dir.wait_for_text(SETTINGS, "brake = [\"W\"]").contains("throttle = [\"7\"]"));
    window.send("key o keydown 7");
    dir.wait_for_row("the new throttle key", |row| row["vx"] > 5.0);
    window.send("keyup 7 keydown w");
    dir.wait_for_row("the new brake key", |row| row["brake"] > 0.0 && row["throttle"] == 0.0);
    window.send("keyup w");
    window.quit();
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn a_saved_replay_becomes_a_test_and_is_played_scrubbed_and_taken_over_by_mouse() {
    let dir = TestDir::new();
    dir.json("run --inputs steady --duration 200 --record a.mcap");
    let display = Display::start(&dir);
    let window = Window::open(&dir, &display, "");
    window.send("key Escape");
    // The first replay, and then the third row of its page.
    window.click(&[REPLAYS, [100, 47], [300, 152]]);
    wait_for("the test", || dir.grouser("test data/grouser/tests").status.success().then_some(()));
    assert_eq!(
        dir.json("replay info data/grouser/tests/a.mcap")["state_hash"],
        dir.json("replay info a.mcap")["state_hash"]
    );
    window.click(&[[300, 112]]);
    dir.wait_for_text(MESSAGES, "holds the drive up to this change");
    // The notice is at the top. The middle of the timeline, and then its button to take over.
    window.click(&[[450, 326]]);
    window.send("sleep 1");
    window.click(&[[350, 308]]);
    wait_for_take_over(&dir);
    window.send("keydown s sleep 2 keyup s");
    window.quit();
    assert_taken_over(&dir, 90.0);
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn a_key_takes_over_from_a_scenarios_script() {
    let dir = TestDir::new();
    dir.write("script.csv", "time,target_speed\n0,10\n1000,10\n");
    let display = Display::start(&dir);
    let window = Window::open(&dir, &display, "--terrain flat --inputs script.csv");
    dir.wait_for_row("the script", |row| row["vx"] > 3.0);
    window.send("keydown a");
    dir.wait_for_row("the driver", |row| row["steering"] > 0.1 && row["throttle"] == 0.0);
    window.send("keyup a");
    window.quit();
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
