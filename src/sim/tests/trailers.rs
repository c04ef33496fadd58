//! Couplings and chains of trailers against statics and kinematics.

use super::vehicle_text::{assert_energy_balances, assert_refused, scenario_with, start_text};
use super::*;

/// The sprung mass of the `semi-truck`'s trailer, and the unsprung mass of each of its axles, kg.
const TRAILER_MASS: f64 = 30510.0;
const AXLE_MASS: f64 = 650.0;

/// The ground load of the axle whose signals start with `axle`, kg.
fn axle_mass(drive: &Drive, axle: &str) -> f64 {
    (drive.get(&format!("{axle}_left_load")) + drive.get(&format!("{axle}_right_load"))) / GRAVITY
}

/// A `[[trailer]]` with one axle of 100 kg at x = 0, and a hitch at `hitch_x`. Couplings are 0.42 m high.
fn unit(coupling: &str, coupling_x: f64, mass: f64, centre_x: f64, hitch_x: f64) -> String {
    format!(
        "[[trailer]]
        {coupling}
        coupling = [{coupling_x}, 0.0, 0.42]
        [trailer.chassis]
        mass = {mass}
        inertia = [{0}, {mass}, {mass}]
        centre_of_mass = [{centre_x}, 0.0, 0.5]
        hitch = [{hitch_x}, 0.0, 0.42]
        shape = [{{ box.size = [0.4, 0.4, 0.1], position = [0.0, 0.0, 0.3] }}]
        [[trailer.axle]]
        position = 0.0
        track = 1.6
        brake_torque = 400.0
        wheel = {{ mass = 50.0, inertia = 0.9 }}
        suspension = {{ stiffness = 50000.0, damping = 2500.0, bump_travel = 0.07, droop_travel = 0.07 }}
        tyre = {{ radius = 0.29, width = 0.175, stiffness = 220000.0, cornering_stiffness = 12.0 }}
        ",
        0.4 * mass
    )
}

/// The sedan with a full trailer: a dolly on a hinged drawbar, and a body on that one's turntable.
fn full_trailer() -> String {
    let dolly = unit("coupling_type = 'drawbar'\ndrawbar_length = 1.5", 2.0, 100.0, 0.0, 0.0);
    format!("extends = 'sedan'\n{dolly}{}", unit("coupling_type = 'turntable'", 3.0, 600.0, 1.0, -1.0))
}

#[test]
fn a_semi_trailers_weight_divides_by_the_lever_rule_and_equal_axles_share_alike() {
    let truck = start("semi-truck", &[]);
    let kingpin = TRAILER_MASS * (7.7 - 5.4) / 7.7;
    assert_near(truck.get("trailer_coupling_force_z") / GRAVITY, kingpin, 0.01 * kingpin);
    for axle in ["trailer_axle0", "trailer_axle1", "trailer_axle2"] {
        assert_near(axle_mass(&truck, axle), (TRAILER_MASS - kingpin) / 3.0 + AXLE_MASS, 50.0);
    }
    assert_near(axle_mass(&truck, "axle1"), (5700.0 * 0.85 + kingpin * 3.1) / 3.7 + 1180.0, 60.0);
    assert!(truck.get("pitch").abs() < 1e-3 && truck.get("trailer_pitch").abs() < 1e-3);
}

#[test]
fn a_scenarios_trailer_joins_the_end_of_the_chain_and_loads_the_unit_ahead() {
    let first = format!("extends = 'sedan'\n{}", unit("", 2.5, 500.0, 0.5, -1.0));
    let second: toml::Table = unit("", 2.0, 400.0, 0.25, -1.0).parse().unwrap();
    let train = start_text(&first, &[&format!("trailer={}", second["trailer"][0])]);
    let behind = 400.0 * 0.25 / 2.0;
    assert_near(train.get("trailer2_coupling_force_z") / GRAVITY, behind, 1.0);
    assert_near(train.get("trailer_coupling_force_z") / GRAVITY, (500.0 * 0.5 - behind) / 2.5, 1.0);
    assert_near(train.get("trailer_coupling_roll_moment"), 0.0, 1e-9);
}

#[test]
fn a_hinged_drawbar_carries_no_weight_and_each_unit_cuts_inside_the_one_ahead() {
    let mut train = start_text(&full_trailer(), &[]);
    assert_near(train.get("trailer_coupling_force_z"), 0.0, 2.0);
    assert_near(axle_mass(&train, "trailer_axle0"), 600.0 / 3.0 + 200.0, 3.0);
    assert_near(axle_mass(&train, "trailer2_axle0"), 600.0 * 2.0 / 3.0 + 100.0, 3.0);
    train.write("target_speed", 2.5);
    assert_energy_balances(&mut train, &[(DriverInput { steering: 0.4, ..COAST }, 15.0)]);
    // The turntable is over the dolly's axle, so it runs on that axle's circle.
    let radius = train.get("trailer_vx") / train.get("trailer_yaw_rate");
    assert_near(train.get("trailer2_angle"), -(3.0 / radius).asin(), 0.01);
}

#[test]
fn a_semi_trailer_off_tracks_by_pythagoras() {
    // One axle in place of three, which would scrub.
    let text = "extends = 'semi-truck'\nremove = ['trailer.0.axle.2', 'trailer.0.axle.0']\ntrailer.0.chassis.mass = 9000.0";
    let text = &format!("{text}\ntrailer.0.axle.0.suspension.tandem = false");
    let mut truck = start_text(text, &["initial_speed=2"]);
    truck.write("target_speed", 2.0);
    truck.hold(DriverInput { steering: 0.4, ..COAST }, 30.0);
    let [drive_axle, trailer_axle] =
        ["", "trailer_"].map(|unit| truck.get(&format!("{unit}vx")) / truck.get(&format!("{unit}yaw_rate")));
    let expected = (drive_axle * drive_axle + 0.6 * 0.6 - 7.7 * 7.7).sqrt();
    assert_near(trailer_axle, expected, 0.02 * expected);
}

