//! Reads height maps and weight maps from PNG, BMP, TIFF, ESRI ASCII grid and SRTM files.

mod ascii_grid;
mod crs;
mod elevation;
mod frame;
mod geotiff;
mod hgt;
mod tiff_directory;

use std::collections::VecDeque;
use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageReader};

pub use self::frame::{MapFrame, Placement, tangent_plane};
use crate::files::{InputError, Location};
use crate::math::{Vec2, lerp};

const SIZE_LIMIT_MIB: u64 = 512;
const MAX_PIXELS: u64 = 70_000_000;
/// No compression achieves more than this, so a header that claims more is corrupt.
const MAX_PIXELS_PER_BYTE: u64 = 20_000;
/// The largest valid magnitude of an elevation, m. A larger value in a TIFF means no data.
const MAX_ELEVATION: f32 = 1e7;

/// A single-channel grid that holds either an image's grey levels or elevations in metres.
#[derive(Clone, Debug)]
pub struct Raster {
    /// The number of columns and of rows.
    pub dimensions: [usize; 2],
    /// The pixels in row-major order, from the top left.
    pub values: Vec<f32>,
    /// The grey level of white, or `None` if the values are elevations.
    pub white: Option<f32>,
    /// A pixel's width and height on the ground, if the file gives them, m.
    pub cell_size: Option<Vec2>,
    /// Where the pixels lie, if the file says.
    pub placement: Option<Placement>,
    /// The reason, if any, why the file's own scale cannot be trusted. The terrain must then give a size.
    pub scale_ambiguity: Option<String>,
    /// The number of cells that had no data, and were filled from the nearest cell that had.
    pub filled_cells: usize,
}

/// Checks a header's dimensions against `MAX_PIXELS` and the file's length, before any pixel is allocated.
fn check_size(counts: [u64; 2], bytes: usize) -> Result<[usize; 2], String> {
    let ([columns, rows], pixels) = (counts, counts[0].saturating_mul(counts[1]));
    if pixels > MAX_PIXELS {
        Err(format!("{columns} by {rows} is more than the limit of {MAX_PIXELS} pixels"))
    } else if pixels == 0 || pixels > MAX_PIXELS_PER_BYTE * bytes as u64 {
        Err(format!("a file of {bytes} bytes cannot hold {columns} by {rows} pixels"))
    } else {
        Ok(counts.map(|count| count as usize))
    }
}

impl Raster {
    pub const EXTENSIONS: [&str; 7] = ["png", "bmp", "tif", "tiff", "asc", "grd", "hgt"];

    /// A raster with no georeference, and so no cell size.
    pub fn from_grey_levels(counts: [usize; 2], values: Vec<f32>, white: Option<f32>) -> Self {
        debug_assert_eq!(values.len(), counts[0] * counts[1], "a raster has one value per pixel");
        Self {
            dimensions: counts,
            values,
            white,
            cell_size: None,
            placement: None,
            scale_ambiguity: None,
            filled_cells: 0,
        }
    }

    /// Reads a raster, and fills its no-data cells. Images are recognised by their first bytes, and ASCII
    /// grids and SRTM tiles by their extension.
    pub fn load(location: &Location) -> Result<Self, InputError> {
        let (bytes, file_error) = (location.read_bytes(SIZE_LIMIT_MIB)?, |cause: String| {
            InputError::at(cause, location.to_string())
        });
        let raster = match bytes[..] {
            _ if location.extension() == "hgt" => {
                hgt::decode(&location.stem(), &bytes).map_err(file_error)?
            }
            [0x89, b'P', b'N', b'G', ..] | [b'B', b'M', ..] => decode_image(&bytes)
                .map_err(|error| file_error(format!("cannot decode the image: {error}")))?,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => geotiff::load(location, &bytes)?,
            _ if ["asc", "grd", "txt"].contains(&&*location.extension()) => {
                ascii_grid::parse(&location.decode(&bytes)?)?
            }
            _ => {
                return Err(file_error(
                    "this file is not a PNG, BMP, TIFF, ESRI ASCII grid (.asc) or SRTM tile (.hgt)".into(),
                ));
            }
        };
        raster.fill_no_data().ok_or_else(|| file_error("no cell has any data".into()))
    }

