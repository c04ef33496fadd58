//! Comparison with Project Chrono's kinematic sweeps, which are in `chrono/` under `GROUSER_SAMPLES`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::*;

/// The `[axle.linkage]` table for one suspension of `hard_points.tsv`.
fn linkage(folder: &Path, suspension: &str) -> LinkageSpec {
    let text = std::fs::read_to_string(folder.join("hard_points.tsv")).unwrap();
    let mut parts: BTreeMap<&str, BTreeMap<&str, String>> = BTreeMap::new();
    for cells in text.lines().map(|line| line.split('\t').collect::<Vec<_>>()) {
        if cells[0] == suspension {
            parts.entry(cells[1]).or_default().insert(cells[2], format!("[{}]", cells[3..].join(", ")));
        }
    }
    let mut links = Vec::new();
    let mut lines = Vec::new();
    for (&part, points) in &parts {
        let inner_and_outer = || format!("inner = {}, outer = {}", points["chassis"], points["upright"]);
        match part {
            "wheel" => lines.push(format!("wheel_centre = {}", points["centre"])),
            "tierod" => lines.push(format!("tie_rod = {{ {} }}", inner_and_outer())),
            "lateral" | "trailing link" => {
                // `ChMultiLink` fixes the axis that it calls the link's to the chassis, and vice versa.
                let pins = ["link", "chassis"]
                    .map(|on| &points[&*format!("universal joint axis {on} (a direction)")]);
                let joint = format!("universal_joint = [{}, {}]", pins[0], pins[1]);
                links.push(format!("{{ name = '{part}', {}, {joint} }}", inner_and_outer()));
            }
            "spring" | "damper" => {
                let carriers = [("arm", "lower_wishbone"), ("link", "trailing link"), ("upright", "upright")];
                let (point, on) =
                    carriers.into_iter().find(|carrier| points.contains_key(carrier.0)).unwrap();
                let (chassis, mount) = (&points["chassis"], &points[point]);
                lines.push(format!("{part} = {{ chassis = {chassis}, mount = {mount}, on = '{on}' }}"));
                if (part, on) == ("spring", "upright") {
                    lines.push(format!("strut = {{ top = {chassis}, bottom = {mount} }}"));
                }
            }
            _ => {
                let level = if part.starts_with("upper") { "upper" } else { "lower" };
                let [front, rear, outer] =
                    ["chassis front", "chassis back", "upright"].map(|name| &points[name]);
                lines.push(format!(
                    "{level}_wishbone = {{ front = {front}, rear = {rear}, outer = {outer} }}"
                ));
            }
        }
    }
    spec(&[&lines.join("\n"), &format!("link = [{}]", links.join(", "))])
}

#[test]
#[ignore = "needs Chrono's sweeps in the folder that GROUSER_SAMPLES names"]
fn hard_points_reproduce_chronos_sweeps() {
    let Some(samples) = std::env::var_os("GROUSER_SAMPLES") else { return };
    let folder = PathBuf::from(samples).join("chrono");
    for (suspension, file) in [
        ("hmmwv_front", "kin_hmmwv_front_rack.csv"),
        ("hmmwv_rear", "kin_hmmwv_rear.csv"),
        ("macpherson", "kin_macpherson_rack.csv"),
        ("multilink", "kin_multilink_rack.csv"),
    ] {
        let linkage = linkage(&folder, suspension);
        let [spring, damper] = linkage.assemble().unwrap().rest_lengths;
        let text = std::fs::read_to_string(folder.join(file)).unwrap();
        let headings: Vec<_> = text.lines().next().unwrap().split(',').collect();
        // Camber and toe in degrees, then the wheel centre, the spring and the damper in millimetres.
        let mut worst = [0.0_f64; 5];
        for cells in text.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>()) {
            let cell = |name: &str| -> f64 {
                cells[headings.iter().position(|heading| heading.starts_with(name)).unwrap()].parse().unwrap()
            };
            let side = if cells[0] == "left" { 1.0 } else { -1.0 };
            let pose = &linkage.sweep(&[cell("travel")], &[side * cell("tierod_inner_dy")]).unwrap()[0];
            let centre = Vec3::new(cell("centre_x"), side * cell("centre_y"), cell("centre_z"));
            let errors = [
                (camber(pose) - cell("camber")).to_degrees(),
                (-heading(pose) - cell("toe_in")).to_degrees(),
                (pose.position - linkage.local(centre.into())).norm() * 1e3,
                (spring - pose.spring - cell("spring_length")) * 1e3,
                (damper - pose.damper - cell("damper_length")) * 1e3,
            ];
            worst = std::array::from_fn(|index| worst[index].max(errors[index].abs()));
        }
        println!("{file}: {} rows, worst errors {worst:.6?}", text.lines().count() - 1);
        assert!(worst.iter().zip([0.01, 0.01, 0.1, 0.1, 0.1]).all(|(&error, limit)| error < limit));
    }
}
