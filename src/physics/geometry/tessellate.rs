//! Meshes of primitive shapes, centred on the origin. Vertices along their seams are duplicated, not welded.

use std::f64::consts::{PI, TAU};

use super::Mesh;
use crate::math::{Vec2, Vec3};

impl Mesh {
    /// A rectangle in the x-y plane.
    pub fn sheet(size: Vec2, segments: [u32; 2]) -> Self {
        let mut mesh = Self::default();
        mesh.add_grid(segments, |u, v| Vec3::new((u - 0.5) * size.x, (v - 0.5) * size.y, 0.0));
        mesh
    }

    /// A UV sphere. `segments` holds the divisions around the z axis, and from pole to pole.
    pub fn sphere(radius: f64, segments: [u32; 2]) -> Self {
        let mut mesh = Self::default();
        mesh.add_grid(segments, |u, v| {
            let ((sin, cos), (ring, depth)) = (libm::sincos(TAU * u), libm::sincos(PI * v));
            Vec3::new(ring * cos, ring * sin, -depth) * radius
        });
        mesh
    }

    pub fn cuboid(size: Vec3, segments: [u32; 3]) -> Self {
        let mut mesh = Self::default();
        for (axis, side) in (0..3).flat_map(|axis| [(axis, 0.5), (axis, -0.5)]) {
            let (along, across) = ((axis + 1) % 3, (axis + 2) % 3);
            mesh.add_grid([segments[along], segments[across]], |u, v| {
                let unit_position = Vec3::ith(axis, side)
                    + Vec3::ith(along, 2.0 * side * (u - 0.5))
                    + Vec3::ith(across, v - 0.5);
                unit_position.component_mul(&size)
            });
        }
        mesh
    }

    /// Appends a grid of quads with vertices at `position(u, v)`, for u and v from 0 to 1. The diagonals
    /// alternate, so that a membrane made from the grid has no preferred diagonal direction.
    fn add_grid(&mut self, [columns, rows]: [u32; 2], position: impl Fn(f64, f64) -> Vec3) {
        let first = self.vertices.len() as u32;
        for (column, row) in (0..=rows).flat_map(|row| (0..=columns).map(move |column| (column, row))) {
            self.vertices
                .push(position(f64::from(column) / f64::from(columns), f64::from(row) / f64::from(rows)));
            if column < columns && row < rows {
                let a = first + row * (columns + 1) + column;
                let (b, c, d) = (a + 1, a + columns + 2, a + columns + 1);
                self.indices.extend(if (column + row) % 2 == 0 {
                    [[a, b, c], [a, c, d]]
                } else {
                    [[a, b, d], [b, c, d]]
                });
            }
        }
    }
}
