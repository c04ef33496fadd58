//! No command loses a file, and none goes on in silence when a write fails.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Stdio;

use crate::support::*;

/// Each command that writes a file, with `{}` for that file, and the ending that the file needs.
const WRITERS: [(&str, &str); 6] = [
    ("run --duration 0.01 --telemetry {}", "csv"),
    ("measure pivot --rate 250 --csv {}", "csv"),
    ("measure pivot --rate 250 --html {}", "html"),
    ("test test.toml --junit {}", "xml"),
    ("tyre sedan --plot {}", "svg"),
    ("sweep --duration 0.01 --vary vehicle.chassis.mass=1500,1600 --output {}", "csv"),
];

fn desk_with_a_test() -> Desk {
    let desk = Desk::new();
    desk.write("test.toml", "duration = 0.01\n[[expect]]\nchannel = 'time'\nmax = 1");
    desk
}

/// Every file and folder, with the contents of the files.
fn everything(desk: &Desk) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let entries = walkdir::WalkDir::new(desk.path("")).into_iter().map(Result::unwrap);
    entries.map(|entry| (entry.path().into(), std::fs::read(entry.path()).ok())).collect()
}

#[track_caller]
fn assert_refused_and_nothing_changes(desk: &Desk, arguments: &str, cause: &str) {
    let before = everything(desk);
    desk.fails(arguments, 2, &[cause]);
    assert!(everything(desk) == before, "{arguments}");
}

#[test]
fn a_command_replaces_its_own_kind_of_output_and_any_other_file_only_with_overwrite() {
    let desk = desk_with_a_test();
    let outputs = WRITERS.map(|(command, ending)| {
        let name = format!("own.{ending}");
        std::fs::remove_file(desk.path(&name)).ok();
        (0..2).for_each(|_| _ = desk.json(&command.replace("{}", &name)));
        std::fs::read(desk.path(&name)).unwrap()
    });
    desk.json("run --duration 0.01 --record a.mcap");
    let users_files = [
        std::fs::read(desk.path("a.mcap")).unwrap(),
        std::fs::read(repository("vehicles/sedan.toml")).unwrap(),
        b"time,throttle,vx\n0,1,0\n".into(),
        b"vehicle,top_speed,zero_to_100\nbrochure,59.4,7.3\n".into(),
        b"time,vx,solver_residual,my_notes\n0,0,0,start\n".into(),
    ];
    for (index, (command, ending)) in WRITERS.into_iter().enumerate() {
        let (name, others) =
            (format!("other.{ending}"), outputs.iter().enumerate().filter(|other| other.0 != index));
        for contents in users_files.iter().chain(others.map(|other| other.1)) {
            desk.write(&name, contents);
            assert_refused_and_nothing_changes(&desk, &command.replace("{}", &name), &name);
        }
        desk.json(&(command.replace("{}", &name) + " --overwrite"));
        assert_eq!(desk.read(&name).lines().next(), String::from_utf8_lossy(&outputs[index]).lines().next());
    }
}

#[test]
fn no_input_is_ever_replaced_by_any_path_to_it() {
    // The first release left paths under /dev unguarded.
    let desk = Desk::under("/dev/shm");
    desk.write("in.csv", "time,throttle\n0,1\n");
    desk.write("car.toml", "extends = 'base.toml'");
    desk.write("base.toml", "extends = 'sedan'");
    desk.write("keys.toml", "force.gain = 0.5");
    desk.write("config/grouser/devices/wheel.toml", "[[device]]\nid = '1234:5678'");
    desk.write(
        "test.toml",
        "vehicle = 'car.toml'\nduration = 0.01\n[[expect]]\nreplay = 'ghost.mcap'\ntolerance = 1",
    );
    desk.json("run --duration 0.01 --record ghost.mcap");
    symlink("in.csv", desk.path("soft.csv")).unwrap();
    std::fs::hard_link(desk.path("in.csv"), desk.path("hard.csv")).unwrap();
    let drive = "drive --headless --duration 0.01 --vehicle car.toml --inputs in.csv --controls keys.toml --ghost ghost.mcap";
    let absolute = desk.path("in.csv").display().to_string();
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
            assert_refused_and_nothing_changes(
                &desk,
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
        assert_refused_and_nothing_changes(&desk, &format!("{command} --overwrite"), "reads that file");
    }
}

