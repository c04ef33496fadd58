//! The TIFF and GeoTIFF (OGC 19-008r4) reader, with GDAL's conventions for no-data values, masks and sparse
//! files.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::Cursor;

use tiff::ColorType;
use tiff::decoder::{ChunkType, DecodingResult};
use tiff::tags::Tag;

use super::crs::{self, Crs, Grid};
use super::elevation::{Georeference, sidecar};
use super::tiff_directory;
use super::{Raster, SIZE_LIMIT_MIB, check_size, to_grey_levels};
use crate::files::{InputError, Location};
use crate::math::Vec2;

type Decoder<'a> = tiff::decoder::Decoder<Cursor<&'a [u8]>>;
type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

const GDAL_METADATA: Tag = Tag::Unknown(42112);

// The ids of the GeoKeys that are read.
const MODEL_TYPE: u16 = 1024;
const ANGULAR_UNITS: u16 = 2054;
const PROJECTED_CRS: u16 = 3072;
const PROJECTION_METHOD: u16 = 3075;
const LINEAR_UNITS: u16 = 3076;
const LINEAR_UNIT_SIZE: u16 = 3077;
const VERTICAL_CRS: u16 = 4096;
const VERTICAL_UNITS: u16 = 4099;

/// The value of `MODEL_TYPE` for longitude and latitude.
const GEOGRAPHIC_MODEL: u16 = 2;
/// The values of `PROJECTION_METHOD` for Mercator and equirectangular, whose scale is far from 1 at most
/// latitudes.
const DISTORTING_METHODS: [u16; 2] = [7, 17];

/// Decodes a TIFF, with its `.aux.xml` and `.msk` sidecars. Unsigned integers are grey levels, unless the
/// file has a georeference, a height scale or a height unit. All other samples are elevations.
pub fn load(location: &Location, bytes: &[u8]) -> Result<Raster, InputError> {
    let decode_error = |file: &Location, error: Box<dyn Error>| {
        InputError::at(format!("cannot decode the TIFF: {error}"), file.to_string())
    };
    let (mut image, mut reference) = read(bytes).map_err(|error| decode_error(location, error))?;
    reference.read_gdal_sidecar(location)?;
    if let Some(file) = sidecar(location, &format!("{}.msk", location.file_name())) {
        let mask = file.read_bytes(SIZE_LIMIT_MIB)?;
        open(&mask)
            .and_then(|mut mask| image.apply_mask(&mut mask))
            .map_err(|error| decode_error(&file, error))?;
    }
    let white = image.white.filter(|_| !reference.has_heights());
    if white.is_some() {
        let is_gap = |value: &&mut f32| Some(f64::from(**value)) == reference.no_data;
        image.values.iter_mut().filter(is_gap).for_each(|value| *value = f32::NAN);
        return Ok(Raster::from_grey_levels(image.counts, image.values, white));
    }
    reference
        .into_raster(image.counts, image.values)
        .map_err(|cause| InputError::at(cause, location.to_string()))
}

/// A TIFF's first image, reduced to one channel.
struct Image {
    counts: [usize; 2],
    /// The values as stored, with NaN where a mask says that there is no data.
    values: Vec<f32>,
    /// The maximum value of the sample type if that is an unsigned integer, and otherwise `None`.
    white: Option<f32>,
}

fn open(bytes: &[u8]) -> Result<Decoder<'_>> {
    tiff_directory::check_tag_sizes(bytes).ok_or("its directory does not fit the file")?;
    let mut limits = tiff::decoder::Limits::default();
    (limits.decoding_buffer_size, limits.intermediate_buffer_size) = (600 << 20, 600 << 20);
    Ok(tiff::decoder::Decoder::new(Cursor::new(bytes))?.with_limits(limits))
}

fn read(bytes: &[u8]) -> Result<(Image, Georeference)> {
    let mut decoder = open(bytes)?;
    let counts = check_size(<[u32; 2]>::from(decoder.dimensions()?).map(u64::from), bytes.len())?;
    let reference = georeference(&mut decoder, counts)?;
    let mut image = Image::read(&mut decoder, counts, &reference)?;
    if let Some(mask) = tiff_directory::mask_as_first_image(bytes) {
        image.apply_mask(&mut open(&mask)?)?;
    }
    Ok((image, reference))
}

