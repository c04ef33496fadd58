//! Carries out a drive, a run, a screenshot or an export, from loading to result. It connects the files, the
//! input devices, the physics thread and the window.
//!
//! It reports progress and warnings on stderr, and returns results for `cli` to print.

mod drive;
mod drive_session;
mod export;
mod failure;
mod foxglove;
#[cfg(feature = "view")]
mod host;
mod interrupt;
mod launch;
#[cfg(feature = "view")]
mod loader;
mod options;
mod recording;
mod run;
#[cfg_attr(not(feature = "view"), path = "no_screen.rs")]
mod screen;
mod screenshot;

pub use self::drive::drive;
pub use self::export::export;
pub use self::failure::Failure;
pub use self::interrupt::{STOP, catch_interrupt, check_interrupt};
pub use self::launch::{DEFAULT_RUN_SCENARIO, MAX_THREADS, open_replay};
pub use self::options::{
    DriveArgs, ExportArgs, RunArgs, SceneArgs, ScreenshotArgs, TELEMETRY_RATES_HZ, Threads, number_in,
};
pub use self::run::{Report, run};
pub use self::screenshot::screenshot;
