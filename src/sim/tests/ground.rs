//! Blended ground materials, soft soil, and recovery at the terrain's edge. The soil formulas are Wong's.

use super::*;
use crate::shapes::ShapeSpec;

const SAND: &str = "terrain.material=[{ name = 'sand' }]";
const MUD: &str = "terrain.material=[{ name = 'mud' }]";

/// `[n, k_c, k_phi, cohesion, friction angle, K]` of dry sand, and of a clayey soil.
const SOILS: [[f64; 6]; 2] =
    [[1.1, 990.0, 1528430.0, 1040.0, 0.4887, 0.025], [0.5, 13190.0, 692150.0, 4140.0, 0.2269, 0.025]];

/// The override that gives the ground a soil with these parameters, in the order of `SOILS`.
fn soil([n, k_c, k_phi, cohesion, angle, modulus]: [f64; 6]) -> String {
    format!(
        "terrain.material.0.soil={{ n = {n}, k_c = {k_c}, k_phi = {k_phi}, cohesion = {cohesion}, friction_angle = {angle}, shear_modulus = {modulus} }}"
    )
}

/// Writes weight maps for a dry and an icy material, and returns the overrides that blend them on a strip of
/// ground. `greys` holds each material's weight on the `[left, right]` half of the strip.
fn two_layers(folder: &std::path::Path, greys: [[u8; 2]; 2]) -> [String; 2] {
    let files = [0, 1].map(|layer| folder.join(format!("{layer}.png")));
    for (file, [left, right]) in files.iter().zip(greys) {
        image::GrayImage::from_fn(1, 64, |_, y| [if y < 32 { left } else { right }].into())
            .save(file)
            .unwrap();
    }
    let [dry, icy] = files.map(|file| file.display().to_string());
    let materials = format!(
        "terrain.material=[{{ friction = 0.9, weights = '{dry}' }}, {{ friction = 0.2, weights = '{icy}' }}]"
    );
    [materials, "terrain.ground.size=[100, 10, 0]".into()]
}

#[test]
fn braking_distance_follows_the_blended_friction() {
    let folder = tempfile::tempdir().unwrap();
    for [dry, icy] in [[255, 0], [60, 20], [100, 255], [0, 9]] {
        let [materials, size] = two_layers(folder.path(), [[dry; 2], [icy; 2]]);
        let friction = (0.9 * f64::from(dry) + 0.2 * f64::from(icy)) / (f64::from(dry) + f64::from(icy));
        let distance = start("sedan", &[NO_DRAG[0], NO_DRAG[1], &materials, &size]).stopping_distance(15.0);
        assert_near(distance * 2.0 * friction * GRAVITY / (15.0 * 15.0), 1.0, 0.05);
    }
}

#[test]
fn a_box_slides_v_squared_over_2_mu_g_with_the_blended_friction() {
    let folder = tempfile::tempdir().unwrap();
    let [materials, size] = two_layers(folder.path(), [[100; 2]; 2]);
    let slider = "body=[{ name = 'box', box.size = [1, 1, 0.2], mass = 9, position = [0, 4, 0.1], velocity = [6, 0, 0] }]";
    let mut drive = start("sedan", &[&materials, &size, slider]);
    drive.hold(FULL_BRAKE, 2.0);
    assert_near(drive.0.body("box").unwrap().position[0] * 2.0 * 0.55 * GRAVITY / 36.0, 1.0, 0.02);
}

#[test]
fn braking_on_split_friction_yaws_the_car_towards_the_grip() {
    let folder = tempfile::tempdir().unwrap();
    for (side, greys) in [(1.0, [[255, 0], [0, 255]]), (-1.0, [[0, 255], [255, 0]])] {
        let [materials, size] = two_layers(folder.path(), greys);
        let mut sedan = start("sedan", &[&materials, &size]);
        while sedan.speed() < 12.0 {
            let steering = -0.5 * sedan.position().y - 3.0 * sedan.get("yaw");
            sedan.hold(DriverInput { steering, throttle: 0.25, traction_control: 1.0, ..COAST }, 0.01);
        }
        sedan.hold(FULL_BRAKE, 0.5);
        assert!(side * sedan.get("yaw_rate") > 0.2, "{}", sedan.get("yaw_rate"));
    }
}

