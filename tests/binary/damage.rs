//! Awkward replays: damaged files, drives in which the vehicle was edited, and drives whose input files were
//! spread over several folders.

use crate::support::*;

#[test]
fn a_replay_with_trailing_zeros_or_a_flipped_bit_plays_up_to_the_damage() {
    let dir = TestDir::with_case("replay-zero-tail");
    assert_eq!(dir.json("replay info zero.mcap")["damage"], serde_json::Value::Null);
    // That file is from an earlier engine, so a new one is needed to verify.
    dir.json("run --inputs demo --duration 20 --record a.mcap");
    let mut bytes = std::fs::read(dir.path("a.mcap")).unwrap();
    let half = &bytes[..bytes.len() / 2];
    dir.write("cut.mcap", half);
    dir.write("zero.mcap", [half, &[0; 4096]].concat());
    let [cut, zero] = ["cut", "zero"].map(|name| dir.json(&format!("replay verify {name}.mcap")));
    assert!(
        cut["verified"] == true && cut["cut_short"] == true && cut["steps"].as_u64() > Some(0) && zero == cut,
        "{zero}"
    );

    let offset = bytes.len() * 3 / 4;
    bytes[offset] ^= 0x10;
    dir.write("a.mcap", &bytes);
    let exported = dir.grouser("replay export a.mcap --telemetry t.csv --inputs i.csv --files out");
    assert!(
        exported.status.success()
            && String::from_utf8_lossy(&exported.stderr).contains("by damage (near byte")
    );
    let end = dir.telemetry("t.csv").pop().unwrap()["time"];
    assert!((8.0..20.0).contains(&end), "{end}");
    dir.assert_exit("test a.mcap --update", 1, &["damaged"]);
    assert_eq!(std::fs::read(dir.path("a.mcap")).unwrap(), bytes, "what follows the damage is kept");
}

#[test]
fn telemetry_across_a_vehicle_edit_has_the_columns_of_every_version() {
    let dir = TestDir::with_case("export-after-edit");
    for command in ["replay export hot.mcap", "replay export hot.mcap --stored", "run hot.mcap"] {
        dir.json(&format!("{command} --telemetry t.csv --overwrite"));
        let mut table = csv::Reader::from_path(dir.path("t.csv")).unwrap();
        let rows: Vec<_> = table.records().map(Result::unwrap).collect();
        let (first, last) = (&rows[0], &rows[rows.len() - 1]);
        assert!(last[0].parse::<f64>().unwrap() > 8.9 && first.iter().any(str::is_empty), "{command}");
        let is_used = |column: usize| rows.iter().any(|row| !row[column].is_empty());
        assert!((0..first.len()).all(is_used), "{command}");
    }
}

#[test]
fn exported_files_load_and_stay_inside_their_folder() {
    let dir = TestDir::new();
    dir.write("shared/root.toml", "extends = 'sedan'\nchassis.mass = 1777");
    dir.write("a/base.toml", format!("extends = '{}' # kept", dir.path("shared/root.toml").display()));
    dir.write("a/b/base.toml", "extends = '../base.toml'");
    dir.write("a/b/c/car.toml", "extends = '../base.toml'");
    let mut record =
        dir.command(BINARY, "run --vehicle car.toml --duration 0.1 --record ../../../a.mcap --json");
    let original = json_result(&record.current_dir(dir.path("a/b/c")).output().unwrap());
    ["a", "shared"].iter().for_each(|folder| std::fs::remove_dir_all(dir.path(folder)).unwrap());

    let written = dir.json("replay export a.mcap --files deep/out")["written"].clone();
    let names: Vec<&str> = written.as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect();
    assert!(names.iter().all(|name| name.starts_with("deep/out/") && !name.contains("..")), "{names:?}");
    let car = names.iter().find(|name| name.ends_with("car.toml")).unwrap();
    assert_eq!(
        dir.json(&format!("run --vehicle {car} --duration 0.1"))["state_hash"],
        original["state_hash"]
    );

    #[cfg(unix)]
    {
        dir.write("elsewhere/vehicles/sedan.toml", "mine");
        std::fs::create_dir(dir.path("linked")).unwrap();
        std::os::unix::fs::symlink("../elsewhere", dir.path("linked/built-in")).unwrap();
        dir.assert_exit("replay export a.mcap --files linked --overwrite", 2, &["a link leads it out"]);
        assert_eq!(std::fs::read_dir(dir.path("elsewhere")).unwrap().count(), 1);
    }
}
