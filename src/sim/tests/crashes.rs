//! What happens to a track in a crash: it breaks or is thrown, lies on the ground, and can be refitted.

use super::*;

const M113_WEIGHT: f64 = 11294.0 * GRAVITY;
/// A bollard that the M113's left track strikes at 37 km/h.
const BOLLARD: &str =
    "terrain.obstacle=[{ cylinder = { radius = 0.25, length = 0.9 }, position = [69.8, 1.21, 0.45] }]";

impl Drive {
    /// The shoes of the main vehicle's left track (0) or right track (1).
    fn shoes(&self, side: usize) -> &[Body] {
        &self.0.world().bodies()[self.0.world().chains()[Id::new(side)].bodies.clone()]
    }

    fn failures(&self) -> Vec<String> {
        self.0.track_failures().map(|(_, failure)| failure.to_string()).collect()
    }
}

#[test]
fn a_pin_breaks_at_its_strength_and_not_before_unless_the_track_is_unbreakable() {
    let peak_load = |settings: &[&str]| {
        let (mut drive, mut peak) = (start("m113", &[&[BOLLARD], settings].concat()), 0.0_f64);
        drive.run_with(13.0, |drive| {
            peak = peak.max(drive.get("left_pin_load"));
            FULL_THROTTLE
        });
        (peak, drive.failures(), drive.get("left_broken") + drive.get("left_thrown"))
    };
    let (peak, failures, signals) =
        peak_load(&["vehicle.tracks.shoe.pin_strength=1e5", "vehicle.tracks.unbreakable=true"]);
    assert!(peak > 5e5 && failures.is_empty() && signals == 0.0, "{peak} {failures:?}");
    let with_strength =
        |factor: f64| peak_load(&[&format!("vehicle.tracks.shoe.pin_strength={}", factor * peak)]);
    assert!(with_strength(1.01).1.is_empty());
    let (_, failures, signals) = with_strength(0.99);
    assert_eq!((&failures[..], signals), (&["left track broken".to_string()][..], 2.0));
}

#[test]
fn broken_tracks_are_left_lying_the_wheels_roll_on_the_ground_and_recovery_refits_them() {
    let mut drive = start("m113", &[]);
    let height = drive.get("z");
    drive.hold(FULL_THROTTLE, 6.0);
    drive.0.state.world.chains_mut().iter_mut().for_each(|chain| chain.hinge.strength = 0.0);
    drive.hold(NEUTRAL, 0.001);
    drive.0.state.world.chains_mut().iter_mut().for_each(|chain| chain.hinge.strength = f64::INFINITY);
    drive.hold(NEUTRAL, 6.0);
    assert_eq!(drive.failures(), ["left track broken", "right track broken"]);
    for shoe in [0, 1].into_iter().flat_map(|side| drive.shoes(side)) {
        let position = shoe.pose().position;
        assert!((0.02..0.5).contains(&position.z) && position.x < drive.get("x") - 3.0, "{position}");
    }
    // Without the tracks' pull, the torsion bars lift the hull a little.
    assert!((height - 0.06..height).contains(&drive.get("z")), "{} from {height}", drive.get("z"));
    let wheel = drive.0.world().shafts().iter().find(|shaft| &*shaft.name == "left_wheel2").unwrap();
    assert!(drive.speed() > 2.0);
    assert_near(wheel.speed * 0.305, drive.speed(), 0.03 * drive.speed());

    drive.0.recover();
    drive.hold(FULL_BRAKE, 3.0);
    assert!(drive.failures().is_empty());
    assert_near(drive.get("z"), height, 0.005);
    drive.hold(FULL_THROTTLE, 3.0);
    assert!(drive.speed() > 4.0 && drive.get("left_slip").abs() < 0.05, "{:?}", drive.read());
}

#[test]
fn skidding_into_a_kerb_throws_a_track_only_if_it_is_fast() {
    for (distance, is_thrown) in [(2, false), (14, true)] {
        let kerb =
            format!("terrain.obstacle=[{{ box.size = [400, 2, 0.2], position = [0, {distance}.5, 0.1] }}]");
        let mut drive =
            start("m113", &[&kerb, "terrain.material=[{ name = 'ice' }]", "vehicle.tracks.unbreakable=true"]);
        while drive.get("y") < f64::from(distance) - 1.85 {
            drive.0.pull_chassis(Vec3::new(0.5, 0.5, 0.0) * M113_WEIGHT, &Vec3::zeros());
            drive.hold(FULL_THROTTLE, 0.001);
        }
        drive.hold(FULL_THROTTLE, 4.0);
        // A track is off if some of its shoes are further from their plane than a shoe is wide.
        let is_off = [(0, 1.0795), (1, -1.0795)].map(|(side, y)| {
            drive
                .shoes(side)
                .iter()
                .any(|shoe| (drive.chassis().pose().local_point(&shoe.pose().position).y - y).abs() > 0.15)
        });
        assert_eq!([drive.get("left_thrown"), drive.get("right_thrown")], is_off.map(f64::from));
        assert_eq!(is_off.contains(&true), is_thrown);
        assert_eq!(drive.total("_misalignment") > 0.1, is_thrown);
    }
}

