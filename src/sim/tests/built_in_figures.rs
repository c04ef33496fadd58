//! The built-in cars against their makers' figures, and against those that are typical of their class.

use std::f64::consts::{FRAC_PI_2, TAU};

use super::*;

#[test]
fn the_sedan_reaches_100_km_h_in_its_makers_time() {
    let time = start("sedan", &[]).until(FULL_THROTTLE, |drive| drive.speed() >= 100.0 / 3.6);
    assert_near(time, 6.3, 0.05);
}

#[test]
fn the_sedans_hand_wheel_takes_3_to_5_newton_metres_when_parked() {
    let mut sedan = start("sedan", &[]);
    for step in 1..=1000 {
        sedan.write("steering_wheel", FRAC_PI_2 * f64::from(step) / 1000.0);
        sedan.hold(NEUTRAL, 0.001);
    }
    assert!((3.0..5.0).contains(&-sedan.get("steering_torque")), "{}", sedan.get("steering_torque"));
}

/// The weave test of ISO 13674-1: a sine of 0.2 Hz at 100 km/h, which peaks near 0.2 g.
#[test]
fn on_centre_the_sedans_torque_and_its_gradient_are_those_of_a_saloon() {
    let (mut sedan, mut samples) = (start("sedan", &["initial_speed=27.78"]), Vec::new());
    sedan.write("target_speed", 27.78);
    while sedan.0.time() < 8.7 {
        sedan.write("steering_wheel", 0.2 * (TAU * 0.2 * sedan.0.time()).sin());
        sedan.hold(COAST, 0.001);
        samples.push([sedan.get("ay") / GRAVITY, -sedan.get("steering_torque")]);
    }
    let torque_at = |g: f64| samples[4000..].iter().find(|sample| sample[0] >= g).unwrap()[1];
    let gradient = (torque_at(0.02) - torque_at(-0.02)) / 0.04;
    assert!(
        (15.0..25.0).contains(&gradient) && (0.5..1.5).contains(&torque_at(0.0)),
        "{gradient}, {}",
        torque_at(0.0)
    );
}

#[test]
fn the_hatchback_understeers_and_rolls_as_a_small_car_does() {
    let mut scenario = Scenario::new("flat").unwrap();
    scenario.set_vehicle("hatchback").unwrap();
    let figures = crate::measure(&scenario, &["constant-radius"]).unwrap();
    for (name, typical) in [("understeer_gradient", 2.0..4.0), ("roll_gradient", 4.0..7.0)] {
        let value = figures.iter().find(|figure| figure.name == name).unwrap().value.unwrap();
        assert!(typical.contains(&(value.to_degrees() * GRAVITY)), "{name}: {value}");
    }
}

#[test]
fn the_hatchback_slides_through_a_fishhook_on_flat_asphalt() {
    let inputs =
        Some(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/hatchback-rolls/fishhook.csv").into());
    let selection = Selection { vehicle: Some("hatchback".into()), inputs, ..Selection::default() };
    let (mut car, mut peaks) = (
        Drive(Simulation::new(&Scenario::load(&selection, "test-pad").unwrap(), 1000.0).unwrap()),
        [0.0_f64; 2],
    );
    car.run_with(28.0, |drive| {
        peaks = [peaks[0].max(drive.0.side_lift()), peaks[1].max(drive.get("ay").abs())];
        drive.0.scripted_input().unwrap()
    });
    assert!(peaks[0] == 0.0 && peaks[1] > 0.7 * GRAVITY, "{peaks:?}");
}

#[test]
fn the_hmmwv_has_chronos_mass_and_wheel_rates_and_its_published_top_speed() {
    let mut hmmwv = start("hmmwv", &[]);
    let at_rest = hmmwv.read();
    assert_near(hmmwv.total("_load") / GRAVITY, 2573.0, 1.0);
    // Its wheels move sideways as they rise, so it must roll for the tyres to let them.
    hmmwv.0.state.world.set_gravity(hmmwv.0.world().gravity() * 1.2);
    hmmwv.hold(DriverInput { throttle: 0.2, ..COAST }, 2.0);
    hmmwv.hold(NEUTRAL, 3.0);
    for (wheel, rate) in [("axle0_left", 93000.0), ("axle1_left", 141000.0)] {
        let load =
            hmmwv.get(&format!("{wheel}_load")) - at_rest[&format!("{wheel}_load")] - 0.2 * 105.4 * GRAVITY;
        assert_near(load / hmmwv.get(&format!("{wheel}_travel")), rate, 0.1 * rate);
    }
    let mut hmmwv = start("hmmwv", &["initial_speed=25"]);
    hmmwv.hold(FULL_THROTTLE, 30.0);
    assert!((105.0..112.0).contains(&(3.6 * hmmwv.speed())), "{} km/h", 3.6 * hmmwv.speed());
}
