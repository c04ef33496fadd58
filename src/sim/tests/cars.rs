//! Wheeled vehicles against closed-form results: statics, braking, steering, the driveline and ground
//! contact.

use std::f64::consts::PI;

use super::*;

#[test]
fn static_axle_loads_follow_the_lever_rule_and_move_with_the_grade() {
    for grade in [0.0_f64, 0.3] {
        let sedan = start("sedan", &[NO_GEOMETRY, &format!("terrain.ground.plane.grade={grade}")]);
        let (sin, cos) = grade.atan().sin_cos();
        let moment = 1442.0 * (1.41 * cos - 0.52 * sin) + 41.5 * SEDAN_WHEELBASE * cos - 83.0 * 0.3 * sin;
        let front = GRAVITY * moment / SEDAN_WHEELBASE;
        assert_near(
            sedan.get("axle0_left_load") + sedan.get("axle0_right_load"),
            front,
            0.001 * front + 100.0 * grade,
        );
        assert_near(sedan.total("_load"), SEDAN_MASS * GRAVITY * cos, 1.0 + 50.0 * grade);
    }
}

#[test]
fn a_vehicle_starts_settled_at_its_design_height_and_idling() {
    for (vehicle, height, idle_rpm) in [("sedan", 0.52, 700.0), (RELEASED_HMMWV, 0.75, 650.0)] {
        let mut drive = start(vehicle, &[]);
        assert_near(drive.get("z"), height, 0.002);
        drive.run_with(1.0, |drive| {
            assert!(drive.chassis().velocity.linear.norm() < 1e-4);
            FULL_BRAKE
        });
        assert_near(drive.get("engine_rpm"), idle_rpm, 0.08 * idle_rpm);
    }
}

#[test]
fn braking_distance_is_v_squared_over_2_mu_g() {
    for friction in [0.3, 0.6, 0.9] {
        let mut sedan =
            start("sedan", &[NO_DRAG[0], NO_DRAG[1], &format!("terrain.material.0.friction={friction}")]);
        let expected = 25.0 * 25.0 / (2.0 * friction * GRAVITY);
        assert_near(sedan.stopping_distance(25.0), expected, 0.02 * expected);
    }
}

#[test]
fn the_sedan_stops_from_100_km_h_as_a_saloon_does() {
    let from_100 = start("sedan", &[]).stopping_distance(100.0 / 3.6);
    assert!((35.0..55.0).contains(&from_100), "stopping took {from_100} m");
}

#[test]
fn a_braked_vehicle_holds_on_a_30_percent_grade_without_creep_or_jitter() {
    for (vehicle, slope) in [
        ("sedan", "grade=0.3"),
        ("sedan", "grade=-0.3"),
        ("sedan", "cross_grade=0.3"),
        ("hmmwv", "grade=0.3"),
        ("hatchback", "grade=-0.3"),
        ("sports", "grade=0.3"),
        ("sports", "cross_grade=0.3"),
        ("truck-8x8", "grade=0.3"),
    ] {
        let mut drive = start(vehicle, &[&format!("terrain.ground.plane.{slope}")]);
        let parked = drive.position();
        drive.run_with(60.0, |drive| {
            assert!(
                (drive.position() - parked).norm() < 1e-3 && drive.chassis().velocity.linear.norm() < 1e-3,
                "{vehicle} {slope}"
            );
            FULL_BRAKE
        });
    }
}

#[test]
fn the_handbrake_alone_holds_on_a_grade_and_without_it_the_car_accelerates_at_g_sin_theta() {
    let mut sedan = start("sedan", &[NO_DRAG[0], NO_DRAG[1], "terrain.ground.plane.grade=0.2"]);
    sedan.hold(DriverInput { handbrake: 1.0, ..NEUTRAL }, 10.0);
    assert_near(sedan.speed(), 0.0, 1e-4);
    sedan.hold(NEUTRAL, 3.0);
    let rolling_mass = SEDAN_MASS + 2.0 * (1.2 + 1.3) / (0.303 * 0.303);
    assert_near(sedan.speed(), -3.0 * GRAVITY * 0.2_f64.atan().sin() * SEDAN_MASS / rolling_mass, 0.03);
}

