//! The `measure`, `sweep` and `fit` commands.

use crate::support::*;

#[test]
fn the_sedans_measured_figures_match_their_formulas() {
    let dir = TestDir::new();
    let simplified = "--set vehicle.axle.*.tyre.stiffness_sensitivity=0 --set vehicle.axle.*.geometry={} --set vehicle.axle.*.tyre.camber_stiffness=0 --set vehicle.axle.*.tyre.pneumatic_trail=0 --set vehicle.differential.max_bias=1";
    let figures = dir.json(&format!("measure {simplified} --set vehicle.chassis.drag_area=1.2"))["vehicles"]
        [0]["figures"]
        .clone();
    let missing: Vec<_> = figures
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, value)| value.is_null())
        .map(|(name, _)| name)
        .collect();
    assert_eq!(missing, ["pivot_rate"]);
    // The deceleration at the front tyres' peak friction (m/s²), the understeer gradient of linear tyres (rad
    // per m/s²), and the test speed (m/s).
    let (grip, understeer, speed) =
        (0.9 * 1.12 * 9.80665, (1.0 / 14.0 - 1.0 / 20.0) / 9.80665, 100.0 / 3.6_f64);
    assert_within(&figures["deceleration"], grip, 0.08);
    assert!((0.8 * grip..grip).contains(&figures["max_lateral_acceleration"].as_f64().unwrap()), "{figures}");
    assert_within(&figures["understeer_gradient"], understeer, 0.3);
    assert_within(&figures["yaw_gain"], speed / (2.76 + understeer * speed * speed), 0.15);
    assert_within(&figures["turning_circle"], 2.0 * (2.76 / 0.58_f64.tan() + 0.75).hypot(2.76), 0.02);
    // At top speed, in fifth gear, the tractive force equals aerodynamic drag plus rolling resistance.
    let top = figures["top_speed"].as_f64().unwrap();
    let torque = 292.0 - 17.0 * (top / 0.304 * 0.87 * 3.64 * 9.549 - 5500.0) / 1100.0;
    assert_within(
        &(0.5 * 1.225 * 1.2 * top * top + 0.012 * 1525.0 * 9.80665).into(),
        torque * 0.87 * 3.64 * 0.92 / 0.304,
        0.03,
    );
    // A rear-wheel-drive car climbs a grade of μ·a / (L - μ·h). Its centre of mass is a behind the front axle
    // and h high, L is its wheelbase, and μ lies between the sliding and the peak friction.
    assert!((0.5..0.69).contains(&figures["grade"].as_f64().unwrap()), "{figures}");
}

#[test]
fn a_vehicle_name_is_escaped_in_the_html_report_and_in_every_csv() {
    let dir = TestDir::new();
    for (name, in_csv) in [("<b>=1+1", "<b>=1+1"), ("=1+1<b>", "'=1+1<b>")] {
        dir.write("a.toml", format!("extends = 'sedan'\nname = '{name}'\ndescription = '</p><script>'"));
        dir.json("measure braking --vehicle a.toml --vehicle hatchback --html a.html --csv a.csv");
        dir.json(
            "sweep braking --vehicle a.toml --vary vehicle.chassis.mass=1400 --output b.csv --overwrite",
        );
        let page = dir.read("a.html");
        assert!(
            page.contains("&lt;b&gt;")
                && !page.contains(name)
                && !page.contains("<script")
                && page.contains("<svg")
                && !page.contains("src=")
        );
        assert!(
            dir.read("a.csv").contains(&format!("\n{in_csv},"))
                && dir.read("b.csv").contains(&format!(",{in_csv},"))
        );
    }
}

