//! CAN: sends signals to a bus and takes inputs from it, as a DBC file and a map describe. docs/can.md is its manual.
//!
//! The physics thread only packs frames and applies inputs. One thread reads the bus, and another writes it.

mod bus;
mod checksum;
mod dbc;
mod defaults;
mod field;
mod frame;
mod link;
mod map;
mod plan;
mod receiver;
mod slcan;
mod stats;
#[cfg(test)]
mod tests;
mod transmitter;

pub use self::dbc::Database;
pub use self::defaults::default_dbc;
pub use self::link::CanLink;
pub use self::plan::Plan;
pub use self::stats::BusStats;

/// The bit rate of a bus whose user gives none, bit/s.
pub const DEFAULT_BITRATE: u32 = 500_000;
