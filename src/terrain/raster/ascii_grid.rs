//! The ESRI ASCII grid: a few lines of keys, and then elevations from the north-west corner.

use std::collections::BTreeMap;

use super::crs::{Crs, Grid};
use super::elevation::Georeference;
use super::{HIGHEST, Raster, check_size};
use crate::files::{InputError, Source, unknown};
use crate::math::Vec2;

/// A larger cell of whole arc seconds may as well be a fraction of a metre, such as a sixth.
const COARSEST_DEGREES: f64 = 0.02;

const KEYS: [&str; 10] = [
    "ncols",
    "nrows",
    "xllcorner",
    "xllcenter",
    "yllcorner",
    "yllcenter",
    "cellsize",
    "dx",
    "dy",
    "nodata_value",
];
/// A grid may well be in degrees if its cells are smaller than the first, or if its relief is more than the
/// second times its length plus its width.
const FINEST: f64 = 0.005;
const STEEPEST: f64 = 2.0;

/// Exporters that follow the user's locale write a decimal comma.
fn number(word: &str) -> Option<f64> {
    word.parse().or_else(|_| word.replacen(',', ".", 1).parse()).ok()
}

pub fn parse(source: &Source) -> Result<Raster, InputError> {
    let mut lines = (1..)
        .zip(source.text.lines())
        .filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
        .peekable();
    let is_key = |(_, line): &(usize, &str)| {
        line.split_whitespace()
            .next()
            .is_some_and(|word| word.starts_with(char::is_alphabetic) && number(word).is_none())
    };
    let mut header = BTreeMap::new();
    while let Some((line, text)) = lines.next_if(is_key) {
        let words: Vec<&str> = text.split_whitespace().take(3).collect();
        let key = KEYS
            .into_iter()
            .find(|key| key.eq_ignore_ascii_case(words[0]))
            .ok_or_else(|| source.error_on_line(line, unknown("key", words[0], &KEYS)))?;
        let value = words.get(1).filter(|_| words.len() == 2).and_then(|word| number(word));
        if header
            .insert(
                key,
                value.ok_or_else(|| source.error_on_line(line, format!("`{key}` needs one number")))?,
            )
            .is_some()
        {
            return Err(source.error_on_line(line, format!("`{key}` is given twice")));
        }
    }
    let count = |key: &str| {
        header.get(key).filter(|&&count| count >= 1.0 && count.fract() == 0.0).map(|&count| count as u64)
    };
    let counts = count("ncols")
        .zip(count("nrows"))
        .ok_or_else(|| source.error_on_line(1, "the header needs `ncols` and `nrows`, as whole numbers"))?;
    let counts =
        check_size(counts.into(), usize::MAX >> 24).map_err(|cause| source.error_on_line(1, cause))?;
    let pitch = |key: &str| {
        header.get(key).or(header.get("cellsize")).copied().filter(|&size| size > 0.0 && size < 1e6)
    };
    let pitch = pitch("dx")
        .zip(pitch("dy"))
        .ok_or_else(|| source.error_on_line(1, "the header needs a positive `cellsize`"))?;

    let (no_data, total, mut values) =
        (header.get("nodata_value").copied().unwrap_or(-9999.0), counts[0] * counts[1], Vec::new());
    let miscount = |found: &str| {
        format!("the header counts {} by {} cells, but the file has {found}", counts[0], counts[1])
    };
    for (line, text) in lines {
        for word in text.split_whitespace() {
            values.push(match number(word) {
                Some(value) if value.is_nan() || value as f32 == no_data as f32 => f32::NAN,
                Some(value) if value.abs() <= HIGHEST.into() => value as f32,
                _ => {
                    return Err(source.error_on_line(
                        line,
                        format!("an elevation must be a number within {HIGHEST:e}, but is `{word:.40}`"),
                    ));
                }
            });
        }
        if values.len() > total {
            return Err(source.error_on_line(line, miscount("more")));
        }
    }
    if values.len() < total {
        return Err(source.error_on_line(source.text.lines().count(), miscount(&values.len().to_string())));
    }

    let (cells, size) = (Vec2::from(counts.map(|count| count as f64)), Vec2::new(pitch.0, pitch.1));
    let origin = [("xllcorner", "xllcenter"), ("yllcorner", "yllcenter")]
        .map(|(corner, centre)| header.get(corner).or(header.get(centre)).copied().unwrap_or(0.0));
    let centre = Vec2::from(origin) + cells.component_mul(&size) / 2.0;
    let grid = Grid { centre, across: Vec2::x() * size.x, down: Vec2::y() * -size.y };
    let mut reference = Georeference { grid: Some(grid), ..Georeference::default() };
    reference.read_projection_sidecar(&source.location)?;
    reference.read_gdal_sidecar(&source.location)?;
    // The format itself has no units.
    if reference.crs.is_none() && centre.x.abs() <= 360.0 && centre.y.abs() < 90.0 {
        let [low, high] =
            [f32::min, f32::max].map(|pick| f64::from(values.iter().copied().fold(f32::NAN, pick)));
        let is_angular = size.iter().all(|&side| is_arc_seconds(side));
        if is_angular && size.max() < COARSEST_DEGREES {
            reference.crs = Some(Crs::DEGREES);
        } else if size.min() < FINEST
            || (is_angular && origin != [0.0; 2])
            || (size.max() < 1.0 && high - low > STEEPEST * cells.dot(&size))
        {
            let doubt =
                format!("its cells of {} could be metres or degrees, and no .prj file says which", size.x);
            reference.doubt = Some(doubt);
        }
    }
    reference.into_raster(counts, values).map_err(|cause| source.error(cause))
}

/// Whether a cell size is whole ninths of an arc second, as those of global elevation models are, and
/// not also a round number of metres.
fn is_arc_seconds(size: f64) -> bool {
    let (ninths, tenths_of_mm) = (size * 3600.0 * 9.0, size * 1e4);
    let is_whole = |number: f64, tolerance: f64| (number / number.round() - 1.0).abs() < tolerance;
    // Up to ten arc minutes. Headers round such sizes to six digits or more.
    ninths < 5401.0 && is_whole(ninths, 1e-5) && !is_whole(tenths_of_mm, 1e-9)
}
