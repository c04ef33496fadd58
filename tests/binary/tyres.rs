//! Magic Formula tyre files (`.tir`), on the test rig of `grouser tyre` and on a car.

use std::collections::BTreeMap;

use crate::support::*;

/// A minimal tyre file. To exercise the parser, it uses millimetres, lower-case keys and Windows line
/// endings.
const TYRE: &str = "[units]\r\nlength = 'mm'\r\n[dimension]\r\nunloaded_radius = 317 $ free\r\nwidth = 200\r\n\
    [vertical]\r\nvertical_stiffness = 250\r\nfnomin = 4000\r\n[longitudinal_coefficients]\r\npcx1 = 1.6\r\n\
    pdx1 = 0.5\r\npkx1 = 20\r\n[lateral_coefficients]\r\npcy1 = 1.3\r\npdy1 = 0.5\r\npky1 = -15\r\npky2 = 1\r\n";

#[test]
fn tyre_curves_are_printed_and_plotted() {
    let dir = TestDir::new();
    dir.write("t.tir", TYRE);
    assert_eq!(dir.json("check t.tir")["kind"], "tyre");
    let report = dir.json("tyre t.tir --load 4000 --plot t.svg");
    for point in report["loads"][0]["lateral"].as_array().unwrap() {
        let slip = point["slip_angle"].as_f64().unwrap().tan();
        let expected = -2000.0 * (1.3 * (15.0 / (1.3 * 0.5) * slip).atan()).sin();
        assert!((point["fy"].as_f64().unwrap() - expected).abs() < 1e-6, "{point}");
    }
    assert!(std::fs::read_to_string(dir.path("t.svg")).unwrap().contains("4000 N"));
    assert!(String::from_utf8_lossy(&dir.grouser("tyre t.tir").stdout).contains("peak friction 0.500"));

    dir.write("t.tir", TYRE.replace("-15", "stiff"));
    let failure = dir.grouser("tyre t.tir");
    assert_eq!(failure.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&failure.stderr).contains("t.tir:16"));
}

#[test]
fn a_car_brakes_near_peak_friction_with_abs_and_at_sliding_friction_without() {
    let dir = TestDir::new();
    dir.write("t.tir", TYRE);
    // The friction is sin(C·atan(B·κ)) times the peak, with C = 1.6 and B = 25. The slip ratio κ is 0.12
    // under ABS, and 1 for a locked wheel.
    for (abs, friction) in [(1, (1.6 * (25.0_f64 * 0.12).atan()).sin()), (-1, (1.6 * 25.0_f64.atan()).sin())]
    {
        dir.write(
            "in.csv",
            format!("time,throttle,brake,abs\n0,0.3,0,{abs}\n7,0.3,0,{abs}\n7,0,1,{abs}\n8,0,1,{abs}\n"),
        );
        dir.json("run --inputs in.csv --telemetry out.csv --set vehicle.axle.*.tyre={file='t.tir'} --set vehicle.chassis.drag_area=0");
        let found = -dir.telemetry("out.csv").pop().unwrap()["ax"] / 9.80665;
        assert!((found / (0.5 * friction) - 1.0).abs() < 0.03, "{abs}: {found}");
    }
}

#[test]
fn check_lists_the_keys_of_a_tyre_file_that_have_no_effect() {
    let dir = TestDir::new();
    dir.write("t.tir", format!("{TYRE}qtz1 = 0.2\r\nmbelt = 0\r\n"));
    let sports = std::fs::read_to_string(repo_path("vehicles/sports.toml")).unwrap();
    dir.write("car.toml", sports.replacen("\"sports.tir\"", "\"t.tir\"", 1));
    dir.write("sports.tir", TYRE);
    assert_eq!(dir.json("check t.tir")["unused_keys"], serde_json::json!(["QTZ1"]));
    assert_eq!(dir.json("check car.toml")["unused_tyre_keys"], serde_json::json!([["QTZ1"], []]));
    let text = String::from_utf8(dir.grouser("check t.tir car.toml").stdout).unwrap();
    assert!(text.contains("unused keys: QTZ1") && text.contains("axle 0: QTZ1"), "{text}");
}

/// Runs only if `GROUSER_SAMPLES` names a folder whose `tyres/reference.tsv` holds MFeval's results for the
/// `.tir` files beside it. Each error is relative to the peak over the slips at one load and camber.
#[test]
fn sample_tyres_are_within_half_a_percent_of_mfeval_if_there_are_any() {
    const CHANNELS: [&str; 6] = ["fx", "fy", "mz", "mx", "my", "effective_radius"];
    let Some(samples) = std::env::var_os("GROUSER_SAMPLES").map(|folder| repo_path("").join(folder)) else {
        return;
    };
    let (dir, table) =
        (TestDir::new(), std::fs::read_to_string(samples.join("tyres/reference.tsv")).unwrap());
    let mut groups = BTreeMap::<_, Vec<Vec<f64>>>::new();
    for line in table.lines().skip(1) {
        let cells: Vec<&str> = line.split('\t').collect();
        let numbers = cells[1..12].iter().map(|cell| cell.parse().unwrap()).collect();
        groups.entry((cells[0], cells[1], cells[4], cells[5], cells[12])).or_default().push(numbers);
    }
    let mut worst = BTreeMap::<&str, [f64; 6]>::new();
    for ((file, load, camber, speed, note), rows) in groups {
        let path =
            if file == "sports.tir" { repo_path("vehicles") } else { samples.join("tyres") }.join(file);
        let mut text = String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
        if note.contains("LFZO") {
            // MFeval's further factor on the trail is that of a file whose LTR equals its LFZO.
            let lfzo = text.lines().find(|line| line.starts_with("LFZO")).unwrap().replace("LFZO", "LTR");
            text = text
                .lines()
                .map(|line| if line.starts_with("LTR") { &lfzo } else { line })
                .collect::<Vec<_>>()
                .join("\n");
        }
        dir.write("t.tir", text);
        let mut sweeps = BTreeMap::new();
        for row in &rows {
            let (ratio, angle, expected) = (row[1], row[2], &row[5..]);
            let sweep = sweeps.entry(angle.to_bits()).or_insert_with(|| {
                dir.json(&format!(
                    "tyre t.tir --load {load} --camber={camber} --speed {speed} --slip-angle={angle}"
                ))
            });
            let point = &sweep["loads"][0]["longitudinal"][((ratio + 1.0) / 0.005).round() as usize];
            for (index, name) in CHANNELS.into_iter().enumerate() {
                let is_allowed = |row: &[f64]| match name {
                    "fx" if note.contains("lacks combined") => row[2] == 0.0,
                    "fy" | "mz" if note.contains("lacks combined") => row[1] == 0.0,
                    _ => true,
                };
                let peak = rows
                    .iter()
                    .filter(|row| is_allowed(row))
                    .map(|row| row[5 + index].abs())
                    .fold(1e-9, f64::max);
                let error = (point[name].as_f64().unwrap() - expected[index]).abs() / peak;
                if is_allowed(row) {
                    assert!(error < 0.005, "{file}: {name} of {point}, against {row:?}");
                    let worst = &mut worst.entry(file).or_default()[index];
                    *worst = worst.max(error);
                }
            }
        }
    }
    for (file, errors) in worst {
        println!("{file}: {CHANNELS:?} within {:.3?} %", errors.map(|error| 100.0 * error));
    }
}
