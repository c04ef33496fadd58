//! The library's interface: validation of scenes built in code, commands, ray casts and additional vehicles.

use crate::support::*;

/// Applies `fill` to a scene that holds one crate, and returns the error that building the simulation must
/// give.
fn build_error(fill: impl FnOnce(&mut Scene)) -> String {
    let mut scenario = Scenario::new("flat").unwrap();
    scenario.scene.bodies.push(cube("crate", 1.0, 1.0, [0.0, 0.0, 0.5]));
    fill(&mut scenario.scene);
    Simulation::new(&scenario, 1000.0).err().expect("the scene must be rejected").to_string()
}

#[test]
fn a_scene_built_in_code_is_validated_like_a_file() {
    let open_mesh = || SoftShapeSpec::mesh(&[[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]], &[[0, 1, 2]]);
    for (error, expected) in [
        (build_error(|scene| scene.bodies[0].mass = Some(f64::NAN)), "`body.0.mass` must"),
        (build_error(|scene| scene.bodies[0].rotation[1] = f64::INFINITY), "body.0.rotation.1"),
        (
            build_error(|scene| scene.bodies[0].shape = ShapeSpec::mesh(&[[0.0; 3]], &[[0, 1, 2]])),
            "names a vertex",
        ),
        (build_error(|scene| scene.bodies[0].shape = ShapeSpec::compound(Vec::new())), "pieces"),
        (
            build_error(|scene| scene.bodies[0].repeat = vec![RepeatSpec::new(1_000_000, [1.0; 3]); 9]),
            "at most 50000 bodies",
        ),
        (
            build_error(|scene| {
                scene.joints.push(JointSpec::new("j", JointKind::Ball, ["ground", "create"]))
            }),
            "did you mean `crate`",
        ),
        (
            build_error(|scene| {
                scene.joints.push(JointSpec::new("j", JointKind::Ball, ["vehicle", "crate"]))
            }),
            "no vehicle",
        ),
        (
            build_error(|scene| scene.ropes.push(RopeSpec::new("r", vec![[0.0; 3]; 2], 1.0))),
            "each link must be",
        ),
        (build_error(|scene| scene.soft_bodies.push(SoftBodySpec::new("s", open_mesh(), 1.0))), "not closed"),
        (build_error(|scene| scene.solver.relaxation = Some(1.2)), "a setting of `method = \"sor\"`"),
    ] {
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn invalid_commands_return_errors_and_change_nothing() {
    let mut simulation = start(SolverMethod::Impulses, |scene| {
        scene.bodies.push(with!(cube("wall", 1.0, 1.0, [0.0; 3]), motion: Motion::Static))
    });
    let hash = simulation.state_hash();
    assert!(simulation.push("wall", [1.0; 3], [0.0; 3]).is_err());
    assert!(simulation.set_velocity("wal", [1.0; 3], [0.0; 3]).unwrap_err().to_string().contains("`wall`"));
    assert!(simulation.throw_ball([f64::NAN; 3], [0.0; 3]).is_err());
    assert!(simulation.set_motor("none", None).is_err() && simulation.set_rate(0.0).is_err());
    assert_eq!((simulation.state_hash(), simulation.rate_hz()), (hash, 1000.0));
}

#[test]
fn changing_the_rate_preserves_time_and_free_fall_and_reset_restores_the_start() {
    let mut simulation =
        start(SolverMethod::Impulses, |scene| scene.bodies.push(cube("box", 1.0, 1.0, [0.0, 0.0, 100.0])));
    let hash = simulation.state_hash();
    for rate_hz in [1000.0, 250.0, 4000.0] {
        simulation.set_rate(rate_hz).unwrap();
        simulation.run(1.0);
    }
    assert_eq!((simulation.time(), simulation.steps()), (3.0, 5250));
    assert_near(simulation.body("box").unwrap().velocity[2], -3.0 * G, 1e-9);
    simulation.throw_ball([0.0, 0.0, 5.0], [1.0; 3]).unwrap();
    simulation.reset();
    assert_eq!(simulation.state_hash(), hash);
    simulation.run(1.0);
    assert_near(simulation.body("box").unwrap().velocity[2], -G, 1e-9);
}

#[test]
fn a_ray_hits_the_nearest_body_at_its_current_position() {
    let mut simulation =
        start(SolverMethod::Impulses, |scene| scene.bodies.push(cube("box", 1.0, 1.0, [0.0, 0.0, 5.0])));
    simulation.run(0.5);
    let hit = simulation.cast_ray([0.0, 0.0, 10.0], [0.0, 0.0, -2.0], 100.0).unwrap();
    assert_eq!((hit.body, hit.normal), ("box", [0.0, 0.0, 1.0]));
    assert_near(hit.distance, 9.5 - simulation.position_of("box").z, 1e-6);
    assert_eq!(simulation.cast_ray([2.0, 0.0, 10.0], [0.0, 0.0, -1.0], 100.0).unwrap().body, "ground");
    assert!(simulation.cast_ray([2.0, 0.0, 10.0], [0.0, 0.0, -1.0], 9.0).is_none());
}

#[test]
fn another_vehicle_stays_parked_or_follows_its_script() {
    let mut scenario = Scenario::new("flat").unwrap();
    scenario.add_vehicle(OtherVehicleSpec::new("parked", "hmmwv", [0.0, 10.0])).unwrap();
    let northbound = with!(OtherVehicleSpec::new("driven", "sedan", [10.0, 0.0]), heading: std::f64::consts::FRAC_PI_2, inputs: Some("gentle".into()));
    scenario.add_vehicle(northbound).unwrap();
    let mut simulation = Simulation::new(&scenario, 1000.0).unwrap();
    simulation.run(5.0);
    assert_near(
        (simulation.position_of("parked").xy() - nalgebra::Vector2::new(0.0, 10.0)).norm(),
        0.0,
        0.02,
    );
    assert!(
        simulation.position_of("driven").y > 3.0 && (simulation.position_of("driven").x - 10.0).abs() < 0.1
    );
}
