//! Terrain files, lap timing, and meshes, height maps and circuits that other tools wrote.

use crate::support::*;

#[test]
fn the_driver_model_laps_a_circuit_and_the_time_is_its_length_over_its_mean_speed() {
    let dir = TestDir::new();
    let laps = dir.json("run --terrain circuit --laps 2 --telemetry out.csv --telemetry-rate 10 --record a.mcap")["laps"].clone();
    assert!(laps["completed"] == 2 && laps["off_track"] == 0.0 && laps["best"] == laps["last"], "{laps}");
    let speeds: Vec<f64> =
        dir.telemetry("out.csv").iter().filter(|row| row["lap"] == 2.0).map(|row| row["vx"]).collect();
    dir.copy("terrains/circuit.csv", "circuit.csv");
    let length = dir.json("check circuit.csv")["length"].as_f64().unwrap();
    let driven = laps["last"].as_f64().unwrap() * speeds.iter().sum::<f64>() / speeds.len() as f64;
    assert!((driven / length - 1.0).abs() < 0.01, "{driven} and {length}");
    assert_eq!(dir.json("replay verify a.mcap")["verified"], true);
    dir.assert_exit("run --laps 1", 2, &["circuit"]);
}

#[test]
fn a_terrain_error_names_its_place_and_its_cause() {
    let dir = TestDir::new();
    dir.write("short.asc", "ncols 2\nnrows 2\ncellsize 1\n1 2\n3\n");
    dir.write("track.csv", "x,y,width\n0,0,8\n50,0,wide\n50,50,8\n");
    for (text, fragments) in [
        ("ground.heightmap = 'short.asc'", &["short.asc:5", "2 by 2"][..]),
        ("ground.circuit = 'track.csv'", &["track.csv:3", "wide"]),
        ("ground.heightmap = 'none.png'", &["a.toml:1", "no such file"]),
        ("ground.plane = {}\n[[material]]\npreset = 'gravle'", &["a.toml:3", "`gravel`"]),
        ("ground.plane = {}\n[[material]]\nweights = 'a.png'", &["a.toml:3", "ground.size"]),
    ] {
        dir.write("a.toml", text);
        dir.assert_exit("check a.toml", 2, fragments);
    }
}

/// Runs only if `GROUSER_SAMPLES` names a folder that holds `meshes/expected.tsv`, `heightmaps/` and
/// `circuits/`.
#[test]
fn sample_files_of_other_tools_read_as_expected_if_there_are_any() {
    let Some(samples) = std::env::var_os("GROUSER_SAMPLES").map(|folder| repo_path("").join(folder)) else {
        return;
    };
    let dir = TestDir::new();
    for line in std::fs::read_to_string(samples.join("meshes/expected.tsv")).unwrap().lines().skip(1) {
        let cells: Vec<&str> = line.split('\t').collect();
        let command = format!("check {}", samples.join("meshes").join(cells[0]).display());
        if cells[1] == "refuse" {
            dir.assert_exit(&command, 2, &["no faces"]);
            continue;
        }
        let mesh = dir.json(&command);
        for (found, expected) in
            [&mesh["area"], &mesh["size"][0], &mesh["size"][1], &mesh["size"][2]].into_iter().zip(&cells[1..])
        {
            let expected: f64 = expected.parse().unwrap();
            assert!((found.as_f64().unwrap() - expected).abs() <= 1e-3 * expected + 1e-9, "{line}: {mesh}");
        }
    }
    let files = |folder: &str| {
        std::fs::read_dir(samples.join(folder))
            .unwrap()
            .map(|entry| entry.unwrap().path().display().to_string())
    };
    files("heightmaps").for_each(|map| {
        _ = dir.json(&format!("run --terrain {map} --set terrain.ground.size=[100,100,4] --duration 1"))
    });
    files("circuits").for_each(|circuit| {
        assert_eq!(dir.json(&format!("run --terrain {circuit} --laps 1"))["laps"]["off_track"], 0.0)
    });
}
