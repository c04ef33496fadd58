//! The engine through its public interface, against the laws of mechanics.

mod contacts;
mod imports;
mod interface;
mod joints;
mod ropes;
mod signals;
mod sleep;
mod soft_bodies;
mod solvers;
mod structure;
mod support;
