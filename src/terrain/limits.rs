//! Ranges that keys of several tables share.

use crate::files::Range;

pub const FRICTION: Range = Range(0.0, 10.0);

/// Coordinates in the world, m.
pub const PLACE: Range = Range(-1e7, 1e7);
