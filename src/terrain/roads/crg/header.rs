//! The text sections at the start of an OpenCRG file: the road's parameters, options and modifiers, and the definition
//! of its data channels.

use std::collections::BTreeMap;

use crate::files::{InputError, Range, Source, unknown};

const ANY: Range = Range(-1e8, 1e8);
const ANGLE: Range = Range(-1e3, 1e3);
const SLOPE: Range = Range(-10.0, 10.0);
const SCALE: Range = Range(-1e3, 1e3);
const POSITIVE_SCALE: Range = Range(1e-3, 1e3);
const HEIGHT: Range = Range(-1e5, 1e5);
pub const LATERAL_OFFSET: Range = Range(-1e3, 1e3);

/// The keys that are used, with their valid ranges.
const ROAD_KEYS: &[(&str, Range)] = &[
    ("reference_line_start_u", ANY),
    ("reference_line_end_u", ANY),
    ("reference_line_increment", Range(1e-4, 100.0)),
    ("reference_line_start_x", ANY),
    ("reference_line_start_y", ANY),
    ("reference_line_start_z", HEIGHT),
    ("reference_line_start_phi", ANGLE),
    ("reference_line_start_s", SLOPE),
    ("reference_line_start_b", SLOPE),
    ("reference_line_end_x", ANY),
    ("reference_line_end_y", ANY),
    ("reference_line_end_z", HEIGHT),
    ("reference_line_end_phi", ANGLE),
    ("long_section_v_right", LATERAL_OFFSET),
    ("long_section_v_left", LATERAL_OFFSET),
    ("long_section_v_increment", Range(0.0, 1e3)),
];
const OPTION_KEYS: &[(&str, Range)] = &[
    ("border_mode_u", Range(0.0, 4.0)),
    ("border_mode_v", Range(0.0, 4.0)),
    ("border_offset_u", HEIGHT),
    ("border_offset_v", HEIGHT),
    ("border_smooth_ubeg", Range(0.0, 1e8)),
    ("border_smooth_uend", Range(0.0, 1e8)),
    ("refline_continuation", Range(0.0, 1.0)),
];
const MODIFIER_KEYS: &[(&str, Range)] = &[
    ("scale_z_grid", SCALE),
    ("scale_slope", SCALE),
    ("scale_banking", SCALE),
    ("scale_length", POSITIVE_SCALE),
    ("scale_width", POSITIVE_SCALE),
    ("scale_curvature", SCALE),
    ("grid_nan_mode", Range(0.0, 2.0)),
    ("grid_nan_offset", HEIGHT),
    ("refline_rotcenter_x", ANY),
    ("refline_rotcenter_y", ANY),
    ("refline_offset_phi", ANGLE),
    ("refline_offset_x", ANY),
    ("refline_offset_y", ANY),
    ("refline_offset_z", HEIGHT),
    ("refpoint_u", ANY),
    ("refpoint_u_fraction", SCALE),
    ("refpoint_u_offset", ANY),
    ("refpoint_v", LATERAL_OFFSET),
    ("refpoint_v_fraction", SCALE),
    ("refpoint_v_offset", LATERAL_OFFSET),
    ("refpoint_x", ANY),
    ("refpoint_y", ANY),
    ("refpoint_z", HEIGHT),
    ("refpoint_phi", ANGLE),
];
/// Keys that start like these tune the reference library's searches and messages, or repeat what the data say.
const INERT_PREFIXES: [&str; 6] =
    ["refline_search_", "warn_", "log_", "check_", "reference_line_end_s", "reference_line_end_b"];
/// Keys that start like these place the road on a map. The reference library leaves them to its caller.
const MAP_PREFIXES: [&str; 7] = [
    "reference_line_offset_",
    "reference_line_start_lon",
    "reference_line_start_lat",
    "reference_line_start_alt",
    "reference_line_end_lon",
    "reference_line_end_lat",
    "reference_line_end_alt",
];

