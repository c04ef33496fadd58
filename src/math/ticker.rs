//! Scheduling of periodic work, such as sampling, at a rate below the physics rate.

/// Selects the simulation steps on which a periodic task is due.
pub struct Ticker {
    rate_hz: f64,
    /// The number of ticks up to the time of the last call to `is_due`.
    ticks: u64,
}

impl Ticker {
    pub fn new(rate_hz: f64) -> Self {
        Self { rate_hz, ticks: 0 }
    }

    /// Whether `time`, in seconds, lies in a different tick period than at the last call. The first tick is
    /// at time zero.
    #[inline]
    pub fn is_due(&mut self, time: f64, steps_per_second: f64) -> bool {
        // A thousandth of a step is added so that rounding cannot delay a tick that falls exactly on a step.
        let ticks = ((time + 1e-3 / steps_per_second) * self.rate_hz) as u64 + 1;
        std::mem::replace(&mut self.ticks, ticks) != ticks
    }
}
