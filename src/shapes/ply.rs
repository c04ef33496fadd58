//! The PLY reader, for text and binary files. It reads vertex positions, faces and triangle strips.
//!
//! `ply_rs_bw` parses the header and each binary element. Text elements are parsed here, because that crate
//! rejects blank lines and the `nan` that exporters leave in normals.

use ply_rs_bw::parser::Parser;
use ply_rs_bw::ply::{ElementDef, Encoding, Property, PropertyAccess, PropertyAccessResult, PropertyType};

use super::polygon::{self, MAX_COORDINATE, MAX_TRIANGLES};
use crate::files::{InputError, Location};
use crate::math::Vec3;
use crate::physics::geometry::Mesh;

const MAX_HEADER_BYTES: usize = 1 << 20;
/// The names that exporters give to a face's list of vertex indices.
const CORNER_LISTS: [&str; 2] = ["vertex_indices", "vertex_index"];

/// The properties that are used from one element: a vertex's position, or a face's vertex indices.
struct Record {
    position: Vec3,
    corners: Vec<f64>,
}

impl Record {
    fn set(&mut self, name: &str, values: impl IntoIterator<Item: Into<f64>>) {
        let mut values = values.into_iter().map(Into::into);
        if let Some(axis) = ["x", "y", "z"].iter().position(|axis| axis.eq_ignore_ascii_case(name)) {
            self.position[axis] = values.next().unwrap_or(f64::NAN);
        } else if CORNER_LISTS.contains(&name) {
            self.corners = values.collect();
        }
    }
}

impl PropertyAccess for Record {
    fn new() -> Self {
        Self { position: Vec3::repeat(f64::NAN), corners: Vec::new() }
    }

    fn set_property(&mut self, name: &str, property: Property) -> PropertyAccessResult {
        macro_rules! set {
            ($($scalar:ident $list:ident),*) => {
                match property {$(
                    Property::$scalar(value) => self.set(name, [value]),
                    Property::$list(values) => self.set(name, values),
                )*}
            };
        }
        set!(Char ListChar, UChar ListUChar, Short ListShort, UShort ListUShort, Int ListInt, UInt ListUInt, Float ListFloat, Double ListDouble);
        PropertyAccessResult::Set
    }
}

/// A cursor over the bytes of a PLY file.
struct Reader<'a> {
    location: &'a Location,
    /// The bytes that have not been read yet.
    rest: &'a [u8],
    /// The number of the last line read, or `None` in binary data.
    line: Option<usize>,
}

pub fn parse(location: &Location, bytes: &[u8]) -> Result<Mesh, InputError> {
    // A text file may be UTF-16, or UTF-8 with a byte-order mark.
    let text;
    let bytes = if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        text = location.decode(bytes)?.text;
        text.as_bytes()
    } else {
        bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
    };
    let mut reader = Reader { location, rest: bytes, line: Some(0) };
    let (encoding, elements) = reader.header()?;
    reader.line = reader.line.filter(|_| encoding == Encoding::Ascii);

    let vertices =
        elements.iter().filter(|element| element.name == "vertex").map(|element| element.count).max();
    let (mut mesh, mut faces) = (Mesh::default(), polygon::Faces::default());
    for element in elements.iter().filter(|element| !element.properties.is_empty()) {
        for index in 0..element.count {
            let added = reader.record(encoding, element).and_then(|record| match element.name.as_str() {
                "vertex" => vertex(&record).map(|vertex| mesh.vertices.push(vertex)),
                "face" => add_face(&record.corners, vertices.unwrap_or(0), &mut faces),
                // In a strip, each index makes a triangle with the two before it, and -1 starts a new strip.
                "tristrips" => (record.corners.windows(3).filter(|corners| !corners.contains(&-1.0)))
                    .try_for_each(|corners| add_face(corners, vertices.unwrap_or(0), &mut faces)),
                _ => Ok(()),
            });
            added.map_err(|cause| {
                reader.error(format!("{} {} of {}: {cause}", element.name, index + 1, element.count))
            })?;
        }
    }
    if encoding == Encoding::Ascii && reader.next_line().is_some() {
        return Err(reader.error("there are more lines than the header counts".into()));
    }
    faces.triangulate(mesh.vertices).map_err(|(_, cause)| InputError::at(cause, location.to_string()))
}

fn vertex(record: &Record) -> Result<Vec3, String> {
    let is_valid = record.position.iter().all(|coordinate| coordinate.abs() <= MAX_COORDINATE);
    is_valid
        .then_some(record.position)
        .ok_or_else(|| format!("x, y and z must be finite numbers within {MAX_COORDINATE:e}"))
}

