//! Converts an elevation file's stored values and cell size to metres, using the metadata in the file and in
//! its sidecar files.

use quick_xml::events::Event;

use super::crs::{self, Crs, FOOT, Grid, US_SURVEY_FOOT};
use super::{MAX_ELEVATION, Placement, Raster};
use crate::files::{InputError, Location, units};

const SIDECAR_LIMIT_MIB: u64 = 16;
/// The values that conventionally mark a cell with no data.
const NO_DATA_VALUES: [f32; 3] = [-9999.0, -32767.0, -32768.0];
/// An undeclared conventional value means no data, rather than sea floor, if every other cell is more than
/// this far above it, m.
const NO_DATA_MARGIN: f32 = 1000.0;

/// Replaces conventional no-data values with NaN, since files often fail to declare which they use.
fn remove_undeclared_no_data(values: &mut [f32]) {
    let is_conventional = |value: &f32| NO_DATA_VALUES.contains(value);
    let lowest_other =
        values.iter().copied().filter(|value| !is_conventional(value)).fold(f32::NAN, f32::min);
    let is_gap = |value: &&mut f32| is_conventional(value) && **value + NO_DATA_MARGIN < lowest_other;
    values.iter_mut().filter(is_gap).for_each(|value| *value = f32::NAN);
}

/// The metadata that gives an elevation file's cells a size and its values a unit.
#[derive(Default)]
pub struct Georeference {
    pub grid: Option<Grid>,
    /// The horizontal reference system. `None` is taken as metres.
    pub crs: Option<Crs>,
    /// Metres per unit of height. It is negative if the values are depths.
    pub height_unit: Option<f64>,
    /// A stored value `v` means a height of `v * scale + offset`, in the height unit.
    pub scale: Option<f64>,
    pub offset: f64,
    /// The stored value that marks a cell with no data.
    pub no_data: Option<f64>,
    /// The reason, if any, why the map's scale cannot be trusted.
    pub scale_ambiguity: Option<String>,
}

/// The file called `name` in the same folder as `location`, if it exists.
pub fn sidecar(location: &Location, name: &str) -> Option<Location> {
    Some(location.sibling(name)).filter(Location::exists)
}

impl Georeference {
    /// Reads the `.aux.xml` sidecar, if there is one. GDAL stores there the metadata that a format cannot
    /// hold.
    pub fn read_gdal_sidecar(&mut self, location: &Location) -> Result<(), InputError> {
        let Some(file) = sidecar(location, &format!("{}.aux.xml", location.file_name())) else {
            return Ok(());
        };
        let source = file.read(SIDECAR_LIMIT_MIB)?;
        self.read_gdal_xml(&source.text).map_err(|cause| source.error(cause))
    }

