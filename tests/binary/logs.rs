//! The `compare` and `road-load` commands, and `fit` on logs. Each log is made from a run with known values.

use serde_json::Value;

use crate::support::*;

/// Bends of growing strength, taken while the car speeds up and brakes.
const LAP: &str = "time,throttle,brake,steering_wheel\n0,0.3,0,0.3\n3,0.5,0,0.3\n4,0.6,0,-0.4\n7,0.6,0,-0.3\n8,0,0,0\n\
    9,0,0.3,0\n11,0,0.3,0.2\n12,0.2,0,0.9\n14,0.2,0,1.0\n14.5,0.3,0,-1.0\n16,0.3,0,-0.8\n16.5,0.6,0,0.5\n18,0.7,0,0\n22,0.7,0,0.2\n24,0,0,-0.3\n";

/// Drives `LAP` from 25 m/s, and returns the telemetry.
fn drive_lap(dir: &TestDir, flags: &str) -> Vec<Row> {
    dir.write("lap.csv", LAP);
    dir.json(&format!("run --inputs lap.csv --set initial_speed=25 --telemetry true.csv {flags}"));
    dir.telemetry("true.csv")
}

/// Writes `columns` of `rows` as a log.
fn write_log(dir: &TestDir, name: &str, rows: &[Row], columns: &[&str]) {
    let line = |row: &Row| {
        columns.iter().map(|&column| row[column].to_string()).collect::<Vec<_>>().join(",") + "\n"
    };
    dir.write(name, columns.join(",") + "\n" + &rows.iter().map(line).collect::<String>());
}

fn normalised(result: &Value, channel: &str) -> f64 {
    result["channels"][channel]["normalised"].as_f64().unwrap_or_else(|| panic!("{result}"))
}

fn logger_value(fit: &Value, key: &str) -> f64 {
    let keys = fit["logger"].as_array().unwrap();
    keys.iter().find(|it| it["key"] == format!("logger.{key}")).unwrap()["value"].as_f64().unwrap()
}

#[test]
fn each_layout_of_a_log_gives_the_mass_that_made_it() {
    for case in ["log-logger-layouts", "log-no-throttle", "log-semicolon-units"] {
        let dir = TestDir::with_case(case);
        for file in std::fs::read_dir(dir.path("")).unwrap() {
            let name = file.unwrap().file_name().into_string().unwrap();
            let fit = dir.json(&format!("fit --vehicle electric --vary vehicle.chassis.mass --log {name}"));
            assert_within(&fit["keys"][0]["value"], 1900.0, 0.005);
        }
    }
}

#[test]
fn a_log_that_starts_in_a_bend_is_driven_from_that_state_with_its_pedals_or_at_its_speed() {
    let dir = TestDir::new();
    let rows = drive_lap(&dir, "");
    assert!(rows[600]["ay"] < -2.0 && rows[600]["vx"] > 25.0);
    let measured = ["time", "steering_wheel", "vx", "vy", "ax", "ay", "yaw_rate", "roll"];
    write_log(&dir, "pedals.csv", &rows[600..], &[&measured[..], &["throttle", "brake"]].concat());
    write_log(&dir, "throttle.csv", &rows[600..], &[&measured[..], &["throttle"]].concat());
    write_log(&dir, "speed.csv", &rows[600..], &measured);
    for (log, pedals, limit) in
        [("pedals", "logged", 0.02), ("throttle", "logged", 0.06), ("speed", "follow-speed", 0.03)]
    {
        let result = dir.json(&format!("compare --log {log}.csv --telemetry out.csv"));
        assert_eq!(result["pedals"], pedals);
        for channel in ["vx", "vy", "ay", "yaw_rate", "roll"] {
            assert!(normalised(&result, channel) < limit, "{log} {channel}: {result}");
        }
        let (first, expected) = (&dir.telemetry("out.csv")[0], &rows[600]);
        assert_eq!(first["time"], 0.0);
        for channel in ["vx", "yaw_rate", "roll"] {
            assert!((first[channel] / expected[channel] - 1.0).abs() < 0.05, "{channel}: {first:?}");
        }
    }
    let other = dir.json("compare --log speed.csv --set vehicle.axle.0.tyre.cornering_stiffness=11");
    assert!(normalised(&other, "yaw_rate") > 0.1, "{other}");
}

