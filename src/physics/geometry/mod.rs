//! Shapes, their mass properties, meshes and the tree that searches them.

mod aabb;
mod bvh;
mod convex;
mod hull;
mod mass;
mod mesh;
mod obj;
mod spec;

use std::sync::Arc;

pub use aabb::Aabb;
pub use convex::{Convex, Core, Face};
pub use hull::Hull;
pub use mass::MassProperties;
pub use mesh::{Mesh, Triangle, TriangleMesh};
pub use spec::{BoxSpec, CylinderSpec, HullSpec, SolidSpec, SphereSpec};

use crate::math::{Pose, Vec3};

#[derive(Clone, Debug)]
pub enum Shape {
    Convex(Convex),
    /// All that lies below the local x-y plane. Static only.
    Plane,
    /// A two-sided surface. Static only.
    Mesh(Arc<TriangleMesh>),
}

impl Shape {
    pub fn bounds(&self, pose: &Pose) -> Aabb {
        match self {
            Self::Convex(convex) => convex.local_bounds().transformed(pose),
            Self::Plane => Aabb::EVERYTHING,
            Self::Mesh(mesh) => mesh.bounds().transformed(pose),
        }
    }
}

/// The points `p` with `normal · p = offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plane {
    pub normal: Vec3,
    pub offset: f64,
}

impl Plane {
    pub fn through(point: &Vec3, normal: Vec3) -> Self {
        Self { normal, offset: normal.dot(point) }
    }

    /// Positive on the side that the normal points to.
    pub fn height_of(&self, point: &Vec3) -> f64 {
        self.normal.dot(point) - self.offset
    }
}
