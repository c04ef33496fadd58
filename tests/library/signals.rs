//! Reading and writing signals, overriding a scenario's keys, and the kinds of input error.

use grouser::{Direction, DriverInput, InputErrorKind, OtherVehicleSpec, Scenario, Simulation};

fn start(overrides: &[&str]) -> Simulation {
    Simulation::new(&Scenario::open_with("test-pad", overrides).unwrap(), 1000.0).unwrap()
}

fn read_signal(simulation: &Simulation, name: &str) -> f64 {
    simulation.read(simulation.signal_id(name).unwrap()).unwrap()
}

fn write_signal(simulation: &mut Simulation, name: &str, value: f64) {
    simulation.write(simulation.signal_id(name).unwrap(), value).unwrap();
}

fn run(simulation: &mut Simulation, steps: u32) {
    (0..steps).for_each(|_| simulation.step(&DriverInput::default()).unwrap());
}

/// The kinematic equations of z-y-x Euler angles: p = φ' − ψ' sin θ, and q = θ' cos φ + ψ' cos θ sin φ.
#[test]
fn roll_and_pitch_rates_follow_from_the_euler_angles() {
    let mut car = start(&[]);
    write_signal(&mut car, "throttle", 1.0);
    run(&mut car, 3000);
    write_signal(&mut car, "steering", 0.3);
    write_signal(&mut car, "throttle", 0.0);
    let mut peak_rates = [0.0_f64; 2];
    for _ in 0..600 {
        let before = ["roll", "pitch", "yaw"].map(|name| read_signal(&car, name));
        run(&mut car, 1);
        let [roll, pitch, yaw] = ["roll", "pitch", "yaw"].map(|name| read_signal(&car, name));
        let [d_roll, d_pitch, d_yaw] =
            [roll - before[0], pitch - before[1], yaw - before[2]].map(|change| change * 1000.0);
        let expected =
            [d_roll - d_yaw * pitch.sin(), d_pitch * roll.cos() + d_yaw * pitch.cos() * roll.sin()];
        for (index, name) in ["roll_rate", "pitch_rate"].into_iter().enumerate() {
            assert!((read_signal(&car, name) - expected[index]).abs() < 3e-4, "{name}");
            peak_rates[index] = peak_rates[index].max(expected[index].abs());
        }
    }
    assert!(peak_rates[0] > 0.03 && peak_rates[1] > 0.01, "{peak_rates:?}");
}

/// With no tyre slip, the rear axle moves along its own heading. So the side slip β obeys tan β = b · tan δ /
/// L, for a steer angle δ, a wheelbase L and a centre of mass b ahead of the rear axle. By the lever rule, b
/// / L is the front axle's share of the weight.
#[test]
fn low_speed_side_slip_is_kinematic_and_the_steering_wheel_angle_follows_the_ratio() {
    let mut car = start(&["vehicle.steering.ratio=18", "vehicle.steering.max_angle=0.5"]);
    let [front, rear] = ["axle0_left_load", "axle1_left_load"].map(|name| read_signal(&car, name));
    assert!(read_signal(&car, "side_slip").abs() < 1e-3);
    write_signal(&mut car, "steering", -0.4);
    for _ in 0..5000 {
        let throttle = (0.3 * (1.5 - read_signal(&car, "vx"))).clamp(0.0, 1.0);
        write_signal(&mut car, "throttle", throttle);
        run(&mut car, 1);
    }
    let expected = (front / (front + rear) * (-0.2_f64).tan()).atan();
    assert!(
        (read_signal(&car, "side_slip") / expected - 1.0).abs() < 0.1,
        "{} {expected}",
        read_signal(&car, "side_slip")
    );
    assert!((read_signal(&car, "steering_wheel") + 0.4 * 0.5 * 18.0).abs() < 1e-12);
}

#[test]
fn a_written_input_acts_exactly_like_driver_input_until_it_is_released() {
    let (mut written, mut driven, mut input) = (start(&[]), start(&[]), DriverInput::default());
    input.throttle = 0.7;
    write_signal(&mut written, "throttle", 0.7);
    run(&mut written, 500);
    (0..500).for_each(|_| driven.step(&input).unwrap());
    assert_eq!(written.state_hash(), driven.state_hash());

    let (snapshot, throttle) = (written.snapshot(), written.signal_id("throttle").unwrap());
    let throttle_after_a_step = |simulation: &mut Simulation| {
        run(simulation, 1);
        simulation.read(throttle).unwrap()
    };
    written.release(throttle).unwrap();
    assert_eq!(throttle_after_a_step(&mut written), 0.0);
    written.restore(&snapshot).unwrap();
    assert_eq!(throttle_after_a_step(&mut written), 0.7);
    written.reset();
    assert_eq!(throttle_after_a_step(&mut written), 0.0);
}

