//! The file readers, which must read a file correctly or reject it: TOML lists, elevation files and glTF
//! models. Also covers spawn heights and the limits on a scene's size.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_list_of_the_wrong_length_is_rejected_with_its_key() {
    let dir = TestDir::with_case("list-too-long");
    dir.assert_exit(
        "check car.toml",
        2,
        &["`chassis.centre_of_mass`", "list of 3", "decimal comma", "car.toml:4"],
    );
    dir.assert_exit("check scene.toml", 2, &["decimal comma", "scene.toml:"]);
    for (setting, key) in [
        ("gravity=[0,0,-9,81]", "`gravity`"),
        ("vehicle.chassis.inertia=[500,2000]", "`chassis.inertia`"),
        ("vehicle.engine.torque.1=[2000,300,5]", "`engine.torque.1`"),
        ("vehicle.axle.0.wheel=[20,1.5]", "`axle.0.wheel`"),
        ("terrain.spawn.position=[1,5,2,5]", "`spawn.position`"),
        ("terrain.obstacle=[{box={size=[1,1,0,5]}}]", "size`"),
    ] {
        dir.assert_exit(&format!("run --set {setting}"), 2, &[key, "--> --set"]);
    }
}

#[test]
fn extends_does_not_inherit_the_description() {
    let dir = TestDir::new();
    dir.write("car.toml", "extends = 'sedan'");
    dir.write("hill.toml", "extends = 'flat'\nground.plane.grade = 0.2");
    for (file, base) in [("car.toml", "sedan"), ("hill.toml", "flat")] {
        assert!(
            dir.json(&format!("check {file}"))["description"] == ""
                && dir.json(&format!("check {base}"))["description"] != ""
        );
    }
}

/// Asserts that `grouser check` finds this cell size (m), height range (m) and number of no-data cells in an
/// elevation file, and has no doubt about its scale.
#[track_caller]
fn assert_height_map(dir: &TestDir, file: &str, cell: [f64; 2], height_range: f64, no_data_cells: u32) {
    let map = dir.json(&format!("check {file}"));
    let number = |value: &Value| value.as_f64().unwrap_or_else(|| panic!("{file}: {map}"));
    let found = [
        number(&map["cell_size"][0]),
        number(&map["cell_size"][1]),
        number(&map["range"][1]) - number(&map["range"][0]),
    ];
    let is_near = found
        .iter()
        .zip([cell[0], cell[1], height_range])
        .all(|(found, expected)| (found / expected - 1.0).abs() < 1e-3);
    assert!(is_near && map["no_data"] == no_data_cells && map["doubt"].is_null(), "{file}: {map}");
}

/// The height of the ground at a point, measured by casting a ray downwards, m.
fn height(terrain: &str, [x, y]: [f64; 2]) -> f64 {
    let simulation = grouser::Simulation::new(&grouser::Scenario::new(terrain).unwrap(), 1000.0).unwrap();
    100.0 - simulation.cast_ray([x, y, 100.0], [0.0, 0.0, -1.0], 200.0).unwrap().distance
}

