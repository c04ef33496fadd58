//! Brake demands, steering angles, `target_speed` and paths.

use super::*;

const FRONT_LEFT: &str = "axle0_left_brake_demand";

/// Starts the sedan with a script, or a path, of this text.
fn start_with_file(vehicle: &str, key: &str, text: &str, settings: &[&str]) -> Drive {
    let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    std::fs::write(&file, text).unwrap();
    start(vehicle, &[settings, &[&format!("{key}={:?}", file.path())]].concat())
}

fn follow_script(drive: &mut Drive, seconds: f64) {
    drive.run_with(seconds, |drive| drive.0.scripted_input().unwrap());
}

#[test]
fn a_brake_demand_reaches_one_wheel_as_a_first_order_lag() {
    let mut drive = start("sedan", &["initial_speed=20", "vehicle.brake_actuator.lag=0.05"]);
    drive.write(FRONT_LEFT, 400.0);
    for time_constants in 1..=3 {
        drive.hold(NEUTRAL, 0.05);
        assert_near(
            drive.get("axle0_left_brake_torque"),
            -400.0 * (1.0 - f64::exp(-f64::from(time_constants))),
            1e-6,
        );
    }
    assert_eq!(drive.total("_brake_torque"), drive.get("axle0_left_brake_torque"));
    assert!(drive.get("yaw_rate") > 0.0, "braking a left wheel turns the car left");
}

#[test]
fn a_brake_keeps_to_its_rate_limits_and_its_full_torque_and_returns_to_the_pedal() {
    let settings = [
        "initial_speed=30",
        "vehicle.brake_actuator={ lag = 0, apply_time = 0.2, release_time = 0.4 }",
        "vehicle.axle.0.brake_torque=800",
    ];
    let mut drive = start("sedan", &settings);
    drive.write(FRONT_LEFT, 5000.0);
    for expected in [400.0, 800.0, 800.0] {
        drive.hold(NEUTRAL, 0.1);
        assert_near(drive.get("axle0_left_brake_torque"), -expected, 1e-6);
    }
    drive.0.release(drive.0.signal_id(FRONT_LEFT).unwrap()).unwrap();
    for expected in [600.0, 400.0, 200.0, 200.0] {
        drive.hold(DriverInput { brake: 0.25, ..NEUTRAL }, 0.1);
        assert_near(drive.get("axle0_left_brake_torque"), -expected, 1e-6);
    }
    drive.hold(NEUTRAL, 0.001);
    assert_eq!(drive.get("axle0_left_brake_torque"), 0.0, "the pedal acts with no lag");
}

#[test]
fn a_demand_brakes_one_track_or_one_trailer_wheel() {
    let mut tank = start("m113", &["initial_speed=5", "vehicle.tracks.steering.max_torque=1"]);
    tank.write("left_brake_demand", 8000.0);
    tank.hold(NEUTRAL, 0.3);
    let mut difference = 0.0;
    tank.run_with(0.5, |tank| {
        difference += (tank.get("right_sprocket_torque") - tank.get("left_sprocket_torque")) / 500.0;
        NEUTRAL
    });
    assert_near(difference, 8000.0, 400.0);

    let mut towing = Drive(
        Simulation::new(&Scenario::open_with("trailer", &["initial_speed=10"]).unwrap(), 1000.0).unwrap(),
    );
    towing.write("trailer_axle0_right_brake_demand", 100.0);
    towing.hold(NEUTRAL, 0.5);
    assert_near(towing.get("trailer_axle0_right_brake_torque"), -100.0, 1e-3);
    assert_near(towing.total("_brake_torque"), -100.0, 1e-3);
}

#[test]
fn a_wheel_with_no_such_actuator_is_named() {
    let drive = start("sedan", &["vehicle.axle.1.brake_torque=0", NO_GEOMETRY]);
    for name in ["axle1_left_brake_demand", "axle2_left_brake_demand", "axle0_left_drive_demand"] {
        let error = drive.0.signal_id(name).unwrap_err();
        assert!(error.message().contains(name) && error.message().contains("no wheel or track"), "{error}");
    }
}

#[test]
fn the_last_written_way_to_steer_sets_the_angle() {
    let mut drive = start("sedan", &[NO_GEOMETRY]);
    for (signal, value, hand_wheel) in [
        ("steering_wheel", 1.6, 1.6),
        ("steering", -0.5, -0.5 * 0.58 * 16.0),
        ("steering_wheel", 20.0, 0.58 * 16.0),
    ] {
        drive.write(signal, value);
        drive.hold(FULL_BRAKE, 0.5);
        assert_near(drive.get("steering_wheel"), hand_wheel, 1e-12);
    }
    for vehicle in ["sedan", "truck-8x8"] {
        let mut drive = start(vehicle, &[NO_GEOMETRY]);
        drive.write("road_wheel_angle", -0.45);
        drive.hold(FULL_BRAKE, 2.0);
        assert_near(drive.get("road_wheel_angle"), -0.45, 1e-6);
        assert_near((drive.get("axle0_left_angle") + drive.get("axle0_right_angle")) / 2.0, -0.45, 2e-3);
    }
}

