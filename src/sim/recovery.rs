//! Recovery: puts a vehicle back upright on the ground after it has rolled over or fallen off the terrain.

use super::Simulation;
use crate::math::Vec2;
use crate::terrain::SpawnLevel;

/// A vehicle this far below the terrain's lowest point has fallen off it, m.
const FALL_DEPTH: f64 = 5.0;
/// The step of the search for ground, and the extra clearance kept from the terrain's edge, m.
const SEARCH_STEP: f64 = 4.0;
const MAX_TRIES: u32 = 64;

impl Simulation {
    /// Puts the main vehicle upright and at rest: where it is if there is ground under it, or else on the
    /// nearest ground towards the spawn point. It also refits thrown or broken tracks. It does nothing
    /// if there is no main vehicle.
    pub fn recover(&mut self) {
        if self.vehicle().is_some() {
            self.recover_vehicle(0);
        }
    }

    /// Recovers every vehicle that has fallen off the edge of the terrain.
    pub(super) fn recover_fallen_vehicles(&mut self) {
        let Some(bounds) = self.terrain.bounds else { return };
        for index in 0..self.state.vehicles.len() {
            if self.world()[self.state.vehicles[index].chassis()].pose().position.z
                < bounds.min.z - FALL_DEPTH
            {
                self.recover_vehicle(index);
            }
        }
    }

    fn recover_vehicle(&mut self, index: usize) {
        let (terrain, vehicle) = (&self.terrain, &mut self.state.vehicles[index]);
        let pose = *self.state.world[vehicle.chassis()].pose();
        let (here, footprint) = (pose.position.xy(), &vehicle.footprint);
        let radius = footprint.iter().map(Vec2::norm).fold(0.0, f64::max);
        // Whether there is ground under `point`, and under the corners of a square of half-width `margin`
        // round it.
        let has_room = |point: &Vec2, margin: f64| {
            [(0.0, 0.0), (1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)]
                .iter()
                .all(|&(x, y)| terrain.height(&(point + Vec2::new(x, y) * margin)).is_some())
        };
        let (point, forward) = if has_room(&here, radius)
            && terrain.bounds.is_none_or(|bounds| pose.position.z > bounds.min.z - FALL_DEPTH)
        {
            (here, pose.axis(0).xy())
        } else {
            // Search from the nearest point within the terrain's bounds towards the spawn point.
            let edge = terrain.bounds.map_or(here, |bounds| here.sup(&bounds.min.xy()).inf(&bounds.max.xy()));
            let mut candidates = (1..MAX_TRIES)
                .map(|count| edge + (terrain.spawn - edge).cap_magnitude(SEARCH_STEP * f64::from(count)));
            let point =
                candidates.find(|point| has_room(point, radius + SEARCH_STEP)).unwrap_or(terrain.spawn);
            (
                point,
                if point == terrain.spawn {
                    terrain.spawn_pose(footprint).axis(0).xy()
                } else {
                    terrain.spawn - point
                },
            )
        };
        let standing_pose = terrain.standing_pose(
            point,
            if point == here { SpawnLevel::Near(pose.position.z) } else { SpawnLevel::Highest },
            libm::atan2(forward.y, forward.x),
            footprint,
        );
        vehicle.reset_upright(&standing_pose, &mut self.state.world);
        vehicle.lift_clear(|point| terrain.height_below(&point.xy(), point.z), &mut self.state.world);
        vehicle.restart_sensors(&self.state.world);
        self.state.recoveries += 1;
    }
}
