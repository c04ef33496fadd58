//! Keeps a second rayon thread spinning for the length of a step. A thread that sleeps between two stages
//! takes longer to wake than it would save by sharing a stage.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The worker stops spinning after this many polls in a row find no work. The limit prevents two steps that
/// run in one pool from waiting for each other for ever.
const MAX_IDLE_POLLS: u32 = 20_000;

/// Whether the calling thread belongs to a rayon pool of more than one thread.
pub fn has_workers() -> bool {
    rayon::current_thread_index().is_some() && rayon::current_num_threads() > 1
}

/// Runs `work` while another thread of the pool polls for the parallel jobs that it spawns.
pub fn with_worker_awake<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    let is_done = AtomicBool::new(false);
    let run = || {
        let outcome = work();
        is_done.store(true, Relaxed);
        outcome
    };
    let poll = || {
        let mut idle_polls = 0;
        while !is_done.load(Relaxed) && idle_polls < MAX_IDLE_POLLS {
            idle_polls = if rayon::yield_now() == Some(rayon::Yield::Executed) { 0 } else { idle_polls + 1 };
            std::hint::spin_loop();
        }
    };
    rayon::join(run, poll).0
}
