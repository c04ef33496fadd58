//! Suspension, steering, tyres and trailers against the formulas of vehicle dynamics.

use std::f64::consts::TAU;

use super::*;

/// Distance from the sedan's centre of mass to its `[front, rear]` axle, m.
const AXLE_DISTANCES: [f64; 2] = [1.35, 1.41];
/// The sedan's `[front, rear]` track widths, m.
const TRACK_WIDTHS: [f64; 2] = [1.5, 1.51];
/// The sedan's `[front, rear]` spring rates, N/m.
const SPRING_RATES: [f64; 2] = [28000.0, 31000.0];
/// The sedan's `[front, rear]` anti-roll bar rates, N/m.
const ANTI_ROLL_RATES: [f64; 2] = [20000.0, 7000.0];
/// The sedan's `[front, rear]` vertical tyre stiffnesses, N/m.
const TYRE_RATES: [f64; 2] = [250000.0, 270000.0];
/// An override that makes the differential open.
const OPEN_DIFFERENTIAL: &str = "vehicle.differential={}";

/// The stiffness of two springs in series.
fn in_series(a: f64, b: f64) -> f64 {
    a * b / (a + b)
}

/// The value of every signal after 12 s of steady cornering at `speed`, m/s.
fn steady_cornering(vehicle: &str, settings: &[&str], speed: f64, steering: f64) -> BTreeMap<String, f64> {
    let mut drive = start(vehicle, settings);
    drive.until(DriverInput { throttle: 0.6, ..COAST }, |drive| drive.speed() > speed);
    drive.run_with(12.0, |drive| drive.cruise(speed, steering));
    drive.read()
}

#[test]
fn yaw_gain_and_understeer_are_those_of_the_single_track_model() {
    // The single-track model has no camber thrust and no load sensitivity, so both are switched off. Its tyre
    // forces act one pneumatic trail behind the axles.
    let plain = [
        NO_GEOMETRY,
        OPEN_DIFFERENTIAL,
        NO_DRAG[0],
        NO_DRAG[1],
        "vehicle.axle.*.tyre.camber_stiffness=0",
        "vehicle.axle.*.tyre.stiffness_sensitivity=0",
    ];
    let trail = 0.09 * 0.317;
    let [front, rear] = [
        (AXLE_DISTANCES[1] + trail) / AXLE_DISTANCES[1] / 14.0,
        (AXLE_DISTANCES[0] - trail) / AXLE_DISTANCES[0] / 20.0,
    ];
    let gradient = (front - rear) / GRAVITY;
    for (speed, angle) in [(10.0, 0.03), (20.0, 0.015), (30.0, 0.01)] {
        let now = steady_cornering("sedan", &plain, speed, angle / 0.58);
        let (speed, yaw_rate) = (now["vx"], now["yaw_rate"]);
        let gain = speed / (SEDAN_WHEELBASE + gradient * speed * speed);
        assert!(now["ay"] < 0.3 * GRAVITY);
        assert_near(yaw_rate / angle, gain, 0.05 * gain);
        assert_near((angle - SEDAN_WHEELBASE * yaw_rate / speed) / now["ay"], gradient, 0.05 * gradient);
    }
}

#[test]
fn the_hatchback_peaks_within_a_tenth_of_the_commonroad_model_in_a_step_and_a_sine_steer() {
    type Manoeuvre = fn(f64) -> f64;
    // The expected `[yaw rate, lateral acceleration]` peaks are those of commonroad-vehicle-models 3.0.2,
    // which tools/validate.py runs.
    let cases: [(Manoeuvre, [f64; 2]); 2] =
        [(|time| (time / 0.2).min(1.0), [0.232, 4.654]), (|time| (TAU * 0.5 * time).sin(), [0.224, 4.161])];
    for (manoeuvre, expected) in cases {
        let (mut car, mut peaks) = (start(RELEASED_HATCHBACK, &NO_DRAG), [0.0_f64; 2]);
        car.until(DriverInput { throttle: 0.8, ..COAST }, |drive| drive.speed() > 20.0);
        car.hold(NEUTRAL, 3.0);
        let from = car.0.time();
        car.run_with(4.0, |drive| {
            let now = drive.read();
            peaks = [peaks[0].max(now["yaw_rate"]), peaks[1].max(now["ay"])];
            DriverInput { steering: 0.03 / 0.62 * manoeuvre(drive.0.time() - from), ..NEUTRAL }
        });
        (0..2).for_each(|index| assert_near(peaks[index], expected[index], 0.1 * expected[index]));
    }
}