#[test]
fn a_refused_run_changes_none_of_its_outputs_and_leaves_no_new_file() {
    let desk = Desk::new();
    desk.json("run --duration 0.01 --record a.mcap --telemetry a.csv");
    symlink("missing/out.csv", desk.path("link.csv")).unwrap();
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
        assert_refused_and_nothing_changes(&desk, command, cause);
    }
}

#[test]
fn an_interrupted_measurement_leaves_the_earlier_figures() {
    let desk = Desk::new();
    desk.json("measure pivot --rate 250 --csv figures.csv");
    let before = everything(&desk);
    let measuring =
        Running::start(&mut desk.command(BINARY, "measure --vehicle mbt --csv figures.csv --html new.html"));
    wait_for("the claim", || desk.path("new.html").exists().then_some(()));
    assert_eq!(measuring.interrupt().status.code(), Some(1));
    assert!(everything(&desk) == before);
}

#[test]
fn a_second_run_on_the_same_output_is_refused() {
    let desk = Desk::new();
    let first =
        Running::start(&mut desk.command(BINARY, "drive --headless --record a.mcap --telemetry out.csv"));
    desk.watch("the first run", |row| row["time"] > 0.1);
    for output in ["--telemetry out.csv", "--record a.mcap --overwrite"] {
        desk.fails(&format!("run --duration 1 {output}"), 2, &["being written already"]);
    }
    assert!(first.interrupt().status.success());
    assert_eq!(desk.json("replay verify a.mcap")["cut_short"], false);

    let sweep = "sweep --duration 1e5 --vary vehicle.chassis.mass=1500,1600 --output s.csv --shard";
    let _shard = Running::start(&mut desk.command(BINARY, &format!("{sweep} 0/2")));
    wait_for("the header", || std::fs::read(desk.path("s.csv")).ok().filter(|text| !text.is_empty()));
    desk.fails(&format!("{sweep} 1/2"), 2, &["being written already"]);
}

#[test]
fn output_to_stdout_follows_what_the_shell_has_put_there() {
    let desk = Desk::new();
    desk.write("log", "earlier\n");
    let log = File::options().append(true).open(desk.path("log")).unwrap();
    assert!(
        desk.command(BINARY, "run --duration 0.01 --telemetry /dev/stdout")
            .stdout(log)
            .status()
            .unwrap()
            .success()
    );
    assert!(desk.read("log").starts_with("earlier\ntime,x,") && desk.read("log").contains("\nstate hash"));
}

#[test]
fn a_run_stops_at_the_first_failed_write_and_a_drive_warns_of_it_at_once() {
    let desk = Desk::new();
    // Simulating all of it would take hours.
    for flag in ["--telemetry", "--record", "--telemetry-rate 0.001 --telemetry"] {
        let run = Running::start(&mut desk.command(BINARY, &format!("run --duration 1e7 {flag} /dev/full")))
            .finish();
        assert!(
            run.status.code() == Some(1)
                && String::from_utf8_lossy(&run.stderr).contains("cannot write /dev/full")
        );
    }
    let mut command = desk.command(BINARY, "drive --headless --telemetry /dev/full");
    let drive = Running::start(command.stderr(File::create(desk.path("said")).unwrap()));
    wait_for("a warning", || desk.read("said").contains("warning: cannot write /dev/full").then_some(()));
    assert_eq!(drive.interrupt().status.code(), Some(1));
}

#[test]
fn a_full_or_closed_stderr_stops_nothing() {
    let desk = Desk::new();
    let full = || File::options().write(true).open("/dev/full").unwrap();
    assert_eq!(desk.command(BINARY, "run --vehicle nope").stderr(full()).status().unwrap().code(), Some(2));
    assert_eq!(desk.command(BINARY, "list").stdout(full()).status().unwrap().code(), Some(1));

    desk.write("car.toml", "extends = 'sedan'");
    let mut rig = crate::rig::Rig::plug_in(&desk);
    let mut command = desk.command(BINARY, "drive --headless --vehicle car.toml --rig port");
    let mut drive = Running::start(command.stderr(Stdio::piped()));
    drop(drive.0.as_mut().unwrap().stderr.take());
    for idle in [1500.0, 2000.0] {
        rig.say("gear=N");
        desk.write("car.toml", format!("extends = 'sedan'\nengine.idle_rpm = {idle}"));
        rig.say_until("gear=N", |reply| (reply["rpm"] - idle).abs() < 100.0);
        drop(rig);
        rig = crate::rig::Rig::plug_in(&desk);
    }
    rig.say("gear=N");
    assert!(drive.interrupt().status.success());
}

