//! The last minute of a live drive, for the driver to rewind into.

use std::collections::VecDeque;

use crate::math::Ticker;
use crate::sim::Simulation;

const STATES_PER_SECOND: f64 = 2.0;
const MAX_STATES: usize = 120;
/// A large scene keeps fewer states, to stay within this many words.
const MAX_WORDS: usize = 32 << 20;
/// How many states one rewind goes back.
const REWIND: usize = 6;

pub struct History {
    /// Each with its step, the oldest first.
    states: VecDeque<(u64, Vec<u64>)>,
    spare: Vec<Vec<u64>>,
    ticker: Ticker,
}

impl History {
    pub fn new(simulation: &Simulation) -> Self {
        let room = simulation.room_for_snapshot();
        let count = (MAX_WORDS / room).clamp(REWIND, MAX_STATES);
        let spare = (0..count).map(|_| Vec::with_capacity(room)).collect();
        Self { states: VecDeque::with_capacity(count), spare, ticker: Ticker::new(STATES_PER_SECOND) }
    }

    /// At the start, and after each step.
    pub fn note(&mut self, simulation: &Simulation) {
        if self.ticker.is_due(simulation.time(), simulation.rate_hz()) || self.states.is_empty() {
            let mut words = self.spare.pop().or_else(|| Some(self.states.pop_front()?.1)).unwrap_or_default();
            simulation.save(&mut words);
            self.states.push_back((simulation.steps(), words));
        }
    }

    /// Forgets the last few seconds, and gives the step and the state before them.
    pub fn rewind(&mut self) -> Option<&(u64, Vec<u64>)> {
        self.keep(self.states.len().saturating_sub(REWIND).max(1));
        self.states.back()
    }

    pub fn clear(&mut self) {
        self.keep(0);
    }

    fn keep(&mut self, count: usize) {
        self.spare.extend(self.states.drain(count.min(self.states.len())..).map(|(_, words)| words));
    }
}
