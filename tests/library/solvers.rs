//! The contact solvers: stacks, large mass ratios, torque-free rotation and convergence.

use nalgebra::{Quaternion, UnitQuaternion};

use crate::support::*;

#[test]
fn a_stack_of_20_boxes_stands_for_a_minute_and_sleeps() {
    for (method, side) in BOTH_SOLVERS.into_iter().flat_map(|method| [(method, 1.0), (method, 0.25)]) {
        // Each box starts slightly above its resting place, and slightly off centre.
        let position =
            |level: u32| [0.01 * side * f64::from(level % 3), 0.0, (f64::from(level) + 0.5) * side];
        let mut simulation = start(method, |scene| {
            let lifted = |level| (Vec3::from(position(level)) + Vec3::z() * 0.001 * f64::from(level)).into();
            scene.bodies.extend((0..20).map(|level| cube(&level.to_string(), side, 10.0, lifted(level))));
        });
        simulation.run(60.0);
        assert_near((simulation.position_of("19") - Vec3::from(position(19))).norm(), 0.0, 0.01);
        assert!(
            (0..20).all(|level| simulation.body(&level.to_string()).unwrap().asleep),
            "{method:?} {side}"
        );
    }
}

#[test]
fn a_stack_of_20_boxes_stands_for_a_minute_with_sleep_disabled() {
    for method in BOTH_SOLVERS {
        let mut simulation = start(method, |scene| {
            scene.sleep.enabled = false;
            scene.bodies.push(with!(cube("box", 0.5, 10.0, [0.0, 0.0, 0.25]), repeat: vec![RepeatSpec::new(20, [0.0, 0.0, 0.5])]));
        });
        simulation.run(60.0);
        assert_near((simulation.position_of("box_19") - Vec3::z() * 9.75).norm(), 0.0, 0.002);
        assert!(!simulation.body("box_19").unwrap().asleep);
    }
}

#[test]
fn a_pyramid_of_210_boxes_stands_for_a_minute_and_sleeps() {
    let positions = || {
        (0..20).flat_map(|row| {
            (0..20 - row).map(move |column| {
                [1.02 * (f64::from(column) + 0.5 * f64::from(row)), 0.0, f64::from(row) + 0.5]
            })
        })
    };
    for method in BOTH_SOLVERS {
        let mut simulation = start(method, |scene| {
            scene.bodies.extend(
                positions()
                    .enumerate()
                    .map(|(index, position)| cube(&index.to_string(), 1.0, 10.0, position)),
            )
        });
        simulation.run(60.0);
        let drift = positions().enumerate().map(|(index, position)| {
            (simulation.position_of(&index.to_string()) - Vec3::from(position)).norm()
        });
        assert_near(drift.fold(0.0, f64::max), 0.0, 0.005);
        assert!((0..210).all(|index| simulation.body(&index.to_string()).unwrap().asleep), "{method:?}");
    }
}

#[test]
fn a_tonne_rests_on_a_kilogram() {
    for (method, drop) in BOTH_SOLVERS.into_iter().flat_map(|method| [(method, 0.0), (method, 0.05)]) {
        let mut simulation = start(method, |scene| {
            scene.bodies.extend([
                cube("light", 0.5, 1.0, [0.0, 0.0, 0.25]),
                cube("heavy", 1.0, 1000.0, [0.05, 0.0, 1.0 + drop]),
            ]);
        });
        simulation.run(10.0);
        assert_near(simulation.position_of("heavy").z, 1.0, 0.001);
        assert_near((simulation.position_of("light") - Vec3::z() * 0.25).norm(), 0.0, 0.002);
        assert!(simulation.body("heavy").unwrap().asleep, "{method:?} {drop}");
    }
}

