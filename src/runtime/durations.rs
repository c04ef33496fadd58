//! Histograms of step times and latencies.

use std::fmt;
use std::time::Duration;

use hdrhistogram::Histogram;
use serde::Serialize;

/// A histogram of durations, in nanoseconds. It has a fixed size, so recording allocates nothing.
pub struct DurationHistogram {
    histogram: Histogram<u64>,
    total: Duration,
    max: Duration,
}

impl Default for DurationHistogram {
    fn default() -> Self {
        let histogram = Histogram::new_with_max(100_000_000_000, 3).expect("the bounds are valid");
        Self { histogram, total: Duration::ZERO, max: Duration::ZERO }
    }
}

impl DurationHistogram {
    pub fn record(&mut self, time: Duration) {
        self.histogram.saturating_record(time.as_nanos() as u64);
        self.total += time;
        self.max = self.max.max(time);
    }

    /// The summary statistics, or `None` if nothing has been recorded.
    pub fn stats_us(&self) -> Option<DurationStats> {
        let max = self.max.as_nanos() as f64 / 1e3;
        let quantile = |quantile| (self.histogram.value_at_quantile(quantile) as f64 / 1e3).min(max);
        let mean = self.total.as_nanos().checked_div(self.histogram.len().into())? as f64 / 1e3;
        Some(DurationStats { mean, p50: quantile(0.5), p99: quantile(0.99), max })
    }
}

/// The mean, median, 99th percentile and maximum of a set of durations, µs.
#[derive(Default, Serialize)]
pub struct DurationStats {
    pub mean: f64,
    p50: f64,
    pub p99: f64,
    max: f64,
}

impl fmt::Display for DurationStats {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { mean, p50, p99, max } = self;
        write!(out, "mean {mean:.1} µs, p50 {p50:.1}, p99 {p99:.1}, max {max:.1}")
    }
}
