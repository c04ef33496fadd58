//! The steering column, the power steering and rear-wheel steering.

use super::*;

/// Replaces the sedan's steering with one that has no assistance, and these further keys.
fn plain_steering(keys: &str) -> String {
    format!("vehicle.steering={{ max_angle = 0.58, ratio = 16{keys} }}")
}

fn cornering(keys: &str) -> Drive {
    let mut sedan = start("sedan", &[&plain_steering(keys), "initial_speed=20"]);
    sedan.run_with(5.0, |drive| drive.cruise(20.5, 0.05));
    sedan
}

#[test]
fn a_torsion_bar_twists_by_its_torque_over_its_stiffness() {
    let mut sedan = cornering(", stiffness = 100, ackermann = 0");
    let twist = sedan.get("steering_wheel") - 16.0 * sedan.get("road_wheel_angle");
    assert!(twist > 0.04);
    assert_near(twist, -sedan.get("steering_torque") / 100.0, 1e-4);
    sedan.write("road_wheel_angle", 0.03);
    sedan.run_with(2.0, |drive| drive.cruise(20.5, 0.0));
    assert_near(sedan.get("road_wheel_angle"), 0.03, 1e-5);
}

#[test]
fn the_driver_and_the_boost_together_carry_the_unassisted_torque() {
    let load = -cornering("").get("steering_torque");
    let sedan = cornering(", boost = [[1, 0], [11, 40]], boost_by_speed = [[0, 1], [40, 0]]");
    let (driver, factor) = (-sedan.get("steering_torque"), 1.0 - sedan.get("vx") / 40.0);
    assert!(driver > 1.5);
    assert_near(driver + factor * 4.0 * (driver - 1.0), load, 1e-3);
}

#[test]
fn a_free_column_follows_its_inertia_friction_and_damping() {
    let keys = plain_steering(", inertia = 0.05, friction = 0.2, damping = 0.25");
    let mut sedan = start("sedan", &[&keys, NO_GEOMETRY, "terrain.spawn.drop=100"]);
    sedan.write("steering_torque_demand", 1.2);
    sedan.hold(NEUTRAL, 1.0);
    // In the air the tyres do nothing. Each road wheel adds 0.6 of its spin inertia, over the square of the ratio.
    let lag: f64 = (0.05 + 2.0 * 0.6 * 1.2 / 256.0) / 0.25;
    let expected = (1.2 - 0.2) / 0.25 * (1.0 - lag * (1.0 - (-1.0 / lag).exp()));
    assert_near(sedan.get("steering_wheel"), expected, 0.03 * expected);
    assert_near(sedan.get("steering"), sedan.get("steering_wheel") / (16.0 * 0.58), 1e-3);
}

#[test]
fn the_torque_that_holds_an_angle_gives_that_angle_and_hands_off_the_car_straightens() {
    let mut sedan = cornering(", damping = 0.2");
    let (angle, torque) = (sedan.get("steering_wheel"), sedan.get("steering_torque"));
    sedan.write("steering_torque_demand", 0.0);
    sedan.run_with(6.0, |drive| drive.cruise(20.5, 0.0));
    assert_near(sedan.get("yaw_rate"), 0.0, 0.002);
    sedan.write("steering_torque_demand", -torque);
    sedan.run_with(6.0, |drive| drive.cruise(20.5, 0.0));
    assert_near(sedan.get("steering_wheel"), angle, 0.02 * angle);
}

#[test]
fn parked_tyres_resist_the_steering_with_their_bore_torque_in_both_directions() {
    let mut sedan = start("sedan", &[&plain_steering(", ackermann = 0, max_rate = 0.3"), NO_GEOMETRY]);
    // Rill's bore radius is a sixth of the patch's length and width, and the length is 2·√(radius·deflection).
    let load = sedan.get("axle0_left_load");
    let radius = (2.0 * (0.317 * load / 250000.0_f64).sqrt() + 0.225) / 6.0;
    let sliding = 2.0 * radius * 0.9 * 1.12 * load / 16.0;
    for (steering, sense) in [(0.9, -1.0), (0.0, 1.0)] {
        sedan.hold(DriverInput { steering, ..NEUTRAL }, 1.6);
        assert_near(sedan.get("steering_torque"), sense * sliding, 0.03 * sliding);
    }
}

#[test]
fn rear_wheels_steer_by_their_ratio_at_each_speed_or_as_a_program_demands() {
    let rear =
        "vehicle.axle.1.active_steering={ max_angle = 0.15, ratio_by_speed = [[5, -0.5], [15, 0.25]] }";
    let mut sedan = start("sedan", &[rear, NO_GEOMETRY, "vehicle.differential={}"]);
    sedan.run_with(8.0, |drive| drive.cruise(2.0, 0.2));
    let front: f64 = 0.2 * 0.58;
    let radius = SEDAN_WHEELBASE / (front.tan() + (front / 2.0).tan());
    assert_near(sedan.get("vx") / sedan.get("yaw_rate"), radius, 0.02 * radius);
    sedan.run_with(12.0, |drive| drive.cruise(17.0, 0.04));
    assert_near(sedan.get("axle1_right_angle"), 0.25 * 0.04 * 0.58, 1e-6);
    sedan.write("rear_steer_angle", -0.3);
    sedan.hold(NEUTRAL, 0.1);
    assert_near(sedan.get("rear_steer_angle"), 0.25 * 0.04 * 0.58 - 0.5 * 0.1, 1e-9);
    sedan.hold(NEUTRAL, 0.3);
    assert_near(sedan.get("axle1_left_angle"), -0.15, 1e-6);
}

#[test]
fn road_wheel_angle_is_met_through_a_linkage() {
    let mut hmmwv = start("hmmwv", &[]);
    hmmwv.write("road_wheel_angle", 0.4);
    hmmwv.run_with(4.0, |drive| drive.cruise(1.0, 0.0));
    assert_near((hmmwv.get("axle0_left_angle") + hmmwv.get("axle0_right_angle")) / 2.0, 0.4, 0.003);
}

#[test]
fn every_steered_built_in_vehicle_straightens_and_settles_hands_off() {
    for vehicle in ["sedan", "hatchback", "sports", "electric", "formula", "hmmwv", "truck-8x8", "semi-truck"]
    {
        for speed in [8.0, 22.0] {
            let mut drive = start(vehicle, &[&format!("initial_speed={speed}")]);
            drive.write("target_speed", speed);
            drive.write("road_wheel_angle", 7.0 / (speed * speed));
            drive.hold(COAST, 2.0);
            let held = drive.get("yaw_rate");
            drive.write("steering_torque_demand", 0.0);
            drive.hold(COAST, 8.0);
            let mut range = [f64::MAX, f64::MIN];
            for _ in 0..100 {
                drive.hold(COAST, 0.02);
                let angle = drive.get("steering_wheel");
                range = [range[0].min(angle), range[1].max(angle)];
            }
            // Dry friction may hold the wheel a little off centre.
            assert!(
                drive.get("yaw_rate").abs() < 0.5 * held,
                "{vehicle} at {speed}: {}",
                drive.get("yaw_rate") / held
            );
            assert!(range[1] - range[0] < 0.02, "{vehicle} at {speed}: {range:?}");
        }
    }
}