#[test]
fn a_sweep_can_be_sharded_and_resumed_and_continues_past_a_failed_case() {
    let dir = TestDir::new();
    let sweep = "sweep --inputs launch --duration 1 --vary vehicle.chassis.mass=-1,1200,1500,1800 --vary terrain.material.0.friction=0.3..0.9:3";
    dir.assert_exit(&format!("{sweep} --output all.csv"), 1, &["3 of 12 cases failed", "must be positive"]);
    let full_csv = dir.read("all.csv");
    assert!(
        full_csv.lines().count() == 13 && full_csv.lines().nth(8).unwrap().starts_with("7,sedan,1500,0.6,"),
        "{full_csv}"
    );

    for task in 1..=3 {
        let mut slurm = dir.command(repo_path("tools/sweep.slurm").to_str().unwrap(), &sweep[6..]);
        slurm
            .envs([
                ("GROUSER", BINARY),
                ("SLURM_ARRAY_TASK_ID", &task.to_string()),
                ("SLURM_ARRAY_TASK_MIN", "1"),
                ("SLURM_ARRAY_TASK_COUNT", "3"),
            ])
            .output()
            .unwrap();
    }
    dir.write("joined.csv", (0..3).map(|shard| dir.read(&format!("shard-{shard}.csv"))).collect::<String>());
    dir.assert_exit(&format!("{sweep} --output joined.csv"), 1, &["12 were there already"]);
    assert_eq!(dir.read("joined.csv"), full_csv);

    dir.write("cut.csv", &full_csv[..full_csv.find("\n7,").unwrap() + 20]);
    dir.assert_exit(&format!("{sweep} --output cut.csv"), 1, &["7 were there already"]);
    assert_eq!(dir.read("cut.csv"), full_csv);
    dir.assert_exit(&format!("{sweep} --rate 500 --output all.csv"), 2, &["another sweep"]);
    dir.assert_exit("sweep --vary vehicle.chassis.mas=1..2 --output all.csv", 2, &["`mass`"]);
    assert_eq!(dir.read("all.csv"), full_csv);

    let [first, again, other] = [1, 1, 2].map(|seed| {
        dir.json(&format!("sweep --duration 0 --vary vehicle.chassis.mass=1000..2000 --samples 5 --seed {seed} --output s.csv --overwrite"));
        dir.read("s.csv").lines().skip(1).map(|row| row.split(',').nth(2).unwrap().parse().unwrap()).collect::<Vec<f64>>()
    });
    assert!(
        first == again
            && first != other
            && first[0] != first[1]
            && first.iter().all(|mass| (1000.0..2000.0).contains(mass))
    );
}

#[test]
fn fit_recovers_mass_drag_and_tyre_stiffness_from_a_noisy_log_and_flags_an_undetermined_key() {
    let dir = TestDir::new();
    dir.write("in.csv", "time,throttle,steering\n0,0.7,0\n15,0.7,0\n15.1,0,0\n17,0,0.02\n19,0,-0.03\n21,0,0.04\n23,0,-0.04\n25,0,0\n");
    dir.json("run --inputs in.csv --telemetry out.csv --telemetry-rate 50");
    let (mut random, mut log) = (
        fastrand::Rng::with_seed(8),
        String::from("Time (s),throttle,steering,gear,Speed (km/h),ay,yaw_rate,oil\n"),
    );
    let mut noise = |deviation: f64| deviation * ((0..12).map(|_| random.f64()).sum::<f64>() - 6.0);
    for row in dir.telemetry("out.csv") {
        let measured = [3.6 * row["vx"] + noise(1.0), row["ay"] + noise(0.2), row["yaw_rate"] + noise(0.005)];
        log += &format!(
            "{},{},{},D,{},{},{},90\n",
            row["time"], row["throttle"], row["steering"], measured[0], measured[1], measured[2]
        );
    }
    dir.write("log.csv", log);
    dir.write("guess.toml", "extends = 'sedan'\nchassis = { mass = 1875, drag_area = 0.441 }\naxle.0.tyre.cornering_stiffness = 9.8");
    let keys = ["chassis.mass", "chassis.drag_area", "axle.0.tyre.cornering_stiffness", "gearbox.reverse"]
        .map(|key| format!("--vary vehicle.{key}"));
    let fit =
        dir.json(&format!("fit --vehicle guess.toml --log log.csv {} --output fitted.toml", keys.join(" ")));
    println!("{fit}");
    for (index, truth) in [1442.0, 0.63, 14.0, 3.4].into_iter().enumerate() {
        assert_within(&fit["keys"][index]["value"], truth, 0.03);
        assert_eq!(fit["keys"][index]["determined"], index < 3);
    }
    assert_within(&dir.json("check fitted.toml")["figures"]["mass"], 1525.0, 0.03);
}

