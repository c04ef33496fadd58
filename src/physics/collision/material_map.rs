//! Ground materials that vary with position, and a collider's queries for them.

use std::sync::Arc;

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
    /// Whether the map is one hard material everywhere.
    fn is_uniform(&self) -> bool {
        false
    }
}

/// A `MaterialMap`, with the answers that do not depend on the position.
#[derive(Clone, Debug)]
pub struct MappedMaterial {
    map: Arc<dyn MaterialMap>,
    has_soil: bool,
    uniform: Option<(Surface, f64)>,
}

impl MappedMaterial {
    pub fn new(map: Arc<dyn MaterialMap>) -> Self {
        let uniform = map.is_uniform().then(|| map.at(&Vec2::zeros()));
        Self { has_soil: map.has_soil(), uniform: uniform.map(|it| (it.surface, it.rolling_resistance)), map }
    }

    /// The material at the world x and y of `point`.
    #[inline(always)]
    pub fn at(&self, point: &Vec2) -> GroundMaterial {
        match self.uniform {
            Some((surface, rolling_resistance)) => GroundMaterial { surface, rolling_resistance, soil: None },
            None => self.map.at(point),
        }
    }
}

impl Collider {
    /// The material at a world point: from the material map if there is one, or else the collider's own.
    #[inline(always)]
    pub fn material_at(&self, point: &Vec3) -> GroundMaterial {
        match &self.material_map {
            Some(map) => map.at(&point.xy()),
            None => GroundMaterial { surface: self.surface, ..GroundMaterial::default() },
        }
    }

    /// Like `material_at`, but quicker, for a collider that has no soil.
    #[inline(always)]
    pub fn hard_material_at(&self, point: &Vec3) -> GroundMaterial {
        let (surface, rolling_resistance) = match &self.material_map {
            None => (self.surface, 0.0),
            Some(MappedMaterial { uniform: Some(uniform), .. }) => *uniform,
            Some(MappedMaterial { map, .. }) => {
                std::hint::cold_path();
                let material = map.at(&point.xy());
                (material.surface, material.rolling_resistance)
            }
        };
        GroundMaterial { surface, rolling_resistance, soil: None }
    }

    #[inline(always)]
    pub fn has_soil(&self) -> bool {
        self.material_map.as_ref().is_some_and(|map| map.has_soil)
    }

    /// The tangent plane of the collider's undeformed top surface, directly above or below the world point
    /// `point`. Returns `None` if there is no such surface, or if the one that a ray finds is too steep.
    pub fn top_plane_at(&self, point: &Vec3) -> Option<Plane> {
        match &self.shape {
            Shape::Plane => Some(Plane::through(&self.pose.position, self.pose.axis(2))),
            // A height field always has the identity pose, so its frame is the world's.
            Shape::HeightField(field) => field.triangle_at(&point.xy()).map(|triangle| triangle.plane()),
            Shape::Roads(roads) => roads.plane_below(&point.xy(), point.z + MAX_SINKAGE),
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