fn add_face(corners: &[f64], vertices: usize, faces: &mut polygon::Faces) -> Result<(), String> {
    let index = |&corner: &f64| {
        let is_vertex = corner.fract() == 0.0 && (0.0..vertices as f64).contains(&corner);
        is_vertex
            .then_some(corner as u32)
            .ok_or_else(|| format!("it names vertex {corner}, but the file has {vertices}, counted from 0"))
    };
    faces.add(corners.iter().map(index), 0)
}

impl<'a> Reader<'a> {
    fn error(&self, cause: String) -> InputError {
        InputError::at(
            cause,
            self.line.map_or(self.location.to_string(), |line| format!("{}:{line}", self.location)),
        )
    }

    /// Returns the next line that is not blank, and leaves its line ending unread.
    fn next_line(&mut self) -> Option<&'a [u8]> {
        let start =
            self.rest.iter().position(|byte| !byte.is_ascii_whitespace() && ![0, 0x1a].contains(byte))?;
        let (gap, rest) = self.rest.split_at(start);
        let count = |end: u8| gap.iter().filter(|&&byte| byte == end).count();
        self.line = self.line.map(|line| line.max(1) + count(b'\n').max(count(b'\r')));
        let (line, rest) =
            rest.split_at(rest.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(rest.len()));
        self.rest = rest;
        Some(line)
    }

    /// Parses the header, and leaves the cursor at the start of the data.
    fn header(&mut self) -> Result<(Encoding, Vec<ElementDef>), InputError> {
        let length = self.rest.len();
        if !self.next_line().is_some_and(|line| line.trim_ascii().eq_ignore_ascii_case(b"ply")) {
            return Err(InputError::at(
                "this is not a PLY file: its first line is not `ply`",
                self.location.to_string(),
            ));
        }
        // The parser is given no blank lines or comments, so `line_numbers` keeps the original line of each.
        let (mut lines, mut line_numbers, mut ends_in_cr) =
            (vec![String::from("ply")], vec![self.line], false);
        while lines.last().is_some_and(|line| line != "end_header") {
            ends_in_cr = self.rest.starts_with(b"\r") && !self.rest.starts_with(b"\r\n");
            let Some(line) = self.next_line().filter(|_| length - self.rest.len() < MAX_HEADER_BYTES) else {
                return Err(self.error("the header has no `end_header` line".into()));
            };
            if !line.trim_ascii().starts_with(b"comment") {
                lines.push(String::from_utf8_lossy(line.trim_ascii()).into());
                line_numbers.push(self.line);
            }
        }
        let header =
            Parser::<Record>::new().read_ply_header(&mut lines.join("\n").as_bytes()).map_err(|error| {
                match error.line().map(|line| line - 1).filter(|&index| index < lines.len()) {
                    Some(index) => Self { line: line_numbers[index], ..*self }
                        .error(format!("`{:.60}` is not valid at this point in a PLY header", lines[index])),
                    None => self.error("the header has no valid `format` line".into()),
                }
            })?;
        let elements: Vec<ElementDef> = header.elements.into_values().collect();
        let declared =
            lines.iter().filter(|line| line.starts_with("element") || line.starts_with("property")).count();
        if declared != elements.iter().map(|element| 1 + element.properties.len()).sum::<usize>() {
            return Err(self.error("the header names an element or a property twice".into()));
        }
        if elements.iter().any(|element| {
            element.count > 3 * MAX_TRIANGLES || (element.name == "face" && element.count > MAX_TRIANGLES)
        }) {
            return Err(self.error(format!("the mesh has more than the limit of {MAX_TRIANGLES} triangles")));
        }
        if header.encoding != Encoding::Ascii {
            // Binary data may start with a newline byte, so the header's own line ending decides.
            let ending = if self.rest.starts_with(b"\r\n") && !ends_in_cr { 2 } else { 1 };
            self.rest = self.rest.get(ending..).unwrap_or_default();
        }
        Ok((header.encoding, elements))
    }

    /// Reads one instance of `element`.
    fn record(&mut self, encoding: Encoding, element: &ElementDef) -> Result<Record, String> {
        const TRUNCATED: &str = "the file ends here, or its data does not match its header";
        let parser = Parser::<Record>::new();
        match encoding {
            Encoding::BinaryBigEndian => {
                parser.read_big_endian_element(&mut self.rest, element).or(Err(TRUNCATED.into()))
            }
            Encoding::BinaryLittleEndian => {
                parser.read_little_endian_element(&mut self.rest, element).or(Err(TRUNCATED.into()))
            }
            Encoding::Ascii => {
                text_record(&String::from_utf8_lossy(self.next_line().ok_or(TRUNCATED)?), element)
            }
        }
    }
}

