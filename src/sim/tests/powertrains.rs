//! Powertrains, brakes, driver aids and the energy balance against their formulas.

use std::f64::consts::PI;

use super::*;

/// The `energy_…` signals that together account for the engine's work.
const ENERGY_SINKS: [&str; 8] =
    ["motion", "height", "drag", "brakes", "slip", "rolling", "driveline", "suspension"];

#[test]
fn the_engines_work_is_all_accounted_for_over_a_drive_with_bends_hills_and_a_stop() {
    for vehicle in ["sedan", "hatchback", "sports", "hmmwv", "truck-8x8", "electric"] {
        let mut drive = start(vehicle, &["terrain.ground.plane.grade=0.06"]);
        let start = drive.read();
        for (input, seconds) in [
            (FULL_THROTTLE, 9.0),
            (DriverInput { throttle: 0.4, steering: 0.12, ..COAST }, 6.0),
            (DriverInput { steering: -0.1, ..COAST }, 3.0),
            (FULL_BRAKE, 6.0),
        ] {
            drive.hold(input, seconds);
            let now = drive.read();
            let spent: f64 = ENERGY_SINKS
                .map(|name| format!("energy_{name}"))
                .iter()
                .map(|name| now[name] - start[name])
                .sum();
            assert_near(spent, now["energy_engine"], 0.02 * now["energy_engine"]);
        }
        assert!(
            ["drag", "brakes", "slip", "rolling", "driveline"]
                .iter()
                .all(|name| drive.get(&format!("energy_{name}")) > 100.0),
            "{vehicle}"
        );
    }
}

#[test]
fn each_kind_of_differential_transfers_torque_according_to_its_law() {
    type Law = fn(f64, f64) -> f64;
    // Each law gives the difference between the wheels' torques, from their sum and the speed difference.
    let laws: [(&str, Law); 3] = [
        ("type = 'open'", |_, _| 0.0),
        ("type = 'clutch-pack', preload = 50, power_lock = 0.3", |sum, _| 50.0 + 0.3 * sum),
        ("type = 'viscous', viscosity = 4", |_, slip| 4.0 * slip),
    ];
    // Returns the sum of the wheels' torques, their difference, and the difference of the wheels' speeds.
    let on_split_friction = |differential: &str| {
        let mut sedan = start(
            "sedan",
            &[
                SPLIT_FRICTION[0],
                SPLIT_FRICTION[1],
                &format!("vehicle.axle.1.differential={{ {differential} }}"),
            ],
        );
        sedan.hold(DriverInput { gear: Gear::Manual(1), throttle: 0.4, ..COAST }, 3.0);
        let [ice, grip] = ["left", "right"].map(|side| {
            ["drive_torque", "speed"].map(|quantity| sedan.get(&format!("axle1_{side}_{quantity}")))
        });
        (grip[0] + ice[0], grip[0] - ice[0], ice[1] - grip[1])
    };
    for (differential, law) in laws {
        let (sum, difference, slip) = on_split_friction(differential);
        assert!(slip > 5.0, "{differential}");
        assert_near(difference, law(sum, slip), 0.01 * sum);
    }
    let (sum, difference, slip) = on_split_friction("type = 'locked'");
    assert!(slip.abs() < 0.01 && difference > 0.6 * sum, "{slip} {difference} {sum}");
}

#[test]
fn a_centre_differential_splits_by_the_axles_shares_or_locks_them() {
    let mut hmmwv = start("hmmwv", &["vehicle.differential={}", "vehicle.axle.1.torque_share=2"]);
    hmmwv.hold(DriverInput { throttle: 0.3, ..COAST }, 2.0);
    assert_near(hmmwv.get("axle1_left_drive_torque") / hmmwv.get("axle0_left_drive_torque"), 2.0, 1e-6);

    let mut hmmwv = start("hmmwv", &["vehicle.axle.0.centre_differential={ type = 'locked' }"]);
    hmmwv.run_with(6.0, |drive| drive.cruise(3.0, 0.7));
    let [front, rear] = [0, 1].map(|axle| {
        hmmwv.get(&format!("axle{axle}_left_speed")) + hmmwv.get(&format!("axle{axle}_right_speed"))
    });
    assert_near(front, rear, 0.01);
    assert!(hmmwv.get("axle0_left_drive_torque") < 0.0, "the front axle has further to go, and is wound up");
}

