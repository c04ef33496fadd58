//! Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Failure;

/// Set by Ctrl-C, or by closing the window.
pub static STOP: AtomicBool = AtomicBool::new(false);

/// The first Ctrl-C sets `STOP`. Should ending in good order hang, the second does not wait.
pub fn catch_interrupt() -> Result<(), Failure> {
    let interrupted = || {
        if STOP.swap(true, Relaxed) {
            std::process::exit(1)
        }
    };
    ctrlc::set_handler(interrupted).map_err(|error| Failure::Run(format!("cannot catch Ctrl-C: {error}")))
}

/// Fails after Ctrl-C, so that half a result does not replace a whole one.
pub fn check_interrupt() -> Result<(), Failure> {
    if STOP.load(Relaxed) { Err(Failure::Run("the run was interrupted".into())) } else { Ok(()) }
}
