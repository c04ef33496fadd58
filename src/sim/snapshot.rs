//! Saving a simulation's state, and going back to it.

use std::sync::Arc;

use super::{Clock, Simulation};
use crate::files::InputError;
use crate::physics::{SaveState, World};
use crate::vehicle::InputOverrides;

/// The whole state of a [`Simulation`] at one step.
#[derive(Clone, Debug)]
pub struct Snapshot {
    words: Vec<u64>,
    time: f64,
    /// The written signals of each vehicle.
    overrides: Vec<InputOverrides>,
    /// Tells simulations apart.
    start: Arc<[u64]>,
}

impl Snapshot {
    /// When it was taken, s.
    pub fn time(&self) -> f64 {
        self.time
    }
}

impl Simulation {
    /// Saves all that a step or a command can change.
    pub fn snapshot(&self) -> Snapshot {
        let mut words = Vec::new();
        self.save(&mut words);
        let overrides = self.drivers.iter().map(|driver| driver.overrides).collect();
        Snapshot { words, overrides, time: self.time(), start: self.start.clone() }
    }

    /// Goes back, or forward, to a snapshot, clock and all. The same calls then give the same bits
    /// as they did from there. It must come from this simulation, or one of the same scenario and rate.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), InputError> {
        let is_ours = Arc::ptr_eq(&self.start, &snapshot.start) || self.start == snapshot.start;
        if is_ours && self.load(&snapshot.words) {
            self.drivers
                .iter_mut()
                .zip(&snapshot.overrides)
                .for_each(|(driver, saved)| driver.overrides = *saved);
            Ok(())
        } else {
            Err(InputError::new(
                "the snapshot is of another scenario or rate, or was taken after a divergence",
            ))
        }
    }

    pub(crate) fn save(&self, words: &mut Vec<u64>) {
        words.clear();
        self.clock.save(words);
        self.state.save(words);
    }

    /// Words enough for a crowded moment, so that saving into them does not allocate.
    pub(crate) fn room_for_snapshot(&self) -> usize {
        2 * self.start.len() + 400 * self.world().bodies().len() + self.world().ruts().max_words()
    }

    /// Returns whether the words fit. If not, the state is of no use until others have been loaded.
    #[must_use]
    pub(crate) fn load(&mut self, words: &[u64]) -> bool {
        let mut from = self.state.world.state_reader(words);
        self.clock.load(&mut from);
        self.state.load(&mut from);
        let Clock { steps, rate_hz, since, .. } = self.clock;
        from.require(self.allows_rate(rate_hz) && self.state.world.dt() == 1.0 / rate_hz);
        from.require(since.0 <= steps && steps < 1 << 53);
        from.finish()
    }

    /// Makes the present state the one that a reset goes back to.
    pub(crate) fn start_here(&mut self) {
        self.start = self.snapshot().words.into();
    }

    /// Puts the world and the scripts back to what this simulation once saved. The clock runs on.
    pub(crate) fn go_back_to(&mut self, words: &[u64]) {
        let (clock, now) = (self.clock, self.time());
        assert!(self.load(words), "a simulation can load what it has saved");
        self.clock = Clock { reset_at: now - (self.time() - self.clock.reset_at), ..clock };
        self.state.world.set_step(1.0 / clock.rate_hz);
    }

    /// Sets the clock and the gear, and hands out the world to be posed, for a picture of a run
    /// that cannot be simulated again. It must not be stepped afterwards.
    pub(crate) fn pose_at(&mut self, steps: u64, time: f64, gear: i32) -> &mut World {
        self.clock = Clock { steps, since: (steps, time), ..self.clock };
        if self.vehicle().is_some() {
            self.state.vehicles[0].select_gear(gear, &mut self.state.world);
        }
        &mut self.state.world
    }
}
