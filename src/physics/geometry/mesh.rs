//! Triangle meshes: as read from a file, and made ready for collision.

use super::{Aabb, Bvh, Triangle, Up, gltf, obj, ply, stl};
use crate::files::{FileError, Location};
use crate::math::Vec3;

pub(super) const SIZE_LIMIT_MIB: u64 = 512;

#[derive(Clone, Debug, Default)]
pub struct Mesh {
    pub vertices: Vec<Vec3>,
    pub indices: Vec<[u32; 3]>,
}

impl Mesh {
    pub const EXTENSIONS: [&str; 5] = ["obj", "ply", "stl", "gltf", "glb"];

    pub fn load(location: &Location) -> Result<Self, FileError> {
        match location.extension().as_str() {
            "obj" => obj::parse(&location.read(SIZE_LIMIT_MIB)?),
            "ply" => ply::parse(location, &location.read_bytes(SIZE_LIMIT_MIB)?),
            "stl" => stl::parse(location, &location.read_bytes(SIZE_LIMIT_MIB)?),
            "gltf" | "glb" => gltf::load(location),
            _ => Err(FileError::new(format!(
                "cannot read {location}: a mesh's name must end in .{}",
                Self::EXTENSIONS.join(", .")
            ))),
        }
    }

    /// Turned so that z is up, and then scaled about its origin to `size`.
    pub fn placed(mut self, up: Up, size: Option<[f64; 3]>) -> Self {
        if up == Up::Y {
            self.vertices.iter_mut().for_each(|vertex| *vertex = Vec3::new(vertex.x, -vertex.z, vertex.y));
        }
        if let Some(size) = size {
            let scale = Vec3::from(size).zip_map(&self.bounds().size(), |wanted, found| {
                if found > 0.0 { wanted / found } else { 1.0 }
            });
            self.vertices.iter_mut().for_each(|vertex| vertex.component_mul_assign(&scale));
        }
        self
    }

    pub fn from_arrays(vertices: &[[f64; 3]], triangles: &[[u32; 3]]) -> Self {
        Self { vertices: vertices.iter().map(|&vertex| vertex.into()).collect(), indices: triangles.to_vec() }
    }

    #[inline]
    pub fn triangle(&self, index: usize) -> Triangle {
        Triangle(self.indices[index].map(|corner| self.vertices[corner as usize]))
    }

    pub fn triangles(&self) -> impl Iterator<Item = Triangle> {
        (0..self.indices.len()).map(|index| self.triangle(index))
    }

    pub fn area(&self) -> f64 {
        self.triangles().map(|triangle| triangle.area_vector().norm() / 2.0).sum()
    }

    /// Of the triangles: a vertex that none of them uses does not count.
    pub fn bounds(&self) -> Aabb {
        Aabb::around(self.indices.iter().flatten().map(|&index| &self.vertices[index as usize]))
    }
}

#[derive(Debug)]
pub struct TriangleMesh {
    pub mesh: Mesh,
    /// The surface stands this far out on both sides of the triangles, m.
    pub margin: f64,
    /// Its bounds include the margin.
    pub tree: Bvh,
}

impl TriangleMesh {
    /// Leaves out triangles with no area, which have no normal. `None` if that is all of them.
    pub fn new(mut mesh: Mesh, margin: f64) -> Option<Self> {
        mesh.indices
            .retain(|corners| Triangle(corners.map(|corner| mesh.vertices[corner as usize])).has_area());
        let bounds = |index| Aabb::around(&mesh.triangle(index).0).grown(margin);
        let tree = (!mesh.indices.is_empty()).then(|| Bvh::of(mesh.indices.len(), &bounds))?;
        Some(Self { tree, mesh, margin })
    }

    /// Visits every triangle that may reach into `region`, in a fixed order.
    #[inline]
    pub fn search(&self, region: &Aabb, mut visit: impl FnMut(Triangle)) {
        self.tree.search(region, |index| visit(self.mesh.triangle(index)));
    }
}
