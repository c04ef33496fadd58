//! A real-time, deterministic vehicle simulator on its own physics engine.
//!
//! `docs/architecture.md` is the map of the modules. What is public here is promised for good,
//! so for now that is only the command line.

#[cfg(test)]
mod allocations;
mod cli;
mod files;
mod input;
mod math;
mod physics;
mod runtime;
mod sim;
mod terrain;
mod vehicle;
#[cfg(feature = "view")]
mod view;
mod visual;

pub use cli::run_command_line;
