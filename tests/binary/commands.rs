//! The basic commands, their flags and the formats of their results.

use crate::support::*;

#[test]
fn without_a_display_it_warns_and_runs_a_scripted_drive() {
    let dir = TestDir::new();
    for display in ["", "no-such-socket"] {
        let output = dir.command(BINARY, "").env("WAYLAND_DISPLAY", display).output().unwrap();
        let (stderr, stdout) =
            (String::from_utf8_lossy(&output.stderr), String::from_utf8_lossy(&output.stdout));
        assert!(
            output.status.success() && stderr.contains("no display") && !stderr.contains("panicked"),
            "{stderr}"
        );
        assert!(stdout.contains("16000 steps") && stdout.contains("state hash"), "{stdout}");
    }
    assert!(dir.json("")["vehicle"]["position"][0].as_f64().unwrap() > 100.0);
}

#[test]
fn every_built_in_is_listed_and_passes_its_check_and_every_vehicle_drives() {
    let dir = TestDir::new();
    let list = dir.json("list");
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
        names(kind).iter().for_each(|name| assert_eq!(dir.json(&format!("check {name}"))["kind"], noun));
    }
    for vehicle in names("vehicles") {
        let result = dir
            .json(&format!("run --vehicle {vehicle} --terrain proving-ground --inputs launch --duration 4"));
        let least_speed = match vehicle.as_str() {
            "tracked-robot" | "skid-steer" => 0.35,
            "semi-truck" => 1.0,
            _ => 3.0,
        };
        assert!(result["vehicle"]["speed"].as_f64().unwrap() > least_speed, "{vehicle}: {result}");
    }
}

#[test]
fn telemetry_has_the_documented_columns_at_the_requested_rate() {
    let dir = TestDir::new();
    dir.write("turn.csv", "time,steering,throttle\n0,0,0.5\n2,0.2,0.5\n");
    let result =
        dir.json("run --inputs turn.csv --duration 4 --rate 500 --telemetry out.csv --telemetry-rate 50");
    assert_eq!(
        (&result["steps"], &result["sim_time"], &result["overruns"]),
        (&2000.into(), &4.0.into(), &0.into())
    );
    assert!(["mean", "p50", "p99", "max"].iter().all(|key| result["step_us"][key].as_f64().unwrap() > 0.0));
    let header =
        "time,x,y,z,roll,pitch,yaw,vx,vy,vz,ax,ay,az,yaw_rate,steering,throttle,brake,gear,engine_rpm,";
    assert!(std::fs::read_to_string(dir.path("out.csv")).unwrap().starts_with(header));
    let rows = dir.telemetry("out.csv");
    assert_eq!((rows.len(), rows[0]["time"], rows[200]["time"]), (201, 0.0, 4.0));
    assert!(
        (rows[50]["steering"] - 0.1).abs() < 1e-3 && rows[200]["steering"] == 0.2,
        "a scripted input is interpolated between rows, and held after the last"
    );
    assert!(
        rows[200]["y"] > 1.0 && rows[200]["yaw"] > 0.1 && rows[200]["ay"] > 1.0,
        "positive steering is left"
    );
}

#[test]
fn a_scenario_resolves_relative_paths_and_reports_its_named_bodies() {
    let dir = TestDir::new();
    dir.write("site/ground/quad.obj", "v -1 0 -1\nv 1 0 -1\nv 1 1 1\nv -1 1 1\nf 1 2 3 4\n");
    dir.write("site/ground/slope.toml", "[ground]\nmesh = 'quad.obj'\nup = 'y'\nsize = [40, 40, 4]\n");
    let body =
        |name, shape, y| format!("[[body]]\nname = '{name}'\n{shape}\nmass = 2\nposition = [0, {y}, 3.5]\n");
    let bodies =
        body("=crate", "box = { size = [1, 1, 1] }", 0) + &body("ball", "sphere = { radius = 0.5 }", 100);
    dir.write("site/drop.toml", format!("format = 1\nterrain = 'ground/slope.toml'\nduration = 2\n{bodies}"));
    let result = dir.json("run site/drop.toml --telemetry out.csv");
    let number = |body: &str, key: &str, axis: usize| result["bodies"][body][key][axis].as_f64().unwrap();
    // The ground is 2 m high at the origin, and has a gradient of -0.1 along y.
    assert!(
        (number("=crate", "position", 2) + 0.1 * number("=crate", "position", 1)
            - 2.0
            - 0.5 * 1.01_f64.sqrt())
        .abs()
            < 1e-3
    );
    assert!((number("ball", "velocity", 2) + 2.0 * 9.80665).abs() < 1e-6);
    assert_eq!(result["body_count"], 3);
    assert!(
        dir.telemetry("out.csv")[0].contains_key("body_=crate_x"),
        "no column name starts like a spreadsheet formula"
    );

    let mesh = dir.json("check site/ground/quad.obj");
    assert_eq!((&mesh["triangles"], &mesh["size"]), (&2.into(), &serde_json::json!([2.0, 1.0, 2.0])));
    assert!((mesh["area"].as_f64().unwrap() - 2.0 * 5.0_f64.sqrt()).abs() < 1e-12);
}

