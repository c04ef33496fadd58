//! Builds what a renderer needs of a simulation, when one first asks.

use std::sync::Arc;

use super::Simulation;
use crate::physics::SaveState;
use crate::vehicle::Vehicle;
use crate::visual::RenderScene;

impl Simulation {
    /// The first call copies the world, so make it before the real-time loop starts.
    pub(crate) fn render_scene(&self) -> &Arc<RenderScene> {
        self.render_scene.get_or_init(|| {
            let (mut clock, mut at_start) = (self.clock, self.state.clone());
            let mut saved = self.world().state_reader(&self.start);
            clock.load(&mut saved);
            at_start.load(&mut saved);
            assert!(saved.finish(), "a simulation can load what it has saved");
            Arc::new(RenderScene {
                ground: self.terrain.looks(),
                visuals: self.registry.visuals.clone(),
                skins: self.registry.skins.clone(),
                world: at_start.world,
                vehicle: self.vehicle().map(Vehicle::bodies).unwrap_or_default(),
                seat: self.seat,
            })
        })
    }
}