#[test]
fn a_manual_clutch_stalls_the_engine_if_it_is_dropped_and_not_if_it_is_fed_in() {
    let (mut sedan, first) = (
        start("sedan", &["vehicle.clutch={ max_torque = 380 }"]),
        DriverInput { gear: Gear::Manual(1), ..COAST },
    );
    sedan.hold(DriverInput { gear: Gear::Manual(3), ..COAST }, 2.0);
    sedan.hold(DriverInput { gear: Gear::Manual(3), ..FULL_THROTTLE }, 6.0);
    assert!(sedan.get("engine_rpm").abs() < 1.0 && sedan.speed().abs() < 0.01);
    sedan.hold(DriverInput { clutch: 1.0, ..first }, 3.0);
    assert_near(sedan.get("engine_rpm"), 700.0, 5.0);
    sedan.hold(DriverInput { clutch: 0.85, throttle: 0.3, ..first }, 3.0);
    sedan.hold(DriverInput { throttle: 0.3, ..first }, 1.0);
    assert!(sedan.speed() > 5.0);
}

#[test]
fn a_converter_follows_its_curves_and_then_locks_up() {
    let mut truck = start("truck-8x8", &["terrain.ground.plane.grade=0.6", "vehicle.gearbox.efficiency=1"]);
    truck.hold(DriverInput { gear: Gear::Manual(1), ..FULL_THROTTLE }, 12.0);
    let (engine, wheels) =
        (truck.get("engine_rpm"), (truck.total("left_speed") + truck.total("right_speed")) / 8.0);
    let (ratio, s) = (4.7 * 6.2, wheels * 4.7 * 6.2 * 30.0 / PI / engine);
    assert!((0.5..0.8).contains(&s), "{s}");
    let pump = (1850.0 - 190.0 / 4.0) * (engine / 1600.0).powi(2) * (1.05 - 0.2 * (s - 0.5) / 0.3);
    let expected = pump * (1.65 - 0.57 * (s - 0.4) / 0.4) * ratio;
    assert_near(truck.total("_drive_torque"), expected, 0.01 * expected);

    let mut truck = start("truck-8x8", &[]);
    truck.hold(DriverInput { gear: Gear::Manual(3), throttle: 0.6, ..COAST }, 25.0);
    let wheels = (truck.total("left_speed") + truck.total("right_speed")) / 8.0;
    assert_near(truck.get("engine_rpm"), wheels * 1.53 * 6.2 * 30.0 / PI, 2.0);
    truck.hold(FULL_BRAKE, 6.0);
    assert_near(truck.get("engine_rpm"), 620.0, 40.0);
}

#[test]
fn the_shift_map_follows_the_throttle_and_kick_down_takes_the_lowest_gear_that_fits() {
    let rpm_in = |drive: &Drive, ratio: f64| drive.speed() / 0.326 * ratio * 4.3 * 30.0 / PI;
    for (throttle, shift_rpm) in [(0.5, 3000.0), (0.65, 3800.0)] {
        let mut hatchback = start("hatchback", &[]);
        hatchback.until(DriverInput { throttle, ..COAST }, |drive| drive.get("gear") == 3.0);
        assert_near(rpm_in(&hatchback, 2.04), shift_rpm, 0.01 * shift_rpm);
    }
    let mut hatchback = start("hatchback", &[]);
    hatchback.until(DriverInput { throttle: 0.6, ..COAST }, |drive| drive.speed() > 24.0);
    hatchback.hold(DriverInput { throttle: 0.15, ..COAST }, 2.0);
    assert_eq!(hatchback.get("gear"), 5.0);
    hatchback.hold(FULL_THROTTLE, 0.01);
    assert!(
        hatchback.get("gear") == 3.0
            && rpm_in(&hatchback, 2.04) > 5800.0 * 0.88
            && rpm_in(&hatchback, 0.95) < 3200.0
    );
}

#[test]
fn the_low_range_engages_only_at_a_walking_pace_and_divides_the_speed() {
    let (mut hmmwv, flat_out) = (start("hmmwv", &[]), DriverInput { gear: Gear::Manual(1), ..FULL_THROTTLE });
    hmmwv.hold(flat_out, 4.0);
    hmmwv.hold(DriverInput { low_range: 1.0, ..flat_out }, 4.0);
    let high = hmmwv.speed();
    hmmwv.hold(DriverInput { low_range: 1.0, ..FULL_BRAKE }, 3.0);
    hmmwv.hold(DriverInput { low_range: 1.0, ..flat_out }, 6.0);
    assert_near(high / hmmwv.speed(), 2.72, 0.1);
}

