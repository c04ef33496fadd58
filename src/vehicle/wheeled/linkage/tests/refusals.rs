//! Linkages that are refused, with the part and the place.

use super::*;

#[track_caller]
fn assert_error(error: Option<(String, String)>, key: &str, words: &str) {
    assert!(error.as_ref().is_some_and(|error| error.0 == key && error.1.contains(words)), "{error:?}");
}

#[track_caller]
fn assert_invalid(parts: &[&str], key: &str, words: &str) {
    let linkage = spec(parts);
    assert_error(Check::first_error(&linkage), key, words);
    assert_error(linkage.sweep(&[0.0], &[0.0]).err(), key, words);
    assert!(linkage.rods().is_empty() && linkage.steer_per_rack().is_none());
}

#[track_caller]
fn assert_refused(parts: &[&str], [travel, rack]: [f64; 2], key: &str, words: &str) {
    assert_eq!(Check::first_error(&spec(parts)), None);
    assert_error(spec(parts).sweep(&[travel], &[rack]).err(), key, words);
}

#[test]
fn a_wrong_count_of_constraints_names_what_is_missing_or_too_many() {
    assert_invalid(&["wheel_centre = [0.0, 0.8, 0.3]"], "wheel_centre", "has 0; add 5 more");
    assert_invalid(&[WISHBONES], "lower_wishbone", "add a `tie_rod` or a `link`");
    let strut = "strut = { top = [0.0, 0.6, 0.75], bottom = [0.0, 0.65, 0.45] }";
    assert_invalid(&[WISHBONES, TIE_ROD, strut], "tie_rod", "`strut` 2, `tie_rod` 1); remove 2");
}

#[test]
fn the_points_of_the_right_side_are_refused() {
    let mirrored = |text: &str| text.replace(", 0.", ", -0.");
    assert_invalid(&[&mirrored(WISHBONES), &mirrored(TIE_ROD)], "wheel_centre", "describe the right side");
}

#[test]
fn degenerate_parts_are_refused() {
    let point = "tie_rod = { inner = [0.1, 0.7, 0.3], outer = [0.1, 0.7, 0.3] }";
    assert_invalid(&[WISHBONES, point], "tie_rod.outer", "1 mm from `inner`");
    let flat = WISHBONES.replace("[0.0, 0.7, 0.45]", "[0.0, 0.3, 0.45]");
    assert_invalid(&[&flat, TIE_ROD], "upper_wishbone.outer", "line through its pivots");
    assert_invalid(&[WISHBONES, &TIE_ROD.replace("0.7", "700.0")], "tie_rod.outer.1", "from -100 to 100");
    assert_invalid(&[WISHBONES, &TIE_ROD.replace("0.7", "nan")], "tie_rod.outer.1", "NaN");
    let link =
        |extra: &str| format!("link = [{{ inner = [0.1, 0.3, 0.3], outer = [0.1, 0.7, 0.3], {extra} }}]");
    assert_invalid(&[WISHBONES, &link("name = 'upright'")], "link.0.name", "already named");
    let pins = link("universal_joint = [[1.0, 0.0, 0.0], [0.0, 0.0, 0.0]]");
    assert_invalid(&[WISHBONES, &pins], "link.0.universal_joint", "one plane");
    assert_invalid(&[WISHBONES, &link("name = 'toe'"), "rack_travel = 0.05"], "rack_travel", "no effect");
}

#[test]
fn a_mount_must_be_on_a_part_that_exists() {
    let spring = "spring = { chassis = [0.0, 0.5, 0.65], mount = [0.0, 0.5, 0.15], on = 'rocker' }";
    assert_invalid(&[WISHBONES, TIE_ROD, spring], "spring.on", "`upper_wishbone`, `lower_wishbone`, but");
    assert_invalid(
        &[WISHBONES, TIE_ROD, &ROCKER.replace("lower_wishbone", "rocker")],
        "rocker.rod_on",
        "one of",
    );
    assert_invalid(
        &[WISHBONES, TIE_ROD, &ROCKER.replace("'rocker'", "'upright'")],
        "rocker",
        "needs a `spring`",
    );
}

