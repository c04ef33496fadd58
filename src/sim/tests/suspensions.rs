//! Linkages, rig tables, spring curves, compliance and wheel layouts, on the moving vehicle.

use super::*;

/// A trailing arm of 0.4 m, level at rest, with its spring and damper halfway along it.
const TRAILING_ARM: &str = "vehicle.axle.1.linkage={ wheel_centre = [0, 0.75, 0.3], \
    trailing_arm = { pivot = [0.4, 0.6, 0.3], second_pivot = [0.4, 0.3, 0.3] }, \
    spring = { chassis = [0.2, 0.5, 50], mount = [0.2, 0.5, 0.3], on = 'trailing_arm' } }";
/// The static sprung load on each of the sedan's rear wheels, N.
const REAR_LOAD: f64 = 1442.0 * GRAVITY / 2.0 * 1.35 / 2.76;

/// The sedan at rest in `factor` times the usual gravity. Its front brakes alone hold it, so that its rear wheels
/// are free to roll.
fn weighed_down(settings: &[&str], factor: f64) -> Drive {
    let settings = [&[NO_GEOMETRY, NO_DRAG[1], "vehicle.axle.1.brake_torque=0"], settings].concat();
    let mut sedan = start("sedan", &settings);
    sedan.0.state.world.set_gravity(sedan.0.world().gravity() * factor);
    sedan.hold(DriverInput { brake: 1.0, ..NEUTRAL }, 6.0);
    sedan
}

fn load_error(vehicle: &str, settings: &[&str]) -> String {
    let overrides = settings.iter().map(|setting| setting.parse().unwrap()).collect();
    let selection = Selection { vehicle: Some(vehicle.into()), overrides, ..Selection::default() };
    Scenario::load(&selection, "test-pad").err().expect("it must be refused").to_string()
}

#[test]
fn a_trailing_arm_keeps_its_length_and_scales_its_spring_by_the_square_of_the_motion_ratio() {
    let spring = "vehicle.axle.1.suspension={ spring_curve = [[0, 0], [0.1, 10000]], damping = 2500, bump_travel = 0.15, droop_travel = 0.1 }";
    let sedan = weighed_down(&[TRAILING_ARM, spring], 1.4);
    let travel = sedan.get("axle1_left_travel");
    assert_near(travel, 0.4 * REAR_LOAD / (1e5 * 0.5 * 0.5), 0.03 * travel);
    let hub = sedan.0.world().bodies().iter().find(|body| &*body.name == "axle1_right").unwrap();
    let centre = sedan.chassis().pose().local_point(&hub.pose().position);
    assert_near(centre.x, -1.41 + 0.4 - (0.4 * 0.4 - travel * travel).sqrt(), 1e-6);
}

#[test]
fn stiffness_is_the_wheel_rate_whatever_the_motion_ratio() {
    let table = "vehicle.axle.1.kinematics={ spring = [[-0.2, -0.08], [0, 0], [0.2, 0.12]] }";
    for kinematics in [TRAILING_ARM, table] {
        let expected = 0.05 * REAR_LOAD / 31000.0;
        assert_near(weighed_down(&[kinematics], 1.05).get("axle1_left_travel"), expected, 0.03 * expected);
    }
}

#[test]
fn a_rig_table_gives_the_moving_wheel_its_camber_and_toe() {
    let table = "vehicle.axle.1.kinematics={ camber = [[-0.2, -0.08], [0, 0], [0.2, -0.08]], toe = [[-0.2, -0.02], [0.2, 0.02]] }";
    let now = weighed_down(&[table], 1.5).read();
    let travel = now["axle1_right_travel"];
    assert!(travel > 0.04);
    assert_near(now["axle1_right_camber"], -2.0 * travel * travel, 1e-5);
    assert_near(now["axle1_right_angle"], 0.1 * travel, 1e-5);
}

#[test]
fn a_spring_curve_and_a_bump_stop_curve_carry_the_load_together() {
    // The static load lies on the spring's first segment, and the doubled load on its second.
    let springs = "vehicle.axle.1.suspension={ spring_curve = [[0, 0], [0.2, 4000], [0.3, 8000]], damping = 2500, \
        bump_travel = 0.04, droop_travel = 0.1, bump_stop = [[0.01, 200], [0.05, 4200]] }";
    let sedan = weighed_down(&[springs], 2.0);
    let travel = sedan.get("axle1_left_travel");
    let spring = 4000.0 + 40000.0 * (REAR_LOAD / 20000.0 + travel - 0.2);
    let stop = 200.0 + 100000.0 * (travel - 0.05);
    assert!(stop > 1000.0, "{travel}");
    assert_near(spring + stop, sedan.get("axle1_left_load") - 2.0 * 20.75 * GRAVITY, 5.0);
}

#[test]
fn a_linkage_that_locks_within_its_travel_is_refused_with_the_link_and_the_travel() {
    // The HMMWV's upper wishbone is too short for 0.3 m of droop.
    let error = load_error("hmmwv", &["vehicle.axle.0.suspension.droop_travel=0.3"]);
    assert!(error.contains("upper_wishbone") && error.contains("travel of -0.18"), "{error}");
    let error = load_error("hmmwv", &["vehicle.axle.1.steered=true"]);
    assert!(error.contains("needs a tie rod"), "{error}");
}

