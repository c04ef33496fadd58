//! The turret and gun of the `mbt`: their limits, the stabiliser, and firing.

use std::f64::consts::{PI, TAU};

use super::*;

#[test]
fn the_turret_slews_all_round_at_its_rate_and_the_gun_stops_at_its_limits() {
    let mut drive = start("mbt", &[]);
    drive.hold(DriverInput { turret: 1.0, gun: 1.0, ..FULL_BRAKE }, 9.0);
    drive.hold(FULL_BRAKE, 2.0);
    assert_near(drive.get("turret_angle"), 0.7 * 9.0 - TAU, 0.01);
    assert_near(drive.get("gun_angle"), 0.35, 0.002);
    drive.hold(DriverInput { gun: -1.0, ..FULL_BRAKE }, 3.0);
    assert_near(drive.get("gun_angle"), -0.17, 0.002);
}

#[test]
fn a_depressed_gun_rises_to_clear_the_rear_deck_as_the_turret_turns() {
    let (mut drive, mut over_the_rear) = (start("mbt", &[]), f64::NAN);
    drive.run_with(10.0, |drive| {
        let (traverse, elevation) = (drive.get("turret_angle"), drive.get("gun_angle"));
        // The trunnion is 1.45 m ahead of the turret's axis, at x = 0.25, and the barrel is 85 mm in radius.
        for along in (1..=42).map(|tenths| f64::from(tenths) / 10.0) {
            let reach = 1.45 + along * elevation.cos();
            let (x, y, underside) = (
                0.25 + reach * traverse.cos(),
                reach * traverse.sin(),
                1.98 + along * elevation.sin() - 0.085,
            );
            let deck = 1.60 + 0.06 * (1.9 - x) / 5.97;
            assert!(
                !(-4.07..1.9).contains(&x) || y.abs() > 1.83 || underside > deck,
                "at {traverse}, {elevation}"
            );
        }
        over_the_rear = if traverse.abs() > PI - 0.01 { elevation } else { over_the_rear };
        DriverInput { turret: 1.0, gun: -1.0, ..FULL_BRAKE }
    });
    // The deck's rear edge is 2.87 m behind the trunnion, and 0.32 m below it.
    assert_near(over_the_rear, -(0.32_f64 - 0.085).atan2(2.87), 0.02);
}

#[test]
fn a_mast_stops_the_turret_and_does_not_raise_a_gun_that_points_elsewhere() {
    let mast = "vehicle.chassis.shape.1={ box.size = [0.2, 0.2, 4], position = [-3, 0, 3.6] }";
    let mut drive = start("mbt", &[mast, "vehicle.gun.max_rate=0.1"]);
    drive.hold(FULL_BRAKE, 1.0);
    assert_near(drive.get("gun_angle"), 0.0, 0.01);
    drive.hold(DriverInput { turret: 1.0, ..FULL_BRAKE }, 9.0);
    // The mast's corner and the barrel's radius take up 0.06 rad, and the limit is known to two bearings of 3°.
    assert!((PI - 0.25..PI - 0.06).contains(&drive.get("turret_angle")), "{}", drive.get("turret_angle"));
}

#[test]
fn a_bullet_that_grazes_the_ground_does_not_end_the_run() {
    let bullet =
        ["calibre=0.0076", "mass=0.01", "muzzle_speed=850"].map(|key| format!("vehicle.shell.{key}"));
    let mut drive = start("mbt", &["terrain=off-road", &bullet[0], &bullet[1], &bullet[2]]);
    drive.hold(DriverInput { gun: -1.0, ..FULL_BRAKE }, 1.0);
    drive.hold(DriverInput { fire: 1.0, ..FULL_BRAKE }, 2.0);
    assert_eq!(drive.get("shots_fired"), 1.0);
}

#[test]
fn the_stabiliser_holds_the_guns_direction_while_the_hull_turns_and_pitches() {
    let greatest_errors = |stabiliser: f64| {
        let hump = "terrain.obstacle=[{ box.size = [1.5, 40, 0.5], position = [9, 0, 0] }]";
        let (mut drive, mut errors) = (start("mbt", &[hump]), [0.0_f64; 2]);
        let aim = ["gun_azimuth", "gun_elevation"].map(|name| drive.get(name));
        drive.run_with(12.0, |drive| {
            errors = [
                errors[0].max((drive.get("gun_azimuth") - aim[0]).abs()),
                errors[1].max((drive.get("gun_elevation") - aim[1]).abs()),
            ];
            DriverInput { stabiliser, ..drive.cruise(3.0, 0.2) }
        });
        errors
    };
    let (free, held) = (greatest_errors(0.0), greatest_errors(1.0));
    assert!(free[0] > 0.3 && free[1] > 0.03 && held[0] < 0.003 && held[1] < 0.003, "{free:?} {held:?}");
}

#[test]
fn a_shot_gives_the_tank_the_shells_momentum_and_the_next_waits_for_the_reload() {
    let mut drive = start("mbt", &["terrain.material.0.friction=0", "vehicle.chassis.drag_area=0"]);
    let momentum = |drive: &Drive| -> f64 {
        drive.0.world().bodies()[drive.0.state.vehicles[0].bodies()]
            .iter()
            .map(|body| body.mass() * body.velocity.linear.x)
            .sum()
    };
    let trigger = DriverInput { fire: 1.0, ..FULL_BRAKE };
    assert_eq!(count_allocations(|| drive.hold(trigger, 0.1)), 0);
    assert_near(momentum(&drive), -13.5 * 1140.0, 15.0);
    let shell = drive.0.world().bodies().iter().find(|body| &*body.name == "shell").unwrap();
    assert_near(shell.pose().position.x, 5.9 + 114.0, 0.1);
    drive.hold(trigger, 5.8);
    assert_eq!(drive.get("shots_fired"), 1.0);
    drive.hold(trigger, 0.2);
    assert_eq!(drive.get("shots_fired"), 2.0);
}

#[test]
fn a_shell_does_not_pass_through_a_thin_plate() {
    let plate = "body=[{ name = 'plate', box.size = [0.05, 3, 3], mass = 1000, position = [50, 0, 1.5] }]";
    let mut drive = start("mbt", &[plate]);
    drive.hold(DriverInput { fire: 1.0, ..FULL_BRAKE }, 0.045);
    // The impact is inelastic, and the ground's friction takes a little.
    assert_near(drive.0.body("plate").unwrap().velocity[0], 13.5 * 1140.0 / 1013.5, 2.5);
}
