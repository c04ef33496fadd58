//! The driver model in a vehicle that steers its rear axle.

use std::f64::consts::TAU;

use crate::support::*;

const RADIUS: f64 = 15.0;

/// Writes a forklift, whose motor is limited to 5.7 m/s, and a circle that serves as a circuit and as a path.
fn forklift_and_circle() -> TestDir {
    let axle = |position: f64, cornering_stiffness: f64| {
        format!(
            "[[axle]]\nposition = {position}\ntrack = 1.0\nsteered = {}\ndriven = {}\nbrake_torque = 2000\n\
             wheel = {{ mass = 40, inertia = 2 }}\n\
             suspension = {{ stiffness = 4e5, damping = 15000, bump_travel = 0.02, droop_travel = 0.02 }}\n\
             tyre = {{ radius = 0.3, width = 0.2, stiffness = 9e5, cornering_stiffness = {cornering_stiffness} }}\n",
            position < 0.0,
            position > 0.0
        )
    };
    let body = "[chassis]\nmass = 3500\ninertia = [315, 1580, 1980]\ncentre_of_mass = [0, 0, 0.7]\n\
        shape = [{ box = { size = [1.76, 0.6, 0.27] }, position = [0, 0, 0.345] }]\n\
        [motor]\nmax_torque = 120\nmax_power = 15000\nlimit_rpm = 4000\ninertia = 0.008\n\
        [gearbox]\nratios = [1.0]\nreverse = 1.0\nfinal_drive = 22\ninertia = 0.0008\n[steering]\nmax_angle = 1.2\n";
    let point = |index: u32| {
        let angle = TAU * f64::from(index) / 60.0;
        format!("{:.4},{:.4},8\n", RADIUS * angle.sin(), RADIUS * (1.0 - angle.cos()))
    };
    let dir = TestDir::new();
    dir.write("forklift.toml", format!("{body}{}{}", axle(0.8, 12.0), axle(-0.8, 15.0)));
    dir.write("circle.csv", format!("x,y,width\n{}", (0..60).map(point).collect::<String>()));
    dir
}

#[test]
fn a_forklift_laps_a_circle_and_follows_it_as_a_path_without_weaving() {
    let dir = forklift_and_circle();
    dir.write("in.csv", "time,target_speed\n0,2.5\n15,2.5\n");
    for (flags, offset) in [
        ("--terrain circle.csv --laps 1", "lap_offset"),
        ("--inputs in.csv --set path=circle.csv", "path_offset"),
    ] {
        dir.json(&format!("run --vehicle forklift.toml {flags} --telemetry out.csv --telemetry-rate 20"));
        let rows = dir.telemetry("out.csv");
        for row in rows.iter().filter(|row| row["time"] > 8.0) {
            let curvature = row["yaw_rate"] / row["vx"];
            assert!(row[offset].abs() < 0.15 && (curvature * RADIUS - 1.0).abs() < 0.2, "{flags}: {row:?}");
        }
    }
}