/// Extracts the vehicle file and the commands from docs/tutorial.md, and runs them.
#[test]
fn the_tutorial_builds_a_car_that_meets_its_spec_sheet() {
    let (dir, page) = (TestDir::new(), std::fs::read_to_string(repo_path("docs/tutorial.md")).unwrap());
    for block in page.split("```").skip(1).step_by(2) {
        if let Some(file) = block.strip_prefix("toml\n# ") {
            dir.write(file.lines().next().unwrap(), &file[file.find('\n').unwrap()..]);
        } else if let Some(script) = block.strip_prefix("sh\n") {
            let output = dir
                .command("sh", "-ec")
                .arg(script.replace("grouser ", &format!("'{BINARY}' ")))
                .output()
                .unwrap();
            assert!(output.status.success(), "{script}{output:?}");
        }
    }
    let figures =
        dir.json("measure acceleration top-speed pivot --vehicle mx5-tuned.toml")["vehicles"][0]["figures"]
            .clone();
    assert_within(&figures["zero_to_100"], 7.3, 0.05);
    assert_within(&figures["top_speed"], 214.0 / 3.6, 0.05);
    let fitted: toml::Table = dir.read("mx5-fitted.toml").parse().unwrap();
    for (axle, stiffness) in [("0", 18.0), ("1", 22.0)] {
        assert_within(
            &fitted["axle"][axle]["tyre"]["cornering_stiffness"].as_float().into(),
            stiffness,
            0.02,
        );
    }
    let derived = dir.json("check mx5-tuned.toml")["figures"].clone();
    for (key, expected) in
        [("mass", 1090.0), ("peak_power", 118e3), ("peak_torque", 200.0), ("length", 3.915), ("width", 1.735)]
    {
        assert_within(&derived[key], expected, 0.05);
    }
}

#[test]
fn a_scale_model_car_is_measured_on_a_circle_scaled_to_its_size() {
    let dir = TestDir::with_case("measure-slow-vehicle");
    let measured =
        dir.json("measure constant-radius step-steer lane-change --vehicle rc10.toml --vehicle rc28.toml");
    for vehicle in measured["vehicles"].as_array().unwrap() {
        // These cars' tyres have a peak friction of 1, which the road scales by 0.9.
        let grip = vehicle["figures"]["max_lateral_acceleration"].as_f64().unwrap() / 9.80665;
        assert!((0.8..0.9).contains(&grip), "{vehicle}");
        assert!(
            vehicle["figures"].as_object().unwrap().values().all(|figure| figure.is_number()),
            "{vehicle}"
        );
    }
}

#[test]
fn a_stiffer_rear_bar_raises_an_understeering_cars_steady_limit_smoothly() {
    let dir = TestDir::new();
    dir.json("sweep constant-radius --vary vehicle.axle.1.suspension.anti_roll=0..16000:5 --output s.csv");
    let limits: Vec<f64> = dir
        .read("s.csv")
        .lines()
        .skip(1)
        .map(|row| row.split(',').nth(3).unwrap().parse().unwrap())
        .collect();
    // Each increase in stiffness moves load transfer off the front axle, which is the one that limits the
    // grip.
    assert!(limits.array_windows().all(|[soft, stiff]| (0.0..0.2).contains(&(stiff - soft))), "{limits:?}");
    assert!(
        (limits[0] / 8.67 - 1.0).abs() < 0.01,
        "an independent ramp steer gave 8.67 with no bar: {limits:?}"
    );

    // Cross-check: with constant controls in second gear, the car with the stiffest bar circles steadily at
    // the measured limit.
    dir.write("hold.csv", "time,throttle,steering,gear\n0,0.6,0,1\n3,0.6,0,2\n7,0.6,0.05,2\n40,0.6,0.28,2\n");
    dir.json("run --inputs hold.csv --duration 90 --set vehicle.axle.1.suspension.anti_roll=20000 --telemetry t.csv");
    let circling = dir.telemetry("t.csv");
    for row in [&circling[7000], &circling[8999]] {
        let lateral = row["yaw_rate"] / row["roll"].cos() * row["vx"].hypot(row["vy"]);
        assert!((lateral / limits[limits.len() - 1] - 1.0).abs() < 0.01, "{lateral} against {limits:?}");
    }
}
