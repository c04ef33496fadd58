//! What the readers of a circuit's centre line have in common.

use crate::terrain::circuit::LinePoint;

pub const SIZE_LIMIT_MIB: u64 = 32;

/// The points of a file, as it gives them.
pub struct Trace {
    pub points: Vec<LinePoint>,
    pub has_heights: bool,
    /// Whether the positions are longitudes and latitudes in degrees, rather than metres.
    pub is_geographic: bool,
    /// What the file has that is not used.
    pub notes: Vec<String>,
}
