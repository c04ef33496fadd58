use super::*;
use crate::sim::{BodySpec, Scenario, Simulation};
use crate::{DriverInput, ShapeSpec};

/// A sedan on flat ground, with a static box of the given size and position.
fn sedan_with_box(size: [f64; 3], position: [f64; 3]) -> Simulation {
    let (mut scenario, mut block) =
        (Scenario::new("flat").unwrap(), BodySpec::new("block", ShapeSpec::cuboid(size), 1.0));
    (block.position, block.motion, block.mass) = (position, Motion::Static, None);
    scenario.scene.bodies.push(block);
    scenario.set_vehicle("sedan").unwrap();
    Simulation::new(&scenario, 1000.0).unwrap()
}

#[test]
fn a_camera_sees_over_a_wall_and_stays_above_the_ground_and_under_a_roof() {
    let frame = Frame::new(
        &sedan_with_box([1.0, 20.0, 3.0], [-5.0, 0.0, 1.5]),
        Default::default(),
        Default::default(),
    );
    let mut camera = Camera::new(&frame, Mode::Chase);
    let sight = camera.eye() - camera.target;
    assert!(camera.eye().x < -5.5 && (camera.target + sight * (-4.5 / sight.x)).z > 3.0, "{}", camera.eye());
    camera.orbit_by(Vec2::new(1.0, -1.0), 0.0);
    camera.update(&frame, 1.0, 0.01);
    assert!(camera.eye().z > 0.1);

    let frame = Frame::new(
        &sedan_with_box([40.0, 40.0, 1.0], [0.0, 0.0, 2.5]),
        Default::default(),
        Default::default(),
    );
    assert!((1.0..2.0).contains(&Camera::new(&frame, Mode::Chase).eye().z));
}

#[test]
fn the_chase_camera_rises_until_a_low_obstacle_no_longer_hides_the_car() {
    let simulation = sedan_with_box([0.2, 20.0, 1.3], [-3.0, 0.0, 0.65]);
    let eye =
        Camera::new(&Frame::new(&simulation, Default::default(), Default::default()), Mode::Chase).eye();
    // The line of sight over the obstacle's nearer top edge meets the boot, at x = -1.5 m, below its lid.
    let height_seen = 1.3 + (1.3 - eye.z) / (-2.9 - eye.x) * 1.4;
    assert!(height_seen < 0.6, "{eye}");
}

#[test]
fn the_hatch_the_sight_and_a_seat_in_the_turret_turn_with_it_and_the_head_turns_further() {
    let cameras = |overrides: &[&str]| {
        let scenario = Scenario::open_with("test-pad", &[&["vehicle=mbt"], overrides].concat()).unwrap();
        let mut simulation = Simulation::new(&scenario, 1000.0).unwrap();
        (0..800).for_each(|_| simulation.step(&DriverInput { turret: 1.0, ..DriverInput::PARKED }).unwrap());
        let angle = simulation.read(simulation.signal_id("turret_angle").unwrap()).unwrap();
        (angle, Frame::new(&simulation, Default::default(), Default::default()))
    };
    let bearing = |frame: &Frame, mode, look| {
        let mut camera = Camera::new(frame, mode);
        camera.look.x = look;
        camera.update(frame, 1.0, f64::INFINITY);
        camera.pose.axis(0).y.atan2(camera.pose.axis(0).x)
    };
    let ((angle, stock), (_, in_turret)) =
        (cameras(&[]), cameras(&["vehicle.chassis.eye=[-0.2, -0.6, 2.95]"]));
    assert!(angle > 0.2);
    for (frame, mode, look, expected) in [
        (&stock, Mode::Cockpit, 0.0, 0.0),
        (&stock, Mode::Hatch, 0.0, angle),
        (&stock, Mode::Sight, 0.0, angle),
        (&in_turret, Mode::Cockpit, 0.0, angle),
        (&stock, Mode::Hatch, 0.5, angle + HEAD_TRAVEL.x / 2.0),
    ] {
        assert!((bearing(frame, mode, look) - expected).abs() < 0.02, "{look}, {expected}");
    }
}

#[test]
fn the_chase_camera_takes_the_same_path_at_any_refresh_rate() {
    let mut simulation = sedan_with_box([1.0; 3], [-50.0, 0.0, 0.5]);
    let mut cameras = [33, 16, 4].map(|steps| {
        (steps, Camera::new(&Frame::new(&simulation, Default::default(), Default::default()), Mode::Chase))
    });
    for step in 1..=33 * 16 * 8 {
        simulation.step(&DriverInput { throttle: 0.3, steering: 0.4, ..Default::default() }).unwrap();
        for (steps, camera) in cameras.iter_mut().filter(|(steps, _)| step % steps == 0) {
            camera.update(
                &Frame::new(&simulation, Default::default(), Default::default()),
                1.0,
                f64::from(*steps) / 1000.0,
            );
        }
    }
    // Sampling the lag shifts it by half a frame: 0.017 s at under 1 rad/s, seen from 8 m.
    assert!(cameras[0].1.heading > 0.5);
    assert!(cameras.iter().all(|(_, camera)| (camera.eye() - cameras[2].1.eye()).norm() < 0.14));
}