#[test]
fn target_speed_is_held_on_a_hill_yields_to_the_brake_and_stops_at_zero() {
    for (vehicle, speed) in [("sedan", 15.0), ("electric", 15.0), ("tracked-robot", 0.3)] {
        let mut drive = start(vehicle, &["terrain.ground.plane.grade=0.08"]);
        drive.write("throttle", 1.0);
        drive.write("target_speed", speed);
        drive.hold(COAST, 20.0);
        // A track's speed ripples with its shoes, so the distance in two seconds gives the mean.
        let from = drive.position();
        drive.hold(COAST, 2.0);
        assert_near((drive.position() - from).norm() / 2.0, speed, 0.01 * speed);
        drive.write("throttle", 0.0);
        drive.hold(DriverInput { brake: 0.1, ..COAST }, 0.1);
        assert_eq!((drive.get("throttle"), drive.get("brake")), (0.0, 0.1));
        drive.write("target_speed", 0.0);
        drive.hold(COAST, 8.0);
        assert!(drive.speed().abs() < 1e-3, "{vehicle}: {}", drive.speed());
    }
}

#[test]
fn a_low_target_speed_is_held_forwards_and_in_reverse() {
    for (vehicle, gear, speed) in
        [("tracked-robot", Gear::Drive, 0.2_f64), ("sedan", Gear::Drive, 3.0), ("sedan", Gear::Reverse, -3.0)]
    {
        let mut drive = start(vehicle, &[]);
        drive.write("target_speed", speed.abs());
        drive.hold(DriverInput { gear, ..COAST }, 14.0);
        drive.run_with(2.0, |drive| {
            assert_near(drive.speed(), speed, 0.15 * speed.abs());
            DriverInput { gear, ..COAST }
        });
    }
}

#[test]
fn a_script_takes_demands_in_the_units_of_its_headings_and_can_end_them() {
    let script = "Time (ms);Steering wheel (deg);target_speed [km/h];axle1_right_brake_demand (lb-ft);throttle (%)\n\
                  0;0;36;;0\n1000;90;;100;\n2000;;;none;\n";
    let mut drive = start_with_file("sedan", "inputs", script, &["initial_speed=10"]);
    follow_script(&mut drive, 0.501);
    assert_near(drive.get("steering_wheel"), 45_f64.to_radians(), 1e-9);
    assert_near(drive.get("target_speed"), 10.0, 1e-12);
    assert_eq!(drive.get("axle1_right_brake_torque"), 0.0);
    follow_script(&mut drive, 1.4);
    assert_near(drive.get("axle1_right_brake_torque"), -135.5818, 1e-3);
    follow_script(&mut drive, 0.5);
    assert_eq!(drive.get("axle1_right_brake_torque"), 0.0);
    drive.hold(COAST, 0.5);
    assert_eq!(drive.get("steering_wheel"), 0.0, "the demands apply only with the script's own input");
}

#[test]
fn the_driver_model_laps_a_circular_path_at_v_over_r() {
    for (vehicle, radius, speed) in [("sedan", 50.0, 14.0), ("m113", 40.0, 5.0)] {
        let point = |degrees: i32| f64::from(degrees).to_radians().sin_cos();
        let rows: String = (0..=360)
            .map(point)
            .map(|(sin, cos)| format!("{},{}\n", radius * sin, radius * (1.0 - cos)))
            .collect();
        let mut drive =
            start_with_file(vehicle, "path", &format!("x,y\n{rows}"), &[&format!("initial_speed={speed}")]);
        drive.write("target_speed", speed);
        drive.hold(COAST, 23.0);
        let (yaw, centre) = (drive.get("yaw"), Vec3::new(0.0, radius, drive.get("z")));
        assert_near((drive.position() - centre).norm(), radius, 0.1);
        assert_near(drive.get("path_offset"), radius - (drive.position() - centre).norm(), 0.02);
        drive.hold(COAST, 1.0);
        assert_near((drive.get("yaw") - yaw).rem_euclid(std::f64::consts::TAU), speed / radius, 0.01);
    }
}

#[test]
fn a_path_in_a_script_is_joined_from_afar_and_followed_round_a_corner_and_past_its_end() {
    let mut drive = start_with_file(
        "sedan",
        "inputs",
        "time,target_speed,path_x,path_y\n0,6,0,20\n0,,100,20\n0,,100,40\n",
        &[],
    );
    follow_script(&mut drive, 16.0);
    assert_near(drive.get("y"), 20.0, 0.1);
    follow_script(&mut drive, 16.0);
    assert_near(drive.get("x"), 100.0, 0.1);
    assert!(drive.get("y") > 60.0);
}

#[test]
fn the_ideal_abs_leaves_a_demanded_wheel_to_its_controller() {
    let mut drive = start("sedan", &["initial_speed=25", "vehicle.brakes.abs=true"]);
    drive.write(FRONT_LEFT, 2500.0);
    drive.hold(DriverInput { brake: 1.0, ..NEUTRAL }, 0.7);
    assert_near(drive.get("axle0_left_slip_ratio"), -1.0, 0.01);
    assert_near(drive.get("axle0_right_slip_ratio"), -0.12, 0.02);
}

#[test]
fn a_script_repeats_to_the_bit_after_a_reset() {
    let script = "time,brake,steering_wheel\n0,0,0\n0.2,0,\n0.2,0.5,\n1,,1\n";
    let mut drive = start_with_file("sedan", "inputs", script, &["initial_speed=20"]);
    let hashes = [(); 4].map(|()| {
        follow_script(&mut drive, 0.3);
        let hash = drive.0.state_hash();
        drive.0.reset();
        hash
    });
    assert_eq!(hashes, [hashes[0]; 4]);
}
