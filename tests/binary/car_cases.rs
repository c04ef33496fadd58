//! A semi-trailer, a skid-steered robot and a parked car, from the files in `tests/cases`.

use crate::support::*;

#[test]
fn a_semi_trailer_with_three_equal_axles_loads_them_alike() {
    let dir = TestDir::with_case("semi-trailer");
    dir.json("run semi-refused.toml --duration 1 --telemetry out.csv");
    let row = dir.telemetry("out.csv").pop().unwrap();
    assert!((row["trailer_coupling_force_z"] / 9807.0 - 9.4).abs() < 0.1, "{row:?}");
    for axle in 0..3 {
        assert!((2.0 * row[&format!("trailer_axle{axle}_left_load")] / 9807.0 - 7.5).abs() < 0.1, "{row:?}");
    }
}

#[test]
fn a_vehicle_with_no_steered_axle_turns_by_skidding() {
    let dir = TestDir::with_case("not-modelled");
    dir.json("run --vehicle skid.toml --inputs turn.csv --telemetry out.csv");
    assert!(dir.telemetry("out.csv").pop().unwrap()["yaw_rate"] > 0.2);
}

#[test]
fn parked_steering_is_opposed_both_ways() {
    let dir = TestDir::with_case("not-modelled");
    dir.json("run --vehicle sedan --inputs park.csv --telemetry out.csv");
    let rows = dir.telemetry("out.csv");
    assert!(rows[210]["steering_torque"] < -3.0 && rows[700]["steering_torque"] > 3.0);
}
