//! Writing vehicle files: setups, units, warnings, and edits while driving.

use serde_json::Value;

use crate::support::*;

fn hash(desk: &Desk, arguments: &str) -> Value {
    desk.json(&format!("run --inputs demo --duration 3 {arguments}"))["state_hash"].clone()
}

#[test]
fn a_setup_is_its_base_with_its_changes() {
    let desk = Desk::new();
    desk.json("new base.toml --copy sports");
    assert_eq!(hash(&desk, "--vehicle base.toml"), hash(&desk, "--vehicle sports"));
    desk.write("setups/a.toml", "extends = '../base.toml'\nremove = ['brakes']\nchassis.mass = '1.5 t'\n[axle.'*']\ntrack = '160 cm'\n[axle.1]\ntrack = 1.7");
    desk.write("b.toml", "extends = 'setups/a.toml'\n[engine.torque.2]\n1 = 400");
    let flags =
        ["brakes={}", "chassis.mass=1500", "axle.0.track=1.6", "axle.1.track=1.7", "engine.torque.2.1=400"]
            .map(|flag| format!("--set vehicle.{flag}"));
    assert_eq!(
        hash(&desk, "--vehicle b.toml"),
        hash(&desk, &format!("--vehicle sports {}", flags.join(" ")))
    );
    assert_ne!(hash(&desk, "--vehicle b.toml"), hash(&desk, "--vehicle sports"));

    for (text, words) in [
        ("extends = 'b.toml'\n[axle.2]\ntrack = 1", &["c.toml:2", "no index"][..]),
        ("extends = 'c.toml'", &["c.toml:1", "circle"]),
        ("extends = 'sedna'", &["c.toml:1", "`sedan`"]),
        ("extends = 'sedan'\nchassis.mass = '3 m'", &["c.toml:2", "kg"]),
        ("extends = 'sedan'\nchassis.mas = 3", &["c.toml:2", "`mass`"]),
        ("extends = 'sedan'\nremove = ['wings']", &["c.toml:2", "wings"]),
        ("extends = 'sedan'\nengine.limit_rpm = 600", &["c.toml:2", "idle"]),
    ] {
        desk.write("c.toml", text);
        desk.fails("check c.toml", 2, words);
    }
    desk.fails("new base.toml", 2, &["--overwrite"]);
}

#[test]
fn check_gives_the_figures_of_the_textbook_formulas() {
    let desk = Desk::new();
    desk.write("a.toml", "extends = 'sedan'\nengine.torque = [[700, '100 lb-ft'], [7000, '275 hp']]");
    let figures = desk.json("check a.toml")["figures"].clone();
    let (corner, pi) = (1442.0 / 2.0 * 1.41 / 2.76_f64, std::f64::consts::PI);
    let radius = 318.0 / 1e3 - (1442.0 / 2.0 * 1.35 / 2.76 + 20.75) * 9.80665 / 270e3;
    for (found, expected) in [
        (&figures["mass"], 1525.0),
        (&figures["peak_power"], 275.0 * 745.7),
        (&figures["axles"][0]["load"], 2.0 * (corner + 20.75) * 9.80665),
        (&figures["axles"][0]["ride_frequency"], (28e3 * 250e3 / 278e3 / corner).sqrt() / (2.0 * pi)),
        (&figures["axles"][0]["damping_ratio"], 2400.0 / (2.0 * (28e3 * corner).sqrt())),
        (&figures["gear_speeds"][1], 7000.0 * pi / 30.0 * radius / (2.34 * 3.64)),
    ] {
        assert!((found.as_f64().unwrap() / expected - 1.0).abs() < 1e-4, "{found} is not {expected}");
    }
}

#[test]
fn check_warns_of_nonsense_and_of_nothing_in_our_own_vehicles() {
    let desk = Desk::new();
    desk.json("new starter.toml");
    for name in desk.json("list")["vehicles"]
        .as_array()
        .unwrap()
        .iter()
        .map(|name| name.as_str().unwrap())
        .chain(["starter.toml"])
    {
        assert_eq!(desk.json(&format!("check {name}"))["warnings"], serde_json::json!([]), "{name}");
    }
    for (line, word) in [
        ("axle.0.suspension.stiffness = 5000", "bottom out"),
        ("gearbox.downshift_rpm = [2300, 6000]", "hunt"),
        ("clutch.max_torque = 99", "slips"),
    ] {
        desk.write("a.toml", format!("extends = 'sedan'\n{line}"));
        desk.fails("check a.toml", 0, &["warning", word, "a.toml:2"]);
    }
}