#[test]
fn a_score_is_the_rms_of_the_filtered_error_over_the_standard_deviation() {
    // The car drives straight, so its error in yaw rate is the log: an offset, a slow sine, and vibration.
    let (dir, tau) = (TestDir::new(), std::f64::consts::TAU);
    let row = |time: f64| {
        format!("{time},0,20,{}\n", 0.03 + 0.04 * (tau * 0.25 * time).sin() + 0.5 * (tau * 25.0 * time).sin())
    };
    let rows: String = (0..=4000).map(|index| row(0.01 * f64::from(index))).collect();
    dir.write("log.csv", format!("time,steering_wheel,vx,yaw_rate\n{rows}"));
    let (result, deviation) = (dir.json("compare --log log.csv"), 0.04 / 2.0_f64.sqrt());
    assert_within(&result["channels"]["yaw_rate"]["rms"], deviation.hypot(0.03), 0.02);
    assert_within(&result["channels"]["yaw_rate"]["normalised"], deviation.hypot(0.03) / deviation, 0.02);
    assert_within(&result["channels"]["yaw_rate"]["bias"], -0.03, 0.03);
    assert!(result["channels"]["vx"]["normalised"].is_null());
    let raw = dir.json("compare --log log.csv --filter 0");
    assert_within(
        &raw["channels"]["yaw_rate"]["rms"],
        (0.5 / 2.0_f64.sqrt()).hypot(deviation.hypot(0.03)),
        0.02,
    );
}

#[test]
fn a_replay_is_a_log_with_its_own_terrain() {
    let dir = TestDir::new();
    dir.json("run --vehicle hatchback --inputs demo --duration 12 --set terrain.ground.plane.grade=0.08 --record r.mcap");
    let result = dir.json("compare --vehicle hatchback --log r.mcap --channel vx,yaw_rate,x,yaw");
    assert!(
        ["vx", "yaw_rate", "x", "yaw"].iter().all(|channel| normalised(&result, channel) < 0.02),
        "{result}"
    );
    assert!(normalised(&dir.json("compare --vehicle hatchback --log r.mcap --terrain flat"), "vx") > 0.2);
}

#[test]
fn the_vehicle_restarts_from_the_log_after_a_gap() {
    let dir = TestDir::new();
    let row = |time: f64| format!("{time},{}\n", if time < 10.0 { 0.0 } else { 30.0 });
    let times = (0..200).map(|index| 0.1 * f64::from(index)).filter(|time| !(5.0..10.0).contains(time));
    dir.write("log.csv", "time,speed\n".to_owned() + &times.map(row).collect::<String>());
    let result = dir.json("compare --log log.csv");
    assert!(result["channels"]["vx"]["peak"].as_f64().unwrap() < 0.5, "{result}");
}

#[test]
fn fit_finds_the_tyres_and_the_loggers_place_delay_and_offsets_despite_spikes() {
    let (dir, mut random) = (TestDir::new(), fastrand::Rng::with_seed(22));
    let rows = drive_lap(
        &dir,
        "--set vehicle.axle.0.tyre.cornering_stiffness=12 --set vehicle.axle.1.tyre.cornering_stiffness=23",
    );
    let mut noise = |deviation: f64| deviation * ((0..12).map(|_| random.f64()).sum::<f64>() - 6.0);
    // The logger is 0.8 m behind the centre of mass, and reads 60 ms late.
    let mut log =
        String::from("Time (s),Steering Angle (deg),Speed (km/h),vy,G Force Lat (g),Yaw Rate (deg/s)\n");
    for index in 100..rows.len() {
        let (late, spike) = (&rows[index - 6], if index % 500 == 250 { 1.0 } else { 0.0 });
        let yaw_acceleration = (rows[index - 5]["yaw_rate"] - rows[index - 7]["yaw_rate"]) / 0.02;
        log += &format!(
            "{},{},{},{},{},{}\n",
            rows[index]["time"],
            (rows[index]["steering_wheel"] + 0.04 + 3.0 * spike).to_degrees(),
            3.6 * late["vx"] + noise(0.1),
            late["vy"] - 0.8 * late["yaw_rate"] + noise(0.02),
            (late["ay"] - 0.8 * yaw_acceleration + 0.5 + noise(0.3)) / 9.80665,
            (late["yaw_rate"] + noise(0.003) + 20.0 * spike).to_degrees(),
        );
    }
    dir.write("log.csv", log);
    let keys =
        "--vary vehicle.axle.0.tyre.cornering_stiffness --vary vehicle.axle.1.tyre.cornering_stiffness";
    let fit = dir.json(&format!("fit --log log.csv {keys} --output fitted.toml --html fit.html"));
    println!("{fit}");
    assert_within(&fit["keys"][0]["value"], 12.0, 0.03);
    assert_within(&fit["keys"][1]["value"], 23.0, 0.03);
    for (key, expected, tolerance) in [
        ("lever_arm.x", -0.8, 0.1),
        ("delay", 0.06, 0.01),
        ("velocity_delay", 0.06, 0.015),
        ("offset.ay", 0.5, 0.05),
        ("offset.steering_wheel", 0.04, 0.005),
    ] {
        assert!((logger_value(&fit, key) - expected).abs() < tolerance, "{key}");
    }
    // The setup holds the logger, and the telemetry has its readings. The filtered noise alone is 4% of `vy`.
    let result = dir.json("compare --vehicle fitted.toml --log log.csv --telemetry out.csv");
    assert!(["vy", "ay", "yaw_rate"].iter().all(|channel| normalised(&result, channel) < 0.07), "{result}");
    assert!((dir.telemetry("out.csv")[1700]["ay"] - rows[1794]["ay"] - 0.5).abs() < 0.4);
    assert!(
        normalised(&dir.json("compare --vehicle fitted.toml --log log.csv --set vehicle.logger={}"), "vy")
            > 0.2
    );
}