#[test]
fn a_pivot_in_mud_throws_the_robots_track_only_if_its_horns_are_low_and_its_tensioner_soft() {
    let mud = "terrain.material=[{ name = 'mud' }]";
    let pivot = DriverInput { steering: 1.0, ..FULL_THROTTLE };
    let (mut stock, mut low_horns) = (
        start("tracked-robot", &[mud]),
        start(
            "tracked-robot",
            &[
                mud,
                "vehicle.tracks.shoe.horn_height=0.018",
                "vehicle.tracks.idler.stiffness=4e4",
                "vehicle.tracks.idler.travel=0.008",
            ],
        ),
    );
    stock.hold(pivot, 6.0);
    low_horns.hold(pivot, 6.0);
    assert!(stock.failures().is_empty() && !low_horns.failures().is_empty(), "{:?}", stock.failures());
}

#[test]
fn on_a_side_slope_the_wheels_slide_through_the_horns_clearance() {
    for clearance in [0.005, 0.02] {
        let horn = format!("vehicle.tracks.shoe.horn_clearance={clearance}");
        let mut drive = start("m113", &["terrain.ground.plane.cross_grade=0.2", &horn]);
        drive.hold(FULL_BRAKE, 3.0);
        // Ten road wheels share the side load, each on one or two horns of 4.5 MN/m.
        let deflection = 0.2 * M113_WEIGHT / 10.0 / 4.5e6;
        assert_near(drive.get("right_misalignment"), clearance + deflection, 2.0 * deflection);
    }
}

#[test]
fn a_ball_thrown_between_the_runs_of_a_track_bounces_off_a_road_wheel() {
    let (mut drive, mut nearest) = (start("m113", &[]), f64::MAX);
    drive.0.throw_ball([0.02, 2.0, 0.38], [0.0, -12.0, 0.0]).unwrap();
    drive.run_with(0.2, |drive| {
        nearest = nearest.min(drive.0.world()[drive.0.balls[0]].pose().position.y);
        FULL_BRAKE
    });
    // The wheel's outer face is 0.4 of a shoe's width from the track's centre line. The hull is 0.37 m behind it.
    assert_near(nearest, 2.159 / 2.0 + 0.4 * 0.38 + 0.2, 0.03);
}

#[test]
fn two_tanks_whose_hulls_pass_each_other_meet_track_to_track() {
    let narrow_hull = "vehicle.chassis.shape=[{ box.size = [3, 1, 0.5], position = [-2, 0, 0.8] }]";
    let other =
        "other_vehicle=[{ name = 'other', vehicle = 'm113', position = [7, 2.3], heading = 3.14159 }]";
    let (mut drive, mut greatest) = (start("m113", &[narrow_hull, other]), 0.0_f64);
    drive.run_with(4.0, |drive| {
        let world = drive.0.world();
        let between_tracks = world
            .system()
            .all_compliant_contacts()
            .filter(|contact| world.system().is_link(contact.bodies[1].index()));
        greatest = greatest.max(between_tracks.map(|contact| contact.corner_impulses.sum() * 1000.0).sum());
        drive.cruise(2.0, 0.0)
    });
    assert!(greatest > 0.2 * M113_WEIGHT, "{greatest}");
    assert!(drive.get("x") < 4.0 || drive.get("z") > 1.1, "it has passed through: {:?}", drive.read());
}

#[test]
fn after_a_15_m_drop_the_bump_stops_let_a_vehicle_rebound_only_about_a_metre() {
    for vehicle in ["m113", "mbt", "truck-8x8"] {
        let mut drive = start(vehicle, &["terrain.spawn.drop=15"]);
        let (rest_height, mut highest) = (drive.get("z") - 15.0, f64::MIN);
        drive.until(NEUTRAL, |drive| drive.chassis().velocity.linear.z > 0.5);
        drive.run_with(2.0, |drive| {
            highest = highest.max(drive.get("z"));
            NEUTRAL
        });
        assert!(highest - rest_height < 1.5, "{vehicle}: {}", highest - rest_height);
    }
}

#[test]
fn a_tank_starts_and_recovers_on_a_rough_side_slope_with_its_tracks_whole() {
    let hills = "terrain.ground={ hills = { seed = 7, wavelength = 120, roughness = 0.55, points = 257 }, size = [400, 400, 60] }";
    let mut drive = start("m113", &[hills]);
    for _ in 0..2 {
        drive.hold(DriverInput::PARKED, 1.0);
        assert!(drive.failures().is_empty(), "{:?}", drive.failures());
        drive.0.recover();
    }
}
