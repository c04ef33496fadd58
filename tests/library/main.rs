//! Tests of the library through its public interface, mostly against the laws of mechanics, and of the
//! source's module structure.

mod contacts;
mod controllers;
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
