//! Validation ranges shared by several tables of the vehicle file.

use crate::files::Range;

/// Valid range of a coordinate in the vehicle frame, m.
pub const POSITION_RANGE: Range = Range(-100.0, 100.0);