#[test]
fn the_body_bounces_at_the_frequency_of_its_springs_and_tyres_in_series() {
    // With equal axles and no dampers, a drop excites only the bounce mode.
    for (beam, stiffness) in
        [("", 28000.0), ("", 50000.0), (", beam = { mass = 20, spring_track = 1 }", 28000.0)]
    {
        let springs = format!(
            "vehicle.axle.*.suspension={{ stiffness = {stiffness}, damping = 0, bump_travel = 0.1, droop_travel = 0.1{beam} }}"
        );
        let settings = [
            NO_GEOMETRY,
            &springs,
            "vehicle.axle.*.tyre.stiffness=250000",
            "vehicle.axle.1.position=-1.35",
            "terrain.spawn.drop=0.004",
        ];
        let (mut sedan, mut crossings, mut before) = (start("sedan", &settings), Vec::new(), 0.0);
        sedan.run_with(6.0, |drive| {
            let height = drive.position().z - 0.52;
            crossings.extend(
                (std::mem::replace(&mut before, height) < 0.0 && height >= 0.0).then(|| drive.0.time()),
            );
            NEUTRAL
        });
        let expected = (4.0 * in_series(stiffness, 250000.0) / 1442.0).sqrt() / TAU;
        assert_near(
            (crossings.len() - 1) as f64 / (crossings[crossings.len() - 1] - crossings[0]),
            expected,
            0.03 * expected,
        );
    }
}

#[test]
fn braking_transfers_load_by_m_a_h_over_l_and_anti_dive_takes_its_share_off_the_springs() {
    for anti in [0.0, 0.5] {
        let geometry = format!("vehicle.axle.*.geometry={{ anti_dive = {anti} }}");
        let mut sedan = start("sedan", &[NO_DRAG[0], NO_DRAG[1], &geometry]);
        let at_rest = sedan.get("axle0_left_load");
        sedan.until(FULL_THROTTLE, |drive| drive.speed() > 25.0);
        sedan.hold(DriverInput { brake: 0.25, ..NEUTRAL }, 4.0);
        let now = sedan.read();
        // Decelerating the wheels' spin adds a pitching moment too.
        let transfer = -now["ax"] * (1442.0 * 0.52 + 83.0 * 0.303 + 5.0 / 0.303) / (2.0 * SEDAN_WHEELBASE);
        assert_near(now["axle0_left_load"] - at_rest, transfer, 0.03 * transfer);
        assert_near(now["axle0_left_travel"] * SPRING_RATES[0], (1.0 - anti) * transfer, 0.06 * transfer);
    }
}

#[test]
fn anti_squat_takes_its_share_of_the_load_transfer_off_the_rear_springs() {
    for anti in [0.0, 1.0] {
        let geometry = format!("vehicle.axle.1.geometry={{ anti_squat = {anti} }}");
        let mut sedan = start("sedan", &[NO_DRAG[0], NO_DRAG[1], NO_GEOMETRY, &geometry]);
        let at_rest = sedan.get("axle1_left_load");
        sedan.hold(DriverInput { gear: Gear::Manual(3), ..FULL_THROTTLE }, 9.0);
        let transfer = sedan.get("axle1_left_load") - at_rest;
        // The hub's line of travel pitches with the body, so a small part of the thrust acts along it.
        let expected = (1.0 - anti) * transfer + sedan.get("axle1_left_fx") * sedan.get("pitch");
        assert_near(sedan.get("axle1_left_travel") * SPRING_RATES[1], expected, 0.05 * transfer);
    }
}

