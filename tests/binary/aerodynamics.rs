//! Wind and aerodynamic maps on a whole car.

use crate::support::*;

const HALF_DENSITY: f64 = 0.5 * 1.225;

#[test]
fn drag_follows_the_square_of_the_airspeed_in_a_head_wind_and_a_tail_wind() {
    let dir = TestDir::new();
    dir.write("in.csv", "time,gear\n0,N\n0.5,N\n");
    for wind in [-15.0, 35.0] {
        dir.json(&format!(
            "run --inputs in.csv --telemetry out.csv --set initial_speed=20 --set wind=[{wind},0,0] \
             --set vehicle.chassis.drag_area=2"
        ));
        let rows = dir.telemetry("out.csv");
        let (before, now) = (&rows[rows.len() - 2], &rows[rows.len() - 1]);
        let (drag, airspeed) =
            ((now["energy_drag"] - before["energy_drag"]) / (now["x"] - before["x"]), now["vx"] - wind);
        assert!(
            (drag / (HALF_DENSITY * 2.0 * airspeed * airspeed.abs()) - 1.0).abs() < 0.01,
            "{wind}: {drag}"
        );
        assert!(!now.contains_key("aero_drag"));
    }
    dir.assert_exit("run --set wind=[0,1e3,0]", 2, &["wind.1"]);
}

#[test]
fn a_mapped_car_sinks_into_its_downforce_and_turns_downwind_and_its_energy_balances() {
    let dir = TestDir::new();
    dir.write(
        "car.toml",
        "extends = 'sedan'\n[chassis.aero]\nfront_position = 1.3\nrear_position = -1.3\ndesign_ride_height = 0.1\n\
         ride_heights = [0, '100 mm']\ndrag_area = [[1.0], [1.0]]\nfront_downforce_area = [[3.0], [2.0]]\n\
         rear_downforce_area = [[3.0], [2.0]]\nfrontal_area = 2\nside_force = [['20 deg', 0.8]]\nyaw_moment = [['20 deg', 0.2]]\n",
    );
    dir.write("in.csv", "time,throttle\n0,0.4\n3,0.4\n");
    dir.json("run --vehicle car.toml --inputs in.csv --telemetry out.csv --set initial_speed=30 --set wind=[0,8,0]");
    let rows = dir.telemetry("out.csv");
    let (start, now) = (&rows[0], &rows[rows.len() - 1]);
    let forward_airspeed = now["vx"] - 8.0 * now["yaw"].sin();
    let downforce = HALF_DENSITY * forward_airspeed.powi(2) * 2.0 * (3.0 - 10.0 * now["aero_ride_height"]);
    assert!(
        now["aero_ride_height"] < 0.09 && (now["aero_downforce"] / downforce - 1.0).abs() < 0.005,
        "{now:?}"
    );
    let load: f64 = ["0_left", "0_right", "1_left", "1_right"]
        .map(|wheel| now[&format!("axle{wheel}_load")])
        .iter()
        .sum();
    let weight = dir.json("check car.toml")["figures"]["mass"].as_f64().unwrap() * 9.80665;
    assert!(((load - weight) / downforce - 1.0).abs() < 0.02, "{load}");
    assert!(now["aero_side_force"] > 0.0 && now["yaw_rate"] > 0.0, "{now:?}");

    let change = |name: &str| now[&format!("energy_{name}")] - start[&format!("energy_{name}")];
    let spent: f64 = ["motion", "height", "drag", "brakes", "slip", "rolling", "driveline", "suspension"]
        .map(change)
        .iter()
        .sum();
    assert!((spent - change("engine")).abs() < 0.01 * change("drag"), "{spent}, {}", change("engine"));
}
