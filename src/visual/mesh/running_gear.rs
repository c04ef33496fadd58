//! Meshes of wheels, sprockets and track shoes. A wheel's axle is z.

use std::f64::consts::PI;

use super::{Mesh, MeshBuilder, Tint, circle};
use crate::math::{Pose, Vec2, Vec3, from_roll_pitch_yaw};

const RUBBER: Tint = Tint::fixed([0.17, 0.17, 0.18]);
const GROOVE: Tint = Tint::fixed([0.08; 3]);
const SHADOW: Tint = Tint::fixed([0.05; 3]);
/// Steel that running keeps bright.
const WORN_STEEL: Tint = Tint::fixed([0.66, 0.65, 0.62]);
/// A tyre with at least this radius has lugs and a steel wheel, and a smaller one ribs and an alloy wheel, m.
const HEAVY_TYRE_RADIUS: f64 = 0.4;

/// Calls `add` for each face of a wheel. For the second, the builder is turned over.
fn on_both_faces(builder: &mut MeshBuilder, mut add: impl FnMut(&mut MeshBuilder)) {
    for roll in [0.0, PI] {
        builder.pose = Pose::new(Vec3::zeros(), &from_roll_pitch_yaw([roll, 0.0, 0.0]));
        add(builder);
    }
    builder.pose = Pose::IDENTITY;
}

/// Adds a ring of nuts on a face of a wheel.
fn nuts(builder: &mut MeshBuilder, count: u32, radius: f64, size: f64, height: f64) {
    for centre in (0..count).map(|nut| circle((f64::from(nut) + 0.5) / f64::from(count)) * radius) {
        builder.polygon(
            &[0.0, 0.2, 0.4, 0.6, 0.8].map(|turns| (centre + circle(turns) * size).push(height)),
            Vec3::z(),
        );
    }
}

/// Adds a solid whose top has these corners, and whose sides reach to the same corners moved by `down`.
fn block(builder: &mut MeshBuilder, top: &[Vec3], down: Vec3) {
    let middle = top.iter().sum::<Vec3>() / top.len() as f64;
    builder.polygon(top, -down.normalize());
    for (from, to) in top.iter().zip(top.iter().cycle().skip(1)) {
        let normal = (to - from).cross(&down).normalize();
        builder
            .polygon(&[*from, *to, to + down, from + down], normal * normal.dot(&(from - middle)).signum());
    }
}

/// A tyre on its wheel. The wheel takes the mesh's colour.
pub fn tyre(radius: f64, half_width: f64) -> Mesh {
    let (mut builder, is_heavy) = (MeshBuilder::with_segments(28), radius >= HEAVY_TYRE_RADIUS);
    let (rim, depth, blocks) =
        if is_heavy { (0.54 * radius, 0.045 * radius, 20) } else { (0.67 * radius, 0.014 * radius, 28) };
    let (carcass, shoulder) = (radius - depth, (0.12 * radius).min(0.4 * half_width));
    on_both_faces(&mut builder, |builder| {
        let profile = [
            ([carcass, half_width - shoulder], [1.0, 0.15]),
            ([carcass - 0.35 * shoulder, half_width - 0.3 * shoulder], [0.7, 0.7]),
            ([(carcass + rim) / 2.0, half_width], [0.0, 1.0]),
            ([rim, half_width - 0.3 * shoulder], [-0.4, 0.9]),
        ];
        builder.tinted(RUBBER).lathe(&profile.map(|(point, normal)| (Vec2::from(point), Vec2::from(normal))));
        builder.tinted(GROOVE).creased_lathe(&[[carcass, 0.0], [carcass, half_width - shoulder]]);
        builder.tint = RUBBER;
        if !is_heavy {
            builder.creased_lathe(&[[radius, 0.05 * half_width], [radius, 0.36 * half_width]]);
        }
        for index in 0..blocks {
            let at = |turns: f64, across: f64, radius: f64| {
                (circle((f64::from(index) + turns) / f64::from(blocks)) * radius).push(across * half_width)
            };
            let (inner, length, sweep) = if is_heavy { (0.04, 0.6, 0.45) } else { (0.46, 0.8, 0.1) };
            let (outer, low) = (1.0 - 0.45 * shoulder / half_width, radius - 0.15 * shoulder);
            let top = [
                at(0.0, inner, radius),
                at(length, inner, radius),
                at(length + sweep, outer, low),
                at(sweep, outer, low),
            ];
            block(builder, &top, -at((length + sweep) / 2.0, 0.0, depth + 0.3 * shoulder));
        }
        let (face, dish) = (half_width - 0.3 * shoulder, (0.3 * rim).min(0.6 * half_width));
        builder.tinted(Tint::OWN).creased_lathe(&[
            [rim, face],
            [0.93 * rim, face],
            [0.88 * rim, face - dish],
        ]);
        if is_heavy {
            let hub = [
                [0.88 * rim, face - dish],
                [0.55 * rim, face - 0.4 * dish],
                [0.3 * rim, face - 0.4 * dish],
                [0.26 * rim, face],
                [0.0, face],
            ];
            builder.creased_lathe(&hub);
            nuts(builder.tinted(SHADOW), 8, 0.43 * rim, 0.045 * rim, face - 0.38 * dish);
            return;
        }
        builder.tinted(SHADOW).creased_lathe(&[[0.88 * rim, face - dish], [0.68 * rim, face - dish]]);
        builder
            .tinted(Tint::fixed([0.36; 3]))
            .creased_lathe(&[[0.68 * rim, face - dish], [0.0, face - dish]]);
        builder.tinted(Tint::OWN).creased_lathe(&[
            [0.26 * rim, face - dish],
            [0.22 * rim, face - 0.1 * dish],
            [0.0, face - 0.1 * dish],
        ]);
        for spoke in (0..5).map(|spoke| f64::from(spoke) / 5.0) {
            let corners = [(0.15, -0.11), (0.93, -0.022), (0.93, 0.022), (0.15, 0.11)];
            block(
                builder,
                &corners.map(|(reach, turns)| (circle(spoke + turns) * reach * rim).push(face - 0.15 * dish)),
                Vec3::z() * -0.8 * dish,
            );
        }
    });
    builder.finish()
}