#[test]
fn elevation_files_are_converted_to_ground_metres() {
    let dir = TestDir::with_case("elevation");
    assert_height_map(&dir, "feet.tif", [3.048; 2], 6.096, 0);
    // At 60° north, 20 m in Web Mercator coordinates are 20 cos 60° = 10 m on the ground.
    assert_height_map(&dir, "web-mercator.tif", [10.0; 2], 20.0, 0);
    assert_height_map(&dir, "scaled.tif", [10.0; 2], 20.0, 0);
    assert_eq!(dir.json("check scaled.tif")["range"], json!([100.0, 120.0]));
    // On WGS 84 at 45°, a degree of longitude is 78,847 m and one of latitude 111,132 m.
    assert_height_map(&dir, "degrees.tif", [78_847.0 / 3600.0, 111_132.0 / 3600.0], 20.0, 0);
    let grid = |corner: &str, cell: &str, top: u32| {
        dir.write("a.asc", format!("ncols 2\nnrows 2\n{corner}\ncellsize {cell}\n100 100\n100 {top}\n"));
    };
    grid("xllcorner 10\nyllcorner 44.991667", "0.008333333333", 130);
    assert_height_map(&dir, "a.asc", [78_847.0 / 120.0, 111_132.0 / 120.0], 30.0, 0);
    grid("xllcorner 0\nyllcorner 0", "0.5", 101);
    assert_height_map(&dir, "a.asc", [0.5; 2], 1.0, 0);
    grid("xllcorner 0\nyllcorner 0", "0.166667", 101);
    assert_height_map(&dir, "a.asc", [0.166667; 2], 1.0, 0);
    grid("xllcorner 10\nyllcorner 44.99", "0.01", 130);
    dir.assert_exit("run --terrain a.asc", 2, &["metres or degrees", "ground.size"]);
    dir.write("a.prj", r#"GEOGCS["GCS_WGS_1984",DATUM["D_WGS_1984"],UNIT["Degree",0.0174532925199433]]"#);
    assert_height_map(&dir, "a.asc", [788.47, 1111.32], 30.0, 0);
}

/// tools/make_elevation_cases.py wrote these files, which all encode the same ground.
#[test]
fn masks_sparse_blocks_transforms_and_sidecars_give_the_same_ground() {
    let dir = TestDir::with_case("elevation");
    let complete =
        ["plain.tif", "south-up.tif", "turned.tif", "centimetres.tif", "feet.asc"].map(|file| (file, 0));
    let with_hole = ["sparse.tif", "mask.tif", "mask-big-endian.tif", "mask-beside.tif", "alpha.tif"]
        .map(|file| (file, 256));
    for (file, no_data_cells) in complete.into_iter().chain(with_hole) {
        assert_height_map(&dir, file, [2.0; 2], 0.5 * 39.0 + 0.25 * 35.0, no_data_cells);
        for [x, y] in [[20.0, -10.0], [30.0, 25.0], [-20.0, -30.0]] {
            let expected = 0.25 * (x + 39.0) + 0.125 * (y + 35.0);
            assert!(
                (height(dir.path(file).to_str().unwrap(), [x, y]) - expected).abs() < 0.01,
                "{file} at {x}, {y}"
            );
        }
    }
    for (file, cause) in [("sheared.tif", "right angles"), ("feet-unsaid.tif", "whether its heights are")] {
        dir.assert_exit(&format!("run --terrain {file}"), 2, &[cause, "ground.size"]);
        dir.json(&format!("run --terrain {file} --duration 0 --set terrain.ground.size=[78,70,1]"));
    }
    // A replay embeds the sidecar files too.
    dir.json("run --terrain feet.asc --duration 0.05 --record a.mcap");
    std::fs::remove_file(dir.path("feet.prj")).unwrap();
    dir.json("replay verify a.mcap");
}

#[test]
fn gltf_meshes_are_left_out_by_name_and_unused_parts_of_a_file_do_not_matter() {
    let dir = TestDir::with_case("gltf-leave-out");
    dir.json("check car.toml");
    dir.assert_exit(
        "run --vehicle car.toml --set vehicle.chassis.model.leave_out=['wheel','body']",
        2,
        &["no triangles"],
    );
    let mut model: Value = serde_json::from_str(&dir.read("car.gltf")).unwrap();
    model["scenes"].as_array_mut().unwrap().push(json!({ "name": "empty" }));
    let target = json!({ "path": "pointer", "extensions": { "KHR_animation_pointer": { "pointer": "/nodes/0/scale" } } });
    model["animations"] = json!([{ "channels": [{ "sampler": 0, "target": target }], "samplers": [{ "input": 0, "output": 0 }] }]);
    dir.write("car.gltf", model.to_string());
    assert_eq!(dir.json("check car.gltf")["triangles"], 2);
}

#[test]
fn a_spawn_height_picks_the_surface_under_it() {
    let dir = TestDir::new();
    let z = |arguments: &str, body: &str| {
        dir.json(&format!("run --duration 0 {arguments}"))
            .pointer(&format!("{body}/position/2"))
            .unwrap()
            .as_f64()
            .unwrap()
    };
    let on_flat = z("", "/vehicle");
    let square = |z: f64, first: u32| {
        format!(
            "v -20 -20 {z}\nv 20 -20 {z}\nv 20 20 {z}\nv -20 20 {z}\nf {first} {} {} {}\n",
            first + 1,
            first + 2,
            first + 3
        )
    };
    dir.write("levels.obj", square(0.0, 1) + &square(2.25, 5));
    dir.write(
        "bridge.toml",
        "ground.plane = {}\nobstacle = [{ box.size = [10, 30, 0.25], position = [0, 0, 2.125] }]",
    );
    for terrain in ["bridge.toml", "levels.obj"] {
        for (position, surface) in [("[0,0]", 2.25), ("[0,0,0.5]", 0.0), ("[0,0,0]", 0.0), ("[0,0,3]", 2.25)]
        {
            let own = z(&format!("--terrain {terrain} --set terrain.spawn.position={position}"), "/vehicle");
            let other = format!(
                "--set other_vehicle=[{{name='b',vehicle='sedan',position={position}}}] --set terrain.spawn.position=[12,0]"
            );
            let other = z(&format!("--terrain {terrain} {other}"), "/bodies/b");
            assert!(
                [own, other].iter().all(|z| (z - on_flat - surface).abs() < 0.01),
                "{terrain} {position}: {own} {other}"
            );
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_scene_with_too_many_pairs_is_rejected_and_a_large_sparse_one_runs_in_six_gigabytes() {
    let dir = TestDir::new();
    let ball = "[[body]]\nname = 'b'\nsphere.radius = 0.1\nmass = 1\nposition = [10, 0, 0.1]\n";
    dir.write("coincident.toml", format!("{ball}repeat = {{ count = 30000, step = [0, 0, 0] }}"));
    dir.write(
        "wide.toml",
        format!("{ball}repeat = [{{ count = 490, step = [1, 0, 0] }}, {{ count = 100, step = [0, 1, 0] }}]"),
    );
    let run_with_memory_limit = |arguments: &str| {
        let script = format!("ulimit -v 6000000; exec {BINARY} {arguments}");
        dir.command("sh", "-c").arg(script).output().unwrap()
    };
    for command in ["check", "run"] {
        let output = run_with_memory_limit(&format!("{command} coincident.toml"));
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2)
                && stderr.contains("limit of 1000000 pairs")
                && stderr.contains("coincident.toml"),
            "{stderr}"
        );
    }
    assert_eq!(
        json_result(&run_with_memory_limit(
            "run wide.toml --duration 0.02 --telemetry /dev/null --record /dev/null --json"
        ))["steps"],
        20
    );
}

#[test]
fn a_conventional_no_data_value_far_below_the_rest_is_a_gap_even_if_undeclared() {
    let dir = TestDir::new();
    for (cells, no_data_cells) in
        [("100 -9999\n100 110", 1), ("-9990 -9999\n-9980 -9970", 0), ("5 -32768\n-9999 6", 2)]
    {
        dir.write(
            "a.asc",
            format!("ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 5\nnodata_value 1\n{cells}\n"),
        );
        assert_eq!(dir.json("check a.asc")["no_data"], no_data_cells, "{cells}");
    }
}

#[test]
fn a_decimal_comma_is_diagnosed_in_files_and_flags() {
    let dir = TestDir::new();
    for line in ["chassis.mass = 1500,5", "chassis = { mass = 1500,5, drag_area = 1 }"] {
        dir.write("car.toml", format!("extends = 'sedan'\n{line}"));
        dir.assert_exit("check car.toml", 2, &["decimal comma", "car.toml:2"]);
    }
    dir.assert_exit("sweep braking --vary vehicle.brakes.slip=0,08..0,12:3 --output a.csv", 2, &["decimal"]);
}
