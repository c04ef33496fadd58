//! Ropes against the catenary, Hooke's law and the capstan equation, and as a tow rope.

use crate::support::*;

/// A rope along `points`, with its start tied to the ground and its end to the body called `end`.
fn tied(points: Vec<[f64; 3]>, mass: f64, end: &str) -> RopeSpec {
    with!(RopeSpec::new("rope", points, mass), start: Some("ground".into()), end: Some(end.into()))
}

#[test]
fn a_hanging_rope_takes_the_shape_and_the_tension_of_the_catenary() {
    // The rope starts as a V, 10 m long over a span of 8 m.
    let mut simulation = start(SolverMethod::Impulses, |scene| {
        scene.ropes.push(with!(tied(vec![[-4.0, 0.0, 5.0], [0.0, 0.0, 2.0], [4.0, 0.0, 5.0]], 5.0, "ground"), segments: Some(40)));
    });
    simulation.run(60.0);
    // Find the catenary's parameter by fixed-point iteration on a·sinh(4 / a) = 5, which is half the length.
    let a = (0..200).fold(3.0_f64, |a, _| 4.0 / (5.0 / a).asinh());
    let height = |x: f64| 5.0 + a * ((x / a).cosh() - (4.0 / a).cosh());
    let errors = simulation.points("rope").unwrap().into_iter().map(|[x, y, z]| (z - height(x)).hypot(y));
    assert_near(errors.fold(0.0, f64::max) / (5.0 - height(0.0)), 0.0, 0.02);
    let end_tension = 0.5 * G * a * (4.0 / a).cosh();
    assert_near(simulation.rope("rope").unwrap().tension, end_tension, 0.02 * end_tension);
}

#[test]
fn a_rope_of_one_kilogram_holds_a_tonne_and_stretches_by_hookes_law() {
    let mut simulation = start(SolverMethod::Impulses, |scene| {
        scene.bodies.push(cube("load", 0.5, 1000.0, [0.0, 0.0, 1.75]));
        scene
            .ropes
            .push(with!(tied(vec![[0.0, 0.0, 7.0], [0.0, 0.0, 2.0]], 1.0, "load"), damping: Some(1e5)));
    });
    simulation.run(3.0);
    assert_near(1.75 - simulation.position_of("load").z, 1000.5 * G * 5.0 / 1e6, 5e-4);
    assert_near(simulation.rope("rope").unwrap().tension, 1001.0 * G, 50.0);
}

#[test]
fn a_rope_over_a_post_holds_by_the_capstan_equation() {
    // Half a turn at a friction coefficient of 0.3 holds a tension ratio of up to exp(0.3 π) = 2.57.
    for (ratio, slips) in [(2.0, false), (3.3, true)] {
        let mut simulation = start(SolverMethod::Impulses, |scene| {
            let post = with!(body("post", ShapeSpec::cylinder(0.5, 2.0), 1.0, [0.0, 0.0, 5.0]), rotation: [std::f64::consts::FRAC_PI_2, 0.0, 0.0]);
            scene.bodies.push(with!(post, motion: Motion::Static, friction: Some(0.3)));
            scene.bodies.extend([
                cube("light", 0.2, 10.0, [-0.52, 0.0, 2.9]),
                cube("heavy", 0.2, 10.0 * ratio, [0.52, 0.0, 2.9]),
            ]);
            let arc = (0..=12)
                .map(|step| (f64::from(step) * std::f64::consts::PI / 12.0).sin_cos())
                .map(|(sin, cos)| [-0.52 * cos, 0.0, 5.0 + 0.52 * sin]);
            let points = [[-0.52, 0.0, 3.0]].into_iter().chain(arc).chain([[0.52, 0.0, 3.0]]).collect();
            scene
                .ropes
                .push(with!(tied(points, 0.5, "heavy"), start: Some("light".into()), segments: Some(42)));
        });
        simulation.run(1.0);
        println!("{}", simulation.position_of("heavy"));
        assert_eq!(simulation.position_of("heavy").z < 2.8, slips, "{:?}", simulation.position_of("heavy"));
    }
}

#[test]
fn a_tow_rope_pulls_the_second_vehicle_and_supplies_its_momentum() {
    let mut simulation = Simulation::new(&Scenario::open("rope-tow").unwrap(), 1000.0).unwrap();
    let mut impulse = 0.0;
    simulation.run_with(12.0, |simulation| impulse += simulation.rope("rope").unwrap().tension * 0.001);
    let (gap, speed) = (
        simulation.position_of("vehicle").x - simulation.position_of("towed").x,
        simulation.body("towed").unwrap().velocity[0],
    );
    assert!(speed > 3.0 && (8.5..10.2).contains(&gap), "{speed} m/s, {gap} m behind");
    // The rope's impulse must exceed the towed sedan's momentum: its mass is over 1.4 t, and its brakes drag.
    assert!(impulse > 1400.0 * speed, "{impulse} N·s for {speed} m/s");
}