#[test]
fn full_brake_holds_against_half_throttle() {
    for vehicle in ["sedan", "hmmwv", "hatchback", "sports", "electric", "truck-8x8"] {
        let (mut drive, both_pedals) = (start(vehicle, &[]), DriverInput { throttle: 0.5, ..FULL_BRAKE });
        drive.hold(both_pedals, 10.0);
        assert!(drive.get("x").abs() < 0.005, "{vehicle} moved {}", drive.get("x"));
    }
}

#[test]
fn at_a_crawl_the_rear_axles_turning_radius_is_wheelbase_over_tan_delta() {
    for (vehicle, wheelbase, behind, lock) in
        [("sedan", SEDAN_WHEELBASE, 1.41, 0.58), (RELEASED_HMMWV, 3.378, 1.738, 0.5276)]
    {
        for steering in [1.0, -0.5] {
            // With a pneumatic trail, turn slip would push each tyre sideways.
            let settings = ["vehicle.differential.max_bias=1", "vehicle.axle.*.tyre.pneumatic_trail=0"];
            let mut drive = start(vehicle, &settings);
            drive.run_with(15.0, |drive| drive.cruise(1.0, steering));
            let expected = wheelbase / f64::tan(lock * steering);
            assert_near(drive.speed() / drive.get("yaw_rate"), expected, 0.02 * expected.abs());
            // Ackermann steering scrubs no tyre, so the rear axle moves straight ahead.
            assert_near(drive.get("vy") - behind * drive.get("yaw_rate"), 0.0, 0.01);
            assert_near(drive.get("axle0_left_slip_angle"), 0.0, 0.01);
        }
    }
}

#[test]
fn on_split_friction_the_gripping_wheel_gets_the_bias_times_the_spinning_ones_torque() {
    for bias in [1.0, 2.0, 3.5] {
        let mut sedan = start(
            "sedan",
            &[
                SPLIT_FRICTION[0],
                SPLIT_FRICTION[1],
                NO_DRAG[1],
                &format!("vehicle.differential.max_bias={bias}"),
            ],
        );
        sedan.hold(DriverInput { gear: Gear::Manual(1), ..FULL_THROTTLE }, 3.5);
        let now = sedan.read();
        assert!(now["axle1_left_speed"] > now["axle1_right_speed"] + 5.0, "the left wheel must spin");
        assert_near(now["axle1_right_drive_torque"] / now["axle1_left_drive_torque"], bias, 0.01 * bias);
        // The tyre forces show the same ratio, less a little for the wheels' own inertia.
        assert_near(now["axle1_right_fx"] / now["axle1_left_fx"], bias, 0.08 * bias);
    }
}

#[test]
fn the_bias_is_1_up_to_the_first_speed_difference_and_rises_linearly_to_the_second() {
    for (settings, open_below, full_above) in [
        (["vehicle.differential={ max_bias = 3 }"], 0.25, 0.5),
        (["vehicle.differential={ max_bias = 3, open_below = 0.1, full_above = 0.7 }"], 0.1, 0.7),
    ] {
        let mut regions = std::collections::BTreeSet::new();
        for steering in [0.03, 0.06, 0.1, 0.14, 0.18, 0.5] {
            let mut sedan = start("sedan", &settings);
            sedan.run_with(15.0, |drive| drive.cruise(3.0, steering));
            let now = sedan.read();
            let fraction =
                (now["axle1_right_speed"] - now["axle1_left_speed"] - open_below) / (full_above - open_below);
            assert_near(
                now["axle1_left_drive_torque"] / now["axle1_right_drive_torque"],
                1.0 + 2.0 * fraction.clamp(0.0, 1.0),
                0.01,
            );
            regions.insert(fraction.floor().clamp(-1.0, 1.0) as i32);
        }
        assert_eq!(regions.len(), 3, "the turns must reach all three parts of the curve");
    }
}