#[test]
fn cornering_transfers_load_through_the_roll_centres_and_by_the_roll_stiffness() {
    for (centres, is_solid) in [([0.0, 0.0], false), ([0.08, 0.15], false), ([0.08, 0.3], true)] {
        // The formula treats the wheels as thin discs. A wide, cambered tyre carries a moment of its own.
        let mut settings = [OPEN_DIFFERENTIAL, NO_DRAG[0], NO_DRAG[1], "vehicle.axle.*.tyre.width=0.03"]
            .map(String::from)
            .to_vec();
        settings.extend(
            [0, 1].map(|axle| format!("vehicle.axle.{axle}.geometry={{ roll_centre = {} }}", centres[axle])),
        );
        settings.extend(
            is_solid.then(|| "vehicle.axle.1.suspension.beam={ mass = 10, spring_track = 1.1 }".to_string()),
        );
        let now =
            steady_cornering("sedan", &settings.iter().map(String::as_str).collect::<Vec<_>>(), 15.0, 0.07);

        // Each axle rolls on its tyres under the whole moment that it carries, and the body's roll on the
        // springs adds to that.
        let (ay, shares) = (
            now["yaw_rate"] * now["vx"],
            [AXLE_DISTANCES[1], AXLE_DISTANCES[0]].map(|reach| reach / SEDAN_WHEELBASE),
        );
        let (spans, unsprung) = (
            [TRACK_WIDTHS[0], if is_solid { 1.1 } else { TRACK_WIDTHS[1] }],
            [41.5, if is_solid { 51.5 } else { 41.5 }],
        );
        let springs = [0, 1].map(|axle| {
            SPRING_RATES[axle] * spans[axle].powi(2) / 2.0
                + ANTI_ROLL_RATES[axle] * TRACK_WIDTHS[axle].powi(2)
        });
        let tyres = [0, 1].map(|axle| TYRE_RATES[axle] * TRACK_WIDTHS[axle].powi(2) / 2.0);
        // A beam axle takes its own overturning moment to the ground. An independent wheel passes it to the
        // body.
        let on_beam = [0.0, if is_solid { unsprung[1] } else { 0.0 }];
        let on_body = (unsprung[0] + unsprung[1] - on_beam[1]) * ay * 0.303;
        let direct = [0, 1].map(|axle| ay * (1442.0 * shares[axle] * centres[axle] + on_beam[axle] * 0.303));
        let series_rates = [0, 1].map(|axle| in_series(springs[axle], tyres[axle]));
        let arm = 0.52 - shares[0] * centres[0] - shares[1] * centres[1];
        let leaning = series_rates[0] * direct[0] / tyres[0] + series_rates[1] * direct[1] / tyres[1];
        let roll = (1442.0 * ay * arm + on_body + leaning)
            / (series_rates[0] + series_rates[1] - 1442.0 * GRAVITY * arm);
        assert_near(now["roll"], roll, 0.03 * roll);
        for axle in 0..2 {
            let expected = (series_rates[axle] * (roll - direct[axle] / tyres[axle]) + direct[axle])
                / TRACK_WIDTHS[axle];
            let moved =
                (now[&format!("axle{axle}_right_load")] - now[&format!("axle{axle}_left_load")]) / 2.0;
            assert_near(moved, expected, 0.03 * expected);
        }
    }
}

