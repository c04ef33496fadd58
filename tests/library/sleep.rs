//! When bodies fall asleep, and what wakes them.

use crate::support::*;

/// Simulates two boxes stacked on a plinth, and a third box apart from them, until all are asleep. `motion`
/// is the plinth's motion type.
fn sleeping_tower(motion: Motion) -> Simulation {
    let mut simulation = start(SolverMethod::Impulses, |scene| {
        scene.bodies.extend([
            with!(cube("plinth", 1.0, 10.0, [0.0, 0.0, 0.5]), motion: motion),
            cube("low", 0.5, 1.0, [0.0, 0.0, 1.25]),
            cube("high", 0.5, 1.0, [0.0, 0.0, 1.75]),
            cube("apart", 0.5, 1.0, [0.0, 5.0, 0.25]),
        ]);
    });
    simulation.run(0.45);
    assert_eq!(sleep_states(&simulation), [false; 3], "the sleep timer has not yet expired");
    simulation.run(0.3);
    assert_eq!(sleep_states(&simulation), [true; 3]);
    simulation
}

/// Whether the low, the high and the separate box are asleep.
fn sleep_states(simulation: &Simulation) -> [bool; 3] {
    ["low", "high", "apart"].map(|name| simulation.body(name).unwrap().asleep)
}

#[test]
fn a_sleeping_body_is_frozen_until_touched_and_then_its_whole_island_wakes() {
    let mut simulation = sleeping_tower(Motion::Static);
    let hash = simulation.state_hash();
    simulation.run(1.0);
    assert_eq!(simulation.state_hash(), hash);
    simulation.throw_ball([-1.0, 0.0, 1.8], [10.0, 0.0, 0.0]).unwrap();
    simulation.run(0.04);
    assert_eq!(sleep_states(&simulation), [true; 3], "the ball is near, but has not arrived");
    simulation.run(0.03);
    assert_eq!(sleep_states(&simulation), [false, false, true]);
    assert!(simulation.body("high").unwrap().velocity[0] > 3.0);
}

#[test]
fn a_sleeping_body_falls_at_once_when_its_support_is_removed_or_drops_away() {
    for (motion, is_removed) in [(Motion::Static, true), (Motion::Dynamic, true), (Motion::Kinematic, false)]
    {
        let mut simulation = sleeping_tower(motion);
        if is_removed {
            simulation.remove_body("plinth").unwrap();
            assert!(simulation.body("plinth").is_none());
        } else {
            simulation.set_velocity("plinth", [0.0, 0.0, -50.0], [0.0; 3]).unwrap();
        }
        simulation.run(0.3);
        assert_near(simulation.position_of("high").z, 1.75 - 0.5 * G * 0.09, 0.005);
        assert!(simulation.body("apart").unwrap().asleep);
    }
}

#[test]
fn nothing_sleeps_on_a_slowly_moving_platform() {
    let mut simulation = sleeping_tower(Motion::Kinematic);
    simulation.set_velocity("plinth", [0.001, 0.0, 0.0], [0.0; 3]).unwrap();
    simulation.run(5.0);
    assert_near(simulation.position_of("high").x, 0.005, 1e-4);
}

#[test]
fn wheels_and_tracks_wake_what_they_run_over() {
    for (vehicle, y) in [("sedan", 0.78), ("m113", 1.08)] {
        let mut scenario = Scenario::new("flat").unwrap();
        scenario.set_vehicle(vehicle).unwrap();
        scenario.scene.bodies.push(body("tile", ShapeSpec::cuboid([0.4, 0.4, 0.04]), 10.0, [6.0, y, 0.02]));
        let (mut simulation, mut states) = (Simulation::new(&scenario, 1000.0).unwrap(), Vec::new());
        while simulation.position_of("vehicle").x < 16.0 {
            simulation.step(&with!(DriverInput::default(), throttle: 0.3)).unwrap();
            states.push(simulation.body("tile").unwrap().asleep);
        }
        states.dedup();
        assert!(states.starts_with(&[false, true, false]), "{vehicle}: {states:?}");
        assert_near(simulation.position_of("tile").z, 0.02, 1e-3);
    }
}