#[test]
fn the_grounds_rolling_resistance_slows_wheels_tracks_and_a_ball_in_proportion_to_their_weight() {
    let ball = "body=[{ name = 'ball', sphere.radius = 0.3, mass = 9, position = [0, 9, 0.3], velocity = [9, 0, 0], angular_velocity = [0, 30, 0] }]";
    for vehicle in ["sedan", "m113"] {
        let [[car, ball], [slowed_car, slowed_ball]] = [0.0, 0.04].map(|drag| {
            let mut drive = start(vehicle, &[ball, &format!("terrain.material.0.rolling_resistance={drag}")]);
            drive.hold(NEUTRAL, 1.0);
            let ball = drive.0.body("ball").unwrap().velocity[0];
            drive.until(FULL_THROTTLE, |drive| drive.speed() > 5.0);
            drive.until(NEUTRAL, |drive| drive.speed() < 4.5);
            [1.0 / drive.until(NEUTRAL, |drive| drive.speed() < 3.5), ball]
        });
        // Rotating parts add to the effective mass: 4% in the car, 20% in the tank, and 40% in the ball.
        assert_near(
            (slowed_car - car) / (0.04 * GRAVITY),
            if vehicle == "sedan" { 0.96 } else { 0.83 },
            0.12,
        );
        assert_near((ball - slowed_ball) / (0.04 * GRAVITY), 1.0 / 1.4, 0.03);
    }
}

#[test]
fn a_plate_that_is_pressed_slowly_sinks_by_bekkers_formula_and_stays_down() {
    for (parameters, (shape, area, width)) in SOILS.into_iter().flat_map(|parameters| {
        [(ShapeSpec::cuboid([0.6, 0.2, 0.04]), 0.12, 0.2), (ShapeSpec::cylinder(0.15, 0.04), 0.0707, 0.15)]
            .map(|plate| (parameters, plate))
    }) {
        let selection =
            Selection { overrides: vec![soil(parameters).parse().unwrap()], ..Selection::default() };
        let mut scenario = Scenario::load(&selection, "test-pad").unwrap();
        scenario.vehicle = None;
        scenario.scene.bodies.push(BodySpec::new("plate", shape, 20.0));
        scenario.scene.bodies[0].position = [0.0, 0.0, 0.02];
        let (mut simulation, [n, k_c, k_phi, ..]) = (Simulation::new(&scenario, 1000.0).unwrap(), parameters);
        let mut press = |from: f64, to: f64| {
            for step in 0..3000 {
                let force =
                    crate::math::lerp(from, to, (f64::from(step) / 2500.0).min(1.0)) * area - 20.0 * GRAVITY;
                simulation.push("plate", [0.0, 0.0, -force], [0.0; 3]).unwrap();
                simulation.step(&COAST).unwrap();
            }
            0.02 - simulation.body("plate").unwrap().position[2]
        };
        let bekker = |pressure: f64| (pressure / (k_c / width + k_phi)).powf(1.0 / n);
        for [from, to] in [[5e3, 1e5], [1e5, 2e5]] {
            let ratio = press(from, to) / bekker(to);
            println!("n = {n}, b = {width}, {to} Pa: {ratio:.3} of Bekker's");
            assert_near(ratio, 1.0, 0.1);
        }
        assert!(press(2e5, 5e3) > 0.85 * bekker(2e5));
    }
}

