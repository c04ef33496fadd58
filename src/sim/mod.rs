//! A scenario made live. It has no clock, thread or I/O: the same inputs give the same bits.

mod commands;
pub(crate) mod driver_model;
mod error;
mod expect;
mod laps;
mod overrides;
mod readings;
mod recovery;
mod render_scene;
mod scenario;
mod scene;
pub(crate) mod script;
mod selection;
mod signal_table;
mod snapshot;
mod state;
#[cfg(test)]
mod tests;
mod transfer_state;
mod worker;

use std::hash::Hasher;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use self::error::too_many_pairs;
pub use self::error::{Divergence, DivergenceKind, Error};
pub use self::expect::ExpectSpec;
pub(crate) use self::laps::{LapDriver, Laps};
pub use self::readings::{BodyState, JointState, RayHit, RopeState, SoftBodyState};
pub use self::scenario::{OtherVehicleSpec, Scenario};
pub use self::scene::{
    AnchorSpec, BodySpec, JointKind, JointSpec, MotorSpec, RopeSpec, Scene, SoftBodySpec, SoftShapeSpec,
    SpringSpec,
};
use self::scene::{NameRegistry, NamedBody, Names};
pub use self::script::{LONGEST_DURATION, Script};
pub use self::selection::Selection;
use self::signal_table::SignalTable;
pub use self::snapshot::Snapshot;
use self::state::State;
use crate::files::{Check, InputError};
use crate::math::{Pose, Vec3};
use crate::physics::dynamics::Body;
use crate::physics::{Id, Stage, World, save_state};
use crate::terrain::Level;
use crate::vehicle::{Dashboard, DriverInput, InputOverrides, Vehicle, VehicleSpec};
use crate::visual::{RenderScene, Seat};

pub const DEFAULT_RATE_HZ: f64 = 1000.0;
pub const RATES_HZ: RangeInclusive<f64> = 50.0..=100_000.0;

/// Who drives a vehicle, unless `step` is told.
struct Driver {
    /// The one that `step` drives has none.
    name: Option<String>,
    script: Option<Script>,
    overrides: InputOverrides,
}

impl Driver {
    fn new(name: Option<String>, script: Option<Script>) -> Self {
        Self { name, script, overrides: InputOverrides::default() }
    }

    fn input_at(&self, time: f64) -> DriverInput {
        let idle = if self.name.is_some() { DriverInput::PARKED } else { DriverInput::default() };
        self.script.as_ref().map_or(idle, |script| script.at(time))
    }
}

/// Counts steps, so that time does not drift.
#[derive(Clone, Copy)]
struct Clock {
    steps: u64,
    rate_hz: f64,
    /// The step and the time at which the rate was set.
    since: (u64, f64),
    /// The time of the last reset, from which scripts count.
    reset_at: f64,
}

save_state!(Clock { steps, rate_hz, since, reset_at });

/// A running world. The same scenario and the same calls give the same bits, on any thread count.
pub struct Simulation {
    state: State,
    /// Saved at time zero.
    start: Arc<[u64]>,
    /// These two are built on first use.
    render_scene: OnceLock<Arc<RenderScene>>,
    signal_table: OnceLock<Arc<SignalTable>>,
    seat: Option<Seat>,
    terrain: crate::terrain::Terrain,
    clock: Clock,
    min_rate_hz: f64,
    /// One for each vehicle. The one that `step` drives, if there is one, comes first.
    drivers: Vec<Driver>,
    registry: NameRegistry,
    /// Out of the world until they are thrown.
    balls: Vec<Id<Body>>,
}

impl Simulation {
    /// Checks the scenario, and lets its vehicles settle. `rate_hz` is from 50 to 100,000; 1000 is usual.
    pub fn new(scenario: &Scenario, rate_hz: f64) -> Result<Self, Error> {
        Self::build(scenario, rate_hz, true)
    }

    /// With its vehicles at their design height, for when a saved state is about to replace that.
    pub(crate) fn unsettled(scenario: &Scenario, rate_hz: f64) -> Result<Self, Error> {
        Self::build(scenario, rate_hz, false)
    }

    /// Finds the faults of a scenario that show only once it is built.
    pub(crate) fn check(scenario: &Scenario) -> Result<(), InputError> {
        match Self::unsettled(scenario, DEFAULT_RATE_HZ) {
            Err(Error::Input(error)) => Err(error),
            _ => Ok(()),
        }
    }

