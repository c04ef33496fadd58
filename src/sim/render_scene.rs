//! Builds what a renderer needs of a simulation, when one first asks.

use std::sync::Arc;

use super::Simulation;
use crate::physics::Keep;
use crate::vehicle::Vehicle;
use crate::visual::Looks;

impl Simulation {
    /// The first call copies the world, so make it before the real-time loop starts.
    pub(crate) fn looks(&self) -> &Arc<Looks> {
        self.looks.get_or_init(|| {
            let (mut clock, mut at_start) = (self.clock, self.state.clone());
            let mut saved = self.world().words(&self.start);
            clock.load(&mut saved);
            at_start.load(&mut saved);
            assert!(saved.finish(), "a simulation can load what it has saved");
            Arc::new(Looks {
                ground: self.terrain.looks(),
                visuals: self.cast.visuals.clone(),
                skins: self.cast.skins.clone(),
                world: at_start.world,
                vehicle: self.vehicle().map(Vehicle::bodies).unwrap_or_default(),
                seat: self.seat,
            })
        })
    }
}
