//! Wheeled vehicles with no steered axle.

use super::vehicle_text::{assert_energy_balances, start_text};
use super::*;

/// The built-in robot with one motor and open differentials in place of its two motors.
const ONE_MOTOR: &str = "extends = 'skid-steer'
remove = ['drive_unit']
motor = { max_torque = 3.0, max_power = 400.0, limit_rpm = 4000, inertia = 5e-5 }
gearbox = { ratios = [1.0], reverse = 1.0, final_drive = 40.0, inertia = 5e-6 }
differential.type = 'open'";
const SIDE_MOTORS: &str = "extends = 'skid-steer'";
const HUB_MOTORS: &str = "extends = 'skid-steer'\ndrive_unit.0.at = 'hub'";

const TRACK: f64 = 0.5708;
/// With isotropic friction, four tyres on a track B and a wheelbase L turn as if the track were B + L²/B, m.
const EFFECTIVE_TRACK: f64 = TRACK + 0.512 * 0.512 / TRACK;

/// The mean spin of the left wheels and of the right, rad/s.
fn side_speeds(drive: &Drive) -> [f64; 2] {
    ["left_speed", "right_speed"].map(|side| drive.total(side) / 2.0)
}

#[test]
fn a_controlled_differential_gears_the_outer_side_to_the_inner() {
    for (gear, steering) in [(Gear::Drive, 1.0), (Gear::Drive, -1.0), (Gear::Reverse, 1.0)] {
        let mut robot = start_text(ONE_MOTOR, &[]);
        assert_energy_balances(&mut robot, &[(DriverInput { throttle: 0.4, steering, gear, ..COAST }, 4.0)]);
        let [left, right] = side_speeds(&robot);
        assert_near(right / left, libm::pow(2.0, steering), 0.02);
        let expected = (right - left) * 0.162 / EFFECTIVE_TRACK;
        assert_near(robot.get("yaw_rate"), expected, 0.2 * expected.abs());
    }
}

#[test]
fn a_motor_for_each_side_or_wheel_turns_the_vehicle_on_the_spot() {
    for text in [SIDE_MOTORS, HUB_MOTORS] {
        let mut robot = start_text(text, &[]);
        assert_energy_balances(&mut robot, &[(DriverInput { steering: 0.6, ..COAST }, 4.0)]);
        assert_near(robot.get("yaw_rate"), 0.6 * 1.5, 0.09);
        assert!(robot.position().xy().norm() < 0.03, "{}", robot.position());
        robot.hold(DriverInput { steering: 0.6, ..FULL_BRAKE }, 1.0);
        assert_near(robot.get("yaw_rate"), 0.0, 0.01);
    }
}

#[test]
fn a_side_motor_takes_one_demand_for_its_chained_wheels() {
    let mut robot = start("skid-steer", &[]);
    robot.write("left_drive_demand", 4.0);
    robot.write("right_drive_demand", 4.0);
    robot.hold(COAST, 0.5);
    assert_near(robot.total("left_drive_torque"), 4.0, 1e-9);
    assert_near(robot.get("axle0_left_speed"), robot.get("axle1_left_speed"), 1e-6);
}

#[test]
fn the_driver_model_steers_a_skid_steered_vehicle_round_a_circle() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("circle.csv");
    let points =
        (0..60).map(|step| f64::from(step) * 0.1).map(|angle| (4.0 * angle.sin(), 4.0 - 4.0 * angle.cos()));
    std::fs::write(&path, points.fold("x,y\n".to_owned(), |text, (x, y)| text + &format!("{x},{y}\n")))
        .unwrap();
    for text in [ONE_MOTOR, SIDE_MOTORS, HUB_MOTORS] {
        let mut robot = start_text(text, &[&format!("path='{}'", path.display())]);
        robot.write("target_speed", 0.7);
        robot.hold(COAST, 15.0);
        assert_near(robot.get("path_offset"), 0.0, 0.05);
        assert_near(robot.get("yaw_rate"), 0.7 / 4.0, 0.03);
    }
}