/// Calls `visit` for each strip or tile, with the column and row of its top left corner, its size, and its
/// samples. The samples are `None` for a block that a sparse file omits.
fn for_each_block(
    decoder: &mut Decoder,
    mut visit: impl FnMut([usize; 2], [usize; 2], Option<DecodingResult>) -> Result<()>,
) -> Result<()> {
    let is_tiled = decoder.get_chunk_type() == ChunkType::Tile;
    let lengths =
        decoder.get_tag_u64_vec(if is_tiled { Tag::TileByteCounts } else { Tag::StripByteCounts })?;
    let (size, block) = (decoder.dimensions()?, decoder.chunk_dimensions());
    let (across, down) = (size.0.div_ceil(block.0.max(1)), size.1.div_ceil(block.1.max(1)));
    if lengths.len() as u64 != u64::from(across) * u64::from(down) {
        return Err("its bands are stored in separate planes; save it with one band".into());
    }
    for (index, length) in (0..).zip(lengths) {
        let corner = [index % across * block.0, index / across * block.1].map(|pixels| pixels as usize);
        let data_size = <[u32; 2]>::from(decoder.chunk_data_dimensions(index)).map(|pixels| pixels as usize);
        visit(corner, data_size, (length > 0).then(|| decoder.read_chunk(index)).transpose()?)?;
    }
    Ok(())
}

impl Image {
    fn read(decoder: &mut Decoder, counts: [usize; 2], reference: &Georeference) -> Result<Self> {
        let (channels, bits) = match decoder.colortype()? {
            ColorType::Gray(bits) => (1, bits),
            ColorType::RGB(bits) => (3, bits),
            ColorType::RGBA(bits) => (4, bits),
            ColorType::GrayA(bit_depth) | ColorType::Multiband { bit_depth, num_samples: 2 } => {
                (2, bit_depth)
            }
            other => return Err(format!("its pixels are {other:?}; save it as greyscale").into()),
        };
        if bits < 8 {
            return Err("it has fewer than 8 bits per pixel; save it as 8- or 16-bit greyscale".into());
        }
        // In an elevation file, an alpha band is a no-data mask.
        let extra_samples = decoder.get_tag_u16_vec(Tag::ExtraSamples).unwrap_or_default();
        let has_alpha = reference.has_heights() && channels % 2 == 0 && matches!(extra_samples[..], [1 | 2]);
        let is_unsigned =
            decoder.get_tag_u16_vec(Tag::SampleFormat).map_or(true, |kinds| kinds.first() == Some(&1));
        // A block that a sparse file omits holds the no-data value, or zero if there is none.
        let mut values = vec![reference.no_data.unwrap_or(0.0) as f32; counts[0] * counts[1]];
        for_each_block(decoder, |[left, top], [width, height], samples| {
            let Some(samples) = samples.map(as_floats).transpose()? else { return Ok(()) };
            let mut pixels = to_grey_levels(&samples, channels, |sample| sample);
            if pixels.len() != width * height {
                return Err("a strip or a tile has the wrong size".into());
            }
            let is_transparent =
                samples.chunks_exact(channels).map(|pixel| has_alpha && pixel[channels - 1] == 0.0);
            pixels
                .iter_mut()
                .zip(is_transparent)
                .filter(|pixel| pixel.1)
                .for_each(|pixel| *pixel.0 = f32::NAN);
            for (row, pixels) in (top..).zip(pixels.chunks(width)) {
                values[row * counts[0] + left..][..width].copy_from_slice(pixels);
            }
            Ok(())
        })?;
        Ok(Self { counts, values, white: is_unsigned.then(|| ((1_u64 << bits.min(32)) - 1) as f32) })
    }

    /// Sets NaN wherever `mask` is zero. A mask has one bit or one byte per pixel.
    fn apply_mask(&mut self, mask: &mut Decoder) -> Result<()> {
        let size = <[u32; 2]>::from(mask.dimensions()?).map(|pixels| pixels as usize);
        let (ColorType::Gray(bits @ (1 | 8)), true) = (mask.colortype()?, size == self.counts) else {
            return Err("its mask must be one band of 1 or 8 bits, and the same size as the map".into());
        };
        for_each_block(mask, |[left, top], [width, height], samples| {
            let bytes = if let Some(DecodingResult::U8(bytes)) = samples { bytes } else { Vec::new() };
            let (bits, stride) = (usize::from(bits), (width * usize::from(bits)).div_ceil(8));
            for (row, column) in (0..height).flat_map(|row| (0..width).map(move |column| (row, column))) {
                let byte = bytes.get(row * stride + column * bits / 8).copied().unwrap_or(0);
                if if bits == 1 { byte & (0x80 >> (column % 8)) } else { byte } == 0 {
                    self.values[(top + row) * self.counts[0] + left + column] = f32::NAN;
                }
            }
            Ok(())
        })
    }
}

fn as_floats(samples: DecodingResult) -> Result<Vec<f32>> {
    macro_rules! convert {
        ($($kind:ident)*) => {
            match samples {
                DecodingResult::F32(samples) => Ok(samples),
                $(DecodingResult::$kind(samples) => Ok(samples.into_iter().map(|sample| f64::from(sample) as f32).collect()),)*
                _ => Err("its samples are 64-bit integers, which are not supported".into()),
            }
        };
    }
    convert!(U8 U16 U32 I8 I16 I32 F16 F64)
}