#[test]
fn downforce_loads_its_axle_and_camber_and_toe_follow_the_travel() {
    let geometry =
        "vehicle.axle.1.geometry={ camber = -0.02, toe = 0.003, camber_change = -0.5, toe_change = 0.1 }";
    let mut sedan =
        start("sedan", &[NO_DRAG[0], NO_DRAG[1], NO_GEOMETRY, geometry, "vehicle.axle.1.downforce_area=2"]);
    let at_rest = sedan.read();
    sedan.until(FULL_THROTTLE, |drive| drive.speed() > 40.0);
    sedan.hold(NEUTRAL, 4.0);
    let now = sedan.read();
    let downforce = 0.5 * 1.225 * 2.0 * now["vx"].powi(2);
    assert_near(2.0 * (now["axle1_left_load"] - at_rest["axle1_left_load"]), downforce, 0.02 * downforce);
    assert!(now["axle1_left_travel"] > 0.025);
    for (wheel, side) in [("axle1_left", 1.0), ("axle1_right", -1.0)] {
        let travel = now[&format!("{wheel}_travel")];
        assert_near(now[&format!("{wheel}_camber")], -0.02 - 0.5 * travel, 1e-4);
        assert_near(now[&format!("{wheel}_angle")], -side * (0.003 + 0.1 * travel), 1e-4);
    }
}

#[test]
fn dampers_follow_one_curve_in_bump_and_another_in_rebound() {
    // The motion is so slow that inertia is negligible: the damper carries the load that the spring does not.
    let curves = "vehicle.axle.*.suspension={ stiffness = 30000, bump_damping = [[0.002, 100], [0.004, 150]], rebound_damping = [[0.01, 1500]], bump_travel = 0.2, droop_travel = 0.2 }";
    for (extra_g, damper) in
        [(0.3, (|rate| 50.0 + 25000.0 * rate) as fn(f64) -> f64), (-0.3, |rate| 150000.0 * rate)]
    {
        let mut sedan = start("sedan", &[NO_GEOMETRY, curves]);
        let at_rest = sedan.get("axle0_left_load");
        sedan.0.state.world.set_gravity(sedan.0.world().gravity() * (1.0 + extra_g));
        sedan.hold(NEUTRAL, 1.0);
        let before = sedan.get("axle0_left_travel");
        sedan.hold(NEUTRAL, 0.01);
        let (travel, extra) = (
            sedan.get("axle0_left_travel"),
            sedan.get("axle0_left_load") - at_rest - 20.75 * extra_g * GRAVITY,
        );
        assert_near(extra - 30000.0 * travel, damper((travel - before) / 0.01), 5.0);
    }
}

#[test]
fn steering_torque_is_the_side_force_times_the_caster_and_pneumatic_trails() {
    let settings = [
        NO_GEOMETRY,
        "vehicle.axle.0.geometry={ trail = 0.04 }",
        NO_DRAG[1],
        "vehicle.steering={ max_angle = 0.58, ratio = 16.0, assist = 0.25 }",
    ];
    let now = steady_cornering("sedan", &settings, 20.0, 0.02);
    let [force, moment] = ["fy", "mz"]
        .map(|quantity| now[&format!("axle0_left_{quantity}")] + now[&format!("axle0_right_{quantity}")]);
    let expected = (moment - 0.04 * force) * 0.75 / 16.0;
    assert_near(now["steering_torque"], expected, 0.02 * expected.abs());
    assert!((0.7..1.0).contains(&(-moment / force / (0.09 * 0.317))), "the trail shrinks as the tyre slides");

    // Past the peak force the pneumatic trail vanishes, and the steering goes light.
    let sliding = steady_cornering("sedan", &[NO_GEOMETRY, "terrain.material.0.friction=0.3"], 12.0, 0.5);
    assert!(
        sliding["axle0_right_fy"] > 500.0
            && sliding["axle0_right_mz"].abs() < 0.003 * sliding["axle0_right_fy"]
    );
}

#[test]
fn a_tyre_builds_63_percent_of_its_side_force_in_one_relaxation_length() {
    // A huge body inertia and very fast steering make the slip angle a step input.
    let settings = [
        NO_GEOMETRY,
        "vehicle.axle.0.tyre.relaxation_length=1",
        "vehicle.chassis.inertia=[1e7, 1e7, 1e7]",
        "vehicle.steering.max_rate=100",
        "vehicle.axle.0.tyre.cornering_stiffness=1",
    ];
    let mut sedan = start("sedan", &settings);
    sedan.run_with(10.0, |drive| drive.cruise(5.0, 0.0));
    let steady = sedan.get("axle0_left_load") * 0.02 * 0.58;
    let took = sedan.until(DriverInput { steering: 0.02, ..NEUTRAL }, |drive| {
        drive.get("axle0_left_fy") > 0.632 * steady
    });
    assert_near(took * sedan.speed(), 1.0, 0.08);
}

