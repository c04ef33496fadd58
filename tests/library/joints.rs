//! Joints against statics and dynamics: reaction forces, limits, springs, motors and long chains.

use std::f64::consts::TAU;

use grouser::JointKind::*;

use crate::support::*;

const PIVOT: [f64; 3] = [0.0, 0.0, 5.0];

/// A joint called `joint` at `PIVOT`, between the ground and the body called `bob`.
fn joint(kind: JointKind, axis: Option<[f64; 3]>) -> JointSpec {
    with!(JointSpec::new("joint", kind, ["ground", "bob"]), position: Some(PIVOT), axis: axis)
}

/// Attaches a 10 kg ball of 0.1 m radius by `joint`, at `offset` from the pivot, and simulates it for
/// `seconds`.
fn hang(method: SolverMethod, joint: JointSpec, offset: [f64; 3], seconds: f64) -> Simulation {
    let mut simulation = start(method, |scene| {
        scene.bodies.push(body(
            "bob",
            ShapeSpec::sphere(0.1),
            10.0,
            (Vec3::from(PIVOT) + Vec3::from(offset)).into(),
        ));
        scene.joints.push(joint);
    });
    simulation.run(seconds);
    simulation
}

#[test]
fn each_joints_reaction_force_and_torque_match_statics() {
    let weight = 10.0 * G;
    for method in BOTH_SOLVERS {
        for (joint, offset) in [
            (joint(Fixed, None), [1.5, 0.5, 0.2]),
            (joint(Ball, None), [0.0, 0.0, -2.0]),
            (joint(Hinge, Some([0.0, 0.0, 1.0])), [0.8, 0.0, 0.0]),
            (joint(Slider, Some([0.0, 1.0, 0.0])), [0.5, 0.0, -0.3]),
            (joint(Distance, None), [0.0, 0.0, -2.0]),
        ] {
            let JointState { force, torque, .. } = hang(method, joint, offset, 2.0).joint("joint").unwrap();
            assert_within_1_percent(force, [0.0, 0.0, weight]);
            assert_within_1_percent(torque, Vec3::from(offset).cross(&(Vec3::z() * weight)).into());
        }
    }
}

#[test]
fn two_rods_and_a_jointed_beam_share_their_loads_according_to_statics() {
    for method in BOTH_SOLVERS {
        let mut simulation = start(method, |scene| {
            scene.bodies.push(body("sign", ShapeSpec::sphere(0.1), 50.0, [0.0, 0.0, 2.0]));
            let rod =
                |name, top| with!(JointSpec::new(name, Distance, ["ground", "sign"]), position: Some(top));
            scene.joints.extend([rod("steep", [-1.0, 0.0, 5.0]), rod("shallow", [3.0, 0.0, 3.0])]);

            let part = body("beam", ShapeSpec::cuboid([1.0, 0.2, 0.2]), 20.0, [0.5, 5.0, 3.0]);
            scene.bodies.push(with!(part, repeat: vec![RepeatSpec::new(3, [1.0, 0.0, 0.0])]));
            for (x, ends) in
                [["ground", "beam_0"], ["beam_0", "beam_1"], ["beam_1", "beam_2"]].into_iter().enumerate()
            {
                scene
                    .joints
                    .push(with!(JointSpec::new(ends[1], Fixed, ends), position: Some([x as f64, 5.0, 3.0])));
            }
        });
        simulation.run(3.0);
        // The rods are at right angles, so each carries the weight's component along it.
        assert_within_1_percent(
            simulation.joint("steep").unwrap().force,
            [-0.3 * 50.0 * G, 0.0, 0.9 * 50.0 * G],
        );
        assert_within_1_percent(
            simulation.joint("shallow").unwrap().force,
            [0.3 * 50.0 * G, 0.0, 0.1 * 50.0 * G],
        );
        for (name, length) in [("beam_0", 3.0), ("beam_1", 2.0), ("beam_2", 1.0)] {
            assert_within_1_percent(simulation.joint(name).unwrap().force, [0.0, 0.0, 20.0 * G * length]);
            assert_within_1_percent(
                simulation.joint(name).unwrap().torque,
                [0.0, -20.0 * G * length * length / 2.0, 0.0],
            );
        }
    }
}

#[test]
fn each_joint_stops_at_its_limit() {
    for method in BOTH_SOLVERS {
        let limited = |joint: JointSpec, limits| with!(joint, limits: Some(limits));
        for (joint, offset, stop) in [
            (limited(joint(Hinge, Some([0.0, 1.0, 0.0])), [-0.2, 0.6]), [1.0, 0.0, 0.0], 0.6),
            (limited(joint(Slider, None), [-0.4, 0.1]), [0.0; 3], -0.4),
            (limited(joint(Distance, None), [0.0, 2.0]), [0.0, 0.0, -1.0], 2.0),
            (
                with!(limited(joint(Ball, Some([0.0, 1.0, 0.0])), [-0.1, 0.3]), swing: Some(1.0)),
                [1.0, 0.0, 0.0],
                0.3,
            ),
        ] {
            let state = hang(method, joint, offset, 3.0).joint("joint").unwrap();
            assert_near(state.position, stop, 1e-3);
            assert_within_1_percent(state.force, [0.0, 0.0, 10.0 * G]);
        }
        let cone = hang(method, with!(joint(Ball, None), swing: Some(0.5)), [0.6, 0.8, 0.0], 3.0);
        assert_near(cone.position_of("bob").z, 5.0 - 0.5_f64.sin(), 1e-3);
    }
}