#[test]
fn drag_and_rolling_resistance_slow_a_coasting_car_by_their_formulas() {
    let mut sedan = start("sedan", &[]);
    sedan.until(FULL_THROTTLE, |drive| drive.speed() > 40.0);
    sedan.hold(NEUTRAL, 4.0);
    let resistance = 0.5 * 1.225 * 0.63 * sedan.speed().powi(2) + 0.012 * SEDAN_MASS * GRAVITY;
    assert_near(sedan.get("ax"), -resistance / (SEDAN_MASS + 5.0 / (0.303 * 0.303)), 0.005);
}

/// The second car's B is the most negative in the EPA's list for 2022.
#[test]
fn a_coasting_car_feels_the_road_load_of_its_coast_down_coefficients() {
    const LBF: f64 = 4.448_222;
    for [a, b, c] in [[40.94, 0.0169, 0.0271], [54.534, -0.739, 0.03]] {
        let table = format!("vehicle.road_load={{a='{a} lbf', b='{b} lbf/mph', c='{c} lbf/mph**2'}}");
        let mut sedan = start("sedan", &[&table]);
        sedan.until(FULL_THROTTLE, |drive| drive.speed() > 45.0);
        for speed in [42.0, 25.0, 8.0] {
            while sedan.speed() > speed {
                sedan.hold(NEUTRAL, 1.0);
            }
            let mph = sedan.speed() / 0.44704;
            let force = LBF * (a + b * mph + c * mph * mph);
            assert_near(-sedan.get("ax") * (SEDAN_MASS + 5.0 / (0.303 * 0.303)), force, 0.01 * force);
        }
    }
}

#[test]
fn the_engine_follows_the_gear_stops_at_the_limiter_and_brakes_on_the_overrun() {
    let mut sedan = start("sedan", &NO_DRAG);
    sedan.hold(DriverInput { gear: Gear::Manual(2), ..FULL_THROTTLE }, 15.0);
    let (ratio, now) = (2.34 * 3.64, sedan.read());
    assert!((6895.0..=7000.0).contains(&now["engine_rpm"]) && now["gear"] == 2.0);
    assert_near(now["axle1_left_speed"] * ratio * 30.0 / PI, now["engine_rpm"], 5.0);

    sedan.hold(DriverInput { gear: Gear::Manual(2), ..COAST }, 3.0);
    let drag = 15.0 + 45.0 * (sedan.get("engine_rpm") - 700.0) / 6300.0;
    let through_gears = ratio / 0.304 / 0.92;
    let mass = SEDAN_MASS + 5.0 / (0.303 * 0.303) + 0.175 * through_gears * ratio / 0.304;
    assert_near(sedan.get("ax"), -drag * through_gears / mass, 0.02);
    sedan.hold(DriverInput { gear: Gear::Manual(2), clutch: 1.0, ..COAST }, 8.0);
    assert_near(sedan.get("engine_rpm"), 700.0, 5.0);
}

#[test]
fn a_stalled_converter_holds_the_engine_at_its_stall_speed_and_doubles_its_torque() {
    let mut hmmwv = start("hmmwv", &["vehicle.axle.*.brake_torque=20000"]);
    hmmwv.hold(DriverInput { throttle: 1.0, ..FULL_BRAKE }, 5.0);
    assert_near(hmmwv.get("engine_rpm"), 1650.0, 5.0);
    let engine_torque = 793.0 - (793.0 - 728.0) * 50.0 / 400.0;
    // At a standstill, friction in the gears may take any share up to the rolling loss.
    let gain = hmmwv.total("_drive_torque") / (engine_torque * 5.0 * 5.0);
    assert!((2.0 * 0.85 - 0.01..2.01).contains(&gain), "{gain}");
}