#[test]
fn a_sweep_notices_a_change_to_any_file_of_any_case() {
    let desk = Desk::new();
    ["a.toml", "b.toml"].iter().for_each(|name| desk.write(name, "extends = 'base.toml'"));
    desk.write("base.toml", "extends = 'sedan'");
    ["one.csv", "two.csv"].iter().for_each(|name| desk.write(name, "time,throttle\n0,1\n"));
    let sweep =
        "sweep --duration 0.01 --vary vehicle=a.toml,b.toml --vary inputs=one.csv,two.csv --output s.csv";
    for file in ["a.toml", "b.toml", "base.toml", "two.csv"] {
        desk.json(&format!("{sweep} --overwrite"));
        assert_eq!(desk.json(sweep)["resumed"], 4);
        desk.write(file, desk.read(file) + "\n");
        assert_refused_and_nothing_changes(&desk, sweep, "its files have changed");
    }
}

#[test]
fn resubmitted_slurm_tasks_run_their_own_shards_alone() {
    let desk = Desk::new();
    let sweep = "--duration 0.01 --vary vehicle.chassis.mass=1200..1800:16";
    // The variables are those that Slurm 22.05 sets for such an array.
    let submit = |tasks: &[u32]| {
        let run = |task: &u32| {
            let mut script = desk.command(repository("tools/sweep.slurm").to_str().unwrap(), sweep);
            let shape = [
                ("ID", *task),
                ("MIN", tasks[0]),
                ("MAX", tasks[tasks.len() - 1]),
                ("STEP", 1),
                ("COUNT", tasks.len() as u32),
            ];
            script.envs(shape.map(|(name, value)| (format!("SLURM_ARRAY_TASK_{name}"), value.to_string())));
            script.env("GROUSER", BINARY).output().unwrap().status.code()
        };
        tasks.iter().map(run).collect::<Vec<_>>()
    };
    assert_eq!(submit(&[3]), [Some(2)], "nothing says how many shards there are");
    assert_eq!(submit(&[1, 2, 3, 4, 5, 6, 7, 8]), [Some(0); 8]);
    let whole = everything(&desk);
    for tasks in [&[3][..], &[1, 2, 7], &[1, 2], &[1]] {
        tasks
            .iter()
            .for_each(|task| std::fs::remove_file(desk.path(&format!("shard-{}.csv", task - 1))).unwrap());
        assert!(submit(tasks).iter().all(|code| *code == Some(0)) && everything(&desk) == whole, "{tasks:?}");
    }
    assert_eq!(submit(&[9]), [Some(2)]);

    desk.write(
        "joined.csv",
        (0..8).map(|shard| desk.read(&format!("shard-{shard}.csv"))).collect::<String>(),
    );
    assert_eq!(desk.json(&format!("sweep {sweep} --output joined.csv"))["resumed"], 16);
    desk.json(&format!("sweep {sweep} --output whole.csv"));
    assert_eq!(desk.read("joined.csv"), desk.read("whole.csv"));
}

#[test]
fn a_note_under_a_sweep_is_not_taken_for_an_unfinished_row() {
    let (desk, sweep) = (Desk::new(), WRITERS[5].0.replace("{}", "s.csv"));
    desk.json(&sweep);
    let rows = std::fs::read_to_string(desk.path("s.csv")).unwrap();
    for note in ["best so far", "best so far\n"] {
        desk.write("s.csv", rows.clone() + note);
        assert_refused_and_nothing_changes(&desk, &sweep, "no row of a sweep");
    }
}

#[test]
fn two_tests_may_share_the_replay_that_an_update_records() {
    let desk = Desk::new();
    for name in ["a.toml", "b.toml"] {
        desk.write(name, "vehicle = 'sedan'\nduration = 5\n[[expect]]\nreplay = 'g.mcap'\ntolerance = 0.01");
    }
    assert_eq!(desk.json("test . --update --threads 2")["passed"], 2);
}
