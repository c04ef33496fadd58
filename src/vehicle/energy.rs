//! Where a wheeled vehicle's energy has gone.

use super::Channels;
use crate::physics::{Assembly, World, keep};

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

keep!(Ledger { engine, drag, brakes, slip, rolling, driveline, suspension });

impl Ledger {
    /// The engine's work is the sum of the others, and of the changes in motion and height.
    pub fn report(&self, assembly: &Assembly, world: &World, channel: &mut impl Channels) {
        let (mut motion, mut height) = (0.0, 0.0);
        for body in assembly.bodies(world) {
            let spin = body.pose().local_vector(&body.velocity.angular);
            motion += 0.5
                * (body.mass() * body.velocity.linear.norm_squared()
                    + spin.component_mul(body.inertia()).dot(&spin));
            height -= body.mass() * world.gravity().dot(&body.pose().position);
        }
        motion += assembly
            .shafts(world)
            .iter()
            .map(|shaft| 0.5 * shaft.speed * shaft.speed / shaft.inverse_inertia)
            .sum::<f64>();
        for (name, joules) in [
            ("engine", self.engine),
            ("motion", motion),
            ("height", height),
            ("drag", self.drag),
            ("brakes", self.brakes),
            ("slip", self.slip),
            ("rolling", self.rolling),
            ("driveline", self.driveline),
            ("suspension", self.suspension),
        ] {
            channel(format_args!("energy_{name}"), joules);
        }
    }
}
