//! Energy accounting for a wheeled vehicle, published as the `energy_*` signals.

use crate::physics::{Assembly, World, save_state};
use crate::signals::SignalList;

/// Cumulative work since the start of the run, J. `engine` is energy put in; the rest is energy taken out.
#[derive(Clone, Copy, Default)]
pub struct EnergyLedger {
    /// Net work at the crankshaft after engine friction, or at the motor's shaft after regeneration.
    pub engine: f64,
    /// Work against aerodynamic drag and downforce.
    pub drag: f64,
    pub brakes: f64,
    /// Work lost in tyre slip.
    pub slip: f64,
    /// Work against rolling resistance, including soil compaction.
    pub rolling: f64,
    /// Heat in the clutch or converter, the gears and the differentials.
    pub driveline: f64,
    /// Work absorbed by springs, dampers, stops and vertical tyre deflection.
    pub suspension: f64,
}

save_state!(EnergyLedger { engine, drag, brakes, slip, rolling, driveline, suspension });

impl EnergyLedger {
    /// Apart from collisions, the engine's work equals the sum of the changes in all the other signals.
    pub fn signals(assembly: &Assembly) -> SignalList<Self> {
        let (for_kinetic, for_potential) = (assembly.clone(), assembly.clone());
        SignalList::<Self>::new("Energy")
            .output("engine", "J", "Work at the shafts of the engines and motors. Apart from collisions, it equals the summed changes in the next eight signals.", |ledger, _| ledger.engine)
            .output("motion", "J", "Kinetic energy of all the vehicle's bodies and shafts.", move |_, world| kinetic_energy(&for_kinetic, world))
            .output("height", "J", "Gravitational potential energy of the vehicle.", move |_, world| {
                for_potential.bodies(world).iter().fold(0.0, |energy, body| energy - body.mass() * world.gravity().dot(&body.pose().position))
            })
            .output("drag", "J", "Work against aerodynamic forces.", |ledger, _| ledger.drag)
            .output("brakes", "J", "Heat in the brakes.", |ledger, _| ledger.brakes)
            .output("slip", "J", "Work lost in tyre slip.", |ledger, _| ledger.slip)
            .output("rolling", "J", "Work against rolling resistance.", |ledger, _| ledger.rolling)
            .output("driveline", "J", "Heat in the clutch or converter, the gears and the differentials.", |ledger, _| ledger.driveline)
            .output("suspension", "J", "Work absorbed by the springs, the dampers and tyre deflection.", |ledger, _| ledger.suspension)
            .prefixed("energy_", "energy_")
    }
}

fn kinetic_energy(assembly: &Assembly, world: &World) -> f64 {
    let body_energies = assembly.bodies(world).iter().map(|body| {
        let spin = body.pose().local_vector(&body.velocity.angular);
        0.5 * (body.mass() * body.velocity.linear.norm_squared()
            + spin.component_mul(body.inertia()).dot(&spin))
    });
    let shaft_energies =
        assembly.shafts(world).iter().map(|shaft| 0.5 * shaft.speed * shaft.speed / shaft.inverse_inertia);
    body_energies.sum::<f64>() + shaft_energies.sum::<f64>()
}
