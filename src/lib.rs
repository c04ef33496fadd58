//! x
mod files;
mod math;
mod physics;
