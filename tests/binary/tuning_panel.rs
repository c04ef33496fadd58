//! The tuning panel, worked by keys and mouse, and the ways in which a tune could be lost.

use crate::display::*;
use crate::support::*;

const SETUP: &str = "data/grouser/setups/sedan-setup-1.toml";
/// Opens the panel and the chassis, and makes the first number there, the mass, 10% larger.
const HEAVIER: &str = "key Tab Down Down Down Down Return shift+Right";

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn the_tuning_panel_changes_the_car_and_saves_only_the_edited_value() {
    let dir = TestDir::new();
    let text = "# mine\r\nextends = 'sedan'\r\n[chassis]\r\nmass = \"1.5 t\"  # with me\r\n";
    dir.write("car.toml", text);
    let display = Display::start(&dir);
    let window = Window::open(&dir, &display, "--vehicle car.toml --terrain flat");
    let before = dir.telemetry("out.csv")[0]["axle0_left_load"];
    window.send(HEAVIER);
    dir.wait_for_row("10% more load", |row| row["axle0_left_load"] > 1.08 * before);
    // The change to the next number is undone.
    window.send("key Down Right ctrl+z F2");
    wait_for("the file", || (dir.read("car.toml") == text.replace("1.5 t", "1.65 t")).then_some(()));
    dir.wait_for_text(MESSAGES, "saved car.toml");
    window.quit();
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn a_spring_is_typed_in_another_unit_saved_by_name_and_found_after_a_restart() {
    let dir = TestDir::new();
    let display = Display::start(&dir);
    let window = Window::open(&dir, &display, "--terrain flat");
    window.send("key Tab Up Up Up Return");
    // A stiffness in a unit that does not suit it is refused, and a new damping is cancelled.
    window.send("key Return 3 k g Return Down Return 5 Escape Up");
    dir.wait_for_text(MESSAGES, "kg cannot be converted");
    window.click(&[[585, 43]]);
    window.send("type 200lbf/in");
    window.send("key Return Escape Down Down Down Down Down Return type wet_road");
    window.send("key Return");
    let setup = dir.wait_for_text("data/grouser/setups/wet_road.toml", "[axle.1.suspension]\nstiffness = ");
    assert_eq!(setup.matches(" = ").count(), 3, "{setup}");
    // NIST SP 811: 1 lbf/in is 175.1268 N/m.
    assert_within(&setup.rsplit(' ').next().unwrap().trim().parse().unwrap(), 200.0 * 175.1268, 1e-6);
    dir.wait_for_text(LAST_CHOICE, "wet_road.toml");
    window.quit();

    std::fs::remove_file(dir.path(LAST_CHOICE)).unwrap();
    let window = Window::open(&dir, &display, "");
    window.send("key Escape Down Return Prior Return");
    dir.wait_for_text(LAST_CHOICE, "setups/wet_road.toml");
    window.quit();
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn a_saved_setup_is_the_vehicle_from_then_on_so_an_edit_of_it_is_loaded_and_kept() {
    let dir = TestDir::new();
    let display = Display::start(&dir);
    let window = Window::open(&dir, &display, "--terrain flat");
    window.send(&format!("{HEAVIER} F2"));
    dir.wait_for_text(MESSAGES, "sedan-setup-1.toml");
    dir.write(SETUP, dir.read(SETUP) + "drag_area = 0.9 # by hand\n");
    dir.wait_for_text(MESSAGES, "reloaded");
    window.send("key shift+Right F2");
    assert!(dir.wait_for_text(SETUP, "mass = 1745.0").contains("drag_area = 0.9 # by hand"));
    wait_for("the second save", || (dir.read(MESSAGES).matches("saved ").count() == 2).then_some(()));
    window.quit();
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn a_tune_outlasts_escape_and_a_change_of_terrain_and_quitting_asks_about_it() {
    let dir = TestDir::new();
    let display = Display::start(&dir);
    let window = Window::open(&dir, &display, "");
    // Escape leaves the part, closes the panel, and opens the menu.
    window.send(&format!("{HEAVIER} Escape Escape Escape Down Down Return Up Up Up Return"));
    dir.wait_for_text(LAST_CHOICE, "flat");
    // Another vehicle would lose the tune, so that asks, and is cancelled. So is the first attempt to quit.
    window.send("key Escape Down Return Up Return Escape o F10 Up Return");
    window.send("key F10 Return");
    window.finish();
    assert!(dir.read(SETUP).ends_with("[chassis]\nmass = 1586.0\n"));
    assert!(dir.read(LAST_CHOICE).contains("sedan-setup-1.toml"));
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn a_drive_that_diverges_starts_again_with_its_tune() {
    let dir = TestDir::new();
    let display = Display::start(&dir);
    // In neutral, this engine's speed diverges as soon as the throttle opens.
    let window = Window::open(
        &dir,
        &display,
        "--set vehicle.engine.inertia=1e-6 --set vehicle.engine.braking=[[0,0]]",
    );
    window.send(&format!("{HEAVIER} n keydown s"));
    dir.wait_for_row("the brake", |row| row["brake"] == 1.0);
    window.send("keyup s keydown w");
    dir.wait_for_text(MESSAGES, "the drive starts again");
    window.send("keyup w key F10 Return");
    window.finish();
    assert!(dir.read(SETUP).contains("mass = 1586.0"));
}

#[test]
#[ignore = "needs Xvfb, xdotool and a Vulkan driver; tools/test installs them and runs this"]
fn ctrl_c_saves_an_unsaved_tune_as_a_setup() {
    let dir = TestDir::new();
    let display = Display::start(&dir);
    let window = Window::open(&dir, &display, "--terrain flat");
    let before = dir.telemetry("out.csv")[0]["axle0_left_load"];
    window.send(HEAVIER);
    dir.wait_for_row("10% more load", |row| row["axle0_left_load"] > 1.08 * before);
    window.process.signal("INT");
    window.finish();
    assert!(dir.read("data/grouser/setups/sedan-unsaved-1.toml").contains("mass = 1586.0"));
    assert!(dir.read(MESSAGES).contains("sedan-unsaved-1.toml"));
}
