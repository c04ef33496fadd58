//! Replays that are damaged, that were edited on the way, or whose files lay in several folders.

use crate::support::*;

#[test]
fn a_replay_with_a_tail_of_zeros_or_a_late_bad_bit_plays_up_to_there() {
    let desk = Desk::with_case("replay-zero-tail");
    let [cut, zero] = ["cut", "zero"].map(|name| desk.json(&format!("replay verify {name}.mcap")));
    assert!(
        cut["verified"] == true && cut["cut_short"] == true && cut["steps"].as_u64() > Some(0) && zero == cut,
        "{zero}"
    );
    assert_eq!(desk.json("replay info zero.mcap")["damage"], serde_json::Value::Null);

    desk.json("run --inputs demo --duration 20 --record a.mcap");
    let mut bytes = std::fs::read(desk.path("a.mcap")).unwrap();
    let late = bytes.len() * 3 / 4;
    bytes[late] ^= 0x10;
    desk.write("a.mcap", &bytes);
    let exported = desk.grouser("replay export a.mcap --telemetry t.csv --inputs i.csv --files out");
    assert!(
        exported.status.success()
            && String::from_utf8_lossy(&exported.stderr).contains("by damage (near byte")
    );
    let end = desk.telemetry("t.csv").pop().unwrap()["time"];
    assert!((8.0..20.0).contains(&end), "{end}");
    desk.fails("test a.mcap --update", 1, &["damaged"]);
    assert_eq!(std::fs::read(desk.path("a.mcap")).unwrap(), bytes, "what follows the damage is kept");
}

#[test]
fn telemetry_across_an_edit_has_the_columns_of_every_vehicle() {
    let desk = Desk::with_case("export-after-edit");
    for command in ["replay export hot.mcap", "replay export hot.mcap --stored", "run hot.mcap"] {
        desk.json(&format!("{command} --telemetry t.csv --overwrite"));
        let mut table = csv::Reader::from_path(desk.path("t.csv")).unwrap();
        let rows: Vec<_> = table.records().map(Result::unwrap).collect();
        let (first, last) = (&rows[0], &rows[rows.len() - 1]);
        assert!(last[0].parse::<f64>().unwrap() > 8.9 && first.iter().any(str::is_empty), "{command}");
        let is_used = |column: usize| rows.iter().any(|row| !row[column].is_empty());
        assert!((0..first.len()).all(is_used), "{command}");
    }
}

#[test]
fn exported_files_load_and_stay_inside_their_folder() {
    let desk = Desk::new();
    desk.write("shared/root.toml", "extends = 'sedan'\nchassis.mass = 1777");
    desk.write("a/base.toml", format!("extends = '{}' # kept", desk.path("shared/root.toml").display()));
    desk.write("a/b/base.toml", "extends = '../base.toml'");
    desk.write("a/b/c/car.toml", "extends = '../base.toml'");
    let mut record =
        desk.command(BINARY, "run --vehicle car.toml --duration 0.1 --record ../../../a.mcap --json");
    let original = result_of(&record.current_dir(desk.path("a/b/c")).output().unwrap());
    ["a", "shared"].iter().for_each(|folder| std::fs::remove_dir_all(desk.path(folder)).unwrap());

    let written = desk.json("replay export a.mcap --files deep/out")["written"].clone();
    let names: Vec<&str> = written.as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect();
    assert!(names.iter().all(|name| name.starts_with("deep/out/") && !name.contains("..")), "{names:?}");
    let car = names.iter().find(|name| name.ends_with("car.toml")).unwrap();
    assert_eq!(
        desk.json(&format!("run --vehicle {car} --duration 0.1"))["state_hash"],
        original["state_hash"]
    );

    #[cfg(unix)]
    {
        desk.write("elsewhere/vehicles/sedan.toml", "mine");
        std::fs::create_dir(desk.path("linked")).unwrap();
        std::os::unix::fs::symlink("../elsewhere", desk.path("linked/built-in")).unwrap();
        desk.fails("replay export a.mcap --files linked --overwrite", 2, &["a link leads it out"]);
        assert_eq!(std::fs::read_dir(desk.path("elsewhere")).unwrap().count(), 1);
    }
}