#[test]
fn a_first_guess_that_spins_is_fitted_in_windows_and_scored_on_another_log() {
    let dir = TestDir::new();
    let (rows, columns) = (drive_lap(&dir, ""), ["time", "steering_wheel", "vx", "vy", "yaw_rate"]);
    write_log(&dir, "a.csv", &rows[..1300], &columns);
    write_log(&dir, "b.csv", &rows[1300..], &columns);
    dir.write("guess.toml", "extends = 'sedan'\naxle.1.tyre.cornering_stiffness = 7");
    assert!(normalised(&dir.json("compare --vehicle guess.toml --log a.csv"), "vy") > 5.0);
    let command = "fit --vehicle guess.toml --vary vehicle.axle.1.tyre.cornering_stiffness=5..30 --log a.csv --validate b.csv --fixed-logger";
    let fit = dir.json(command);
    assert_within(&fit["keys"][0]["value"], 20.0, 0.02);
    assert!(
        normalised(&fit["validation"][0], "yaw_rate") < 0.03 && fit["logger"] == serde_json::json!([]),
        "{fit}"
    );
    assert_eq!(fit, dir.json(&format!("{command} --threads 1")));
}

#[test]
fn fit_scales_a_curve_over_several_logs_and_says_when_a_key_is_at_its_bound() {
    let dir = TestDir::new();
    dir.write("base.toml", "extends = 'sedan'\nengine.torque = [[700, 180], [3000, 300], [7000, '150 kW']]");
    dir.write("true.toml", "extends = 'sedan'\nengine.torque = [[700, 144], [3000, 240], [7000, '120 kW']]");
    for (name, gear, speed) in [("a", 3, 15), ("b", 4, 30)] {
        dir.write("in.csv", format!("time,throttle,gear\n0,1,{gear}\n6,1,{gear}\n"));
        dir.json(&format!(
            "run --vehicle true.toml --inputs in.csv --set initial_speed={speed} --telemetry t.csv"
        ));
        write_log(
            &dir,
            &format!("{name}.csv"),
            &dir.telemetry("t.csv")[50..],
            &["time", "throttle", "gear", "vx"],
        );
    }
    let command = "fit --vehicle base.toml --log a.csv --log b.csv --vary vehicle.engine.torque";
    assert_within(&dir.json(&format!("{command} --output fitted.toml"))["keys"][0]["value"], 0.8, 0.01);
    assert_within(&dir.json("check fitted.toml")["figures"]["peak_torque"], 240.0, 0.01);
    let text =
        dir.assert_exit(&format!("{command}=0.95..1.5"), 0, &["-> 0.95 × ±", "at its bound", "iteration 1"]);
    assert!(!text.lines().any(|line| line.starts_with("engine") && line.contains("cannot")), "{text}");
}

