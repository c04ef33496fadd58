//! The ideal traction control and ABS on slippery ground.

use super::drive_units::HUB_MOTORS;
use super::vehicle_text::start_text;
use super::*;

#[test]
fn traction_control_holds_the_target_slip_from_a_walking_pace() {
    for text in ["extends = 'sedan'", "extends = 'electric'", HUB_MOTORS] {
        let mut car = start_text(text, &["terrain.material.0.friction=0.2"]);
        let input = DriverInput { traction_control: 1.0, gear: Gear::Manual(1), ..FULL_THROTTLE };
        for speed in [2.5, 4.0, 6.0, 9.0] {
            car.until(input, |car| car.speed() > speed);
            assert_near(car.get("axle1_left_slip_ratio").max(car.get("axle1_right_slip_ratio")), 0.12, 0.015);
        }
    }
}

#[test]
fn abs_on_split_friction_is_select_low_at_the_rear_and_does_not_spin_the_car() {
    let mut car = start("electric", &[SPLIT_FRICTION[0], SPLIT_FRICTION[1], "initial_speed='80 km/h'"]);
    let stop = DriverInput { brake: 1.0, ..NEUTRAL };
    car.hold(stop, 0.7);
    assert_near(car.get("axle1_right_brake_torque"), car.get("axle1_left_brake_torque"), 1e-6);
    assert!(car.get("axle0_right_brake_torque") < car.get("axle0_left_brake_torque"));
    // A driver takes about a second to react, and must then still be in a lane of 3.5 m.
    car.hold(stop, 0.3);
    assert!(car.get("yaw_rate").abs() < 5_f64.to_radians() && car.get("y").abs() < 0.5, "{:?}", car.read());
    car.until(stop, |car| {
        assert!(car.get("side_slip").abs() < 0.1 || car.speed() < 2.0, "{:?}", car.read());
        car.speed() < 0.1
    });
}
