//! Builds a simulation's render scene, the unchanging data that a renderer needs, on first use.

use std::sync::Arc;

use super::Simulation;
use crate::physics::SaveState;
use crate::vehicle::Vehicle;
use crate::visual::RenderScene;

impl Simulation {
    /// The render scene, with the world in its initial state. The first call copies the world, so make it
    /// before the real-time loop starts.
    pub(crate) fn render_scene(&self) -> &Arc<RenderScene> {
        self.render_scene.get_or_init(|| {
            let (mut clock, mut at_start) = (self.clock, self.state.clone());
            let mut reader = self.world().state_reader(&self.initial_state);
            clock.load(&mut reader);
            at_start.load(&mut reader);
            assert!(reader.finish(), "a simulation can load what it has saved");
            Arc::new(RenderScene {
                ground: self.terrain.ground_visual(),
                visuals: self.registry.visuals.clone(),
                skins: self.registry.skins.clone(),
                world: at_start.world,
                vehicle: self.vehicle().map(Vehicle::bodies).unwrap_or_default(),
                vehicles: self.state.vehicles.iter().map(Vehicle::bodies).collect(),
                cockpit_info: self.seat,
                centre_line: self.terrain.circuit().map_or(Vec::new(), |circuit| {
                    circuit.points.iter().map(|point| point.position).collect()
                }),
                lap_length: self.terrain.circuit().map(|circuit| circuit.length()),
                signals: self.signals().to_vec(),
            })
        })
    }
}