#[test]
fn compliance_turns_and_tilts_a_wheel_in_proportion_to_its_forces() {
    let compliance = "vehicle.axle.1.compliance={ steer_per_fy = 1e-6, steer_per_mz = 2e-5, toe_per_fx = 3e-6, \
        camber_per_fy = 4e-6, y_per_fy = 1e-6 }";
    let mut sedan = start("sedan", &[NO_GEOMETRY, compliance, "initial_speed=20"]);
    sedan.run_with(5.0, |drive| drive.cruise(21.0, 0.06));
    for (wheel, side) in [("axle1_left", 1.0), ("axle1_right", -1.0)] {
        let [fx, fy, mz, angle, camber] =
            ["fx", "fy", "mz", "angle", "camber"].map(|name| sedan.get(&format!("{wheel}_{name}")));
        assert!(fy > 500.0 && fx > 100.0);
        assert_near(angle, 1e-6 * fy + 2e-5 * mz - side * 3e-6 * fx, 2e-5);
        assert_near(camber, -side * 4e-6 * fy, 2e-5);
        let hub = sedan.0.world().bodies().iter().find(|body| &*body.name == wheel).unwrap();
        assert_near(
            sedan.chassis().pose().local_point(&hub.pose().position).y,
            side * 0.755 + 1e-6 * fy,
            1e-5,
        );
    }
    let error = load_error("sedan", &["vehicle.axle.0.compliance.steer_per_fy=-0.05"]);
    assert!(error.contains("steer_per_fy") && error.contains("in radians or metres"), "{error}");
}

#[test]
fn a_tricycle_loads_its_single_wheel_by_the_lever_rule_and_turns_on_its_wheelbase() {
    let mut trike = start(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/not-modelled/trike.toml"), &[]);
    assert_near(trike.get("axle0_centre_load"), (400.0 * 0.7 / 2.0 + 8.0) * GRAVITY, 1.0);
    assert_near(trike.get("axle0_centre_travel"), 0.0, 1e-4);
    trike.run_with(10.0, |drive| drive.cruise(1.0, 1.0));
    assert_near(trike.get("vx") / trike.get("yaw_rate"), 2.0 / 0.45_f64.tan(), 0.05);
}

#[test]
fn a_single_driven_wheel_takes_the_whole_drive_torque() {
    let settings =
        ["vehicle.axle.0.driven=true", "vehicle.axle.1.driven=false", "vehicle.gearbox.efficiency=1"];
    let mut trike =
        start(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/not-modelled/trike.toml"), &settings);
    trike.hold(DriverInput { throttle: 0.3, ..COAST }, 2.0);
    assert_near(trike.get("axle0_centre_drive_torque"), 0.3 * 45.0 * 9.0, 3.0);
    assert!(trike.get("axle0_centre_fx") > 400.0);
}

#[test]
fn three_axles_in_a_group_share_their_load_over_a_block() {
    let axle = |x: f64, more: &str| {
        format!(
            "{{ position = {x}, track = 1.5, driven = true, brake_torque = 2000, wheel = {{ mass = 20, inertia = 1.2 }}, \
             tyre = {{ radius = 0.3, width = 0.2, stiffness = 250000 }}, \
             suspension = {{ stiffness = 20000, damping = 1500, bump_travel = 0.15, droop_travel = 0.15{more} }} }}"
        )
    };
    let rear = [axle(-0.6, ""), axle(-1.3, ", tandem = true"), axle(-2.0, ", tandem = true")].join(", ");
    let block = "terrain.obstacle=[{ box = { size = [0.3, 2, 0.16] }, position = [-1.3, 0, 0] }]";
    let mut car = start("sedan", &[&format!("vehicle.axle=[{}, {rear}]", axle(1.35, "")), block]);
    car.hold(NEUTRAL, 1.0);
    assert_near(
        car.get("axle2_left_travel")
            - car.get("axle1_left_travel") / 2.0
            - car.get("axle3_left_travel") / 2.0,
        0.08,
        0.002,
    );
    let share = (1442.0 * 1.35 / 2.65 / 6.0 + 20.0) * GRAVITY;
    (1..4).for_each(|axle| assert_near(car.get(&format!("axle{axle}_left_load")), share, 0.02 * share));
}

#[test]
fn a_tumbling_vehicle_keeps_its_momentum_while_its_wheels_swing() {
    for vehicle in ["hmmwv", "truck-8x8"] {
        let mut drive = start(vehicle, &["terrain.spawn.drop=100", "vehicle.chassis.drag_area=0"]);
        drive.0.state.world.set_gravity(Vec3::zeros());
        let (chassis, range) = (drive.0.chassis().unwrap(), drive.0.state.vehicles[0].bodies());
        drive.0.state.world[chassis].velocity =
            crate::physics::dynamics::Twist { linear: Vec3::x(), angular: Vec3::new(2.0, 0.5, 1.0) };
        let momenta = |drive: &Drive| {
            drive.0.world().bodies()[range.clone()].iter().fold(
                [Vec3::zeros(); 2],
                |[linear, angular], body| {
                    let (own, arm) =
                        (body.velocity.linear * body.mass(), body.pose().position - Vec3::z() * 100.0);
                    [linear + own, angular + body.world_inertia() * body.velocity.angular + arm.cross(&own)]
                },
            )
        };
        let before = momenta(&drive);
        drive.hold(NEUTRAL, 2.0);
        let after = momenta(&drive);
        assert!(drive.get("axle0_left_travel") < -0.03, "the springs must have pushed the wheels out");
        assert!((after[0] - before[0]).norm() < 1e-9 * before[0].norm(), "{before:?} {after:?}");
        assert!((after[1] - before[1]).norm() < 0.005 * before[1].norm(), "{before:?} {after:?}");
    }
}
