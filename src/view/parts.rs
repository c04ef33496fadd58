//! Procedural render meshes for vehicle parts that have no collision shape, or need more detail than it has.

use std::f64::consts::TAU;

use super::meshes::{MeshBuilder, SEGMENTS, SharedMesh};
use crate::math::{Vec2, Vec3};

/// An open cylinder of unit radius, from 0 to 1 along z.
pub fn rod() -> SharedMesh {
    let mut builder = MeshBuilder::default();
    builder.lathe(&[(Vec2::x(), Vec2::x()), (Vec2::new(1.0, 1.0), Vec2::x())]);
    builder.finish()
}

/// A hand wheel about the z axis, with spokes along y and -x.
pub fn hand_wheel(radius: f64) -> SharedMesh {
    let (mut builder, grip_radius) = (MeshBuilder::default(), 0.09 * radius);
    let normals =
        (0..=12).map(|step| (TAU * f64::from(step) / 12.0).sin_cos()).map(|(sin, cos)| Vec2::new(cos, sin));
    builder.lathe(
        &normals.map(|normal| (Vec2::x() * radius + normal * grip_radius, normal)).collect::<Vec<_>>(),
    );
    builder.rounded_cylinder(0.2 * radius, grip_radius / 2.0, grip_radius);
    builder.cuboid(Vec3::zeros(), Vec3::new(1.3 * grip_radius, radius, grip_radius / 2.0));
    builder
        .cuboid(Vec3::x() * (-radius / 2.0), Vec3::new(radius / 2.0, 1.3 * grip_radius, grip_radius / 2.0));
    builder.finish()
}

/// Spokes and a rim on both faces of a wheel whose axle is z, which make its rotation visible.
pub fn spokes(rim_radius: f64, half_width: f64) -> SharedMesh {
    const SPOKES: u32 = 5;
    let mut builder = MeshBuilder::default();

    for side in [1.0, -1.0] {
        let point = |radius: f64, turns: f64| {
            Vec3::new(radius * (TAU * turns).cos(), radius * (TAU * turns).sin(), side * (half_width + 0.003))
        };
        for turns in (0..SPOKES).map(|spoke| f64::from(spoke) / f64::from(SPOKES)) {
            let spoke = [
                point(0.0, 0.0),
                point(0.3 * rim_radius, turns - 0.1),
                point(rim_radius, turns - 0.025),
                point(rim_radius, turns + 0.025),
                point(0.3 * rim_radius, turns + 0.1),
            ];
            builder.polygon(&spoke, Vec3::z() * side);
        }
        for [from, to] in (0..SEGMENTS)
            .map(|segment| [segment, segment + 1].map(|end| f64::from(end) / f64::from(SEGMENTS)))
        {
            builder.polygon(
                &[
                    point(0.88 * rim_radius, from),
                    point(rim_radius, from),
                    point(rim_radius, to),
                    point(0.88 * rim_radius, to),
                ],
                Vec3::z() * side,
            );
        }
    }
    builder.finish()
}

/// A sprocket about the z axis: a drum with a toothed ring on each side.
pub fn sprocket(pitch_radius: f64, half_width: f64, teeth: u32) -> SharedMesh {
    let mut builder = MeshBuilder::default();
    builder.rounded_cylinder(0.45 * pitch_radius, half_width, 0.05 * pitch_radius);
    for (tooth, side) in (0..teeth).flat_map(|tooth| [(tooth, 1.0), (tooth, -1.0)]) {
        // One tooth's outline, as (radius / pitch radius, fraction of the angle from one gap to the next).
        let outline = [(0.4, 0.0), (0.4, 1.0), (0.88, 0.0), (0.88, 1.0), (1.16, 0.42), (1.16, 0.58)];
        let corner = |(radius_ratio, fraction): (f64, f64), depth: f64| {
            let (sin, cos) = (TAU * (f64::from(tooth) + fraction) / f64::from(teeth)).sin_cos();
            Vec3::new(
                radius_ratio * pitch_radius * cos,
                radius_ratio * pitch_radius * sin,
                side * depth * half_width,
            )
        };
        builder.convex_hull(&[0.85, 1.0].map(|depth| outline.map(|point| corner(point, depth))).concat());
    }
    builder.finish()
}

/// A track shoe: a plate with a rubber pad on the outside, +z, and a guide horn on the inside.
pub fn shoe(half_size: &Vec3) -> SharedMesh {
    let mut builder = MeshBuilder::default();
    let scaled = |x: f64, y: f64, z: f64| half_size.component_mul(&Vec3::new(x, y, z));
    builder.cuboid(scaled(0.0, 0.0, -0.35), scaled(0.92, 1.0, 0.65));
    builder.cuboid(scaled(0.0, 0.0, 0.6), scaled(0.66, 0.8, 0.4));
    let horn = [(0.6, 0.12, -1.0), (0.15, 0.05, -3.6)]
        .map(|(x, y, z)| [scaled(x, y, z), scaled(-x, y, z), scaled(x, -y, z), scaled(-x, -y, z)]);
    builder.convex_hull(&horn.concat());
    builder.finish()
}
