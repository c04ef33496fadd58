//! Linkages whose motion has a closed form.

mod chrono;
mod refusals;

use super::*;
use crate::math::testing::assert_near;
use crate::math::{Quat, Vec3};

/// Equal, level wishbones 0.4 m long, with a vertical steering axis 0.1 m inboard of the wheel centre.
const WISHBONES: &str = "
wheel_centre = [0.0, 0.8, 0.3]
upper_wishbone = { front = [0.2, 0.3, 0.45], rear = [-0.2, 0.3, 0.45], outer = [0.0, 0.7, 0.45] }
lower_wishbone = { front = [0.2, 0.3, 0.15], rear = [-0.2, 0.3, 0.15], outer = [0.0, 0.7, 0.15] }
";
/// A tie rod that is equal and parallel to `WISHBONES`, on a steering arm 0.125 m long.
const TIE_ROD: &str = "tie_rod = { inner = [0.125, 0.3, 0.3], outer = [0.125, 0.7, 0.3] }\n";
/// A vertical push rod from the lower ball joint to a rocker with levers of 0.1 and 0.15 m at right angles.
const ROCKER: &str = "
spring = { chassis = [0.0, 0.2, 0.8], mount = [0.0, 0.6, 0.8], on = 'rocker' }
[rocker]
pivot = [0.0, 0.6, 0.65]
rod_inner = [0.0, 0.7, 0.65]
rod_outer = [0.0, 0.7, 0.15]
rod_on = 'lower_wishbone'
";
/// A strut that leans inwards, on a level wishbone.
const STRUT: &str = "
wheel_centre = [0.0, 0.7, 0.15]
lower_wishbone = { front = [0.2, 0.3, 0.15], rear = [-0.2, 0.3, 0.15], outer = [0.0, 0.7, 0.15] }
strut = { top = [0.0, 0.6, 0.75], bottom = [0.0, 0.65, 0.45] }
tie_rod = { inner = [0.125, 0.3, 0.15], outer = [0.125, 0.7, 0.15] }
";
const TRAVELS: [f64; 5] = [-0.2, -0.03, 0.0, 0.1, 0.25];

fn spec(parts: &[&str]) -> LinkageSpec {
    toml::from_str(&parts.join("\n")).unwrap()
}

/// Each of `TRAVELS` with its pose, straight ahead.
fn bump(parts: &[&str]) -> impl Iterator<Item = (f64, CornerPose)> + use<> {
    TRAVELS.into_iter().zip(spec(parts).sweep(&TRAVELS, &[0.0]).unwrap())
}

fn heading(pose: &CornerPose) -> f64 {
    let axis = pose.rotation * Vec3::y();
    (-axis.x).atan2(axis.y)
}

fn camber(pose: &CornerPose) -> f64 {
    -(pose.rotation * Vec3::y()).z.asin()
}

/// How far the end of a level arm falls short of its length when it has risen by `rise`.
fn sagitta(length: f64, rise: f64) -> f64 {
    length - (length * length - rise * rise).sqrt()
}

#[track_caller]
fn assert_pose(pose: &CornerPose, position: [f64; 3], rotation: Vec3) {
    assert_near((pose.position - Vec3::from(position)).norm(), 0.0, 1e-9);
    assert_near((pose.rotation * Quat::from_scaled_axis(-rotation)).imag().norm(), 0.0, 1e-9);
}

#[test]
fn equal_parallel_wishbones_carry_the_wheel_round_a_circle_without_turning_it() {
    for (travel, pose) in bump(&[WISHBONES, TIE_ROD]) {
        assert_pose(&pose, [0.0, -sagitta(0.4, travel), travel], Vec3::zeros());
        assert_eq!([pose.spring, pose.damper], [travel; 2]);
    }
}

#[test]
fn five_links_that_meet_in_pairs_move_like_two_wishbones() {
    let links = "wheel_centre = [0.0, 0.8, 0.3]
        link = [
            { inner = [0.2, 0.3, 0.45], outer = [0.0, 0.7, 0.45] },
            { inner = [-0.2, 0.3, 0.45], outer = [0.0, 0.7, 0.45] },
            { inner = [0.2, 0.3, 0.15], outer = [0.0, 0.7, 0.15] },
            { inner = [-0.2, 0.3, 0.15], outer = [0.0, 0.7, 0.15] },
            { inner = [0.125, 0.3, 0.3], outer = [0.125, 0.7, 0.3] },
        ]";
    for (travel, pose) in bump(&[links]) {
        assert_pose(&pose, [0.0, -sagitta(0.4, travel), travel], Vec3::zeros());
    }
    assert_eq!(spec(&[links]).steer_per_rack(), None);
    let poses = spec(&[links]).sweep(&[0.1], &[-0.05, 0.05]).unwrap();
    assert_eq!(poses[0].rotation, poses[1].rotation);
}