#[test]
fn a_tumbling_box_conserves_angular_momentum_and_flips_only_about_its_intermediate_axis() {
    let (size, mass) = (Vec3::new(0.2, 0.6, 1.0), 3.0);
    let inertia = size.map(|side| mass * (size.norm_squared() - side * side) / 12.0);
    for (method, axis) in BOTH_SOLVERS.into_iter().flat_map(|method| (0..3).map(move |axis| (method, axis))) {
        let spin = Vec3::ith(axis, 5.0).add_scalar(0.05);
        let mut simulation = start(method, |scene| {
            scene.gravity = [0.0; 3];
            scene.bodies.push(with!(body("box", ShapeSpec::cuboid(size.into()), mass, [0.0, 0.0, 5.0]), angular_velocity: spin.into()));
        });
        let (momentum, mut max_error, mut min_alignment) = (spin.component_mul(&inertia), 0.0_f64, 1.0_f64);
        simulation.run_with(10.0, |simulation| {
            let BodyState { orientation: [w, x, y, z], angular_velocity, .. } =
                simulation.body("box").unwrap();
            let rotation = UnitQuaternion::new_normalize(Quaternion::new(w, x, y, z));
            let current_momentum =
                rotation * (rotation.inverse() * Vec3::from(angular_velocity)).component_mul(&inertia);
            max_error = max_error.max((current_momentum - momentum).norm() / momentum.norm());
            min_alignment = min_alignment.min((rotation * Vec3::ith(axis, 1.0))[axis]);
        });
        assert_near(max_error, 0.0, 0.01);
        assert_near(min_alignment, if axis == 1 { -1.0 } else { 1.0 }, 0.02);
    }
}

#[test]
fn sor_stops_at_its_tolerance_or_iteration_limit_and_over_relaxation_converges_sooner() {
    let first_step = |iterations, relaxation, smoothing| {
        let mut simulation = start(SolverMethod::Sor, |scene| {
            scene.solver = with!(scene.solver, iterations: Some(iterations), tolerance: Some(1e-5), relaxation: Some(relaxation), smoothing: Some(smoothing));
            scene.bodies.push(with!(cube("box", 1.0, 1.0, [0.0, 0.0, 0.5]), repeat: vec![RepeatSpec::new(4, [0.0, 0.0, 1.0])]));
        });
        simulation.run(0.001);
        simulation.convergence()
    };
    let (plain, capped) = (first_step(5000, 1.0, 1.0), first_step(10, 1.0, 1.0));
    assert!(plain.residual <= 1e-5 && (11..5000).contains(&plain.iterations), "{plain:?}");
    assert!(capped.iterations == 10 && capped.residual > 1e-4, "{capped:?}");
    assert!(first_step(5000, 1.6, 1.0).iterations < plain.iterations);
    assert!(first_step(10, 1.0, 0.5).residual > capped.residual);
}

#[test]
fn the_residual_of_sequential_impulses_falls_with_more_iterations() {
    let residual = |iterations| {
        let mut simulation = start(SolverMethod::Impulses, |scene| {
            scene.solver.iterations = Some(iterations);
            scene.bodies.push(with!(cube("box", 1.0, 1.0, [0.0, 0.0, 0.5]), repeat: vec![RepeatSpec::new(4, [0.0, 0.0, 1.0])]));
        });
        simulation.run(0.001);
        simulation.convergence().residual
    };
    // Before the first iteration, the lowest contact has a closing speed of g·dt.
    assert!(residual(1) > 0.99 * G * 0.001, "{}", residual(1));
    assert!(residual(10) < residual(1) && residual(200) < 0.01 * residual(1), "{}", residual(200));
}

#[test]
fn a_tonne_sliding_on_a_kilogram_slab_decelerates_at_mu_g_and_the_slab_stays_put() {
    let mut simulation = start(SolverMethod::Impulses, |scene| {
        scene.bodies.push(body("light", ShapeSpec::cuboid([4.0, 2.0, 0.1]), 1.0, [0.0, 0.0, 0.05]));
        let slab = body("heavy", ShapeSpec::cuboid([1.0, 1.0, 0.4]), 1000.0, [-1.0, 0.0, 0.3]);
        scene.bodies.push(with!(slab, velocity: [3.0, 0.0, 0.0], friction: Some(0.4)));
    });
    simulation.run(2.0);
    assert_near(simulation.position_of("heavy").x + 1.0, 9.0 / (2.0 * 0.4 * G), 0.03);
    assert_near(simulation.position_of("light").x, 0.0, 0.002);
}
