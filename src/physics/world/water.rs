//! The drag of still water on the shapes that wade through it. There is no buoyancy.

use super::World;
use crate::math::{Pose, Vec3};
use crate::physics::collision::Response;

/// The density of fresh water, kg/m³.
const WATER_DENSITY: f64 = 1000.0;
/// The drag coefficient of a bluff body, on the area of its bounding box.
const DRAG_COEFFICIENT: f64 = 1.0;

impl World {
    /// Floods everything that is below `level`, m.
    pub fn set_water_level(&mut self, level: Option<f64>) {
        self.water_level = level;
    }

    /// Applies ½·ρ·C·A·v² against the motion of each shape, where A is the part of its frontal area that is under water.
    pub(super) fn apply_water_drag(&mut self, level: f64) {
        for mount in self.active_set.mounts.iter().map(|&index| &self.mounts[index as usize]) {
            let (bounds, collider) =
                (&self.broad_phase.swept_bounds[mount.collider.index()], &self.colliders[mount.collider]);
            let body = &mut self.system.bodies[self.collider_bodies[mount.collider.index()]];
            if bounds.min.z >= level || collider.response == Response::Sensor || !body.is_active() {
                continue;
            }
            let depth = level.min(bounds.max.z) - bounds.min.z;
            let point = bounds.centre().xy().push(bounds.min.z + depth / 2.0);
            let (velocity, size) = (body.velocity_at(&point), collider.shape.bounds(&Pose::IDENTITY).size());
            let Some(direction) = velocity.try_normalize(1e-9) else { continue };
            let faces = Vec3::new(size.y * size.z, size.z * size.x, size.x * size.y);
            let area = collider.pose.local_vector(&direction).abs().dot(&faces) * depth / bounds.size().z;
            let rate = 0.5 * WATER_DENSITY * DRAG_COEFFICIENT * area * velocity.norm();
            // Taken at the end of the step, so that it cannot reverse a light body.
            let force =
                velocity * (-rate / (1.0 + rate * self.dt * body.inverse_effective_mass(&point, &direction)));
            body.load.linear += force;
            body.load.angular += (point - body.pose().position).cross(&force);
        }
    }
}
