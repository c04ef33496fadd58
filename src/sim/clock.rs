//! Simulated time. It is derived from step counts, so that rounding errors do not accumulate.

use crate::physics::{SaveState, StateReader, save_state};

/// A time, as the seconds that had passed when the rate was last set, and the steps since.
#[derive(Clone, Copy, Default)]
struct Elapsed {
    seconds: f64,
    steps: u64,
}

save_state!(Elapsed { seconds, steps });

impl Elapsed {
    fn at_rate(self, rate_hz: f64) -> f64 {
        self.seconds + self.steps as f64 / rate_hz
    }
}

#[derive(Clone, Copy)]
pub struct Clock {
    pub steps: u64,
    pub rate_hz: f64,
    total: Elapsed,
    /// The time of scripts and faults, which goes back with a reset or a rewind.
    script: Elapsed,
}

impl Clock {
    pub fn new(rate_hz: f64) -> Self {
        Self { steps: 0, rate_hz, total: Elapsed::default(), script: Elapsed::default() }
    }

    pub fn time(&self) -> f64 {
        self.total.at_rate(self.rate_hz)
    }

    pub fn script_time(&self) -> f64 {
        self.script.at_rate(self.rate_hz)
    }

    pub fn tick(&mut self) {
        (self.steps, self.total.steps, self.script.steps) =
            (self.steps + 1, self.total.steps + 1, self.script.steps + 1);
    }

    pub fn set_rate(&mut self, rate_hz: f64) {
        let [total, script] = [self.time(), self.script_time()].map(|seconds| Elapsed { seconds, steps: 0 });
        *self = Self { rate_hz, total, script, ..*self };
    }

    /// This clock, with the script time of `earlier`.
    pub fn rewound_to(self, mut earlier: Self) -> Self {
        if earlier.rate_hz != self.rate_hz {
            earlier.set_rate(self.rate_hz);
        }
        Self { script: earlier.script, ..self }
    }

    pub fn jump_to(&mut self, steps: u64, seconds: f64) {
        (self.steps, self.total) = (steps, Elapsed { seconds, steps: 0 });
    }
}

impl SaveState for Clock {
    fn save(&self, out: &mut Vec<u64>) {
        (self.steps, self.rate_hz).save(out);
        [self.total, self.script].save(out);
    }

    fn load(&mut self, from: &mut StateReader) {
        self.steps.load(from);
        self.rate_hz.load(from);
        self.total.load(from);
        self.script.load(from);
        from.require(self.total.steps.max(self.script.steps) <= self.steps && self.steps < 1 << 53);
    }
}
