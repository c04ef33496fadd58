//! The STL reader, for binary and text files. Normals and colours are ignored.
//!
//! The `stl_io` crate is not used because it silently drops every solid of a text file after the first.

use super::polygon::{self, Faces, MAX_COORDINATE};
use crate::files::{InputError, Location, Source};
use crate::math::Vec3;
use crate::physics::geometry::Mesh;

/// The size of a binary file's header in bytes. Its last four bytes are the facet count.
const HEADER_BYTES: usize = 84;
/// The size of a binary facet in bytes: a normal, three vertices and a two-byte attribute.
const FACET_BYTES: usize = 50;

/// Parses either form of STL. A binary file may start with `solid` as a text file does, so a file is taken as
/// binary if its length matches its facet count.
pub fn parse(location: &Location, bytes: &[u8]) -> Result<Mesh, InputError> {
    let file_error = |cause: String| InputError::at(cause, location.to_string());
    let count = bytes
        .get(HEADER_BYTES - 4..HEADER_BYTES)
        .map(|count| u32::from_le_bytes(count.try_into().expect("four bytes")) as usize);
    let facets = count.and_then(|count| bytes[HEADER_BYTES..].get(..count.checked_mul(FACET_BYTES)?));
    let is_exact = facets.is_some_and(|facets| HEADER_BYTES + facets.len() == bytes.len());
    let text = (!is_exact).then(|| location.decode(bytes).ok()).flatten();
    match (text.filter(|source| facets.is_none() || source.text.contains("vertex")), facets) {
        (Some(source), _) => parse_text(&source),
        (None, Some(facets)) if bytes.len() - HEADER_BYTES - facets.len() < FACET_BYTES => {
            parse_binary(facets).map_err(file_error)
        }
        _ => Err(file_error(format!(
            "a binary STL file of {} triangles cannot have {} bytes; it may be cut short",
            count.unwrap_or(0),
            bytes.len()
        ))),
    }
}

fn parse_binary(facets: &[u8]) -> Result<Mesh, String> {
    let mut mesh = Mesh { vertices: Vec::new(), indices: Vec::with_capacity(facets.len() / FACET_BYTES) };
    // STL repeats each shared vertex. A hash table of recent vertices merges most of the repeats, which saves
    // most of the memory.
    let mut recent = vec![u32::MAX; 1 << 16];
    for (number, facet) in (1..).zip(facets.as_chunks::<FACET_BYTES>().0) {
        let mut corners = [0; 3];
        for (corner, bytes) in corners.iter_mut().zip(facet[12..].as_chunks::<12>().0) {
            let vertex = Vec3::from_iterator(
                bytes.as_chunks::<4>().0.iter().map(|&coordinate| f32::from_le_bytes(coordinate).into()),
            );
            if !vertex.iter().all(|coordinate| coordinate.abs() <= MAX_COORDINATE) {
                return Err(format!(
                    "triangle {number}: x, y and z must be finite numbers within {MAX_COORDINATE:e}"
                ));
            }
            let slot = &mut recent[crc32fast::hash(bytes) as usize & 0xffff];
            if mesh.vertices.get(*slot as usize) != Some(&vertex) {
                *slot = mesh.vertices.len() as u32;
                mesh.vertices.push(vertex);
            }
            *corner = *slot;
        }
        mesh.indices.push(corners);
    }
    if mesh.indices.is_empty() { Err(polygon::NO_FACES.into()) } else { Ok(mesh) }
}

fn parse_text(source: &Source) -> Result<Mesh, InputError> {
    let (mut vertices, mut faces, mut face_start, mut is_open) = (Vec::new(), Faces::default(), 0, false);
    for (number, line) in (1..).zip(source.text.lines()) {
        let (mut words, line_error) =
            (line.split_whitespace(), |cause: String| source.error_on_line(number, cause));
        while let Some(word) = words.next() {
            let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
            if is("vertex") {
                let mut next = || polygon::parse_coordinate(words.next()).map_err(line_error);
                vertices.push(Vec3::new(next()?, next()?, next()?));
            } else if is("endloop") {
                faces.add((face_start..vertices.len() as u32).map(Ok), number).map_err(line_error)?;
                face_start = vertices.len() as u32;
            } else if is("normal") {
                words.nth(2);
            } else if is("solid") || is("endsolid") {
                is_open = is("solid");
                // Skip the solid's name. In a file that is all on one line, the facets follow it.
                let mut rest = words.clone();
                if !rest.any(|word| word == "facet") {
                    break;
                }
                words = rest;
            } else if is("color") || word.starts_with('#') {
                break;
            } else if !["facet", "outer", "loop", "endfacet"].into_iter().any(is) {
                return Err(line_error(format!("`{word:.40}` is not an STL keyword")));
            }
        }
    }
    if is_open || face_start != vertices.len() as u32 {
        return Err(source.error_on_line(
            source.text.lines().count(),
            "the file ends before `endsolid`; it may be cut short",
        ));
    }
    faces.triangulate(vertices).map_err(|(_, cause)| source.error(cause))
}