    fn build(scenario: &Scenario, rate_hz: f64, settles: bool) -> Result<Self, Error> {
        if let Some((key, cause)) = Check::first_fault(scenario) {
            return Err(InputError::at(cause, key.trim_end_matches('.')).into());
        }
        check_rate(rate_hz, scenario.min_rate_hz())?;
        let (mut world, mut cast) = (scenario.scene.world(1.0 / rate_hz), NameRegistry::default());
        let mut names =
            Names::from([("ground".into(), scenario.terrain.add_to(&mut world, &mut cast.visuals))]);

        let (terrain, mut vehicles, mut drivers) = (&scenario.terrain, Vec::new(), Vec::new());
        if let Some(spec) = &scenario.vehicle {
            vehicles.push(Vehicle::build(
                spec,
                scenario.trailer.as_ref(),
                &terrain.spawn_pose(&spec.footprint()),
                &mut world,
                &mut cast.visuals,
            ));
            drivers.push(Driver::new(None, scenario.script.clone()));
        }
        let dropped = 0..world.bodies().len();
        for other in &scenario.others {
            let stand = terrain.standing_pose(
                other.place.position.into(),
                Level::given(other.place.height),
                other.place.heading,
                &other.spec.footprint(),
            );
            vehicles.push(Vehicle::build(&other.spec, None, &stand, &mut world, &mut cast.visuals));
            drivers.push(Driver::new(Some(other.place.name.clone()), other.script.clone()));
        }
        for (driver, body) in drivers.iter().zip(vehicles.iter().map(Vehicle::chassis)) {
            names.insert(driver.name.clone().unwrap_or("vehicle".into()), body);
            cast.bodies.extend(driver.name.clone().map(|name| NamedBody {
                name,
                body,
                offset: Pose::IDENTITY,
            }));
        }

        let mut state = State { world, vehicles, balls_thrown: 0, recoveries: 0, laps: None };
        if settles {
            let settled = state.settle(|index| drivers[index].input_at(0.0));
            settled.map_err(|fault| Divergence::new(fault, None))?;
        }
        let dynamic = state.world.bodies_mut().iter_mut().take(dropped.end).filter(|body| body.is_dynamic());
        dynamic.for_each(|body| body.translate(&(Vec3::z() * terrain.drop)));

        scenario.scene.add_to(&mut state.world, names, &mut cast);
        if let Some(body) = state.world.crowded_body() {
            let cause = format!("{}; check the positions and each `repeat`", too_many_pairs(&body));
            return Err(
                InputError::at(cause, scenario.selection.scenario.as_deref().unwrap_or("the scene")).into()
            );
        }
        let driven = state
            .vehicles
            .first()
            .filter(|_| scenario.vehicle.is_some())
            .map(|vehicle| state.world[vehicle.chassis()].pose().position.xy());
        state.laps = terrain.circuit().zip(driven).map(|(circuit, place)| Laps::new(circuit, &place));
        let balls = commands::add_balls(&mut state.world, &mut cast.visuals);
        let clock = Clock { steps: 0, rate_hz, since: (0, 0.0), reset_at: 0.0 };
        let (min_rate_hz, start) = (scenario.min_rate_hz(), Arc::default());
        let mut simulation = Self {
            terrain: terrain.clone(),
            state,
            start,
            render_scene: OnceLock::new(),
            signal_table: OnceLock::new(),
            seat: scenario.vehicle.as_ref().map(VehicleSpec::seat),
            clock,
            min_rate_hz,
            drivers,
            registry: cast,
            balls,
        };
        simulation.warm_up();
        simulation.start_here();
        Ok(simulation)
    }

    /// Advances by one step, with `input` for the scenario's own vehicle.
    pub fn step(&mut self, input: &DriverInput) -> Result<(), Divergence> {
        self.step_in_stages(input, &mut |_| {})
    }