/// The numbers of one section, by their keys in lower case.
#[derive(Clone, Default)]
pub struct Section(BTreeMap<&'static str, f64>);

impl Section {
    pub fn get(&self, key: &str) -> Option<f64> {
        self.0.get(key).copied()
    }

    pub fn or_zero(&self, key: &str) -> f64 {
        self.get(key).unwrap_or(0.0)
    }

    /// Reads a `key = value` line. Returns the key if it is not used, although it may mean something.
    fn read(&mut self, line: &str, known: &[(&'static str, Range)]) -> Result<Option<String>, String> {
        let (key, text) =
            line.split_once('=').ok_or_else(|| format!("expected `key = value`, but found `{line:.40}`"))?;
        let (key, text) = (key.trim().to_lowercase(), text.trim());
        let (number, starts_with) = (parse_number(text), |prefix: &&str| key.starts_with(prefix));
        match known.iter().find(|(name, _)| *name == key) {
            Some(&(name, Range(min, max))) => {
                let number = number.filter(|number| (min..=max).contains(number));
                let cause = || format!("`{key}` must be a number from {min} to {max}, but is `{text:.40}`");
                self.0.insert(name, number.ok_or_else(cause)?);
                Ok(None)
            }
            None if INERT_PREFIXES.iter().any(starts_with) => Ok(None),
            None if MAP_PREFIXES.iter().any(starts_with) => Ok((number != Some(0.0)).then_some(key)),
            // A slip of the hand must not pass for a key that this reader does not know.
            None if known.iter().any(|(name, _)| strsim::damerau_levenshtein(name, &key) <= 2) => {
                Err(unknown("key", &key, &known.iter().map(|(name, _)| name).collect::<Vec<_>>()))
            }
            None => Ok(Some(format!("{key:.40}"))),
        }
    }
}

/// Parses a number. Fortran writes a `D` before the exponent, and one of the standard's examples has `+e00`.
pub fn parse_number(text: &str) -> Option<f64> {
    text.parse().or_else(|_| text.replace(['D', 'd'], "e").replace("+e00", "").parse()).ok()
}

/// What one value of each record is.
#[derive(Clone, Copy, PartialEq)]
pub enum Channel {
    Heading,
    Slope,
    Bank,
    /// The heights at this lateral offset, m.
    SectionAt(f64),
    /// The heights of the long section with this number, counted from 1 on the right.
    Section(u32),
    Unused,
}

/// How the data are stored: the width of a value, in characters of text or in bytes.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Text(usize),
    Binary(usize),
}

pub struct Header {
    pub road: Section,
    /// `None` if the file has no such section, which differs from an empty one.
    pub options: Option<Section>,
    pub modifiers: Option<Section>,
    pub encoding: Encoding,
    /// Each channel, with the line that defines it.
    pub channels: Vec<(Channel, usize)>,
    /// The path of the file that this one refers to for its data, and the line that gives it.
    pub reference: Option<(String, usize)>,
    pub ignored: Vec<String>,
}

impl Header {
    pub fn parse(source: &Source) -> Result<Self, InputError> {
        let mut header = Self {
            road: Section::default(),
            options: None,
            modifiers: None,
            encoding: Encoding::Binary(4),
            channels: Vec::new(),
            reference: None,
            ignored: Vec::new(),
        };
        let mut section = String::new();
        for (number, line) in (1..).zip(source.text.lines()).filter(|(_, line)| !line.starts_with(['*', '%']))
        {
            let line = line.split('!').next().unwrap_or_default().trim();
            // A path may start with the name of an environment variable, which does not close its section.
            let is_path = section == "road_crg_file" && line.contains(['/', '\\']);
            if let Some(name) = line.strip_prefix('$').filter(|_| !is_path) {
                section = name.trim().to_lowercase();
                match &*section {
                    "road_crg_opts" => _ = header.options.get_or_insert_default(),
                    "road_crg_mods" => _ = header.modifiers.get_or_insert_default(),
                    "road_crg_mpro" => header.ignored.push("the map projection".into()),
                    _ => {}
                }
            } else if !line.is_empty() {
                header
                    .read_line(&section, line, number)
                    .map_err(|cause| source.error_on_line(number, cause))?;
            }
        }
        Ok(header)
    }

    fn read_line(&mut self, section: &str, line: &str, number: usize) -> Result<(), String> {
        let unused = match section {
            "road_crg" => self.road.read(line, ROAD_KEYS)?,
            "road_crg_opts" => self.options.get_or_insert_default().read(line, OPTION_KEYS)?,
            "road_crg_mods" => self.modifiers.get_or_insert_default().read(line, MODIFIER_KEYS)?,
            "kd_definition" => self.define(&line.to_lowercase(), number)?,
            "road_crg_file" => {
                // A long path continues on the next line.
                self.reference.get_or_insert((String::new(), number)).0 += line;
                None
            }
            _ => None,
        };
        self.ignored.extend(unused.map(|name| format!("`{name}`")));
        Ok(())
    }

    /// Reads a line of the data definition. Returns the name of a channel that is not used.
    fn define(&mut self, line: &str, number: usize) -> Result<Option<String>, String> {
        let (kind, rest) = line.split_once(':').ok_or_else(|| format!("`{line:.40}` defines no channel"))?;
        let mut parts = rest.split(',').map(str::trim);
        let (name, unit) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let (channel, wanted_unit) =
            match (kind.trim(), name, name.strip_prefix("long section").map(str::trim)) {
                ("u", ..) => return Ok(None),
                ("#", ..) => {
                    self.encoding = match name {
                        "lrfi" => Encoding::Text(10),
                        "ldfi" => Encoding::Text(20),
                        "krbi" => Encoding::Binary(4),
                        "kdbi" => Encoding::Binary(8),
                        _ => return Err(unknown("data format", name, &["LRFI", "LDFI", "KRBI", "KDBI"])),
                    };
                    return Ok(None);
                }
                ("d", "reference line phi", _) => (Channel::Heading, "rad"),
                ("d", "reference line slope", _) => (Channel::Slope, "m/m"),
                ("d", "reference line banking", _) => (Channel::Bank, "m/m"),
                ("d", "reference line u" | "reference line z", _) => (Channel::Unused, unit),
                ("d", _, Some(place)) => {
                    let Range(min, max) = LATERAL_OFFSET;
                    let channel = match place.split_once('=') {
                        Some((_, v)) => {
                            parse_number(v.trim()).filter(|v| (min..=max).contains(v)).map(Channel::SectionAt)
                        }
                        None => place.parse().ok().filter(|&index| index > 0).map(Channel::Section),
                    };
                    (
                        channel.ok_or_else(|| {
                            format!(
                                "expected a number or `at v = ...`, within {max} m, but found `{place:.40}`"
                            )
                        })?,
                        "m",
                    )
                }
                ("d", ..) => {
                    let known = [
                        "reference line phi",
                        "reference line slope",
                        "reference line banking",
                        "long section",
                    ];
                    return Err(unknown("channel", name, &known));
                }
                _ => return Err(format!("`{line:.40}` defines no channel")),
            };
        if unit != wanted_unit {
            return Err(format!("`{name:.40}` must be in {wanted_unit}, but is in `{unit:.20}`"));
        }
        self.channels.push((channel, number));
        Ok((channel == Channel::Unused).then(|| name.into()))
    }
}