#[test]
fn a_tracks_drawbar_pull_against_its_slip_follows_wongs_formula() {
    // The M113's weight, and the width and the length of each track on the ground.
    const WEIGHT: f64 = 11294.0 * GRAVITY;
    let (width, length) = (0.38, 2.667 + 0.154);
    for parameters in SOILS {
        let [n, k_c, k_phi, cohesion, angle, modulus] = parameters;
        let (area, k) = (2.0 * width * length, k_c / width + k_phi);
        let thrust_at = |slip: f64| {
            let reach = slip * length / modulus;
            (area * cohesion + WEIGHT * angle.tan()) * (1.0 - (1.0 - (-reach).exp()) / reach)
        };
        let mut first_rut = None;
        for slip in [0.05, 0.1, 0.2, 0.5] {
            // A drawbar force at ground level holds the tank at that slip, as a dynamometer would.
            // Wong's formula has no digging, so the shoes get no grousers.
            let mut tank = start("m113", &[&soil(parameters), "vehicle.tracks.shoe.grouser_height=0"]);
            let (mut pull, mut slipped) = (0.0, 0.0);
            let (chassis, mut force) = (tank.0.chassis().unwrap(), 0.0);
            for step in 0..11_000 {
                let track_speed = if step % 10 == 0 {
                    tank.total("sprocket_speed") / 2.0 * 0.154 * 10.0 / std::f64::consts::TAU
                } else {
                    f64::NAN
                };
                if !track_speed.is_nan() {
                    force += 3e3 * (tank.speed() - (1.0 - slip) * track_speed);
                    force = f64::max(force, 0.0);
                    (pull, slipped) = if step < 7000 {
                        (0.0, 0.0)
                    } else {
                        (pull + force / 400.0, slipped + (1.0 - tank.speed() / track_speed) / 400.0)
                    };
                }
                let load = &mut tank.0.state.world[chassis].load;
                (load.linear.x, load.angular.y) = (-force, 0.98 * force);
                tank.0.step(&DriverInput { throttle: 0.9, gear: Gear::Manual(1), ..COAST }).unwrap();
            }
            // Use the measured rut depth for the compaction resistance. The pressure peaks under the road
            // wheels, so the rut is deeper than the mean pressure would make it. The formula's does not depend
            // on the slip, so it is measured at the lowest.
            let behind = tank.chassis().pose().point(&Vec3::new(-3.0, 1.08, 0.0));
            let rut = *first_rut.get_or_insert(tank.0.world().ruts().depth_at(&behind.xy()));
            let ratio = pull / (thrust_at(slipped) - 2.0 * width * k * rut.powf(n + 1.0) / (n + 1.0));
            println!("n = {n}, slip {slipped:.3}: {pull:.0} N in a rut of {rut:.3} m, {ratio:.3} of Wong's");
            assert_near(slipped / slip, 0.9, 0.3);
            assert_near(ratio, 1.0, if slip < 0.1 { 0.15 } else { 0.1 });
        }
    }
}

#[test]
fn a_tank_crosses_mud_in_which_a_truck_bogs_down() {
    let [tank, truck] = ["m113", "truck-8x8"].map(|vehicle| {
        let mut drive = start(vehicle, &["terrain=proving-ground", "terrain.spawn.position=[35, -85]"]);
        for _ in 0..40 {
            if drive.position().x < 100.0 {
                drive.run_with(1.0, |drive| DriverInput { low_range: 1.0, ..drive.cruise(3.0, 0.0) });
            }
        }
        drive.position().x
    });
    assert!(tank > 100.0 && (45.0..70.0).contains(&truck), "{tank}, {truck}");
}

