//! The rules for output files: no command destroys a user's file, and every failed write is reported.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Stdio;

use crate::support::*;

/// Each command that writes a file, with `{}` in place of the file's name, and the extension that the file
/// needs.
const WRITERS: [(&str, &str); 6] = [
    ("run --duration 0.01 --telemetry {}", "csv"),
    ("measure pivot --rate 250 --csv {}", "csv"),
    ("measure pivot --rate 250 --html {}", "html"),
    ("test test.toml --junit {}", "xml"),
    ("tyre sedan --plot {}", "svg"),
    ("sweep --duration 0.01 --vary vehicle.chassis.mass=1500,1600 --output {}", "csv"),
];

fn dir_with_a_test() -> TestDir {
    let dir = TestDir::new();
    dir.write("test.toml", "duration = 0.01\n[[expect]]\nchannel = 'time'\nmax = 1");
    dir
}

/// Every path in `dir`, with its contents, or with `None` for a folder or a broken link.
fn snapshot(dir: &TestDir) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let entries = walkdir::WalkDir::new(dir.path("")).into_iter().map(Result::unwrap);
    entries.map(|entry| (entry.path().into(), std::fs::read(entry.path()).ok())).collect()
}

#[track_caller]
fn assert_rejected_without_changes(dir: &TestDir, arguments: &str, cause: &str) {
    let before = snapshot(dir);
    dir.assert_exit(arguments, 2, &[cause]);
    assert!(snapshot(dir) == before, "{arguments}");
}

#[test]
fn a_command_replaces_its_own_kind_of_output_and_any_other_file_only_with_overwrite() {
    let dir = dir_with_a_test();
    let outputs = WRITERS.map(|(command, extension)| {
        let name = format!("own.{extension}");
        std::fs::remove_file(dir.path(&name)).ok();
        (0..2).for_each(|_| _ = dir.json(&command.replace("{}", &name)));
        std::fs::read(dir.path(&name)).unwrap()
    });
    dir.json("run --duration 0.01 --record a.mcap");
    let users_files = [
        std::fs::read(dir.path("a.mcap")).unwrap(),
        std::fs::read(repo_path("vehicles/sedan.toml")).unwrap(),
        b"time,throttle,vx\n0,1,0\n".into(),
        b"vehicle,top_speed,zero_to_100\nbrochure,59.4,7.3\n".into(),
        b"time,vx,solver_residual,my_notes\n0,0,0,start\n".into(),
    ];
    for (index, (command, extension)) in WRITERS.into_iter().enumerate() {
        let (name, others) =
            (format!("other.{extension}"), outputs.iter().enumerate().filter(|other| other.0 != index));
        for contents in users_files.iter().chain(others.map(|other| other.1)) {
            dir.write(&name, contents);
            assert_rejected_without_changes(&dir, &command.replace("{}", &name), &name);
        }
        dir.json(&(command.replace("{}", &name) + " --overwrite"));
        assert_eq!(dir.read(&name).lines().next(), String::from_utf8_lossy(&outputs[index]).lines().next());
    }
}