#[test]
fn springs_deflect_by_force_over_stiffness() {
    for method in BOTH_SOLVERS {
        let sprung = |joint: JointSpec, rest| with!(joint, spring: Some(with!(SpringSpec::new(2000.0, 300.0), rest: rest)));
        let position = |joint, offset| hang(method, joint, offset, 4.0).joint("joint").unwrap().position;
        assert_near(position(sprung(joint(Slider, None), None), [0.0; 3]), -10.0 * G / 2000.0, 5e-4);
        assert_near(
            position(sprung(joint(Distance, None), Some(1.5)), [0.0, 0.0, -1.0]),
            1.5 + 10.0 * G / 2000.0,
            5e-4,
        );
        let angle = position(sprung(joint(Hinge, Some([0.0, 1.0, 0.0])), None), [1.0, 0.0, 0.0]);
        assert_near(2000.0 * angle, 10.0 * G * angle.cos(), 1.0);
        // The spring's rest angle is more than a full turn away.
        assert_near(position(sprung(joint(Hinge, None), Some(8.0)), [0.0; 3]), 8.0, 0.01);
        let droop = (5.0
            - hang(method, sprung(joint(Ball, None), None), [0.6, 0.8, 0.0], 4.0).position_of("bob").z)
            .asin();
        assert_near(2000.0 * droop, 10.0 * G * droop.cos(), 1.0);
    }
}

#[test]
fn a_motor_accelerates_at_its_torque_limit_then_holds_its_speed_and_a_weak_one_is_back_driven() {
    for method in BOTH_SOLVERS {
        let driven = |joint: JointSpec, speed, max_effort| with!(joint, motor: Some(MotorSpec::new(speed, max_effort)));
        let mut arm = hang(method, driven(joint(Hinge, None), 4.0, 5.0), [0.5, 0.0, 0.0], 1.0);
        let acceleration = 5.0 / (10.0 * (0.25 + 0.4 * 0.01));
        assert_near(arm.body("bob").unwrap().angular_velocity[2], acceleration, 0.01 * acceleration);
        arm.run(9.0);
        assert_near(arm.joint("joint").unwrap().position, 40.0 - 0.5 * 16.0 / acceleration, 0.05);
        assert!(arm.joint("joint").unwrap().position > 5.0 * TAU);

        let mut lift = hang(method, driven(joint(Slider, None), 0.002, 500.0), [0.0; 3], 2.0);
        assert_near(lift.joint("joint").unwrap().position, 0.004, 1e-5);
        assert_near(lift.joint("joint").unwrap().motor_force, 10.0 * G, 0.1);
        lift.set_motor("joint", Some(MotorSpec::new(0.0, 50.0))).unwrap();
        lift.run(0.5);
        assert_near(lift.body("bob").unwrap().velocity[2], 0.002 - (G - 5.0) * 0.5, 0.001);
    }
}

#[test]
fn a_chain_of_100_links_keeps_its_length_under_a_mass_ratio_of_1000() {
    let mut simulation = start(SolverMethod::Impulses, |scene| {
        let link = with!(body("link", ShapeSpec::cuboid([0.1, 0.02, 0.02]), 0.1, [0.05, 0.0, 12.0]), repeat: vec![RepeatSpec::new(100, [0.1, 0.0, 0.0])]);
        scene.bodies.extend([link, body("weight", ShapeSpec::sphere(0.2), 100.0, [10.2, 0.0, 12.0])]);
        let names: Vec<String> = ["ground".into()]
            .into_iter()
            .chain((0..100).map(|link| format!("link_{link}")))
            .chain(["weight".into()])
            .collect();
        for (index, ends) in names.windows(2).enumerate() {
            scene.joints.push(with!(JointSpec::new(&ends[1], Ball, [&ends[0], &ends[1]]), position: Some([0.1 * index as f64, 0.0, 12.0])));
        }
    });
    let (mut max_length, mut max_speed) = (0.0_f64, 0.0_f64);
    simulation.run_with(4.0, |simulation| {
        max_length = max_length.max((simulation.position_of("weight") - Vec3::z() * 12.0).norm());
        max_speed = max_speed.max(Vec3::from(simulation.body("weight").unwrap().velocity).norm());
    });
    assert_near(max_length, 10.2, 0.005);
    // The peak speed follows from conservation of energy, for a rigid rod of 10 kg and 10 m with 100 kg at
    // its end.
    let rod_speed =
        (2.0 * G * (100.0 * 10.2 + 10.0 * 5.0) / (100.0 + 10.0 * 100.0 / 3.0 / (10.2 * 10.2))).sqrt();
    assert_near(max_speed, rod_speed, 0.02 * rod_speed);
}

#[test]
fn the_bridges_ends_carry_its_planks_and_the_car_gets_across() {
    let mut simulation = Simulation::new(&Scenario::open("bridge").unwrap(), 1000.0).unwrap();
    simulation.run(2.0);
    let [near, far] = ["near", "far"].map(|name| simulation.joint(name).unwrap().force);
    assert_near(near[2] + far[2], 12.0 * 150.0 * G, 0.01 * 12.0 * 150.0 * G);
    // The horizontal tension of a parabolic cable is w·L²/(8·sag), for a weight w per unit length. The
    // tolerance allows for the part of the moment that the hinges' friction carries.
    assert_near(far[0], 150.0 * G * 144.0 / (8.0 * 0.3), 1500.0);
    simulation.run(10.0);
    assert!(
        simulation.position_of("vehicle").x > 40.0 && simulation.position_of("vehicle").y.abs() < 1.0,
        "{:?}",
        simulation.position_of("vehicle")
    );
}
