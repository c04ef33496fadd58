//! The rewind buffer: snapshots of the last minute of a live drive.

use std::collections::VecDeque;

use crate::math::Ticker;
use crate::sim::Simulation;

const STATES_PER_SECOND: f64 = 2.0;
const MAX_STATES: usize = 120;
/// The memory budget, in 64-bit words. A large scene keeps fewer states to stay within it.
const MAX_WORDS: usize = 32 << 20;
/// How many states one rewind goes back.
const STATES_PER_REWIND: usize = 6;

/// A ring of recent snapshots. Its buffers are allocated up front, so that recording does not allocate.
pub struct RewindBuffer {
    /// The step number and saved state of each snapshot, oldest first.
    states: VecDeque<(u64, Vec<u64>)>,
    /// Unused snapshot buffers.
    spare: Vec<Vec<u64>>,
    ticker: Ticker,
}

impl RewindBuffer {
    pub fn new(simulation: &Simulation) -> Self {
        let capacity = simulation.snapshot_capacity();
        let count = (MAX_WORDS / capacity).clamp(STATES_PER_REWIND, MAX_STATES);
        let spare = (0..count).map(|_| Vec::with_capacity(capacity)).collect();
        Self { states: VecDeque::with_capacity(count), spare, ticker: Ticker::new(STATES_PER_SECOND) }
    }

    /// Saves a snapshot if one is due, over the oldest if the ring is full. Call it at the start and after
    /// each step.
    pub fn record(&mut self, simulation: &Simulation) {
        if self.ticker.is_due(simulation.time(), simulation.rate_hz()) || self.states.is_empty() {
            let mut words = self.spare.pop().or_else(|| Some(self.states.pop_front()?.1)).unwrap_or_default();
            simulation.save(&mut words);
            self.states.push_back((simulation.steps(), words));
        }
    }

    /// Discards the last few seconds, and returns the step number and state of the newest remaining snapshot.
    /// The oldest snapshot is never discarded. `None` if the buffer is empty.
    pub fn rewind(&mut self) -> Option<&(u64, Vec<u64>)> {
        self.truncate(self.states.len().saturating_sub(STATES_PER_REWIND).max(1));
        self.states.back()
    }

    pub fn clear(&mut self) {
        self.truncate(0);
    }

    /// Keeps the oldest `count` snapshots, and recycles the buffers of the rest.
    fn truncate(&mut self, count: usize) {
        self.spare.extend(self.states.drain(count.min(self.states.len())..).map(|(_, words)| words));
    }
}