#[test]
fn an_input_file_is_never_overwritten_through_any_path_to_it() {
    // Work under /dev, to check that a regular file there is protected like any other.
    let dir = TestDir::new_in("/dev/shm");
    dir.write("in.csv", "time,throttle\n0,1\n");
    dir.write("car.toml", "extends = 'base.toml'");
    dir.write("base.toml", "extends = 'sedan'");
    dir.write("keys.toml", "force.gain = 0.5");
    dir.write("config/grouser/devices/wheel.toml", "[[device]]\nid = '1234:5678'");
    dir.write(
        "test.toml",
        "vehicle = 'car.toml'\nduration = 0.01\n[[expect]]\nreplay = 'ghost.mcap'\ntolerance = 1",
    );
    dir.json("run --duration 0.01 --record ghost.mcap");
    symlink("in.csv", dir.path("soft.csv")).unwrap();
    std::fs::hard_link(dir.path("in.csv"), dir.path("hard.csv")).unwrap();
    let drive = "drive --headless --duration 0.01 --vehicle car.toml --inputs in.csv --controls keys.toml --ghost ghost.mcap";
    let absolute = dir.path("in.csv").display().to_string();
    for input in [
        "soft.csv",
        "hard.csv",
        &absolute,
        "base.toml",
        "keys.toml",
        "ghost.mcap",
        "config/grouser/devices/wheel.toml",
    ] {
        for flag in ["--telemetry", "--record"] {
            assert_rejected_without_changes(
                &dir,
                &format!("{drive} {flag} {input} --overwrite"),
                "reads that file",
            );
        }
    }
    for command in [
        "measure braking --vehicle car.toml --csv base.toml",
        "test test.toml --junit ghost.mcap",
        "test test.toml --junit base.toml",
        "sweep braking --vary vehicle=sedan,car.toml --output base.toml",
        "replay export ghost.mcap --telemetry ghost.mcap",
        "fit --vehicle car.toml --vary vehicle.chassis.mass --target top_speed=60 --output base.toml",
        "new base.toml --extends car.toml",
    ] {
        assert_rejected_without_changes(&dir, &format!("{command} --overwrite"), "reads that file");
    }
}

#[test]
fn a_rejected_run_changes_none_of_its_outputs_and_leaves_no_new_file() {
    let dir = TestDir::new();
    dir.json("run --duration 0.01 --record a.mcap --telemetry a.csv");
    symlink("missing/out.csv", dir.path("link.csv")).unwrap();
    for (command, cause) in [
        ("run --record a.mcap --overwrite --telemetry link.csv", "no such folder"),
        ("run --record new.mcap --telemetry link.csv", "no such folder"),
        ("run --record a.mcap --telemetry a.csv", "--overwrite"),
        ("run --record a.csv --telemetry ./a.csv --overwrite", "twice"),
        (
            "drive --headless --record a.mcap --overwrite --telemetry a.csv --rig ./none",
            "cannot open the rig",
        ),
        ("measure braking --html new.html --csv a.csv", "--overwrite"),
        ("replay export a.mcap --files new/folder --inputs new.csv --telemetry a.csv", "--overwrite"),
    ] {
        assert_rejected_without_changes(&dir, command, cause);
    }
}

#[test]
fn an_interrupted_measurement_leaves_the_earlier_figures() {
    let dir = TestDir::new();
    dir.json("measure pivot --rate 250 --csv figures.csv");
    let before = snapshot(&dir);
    let measuring = TestProcess::start(
        &mut dir.command(BINARY, "measure --vehicle mbt --csv figures.csv --html new.html"),
    );
    wait_for("the output file to be claimed", || dir.path("new.html").exists().then_some(()));
    assert_eq!(measuring.interrupt().status.code(), Some(1));
    assert!(snapshot(&dir) == before);
}

#[test]
fn a_second_run_on_the_same_output_is_rejected() {
    let dir = TestDir::new();
    let first =
        TestProcess::start(&mut dir.command(BINARY, "drive --headless --record a.mcap --telemetry out.csv"));
    dir.wait_for_row("the first run", |row| row["time"] > 0.1);
    for output in ["--telemetry out.csv", "--record a.mcap --overwrite"] {
        dir.assert_exit(&format!("run --duration 1 {output}"), 2, &["being written already"]);
    }
    assert!(first.interrupt().status.success());
    assert_eq!(dir.json("replay verify a.mcap")["cut_short"], false);

    let sweep = "sweep --duration 1e5 --vary vehicle.chassis.mass=1500,1600 --output s.csv --shard";
    let _shard = TestProcess::start(&mut dir.command(BINARY, &format!("{sweep} 0/2")));
    wait_for("the header", || std::fs::read(dir.path("s.csv")).ok().filter(|text| !text.is_empty()));
    dir.assert_exit(&format!("{sweep} 1/2"), 2, &["being written already"]);
}