#[test]
fn a_motor_gives_its_torque_then_its_power_and_regenerates_without_reversing() {
    let mut car =
        start("electric", &["vehicle.brakes.traction_control=false", "terrain.material.0.friction=2"]);
    let motor_torque = |car: &Drive| car.total("_drive_torque") / (2.9 * 3.9);
    // Returns the shaft power, the battery power and the motor's speed, rad/s, as means over 0.1 s.
    let measure_power = |car: &mut Drive, input| {
        let before = [car.get("energy_engine"), car.get("energy_battery"), car.get("engine_rpm")];
        car.hold(input, 0.1);
        [
            (car.get("energy_engine") - before[0]) / 0.1,
            (car.get("energy_battery") - before[1]) / 0.1,
            (car.get("engine_rpm") + before[2]) * PI / 60.0,
        ]
    };
    car.until(FULL_THROTTLE, |drive| drive.speed() > 6.0);
    let [shaft, _, speed] = measure_power(&mut car, FULL_THROTTLE);
    assert_near(shaft / speed, 310.0, 1.0);
    car.until(FULL_THROTTLE, |drive| drive.speed() > 25.0);
    let [shaft, battery, _] = measure_power(&mut car, FULL_THROTTLE);
    assert_near(shaft, 150e3, 200.0);
    assert_near(battery, 150e3 / 0.9, 200.0);
    let [shaft, battery, _] = measure_power(&mut car, COAST);
    assert!(motor_torque(&car) < 0.0);
    assert_near(shaft, -0.25 * 150e3, 200.0);
    assert_near(battery, -0.25 * 150e3 * 0.9, 200.0);
    car.run_with(60.0, |drive| {
        assert!(drive.speed() > -0.01);
        COAST
    });
    assert_near(car.speed(), 0.0, 1e-3);
}

#[test]
fn the_brake_bias_splits_the_torque_between_the_axles() {
    let mut sedan = start("sedan", &["vehicle.brakes.bias=0.6"]);
    sedan.hold(FULL_THROTTLE, 4.0);
    sedan.hold(DriverInput { brake: 0.2, ..NEUTRAL }, 0.5);
    assert_near(sedan.get("axle0_left_brake_torque"), -0.2 * 0.6 * 3600.0, 1e-6);
    assert_near(sedan.get("axle1_left_brake_torque"), -0.2 * 0.4 * 3600.0, 1e-6);
}

#[test]
fn abs_holds_its_slip_stops_shorter_and_lets_the_car_steer_unless_it_is_switched_off() {
    for (vehicle, friction) in [("hatchback", 0.9), ("hatchback", 0.5), ("sports", 0.9), ("truck-8x8", 0.4)] {
        let stop = |abs: f64, steering: f64| {
            let mut drive = start(vehicle, &[&format!("terrain.material.0.friction={friction}")]);
            drive.until(DriverInput { throttle: 0.5, ..COAST }, |drive| drive.speed() > 20.0);
            let (from, brake) = (drive.position(), DriverInput { abs, steering, brake: 1.0, ..NEUTRAL });
            drive.until(brake, |drive| drive.speed() < 10.0);
            let slip = drive.get("axle0_left_slip_ratio");
            drive.until(brake, |drive| drive.speed() < 0.01);
            (drive.position() - from, slip)
        };
        let [(held, slip), (locked, full_slip), (steered, _), (ploughed, _)] =
            [(0.0, 0.0), (-1.0, 0.0), (0.0, 0.1), (-1.0, 0.1)].map(|(abs, steering)| stop(abs, steering));
        assert_near(slip, if vehicle == "sports" { -0.1 } else { -0.12 }, 0.01);
        assert_near(full_slip, -1.0, 0.01);
        assert!(
            held.x < 0.97 * locked.x && steered.y > 1.0 + ploughed.y,
            "{vehicle}: {held} {locked} {steered} {ploughed}"
        );
    }
}

#[test]
fn traction_control_holds_its_slip_on_snow_unless_it_is_switched_off() {
    for vehicle in ["sports", "electric", "hatchback"] {
        let [held, spinning] = [1.0, -1.0].map(|traction_control| {
            let mut drive = start(vehicle, &["terrain.material.0.friction=0.3"]);
            drive.hold(DriverInput { traction_control, gear: Gear::Manual(1), ..FULL_THROTTLE }, 4.5);
            // Past the tyres' peak, an open differential lets one wheel take all of the excess slip.
            let slip =
                |side| drive.get(&format!("axle{}_{side}_slip_ratio", u8::from(vehicle != "hatchback")));
            (slip("left").max(slip("right")), drive.speed())
        });
        assert_near(held.0, if vehicle == "sports" { 0.1 } else { 0.12 }, 0.02);
        assert!(spinning.0 > 0.6 && held.1 > spinning.1, "{vehicle}: {held:?} {spinning:?}");
    }
}