#[test]
fn a_fifth_wheel_carries_roll_and_no_pitch_at_any_articulation() {
    // A load 0.1 m off centre, and a coupling whose type follows from its place over the drive axle.
    let text = "extends = 'semi-truck'\nremove = ['trailer.0.coupling_type']\ntrailer.0.chassis.centre_of_mass = [-5.4, 0.1, 1.85]";
    let mut truck = start_text(text, &[]);
    assert_near(truck.get("roll"), truck.get("trailer_roll"), 1e-4);
    assert!(truck.get("trailer_coupling_roll_moment") > 0.05 * TRAILER_MASS * GRAVITY * 0.1);
    let ball = start_text(text, &["vehicle.trailer.0.coupling_type=ball"]);
    assert!(ball.get("roll").abs() < 0.2 * ball.get("trailer_roll").abs());
    assert!(ball.get("trailer_roll") < truck.get("trailer_roll"));

    // The trunnions lie across the tractor, and stay at right angles to the kingpin.
    truck.write("target_speed", 2.0);
    truck.until(DriverInput { steering: 1.0, ..COAST }, |truck| {
        let world = truck.0.world();
        let trailer = world.bodies().iter().find(|body| &*body.name == "trailer").unwrap();
        assert_near(truck.chassis().pose().axis(1).dot(&trailer.pose().axis(2)), 0.0, 2e-4);
        truck.get("trailer_angle") < -1.6
    });
    truck.0.recover();
    assert_near(truck.get("trailer_angle"), 0.0, 1e-9);
}

#[test]
fn another_vehicle_brings_its_trailer_whose_wheels_take_brake_demands() {
    let other =
        "other_vehicle=[{ name = 'lorry', vehicle = 'semi-truck', position = [0, 10], initial_speed = 10 }]";
    let mut drive = start("sedan", &[other]);
    drive.write("vehicle_lorry_brake", 0.0);
    drive.write("vehicle_lorry_handbrake", 0.0);
    drive.write("vehicle_lorry_trailer_axle2_left_brake_demand", 2000.0);
    drive.hold(COAST, 0.5);
    assert_near(drive.get("vehicle_lorry_trailer_axle2_left_brake_torque"), -2000.0, 1.0);
    assert!(drive.get("vehicle_lorry_trailer_coupling_force_x") > 0.0);
}

#[test]
fn the_figures_count_the_trailers_mass() {
    let figures = scenario_with("extends = 'semi-truck'", &[]).unwrap().vehicle.unwrap().figures();
    assert_near(figures.mass, 40e3, 1e-6);
}

#[test]
fn chains_that_cannot_stand_are_refused() {
    for (setting, cause) in [
        ("vehicle.trailer.1.coupling_type=ball", "needs two separate axles"),
        ("vehicle.trailer.0.coupling_type=ball", "go together"),
        ("vehicle.trailer.1.chassis.centre_of_mass=[4, 0, 0.5]", "an axle would lift"),
    ] {
        assert_refused(&full_trailer(), &[setting], cause);
    }
    let on_turntable =
        format!("extends = 'sedan'\n{}", unit("coupling_type = 'turntable'", 3.0, 600.0, 1.0, -1.0));
    assert_refused(&on_turntable, &[], "sits on a dolly");
    let nose_heavy = format!("extends = 'sedan'\n{}", unit("", 3.0, 9000.0, 2.5, -1.0));
    assert_refused(&nose_heavy, &[], "would lift an axle of the towing vehicle");
    assert_refused(
        &nose_heavy.replace("'sedan'", "'sedan'\nremove = ['chassis.hitch']"),
        &[],
        "`chassis.hitch`",
    );
}

#[test]
fn a_car_sags_under_a_scenarios_trailer_on_its_ball() {
    let table = unit("", 2.0, 500.0, 0.4, -1.0).replace("[[trailer]]", "[trailer]");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("towing.toml");
    std::fs::write(&path, format!("terrain = 'flat'\nvehicle = 'sedan'\ninitial_speed = 5\n{table}"))
        .unwrap();
    let drive = Drive(Simulation::new(&Scenario::open(path.to_str().unwrap()).unwrap(), 1000.0).unwrap());
    // 100 kg rest on the ball, 3.85 m behind the front axle.
    let travel = 100.0 * GRAVITY * 3.85 / SEDAN_WHEELBASE / (2.0 * 31000.0);
    assert_near(drive.get("axle1_left_travel"), travel, 0.2 * travel);
}

#[test]
fn a_parked_combination_builds_up_no_force_in_its_coupling() {
    let mut truck = start("semi-truck", &[]);
    truck.hold(FULL_BRAKE, 10.0);
    assert_near(truck.get("trailer_coupling_force_x"), 0.0, 100.0);
}

#[test]
fn on_uneven_ground_no_wheel_of_a_trailer_starts_buried() {
    let truck = start("semi-truck", &["terrain=off-road"]);
    assert!(axle_mass(&truck, "trailer_axle2") < TRAILER_MASS, "{}", axle_mass(&truck, "trailer_axle2"));
}
