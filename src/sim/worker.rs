//! Keeps a second thread awake through a step. One that has gone to sleep between two stages takes
//! longer to wake than its share of a stage would save.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// It gives up after this many looks for work in a row, so two steps in one pool never wait for each other for ever.
const MAX_IDLE_LOOKS: u32 = 20_000;

/// Whether this thread is one of several in a pool.
pub fn has_workers() -> bool {
    rayon::current_thread_index().is_some() && rayon::current_num_threads() > 1
}

pub fn with_worker_awake<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    let is_done = AtomicBool::new(false);
    let lead = || {
        let outcome = work();
        is_done.store(true, Relaxed);
        outcome
    };
    let help = || {
        let mut idle_looks = 0;
        while !is_done.load(Relaxed) && idle_looks < MAX_IDLE_LOOKS {
            idle_looks = if rayon::yield_now() == Some(rayon::Yield::Executed) { 0 } else { idle_looks + 1 };
            std::hint::spin_loop();
        }
    };
    rayon::join(lead, help).0
}
