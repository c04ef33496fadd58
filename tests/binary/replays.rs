//! Recording a drive, and the `replay` commands.

use crate::support::*;

fn number(value: &serde_json::Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn a_replay_embeds_all_its_files_and_exports_the_same_telemetry_as_the_run() {
    let dir = TestDir::new();
    dir.copy("vehicles/sports.toml", "mine/car.toml");
    dir.copy("vehicles/sports.tir", "mine/sports.tir");
    dir.write("mine/hill.obj", "v -99 -99 0\nv 300 -99 9\nv 300 99 9\nv -99 99 0\nf 1 2 3 4\n");
    dir.write("mine/hill.toml", "[ground]\nmesh = 'hill.obj'\nup = 'z'");
    dir.write("mine/in.csv", "time,throttle,steering,gear\n0,0,0,N\n1,0.7,0,D\n2,0.7,0,D\n4,1,-0.3,2\n");
    dir.write("mine/day.toml", "terrain = 'hill.toml'\nvehicle = 'car.toml'\ninputs = 'in.csv'");
    let run =
        dir.json("run mine/day.toml --set vehicle.chassis.mass=1500 --record a.mcap --telemetry run.csv");
    std::fs::remove_dir_all(dir.path("mine")).unwrap();

    for command in ["replay verify a.mcap", "replay info a.mcap", "replay play a.mcap", "run a.mcap"] {
        let result = dir.json(command);
        assert_eq!(
            (&result["state_hash"], &result["steps"]),
            (&run["state_hash"], &run["steps"]),
            "{command}"
        );
    }
    dir.json("replay export a.mcap --telemetry again.csv --inputs in.csv --files out");
    assert_eq!(dir.read("again.csv"), dir.read("run.csv"));
    assert_eq!(dir.grouser("replay export a.mcap").stdout, dir.read("run.csv").as_bytes());
    let again = dir.json("run out/mine/day.toml --set vehicle.chassis.mass=1500 --inputs in.csv");
    assert_eq!(again["state_hash"], run["state_hash"]);

    dir.json("replay export a.mcap --stored --telemetry stored.csv");
    let (stored, exact) = (dir.telemetry("stored.csv"), dir.telemetry("run.csv"));
    assert_eq!(stored.len(), 81);
    for (stored, exact) in stored.iter().zip(exact.iter().step_by(5)) {
        assert!(
            exact.iter().all(|(name, value)| (stored[name] - value).abs() <= 6e-4 * value.abs() + 6e-5),
            "{stored:?}"
        );
    }
}

#[test]
fn a_replay_drives_a_changed_vehicle_and_diff_finds_the_first_difference() {
    let dir = TestDir::new();
    dir.json("run --inputs demo --duration 6 --record a.mcap");
    let direct = dir.json("run --inputs demo --duration 6 --set vehicle.chassis.mass=1900");
    for command in ["run a.mcap", "replay play a.mcap"] {
        let changed =
            dir.json(&format!("{command} --set vehicle.chassis.mass=1900 --record b.mcap --overwrite"));
        assert_eq!(changed["state_hash"], direct["state_hash"]);
        assert_eq!(dir.json("replay verify b.mcap")["state_hash"], direct["state_hash"]);
    }
    let diff = dir.json("replay diff a.mcap b.mcap");
    assert!(
        diff["identical"] == false && diff["first_input"].is_null() && diff["first_state"]["step"] == 1,
        "{diff}"
    );
    let light = dir.json("replay play a.mcap");
    let squares = (0..3).map(|axis| {
        (number(&light["vehicle"]["position"][axis]) - number(&direct["vehicle"]["position"][axis])).powi(2)
    });
    assert!((number(&diff["distance"]["last"]) - squares.sum::<f64>().sqrt()).abs() < 1e-3);
    assert_eq!(dir.json("replay diff a.mcap a.mcap")["identical"], true);

    dir.write("a.csv", "time,throttle\n0,1\n2,1\n");
    dir.write("b.csv", "time,throttle\n0,1\n1.25,1\n1.25,0\n2,0\n");
    ["a", "b"]
        .iter()
        .for_each(|name| _ = dir.json(&format!("run --inputs {name}.csv --record {name}.mcap --overwrite")));
    assert_eq!(dir.json("replay diff a.mcap b.mcap")["first_input"]["step"], 1251);
}

#[test]
fn replay_commands_overwrite_no_file_without_permission() {
    let dir = TestDir::new();
    dir.json("run --duration 1 --record a.mcap");
    dir.write("old.csv", "precious");
    let before = std::fs::read(dir.path("a.mcap")).unwrap();
    dir.assert_exit("run --duration 2 --record a.mcap --telemetry old.csv", 2, &["a.mcap", "--overwrite"]);
    dir.assert_exit("run a.mcap --record a.mcap --overwrite", 2, &["reads that file"]);
    dir.assert_exit("run --record b.mcap --telemetry b.mcap", 2, &["twice"]);
    dir.assert_exit("replay export a.mcap --inputs old.csv", 2, &["old.csv", "--overwrite"]);
    dir.assert_exit("replay info old.csv", 2, &["old.csv", "not an MCAP file"]);
    dir.assert_exit("replay play a.mcap --from 5", 2, &["ends at 1.000 s"]);
    assert!(std::fs::read(dir.path("a.mcap")).unwrap() == before && dir.read("old.csv") == "precious");
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_a_complete_replay_and_a_kill_or_full_disk_leaves_one_marked_cut_short() {
    let dir = TestDir::new();
    let drive = |name: &str| {
        dir.write("out.csv", "");
        let arguments = format!(
            "drive --headless --inputs steady --duration 1000 --telemetry out.csv --record {name} --json"
        );
        let running = TestProcess::start(&mut dir.command(BINARY, &arguments));
        dir.wait_for_row("three seconds", |row| row["time"] > 3.2);
        running
    };
    let live = json_result(&drive("whole.mcap").interrupt());
    let complete = dir.json("replay verify whole.mcap");
    assert!(complete["state_hash"] == live["state_hash"] && complete["cut_short"] == false, "{complete}");

    let killed = drive("killed.mcap");
    killed.signal("KILL");
    killed.finish();
    let cut = dir.json("replay verify killed.mcap");
    assert!(
        cut["cut_short"] == true
            && number(&cut["sim_time"]) > dir.telemetry("out.csv").pop().unwrap()["time"] - 1.0,
        "{cut}"
    );
    dir.assert_exit("replay play killed.mcap", 0, &["cut short"]);

    // With SIGXFSZ ignored, a write past the file size limit fails, as a write to a full disk does.
    let script = format!(
        "trap '' XFSZ; ulimit -f 400; exec '{BINARY}' run --inputs demo --duration 100 --record full.mcap"
    );
    let output = dir.command("sh", "-c").arg(script).output().unwrap();
    assert!(
        output.status.code() == Some(1)
            && String::from_utf8_lossy(&output.stderr).contains("cannot write full.mcap"),
        "{output:?}"
    );
    let full = dir.json("replay verify full.mcap");
    assert!(full["cut_short"] == true && (4.0..100.0).contains(&number(&full["sim_time"])), "{full}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_rig_takes_over_from_a_replay_and_the_new_recording_has_both_parts() {
    let dir = TestDir::new();
    dir.json("run --inputs launch --duration 9 --record a.mcap");
    let mut rig = crate::rig::MockRig::plug_in(&dir);
    let arguments = "replay play a.mcap --from 2.345 --headless --rig port --lockstep --duration 1 --record b.mcap --json";
    let drive = TestProcess::start(&mut dir.command(BINARY, arguments));
    (0..1000).for_each(|_| _ = rig.send("brake=0.4"));
    let live = json_result(&drive.finish());
    assert_eq!(
        (&live["steps"], &live["state_hash"]),
        (&3345.into(), &dir.json("replay verify b.mcap")["state_hash"])
    );
    let diff = dir.json("replay diff a.mcap b.mcap");
    assert!(diff["first_input"]["step"] == 2346 && diff["first_state"]["step"] == 2346, "{diff}");
}

#[test]
fn a_minute_of_replay_is_under_a_megabyte_for_a_car_and_five_for_a_tank() {
    let dir = TestDir::new();
    let row = |index: i32| {
        format!(
            "{},{},{}\n",
            f64::from(index) / 10.0,
            0.2 * (f64::from(index) / 23.0).sin(),
            0.5 + 0.3 * (f64::from(index) / 31.0).sin()
        )
    };
    dir.write("wander.csv", format!("time,steering,throttle\n{}", (0..=600).map(row).collect::<String>()));
    for (vehicle, limit) in [("sedan", 1_000_000), ("mbt", 5_000_000)] {
        dir.json(&format!("run --vehicle {vehicle} --inputs wander.csv --record {vehicle}.mcap"));
        let size = dir.path(&format!("{vehicle}.mcap")).metadata().unwrap().len();
        assert!(size < limit, "{vehicle}: {size}");
    }
}

#[test]
fn a_replay_of_each_format_still_opens_plays_and_exports() {
    let dir = TestDir::new();
    dir.copy("tests/formats/replay-1.mcap", "old.mcap");
    let info = dir.json("replay info old.mcap");
    assert_eq!(
        (&info["format"], &info["steps"], &info["cut_short"]),
        (&1.into(), &2000.into(), &false.into())
    );
    let played = dir.json("replay play old.mcap");
    dir.json("replay export old.mcap --stored --telemetry old.csv --inputs in.csv --files out");
    let last = dir.telemetry("old.csv").pop().unwrap();
    assert!(
        last["x"] > 3.0 && (number(&played["vehicle"]["position"][0]) - last["x"]).abs() < 0.002,
        "{played}"
    );
    let verdict = String::from_utf8(dir.grouser("replay verify old.mcap --json").stdout).unwrap();
    assert!(
        verdict.contains(r#""verified":true"#) || verdict.contains(r#""engine_differs":true"#),
        "{verdict}"
    );
}
