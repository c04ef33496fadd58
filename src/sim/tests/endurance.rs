//! Seeded random driving of every built-in vehicle. `GROUSER_MINUTES=60` makes it an hour for each.

use super::*;
use crate::files::Kind;

/// Beyond this from the start it heads back, to stay among the obstacles, m.
const RANGE: f64 = 130.0;

fn drive_at_random(vehicle: &str, terrain: &str, seconds: f64, seed: u64) {
    let (mut drive, mut random) =
        (start(vehicle, &[&format!("terrain={terrain}")]), fastrand::Rng::with_seed(seed));
    let (home, mut allocations, mut distance, mut stood_up, mut stuck_for) =
        (drive.position(), 0, 0.0, 0, 0.0);
    while drive.0.time() < seconds {
        let (from, hold) = (drive.position(), 0.5 + 3.0 * random.f64());
        let to_home = drive.chassis().pose().local_point(&home);
        let input = DriverInput {
            steering: if to_home.norm() > RANGE {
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
            ..COAST
        };
        allocations += count_allocations(|| drive.hold(input, hold));
        let (pose, place) =
            (*drive.chassis().pose(), format!("{vehicle} on {terrain} at {:.1} s", drive.0.time()));
        assert!(drive.read().values().all(|value| value.is_finite()), "{place}");
        // The ground is below it, or in a rut no more than the soil's depth above.
        let ground = drive.0.render_scene().ground.clone();
        let below = crate::physics::collision::cast_ray(
            &ground.shape,
            &ground.pose,
            &(pose.position + Vec3::z() * 0.7),
            &-Vec3::z(),
            100.0,
        );
        assert!(
            below.is_some_and(|hit| hit.distance > 0.0) && drive.0.recoveries() == stood_up,
            "{place} fell through"
        );
        distance += (pose.position - from).norm();
        stuck_for = if (pose.position - from).norm() < 0.3 * hold { stuck_for + hold } else { 0.0 };
        if stuck_for > 20.0 {
            (stuck_for, stood_up) = (0.0, 0);
            drive.0.reset();
        } else if pose.axis(2).z < 0.2 {
            stood_up += 1;
            drive.0.recover();
        }
    }
    println!("{vehicle} on {terrain}: {:.1} km, {allocations} allocations", distance / 1e3);
    assert!(
        distance > 0.5 * seconds && allocations == 0,
        "{vehicle} on {terrain}: {distance} m, {allocations} allocations"
    );
}

#[test]
#[ignore = "an endurance test; tools/test runs it"]
fn random_driving_ends_with_no_nan_no_fall_through_the_ground_and_no_allocation() {
    let minutes: f64 = std::env::var("GROUSER_MINUTES").map_or(0.5, |minutes| minutes.parse().unwrap());
    std::thread::scope(|scope| {
        for (seed, vehicle) in (1..).zip(Kind::Vehicle.names()) {
            for terrain in ["proving-ground", "off-road"] {
                scope.spawn(move || drive_at_random(vehicle, terrain, 30.0 * minutes, seed));
            }
        }
    });
}