#[test]
fn arms_on_two_pivots_turn_the_wheel_about_their_axis() {
    let centre = Vec3::new(0.0, 0.8, 0.3);
    // A trailing arm, a swing axle and a semi-trailing arm, each 0.5 m from its axis.
    for axis in [Vec3::y(), Vec3::x(), Vec3::new(0.28, 0.96, 0.0)] {
        let inwards = axis.cross(&Vec3::z());
        let [pivot, second]: [[f64; 3]; 2] =
            [0.1, -0.3].map(|along| (centre + inwards * 0.5 + axis * along).into());
        let arm = format!("trailing_arm = {{ pivot = {pivot:?}, second_pivot = {second:?} }}");
        for (travel, pose) in bump(&["wheel_centre = [0.0, 0.8, 0.3]", &arm]) {
            let position = inwards * sagitta(0.5, travel) + Vec3::z() * travel;
            assert_pose(&pose, position.into(), axis * (travel / 0.5).asin());
        }
    }
}

#[test]
fn a_trailing_arm_on_a_ball_joint_turns_about_the_line_that_its_links_meet() {
    let arm = "wheel_centre = [0.0, 0.8, 0.3]
        trailing_arm = { pivot = [0.5, 0.7, 0.3] }
        link = [
            { inner = [0.5, 0.1, 0.3], outer = [0.0, 0.7, 0.45] },
            { inner = [0.5, 0.2, 0.3], outer = [0.0, 0.7, 0.15] },
        ]";
    for (travel, pose) in bump(&[arm]) {
        assert_pose(&pose, [sagitta(0.5, travel), 0.0, travel], Vec3::y() * (travel / 0.5).asin());
    }
}

#[test]
fn a_strut_points_from_the_ball_joint_to_its_top_mount() {
    for (travel, pose) in bump(&[STRUT]) {
        let (inwards, up) = (0.1 - sagitta(0.4, travel), 0.6 - travel);
        assert_near(camber(&pose), f64::atan2(0.1, 0.6) - inwards.atan2(up), 1e-9);
        assert_near(pose.spring, f64::hypot(0.1, 0.6) - inwards.hypot(up), 1e-9);
        assert_eq!(pose.damper, pose.spring);
    }
}

#[test]
fn the_rack_and_the_steering_arm_are_a_slider_crank() {
    let linkage = spec(&[WISHBONES, TIE_ROD]);
    assert_near(linkage.steer_per_rack().unwrap(), 1.0 / 0.125, 1e-9);
    for angle in [-0.9, -0.1, 0.6_f64] {
        let rack = 0.125 * angle.sin() + sagitta(0.4, 0.125 * (1.0 - angle.cos()));
        let poses = linkage.sweep(&[-0.1, 0.0], &[-1e-3, 0.0].map(|offset| rack + offset)).unwrap();
        assert_pose(&poses[3], [-0.1 * angle.sin(), 0.1 * (angle.cos() - 1.0), 0.0], Vec3::z() * angle);
    }
    let behind = spec(&[WISHBONES, &TIE_ROD.replace("0.125", "-0.125")]);
    assert_near(behind.steer_per_rack().unwrap(), -1.0 / 0.125, 1e-9);
}

#[test]
fn one_long_step_stays_on_the_branch_of_the_hard_points() {
    let pose = &spec(&[WISHBONES, TIE_ROD]).sweep(&[0.399], &[0.0]).unwrap()[0];
    assert_near(pose.position.y, -sagitta(0.4, 0.399), 1e-8);
    assert_near(heading(pose), 0.0, 1e-8);
}

#[test]
fn a_spring_halfway_along_a_wishbone_or_a_link_moves_half_as_far() {
    let link = "link = [{ name = 'toe', inner = [0.125, 0.3, 0.3], outer = [0.125, 0.7, 0.3] }]";
    let spring = "spring = { chassis = [0.0, 0.5, 0.65], mount = [0.0, 0.5, 0.15], on = 'lower_wishbone' }";
    let damper = "damper = { chassis = [0.125, 0.5, 0.9], mount = [0.125, 0.5, 0.3], on = 'toe' }";
    for (travel, pose) in bump(&[WISHBONES, link, spring, damper]) {
        let compression = |length: f64| length - (length - travel / 2.0).hypot(sagitta(0.4, travel) / 2.0);
        assert_near(pose.spring, compression(0.5), 1e-9);
        assert_near(pose.damper, compression(0.6), 1e-9);
    }
}

