//! Height and weight maps: PNG, BMP, TIFF and ESRI ASCII grids.

mod ascii_grid;
mod crs;
mod elevation;
mod geotiff;
mod tiff_directory;

use std::collections::VecDeque;
use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageReader};

use crate::files::{InputError, Location};
use crate::math::{Vec2, lerp};

const SIZE_LIMIT_MIB: u64 = 512;
const MAX_PIXELS: u64 = 70_000_000;
/// No packing does better than this, so a header that claims more is false.
const MAX_PIXELS_PER_BYTE: u64 = 20_000;
/// A float that is larger stands for no data, m.
const HIGHEST: f32 = 1e7;

#[derive(Clone, Debug)]
pub struct Raster {
    /// Of pixels across and down.
    pub counts: [usize; 2],
    /// Row by row, from the top.
    pub values: Vec<f32>,
    /// The value of white. Elevations have none.
    pub white: Option<f32>,
    /// The size of a pixel, if the file gives it, m.
    pub pitch: Option<Vec2>,
    /// Why the file's own size cannot be trusted, so that the terrain must give one.
    pub doubt: Option<String>,
    /// How many had no data, and have been given that of the nearest.
    pub filled: usize,
}

fn check_size(counts: [u64; 2], bytes: usize) -> Result<[usize; 2], String> {
    let ([across, down], pixels) = (counts, counts[0].saturating_mul(counts[1]));
    if pixels > MAX_PIXELS {
        Err(format!("{across} by {down} is more than the limit of {MAX_PIXELS} pixels"))
    } else if pixels == 0 || pixels > MAX_PIXELS_PER_BYTE * bytes as u64 {
        Err(format!("a file of {bytes} bytes cannot hold {across} by {down} pixels"))
    } else {
        Ok(counts.map(|count| count as usize))
    }
}

impl Raster {
    pub const EXTENSIONS: [&str; 6] = ["png", "bmp", "tif", "tiff", "asc", "grd"];

    /// A map that has no size of its own.
    pub fn of_greys(counts: [usize; 2], values: Vec<f32>, white: Option<f32>) -> Self {
        Self { counts, values, white, pitch: None, doubt: None, filled: 0 }
    }

    /// Its contents, and not its name, say what it is.
    pub fn load(location: &Location) -> Result<Self, InputError> {
        let (bytes, refusal) = (location.read_bytes(SIZE_LIMIT_MIB)?, |cause: String| {
            InputError::at(cause, location.to_string())
        });
        let raster = match bytes[..] {
            [0x89, b'P', b'N', b'G', ..] | [b'B', b'M', ..] => {
                picture(&bytes).map_err(|error| refusal(format!("cannot decode the image: {error}")))?
            }
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => geotiff::load(location, &bytes)?,
            _ if ["asc", "grd", "txt"].contains(&&*location.extension()) => {
                ascii_grid::parse(&location.decode(&bytes)?)?
            }
            _ => return Err(refusal("this is no PNG, BMP, TIFF or ESRI ASCII grid (.asc)".into())),
        };
        raster.without_gaps().ok_or_else(|| refusal("no cell has any data".into()))
    }

    pub fn range(&self) -> [f32; 2] {
        self.values.iter().fold([f32::MAX, f32::MIN], |[low, high], &value| [low.min(value), high.max(value)])
    }

    /// From 0 to 1. Elevations count as they are.
    pub fn into_weights(mut self) -> Self {
        let white = self.white.unwrap_or(1.0);
        self.values.iter_mut().for_each(|value| *value = (*value / white).max(0.0));
        self
    }

    /// Between the four nearest pixels. `place` runs from 0 to 1, rightwards and upwards, from the first pixel's middle to the last's.
    #[inline]
    pub fn at(&self, place: &Vec2) -> f64 {
        let [(left, right, across), (top, bottom, down)] =
            [(place.x, self.counts[0]), (1.0 - place.y, self.counts[1])].map(|(share, count)| {
                let at = share.clamp(0.0, 1.0) * (count - 1) as f64;
                (at as usize, (at as usize + 1).min(count - 1), at - (at as usize) as f64)
            });
        let row = |y: usize| {
            lerp(
                self.values[y * self.counts[0] + left].into(),
                self.values[y * self.counts[0] + right].into(),
                across,
            )
        };
        lerp(row(top), row(bottom), down)
    }

    /// Spreads the known values into the gaps, nearest first.
    fn without_gaps(mut self) -> Option<Self> {
        let (across, count) = (self.counts[0], self.values.len());
        self.filled = self.values.iter().filter(|value| value.is_nan()).count();
        let beside = |at: usize| {
            let places = [
                (!at.is_multiple_of(across)).then(|| at - 1),
                Some(at + 1).filter(|next| !next.is_multiple_of(across)),
                at.checked_sub(across),
                Some(at + across),
            ];
            places.into_iter().flatten().filter(|&place| place < count)
        };
        let is_shore =
            |&at: &usize| !self.values[at].is_nan() && beside(at).any(|place| self.values[place].is_nan());
        let mut shore: VecDeque<usize> =
            (0..if self.filled > 0 { count } else { 0 }).filter(is_shore).collect();
        while let Some(at) = shore.pop_front() {
            for place in beside(at) {
                if self.values[place].is_nan() {
                    self.values[place] = self.values[at];
                    shore.push_back(place);
                }
            }
        }
        (self.filled < count).then_some(self)
    }
}

/// Colour counts as the mean of red, green and blue. Transparency is passed over.
fn greys<T: Copy>(samples: &[T], channels: usize, value: impl Fn(T) -> f32) -> Vec<f32> {
    let grey = |pixel: &[T]| {
        if channels < 3 {
            value(pixel[0])
        } else {
            pixel[..3].iter().map(|&sample| value(sample)).sum::<f32>() / 3.0
        }
    };
    samples.chunks_exact(channels).map(grey).collect()
}

fn picture(bytes: &[u8]) -> Result<Raster, Box<dyn std::error::Error>> {
    let decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
    let counts = check_size(<[u32; 2]>::from(decoder.dimensions()).map(u64::from), bytes.len())?;
    let image = DynamicImage::from_decoder(decoder)?;
    let channels = image.color().channel_count().into();
    let (values, white) = match image.as_flat_samples_u16() {
        Some(deep) => (greys(deep.samples, channels, f32::from), 65535.0),
        None => (greys(image.as_bytes(), channels, f32::from), 255.0),
    };
    Ok(Raster::of_greys(counts, values, Some(white)))
}
