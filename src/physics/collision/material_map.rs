//! Ground materials that vary with position, and a collider's queries for them.

use super::{Collider, Surface, cast_ray};
use crate::math::{Vec2, Vec3};
use crate::physics::geometry::{Plane, Shape};
use crate::physics::soil::Soil;

/// The maximum depth below the surface of soil at which a sunken shape is still found, m.
pub const MAX_SINKAGE: f64 = 1.5;

/// The material of the ground at one point.
#[derive(Clone, Copy, Debug, Default)]
pub struct GroundMaterial {
    pub surface: Surface,
    /// The ground's rolling resistance coefficient (drag over normal load), which adds to the rolling body's
    /// own.
    pub rolling_resistance: f64,
    /// The parameters of deformable soil, or `None` for hard ground.
    pub soil: Option<Soil>,
}

/// Gives the ground's material as a function of horizontal position.
pub trait MaterialMap: std::fmt::Debug + Send + Sync + std::panic::RefUnwindSafe {
    /// The material at the world x and y of `point`.
    fn at(&self, point: &Vec2) -> GroundMaterial;
    /// Whether any part of the map is deformable soil.
    fn has_soil(&self) -> bool;
}

impl Collider {
    /// The material at a world point: from the material map if there is one, or else the collider's own.
    #[inline]
    pub fn material_at(&self, point: &Vec3) -> GroundMaterial {
        self.material_map
            .as_ref()
            .map_or(GroundMaterial { surface: self.surface, ..GroundMaterial::default() }, |map| {
                map.at(&point.xy())
            })
    }

    #[inline]
    pub fn has_soil(&self) -> bool {
        self.material_map.as_ref().is_some_and(|map| map.has_soil())
    }

    /// The tangent plane of the collider's undeformed top surface, directly above or below the world point
    /// `point`. Returns `None` if there is no such surface, or if the one that a ray finds is too steep.
    pub fn top_plane_at(&self, point: &Vec3) -> Option<Plane> {
        match &self.shape {
            Shape::Plane => Some(Plane::through(&self.pose.position, self.pose.axis(2))),
            // A height field always has the identity pose, so its frame is the world's.
            Shape::HeightField(field) => field.triangle_at(&point.xy()).map(|triangle| triangle.plane()),
            shape => {
                let origin = point + Vec3::z() * MAX_SINKAGE;
                let hit = cast_ray(shape, &self.pose, &origin, &-Vec3::z(), 4.0 * MAX_SINKAGE)
                    .filter(|hit| hit.distance > 0.0 && hit.normal.z > 0.3)?;
                Some(Plane::through(&(origin - Vec3::z() * hit.distance), hit.normal))
            }
        }
    }

    /// The plane from `top_plane_at` if the material at `point` is soil, or else `None`.
    #[inline]
    pub(super) fn soil_plane_at(&self, point: &Vec3) -> Option<Plane> {
        (self.has_soil() && self.material_at(point).soil.is_some())
            .then(|| self.top_plane_at(point))
            .flatten()
    }
}
