//! Controllers: code that runs within the step at a period of its own, and reads and writes signals.

use std::panic::AssertUnwindSafe;

use super::Simulation;
use crate::files::InputError;
use crate::physics::{SaveState, StateReader};
use crate::signals::SignalId;

/// A control loop that [`Simulation::add_controller`] seats in a simulation. The built-in ABS, traction control
/// and stability control are one too.
///
/// Snapshots and resets save and restore a controller by cloning it.
pub trait Controller: Clone + Send + Sync + 'static {
    /// The time between two calls of `update`, s. With 0 it is called before every step.
    fn period(&self) -> f64;

    /// Reads the signals as the last step left them, and writes inputs for the steps that follow. An error
    /// fails the step.
    fn update(&mut self, signals: &mut SignalBus) -> Result<(), InputError>;
}

/// A [`Controller`]'s access to the signals, by the ids that [`Simulation::signal_id`] gives.
pub struct SignalBus<'a> {
    simulation: &'a mut Simulation,
    /// Whether the controller is a vehicle's own, whose writes yield to a program's and are not recorded.
    is_built_in: bool,
    interval: f64,
}

impl SignalBus<'_> {
    /// As [`Simulation::read`].
    pub fn read(&self, id: SignalId) -> Result<f64, InputError> {
        self.simulation.read(id)
    }

    /// As [`Simulation::write`].
    pub fn write(&mut self, id: SignalId, value: f64) -> Result<(), InputError> {
        self.set(id, Some(value))
    }

    /// As [`Simulation::release`].
    pub fn release(&mut self, id: SignalId) -> Result<(), InputError> {
        self.set(id, None)
    }

    /// The simulated time since the controller's last update, s: its period, rounded to whole steps.
    pub fn interval(&self) -> f64 {
        self.interval
    }

    pub(super) fn set(&mut self, id: SignalId, value: Option<f64>) -> Result<(), InputError> {
        self.simulation.override_input(id, value, self.is_built_in)
    }
}

/// A controller with its timer.
#[derive(Clone)]
pub struct Seat<C> {
    controller: C,
    /// The time until the next update and since the last, s.
    timers: [f64; 2],
}

impl<C: Controller> Seat<C> {
    pub fn new(controller: C) -> Self {
        Self { timers: [0.0, controller.period()], controller }
    }

    /// Updates the controller if that is due before the next step.
    fn tick(&mut self, simulation: &mut Simulation, is_built_in: bool) -> Result<(), InputError> {
        let (dt, [until_next, since_last]) = (simulation.world().dt(), &mut self.timers);
        // The margin keeps rounding from delaying an update that falls exactly on a step.
        if *until_next <= 1e-3 * dt {
            let interval = std::mem::take(since_last).max(dt);
            *until_next = (*until_next + self.controller.period()).max(0.0);
            self.controller.update(&mut SignalBus { simulation, is_built_in, interval })?;
        }
        (*until_next, *since_last) = (*until_next - dt, *since_last + dt);
        Ok(())
    }
}

impl<C: SaveState> SaveState for Seat<C> {
    fn save(&self, out: &mut Vec<u64>) {
        self.controller.save(out);
        self.timers.save(out);
    }

    fn load(&mut self, from: &mut StateReader) {
        self.controller.load(from);
        self.timers.load(from);
    }
}

/// The seat of a program's controller, whatever its type.
trait AnySeat: Send + Sync {
    fn tick(&mut self, simulation: &mut Simulation) -> Result<(), InputError>;
    fn reset(&mut self);
    fn boxed_clone(&self) -> Box<dyn AnySeat>;
}

/// A seat, and its controller as it was added.
impl<C: Controller> AnySeat for (Seat<C>, C) {
    fn tick(&mut self, simulation: &mut Simulation) -> Result<(), InputError> {
        self.0.tick(simulation, false)
    }

    fn reset(&mut self) {
        self.0 = Seat::new(self.1.clone());
    }

    fn boxed_clone(&self) -> Box<dyn AnySeat> {
        Box::new(self.clone())
    }
}

/// The controllers that a program has added. The wrapper keeps `Simulation` unwind-safe whatever they hold.
#[derive(Default)]
pub struct AddedControllers(AssertUnwindSafe<Vec<Box<dyn AnySeat>>>);

impl AddedControllers {
    pub fn reset(&mut self) {
        self.0.iter_mut().for_each(|seat| seat.reset());
    }
}

impl Clone for AddedControllers {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(self.0.iter().map(|seat| seat.boxed_clone()).collect()))
    }
}

impl std::fmt::Debug for AddedControllers {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} controllers", self.0.len())
    }
}

impl Simulation {
    /// Has `controller` run before the next step, and from then on at its period. Controllers run in the order
    /// of their addition, and what they write counts as if given to [`write`](Self::write).
    ///
    /// It fails if the controller's period is negative or not finite.
    pub fn add_controller(&mut self, controller: impl Controller) -> Result<(), InputError> {
        let period = controller.period();
        if !(0.0..f64::INFINITY).contains(&period) {
            return Err(InputError::new(format!(
                "a controller's period must be 0 or more seconds, but is {period}"
            )));
        }
        self.added_controllers.0.push(Box::new((Seat::new(controller.clone()), controller)));
        Ok(())
    }

    /// Updates each controller that is due. They are taken out meanwhile, since they borrow the simulation.
    #[inline]
    pub(super) fn run_controllers(&mut self) -> Result<(), InputError> {
        if self.state.controllers.is_empty() && self.added_controllers.0.is_empty() {
            return Ok(());
        }
        let (mut built_in, mut added) =
            (std::mem::take(&mut self.state.controllers), std::mem::take(&mut self.added_controllers));
        let outcome = (built_in.iter_mut().try_for_each(|seat| seat.tick(self, true)))
            .and_then(|()| added.0.iter_mut().try_for_each(|seat| seat.tick(self)));
        (self.state.controllers, self.added_controllers) = (built_in, added);
        outcome
    }
}
