//! The engine through its public interface, against the laws of mechanics.

mod contacts;
mod interface;
mod joints;
mod ropes;
mod sleep;
mod soft_bodies;
mod solvers;
mod structure;
mod support;