    /// Reads the first band's scale, offset, unit and no-data value, from a TIFF's tag or from a sidecar.
    pub fn read_gdal_xml(&mut self, text: &str) -> Result<(), String> {
        let (mut reader, mut role) = (quick_xml::Reader::from_str(text), String::new());
        let mut is_first_band = true;
        loop {
            match reader.read_event().map_err(|error| format!("its GDAL metadata is not XML: {error}"))? {
                Event::Start(element) => {
                    let attribute =
                        |name: &str| element.try_get_attribute(name).ok().flatten().map(|found| found.value);
                    // A TIFF tag counts bands from 0 in `sample`, and a sidecar counts them from 1 in `band`.
                    let band = attribute("sample").map(|band| *band == *b"0");
                    is_first_band =
                        band.or(attribute("band").map(|band| *band == *b"1")).unwrap_or(is_first_band);
                    role = String::from_utf8_lossy(attribute("role").as_deref().unwrap_or(element.name().0))
                        .to_lowercase();
                }
                Event::Text(value) if is_first_band => {
                    self.apply_gdal_item(&role, String::from_utf8_lossy(&value).trim())?
                }
                Event::End(_) => role.clear(),
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }

    /// Applies one item of GDAL metadata. `role` is its lower-case name, and unknown roles are ignored.
    fn apply_gdal_item(&mut self, role: &str, value: &str) -> Result<(), String> {
        let number = || {
            value.parse::<f64>().map_err(|_| format!("its {role} is `{value:.40}`, which is not a number"))
        };
        match role {
            "scale" => self.scale = Some(number()?),
            "offset" => self.offset = number()?,
            "nodatavalue" => self.no_data = Some(number()?),
            "unittype" if !value.is_empty() => match length_unit_by_name(value) {
                Some(unit) => self.height_unit = Some(unit.copysign(self.height_unit.unwrap_or(1.0))),
                None => {
                    self.scale_ambiguity =
                        Some(format!("its heights are in `{value:.40}`, which is not a known unit of length"))
                }
            },
            _ => {}
        }
        Ok(())
    }

    /// Reads an ESRI grid's `.prj` sidecar, if there is one: well-known text (WKT), or the older keyword
    /// list.
    pub fn read_projection_sidecar(&mut self, location: &Location) -> Result<(), InputError> {
        let names = ["prj", "PRJ"].map(|extension| format!("{}.{extension}", location.stem()));
        let Some(file) = names.iter().find_map(|name| sidecar(location, name)) else { return Ok(()) };
        let text = file.read(SIDECAR_LIMIT_MIB)?.text.to_uppercase();
        let vertical_start = ["VERTCS[", "VERT_CS[", "VERTCRS["].iter().find_map(|start| text.find(start));
        let (horizontal, vertical) = text.split_at(vertical_start.unwrap_or(text.len()));
        // In WKT, a system's own unit, such as `UNIT["Foot_US",0.3048006096]`, comes after those of its
        // parts.
        let last_unit = |system: &str| {
            system.rsplit_once("UNIT[")?.1.split([',', ']']).nth(1)?.trim().parse::<f64>().ok()
        };
        let keyword = |name: &str| text.lines().find_map(|line| Some(line.trim().strip_prefix(name)?.trim()));
        let is_projected =
            ["PROJCS[", "PROJCRS[", "LOCAL_CS["].iter().any(|start| horizontal.contains(start));
        self.crs = match (last_unit(horizontal), keyword("PROJECTION ")) {
            _ if crs::is_web_mercator(horizontal) => Crs::from_epsg(crs::WEB_MERCATOR),
            (Some(unit), _) if is_projected => Some(Crs::Projected { unit, code: None }),
            (Some(unit), _) => Some(Crs::Geographic(unit)),
            (None, Some("GEOGRAPHIC")) if keyword("UNITS ").is_none_or(|unit| unit == "DD") => {
                Some(Crs::DEGREES)
            }
            _ => keyword("UNITS ")
                .and_then(length_unit_by_name)
                .map(|unit| Crs::Projected { unit, code: None }),
        };
        self.height_unit = last_unit(vertical).or(keyword("ZUNITS ").and_then(length_unit_by_name));
        let is_mercator = horizontal.contains("[\"MERCATOR") && !crs::is_web_mercator(horizontal);
        if self.crs.is_none() || is_mercator {
            self.scale_ambiguity = Some(format!("grouser cannot tell the scale of the projection in {file}"));
        }
        Ok(())
    }

    /// Whether the metadata shows that the file's unsigned integers are elevations rather than grey levels.
    pub fn has_heights(&self) -> bool {
        self.grid.is_some() || self.scale.is_some() || self.height_unit.is_some()
    }

    /// Converts a file's stored `values` to a raster in metres. NaN marks a cell with no data, before and
    /// after.
    pub fn into_raster(mut self, counts: [usize; 2], mut values: Vec<f32>) -> Result<Raster, String> {
        let (scale, unit) = (self.scale.unwrap_or(1.0), self.height_unit.unwrap_or(1.0));
        for value in &mut values {
            let is_gap = self.no_data.is_some_and(|no_data| *value == no_data as f32);
            *value =
                if is_gap { f32::NAN } else { ((f64::from(*value) * scale + self.offset) * unit) as f32 };
        }
        if !(scale + self.offset).is_finite() || scale == 0.0 {
            return Err(format!("its heights have a scale of {scale} and an offset of {}", self.offset));
        }
        values.iter_mut().filter(|value| value.abs() > MAX_ELEVATION).for_each(|value| *value = f32::NAN);
        remove_undeclared_no_data(&mut values);
        let crs = self.crs.unwrap_or(Crs::METRES);
        let pitch = self.grid.map(|grid| crs.cell_size(&grid)).transpose();
        // A map whose rows run south to north, or whose columns run east to west, is mirrored. Flip it back.
        if let Some(grid) = self.grid.as_mut().filter(|grid| grid.across.perp(&grid.down) > 0.0) {
            if grid.across.x > 0.0 {
                values.reverse();
                grid.down = -grid.down;
            } else {
                grid.across = -grid.across;
            }
            values.chunks_mut(counts[0]).for_each(<[f32]>::reverse);
        }
        let lacks_height_unit =
            self.height_unit.is_none() && matches!(crs, Crs::Projected { unit, .. } if unit != 1.0);
        let unit_ambiguity = lacks_height_unit
            .then(|| "its cells are not in metres, and it does not say whether its heights are".into());
        let doubt = self.scale_ambiguity.or(pitch.clone().err()).or(unit_ambiguity);
        Ok(Raster {
            dimensions: counts,
            values,
            white: None,
            cell_size: pitch.ok().flatten(),
            placement: self.grid.map(|grid| Placement { grid, crs }),
            scale_ambiguity: doubt,
            filled_cells: 0,
        })
    }
}

/// The size in metres of a length unit, by any of the names that GIS programs give it.
fn length_unit_by_name(name: &str) -> Option<f64> {
    match name.to_lowercase().replace(['_', '-'], " ").as_str() {
        "metre" | "metres" | "meter" | "meters" => Some(1.0),
        "decimetre" | "decimeter" | "dm" => Some(0.1),
        "centimetre" | "centimeter" => Some(0.01),
        "millimetre" | "millimeter" => Some(0.001),
        "us survey foot" | "us survey feet" | "foot us" | "us ft" | "ftus" => Some(US_SURVEY_FOOT),
        "international foot" => Some(FOOT),
        other => units::factor(other, "m").ok(),
    }
}