    /// The minimum and the maximum value.
    pub fn range(&self) -> [f32; 2] {
        self.values.iter().fold([f32::MAX, f32::MIN], |[low, high], &value| [low.min(value), high.max(value)])
    }

    /// Scales grey levels to weights from 0 to 1. Elevations are used unscaled, with negative ones as 0.
    pub fn into_weights(mut self) -> Self {
        let white = self.white.unwrap_or(1.0);
        self.values.iter_mut().for_each(|value| *value = (*value / white).max(0.0));
        self
    }

    /// Samples the raster bilinearly. `uv` runs from 0 to 1, rightwards and upwards, between the centres of
    /// the outermost pixels, and is clamped to that range.
    #[inline]
    pub fn sample(&self, uv: &Vec2) -> f64 {
        let [(left, right, across), (top, bottom, down)] =
            [(uv.x, self.dimensions[0]), (1.0 - uv.y, self.dimensions[1])].map(|(fraction, count)| {
                let at = fraction.clamp(0.0, 1.0) * (count - 1) as f64;
                (at as usize, (at as usize + 1).min(count - 1), at - (at as usize) as f64)
            });
        let row = |y: usize| {
            lerp(
                self.values[y * self.dimensions[0] + left].into(),
                self.values[y * self.dimensions[0] + right].into(),
                across,
            )
        };
        lerp(row(top), row(bottom), down)
    }

    /// Fills each NaN cell from the nearest valid cell, by a breadth-first flood. Returns `None` if no cell
    /// is valid.
    fn fill_no_data(mut self) -> Option<Self> {
        let (columns, count) = (self.dimensions[0], self.values.len());
        self.filled_cells = self.values.iter().filter(|value| value.is_nan()).count();
        let neighbours = |at: usize| {
            let candidates = [
                (!at.is_multiple_of(columns)).then(|| at - 1),
                Some(at + 1).filter(|next| !next.is_multiple_of(columns)),
                at.checked_sub(columns),
                Some(at + columns),
            ];
            candidates.into_iter().flatten().filter(|&neighbour| neighbour < count)
        };
        let is_frontier = |&at: &usize| {
            !self.values[at].is_nan() && neighbours(at).any(|neighbour| self.values[neighbour].is_nan())
        };
        let mut frontier: VecDeque<usize> =
            (0..if self.filled_cells > 0 { count } else { 0 }).filter(is_frontier).collect();
        while let Some(at) = frontier.pop_front() {
            for neighbour in neighbours(at) {
                if self.values[neighbour].is_nan() {
                    self.values[neighbour] = self.values[at];
                    frontier.push_back(neighbour);
                }
            }
        }
        (self.filled_cells < count).then_some(self)
    }
}

/// Converts interleaved samples to one grey level per pixel: the mean of red, green and blue. Alpha is
/// ignored.
fn to_grey_levels<T: Copy>(samples: &[T], channels: usize, value: impl Fn(T) -> f32) -> Vec<f32> {
    let grey = |pixel: &[T]| {
        if channels < 3 {
            value(pixel[0])
        } else {
            pixel[..3].iter().map(|&sample| value(sample)).sum::<f32>() / 3.0
        }
    };
    samples.chunks_exact(channels).map(grey).collect()
}

/// Decodes a PNG or a BMP of 8 or 16 bits.
fn decode_image(bytes: &[u8]) -> Result<Raster, Box<dyn std::error::Error>> {
    let decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
    let counts = check_size(<[u32; 2]>::from(decoder.dimensions()).map(u64::from), bytes.len())?;
    let image = DynamicImage::from_decoder(decoder)?;
    let channels = image.color().channel_count().into();
    let (values, white) = match image.as_flat_samples_u16() {
        Some(wide) => (to_grey_levels(wide.samples, channels, f32::from), 65535.0),
        None => (to_grey_levels(image.as_bytes(), channels, f32::from), 255.0),
    };
    Ok(Raster::from_grey_levels(counts, values, Some(white)))
}