#[test]
fn a_tyre_from_a_file_gives_on_the_car_the_forces_that_it_gives_on_the_rig() {
    let now = steady_cornering("sports", &[], 25.0, 0.06);
    let spec =
        Scenario::load(&Selection { vehicle: Some("sports".into()), ..Selection::default() }, "test-pad")
            .unwrap()
            .vehicle
            .unwrap();
    assert!(now["ay"] > 4.0, "{now:?}");
    for (axle, wheel, side) in [(0, "axle0_left", 1.0), (0, "axle0_right", -1.0), (1, "axle1_right", -1.0)] {
        let get = |quantity: &str| now[&format!("{wheel}_{quantity}")];
        // The test rig models the left tyre; the right tyre is its mirror image.
        let camber = side * now["roll"] - get("camber");
        let tyre = spec.tyre(axle).unwrap();
        let turn_slip = tyre.trail * now["yaw_rate"] / 25.0;
        let rolling = crate::vehicle::tyre::OperatingPoint::from_slips(
            25.0,
            get("slip_ratio"),
            side * (get("slip_angle") + turn_slip),
            camber,
            get("load"),
            0.9,
        );
        let grip = tyre.steady_state(&rolling);
        assert_near(get("fy"), side * grip.force.y, 0.01 * get("fy").abs());
        assert_near(get("fx"), grip.force.x, 0.01 * get("fy").abs());
    }
}

#[test]
fn a_tandem_shares_its_load_over_a_block_and_a_beam_keeps_its_wheels_parallel() {
    let block = "terrain.obstacle=[{ box = { size = [0.8, 0.6, 0.2] }, position = [-2.3, 1.03, 0] }]";
    let mut truck = start("truck-8x8", &[block]);
    truck.hold(NEUTRAL, 0.2);
    let now = truck.read();
    assert!(now["axle2_left_travel"] - now["axle3_left_travel"] > 0.06, "{now:?}");
    let [on_block, behind] =
        [2, 3].map(|axle| now[&format!("axle{axle}_left_load")] + now[&format!("axle{axle}_right_load")]);
    assert_near(on_block, behind, 0.03 * behind);
    let tilt = (now["axle2_left_travel"] - now["axle2_right_travel"]) / 2.05;
    assert_near(now["axle2_left_camber"], -tilt, 1e-3);
    assert_near(now["axle2_right_camber"], tilt, 1e-3);
}

#[test]
fn a_trailer_puts_its_nose_weight_on_the_car_and_cuts_inside_it() {
    let selection = Selection { terrain: Some("flat".into()), ..Selection::default() };
    let mut combination =
        Drive(Simulation::new(&Scenario::load(&selection, "trailer").unwrap(), 1000.0).unwrap());
    combination.hold(NEUTRAL, 3.0);
    let on_its_wheels =
        combination.get("trailer_axle0_left_load") + combination.get("trailer_axle0_right_load");
    assert_near(on_its_wheels, (700.0 * 2.2 / 2.4 + 50.0) * GRAVITY, 0.01 * on_its_wheels);
    assert_near(combination.total("_load"), (SEDAN_MASS + 750.0) * GRAVITY, 5.0);
    combination.run_with(40.0, |drive| drive.cruise(1.5, 0.5));
    let (radius, overhang) = (combination.speed() / combination.get("yaw_rate"), 2.5 - 1.41);
    let expected = (overhang / radius).atan() + (2.4 / radius.hypot(overhang)).asin();
    assert_near(combination.get("trailer_angle"), -expected, 0.02 * expected);
}
