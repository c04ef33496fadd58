//! The sensor-based ABS, traction control and stability control of `sedan-esc`.

use super::*;

const WHEELS: [&str; 4] = ["axle0_left", "axle0_right", "axle1_left", "axle1_right"];
const PANIC_STOP: DriverInput = DriverInput { brake: 1.0, abs: 1.0, ..NEUTRAL };

fn ground(friction: f64) -> String {
    format!("terrain.material=[{{ name = 'test', friction = {friction} }}]")
}

/// Stops from the present speed. Returns the distance, and the longest time for which a wheel was locked above 3 m/s.
fn stop(drive: &mut Drive, input: DriverInput) -> (f64, f64) {
    let (from, mut locked, mut longest) = (drive.position(), [0.0; 4], 0.0_f64);
    while drive.speed() > 0.05 {
        drive.hold(input, 0.001);
        for (wheel, time) in WHEELS.iter().zip(&mut locked) {
            let is_locked = drive.speed() > 3.0 && drive.get(&format!("{wheel}_slip_ratio")) < -0.9;
            *time = if is_locked { *time + 0.001 } else { 0.0 };
            longest = longest.max(*time);
        }
        assert!(drive.0.time() < 60.0);
    }
    ((drive.position() - from).norm(), longest)
}

#[test]
fn the_sensed_abs_stops_nearly_as_soon_as_the_ideal_one_on_any_surface_or_slope() {
    for (friction, grade, gear) in [
        (0.9, 0.0, Gear::Neutral),
        (0.9, 0.0, Gear::Drive),
        (0.5, 0.0, Gear::Neutral),
        (0.15, 0.0, Gear::Neutral),
        (0.5, -0.1, Gear::Neutral),
        (0.5, 0.1, Gear::Neutral),
        (0.3, 0.07, Gear::Neutral),
        (0.9, 0.3, Gear::Neutral),
    ] {
        let settings =
            ["initial_speed=25", &ground(friction), &format!("terrain.ground.plane.grade={grade}")];
        let [ideal, sensed] = ["sedan", "sedan-esc"]
            .map(|vehicle| stop(&mut start(vehicle, &settings), DriverInput { gear, ..PANIC_STOP }));
        assert!(
            sensed.0 < 1.12 * ideal.0 && sensed.1 < 0.15,
            "{friction} on {grade} in {gear}: {sensed:?} against {ideal:?}"
        );
    }
}

#[test]
fn the_sensed_abs_recovers_when_all_four_wheels_lock_at_once_on_ice() {
    for (friction, speed, gear) in
        [(0.1, 14, Gear::Neutral), (0.1, 8, Gear::Neutral), (0.15, 14, Gear::Drive)]
    {
        let mut drive = start("sedan-esc", &[&format!("initial_speed={speed}"), &ground(friction)]);
        let (_, locked_for) = stop(&mut drive, DriverInput { gear, ..PANIC_STOP });
        assert!(locked_for < 0.3, "{locked_for} s on {friction} from {speed} m/s in {gear}");
    }
}

#[test]
fn the_controller_knows_only_what_its_sensors_say() {
    let stuck =
        WHEELS.map(|wheel| format!("{{ signal = '{wheel}_sensed_speed', kind = 'stuck' }}")).join(", ");
    let mut drive = start("sedan-esc", &["initial_speed=25", &ground(0.5), &format!("fault=[{stuck}]")]);
    assert!(stop(&mut drive, PANIC_STOP).1 > 2.0, "it cannot see the wheels lock");
}

#[test]
fn the_controller_leaves_ordinary_driving_alone() {
    let [mut plain, mut assisted] =
        ["sedan", "sedan-esc"].map(|vehicle| start(vehicle, &["initial_speed=15"]));
    for drive in [&mut plain, &mut assisted] {
        drive.run_with(8.0, |drive| DriverInput {
            throttle: 0.25,
            steering: 0.05 * drive.0.time().sin(),
            ..COAST
        });
        drive
            .run_with(7.0, |drive| DriverInput { brake: (2.0 * (drive.0.time() - 8.0)).min(0.3), ..NEUTRAL });
    }
    assert_eq!(plain.0.state_hash(), assisted.0.state_hash());
}

#[test]
fn traction_control_holds_its_target_slip_and_brakes_a_wheel_on_ice() {
    let mut drive = start("sedan-esc", &["initial_speed=8", &ground(0.2)]);
    drive.hold(FULL_THROTTLE, 1.5);
    let mut slip = 0.0;
    drive.run_with(2.0, |drive| {
        slip += drive.get("axle1_left_slip_ratio") / 2000.0;
        FULL_THROTTLE
    });
    assert_near(slip, 0.12, 0.03);

    let [with, without] = [1.0, -1.0].map(|traction_control| {
        let mut drive =
            start("sedan-esc", &[&SPLIT_FRICTION[..], &["vehicle.differential={ type = 'open' }"]].concat());
        drive.hold(DriverInput { traction_control, stability_control: -1.0, ..FULL_THROTTLE }, 3.0);
        drive.speed()
    });
    assert!(with > 1.5 * without, "{with} against {without}");
}

#[test]
fn stability_control_catches_a_spin_unless_it_is_switched_off_or_overruled() {
    let side_slip = |stability_control: f64, is_overruled: bool| {
        let (mut drive, mut worst) = (start("sedan-esc", &["initial_speed=25", &ground(0.5)]), 0.0_f64);
        WHEELS
            .iter()
            .filter(|_| is_overruled)
            .for_each(|wheel| drive.write(&format!("{wheel}_brake_demand"), 0.0));
        drive.run_with(5.0, |drive| {
            worst = worst.max(drive.get("side_slip").abs());
            let steering = 0.25 * (4.0 * drive.0.time()).min(std::f64::consts::TAU).sin();
            DriverInput { steering, stability_control, ..COAST }
        });
        worst
    };
    let slips = [side_slip(0.0, false), side_slip(-1.0, false), side_slip(0.0, true)];
    assert!(slips[0] < 0.15 && slips[1] > 2.0 * slips[0] && slips[2] > 2.0 * slips[0], "{slips:?}");
}

#[test]
fn stability_control_does_not_take_a_cambered_road_for_a_slide() {
    let mut drive = start("sedan-esc", &["initial_speed=11", "terrain.ground.plane.cross_grade=0.2"]);
    drive.write("target_speed", 11.0);
    drive.hold(COAST, 10.0);
    assert!(drive.get("energy_brakes") < 1000.0, "{:?}", drive.read());
}
