//! The commands, flags and result formats.

use crate::support::*;

#[test]
fn with_no_display_it_says_so_and_runs_a_scripted_drive() {
    let desk = Desk::new();
    for display in ["", "no-such-socket"] {
        let output = desk.command(BINARY, "").env("WAYLAND_DISPLAY", display).output().unwrap();
        let (said, printed) =
            (String::from_utf8_lossy(&output.stderr), String::from_utf8_lossy(&output.stdout));
        assert!(
            output.status.success() && said.contains("no display") && !said.contains("panicked"),
            "{said}"
        );
        assert!(printed.contains("16000 steps") && printed.contains("state hash"), "{printed}");
    }
    assert!(desk.json("")["vehicle"]["position"][0].as_f64().unwrap() > 100.0);
}

#[test]
fn every_built_in_is_listed_and_passes_its_check_and_every_vehicle_drives() {
    let desk = Desk::new();
    let list = desk.json("list");
    let names = |kind: &str| {
        list[kind]
            .as_array()
            .unwrap()
            .iter()
            .map(|name| name.as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert!(
        ["sedan", "hmmwv", "m113", "mbt"].iter().all(|name| names("vehicles").contains(&name.to_string()))
    );
    for (kind, noun) in [("vehicles", "vehicle"), ("terrains", "terrain"), ("scenarios", "scenario")] {
        names(kind).iter().for_each(|name| assert_eq!(desk.json(&format!("check {name}"))["kind"], noun));
    }
    for vehicle in names("vehicles") {
        let result = desk
            .json(&format!("run --vehicle {vehicle} --terrain proving-ground --inputs launch --duration 4"));
        assert!(result["vehicle"]["speed"].as_f64().unwrap() > 3.0, "{vehicle}: {result}");
    }
}

#[test]
fn telemetry_has_the_promised_columns_at_the_asked_rate() {
    let desk = Desk::new();
    desk.write("turn.csv", "time,steering,throttle\n0,0,0.5\n2,0.2,0.5\n");
    let result =
        desk.json("run --inputs turn.csv --duration 4 --rate 500 --telemetry out.csv --telemetry-rate 50");
    assert_eq!(
        (&result["steps"], &result["sim_time"], &result["overruns"]),
        (&2000.into(), &4.0.into(), &0.into())
    );
    assert!(["mean", "p50", "p99", "max"].iter().all(|key| result["step_us"][key].as_f64().unwrap() > 0.0));
    let header =
        "time,x,y,z,roll,pitch,yaw,vx,vy,vz,ax,ay,az,yaw_rate,steering,throttle,brake,gear,engine_rpm,";
    assert!(std::fs::read_to_string(desk.path("out.csv")).unwrap().starts_with(header));
    let rows = desk.telemetry("out.csv");
    assert_eq!((rows.len(), rows[0]["time"], rows[200]["time"]), (201, 0.0, 4.0));
    assert!(
        (rows[50]["steering"] - 0.1).abs() < 1e-3 && rows[200]["steering"] == 0.2,
        "it is interpolated, then held"
    );
    assert!(
        rows[200]["y"] > 1.0 && rows[200]["yaw"] > 0.1 && rows[200]["ay"] > 1.0,
        "positive steering is left"
    );
}

#[test]
fn a_scenario_finds_its_files_beside_it_and_reports_its_named_bodies() {
    let desk = Desk::new();
    desk.write("site/ground/quad.obj", "v -1 0 -1\nv 1 0 -1\nv 1 1 1\nv -1 1 1\nf 1 2 3 4\n");
    desk.write("site/ground/slope.toml", "[ground]\nmesh = 'quad.obj'\nup = 'y'\nsize = [40, 40, 4]\n");
    let body =
        |name, shape, y| format!("[[body]]\nname = '{name}'\n{shape}\nmass = 2\nposition = [0, {y}, 3.5]\n");
    let bodies =
        body("=crate", "box = { size = [1, 1, 1] }", 0) + &body("ball", "sphere = { radius = 0.5 }", 100);
    desk.write(
        "site/drop.toml",
        format!("format = 1\nterrain = 'ground/slope.toml'\nduration = 2\n{bodies}"),
    );
    let result = desk.json("run site/drop.toml --telemetry out.csv");
    let number = |body: &str, key: &str, axis: usize| result["bodies"][body][key][axis].as_f64().unwrap();
    // The slope is 2 m up at the origin, and falls by 0.1 along +y.
    assert!(
        (number("=crate", "position", 2) + 0.1 * number("=crate", "position", 1)
            - 2.0
            - 0.5 * 1.01_f64.sqrt())
        .abs()
            < 1e-3
    );
    assert!((number("ball", "velocity", 2) + 2.0 * 9.80665).abs() < 1e-6);
    assert_eq!(result["body_count"], 3);
    assert!(desk.telemetry("out.csv")[0].contains_key("body_=crate_x"), "no heading starts like a formula");

    let mesh = desk.json("check site/ground/quad.obj");
    assert_eq!((&mesh["triangles"], &mesh["size"]), (&2.into(), &serde_json::json!([2.0, 1.0, 2.0])));
    assert!((mesh["area"].as_f64().unwrap() - 2.0 * 5.0_f64.sqrt()).abs() < 1e-12);
}

#[test]
fn set_changes_the_vehicle() {
    let desk = Desk::new();
    desk.json("run --duration 0 --set vehicle.chassis.mass=1800 --set vehicle.axle[1].wheel.mass=30 --telemetry out.csv");
    let weight: f64 = desk.telemetry("out.csv")[0]
        .iter()
        .filter(|(name, _)| name.ends_with("_load"))
        .map(|(_, load)| load)
        .sum();
    assert!((weight / 9.80665 - (1800.0 + 2.0 * 20.75 + 2.0 * 30.0)).abs() < 0.1);
}

/// Enough pairs and islands that both the narrow phase and the solver use the other threads.
#[test]
fn the_state_hash_is_the_same_on_1_and_4_threads() {
    let desk = Desk::new();
    let shapes = [
        "box = { size = [0.5, 0.4, 0.3] }",
        "sphere = { radius = 0.25 }",
        "cylinder = { radius = 0.2, length = 0.5 }",
    ];
    let body = |i: usize| {
        let (x, y, z) = (5 + i % 10, (i / 10 % 10) as f64 - 4.5, 0.5 + (i / 100) as f64 * 0.7);
        format!(
            "[[body]]\n{}\nmass = 5\nposition = [{x}, {y}, {z}]\nrotation = [{}, 0.2, 0]\n",
            shapes[i % 3],
            i as f64 * 0.1
        )
    };
    desk.write("pile.toml", format!("vehicle = 'hmmwv'\n{}", (0..300).map(body).collect::<String>()));
    for scene in ["pile.toml --duration 3", "free-drive", "pile.toml --duration 3 --vehicle m113"] {
        let hash = |extra| desk.json(&format!("run {scene} --inputs demo {extra}"))["state_hash"].clone();
        let alone = hash("--threads 1");
        assert_eq!([hash("--threads 2"), hash("--threads 4")], [alone.clone(), alone.clone()]);
        assert_ne!(hash("--threads 1 --set vehicle.chassis.drag_area=0.6301"), alone);
    }
}

#[test]
fn a_headless_drive_makes_every_step_no_faster_than_real_time_and_gives_the_bits_of_a_run() {
    let desk = Desk::new();
    let driven = desk.json("drive --headless --inputs demo --duration 2");
    assert_eq!(driven["steps"], 2000);
    assert!(driven["wall_time"].as_f64().unwrap() >= 2.0);
    assert_eq!(driven["state_hash"], desk.json("run --inputs demo --duration 2")["state_hash"]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_a_drive_with_its_result_and_all_its_telemetry() {
    let desk = Desk::new();
    let drive = Running::start(&mut desk.command(BINARY, "drive --headless --telemetry out.csv --json"));
    desk.watch("the drive to start", |row| row["time"] > 0.2);
    let steps = result_of(&drive.interrupt())["steps"].as_u64().unwrap();
    assert_eq!(desk.telemetry("out.csv").len() as u64, steps / 10 + 1);
}

#[test]
fn bench_gives_the_times_of_the_step_and_of_each_stage() {
    let scene = Desk::new().json("bench --vehicle hatchback --duration 0.5")["scenes"][0].clone();
    assert!(
        scene["steps"] == 500 && scene["bodies"] == 6 && scene["stages"].as_object().unwrap().len() == 7,
        "{scene}"
    );
    for times in [&scene["step_us"], &scene["stages"]["solver"]] {
        assert!(
            [0.0]
                .into_iter()
                .chain(["p50", "p99", "max"].map(|key| times[key].as_f64().unwrap()))
                .is_sorted()
                && times["mean"] != 0.0
        );
    }
}

#[test]
fn bash_completes_commands_and_their_flags() {
    let desk = Desk::new();
    desk.write("complete.bash", desk.grouser("completions bash").stdout);
    let script = "source complete.bash; COMP_WORDS=(grouser run --tele); COMP_CWORD=2; _grouser grouser --tele run; echo ${COMPREPLY[@]}";
    let output = desk.command("bash", "-c").arg(script).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--telemetry --telemetry-rate\n");
}

#[test]
fn the_listed_outputs_are_the_telemetry_and_the_listed_inputs_make_a_script() {
    for vehicle in ["sedan", "m113"] {
        let desk = Desk::new();
        let listed =
            desk.json(&format!("signals --vehicle {vehicle}"))["signals"].as_array().unwrap().clone();
        let all_but = |direction: &str| {
            let signals = listed.iter().filter(|signal| signal["direction"] != direction);
            signals.map(|signal| signal["name"].as_str().unwrap()).collect::<Vec<_>>()
        };
        let inputs = all_but("output");
        desk.write("in.csv", format!("time,{}\n0{}\n", inputs.join(","), ",0".repeat(inputs.len())));
        desk.json(&format!("run --vehicle {vehicle} --inputs in.csv --duration 0.1 --telemetry out.csv"));
        let telemetry = std::fs::read_to_string(desk.path("out.csv")).unwrap();
        assert_eq!(telemetry.lines().next().unwrap(), all_but("input").join(","));
        let roll_rate = listed.iter().find(|signal| signal["name"] == "roll_rate").unwrap();
        assert!(roll_rate["unit"] == "rad/s" && roll_rate["description"].is_string());
    }
}