fn text_record(line: &str, element: &ElementDef) -> Result<Record, String> {
    let (mut record, mut words) = (Record::new(), line.split_whitespace());
    for (name, property) in &element.properties {
        let mut next = || words.next().ok_or_else(|| format!("the line has too few values for `{name}`"));
        let count = match property.data_type {
            PropertyType::Scalar(_) => 1,
            PropertyType::List(..) => {
                next()?.parse().map_err(|_| format!("`{name}` must start with its length"))?
            }
        };
        // A word that is not a number becomes NaN, so it is an error only in a property that is used.
        let values =
            (0..count).map(|_: u32| next().map(|word| polygon::parse_number(word).unwrap_or(f64::NAN)));
        record.set(name, values.collect::<Result<Vec<f64>, String>>()?);
    }
    // MeshLab writes undeclared colours after a face's other properties, so extra values are an error only on
    // a vertex, or on a face that has nothing but its indices.
    let is_strict = element.name == "vertex" || (element.name == "face" && element.properties.len() == 1);
    if is_strict && words.next().is_some() {
        Err("the line has more values than the header names".into())
    } else {
        Ok(record)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "ply\nformat ascii 1.0\ncomment a square\nelement vertex 4\nproperty float x\nproperty float y\n\
        property float z\nproperty float nx\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n\
        0 0 0 nan\n2 0 0 0\n2 .5 0 0\n\n0 0.5 0 0\n4 0 1 2 3\n";

    fn read(bytes: &[u8]) -> Result<Mesh, String> {
        parse(&Location::disk("m.ply"), bytes).map_err(|error| error.to_string())
    }

    /// A binary file of one triangle, whose data starts with a newline byte that is not part of the header.
    fn binary(is_big_endian: bool, ending: &str) -> Vec<u8> {
        let order = if is_big_endian { "big" } else { "little" };
        let header = format!(
            "ply\nformat binary_{order}_endian 1.0\nelement extra 1\nproperty uchar flag\nelement vertex 3\n\
            property float x\nproperty float y\nproperty float z\nelement face 1\nproperty list uchar uint vertex_index\nend_header\n"
        );
        let word = |bits: u32| if is_big_endian { bits.to_be_bytes() } else { bits.to_le_bytes() };
        let vertices = [0.0_f32, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 3.0, 0.0].map(f32::to_bits).map(word).concat();
        [header.replace('\n', ending).as_bytes(), b"\n", &vertices, &[3], &[0, 1, 2].map(word).concat()]
            .concat()
    }

    #[test]
    fn text_reads_alike_with_any_line_ending_and_as_a_strip() {
        let strip =
            TEXT.replace("element face", "element tristrips").replace("4 0 1 2 3", "7 0 1 2 -1 0 2 3");
        for text in [
            TEXT.into(),
            TEXT.replace('\n', "\r\n"),
            TEXT.replace('\n', "\r"),
            format!("\u{feff}{TEXT}"),
            strip,
        ] {
            assert_eq!(read(text.as_bytes()).unwrap().area(), 1.0);
        }
    }

    #[test]
    fn binary_reads_in_both_byte_orders_with_extra_elements_and_a_leading_newline() {
        for (is_big_endian, ending) in [(false, "\n"), (true, "\n"), (false, "\r\n"), (true, "\r")] {
            assert_eq!(read(&binary(is_big_endian, ending)).unwrap().area(), 3.0);
        }
    }

    #[test]
    fn an_error_names_its_line() {
        for (good, bad, line) in [
            ("2 0 0 0", "2 zero 0 0", 13),
            ("2 3\n", "2 4\n", 17),
            ("float y", "real y", 6),
            ("2 3\n", "2 3\n3 0 1 2", 18),
        ] {
            let error = read(TEXT.replace(good, bad).as_bytes()).unwrap_err();
            assert!(error.ends_with(&format!("m.ply:{line}")), "{error}");
        }
    }

    #[test]
    fn a_truncated_file_is_rejected_and_a_corrupt_one_never_panics() {
        let (whole, mut rng) = (binary(false, "\n"), fastrand::Rng::with_seed(6));
        assert!((0..whole.len()).all(|length| read(&whole[..length]).is_err()));
        for mut bytes in [whole, TEXT.into()].into_iter().cycle().take(4000) {
            let offset = rng.usize(..bytes.len());
            bytes[offset] = rng.u8(..);
            assert!(read(&bytes).map_or(true, |mesh| mesh.area().is_finite()));
        }
    }
}
