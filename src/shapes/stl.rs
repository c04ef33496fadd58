//! The STL reader, for binary and text files. Normals and colours are passed over.

use super::polygon::{self, FARTHEST, Faces};
use crate::files::{InputError, Location, Source};
use crate::math::Vec3;
use crate::physics::geometry::Mesh;

/// In bytes.
const HEADER: usize = 84;
const FACET: usize = 50;

/// A binary file may start with `solid` too, so its length decides.
pub fn parse(location: &Location, bytes: &[u8]) -> Result<Mesh, InputError> {
    let refusal = |cause: String| InputError::at(cause, location.to_string());
    let count = bytes
        .get(HEADER - 4..HEADER)
        .map(|count| u32::from_le_bytes(count.try_into().expect("four bytes")) as usize);
    let facets = count.and_then(|count| bytes[HEADER..].get(..count.checked_mul(FACET)?));
    let is_exact = facets.is_some_and(|facets| HEADER + facets.len() == bytes.len());
    let text = (!is_exact).then(|| location.decode(bytes).ok()).flatten();
    match (text.filter(|source| facets.is_none() || source.text.contains("vertex")), facets) {
        (Some(source), _) => parse_text(&source),
        (None, Some(facets)) if bytes.len() - HEADER - facets.len() < FACET => {
            parse_binary(facets).map_err(refusal)
        }
        _ => Err(refusal(format!(
            "a binary STL file of {} triangles cannot have {} bytes; it may be cut short",
            count.unwrap_or(0),
            bytes.len()
        ))),
    }
}

fn parse_binary(facets: &[u8]) -> Result<Mesh, String> {
    let mut mesh = Mesh { vertices: Vec::new(), indices: Vec::with_capacity(facets.len() / FACET) };
    // Neighbouring facets mostly share corners, and remembering recent ones saves most of the memory.
    let mut recent = vec![u32::MAX; 1 << 16];
    for (number, facet) in (1..).zip(facets.as_chunks::<FACET>().0) {
        let mut corners = [0; 3];
        for (corner, bytes) in corners.iter_mut().zip(facet[12..].as_chunks::<12>().0) {
            let vertex = Vec3::from_iterator(
                bytes.as_chunks::<4>().0.iter().map(|&along| f32::from_le_bytes(along).into()),
            );
            if !vertex.iter().all(|along| along.abs() <= FARTHEST) {
                return Err(format!(
                    "triangle {number}: x, y and z must be finite numbers within {FARTHEST:e}"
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
    let (mut vertices, mut faces, mut first, mut is_open) = (Vec::new(), Faces::default(), 0, false);
    for (number, line) in (1..).zip(source.text.lines()) {
        let (mut words, refusal) =
            (line.split_whitespace(), |cause: String| source.error_on_line(number, cause));
        while let Some(word) = words.next() {
            let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);
            if is("vertex") {
                let mut next = || polygon::coordinate(words.next()).map_err(refusal);
                vertices.push(Vec3::new(next()?, next()?, next()?));
            } else if is("endloop") {
                faces.add((first..vertices.len() as u32).map(Ok), number).map_err(refusal)?;
                first = vertices.len() as u32;
            } else if is("normal") {
                words.nth(2);
            } else if is("solid") || is("endsolid") {
                is_open = is("solid");
                // A name follows, and in a file of one line the facets follow that.
                let mut rest = words.clone();
                if !rest.any(|word| word == "facet") {
                    break;
                }
                words = rest;
            } else if is("color") || word.starts_with('#') {
                break;
            } else if !["facet", "outer", "loop", "endfacet"].into_iter().any(is) {
                return Err(refusal(format!("`{word:.40}` is no word of an STL file")));
            }
        }
    }
    if is_open || first != vertices.len() as u32 {
        return Err(source.error_on_line(
            source.text.lines().count(),
            "the file ends before `endsolid`; it may be cut short",
        ));
    }
    faces.triangulate(vertices).map_err(|(_, cause)| source.error(cause))
}