#[test]
fn the_automatic_shifts_up_at_its_shift_point_and_down_again_as_it_stops() {
    let mut sedan = start("sedan", &[]);
    for (next_gear, ratio) in [(2, 4.71), (3, 2.34), (4, 1.52)] {
        sedan.until(FULL_THROTTLE, |drive| drive.0.dashboard().unwrap().gear == next_gear);
        assert_near(sedan.speed() / 0.304 * ratio * 3.64 * 30.0 / PI, 6500.0, 30.0);
    }
    sedan.hold(DriverInput { brake: 0.4, ..COAST }, 10.0);
    assert_eq!((sedan.get("gear"), sedan.get("engine_rpm").round()), (1.0, 700.0));
}

#[test]
fn reverse_drives_backwards_and_does_not_engage_at_speed() {
    for vehicle in ["sedan", "hmmwv"] {
        let (mut drive, reverse) =
            (start(vehicle, &[]), DriverInput { gear: Gear::Reverse, throttle: 0.4, ..COAST });
        drive.hold(FULL_THROTTLE, 3.0);
        drive.hold(reverse, 0.5);
        assert_eq!(drive.get("gear"), 0.0);
        drive.hold(DriverInput { brake: 1.0, throttle: 0.0, ..reverse }, 4.0);
        drive.hold(DriverInput { steering: 0.3, ..reverse }, 3.0);
        assert!(drive.get("gear") == -1.0 && drive.speed() < -2.0 && drive.get("yaw_rate") < 0.0);
    }
}

#[test]
fn wheelspin_on_ice_does_not_cause_an_upshift() {
    let mut sedan = start("sedan", &["terrain.material.0.friction=0.1"]);
    sedan.hold(FULL_THROTTLE, 5.0);
    assert!(sedan.get("engine_rpm") > 6800.0 && sedan.get("gear") == 1.0 && sedan.speed() < 3.0);
}

#[test]
fn a_corner_gives_the_same_tyre_forces_at_any_rate_and_they_follow_the_cornering_stiffness() {
    let corner = |rate_hz| {
        let mut sedan = start_at(
            rate_hz,
            "sedan",
            &["vehicle.axle.*.tyre.camber_stiffness=0", "vehicle.axle.*.tyre.stiffness_sensitivity=0"],
        );
        sedan.run_with(10.0, |drive| drive.cruise(20.0, 0.0));
        sedan.run_with(10.0, |drive| drive.cruise(20.0, 0.025));
        sedan.read()
    };
    let baseline = corner(1000.0);
    assert_near(
        baseline["axle0_left_fy"] / baseline["axle0_left_load"],
        -14.0 * baseline["axle0_left_slip_angle"],
        0.006,
    );
    assert!(
        baseline["ay"] > 1.0 && baseline["roll"] > 0.0 && baseline["steering_torque"] < 0.0,
        "a left turn: {baseline:?}"
    );
    for other in [corner(500.0), corner(2000.0)] {
        for (name, value) in
            baseline.iter().filter(|(name, _)| name.ends_with("_fy") || name.ends_with("_load"))
        {
            assert_near(other[name], *value, 0.02 * value.abs());
        }
    }
}

#[test]
fn a_tyre_touches_a_kerb_ahead_of_its_hub_and_climbs_without_a_jump() {
    let mut hmmwv =
        start("hmmwv", &["terrain.obstacle=[{ box = { size = [20, 10, 0.3] }, position = [15, 0, 0] }]"]);
    let mut touched_at = None;
    hmmwv.run_with(14.0, |drive| {
        assert!(drive.chassis().velocity.linear.z.abs() < 0.5);
        touched_at =
            touched_at.or((drive.get("axle0_left_travel") > 0.008).then(|| drive.position().x + 1.64));
        drive.cruise(0.8, 0.0)
    });
    // A circle of radius r, whose centre is h above the kerb's top, touches the edge √(r² - h²) ahead.
    assert_near(5.0 - touched_at.unwrap(), (0.47_f64.powi(2) - (0.453_f64 - 0.15).powi(2)).sqrt(), 0.06);
    assert!(hmmwv.get("x") > 8.0);
    assert_near(hmmwv.get("z"), 0.75 + 0.15, 0.005);
}

