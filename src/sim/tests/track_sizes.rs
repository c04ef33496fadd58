//! Tracks at the ends of their range: small robots, motors, heavy tanks, odd parameters and other step rates.

use super::*;

fn case(file: &str) -> String {
    format!("{}/tests/cases/small-robot/{file}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn a_36_kg_robot_climbs_a_step_and_pivots_with_an_engine_or_a_motor() {
    for file in ["trackbot.toml", "trackbot-motor.toml"] {
        let mut drive =
            start(&case(file), &["terrain.obstacle=[{ box.size = [40, 4, 0.2], position = [22, 0, 0] }]"]);
        let height = drive.get("z");
        drive.hold(FULL_THROTTLE, 4.0);
        assert_near(drive.get("z"), height + 0.1, 0.005);
        // The rev limit of 4000 rpm, through a ratio of 15, turns 13 teeth of 30 mm pitch.
        assert_near(drive.speed(), 4000.0 / 60.0 / 15.0 * 13.0 * 0.03, 0.04);
        drive.hold(FULL_BRAKE, 1.0);
        drive.hold(DriverInput { steering: 1.0, ..COAST }, 2.0);
        assert!(drive.get("yaw_rate") > 0.5 && drive.speed().abs() < 0.1, "{file}: {:?}", drive.read());
    }
}

#[test]
fn a_motor_for_each_track_sets_the_speed_difference_and_draws_its_work_from_the_battery() {
    let (mut drive, mut work) = (start("tracked-robot", &[]), 0.0);
    for (throttle, steering) in [(0.0, 1.0), (1.0, 0.0), (1.0, -0.3)] {
        drive.run_with(3.0, |drive| {
            let power = |side: &str| {
                drive.get(&format!("{side}_sprocket_torque")) * drive.get(&format!("{side}_sprocket_speed"))
            };
            work += (power("left") + power("right")) / 1000.0;
            DriverInput { throttle, steering, ..COAST }
        });
        let [left, right] =
            ["left", "right"].map(|side| drive.get(&format!("{side}_sprocket_speed")) * 0.0856);
        assert_near(right - left, 0.8 * steering, 0.01);
        // The faster motor is at its limit of 1600 rpm, through a ratio of 34.45.
        assert_near(left.max(right), 1600.0 / 60.0 / 34.45 * std::f64::consts::TAU * 0.0856, 0.025);
    }
    // The motors are 90% efficient, and their gears 85%.
    assert!(
        (work / 0.9..1.1 * work / 0.9 / 0.85).contains(&drive.get("energy_battery")),
        "{work} {:?}",
        drive.read()
    );
}

#[test]
fn a_turn_at_top_speed_slows_the_inner_motor_and_keeps_the_outer_at_its_limit() {
    let (mut drive, limit) = (start("tracked-robot", &[]), 1600.0 / 60.0 / 34.45 * std::f64::consts::TAU);
    drive.hold(FULL_THROTTLE, 2.0);
    drive.run_with(1.5, |drive| {
        assert!(drive.get("right_sprocket_speed") < 1.1 * limit, "{:?}", drive.read());
        DriverInput { steering: 1.0, ..FULL_THROTTLE }
    });
    assert_near((drive.get("right_sprocket_speed") - drive.get("left_sprocket_speed")) * 0.0856, 0.8, 0.02);
}

#[test]
fn road_wheels_that_the_top_run_lies_on_still_drive() {
    let mut drive = start("m113", &["vehicle.tracks.road_wheels.radius=0.41"]);
    drive.hold(FULL_THROTTLE, 4.0);
    assert!(drive.speed() > 5.0 && drive.0.track_failures().count() == 0, "{:?}", drive.read());
}

#[test]
fn each_track_motor_gives_no_more_than_its_torque() {
    let mut drive = start("tracked-robot", &["vehicle.motor.max_torque=0.1"]);
    drive.hold(DriverInput { steering: 1.0, ..FULL_THROTTLE }, 2.0);
    assert_near(drive.get("right_sprocket_torque"), 0.1 * 34.45, 0.5);
    assert_near(drive.get("left_sprocket_torque"), -0.1 * 34.45, 0.5);
}

#[test]
fn the_mbt_reaches_32_km_h_in_its_published_7_s_and_still_drives_at_70_t() {
    let time = start("mbt", &[]).until(FULL_THROTTLE, |drive| drive.speed() > 32.0 / 3.6);
    assert_near(time, 7.0, 0.3);
    let mut heavy = start("mbt", &["vehicle.chassis.mass=39500"]);
    heavy.hold(DriverInput { steering: 0.5, ..FULL_THROTTLE }, 12.0);
    assert!(heavy.speed() > 4.0 && heavy.total("_thrown") == 0.0, "{:?}", heavy.read());
}

#[test]
fn a_parked_tank_stands_still_with_stiff_pads_or_light_wheels() {
    let odd = [
        "shoe.shear_stiffness=3e7",
        "idler.mass=4",
        "idler.inertia=0.11",
        "shoe.mass=1.8",
        "sprocket.inertia=0.5",
        "road_wheels.arm=[0.864, 0.134]",
    ];
    for setting in odd {
        let mut drive = start("m113", &[&format!("vehicle.tracks.{setting}")]);
        let parked = drive.position();
        drive.hold(DriverInput { handbrake: 1.0, ..NEUTRAL }, 3.0);
        assert!((drive.position() - parked).norm() < 5e-4, "{setting}: {}", drive.position() - parked);
    }
}

#[test]
fn a_tank_whose_step_rate_changes_drives_as_if_it_had_started_at_that_rate() {
    for rate_hz in [500.0, 8000.0] {
        let (mut changed, mut direct) = (start("m113", &[]), start_at(rate_hz, "m113", &[]));
        changed.hold(FULL_THROTTLE, 0.5);
        changed.0.set_rate(rate_hz).unwrap();
        changed.hold(FULL_THROTTLE, 2.5);
        direct.hold(FULL_THROTTLE, 3.0);
        assert_near(changed.speed(), direct.speed(), 0.01 * direct.speed());
        assert!(changed.get("left_max_tension") < 6e4, "{:?}", changed.read());
    }
}

#[test]
fn running_gear_that_cannot_work_is_refused_by_its_key() {
    for (setting, key) in [
        ("road_wheels.radius=0.61", "tracks.road_wheels.radius"),
        ("road_wheels.arm=[2.88, 0.134]", "`arm` and `stiffness`"),
        ("sprocket.position=[0, 0.058]", "tracks.sprocket.position.1"),
    ] {
        let error = Scenario::open_with(
            "test-pad",
            &["vehicle=m113".to_string(), format!("vehicle.tracks.{setting}")],
        )
        .err()
        .unwrap();
        assert!(error.message().contains(key), "{error}");
    }
}

#[test]
fn a_beam_axle_far_narrower_than_its_wheels_are_tall_still_drives() {
    let mut drive = start("truck-8x8", &["vehicle.axle.0.track=0.4"]);
    drive.hold(FULL_THROTTLE, 3.0);
    assert!(drive.speed() > 2.0);
}
