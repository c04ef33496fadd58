//! Shapes, their mass properties, meshes and the tree that searches them.

mod aabb;
mod bvh;
mod compound;
mod convex;
mod height_field;
mod hull;
mod mass;
mod mesh;
mod tessellate;
mod topology;
mod triangle;

use std::sync::Arc;

pub use aabb::Aabb;
pub use bvh::Bvh;
pub use compound::{Compound, Piece};
pub use convex::{Convex, Core};
pub use height_field::HeightField;
pub use hull::{Face, Hull};
pub use mass::MassProperties;
pub use mesh::{Mesh, TriangleMesh};
pub use triangle::Triangle;

use crate::math::{Pose, Vec3};

#[derive(Clone, Debug)]
pub enum Shape {
    Convex(Convex),
    Compound(Arc<Compound>),
    /// A two-sided surface.
    Mesh(Arc<TriangleMesh>),
    /// All that lies below a grid of heights. Static only.
    Heights(Arc<HeightField>),
    /// All that lies below the local x-y plane. Static only.
    Plane,
}

impl Shape {
    pub fn bounds(&self, pose: &Pose) -> Aabb {
        match self {
            Self::Convex(convex) => convex.local_bounds().transformed(pose),
            Self::Compound(compound) => compound.tree.bounds().transformed(pose),
            Self::Mesh(mesh) => mesh.tree.bounds().transformed(pose),
            Self::Heights(field) => field.bounds.transformed(pose),
            Self::Plane if pose.axis(2) == Vec3::z() => {
                Aabb { max: Aabb::EVERYTHING.max.xy().push(pose.position.z), ..Aabb::EVERYTHING }
            }
            Self::Plane => Aabb::EVERYTHING,
        }
    }

    /// Whether it may reach into `region`, which is in its own frame.
    #[inline]
    pub fn may_reach(&self, region: &Aabb) -> bool {
        match self {
            Self::Convex(convex) => convex.local_bounds().overlaps(region),
            Self::Compound(compound) => compound.tree.reaches(region),
            Self::Mesh(mesh) => mesh.tree.reaches(region),
            Self::Heights(field) => field.reaches(region),
            Self::Plane => region.min.z <= 0.0,
        }
    }

    /// Visits its convex pieces, each with its pose, as far as `is_near` accepts their bounds. A plane has none.
    pub fn pieces(&self, is_near: impl Fn(&Aabb) -> bool, mut visit: impl FnMut(&Convex, &Pose)) {
        match self {
            Self::Convex(convex) => visit(convex, &Pose::IDENTITY),
            Self::Compound(compound) => compound.tree.search_by(
                |_, bounds| is_near(bounds),
                |index| visit(&compound.pieces[index].shape, &compound.pieces[index].pose),
            ),
            Self::Mesh(mesh) => mesh.tree.search_by(
                |_, bounds| is_near(bounds),
                |index| visit(&Convex::triangle(mesh.mesh.triangle(index), mesh.margin), &Pose::IDENTITY),
            ),
            Self::Heights(field) => field.search_by(&is_near, &mut |triangle| {
                visit(&Convex::triangle(triangle, 0.0), &Pose::IDENTITY)
            }),
            Self::Plane => {}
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

    /// The z at which it passes over a point.
    pub fn z_at(&self, point: &crate::math::Vec2) -> f64 {
        (self.offset - self.normal.xy().dot(point)) / self.normal.z
    }

    /// Positive on the side that the normal points to.
    pub fn height_of(&self, point: &Vec3) -> f64 {
        self.normal.dot(point) - self.offset
    }
}
