//! Drive units, drive demands, torque vectoring and the battery against their formulas.

use super::vehicle_text::{assert_energy_balances, assert_refused, start_text};
use super::*;

/// The `electric` car with four hub motors, each of which gives 100 · 8 · 0.95 N·m at its wheel.
pub const HUB_MOTORS: &str = "extends = 'electric'
remove = ['motor', 'gearbox']
axle.0.driven = true
[[drive_unit]]
at = 'hub'
ratio = 8.0
efficiency = 0.95
motor = { max_torque = 100.0, max_power = 40e3, limit_rpm = 12000, inertia = 0.005, regeneration = 0.2 }
";
const WHEEL_TORQUE: f64 = 100.0 * 8.0 * 0.95;
const MOTOR: &str =
    "motor = { max_torque = 100.0, max_power = 40e3, limit_rpm = 12000, inertia = 0.01, regeneration = 0.2 }";
const ENGINE: &str = "engine = { torque = [[800, 100], [6000, 100]], braking = [[800, 10]], inertia = 0.1, idle_rpm = 800, limit_rpm = 6000 }
clutch = { max_torque = 200.0, launch_rpm = 1800 }";

/// One vehicle for each way of mounting a drive unit.
fn layouts() -> Vec<String> {
    let gears = "gearbox = { ratios = [3.0, 1.5], reverse = 3.0, final_drive = 4.0, upshift_rpm = [3000, 5000], downshift_rpm = [1200, 2000] }";
    let front = "extends = 'sedan'\naxle.0.driven = true\n[[drive_unit]]\naxles = [0]";
    let alone = "extends = 'electric'\nremove = ['motor', 'gearbox']\n[[drive_unit]]";
    vec![
        HUB_MOTORS.into(),
        format!("extends = 'sedan'\n[[drive_unit]]\nat = 'gearbox'\nratio = 1.5\n{MOTOR}"),
        format!("extends = 'sedan'\n[[drive_unit]]\nat = 'gearbox'\n{ENGINE}"),
        format!("extends = 'sedan'\n[[drive_unit]]\nat = 'axle'\nparallel = true\nratio = 6.0\n{MOTOR}"),
        format!("{front}\nat = 'axle'\n{ENGINE}\n{gears}"),
        format!("{front}\nat = 'wheel'\nratio = 6.0\n{MOTOR}"),
        format!("{alone}\nat = 'axle'\nratio = 12.0\n{MOTOR}"),
        format!("{alone}\nat = 'wheel'\n{MOTOR}\n{gears}"),
    ]
}

#[test]
fn every_layout_accounts_for_its_work_reverses_and_starts_rolling() {
    for layout in layouts() {
        println!("{layout}");
        let mut drive = start_text(&layout, &["vehicle.brakes.traction_control=true"]);
        let bend = DriverInput { throttle: 0.4, steering: 0.1, ..COAST };
        assert_energy_balances(
            &mut drive,
            &[(FULL_THROTTLE, 4.0), (bend, 2.0), (COAST, 2.0), (FULL_BRAKE, 4.0)],
        );
        drive.hold(DriverInput { throttle: 1.0, ..NEUTRAL }, 1.0);
        assert!(drive.speed().abs() < 0.01 && drive.get("gear") == 0.0);
        drive.hold(DriverInput { throttle: 0.5, gear: Gear::Reverse, ..COAST }, 3.0);
        assert!(drive.speed() < -1.0 && drive.get("gear") == -1.0 && drive.get("engine_rpm") > 0.0);

        let mut drive = start_text(&layout, &["initial_speed=15"]);
        drive.write("target_speed", 15.0);
        drive.hold(COAST, 2.0);
        assert_near(drive.speed(), 15.0, 0.1);
    }
}

#[test]
fn wheel_motors_accelerate_the_mass_and_the_reflected_inertia() {
    let mut car = start_text(HUB_MOTORS, &NO_DRAG);
    car.hold(DriverInput { throttle: 0.55, ..COAST }, 2.0);
    // The pedal coasts at 0.1, so this is half the torque.
    assert_near(car.total("_drive_torque"), 2.0 * WHEEL_TORQUE, 1e-6);
    let radius = 0.34 - 1780.0 * GRAVITY / 4.0 / 285e3;
    let expected = 2.0 * WHEEL_TORQUE / radius / (1780.0 + 4.0 * (1.5 + 0.005 * 64.0) / (radius * radius));
    assert_near(car.get("ax"), expected, 0.04 * expected);
}

