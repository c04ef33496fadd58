//! The window under Xvfb, and screenshots, on Mesa's software Vulkan.

use std::io::{BufRead, BufReader};

use crate::support::*;

pub struct Display {
    pub name: String,
    server: Running,
}

impl Display {
    pub fn start(desk: &Desk) -> Self {
        let mut server =
            Running::start(&mut desk.command("Xvfb", "-displayfd 1 -nolisten tcp -screen 0 1280x720x24"));
        let number = BufReader::new(server.0.as_mut().unwrap().stdout.as_mut().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        Self { name: format!(":{number}"), server }
    }

    pub fn xdotool(&self, desk: &Desk, arguments: &str) {
        let output = desk.command("xdotool", arguments).env("DISPLAY", &self.name).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn keys_turn_the_car_their_way_and_pause_reset_and_quit() {
    let desk = Desk::new();
    let display = Display::start(&desk);
    let drive = Running::start(
        desk.command(BINARY, "--terrain flat --telemetry out.csv --json").env("DISPLAY", &display.name),
    );
    let keys = |arguments| display.xdotool(&desk, arguments);
    desk.watch("the window", |row| row["time"] > 0.0);
    keys("search --name grouser windowfocus --sync");

    keys("keydown w keydown a");
    let left = desk.watch("a turn", |row| row["yaw"].abs() > 0.2);
    assert!(left["yaw_rate"] > 0.0 && left["steering"] > 0.0 && left["throttle"] > 0.0, "{left:?}");
    keys("keyup w keyup a key c key h");
    desk.watch("the keys to be let go", |row| row["steering"] == 0.0 && row["throttle"] == 0.0);
    keys("key BackSpace");
    desk.watch("the reset", |row| row["x"].abs() < 0.01 && row["yaw"].abs() < 0.001);

    keys("keydown Right keydown Up");
    let right = desk.watch("a turn", |row| row["yaw"].abs() > 0.2);
    assert!(right["yaw_rate"] < 0.0 && right["steering"] < 0.0, "{right:?}");

    keys("keyup Right keyup Up key p sleep 4 key Escape");
    let result = result_of(&drive.finish());
    assert!(
        result["wall_time"].as_f64().unwrap() > result["sim_time"].as_f64().unwrap() + 1.0,
        "the pause held: {result}"
    );
}

#[test]
#[ignore = "needs a Vulkan driver; tools/test installs one and runs this"]
fn a_screenshot_shows_the_car_on_textured_ground_under_a_sky() {
    let desk = Desk::new();
    desk.json("screenshot --terrain flat --inputs launch --at 2 --no-overlay --output car.png");
    let picture = image::open(desk.path("car.png")).unwrap().into_rgb8();
    let at = |x, y| picture.get_pixel(x, y).0.map(i32::from);
    let is_red = |[r, g, b]: [i32; 3]| r > 100 && r > 3 * g && r > 3 * b;
    assert!(
        (500..800).flat_map(|x| (300..520).map(move |y| (x, y))).filter(|&(x, y)| is_red(at(x, y))).count()
            > 10_000
    );
    let [blue, white] = [30..255, 0..12]
        .map(|tint| (0..1280).filter(|&x| tint.contains(&(at(x, 20)[2] - at(x, 20)[0]).abs())).count());
    assert!(blue > 400 && white > 20, "the sky is blue, with clouds: {blue}, {white}");
    let shades: std::collections::BTreeSet<_> = (0..1280).map(|x| at(x, 690)[1]).collect();
    assert!(shades.len() > 15 && shades.last() > Some(&60), "the ground is lit and has a grain: {shades:?}");
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn a_click_throws_a_ball_at_what_is_under_it_and_a_key_doubles_the_step() {
    let desk = Desk::new();
    desk.write(
        "target.toml",
        "[[body]]\nname = 'box'\nbox = { size = [1, 1, 1] }\nmass = 5\nposition = [0, 0, 0.5]",
    );
    let display = Display::start(&desk);
    let drive = Running::start(
        desk.command(BINARY, "target.toml --telemetry out.csv --json").env("DISPLAY", &display.name),
    );
    desk.watch("the window", |row| row["time"] > 0.0);
    // The camera looks along -y at the middle of the scene, and in software the window is 640 by 360.
    display.xdotool(&desk, "search --name grouser windowfocus --sync key b key x key bracketright");
    display.xdotool(&desk, "search --name grouser mousemove --window %1 320 180 sleep 0.5 click 1");
    desk.watch("the hit", |row| row["body_box_y"] < -0.3);
    display.xdotool(&desk, "key Escape");
    let result = result_of(&drive.finish());
    assert!(result["steps"].as_f64().unwrap() < 990.0 * result["sim_time"].as_f64().unwrap(), "{result}");
    assert_eq!(result["body_count"], 3);
}

#[test]
#[ignore = "needs a Vulkan driver; tools/test installs one and runs this"]
fn a_screenshot_can_show_which_bodies_sleep_and_both_sides_of_their_contacts() {
    let desk = Desk::new();
    desk.json("screenshot soft-bodies --at 1 --states --contacts --no-overlay --output states.png");
    let picture = image::open(desk.path("states.png")).unwrap().into_rgb8();
    let count = |test: fn(i32, i32, i32) -> bool| {
        picture.pixels().filter(|pixel| test(pixel[0].into(), pixel[1].into(), pixel[2].into())).count()
    };
    assert!(count(|r, g, b| r > g + 40 && g > b + 40) > 3000, "the soft bodies are orange");
    assert!(count(|r, g, b| b > g + 30 && g > r + 15 && r < 100) > 500, "the bricks are blue");
    assert!(count(|r, g, b| r > 200 && g < 70 && b < 70) > 500, "red marks");
    assert!(count(|r, g, b| r < 70 && g > 200 && b > 200) > 100, "cyan marks");
}

#[test]
#[ignore = "needs Xvfb and a Vulkan driver; tools/test installs them and runs this"]
fn the_physics_goes_on_while_the_window_waits_for_a_frozen_display() {
    let desk = Desk::new();
    let display = Display::start(&desk);
    let _drive = Running::start(
        desk.command(BINARY, "--terrain flat --telemetry out.csv").env("DISPLAY", &display.name),
    );
    let frozen_at = desk.watch("the window", |row| row["time"] > 1.0)["time"];
    display.server.signal("STOP");
    desk.watch("five more seconds", |row| row["time"] > frozen_at + 5.0);
    display.server.signal("CONT");
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn live_drives_with_a_rig_a_reset_a_ball_and_a_rewind_verify_on_any_thread_count_without_their_files() {
    for (source, flags) in [
        ("vehicles/sedan.toml", "--terrain flat --vehicle mine.toml"),
        ("vehicles/m113.toml", "--terrain flat --vehicle mine.toml"),
        ("config/scenarios/soft-bodies.toml", "mine.toml"),
    ] {
        let desk = Desk::new();
        let (display, mut rig, mut rng) =
            (Display::start(&desk), crate::rig::Rig::plug_in(&desk), fastrand::Rng::with_seed(4));
        desk.copy(source, "mine.toml");
        let arguments = format!("{flags} --rig port --record live.mcap --telemetry out.csv --json");
        let drive = Running::start(desk.command(BINARY, &arguments).env("DISPLAY", &display.name));
        desk.watch("the window", |row| row["time"] > 0.0);
        display.xdotool(&desk, "search --name grouser windowfocus --sync mousemove --window %1 320 200");
        for action in ["click 1", "key minus", "key BackSpace", "click 1"] {
            for _ in 0..20 {
                rig.say(&format!("steering={} throttle={}", rng.f64() - 0.5, rng.f64()));
                std::thread::sleep(std::time::Duration::from_millis(rng.u64(..40)));
            }
            display.xdotool(&desk, action);
        }
        wait_for("the last ball", || {
            (desk.json("replay info live.mcap")["events"].as_array()?.len() == 4).then_some(())
        });
        display.xdotool(&desk, "key Escape");
        let live = result_of(&drive.finish());
        std::fs::remove_file(desk.path("mine.toml")).unwrap();
        for threads in [1, 2, 4] {
            assert_eq!(
                desk.json(&format!("replay verify live.mcap --threads {threads}"))["state_hash"],
                live["state_hash"]
            );
        }
        if let Some(folder) = std::env::var_os("GROUSER_KEEP") {
            std::fs::copy(
                desk.path("live.mcap"),
                std::path::Path::new(&folder).join(source.replace('/', "-") + ".mcap"),
            )
            .unwrap();
        }
    }
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn a_replay_is_scrubbed_taken_over_and_saved_with_a_key() {
    let desk = Desk::new();
    desk.json("run --inputs steady --duration 100 --record a.mcap");
    let display = Display::start(&desk);
    let play = Running::start(
        desk.command(BINARY, "replay play a.mcap --telemetry out.csv --json").env("DISPLAY", &display.name),
    );
    desk.watch("the window", |row| row["time"] > 0.0);
    // In a window of 640 by 360, the timeline runs from x = 300 to 617.
    display.xdotool(&desk, "search --name grouser windowfocus --sync key p mousemove --window %1 554 339 sleep 0.5 click 1 key period");
    desk.watch("the click", |row| (row["time"] - 80.0).abs() < 1.0);
    display.xdotool(&desk, "key minus key period");
    let held = desk.watch("the key", |row| (row["time"] - 77.0).abs() < 1.0)["time"];
    display.xdotool(&desk, "keydown s");
    desk.watch("the brake", |row| row["brake"] == 1.0 && row["throttle"] == 0.0);
    display.xdotool(&desk, "keyup s key F5");
    wait_for("the copy", || desk.grouser("test drive-1.mcap").status.success().then_some(()));
    display.xdotool(&desk, "key Escape");
    result_of(&play.finish());
    let parted = desk.json("replay diff a.mcap drive-1.mcap")["first_input"]["time"].as_f64().unwrap();
    assert!((parted - held).abs() < 0.02, "{parted} and {held}");
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn the_tuning_panel_changes_the_car_and_saves_only_that_number() {
    let desk = Desk::new();
    let text = "# mine\r\nextends = 'sedan'\r\n[chassis]\r\nmass = \"1.5 t\"  # with me\r\n";
    desk.write("car.toml", text);
    let display = Display::start(&desk);
    let drive = Running::start(
        desk.command(BINARY, "--vehicle car.toml --terrain flat --telemetry out.csv --json")
            .env("DISPLAY", &display.name),
    );
    let before = desk.watch("the window", |row| row["time"] > 0.0)["axle0_left_load"];
    display.xdotool(&desk, "search --name grouser windowfocus --sync key Tab shift+Right");
    desk.watch("a tenth more", |row| row["axle0_left_load"] > 1.08 * before);
    display.xdotool(&desk, "key F2");
    wait_for("the file", || (desk.read("car.toml") == text.replace("1.5 t", "1.65 t")).then_some(()));
    display.xdotool(&desk, "key Escape");
    result_of(&drive.finish());
}