#[test]
fn a_flat_mesh_of_many_triangles_drives_like_the_plane() {
    let folder = tempfile::tempdir().unwrap();
    let mut obj: String = (0..121 * 121)
        .map(|i| format!("v {} {} 0\n", (i % 121) as f64 * 0.7 - 20.0, (i / 121) as f64 * 0.7 - 20.0))
        .collect();
    for a in (1..=120 * 121).filter(|corner| corner % 121 != 0) {
        obj += &format!("f {a} {} {}\nf {a} {} {}\nf {a} {a} {}\n", a + 1, a + 122, a + 121, a + 122, a + 1);
    }
    std::fs::write(folder.path().join("floor.obj"), obj).unwrap();
    let ground = format!("terrain.ground={{ mesh = '{}' }}", folder.path().join("floor.obj").display());
    let (mut on_plane, mut on_mesh) = (start("sedan", &[]), start("sedan", &[&ground]));
    for _ in 0..600 {
        for drive in [&mut on_plane, &mut on_mesh] {
            drive.hold(DriverInput { throttle: 0.5, steering: 0.1, ..COAST }, 0.01);
        }
        assert_near(on_mesh.get("az"), on_plane.get("az"), 1e-3);
    }
    assert!(on_plane.position().norm() > 25.0 && (on_mesh.position() - on_plane.position()).norm() < 1e-3);
}

#[test]
fn a_car_at_200_km_h_does_not_tunnel_through_a_thin_wall() {
    let mut sedan =
        start("sedan", &["terrain.obstacle=[{ box = { size = [0.01, 40, 40] }, position = [1200, 0, 0] }]"]);
    sedan.until(FULL_THROTTLE, |drive| drive.position().x > 1190.0);
    assert!(sedan.speed() > 200.0 / 3.6);
    sedan.run_with(3.0, |drive| {
        assert!(drive.position().x < 1200.0);
        COAST
    });
}

#[test]
fn three_axles_share_the_weight_and_the_drive_and_turn_round_one_centre() {
    let axle = |x, steered| {
        format!(
            "{{ position = {x}, track = 1.8, steered = {steered}, driven = true, brake_torque = 3000, wheel = {{ mass = 50, inertia = 6 }}, \
         tyre = {{ radius = 0.47, width = 0.3, stiffness = 3e5 }}, \
         suspension = {{ stiffness = 4e4, damping = 3e3, bump_travel = 0.1, droop_travel = 0.1 }} }}"
        )
    };
    let axles = format!("vehicle.axle=[{}, {}, {}]", axle(2.0, true), axle(0.0, true), axle(-2.0, false));
    let mut truck = start(RELEASED_HMMWV, &[&axles, "vehicle.differential.max_bias=1"]);
    assert_near(truck.get("axle1_left_load"), (2086.5 / 6.0 + 50.0) * GRAVITY, 1.0);
    truck.run_with(15.0, |drive| drive.cruise(1.0, 0.8));
    assert_near(truck.get("axle1_left_drive_torque"), truck.total("_drive_torque") / 6.0, 1e-6);
    assert_near(truck.speed() / truck.get("yaw_rate"), 4.0 / f64::tan(0.8 * 0.5276), 0.15);
}

#[test]
fn a_warm_step_allocates_nothing_whatever_the_vehicle_runs_into() {
    let over_the_rough_field = ["terrain=proving-ground", "terrain.spawn.position=[10, -45]"];
    let over_the_kerb = ["terrain=proving-ground", "terrain.spawn.position=[10, 16]"];
    let crates = Scenario::load(&Selection::default(), "crates").unwrap();
    let through_crates = Drive(Simulation::new(&crates, 1000.0).unwrap());
    for mut drive in [
        start("sedan", &[]),
        start("mbt", &over_the_rough_field),
        start("hmmwv", &over_the_rough_field),
        start("hmmwv", &over_the_kerb),
        through_crates,
    ] {
        drive.0.reserve_buffers();
        drive.hold(COAST, 0.001);
        assert_eq!(count_allocations(|| drive.hold(FULL_THROTTLE, 10.0)), 0);
        assert!(drive.position().x > 40.0);
    }
}