    /// Tells `done` as each stage ends.
    pub(crate) fn step_in_stages(
        &mut self,
        input: &DriverInput,
        done: &mut (dyn FnMut(Stage) + Send),
    ) -> Result<(), Divergence> {
        let (step, time, drivers) =
            (Some(self.clock.steps + 1), self.time() - self.clock.reset_at, &self.drivers);
        let input_of = |index: usize| {
            let driver = &drivers[index];
            driver.overrides.applied_to(if driver.name.is_none() {
                input.bounded()
            } else {
                driver.input_at(time)
            })
        };
        self.state.step(input_of, done).map_err(|fault| Divergence::new(fault, step))?;
        self.clock.steps += 1;
        self.catch_the_fallen();
        if let (Some(laps), Some(circuit)) = (&mut self.state.laps, self.terrain.circuit()) {
            laps.update(
                circuit,
                &self.state.world[self.state.vehicles[0].chassis()].pose().position.xy(),
                self.state.world.dt(),
            );
        }
        Ok(())
    }

    /// What the scenario's input script asks for in the next step, if it has one.
    pub fn scripted_input(&self) -> Option<DriverInput> {
        let script = self.drivers.first().filter(|driver| driver.name.is_none())?.script.as_ref()?;
        Some(script.at(self.time() - self.clock.reset_at))
    }

    /// Puts everything back where it started, rewinds the scripts and releases written signals. The clock runs on.
    pub fn reset(&mut self) {
        self.go_back_to(&self.start.clone());
        self.drivers.iter_mut().for_each(|driver| driver.overrides = InputOverrides::default());
    }

    /// Changes the size of the steps from here on.
    pub fn set_rate(&mut self, rate_hz: f64) -> Result<(), InputError> {
        check_rate(rate_hz, self.min_rate_hz)?;
        self.clock = Clock { rate_hz, since: (self.clock.steps, self.time()), ..self.clock };
        self.state.world.set_step(1.0 / rate_hz);
        Ok(())
    }

    /// Steps each second.
    pub fn rate_hz(&self) -> f64 {
        self.clock.rate_hz
    }

    /// How many steps it has made.
    pub fn steps(&self) -> u64 {
        self.clock.steps
    }

    /// Simulated, s.
    pub fn time(&self) -> f64 {
        let Clock { steps, rate_hz, since, .. } = self.clock;
        since.1 + (steps - since.0) as f64 / rate_hz
    }

    /// 64-bit FNV-1a of every position and velocity.
    pub fn state_hash(&self) -> u64 {
        let mut hasher = fnv::FnvHasher::default();
        self.state.world.hash_state(&mut hasher);
        hasher.finish()
    }

    pub(crate) fn allows_rate(&self, rate_hz: f64) -> bool {
        RATES_HZ.contains(&rate_hz) && rate_hz >= self.min_rate_hz
    }

    /// Sizes the working buffers. Call it on the thread that will step.
    pub(crate) fn warm_up(&mut self) {
        self.state.world.reserve();
    }

    pub(crate) fn world(&self) -> &World {
        &self.state.world
    }

    /// For each body, the chassis of the vehicle that it is a further part of.
    pub(crate) fn carriers(&self) -> Vec<Option<usize>> {
        let mut carriers = vec![None; self.world().bodies().len()];
        for bodies in self.state.vehicles.iter().map(Vehicle::bodies) {
            carriers[bodies.start + 1..bodies.end].fill(Some(bodies.start));
        }
        carriers
    }

    /// The one that `step` drives.
    fn vehicle(&self) -> Option<&Vehicle> {
        self.state.vehicles.first().filter(|_| self.drivers[0].name.is_none())
    }

    pub(crate) fn chassis(&self) -> Option<Id<Body>> {
        self.vehicle().map(Vehicle::chassis)
    }

    /// That the driver's vehicle had in the last step.
    pub(crate) fn last_input(&self) -> DriverInput {
        self.vehicle().map(|vehicle| vehicle.input).unwrap_or_default()
    }

    pub(crate) fn laps(&self) -> Option<Laps> {
        self.state.laps
    }

    pub(crate) fn recoveries(&self) -> u32 {
        self.state.recoveries
    }

    pub(crate) fn dashboard(&self) -> Option<Dashboard> {
        self.vehicle().map(|vehicle| vehicle.dashboard(&self.state.world))
    }
}

pub(crate) fn check_rate(rate_hz: f64, least_for_tracks: f64) -> Result<(), InputError> {
    let cause = if !RATES_HZ.contains(&rate_hz) {
        format!("the rate must be from {} to {} Hz", RATES_HZ.start(), RATES_HZ.end())
    } else if rate_hz < least_for_tracks {
        format!("tracks need a rate of at least {least_for_tracks} Hz")
    } else {
        return Ok(());
    };
    Err(InputError::at(cause, format!("--rate {rate_hz}")))
}
