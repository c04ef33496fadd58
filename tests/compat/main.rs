//! What a release shipped or wrote must still work. The files in each release's folder never change.
//!
//! A release's examples are listed in Cargo.toml, and .ci/run runs them.

#[path = "35f525a/library/contacts.rs"]
mod contacts;
mod files;
#[path = "35f525a/library/interface.rs"]
mod interface;
#[path = "35f525a/library/joints.rs"]
mod joints;
#[path = "35f525a/library/ropes.rs"]
mod ropes;
#[path = "35f525a/library/sleep.rs"]
mod sleep;
#[path = "35f525a/library/soft_bodies.rs"]
mod soft_bodies;
#[path = "35f525a/library/solvers.rs"]
mod solvers;
#[path = "35f525a/library/support.rs"]
mod support;