#[test]
fn a_hybrids_motor_adds_its_torque_at_the_gearbox_or_at_its_own_axle() {
    let wheel_torques = |text: &str| {
        let mut car = start_text(text, &["initial_speed=20", "vehicle.gearbox.efficiency=1"]);
        car.hold(DriverInput { gear: Gear::Manual(4), ..FULL_THROTTLE }, 1.5);
        let ratio = car.get("engine_rpm") * crate::math::RPM / car.get("axle1_left_speed");
        let [front, rear] = [0, 1].map(|axle| 2.0 * car.get(&format!("axle{axle}_left_drive_torque")));
        (front, rear / ratio, car.get("engine_rpm") * crate::math::RPM)
    };
    let (_, plain, _) = wheel_torques("extends = 'sedan'");
    let (_, with_motor, speed) = wheel_torques(&layouts()[1]);
    // The motor is at its power limit. The tolerance covers the torque that spins the shafts up faster.
    assert_near(with_motor - plain, 0.97 * 40e3 / speed, 8.0);
    let (front, ..) = wheel_torques(&layouts()[5].replace("40e3", "90e3"));
    assert_near(front, 2.0 * 100.0 * 6.0 * 0.97, 1e-6);
}

#[test]
fn a_drive_demand_sets_one_wheels_torque_within_the_motors_limits() {
    let mut car = start_text(HUB_MOTORS, &["initial_speed=5"]);
    car.write("axle1_left_drive_demand", 300.0);
    car.write("axle1_right_drive_demand", -200.0);
    car.write("axle0_left_drive_demand", 1e5);
    car.hold(NEUTRAL, 0.5);
    let torques =
        ["axle1_left", "axle1_right", "axle0_right"].map(|wheel| car.get(&format!("{wheel}_drive_torque")));
    assert_eq!(torques, [300.0, -200.0, 0.0]);
    assert_near(car.get("axle0_left_drive_torque"), WHEEL_TORQUE, 1e-9);
    assert!(car.get("yaw_rate") < 0.0);

    let mut car = start_text(HUB_MOTORS, &["initial_speed=30"]);
    car.write("axle0_left_drive_demand", 1e5);
    car.hold(NEUTRAL, 0.2);
    assert_near(car.get("axle0_left_drive_torque") * car.get("axle0_left_speed"), 40e3 * 0.95, 40.0);
}

#[test]
fn a_hub_motors_reaction_goes_through_the_suspension_and_an_inboard_motors_does_not() {
    let squat = |at: &str| {
        let mut car = start_text(
            HUB_MOTORS,
            &[
                &format!("vehicle.drive_unit.0.at={at}"),
                "vehicle.axle.1.geometry={ anti_squat = 0.0, anti_dive = 0.5 }",
            ],
        );
        car.hold(FULL_THROTTLE, 2.0);
        car.get("axle1_left_travel")
    };
    // With an instant centre ahead of the wheel, the line from the contact patch is steeper than that from the hub.
    assert!(squat("hub") < squat("wheel") - 1e-4, "{} {}", squat("hub"), squat("wheel"));
}

#[test]
fn torque_vectoring_makes_its_moment_and_brings_the_yaw_rate_to_neutral_steer() {
    let corner = |table: &str| {
        let mut car = start_text(&format!("{HUB_MOTORS}[torque_vectoring]\n{table}"), &["initial_speed=20"]);
        car.write("target_speed", 20.0);
        car.write("steering_wheel", 0.32);
        car.hold(COAST, 4.0);
        car
    };
    let car = corner("steering_gain = 20000.0");
    assert_near(car.get("vectoring_moment"), 20000.0 * 0.32 / 16.0, 1e-6);
    let moment = (car.total("right_drive_torque") - car.total("left_drive_torque")) / 0.325 * 1.44 / 2.0;
    assert_near(moment, 400.0, 16.0);

    let neutral_steer = 20.0 * 0.02 / 2.45;
    assert!(corner("").get("yaw_rate") < 0.85 * neutral_steer);
    assert_near(corner("yaw_rate_gain = 200000.0").get("yaw_rate"), neutral_steer, 0.04 * neutral_steer);
}

