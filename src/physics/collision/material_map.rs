//! What the ground is made of, point by point.

use super::{Collider, Surface, cast_ray};
use crate::math::{Vec2, Vec3};
use crate::physics::geometry::{Plane, Shape};
use crate::physics::soil::Soil;

/// Nothing sinks deeper than this, m.
pub const DEEPEST: f64 = 1.5;

/// The ground at one point.
#[derive(Clone, Copy, Debug, Default)]
pub struct GroundMaterial {
    pub surface: Surface,
    /// Drag over load, beside that of what rolls on it.
    pub rolling_resistance: f64,
    pub soil: Option<Soil>,
}

pub trait MaterialMap: std::fmt::Debug + Send + Sync + std::panic::RefUnwindSafe {
    /// `point` is in the world's x and y.
    fn at(&self, point: &Vec2) -> GroundMaterial;
    fn has_soil(&self) -> bool;
}

impl Collider {
    #[inline]
    pub fn material_at(&self, point: &Vec3) -> GroundMaterial {
        self.material_map
            .as_ref()
            .map_or(GroundMaterial { surface: self.surface, ..GroundMaterial::default() }, |cover| {
                cover.at(&point.xy())
            })
    }

    #[inline]
    pub fn has_soil(&self) -> bool {
        self.material_map.as_ref().is_some_and(|cover| cover.has_soil())
    }

    /// Its top over or under a point, as it was before anything sank into it.
    pub fn top_at(&self, point: &Vec3) -> Option<Plane> {
        match &self.shape {
            Shape::Plane => Some(Plane::through(&self.pose.position, self.pose.axis(2))),
            // Such ground is never moved or turned.
            Shape::Heights(field) => field.triangle_at(&point.xy()).map(|triangle| triangle.plane()),
            shape => {
                let origin = point + Vec3::z() * DEEPEST;
                let hit = cast_ray(shape, &self.pose, &origin, &-Vec3::z(), 4.0 * DEEPEST)
                    .filter(|hit| hit.distance > 0.0 && hit.normal.z > 0.3)?;
                Some(Plane::through(&(origin - Vec3::z() * hit.distance), hit.normal))
            }
        }
    }

    /// The same, only where there is soil.
    #[inline]
    pub(super) fn soft_plane_at(&self, point: &Vec3) -> Option<Plane> {
        (self.has_soil() && self.material_at(point).soil.is_some()).then(|| self.top_at(point)).flatten()
    }
}
