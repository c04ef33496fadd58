//! Triangle meshes: as read from a file, and made ready for collision.

use super::bvh::Bvh;
use super::{Aabb, obj};
use crate::files::{FileError, Location};
use crate::math::Vec3;

const SIZE_LIMIT_MIB: u64 = 512;

#[derive(Clone, Copy, Debug)]
pub struct Triangle(pub [Vec3; 3]);

impl Triangle {
    /// Along the normal, and twice as long as the area.
    #[inline]
    pub fn area_vector(&self) -> Vec3 {
        let [a, b, c] = self.0;
        (b - a).cross(&(c - a))
    }

    /// Whether the line through `point` along `direction` meets the triangle or its border.
    #[inline]
    pub fn is_pierced(&self, point: &Vec3, direction: &Vec3) -> bool {
        let [a, b, c] = self.0.map(|corner| corner - point);
        let sides =
            Vec3::new(a.cross(&b).dot(direction), b.cross(&c).dot(direction), c.cross(&a).dot(direction));
        sides.min() >= 0.0 || sides.max() <= 0.0
    }
}

#[derive(Clone, Debug, Default)]
pub struct Mesh {
    pub vertices: Vec<Vec3>,
    pub indices: Vec<[u32; 3]>,
}

impl Mesh {
    pub fn load(location: &Location) -> Result<Self, FileError> {
        if location.extension() != "obj" {
            return Err(FileError::new(format!(
                "cannot read {location}: a mesh must be a Wavefront .obj file"
            )));
        }
        obj::parse(&location.read(SIZE_LIMIT_MIB)?)
    }

    #[inline]
    fn triangle(&self, corners: &[u32; 3]) -> Triangle {
        Triangle(corners.map(|index| self.vertices[index as usize]))
    }

    pub fn triangles(&self) -> impl Iterator<Item = Triangle> {
        self.indices.iter().map(|corners| self.triangle(corners))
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
    tree: Bvh,
}

impl TriangleMesh {
    /// Leaves out triangles with no area, which have no normal. `None` if that is all of them.
    pub fn new(mesh: Mesh) -> Option<Self> {
        let has_area = |corners: &&[u32; 3]| {
            let triangle = mesh.triangle(corners);
            triangle.area_vector().norm() > 1e-12 * Aabb::around(&triangle.0).size().norm_squared()
        };
        let mesh = Mesh {
            indices: mesh.indices.iter().filter(has_area).copied().collect(),
            vertices: mesh.vertices,
        };
        let bounds: Vec<Aabb> = mesh.triangles().map(|triangle| Aabb::around(&triangle.0)).collect();
        (!bounds.is_empty()).then(|| Self { tree: Bvh::new(&bounds), mesh })
    }

    pub fn bounds(&self) -> Aabb {
        self.tree.bounds()
    }

    /// Visits every triangle that may reach into `region`, in a fixed order.
    #[inline]
    pub fn search(&self, region: &Aabb, mut visit: impl FnMut(Triangle)) {
        self.tree.search(region, |index| visit(self.mesh.triangle(&self.mesh.indices[index as usize])));
    }
}
