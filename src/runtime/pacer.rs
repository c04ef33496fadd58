//! Paces a loop by absolute deadlines, so that delays do not accumulate.

use std::time::{Duration, Instant};

/// If the loop lags by more than this, as after a system suspend, it drops the lost time instead of catching
/// up.
const MAX_CATCH_UP: Duration = Duration::from_millis(500);

/// A schedule in which tick `n` is due at `start + n / rate_hz`.
pub struct Pacer {
    rate_hz: f64,
    start: Instant,
    ticks: u64,
    /// The number of ticks that ended after the next was due.
    pub overruns: u64,
}

impl Pacer {
    pub fn new(rate_hz: f64, start: Instant) -> Self {
        debug_assert!(rate_hz > 0.0, "the tick rate must be positive");
        Self { rate_hz, start, ticks: 0, overruns: 0 }
    }

    /// Changes the rate, starting with the current tick.
    pub fn set_rate(&mut self, rate_hz: f64) {
        if rate_hz != self.rate_hz {
            (self.start, self.ticks, self.rate_hz) = (self.deadline(), 0, rate_hz);
        }
    }

    /// When the current tick was due to start.
    pub fn deadline(&self) -> Instant {
        self.start + Duration::from_secs_f64(self.ticks as f64 / self.rate_hz)
    }

    /// Ends a tick, and returns how long to sleep before the next.
    pub fn finish_tick(&mut self, now: Instant) -> Duration {
        self.ticks += 1;
        let deadline = self.deadline();
        if now > deadline {
            self.overruns += 1;
        }
        if now > deadline + MAX_CATCH_UP {
            (self.start, self.ticks) = (now, 0);
        }
        deadline.saturating_duration_since(now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn late_ticks_count_as_overruns_and_catch_up_except_after_a_suspend() {
        let start = Instant::now();
        let mut pacer = Pacer::new(1000.0, start);
        let mut sleep_us = |now_us| pacer.finish_tick(start + Duration::from_micros(now_us)).as_micros();
        assert_eq!([100, 3500, 3510, 3520].map(&mut sleep_us), [900, 0, 0, 480]);
        assert_eq!([9_000_000, 9_000_010].map(&mut sleep_us), [0, 990]);
        assert_eq!(pacer.overruns, 3);
        pacer.set_rate(250.0);
        assert_eq!(pacer.finish_tick(start + Duration::from_micros(9_001_100)).as_micros(), 3900);
    }
}
