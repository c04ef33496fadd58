//! The colours and textures of a ground mesh that comes from a glTF file.

use std::sync::Arc;

use super::spec::TerrainSpec;
use crate::files::{Document, Location};
use crate::math::Vec3;
use crate::physics::geometry::Aabb;
use crate::shapes::UpAxis;
use crate::visual::{ModelPiece, load_model};

/// The ground as its file would have it drawn, fitted to the `bounds` of its collision mesh. `None` if it is no glTF
/// file with materials, or if the terrain paints it. A file whose textures cannot be read is still good to drive on, and
/// is drawn in the terrain's materials.
pub fn load(spec: &TerrainSpec, document: &Document, bounds: &Aabb) -> Option<Arc<[ModelPiece]>> {
    let file =
        spec.ground.mesh.as_ref().filter(|_| !spec.material.iter().any(|material| material.is_painted()))?;
    let read = |location: &Location| {
        let is_gltf = ["gltf", "glb"].contains(&&*location.extension());
        Ok((
            is_gltf.then(|| load_model(location, &[])).transpose()?,
            spec.ground.up.unwrap_or(UpAxis::default_for(location)),
        ))
    };
    let (pieces, up) = document.follow("ground.mesh", None, file, read).ok()?;
    let mut pieces = pieces.filter(|pieces| pieces.iter().any(|piece| piece.has_material))?;
    // `load_model` has turned the file's axes for a vehicle, so turn them back first.
    let orient = |vector: &Vec3| up.to_z_up(&vector.yzx());
    let vertices = pieces.iter().flat_map(|piece| &piece.vertices);
    let own =
        vertices.fold(Aabb::EMPTY, |all, (position, ..)| all.union(&Aabb::from_points([&orient(position)])));
    let is_resized = spec.ground.size.is_some();
    let scale = bounds
        .size()
        .zip_map(&own.size(), |to, from| if is_resized && from > 0.0 && to > 0.0 { to / from } else { 1.0 });
    for (position, normal, _) in pieces.iter_mut().flat_map(|piece| &mut piece.vertices) {
        *position = orient(position).component_mul(&scale);
        *normal = orient(normal).component_div(&scale).normalize();
    }
    Some(pieces.into())
}
