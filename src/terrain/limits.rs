//! Valid ranges that the keys of several tables share.

use crate::files::Range;

/// The valid range of a friction coefficient.
pub const FRICTION: Range = Range(0.0, 10.0);

/// The valid range of a world coordinate, m.
pub const WORLD_COORDINATE: Range = Range(-1e7, 1e7);
