//! Ctrl-C handling: a flag that long-running loops poll, so that they can finish their files before exit.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Failure;

/// Set by Ctrl-C, or by a termination signal.
pub static STOP: AtomicBool = AtomicBool::new(false);

/// Installs the Ctrl-C handler; call it only once. The first Ctrl-C sets `STOP`. A second exits immediately,
/// in case the orderly shutdown hangs.
pub fn catch_interrupt() -> Result<(), Failure> {
    let interrupted = || {
        if STOP.swap(true, Relaxed) {
            std::process::exit(1)
        }
    };
    ctrlc::set_handler(interrupted).map_err(|error| Failure::Run(format!("cannot catch Ctrl-C: {error}")))
}

/// Fails if `STOP` is set. Call it before writing, so that a partial result does not replace a complete one.
pub fn check_interrupt() -> Result<(), Failure> {
    if STOP.load(Relaxed) { Err(Failure::Run("the run was interrupted".into())) } else { Ok(()) }
}