#[test]
fn the_references_in_the_docs_are_those_of_the_code() {
    for kind in ["vehicle", "terrain"] {
        let page = Desk::new().fails(&format!("schema {kind} --reference"), 0, &[]);
        assert!(
            page == std::fs::read_to_string(repository(&format!("docs/{kind}-keys.md"))).unwrap(),
            "write docs/{kind}-keys.md again"
        );
    }
    let page = Desk::new().fails("signals --reference", 0, &[]);
    assert!(
        page == std::fs::read_to_string(repository("docs/signals.md")).unwrap(),
        "write docs/signals.md again"
    );
}

#[test]
fn writing_out_the_documented_defaults_changes_nothing() {
    let desk = Desk::new();
    let reference = desk.fails("schema --reference", 0, &[]);
    let mut tried = 0;
    for section in reference.split("\n## ").skip(1) {
        let table = section.lines().next().unwrap().trim_matches(['`', '[', ']']);
        let keys = section
            .lines()
            .map(|line| line.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect::<Vec<_>>());
        for cells in keys
            .filter(|cells| cells.len() > 4 && cells[3].parse::<f64>().is_ok() && !table.contains("shape"))
        {
            let (key, vehicle) = (
                format!("{}.{}", table.replace("axle", "axle.1"), cells[1]),
                if table == "motor" { "electric" } else { "sedan" },
            );
            desk.write("a.toml", format!("extends = '{vehicle}'\n{key} = {}", cells[3]));
            if desk.grouser("check a.toml").status.success() {
                desk.write("b.toml", format!("extends = 'a.toml'\nremove = ['{key}']"));
                assert_eq!(hash(&desk, "--vehicle a.toml"), hash(&desk, "--vehicle b.toml"), "{key}");
                tried += 1;
            }
        }
    }
    assert!(tried > 30, "{tried}");
}

#[test]
fn saving_the_file_changes_the_running_vehicle_however_the_editor_saves() {
    let desk = Desk::new();
    let setup = |mass: f64| format!("extends = 'sedan'\nchassis.mass = {mass}\n");
    desk.write("car.toml", setup(1442.0));
    desk.write("in.csv", "time,throttle\n0,0.25\n");
    let mut command = desk.command(
        BINARY,
        "drive --headless --vehicle car.toml --inputs in.csv --telemetry out.csv --record a.mcap --json",
    );
    let drive = Running::start(command.stderr(std::fs::File::create(desk.path("messages")).unwrap()));
    let mass_of = |row: &Row| {
        row.iter().filter(|(name, _)| name.ends_with("_load")).map(|(_, load)| load / 9.80665).sum::<f64>()
            - 83.0
    };
    let weighs = |mass: f64| {
        desk.watch("the new mass", |row| (mass_of(row) / mass - 1.0).abs() < 0.01 && row["vx"] > 2.0)
    };
    weighs(1442.0);
    desk.write("car.toml", setup(1800.0));
    weighs(1800.0);
    desk.write("car.tmp", setup(1200.0));
    std::fs::rename(desk.path("car.tmp"), desk.path("car.toml")).unwrap();
    weighs(1200.0);
    desk.write("car.toml", setup(-5.0));
    wait_for("the error", || desk.read("messages").contains("car.toml:2").then_some(()));
    weighs(1200.0);
    // As vim does: the old file is moved away first.
    std::fs::rename(desk.path("car.toml"), desk.path("car.toml~")).unwrap();
    desk.write("car.toml", setup(1600.0));
    weighs(1600.0);

    let live = result_of(&drive.interrupt());
    let rows = desk.telemetry("out.csv");
    assert!(rows.windows(2).all(|pair| (pair[1]["vx"] - pair[0]["vx"]).abs() < 0.1
        && (-0.01..0.5).contains(&(pair[1]["x"] - pair[0]["x"]))));
    std::fs::remove_file(desk.path("car.toml")).unwrap();
    assert_eq!(desk.json("replay verify a.mcap")["state_hash"], live["state_hash"]);
    assert_eq!(desk.json("replay info a.mcap")["events"].as_array().unwrap().len(), 3);
}
