//! Bad input gives an error that names the file, the place in it and the cause.

use crate::support::*;

const SEDAN: &str = include_str!("../../vehicles/sedan.toml");

/// Runs grouser, and asserts that it exits with `code` and prints every one of `phrases` on stderr.
#[track_caller]
fn assert_error(dir: &TestDir, arguments: &str, code: i32, phrases: &[&str]) {
    let output = dir.grouser(arguments);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(code), "{arguments}: {stderr}");
    assert!(
        phrases.iter().all(|phrase| stderr.contains(phrase)),
        "{arguments}: wanted {phrases:?} in: {stderr}"
    );
}

#[test]
fn a_vehicle_error_names_its_file_line_and_cause() {
    let dir = TestDir::new();
    for (good, bad, cause) in [
        ("drag_area =", "drag_aera =", "unknown key `drag_aera`; did you mean `drag_area`?"),
        ("[gearbox]", "[gearbx]", "did you mean `gearbox`?"),
        ("mass = 1442.0", "mass = -1442.0", "`chassis.mass` must be positive, but is -1442"),
        ("mass = 1442.0", "mass = nan", "`mass` must be a finite number, but is nan"),
        ("mass = 1442.0", "mass = \"heavy\"", "expected a number"),
        ("mass = 1442.0", "mass = 14 42", ""),
        ("[2500, 300]", "[1400, 300]", "engine speeds must rise, but 1400 follows 1500"),
        ("radius = 0.318", "radius = 0.0", "`axle.1.tyre.radius` must be from 0.01 to 10"),
        ("max_angle = 0.58", "max_angle = 33", "in radians"),
        ("[0.0, 0.0, 0.52]", "[2.0, 0.0, 0.52]", "an axle would lift"),
        ("format = 1", "format = 2", "only `format = 1`"),
    ] {
        let line = SEDAN.lines().position(|line| line.contains(good)).unwrap() + 1;
        dir.write("car.toml", SEDAN.replacen(good, bad, 1));
        for command in ["check car.toml", "run --vehicle car.toml"] {
            assert_error(&dir, command, 2, &[cause, &format!("--> car.toml:{line}:")]);
        }
    }
}

#[test]
fn a_shoe_count_that_does_not_fit_reports_the_range_that_does() {
    let dir = TestDir::new();
    dir.write("tank.toml", include_str!("../../vehicles/m113.toml").replace("[63, 64]", "[63, 70]"));
    let stderr = String::from_utf8(dir.grouser("check tank.toml").stderr).unwrap();
    assert!(stderr.contains("70 shoes do not fit") && stderr.contains("--> tank.toml:"), "{stderr}");
    let counts = stderr
        .split("`adjustment`, ")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .filter_map(|word| word.parse::<i32>().ok());
    let [min_shoes, max_shoes] = counts.collect::<Vec<_>>()[..] else { panic!("{stderr}") };
    let run =
        |left, right| format!("run --vehicle m113 --duration 0 --set vehicle.tracks.shoes=[{left},{right}]");
    dir.json(&run(min_shoes, max_shoes));
    assert_error(&dir, &run(min_shoes - 1, max_shoes), 2, &["do not fit"]);
    assert_error(&dir, &run(min_shoes, max_shoes + 1), 2, &["do not fit"]);
}

#[test]
fn a_missing_file_names_the_line_that_asked_for_it() {
    let dir = TestDir::new();
    dir.write("a/scene.toml", "duration = 1\nterrain = 'hills.toml'\n");
    assert_error(
        &dir,
        "run a/scene.toml",
        2,
        &["cannot read a/hills.toml: no such file", "--> a/scene.toml:2:11"],
    );
    dir.write("a/hills.toml", "\n\n[ground]\nmesh = 'hills.obj'\n");
    assert_error(
        &dir,
        "check a/scene.toml",
        2,
        &["cannot read a/hills.obj: no such file", "--> a/hills.toml:4:8"],
    );
    assert_error(&dir, "run --vehicle none.toml", 2, &["cannot read none.toml: no such file"]);
    assert_error(&dir, "run --vehicle sedna", 2, &["did you mean `sedan`?"]);
    assert_error(&dir, "drive --headless --rig ./no-port", 2, &["cannot open the rig on ./no-port"]);
}

#[test]
fn an_error_in_a_flag_names_its_cause() {
    let dir = TestDir::new();
    for (arguments, cause) in [
        ("--set vehicle.chassis.mas=1", "did you mean `mass`?\n  --> --set vehicle.chassis.mas=1"),
        ("--set vehicle.chassis.mass=-1", "must be positive, but is -1\n  --> --set vehicle.chassis.mass=-1"),
        ("--set vehicle.axle.5.track=1", "not an index into a list of 2"),
        ("--set vehicel.chassis.mass=1", "did you mean `vehicle`?"),
        ("--set mass", "KEY=VALUE"),
        ("--rate 0", "from 50 to 100000"),
        ("--vehicle m113 --rate 200", "at least 500 Hz"),
        ("--duration nan", "expected a number"),
        ("--threads 0", "--threads"),
        ("--telemetry no/folder.csv", "cannot write no/folder.csv"),
    ] {
        assert_error(&dir, &format!("run {arguments}"), 2, &[cause]);
    }
}

#[test]
fn a_rejected_run_overwrites_no_file() {
    let dir = TestDir::new();
    dir.write("drive.csv", "time,throttle\n0,1\n");
    assert_error(&dir, "run --inputs drive.csv --telemetry ./drive.csv", 2, &["this run reads that file"]);
    assert_error(&dir, "run --vehicle none --telemetry drive.csv", 2, &["unknown vehicle"]);
    assert_eq!(std::fs::read_to_string(dir.path("drive.csv")).unwrap(), "time,throttle\n0,1\n");
}

#[test]
fn a_file_over_the_size_limit_is_rejected_without_being_read() {
    let dir = TestDir::new();
    std::fs::File::create(dir.path("huge.obj")).unwrap().set_len(1 << 30).unwrap();
    assert_error(&dir, "check huge.obj", 2, &["huge.obj", "limit of 512 MiB"]);
}

#[test]
fn a_diverged_simulation_reports_the_body_and_the_step() {
    let dir = TestDir::new();
    // With almost no inertia and no engine braking, the engine's speed diverges as soon as the throttle
    // opens.
    dir.write("late.csv", "time,throttle,gear\n0,0,N\n1,0,N\n1,1,N\n2,1,N\n");
    let arguments = "run --inputs late.csv --set vehicle.engine.inertia=1e-6 --set vehicle.engine.braking=[[0,0]] --telemetry out.csv";
    assert_error(&dir, arguments, 1, &["diverged at step 1001", "`engine`"]);
    assert_eq!(dir.telemetry("out.csv").len(), 101, "the telemetry so far is kept");
}
