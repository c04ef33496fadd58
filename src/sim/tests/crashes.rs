//! Tanks that strike a wall at an angle, with the edge of a track.

use super::*;

#[test]
fn a_tank_that_glances_off_a_wall_keeps_its_tracks() {
    for (tank, degrees, run_up, height) in
        [("mbt", 30.0_f64, 25.0, 1.2), ("mbt", 65.0, 50.0, 1.3), ("m113", 45.0, 50.0, 0.8)]
    {
        let (angle, (sin, cos)) = (degrees.to_radians(), libm::sincos(degrees.to_radians()));
        let wall_position = [run_up + 4.0 + 2.0 * cos, 2.0 * sin, height / 2.0];
        let mut drive = start(
            tank,
            &[&format!(
                "terrain.obstacle=[{{ box = {{ size = [4, 60, {height}] }}, position = {wall_position:?}, rotation = [0, 0, {angle}] }}]"
            )],
        );
        let mut max_opening = 0.0_f64;
        for _ in 0..110 {
            drive.hold(FULL_THROTTLE, 0.1);
            max_opening = max_opening.max(drive.total("_link_opening"));
        }
        assert!(drive.get("yaw").abs() > 0.02, "the {tank} must hit the wall");
        // No link opens by a tenth of the shoe pitch, and misalignment stays below a guide horn's height.
        assert!(
            max_opening < 0.015 && drive.total("_misalignment") < 0.05,
            "{tank} at {degrees}°: {max_opening}, {}",
            drive.total("_misalignment")
        );
    }
}
