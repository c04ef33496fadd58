//! The mutable state of a simulation, the order of a step's stages, and the settling of the vehicles before
//! time zero.

use rayon::prelude::*;

use super::chassis_control::ChassisController;
use super::controller::Seat;
use super::driver::Automation;
use super::worker;
use crate::physics::dynamics::Body;
use crate::physics::{Diverged, Id, Stage, World, save_state};
use crate::vehicle::{DriverInput, Vehicle};

/// With at least this many vehicles, it is faster to keep a worker thread spinning through the step.
const MIN_PARALLEL_VEHICLES: usize = 4;
/// A chassis counts as still below this speed, which combines m/s and rad/s.
const SETTLED_SPEED: f64 = 2e-5;
/// The vehicles have settled once every chassis has been still for this long, s.
const SETTLED_DURATION: f64 = 0.5;
/// The simulated time after which settling ends, if a vehicle `[only creeps, still sways]`, s.
const MAX_SETTLING_TIMES: [f64; 2] = [10.0, 30.0];
/// A chassis sways if it has exceeded this speed within the last `SWAY_DURATION`, s.
const SWAY_SPEED: f64 = 2e-4;
const SWAY_DURATION: f64 = 2.0;
/// A vehicle that moves this far horizontally while settling cannot hold still on its slope, m.
const MAX_SETTLING_DRIFT: f64 = 1.0;

/// Everything that a step changes, apart from the clock.
#[derive(Clone)]
pub struct State {
    pub world: World,
    pub vehicles: Vec<Vehicle>,
    /// One for each of `vehicles`.
    pub automation: Vec<Automation>,
    /// The controllers that the vehicles' files describe.
    pub controllers: Vec<Seat<ChassisController>>,
    /// The number of balls thrown, modulo the pool's size: the index of the next ball to use.
    pub balls_thrown: u32,
    /// How many times a vehicle has been put back upright on the ground.
    pub recoveries: u32,
    /// The main vehicle's lap timing, if the terrain has a circuit.
    pub laps: Option<super::Laps>,
}

save_state!(State { world, vehicles, automation, controllers, balls_thrown, recoveries; optional: laps });

impl State {
    /// Advances by one step. `input_of` maps a vehicle's index to its input, and `on_stage_end` is called
    /// after each stage.
    pub fn step(
        &mut self,
        input_of: impl Fn(usize) -> DriverInput + Send,
        on_stage_end: &mut (dyn FnMut(Stage) + Send),
    ) -> Result<(), Diverged> {
        let is_parallel = self.vehicles.len() >= MIN_PARALLEL_VEHICLES
            && self.world.solver().is_parallel()
            && worker::has_workers();
        let stages = || self.run_stages(input_of, is_parallel, on_stage_end);
        if is_parallel { worker::with_worker_awake(stages) } else { stages() }
    }

    fn run_stages(
        &mut self,
        input_of: impl Fn(usize) -> DriverInput,
        is_parallel: bool,
        on_stage_end: &mut dyn FnMut(Stage),
    ) -> Result<(), Diverged> {
        for (index, vehicle) in self.vehicles.iter_mut().enumerate() {
            vehicle.before_collide(|| input_of(index), &mut self.world);
        }
        self.world.collide(on_stage_end);
        for (index, vehicle) in self.vehicles.iter_mut().enumerate() {
            vehicle.before_solve(&input_of(index), &mut self.world);
        }
        on_stage_end(Stage::ColliderOwners);
        self.world.advance(on_stage_end)?;
        let after_solve = |vehicle: &mut Vehicle| vehicle.after_solve(&self.world);
        if is_parallel {
            self.vehicles.par_iter_mut().for_each(after_solve)
        } else {
            self.vehicles.iter_mut().for_each(after_solve)
        }
        on_stage_end(Stage::ColliderOwners);
        Ok(())
    }

    /// Steps until the vehicles are at rest on their brakes. If any slides away, all are put back as they
    /// were placed. `first_input_of` maps a vehicle's index to its input at time zero.
    pub fn settle(&mut self, first_input_of: impl Fn(usize) -> DriverInput + Sync) -> Result<(), Diverged> {
        let chassis: Vec<_> = self.vehicles.iter().map(Vehicle::chassis).collect();
        let (initial, mut still_for, mut calm_for) = (self.clone(), 0.0, 0.0);
        let [min_limit, max_limit] = MAX_SETTLING_TIMES.map(|time| (time / self.world.dt()) as u64);
        for step in 1..=if chassis.is_empty() { 0 } else { max_limit } {
            self.step(|index| Self::parked(&first_input_of(index)), &mut |_| {})?;
            let has_slid = |&body: &Id<Body>| {
                (self.world[body].pose().position - initial.world[body].pose().position).xy().norm()
                    > MAX_SETTLING_DRIFT
            };
            if chassis.iter().any(has_slid) {
                *self = initial.clone();
                break;
            }
            let velocities = chassis.iter().map(|&body| self.world[body].velocity);
            let fastest = velocities.map(|velocity| velocity.dot(&velocity)).fold(0.0, f64::max);
            for (duration, speed) in [(&mut still_for, SETTLED_SPEED), (&mut calm_for, SWAY_SPEED)] {
                *duration = if fastest < speed * speed { *duration + self.world.dt() } else { 0.0 };
            }
            if still_for > SETTLED_DURATION || (step >= min_limit && calm_for > SWAY_DURATION) {
                break;
            }
        }
        Ok(())
    }

    /// The input of a vehicle that waits for time zero, and then starts with `first`.
    pub fn parked(first: &DriverInput) -> DriverInput {
        DriverInput { gear: first.gear, low_range: first.low_range, clutch: 1.0, ..DriverInput::PARKED }
    }

    /// Runs `prepare` with no limit on the pins' strength, since it stands for a gentle placement.
    pub fn without_breaking<T>(&mut self, prepare: impl FnOnce(&mut Self) -> T) -> T {
        let chains = self.world.chains_mut().iter_mut();
        let strengths: Vec<f64> =
            chains.map(|chain| std::mem::replace(&mut chain.hinge.strength, f64::INFINITY)).collect();
        let outcome = prepare(self);
        self.world
            .chains_mut()
            .iter_mut()
            .zip(strengths)
            .for_each(|(chain, strength)| chain.hinge.strength = strength);
        outcome
    }
}
