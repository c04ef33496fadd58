//! Scenario files: bodies, joints, ropes and soft bodies, their determinism, and their error messages.

use serde_json::Value;

use crate::support::*;

const TETRAHEDRON: &str = "ply\r\nformat ascii 1.0\r\nelement vertex 4\r\nproperty float x\r\nproperty float y\r\n\
    property float z\r\nelement face 4\r\nproperty list uchar int vertex_indices\r\nend_header\r\n\
    0 0 0\r\n10 0 0\r\n0 10 0\r\n0 0 10\r\n3 0 1 2\r\n3 0 1 3\r\n3 0 2 3\r\n3 1 2 3\r\n";

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

#[test]
fn every_scenario_is_bit_identical_on_1_and_4_threads() {
    let dir = TestDir::new();
    for name in dir.json("list")["scenarios"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()) {
        let [one, four] =
            [1, 4].map(|threads| dir.json(&format!("run {name} --duration 7 --threads {threads}")));
        assert_eq!((&one["state_hash"], &one["solver"]), (&four["state_hash"], &four["solver"]), "{name}");
    }
}

#[test]
fn a_file_sets_up_meshes_joints_ropes_and_soft_bodies_for_either_solver() {
    let dir = TestDir::new();
    dir.write("scenes/parts/tetrahedron.PLY", TETRAHEDRON);
    dir.write(
        "scenes/all.toml",
        r#"
        sleep = { time = 0.2 }
        broad_phase = "all-pairs"
        [[body]]
        name = "rock"
        mesh = { file = "parts/tetrahedron.PLY", size = [1.0, 1.0, 2.0], margin = 0.01 }
        mass = 20.0
        position = [0.0, 0.0, 0.1]
        [[body]]
        name = "door"
        box = { size = [1.0, 0.1, 2.0] }
        mass = 30.0
        position = [0.5, 5.0, 1.5]
        [[joint]]
        name = "hinge"
        type = "hinge"
        bodies = ["ground", "door"]
        position = [0.0, 5.0, 1.5]
        limits = [0.0, 1.0]
        motor = { speed = 2.0, max_torque = 50.0 }
        [[rope]]
        name = "cord"
        points = [[0.0, 10.0, 3.0], [0.0, 10.0, 1.0]]
        start = "ground"
        segments = 6
        mass = 2.0
        [[soft_body]]
        name = "cushion"
        mesh = { file = "parts/tetrahedron.PLY", size = [1.0, 1.0, 1.0] }
        mass = 2.0
        pressure = 100.0
        position = [0.0, 15.0, 0.1]
        "#,
    );
    for method in ["impulses", "sor"] {
        let result = dir.json(&format!(
            "run scenes/all.toml --duration 3 --telemetry out.csv --set solver.method={method}"
        ));
        let (bodies, hinge, solver) = (&result["bodies"], &result["joints"]["hinge"], &result["solver"]);
        for (found, expected) in [
            (&bodies["rock"]["position"][2], 2.0 / 4.0 + 0.01),
            (&hinge["position"], 1.0),
            (&hinge["force"][2], 30.0 * 9.80665),
            (&hinge["motor_force"], 50.0),
            (&bodies["cord"]["tension"], 2.0 * 9.80665),
            (&bodies["cushion"]["volume"], 1.0 / 6.0),
        ] {
            assert!(
                (number(found) / expected - 1.0).abs() < 0.01,
                "{method}: {found} against {expected} in {result}"
            );
        }
        assert!(bodies["rock"]["asleep"] == true && solver["method"] == method);
        // SOR iterates to its tolerance in every step. The four iterations of sequential impulses do not
        // reach it when the bodies land.
        let max_residual = number(&solver["max_residual"]);
        assert!(
            number(&solver["residual"]) < 1e-6 && (max_residual <= 1e-6) == (method == "sor"),
            "{solver}"
        );
        let row = dir.telemetry("out.csv").pop().unwrap();
        assert_eq!(row["joint_hinge_force_z"], number(&hinge["force"][2]));
        assert!(
            ["body_cord_tension", "body_cushion_pressure", "solver_residual"]
                .iter()
                .all(|&name| row.contains_key(name))
        );
    }
    assert_eq!(dir.json("check scenes/parts/tetrahedron.PLY")["triangles"], 4);
}

#[test]
fn a_scene_error_names_its_line_and_its_cause() {
    let dir = TestDir::new();
    dir.write("open.ply", TETRAHEDRON.replace("face 4", "face 3").replace("3 1 2 3\r\n", ""));
    let ball = "[[body]]\nname = 'ball'\nmass = 1\nsphere = { radius = 1 }\n";
    for (rest, line, cause) in [
        ("[[body]]\nmass = 1\nspere = { radius = 1 }", 7, "did you mean `sphere`"),
        ("capsule = { radius = 1, length = 1 }", 4, "exactly one shape"),
        ("[[body]]\nmass = 1", 5, "exactly one shape"),
        ("[[body]]\nmass = 1\ncompound = [\n{ box = { size = [1, 0, 1] } }]", 8, "compound.0.box.size.1"),
        ("[[body]]\nmass = 1\nmesh = 'lost.ply'", 7, "no such file"),
        ("ignore = ['bal']", 5, "did you mean `ball`"),
        (
            "[[joint]]\ntype = 'fixed'\nbodies = ['ground', 'ball']\nlimits = [0, 1]",
            8,
            "a fixed joint has no `limits`",
        ),
        ("[[joint]]\ntype = 'hing'\nbodies = ['ground', 'ball']", 6, "did you mean `hinge`"),
        ("[[soft_body]]\nmass = 1\nmesh = 'open.ply'", 5, "not closed"),
        ("[[soft_body]]\nmass = 1\nsphere = { radius = 1 }\npressure = 1e5", 8, "would burst"),
        ("[[soft_body]]\nmass = 1\ncloth = { size = [1, 1] }\nstiffness = 1e9", 8, "too stiff"),
        (
            "[[soft_body]]\nmass = 1\ncloth = { size = [1, 1], segments = [500, 500] }",
            5,
            "at most 50000 triangles",
        ),
        ("[[other_vehicle]]\nname = 'a'\nvehicle = 'sedna'\nposition = [0, 0]", 7, "did you mean `sedan`"),
    ] {
        dir.write("bad.toml", format!("{ball}{rest}\n"));
        let output = dir.grouser("run bad.toml");
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2)
                && message.contains(cause)
                && message.contains(&format!("bad.toml:{line}:")),
            "{rest}: {message}"
        );
    }
    let output = dir.grouser("run --vehicle m113 --set vehicle.steering.max_angle=0.5");
    assert!(String::from_utf8_lossy(&output.stderr).contains("[steering] is for wheels"));
}
