//! Ranges that keys of several tables share.

use crate::files::Range;

/// Coordinates within a vehicle, m.
pub const ON_BOARD: Range = Range(-100.0, 100.0);