#[test]
fn a_fit_is_refused_if_its_log_lacks_an_input_or_contradicts_itself() {
    let dir = TestDir::new();
    let mut rows = drive_lap(&dir, "");
    for row in &mut rows {
        row.extend([
            ("Gas".into(), row["throttle"]),
            ("gyro_z".into(), -row["yaw_rate"]),
            ("YawRate".into(), -row["yaw_rate"]),
        ]);
    }
    write_log(&dir, "gas.csv", &rows, &["time", "Gas", "brake", "vx"]);
    write_log(&dir, "straight.csv", &rows[..700], &["time", "throttle", "brake", "vx", "yaw_rate"]);
    write_log(&dir, "mirrored.csv", &rows, &["time", "steering_wheel", "vx", "YawRate"]);
    let (mass, tyre) =
        ("fit --vary vehicle.chassis.mass --log", "fit --vary vehicle.axle.0.tyre.cornering_stiffness --log");
    dir.assert_exit(
        &format!("{mass} gas.csv"),
        2,
        &["no throttle", "--map throttle=COLUMN", "Gas", "gas.csv:1"],
    );
    dir.assert_exit(&format!("{mass} gas.csv --map throttle=Gas --to 3"), 0, &["throttle          <- Gas"]);
    dir.assert_exit(&format!("{tyre} straight.csv"), 2, &["no steering", "--map steering_wheel=COLUMN"]);
    dir.assert_exit(&format!("{tyre} mirrored.csv"), 2, &["opposite signs", "--map 'yaw_rate=-YawRate'"]);
    dir.assert_exit("compare --log mirrored.csv", 0, &["warning:", "opposite signs"]);
    assert!(normalised(&dir.json("compare --log mirrored.csv --map yaw_rate=-YawRate"), "yaw_rate") < 0.03);
}

#[test]
fn a_coast_down_gives_its_drag_once_its_gear_and_its_brake_are_known() {
    let dir = TestDir::new();
    dir.write("in.csv", "time,gear\n0,N\n8,N\n");
    for (area, flags, remedy) in [(0.8, "", "--map gear=N"), (9.0, "--map gear=N", "--map brake=0")] {
        dir.json(&format!("run --inputs in.csv --set initial_speed=55 --set vehicle.chassis.drag_area={area} --telemetry t.csv"));
        write_log(&dir, "log.csv", &dir.telemetry("t.csv"), &["time", "vx"]);
        let command = "fit --log log.csv --vary vehicle.chassis.drag_area=0.3..12";
        dir.assert_exit(&format!("{command} {flags}"), 2, &[remedy]);
        let fit = dir.json(&format!("{command} --map gear=N --map brake=0"));
        assert_within(&fit["keys"][0]["value"], area, 0.01);
        assert!(fit["window"].is_null(), "{fit}");
    }
}

#[test]
fn a_restart_is_not_seen_as_an_acceleration() {
    let dir = TestDir::new();
    write_log(
        &dir,
        "log.csv",
        &drive_lap(&dir, ""),
        &["time", "steering_wheel", "throttle", "brake", "vx", "ax"],
    );
    let result = dir.json("compare --log log.csv --window 2 --set vehicle.chassis.mass=1600");
    assert!(result["channels"]["ax"]["peak"].as_f64().unwrap() < 1.5, "{result}");
}

/// The gyroscope drifts with a time constant of 1 s, so its 100 samples a second are far from independent.
#[test]
fn standard_errors_match_the_scatter_of_fits_to_logs_with_correlated_errors() {
    let (dir, mut random) = (TestDir::new(), fastrand::Rng::with_seed(5));
    let rows = drive_lap(&dir, "--rate 250 --telemetry-rate 50");
    let deviations = (0..12).map(|_| {
        let (mut rows, mut drift) = (rows.clone(), 0.0);
        for row in &mut rows {
            drift = 0.98 * drift + 0.005 * (random.f64() - 0.5);
            *row.get_mut("yaw_rate").unwrap() += drift;
        }
        write_log(&dir, "log.csv", &rows, &["time", "steering_wheel", "vx", "yaw_rate"]);
        let fit = dir.json("fit --log log.csv --vary vehicle.steering.ratio --fixed-logger --rate 250");
        (fit["keys"][0]["value"].as_f64().unwrap() - 16.0)
            / fit["keys"][0]["standard_error"].as_f64().unwrap()
    });
    let rms = (deviations.map(|deviation| deviation * deviation).sum::<f64>() / 12.0).sqrt();
    assert!((0.4..1.6).contains(&rms), "{rms}");
}

