//! Sensors against the motion that they measure, and faults.

use std::f64::consts::TAU;

use super::*;

/// The values of `signal` after each step of `seconds`.
fn record(drive: &mut Drive, input: DriverInput, seconds: f64, signal: &str) -> Vec<f64> {
    let step = |_| {
        drive.0.step(&input).unwrap();
        drive.get(signal)
    };
    (0..(seconds * 1000.0) as usize).map(step).collect()
}

#[test]
fn an_imu_at_rest_feels_gravity_in_its_own_axes() {
    let imu = "vehicle.sensors.imu={ rate = 100, rotation = [0, 0, '90 deg'] }";
    let mut drive = start("sedan", &[imu, "terrain.ground.plane.grade=0.2"]);
    drive.hold(DriverInput::PARKED, 1.0);
    let (sin, cos) = (-drive.get("pitch")).sin_cos();
    assert!(sin > 0.19);
    assert_near(drive.get("imu_ay"), -GRAVITY * sin, 0.01);
    assert_near(drive.get("imu_az"), GRAVITY * cos, 0.01);
}

#[test]
fn an_imu_ahead_of_the_centre_of_mass_feels_omega_squared_r() {
    let imu = "vehicle.sensors.imu={ rate = 1000, position = [5, 0, 0.52] }";
    let mut drive = start("sedan", &[imu, "initial_speed=5"]);
    drive.write("target_speed", 5.0);
    drive.hold(DriverInput { steering: 0.6, ..COAST }, 15.0);
    assert_eq!(drive.get("imu_yaw_rate"), drive.get("yaw_rate"));
    let at_centre = drive.get("ax") - GRAVITY * drive.get("pitch").sin();
    assert_near(drive.get("imu_ax") - at_centre, -drive.get("yaw_rate").powi(2) * 5.0, 0.02);
}

#[test]
fn a_sample_is_held_for_its_period_and_arrives_after_its_delay() {
    let mut drive =
        start("sedan", &["vehicle.sensors.gnss={ rate = 10, delay = '250 ms' }", "initial_speed=20"]);
    let mut positions = vec![drive.get("x")];
    for step in 1..=1000_usize {
        drive.hold(COAST, 0.001);
        positions.push(drive.get("x"));
        assert_eq!(drive.get("gnss_x"), positions[step.saturating_sub(250) / 100 * 100], "step {step}");
    }
}

#[test]
fn noise_has_its_offset_deviation_and_resolution_and_follows_its_seed() {
    let readings = |seed: u32, more: &str| {
        let steering = "steering = { rate = 1000, offset = 0.5, noise = 0.1, resolution = 0.001 }";
        let mut drive = start("sedan", &[&format!("vehicle.sensors={{ seed = {seed}, {steering}{more} }}")]);
        record(&mut drive, FULL_BRAKE, 10.0, "sensed_steering_wheel")
    };
    let values = readings(1, "");
    let mean = |of: &dyn Fn(f64) -> f64| values.iter().map(|&value| of(value)).sum::<f64>() / 1e4;
    // Each tolerance is four standard errors of 10,000 samples.
    assert_near(mean(&|value| value), 0.5, 0.004);
    assert_near(mean(&|value| (value - 0.5).powi(2)).sqrt(), 0.1, 0.003);
    assert_near(mean(&|value| f64::from((value - 0.5).abs() < 0.1)), 0.683, 0.02);
    assert!(values.iter().all(|value| (value * 1e3 - (value * 1e3).round()).abs() < 1e-9));
    assert!(values == readings(1, ", imu = { rate = 50, gyroscope.noise = 1 }") && values != readings(2, ""));
}

#[test]
fn a_toothed_ring_is_exact_at_speed_changes_once_a_tooth_when_slow_and_times_out() {
    let ring = "vehicle.sensors.wheel_speed={ teeth = 10, rate = 1000 }";
    for speed in [30.0, -3.0] {
        let mut drive = start("sedan", &[ring, &format!("initial_speed={speed}")]);
        drive.hold(NEUTRAL, 1.0);
        assert_near(drive.get("axle0_left_sensed_speed") / drive.get("axle0_left_speed"), 1.0, 0.01);
    }
    let mut drive = start("sedan", &[ring, "initial_speed=3"]);
    let start = drive.get("x");
    let readings = record(&mut drive, NEUTRAL, 2.0, "axle0_left_sensed_speed");
    let teeth = (drive.get("x") - start) / 0.302 / TAU * 10.0;
    // A tooth that comes later than the last also lowers the reading, in the step before it arrives.
    let changes = readings.array_windows().filter(|[before, after]| before != after).count() as f64;
    assert!((teeth - 1.0..2.0 * teeth).contains(&changes), "{changes} changes for {teeth} teeth");
    drive.hold(FULL_BRAKE, 0.1);
    assert!(drive.get("axle0_left_speed").abs() < 1.0 && drive.get("axle0_left_sensed_speed") > 2.0);
    drive.hold(FULL_BRAKE, 0.3);
    assert_eq!(drive.get("axle0_left_sensed_speed"), 0.0);
}

