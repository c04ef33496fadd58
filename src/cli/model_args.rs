//! The arguments that choose a scenario, a vehicle and a terrain, for commands that describe them without a run.

use clap::Args;

use crate::files::Override;
use crate::sim::Selection;

#[derive(Args)]
pub struct ModelArgs {
    /// Built-in scenario or scenario file [default: test-pad, which has the sedan]
    pub scenario: Option<String>,
    /// Built-in vehicle or vehicle file
    #[arg(long, value_name = "NAME|FILE")]
    pub vehicle: Option<String>,
    /// Built-in terrain or terrain file; a circuit adds the lap signals
    #[arg(long, value_name = "NAME|FILE")]
    pub terrain: Option<String>,
    /// Override a key of the vehicle, terrain or scenario, as in vehicle.chassis.mass=1800
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<Override>,
}

impl ModelArgs {
    pub fn selection(&self) -> Selection {
        let Self { scenario, vehicle, terrain, overrides } = self;
        Selection {
            scenario: scenario.clone(),
            vehicle: vehicle.clone(),
            terrain: terrain.clone(),
            overrides: overrides.clone(),
            ..Selection::default()
        }
    }
}