#[test]
fn a_battery_limits_the_power_runs_down_and_accepts_no_charge_when_full() {
    for motors in [HUB_MOTORS, "extends = 'electric'\n"] {
        let text =
            format!("{motors}[battery]\ncapacity = '0.1 kWh'\nmax_power = 60e3\nmax_charge_power = 10e3");
        let mut car = start_text(&text, &["initial_speed=20"]);
        assert_eq!(car.get("state_of_charge"), 1.0);
        car.hold(COAST, 0.5);
        assert_near(car.get("energy_engine"), 0.0, 1.0);
        car.hold(FULL_THROTTLE, 3.0);
        assert_near(car.get("battery_power"), 60e3, 100.0);
        assert_near(car.get("state_of_charge"), 1.0 - 3.0 * 60e3 / 360e3, 0.005);
        car.hold(COAST, 1.0);
        assert_near(car.get("battery_power"), -10e3, 50.0);
        car.hold(FULL_THROTTLE, 4.0);
        assert_eq!(car.get("state_of_charge"), 0.0);
        assert_near(car.get("energy_battery"), 360e3, 1.0);
        assert!(car.get("ax") < 0.0 && car.get("battery_power").abs() < 1.0);
    }
}

#[test]
fn the_figures_sum_the_motors_within_the_batterys_power() {
    let figures =
        |text: &str| super::vehicle_text::scenario_with(text, &[]).unwrap().vehicle.unwrap().figures();
    assert_eq!((figures(HUB_MOTORS).peak_torque, figures(HUB_MOTORS).peak_power), (400.0, 160e3));
    let limited = figures(&format!("{HUB_MOTORS}[battery]\ncapacity = 1e7\nmax_power = 80e3"));
    assert_near(limited.peak_power, 80e3 * 0.9, 1e-6);
}

#[test]
fn drive_units_that_do_not_fit_the_vehicle_are_refused() {
    for (setting, cause) in [
        ("vehicle.drive_unit.0.axles=[2]", "there is no axle 2"),
        ("vehicle.drive_unit.0.axles=[]", "no driven wheel"),
        ("vehicle.drive_unit.0.axles=[0]", "axle 1 needs a [gearbox]"),
        ("vehicle.drive_unit.0.at=gearbox", "has no `efficiency`"),
        ("vehicle.drive_unit=[]", "either an [engine] or a [motor]"),
        ("vehicle.drive_unit=[{ at = 'axle' }]", "either an [engine] or a [motor]"),
        ("vehicle.skid_steering={}", "no steered axle"),
        ("vehicle.battery={ capacity = 0 }", "`battery.capacity` must be positive"),
    ] {
        assert_refused(HUB_MOTORS, &[setting], cause);
    }
    assert_refused(&format!("{HUB_MOTORS}[[drive_unit]]\nat = 'side'\n{MOTOR}"), &[], "two wheel motors");
    assert_refused(&format!("extends = 'sedan'\n[[drive_unit]]\nat = 'hub'\n{MOTOR}"), &[], "drives none");
    assert_refused("extends = 'sedan'\n[torque_vectoring]", &[], "wheel motors on both sides");
    assert_refused("extends = 'sedan'\n[battery]\ncapacity = 1e6", &[], "needs a motor");
}

#[test]
fn a_single_wheel_takes_one_hub_motor_and_its_share_of_the_brake_bias() {
    let trike = include_str!("../../../tests/cases/not-modelled/trike.toml");
    let text = format!(
        "{trike}\n[brakes]\nbias = 0.5\n[[drive_unit]]\nat = 'hub'\naxles = [0]\nratio = 1.0\n{MOTOR}"
    );
    let mut trike = start_text(&text, &["vehicle.axle.0.driven=true"]);
    trike.hold(FULL_THROTTLE, 3.0);
    assert_near(trike.get("axle0_centre_drive_torque"), 100.0, 5.0);
    trike.hold(DriverInput { brake: 0.2, ..NEUTRAL }, 0.3);
    assert_near(trike.get("axle0_centre_brake_torque"), 2.0 * trike.get("axle1_left_brake_torque"), 1e-6);
}