#[test]
fn a_link_on_a_universal_joint_turns_about_one_pin_and_then_the_other() {
    let link = "link = [{ inner = [0.125, 0.3, 0.3], outer = [0.125, 0.7, 0.3], \
        universal_joint = [[0.6, 0.0, 0.8], [-0.8, 0.0, 0.6]] }]";
    let spring = "spring = { chassis = [0.2, 0.6, 0.9], mount = [0.2, 0.6, 0.25], on = 'link.0' }";
    for (travel, pose) in bump(&[WISHBONES, link, spring]) {
        let (fixed, moving) = (Vec3::new(0.6, 0.0, 0.8), Vec3::new(-0.8, 0.0, 0.6));
        let along = Vec3::new(0.0, 0.4 - sagitta(0.4, travel), travel) / 0.4;
        let rotation = Quat::from_scaled_axis(fixed * along.dot(&moving).atan2(along.y))
            * Quat::from_scaled_axis(moving * -along.dot(&fixed).asin());
        assert_near((rotation * Vec3::y() - along).norm(), 0.0, 1e-12);
        let span = Vec3::new(0.075, 0.3, 0.6) - rotation * Vec3::new(0.075, 0.3, -0.05);
        assert_near(pose.spring, 0.65 - span.norm(), 1e-9);
    }
}

#[test]
fn a_rockers_motion_ratio_is_the_ratio_of_its_levers() {
    // The pull rod runs down from the upper ball joint, and its rocker turns the same way.
    let pull_rod = ROCKER.replace("0.65]", "0.0]").replace("0.8]", "0.15]").replace("0.7, 0.15", "0.7, 0.45");
    for rocker in [ROCKER, &pull_rod.replace("lower", "upper")] {
        let poses = spec(&[WISHBONES, TIE_ROD, rocker]).sweep(&[-1e-5, 1e-5], &[0.0]).unwrap();
        assert_near((poses[1].spring - poses[0].spring) / 2e-5, 0.15 / 0.1, 1e-6);
    }
}

#[test]
fn a_rocker_that_makes_a_parallelogram_with_its_wishbone_turns_with_it() {
    let rocker = ROCKER.replace("pivot = [0.0, 0.6", "pivot = [0.0, 0.3").replace("0.2, 0.8", "-0.1, 0.8");
    for (travel, pose) in bump(&[WISHBONES, TIE_ROD, &rocker.replace("0.6, 0.8", "0.3, 0.8")]) {
        let (sin, cos) = (travel / 0.4).asin().sin_cos();
        assert_near(pose.spring, 0.4 - (0.4 - 0.15 * sin).hypot(0.15 * (1.0 - cos)), 1e-9);
    }
}

#[test]
fn travel_counts_from_the_ride_height_and_rotation_from_the_hard_points() {
    let arm = "wheel_centre = [0.0, 0.8, 0.3]
        ride_travel = -0.1
        trailing_arm = { pivot = [0.5, 0.7, 0.3], second_pivot = [0.5, 0.2, 0.3] }";
    for (travel, pose) in bump(&[arm]) {
        let forward = sagitta(0.5, travel - 0.1) - sagitta(0.5, 0.1);
        assert_pose(&pose, [forward, 0.0, travel], Vec3::y() * ((travel - 0.1) / 0.5).asin());
    }
}

#[test]
fn drawn_links_and_rockers_keep_their_lengths() {
    for parts in [&["ride_travel = -0.02", WISHBONES, TIE_ROD, ROCKER][..], &["ride_travel = -0.05", STRUT]] {
        let (linkage, rack) = (spec(parts), 1e-3);
        let pose = &linkage.sweep(&[1e-3], &[rack]).unwrap()[0];
        assert!(linkage.rods().iter().any(|rod| rod.kind == RodKind::Spring));
        for Rod { ends: [from, to], kind } in linkage.rods() {
            let shortening =
                (to.point - from.point).norm() - (to.at(pose, rack) - from.at(pose, rack)).norm();
            assert_near(shortening, if kind == RodKind::Spring { pose.spring } else { 0.0 }, 2e-5);
        }
    }
}
