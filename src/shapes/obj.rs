//! The Wavefront OBJ reader. It reads the vertex positions and faces of every object in the file.
//!
//! No crate is used, because an error must name its line, and a concave polygon must keep its shape.

use super::polygon::{Faces, parse_coordinate};
use crate::files::{InputError, Source};
use crate::math::Vec3;
use crate::physics::geometry::Mesh;

/// The standard OBJ statements that do not affect the mesh.
const IGNORED: &str = "vt vn vp g o s mg l p mtllib usemtl maplib usemap lod bevel c_interp d_interp shadow_obj \
    trace_obj ctech stech cstype deg bmat step curv curv2 surf parm trim hole scrv sp end con call csh";

pub fn parse(source: &Source) -> Result<Mesh, InputError> {
    let mut reader = Reader::default();
    let mut continued = String::new();
    for (index, line) in source.text.lines().chain([""]).enumerate() {
        let line = line.split('#').next().unwrap_or_default().trim_end();
        // A trailing backslash continues a line, but a Windows path may end in one too, so only geometry
        // statements are continued.
        let is_geometry = || {
            !continued.is_empty()
                || matches!(line.split_whitespace().next(), Some("v" | "vt" | "vn" | "f" | "l"))
        };
        if let Some(start) = line.strip_suffix('\\').filter(|_| is_geometry()) {
            continued.extend([start, " "]);
            continue;
        }
        let words = continued.split_whitespace().chain(line.split_whitespace());
        reader.statement(words, index + 1).map_err(|cause| source.error_on_line(index + 1, cause))?;
        continued.clear();
    }
    reader.faces.triangulate(reader.vertices).map_err(|error| match error {
        (Some(line), cause) => source.error_on_line(line, cause),
        (None, cause) => source.error(cause),
    })
}

#[derive(Default)]
struct Reader {
    vertices: Vec<Vec3>,
    faces: Faces,
}

impl Reader {
    fn statement<'a>(&mut self, mut words: impl Iterator<Item = &'a str>, line: usize) -> Result<(), String> {
        match words.next() {
            Some("v") => {
                let vertex = Vec3::new(
                    parse_coordinate(words.next())?,
                    parse_coordinate(words.next())?,
                    parse_coordinate(words.next())?,
                );
                self.vertices.push(vertex);
            }
            Some("f" | "fo") => {
                self.faces.add(words.map(|word| vertex_index(word, self.vertices.len())), line)?
            }
            // Exporters add their own statements, so an unknown one is an error only if it looks like corrupt
            // geometry.
            Some(word) if !IGNORED.split(' ').any(|known| known == word) && looks_like_geometry(word) => {
                return Err(format!(
                    "`{word:.40}` is not an OBJ statement; expected `v` or `f`, then a space"
                ));
            }
            _ => {}
        }
        Ok(())
    }
}

/// Whether an unknown keyword could be a corrupt `v` or `f` statement, such as `v1`, `V` or a bare number.
fn looks_like_geometry(word: &str) -> bool {
    let rest = word.strip_prefix(['v', 'f', 'V', 'F']).unwrap_or(word);
    rest.is_empty() || rest.starts_with(|letter: char| letter.is_ascii_digit() || "-+.,;".contains(letter))
}

/// Converts a face corner such as `7/1/2` to a zero-based vertex index. In the file, positive indices count
/// from 1, and negative ones count back from the last vertex so far.
fn vertex_index(word: &str, vertices_so_far: usize) -> Result<u32, String> {
    let number =
        word.split('/').next().and_then(|text| text.parse::<i32>().ok()).filter(|&number| number != 0);
    let number =
        number.ok_or_else(|| format!("`{word:.40}` is not a vertex number; vertices count from 1"))?;
    let index = i64::from(number) + if number > 0 { -1 } else { vertices_so_far as i64 };
    u32::try_from(index)
        .map_err(|_| format!("the face names vertex {number}, but only {vertices_so_far} come before it"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Mesh, String> {
        parse(&Source::from_text("m.obj", text)).map_err(|error| error.to_string())
    }

    #[test]
    fn negative_indices_concave_polygons_and_several_objects_are_read() {
        let square = "o a\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0 # top\nf -4/1/1 -3//1 \\\n -2 -1\n";
        let l_shape = "o b\nv 2 1 5\nv 1 1 5\nv 1 2 5\nv 0 2 5\nv 0 0 5\nv 2,0 0 5\nf 5 6 7 8 9 10";
        let mesh = read(&format!("{square}{l_shape}")).unwrap();
        assert_eq!((mesh.indices.len(), mesh.area()), (6, 1.0 + 3.0));
    }

    #[test]
    fn an_error_names_its_line() {
        for bad in ["f 1 2 9", "f 1 2 0", "f 1 2", "f -4 1 2", "v 1 nan 2", "v 1 2", "v1 2 3"] {
            let error = read(&format!("v 0 0 0\nv 1 0 0\nv 0 1 0\n{bad}\nf 1 2 3")).unwrap_err();
            assert!(error.ends_with("m.obj:4"), "{bad}: {error}");
        }
        assert!(read("v 0 0 0").unwrap_err().contains("no faces"));
    }
}