#[test]
fn output_to_dev_stdout_appends_to_a_redirected_file() {
    let dir = TestDir::new();
    dir.write("log", "earlier\n");
    let log = File::options().append(true).open(dir.path("log")).unwrap();
    assert!(
        dir.command(BINARY, "run --duration 0.01 --telemetry /dev/stdout")
            .stdout(log)
            .status()
            .unwrap()
            .success()
    );
    assert!(dir.read("log").starts_with("earlier\ntime,x,") && dir.read("log").contains("\nstate hash"));
}

#[test]
fn a_run_stops_at_the_first_failed_write_and_a_drive_warns_of_it_at_once() {
    let dir = TestDir::new();
    // The full duration would take hours, so the run can only finish by stopping at the failed write.
    for flag in ["--telemetry", "--record", "--telemetry-rate 0.001 --telemetry"] {
        let run =
            TestProcess::start(&mut dir.command(BINARY, &format!("run --duration 1e7 {flag} /dev/full")))
                .finish();
        assert!(
            run.status.code() == Some(1)
                && String::from_utf8_lossy(&run.stderr).contains("cannot write /dev/full")
        );
    }
    let mut command = dir.command(BINARY, "drive --headless --telemetry /dev/full");
    let drive = TestProcess::start(command.stderr(File::create(dir.path("stderr.txt")).unwrap()));
    wait_for("a warning", || {
        dir.read("stderr.txt").contains("warning: cannot write /dev/full").then_some(())
    });
    assert_eq!(drive.interrupt().status.code(), Some(1));
}

#[test]
fn a_full_or_closed_console_stream_causes_no_panic() {
    let dir = TestDir::new();
    let full = || File::options().write(true).open("/dev/full").unwrap();
    assert_eq!(dir.command(BINARY, "run --vehicle nope").stderr(full()).status().unwrap().code(), Some(2));
    assert_eq!(dir.command(BINARY, "list").stdout(full()).status().unwrap().code(), Some(1));

    dir.write("car.toml", "extends = 'sedan'");
    let mut rig = crate::rig::MockRig::plug_in(&dir);
    let mut command = dir.command(BINARY, "drive --headless --vehicle car.toml --rig port");
    let mut drive = TestProcess::start(command.stderr(Stdio::piped()));
    drop(drive.0.as_mut().unwrap().stderr.take());
    for idle in [1500.0, 2000.0] {
        rig.send("gear=N");
        dir.write("car.toml", format!("extends = 'sedan'\nengine.idle_rpm = {idle}"));
        rig.send_until("gear=N", |reply| (reply["rpm"] - idle).abs() < 100.0);
        drop(rig);
        rig = crate::rig::MockRig::plug_in(&dir);
    }
    rig.send("gear=N");
    assert!(drive.interrupt().status.success());
}

#[test]
fn a_sweep_notices_a_change_to_any_file_of_any_case() {
    let dir = TestDir::new();
    ["a.toml", "b.toml"].iter().for_each(|name| dir.write(name, "extends = 'base.toml'"));
    dir.write("base.toml", "extends = 'sedan'");
    ["one.csv", "two.csv"].iter().for_each(|name| dir.write(name, "time,throttle\n0,1\n"));
    let sweep =
        "sweep --duration 0.01 --vary vehicle=a.toml,b.toml --vary inputs=one.csv,two.csv --output s.csv";
    for file in ["a.toml", "b.toml", "base.toml", "two.csv"] {
        dir.json(&format!("{sweep} --overwrite"));
        assert_eq!(dir.json(sweep)["resumed"], 4);
        dir.write(file, dir.read(file) + "\n");
        assert_rejected_without_changes(&dir, sweep, "its files have changed");
    }
}