#[test]
fn ruts_persist_deepen_less_on_a_second_pass_and_are_restored_by_a_snapshot() {
    for (vehicle, half_track) in [("hmmwv", 0.91), ("m113", 1.08)] {
        let mut drive = start(vehicle, &[SAND]);
        let depth = |drive: &Drive, y: f64| drive.0.world().ruts().depth_at(&[8.0, y].into());
        let (untouched, reverse) =
            (drive.0.snapshot(), DriverInput { throttle: 0.4, gear: Gear::Reverse, ..COAST });
        drive.until(DriverInput { throttle: 0.4, ..COAST }, |drive| drive.position().x > 14.0);
        drive.hold(FULL_BRAKE, 3.0);
        let (first, rutted) = (depth(&drive, half_track), drive.0.snapshot());
        assert!((0.02..0.2).contains(&first) && depth(&drive, 0.0) == 0.0, "{vehicle}: {first}");
        drive.until(reverse, |drive| drive.position().x < 2.0);
        assert!(
            (first..1.6 * first).contains(&depth(&drive, half_track)),
            "{vehicle}: {first}, {}",
            depth(&drive, half_track)
        );
        let hash = drive.0.state_hash();

        drive.0.restore(&untouched).unwrap();
        assert_eq!(depth(&drive, half_track), 0.0);
        drive.0.restore(&rutted).unwrap();
        drive.until(reverse, |drive| drive.position().x < 2.0);
        assert_eq!(drive.0.state_hash(), hash);
    }
}

#[test]
fn a_parked_vehicle_comes_to_rest_in_soil() {
    for (vehicle, ground) in [("sedan", SAND), ("sedan", MUD), ("m113", SAND), ("m113", MUD)] {
        let mut drive = start(vehicle, &[ground, "terrain.ground.plane.grade=0.1"]);
        drive.hold(DriverInput::PARKED, 3.0);
        let before = drive.position();
        drive.hold(DriverInput::PARKED, 3.0);
        assert!(
            (drive.position() - before).norm() < 0.003,
            "{vehicle}, {ground}: {}",
            drive.position() - before
        );
    }
}

#[test]
fn a_level_height_field_drives_like_the_plane() {
    let [on_plane, on_field] =
        [&[][..], &["terrain.ground={ hills = { points = 300 }, size = [300, 300, 0] }"]].map(|ground| {
            let mut sedan = start("sedan", ground);
            sedan.hold(DriverInput { throttle: 0.5, steering: 0.05, ..COAST }, 6.0);
            sedan.position()
        });
    assert!((on_plane - on_field).norm() < 0.01, "{on_plane}, {on_field}");
}

#[test]
fn a_vehicle_that_leaves_the_map_is_put_back_and_a_ball_comes_to_rest() {
    let ball = "body=[{ name = 'ball', sphere.radius = 0.3, mass = 9, position = [0, 60, 0] }]";
    for vehicle in ["sedan", "m113"] {
        let mut drive =
            start(vehicle, &["terrain.ground={ hills = { points = 30 }, size = [60, 60, 1] }", ball]);
        drive.until(FULL_THROTTLE, |drive| drive.0.recoveries() == 1);
        drive.hold(FULL_BRAKE, 3.0);
        let (at, up) = (drive.position(), drive.chassis().pose().axis(2));
        assert!(
            (15.0..28.0).contains(&at.x) && at.z > 0.0 && up.z > 0.99 && drive.speed().abs() < 0.01,
            "{vehicle}: {at}"
        );
        assert!(drive.0.body("ball").unwrap().position[2] > -51.0);
        drive.until(FULL_THROTTLE, |drive| drive.position().x < 0.0);
    }
}

#[test]
fn a_vehicle_starts_and_is_recovered_under_a_gantry_and_not_on_it() {
    let gantry =
        |x: f64| format!("terrain.obstacle=[{{ box = {{ size = [2, 20, 1] }}, position = [{x}, 0, 6] }}]");
    assert_near(start("sedan", &[&gantry(1.35)]).position().z, 0.52, 0.01);
    let mut drive = start("sedan", &[&gantry(10.0)]);
    drive.until(DriverInput { throttle: 0.3, ..COAST }, |drive| drive.position().x > 10.0);
    drive.0.recover();
    assert!(drive.position().z < 1.0, "{}", drive.position());
}