#[test]
fn the_page_has_every_plot_and_keeps_names_as_text() {
    let dir = TestDir::new();
    let mut rows = drive_lap(&dir, "");
    rows.iter_mut().for_each(|row| row.extend([("<b>=1+1".into(), row["vx"]), ("<script>".into(), 0.0)]));
    write_log(&dir, "<i>.csv", &rows, &["time", "steering_wheel", "<b>=1+1", "<script>", "ax", "ay"]);
    let command = "compare --log <i>.csv --map vx=<b>=1+1 --set vehicle.name=<u> --html";
    (0..2).for_each(|_| drop(dir.json(&format!("{command} page.html"))));
    let page = dir.read("page.html");
    assert!(
        ["<b>=", "<script", "<i>", "<u>"].iter().all(|tag| !page.contains(tag))
            && page.contains("&lt;b&gt;=1+1")
    );
    // Three overlays with their residuals, the steering, and the g-g diagram.
    assert_eq!(page.matches("<svg").count(), 8);
    dir.assert_exit(&format!("{command} lap.csv"), 2, &["--overwrite"]);
    dir.assert_exit(&format!("{command} <i>.csv --overwrite"), 2, &["<i>.csv"]);
}

#[test]
fn road_load_finds_a_car_in_the_epas_list_and_writes_its_coefficients() {
    let dir = TestDir::new();
    dir.write(
        "list.csv",
        "Model Year,Represented Test Veh Make,Represented Test Veh Model,Equivalent Test Weight (lbs.),Target Coef A (lbf),\
         Target Coef B (lbf/mph),Target Coef C (lbf/mph**2),Set Coef A (lbf)\n\
         2022,ACME,\"Roadster, long\",3000,30,0.2,0.02,9\n2022,ACME,\"Roadster, long\",3000,30,0.2,0.02,8\n2022,ACME,Van,5000,50,-0.1,0.04,9\n",
    );
    let cars = dir.json("road-load list.csv acme")["cars"].clone();
    assert_eq!(cars.as_array().unwrap().len(), 2);
    // NIST Special Publication 811 has 4.448222 N for 1 lbf, and 0.44704 m/s for 1 mph.
    assert_within(&cars[0]["c"], 0.02 * 4.448222 / 0.44704_f64.powi(2), 1e-6);
    assert_within(&cars[1]["test_mass"], 2267.96, 1e-5);
    dir.assert_exit(
        "road-load list.csv acme --vehicle sedan --output s.toml",
        2,
        &["2 cars match", "line 4"],
    );
    dir.assert_exit(
        "road-load list.csv van --vehicle m113 --output s.toml",
        2,
        &["[road_load] is for wheels"],
    );
    dir.json("road-load list.csv --line 4 --vehicle sedan --output s.toml");
    assert!(dir.read("s.toml").contains("b = \"-0.1 lbf/mph\""));
    dir.json("check s.toml");
    dir.assert_exit("run --vehicle s.toml --set vehicle.chassis.drag_area=1", 2, &["no effect"]);
    dir.assert_exit("run --vehicle s.toml --set vehicle.road_load.b=-90", 2, &["push the vehicle"]);
}

/// Runs only if `GROUSER_SAMPLES` names a folder with the logs of docs/validation.md.
#[test]
fn the_fitted_cars_follow_laps_that_they_were_not_fitted_to_if_there_are_any() {
    let Some(samples) = std::env::var_os("GROUSER_SAMPLES").map(|folder| repo_path("").join(folder)) else {
        return;
    };
    let dir = TestDir::new();
    let compare = |car: &str, lap: &str| {
        let (vehicle, log) = (
            repo_path(&format!("tools/validation/{car}.toml")),
            samples.join(format!("measured/{car}/{lap}.csv")),
        );
        dir.json(&format!("compare --vehicle {} --log {}", vehicle.display(), log.display()))
    };
    for result in ["lap-1", "lap-4"].map(|lap| compare("ferrari-250lm", lap)) {
        assert!(normalised(&result, "yaw_rate") < 0.1 && normalised(&result, "vy") < 0.25, "{result}");
    }
    for result in ["slow", "auto-fast-1"].map(|lap| compare("genesis", lap)) {
        assert!(normalised(&result, "yaw_rate") < 0.05, "{result}");
    }
}

#[test]
fn the_fitted_cars_files_load() {
    for car in ["ferrari-250lm", "genesis"] {
        let checked = TestDir::new()
            .json(&format!("check {}", repo_path(&format!("tools/validation/{car}.toml")).display()));
        assert_eq!(checked["kind"], "vehicle");
    }
}