#[test]
fn a_singular_linkage_is_refused() {
    let on_the_steering_axis = TIE_ROD.replace("[0.125, 0.7", "[0.0, 0.7");
    assert_invalid(&[WISHBONES, &on_the_steering_axis], "tie_rod", "leaves the upright loose");
    let above = "trailing_arm = { pivot = [0.0, 0.7, 0.8], second_pivot = [0.0, 0.2, 0.8] }";
    assert_invalid(
        &["wheel_centre = [0.0, 0.8, 0.3]", above],
        "trailing_arm",
        "do not let the wheel centre rise",
    );
}

#[test]
fn a_ride_height_out_of_reach_cannot_assemble() {
    let arm = "wheel_centre = [0.0, 0.8, 0.3]
        trailing_arm = { pivot = [0.5, 0.7, 0.3], second_pivot = [0.5, 0.2, 0.3] }";
    assert_invalid(
        &["ride_travel = -0.6", arm],
        "ride_travel",
        "`trailing_arm` locks at a travel of -0.5000 m",
    );
    assert_refused(&[arm], [0.6, 0.0], "trailing_arm", "at a travel of 0.5000 m");
}

#[test]
fn a_short_wishbone_locks_when_it_is_in_line_with_the_upright() {
    // The wheel centre and the tie rod are level with the lower ball joint, so the travel is that joint's. It
    // locks 0.3 + 0.1 m from the upper pivots, where two circles of radius 0.4 m cross.
    let short = WISHBONES.replace("0.3, 0.45", "0.6, 0.45").replace("[0.0, 0.8, 0.3]", "[0.0, 0.7, 0.15]");
    let rise = 0.15 - (0.4_f64.powi(2) - 0.045).sqrt() / 2.0_f64.sqrt();
    let tie_rod = TIE_ROD.replace("0.3]", "0.15]");
    assert_refused(
        &[&short, &tie_rod],
        [-0.15, 0.0],
        "upper_wishbone",
        &format!("at a travel of {rise:.4} m"),
    );
}

#[test]
fn a_short_link_locks_in_bump_and_is_named() {
    let link = "link = [{ name = 'toe', inner = [0.125, 0.62, 0.3], outer = [0.125, 0.7, 0.3] }]";
    assert_refused(
        &[WISHBONES, link],
        [0.1, 0.0],
        "link.0",
        "`toe` locks or goes over centre at a travel of 0.0",
    );
}

#[test]
fn steering_locks_when_the_tie_rod_is_in_line_with_the_steering_arm() {
    let rack = 0.4 - (0.525_f64.powi(2) - 0.125_f64.powi(2)).sqrt();
    assert_refused(&[WISHBONES, TIE_ROD], [0.0, -0.15], "tie_rod", &format!("a rack of {rack:.4} m"));
}

#[test]
fn a_tie_rod_that_passes_square_to_the_rack_goes_over_centre() {
    let tie_rod = "tie_rod = { inner = [0.4, 0.57, 0.3], outer = [0.0, 0.58, 0.3] }";
    assert_refused(&[WISHBONES, tie_rod], [0.0, 0.03], "tie_rod", "steers the wheel no further");
}

#[test]
fn a_rocker_locks_when_its_rod_outruns_its_lever() {
    assert_refused(&[WISHBONES, TIE_ROD, ROCKER], [-0.15, 0.0], "rocker", "at a travel of -0.1500 m");
    let square = ROCKER.replace("rod_on", "second_pivot = [0.0, 0.6, 0.9]\nrod_on");
    assert_invalid(&[WISHBONES, TIE_ROD, &square], "rocker", "no lever arm");
}

#[test]
fn a_spring_must_shorten_throughout_the_travel() {
    let spring =
        |top: &str| format!("spring = {{ chassis = {top}, mount = [0.0, 0.7, 0.15], on = 'upright' }}");
    assert_invalid(&[WISHBONES, TIE_ROD, &spring("[0.0, 0.7, -0.2]")], "spring", "motion ratio is -1.000");
    assert_refused(
        &[WISHBONES, TIE_ROD, &spring("[0.0, 0.4, 0.17]")],
        [0.15, 0.0],
        "spring",
        "travel of 0.1500 m",
    );
}

#[test]
fn a_sweep_to_no_finite_place_is_refused() {
    for place in [[f64::NAN, 0.0], [f64::INFINITY, 0.0], [0.0, f64::NEG_INFINITY], [0.0, f64::NAN]] {
        assert!(spec(&[WISHBONES, TIE_ROD]).sweep(&[place[0]], &[place[1]]).is_err());
    }
}
