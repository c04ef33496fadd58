//! All that a step changes, and the settling of the vehicles before time zero.

use rayon::prelude::*;

use super::worker;
use crate::physics::dynamics::Body;
use crate::physics::{Diverged, Id, Stage, World, save_state};
use crate::vehicle::{DriverInput, Vehicle};

/// From this many vehicles, a helper that stays awake pays for itself.
const FLEET: usize = 4;
/// A vehicle has settled when it stays slower than this, in m/s and rad/s, for this many seconds.
const SETTLED_SPEED: f64 = 2e-5;
const SETTLED_FOR: f64 = 0.5;
const LONGEST_SETTLING: f64 = 10.0;
/// One that gets this far from where it was put cannot hold still there, m.
const SLIDING_AWAY: f64 = 1.0;

#[derive(Clone)]
pub struct State {
    pub world: World,
    pub vehicles: Vec<Vehicle>,
    pub balls_thrown: u32,
    /// How often a vehicle has been stood up again.
    pub recoveries: u32,
    /// Of the driver's vehicle, on a circuit.
    pub laps: Option<super::Laps>,
}

save_state!(State { world, vehicles, balls_thrown, recoveries; optional: laps });

impl State {
    /// `input_of` takes a vehicle's index.
    pub fn step(
        &mut self,
        input_of: impl Fn(usize) -> DriverInput + Send,
        done: &mut (dyn FnMut(Stage) + Send),
    ) -> Result<(), Diverged> {
        let is_fleet =
            self.vehicles.len() >= FLEET && self.world.solver().is_shared_out() && worker::has_workers();
        let stages = || self.run_stages(input_of, is_fleet, done);
        if is_fleet { worker::with_worker_awake(stages) } else { stages() }
    }

    fn run_stages(
        &mut self,
        input_of: impl Fn(usize) -> DriverInput,
        is_fleet: bool,
        done: &mut dyn FnMut(Stage),
    ) -> Result<(), Diverged> {
        self.world.collide(done);
        for (index, vehicle) in self.vehicles.iter_mut().enumerate() {
            vehicle.before_solve(&input_of(index), &mut self.world);
        }
        done(Stage::Owners);
        self.world.advance(done)?;
        let after_solve = |vehicle: &mut Vehicle| vehicle.after_solve(&self.world);
        if is_fleet {
            self.vehicles.par_iter_mut().for_each(after_solve)
        } else {
            self.vehicles.iter_mut().for_each(after_solve)
        }
        done(Stage::Owners);
        Ok(())
    }

    /// Lets the vehicles come to rest on their brakes. If one cannot, they stay as they were put.
    pub fn settle(&mut self, first_input_of: impl Fn(usize) -> DriverInput + Sync) -> Result<(), Diverged> {
        let chassis: Vec<_> = self.vehicles.iter().map(Vehicle::chassis).collect();
        let (as_put, mut still_for) = (self.clone(), 0.0);
        for _ in 0..if chassis.is_empty() { 0 } else { (LONGEST_SETTLING / self.world.dt()) as u64 } {
            self.step(
                |index| DriverInput {
                    gear: first_input_of(index).gear,
                    low_range: first_input_of(index).low_range,
                    clutch: 1.0,
                    ..DriverInput::PARKED
                },
                &mut |_| {},
            )?;
            let has_slid = |&body: &Id<Body>| {
                (self.world[body].pose().position - as_put.world[body].pose().position).xy().norm()
                    > SLIDING_AWAY
            };
            if chassis.iter().any(has_slid) {
                *self = as_put;
                break;
            }
            let mut velocities = chassis.iter().map(|&body| self.world[body].velocity);
            let is_still = velocities.all(|velocity| velocity.dot(&velocity) < SETTLED_SPEED * SETTLED_SPEED);
            still_for = if is_still { still_for + self.world.dt() } else { 0.0 };
            if still_for > SETTLED_FOR {
                break;
            }
        }
        self.vehicles
            .iter_mut()
            .enumerate()
            .for_each(|(index, vehicle)| vehicle.begin(&first_input_of(index)));
        Ok(())
    }
}
