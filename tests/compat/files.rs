//! The files that the first release shipped or wrote, given to today's binary.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// A copy of the release's folder, since some commands write to it.
struct Release(TempDir);

impl Release {
    fn new() -> Self {
        let (source, copy) =
            (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compat/35f525a"), TempDir::new().unwrap());
        for entry in walkdir::WalkDir::new(&source).min_depth(1).into_iter().map(Result::unwrap) {
            let path = copy.path().join(entry.path().strip_prefix(&source).unwrap());
            if entry.file_type().is_dir() {
                std::fs::create_dir(path)
            } else {
                std::fs::copy(entry.path(), path).map(drop)
            }
            .unwrap();
        }
        Self(copy)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("written").join(name)
    }

    /// The files in a folder and below it that have one of these endings.
    fn files(&self, folder: &str, endings: &[&str]) -> Vec<String> {
        let paths =
            walkdir::WalkDir::new(self.path(folder)).into_iter().map(|entry| entry.unwrap().into_path());
        let files: Vec<String> = paths
            .map(|path| path.display().to_string())
            .filter(|name| endings.iter().any(|end| name.ends_with(end)))
            .collect();
        assert!(!files.is_empty(), "{folder}");
        files
    }

    /// Runs in the folder in which the release wrote its files.
    fn grouser(&self, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_grouser"));
        command.args(arguments.split(' ')).arg("--json").current_dir(self.path(""));
        command
            .env("XDG_CONFIG_HOME", self.path("config"))
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY");
        command.output().unwrap()
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        let output = self.grouser(arguments);
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn lines(&self, name: &str) -> Vec<String> {
        std::fs::read_to_string(self.path(name)).unwrap().lines().map(String::from).collect()
    }
}

#[test]
fn its_vehicles_terrains_scenarios_scripts_and_profiles_run() {
    let release = Release::new();
    let setups = ["starter.toml", "setup.toml", "fitted.toml"].map(String::from);
    for vehicle in release.files("../vehicles", &[".toml"]).into_iter().chain(setups) {
        let run = release
            .json(&format!("run --vehicle {vehicle} --inputs ../config/inputs/launch.csv --duration 2"));
        assert!(run["vehicle"]["speed"].as_f64() > Some(1.0), "{vehicle}: {run}");
    }
    for (flag, folder, ending) in [
        ("--terrain ", "../terrains", ".toml"),
        ("", "../config/scenarios", ".toml"),
        ("--inputs ", "../config/inputs", ".csv"),
    ] {
        for file in release.files(folder, &[ending]) {
            assert_eq!(release.json(&format!("run {flag}{file} --duration 0.1"))["steps"], 100);
        }
    }
    // Each drive also reads the device profiles that `calibrate` saved.
    for profile in
        release.files("../config/controls", &[".toml"]).into_iter().chain(release.files("config", &[".toml"]))
    {
        release.json(&format!("drive --headless --duration 0.01 --controls {profile}"));
    }
    // The built-in hatchback has since been given the understeer that it lacked, so its drive takes the release's.
    let drive = release.path("../drives/hatchback-demo.toml");
    let text =
        std::fs::read_to_string(&drive).unwrap().replace("\"hatchback\"", "\"../vehicles/hatchback.toml\"");
    std::fs::write(drive, text).unwrap();
    release.json(
        "test ../drives/sedan-launch.toml ../drives/m113-holds-its-tracks.toml ../drives/hatchback-demo.toml",
    );
}

#[test]
fn its_replays_play_to_their_end_and_export_everything() {
    let release = Release::new();
    for replay in release.files("..", &[".mcap"]) {
        let info = release.json(&format!("replay info {replay}"));
        assert!(info["format"] == 1 && info["cut_short"] == false, "{info}");
        assert_eq!(release.json(&format!("replay play {replay}"))["steps"], info["steps"], "{replay}");
        release.json(&format!(
            "replay export {replay} --stored --telemetry t.csv --inputs i.csv --files out --overwrite"
        ));
        assert_eq!(release.lines("t.csv").len() as u64, 1 + info["telemetry_rows"].as_u64().unwrap());
        release.json(&format!("run {replay} --record again.mcap --overwrite"));
        assert_eq!(release.json("replay verify again.mcap")["steps"], info["steps"]);

        let verdict: Value =
            serde_json::from_slice(&release.grouser(&format!("replay verify {replay}")).stdout).unwrap();
        assert!(verdict["verified"] == true || verdict["engine_differs"] == true, "{verdict}");
    }
}

#[test]
fn its_sweeps_go_on_with_the_rows_that_they_have() {
    let release = Release::new();
    let before = release.lines("sweep-half.csv");
    let sweep = release.json(
        "sweep --vehicle ../vehicles/electric.toml --inputs ../config/inputs/launch.csv --duration 1 \
         --vary vehicle.chassis.mass=1500..2000:6 --output sweep-half.csv",
    );
    let after = release.lines("sweep-half.csv");
    assert!(
        sweep["resumed"] == 3 && after.len() == 7 && before.iter().all(|row| after.contains(row)),
        "{sweep}"
    );

    // Its fingerprint left out the second vehicle, so these rows cannot be trusted, and are run again.
    let sweep = release.json(
        "sweep braking --vary vehicle=../vehicles/hatchback.toml,../vehicles/electric.toml --output sweep-vehicles.csv",
    );
    assert!(sweep["resumed"] == 0 && release.lines("sweep-vehicles.csv").len() == 3, "{sweep}");

    // Its limit of grip was the peak of an oscillation.
    let sweep = release.json(
        "sweep constant-radius --vehicle ../vehicles/electric.toml --vary vehicle.chassis.mass=1900,2000 --output sweep-cornering.csv",
    );
    assert!(sweep["resumed"] == 0 && release.lines("sweep-cornering.csv").len() == 3, "{sweep}");
}

#[test]
fn the_commands_that_wrote_its_results_replace_them_and_keep_their_columns() {
    let release = Release::new();
    let headers = || ["telemetry.csv", "figures.csv"].map(|name| release.lines(name).remove(0));
    let before = headers();
    release
        .json("run --vehicle ../vehicles/sedan.toml --inputs demo --duration 0.05 --telemetry telemetry.csv");
    release.json("measure braking --vehicle electric --csv figures.csv --html report.html");
    release.json("test ../drives/sedan-launch.toml --junit junit.xml");
    release.json("tyre sedan --load 4000 --plot tyre.svg");
    for (before, after) in before.iter().zip(headers()) {
        assert!(before.split(',').all(|column| after.split(',').any(|kept| kept == column)), "{after}");
    }
}
