//! Tracks that move soil: digging in, bellying, and pushing soil ahead and aside.

use super::*;
use crate::math::Vec2;

const SAND: &str = "terrain.material=[{ name = 'sand' }]";
/// A soil that the M113's weight hardly compacts.
const FIRM_SOIL: &str = "terrain.material.0.soil={ n = 1, k_c = 0, k_phi = 2e7, cohesion = 1000, friction_angle = 0.35, shear_modulus = 0.02 }";
const FIRST_GEAR: DriverInput = DriverInput { gear: Gear::Manual(1), ..FULL_THROTTLE };

/// Runs in first gear for `seconds`, with the hull tethered to where it started.
fn spin_tethered(drive: &mut Drive, seconds: f64) -> f64 {
    let mut slid = 0.0;
    for _ in 0..(seconds * 1000.0) as u32 {
        let tether = drive.position().xy() * -2e6 - drive.chassis().velocity.linear.xy() * 2e5;
        drive.0.pull_chassis(tether.push(0.0), &Vec3::new(0.0, 0.0, -0.98));
        drive.hold(FIRST_GEAR, 0.001);
        slid += drive.get("left_sprocket_speed") * 0.2451 / 1000.0;
    }
    slid
}

#[test]
fn a_spinning_track_digs_in_by_its_grousers_height_for_each_length_that_it_slides() {
    let sinkage_per_metre = |grouser: f64| {
        let mut drive = start("m113", &[FIRM_SOIL, &format!("vehicle.tracks.shoe.grouser_height={grouser}")]);
        spin_tethered(&mut drive, 3.0);
        let height = drive.get("z");
        let slid = spin_tethered(&mut drive, 4.0);
        (height - drive.get("z")) / slid
    };
    assert_near(sinkage_per_metre(0.0), 0.0, 0.001);
    // The track is 2.667 m long on the ground.
    assert_near(sinkage_per_metre(0.04) / (0.04 / 2.667), 1.0, 0.4);
}

#[test]
fn a_tank_that_has_dug_down_onto_its_belly_is_stuck() {
    let weak_soil = "terrain.material.0.soil={ n = 1, k_c = 0, k_phi = 1e6, cohesion = 1000, friction_angle = 0.3, shear_modulus = 0.02, depth = 0.8 }";
    let mut drive = start("m113", &[weak_soil]);
    drive.hold(FIRST_GEAR, 3.0);
    assert!(drive.speed() > 1.0, "it drives until it digs in");
    drive.0.reset();
    spin_tethered(&mut drive, 20.0);
    let on_belly: f64 = drive
        .0
        .world()
        .system()
        .compliant_contacts
        .iter()
        .map(|contact| contact.corner_impulses.sum() * 1000.0)
        .sum();
    assert!(on_belly > 11294.0 * GRAVITY / 4.0, "{on_belly} N at {}", drive.get("z"));
    let stuck_at = drive.position();
    drive.hold(FIRST_GEAR, 5.0);
    assert!(
        (drive.position() - stuck_at).xy().norm() < 0.2 && drive.get("left_slip") > 0.9,
        "{:?}",
        drive.read()
    );
}

#[test]
fn a_crate_that_spins_on_soil_stops_as_friction_at_its_corners_gives() {
    let spinning = "body=[{ name = 'crate', box.size = [1, 1, 0.2], mass = 100, position = [0, 20, 0.1], angular_velocity = [0, 0, 5] }]";
    let soil = "terrain.material.0.soil={ n = 1, k_c = 0, k_phi = 2e7, cohesion = 0, friction_angle = 0.35, shear_modulus = 0.02 }";
    let mut drive = start("sedan", &[soil, spinning]);
    drive.hold(FULL_BRAKE, 1.0);
    // The corners are √0.5 m from the centre, and the radius of gyration is √(1/6) m.
    let deceleration = 0.35_f64.tan() * GRAVITY * 0.5_f64.sqrt() * 6.0;
    let forwards =
        drive.0.world().bodies().iter().find(|body| &*body.name == "crate").unwrap().pose().axis(0);
    assert_near(forwards.y.atan2(forwards.x), 25.0 / (2.0 * deceleration), 0.05);
}

#[test]
fn a_track_heaps_soil_beside_its_rut() {
    let mut drive = start("m113", &[SAND]);
    drive.run_with(6.0, |drive| drive.cruise(2.0, 0.0));
    let depth = |y: f64| {
        (0..10)
            .map(|step| drive.0.world().ruts().depth_at(&Vec2::new(3.0 + 0.2 * f64::from(step), y)))
            .sum::<f64>()
            / 10.0
    };
    let across: Vec<f64> = (0..12).map(|cell| depth(0.2 * f64::from(cell))).collect();
    let [rut, heaps] =
        [1.0, -1.0].map(|sign| across.iter().map(|depth| (depth * sign).max(0.0)).sum::<f64>());
    assert!(depth(1.08) > 0.03 && depth(1.47) < 0.0 && depth(0.69) < 0.0, "{across:?}");
    assert_near(heaps / rut, 0.4, 0.08);
}

#[test]
fn a_sunken_track_that_is_dragged_sideways_meets_rankines_passive_earth_pressure() {
    // A soil with no cohesion or friction holds the shoes only by its weight, and lets them sink to its depth.
    let soil = "terrain.material.0.soil={ n = 1, k_c = 0, k_phi = 2e4, cohesion = 0, friction_angle = 0, shear_modulus = 0.002, depth = 0.25 }";
    let mut drive = start("m113", &[soil]);
    let mut force = 0.0;
    for step in 0..3000 {
        let pull = 1e5 * (0.3 - drive.chassis().velocity.linear.y);
        drive.0.pull_chassis(Vec3::y() * pull, &Vec3::new(0.0, 0.0, -0.98));
        drive.hold(FULL_BRAKE, 0.001);
        force += if step >= 2000 { pull / 1000.0 } else { 0.0 };
    }
    // Each track has about 3.2 m in the soil. The heap in front of it makes the wall higher than the rut.
    let without_heap = 2.0 * 3.2 * 0.5 * 1600.0 * GRAVITY * 0.25 * 0.25;
    assert!((0.9..3.0).contains(&(force / without_heap)), "{force} against {without_heap}");
}
