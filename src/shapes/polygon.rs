//! What the mesh readers share: size limits, number parsing, and the triangulation of polygonal faces.

use crate::math::{Vec3, perpendicular};
use crate::physics::geometry::Mesh;

pub const SIZE_LIMIT_MIB: u64 = 512;
pub const MAX_TRIANGLES: usize = 20_000_000;
/// The maximum magnitude of a vertex coordinate.
pub const MAX_COORDINATE: f64 = 1e12;
pub const NO_FACES: &str = "the file has no faces, so it describes no surface";
/// The maximum number of corners in one face.
const MAX_CORNERS: usize = 10_000;

/// Parses a number, accepting the decimal comma that exporters write in some locales.
pub fn parse_number(word: &str) -> Option<f64> {
    word.parse().or_else(|_| word.replacen(',', ".", 1).parse()).ok()
}

/// Parses a vertex coordinate, and checks its range. `word` is `None` if the line has ended.
pub fn parse_coordinate(word: Option<&str>) -> Result<f64, String> {
    let word = word.ok_or("a vertex needs three coordinates")?;
    parse_number(word).filter(|number| number.abs() <= MAX_COORDINATE).ok_or_else(|| {
        format!("a coordinate must be a finite number within {MAX_COORDINATE:e}, but is `{word:.40}`")
    })
}

/// The polygonal faces of a file, collected for triangulation at the end, because a face may refer to a
/// vertex that comes later in the file.
#[derive(Default)]
pub struct Faces {
    /// The vertex indices of all faces, concatenated.
    corners: Vec<u32>,
    /// For each face, its line number in the file and the end of its range in `corners`.
    ends: Vec<(usize, usize)>,
}

impl Faces {
    /// Adds a face with these zero-based vertex indices. `line` is kept for error messages.
    pub fn add(
        &mut self,
        corners: impl Iterator<Item = Result<u32, String>>,
        line: usize,
    ) -> Result<(), String> {
        let start = self.corners.len();
        for corner in corners {
            self.corners.push(corner?);
        }
        let count = self.corners.len() - start;
        if !(3..=MAX_CORNERS).contains(&count) {
            return Err(format!("a face needs from 3 to {MAX_CORNERS} corners, but this has {count}"));
        }
        self.ends.push((line, self.corners.len()));
        // A face of n corners gives n - 2 triangles.
        if self.corners.len() - 2 * self.ends.len() > MAX_TRIANGLES {
            return Err(format!("the mesh has more than the limit of {MAX_TRIANGLES} triangles"));
        }
        Ok(())
    }

    /// Checks the indices, and builds the mesh. An error is the line of the face at fault, if any, and a
    /// message.
    pub fn triangulate(self, vertices: Vec<Vec3>) -> Result<Mesh, (Option<usize>, String)> {
        if self.ends.is_empty() {
            return Err((None, NO_FACES.into()));
        }
        let (mut mesh, mut start) = (Mesh { vertices, indices: Vec::with_capacity(self.ends.len()) }, 0);
        for (line, end) in self.ends {
            let (face, count) = (&self.corners[start..end], mesh.vertices.len());
            if let Some(&bad_index) = face.iter().find(|&&index| index as usize >= count) {
                return Err((
                    Some(line),
                    format!("the face names vertex {}, but the file has {count}", u64::from(bad_index) + 1),
                ));
            }
            triangulate(face, &mesh.vertices, &mut mesh.indices);
            start = end;
        }
        Ok(mesh)
    }
}

/// Appends the triangles of one face: a fan if it is convex, and otherwise by ear clipping in its plane.
fn triangulate(face: &[u32], vertices: &[Vec3], triangles: &mut Vec<[u32; 3]>) {
    debug_assert!(face.len() >= 3, "`Faces::add` rejects a face with fewer than three corners");
    let point = |corner: usize| vertices[face[corner % face.len()] as usize] - vertices[face[0] as usize];
    let normal: Vec3 = (1..face.len() - 1).map(|corner| point(corner).cross(&point(corner + 1))).sum();
    let turn = |corner| (point(corner + 1) - point(corner)).cross(&(point(corner + 2) - point(corner + 1)));
    if face.len() == 3 || (0..face.len()).all(|corner| turn(corner).dot(&normal) >= 0.0) {
        triangles.extend(face[1..].windows(2).map(|pair| [face[0], pair[0], pair[1]]));
        return;
    }
    let normal = normal.normalize();
    let u = perpendicular(&normal);
    let projected =
        (0..face.len()).map(|corner| [point(corner).dot(&u), point(corner).dot(&normal.cross(&u))]);
    let mut ears: Vec<u32> = Vec::new();
    earcut::Earcut::new().earcut(projected, &[], &mut ears);
    triangles.extend(ears.as_chunks::<3>().0.iter().map(|ear| ear.map(|corner| face[corner as usize])));
}
