//! Stands a vehicle on the ground again, when it has rolled over or left the map.

use super::Simulation;
use crate::math::Vec2;
use crate::terrain::Level;

/// A vehicle this far below the lowest ground has fallen off it, m.
const FALLEN: f64 = 5.0;
/// It is put down this far within the edge, in tries of this length, m.
const STRIDE: f64 = 4.0;
const MAX_TRIES: u32 = 64;

impl Simulation {
    /// Stands the vehicle that `step` drives upright and at rest, where it is or on the nearest ground.
    pub fn recover(&mut self) {
        if self.vehicle().is_some() {
            self.recover_vehicle(0);
        }
    }

    pub(super) fn catch_the_fallen(&mut self) {
        let Some(bounds) = self.terrain.bounds else { return };
        for index in 0..self.state.vehicles.len() {
            if self.world()[self.state.vehicles[index].chassis()].pose().position.z < bounds.min.z - FALLEN {
                self.recover_vehicle(index);
            }
        }
    }

    fn recover_vehicle(&mut self, index: usize) {
        let (terrain, vehicle) = (&self.terrain, &mut self.state.vehicles[index]);
        let pose = *self.state.world[vehicle.chassis()].pose();
        let (here, feet) = (pose.position.xy(), &vehicle.footprint);
        let reach = feet.iter().map(Vec2::norm).fold(0.0, f64::max);
        let has_room = |place: &Vec2, margin: f64| {
            [(0.0, 0.0), (1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)]
                .iter()
                .all(|&(x, y)| terrain.height(&(place + Vec2::new(x, y) * margin)).is_some())
        };
        let (place, ahead) = if has_room(&here, reach)
            && terrain.bounds.is_none_or(|bounds| pose.position.z > bounds.min.z - FALLEN)
        {
            (here, pose.axis(0).xy())
        } else {
            let edge = terrain.bounds.map_or(here, |bounds| here.sup(&bounds.min.xy()).inf(&bounds.max.xy()));
            let mut tries = (1..MAX_TRIES)
                .map(|count| edge + (terrain.spawn - edge).cap_magnitude(STRIDE * f64::from(count)));
            let place = tries.find(|place| has_room(place, reach + STRIDE)).unwrap_or(terrain.spawn);
            (
                place,
                if place == terrain.spawn {
                    terrain.spawn_pose(feet).axis(0).xy()
                } else {
                    terrain.spawn - place
                },
            )
        };
        let stand = terrain.standing_pose(
            place,
            if place == here { Level::Near(pose.position.z) } else { Level::Highest },
            libm::atan2(ahead.y, ahead.x),
            feet,
        );
        vehicle.stand_again(&stand, &mut self.state.world);
        self.state.recoveries += 1;
    }
}
