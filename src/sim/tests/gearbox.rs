//! Gear selection by the automatic gearbox, on hills and on moving ground.

use rayon::prelude::*;

use super::*;
use crate::files::Kind;

/// Holds `input` for `seconds`, and returns each gear change as `(time, new gear)`, starting with `(0, 1)`.
fn shifts(drive: &mut Drive, input: DriverInput, seconds: f64) -> Vec<(f64, i32)> {
    let mut shifts = vec![(0.0, 1)];
    drive.run_with(seconds, |drive| {
        let gear = drive.0.dashboard().unwrap().gear;
        shifts.extend((gear != shifts[shifts.len() - 1].1).then(|| (drive.0.time(), gear)));
        input
    });
    shifts
}

#[test]
fn on_a_hill_the_automatic_holds_the_gear_that_can_pull() {
    for (vehicle, throttle) in [("m113", 1.0), ("sedan", 0.4)] {
        let [(count, automatic), (_, in_first)] = [Gear::Drive, Gear::Manual(1)].map(|gear| {
            let mut drive = start(vehicle, &["terrain.ground.plane.grade=0.2"]);
            (shifts(&mut drive, DriverInput { throttle, gear, ..COAST }, 30.0).len() - 1, drive.position().x)
        });
        assert!(
            count <= 3 && automatic >= in_first,
            "{vehicle}: {count} shifts, {automatic} m against {in_first}"
        );
    }
}

#[test]
fn on_a_hill_the_automatic_still_shifts_up_into_a_gear_that_can_pull() {
    for (vehicle, grade, best) in
        [("hmmwv", 0.17, 3), ("hmmwv", 0.25, 3), ("truck-8x8", 0.1, 3), ("truck-8x8", 0.15, 2)]
    {
        let [automatic, manual] = [false, true].map(|is_manual| {
            let mut drive = start(vehicle, &[&format!("terrain.ground.plane.grade={grade}")]);
            drive.run_with(40.0, |drive| {
                let gear = (1.0 + drive.0.time() / 8.0).min(f64::from(best)) as u8;
                DriverInput {
                    throttle: 1.0,
                    gear: if is_manual { Gear::Manual(gear) } else { Gear::Drive },
                    ..COAST
                }
            });
            drive.speed()
        });
        assert!(automatic > 0.95 * manual, "{vehicle} on {grade}: {automatic} m/s against {manual}");
    }
}

/// `GROUSER_HILLS` sets the number of random hills for each car. A tank, whose step costs more, gets a
/// quarter as many.
#[test]
#[ignore = "an endurance test; tools/test runs it"]
fn no_built_in_vehicle_hunts_between_gears_on_any_grade_at_any_steady_throttle() {
    let hills: usize = std::env::var("GROUSER_HILLS").map_or(12, |count| count.parse().unwrap());
    let (mut rng, mut cases) = (fastrand::Rng::with_seed(17), Vec::new());
    for vehicle in Kind::Vehicle.names() {
        let count = if start(vehicle, &[]).0.dashboard().unwrap().hand_wheel_lock.is_some() {
            hills
        } else {
            hills / 4
        };
        cases.extend((0..count).map(|_| (vehicle, 0.05 + 0.25 * rng.f64(), (0.1 + rng.f64()).min(1.0))));
    }
    let hunting = cases.into_par_iter().filter_map(|(vehicle, grade, throttle)| {
        let mut drive = start(vehicle, &[&format!("terrain.ground.plane.grade={grade}")]);
        let shifts =
            crate::lab::run_single_threaded(|| shifts(&mut drive, DriverInput { throttle, ..COAST }, 60.0));
        // Hunting is a repeated return to a gear that was left less than 10 s before.
        let is_return = |&index: &usize| {
            let (time, gear) = shifts[index];
            shifts[..index].array_windows().any(|[held, left]| held.1 == gear && time - left.0 < 10.0)
        };
        ((1..shifts.len()).filter(is_return).count() > 1)
            .then(|| format!("{vehicle}, {grade}, {throttle}: {shifts:.1?}"))
    });
    assert_eq!(hunting.collect::<Vec<_>>(), [""; 0]);
}

/// Overrides that drop the vehicle onto a kinematic deck that moves at 5 m/s.
const FERRY: [&str; 2] = [
    "body=[{ box.size = [60, 20, 0.2], position = [0, 0, 0.1], motion = 'kinematic', velocity = [5, 0, 0] }]",
    "terrain.spawn.drop=0.25",
];

#[test]
fn on_a_moving_deck_reverse_engages_and_a_parked_track_does_not_slip() {
    for vehicle in ["sedan", "m113"] {
        let mut drive = start(vehicle, &FERRY);
        // The deck drags the vehicle up to speed, and the hull then rocks for some seconds.
        drive.hold(DriverInput { brake: 1.0, ..NEUTRAL }, 8.0);
        assert_near(drive.get("vx"), 5.0, 0.05);
        assert_near(drive.speed(), 0.0, 0.05);
        assert_near(drive.total("t_slip"), 0.0, 0.1);
        drive.hold(DriverInput { throttle: 0.5, gear: Gear::Reverse, ..COAST }, 2.0);
        assert!(drive.get("gear") == -1.0 && drive.get("vx") < 4.5, "{vehicle}");
    }
}

#[test]
fn a_car_tethered_on_a_belt_shifts_up_as_the_belt_speeds_up() {
    let belt = [
        "body=[{ name = 'belt', box.size = [1200, 6, 0.2], position = [590, 0, 0.15], mass = 1500, friction = 0.9 }]",
        "joint=[{ type = 'slider', bodies = ['ground', 'belt'], axis = [1, 0, 0] }, \
         { type = 'distance', bodies = ['ground', 'vehicle'], position = [-12, 0, 0.6], end = [-2, 0, 0.8] }]",
        FERRY[1],
    ];
    let mut drive = start("sedan", &belt);
    drive.hold(COAST, 1.0);
    drive.hold(DriverInput { throttle: 0.8, ..COAST }, 9.0);
    assert_near(drive.speed(), -drive.0.body("belt").unwrap().velocity[0], 0.1);
    assert!(drive.get("gear") >= 3.0 && drive.get("vx").abs() < 0.1);
}
