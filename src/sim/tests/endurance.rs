//! Seeded random driving of every built-in vehicle. Set `GROUSER_MINUTES=60` to drive each for an hour, half of
//! it on each terrain, and `GROUSER_VEHICLE` to drive only one.

use super::*;
use crate::files::Kind;

/// Further than this from its start, the vehicle steers back so as to stay among the obstacles, m.
const MAX_DISTANCE: f64 = 130.0;

fn drive_at_random(vehicle: &str, terrain: &str, seconds: f64, seed: u64) {
    let (mut drive, mut random) =
        (start(vehicle, &[&format!("terrain={terrain}")]), fastrand::Rng::with_seed(seed));
    let (home, mut allocations, mut distance, mut recoveries, mut stuck_for) =
        (drive.position(), 0, 0.0, 0, 0.0);
    // Below this speed the vehicle counts as stuck, m/s.
    let crawl = (0.1 * drive.0.seat.as_ref().unwrap().top_speed).min(0.3);
    while drive.0.time() < seconds {
        let (from, hold) = (drive.position(), 0.5 + 3.0 * random.f64());
        let to_home = drive.chassis().pose().local_point(&home);
        let input = DriverInput {
            steering: if to_home.norm() > MAX_DISTANCE {
                libm::atan2(to_home.y, to_home.x).clamp(-0.7, 0.7)
            } else {
                (2.0 * random.f64() - 1.0).powi(3)
            },
            throttle: random.f64().sqrt(),
            brake: if random.f64() < 0.15 { random.f64() } else { 0.0 },
            handbrake: f64::from(random.f64() < 0.03),
            gear: if random.f64() < 0.1 || stuck_for > 3.0 && random.bool() {
                Gear::Reverse
            } else {
                Gear::Drive
            },
            turret: 2.0 * random.f64() - 1.0,
            gun: 2.0 * random.f64() - 1.0,
            stabiliser: f64::from(random.bool()),
            fire: f64::from(random.f64() < 0.1),
            ..COAST
        };
        allocations += count_allocations(|| drive.hold(input, hold));
        let (pose, context) =
            (*drive.chassis().pose(), format!("{vehicle} on {terrain} at {:.1} s", drive.0.time()));
        assert!(drive.read().values().all(|value| value.is_finite()), "{context}");
        // The proving ground has walls, which may break a track at speed.
        if let Some((_, failure)) = drive.0.track_failures().next() {
            assert!(terrain != "off-road", "{context}: {failure}");
            stuck_for = f64::INFINITY;
        }
        // The ground surface must be below the chassis, or at most 0.7 m above it when the vehicle is in a
        // rut.
        let ground = drive.0.render_scene().ground.clone();
        let below = crate::physics::collision::cast_ray(
            &ground.shape,
            &ground.pose,
            &(pose.position + Vec3::z() * 0.7),
            &-Vec3::z(),
            100.0,
        );
        assert!(
            below.is_some_and(|hit| hit.distance > 0.0) && drive.0.recoveries() == recoveries,
            "{context} fell through"
        );
        distance += (pose.position - from).norm();
        stuck_for = if (pose.position - from).norm() < crawl * hold || stuck_for.is_infinite() {
            stuck_for + hold
        } else {
            0.0
        };
        if stuck_for > 20.0 {
            (stuck_for, recoveries) = (0.0, 0);
            drive.0.reset();
        } else if pose.axis(2).z < 0.2 {
            recoveries += 1;
            drive.0.recover();
        }
    }
    println!("{vehicle} on {terrain}: {:.1} km, {allocations} allocations", distance / 1e3);
    // Forty tonnes with one driven axle and an open differential get stuck in rough country.
    let may_get_stuck = (vehicle, terrain) == ("semi-truck", "off-road");
    assert!(
        (may_get_stuck || distance > 1.6 * crawl * seconds) && allocations == 0,
        "{vehicle} on {terrain}: {distance} m, {allocations} allocations"
    );
}

#[test]
#[ignore = "an endurance test; tools/test runs it"]
fn random_driving_ends_with_no_nan_no_fall_through_the_ground_and_no_allocation() {
    let minutes: f64 = std::env::var("GROUSER_MINUTES").map_or(0.5, |minutes| minutes.parse().unwrap());
    std::thread::scope(|scope| {
        let is_chosen =
            |name: &str| std::env::var("GROUSER_VEHICLE").ok().is_none_or(|chosen| chosen == name);
        for (seed, vehicle) in (1..).zip(Kind::Vehicle.names()).filter(|(_, name)| is_chosen(name)) {
            for terrain in ["proving-ground", "off-road"] {
                scope.spawn(move || drive_at_random(vehicle, terrain, 30.0 * minutes, seed));
            }
        }
    });
}
