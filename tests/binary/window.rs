//! The window under Xvfb, and screenshots, on Mesa's software Vulkan.

use std::io::{BufRead, BufReader};

use crate::support::*;

struct Display {
    name: String,
    _server: Running,
}

impl Display {
    fn start(desk: &Desk) -> Self {
        let mut server =
            Running::start(&mut desk.command("Xvfb", "-displayfd 1 -nolisten tcp -screen 0 1280x720x24"));
        let number = BufReader::new(server.0.as_mut().unwrap().stdout.as_mut().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        Self { name: format!(":{number}"), _server: server }
    }

    fn xdotool(&self, desk: &Desk, arguments: &str) {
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
    assert!(at(640, 50)[2] > at(640, 50)[0] + 30, "the sky is blue");
    let shades: std::collections::BTreeSet<_> = (0..1280).map(|x| at(x, 690)[1]).collect();
    assert!(shades.len() > 15 && shades.last() > Some(&60), "the ground is lit and has a grain: {shades:?}");
}