#[test]
fn resubmitted_slurm_tasks_rerun_only_their_own_shards() {
    let dir = TestDir::new();
    let sweep = "--duration 0.01 --vary vehicle.chassis.mass=1200..1800:16";
    // Runs the script once for each task, with the variables that Slurm 22.05 sets for an array of these
    // tasks. Returns the exit codes.
    let submit = |tasks: &[u32]| {
        let run = |task: &u32| {
            let mut script = dir.command(repo_path("tools/sweep.slurm").to_str().unwrap(), sweep);
            let variables = [
                ("ID", *task),
                ("MIN", tasks[0]),
                ("MAX", tasks[tasks.len() - 1]),
                ("STEP", 1),
                ("COUNT", tasks.len() as u32),
            ];
            script
                .envs(variables.map(|(name, value)| (format!("SLURM_ARRAY_TASK_{name}"), value.to_string())));
            script.env("GROUSER", BINARY).output().unwrap().status.code()
        };
        tasks.iter().map(run).collect::<Vec<_>>()
    };
    assert_eq!(submit(&[3]), [Some(2)], "a lone first task cannot know the number of shards");
    assert_eq!(submit(&[1, 2, 3, 4, 5, 6, 7, 8]), [Some(0); 8]);
    let complete = snapshot(&dir);
    for tasks in [&[3][..], &[1, 2, 7], &[1, 2], &[1]] {
        tasks
            .iter()
            .for_each(|task| std::fs::remove_file(dir.path(&format!("shard-{}.csv", task - 1))).unwrap());
        assert!(submit(tasks).iter().all(|code| *code == Some(0)) && snapshot(&dir) == complete, "{tasks:?}");
    }
    assert_eq!(submit(&[9]), [Some(2)]);

    dir.write("joined.csv", (0..8).map(|shard| dir.read(&format!("shard-{shard}.csv"))).collect::<String>());
    assert_eq!(dir.json(&format!("sweep {sweep} --output joined.csv"))["resumed"], 16);
    dir.json(&format!("sweep {sweep} --output whole.csv"));
    assert_eq!(dir.read("joined.csv"), dir.read("whole.csv"));
}

#[test]
fn text_appended_to_a_sweep_is_not_mistaken_for_an_unfinished_row() {
    let (dir, sweep) = (TestDir::new(), WRITERS[5].0.replace("{}", "s.csv"));
    dir.json(&sweep);
    let rows = std::fs::read_to_string(dir.path("s.csv")).unwrap();
    for note in ["best so far", "best so far\n"] {
        dir.write("s.csv", rows.clone() + note);
        assert_rejected_without_changes(&dir, &sweep, "not a row of a sweep");
    }
}

#[test]
fn two_tests_may_share_the_replay_that_an_update_records() {
    let dir = TestDir::new();
    for name in ["a.toml", "b.toml"] {
        dir.write(name, "vehicle = 'sedan'\nduration = 5\n[[expect]]\nreplay = 'g.mcap'\ntolerance = 0.01");
    }
    assert_eq!(dir.json("test . --update --threads 2")["passed"], 2);
}

#[test]
fn the_first_releases_telemetry_columns_keep_their_positions() {
    let dir = TestDir::new();
    dir.copy("tests/compat/35f525a/written/telemetry.csv", "out.csv");
    let header = || dir.read("out.csv").lines().next().unwrap().to_owned();
    let released = header();
    dir.json("run --vehicle sedan --duration 0.01 --telemetry out.csv");
    assert!(header().starts_with(&format!("{released},")), "{}", header());
}

#[test]
fn a_drive_from_an_earlier_releases_replay_has_todays_columns() {
    let dir = TestDir::new();
    dir.copy("tests/drives/sports.mcap", "old.mcap");
    let header = |arguments: &str| {
        dir.json(&format!("{arguments} --duration 0.05 --telemetry out.csv"));
        dir.read("out.csv").lines().next().unwrap().to_owned()
    };
    let todays = header("run --vehicle sports");
    for arguments in ["run old.mcap", "drive old.mcap --headless --take-over"] {
        assert!(header(arguments).ends_with(&todays[todays.find(",roll_rate").unwrap()..]), "{arguments}");
    }
}
