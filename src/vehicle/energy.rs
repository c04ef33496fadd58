//! Where a wheeled vehicle's energy has gone.

use crate::physics::{Assembly, World, save_state};
use crate::signals::SignalList;

/// The work of each part so far, J. All but the first take energy out.
#[derive(Clone, Copy, Default)]
pub struct Ledger {
    /// At the crankshaft, less its own friction; or of the motor, less what it has taken back.
    pub engine: f64,
    pub drag: f64,
    pub brakes: f64,
    /// Of the treads over the ground.
    pub slip: f64,
    pub rolling: f64,
    /// Clutch or converter, gears and differentials.
    pub driveline: f64,
    /// Springs, dampers, and the tyres' deflection.
    pub suspension: f64,
}

save_state!(Ledger { engine, drag, brakes, slip, rolling, driveline, suspension });

impl Ledger {
    /// Collisions aside, the engine's work is the sum of the changes in all the others.
    pub fn signals(assembly: &Assembly) -> SignalList<Self> {
        let (moving, raised) = (assembly.clone(), assembly.clone());
        SignalList::<Self>::new("Energy")
            .output("engine", "J", "Work at the engine's or motor's shaft. Collisions aside, the changes in the eight below add up to it.", |ledger, _| ledger.engine)
            .output("motion", "J", "Kinetic energy of all the vehicle's bodies and shafts.", move |_, world| kinetic_energy(&moving, world))
            .output("height", "J", "Potential energy of the vehicle under gravity.", move |_, world| {
                raised.bodies(world).iter().fold(0.0, |energy, body| energy - body.mass() * world.gravity().dot(&body.pose().position))
            })
            .output("drag", "J", "Work against the air.", |ledger, _| ledger.drag)
            .output("brakes", "J", "Heat in the brakes.", |ledger, _| ledger.brakes)
            .output("slip", "J", "Work lost in the tyres' slip over the ground.", |ledger, _| ledger.slip)
            .output("rolling", "J", "Work against rolling resistance.", |ledger, _| ledger.rolling)
            .output("driveline", "J", "Heat in the clutch or converter, the gears and the differentials.", |ledger, _| ledger.driveline)
            .output("suspension", "J", "Work into the springs, the dampers and the tyres' deflection.", |ledger, _| ledger.suspension)
            .prefixed("energy_", "energy_")
    }
}

fn kinetic_energy(assembly: &Assembly, world: &World) -> f64 {
    let of_bodies = assembly.bodies(world).iter().map(|body| {
        let spin = body.pose().local_vector(&body.velocity.angular);
        0.5 * (body.mass() * body.velocity.linear.norm_squared()
            + spin.component_mul(body.inertia()).dot(&spin))
    });
    let of_shafts =
        assembly.shafts(world).iter().map(|shaft| 0.5 * shaft.speed * shaft.speed / shaft.inverse_inertia);
    of_bodies.sum::<f64>() + of_shafts.sum::<f64>()
}
