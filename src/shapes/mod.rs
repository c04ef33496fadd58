//! Shape descriptions, as given in files or in code, and the mesh file readers. Both produce the physics
//! engine's geometry.

pub mod gltf;
mod mesh_file;
mod mesh_spec;
mod obj;
mod ply;
mod polygon;
mod spec;
mod stl;

pub use self::mesh_file::{MESH_EXTENSIONS, UpAxis, load_mesh, orient_and_scale};
pub use self::mesh_spec::MeshSpec;
pub use self::spec::{AllShapes, PartShapes, PieceSpec, SIZE, ShapeSpec};