#[test]
fn every_input_of_every_vehicle_reads_back_as_it_was_written() {
    let mut scenario = Scenario::open("test-pad").unwrap();
    scenario.add_vehicle(OtherVehicleSpec::new("other", "sports", [0.0, 10.0])).unwrap();
    let mut simulation = Simulation::new(&scenario, 1000.0).unwrap();
    let inputs = simulation.signals().iter().filter(|signal| signal.direction != Direction::Output);
    // A steering angle or torque would take the place of `steering`.
    let inputs =
        inputs.filter(|signal| signal.unit != "rad" && !signal.name.ends_with("steering_torque_demand"));
    let value = |index: usize, name: &str| {
        if name.ends_with("gear") { 1.0 + (index / 13) as f64 } else { 0.01 * index as f64 }
    };
    let wanted: Vec<_> =
        inputs.enumerate().map(|(index, signal)| (signal.id, value(index, &signal.name))).collect();
    wanted.iter().for_each(|&(id, value)| simulation.write(id, value).unwrap());
    run(&mut simulation, 1000);
    assert_eq!(wanted.len(), 40);
    wanted.iter().for_each(|&(id, value)| assert_eq!(simulation.read(id).unwrap(), value));

    for (name, value) in
        [("throttle", 1.0), ("brake", 0.0), ("handbrake", 0.0), ("clutch", 0.0), ("gear", 127.0)]
    {
        write_signal(&mut simulation, &format!("vehicle_other_{name}"), value);
    }
    for name in ["target_speed", "throttle_limit"] {
        simulation.release(simulation.signal_id(&format!("vehicle_other_{name}")).unwrap()).unwrap();
    }
    run(&mut simulation, 3000);
    assert!(read_signal(&simulation, "vehicle_other_vx") > 5.0 && read_signal(&simulation, "vx") < 1.0);
}

#[test]
fn a_wrong_name_value_or_id_is_rejected() {
    let (mut car, electric) = (start(&[]), start(&["vehicle=electric"]));
    let error = car.signal_id("yaw_rat").unwrap_err();
    assert!(error.kind() == InputErrorKind::UnknownName && error.message().contains("`yaw_rate`"));
    for (name, value) in [
        ("vx", 1.0),
        ("throttle", 1.01),
        ("throttle", f64::NAN),
        ("gear", -2.0),
        ("gear", 2.5),
        ("gear", 50.0),
    ] {
        assert_eq!(
            car.write(car.signal_id(name).unwrap(), value).unwrap_err().kind(),
            InputErrorKind::Invalid
        );
    }
    assert!(car.read(electric.signal_id("vx").unwrap()).is_err());
}

#[test]
fn overrides_accumulate_and_a_rejected_one_changes_nothing() {
    let weight = |scenario: &Scenario| {
        let car = Simulation::new(scenario, 1000.0).unwrap();
        car.signals()
            .iter()
            .filter(|signal| signal.name.ends_with("_load"))
            .map(|signal| car.read(signal.id).unwrap())
            .sum::<f64>()
    };
    let mut scenario = Scenario::new("flat").unwrap();
    assert!(scenario.set(&["vehicle.chassis.mass=1"]).unwrap_err().message().contains("no vehicle"));
    scenario.set_vehicle("sedan").unwrap();
    scenario.set(&["vehicle.chassis.mass=1400"]).unwrap();
    let light = weight(&scenario);
    scenario.set(&["vehicle.chassis.mass=1.6 t"]).unwrap();
    scenario.set(&["vehicle.chassis.drag_area=0.5"]).unwrap();
    assert!(scenario.set(&["vehicle.chassis.mass=900", "terrain.nonsense=1"]).is_err());
    assert!((weight(&scenario) - light - 200.0 * 9.80665).abs() < 1.0);
    let level = weight(&scenario);
    scenario.set(&["terrain.ground.plane.grade=0.2"]).unwrap();
    assert!((weight(&scenario) / level - 0.2_f64.atan().cos()).abs() < 1e-3);
}

#[test]
fn an_error_has_its_kind_and_its_place() {
    let folder = tempfile::tempdir().unwrap();
    let broken = folder.path().join("broken.toml");
    std::fs::write(&broken, "format = 1\nterrain = \n").unwrap();
    let open_error =
        |scenario: &str, overrides: &[&str]| Scenario::open_with(scenario, overrides).err().unwrap();
    assert!(open_error(broken.to_str().unwrap(), &[]).place().unwrap().contains("broken.toml:2"));
    for (error, kind) in [
        (open_error(broken.to_str().unwrap(), &[]), InputErrorKind::Syntax),
        (open_error("test-pad", &["vehicle"]), InputErrorKind::Syntax),
        (open_error("no/such.toml", &[]), InputErrorKind::Unreadable),
        (open_error("test-pad", &["vehicle=no/such.toml"]), InputErrorKind::Unreadable),
        (open_error("test-pad", &["vehicle=sedna"]), InputErrorKind::UnknownName),
        (open_error("test-pad", &["vehicle.chassis.mas=1"]), InputErrorKind::UnknownName),
        (open_error("test-pad", &["vehicle.chassis.mass=-1"]), InputErrorKind::Invalid),
    ] {
        assert_eq!(error.kind(), kind, "{error}");
    }
}
