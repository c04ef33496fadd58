//! Snapshots: saving a simulation's state as 64-bit words, and restoring it.

use std::sync::Arc;

use super::Simulation;
use super::controller::AddedControllers;
use crate::files::InputError;
use crate::physics::{SaveState, World};
use crate::vehicle::InputOverrides;

/// The complete state of a [`Simulation`] at one step, from [`Simulation::snapshot`].
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The serialised clock and `State`.
    words: Vec<u64>,
    time: f64,
    /// Each vehicle's written input signals.
    written: Vec<InputOverrides>,
    controllers: AddedControllers,
    /// The initial state of the simulation that took the snapshot, which identifies its scenario and rate.
    start: Arc<[u64]>,
}

impl Snapshot {
    /// The simulated time at which the snapshot was taken, s.
    pub fn time(&self) -> f64 {
        self.time
    }
}

impl Simulation {
    /// Saves everything that a step or a command can change, for a later [`restore`](Self::restore).
    pub fn snapshot(&self) -> Snapshot {
        let mut words = Vec::new();
        self.save(&mut words);
        let written = self.drivers.iter().map(|driver| driver.written.clone()).collect();
        let (controllers, start) = (self.added_controllers.clone(), self.initial_state.clone());
        Snapshot { words, written, controllers, time: self.time(), start }
    }

    /// Restores a snapshot, earlier or later than the present, including its clock and its controllers. The same calls then give
    /// bit-identical results to those that followed the snapshot.
    ///
    /// It fails unless the snapshot comes from this simulation, or from one with the same scenario and rate.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), InputError> {
        let is_compatible =
            Arc::ptr_eq(&self.initial_state, &snapshot.start) || self.initial_state == snapshot.start;
        if is_compatible && self.load(&snapshot.words) {
            self.restore_inputs(snapshot);
            Ok(())
        } else {
            Err(InputError::new(
                "the snapshot is of another scenario or rate, or was taken after a divergence",
            ))
        }
    }

    /// Replaces the contents of `words` with the serialised clock and state.
    pub(crate) fn save(&self, words: &mut Vec<u64>) {
        words.clear();
        self.clock.save(words);
        self.state.save(words);
    }

    /// A buffer size, in words, at which `save` need not allocate even when there are many contacts.
    pub(crate) fn snapshot_capacity(&self) -> usize {
        2 * self.initial_state.len() + 400 * self.world().bodies().len() + self.world().ruts().max_words()
    }

    /// Loads words written by `save`, and returns whether they are valid for this simulation. After a failure
    /// the state is unusable until a valid one has been loaded.
    #[must_use]
    pub(crate) fn load(&mut self, words: &[u64]) -> bool {
        let mut reader = self.state.world.state_reader(words);
        self.clock.load(&mut reader);
        self.state.load(&mut reader);
        let rate_hz = self.clock.rate_hz;
        reader.require(self.allows_rate(rate_hz) && self.state.world.dt() == 1.0 / rate_hz);
        reader.finish()
    }

    /// Makes the current state the one that `reset` restores.
    pub(crate) fn set_reset_point(&mut self) {
        self.initial_state = self.snapshot().words.into();
    }

    /// Rewinds the world and the scripts to `words`, which this simulation must have saved. Simulated time,
    /// the step count and the step rate stay as they are.
    pub(crate) fn rewind_to(&mut self, words: &[u64]) {
        let clock = self.clock;
        assert!(self.load(words), "a simulation can load what it has saved");
        self.clock = clock.rewound_to(self.clock);
        self.state.world.set_dt(1.0 / clock.rate_hz);
    }

    /// Like `restore`, but as `rewind_to` treats the clock. The snapshot must be this simulation's.
    pub(crate) fn rewind_to_snapshot(&mut self, snapshot: &Snapshot) {
        self.rewind_to(&snapshot.words);
        self.restore_inputs(snapshot);
    }

    fn restore_inputs(&mut self, snapshot: &Snapshot) {
        self.drivers
            .iter_mut()
            .zip(&snapshot.written)
            .for_each(|(driver, saved)| driver.written.clone_from(saved));
        self.added_controllers = snapshot.controllers.clone();
    }

    /// Sets the clock and the main vehicle's gear, and returns the world so that the caller can set its
    /// poses. This is for drawing a recorded run that cannot be simulated again: do not step afterwards.
    pub(crate) fn pose_at(&mut self, steps: u64, time: f64, gear: i32) -> &mut World {
        self.clock.jump_to(steps, time);
        if self.vehicle().is_some() {
            self.state.vehicles[0].select_gear(gear, &mut self.state.world);
        }
        &mut self.state.world
    }
}
