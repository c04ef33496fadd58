//! A scenario made live. It has no clock, thread or I/O: the same inputs give the same bits.

mod loose_body;
mod scenario;
#[cfg(test)]
mod tests;

use std::hash::Hasher;

pub use self::scenario::{LONGEST_DURATION, Scenario, Selection};
use crate::math::Vec3;
use crate::physics::dynamics::Body;
use crate::physics::{Diverged, Id, World};
use crate::vehicle::{Channels, Dashboard, DriverInput, Vehicle};
use crate::visual::Visual;

/// A vehicle has settled when it stays slower than this, in m/s and rad/s, for this many seconds.
const SETTLED_SPEED: f64 = 2e-5;
const SETTLED_FOR: f64 = 0.5;
const LONGEST_SETTLING: f64 = 10.0;
/// One that gets this far from where it was put cannot hold still there, m.
const SLIDING_AWAY: f64 = 1.0;

#[derive(Debug, thiserror::Error)]
#[error("the simulation diverged {}: the speed of `{body}` ran away", match .step {
    Some(step) => format!("at step {step}"),
    None => "at step 0, while the vehicle settled".into(),
})]
pub struct Divergence {
    pub body: String,
    pub step: Option<u64>,
}

/// All that a step changes.
#[derive(Clone)]
struct State {
    world: World,
    vehicle: Option<Vehicle>,
}

impl State {
    fn step(&mut self, input: &DriverInput) -> Result<(), Diverged> {
        self.world.collide();
        if let Some(vehicle) = &mut self.vehicle {
            vehicle.before_solve(input, &mut self.world);
        }
        self.world.advance()?;
        if let Some(vehicle) = &mut self.vehicle {
            vehicle.after_solve(&self.world);
        }
        Ok(())
    }

    /// Lets the vehicle come to rest on its brakes. Where it cannot, it stays as it was put.
    fn settle(&mut self, first_input: &DriverInput) -> Result<(), Diverged> {
        let Some(chassis) = self.vehicle.as_ref().map(Vehicle::chassis) else { return Ok(()) };
        let parked =
            DriverInput { brake: 1.0, handbrake: 1.0, gear: first_input.gear, ..DriverInput::default() };
        let (as_put, mut still_for) = (self.clone(), 0.0);
        for _ in 0..(LONGEST_SETTLING / self.world.dt) as u64 {
            self.step(&parked)?;
            let body = &self.world[chassis];
            if (body.pose().position - as_put.world[chassis].pose().position).xy().norm() > SLIDING_AWAY {
                *self = as_put;
                break;
            }
            let is_still = body.velocity.dot(&body.velocity) < SETTLED_SPEED * SETTLED_SPEED;
            still_for = if is_still { still_for + self.world.dt } else { 0.0 };
            if still_for > SETTLED_FOR {
                break;
            }
        }
        self.vehicle.iter_mut().for_each(|vehicle| vehicle.show_input(first_input));
        Ok(())
    }
}

pub struct Simulation {
    state: State,
    start: State,
    steps: u64,
    rate_hz: f64,
    named_bodies: Vec<Id<Body>>,
    visuals: Vec<Visual>,
}

impl Simulation {
    /// The vehicle starts settled, idling in the gear that `first_input` asks for.
    pub fn new(scenario: &Scenario, rate_hz: f64, first_input: &DriverInput) -> Result<Self, Divergence> {
        let (mut world, mut visuals) = (World::new(1.0 / rate_hz, scenario.iterations), Vec::new());
        scenario.terrain.add_to(&mut world, &mut visuals);
        let vehicle = scenario.vehicle.as_ref().map(|spec| {
            Vehicle::build(spec, &scenario.terrain.spawn_pose(&spec.footprint()), &mut world, &mut visuals)
        });
        let mut state = State { world, vehicle };
        state
            .settle(first_input)
            .map_err(|Diverged(body)| Divergence { body: body.to_string(), step: None })?;

        let lift = Vec3::z() * scenario.terrain.drop;
        state
            .world
            .system
            .bodies
            .iter_mut()
            .filter(|body| body.is_dynamic())
            .for_each(|body| body.translate(&lift));

        let mut named_bodies = Vec::new();
        for (index, spec) in scenario.bodies.iter().enumerate() {
            let body = spec.add_to(index, &mut state.world, &mut visuals);
            named_bodies.extend(spec.name.is_some().then_some(body));
        }
        Ok(Self { start: state.clone(), state, steps: 0, rate_hz, named_bodies, visuals })
    }

    /// Sizes the working buffers. Call it on the thread that will step.
    pub fn warm_up(&mut self) {
        self.state.world.reserve();
    }

    pub fn step(&mut self, input: &DriverInput) -> Result<(), Divergence> {
        let step = Some(self.steps + 1);
        self.state.step(input).map_err(|Diverged(body)| Divergence { body: body.to_string(), step })?;
        self.steps += 1;
        Ok(())
    }

    /// Puts everything back where it started. The clock runs on.
    pub fn reset(&mut self) {
        self.state.clone_from(&self.start);
        self.warm_up();
    }

    pub fn steps(&self) -> u64 {
        self.steps
    }

    pub fn rate_hz(&self) -> f64 {
        self.rate_hz
    }

    pub fn time(&self) -> f64 {
        self.steps as f64 / self.rate_hz
    }

    pub fn world(&self) -> &World {
        &self.state.world
    }

    #[cfg_attr(not(feature = "view"), expect(dead_code))]
    pub fn visuals(&self) -> &[Visual] {
        &self.visuals
    }

    pub fn chassis(&self) -> Option<Id<Body>> {
        self.state.vehicle.as_ref().map(Vehicle::chassis)
    }

    pub fn named_bodies(&self) -> impl Iterator<Item = &Body> {
        self.named_bodies.iter().map(|&body| &self.state.world[body])
    }

    pub fn dashboard(&self) -> Option<Dashboard> {
        self.state.vehicle.as_ref().map(|vehicle| vehicle.dashboard(&self.state.world))
    }

    /// 64-bit FNV-1a of every position and velocity.
    pub fn state_hash(&self) -> u64 {
        let mut hasher = fnv::FnvHasher::default();
        self.state.world.hash_state(&mut hasher);
        hasher.finish()
    }

    /// Gives every telemetry channel, always in the same order.
    pub fn report(&self, channel: &mut impl Channels) {
        channel(format_args!("time"), self.time());
        if let Some(vehicle) = &self.state.vehicle {
            vehicle.report(&self.state.world, channel);
        }
        for body in self.named_bodies() {
            // The prefix also keeps a spreadsheet from reading a name as a formula.
            for (axis, value) in ["x", "y", "z"].iter().zip(&body.pose().position) {
                channel(format_args!("body_{}_{axis}", body.name), *value);
            }
        }
    }
}
