//! The ESRI ASCII grid reader. A file has a header of keys and values, and then rows of elevations from the
//! north-west corner.

use std::collections::BTreeMap;

use super::crs::{Crs, Grid};
use super::elevation::Georeference;
use super::{MAX_ELEVATION, Raster, check_size};
use crate::files::{InputError, Source, unknown};
use crate::math::Vec2;

/// A cell size is assumed to be in degrees only below this. A larger one that is a whole number of arc
/// seconds could equally be a fraction of a metre, such as a sixth.
const MAX_DEGREE_CELL: f64 = 0.02;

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
/// A grid with no stated unit may be in degrees if its cell size is less than this.
const MIN_METRIC_CELL: f64 = 0.005;
/// A grid with no stated unit may be in degrees if its relief exceeds this multiple of its length plus width.
const MAX_METRIC_RELIEF: f64 = 2.0;

/// Parses a number, accepting the decimal comma that exporters write in some locales.
fn parse_number(word: &str) -> Option<f64> {
    word.parse().or_else(|_| word.replacen(',', ".", 1).parse()).ok()
}

/// Parses a grid, and converts it to metres by its `.prj` and `.aux.xml` sidecar files if it has any.
pub fn parse(source: &Source) -> Result<Raster, InputError> {
    let mut lines = (1..)
        .zip(source.text.lines())
        .filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
        .peekable();
    let is_key = |(_, line): &(usize, &str)| {
        line.split_whitespace()
            .next()
            .is_some_and(|word| word.starts_with(char::is_alphabetic) && parse_number(word).is_none())
    };
    let mut header = BTreeMap::new();
    while let Some((line, text)) = lines.next_if(is_key) {
        let words: Vec<&str> = text.split_whitespace().take(3).collect();
        let key = KEYS
            .into_iter()
            .find(|key| key.eq_ignore_ascii_case(words[0]))
            .ok_or_else(|| source.error_on_line(line, unknown("key", words[0], &KEYS)))?;
        let value = words.get(1).filter(|_| words.len() == 2).and_then(|word| parse_number(word));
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
    let cell_size = |key: &str| {
        header.get(key).or(header.get("cellsize")).copied().filter(|&size| size > 0.0 && size < 1e6)
    };
    let cell_size = cell_size("dx")
        .zip(cell_size("dy"))
        .ok_or_else(|| source.error_on_line(1, "the header needs a positive `cellsize`"))?;

    let (no_data, total, mut values) =
        (header.get("nodata_value").copied().unwrap_or(-9999.0), counts[0] * counts[1], Vec::new());
    let count_mismatch = |found: &str| {
        format!("the header counts {} by {} cells, but the file has {found}", counts[0], counts[1])
    };
    for (line, text) in lines {
        for word in text.split_whitespace() {
            values.push(match parse_number(word) {
                Some(value) if value.is_nan() || value as f32 == no_data as f32 => f32::NAN,
                Some(value) if value.abs() <= MAX_ELEVATION.into() => value as f32,
                _ => {
                    return Err(source.error_on_line(
                        line,
                        format!(
                            "an elevation must be a number within {MAX_ELEVATION:e}, but is `{word:.40}`"
                        ),
                    ));
                }
            });
        }
        if values.len() > total {
            return Err(source.error_on_line(line, count_mismatch("more")));
        }
    }
    if values.len() < total {
        return Err(
            source.error_on_line(source.text.lines().count(), count_mismatch(&values.len().to_string()))
        );
    }

    let (cells, size) = (Vec2::from(counts.map(|count| count as f64)), Vec2::new(cell_size.0, cell_size.1));
    let origin = [("xllcorner", "xllcenter", size.x), ("yllcorner", "yllcenter", size.y)].map(
        |(corner, centre, cell)| {
            header
                .get(corner)
                .copied()
                .or(header.get(centre).map(|centre| centre - cell / 2.0))
                .unwrap_or(0.0)
        },
    );
    let centre = Vec2::from(origin) + cells.component_mul(&size) / 2.0;
    let grid = Grid { centre, across: Vec2::x() * size.x, down: Vec2::y() * -size.y };
    let mut reference = Georeference { grid: Some(grid), ..Georeference::default() };
    reference.read_projection_sidecar(&source.location)?;
    reference.read_gdal_sidecar(&source.location)?;
    // The format has no units. If no sidecar gives them and the centre could be a longitude and latitude,
    // judge from the cell size whether the grid is in degrees, in metres, or ambiguous.
    if reference.crs.is_none() && centre.x.abs() <= 360.0 && centre.y.abs() < 90.0 {
        let [low, high] =
            [f32::min, f32::max].map(|pick| f64::from(values.iter().copied().fold(f32::NAN, pick)));
        let is_angular = size.iter().all(|&side| is_arc_seconds(side));
        if is_angular && size.max() < MAX_DEGREE_CELL {
            reference.crs = Some(Crs::DEGREES);
        } else if size.min() < MIN_METRIC_CELL
            || (is_angular && origin != [0.0; 2])
            || (size.max() < 1.0 && high - low > MAX_METRIC_RELIEF * cells.dot(&size))
        {
            let reason =
                format!("its cells of {} could be metres or degrees, and no .prj file says which", size.x);
            reference.scale_ambiguity = Some(reason);
        }
    }
    reference.into_raster(counts, values).map_err(|cause| source.error(cause))
}

/// Whether a cell size, read as degrees, is a whole number of ninths of an arc second, as in global elevation
/// models, and is not also a round number of metres.
fn is_arc_seconds(size: f64) -> bool {
    let (ninths, tenths_of_mm) = (size * 3600.0 * 9.0, size * 1e4);
    let is_whole = |value: f64, tolerance: f64| (value / value.round() - 1.0).abs() < tolerance;
    // Accept up to ten arc minutes. Headers round such sizes to six digits or more.
    ninths < 5401.0 && is_whole(ninths, 1e-5) && !is_whole(tenths_of_mm, 1e-9)
}