#[test]
fn set_changes_the_vehicle() {
    let dir = TestDir::new();
    dir.json("run --duration 0 --set vehicle.chassis.mass=1800 --set vehicle.axle[1].wheel.mass=30 --telemetry out.csv");
    let weight: f64 = dir.telemetry("out.csv")[0]
        .iter()
        .filter(|(name, _)| name.ends_with("_load"))
        .map(|(_, load)| load)
        .sum();
    assert!((weight / 9.80665 - (1800.0 + 2.0 * 20.75 + 2.0 * 30.0)).abs() < 0.1);
}

/// The pile has enough pairs and islands for both the narrow phase and the solver to run in parallel.
#[test]
fn the_state_hash_is_the_same_on_1_and_4_threads() {
    let dir = TestDir::new();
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
    dir.write("pile.toml", format!("vehicle = 'hmmwv'\n{}", (0..300).map(body).collect::<String>()));
    for scene in ["pile.toml --duration 3", "free-drive", "pile.toml --duration 3 --vehicle m113"] {
        let hash = |extra| dir.json(&format!("run {scene} --inputs demo {extra}"))["state_hash"].clone();
        let single_threaded = hash("--threads 1");
        assert_eq!(
            [hash("--threads 2"), hash("--threads 4")],
            [single_threaded.clone(), single_threaded.clone()]
        );
        assert_ne!(hash("--threads 1 --set vehicle.chassis.drag_area=0.6301"), single_threaded);
    }
}

#[test]
fn a_headless_drive_is_no_faster_than_real_time_and_matches_a_run_bit_for_bit() {
    let dir = TestDir::new();
    let driven = dir.json("drive --headless --inputs demo --duration 2");
    assert_eq!(driven["steps"], 2000);
    assert!(driven["wall_time"].as_f64().unwrap() >= 2.0);
    assert_eq!(driven["state_hash"], dir.json("run --inputs demo --duration 2")["state_hash"]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_a_drive_with_its_result_and_all_its_telemetry() {
    let dir = TestDir::new();
    let drive = TestProcess::start(&mut dir.command(BINARY, "drive --headless --telemetry out.csv --json"));
    dir.wait_for_row("the drive to start", |row| row["time"] > 0.2);
    let steps = json_result(&drive.interrupt())["steps"].as_u64().unwrap();
    assert_eq!(dir.telemetry("out.csv").len() as u64, steps / 10 + 1);
}

#[test]
fn bench_gives_the_times_of_the_step_and_of_each_stage() {
    let scene = TestDir::new().json("bench --vehicle hatchback --duration 0.5")["scenes"][0].clone();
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
    let dir = TestDir::new();
    dir.write("complete.bash", dir.grouser("completions bash").stdout);
    let script = "source complete.bash; COMP_WORDS=(grouser run --tele); COMP_CWORD=2; _grouser grouser --tele run; echo ${COMPREPLY[@]}";
    let output = dir.command("bash", "-c").arg(script).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "--telemetry --telemetry-rate\n");
}

#[test]
fn listed_outputs_are_the_telemetry_columns_and_listed_inputs_are_valid_script_columns() {
    for vehicle in ["sedan", "m113"] {
        let dir = TestDir::new();
        let listed = dir.json(&format!("signals --vehicle {vehicle}"))["signals"].as_array().unwrap().clone();
        let all_but = |direction: &str| {
            let signals = listed.iter().filter(|signal| signal["direction"] != direction);
            signals.map(|signal| signal["name"].as_str().unwrap()).collect::<Vec<_>>()
        };
        let inputs = all_but("output");
        dir.write("in.csv", format!("time,{}\n0{}\n", inputs.join(","), ",0".repeat(inputs.len())));
        dir.json(&format!("run --vehicle {vehicle} --inputs in.csv --duration 0.1 --telemetry out.csv"));
        let telemetry = std::fs::read_to_string(dir.path("out.csv")).unwrap();
        assert_eq!(telemetry.lines().next().unwrap(), all_but("input").join(","));
        let roll_rate = listed.iter().find(|signal| signal["name"] == "roll_rate").unwrap();
        assert!(roll_rate["unit"] == "rad/s" && roll_rate["description"].is_string());
    }
}

#[test]
fn check_takes_a_setup_that_changes_a_trailer_for_a_vehicle() {
    let dir = TestDir::new();
    dir.write("light.toml", "extends = 'semi-truck'\ntrailer.0.chassis.mass = 10000\n");
    assert_eq!(dir.json("check light.toml")["kind"], "vehicle");
}