#[test]
fn a_ray_passes_through_its_own_vehicle_and_measures_to_a_wall_or_the_ground() {
    let rays = "vehicle.sensors.range=[{ name = 'ahead', position = [0, 0, 0.5], max_range = 50, rate = 100 }, \
                { name = 'down', position = [0, 0, 1], rotation = [0, '30 deg', 0], max_range = 50, rate = 100 }, \
                { name = 'left', position = [0, 0, 1], rotation = [0, 0, '90 deg'], max_range = 50, rate = 100 }]";
    let drive =
        start("sedan", &[rays, "terrain.obstacle=[{ box.size = [2, 10, 4], position = [21, 0, 2] }]"]);
    assert_near(drive.get("range_ahead"), 20.0, 0.01);
    assert_near(drive.get("range_down"), 1.0 / 0.5, 0.02);
    assert_eq!(drive.get("range_left"), 50.0);
}

#[test]
fn sensors_change_no_motion_and_repeat_after_a_restore() {
    let [mut plain, mut sensed] = [&[][..], &["vehicle.sensors={ imu = { rate = 30, delay = 0.2, gyroscope.noise = 1 }, wheel_speed = { teeth = 9, rate = 300 } }"]].map(|settings| start("sedan", settings));
    [&mut plain, &mut sensed].into_iter().for_each(|drive| drive.hold(FULL_THROTTLE, 1.01));
    assert_eq!(plain.0.state_hash(), sensed.0.state_hash());
    let snapshot = sensed.0.snapshot();
    for signal in ["imu_yaw_rate", "axle1_left_sensed_speed"] {
        let [first, second] = [(); 2].map(|()| {
            sensed.0.restore(&snapshot).unwrap();
            record(&mut sensed, FULL_THROTTLE, 0.5, signal)
        });
        assert!(first == second && first[0] != first[499]);
    }
}

#[test]
fn each_kind_of_fault_acts_between_its_times_and_a_reset_ends_it() {
    type Expected = fn(f64, f64) -> f64;
    let cases: [(&str, Expected); 5] = [
        ("kind = 'dead'", |_, _| 0.0),
        ("kind = 'stuck'", |_, last| last),
        ("kind = 'stuck', value = '1 km'", |_, _| 1000.0),
        ("kind = 'offset', value = -3", |truth, _| truth - 3.0),
        ("kind = 'scale', value = '50 %'", |truth, _| truth / 2.0),
    ];
    for (keys, expected) in cases {
        let fault = format!("fault=[{{ signal = 'gnss_x', at = '500 ms', until = 1, {keys} }}]");
        let mut drive = start("sedan", &["vehicle.sensors.gnss.rate=1000", "initial_speed=10", &fault]);
        for _ in 0..2 {
            drive.hold(COAST, 0.5);
            let last = drive.get("x");
            assert_eq!(drive.get("gnss_x"), last);
            drive.hold(COAST, 0.5);
            assert_eq!(drive.get("gnss_x"), expected(drive.get("x"), last), "{keys}");
            drive.hold(COAST, 0.001);
            assert_eq!(drive.get("gnss_x"), drive.get("x"));
            drive.0.reset();
        }
    }
}

#[test]
fn a_dead_brake_ignores_the_pedal_and_stuck_steering_the_driver() {
    let faults = "fault=[{ signal = 'axle0_left_brake_demand', kind = 'dead' }, { signal = 'steering_wheel', kind = 'stuck', at = 0.5 }]";
    let mut drive = start("sedan", &["initial_speed=20", faults]);
    drive.hold(DriverInput { brake: 0.2, steering: 0.01, ..NEUTRAL }, 0.5);
    drive.hold(DriverInput { brake: 0.2, steering: -1.0, ..NEUTRAL }, 0.5);
    assert_eq!(drive.get("axle0_left_brake_torque"), 0.0);
    assert_near(drive.get("axle0_right_brake_torque"), -0.2 * 2500.0, 1e-6);
    assert_near(drive.get("steering_wheel"), 0.01 * 0.58 * 16.0, 1e-9);
}
