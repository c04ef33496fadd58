//! The reader of SRTM's `.hgt` tiles, as in NASA's SRTM Collection User Guide: a square of big-endian 16-bit elevations
//! in metres, from the north-west corner, that spans one degree. The name gives the centre of the south-west pixel.

use super::crs::{Crs, Grid};
use super::elevation::Georeference;
use super::{Raster, check_size};
use crate::math::Vec2;

const VOID: f64 = -32768.0;

/// The longitude and latitude in a name such as `N45E010.SRTMGL1`.
fn corner(stem: &str) -> Option<Vec2> {
    let stem = stem.to_uppercase();
    let angle = |text: &str, [positive, negative]: [char; 2]| match text.strip_prefix(positive) {
        Some(digits) => digits.parse::<u8>().ok().map(f64::from),
        None => text.strip_prefix(negative)?.parse::<u8>().ok().map(|degrees| -f64::from(degrees)),
    };
    Some(Vec2::new(angle(stem.get(3..7)?, ['E', 'W'])?, angle(stem.get(..3)?, ['N', 'S'])?))
}

pub fn decode(stem: &str, bytes: &[u8]) -> Result<Raster, String> {
    /// The side of a tile at one arc second, in pixels. North of 50° some have half as many columns.
    const FINE_SIDE: usize = 3601;
    let side = (bytes.len() / 2).isqrt();
    let counts = match bytes.len() {
        length if length == 2 * side * side && side > 1 => [side; 2],
        length if length == 2 * FINE_SIDE * FINE_SIDE.div_ceil(2) => [FINE_SIDE.div_ceil(2), FINE_SIDE],
        length => {
            return Err(format!(
                "an .hgt tile is a square of 2-byte elevations, but this has {length} bytes"
            ));
        }
    };
    check_size(counts.map(|count| count as u64), bytes.len())?;
    let [across, down] = counts.map(|count| 1.0 / (count - 1) as f64);
    let grid = corner(stem).map(|corner| Grid {
        centre: corner.add_scalar(0.5),
        across: Vec2::x() * across,
        down: Vec2::y() * -down,
    });
    let scale_ambiguity =
        grid.is_none().then(|| "its name does not give its latitude, as `N45E010.hgt` does".into());
    let values = bytes.as_chunks().0.iter().map(|&bytes| i16::from_be_bytes(bytes).into()).collect();
    Georeference {
        grid,
        crs: Some(Crs::DEGREES),
        no_data: Some(VOID),
        scale_ambiguity,
        ..Georeference::default()
    }
    .into_raster(counts, values)
}
