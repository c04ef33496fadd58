//! What a tyre does on the vehicle beyond its steady-state forces: its rolling radius, its moments, dual tyres and
//! enveloping.

use super::*;

const SEDAN_REAR_RADIUS: f64 = 318.0 / 1000.0;

#[test]
fn a_free_wheel_rolls_on_its_effective_radius() {
    for loss in [1.0, 0.33] {
        let setting = format!("vehicle.axle.0.tyre.rolling_radius_loss={loss}");
        let mut sedan = start("sedan", &[NO_GEOMETRY, NO_DRAG[0], NO_DRAG[1], &setting, "initial_speed=10"]);
        sedan.hold(NEUTRAL, 2.0);
        let radius = 0.317 - loss * sedan.get("axle0_left_load") / 250000.0;
        assert_near(sedan.get("vx") / sedan.get("axle0_left_speed"), radius, 2e-5);
        assert_near(sedan.get("axle0_left_rolling_radius"), radius, 2e-5);
    }
}

#[test]
fn turn_slip_gives_a_moment_of_the_slip_stiffness_times_the_bore_radius_squared_over_the_turning_radius() {
    let settings = [NO_GEOMETRY, "vehicle.axle.*.tyre.pneumatic_trail=0", "vehicle.differential={}"];
    let mut sedan = start("sedan", &settings);
    sedan.run_with(10.0, |drive| drive.cruise(2.0, 0.3));
    let load = sedan.get("axle1_left_load");
    let bore_radius = (2.0 * (SEDAN_REAR_RADIUS * load / 270000.0_f64).sqrt() + 0.255) / 6.0;
    let curvature = sedan.get("yaw_rate") / (sedan.get("vx") - 0.755 * sedan.get("yaw_rate"));
    let expected = -20.0 * load * bore_radius.powi(2) * curvature;
    assert_near(sedan.get("axle1_left_mz"), expected, 0.02 * expected.abs());
}

#[test]
fn a_tyre_files_overturning_moment_acts_on_the_vehicle() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("tyre.tir");
    let roll_with = |qsx3: f64| {
        let text = format!(
            "UNLOADED_RADIUS = 0.3\nWIDTH = 0.2\nVERTICAL_STIFFNESS = 2e5\nFNOMIN = 4000\nPCX1 = 1.6\nPDX1 = 1.2\n\
             PKX1 = 20\nPCY1 = 1.3\nPDY1 = 1\nPKY1 = -15\nPKY2 = 1\nQSX3 = {qsx3}"
        );
        std::fs::write(&file, text).unwrap();
        let tyres = format!("vehicle.axle.*.tyre={{ file = '{}' }}", file.display());
        let mut sedan = start("sedan", &[NO_GEOMETRY, &tyres, "initial_speed=15"]);
        sedan.run_with(6.0, |drive| drive.cruise(15.5, 0.08));
        let [load, fy, mx] = ["load", "fy", "mx"].map(|name| sedan.get(&format!("axle0_right_{name}")));
        assert_near(mx, 0.3 * load * qsx3 * fy / 4000.0, 0.01 * mx.abs());
        let transfer = |axle: usize, track: f64| {
            (sedan.get(&format!("axle{axle}_right_load")) - sedan.get(&format!("axle{axle}_left_load")))
                * track
                / 2.0
        };
        // The moment of the loads, less that which the tyres put on the vehicle, per unit of lateral acceleration.
        (sedan.total("_mx"), (transfer(0, 1.5) + transfer(1, 1.51) - sedan.total("_mx")) / sedan.get("ay"))
    };
    let ((none, without), (moment, with)) = (roll_with(1e-9), roll_with(-0.1));
    assert!(none.abs() < 1e-3 && moment < -100.0, "{moment}");
    assert_near(with, without, 0.01 * without);
}