/// A tracked vehicle's wheel: two dished discs with rubber tyres, between which the guide horns pass.
pub fn road_wheel(radius: f64, half_width: f64) -> Mesh {
    let (mut builder, gap) = (MeshBuilder::with_segments(22), 0.24 * half_width);
    let dish = half_width - (0.35 * radius).min(0.55 * half_width);
    on_both_faces(&mut builder, |builder| {
        let rim = 0.85 * radius;
        builder.tinted(Tint::shade(0.5)).creased_lathe(&[
            [0.3 * radius, 0.0],
            [0.3 * radius, gap],
            [radius, gap],
        ]);
        builder.tinted(RUBBER).creased_lathe(&[
            [radius, gap],
            [radius, 0.93 * half_width],
            [rim, half_width],
        ]);
        let disc = [
            [1.0, half_width],
            [0.92, half_width],
            [0.82, dish],
            [0.5, dish + 0.3 * (half_width - dish)],
            [0.27, dish + 0.3 * (half_width - dish)],
            [0.22, half_width],
            [0.0, half_width],
        ];
        builder.tinted(Tint::OWN).creased_lathe(&disc.map(|[reach, height]| [reach * rim, height]));
        nuts(builder.tinted(Tint::shade(0.35)), 8, 0.39 * rim, 0.05 * rim, dish + 0.32 * (half_width - dish));
    });
    builder.finish()
}

/// A sprocket: a drum with a toothed ring on each side. A gap between teeth lies on the x axis.
pub fn sprocket(pitch_radius: f64, half_width: f64, teeth: u32) -> Mesh {
    let (mut builder, thickness) =
        (MeshBuilder::with_segments(2 * teeth.min(16)), (0.16 * half_width).min(0.15 * pitch_radius));
    on_both_faces(&mut builder, |builder| {
        let (inner, dish) = (half_width - thickness, half_width - (0.4 * pitch_radius).min(0.5 * half_width));
        let drum = [
            [0.45, 0.0],
            [0.5, 0.7 * inner],
            [0.86, inner],
            [0.86, half_width],
            [0.62, half_width],
            [0.45, dish],
            [0.24, dish],
            [0.2, inner],
            [0.0, inner],
        ];
        builder.tinted(Tint::OWN).creased_lathe(&drum.map(|[reach, height]| [reach * pitch_radius, height]));
        nuts(
            builder.tinted(Tint::shade(0.35)),
            teeth.min(16),
            0.73 * pitch_radius,
            0.04 * pitch_radius,
            half_width * 1.004,
        );
        builder.tint = WORN_STEEL;
        for tooth in 0..teeth {
            // The outline, as a fraction of the pitch radius and of the angle from one gap to the next.
            let outline =
                [(0.84, 0.12), (1.02, 0.27), (1.17, 0.43), (1.17, 0.57), (1.02, 0.73), (0.84, 0.88)];
            let corner = |(reach, fraction): (f64, f64)| {
                (circle((f64::from(tooth) + fraction) / f64::from(teeth)) * reach * pitch_radius)
                    .push(half_width * 0.998)
            };
            block(builder, &outline.map(corner), Vec3::z() * -thickness);
        }
    });
    builder.finish()
}

/// A track shoe: a steel plate with two rubber pads on the outside, +z, a guide horn on the inside, and a pin whose ends
/// carry the connectors to the next shoe.
pub fn shoe(half_size: &Vec3, horn_height: f64) -> Mesh {
    let (mut builder, scaled) =
        (MeshBuilder::default(), |x: f64, y: f64, z: f64| half_size.component_mul(&Vec3::new(x, y, z)));
    builder.cuboid(scaled(0.0, 0.0, -0.4), scaled(0.84, 0.92, 0.6));
    builder.tinted(Tint::shade(0.6)).cuboid(scaled(1.0, 0.0, -0.3), scaled(0.2, 0.9, 0.3));
    for side in [1.0, -1.0] {
        let pad =
            [(-0.66, 0.12), (0.5, 0.12), (0.66, 0.82), (-0.5, 0.82)].map(|(x, y)| scaled(x, side * y, 1.0));
        block(builder.tinted(Tint::fixed([0.13; 3])), &pad, scaled(0.0, 0.0, -0.8));
        builder.tinted(WORN_STEEL).cuboid(scaled(1.0, side * 0.96, -0.25), scaled(0.5, 0.06, 0.55));
    }
    let horn = [(0.6, 0.11, -half_size.z), (0.2, 0.05, -half_size.z - horn_height)];
    let corners = horn.map(|(x, y, z)| {
        [(x, y), (-x, y), (x, -y), (-x, -y)].map(|(x, y)| scaled(x, y, 0.0) + Vec3::z() * z)
    });
    builder.tinted(WORN_STEEL).convex_hull(&corners.concat());
    builder.finish()
}
