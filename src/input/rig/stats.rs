//! The statistics of the link to a rig, which the drive's result reports.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use super::keys::KeyFaults;

const NOT_POISONED: &str = "no thread panics while it holds the counts";

#[derive(Debug, Default, serde::Serialize)]
pub struct LinkStats {
    /// Valid messages received.
    pub messages: AtomicU64,
    /// Messages dropped as damaged or too long.
    pub bad_lines: AtomicU64,
    pub reconnects: AtomicU64,
    /// Replies that were never written, usually because a newer one replaced them first.
    pub unsent_replies: AtomicU64,
    /// How often each key was skipped as unknown. The physics thread never takes this lock, or the next.
    unknown_keys: Mutex<BTreeMap<String, u64>>,
    /// How often each key had a value, such as NaN, for which its message was dropped.
    bad_values: Mutex<BTreeMap<String, u64>>,
    /// The `Reply::number` of the last reply that was written.
    #[serde(skip)]
    pub(super) last_sent: AtomicU64,
}

impl LinkStats {
    /// Copies the counts of `faults`, and returns a warning for each name that is new.
    pub(super) fn update_keys(&self, faults: &KeyFaults) -> Vec<String> {
        let mut warnings = Vec::new();
        for (tally, counts, problem) in [
            (&faults.unknown, &self.unknown_keys, "sends a key that this drive has no input for"),
            (
                &faults.bad_values,
                &self.bad_values,
                "sent a value that its key cannot take, so that message is dropped",
            ),
        ] {
            for (name, count) in &tally.counts {
                if counts.lock().expect(NOT_POISONED).insert(name.to_string(), *count).is_none() {
                    warnings.push(format!("the rig {problem}: `{name}`"));
                }
            }
        }
        warnings
    }
}

impl fmt::Display for LinkStats {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { messages, bad_lines, reconnects, unsent_replies, .. } = self;
        write!(
            out,
            "{messages:?} messages, {bad_lines:?} bad lines, {reconnects:?} reconnects, {unsent_replies:?} unsent replies"
        )?;
        for (label, counts) in [("unknown keys", &self.unknown_keys), ("bad values of", &self.bad_values)] {
            let items: Vec<_> = counts
                .lock()
                .expect(NOT_POISONED)
                .iter()
                .map(|(name, count)| format!("{name} ({count})"))
                .collect();
            if !items.is_empty() {
                write!(out, "; {label} {}", items.join(", "))?;
            }
        }
        Ok(())
    }
}
