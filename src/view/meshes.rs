//! Uploads meshes to the GPU, and builds the few that only the window needs.

use std::rc::Rc;

use super::render::{self, Drawable, Texture, tinted_vertex};
use crate::math::{Vec2, Vec3};
use crate::physics::geometry::Shape;
use crate::visual::mesh::{Material, Mesh, MeshBuilder, circle};

/// The half width of the quad that stands for an infinite plane, m. Haze hides its edge.
const PLANE_HALF_WIDTH: f64 = 3500.0;

pub type SharedMesh = Rc<render::Mesh>;

pub fn upload(mesh: &Mesh) -> SharedMesh {
    let vertices: Vec<_> =
        mesh.vertices.iter().map(|it| tinted_vertex(&it.position, &it.normal, it.uv, it.tint)).collect();
    render::Mesh::new(&vertices, &mesh.triangles)
}

pub fn drawable(mesh: SharedMesh, material: &Material) -> Drawable {
    let texture = material.texture.as_ref();
    Drawable {
        texture: texture
            .map(|picture| Texture::new(picture, picture.dimensions().into(), wgpu::AddressMode::Repeat)),
        opacity: material.opacity,
        is_two_sided: material.is_two_sided,
        ..Drawable::new(mesh, material.colour, material.gloss)
    }
}

/// The corners of a level square about the origin.
pub fn square(side: f64) -> [Vec3; 4] {
    [(0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5), (0.5, -0.5)].map(|(x, y)| Vec3::new(x, y, 0.0) * side)
}

/// Builds the mesh of any shape but a height field or roads.
pub fn from_shape(shape: &Shape) -> SharedMesh {
    match shape {
        Shape::Plane => quads(&[square(2.0 * PLANE_HALF_WIDTH)]),
        _ => upload(&Mesh::of_shape(shape)),
    }
}

/// Builds a mesh of quads that face upwards.
pub fn quads(quads: &[[Vec3; 4]]) -> SharedMesh {
    let mut builder = MeshBuilder::default();
    quads.iter().for_each(|corners| builder.polygon(corners, Vec3::z()));
    upload(&builder.finish())
}

/// A level unit square that shows the whole of a texture, whose top is towards +y.
pub fn picture() -> SharedMesh {
    let vertices =
        square(1.0).map(|corner| render::vertex(&corner, &Vec3::z(), [0.5 + corner.x, 0.5 - corner.y]));
    render::Mesh::new(&vertices, &[[0, 1, 2], [0, 2, 3]])
}

/// An open cylinder of unit radius, from 0 to 1 along z.
pub fn rod() -> SharedMesh {
    let mut builder = MeshBuilder::with_segments(12);
    builder.creased_lathe(&[[1.0, 0.0], [1.0, 1.0]]);
    upload(&builder.finish())
}

/// A hand wheel about the z axis, with spokes along y and -x.
pub fn hand_wheel(radius: f64) -> SharedMesh {
    let (mut builder, grip_radius) = (MeshBuilder::default(), 0.09 * radius);
    let normals = (0..=12).map(|step| circle(f64::from(step) / 12.0));
    builder.lathe(
        &normals.map(|normal| (Vec2::x() * radius + normal * grip_radius, normal)).collect::<Vec<_>>(),
    );
    builder.rounded_cylinder(0.2 * radius, grip_radius / 2.0, grip_radius);
    builder.cuboid(Vec3::zeros(), Vec3::new(1.3 * grip_radius, radius, grip_radius / 2.0));
    builder
        .cuboid(Vec3::x() * (-radius / 2.0), Vec3::new(radius / 2.0, 1.3 * grip_radius, grip_radius / 2.0));
    upload(&builder.finish())
}
