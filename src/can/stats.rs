//! The counts of a drive's CAN traffic, which its result reports.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Debug, Default, serde::Serialize)]
#[serde(transparent)]
pub struct Count(AtomicU64);

impl Count {
    pub fn add(&self, count: u64) {
        self.0.fetch_add(count, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Debug, Default, serde::Serialize)]
pub struct BusStats {
    pub sent: Count,
    /// Frames that were due, but for which the bus had no room, or was lost.
    pub unsent: Count,
    /// Frames that were written more than half a cycle after they were due.
    pub late_cycles: Count,
    /// Values that were beyond what their fields can hold.
    pub saturated: Count,
    /// Frames of mapped messages that were accepted.
    pub received: Count,
    /// Frames of messages that are not mapped.
    pub ignored: Count,
    /// Lines and frames that were dropped as damaged. The next two are among them.
    pub bad_frames: Count,
    pub bad_checksums: Count,
    /// Frames whose counter had not moved.
    pub repeated_counters: Count,
    /// Frames that never came, by the gaps in their counters.
    pub missed_frames: Count,
    /// Commands and frames that the adapter refused.
    pub refusals: Count,
    /// How often the watchdog tripped.
    pub timeouts: Count,
    pub reconnects: Count,
}

impl fmt::Display for BusStats {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sent, late, received, bad) =
            (self.sent.get(), self.late_cycles.get(), self.received.get(), self.bad_frames.get());
        write!(out, "{sent} frames sent, {late} late; {received} received, {bad} bad")?;
        let others = [
            (&self.bad_checksums, "bad checksums"),
            (&self.repeated_counters, "repeated counters"),
            (&self.missed_frames, "missed"),
            (&self.ignored, "not mapped"),
            (&self.unsent, "unsent"),
            (&self.saturated, "saturated values"),
            (&self.refusals, "refused by the adapter"),
            (&self.timeouts, "watchdog timeouts"),
            (&self.reconnects, "reconnects"),
        ];
        others
            .iter()
            .filter(|(count, _)| count.get() > 0)
            .try_for_each(|(count, label)| write!(out, "; {} {label}", count.get()))
    }
}
