//! Triangle meshes of vehicles, roads and scenery, generated from their descriptions. They belong to no renderer, so the
//! window and the export to Foxglove show the same shapes.

mod bodywork;
mod builder;
mod parts;
pub mod roads;
mod running_gear;
pub mod scenery;
#[cfg(test)]
mod tests;

pub use self::builder::{MeshBuilder, circle};
#[cfg(feature = "view")]
pub use self::parts::Material;
pub use self::parts::{Part, parts_of};
use super::{Colour, ModelPiece};
use crate::math::{Vec2, Vec3};
use crate::physics::geometry::{self, Shape};

/// The period of a texture that repeats over a surface, m.
pub const TEXTURE_REPEAT: f64 = 10.0;
/// A mesh with more triangles than this is smooth-shaded, which takes far less memory than flat shading.
const MAX_FLAT_SHADED_TRIANGLES: usize = 50_000;

/// A vertex's colour: either a factor on the colour of whatever the mesh is drawn for, or a matt colour of its own.
#[derive(Clone, Copy, PartialEq)]
pub struct Tint {
    pub colour: [f32; 3],
    pub is_factor: bool,
}

impl Tint {
    pub const OWN: Self = Self::shade(1.0);

    pub const fn shade(factor: f32) -> Self {
        Self { colour: [factor; 3], is_factor: true }
    }

    pub const fn fixed(colour: [f32; 3]) -> Self {
        Self { colour, is_factor: false }
    }

    pub fn applied_to(self, colour: Colour) -> Colour {
        [0, 1, 2].map(|channel| {
            f64::from(self.colour[channel]) * if self.is_factor { colour[channel] } else { 1.0 }
        })
    }
}

#[derive(Clone, Copy)]
pub struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: [f64; 2],
    pub tint: Tint,
}

/// The triangles are anticlockwise from the front.
#[derive(Default)]
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub triangles: Vec<[u32; 3]>,
}

impl Mesh {
    pub fn of_shape(shape: &Shape) -> Self {
        match shape {
            Shape::Mesh(mesh) if mesh.mesh.indices.len() > MAX_FLAT_SHADED_TRIANGLES => {
                Self::of_terrain(&mesh.mesh, Vec2::zeros(), Vec2::repeat(TEXTURE_REPEAT))
            }
            _ => {
                let mut builder = MeshBuilder::default();
                builder.shape(shape);
                builder.finish()
            }
        }
    }

    /// A smooth-shaded mesh whose triangles all face upwards. The texture is projected from above, and spans the
    /// rectangle of `size` that starts at `corner`.
    pub fn of_terrain(mesh: &geometry::Mesh, corner: Vec2, size: Vec2) -> Self {
        let (mut normals, mut triangles) = (vec![Vec3::zeros(); mesh.vertices.len()], mesh.indices.clone());
        for (corners, triangle) in triangles.iter_mut().zip(mesh.triangles()) {
            let area = triangle.area_vector();
            corners.iter().for_each(|&corner| normals[corner as usize] += area * area.z.signum());
            if area.z < 0.0 {
                corners.reverse();
            }
        }
        let vertex = |(&position, normal): (&Vec3, Vec3)| Vertex {
            position,
            normal: normal.try_normalize(0.0).unwrap_or(Vec3::z()),
            uv: (position.xy() - corner).component_div(&size).into(),
            tint: Tint::OWN,
        };
        Self { vertices: mesh.vertices.iter().zip(normals).map(vertex).collect(), triangles }
    }

    pub fn of_model(piece: &ModelPiece) -> Self {
        let vertices = piece.vertices.iter().map(|&(position, normal, uv)| Vertex {
            position,
            normal,
            uv,
            tint: Tint::OWN,
        });
        Self { vertices: vertices.collect(), triangles: piece.triangles.clone() }
    }

    /// Moves the mesh so that its first vertex is at the origin, and returns where that was. A renderer's 32-bit
    /// coordinates are then precise even for a mesh in surveyed coordinates.
    pub fn move_to_origin(&mut self) -> Vec3 {
        let origin = self.vertices.first().map_or(Vec3::zeros(), |vertex| vertex.position);
        let whole_repeats = self.vertices.first().map_or([0.0; 2], |vertex| vertex.uv.map(f64::floor));
        for vertex in &mut self.vertices {
            vertex.position -= origin;
            // A texture that does not repeat has coordinates within 0 and 1, and is left as it is.
            if whole_repeats.iter().any(|repeats| repeats.abs() > 16.0) {
                vertex.uv = [0, 1].map(|axis| vertex.uv[axis] - whole_repeats[axis]);
            }
        }
        origin
    }
}