#[test]
fn dual_tyres_halve_the_deflection_and_resist_a_turn_with_their_spacing() {
    let settings = [NO_GEOMETRY, "vehicle.axle.1.tyre.dual_spacing=0.3", "vehicle.differential={}"];
    let mut sedan = start("sedan", &settings);
    assert_near(
        sedan.get("axle1_left_rolling_radius"),
        SEDAN_REAR_RADIUS - sedan.get("axle1_left_load") / 2.0 / 270000.0,
        1e-5,
    );
    sedan.run_with(10.0, |drive| drive.cruise(1.0, 0.2));
    // The two tyres turn as one, so each slips by half their spacing over the turning radius, in opposite senses.
    let hub = sedan.0.world().bodies().iter().position(|body| &*body.name == "axle1_left").unwrap();
    let forward = sedan.chassis().pose().axis(0);
    let forces = sedan.0.world().contact_forces(false).filter(|force| force.body.index() == hub);
    let [inner, outer] = forces.map(|force| force.force.dot(&forward)).collect::<Vec<_>>()[..] else {
        panic!()
    };
    let radius = sedan.get("vx") / sedan.get("yaw_rate") - 0.755;
    let expected = 20.0 * sedan.get("axle1_left_load") / 2.0 * 0.3 / radius;
    assert_near(inner - outer, expected, 0.1 * expected);
}

#[test]
fn an_enveloping_tyre_rises_by_the_mean_of_its_two_cams_over_a_cleat() {
    const HEIGHT: f64 = 0.01;
    // The springs are so soft that the load stays the same, and the pace so slow that nothing else matters.
    let cleat = "terrain.obstacle=[{ box = { size = [0.004, 3, 0.02] }, position = [2.0, 0, 0] }]";
    let rise_with = |enveloping: bool| {
        let tyre = format!("vehicle.axle.0.tyre.enveloping={enveloping}");
        let mut sedan =
            start("electric", &[NO_GEOMETRY, cleat, &tyre, "vehicle.axle.0.tyre.stiffness=100000"]);
        let hub = sedan.0.world().bodies().iter().position(|body| &*body.name == "axle0_left").unwrap();
        let centre = |drive: &Drive| drive.0.world().bodies()[Id::new(hub)].pose().position;
        let (rest, mut rise) = (centre(&sedan).z, f64::NAN);
        sedan.write("target_speed", 0.2);
        while centre(&sedan).x < 2.0 {
            sedan.hold(COAST, 0.001);
            rise = centre(&sedan).z - rest;
            assert!(sedan.0.time() < 20.0);
        }
        (rise, 0.34 - rest)
    };
    let ((rigid, _), (enveloped, deflection)) = (rise_with(false), rise_with(true));
    assert_near(rigid, HEIGHT, 0.15 * HEIGHT);
    // With the cleat under the hub, each cam is 0.4 of the contact length from it, and has barely begun to climb.
    let reach = 0.4 * 2.0 * (0.34 * deflection).sqrt();
    let radius: f64 = 0.34;
    let expected = (HEIGHT - radius + (radius * radius - reach * reach).sqrt()).max(0.0);
    assert!(expected < 0.5 * HEIGHT);
    assert_near(enveloped, expected, 0.25 * HEIGHT);
}

#[test]
fn an_enveloping_tyres_cams_stay_level_on_a_pitched_upright() {
    let arm = "vehicle.axle.1.linkage={ wheel_centre = [0, 0.7, 0.3], ride_travel = -0.1, trailing_arm = { pivot = [0.4, 0.6, 0.3], second_pivot = [0.4, 0.3, 0.3] } }";
    let mut sedan =
        start("sedan", &[NO_GEOMETRY, arm, "vehicle.axle.1.tyre.enveloping=true", "initial_speed=10"]);
    sedan.hold(NEUTRAL, 2.0);
    assert_near(
        sedan.get("axle1_left_rolling_radius"),
        SEDAN_REAR_RADIUS - sedan.get("axle1_left_load") / 270000.0,
        2e-4,
    );
}
