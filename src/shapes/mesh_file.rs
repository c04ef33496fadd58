//! Reads a mesh file in any supported format, and orients and scales the result.

use schemars::JsonSchema;
use serde::Deserialize;

use super::polygon::SIZE_LIMIT_MIB;
use super::{gltf, obj, ply, stl};
use crate::files::{InputError, Location};
use crate::math::Vec3;
use crate::physics::geometry::Mesh;

pub const MESH_EXTENSIONS: [&str; 5] = ["obj", "ply", "stl", "gltf", "glb"];

/// The axis that points up in a mesh file.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum UpAxis {
    #[serde(alias = "Y")]
    Y,
    #[serde(alias = "Z")]
    Z,
}

impl UpAxis {
    /// The default for a file: y for glTF, whose standard says so, and z for the formats that do not say.
    pub fn default_for(location: &Location) -> Self {
        if ["gltf", "glb"].contains(&&*location.extension()) { Self::Y } else { Self::Z }
    }

    /// A vector in a file's axes, in those of the world.
    pub fn to_z_up(self, vector: &Vec3) -> Vec3 {
        if self == Self::Y { Vec3::new(vector.x, -vector.z, vector.y) } else { *vector }
    }
}

/// Reads a mesh in the file's own axes and units. The file's extension selects the reader.
pub fn load_mesh(location: &Location) -> Result<Mesh, InputError> {
    match location.extension().as_str() {
        "obj" => obj::parse(&location.read(SIZE_LIMIT_MIB)?),
        "ply" => ply::parse(location, &location.read_bytes(SIZE_LIMIT_MIB)?),
        "stl" => stl::parse(location, &location.read_bytes(SIZE_LIMIT_MIB)?),
        "gltf" | "glb" => gltf::load(location),
        _ => Err(InputError::new(format!(
            "cannot read {location}: a mesh's name must end in .{}",
            MESH_EXTENSIONS.join(", .")
        ))),
    }
}

/// Rotates `mesh` so that z is up, and then scales it about its origin until its bounds have this `size`. An
/// axis along which the mesh is flat is not scaled.
pub fn orient_and_scale(mut mesh: Mesh, up: UpAxis, size: Option<[f64; 3]>) -> Mesh {
    mesh.vertices.iter_mut().for_each(|vertex| *vertex = up.to_z_up(vertex));
    if let Some(size) = size {
        let scale = Vec3::from(size)
            .zip_map(&mesh.bounds().size(), |wanted, found| if found > 0.0 { wanted / found } else { 1.0 });
        mesh.vertices.iter_mut().for_each(|vertex| vertex.component_mul_assign(&scale));
    }
    mesh
}
