//! The library inside a grouser FMU: the co-simulation interfaces of FMI 3.0 and 2.0, on grouser's public API.
//!
//! Every exported function trusts its caller to pass pointers as the standard demands, but takes a null one as an error.

mod boundary;
mod fmi2;
mod fmi3;
mod model;
