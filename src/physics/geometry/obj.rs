//! The Wavefront OBJ reader: positions and faces, of every object in the file.
//!
//! It is our own because an error must name its line, and a concave polygon must keep its shape.

use super::Mesh;
use crate::files::{FileError, Source};
use crate::math::{Vec3, perpendicular};

const MOST_TRIANGLES: usize = 20_000_000;
const MOST_CORNERS: usize = 10_000;
const FARTHEST: f64 = 1e12;
/// The statements of the format that carry nothing that we use.
const IGNORED: &str = "vt vn vp g o s mg l p mtllib usemtl maplib usemap lod bevel c_interp d_interp shadow_obj \
    trace_obj ctech stech cstype deg bmat step curv curv2 surf parm trim hole scrv sp end con call csh";

pub fn parse(source: &Source) -> Result<Mesh, FileError> {
    let mut reader = Reader::default();
    let mut continued = String::new();
    for (index, line) in source.text.lines().chain([""]).enumerate() {
        let line = line.split('#').next().unwrap_or_default().trim_end();
        // A path that Windows wrote may end in a backslash too, so only geometry continues.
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
    reader.finish(source)
}

#[derive(Default)]
struct Reader {
    vertices: Vec<Vec3>,
    corners: Vec<u32>,
    /// Each face's line, and where its corners end. A face may name a vertex further down.
    faces: Vec<(usize, usize)>,
}

impl Reader {
    fn statement<'a>(&mut self, mut words: impl Iterator<Item = &'a str>, line: usize) -> Result<(), String> {
        match words.next() {
            Some("v") => {
                let vertex = Vec3::new(
                    coordinate(words.next())?,
                    coordinate(words.next())?,
                    coordinate(words.next())?,
                );
                self.vertices.push(vertex);
            }
            Some("f" | "fo") => {
                let start = self.corners.len();
                for word in words {
                    self.corners.push(vertex_index(word, self.vertices.len())?);
                }
                let count = self.corners.len() - start;
                if !(3..=MOST_CORNERS).contains(&count) {
                    return Err(format!(
                        "a face needs from 3 to {MOST_CORNERS} corners, but this has {count}"
                    ));
                }
                self.faces.push((line, self.corners.len()));
                if self.corners.len() - 2 * self.faces.len() > MOST_TRIANGLES {
                    return Err(format!("the mesh has more than the limit of {MOST_TRIANGLES} triangles"));
                }
            }
            // Exporters add statements of their own; one that holds numbers may be damaged geometry.
            Some(word) if !IGNORED.split(' ').any(|known| known == word) && looks_like_geometry(word) => {
                return Err(format!("`{word:.40}` is no OBJ statement; expected `v` or `f`, then a space"));
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(self, source: &Source) -> Result<Mesh, FileError> {
        if self.faces.is_empty() {
            return Err(source.error("the file has no faces, so it describes no surface"));
        }
        let mut mesh = Mesh { vertices: self.vertices, indices: Vec::with_capacity(self.faces.len()) };
        let mut start = 0;
        for (line, end) in self.faces {
            let (face, count) = (&self.corners[start..end], mesh.vertices.len());
            if let Some(&beyond) = face.iter().find(|&&index| index as usize >= count) {
                let cause =
                    format!("the face names vertex {}, but the file has {count}", u64::from(beyond) + 1);
                return Err(source.error_on_line(line, cause));
            }
            triangulate(face, &mesh.vertices, &mut mesh.indices);
            start = end;
        }
        Ok(mesh)
    }
}

fn looks_like_geometry(word: &str) -> bool {
    let rest = word.strip_prefix(['v', 'f', 'V', 'F']).unwrap_or(word);
    rest.is_empty() || rest.starts_with(|letter: char| letter.is_ascii_digit() || "-+.,;".contains(letter))
}

fn coordinate(word: Option<&str>) -> Result<f64, String> {
    let word = word.ok_or("a vertex needs three coordinates")?;
    // Exporters that follow the user's locale write a decimal comma.
    let number = word.parse().or_else(|_| word.replacen(',', ".", 1).parse::<f64>());
    number.ok().filter(|number| number.abs() <= FARTHEST).ok_or_else(|| {
        format!("a coordinate must be a finite number within {FARTHEST:e}, but is `{word:.40}`")
    })
}

/// Indices count from 1, or back from the last vertex so far.
fn vertex_index(word: &str, vertices_so_far: usize) -> Result<u32, String> {
    let number =
        word.split('/').next().and_then(|text| text.parse::<i32>().ok()).filter(|&number| number != 0);
    let number = number.ok_or_else(|| format!("`{word:.40}` is no vertex number; they count from 1"))?;
    let index = i64::from(number) + if number > 0 { -1 } else { vertices_so_far as i64 };
    u32::try_from(index)
        .map_err(|_| format!("the face names vertex {number}, but only {vertices_so_far} come before it"))
}

fn triangulate(face: &[u32], vertices: &[Vec3], triangles: &mut Vec<[u32; 3]>) {
    let point = |corner: usize| vertices[face[corner % face.len()] as usize] - vertices[face[0] as usize];
    let normal: Vec3 = (1..face.len() - 1).map(|corner| point(corner).cross(&point(corner + 1))).sum();
    let turn = |corner| (point(corner + 1) - point(corner)).cross(&(point(corner + 2) - point(corner + 1)));
    if face.len() == 3 || (0..face.len()).all(|corner| turn(corner).dot(&normal) >= 0.0) {
        triangles.extend(face[1..].windows(2).map(|pair| [face[0], pair[0], pair[1]]));
        return;
    }
    let normal = normal.normalize();
    let u = perpendicular(&normal);
    let flat = (0..face.len()).map(|corner| [point(corner).dot(&u), point(corner).dot(&normal.cross(&u))]);
    let mut ears: Vec<u32> = Vec::new();
    earcut::Earcut::new().earcut(flat, &[], &mut ears);
    triangles.extend(ears.as_chunks::<3>().0.iter().map(|ear| ear.map(|corner| face[corner as usize])));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Mesh, String> {
        parse(&Source::from_text("m.obj", text)).map_err(|error| error.to_string())
    }

    #[test]
    fn negative_indices_polygons_and_several_objects_are_read_whole() {
        let square = "o a\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0 # top\nf -4/1/1 -3//1 \\\n -2 -1\n";
        let ell = "o b\nv 2 1 5\nv 1 1 5\nv 1 2 5\nv 0 2 5\nv 0 0 5\nv 2,0 0 5\nf 5 6 7 8 9 10";
        let mesh = read(&format!("{square}{ell}")).unwrap();
        assert_eq!((mesh.indices.len(), mesh.area()), (6, 1.0 + 3.0));
    }

    #[test]
    fn a_fault_names_its_line() {
        for bad in ["f 1 2 9", "f 1 2 0", "f 1 2", "f -4 1 2", "v 1 nan 2", "v 1 2", "v1 2 3"] {
            let error = read(&format!("v 0 0 0\nv 1 0 0\nv 0 1 0\n{bad}\nf 1 2 3")).unwrap_err();
            assert!(error.ends_with("m.obj:4"), "{bad}: {error}");
        }
        assert!(read("v 0 0 0").unwrap_err().contains("no faces"));
    }
}