/// Reads the pixel grid, the reference system and the height scale from the GeoTIFF and GDAL tags.
fn georeference(decoder: &mut Decoder, counts: [usize; 2]) -> Result<Georeference> {
    let mut numbers = |tag| decoder.get_tag_f64_vec(tag).unwrap_or_default();
    let [scale, tiepoint, matrix, doubles] = [
        Tag::ModelPixelScaleTag,
        Tag::ModelTiepointTag,
        Tag::ModelTransformationTag,
        Tag::GeoDoubleParamsTag,
    ]
    .map(&mut numbers);
    let directory = decoder.get_tag_u16_vec(Tag::GeoKeyDirectoryTag).unwrap_or_default();
    // The directory is a header of four numbers, and then four for each key: its id, the tag that holds its
    // value, a count, and the value or its index in that tag.
    let keys: BTreeMap<u16, u16> =
        directory.as_chunks().0.iter().skip(1).map(|&[key, _, _, value]| (key, value)).collect();
    let (key, mut reference) = (|key: u16| keys.get(&key).copied(), Georeference::default());

    let half = Vec2::from(counts.map(|count| count as f64 / 2.0));
    let grid = |pixel: Vec2, position: Vec2, across: Vec2, down: Vec2| {
        Some(Grid {
            centre: position + across * (half.x - pixel.x) + down * (half.y - pixel.y),
            across,
            down,
        })
    };
    if let [across, down, ..] = scale[..] {
        let [column, row, _, x, y, _] = tiepoint.first_chunk().copied().unwrap_or_default();
        reference.grid =
            grid(Vec2::new(column, row), Vec2::new(x, y), Vec2::x() * across, Vec2::y() * -down.abs());
        // By the standard, a negative y scale turns the map upside down, but GDAL ignores the sign.
        reference.scale_ambiguity =
            (down < 0.0).then(|| "its pixel scale is negative, which programs read differently".into());
    } else if let [a, b, _, x, c, d, _, y, ..] = matrix[..] {
        reference.grid = grid(Vec2::zeros(), Vec2::new(x, y), Vec2::new(a, c), Vec2::new(b, d));
    }

    let citation = decoder.get_tag_ascii_string(Tag::GeoAsciiParamsTag).unwrap_or_default();
    let by_code = key(PROJECTED_CRS).and_then(Crs::from_epsg);
    let by_code = by_code.or(Crs::from_epsg(crs::WEB_MERCATOR).filter(|_| crs::is_web_mercator(&citation)));
    let unit_size = key(LINEAR_UNIT_SIZE).and_then(|index| doubles.get(usize::from(index)).copied());
    let unit = key(LINEAR_UNITS).and_then(crs::length_unit).or(unit_size);
    reference.crs = match (by_code, unit) {
        _ if key(MODEL_TYPE) == Some(GEOGRAPHIC_MODEL) => {
            key(ANGULAR_UNITS).map_or(Some(Crs::DEGREES), |code| crs::angle_unit(code).map(Crs::Geographic))
        }
        (Some(Crs::Projected { unit: crs_unit, .. }), Some(unit)) if (unit / crs_unit - 1.0).abs() > 1e-4 => {
            Some(Crs::Projected { unit, code: None })
        }
        (Some(known), _) => Some(known),
        _ if key(PROJECTION_METHOD).is_some_and(|method| DISTORTING_METHODS.contains(&method)) => None,
        (None, Some(unit)) => Some(Crs::Projected { unit, code: None }),
        (None, None) => key(LINEAR_UNITS).is_none().then_some(Crs::METRES),
    };
    if reference.crs.is_none() {
        reference.scale_ambiguity = Some("grouser cannot tell the scale of its projection".into());
    }

    let vertical_crs_unit = key(VERTICAL_CRS).map(crs::height_unit);
    let stated_unit = key(VERTICAL_UNITS).and_then(crs::length_unit);
    reference.height_unit =
        stated_unit.map(|unit| unit.copysign(vertical_crs_unit.unwrap_or(1.0))).or(vertical_crs_unit);
    // As in GDAL, the z pixel scale applies only in a file that has a vertical reference system.
    if let ([_, _, scale], Some(_)) = (&scale[..], vertical_crs_unit)
        && *scale != 0.0
    {
        let [_, _, stored, _, _, height] = tiepoint.first_chunk().copied().unwrap_or_default();
        (reference.scale, reference.offset) = (Some(*scale), height - stored * scale);
    }
    reference.no_data =
        decoder.get_tag_ascii_string(Tag::GdalNodata).ok().and_then(|text| text.trim().parse().ok());
    if let Ok(xml) = decoder.get_tag_ascii_string(GDAL_METADATA) {
        reference.read_gdal_xml(&xml)?;
    }
    Ok(reference)
}
